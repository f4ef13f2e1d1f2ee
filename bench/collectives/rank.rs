//! One rank's thread: its buffers, and timing and checking each contender.

use std::sync::{Arc, Barrier, Mutex};

use cudarc::driver::CudaStream;
use cudarc::driver::sys::{self, CUevent_flags, CUgraphInstantiate_flags, CUstreamCaptureMode};
use redop::prelude::*;
use redop_collectives::Communicator;
use redop_runtime::{Buffer, Order};

use crate::nccl::{self, Nccl};
use crate::{Collective, Datatype, Options, Result};

/// Calls take turns at stretches of an input this long, so that few find theirs in the L2 cache.
const LEAST_CAPACITY: usize = 128 << 20;
/// The inputs repeat after this many elements.
const PERIOD: usize = 1_000_003;

#[derive(Clone, Copy, PartialEq)]
pub enum Who {
    Redop,
    Staged,
    Pairwise,
    UsersOperator,
    NcclSymmetric,
    Nccl,
}

impl Who {
    fn name(self) -> &'static str {
        ["redop", "redop staged", "redop pairwise", "redop user's op", "NCCL symmetric", "NCCL"]
            [self as usize]
    }
}

pub struct Shared<'a> {
    pub options: &'a Options,
    pub nccl: Option<&'a Nccl>,
    pub together: Barrier,
    /// Each rank's time and wrong elements.
    pub results: Mutex<Vec<(f64, u64)>>,
}

pub struct Rank<'a> {
    shared: &'a Shared<'a>,
    comm: Communicator,
    stream: Arc<CudaStream>,
    capacity: usize,
    /// With its input and output: symmetric, and plain.
    nccl: Option<(nccl::Comm<'a>, [[u64; 2]; 2])>,
}

/// Counts the pairs that differ.
#[derive(Clone, Copy, DeviceValue)]
struct Wrong;

#[reduction_op(commutative, exact)]
impl<T: Scalar> Reduction<(T, T)> for Wrong {
    type Acc = u64;
    type Out = u64;

    fn identity(&self) -> u64 {
        0
    }

    fn lift(&self, (found, expected): (T, T), _index: u64) -> u64 {
        u64::from(found.convert::<f32>() != expected.convert::<f32>())
    }

    fn combine(&self, left: u64, right: u64) -> u64 {
        left + right
    }

    fn finish(&self, acc: u64, _count: u64) -> u64 {
        acc
    }
}

/// Random, and so small that sums over 16 ranks are exact in bf16.
fn random_values(rank: usize) -> Vec<i8> {
    let mut random = fastrand::Rng::with_seed(rank as u64);
    (0..PERIOD).map(|_| random.i8(-15..=15)).collect()
}

fn repeated<T: Scalar>(period: impl Iterator<Item = i32>, len: usize) -> Vec<T> {
    let mut values = period.map(|value| value.convert()).collect::<Vec<T>>().repeat(len.div_ceil(PERIOD));
    values.truncate(len);
    values
}

