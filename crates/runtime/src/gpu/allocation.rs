//! A buffer's memory, with what orders its uses across streams and what went wrong in making its contents.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::{Arc, Weak};

use cudarc::driver::{CudaStream, sys};
use parking_lot::Mutex;

use super::context::Context;
use super::driver::Attempt;
use super::faults::{self, Faults};
use super::memory::{Backing, Block};
use super::stream::Stream;
use crate::Error;
use crate::buffer::Memory;

const MAX_READERS: usize = 64;

pub struct Allocation {
    address: u64,
    backing: Arc<dyn Backing>,
    context: Arc<Context>,
    state: Mutex<State>,
}

/// While one stream uses the memory, nothing is recorded or waited for.
struct State {
    writer: Arc<Stream>,
    /// The other streams that have read it since, and so have waited for the writer.
    readers: Vec<Reader>,
    faults: Faults,
}

struct Reader {
    /// Weak, so that having read does not keep a stream's scratch.
    stream: Weak<Stream>,
    raw: Arc<CudaStream>,
}

impl Allocation {
    pub fn new<T>(stream: &Arc<Stream>, len: usize) -> Result<Self, Error> {
        stream.context.bind()?;
        let block = Block::new(&stream.context, stream.raw(), len as u128 * size_of::<T>() as u128)?;
        Ok(Self::over(stream, block.address, Arc::new(block)))
    }

    /// Memory which `backing` keeps, and which is ready for work on `stream`.
    pub fn over(stream: &Arc<Stream>, address: u64, backing: Arc<dyn Backing>) -> Self {
        let state = State { writer: stream.clone(), readers: Vec::new(), faults: Faults::new() };
        Self { address, backing, context: stream.context.clone(), state: Mutex::new(state) }
    }

