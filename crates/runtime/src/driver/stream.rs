//! A stream, and ordering its work after that of others.
//!
//! While a stream is being captured, the driver cannot be asked about the work that it had before. So a stream
//! counts its work, and remembers how much of it has finished and the last event that it recorded.
//! Other threads use that knowledge where they can, and leave the stream alone: the driver crashes if one thread
//! records an event on a stream while another ends its capture.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::thread::ThreadId;
use std::time::{Duration, Instant};

use cudarc::driver::{CudaEvent, CudaStream};
use parking_lot::Mutex;

use super::capture::{self, Capture, Uncaptured, capture_id};
use super::context::Context;
use super::library::{Attempt, gpu_count, try_exclusive};
use crate::error::Error;

/// How long a call waits for another thread to end a capture that hides work which the call must follow.
const PATIENCE: Duration = Duration::from_secs(2);

/// The per-thread default stream's handle, which stands for a different stream in each thread.
const PER_THREAD: usize = 2;

static STREAMS: Mutex<Vec<Weak<Stream>>> = Mutex::new(Vec::new());

/// A CUDA stream.
pub struct Stream {
    /// The context that it is in.
    pub context: Arc<Context>,
    raw: Arc<CudaStream>,
    /// Whose it is, if it is a per-thread default stream. No other thread can name it.
    thread: Option<ThreadId>,
    /// The pieces of work that have been queued, outside graphs.
    queued: AtomicU64,
    /// How many of those are known to have finished.
    finished: AtomicU64,
    /// Also held while the driver is asked about the stream from outside a call on it. A captured call waits for
    /// that, so its capture cannot end meanwhile.
    latest_milestone: Mutex<Option<Milestone>>,
    has_been_captured: AtomicBool,
    side: OnceLock<Arc<Stream>>,
    /// The maker of a stream that is not ours may have graphs that we never see, so it holds the stacks.
    _stacks: Option<Arc<()>>,
}

/// An event that comes after the first `position` pieces of a stream's work.
#[derive(Clone)]
pub struct Milestone {
    position: u64,
    event: Arc<CudaEvent>,
}

/// One stream's use of some memory so far.
#[derive(Clone)]
pub struct Use {
    pub stream: Arc<Stream>,
    /// Among the stream's work outside graphs.
    pub position: u64,
    /// The latest graph that uses the memory. Its launches are not counted.
    pub capture: Option<Arc<Capture>>,
}

/// How to come after a [`Use`].
enum End {
    Passed,
    At(Milestone),
    /// Its stream is being captured, and recorded nothing between the use and the capture.
    Hidden,
}

impl Stream {
    /// A new stream in `context`.
    pub fn new(context: &Arc<Context>) -> Result<Arc<Self>, Error> {
        Ok(Self::over(context.clone(), context.raw.new_stream().to("create a stream")?, None))
    }

    /// A stream that someone else made.
    pub(crate) fn adopt(raw: Arc<CudaStream>) -> Result<Arc<Self>, Error> {
        if raw.cu_stream() as usize == PER_THREAD {
            return Err(Error::PerThreadStream);
        }
        // SAFETY: every thread can name this stream.
        unsafe { Self::adopt_on_this_thread(raw) }
    }

    /// The same, but it may be this thread's default stream.
    ///
    /// # Safety
    ///
    /// If it is, no other thread may queue work on the result, or read what that work writes.
    pub(crate) unsafe fn adopt_on_this_thread(raw: Arc<CudaStream>) -> Result<Arc<Self>, Error> {
        gpu_count()?;
        let context = Context::of(raw.context())?;
        let stacks = context.stacks.hold();
        Ok(Self::over(context, raw, Some(stacks)))
    }

    fn over(context: Arc<Context>, raw: Arc<CudaStream>, stacks: Option<Arc<()>>) -> Arc<Self> {
        let stream = Arc::new(Self {
            context,
            thread: (raw.cu_stream() as usize == PER_THREAD).then(|| std::thread::current().id()),
            raw,
            queued: AtomicU64::new(0),
            finished: AtomicU64::new(0),
            latest_milestone: Mutex::new(None),
            has_been_captured: AtomicBool::new(false),
            side: OnceLock::new(),
            _stacks: stacks,
        });
        let mut streams = STREAMS.lock();
        streams.retain(|stream| stream.strong_count() > 0);
        streams.push(Arc::downgrade(&stream));
        stream
    }