impl<'a> Rank<'a> {
    pub fn new(shared: &'a Shared<'a>, comm: Communicator) -> Result<Self> {
        let stream = comm.device().stream().ok_or("timing needs a GPU")?.clone();
        stream.context().bind_to_thread()?;
        let capacity = shared.options.maxbytes.max(LEAST_CAPACITY);
        let join = |nccl: &'a Nccl| -> Result<_> {
            let joined = nccl.join(comm.rank(), comm.size())?;
            let pair = |is_symmetric| -> Result<_> {
                Ok([joined.allocate(capacity, is_symmetric)?, joined.allocate(capacity, is_symmetric)?])
            };
            let buffers = [pair(shared.options.algorithm.is_none())?, pair(false)?];
            Ok((joined, buffers))
        };
        let nccl = shared.nccl.map(join).transpose()?;
        Ok(Self { shared, comm, stream, capacity, nccl })
    }

    fn copy(&self, to: u64, from: u64, bytes: usize) -> Result {
        // SAFETY: callers pass ranges of buffers that are `capacity` long.
        Ok(unsafe { sys::cuMemcpyDtoDAsync_v2(to, from, bytes, self.stream.cu_stream()) }.result()?)
    }

    pub fn sweep<T: Scalar>(
        &mut self,
        datatype: Datatype,
        everyone: &[Who],
        op: impl Reduction<T, Out = T>,
        users: Option<impl Reduction<T, Out = T>>,
    ) -> Result {
        let (options, device, len) =
            (self.shared.options, self.comm.device().clone(), self.capacity / size_of::<T>());
        let all: Vec<_> = (0..self.comm.size()).map(random_values).collect();
        let expected = device.upload(&repeated::<T>(
            (0..PERIOD).map(|at| all.iter().map(|values| i32::from(values[at])).sum()),
            len,
        ))?;
        let plain =
            device.upload(&repeated::<T>(all[self.comm.rank()].iter().map(|&value| value.into()), len))?;
        let (symmetric, zeros) = (self.comm.symmetric::<T>(len)?, device.zeros::<T>(len)?);
        let mut outputs = [self.comm.symmetric::<T>(len)?, device.zeros::<T>(len)?];
        let address =
            |buffer: &Buffer<T>, at: usize| buffer.device_ptr().unwrap_or(0) + (at * size_of::<T>()) as u64;
        for input in
            self.nccl.iter().flat_map(|nccl| nccl.1.map(|pair| pair[0])).chain([address(&symmetric, 0)])
        {
            self.copy(input, address(&plain, 0), self.capacity)?;
        }

        let is_there = |who: &Who| self.nccl.is_some() || !matches!(who, Who::Nccl | Who::NcclSymmetric);
        let everyone: Vec<_> =
            everyone.iter().copied().chain(users.map(|_| Who::UsersOperator)).filter(is_there).collect();
        let sizes = std::iter::successors(Some(options.minbytes), |size| {
            size.checked_mul(options.stepfactor as usize)
        });
        let sizes = sizes.take_while(|&size| size <= options.maxbytes);
        for (&collective, size) in options
            .collectives
            .iter()
            .flat_map(|collective| sizes.clone().map(move |size| (collective, size)))
        {
            let count = (size / size_of::<T>())
                .next_multiple_of(self.comm.size())
                .min(len / self.comm.size() * self.comm.size());
            let (results, first) = match collective {
                Collective::ReduceScatter => {
                    (count / self.comm.size(), count / self.comm.size() * self.comm.rank())
                }
                Collective::AllReduce => (count, 0),
            };
            let start_of = |call: usize| call % (len / count) * count;
            let calls = (options.iters as usize).min(((256 << 20) / size).max(8));
            for &who in &everyone {
                let output = &mut outputs[usize::from(who == Who::Staged)];
                let of_nccl = self.nccl.as_ref().filter(|_| matches!(who, Who::Nccl | Who::NcclSymmetric));
                let of_nccl = of_nccl.map(|nccl| nccl.1[usize::from(who == Who::Nccl)]);
                self.copy(
                    of_nccl.map_or(address(output, 0), |pair| pair[1]),
                    address(&zeros, 0),
                    results * size_of::<T>(),
                )?;
                self.comm.set_order(if who == Who::Pairwise { Order::Pairwise } else { Order::Fastest });
                let micros = self.time(calls, |this, call| {
                    let start = start_of(call);
                    if let (Some(pair), Some((nccl, _))) = (of_nccl, &this.nccl) {
                        let addresses = pair.map(|base| base + (start * size_of::<T>()) as u64);
                        // SAFETY: both buffers are `capacity` long.
                        return unsafe {
                            nccl.sum(collective, datatype, addresses, results, this.stream.cu_stream().cast())
                        };
                    }
                    let input =
                        if who == Who::Staged { &plain } else { &symmetric }.slice(start..start + count)?;
                    let output = output.slice_mut(start..start + results)?;
                    Ok(match (collective, users.filter(|_| who == Who::UsersOperator)) {
                        (Collective::ReduceScatter, None) => this.comm.reduce_scatter(&op, input, output),
                        (Collective::ReduceScatter, Some(op)) => this.comm.reduce_scatter(&op, input, output),
                        (Collective::AllReduce, None) => this.comm.all_reduce(&op, input, output),
                        (Collective::AllReduce, Some(op)) => this.comm.all_reduce(&op, input, output),
                    }?)
                })?;
                if let Some([_, theirs]) = of_nccl {
                    self.copy(address(output, 0), theirs, results * size_of::<T>())?;
                }
                let wrong = device
                    .reduce(&Wrong, (output.slice(..results)?, expected.slice(first..first + results)?))?;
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
        let is_ours = !matches!(who, Who::Nccl | Who::NcclSymmetric);
        let algorithm = self
            .comm
            .last_algorithm()
            .filter(|_| is_ours)
            .map_or(String::new(), |algorithm| algorithm.to_string());
        let (algbw, passes) =
            (size as f64 / micros / 1e3, if collective == Collective::AllReduce { 2.0 } else { 1.0 });
        let busbw = algbw * passes * (ranks - 1) as f64 / ranks as f64;
        let (who, datatype) = (who.name(), format!("{datatype:?}").to_lowercase());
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
                "{size:>12} {datatype:>9} {who:>16} {algorithm:>12} {micros:>10.2} {algbw:>9.2} {busbw:>9.2} {wrong:>7}"
            );
        }
        if wrong > 0 { Err(format!("{who} got {wrong} elements wrong").into()) } else { Ok(()) }
    }
}
