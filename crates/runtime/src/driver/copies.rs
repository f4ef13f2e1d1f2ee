//! Queued copies and fills. The stream's context must be current for each.

use std::mem::MaybeUninit;

use cudarc::driver::sys;

use super::capture::{Capture, Uncaptured};
use super::library::Attempt;
use super::staging::{self, LEAST_STAGED_BYTES};
use super::stream::Stream;
use crate::error::Error;

impl Stream {
    /// Has finished with `values` when it returns. In a capture, the graph keeps a copy of them for its launches.
    ///
    /// # Safety
    ///
    /// `target` must have room for the values, and last until the copy has ended.
    pub unsafe fn copy_from_host<T: Copy>(
        &self,
        mut target: u64,
        values: &[T],
        capture: Option<&Capture>,
    ) -> Result<(), Error> {
        let bytes = size_of_val(values);
        // SAFETY: any bytes can be read as `MaybeUninit`.
        let mut source =
            unsafe { std::slice::from_raw_parts(values.as_ptr().cast::<MaybeUninit<u8>>(), bytes) };
        if bytes == 0 {
            return Ok(());
        }
        if let Some(capture) = capture {
            let mut kept = Vec::new();
            let no_room = |_| Error::OutOfMemory { device: "the CPU".into(), bytes: bytes as u128 };
            kept.try_reserve_exact(bytes).map_err(no_room)?;
            kept.extend_from_slice(source);
            // SAFETY: moving a vector leaves its elements where they are, and the graph keeps them from here on.
            source = unsafe { std::slice::from_raw_parts(kept.as_ptr(), bytes) };
            capture.keep(kept);
        }
        let _uncaptured = Uncaptured::new();
        let is_pinned = capture.is_none() && is_pinned(source);
        if capture.is_none() && !is_pinned && bytes >= LEAST_STAGED_BYTES {
            // SAFETY: as the caller promises.
            let done = unsafe { staging::upload(self, target, source) }?;
            (target, source) = (target + done as u64, &source[done..]);
        }
        if source.is_empty() {
            return Ok(());
        }
        // SAFETY: both ranges are valid. The driver has copied pageable memory when it returns, and for
        // memory that the caller has pinned the wait below keeps the borrow alive.
        unsafe {
            sys::cuMemcpyHtoDAsync_v2(target, source.as_ptr().cast(), source.len(), self.raw().cu_stream())
        }
        .to("copy to the GPU")?;
        if is_pinned { self.synchronize() } else { Ok(()) }
    }

    /// Waits for the stream, and fills `values`.
    ///
    /// # Safety
    ///
    /// `source` must be as long as they are.
    pub unsafe fn copy_to_host<T>(&self, values: &mut [MaybeUninit<T>], source: u64) -> Result<(), Error> {
        if self.is_capturing() {
            return Err(Error::Capturing { action: "copying to the host" });
        }
        let bytes = size_of_val(values);
        if bytes > 0 {
            let _uncaptured = Uncaptured::new();
            // SAFETY: both ranges are valid, and the wait ends the copy before the borrow.
            unsafe {
                sys::cuMemcpyDtoHAsync_v2(values.as_mut_ptr().cast(), source, bytes, self.raw().cu_stream())
            }
            .to("copy from the GPU")?;
        }
        self.synchronize()
    }

    /// # Safety
    ///
    /// The two ranges must be valid and apart, until the copy has ended.
    pub(crate) unsafe fn copy(&self, target: u64, source: u64, bytes: usize) -> Result<(), Error> {
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: as the caller promises.
        unsafe { sys::cuMemcpyDtoDAsync_v2(target, source, bytes, self.raw().cu_stream()) }
            .to("copy on the GPU")
    }

    /// # Safety
    ///
    /// The range must be valid, until it has been filled.
    pub(crate) unsafe fn fill(&self, target: u64, byte: u8, bytes: usize) -> Result<(), Error> {
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: as the caller promises.
        unsafe { sys::cuMemsetD8Async(target, byte, bytes, self.raw().cu_stream()) }.to("fill memory")
    }
}

fn is_pinned(memory: &[MaybeUninit<u8>]) -> bool {
    let mut kind = 0u32;
    let mut attribute = sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    let mut target = std::ptr::from_mut(&mut kind).cast();
    // SAFETY: one attribute is written, as an integer. This form leaves 0 for memory that CUDA does not know.
    unsafe { sys::cuPointerGetAttributes(1, &mut attribute, &mut target, memory.as_ptr() as u64) };
    kind != 0
}
