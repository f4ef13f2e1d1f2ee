//! One rank's GPU: its window, its kernels, and queueing a call.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cudarc::driver::{result, sys};
use redop::__private::OperatorInfo;
use redop::DeviceValue;
use redop_runtime::__private::{
    Allocation, Attempt, Call, Faults, Memory, OperatorArgument, OutputPart, Stream, Watch, exclusive,
    problem_of_arrays, settle, zeros_in,
};
use redop_runtime::Buffer;

use super::arguments::{self, Greeting, Launch, MAX_MARKS};
use super::source::{KernelKey, is_dense};
use super::status::Epoch;
use super::window::{Team, Window};
use super::{Kernels, Status};
use crate::counters::{self, PRIMITIVES};
use crate::fingerprint::Fingerprint;
use crate::group::{Group, RankSet};
use crate::plan::{Plan, Topology};
use crate::{Config, Counter, Error, PerRank};

pub struct GpuRank {
    rank: usize,
    stream: Arc<Stream>,
    team: Arc<Team>,
    /// The ranks on this one's GPU.
    sharers: RankSet,
    ring: PerRank<usize>,
    counts: bool,
    window: Arc<Window>,
    own: Allocation,
    epoch: Arc<Epoch>,
    kernels: Kernels,
}

impl GpuRank {
    /// `sharers` are the ranks of this process on its GPU. It clears its share of the window.
    pub fn new(
        rank: usize,
        sharers: RankSet,
        stream: &Arc<Stream>,
        (team, window, status): (&Arc<Team>, &Arc<Window>, &Arc<Status>),
        topology: &Topology,
        config: &Config,
    ) -> Result<Self, Error> {
        let own = window.share(rank, stream, Some(status.clone()));
        stream.context.bind()?;
        own.fill(stream, &[0], topology.memory_bytes as usize)?;
        own.upload(
            stream,
            0,
            &arguments::first_words(window, topology.ring.len(), status.address(), config),
        )?;
        stream.synchronize()?;
        Ok(Self {
            rank,
            stream: stream.clone(),
            team: team.clone(),
            sharers,
            ring: topology.ring.clone(),
            counts: config.counts,
            window: window.clone(),
            own,
            epoch: Arc::new(Epoch { status: status.clone(), has_passed: AtomicBool::new(false) }),
            kernels: Kernels::new(stream),
        })
    }

    pub fn team(&self) -> &Arc<Team> {
        &self.team
    }

    pub fn stream(&self) -> &Arc<Stream> {
        &self.stream
    }

    pub fn fault(&self) -> Option<Error> {
        self.epoch.status.fault()
    }

    /// Every call so far has ended well, so a later fault says nothing of their outputs.
    pub fn pass(&mut self) {
        if Arc::strong_count(&self.epoch) > 1 {
            self.epoch.has_passed.store(true, Ordering::Release);
            self.epoch =
                Arc::new(Epoch { status: self.epoch.status.clone(), has_passed: AtomicBool::new(false) });
        }
    }

    /// # Safety
    ///
    /// The window must be new, and have room for `len` elements.
    pub unsafe fn zeros_in<T: DeviceValue>(
        &self,
        window: &Arc<Window>,
        len: usize,
    ) -> Result<Buffer<T>, Error> {
        // SAFETY: as the caller promises. Peers write it only during this rank's calls.
        Ok(unsafe { zeros_in(&self.stream, window.share(self.rank, &self.stream, None), len) }?)
    }

    /// The stream must be idle.
    pub fn counters(&self) -> Result<Vec<Counter>, Error> {
        let mut totals = [[0; 4]; PRIMITIVES.len()];
        self.stream.context.bind()?;
        let from: sys::CUdeviceptr = self.own.address() + arguments::COUNTERS;
        // SAFETY: the counters are within the window, and the wait ends the copy.
        unsafe { result::memcpy_dtoh_async(&mut totals, from, self.stream.raw().cu_stream()) }
            .to("read counters")?;
        self.stream.synchronize()?;
        Ok(counters::from_totals(totals))
    }

