//! Device memory that is allocated and freed in the order of one stream.

use std::sync::Arc;

use cudarc::driver::CudaStream;
use cudarc::driver::sys::{self, CUresult};

use super::context::Context;
use super::driver::Attempt;
use crate::Error;

pub struct Block {
    pub address: u64,
    pub bytes: u64,
    /// It is freed after the work that this stream has at that time.
    pub stream: Arc<CudaStream>,
}

impl Block {
    /// The context must be current. Kernels read whole 16-byte words, so the size is rounded up to those.
    pub fn new(context: &Context, stream: &Arc<CudaStream>, bytes: u128) -> Result<Self, Error> {
        let no_room = || Error::OutOfMemory { device: context.place(), bytes };
        let rounded = isize::try_from(bytes.max(1).next_multiple_of(16)).map_err(|_| no_room())? as usize;
        let mut address = 0;
        // SAFETY: the driver only writes the address.
        let status = unsafe {
            match context.raw.has_async_alloc() {
                true => sys::cuMemAllocAsync(&mut address, rounded, stream.cu_stream()),
                false => sys::cuMemAlloc_v2(&mut address, rounded),
            }
        };
        match status {
            // The driver calls a size beyond its address space invalid.
            CUresult::CUDA_ERROR_OUT_OF_MEMORY | CUresult::CUDA_ERROR_INVALID_VALUE => Err(no_room()),
            _ => status.to("allocate memory").map(|()| Self {
                address,
                bytes: rounded as u64,
                stream: stream.clone(),
            }),
        }
    }

    pub fn zeroed(context: &Context, stream: &Arc<CudaStream>, bytes: u64) -> Result<Self, Error> {
        let block = Self::new(context, stream, bytes.into())?;
        block.clear(stream)?;
        Ok(block)
    }

    pub fn clear(&self, stream: &CudaStream) -> Result<(), Error> {
        // SAFETY: the range is this block.
        unsafe { sys::cuMemsetD8Async(self.address, 0, self.bytes as usize, stream.cu_stream()) }
            .to("clear memory")
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let context = self.stream.context();
        // SAFETY: nothing queues work on the block after this, and both ways wait for what is queued. If the
        // context is lost, so is the memory.
        unsafe {
            if context.has_async_alloc() && context.bind_to_thread().is_ok() {
                sys::cuMemFreeAsync(self.address, self.stream.cu_stream());
            } else if self.stream.synchronize().is_ok() {
                sys::cuMemFree_v2(self.address);
            }
        }
    }
}
