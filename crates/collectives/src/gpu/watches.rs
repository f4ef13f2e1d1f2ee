//! How a communicator's fault reaches whoever reads a collective's output, and how an input's reaches the peers.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use redop_runtime::__private::{Capture, Stream, Submission, Tally, Watch};
use redop_runtime::Error;

use super::arguments::{MAX_MARKS, Mark};
use crate::memory::Status;

/// One rank's.
pub struct Watches {
    pub status: Arc<Status>,
    epoch: Arc<Epoch>,
    latest_graph: Mutex<Weak<Replayed>>,
}

/// The calls from one successful `synchronize` to the next. Their outputs hold it.
struct Epoch {
    status: Arc<Status>,
    has_passed: AtomicBool,
}

/// The calls in one graph. They pass only when it has ended, since any later launch may fail.
struct Replayed {
    status: Arc<Status>,
    capture: Arc<Capture>,
}

impl Watches {
    pub fn new(status: &Arc<Status>) -> Self {
        let epoch = Arc::new(Epoch { status: status.clone(), has_passed: AtomicBool::new(false) });
        Self { status: status.clone(), epoch, latest_graph: Mutex::default() }
    }

    /// Every call so far has ended well, so a later fault says nothing of their outputs.
    pub fn pass(&mut self) {
        if Arc::strong_count(&self.epoch) > 1 {
            self.epoch.has_passed.store(true, Ordering::Release);
            *self = Self::new(&self.status);
        }
    }

    /// Makes the submission's outputs depend on the communicator.
    pub fn watch(&self, submission: &mut Submission) -> Arc<dyn Watch> {
        let watch: Arc<dyn Watch> = match submission.capture() {
            Some(capture) => self.of_graph(capture),
            None => self.epoch.clone(),
        };
        submission.faults().push(watch.clone());
        watch
    }

    fn of_graph(&self, capture: &Arc<Capture>) -> Arc<Replayed> {
        let mut latest = self.latest_graph.lock();
        latest.upgrade().filter(|known| Arc::ptr_eq(&known.capture, capture)).unwrap_or_else(|| {
            let new = Arc::new(Replayed { status: self.status.clone(), capture: capture.clone() });
            *latest = Arc::downgrade(&new);
            new
        })
    }

    /// Peers cannot see that this rank's input came from a call that failed, so its kernel looks at these marks,
    /// and tells them. Where marks cannot serve, the host waits and looks.
    pub fn marks(&self, submission: &mut Submission, stream: &Stream) -> Result<[Mark; MAX_MARKS], Error> {
        let is_captured = submission.capture().is_some();
        let faults = submission.faults();
        let foreign = || faults.watches().filter(|watch| watch.mark() != self.status.mark());
        // The mark of a graph's fault is wiped once someone has read of it, though the fault stands.
        let may_be_wiped = !is_captured && foreign().any(|watch| watch.capture().is_some());
        let mut marks = [Mark::default(); MAX_MARKS];
        if may_be_wiped || foreign().count() > MAX_MARKS {
            stream.synchronize()?;
            return faults.settle().map_or(Ok(marks), Err);
        }
        for (mark, [record, value]) in marks.iter_mut().zip(foreign().map(|watch| watch.mark())) {
            *mark = Mark { record, value };
        }
        Ok(marks)
    }
}

fn fault_of(status: &Status) -> Option<Error> {
    let cause = || status.fault().map_or("the communicator was stopped".into(), |error| error.to_string());
    status.has_failed().then(|| Error::Collective { cause: cause() })
}

impl Watch for Epoch {
    fn fault(&self) -> Option<Error> {
        if self.has_passed() { None } else { fault_of(&self.status) }
    }

    fn mark(&self) -> [u64; 2] {
        self.status.mark()
    }

    fn has_passed(&self) -> bool {
        self.has_passed.load(Ordering::Acquire)
    }
}

impl Watch for Replayed {
    fn fault(&self) -> Option<Error> {
        fault_of(&self.status)
    }

    fn mark(&self) -> [u64; 2] {
        self.status.mark()
    }

    fn has_passed(&self) -> bool {
        !self.capture.may_run() && !self.status.has_failed()
    }

    fn capture(&self) -> Option<&Capture> {
        Some(&self.capture)
    }

    /// A communicator fails only once.
    fn tally(&self) -> Option<Tally> {
        self.fault().map(|latest| Tally { count: 1, latest })
    }
}
