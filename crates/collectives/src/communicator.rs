//! One rank's handle on a group.

use std::any::TypeId;
use std::fmt;
use std::sync::{Arc, Weak};

use redop::__private::OperatorInfo;
use redop_runtime::{Device, Order};
use rustc_hash::FxHashMap;

use crate::algorithm::Algorithm;
use crate::bootstrap::Alarm;
use crate::config::Config;
use crate::counters::Counter;
use crate::cpu_processes::Mailroom;
use crate::error::Error;
use crate::fingerprint::TypeHashes;
use crate::gpu::GpuRank;
use crate::group::Group;
use crate::network::Network;
use crate::plan::{Topology, Traits};
use crate::transport::Transport;

/// One rank of a group. Every rank makes the same calls in the same order, each from its own thread or process.
///
/// On a GPU most calls queue work on [`device`](Self::device) and return. Threads that share a GPU first wait
/// for each other to make the call. On the CPU a call has ended when it returns.
///
/// # Errors
///
/// A collective fails at once for what this rank can tell alone:
///
/// - [`Error::Runtime`], if an array is on another device, the output has the wrong length, or there is no room;
/// - [`Error::Unsuitable`], if an algorithm was forced and cannot serve;
/// - [`Error::Unsupported`], if a call between machines is captured in a CUDA graph;
/// - the fault of an earlier call.
///
/// Other faults are found when the work runs. They come from [`synchronize`](Self::synchronize), from a later call,
/// and from reading the output:
///
/// - [`Error::Mismatch`], if the ranks' calls differ;
/// - [`Error::RankFailed`], if an operator panics, an input came from a call that failed, or a peer's call failed;
/// - [`Error::Timeout`], [`Error::Departed`], [`Error::Aborted`] or [`Error::Network`], if a peer is lost.
///
/// After any error the communicator is of no more use, on any rank.
pub struct Communicator {
    pub(crate) rank: usize,
    pub(crate) device: Device,
    pub(crate) group: Arc<Group>,
    pub(crate) topology: Topology,
    pub(crate) forced: Option<Algorithm>,
    pub(crate) last_algorithm: Option<Algorithm>,
    pub(crate) config: Config,
    pub(crate) transport: Transport,
    /// If every rank can map this one's memory.
    pub(crate) gpu: Option<GpuRank>,
    pub(crate) network: Option<Network>,
    /// If the ranks are processes on the CPU.
    pub(crate) mailroom: Option<Mailroom>,
    pub(crate) operators: FxHashMap<TypeId, Known>,
}

/// What is worked out once for each operator.
#[derive(Clone, Copy)]
pub struct Known {
    pub hashes: TypeHashes,
    pub traits: Traits,
    /// Worked out only where the network needs it.
    pub can_panic: bool,
}

/// Ends a communicator's calls from any thread. [`Communicator::abort_handle`] makes it.
#[derive(Clone)]
pub struct AbortHandle {
    rank: usize,
    group: Arc<Group>,
    /// If the ranks are processes on the CPU.
    alarm: Option<Weak<Alarm>>,
}

impl AbortHandle {
    /// Makes every rank's waiting, queued and later calls fail with [`Error::Aborted`]. Ranks on other machines may
    /// get [`Error::Network`] instead. It waits for no peer, and cannot fail.
    pub fn abort(&self) {
        self.group.fail(Error::Aborted { rank: self.rank });
        self.alarm.iter().filter_map(Weak::upgrade).for_each(|alarm| alarm.ring());
    }
}

impl Communicator {
    pub(crate) fn new(
        rank: usize,
        device: Device,
        group: Arc<Group>,
        topology: Topology,
        config: Config,
        transport: Transport,
    ) -> Self {
        Self {
            rank,
            device,
            group,
            topology,
            forced: config.algorithm,
            last_algorithm: None,
            config,
            transport,
            gpu: None,
            network: None,
            mailroom: None,
            operators: FxHashMap::default(),
        }
    }

    /// How the ranks reach each other.
    pub fn transport(&self) -> &Transport {
        &self.transport
    }

