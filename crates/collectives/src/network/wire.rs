//! NCCL under a watchdog, which aborts a transfer that is stuck. Every wait for the network then ends.

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use redop_runtime::__private::Stream;

use super::nccl::{Api, Comm, Transfer};
use crate::Error;
use crate::group::Group;

const PATROL: Duration = Duration::from_millis(20);
/// For the last bytes to leave, when a communicator is dropped.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Wire {
    stream: Arc<Stream>,
    group: Arc<Group>,
    shared: Arc<(Mutex<State>, Condvar)>,
    watchdog: Option<JoinHandle<()>>,
}

struct State {
    /// None once it has been aborted.
    comm: Option<Comm>,
    /// Of the transfer under way.
    deadline: Option<Instant>,
}

/// What should end the communicator now.
fn trouble(state: &State, group: &Group) -> Option<Error> {
    let Some(deadline) = state.deadline else {
        // After any other failure, what this rank last sent may still be telling its peers why.
        return group.check().err().filter(|failure| matches!(failure, Error::Aborted { .. }));
    };
    let overdue = || Error::Network {
        cause: format!("a rank has died, is stuck, or has not made this call within {:?}", group.timeout),
    };
    let failure = group.check().and_then(|()| state.comm.as_ref().map(Comm::is_busy).transpose()).err();
    failure.or_else(|| (Instant::now() >= deadline).then(overdue))
}

impl Wire {
    /// Waits until every rank has joined.
    pub fn open(own: &Stream, group: &Arc<Group>, rank: usize, id: &[u8]) -> Result<Self, Error> {
        let stream = Stream::new_in(&own.context)?;
        let comm = Api::get()?.open(id, rank, group.size)?;
        let shared = Arc::new((
            Mutex::new(State { comm: Some(comm), deadline: Some(Instant::now() + group.timeout) }),
            Condvar::new(),
        ));
        let (watched, told, context) = (shared.clone(), group.clone(), own.context.clone());
        let patrol = move || {
            let mut state = watched.0.lock();
            while state.comm.is_some() {
                if let Some(error) = trouble(&state, &told) {
                    told.fail(error);
                    let _ = context.bind();
                    state.comm = None;
                } else {
                    watched.1.wait_for(&mut state, PATROL);
                }
            }
        };
        let watchdog = std::thread::Builder::new().name("redop watchdog".into()).spawn(patrol);
        let watchdog = watchdog
            .map_err(|error| Error::Network { cause: format!("its watchdog did not start: {error}") })?;
        let wire = Self { stream, group: group.clone(), shared, watchdog: Some(watchdog) };
        wire.finish().map(|()| wire)
    }

    /// # Safety
    ///
    /// The transfer's ranges must be this context's, and nothing else may use them until [`finish`](Self::finish)
    /// has returned or this is dropped. The transfer before must have been finished.
    pub unsafe fn start(&self, transfer: &Transfer) -> Result<(), Error> {
        self.stream.context.bind()?;
        let mut state = self.shared.0.lock();
        state.deadline = Some(Instant::now() + self.group.timeout);
        // SAFETY: as the caller promises.
        state
            .comm
            .as_mut()
            .map_or_else(|| self.group.check(), |comm| unsafe { comm.start(transfer, &self.stream) })
    }

    /// Waits for the transfer under way.
    pub fn finish(&self) -> Result<(), Error> {
        // An error is left to the watchdog, which must abort before the stream can end.
        while self.shared.0.lock().comm.as_ref().is_some_and(|comm| comm.is_busy().unwrap_or(true)) {
            std::thread::sleep(Duration::from_micros(20));
        }
        self.stream.synchronize()?;
        let mut state = self.shared.0.lock();
        state.deadline = None;
        state.comm.as_ref().map_or_else(|| self.group.check(), |comm| comm.is_busy().map(drop))
    }

    /// # Safety
    ///
    /// As for [`start`](Self::start).
    pub unsafe fn run(&self, transfer: &Transfer) -> Result<(), Error> {
        // SAFETY: as the caller promises.
        unsafe { self.start(transfer) }.and_then(|()| self.finish())
    }

    /// Whether no transfer has failed or been left unfinished.
    pub fn is_sound(&self) -> bool {
        let state = self.shared.0.lock();
        state.comm.is_some() && state.deadline.is_none()
    }

    /// Ends whatever is under way. Peers then find their connections closed, or time out.
    pub fn cut(&self) {
        let _ = self.stream.context.bind();
        self.shared.0.lock().comm = None;
        self.shared.1.notify_all();
        let _ = self.stream.synchronize();
    }
}

impl Drop for Wire {
    fn drop(&mut self) {
        if self.is_sound() {
            // The watchdog would take an earlier failure for a reason to abort at once, so this keeps its own time.
            let (start, mut state) = (Instant::now(), self.shared.0.lock());
            if let (Ok(()), Some(comm)) = (self.stream.context.bind(), &mut state.comm) {
                // SAFETY: it has no ranges.
                let _ = unsafe { comm.start(&Transfer::Flush, &self.stream) };
                while comm.is_busy() == Ok(true) && start.elapsed() < FLUSH_TIMEOUT {
                    std::thread::sleep(Duration::from_millis(1));
                }
            }
        }
        self.cut();
        self.watchdog.take().map(JoinHandle::join);
    }
}
