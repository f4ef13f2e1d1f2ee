//! Words in the host's memory through which a rank's kernels and the host tell each other of faults.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use cudarc::driver::sys;
use parking_lot::Mutex;
use redop::__private::Panic;
use redop_runtime::__private::{Attempt, Context, Watch, exclusive};
use rustc_hash::FxHashMap;

use crate::fingerprint::Fingerprint;
use crate::{Error, MAX_RANKS};

/// `namespace status` in `window.cuh`.
#[repr(C)]
struct Words {
    stop: AtomicU64,
    departed: AtomicU64,
    failed: AtomicU64,
    fault: AtomicU64,
    fingerprints: [[AtomicU64; Fingerprint::WORDS]; MAX_RANKS],
}

/// As `Cause` in `window.cuh`.
mod cause {
    pub const TIMEOUT: u8 = 1;
    pub const STOPPED: u8 = 2;
    pub const DEPARTED: u8 = 3;
    pub const MISMATCH: u8 = 4;
    pub const PANIC: u8 = 5;
}

pub struct Status {
    address: usize,
    context: Arc<Context>,
    /// The communicator's rank for each that the kernels number.
    pub ranks: Vec<usize>,
    timeout: Duration,
    /// The names of operators that can panic, by the number in their faults.
    operators: Mutex<FxHashMap<u32, String>>,
}

impl Status {
    pub fn new(context: &Arc<Context>, ranks: Vec<usize>, timeout: Duration) -> Result<Self, Error> {
        context.bind()?;
        let mut words = std::ptr::null_mut();
        // SAFETY: the driver gives that much memory. Addressing is unified, so kernels use the same pointer.
        unsafe {
            sys::cuMemHostAlloc(&mut words, size_of::<Words>(), sys::CU_MEMHOSTALLOC_DEVICEMAP)
                .to("allocate pinned memory")?;
            words.cast::<Words>().write_bytes(0, 1);
        }
        Ok(Self {
            address: words as usize,
            context: context.clone(),
            ranks,
            timeout,
            operators: Mutex::default(),
        })
    }

    fn words(&self) -> &Words {
        // SAFETY: the memory lives as long as this, and is all atomics.
        unsafe { &*(self.address as *const Words) }
    }

    pub fn address(&self) -> u64 {
        self.address as u64
    }

    /// The word that is 1 after a fault.
    pub fn mark(&self) -> [u64; 2] {
        [self.words().failed.as_ptr() as u64, 1]
    }

    pub fn stop(&self) {
        self.words().stop.store(1, Ordering::Release);
    }

    pub fn set_departed(&self, ranks: u32) {
        self.words().departed.store(ranks.into(), Ordering::Release);
    }

    /// What a kernel reports if the operator with this hash panics on `rank`.
    pub fn panic_fault(rank: usize, operator: u64) -> u64 {
        u64::from(cause::PANIC) | (rank as u64) << 8 | operator << 32
    }

    /// What a rank's host poisons its peers with, once it has left them a note.
    pub fn stopped_fault(rank: usize) -> u64 {
        u64::from(cause::STOPPED) | (rank as u64) << 8
    }

    pub fn name_operator(&self, operator: u64, name: String) {
        self.operators.lock().insert(operator as u32, name);
    }

    pub fn has_failed(&self) -> bool {
        self.words().failed.load(Ordering::Acquire) != 0
    }

    /// Why a kernel gave up, unless it was because the host told it to.
    pub fn fault(&self) -> Option<Error> {
        let fault = self.has_failed().then(|| self.words().fault.load(Ordering::Relaxed))?;
        let [cause, rank, code, ..] = fault.to_le_bytes();
        let rank = self.ranks.get(usize::from(rank)).copied().unwrap_or(0);
        Some(match cause {
            cause::TIMEOUT => Error::Timeout { rank, timeout: self.timeout },
            cause::STOPPED => return None,
            cause::DEPARTED => Error::Departed { rank },
            cause::MISMATCH => {
                let all = self.words().fingerprints[..self.ranks.len()].iter();
                let all =
                    all.map(|words| Fingerprint(words.each_ref().map(|word| word.load(Ordering::Relaxed))));
                Fingerprint::check(self.ranks.iter().copied().zip(all)).err()?
            }
            cause::PANIC => {
                let operator =
                    self.operators.lock().get(&((fault >> 32) as u32)).cloned().unwrap_or_default();
                let message = Panic::from_code(code.into()).map_or("unknown fault", Panic::message).into();
                Error::from(redop_runtime::Error::Panicked { operator, message }).blamed_on(rank)
            }
            _ => Error::RankFailed {
                rank,
                cause: "its input came from a call that failed; read that input to see why".into(),
            },
        })
    }
}

impl Drop for Status {
    fn drop(&mut self) {
        if self.context.bind().is_ok() {
            let _gate = exclusive(self.context.ordinal());
            // SAFETY: the share of the window that kernels use held this until they had ended.
            unsafe { sys::cuMemFreeHost(self.address as *mut _) };
        }
    }
}

/// The calls from one successful `synchronize` to the next. Their outputs hold it.
pub struct Epoch {
    pub status: Arc<Status>,
    pub has_passed: AtomicBool,
}

impl Watch for Epoch {
    fn fault(&self) -> Option<redop_runtime::Error> {
        (!self.has_passed() && self.status.has_failed()).then(|| redop_runtime::Error::Collective {
            cause: self
                .status
                .fault()
                .map_or("the communicator was stopped".into(), |error| error.to_string()),
        })
    }

    fn mark(&self) -> [u64; 2] {
        self.status.mark()
    }

    fn has_passed(&self) -> bool {
        self.has_passed.load(Ordering::Acquire)
    }
}
