//! A loaded kernel.

use std::ffi::CString;
use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUfunction_attribute, CUresult};
use parking_lot::Mutex;

use super::capture::Uncaptured;
use super::context::Context;
use super::launch::{Launcher, allow_large_clusters};
use super::library::{Attempt, exclusive};
use super::parameters::Parameters;
use super::room::with_room;
use super::stacks::LARGE_FRAME_BYTES;
use super::stream::Stream;
use crate::error::Error;

/// A block gets more shared memory than this only if its kernel asks.
const DEFAULT_SHARED_BYTES: u32 = 48 << 10;
/// The same goes for more blocks in a cluster than this, which not every GPU can give.
pub const PORTABLE_CLUSTER: u64 = 8;

pub struct Function {
    context: Arc<Context>,
    module: sys::CUmodule,
    handle: sys::CUfunction,
    launcher: Launcher,
    /// The stack that each thread needs.
    frame_bytes: u32,
    /// Launches of different sizes may race, so these only ever grow.
    allowed: Mutex<Allowed>,
}

/// The most that a launch can have without asking the driver first.
struct Allowed {
    shared_bytes: u32,
    has_large_clusters: bool,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}

/// The shape of a launch.
#[derive(Clone, Copy)]
pub struct Dimensions {
    /// In blocks.
    pub grid: [u32; 3],
    /// In threads.
    pub block: [u32; 3],
    /// Dynamic shared memory for each block.
    pub shared_bytes: u32,
    /// Lets the launch overlap the end of the kernel before it. The kernel must wait for that one itself.
    pub starts_early: bool,
    /// The blocks in a cluster, along the grid's second dimension.
    pub cluster: u32,
}

impl Dimensions {
    /// A grid of two dimensions and a block of one. A size that is too large stays so, for the driver to refuse.
    pub fn new(grid: [u64; 2], threads: u64) -> Self {
        let [across, down, threads] =
            [grid[0], grid[1], threads].map(|size| size.try_into().unwrap_or(u32::MAX));
        Self {
            grid: [across, down, 1],
            block: [threads, 1, 1],
            shared_bytes: 0,
            starts_early: false,
            cluster: 1,
        }
    }
}

impl Function {
    pub fn load(context: &Arc<Context>, cubin: &[u8], entry: &str) -> Result<Self, Error> {
        let missing = || Error::BadName {
            name: entry.into(),
            what: "the kernel",
            reason: "the source has no such `extern \"C\" __global__` function",
        };
        let name = CString::new(entry).map_err(|_| missing())?;
        let launcher = Launcher::find()?;
        context.bind()?;
        let load = || {
            let _gate = exclusive(context.ordinal());
            let _uncaptured = Uncaptured::new();
            let (mut module, mut handle) = (null_mut(), null_mut());
            let (mut frame_bytes, mut static_bytes) = (0, 0);
            // SAFETY: the image is a whole cubin from NVRTC, and the name is a C string. A module whose function
            // was not found has never run.
            unsafe {
                sys::cuModuleLoadData(&mut module, cubin.as_ptr().cast()).to("load a kernel")?;
                let status = sys::cuModuleGetFunction(&mut handle, module, name.as_ptr());
                if status != CUresult::CUDA_SUCCESS {
                    sys::cuModuleUnload(module);
                }
                if status == CUresult::CUDA_ERROR_NOT_FOUND {
                    return Err(missing());
                }
                status.to("load a kernel")?;
                let frame = CUfunction_attribute::CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES;
                sys::cuFuncGetAttribute(&mut frame_bytes, frame, handle).to("load a kernel")?;
                let shared = CUfunction_attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES;
                sys::cuFuncGetAttribute(&mut static_bytes, shared, handle).to("load a kernel")?;
            }
            let shared_bytes = DEFAULT_SHARED_BYTES.saturating_sub(static_bytes as u32);
            let allowed = Mutex::new(Allowed { shared_bytes, has_large_clusters: false });
            Ok(Self {
                context: context.clone(),
                module,
                handle,
                launcher,
                frame_bytes: frame_bytes as u32,
                allowed,
            })
        };
        with_room(context, || cubin.len() as u128, load)
    }

    /// # Safety
    ///
    /// The context must be current, and `stream` must be in it. `parameters` must be those of the kernel, which
    /// must be sound to run with them.
    pub unsafe fn launch(
        &self,
        stream: &Stream,
        dimensions: Dimensions,
        parameters: &Parameters,
    ) -> Result<(), Error> {
        self.allow(dimensions)?;
        let mut pointers = parameters.pointers();
        // SAFETY: as the caller promises.
        let launch = || unsafe {
            self.launcher.launch(self.handle, stream.raw().cu_stream(), dimensions, pointers.as_mut_ptr())
        };
        if self.frame_bytes <= LARGE_FRAME_BYTES {
            return with_room(&self.context, || self.stack_bytes(), launch);
        }
        self.context.stacks.before_growing()?;
        with_room(&self.context, || self.stack_bytes(), launch).map_err(|error| self.naming_the_stack(error))
    }

    fn allow(&self, dimensions: Dimensions) -> Result<(), Error> {
        let mut allowed = self.allowed.lock();
        if dimensions.shared_bytes > allowed.shared_bytes {
            let most = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the function is loaded.
            unsafe { sys::cuFuncSetAttribute(self.handle, most, dimensions.shared_bytes as i32) }
                .to("reserve shared memory")?;
            allowed.shared_bytes = dimensions.shared_bytes;
        }
        if u64::from(dimensions.cluster) > PORTABLE_CLUSTER && !allowed.has_large_clusters {
            // SAFETY: the function is loaded.
            unsafe { allow_large_clusters(self.handle) }?;
            allowed.has_large_clusters = true;
        }
        Ok(())
    }

    /// What a launch reserves: a stack frame for every thread that the GPU can hold.
    fn stack_bytes(&self) -> u128 {
        u128::from(self.frame_bytes) * u128::from(self.context.max_resident_threads().unwrap_or(0))
    }

    fn naming_the_stack(&self, error: Error) -> Error {
        let Error::OutOfMemory { device, bytes } = error else { return error };
        let frame = self.frame_bytes;
        Error::OutOfMemory {
            device: format!("{device}, where each thread needs a stack of {frame} bytes,"),
            bytes,
        }
    }
}

impl Drop for Function {
    fn drop(&mut self) {
        let _uncaptured = Uncaptured::new();
        if self.context.raw.synchronize().is_ok() {
            let _gate = exclusive(self.context.ordinal());
            // SAFETY: the context is current and idle, and nothing else has the module.
            unsafe { sys::cuModuleUnload(self.module) };
        }
    }
}
