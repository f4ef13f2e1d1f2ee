//! Device memory that is allocated and freed in the order of one stream.

use std::any::Any;
use std::sync::Arc;

use cudarc::driver::CudaStream;
use cudarc::driver::sys::{self, CUresult};
use parking_lot::Mutex;

use super::context::Context;
use super::driver::{Attempt, exclusive};
use super::graphs::{is_capturing, keep_alive};
use crate::Error;

/// What owns a buffer's memory. It may outlive the buffer, in a captured graph.
pub trait Backing: Any + Send + Sync {
    /// The memory must last until the work that `stream` has when this is dropped has ended.
    fn last_used_on(&self, stream: &Arc<CudaStream>);

    /// Whether a graph allocates it at each launch, so that it cannot be kept for that graph.
    fn is_in_graph(&self) -> bool {
        false
    }
}

pub struct Block {
    pub address: u64,
    pub bytes: u64,
    stream: Mutex<Arc<CudaStream>>,
    is_in_graph: bool,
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
                stream: Mutex::new(stream.clone()),
                is_in_graph: is_capturing(stream),
            }),
        }
    }

    pub fn clear(&self, stream: &CudaStream) -> Result<(), Error> {
        // SAFETY: the range is this block.
        unsafe { sys::cuMemsetD8Async(self.address, 0, self.bytes as usize, stream.cu_stream()) }
            .to("clear memory")
    }
}

impl Backing for Block {
    fn last_used_on(&self, stream: &Arc<CudaStream>) {
        *self.stream.lock() = stream.clone();
    }

    fn is_in_graph(&self) -> bool {
        self.is_in_graph
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let stream = self.stream.get_mut().clone();
        let context = stream.context();
        if context.bind_to_thread().is_err() {
            // The memory is lost with the context.
            return;
        }
        if !self.is_in_graph && is_capturing(&stream) {
            // A graph cannot free what it did not allocate, so this waits for the graph's end, or else leaks.
            let _ = keep_alive(&stream, Box::new(Self { stream: Mutex::new(stream.clone()), ..*self }));
        } else if context.has_async_alloc() {
            // SAFETY: nothing queues work on the block after this.
            unsafe { sys::cuMemFreeAsync(self.address, stream.cu_stream()) };
        } else if stream.synchronize().is_ok() {
            let _gate = exclusive(context.ordinal());
            // SAFETY: as above, and what was queued has ended.
            unsafe { sys::cuMemFree_v2(self.address) };
        }
    }
}
