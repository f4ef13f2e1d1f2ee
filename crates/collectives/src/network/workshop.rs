//! What a rank computes with, from one call to the next.

use redop_runtime::__private::{Allocation, Call, InputPart, Layout, Memory, Operator, OutputPart, Over};
use redop_runtime::Order;

use crate::error::Error;
use crate::gpu::arguments::{CopiedRange, CopyWork};
use crate::gpu::{GpuRank, SoloLaunch, SoloRunner, Work};
use crate::plan::Topology;

/// This rank within one of its teams.
pub struct Crew {
    pub ranks: Vec<usize>,
    pub gpu: GpuRank,
    pub topology: Topology,
}

pub struct Workshop {
    pub solo: SoloRunner,
    pub crews: Vec<Crew>,
    /// What a kernel reads beside its arrays: a [`CopiedRange`] or a count of leaves, for up to each rank.
    list: Allocation,
    list_bytes: usize,
}

pub fn stage_as_input(stage: &Allocation, layout: Layout, bytes: usize) -> [InputPart<'_>; 1] {
    [InputPart { memory: Memory::Gpu(stage), layout, offset: 0, bytes: bytes.max(1) }]
}

pub fn stage_as_output(stage: &Allocation, start: u64, len: u64, bytes: usize) -> [OutputPart<'_>; 1] {
    [OutputPart::dense(Memory::Gpu(stage), start as usize, len as usize, bytes.max(1))]
}

impl Workshop {
    pub fn new(solo: SoloRunner, crews: Vec<Crew>, ranks: usize) -> Result<Self, Error> {
        let list_bytes = ranks * size_of::<CopiedRange>();
        Ok(Self { list: Allocation::new::<u8>(&solo.queue.stream, list_bytes)?, list_bytes, solo, crews })
    }

    /// Puts up to a value for each rank where the next kernel can read them, and gives that address.
    pub fn list<T: Copy>(&self, values: &[T]) -> Result<u64, Error> {
        assert!(size_of_val(values) <= self.list_bytes);
        let stream = &self.solo.queue.stream;
        stream.context.bind()?;
        // SAFETY: they fit, only this stream uses the memory, and calls between machines are never captured.
        unsafe { stream.copy_from_host(self.list.address(), values, None) }?;
        Ok(self.list.address())
    }

    /// # Safety
    ///
    /// `keep` must be `Keep` for the arrays' type, and each range within both arrays.
    pub unsafe fn copy(
        &self,
        keep: &Operator,
        inputs: &[InputPart],
        outputs: &[OutputPart],
        ranges: &[CopiedRange],
    ) -> Result<(), Error> {
        let call = Call::new(&keep.info, Order::Fastest, inputs, Over::Everything)?;
        let launch = SoloLaunch::Copy {
            list: CopyWork { ranges: self.list(ranges)? },
            ranges: ranges.len() as u64,
            longest: ranges.iter().map(|range| range.length).max().unwrap_or(0),
        };
        // SAFETY: as the caller promises.
        unsafe { self.solo.run(launch, &Work::new(keep, &call, outputs)) }.map(drop)
    }
}
