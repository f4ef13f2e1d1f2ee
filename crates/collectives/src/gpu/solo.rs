//! Launching the kernels that involve no peer.

use std::sync::Arc;

use redop_runtime::__private::{Dimensions, FaultSink, Launch, Queue, Watch};

use super::arguments::{CopyWork, MergeWork};
use super::templates::Solo;
use super::work::Work;
use crate::error::Error;
use crate::plan::Tuning;

/// A kernel of `solo.cuh`, and its last parameter.
#[derive(Clone, Copy)]
pub enum SoloLaunch {
    MergeSubtrees(MergeWork),
    MergeTeams(MergeWork),
    MergeRanks(MergeWork),
    Copy { list: CopyWork, ranges: u64, longest: u64 },
}

pub struct SoloRunner {
    pub queue: Arc<Queue>,
    pub tuning: &'static Tuning,
}

impl SoloRunner {
    /// Gives the watch on a panic, if there can be one. The outputs have it too.
    ///
    /// # Safety
    ///
    /// The arrays must have the types that the template takes, and be as long as the call's shape and the launch
    /// make it reach. What the last parameter points to must last until the kernel has run.
    pub unsafe fn run(&self, launch: SoloLaunch, work: &Work) -> Result<Option<Arc<dyn Watch>>, Error> {
        let (solo, last) = match launch {
            SoloLaunch::MergeSubtrees(last) => (Solo::merge_subtrees(last.count), last),
            SoloLaunch::MergeTeams(last) => (Solo::MergeTeams, last),
            SoloLaunch::MergeRanks(last) => (Solo::MergeRanks, last),
            SoloLaunch::Copy { list, ranges, longest } => {
                let copies = self.tuning.copies_per_thread;
                // SAFETY: as the caller promises.
                return unsafe {
                    self.launch(Solo::CopyRanges { copies }, &list, work, [longest.div_ceil(copies), ranges])
                };
            }
        };
        // SAFETY: as the caller promises.
        unsafe { self.launch(solo, &last, work, [work.call.output_count, 1]) }
    }

    /// # Safety
    ///
    /// As for [`run`](Self::run), and `last` must be the template's last parameter.
    unsafe fn launch(
        &self,
        solo: Solo,
        last: &impl Copy,
        work: &Work,
        [threads, rows]: [u64; 2],
    ) -> Result<Option<Arc<dyn Watch>>, Error> {
        if threads == 0 || rows == 0 {
            return Ok(None);
        }
        let kernel = self.queue.kernel(&work.solo_key(solo), work.call.operator)?;
        let block = self.tuning.solo_threads;
        let dimensions = Dimensions::new([threads.div_ceil(block), rows], block);
        let mut watch = None;
        self.queue.submit(&[work.operator], work.accesses(), |submission| {
            let mut sink = FaultSink::default();
            if kernel.can_panic {
                sink = submission.watch(work.call.operator)?;
                watch = submission.faults().watches().last().cloned();
            }
            let mut launch = Launch { kernel, dimensions, parameters: work.parameters(&sink) };
            launch.parameters.push(last);
            // SAFETY: as the caller promises.
            unsafe { launch.run(&self.queue.stream) }
        })?;
        Ok(watch)
    }
}