    pub(super) fn all_in(context: &Context) -> Vec<Arc<Self>> {
        let mut streams: Vec<_> = STREAMS.lock().iter().filter_map(Weak::upgrade).collect();
        streams.retain(|stream| std::ptr::eq(&*stream.context, context) && !stream.is_out_of_reach());
        streams
    }

    /// Whether it is another thread's default stream.
    fn is_out_of_reach(&self) -> bool {
        self.thread.is_some_and(|thread| thread != std::thread::current().id())
    }

    /// cudarc's handle.
    pub fn raw(&self) -> &Arc<CudaStream> {
        &self.raw
    }

    pub(crate) fn is(&self, other: &CudaStream) -> bool {
        self.raw.cu_stream() == other.cu_stream()
    }

    /// Whether its work goes into a graph.
    pub fn is_capturing(&self) -> bool {
        capture::is_capturing(&self.raw)
    }

    /// The capture that the work being queued goes into. Its context must be current.
    pub(crate) fn capture(&self) -> Result<Option<Arc<Capture>>, Error> {
        let capture = Capture::of(&self.raw)?;
        if let Some(capture) = &capture {
            capture.keep(self.context.stacks.hold());
            self.has_been_captured.store(true, Ordering::Release);
            drop(self.latest_milestone.lock());
        }
        Ok(capture)
    }

    /// A second stream, which is never captured.
    pub(crate) fn side(&self) -> Result<&Arc<Self>, Error> {
        if let Some(side) = self.side.get() {
            return Ok(side);
        }
        let _uncaptured = Uncaptured::new();
        // cudarc waits for the whole context before a handle's first stream, which a capture forbids.
        let raw = self.raw.context().new_stream().to("create a stream")?;
        Ok(self.side.get_or_init(|| Self::over(self.context.clone(), raw, None)))
    }

    /// Does `work` on this stream or, so that it is no part of a graph being captured, on another and at once.
    pub(crate) fn outside_graph<R>(
        self: &Arc<Self>,
        work: impl FnOnce(&Arc<Self>) -> Result<R, Error>,
    ) -> Result<R, Error> {
        if !self.is_capturing() {
            return work(self);
        }
        let side = self.side()?;
        let made = work(side)?;
        side.synchronize().map(|()| made)
    }

    /// Does `work` outside any graph and, if this stream is being captured, in that graph too.
    pub(crate) fn now_and_in_graph(
        self: &Arc<Self>,
        work: impl Fn(&Arc<Self>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.outside_graph(&work)?;
        if self.is_capturing() { work(self) } else { Ok(()) }
    }

    /// Waits for all queued work.
    pub fn synchronize(&self) -> Result<(), Error> {
        if self.is_capturing() {
            return Err(Error::Capturing { action: "waiting for the stream" });
        }
        let position = self.queued.load(Ordering::Acquire);
        let _uncaptured = Uncaptured::new();
        self.raw.synchronize().to("run queued work")?;
        self.finished.fetch_max(position, Ordering::AcqRel);
        if self.context.stacks.can_shrink() { self.shrink_stacks_if_idle() } else { Ok(()) }
    }

    /// Shrinking waits for every kernel, and one might be a collective that is waiting for this thread. So while any
    /// stream has work, it is left for a later wait.
    fn shrink_stacks_if_idle(&self) -> Result<(), Error> {
        let Some(_gate) = try_exclusive(self.context.ordinal()) else { return Ok(()) };
        for stream in Self::all_in(&self.context) {
            if !stream.is_idle()? {
                return Ok(());
            }
        }
        self.context.stacks.shrink()
    }

    fn is_idle(&self) -> Result<bool, Error> {
        let Some(milestone) = self.milestone()? else { return Ok(false) };
        // An event takes a moment to pass even through an empty stream.
        let deadline = Instant::now() + Duration::from_millis(1);
        while !milestone.is_reached() && Instant::now() < deadline {
            std::thread::yield_now();
        }
        Ok(milestone.is_reached())
    }

    /// Counts work that has just been queued outside any graph, and gives its position.
    pub(crate) fn count_work(&self) -> u64 {
        self.queued.fetch_add(1, Ordering::AcqRel) + 1
    }

    /// All the work that it has now.
    pub(crate) fn use_so_far(self: &Arc<Self>) -> Use {
        Use { stream: self.clone(), position: self.count_work(), capture: None }
    }

    /// Marks the end of the work that it has now. That cannot be done while it is being captured.
    pub(crate) fn milestone(&self) -> Result<Option<Milestone>, Error> {
        let mut latest = self.latest_milestone.lock();
        if self.is_capturing() {
            return Ok(None);
        }
        let position = self.queued.load(Ordering::Acquire);
        if self.is_out_of_reach() {
            // The event will be on this thread's stream, so it comes after that work only if the host has waited.
            self.raw.context().synchronize().to("run queued work")?;
        }
        let event = Arc::new(self.raw.record_event(None).to("order two streams")?);
        // Another thread may have begun a capture just now, and the event is then only a part of that.
        if self.is_capturing() {
            return Ok(None);
        }
        *latest = Some(Milestone { position, event });
        Ok(latest.clone())
    }

    /// Makes later work on this stream come after `earlier`. If that is in a capture, this stream joins it.
    pub(crate) fn follow(&self, earlier: &Use) -> Result<(), Error> {
        patiently(|| self.try_follow(earlier))
    }

    /// The same, but gives false at once if another capture hides `earlier`.
    pub(super) fn try_follow(&self, earlier: &Use) -> Result<bool, Error> {
        let other = earlier.stream.raw();
        if self.is(other) && !earlier.stream.is_out_of_reach() {
            return Ok(true);
        }
        let ours = capture_id(&self.raw)?;
        let wanted = ours.or(earlier.capture.as_ref().map(|capture| capture.id()));
        if earlier.known_end().is_none() && wanted.is_some() && wanted == capture_id(other)? {
            // The graph will be launched on another stream, which knows nothing of this one's work so far.
            if ours.is_none() {
                self.synchronize()?;
            }
            return self.raw.join(other).to("order two streams").map(|()| true);
        }
        match earlier.end()? {
            End::Hidden => return Ok(false),
            End::Passed => {}
            // A graph cannot wait for what is outside it, so the host does.
            End::At(milestone) if ours.is_some() => milestone.wait()?,
            End::At(milestone) => self.raw.wait(&milestone.event).to("order two streams")?,
        }
        Ok(true)
    }
}

impl Milestone {
    pub fn is_reached(&self) -> bool {
        let _uncaptured = Uncaptured::new();
        self.event.is_complete()
    }

