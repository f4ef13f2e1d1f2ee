//! One rank's GPU: its window, its kernels, and queueing a call.

use std::mem::offset_of;
use std::sync::Arc;

use redop::__private::OperatorInfo;
use redop::DeviceValue;
use redop_runtime::__private::{
    Access, Allocation, Dimensions, Launch, Memory, Queue, Stream, exclusive, zeros_in,
};
use redop_runtime::Buffer;

use super::arguments::{Greeting, InWindow, MAX_MARKS, Mark, PoisonSink, push_collective};
use super::watches::Watches;
use super::work::{Work, is_dense};
use crate::config::Config;
use crate::counters::{Counter, PRIMITIVES};
use crate::error::Error;
use crate::fingerprint::Fingerprint;
use crate::group::{Group, RankSet, ranks_in};
use crate::limits::PerRank;
use crate::memory::control::{Control, Directory, Progress, Totals};
use crate::memory::retire::free_retired;
use crate::memory::{Fault, Status, Team, Window, transfer};
use crate::plan::{Plan, Topology};

/// What a rank is given when its team is formed.
pub struct Seat<'a> {
    pub rank: usize,
    /// The ranks of this process on its GPU.
    pub sharers: RankSet,
    pub queue: &'a Arc<Queue>,
    pub team: &'a Arc<Team>,
    pub window: &'a Arc<Window>,
    pub status: &'a Arc<Status>,
}

/// This rank's side of a call that has been checked and planned.
pub struct CollectiveCall<'a> {
    pub work: &'a Work<'a>,
    pub plan: &'a Plan,
    pub fingerprint: Fingerprint,
    /// The user's operator, which a panic is put down to.
    pub blamed: &'a OperatorInfo,
}

pub struct GpuRank {
    rank: usize,
    queue: Arc<Queue>,
    team: Arc<Team>,
    /// The ranks on this one's GPU.
    sharers: RankSet,
    ring: PerRank<usize>,
    counts: bool,
    starts_early: bool,
    window: Arc<Window>,
    own: Allocation,
    watches: Watches,
}

impl Seat<'_> {
    /// Gives the rank's share of the window, as the first call must find it.
    fn clear_window(&self, topology: &Topology, config: &Config) -> Result<Allocation, Error> {
        let ranks = topology.ring.len();
        let directory = Directory {
            ranks: ranks as u64,
            timeout_nanoseconds: config.timeout.as_nanos() as u64,
            host_words: self.status.address(),
            windows: std::array::from_fn(|rank| if rank < ranks { self.window.address(rank) } else { 0 }),
        };
        let progress = Progress::of_all_blocks(config.testing.first_step, config.testing.first_call);
        let stream = &self.queue.stream;
        let own = self.window.share(self.rank, stream, Some(self.status.clone()));
        // SAFETY: the window is new and that large, and starts with a `Control`.
        unsafe {
            own.clear::<u8>(stream, topology.memory_bytes as usize)?;
            transfer::write(stream, own.address() + offset_of!(Control, directory) as u64, &[directory])?;
            transfer::write(stream, own.address() + offset_of!(Control, progress) as u64, &progress)?;
        }
        Ok(own)
    }
}

impl GpuRank {
    pub fn new(seat: Seat, topology: &Topology, config: &Config) -> Result<Self, Error> {
        Ok(Self {
            rank: seat.rank,
            queue: seat.queue.clone(),
            team: seat.team.clone(),
            sharers: seat.sharers,
            ring: topology.ring.clone(),
            counts: config.counts,
            starts_early: seat.queue.can_start_early(),
            window: seat.window.clone(),
            own: seat.clear_window(topology, config)?,
            watches: Watches::new(seat.status),
        })
    }

    pub fn team(&self) -> &Arc<Team> {
        &self.team
    }

    pub fn stream(&self) -> &Arc<Stream> {
        &self.queue.stream
    }

    pub fn fault(&self) -> Option<Error> {
        self.watches.status.fault()
    }

    /// Every call so far has ended well, so a later fault says nothing of their outputs.
    pub fn pass(&mut self) {
        self.watches.pass();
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
        Ok(unsafe { zeros_in(self.stream(), window.share(self.rank, self.stream(), None), len) }?)
    }

    /// Those of the primitives that have run.
    pub fn counters(&self) -> Result<Vec<Counter>, Error> {
        let address = self.own.address() + offset_of!(Control, counters) as u64;
        // SAFETY: the counters are integers within the window.
        let all = unsafe { transfer::read::<Totals>(self.stream(), address, PRIMITIVES.len()) }?;
        let counter = |(primitive, totals)| {
            let Totals { runs, bytes, cycles, waiting_cycles } = totals;
            (runs > 0).then_some(Counter { primitive, runs, bytes, cycles, waiting_cycles })
        };
        Ok(PRIMITIVES.into_iter().zip(all).filter_map(counter).collect())
    }

