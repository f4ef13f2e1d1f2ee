//! One rank's thread: its buffers, and timing and checking each contender.

use std::sync::{Arc, Barrier, Mutex};

use cudarc::driver::CudaStream;
use cudarc::driver::sys::{self, CUevent_flags, CUgraphInstantiate_flags, CUstreamCaptureMode};
use redop::prelude::*;
use redop_collectives::Communicator;
use redop_runtime::{Buffer, Order};

use crate::inputs::Inputs;
use crate::nccl::{self, Blocks, Nccl};
use crate::{Collective, Datatype, Options, Result};

/// Calls take turns at stretches of an input this long, so that few find theirs in the L2 cache.
const LEAST_CAPACITY: usize = 128 << 20;

#[derive(Clone, Copy, PartialEq)]
enum Who {
    Redop,
    Staged,
    Pairwise,
    UsersOperator,
    /// With the number of its communicator.
    Nccl {
        number: usize,
        is_symmetric: bool,
    },
}

pub struct Shared<'a> {
    pub options: &'a Options,
    /// For each communicator that NCCL is to have.
    pub nccl: &'a [(Nccl, Blocks)],
    pub together: Barrier,
    /// Each rank's time and wrong elements.
    pub results: Mutex<Vec<(f64, u64)>>,
}

pub struct Rank<'a> {
    shared: &'a Shared<'a>,
    comm: Communicator,
    stream: Arc<CudaStream>,
    capacity: usize,
    inputs: Inputs,
    /// Each with its input and output: plain, and symmetric.
    nccl: Vec<(nccl::Comm<'a>, [[u64; 2]; 2])>,
}

fn address<T: DeviceValue>(buffer: &Buffer<T>) -> u64 {
    buffer.device_ptr().unwrap_or(0)
}

