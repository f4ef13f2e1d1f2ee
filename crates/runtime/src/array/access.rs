//! Queueing work on buffers. All work goes through here, so that it is ordered with other streams, a graph keeps
//! what it uses, and faults are passed from inputs to outputs.

use std::sync::Arc;

use super::allocation::Allocation;
use super::faults::Faults;
use super::memory::Memory;
use crate::driver::{Capture, Stream, Use, drop_pending};
use crate::error::Error;

/// What some work does to an array.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// It only reads.
    Read,
    /// It writes, and some of the buffer's old contents remain.
    Update,
    /// It overwrites the whole buffer.
    Replace,
}

/// One array that some work uses.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    /// The array's buffer.
    pub memory: Memory<'a>,
    /// What is done to it.
    pub mode: Mode,
}

impl<'a> Access<'a> {
    /// Work that only reads `memory`.
    pub fn read(memory: Memory<'a>) -> Self {
        Self { memory, mode: Mode::Read }
    }

    pub(crate) fn to(allocation: &'a Allocation, mode: Mode) -> Self {
        Self { memory: Memory::Gpu(allocation), mode }
    }
}

/// What work is told, once its stream has been ordered for it.
pub struct Ordered {
    /// The capture that the work goes into.
    pub capture: Option<Arc<Capture>>,
    /// What its inputs came from. It adds its own watches, and its outputs get them all.
    pub faults: Faults,
    /// The work sets this if someone else will go on to queue more, which is not seen here.
    pub(crate) is_open_ended: bool,
}

/// Orders `stream` for the accesses, and calls `queue` to put the work on it. The arrays must be in its context.
pub fn in_order<'a, E: From<Error>>(
    stream: &Arc<Stream>,
    accesses: impl Iterator<Item = Access<'a>> + Clone,
    queue: impl FnOnce(&mut Ordered) -> Result<(), E>,
) -> Result<(), E> {
    let accesses = accesses.filter_map(|access| Some((access.memory.allocation()?, access.mode)));
    drop_pending();
    stream.context.bind()?;
    let mut faults = Faults::default();
    for (allocation, mode) in accesses.clone() {
        if mode == Mode::Read {
            allocation.before_read(stream)?;
            faults.inherit(&allocation.state.lock().faults);
        } else {
            allocation.before_write(stream)?;
        }
    }
    // Only now, because following a stream that is being captured joins its capture.
    let capture = stream.capture()?;
    accesses.clone().try_for_each(|(allocation, _)| allocation.block.check_use(stream, capture.is_some()))?;

    let mut ordered = Ordered { capture, faults, is_open_ended: false };
    // Even after a failure some of the work may have been queued, so it is recorded all the same.
    let queued = queue(&mut ordered);
    let Ordered { capture, faults, is_open_ended } = ordered;
    let position = match &capture {
        Some(_) => 0,
        None if is_open_ended => Use::OPEN_ENDED,
        None => stream.count_work(),
    };
    if let Some(capture) = &capture {
        let blocks: Vec<_> = accesses.clone().map(|(allocation, _)| allocation.block.clone()).collect();
        capture.keep((blocks, faults.clone()));
    }
    let work = Use { stream: stream.clone(), position, capture };
    let mut recorded = Ok(());
    for (allocation, mode) in accesses {
        let mode = if queued.is_err() && mode == Mode::Replace { Mode::Update } else { mode };
        recorded = recorded.and(record(allocation, mode, &work, &faults));
    }
    queued.and(recorded.map_err(E::from))
}

fn record(allocation: &Allocation, mode: Mode, work: &Use, faults: &Faults) -> Result<(), Error> {
    let mut state = allocation.state.lock();
    match mode {
        Mode::Read => state.add_reader(work),
        Mode::Update | Mode::Replace => state.set_writer(work),
    }
    state.leave_open_if_exposed();
    allocation.block.after_use(&work.stream)?;
    let capture = work.capture.as_deref();
    if mode == Mode::Replace {
        state.faults.replace(capture);
    }
    if mode == Mode::Read { Ok(()) } else { state.faults.written(faults, &work.stream, capture) }
}
