//! Large uploads. The driver copies ordinary memory through a pinned buffer on one thread, which is several times
//! slower than the link. Here all of rayon's threads fill one pinned buffer while earlier ones are on their way.

use std::collections::VecDeque;
use std::mem::MaybeUninit;

use cudarc::driver::sys;
use rayon::prelude::*;

use super::capture::Uncaptured;
use super::library::Attempt;
use super::pinned::Pinned;
use super::stream::{Milestone, Stream};
use crate::error::Error;

/// The smallest upload that is worth this.
pub const LEAST_STAGED_BYTES: usize = 4 << 20;
/// The size of a buffer. The threads meet after each, and with shorter ones spend most of their time waking.
const STAGE_BYTES: usize = 16 << 20;
/// The buffers that one upload may have on their way.
const STAGES: usize = 4;
/// The buffers that all uploads together may have on their way.
const MAX_STAGES: usize = 8;
/// What one thread copies at a time.
const TASK_BYTES: usize = 256 << 10;

/// Gives how many bytes it has queued, which is fewer than all if no buffer can be had. It has finished with those.
/// The stream is not being captured.
///
/// # Safety
///
/// `target` must have room for the bytes, and last until the copy has ended.
pub unsafe fn upload(stream: &Stream, target: u64, source: &[MaybeUninit<u8>]) -> Result<usize, Error> {
    let mut ends = VecDeque::<Milestone>::new();
    for (number, part) in source.chunks(STAGE_BYTES).enumerate() {
        // Waiting for its own copies lets an upload reuse their buffers.
        if ends.len() == STAGES {
            ends.pop_front().iter().try_for_each(Milestone::wait)?;
        }
        let done = number * STAGE_BYTES;
        let Some(stage) = Pinned::for_staging(&stream.context, STAGE_BYTES, MAX_STAGES) else {
            return Ok(done);
        };
        // SAFETY: the buffer is that long, and nothing else uses it.
        let room =
            unsafe { std::slice::from_raw_parts_mut(stage.address() as *mut MaybeUninit<u8>, part.len()) };
        room.par_chunks_mut(TASK_BYTES)
            .zip(part.par_chunks(TASK_BYTES))
            .for_each(|(to, from)| to.copy_from_slice(from));
        // While it waited, this thread may have done a task that changed its context.
        stream.context.bind()?;
        let _uncaptured = Uncaptured::new();
        // SAFETY: both ranges are valid, and the buffer is not used again until the milestone.
        unsafe {
            sys::cuMemcpyHtoDAsync_v2(
                target + done as u64,
                room.as_ptr().cast(),
                part.len(),
                stream.raw().cu_stream(),
            )
        }
        .to("copy to the GPU")?;
        let end = stream
            .milestone()?
            .ok_or(Error::Capturing { action: "an upload that began before the capture" })?;
        stage.drop_after(end.clone());
        ends.push_back(end);
    }
    Ok(source.len())
}
