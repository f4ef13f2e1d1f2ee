//! Looking for the fault that a call's kernels may report.

use std::mem::{MaybeUninit, offset_of};
use std::sync::Arc;

use parking_lot::Mutex;
use redop::__private::{OperatorInfo, Panic};

use super::records::Records;
use crate::array::{Tally, Watch};
use crate::compile::{FaultGate, FaultRecord, FaultSink};
use crate::driver::{Capture, Stream};
use crate::error::Error;

/// What a fault's message says of the call.
#[derive(Clone, Copy)]
pub struct Subject {
    pub operator: OperatorInfo,
    pub limits: Limits,
}

/// What offsets are checked against.
#[derive(Clone, Copy, Default)]
pub struct Limits {
    pub length: u64,
    /// Whether they are signed, though the kernel does not know it.
    pub hides_signs: bool,
}

/// The watch on work that runs once.
pub struct CallWatch {
    records: Arc<Records>,
    subject: Subject,
    pub sink: FaultSink,
}

impl CallWatch {
    pub fn new(records: &Arc<Records>, subject: Subject) -> Result<Self, Error> {
        Ok(Self { sink: records.take()?, records: records.clone(), subject })
    }

    fn record(&self) -> *mut FaultRecord {
        self.sink.record as _
    }
}

impl Watch for CallWatch {
    fn fault(&self) -> Option<Error> {
        // SAFETY: `records` keeps the page, and any bytes are a record.
        let FaultRecord { call, code, details } = unsafe { self.record().read_volatile() };
        (call == self.sink.call).then(|| match code {
            FaultRecord::BAD_OFFSETS | FaultRecord::BAD_SIGNED_OFFSETS => {
                let ([segment, begin, end], Limits { length, hides_signs }) = (details, self.subject.limits);
                Error::of_offsets(
                    segment,
                    begin..end,
                    length,
                    hides_signs || code == FaultRecord::BAD_SIGNED_OFFSETS,
                )
            }
            FaultRecord::BAD_KEY | FaultRecord::BAD_SIGNED_KEY => {
                let [position, key, groups] = details;
                Error::of_key(position, key, groups, code == FaultRecord::BAD_SIGNED_KEY)
            }
            _ => Error::Panicked {
                operator: self.subject.operator.name(),
                message: Panic::from_code(code as u32).map_or("unknown fault", Panic::message).into(),
            },
        })
    }

    fn mark(&self) -> [u64; 2] {
        [self.sink.record + offset_of!(FaultRecord, call) as u64, self.sink.call]
    }
}

impl Drop for CallWatch {
    fn drop(&mut self) {
        self.records.give_back(self.sink);
    }
}

/// The watch on work in a graph. Nothing in the graph clears a fault, so none is lost. The host collects it when it
/// next looks, and opens the gate for another.
pub struct GraphWatch {
    call: CallWatch,
    capture: Arc<Capture>,
    history: Mutex<History>,
}

#[derive(Default)]
struct History {
    tally: Option<Tally>,
    /// What holds until the graph is next launched.
    standing: Option<Error>,
}

impl GraphWatch {
    pub fn new(call: CallWatch, capture: &Arc<Capture>) -> Self {
        Self { call, capture: capture.clone(), history: Mutex::default() }
    }

    /// Makes it an error to read the work's outputs before the graph's first launch.
    pub fn await_launch(&self) -> Result<(), Error> {
        self.history.lock().standing = Some(Error::GraphNotLaunched);
        self.reset_gate()
    }

    /// Captures what `FaultSink::check_in` does, for a kernel that does not call it.
    pub fn check_in(&self, stream: &Stream) -> Result<(), Error> {
        // SAFETY: the range is within the gate, which the graph keeps through this watch.
        unsafe { stream.fill(self.has_run_address(), 1, size_of::<u64>()) }
    }

    fn has_run_address(&self) -> u64 {
        self.call.sink.gate + offset_of!(FaultGate, has_run) as u64
    }

    fn side_stream(&self) -> Result<&Arc<Stream>, Error> {
        let stream = &self.call.records.stream;
        stream.context.bind().and_then(|()| stream.side())
    }

    fn reset_gate(&self) -> Result<(), Error> {
        let side = self.side_stream()?;
        // SAFETY: the range is the gate, and the wait ends the fill before this watch does.
        unsafe { side.fill(self.call.sink.gate, 0, size_of::<FaultGate>()) }?;
        side.synchronize()
    }

    fn has_run(&self) -> Result<bool, Error> {
        let mut has_run = [MaybeUninit::new(0u64)];
        // SAFETY: the word is within the gate, and any bytes are a `u64`.
        unsafe {
            self.side_stream()?.copy_to_host(&mut has_run, self.has_run_address())?;
            Ok(has_run[0].assume_init() != 0)
        }
    }

    /// Brings the history up to date. While nothing is wrong, it calls no driver.
    fn collected<R>(&self, read: impl FnOnce(&History) -> R) -> R {
        let mut history = self.history.lock();
        if let Some(fault) = self.call.fault() {
            let count = history.tally.as_ref().map_or(0, |tally| tally.count) + 1;
            *history = History { tally: Some(Tally { count, latest: fault.clone() }), standing: Some(fault) };
            // SAFETY: the page is kept, and no kernel writes the record until its gate has been reset.
            unsafe { (&raw mut (*self.call.record()).call).write_volatile(0) };
            // If this fails the context is lost, and the fault stands for good.
            let _ = self.reset_gate();
        } else if history.standing.is_some() && self.has_run() == Ok(true) {
            history.standing = None;
        }
        read(&history)
    }
}

impl Watch for GraphWatch {
    fn fault(&self) -> Option<Error> {
        self.collected(|history| history.standing.clone())
    }

    fn mark(&self) -> [u64; 2] {
        self.call.mark()
    }

    fn capture(&self) -> Option<&Capture> {
        Some(&self.capture)
    }

    fn tally(&self) -> Option<Tally> {
        self.collected(|history| history.tally.clone())
    }
}
