//! How a fault on the GPU reaches whoever reads the result.
//!
//! Queued work that may fault has a *watch*. Every buffer that is computed from that work holds on to the watch,
//! and looks at it once it has waited.

use std::sync::Arc;

use indexmap::IndexMap;
use indexmap::map::Entry;
use rustc_hash::FxBuildHasher;

use crate::driver::{Capture, Milestone, Stream};
use crate::error::Error;

/// A buffer that is written piecemeal and never read looks for watches that it can forget once it has this many.
const CROWD: usize = 32;

/// Queued work that may find a fault.
pub trait Watch: Send + Sync {
    /// The fault that stands, once the work has ended.
    fn fault(&self) -> Option<Error>;

    /// The address of a word that kernels can read, and the value that it has after a fault.
    fn mark(&self) -> [u64; 2];

    /// Whether the work is known to have ended well.
    fn has_passed(&self) -> bool {
        false
    }

    /// The graph that the work is in, which runs it again at each launch.
    fn capture(&self) -> Option<&Capture> {
        None
    }

    /// For work in a graph, its faults in all launches so far. A good launch does not undo them.
    fn tally(&self) -> Option<Tally> {
        None
    }
}

/// The faults of some work that has run many times.
#[derive(Clone)]
pub struct Tally {
    /// It rises whenever there has been another.
    pub count: u64,
    /// The last of them.
    pub latest: Error,
}

/// One buffer's hold on a watch.
#[derive(Clone)]
struct Hold {
    watch: Arc<dyn Watch>,
    /// Whether the watch's graph writes this buffer, so that each launch may mark it anew.
    is_rewritten: bool,
    /// Whether other work has replaced what the watched work wrote.
    is_replaced: bool,
    /// The part of the watch's tally that does not concern this buffer any more.
    reported: u64,
}

impl Hold {
    fn fault(&self) -> Option<Error> {
        let unreported = self.watch.tally().filter(|tally| tally.count > self.reported);
        unreported.map(|tally| tally.latest).or_else(|| self.watch.fault().filter(|_| !self.is_replaced))
    }

    /// A graph's output tells of each fault once, and from then on only of what stands.
    fn report(&mut self) {
        let unreported = self.watch.tally().filter(|tally| tally.count > self.reported);
        if let Some(tally) = unreported.filter(|_| self.is_rewritten) {
            self.reported = tally.count;
            self.is_replaced = false;
        }
    }

    fn may_be_rewritten(&self) -> bool {
        self.is_rewritten && self.watch.capture().is_some_and(Capture::may_run)
    }

    fn is_in(&self, capture: Option<&Capture>) -> bool {
        self.watch.capture().zip(capture).is_some_and(|(own, other)| own.id() == other.id())
    }

    /// Makes this say all that either of two holds on one watch would.
    fn join(&mut self, other: &Self) {
        self.is_rewritten |= other.is_rewritten;
        self.is_replaced &= other.is_replaced;
        self.reported = self.reported.min(other.reported);
    }
}

/// The watches on all the work that some contents came from.
#[derive(Clone, Default)]
pub struct Faults {
    /// By the address of each one's watch, oldest first. Work in place finds all of them again at every call.
    holds: IndexMap<usize, Hold, FxBuildHasher>,
    /// A milestone that comes after the work of so many of the first holds.
    checkpoint: Option<(Milestone, usize)>,
    /// Those whose fault is not cleared by overwriting the buffer.
    lasting: Vec<Arc<dyn Watch>>,
}

impl Faults {
    /// Adds the work that is being queued.
    pub fn push(&mut self, watch: Arc<dyn Watch>) {
        self.add(Hold { watch, is_rewritten: false, is_replaced: false, reported: 0 });
    }

    /// The watches, oldest first.
    pub fn watches(&self) -> impl Iterator<Item = &Arc<dyn Watch>> {
        self.holds.values().map(|hold| &hold.watch)
    }

    /// Once all the work has ended, gives the first fault, and forgets the watches that have nothing more to say.
    pub fn settle(&mut self) -> Option<Error> {
        let fault = self.forget_ended(self.holds.len());
        self.holds.values_mut().for_each(Hold::report);
        fault
    }

    /// Adds what the contents of an input came from.
    pub(super) fn inherit(&mut self, input: &Self) {
        for hold in input.holds.values().filter(|hold| !hold.watch.has_passed()) {
            self.add(hold.clone());
        }
    }

    /// Forgets what the old contents came from. Another graph that writes the buffer may still be launched.
    pub(super) fn replace(&mut self, capture: Option<&Capture>) {
        self.checkpoint = None;
        self.holds.retain(|_, hold| hold.may_be_rewritten() && !hold.is_in(capture));
        self.holds.values_mut().for_each(|hold| hold.is_replaced = true);
        for watch in self.lasting.clone().into_iter().filter(|watch| !watch.has_passed()) {
            self.push(watch);
        }
    }

    pub(super) fn add_lasting(&mut self, watch: Arc<dyn Watch>) {
        self.lasting.retain(|known| !known.has_passed() && !Arc::ptr_eq(known, &watch));
        self.lasting.push(watch);
    }

    /// Adds what a write came from. `stream` has the write, and has been ordered after all earlier ones.
    pub(super) fn written(
        &mut self,
        from: &Self,
        stream: &Stream,
        capture: Option<&Capture>,
    ) -> Result<(), Error> {
        if self.holds.values().any(|hold| hold.watch.has_passed()) {
            self.holds.retain(|_, hold| !hold.watch.has_passed());
            self.checkpoint = None;
        }
        for hold in from.holds.values() {
            self.add(Hold { is_rewritten: capture.is_some(), ..hold.clone() });
        }
        if self.holds.len() < CROWD || capture.is_some() {
            return Ok(());
        }
        // This never waits, so the list is as long as the work that is still queued.
        match &self.checkpoint {
            None => self.checkpoint = stream.milestone()?.map(|milestone| (milestone, self.holds.len())),
            Some((milestone, count)) if milestone.is_reached() => drop(self.forget_ended(*count)),
            Some(_) => {}
        }
        Ok(())
    }

    fn add(&mut self, hold: Hold) {
        match self.holds.entry(Arc::as_ptr(&hold.watch).addr()) {
            Entry::Occupied(own) => own.into_mut().join(&hold),
            Entry::Vacant(place) => drop(place.insert_entry(hold)),
        }
    }

    /// The work of the first `count` holds has ended. Only the first fault among them is kept, and is returned.
    fn forget_ended(&mut self, count: usize) -> Option<Error> {
        let mut first = None;
        let mut unended = self.holds.split_off(count);
        self.holds.retain(|_, hold| {
            if first.is_some() {
                return hold.may_be_rewritten();
            }
            first = hold.fault();
            first.is_some() || hold.may_be_rewritten()
        });
        self.holds.append(&mut unended);
        self.checkpoint = None;
        first
    }
}
