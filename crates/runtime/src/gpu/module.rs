//! A loaded kernel.

use std::ffi::{CString, c_void};
use std::sync::Arc;

use cudarc::driver::sys::{self, CUresult};
use cudarc::driver::{CudaContext, CudaStream};

use super::driver::{Attempt, exclusive};
use super::graphs::Uncaptured;
use crate::Error;

pub struct Function {
    context: Arc<CudaContext>,
    module: sys::CUmodule,
    handle: sys::CUfunction,
    pub can_panic: bool,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}

#[derive(Clone, Copy)]
pub struct Dimensions {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    /// Lets the launch overlap the end of the kernel before it. The kernel must wait for that one itself.
    pub starts_early: bool,
}

impl Function {
    /// `context` must be current.
    pub fn load(
        context: &Arc<CudaContext>,
        cubin: &[u8],
        entry: &str,
        can_panic: bool,
    ) -> Result<Self, Error> {
        let missing = || Error::BadName {
            name: entry.into(),
            what: "the kernel",
            reason: "the source has no such `extern \"C\" __global__` function",
        };
        let name = CString::new(entry).map_err(|_| missing())?;
        let mut module = std::ptr::null_mut();
        let (gate, _uncaptured) = (exclusive(context.ordinal()), Uncaptured::new());
        // SAFETY: the image is a whole cubin from NVRTC.
        unsafe { sys::cuModuleLoadData(&mut module, cubin.as_ptr().cast()) }.to("load a kernel")?;
        let mut function = Self { context: context.clone(), module, handle: std::ptr::null_mut(), can_panic };
        // SAFETY: the module is loaded, and the name is a C string.
        let status = unsafe { sys::cuModuleGetFunction(&mut function.handle, module, name.as_ptr()) };
        drop(gate);
        match status {
            CUresult::CUDA_ERROR_NOT_FOUND => Err(missing()),
            status => status.to("load a kernel").map(|()| function),
        }
    }

    /// # Safety
    ///
    /// The context must be current, `params` must point to values of the kernel's parameters, and the kernel
    /// must be sound to run with them.
    pub unsafe fn launch(
        &self,
        stream: &CudaStream,
        dimensions: Dimensions,
        params: &mut [*mut c_void],
    ) -> Result<(), Error> {
        let Dimensions { grid, block, shared_bytes, starts_early } = dimensions;
        // SAFETY: zero is a valid attribute value, and the caller vouches for the launch.
        unsafe {
            if shared_bytes > 48 << 10 {
                let limit = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
                sys::cuFuncSetAttribute(self.handle, limit, shared_bytes as i32)
                    .to("reserve shared memory")?;
            }
            let id = sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
            let mut early = sys::CUlaunchAttribute { id, pad: [0; 4], value: std::mem::zeroed() };
            early.value.programmaticStreamSerializationAllowed = 1;
            let config = sys::CUlaunchConfig {
                gridDimX: grid[0],
                gridDimY: grid[1],
                gridDimZ: grid[2],
                blockDimX: block[0],
                blockDimY: block[1],
                blockDimZ: block[2],
                sharedMemBytes: shared_bytes,
                hStream: stream.cu_stream(),
                attrs: &mut early,
                numAttrs: starts_early.into(),
            };
            sys::cuLaunchKernelEx(&config, self.handle, params.as_mut_ptr(), std::ptr::null_mut())
                .to("launch a kernel")
        }
    }
}

impl Drop for Function {
    fn drop(&mut self) {
        if self.context.synchronize().is_ok() {
            let _gate = exclusive(self.context.ordinal());
            // SAFETY: the context is current and idle, and nothing else has the module.
            unsafe { sys::cuModuleUnload(self.module) };
        }
    }
}
