//! What changes while a stream is captured into a CUDA graph: the graph keeps what it uses alive.

use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering};

use cudarc::driver::CudaStream;
use cudarc::driver::sys::{self, CUresult, CUstreamCaptureMode, CUstreamCaptureStatus};
use parking_lot::Mutex;

use super::driver::{Attempt, symbol};
use crate::Error;

type Kept = Box<dyn Send>;

/// What graphs have let go. The driver's callback may not call CUDA, so a later call drops these.
static RELEASED: Mutex<Vec<Kept>> = Mutex::new(Vec::new());
static HAS_RELEASED: AtomicBool = AtomicBool::new(false);

pub fn is_capturing(stream: &CudaStream) -> bool {
    let mut status = CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
    // SAFETY: only the status is written.
    unsafe { sys::cuStreamIsCapturing(stream.cu_stream(), &mut status) };
    status == CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_ACTIVE
}

/// Keeps `value` until the graph that `stream` is being captured into, and all its launches, have ended.
pub fn keep_alive(stream: &CudaStream, value: Kept) -> Result<(), Error> {
    extern "C" fn release(value: *mut c_void) {
        // SAFETY: this is the box below, and the driver calls once.
        RELEASED.lock().push(*unsafe { Box::from_raw(value.cast::<Kept>()) });
        HAS_RELEASED.store(true, Ordering::Release);
    }
    type CaptureInfo =
        unsafe extern "C" fn(sys::CUstream, *mut u32, *mut u64, *mut sys::CUgraph, usize, usize) -> CUresult;
    const NO_DESTRUCTOR_SYNC: u32 = 1;
    const MOVE: u32 = 1;

    let (value, mut graph, mut object) =
        (Box::into_raw(Box::new(value)), std::ptr::null_mut(), std::ptr::null_mut());
    // SAFETY: the type is that of `cuda.h`, with its last two pointers null. On a failure the value leaks.
    unsafe {
        symbol::<CaptureInfo>("cuStreamGetCaptureInfo_v2")?(
            stream.cu_stream(),
            &mut 0,
            &mut 0,
            &mut graph,
            0,
            0,
        )
        .to("find the captured graph")?;
        sys::cuUserObjectCreate(&mut object, value.cast(), Some(release), 1, NO_DESTRUCTOR_SYNC)
            .to("keep memory for a graph")?;
        sys::cuGraphRetainUserObject(graph, object, 1, MOVE).to("keep memory for a graph")
    }
}

/// Returns whether there was anything, which may have changed the current context.
pub fn drop_released() -> bool {
    let has_released = HAS_RELEASED.load(Ordering::Acquire) && HAS_RELEASED.swap(false, Ordering::Acquire);
    if has_released {
        let released = std::mem::take(&mut *RELEASED.lock());
        let _uncaptured = Uncaptured::new();
        drop(released);
    }
    has_released
}

/// While it lives, this thread may do what a capture forbids, because that is no part of the graph.
pub struct Uncaptured(CUstreamCaptureMode);

impl Uncaptured {
    #[expect(clippy::new_without_default, reason = "it changes the thread's state")]
    pub fn new() -> Self {
        let mut guard = Self(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED);
        guard.exchange();
        guard
    }

    fn exchange(&mut self) {
        // SAFETY: the mode is valid, and is replaced by a valid one.
        unsafe { sys::cuThreadExchangeStreamCaptureMode(&mut self.0) };
    }
}

impl Drop for Uncaptured {
    fn drop(&mut self) {
        self.exchange();
    }
}
