//! One rank's GPU: its window, its kernels, and queueing a call.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cudarc::driver::{result, sys};
use redop::__private::OperatorInfo;
use redop::DeviceValue;
use redop_runtime::__private::{
    Allocation, Attempt, Call, Faults, Function, Memory, OperatorArgument, OutputPart, Stream, Watch,
    exclusive, problem_of_arrays, settle, zeros_in,
};
use redop_runtime::Buffer;
use rustc_hash::FxHashMap;

use super::Status;
use super::arguments::{self, Greeting, Launch, MAX_MARKS};
use super::source::{KernelKey, is_dense};
use super::status::Epoch;
use super::window::{Switch, Team, Window};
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
    kernels: FxHashMap<KernelKey, Arc<Function>>,
}

impl GpuRank {
    /// A rank on each stream.
    pub fn all(
        streams: &[Arc<Stream>],
        topology: &Topology,
        config: &Config,
    ) -> Result<(Arc<Group>, Vec<Self>), Error> {
        let switch = match (topology.has_switch, config.testing.imitates_switch) {
            (false, _) => Switch::Unused,
            (true, false) => Switch::Real,
            (true, true) => Switch::Imitated,
        };
        let team = Arc::new(Team {
            contexts: streams.iter().map(|stream| stream.context.clone()).collect(),
            switch,
        });
        let window = Arc::new(Window::new(&team, topology.memory_bytes.into())?);
        let new_rank = |(rank, stream): (usize, &Arc<Stream>)| {
            let status = Arc::new(Status::new(&stream.context, streams.len(), config.timeout)?);
            let own = window.share(rank, stream, Some(status.clone()));
            own.fill(stream, &[0], topology.memory_bytes as usize)?;
            own.upload(stream, 0, &arguments::first_words(&window, streams.len(), status.address(), config))?;
            stream.synchronize()?;
            let shares_gpu = |peer: usize| streams[peer].context.ordinal() == stream.context.ordinal();
            Ok(Self {
                rank,
                stream: stream.clone(),
                team: team.clone(),
                sharers: (0..streams.len()).filter(|&peer| shares_gpu(peer)).map(|peer| 1 << peer).sum(),
                ring: topology.ring.clone(),
                counts: config.counts,
                window: window.clone(),
                own,
                epoch: Arc::new(Epoch { status, has_passed: AtomicBool::new(false) }),
                kernels: FxHashMap::default(),
            })
        };
        let ranks = streams.iter().enumerate().map(new_rank).collect::<Result<Vec<_>, Error>>()?;
        let statuses = ranks.iter().map(|rank| rank.epoch.status.clone()).collect();
        Ok((Arc::new(Group::new(streams.len(), config.timeout, statuses)), ranks))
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

    pub fn symmetric<T: DeviceValue>(
        &self,
        group: &Group,
        fingerprint: Fingerprint,
        len: usize,
    ) -> Result<Buffer<T>, Error> {
        let window = group.meet((self.rank, group.everyone()), fingerprint, (), |fingerprints, _| {
            Fingerprint::check(fingerprints)?;
            Ok(Window::new(&self.team, len as u128 * size_of::<T>() as u128)?)
        })?;
        // SAFETY: the window is that large, and peers write it only during this rank's calls.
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

    fn kernel(&mut self, key: KernelKey, operator: &OperatorInfo, hash: u64) -> Result<Arc<Function>, Error> {
        if let Some(function) = self.kernels.get(&key) {
            return Ok(function.clone());
        }
        let (source, can_panic) = key.source(operator)?;
        self.epoch.status.name_operator(hash, operator.name());
        Ok(self.kernels.entry(key).or_insert(self.stream.context.user_kernel(&source, can_panic)?).clone())
    }

    /// Where peers can find `memory` from element `start` on, and its multicast address.
    fn symmetric_addresses(&self, memory: Memory, start: usize, bytes: usize) -> Option<[u64; 2]> {
        let window = Window::behind(memory.on_gpu(), &self.team, self.rank)?;
        Some(
            [window.address(self.rank), window.multicast_address()].map(|base| base + (start * bytes) as u64),
        )
    }

    fn greeting(
        &self,
        call: &Call,
        outputs: &[OutputPart],
        fingerprint: Fingerprint,
        faults: &mut Faults,
    ) -> Result<Greeting, redop_runtime::Error> {
        let [input, multicast] = match call.inputs {
            [only] if only.layout.is_contiguous() => {
                self.symmetric_addresses(only.memory, only.layout.offset, only.bytes)
            }
            _ => None,
        }
        .unwrap_or_default();
        let dense = outputs.first().filter(|_| is_dense(call, outputs));
        let output = dense
            .and_then(|only| self.symmetric_addresses(only.memory, only.start, only.piece.bytes as usize));

        // Peers cannot see that this rank's input is marked as faulty, so the kernel looks, and tells them.
        let is_foreign = |watch: &&Arc<dyn Watch>| watch.mark() != self.epoch.mark();
        if faults.iter().filter(is_foreign).count() > MAX_MARKS {
            self.stream.synchronize()?;
            settle(faults).map_or(Ok(()), Err)?;
        }
        let mut marks = faults.iter().filter(is_foreign).map(|watch| watch.mark());
        let marks = std::array::from_fn(|_| marks.next().unwrap_or_default());
        Ok(Greeting {
            fingerprint,
            addresses: [input, output.map_or(0, |addresses| addresses[0]), multicast],
            marks,
        })
    }

    /// # Safety
    ///
    /// `fields` must point to the call's operator. The inputs and outputs must be on this context, have the
    /// operator's types, and fit the call and the plan.
    pub unsafe fn run(
        &mut self,
        group: &Group,
        fields: *const u8,
        call: &Call,
        outputs: &[OutputPart],
        plan: &Plan,
        fingerprint: Fingerprint,
    ) -> Result<(), Error> {
        let key = KernelKey::of_collective(call, outputs, plan, self.team.switch, self.counts);
        let function = self.kernel(key, call.operator, fingerprint.operator())?;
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
                    blocks: plan.blocks,
                    threads: plan.threads,
                    // SAFETY: as the caller promises.
                    operator: Box::new(unsafe { OperatorArgument::new(call.operator, fields, sink) }),
                    problem: problem_of_arrays(call, outputs),
                    collective: arguments::collective(self.rank, &self.window, &self.ring, plan, greeting),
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

    /// # Safety
    ///
    /// As for [`run`](Self::run). The operator is a `Merge`, and each row has subtrees of `total` elements.
    pub unsafe fn merge_subtrees(
        &mut self,
        fields: *const u8,
        call: &Call,
        outputs: &[OutputPart],
        total: u64,
    ) -> Result<(), Error> {
        const THREADS: u64 = 64;
        if call.output_count == 0 {
            return Ok(());
        }
        let function = self.kernel(KernelKey::of_merge(call, outputs, total), call.operator, 0)?;
        let reads = call.inputs.iter().map(|part| part.memory);
        self.stream.with_buffers(
            reads,
            outputs.iter().map(|part| (part.memory, part.replaces_all)),
            |faults| {
                let sink =
                    if function.can_panic { self.stream.watch(*call.operator, 0, faults)? } else { [0; 3] };
                // SAFETY: as the caller promises.
                unsafe {
                    Launch {
                        stream: self.stream.clone(),
                        function,
                        blocks: call.output_count.div_ceil(THREADS),
                        threads: THREADS,
                        operator: Box::new(OperatorArgument::new(call.operator, fields, sink)),
                        problem: problem_of_arrays(call, outputs),
                        collective: Vec::new(),
                    }
                    .run()
                }
            },
        )
    }
}
