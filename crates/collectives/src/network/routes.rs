//! Calls that only move elements, and in which ranks send different amounts: each pair has a message of its own.

use std::ops::Range;

use super::job::{Job, Plain};
use super::nccl::{Message, Transfer};
use crate::plan::{Kind, end_to_end};

/// For each rank, what goes to it of this one's input, and what comes from it of the output.
pub struct Routes {
    pub sent: Vec<Range<u64>>,
    pub received: Vec<Range<u64>>,
}

impl Routes {
    /// None for a call that reduces, and for a gather of even parts, which NCCL has.
    pub fn of(job: &Job, rank: usize) -> Option<Self> {
        let lengths = &job.parts.lengths;
        let sent = match job.kind {
            Kind::AllToAll => end_to_end(job.parts.sent.iter().copied()).collect(),
            Kind::AllGather if !job.has_even_parts() => vec![0..lengths[rank]; lengths.len()],
            _ => return None,
        };
        Some(Self { sent, received: end_to_end(lengths.iter().copied()).collect() })
    }

    /// The same for no more than `most` elements of each message, from `skipped` on.
    pub fn within(&self, skipped: u64, most: u64) -> Self {
        let cut = |range: &Range<u64>| {
            let start = range.end.min(range.start + skipped);
            start..range.end.min(start + most)
        };
        Self { sent: self.sent.iter().map(cut).collect(), received: self.received.iter().map(cut).collect() }
    }

    /// The same, if the messages of each direction lie `pitch` apart.
    pub fn spaced(&self, pitch: u64) -> Self {
        let spaced = |ranges: &[Range<u64>]| {
            (0..)
                .zip(ranges)
                .map(|(rank, range)| rank * pitch..rank * pitch + range.end - range.start)
                .collect()
        };
        Self { sent: spaced(&self.sent), received: spaced(&self.received) }
    }

    /// The sends and the receives of this rank, for arrays at these addresses whose elements have `bytes`.
    pub fn swap(&self, rank: usize, Plain { input, output }: Plain, bytes: u64) -> Transfer {
        // In place, a rank's own part is already there.
        let stays = input + self.sent[rank].start * bytes == output + self.received[rank].start * bytes;
        let [sends, receives] = [(input, &self.sent), (output, &self.received)].map(|(first, ranges)| {
            let wanted = ranges
                .iter()
                .enumerate()
                .filter(|(peer, range)| !(range.is_empty() || stays && *peer == rank));
            let message = |(peer, range): (usize, &Range<u64>)| Message {
                peer,
                address: first + range.start * bytes,
                bytes: (range.end - range.start) * bytes,
            };
            wanted.map(message).collect()
        });
        Transfer::Swap { sends, receives }
    }
}
