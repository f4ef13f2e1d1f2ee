//! A stretch of GPU memory, which is let go only after the work that uses it.

use std::any::Any;
use std::sync::Arc;

use cudarc::driver::CudaStream;
use cudarc::driver::sys::{self, CUresult};
use parking_lot::Mutex;

use super::capture::{Uncaptured, is_capturing};
use super::context::Context;
use super::later::{drop_later, drop_pending};
use super::library::{Attempt, exclusive};
use super::room::with_room;
use super::stream::{Stream, Use};
use crate::error::Error;

/// What owns a buffer's memory. It may outlive the buffer, in a captured graph.
pub struct Block {
    pub address: u64,
    pub context: Arc<Context>,
    owner: Owner,
    /// What must end before the memory is let go. At most one for each stream.
    uses: Mutex<Vec<Use>>,
}

enum Owner {
    /// This block.
    Own,
    /// A value that frees the memory when it is dropped.
    Keeper(Arc<dyn Any + Send + Sync>),
    Lender(Lender),
}

/// Whose memory a borrowed block is.
pub enum Lender {
    /// A cudarc slice, which is freed in the order of this stream.
    Slice(Arc<CudaStream>),
    /// Someone who has promised that it lasts.
    Trusted,
}

impl Block {
    /// Allocates in the order of `stream`, which is not being captured. Kernels read whole 16-byte words, so the
    /// size is rounded up to those.
    pub fn new(stream: &Arc<Stream>, bytes: u128) -> Result<Self, Error> {
        let context = &stream.context;
        let no_room = || Error::OutOfMemory { device: context.place(), bytes };
        let rounded = isize::try_from(bytes.max(1).next_multiple_of(16)).map_err(|_| no_room())? as usize;
        let mut address = 0;
        let allocate = || {
            // SAFETY: the driver only writes the address.
            let status = unsafe {
                match context.raw.has_async_alloc() {
                    true => sys::cuMemAllocAsync(&mut address, rounded, stream.raw().cu_stream()),
                    false => sys::cuMemAlloc_v2(&mut address, rounded),
                }
            };
            // The driver calls a size beyond its address space invalid.
            if status == CUresult::CUDA_ERROR_INVALID_VALUE {
                Err(no_room())
            } else {
                status.to("allocate memory")
            }
        };
        drop_pending();
        context.bind()?;
        let _uncaptured = Uncaptured::new();
        with_room(context, || bytes, allocate)?;
        let uses = Mutex::new(vec![stream.use_so_far()]);
        Ok(Self { address, context: context.clone(), owner: Owner::Own, uses })
    }

    /// Memory that lasts as long as `keeper`, which is dropped once the host has waited for every use.
    pub fn kept_by(context: &Arc<Context>, address: u64, keeper: Arc<dyn Any + Send + Sync>) -> Self {
        Self { address, context: context.clone(), owner: Owner::Keeper(keeper), uses: Mutex::default() }
    }

    pub fn borrowed(context: &Arc<Context>, address: u64, lender: Lender) -> Self {
        Self { address, context: context.clone(), owner: Owner::Lender(lender), uses: Mutex::default() }
    }

    pub fn keeper(&self) -> Option<&(dyn Any + Send + Sync)> {
        if let Owner::Keeper(keeper) = &self.owner { Some(&**keeper) } else { None }
    }

    /// Refuses work that could outlast a borrowed slice, as a graph can.
    pub fn check_use(&self, stream: &Stream, is_captured: bool) -> Result<(), Error> {
        match &self.owner {
            Owner::Lender(Lender::Slice(owner))
                if is_captured || (!stream.is(owner) && is_capturing(owner)) =>
            {
                Err(Error::BorrowedInGraph)
            }
            _ => Ok(()),
        }
    }

    /// Orders a borrowed slice's stream after the work that `stream` has now. This cannot be left to the end of the
    /// borrow, which `mem::forget` would skip.
    pub fn after_use(&self, stream: &Stream) -> Result<(), Error> {
        match &self.owner {
            Owner::Lender(Lender::Slice(owner)) if !stream.is(owner) => {
                owner.join(stream.raw()).to("order two streams")
            }
            _ => Ok(()),
        }
    }

    /// Makes the memory last until `earlier` has ended.
    pub fn outlast(&self, earlier: Use) {
        let mut uses = self.uses.lock();
        // A graph that uses the block keeps it, so only work outside graphs matters here.
        match uses.iter_mut().find(|known| Arc::ptr_eq(&known.stream, &earlier.stream)) {
            Some(known) => known.position = known.position.max(earlier.position),
            None => uses.push(Use { capture: None, ..earlier }),
        }
    }

    /// Gives false if a capture hides one of the uses.
    fn let_go(&self, uses: &[Use]) -> Result<bool, Error> {
        let _uncaptured = Uncaptured::new();
        self.context.bind()?;
        let is_own = matches!(self.owner, Owner::Own);
        if let Some(last) = uses.last().filter(|_| is_own && self.context.raw.has_async_alloc()) {
            let stream = if last.needs_side_stream() { last.stream.side()? } else { &last.stream };
            for earlier in uses {
                if !stream.try_follow(earlier)? {
                    return Ok(false);
                }
            }
            // SAFETY: nothing queues work on the block after this.
            let status = unsafe { sys::cuMemFreeAsync(self.address, stream.raw().cu_stream()) };
            // It fails if another thread has begun to capture the stream just now.
            return Ok(status == CUresult::CUDA_SUCCESS || !stream.is_capturing());
        }
        for earlier in uses {
            if !earlier.try_wait()? {
                return Ok(false);
            }
        }
        if is_own {
            let _gate = exclusive(self.context.ordinal());
            // SAFETY: as above, and what was queued has ended.
            unsafe { sys::cuMemFree_v2(self.address) };
        }
        Ok(true)
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if matches!(self.owner, Owner::Lender(_)) {
            return;
        }
        let uses = std::mem::take(self.uses.get_mut());
        // An error means that the context is lost, and the memory with it.
        let is_gone = self.let_go(&uses).unwrap_or(true);
        let owner = std::mem::replace(&mut self.owner, Owner::Lender(Lender::Trusted));
        if is_gone {
            let _uncaptured = Uncaptured::new();
            drop(owner);
        } else {
            let context = self.context.clone();
            drop_later(Box::new(Self { address: self.address, context, owner, uses: Mutex::new(uses) }));
        }
    }
}