    pub fn wait(&self) -> Result<(), Error> {
        let _uncaptured = Uncaptured::new();
        self.event.synchronize().to("run queued work")
    }
}

impl Use {
    /// The position of work that someone else will queue, and that nobody counts.
    pub const OPEN_ENDED: u64 = u64::MAX;

    /// Whether a graph may make it again, at any time.
    pub fn may_recur(&self) -> bool {
        self.capture.as_ref().is_some_and(|capture| capture.may_run())
    }

    /// Whether work that follows it had better go on the side stream, since its own is being captured or may be soon.
    pub fn needs_side_stream(&self) -> bool {
        let may_be_captured = self.stream.has_been_captured.load(Ordering::Acquire);
        (may_be_captured && self.known_end().is_some()) || self.stream.is_capturing()
    }

    fn end(&self) -> Result<End, Error> {
        if let Some(known) = self.known_end() {
            return Ok(known);
        }
        Ok(self.stream.milestone()?.map_or(End::Hidden, End::At))
    }

    /// Whether the host has seen it end, for good.
    pub fn has_passed(&self) -> bool {
        !self.may_recur() && self.position <= self.stream.finished.load(Ordering::Acquire)
    }

    fn known_end(&self) -> Option<End> {
        if self.may_recur() {
            return None;
        }
        if self.has_passed() {
            return Some(End::Passed);
        }
        let latest = self.stream.latest_milestone.lock().clone();
        latest.filter(|milestone| self.position <= milestone.position).map(End::At)
    }

    /// Holds the host until it has ended.
    pub fn wait(&self) -> Result<(), Error> {
        let own_capture = self.capture.as_ref().map(|capture| capture.id());
        if own_capture.is_some() && own_capture == capture_id(self.stream.raw())? {
            return Err(Error::Capturing { action: "reading what the graph will write" });
        }
        patiently(|| self.try_wait())
    }

    /// The same, but gives false at once if a capture hides it.
    pub(super) fn try_wait(&self) -> Result<bool, Error> {
        match self.end()? {
            End::Hidden => Ok(false),
            End::Passed => Ok(true),
            End::At(milestone) => milestone.wait().map(|()| true),
        }
    }
}

fn patiently(mut attempt: impl FnMut() -> Result<bool, Error>) -> Result<(), Error> {
    let start = Instant::now();
    while !attempt()? {
        if start.elapsed() > PATIENCE {
            return Err(Error::Capturing { action: "waiting for the stream's earlier work" });
        }
        std::thread::sleep(Duration::from_micros(200));
    }
    Ok(())
}
