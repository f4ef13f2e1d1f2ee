//! Capturing a stream's work into a CUDA graph. The graph keeps what it uses alive.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::CudaStream;
use cudarc::driver::sys::{self, CUresult, CUstreamCaptureMode, CUstreamCaptureStatus};
use parking_lot::Mutex;

use super::later::drop_later;
use super::library::{Attempt, symbol};
use crate::error::Error;

/// One capture, and then the graph that it made.
pub struct Capture {
    id: u64,
    /// None once the graph, its copies and all their launches have ended.
    kept: Mutex<Option<Vec<Box<dyn Send>>>>,
}

/// Those whose graphs have not ended.
static CAPTURES: Mutex<Vec<Arc<Capture>>> = Mutex::new(Vec::new());

pub fn is_capturing(stream: &CudaStream) -> bool {
    let mut status = CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
    // SAFETY: only the status is written.
    unsafe { sys::cuStreamIsCapturing(stream.cu_stream(), &mut status) };
    status != CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE
}

/// The number of the capture that `stream` is in, if it is in one that can go on.
pub fn capture_id(stream: &CudaStream) -> Result<Option<u64>, Error> {
    if !is_capturing(stream) {
        return Ok(None);
    }
    Ok(active_capture(stream)?.map(|(id, _)| id))
}

fn active_capture(stream: &CudaStream) -> Result<Option<(u64, sys::CUgraph)>, Error> {
    type GetInfo = unsafe extern "C" fn(
        sys::CUstream,
        *mut CUstreamCaptureStatus,
        *mut u64,
        *mut sys::CUgraph,
        *mut c_void,
        *mut c_void,
    ) -> CUresult;
    let mut status = CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
    let (mut id, mut graph) = (0, null_mut());
    // SAFETY: the type is that of `cuda.h`, which lets the last two pointers be null.
    unsafe {
        let get_info = symbol::<GetInfo>("cuStreamGetCaptureInfo_v2")?;
        get_info(stream.cu_stream(), &mut status, &mut id, &mut graph, null_mut(), null_mut())
    }
    .to("find the captured graph")?;
    Ok((status == CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_ACTIVE).then_some((id, graph)))
}

impl Capture {
    /// The capture that `stream` is in. Its context must be current.
    pub(crate) fn of(stream: &CudaStream) -> Result<Option<Arc<Self>>, Error> {
        if !is_capturing(stream) {
            return Ok(None);
        }
        let Some((id, graph)) = active_capture(stream)? else {
            return CUresult::CUDA_ERROR_STREAM_CAPTURE_INVALIDATED.to("capture a call").map(|()| None);
        };
        if let Some(known) = CAPTURES.lock().iter().rfind(|capture| capture.id == id) {
            return Ok(Some(known.clone()));
        }
        let capture = Arc::new(Self { id, kept: Mutex::new(Some(Vec::new())) });
        capture.end_with(graph)?;
        CAPTURES.lock().push(capture.clone());
        Ok(Some(capture))
    }

    /// Asks the driver to say when `graph` has ended.
    fn end_with(self: &Arc<Self>, graph: sys::CUgraph) -> Result<(), Error> {
        extern "C" fn end(capture: *mut c_void) {
            // SAFETY: this is the reference that is given away below, and the driver calls once.
            let capture = unsafe { Arc::from_raw(capture.cast::<Capture>()) };
            CAPTURES.lock().retain(|other| !Arc::ptr_eq(other, &capture));
            drop_later(Box::new(capture.kept.lock().take()));
        }
        const NO_DESTRUCTOR_SYNC: u32 = 1;
        const MOVE: u32 = 1;
        const ACTION: &str = "keep memory for a graph";

        let capture = Arc::into_raw(self.clone()).cast_mut().cast();
        let mut object = null_mut();
        // SAFETY: the graph is being captured, so it is alive. On a failure the reference leaks.
        unsafe {
            sys::cuUserObjectCreate(&mut object, capture, Some(end), 1, NO_DESTRUCTOR_SYNC).to(ACTION)?;
            sys::cuGraphRetainUserObject(graph, object, 1, MOVE).to(ACTION)
        }
    }

    pub(crate) fn id(&self) -> u64 {
        self.id
    }

    /// Keeps `value` until the graph has ended.
    pub fn keep(&self, value: impl Send + 'static) {
        if let Some(kept) = &mut *self.kept.lock() {
            kept.push(Box::new(value));
        }
    }

    /// Whether the graph is running, or could be launched.
    pub fn may_run(&self) -> bool {
        self.kept.lock().is_some()
    }
}

/// While it lives, this thread may wait, allocate and load kernels, whatever any thread is capturing. The driver
/// would otherwise refuse, and spoil the capture, though none of that is part of the graph.
pub struct Uncaptured(CUstreamCaptureMode);

impl Uncaptured {
    /// Begins that time.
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