impl<'a> Rank<'a> {
    pub fn new(shared: &'a Shared<'a>, comm: Communicator) -> Result<Self> {
        let stream = comm.device().stream().ok_or("timing needs a GPU")?.clone();
        stream.context().bind_to_thread()?;
        let capacity = shared.options.maxbytes.max(LEAST_CAPACITY);
        let join = |(nccl, blocks): &'a (Nccl, Blocks)| -> Result<_> {
            let joined = nccl.join(comm.rank(), comm.size(), *blocks)?;
            let pair = |is_symmetric| -> Result<_> {
                Ok([joined.allocate(capacity, is_symmetric)?, joined.allocate(capacity, is_symmetric)?])
            };
            let buffers = [pair(false)?, pair(shared.options.algorithm.is_none())?];
            Ok((joined, buffers))
        };
        let nccl = shared.nccl.iter().map(join).collect::<Result<_>>()?;
        let inputs = Inputs::new(comm.device(), comm.rank(), comm.size())?;
        Ok(Self { shared, comm, stream, capacity, inputs, nccl })
    }

    fn copy(&self, to: u64, from: u64, bytes: usize) -> Result {
        // SAFETY: callers pass ranges of buffers that are `capacity` long.
        Ok(unsafe { sys::cuMemcpyDtoDAsync_v2(to, from, bytes, self.stream.cu_stream()) }.result()?)
    }

    fn contenders(&self, collective: Collective, has_users_operator: bool) -> Vec<Who> {
        let chooses = self.shared.options.algorithm.is_none();
        let varies_operator = chooses && collective == Collective::ReduceScatter;
        let ours = [
            (Who::Redop, true),
            (Who::Staged, chooses),
            (Who::Pairwise, varies_operator),
            (Who::UsersOperator, varies_operator && has_users_operator),
        ];
        let theirs = (0..self.nccl.len()).flat_map(|number| {
            [
                (Who::Nccl { number, is_symmetric: true }, chooses),
                (Who::Nccl { number, is_symmetric: false }, true),
            ]
        });
        ours.into_iter().chain(theirs).filter_map(|(who, takes_part)| takes_part.then_some(who)).collect()
    }

    fn name(&self, who: Who) -> String {
        match who {
            Who::Redop => "redop".into(),
            Who::Staged => "redop staged".into(),
            Who::Pairwise => "redop pairwise".into(),
            Who::UsersOperator => "redop user's op".into(),
            Who::Nccl { number, is_symmetric } => {
                let blocks = if self.shared.nccl[number].1.least.is_some() { "all" } else { "own" };
                format!("NCCL {}, {blocks} blocks", if is_symmetric { "symmetric" } else { "plain" })
            }
        }
    }

    pub fn sweep<T: Scalar>(
        &mut self,
        datatype: Datatype,
        op: impl Reduction<T, Out = T>,
        users: Option<impl Reduction<T, Out = T>>,
    ) -> Result {
        let (options, device) = (self.shared.options, self.comm.device().clone());
        let (len, ranks) = (self.capacity / size_of::<T>(), self.comm.size());
        let (plain, zeros) = (self.inputs.own::<T>(len)?, device.zeros::<T>(len)?);
        self.shared.together.wait();
        let symmetric = self.comm.symmetric::<T>(len)?;
        let mut outputs = [self.comm.symmetric::<T>(len)?, device.zeros::<T>(len)?];
        let nccl_inputs = self.nccl.iter().flat_map(|nccl| nccl.1.map(|pair| pair[0]));
        for input in nccl_inputs.chain([address(&symmetric)]) {
            self.copy(input, address(&plain), self.capacity)?;
        }

        let sizes = std::iter::successors(Some(options.minbytes), |size| {
            size.checked_mul(options.stepfactor as usize)
        });
        let sizes = sizes.take_while(|&size| size <= options.maxbytes);
        for (&collective, size) in options
            .collectives
            .iter()
            .flat_map(|collective| sizes.clone().map(move |size| (collective, size)))
        {
            let count = (size / size_of::<T>()).next_multiple_of(ranks).min(len / ranks * ranks);
            let results = if collective == Collective::ReduceScatter { count / ranks } else { count };
            let calls = (options.iters as usize).min(((256 << 20) / size).max(8));
            for who in self.contenders(collective, users.is_some()) {
                let output = &mut outputs[usize::from(who == Who::Staged)];
                let of_nccl = match who {
                    Who::Nccl { number, is_symmetric } => {
                        Some((number, self.nccl[number].1[usize::from(is_symmetric)]))
                    }
                    _ => None,
                };
                let written = of_nccl.map_or(address(output), |(_, pair)| pair[1]);
                let is_root = collective == Collective::Broadcast && self.comm.rank() == 0;
                self.copy(written, address(if is_root { &plain } else { &zeros }), self.capacity)?;
                self.comm.set_order(if who == Who::Pairwise { Order::Pairwise } else { Order::Fastest });
                let micros = self.time(calls, |this, call| {
                    let start = call % (len / count) * count;
                    if let Some((number, pair)) = of_nccl {
                        let addresses = pair.map(|base| base + (start * size_of::<T>()) as u64);
                        let count = if collective == Collective::AllToAll { count / ranks } else { results };
                        let (nccl, stream) = (&this.nccl[number].0, this.stream.cu_stream().cast());
                        // SAFETY: both buffers are `capacity` long.
                        return unsafe { nccl.queue(collective, datatype, addresses, count, stream) };
                    }
                    let input =
                        if who == Who::Staged { &plain } else { &symmetric }.slice(start..start + count)?;
                    let output = output.slice_mut(start..start + results)?;
                    Ok(match (collective, users.filter(|_| who == Who::UsersOperator)) {
                        (Collective::ReduceScatter, None) => this.comm.reduce_scatter(&op, input, output),
                        (Collective::ReduceScatter, Some(op)) => this.comm.reduce_scatter(&op, input, output),
                        (Collective::AllReduce, _) => this.comm.all_reduce(&op, input, output),
                        (Collective::Broadcast, _) => this.comm.broadcast(0, output),
                        (Collective::AllToAll, _) => this.comm.all_to_all(input, output),
                    }?)
                })?;
                if of_nccl.is_some() {
                    self.copy(address(output), written, results * size_of::<T>())?;
                }
                let wrong = self.inputs.count_wrong(collective, count, output.slice(..results)?)?;
                self.report((collective, datatype, count * size_of::<T>(), who), micros, wrong)?;
            }
        }
        Ok(())
    }

    /// The median time of a call in a replayed graph, in microseconds. `queue` is given the call's number.
    fn time(&mut self, calls: usize, mut queue: impl FnMut(&mut Self, usize) -> Result) -> Result<f64> {
        let (Shared { options, together, .. }, stream) = (self.shared, self.stream.clone());
        let together = || {
            together.wait();
        };
        // NCCL connects on a first call, which must not be captured.
        together();
        queue(self, 0)?;
        together();
        self.comm.synchronize()?;
        together();
        stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
        (0..calls).try_for_each(|call| queue(self, call))?;
        let graph = stream
            .end_capture(CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH)?
            .ok_or("nothing was queued")?;
        graph.upload()?;
        stream.synchronize()?;

        // The first replay is not timed. It brings the ranks into step, and lets the host get ahead.
        let mut events = Vec::new();
        for _ in 0..=options.cudagraph {
            together();
            graph.launch()?;
            events.push(stream.record_event(Some(CUevent_flags::CU_EVENT_DEFAULT))?);
        }
        together();
        self.comm.synchronize()?;
        together();
        let mut times = events
            .windows(2)
            .map(|pair| pair[0].elapsed_ms(&pair[1]))
            .collect::<std::result::Result<Vec<_>, _>>()?;
        times.sort_by(f32::total_cmp);
        Ok(f64::from(times[times.len() / 2]) * 1e3 / calls as f64)
    }

    /// The last rank to get here prints the slowest rank's time.
    fn report(
        &self,
        (collective, datatype, size, who): (Collective, Datatype, usize, Who),
        micros: f64,
        wrong: u64,
    ) -> Result {
        let (mut results, ranks) =
            (self.shared.results.lock().map_err(|_| "a rank panicked")?, self.comm.size());
        results.push((micros, wrong));
        if results.len() < ranks {
            return Ok(());
        }
        let (micros, wrong) = results.drain(..).fold((0.0, 0), |all, own| (own.0.max(all.0), all.1 + own.1));
        let is_ours = !matches!(who, Who::Nccl { .. });
        let algorithm = self
            .comm
            .last_algorithm()
            .filter(|_| is_ours)
            .map_or(String::new(), |algorithm| algorithm.to_string());
        let (algbw, others_share) = (size as f64 / micros / 1e3, (ranks - 1) as f64 / ranks as f64);
        let busbw = match collective {
            Collective::ReduceScatter | Collective::AllToAll => algbw * others_share,
            Collective::AllReduce => 2.0 * algbw * others_share,
            Collective::Broadcast => algbw,
        };
        let (who, datatype) = (self.name(who), format!("{datatype:?}").to_lowercase());
        if self.shared.options.json {
            let choice =
                self.shared.options.algorithm.map_or("auto".into(), |algorithm| algorithm.to_string());
            let case = format!("ranks/{collective:?}/{choice}/{ranks}/{datatype}/{size}");
            println!(
                "{}",
                serde_json::json!({"case": case, "who": who, "micros": micros, "bytes": size, "plan": algorithm})
            );
        } else {
            println!(
                "{size:>12} {datatype:>9} {who:>26} {algorithm:>12} {micros:>10.2} {algbw:>9.2} {busbw:>9.2} {wrong:>7}"
            );
        }
        if wrong > 0 { Err(format!("{who} got {wrong} elements wrong").into()) } else { Ok(()) }
    }
}
