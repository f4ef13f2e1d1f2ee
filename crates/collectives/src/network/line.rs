//! NCCL's communicator under a watchdog, which aborts it when a call is stuck. Every wait for the network then ends.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use redop_runtime::__private::{Context, Pinned, Stream};

use super::nccl::{Api, Comm, Transfer};
use crate::error::Error;
use crate::group::Group;
use crate::memory::Status;
use crate::memory::retire::Retiring;

const PATROL: Duration = Duration::from_millis(20);
/// How often to ask whether NCCL has queued a transfer.
const POLL: Duration = Duration::from_micros(20);

/// The pulse between calls.
pub const AT_REST: u8 = 0;

pub struct Line {
    pub group: Arc<Group>,
    /// Has failed before NCCL is aborted, and so before a stream goes past a transfer that did not end.
    pub status: Arc<Status>,
    context: Arc<Context>,
    /// None once it has been aborted. It is held meanwhile, which takes until the stream has done its transfers.
    comm: Mutex<Option<Comm>>,
    /// A byte that the stream changes at each transfer. The watchdog cannot ask the driver instead, which can be held
    /// up by the loading of a kernel, which in turn waits for NCCL's.
    pulse: Retiring<Pinned>,
    is_doomed: AtomicBool,
    has_changed: Condvar,
}

impl Line {
    /// Starts joining, with NCCL's `id`.
    pub fn open(context: &Arc<Context>, group: &Arc<Group>, rank: usize, id: &[u8]) -> Result<Self, Error> {
        let status = Arc::new(Status::new(context, Vec::new(), group.timeout)?);
        let pulse = Retiring::new(Pinned::new(context, 1)?);
        context.bind()?;
        Ok(Self {
            group: group.clone(),
            status,
            context: context.clone(),
            comm: Mutex::new(Some(Api::get()?.open(id, rank, group.size)?)),
            pulse,
            is_doomed: AtomicBool::new(false),
            has_changed: Condvar::new(),
        })
    }

    pub fn pulse_address(&self) -> u64 {
        self.pulse.address()
    }

    fn pulse(&self) -> u8 {
        // SAFETY: the byte lives as long as this, and the host only ever uses it through atomics.
        unsafe { AtomicU8::from_ptr(self.pulse_address() as *mut u8) }.load(Ordering::Acquire)
    }

    /// The first fault that is known here. It never calls the driver.
    pub fn fault(&self) -> Option<Error> {
        self.status.fault().or_else(|| self.group.failure()).or_else(|| self.group.kernel_fault())
    }

    /// Whether there has been one, even if its cause is not known yet.
    pub fn has_failed(&self) -> bool {
        self.status.has_failed() || self.group.has_failed()
    }

    /// Returns once the transfer is in the stream.
    ///
    /// # Safety
    ///
    /// The transfer's ranges must be this context's, and last until the stream has done it.
    pub unsafe fn queue(&self, transfer: &Transfer, stream: &Stream) -> Result<(), Error> {
        self.context.bind()?;
        // SAFETY: as the caller promises, and the last call left it ready.
        self.with_comm(|comm| unsafe { comm.start(transfer, stream) })?;
        self.wait_until_ready()
    }

    /// NCCL waits for peers only to join, and to connect to one for the first time.
    pub fn wait_until_ready(&self) -> Result<(), Error> {
        let start = Instant::now();
        while self.with_comm(|comm| comm.is_busy())? {
            if start.elapsed() >= self.group.timeout {
                return Err(self.overdue());
            }
            std::thread::sleep(POLL);
        }
        Ok(())
    }

    fn with_comm<R>(&self, call: impl FnOnce(&mut Comm) -> Result<R, Error>) -> Result<R, Error> {
        let called = self.comm.lock().as_mut().map(call);
        called.unwrap_or_else(|| {
            self.status.fault().map_or_else(|| self.group.check(), Err)?;
            Err(Error::Network { cause: "it has been aborted".into() })
        })
    }

    fn overdue(&self) -> Error {
        let timeout = self.group.timeout;
        Error::Network {
            cause: format!("a rank has died, is stuck, or has not made this call within {timeout:?}"),
        }
    }

    /// Has the watchdog cut the line, for a thread that may neither wait nor call the driver.
    pub fn doom(&self) {
        self.is_doomed.store(true, Ordering::Release);
        self.has_changed.notify_all();
    }

    /// Fails the communicator, and ends whatever is queued. Peers then find their connections closed, or time out.
    pub fn cut(&self) {
        match self.fault() {
            Some(error) => {
                self.status.give_up(Some(error.clone()));
                self.group.fail_and(error, || self.close());
            }
            // A teammate has stopped a kernel, and left a note that says why.
            None => self.close(),
        }
    }

    /// Aborts NCCL, and tells nobody.
    pub fn close(&self) {
        self.status.give_up(self.fault());
        let _ = self.context.bind();
        *self.comm.lock() = None;
        self.has_changed.notify_all();
    }

    /// The watchdog's whole life.
    pub fn patrol(&self) {
        let mut last_pulse = AT_REST;
        let mut since = Instant::now();
        let mut comm = self.comm.lock();
        while let Some(open) = &*comm {
            let pulse = self.pulse();
            if pulse != last_pulse {
                last_pulse = pulse;
                since = Instant::now();
            }
            if self.must_end(open, (pulse != AT_REST).then(|| since.elapsed())) {
                drop(comm);
                return self.cut();
            }
            self.has_changed.wait_for(&mut comm, PATROL);
        }
    }

    /// `waited` is for how long the stream has been at one step of a call, if it is in one.
    fn must_end(&self, comm: &Comm, waited: Option<Duration>) -> bool {
        let failure = self.group.failure();
        if self.is_doomed.load(Ordering::Acquire) || matches!(failure, Some(Error::Aborted { .. })) {
            return true;
        }
        // Between calls, NCCL's errors are only those of peers that have finished and left.
        let Some(waited) = waited else { return false };
        let overdue = || (waited >= self.group.timeout).then(|| self.overdue());
        if let Some(error) = comm.is_busy().err().or_else(overdue) {
            self.status.give_up(Some(self.fault().unwrap_or(error)));
            return true;
        }
        // After a panic the call goes on to its closing vote, which tells the peers. Without a teammate it cannot.
        let has_panicked = || matches!(self.group.kernel_fault(), Some(Error::RankFailed { .. }));
        failure.is_some() || (self.group.has_failed() && !has_panicked())
    }
}
