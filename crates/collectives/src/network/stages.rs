//! The staging memory, cut up for one call.

use std::sync::Arc;

use redop_runtime::__private::{Allocation, InputPart, Layout, Memory, OutputPart, Piece};

use super::teams::Schedule;
use super::{Job, Network};
use crate::Error;
use crate::plan::Kind;

pub struct Stages {
    pub chunk: u64,
    /// Whether elements are sent from where they lie, in place of accumulators.
    pub is_direct: bool,
    /// Of what is sent for one element.
    pub sent_bytes: usize,
    pub packed: Allocation,
    /// Stretches use the two of each in turn.
    pub partials: [Allocation; 2],
    pub received: [Allocation; 2],
    /// A chunk for each rank.
    pub gathered: Allocation,
}

pub fn input(stage: &Allocation, layout: Layout, bytes: usize) -> [InputPart<'_>; 1] {
    [InputPart { memory: Memory::Gpu(stage), layout, offset: 0, bytes: bytes.max(1) }]
}

pub fn output(stage: &Allocation, start: u64, len: u64, bytes: usize) -> [OutputPart<'_>; 1] {
    let (start, len, piece) = (start as usize, len as usize, Piece::whole(bytes.max(1)));
    [OutputPart { memory: Memory::Gpu(stage), start, len, stride: 1, replaces_all: true, piece, add: None }]
}

impl Network {
    /// `are_plain` says that every rank has one contiguous input.
    pub(super) fn stages(&self, job: &Job, schedule: &Schedule, are_plain: bool) -> Result<Stages, Error> {
        let (operator, ranks, teams) = (job.call.operator, self.group.size, schedule.sources.len());
        // With nobody to reduce with first, lifting an element would only copy it, or make it larger.
        let is_direct = are_plain && teams == ranks && (1..=operator.acc_size).contains(&operator.input_size);
        let sent_bytes = if is_direct { operator.input_size } else { operator.acc_size.max(1) };
        let (reduces, gathers) =
            (usize::from(job.kind != Kind::AllGather), usize::from(job.kind != Kind::ReduceScatter));
        let packs = if is_direct { 0 } else { reduces };
        let (partials, received) = (packs * schedule.most_carried * sent_bytes, reduces * teams * sent_bytes);
        let sizes = [
            packs * ranks * operator.input_size,
            partials,
            partials,
            received,
            received,
            gathers * ranks * operator.out_size.max(1),
        ];
        let room = (self.staging_bytes - 16 * sizes.len() as u64) / sizes.iter().sum::<usize>() as u64;
        if room == 0 {
            return Err(Error::Unsupported {
                what: "an element from so many ranks in so little of `Config::with_memory_bytes`",
            });
        }
        // Chunks of one length, that keeps 16-byte packs aligned.
        let (longest, unit) =
            (job.lengths.iter().copied().max().unwrap_or(0).max(1), if room >= 16 { 16 } else { 1 });
        let chunk = longest.div_ceil(longest.div_ceil(room / unit * unit)).next_multiple_of(unit);
        let mut next = self.staging.address();
        let [packed, even_out, odd_out, even_in, odd_in, gathered] = sizes.map(|bytes| {
            let start = next;
            next += (bytes as u64 * chunk).next_multiple_of(16);
            Allocation::over(&self.kernels.stream, start, Arc::clone(self.staging.backing()))
        });
        let (partials, received) = ([even_out, odd_out], [even_in, odd_in]);
        Ok(Stages { chunk, is_direct, sent_bytes, packed, partials, received, gathered })
    }
}
