//! The other ranks, across the wire: voting with them on a call, and on whether it has failed.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use cudarc::driver::sys;
use redop_runtime::__private::{Allocation, Attempt, Pinned, Stream, Uncaptured, Watch};

use super::line::Line;
use super::nccl::{Message, Transfer};
use super::vote::{self, Ballot, Vote};
use super::wire::Wire;
use crate::error::Error;
use crate::group::Group;
use crate::memory::retire::Retiring;

/// Up to this many ranks send each other their ballots in one hop. More use NCCL's all-gather, which takes several,
/// but needs no connection between each pair.
const MAX_DIRECT_VOTERS: usize = 16;
/// After a vote has failed, how long this rank's ballot has to reach the peers, before NCCL is aborted.
const GRACE: Duration = Duration::from_millis(250);
/// How long a rank that leaves waits for the others to do so.
const FAREWELL: Duration = Duration::from_secs(2);

pub struct Peers {
    // First, so that it has stopped before the memory that it uses is freed.
    pub wire: Wire,
    pub rank: usize,
    pub group: Arc<Group>,
    /// Each has a ballot for each rank. Votes use them in the order of the stream.
    on_gpu: Allocation,
    on_host: Arc<Retiring<Pinned>>,
    rounds: AtomicU64,
}

/// One vote, as the host takes part in it when the stream gets there.
struct Round {
    number: u64,
    rank: usize,
    vote: Vote,
    /// On the work that the call's bytes have come from so far.
    watches: Vec<Arc<dyn Watch>>,
    line: Arc<Line>,
    ballots: Arc<Retiring<Pinned>>,
}

impl Round {
    fn cast(&self) {
        let in_work = || self.watches.iter().find_map(|watch| watch.fault()).map(Error::from);
        let unexplained = || Error::RankFailed { rank: self.rank, cause: "a peer stopped it".into() };
        let fault = self.line.fault().or_else(in_work).or_else(|| self.line.has_failed().then(unexplained));
        let vote = fault.map_or_else(|| self.vote.clone(), |fault| Vote::against(self.rank, &fault));
        // SAFETY: there is a ballot for each rank, and the stream, which alone uses them, is waiting for this.
        unsafe { (self.ballots.address() as *mut Ballot).add(self.rank).write(vote.to_ballot(self.number)) };
    }

    fn count(&self) {
        let Line { status, group, .. } = &*self.line;
        // SAFETY: as above, and any bytes make a ballot.
        let ballots =
            unsafe { std::slice::from_raw_parts(self.ballots.address() as *const Ballot, group.size) };
        if !status.has_failed()
            && let Err(error) = vote::count(self.number, ballots)
        {
            status.give_up(Some(error));
            // This also holds back the call's transfers. They may not match, and NCCL would then drop the ballots.
            std::thread::sleep(GRACE);
            self.line.doom();
        }
    }
}

impl Peers {
    /// Waits until every rank has joined, with NCCL's `id`.
    pub fn open(stream: &Arc<Stream>, group: &Arc<Group>, rank: usize, id: &[u8]) -> Result<Self, Error> {
        let peers = Self {
            on_gpu: Allocation::new::<Ballot>(stream, group.size)?,
            on_host: Arc::new(Retiring::new(Pinned::new(&stream.context, group.size * size_of::<Ballot>())?)),
            wire: Wire::open(stream, group, rank, id)?,
            rank,
            group: group.clone(),
            rounds: AtomicU64::new(1),
        };
        // NCCL connects ranks when they first need it, which would make the first call wait for the peers.
        peers.vote_without_call(Vote::NoCall)?;
        stream.synchronize()?;
        peers.wire.line.fault().map_or(Ok(peers), Err)
    }

    /// Queues a vote. This rank votes against the call instead if, by then, it or one of `watches` has a fault.
    /// The watches must not be those of a graph, which call the driver.
    pub fn vote(&self, vote: Vote, watches: Vec<Arc<dyn Watch>>) -> Result<(), Error> {
        let round = Arc::new(Round {
            number: self.rounds.fetch_add(1, Ordering::Relaxed),
            rank: self.rank,
            vote,
            watches,
            line: self.wire.line.clone(),
            ballots: self.on_host.clone(),
        });
        let counted = round.clone();
        self.wire.on_host(move || round.cast())?;
        self.swap_ballots()?;
        self.wire.on_host(move || counted.count())
    }

    fn vote_without_call(&self, vote: Vote) -> Result<(), Error> {
        self.vote(vote, Vec::new()).and_then(|()| self.wire.rest())
    }

    /// From this rank's place among the host's ballots to that place on every host.
    fn swap_ballots(&self) -> Result<(), Error> {
        let bytes = size_of::<Ballot>();
        let stream = self.wire.stream.raw().cu_stream();
        let on_host = |rank: usize| (self.on_host.address() as *mut Ballot).wrapping_add(rank).cast();
        let on_gpu = |rank: usize| self.on_gpu.address() + (rank * bytes) as u64;
        let message = |peer, owner| Message { peer, address: on_gpu(owner), bytes: bytes as u64 };
        let others = || (0..self.group.size).filter(|&peer| peer != self.rank);
        let transfer = if self.group.size <= MAX_DIRECT_VOTERS {
            Transfer::Swap {
                sends: others().map(|peer| message(peer, self.rank)).collect(),
                receives: others().map(|peer| message(peer, peer)).collect(),
            }
        } else {
            Transfer::Gather { from: on_gpu(self.rank), to: on_gpu(0), bytes: bytes as u64 }
        };
        // SAFETY: both memories have a ballot for each rank, and outlast the wire, which waits for the stream.
        unsafe {
            sys::cuMemcpyHtoDAsync_v2(on_gpu(self.rank), on_host(self.rank), bytes, stream)
                .to("copy to the GPU")?;
            self.wire.queue(&transfer)?;
            sys::cuMemcpyDtoHAsync_v2(on_host(0), on_gpu(0), self.group.size * bytes, stream)
                .to("copy from the GPU")?;
        }
        Ok(())
    }

    /// Waits until the peers know of an error, since failing the group ends NCCL. They are making, or will make, the
    /// call that this rank could not.
    pub fn report(&self, error: &Error) {
        if self.group.failure().is_some() || self.wire.stream.is_capturing() {
            return;
        }
        if !self.wire.line.has_failed()
            && let Err(failure) = self.vote_without_call(Vote::against(self.rank, error))
        {
            self.break_off(failure);
        }
        // If this fails they time out, which is all that could be done about it.
        let _ = self.wire.stream.synchronize();
    }

    /// For an error when only a part of a call has been queued, so that the peers cannot be told why. Gives the first
    /// fault, of which this error may only be an effect.
    pub fn break_off(&self, error: Error) -> Error {
        let first = self.wire.line.fault().unwrap_or(error);
        self.wire.line.status.give_up(Some(first.clone().blamed_on(self.rank)));
        self.wire.cut();
        first
    }

    /// A send ends before its bytes have left, and aborting NCCL drops those. A peer that answers this vote has them
    /// all. One that makes another call instead learns that this rank has gone.
    pub fn say_farewell(&self) -> Result<(), Error> {
        self.vote_without_call(Vote::NoCall)?;
        let end = self.wire.stream.raw().record_event(None).to("mark a transfer")?;
        let _uncaptured = Uncaptured::new();
        let start = Instant::now();
        while !end.is_complete() && start.elapsed() < FAREWELL {
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    }
}