    /// The window of `memory` and the offset of element `start` in it, if it is symmetric.
    fn in_window<'a>(&self, memory: Memory<'a>, start: usize, bytes: usize) -> Option<(&'a Window, u64)> {
        Window::behind(memory.on_gpu(), &self.team, self.rank).map(|window| (window, (start * bytes) as u64))
    }

    fn greeting<'a>(
        &self,
        call: &Call<'a>,
        outputs: &[OutputPart<'a>],
        fingerprint: Fingerprint,
        faults: &mut Faults,
    ) -> Result<Greeting<'a>, Error> {
        let input = match call.inputs {
            [only] if only.layout.is_contiguous() => {
                self.in_window(only.memory, only.layout.offset, only.bytes)
            }
            _ => None,
        };
        let dense = outputs.first().filter(|_| is_dense(call, outputs));
        let output =
            dense.and_then(|only| self.in_window(only.memory, only.start, only.piece.bytes as usize));

        // Peers cannot see that this rank's input is marked as faulty, so the kernel looks, and tells them.
        let is_foreign = |watch: &&Arc<dyn Watch>| watch.mark() != self.epoch.mark();
        if faults.iter().filter(is_foreign).count() > MAX_MARKS {
            self.stream.synchronize()?;
            settle(faults).map_or(Ok(()), Err)?;
        }
        let mut marks = faults.iter().filter(is_foreign).map(|watch| watch.mark());
        let marks = std::array::from_fn(|_| marks.next().unwrap_or_default());
        Ok(Greeting { fingerprint, arrays: [input, output], marks })
    }

    /// A panic is put down to the operator `named`.
    ///
    /// # Safety
    ///
    /// `fields` must point to the call's operator. The inputs and outputs must be on this context, have the
    /// operator's types, and fit the call and the plan.
    pub unsafe fn run(
        &mut self,
        group: &Group,
        fields: *const u8,
        (call, named): (&Call, &OperatorInfo),
        outputs: &[OutputPart],
        plan: &Plan,
        fingerprint: Fingerprint,
    ) -> Result<(), Error> {
        let key = KernelKey::of_collective(call, outputs, plan, self.team.switch, self.counts);
        let name = || self.epoch.status.name_operator(fingerprint.operator(), named.name());
        let function = self.kernels.get(key, call.operator, name)?;
        let sink = [self.own.address(), Status::panic_fault(self.rank, fingerprint.operator()), 0];
        let reads = call.inputs.iter().map(|part| part.memory).chain([Memory::Gpu(&self.own)]);
        self.stream.with_buffers(
            reads,
            outputs.iter().map(|part| (part.memory, part.replaces_all)),
            |faults| {
                let greeting = self.greeting(call, outputs, fingerprint, faults)?;
                faults.push(self.epoch.clone());
                let launch = Launch {
                    stream: self.stream.clone(),
                    function,
                    blocks: [plan.blocks, 1],
                    threads: plan.threads,
                    // SAFETY: as the caller promises.
                    operator: Box::new(unsafe { OperatorArgument::new(call.operator, fields, sink) }),
                    problem: problem_of_arrays(call, outputs),
                    last: arguments::collective(self.rank, &self.window, &self.ring, plan, greeting),
                };
                if self.sharers.count_ones() == 1 || self.stream.is_capturing() {
                    // SAFETY: the plan stays within the checked views and the window.
                    return unsafe { launch.run() };
                }
                // Streams share few hardware queues. If a rank's next work came before a peer's launch in one of
                // them, the peer would wait for it, and it for the peer.
                let launch_all = |_, launches: Vec<Launch>| {
                    let _gate = exclusive(self.stream.context.ordinal());
                    // SAFETY: as above. Each rank waits here until its launch has been made.
                    launches.into_iter().try_for_each(|launch| unsafe { launch.run() })
                };
                let launched = group.meet((self.rank, self.sharers), fingerprint, launch, launch_all);
                self.stream.context.bind()?;
                launched.map(drop)
            },
        )
    }
}
