//! What the ranks of one process share: places to meet, and the news of a failure. A rank in a process of its own
//! has only the news.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};
use rustc_hash::FxHashMap;

use crate::error::Error;
use crate::fingerprint::Fingerprint;
use crate::limits::{MAX_RANKS, PerRank};
use crate::memory::retire::{Pace, free_retired};
use crate::memory::{Messenger, Status};

/// Ranks that keep pace arrive within this, which is less than going to sleep and waking would take.
const SPIN: Duration = Duration::from_micros(200);

/// A bit for each rank.
pub type RankSet = u32;

/// What a rank brings to a meeting, and what all take away.
type Item = Box<dyn Any + Send>;
type Outcome = Result<Arc<dyn Any + Send + Sync>, Error>;

pub struct Group {
    pub size: usize,
    pub timeout: Duration,
    pub pace: Arc<Pace>,
    /// One for each rank on a GPU, which its kernels watch.
    statuses: Vec<Arc<Status>>,
    /// To ranks in other processes.
    messengers: Vec<Messenger>,
    state: Mutex<State>,
    changed: Condvar,
    changes: AtomicU64,
}

#[derive(Default)]
struct State {
    failure: Option<Error>,
    departed: RankSet,
    meetings: FxHashMap<RankSet, Meeting>,
}

#[derive(Default)]
struct Meeting {
    seats: [Option<(Fingerprint, Item)>; MAX_RANKS],
    outcomes: [Option<Outcome>; MAX_RANKS],
}

pub fn ranks_in(set: RankSet) -> impl Iterator<Item = usize> + Clone {
    (0..MAX_RANKS).filter(move |rank| set >> rank & 1 == 1)
}

impl Group {
    pub fn new(
        size: usize,
        timeout: Duration,
        statuses: Vec<Arc<Status>>,
        messengers: Vec<Messenger>,
    ) -> Self {
        Self {
            size,
            timeout,
            // A rank in a process of its own keeps pace with nobody here.
            pace: Pace::new(if messengers.is_empty() { statuses.len() } else { 0 }),
            statuses,
            messengers,
            state: Mutex::default(),
            changed: Condvar::new(),
            changes: AtomicU64::new(0),
        }
    }

    pub fn everyone(&self) -> RankSet {
        (1 << self.size) - 1
    }

    pub fn check(&self) -> Result<(), Error> {
        self.failure().or_else(|| self.messengers.iter().find_map(Messenger::news)).map_or(Ok(()), Err)
    }

    /// The failure that has been recorded here. Unlike [`check`](Self::check), it never calls the driver.
    pub fn failure(&self) -> Option<Error> {
        self.state.lock().failure.clone()
    }

    /// The one that a kernel has found, unless a host stopped it. It never calls the driver either.
    pub fn kernel_fault(&self) -> Option<Error> {
        self.statuses.iter().find_map(|status| status.fault())
    }

    /// Whether the host or a kernel has found one. It never calls the driver either.
    pub fn has_failed(&self) -> bool {
        self.failure().is_some() || self.statuses.iter().any(|status| status.has_failed())
    }

    /// Ends every wait, on the host and on the GPUs. The first failure is the one that is kept.
    pub fn fail(&self, error: Error) {
        self.fail_and(error, || ());
    }

    /// The same, where `stop` ends other waits. Telling other processes takes a copy, which can be held up by the
    /// very kernels that are to be stopped, so it comes last.
    pub fn fail_and(&self, error: Error, stop: impl FnOnce()) {
        let mut state = self.state.lock();
        let is_first = state.failure.is_none();
        let untold: Vec<_> =
            self.messengers.iter().filter(|messenger| is_first && messenger.is_untold()).collect();
        state.failure.get_or_insert(error.clone());
        self.statuses.iter().for_each(|status| status.stop());
        self.pace.end();
        self.announce(state);
        stop();
        untold.iter().for_each(|messenger| messenger.tell_of(&error));
    }

