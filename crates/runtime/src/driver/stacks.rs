//! The memory that the driver reserves for threads' stacks.
//!
//! A launch makes it reserve the kernel's frame for every thread that the GPU can hold, which can be gigabytes, and
//! it never gives any back by itself. Making it do so breaks the graphs that were instantiated meanwhile, even those
//! whose kernels have no frame: their next launch kills the context.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cudarc::driver::sys::{self, CUlimit};
use parking_lot::Mutex;

use super::library::Attempt;
use crate::error::Error;

/// Reserving and giving back take milliseconds, which a smaller frame is not worth.
pub const LARGE_FRAME_BYTES: u32 = 2 << 10;

/// One context's. It must be current for each method.
#[derive(Default)]
pub struct Stacks {
    have_grown: AtomicBool,
    /// The limit for a frame before they did.
    usual_limit: Mutex<Option<usize>>,
    holders: Arc<()>,
}

impl Stacks {
    /// They do not shrink while this lives.
    pub(super) fn hold(&self) -> Arc<()> {
        self.holders.clone()
    }

    /// Comes before the launch of a kernel with a large frame.
    pub(super) fn before_growing(&self) -> Result<(), Error> {
        let mut usual_limit = self.usual_limit.lock();
        if usual_limit.is_none() {
            let mut limit = 0;
            // SAFETY: only the limit is written.
            unsafe { sys::cuCtxGetLimit(&mut limit, CUlimit::CU_LIMIT_STACK_SIZE) }
                .to("find the stack's size")?;
            *usual_limit = Some(limit);
        }
        self.have_grown.store(true, Ordering::Release);
        Ok(())
    }

    pub(super) fn can_shrink(&self) -> bool {
        self.have_grown.load(Ordering::Acquire) && Arc::strong_count(&self.holders) == 1
    }

    /// It waits for every kernel in the context.
    pub(super) fn shrink(&self) -> Result<(), Error> {
        let mut usual_limit = self.usual_limit.lock();
        self.have_grown.store(false, Ordering::Release);
        let Some(limit) = usual_limit.take() else { return Ok(()) };
        // SAFETY: the driver raises the limit again for any kernel that needs more.
        unsafe { sys::cuCtxSetLimit(CUlimit::CU_LIMIT_STACK_SIZE, limit) }.to("give stacks back")
    }
}
