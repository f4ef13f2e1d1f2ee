//! Queueing transfers, and work for the host, in the order of a rank's stream.

use std::collections::VecDeque;
use std::ffi::c_void;
use std::sync::Arc;
use std::thread::JoinHandle;

use cudarc::driver::{CudaEvent, sys};
use parking_lot::Mutex;
use redop_runtime::__private::{Attempt, Stream, Uncaptured};

use super::line::{AT_REST, Line};
use super::nccl::Transfer;
use crate::error::Error;
use crate::group::Group;

/// The host waits rather than get more transfers ahead of the stream than this. If the driver's own queue filled,
/// NCCL could block where it cannot be aborted.
const MAX_BACKLOG: usize = 64;

pub struct Wire {
    pub line: Arc<Line>,
    /// The rank's own.
    pub stream: Arc<Stream>,
    /// For transfers that overlap the rank's kernels.
    side: Arc<Stream>,
    backlog: Mutex<Backlog>,
    watchdog: Option<JoinHandle<()>>,
}

/// The end of a transfer that the rank's stream has yet to wait for.
pub struct Ticket(CudaEvent);

struct Task(Box<dyn Fn() + Send + Sync>);

/// What is queued. Tasks are kept until they have run, since to drop one where it runs could call the driver.
#[derive(Default)]
struct Backlog {
    /// The start of each transfer, and the tasks between that and the one before.
    transfers: VecDeque<(CudaEvent, Vec<Arc<Task>>)>,
    later_tasks: Vec<Arc<Task>>,
    pulse: u8,
}

impl Wire {
    /// Waits until every rank has joined.
    pub fn open(stream: &Arc<Stream>, group: &Arc<Group>, rank: usize, id: &[u8]) -> Result<Self, Error> {
        let side = Stream::new(&stream.context)?;
        let line = Arc::new(Line::open(&stream.context, group, rank, id)?);
        let watched = line.clone();
        let watchdog =
            std::thread::Builder::new().name("redop watchdog".into()).spawn(move || watched.patrol());
        let watchdog = watchdog
            .map_err(|error| Error::Network { cause: format!("its watchdog did not start: {error}") })?;
        let wire =
            Self { line, stream: stream.clone(), side, backlog: Mutex::default(), watchdog: Some(watchdog) };
        wire.line.wait_until_ready().map(|()| wire)
    }

    /// Queues a transfer on the rank's stream. The watchdog times the stream from there until [`rest`](Self::rest).
    ///
    /// # Safety
    ///
    /// The transfer's ranges must be this context's, and ready for work on the rank's stream.
    pub unsafe fn queue(&self, transfer: &Transfer) -> Result<(), Error> {
        self.beat()?;
        // SAFETY: as the caller promises.
        unsafe { self.line.queue(transfer, &self.stream) }
    }

    /// The same, but the rank's stream goes on meanwhile. Its later transfers still come after this one, since NCCL runs
    /// a communicator's in the order of their calls, whatever their streams.
    ///
    /// # Safety
    ///
    /// As for [`queue`](Self::queue), and nothing may use the ranges before [`join`](Self::join) or [`cut`](Self::cut).
    pub unsafe fn fork(&self, transfer: &Transfer) -> Result<Ticket, Error> {
        self.beat()?;
        self.side.raw().join(self.stream.raw()).to("order two streams")?;
        // SAFETY: as the caller promises.
        unsafe { self.line.queue(transfer, &self.side) }?;
        Ok(Ticket(self.side.raw().record_event(None).to("mark a transfer")?))
    }

    /// Makes the rank's later work come after a transfer.
    pub fn join(&self, Ticket(end): Ticket) -> Result<(), Error> {
        Ok(self.stream.raw().wait(&end).to("order two streams")?)
    }

    /// Has the stream stop for `task`, which must neither call the driver nor wait for what does.
    pub fn on_host(&self, task: impl Fn() + Send + Sync + 'static) -> Result<(), Error> {
        unsafe extern "C" fn run(task: *mut c_void) {
            // SAFETY: this is the reference that was given up below, and the driver calls once.
            unsafe { Arc::from_raw(task.cast::<Task>()) }.0();
        }
        let task = Arc::new(Task(Box::new(task)));
        self.backlog.lock().later_tasks.push(task.clone());
        self.stream.context.bind()?;
        let task = Arc::into_raw(task).cast_mut().cast();
        // SAFETY: the function takes that pointer. If it is never called, the task is only leaked.
        let queued = unsafe { sys::cuLaunchHostFunc(self.stream.raw().cu_stream(), Some(run), task) };
        Ok(queued.to("queue work for the host")?)
    }

    /// Ends a call. The watchdog does not time what the stream does next, which may be any amount of other work.
    pub fn rest(&self) -> Result<(), Error> {
        self.set_pulse(AT_REST)
    }

    /// Fails the communicator, and waits until no transfer uses memory.
    pub fn cut(&self) {
        self.line.cut();
        let _ = self.side.synchronize();
    }

    /// Comes before each transfer.
    fn beat(&self) -> Result<(), Error> {
        let mut backlog = self.backlog.lock();
        if backlog.transfers.len() == MAX_BACKLOG {
            let _uncaptured = Uncaptured::new();
            backlog.transfers[0].0.synchronize().to("run queued work")?;
            backlog.transfers.pop_front();
        }
        let start = self.stream.raw().record_event(None).to("mark a transfer")?;
        let tasks = std::mem::take(&mut backlog.later_tasks);
        backlog.transfers.push_back((start, tasks));
        backlog.pulse = backlog.pulse.checked_add(1).unwrap_or(AT_REST + 1);
        self.set_pulse(backlog.pulse)
    }

    fn set_pulse(&self, pulse: u8) -> Result<(), Error> {
        self.stream.context.bind()?;
        // SAFETY: the byte is pinned, and dropping this waits for the stream before it lets the byte go.
        let queued = unsafe {
            sys::cuMemsetD8Async(self.line.pulse_address(), pulse, 1, self.stream.raw().cu_stream())
        };
        Ok(queued.to("mark a transfer")?)
    }
}

impl Drop for Wire {
    fn drop(&mut self) {
        self.line.close();
        self.watchdog.take().map(JoinHandle::join);
        // If this fails the context is lost, or the stream is being captured and its calls have been aborted.
        let _ = self.side.synchronize().and(self.stream.synchronize());
    }
}
