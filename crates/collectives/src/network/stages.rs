//! The staging memory, cut up for one call.

use std::sync::Arc;

use redop_runtime::__private::{Allocation, Stream};

use super::job::Job;
use super::teams::Schedule;
use crate::error::Error;

/// Stages start at multiples of this many bytes, and stretches of this many elements, which keeps packs aligned.
const ALIGNMENT: u64 = 16;

/// The memory that every call's stages are cut from.
pub struct Staging {
    stream: Arc<Stream>,
    memory: Allocation,
    bytes: u64,
    max_stretch: u64,
}

pub struct Stages {
    /// The most elements of a part in a stretch.
    pub chunk: u64,
    /// Whether teams reduce, and send accumulators. Otherwise elements are sent.
    pub reduces_early: bool,
    /// The input's address, if a reduction's elements are sent from there.
    pub direct_input: Option<u64>,
    /// Of what is sent for one element.
    pub sent_bytes: usize,
    /// A stretch of every part of the input.
    pub packed: Allocation,
    /// The accumulators that this rank sends. Stretches use the two in turn.
    pub partials: [Allocation; 2],
    /// A share from each other team. Stretches use the two in turn if there are partials, and otherwise the first.
    pub received: [Allocation; 2],
    /// A stretch of results from each rank.
    pub gathered: Allocation,
}

impl Staging {
    pub fn new(stream: &Arc<Stream>, bytes: u64, max_stretch: u64) -> Result<Self, Error> {
        Ok(Self {
            stream: stream.clone(),
            memory: Allocation::new::<u8>(stream, bytes as usize)?,
            bytes,
            max_stretch,
        })
    }

    /// Every rank gets the same chunk, whatever its arrays.
    pub fn stages(&self, job: &Job, schedule: &Schedule, is_routed: bool) -> Result<Stages, Error> {
        let operator = job.work.call.operator;
        let ranks = job.parts.lengths.len();
        let teams = schedule.sources.len();
        // With nobody to reduce with first, lifting an element would only copy it, or make it larger.
        let sends_elements =
            job.kind.reduces() && teams == ranks && (1..=operator.acc_size).contains(&operator.input_size);
        let reduces_early = job.kind.reduces() && !sends_elements;
        let direct_input = job.plain_input().filter(|_| sends_elements);
        let sent_bytes = if sends_elements { operator.input_size } else { operator.acc_size.max(1) };

        // The bytes that each stage takes for each element of a stretch.
        let packed = if reduces_early || is_routed { ranks * operator.input_size } else { 0 };
        let partials = if reduces_early { schedule.most_carried * sent_bytes } else { 0 };
        let received = if job.kind.reduces() { (teams - 1) * sent_bytes } else { 0 };
        let second_received = if reduces_early { received } else { 0 };
        let gathered = if job.kind.gathers() { ranks * operator.out_size.max(1) } else { 0 };
        let all = [packed, partials, partials, received, second_received, gathered];
        let chunk = self.chunk(job.parts.longest, &all)?;

        let mut next = 0;
        let mut take = |bytes_per_element: usize| {
            let start = next;
            next += (bytes_per_element as u64 * chunk).next_multiple_of(ALIGNMENT);
            // SAFETY: stages do not overlap, and the last call's were used on this stream.
            unsafe { self.memory.part(&self.stream, start) }
        };
        let packed = match direct_input {
            // Keeping room for this rank's sake would shorten the stretches of all those whose inputs are plain.
            None if sends_elements => {
                Allocation::new::<u8>(&self.stream, ranks * sent_bytes * chunk as usize)?
            }
            _ => take(packed),
        };
        Ok(Stages {
            chunk,
            reduces_early,
            direct_input,
            sent_bytes,
            packed,
            partials: [take(partials), take(partials)],
            received: [take(received), take(second_received)],
            gathered: take(gathered),
        })
    }

    /// Cuts `longest` into the fewest stretches that fit, of about one length.
    fn chunk(&self, longest: u64, bytes_per_element: &[usize]) -> Result<u64, Error> {
        let padding = ALIGNMENT * bytes_per_element.len() as u64;
        let room = (self.bytes - padding) / bytes_per_element.iter().sum::<usize>() as u64;
        if room == 0 {
            return Err(Error::Unsupported {
                what: "an element from so many ranks in so little of `Config::with_memory_bytes`",
            });
        }
        let room = room.min(self.max_stretch);
        let unit = if room >= ALIGNMENT { ALIGNMENT } else { 1 };
        let stretches = longest.max(1).div_ceil(room / unit * unit);
        Ok(longest.max(1).div_ceil(stretches).next_multiple_of(unit))
    }
}