    /// The rank's work has all ended. That is a failure only for those who then wait for it.
    pub fn depart(&self, rank: usize) {
        let mut state = self.state.lock();
        if self.messengers.is_empty() {
            state.departed |= 1 << rank;
            self.statuses.iter().for_each(|status| status.set_departed(state.departed));
            if state.departed == self.everyone() {
                self.pace.end();
            }
        }
        self.announce(state);
        self.messengers.iter().for_each(Messenger::depart);
        free_retired();
    }

    fn announce(&self, state: MutexGuard<State>) {
        drop(state);
        self.changes.fetch_add(1, Ordering::Release);
        self.changed.notify_all();
    }

    /// Waits until all `members` have brought an item. The last gives them all to `conclude`, in the order of
    /// their ranks, and each gets what that makes. Ranks that bring different types have made different calls.
    pub fn meet<Brought: Send + 'static, Made: Send + Sync + 'static>(
        &self,
        rank: usize,
        members: RankSet,
        fingerprint: Fingerprint,
        item: Brought,
        conclude: impl FnOnce(PerRank<(usize, Fingerprint)>, Vec<Brought>) -> Result<Made, Error>,
    ) -> Result<Arc<Made>, Error> {
        let mut state = self.state.lock();
        state.failure.clone().map_or(Ok(()), Err)?;
        let meeting = state.meetings.entry(members).or_default();
        meeting.seats[rank] = Some((fingerprint, Box::new(item)));
        let outcome = if ranks_in(members).any(|member| meeting.seats[member].is_none()) {
            self.wait_at(state, rank, members)?
        } else {
            let seats = ranks_in(members)
                .filter_map(|member| meeting.seats[member].take().map(|seat| (member, seat)));
            let (fingerprints, items): (PerRank<_>, Vec<_>) =
                seats.map(|(member, (fingerprint, item))| ((member, fingerprint), item)).unzip();
            // All the others are waiting, and no longer time out, so the lock is free for an abort meanwhile.
            let outcome = MutexGuard::unlocked(&mut state, || -> Outcome {
                let items = items.into_iter().map(|item| item.downcast().map(|item| *item));
                let Ok(items) = items.collect() else {
                    return Err(
                        Fingerprint::check(fingerprints).expect_err("each type of item has its own calls")
                    );
                };
                Ok(Arc::new(conclude(fingerprints, items)?))
            });
            let meeting = state.meetings.entry(members).or_default();
            for other in ranks_in(members & !(1 << rank)) {
                meeting.outcomes[other] = Some(outcome.clone());
            }
            self.announce(state);
            outcome?
        };
        Ok(outcome.downcast().expect("ranks that bring one type of item get one type back"))
    }

    fn wait_at(&self, mut state: MutexGuard<State>, rank: usize, members: RankSet) -> Outcome {
        let start = Instant::now();
        loop {
            let failure = state.failure.clone();
            let departed = ranks_in(state.departed & members).next();
            let meeting = state.meetings.entry(members).or_default();
            if let Some(outcome) = meeting.outcomes[rank].take() {
                return outcome;
            }
            let is_concluding = meeting.seats[rank].is_none();
            let late = ranks_in(members).find(|&member| meeting.seats[member].is_none());
            let timed_out = late.filter(|_| start.elapsed() >= self.timeout);
            let trouble = failure
                .or(departed.map(|rank| Error::Departed { rank }))
                .or(timed_out.map(|rank| Error::Timeout { rank, timeout: self.timeout }));
            if let (Some(error), false) = (trouble, is_concluding) {
                // Its empty seat must not be blamed by another rank, so the failure is recorded first.
                let item = meeting.seats[rank].take();
                state.failure.get_or_insert(error.clone());
                drop((state, item));
                return Err(error);
            }
            let seen = self.changes.load(Ordering::Acquire);
            if start.elapsed() < SPIN {
                MutexGuard::unlocked(&mut state, || {
                    while self.changes.load(Ordering::Acquire) == seen && start.elapsed() < SPIN {
                        std::hint::spin_loop();
                    }
                });
            } else {
                let rest = self.timeout.saturating_sub(start.elapsed());
                self.changed.wait_for(&mut state, rest.max(Duration::from_millis(1)));
            }
        }
    }
}