    /// This rank's number, from 0.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.group.size
    }

    /// This rank's device, which has a stream of its own.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Sets the [`Order`] of later calls. It starts as that of the device that the rank was made from.
    pub fn set_order(&mut self, order: Order) {
        self.device = self.device.with_order(order);
    }

    /// Forces an algorithm on later calls, or with `None` leaves the choice to the cost model. A call that the
    /// algorithm cannot serve fails with [`Error::Unsuitable`].
    pub fn set_algorithm(&mut self, algorithm: Option<Algorithm>) {
        self.forced = algorithm;
    }

    /// What the last call used. It is `None` before the first, on the CPU and between machines.
    pub fn last_algorithm(&self) -> Option<Algorithm> {
        self.last_algorithm
    }

    /// Returns once all of this rank's queued work has ended. It fails if the communicator has a fault, or the device
    /// has.
    pub fn synchronize(&mut self) -> Result<(), Error> {
        self.poisoning(|this| {
            this.device.synchronize()?;
            this.check()?;
            this.gpu.iter_mut().for_each(GpuRank::pass);
            this.network.iter_mut().for_each(Network::pass);
            Ok(())
        })
    }

    /// The same as [`AbortHandle::abort`].
    pub fn abort(&self) {
        self.abort_handle().abort();
    }

    /// A handle that another thread can abort with, while this one is in a call.
    pub fn abort_handle(&self) -> AbortHandle {
        let alarm = self.mailroom.as_ref().map(|mailroom| Arc::downgrade(&mailroom.alarm));
        AbortHandle { rank: self.rank, group: self.group.clone(), alarm }
    }

    /// Waits, and returns the totals of each primitive that has run on this rank. There are none unless
    /// [`Config::with_counters`](crate::Config::with_counters) was set and the ranks are on GPUs of one machine. It
    /// fails as [`synchronize`](Self::synchronize) does.
    pub fn counters(&mut self) -> Result<Vec<Counter>, Error> {
        self.synchronize()?;
        self.gpu.as_ref().map_or(Ok(Vec::new()), GpuRank::counters)
    }

    pub(crate) fn known(&mut self, operator: &OperatorInfo) -> Known {
        *self.operators.entry(operator.id).or_insert_with(|| Known {
            hashes: TypeHashes::of(operator),
            traits: Traits::of(operator, self.topology.has_switch),
            can_panic: self.network.is_some()
                && operator.translate("op", &[]).is_ok_and(|code| code.can_panic),
        })
    }

    /// The fault so far, as this rank's GPU or the host has seen it.
    pub(crate) fn check(&self) -> Result<(), Error> {
        let on_network = || self.network.as_ref().and_then(Network::fault);
        self.gpu.as_ref().and_then(GpuRank::fault).or_else(on_network).map_or_else(|| self.group.check(), Err)
    }

    /// Whatever stops this rank from doing its part must also stop those who wait for it.
    pub(crate) fn poisoning<R>(
        &mut self,
        call: impl FnOnce(&mut Self) -> Result<R, Error>,
    ) -> Result<R, Error> {
        call(self).inspect_err(|error| {
            self.network.iter().for_each(|network| network.peers.report(error));
            self.mailroom.iter().for_each(|mailroom| mailroom.report(error));
            self.group.fail(error.clone().blamed_on(self.rank));
        })
    }
}

/// Waits for this rank's queued work. A peer that then makes another call gets [`Error::Departed`]. Between
/// machines it also waits up to two seconds for the peers to drop theirs, so that they get its last bytes.
impl Drop for Communicator {
    fn drop(&mut self) {
        // If this fails the context is lost, and nothing is running.
        let _ = self.device.synchronize();
        self.group.depart(self.rank);
    }
}

impl fmt::Debug for Communicator {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Communicator(rank {} of {} on {})", self.rank, self.size(), self.device)
    }
}

impl fmt::Debug for AbortHandle {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "AbortHandle(rank {})", self.rank)
    }
}
