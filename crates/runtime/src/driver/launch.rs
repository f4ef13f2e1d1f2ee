//! Launching with attributes, and clusters, as `cuda.h` has them. cudarc leaves these out if it is built beside a
//! toolkit older than 11.8, whatever the driver.

use std::ffi::{c_int, c_uint, c_void};
use std::ptr::null_mut;

use arrayvec::ArrayVec;
use cudarc::driver::sys::{CUfunction, CUresult, CUstream};

use super::function::Dimensions;
use super::library::{Attempt, symbol};
use crate::error::Error;

const CLUSTER_DIMENSION: c_uint = 4;
const PROGRAMMATIC_STREAM_SERIALIZATION: c_uint = 6;
const NON_PORTABLE_CLUSTER_SIZE_ALLOWED: c_uint = 14;

/// `CUlaunchAttribute`. Its value is a union, of which we use only members that are one or three integers.
#[repr(C, align(8))]
struct Attribute {
    id: c_uint,
    padding: c_uint,
    value: [c_uint; 16],
}

impl Attribute {
    fn new(id: c_uint, integers: &[c_uint]) -> Self {
        let mut value = [0; 16];
        value[..integers.len()].copy_from_slice(integers);
        Self { id, padding: 0, value }
    }
}

/// `CUlaunchConfig`.
#[repr(C)]
struct Config {
    grid: [c_uint; 3],
    block: [c_uint; 3],
    shared_bytes: c_uint,
    stream: CUstream,
    attributes: *const Attribute,
    attribute_count: c_uint,
}

type Pointers = *mut *mut c_void;
type LaunchKernelEx = unsafe extern "C" fn(*const Config, CUfunction, Pointers, Pointers) -> CUresult;

#[derive(Clone, Copy)]
pub struct Launcher(LaunchKernelEx);

impl Launcher {
    pub fn find() -> Result<Self, Error> {
        // SAFETY: that is the function's type in `cuda.h`.
        unsafe { symbol("cuLaunchKernelEx") }.map(Self)
    }

    /// # Safety
    ///
    /// The context of `function` and `stream` must be current. `parameters` must point to the kernel's, and it must
    /// be sound to run with them.
    pub unsafe fn launch(
        self,
        function: CUfunction,
        stream: CUstream,
        dimensions: Dimensions,
        parameters: Pointers,
    ) -> Result<(), Error> {
        let Dimensions { grid, block, shared_bytes, starts_early, cluster } = dimensions;
        let mut attributes = ArrayVec::<_, 2>::new();
        if starts_early {
            attributes.push(Attribute::new(PROGRAMMATIC_STREAM_SERIALIZATION, &[1]));
        }
        if cluster > 1 {
            attributes.push(Attribute::new(CLUSTER_DIMENSION, &[1, cluster, 1]));
        }
        let attribute_count = attributes.len() as c_uint;
        let config =
            Config { grid, block, shared_bytes, stream, attributes: attributes.as_ptr(), attribute_count };
        // SAFETY: as the caller promises. The attributes outlive the call, which only reads them.
        unsafe { self.0(&config, function, parameters, null_mut()) }.to("launch a kernel")
    }
}

/// # Safety
///
/// `function` must be loaded.
pub unsafe fn allow_large_clusters(function: CUfunction) -> Result<(), Error> {
    type SetAttribute = unsafe extern "C" fn(CUfunction, c_uint, c_int) -> CUresult;
    // SAFETY: that is its type in `cuda.h`, and the rest is as the caller promises.
    unsafe { symbol::<SetAttribute>("cuFuncSetAttribute")?(function, NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1) }
        .to("allow large clusters")
}

#[cfg(test)]
mod tests {
    use std::mem::offset_of;

    use cudarc::driver::sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED;
    use cudarc::driver::sys::CUlaunchAttributeID::*;
    use cudarc::driver::sys::{CUlaunchAttribute, CUlaunchConfig};

    use super::*;

    #[test]
    fn the_layouts_are_those_that_cudarc_generated_from_the_header() {
        assert_eq!(CLUSTER_DIMENSION, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION as c_uint);
        assert_eq!(
            PROGRAMMATIC_STREAM_SERIALIZATION,
            CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION as c_uint
        );
        assert_eq!(
            NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
            CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED as c_uint
        );
        assert_eq!(size_of::<Attribute>(), size_of::<CUlaunchAttribute>());
        assert_eq!(align_of::<Attribute>(), align_of::<CUlaunchAttribute>());
        assert_eq!(offset_of!(Attribute, value), offset_of!(CUlaunchAttribute, value));
        assert_eq!(size_of::<Config>(), size_of::<CUlaunchConfig>());
        assert_eq!(offset_of!(Config, block), offset_of!(CUlaunchConfig, blockDimX));
        assert_eq!(offset_of!(Config, shared_bytes), offset_of!(CUlaunchConfig, sharedMemBytes));
        assert_eq!(offset_of!(Config, stream), offset_of!(CUlaunchConfig, hStream));
        assert_eq!(offset_of!(Config, attributes), offset_of!(CUlaunchConfig, attrs));
        assert_eq!(offset_of!(Config, attribute_count), offset_of!(CUlaunchConfig, numAttrs));
    }
}
