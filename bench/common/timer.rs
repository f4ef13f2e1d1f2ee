//! Times calls by replaying a CUDA graph of them, with a cold L2 cache.

use std::sync::Arc;
use std::time::Instant;

use cudarc::driver::CudaStream;
use cudarc::driver::sys::{CUevent_flags, CUgraphInstantiate_flags, CUstreamCaptureMode};
use redop::ops::BitOr;
use redop_runtime::{Buffer, Device};

use crate::Result;

/// The calls in a graph, for every contender, unless the input is small. `peers/timing.py` has the same two.
pub const CALLS: usize = 4;
const REPLAYS: usize = 7;

/// Times a call, which it is given a way to queue, in microseconds.
pub type Clock<'a> = &'a dyn Fn(&mut dyn FnMut(usize) -> Result) -> Result<f64>;

/// The best of three runs, in microseconds.
pub fn time_on_cpu(queue: &mut dyn FnMut(usize) -> Result) -> Result<f64> {
    let mut time = |_| {
        let start = Instant::now();
        queue(0).map(|()| start.elapsed().as_secs_f64() * 1e6)
    };
    Ok((0..3).map(&mut time).collect::<Result<Vec<_>>>()?.into_iter().fold(f64::MAX, f64::min))
}

pub struct Timer {
    device: Device,
    stream: Arc<CudaStream>,
    /// Reading this, which is several times any L2 cache, evicts the inputs.
    evictor: Buffer<u32>,
}

impl Timer {
    pub fn new(device: &Device) -> Result<Self> {
        let stream = device.stream().ok_or("timing needs a GPU")?.clone();
        Ok(Self { device: device.clone(), stream, evictor: device.zeros(128 << 20)? })
    }

    /// The median time of a call, in microseconds. `queue` is given the call's number.
    pub fn time(&self, calls: usize, queue: &mut dyn FnMut(usize) -> Result) -> Result<f64> {
        self.stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
        let queued = (0..calls).try_for_each(&mut *queue);
        let graph = self
            .stream
            .end_capture(CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH)?;
        let graph = queued.and(graph.ok_or("nothing was queued".into()))?;

        let mut sink = self.device.zeros(1)?;
        let event = || self.stream.record_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
        let mut times = Vec::new();
        for _ in 0..REPLAYS {
            self.device.reduce_into(&BitOr, &self.evictor, &mut sink)?;
            let start = event()?;
            graph.launch()?;
            let end = event()?;
            times.push(f64::from(start.elapsed_ms(&end)?) * 1e3 / calls as f64);
        }
        times.sort_by(f64::total_cmp);
        Ok(times[REPLAYS / 2])
    }
}