    pub fn backing(&self) -> &Arc<dyn Backing> {
        &self.backing
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    /// Orders `stream` after the last write, and adds the faults that the contents may have.
    pub fn before_read(&self, stream: &Arc<Stream>, faults: &mut Faults) -> Result<(), Error> {
        let mut state = self.state.lock();
        if !Arc::ptr_eq(&state.writer, stream)
            && !state.readers.iter().any(|reader| reader.stream.as_ptr() == Arc::as_ptr(stream))
        {
            stream.wait_for(state.writer.raw())?;
            // The list would grow with every short-lived stream, so this one stands in for those that are gone.
            while let Some(at) = (state.readers.iter().position(|reader| reader.stream.strong_count() == 0))
                .or((state.readers.len() == MAX_READERS).then_some(0))
            {
                stream.wait_for(&state.readers[at].raw)?;
                state.readers.remove(at);
            }
            state.readers.push(Reader { stream: Arc::downgrade(stream), raw: stream.raw().clone() });
        }
        faults::merge(faults, &state.faults);
        Ok(())
    }

    /// Orders `stream` after every use so far.
    pub fn before_write(&self, stream: &Arc<Stream>) -> Result<(), Error> {
        let mut state = self.state.lock();
        state
            .readers
            .iter()
            .map(|reader| &reader.raw)
            .chain([state.writer.raw()])
            .try_for_each(|other| stream.wait_for(other))?;
        state.readers.clear();
        state.writer = stream.clone();
        Ok(())
    }

    pub fn set_faults(&self, faults: Faults) {
        self.state.lock().faults = faults;
    }

    pub fn add_faults(&self, faults: &Faults) -> Result<(), Error> {
        let mut state = self.state.lock();
        faults::merge(&mut state.faults, faults);
        if state.faults.len() > faults::MAX_PENDING {
            state.writer.synchronize()?;
            faults::settle(&mut state.faults);
        }
        Ok(())
    }

    /// `start` and the values must be within the memory.
    pub fn upload<T: Copy>(&self, stream: &Arc<Stream>, start: usize, values: &[T]) -> Result<(), Error> {
        self.context.bind()?;
        self.before_write(stream)?;
        let (target, source) = (self.address() + (start * size_of::<T>()) as u64, values.as_ptr().cast());
        // SAFETY: both ranges are valid. The driver has copied pageable memory when it returns, and for
        // memory that the caller has pinned the wait below keeps the borrow alive.
        unsafe { sys::cuMemcpyHtoDAsync_v2(target, source, size_of_val(values), stream.raw().cu_stream()) }
            .to("copy to the GPU")?;
        if is_pinned(source) { stream.synchronize() } else { Ok(()) }
    }

    /// Copies the elements in `range` of `source` to `start`. Both ranges must be within their memory.
    pub fn copy_from<T>(
        &self,
        stream: &Arc<Stream>,
        start: usize,
        source: &Self,
        range: Range<usize>,
    ) -> Result<(), Error> {
        let element = |memory: &Self, at: usize| memory.address() + (at * size_of::<T>()) as u64;
        let (to, from, bytes) =
            (element(self, start), element(source, range.start), range.len() * size_of::<T>());
        stream.with_buffers(
            [Memory::Gpu(source)].into_iter(),
            [(Memory::Gpu(self), false)].into_iter(),
            |_| {
                // SAFETY: both ranges are valid, and in different allocations.
                unsafe { sys::cuMemcpyDtoDAsync_v2(to, from, bytes, stream.raw().cu_stream()) }
                    .to("copy on the GPU")
            },
        )
    }

    /// Repeats `pattern` `count` times from the start.
    pub fn fill(&self, stream: &Arc<Stream>, pattern: &[u8], count: usize) -> Result<(), Error> {
        if count == 0 || pattern.iter().all(|&byte| byte == 0) {
            // SAFETY: the range is within the memory.
            return unsafe {
                sys::cuMemsetD8Async(self.address, 0, pattern.len() * count, stream.raw().cu_stream())
            }
            .to("clear memory");
        }
        self.upload(stream, 0, pattern)?;
        let (mut done, all) = (pattern.len(), pattern.len() * count);
        while done < all {
            let (bytes, start) = (done.min(all - done), self.address());
            // SAFETY: the two ranges are apart, and within the memory.
            unsafe { sys::cuMemcpyDtoDAsync_v2(start + done as u64, start, bytes, stream.raw().cu_stream()) }
                .to("fill memory")?;
            done += bytes;
        }
        Ok(())
    }

    /// Waits, and fills `values` from the start of the memory, which must be as long.
    pub fn download<T>(&self, values: &mut [MaybeUninit<T>]) -> Result<(), Error> {
        let writer = self.state.lock().writer.clone();
        self.context.bind()?;
        let target = values.as_mut_ptr().cast();
        if size_of_val(values) > 0 {
            // SAFETY: both ranges are valid, and the wait ends the copy before the borrow.
            unsafe {
                sys::cuMemcpyDtoHAsync_v2(
                    target,
                    self.address(),
                    size_of_val(values),
                    writer.raw().cu_stream(),
                )
            }
            .to("copy from the GPU")?;
        }
        writer.synchronize()?;
        faults::settle(&mut self.state.lock().faults).map_or(Ok(()), Err)
    }
}

fn is_pinned(pointer: *const std::ffi::c_void) -> bool {
    let (mut kind, mut attribute) = (0u32, sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
    let mut target = std::ptr::from_mut(&mut kind).cast();
    // SAFETY: one attribute is written, as an integer. This form leaves 0 for memory that CUDA does not know.
    unsafe { sys::cuPointerGetAttributes(1, &mut attribute, &mut target, pointer as u64) };
    kind != 0
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let state = self.state.get_mut();
        for reader in &state.readers {
            if state.writer.wait_for(&reader.raw).is_err() {
                // Only a lost context fails here, and then nothing is running.
                break;
            }
        }
        self.backing.last_used_on(state.writer.raw());
    }
}