    /// Where element `start` of `memory` is, if that is symmetric.
    fn in_window<'a>(&self, memory: Memory<'a>, start: usize, bytes: usize) -> Option<InWindow<'a>> {
        let window = Window::behind(memory.allocation()?, &self.team, self.rank)?;
        Some(InWindow { window, offset: (start * bytes) as u64, element_bytes: bytes as u64 })
    }

    fn greeting<'a>(
        &self,
        work: &Work<'a>,
        fingerprint: Fingerprint,
        marks: [Mark; MAX_MARKS],
    ) -> Greeting<'a> {
        let input = match work.call.inputs {
            [only] if only.layout.is_contiguous() => {
                self.in_window(only.memory, only.layout.offset, only.bytes)
            }
            _ => None,
        };
        let dense = work.outputs.first().filter(|_| is_dense(work.call, work.outputs));
        let output =
            dense.and_then(|only| self.in_window(only.memory, only.start, only.piece.bytes as usize));
        Greeting { fingerprint, input, output, marks }
    }

    /// # Safety
    ///
    /// The inputs and outputs must have the operator's types, and fit the call and the plan.
    pub unsafe fn run(&self, group: &Group, collective: &CollectiveCall) -> Result<(), Error> {
        let CollectiveCall { work, plan, fingerprint, blamed } = *collective;
        let kernel =
            self.queue.kernel(&work.joint_key(plan, self.team.switch, self.counts), work.call.operator)?;
        let panic = Fault::panic(self.rank, fingerprint.types.operator);
        if kernel.can_panic {
            self.watches.status.name_operator(panic.operator, || blamed.name());
        }
        let sink = PoisonSink { window: self.own.address(), fault: panic.to_word() };
        let dimensions =
            Dimensions { starts_early: self.starts_early, ..Dimensions::new([plan.blocks, 1], plan.threads) };
        let accesses = work.accesses().chain([Access::read(Memory::Gpu(&self.own))]);
        let queued = self.queue.submit(&[work.operator], accesses, |submission| {
            let greeting = self.greeting(work, fingerprint, self.watches.marks(submission, self.stream())?);
            let watch = self.watches.watch(submission);
            // A peer that is slow to learn of a failure, or is stalled, can write the output at any later time.
            if greeting.output.is_some()
                && plan.lets_peers_write()
                && let Some(output) = work.outputs[0].memory.allocation()
            {
                output.watch_through_writes(watch);
            }
            let mut launch = Launch { kernel, dimensions, parameters: work.parameters(&sink) };
            push_collective(&mut launch.parameters, self.rank, &self.window, &self.ring, plan, &greeting);
            // SAFETY: the plan stays within the checked views and the window.
            unsafe {
                match (submission.capture(), self.sharers.count_ones()) {
                    (Some(_), _) => Ok(launch.run(self.stream())?),
                    (None, 1) => {
                        Ok(group.pace.launching(ranks_in(self.sharers), || launch.run(self.stream()))?)
                    }
                    (None, _) => self.launch_with_sharers(group, fingerprint, launch),
                }
            }
        });
        free_retired();
        queued
    }

    /// Streams share few hardware queues. If a rank's next work came before a peer's launch in one of them, the peer
    /// would wait for it, and it for the peer. So the last rank of a GPU to come makes the launches of all.
    ///
    /// # Safety
    ///
    /// As for [`Launch::run`] on this rank's stream.
    unsafe fn launch_with_sharers(
        &self,
        group: &Group,
        fingerprint: Fingerprint,
        launch: Launch,
    ) -> Result<(), Error> {
        let context = &self.stream().context;
        let launch_each = |launches: Vec<Box<(Launch, Arc<Stream>)>>| {
            let _gate = exclusive(context.ordinal());
            for (launch, stream) in launches.iter().map(|boxed| &**boxed) {
                stream.context.bind()?;
                // SAFETY: as each rank's caller promises. The rank waits in its submission until this is done.
                unsafe { launch.run(stream) }?;
            }
            Ok(())
        };
        let launch_all = |_, launches| group.pace.launching(ranks_in(self.sharers), || launch_each(launches));
        let own = Box::new((launch, self.stream().clone()));
        let launched = group.meet(self.rank, self.sharers, fingerprint, own, launch_all);
        context.bind()?;
        launched.map(drop)
    }
}
