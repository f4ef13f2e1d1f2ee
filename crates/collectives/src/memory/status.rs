//! Words in the host's memory through which a rank's kernels and the host tell each other of faults.

use std::mem::offset_of;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use redop::__private::Panic;
use redop_runtime::__private::{Context, Pinned};
use rustc_hash::FxHashMap;

use super::control::HostWords;
use super::fault::{Cause, Fault};
use super::retire::Retiring;
use crate::error::Error;
use crate::fingerprint::Fingerprint;

pub struct Status {
    /// The share of the window that kernels use holds this until they have ended.
    words: Retiring<Pinned>,
    /// The communicator's rank for each that the kernels number.
    pub ranks: Vec<usize>,
    timeout: Duration,
    /// The names of operators that can panic, by the number in their faults.
    operators: Mutex<FxHashMap<u32, String>>,
    /// Why the host gave up, where it does so in place of a kernel.
    cause: OnceLock<Error>,
}

impl Status {
    pub fn new(context: &Arc<Context>, ranks: Vec<usize>, timeout: Duration) -> Result<Self, Error> {
        let words = Retiring::new(Pinned::new(context, size_of::<HostWords>())?);
        Ok(Self { words, ranks, timeout, operators: Mutex::default(), cause: OnceLock::new() })
    }

    /// `offset` is that of a field of [`HostWords`].
    fn word(&self, offset: usize) -> &AtomicU64 {
        assert!(offset < size_of::<HostWords>() && offset.is_multiple_of(8));
        // SAFETY: the memory lives as long as this, and the host only ever uses it through atomics.
        unsafe { AtomicU64::from_ptr((self.address() + offset as u64) as *mut u64) }
    }

    pub fn address(&self) -> u64 {
        self.words.address()
    }

    /// The word that is 1 after a fault.
    pub fn mark(&self) -> [u64; 2] {
        [self.address() + offset_of!(HostWords, failed) as u64, 1]
    }

    pub fn stop(&self) {
        self.word(offset_of!(HostWords, stop)).store(1, Ordering::Release);
    }

    /// Records a fault as a kernel would, in a status that no kernel writes. The first cause is the one that is kept.
    pub fn give_up(&self, cause: Option<Error>) {
        if let Some(cause) = cause {
            self.cause.get_or_init(|| cause);
        }
        self.word(offset_of!(HostWords, fault)).store(Fault::stopped(0).to_word(), Ordering::Relaxed);
        self.word(offset_of!(HostWords, failed)).store(1, Ordering::Release);
    }

    pub fn set_departed(&self, ranks: u32) {
        self.word(offset_of!(HostWords, departed)).store(ranks.into(), Ordering::Release);
    }

    pub fn name_operator(&self, operator: u32, name: impl FnOnce() -> String) {
        self.operators.lock().entry(operator).or_insert_with(name);
    }

    pub fn has_failed(&self) -> bool {
        self.word(offset_of!(HostWords, failed)).load(Ordering::Acquire) != 0
    }

    /// Why a kernel gave up, unless it was because the host told it to.
    pub fn fault(&self) -> Option<Error> {
        if !self.has_failed() {
            return None;
        }
        let fault = Fault::from_word(self.word(offset_of!(HostWords, fault)).load(Ordering::Relaxed));
        let rank = self.ranks.get(usize::from(fault.rank)).copied().unwrap_or(0);
        Some(match fault.cause {
            Cause::Timeout => Error::Timeout { rank, timeout: self.timeout },
            Cause::Stopped => return self.cause.get().cloned(),
            Cause::Departed => Error::Departed { rank },
            Cause::Mismatch => {
                let all =
                    self.ranks.iter().enumerate().map(|(position, &rank)| (rank, self.fingerprint(position)));
                Fingerprint::check(all).err()?
            }
            Cause::Panic => {
                let operator = self.operators.lock().get(&fault.operator).cloned().unwrap_or_default();
                let message =
                    Panic::from_code(fault.code.into()).map_or("unknown fault", Panic::message).into();
                Error::from(redop_runtime::Error::Panicked { operator, message }).blamed_on(rank)
            }
            Cause::BadInput => Error::RankFailed {
                rank,
                cause: "its input came from a call that failed; read that input to see why".into(),
            },
        })
    }

    /// What the kernel heard from a peer, when it found a mismatch.
    fn fingerprint(&self, position: usize) -> Fingerprint {
        let start = offset_of!(HostWords, fingerprints) + position * size_of::<[u64; Fingerprint::WORDS]>();
        Fingerprint::from_words(std::array::from_fn(|word| {
            self.word(start + 8 * word).load(Ordering::Relaxed)
        }))
    }
}
