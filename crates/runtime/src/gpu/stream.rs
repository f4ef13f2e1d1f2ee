//! A stream, its scratch memory, and ordering its work with other streams' buffers.

use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaStream};
use parking_lot::Mutex;

use super::context::Context;
use super::driver::{Attempt, count};
use super::faults::{CallWatch, Faults, Records};
use super::graphs::{self, Uncaptured};
use super::memory::{Backing, Block};
use super::ready::Ready;
use super::recent::Recent;
use crate::Error;
use crate::buffer::Memory;

pub struct Stream {
    pub context: Arc<Context>,
    raw: Arc<CudaStream>,
    /// Held while a call's launches are queued, so that those of two threads do not interleave.
    pub(super) scratch: Mutex<Scratch>,
    pub(super) records: Mutex<Records>,
    pub(super) recent: Recent<Ready>,
}

/// Calls on one stream run one after another, so they share this. An outgrown block is kept, because a
/// captured graph may still use it. Each is twice the last, so together they at most double the memory.
#[derive(Default)]
pub(super) struct Scratch {
    pub mailboxes: Vec<Block>,
    workspaces: Vec<Block>,
}

impl Stream {
    pub fn open(ordinal: usize) -> Result<Arc<Self>, Error> {
        let count = count()?;
        if ordinal >= count {
            return Err(Error::NoSuchGpu { ordinal, count });
        }
        let context = Context::of(&CudaContext::new(ordinal).to("open the GPU")?)?;
        Self::new_in(&context)
    }

    pub fn new_in(context: &Arc<Context>) -> Result<Arc<Self>, Error> {
        Self::adopt(context.raw.new_stream().to("create a stream")?)
    }

    pub fn adopt(raw: Arc<CudaStream>) -> Result<Arc<Self>, Error> {
        count()?;
        // One handle stands for a different stream in each thread, so nothing could be ordered by it.
        if raw.cu_stream() as usize == 2 {
            return Err(Error::PerThreadStream);
        }
        Ok(Arc::new(Self {
            context: Context::of(raw.context())?,
            raw,
            scratch: Mutex::default(),
            records: Mutex::default(),
            recent: Recent::default(),
        }))
    }

    pub fn raw(&self) -> &Arc<CudaStream> {
        &self.raw
    }

    pub fn synchronize(&self) -> Result<(), Error> {
        self.raw.synchronize().to("run queued work")
    }

    /// Makes later work on this stream wait for what `other` has now.
    pub fn wait_for(&self, other: &CudaStream) -> Result<(), Error> {
        if self.raw.cu_stream() == other.cu_stream() {
            return Ok(());
        }
        other.record_event(None).and_then(|event| self.raw.wait(&event)).to("order two streams")
    }

    pub fn is_capturing(&self) -> bool {
        graphs::is_capturing(&self.raw)
    }

    /// Does `work` on this stream or, so that it is no part of a graph being captured, on another and at once.
    pub fn outside_graph<R>(
        self: &Arc<Self>,
        work: impl FnOnce(&Arc<Self>) -> Result<R, Error>,
    ) -> Result<R, Error> {
        if !self.is_capturing() {
            return work(self);
        }
        let _uncaptured = Uncaptured::new();
        let side = Self::new_in(&self.context)?;
        let made = work(&side)?;
        side.synchronize().map(|()| made)
    }

    /// Zeroed memory for this stream's calls.
    pub(super) fn scratch_block(self: &Arc<Self>, bytes: u64) -> Result<Block, Error> {
        let block = self.outside_graph(|stream| {
            let block = Block::new(&self.context, &stream.raw, bytes.into())?;
            block.clear(&stream.raw).map(|()| block)
        })?;
        block.last_used_on(&self.raw);
        Ok(block)
    }

    fn at_least(self: &Arc<Self>, blocks: &mut Vec<Block>, bytes: u64) -> Result<u64, Error> {
        if bytes > blocks.last().map_or(0, |block| block.bytes) {
            blocks.push(self.scratch_block(bytes.next_power_of_two().max(64 << 10))?);
        }
        Ok(blocks.last().map_or(0, |block| block.address))
    }

    /// Orders the stream for `reads` and `writes`, calls `queue`, and passes faults on to what was written.
    /// A write is paired with whether it replaces the buffer's whole contents.
    pub fn with_buffers<'a, E: From<Error>>(
        self: &Arc<Self>,
        reads: impl Iterator<Item = Memory<'a>> + Clone,
        writes: impl Iterator<Item = (Memory<'a>, bool)> + Clone,
        queue: impl FnOnce(&mut Faults) -> Result<(), E>,
    ) -> Result<(), E> {
        self.context.bind()?;
        let is_capturing = self.is_capturing();
        if !is_capturing && graphs::drop_released() {
            self.context.bind()?;
        }
        let mut faults = Faults::new();
        reads.clone().try_for_each(|memory| memory.on_gpu().before_read(self, &mut faults))?;
        writes.clone().try_for_each(|(memory, _)| memory.on_gpu().before_write(self))?;
        let queued = queue(&mut faults);
        if is_capturing {
            let used = reads.chain(writes.clone().map(|write| write.0));
            let backings = used.map(|memory| memory.on_gpu().backing().clone());
            let backings: Vec<_> = backings.filter(|backing| !backing.is_in_graph()).collect();
            graphs::keep_alive(&self.raw, Box::new((self.clone(), backings, faults.clone())))?;
        }
        queued?;
        for (memory, replaces_all) in writes {
            if replaces_all {
                memory.on_gpu().set_faults(Faults::new());
            }
            if !faults.is_empty() {
                memory.on_gpu().add_faults(&faults)?;
            }
        }
        Ok(())
    }

    /// Starts watching for a fault, and gives the sink that kernels report it to.
    pub fn watch(
        self: &Arc<Self>,
        operator: redop::__private::OperatorInfo,
        len: u64,
        faults: &mut Faults,
    ) -> Result<[u64; 3], Error> {
        let watch = CallWatch::new(self, operator, len)?;
        let sink = watch.sink;
        faults.push(watch);
        Ok(sink)
    }

    /// The addresses of a mailbox and a workspace of at least these sizes, which last as long as the stream.
    pub(super) fn reserve(
        self: &Arc<Self>,
        mailbox_bytes: u64,
        workspace_bytes: u64,
    ) -> Result<[u64; 2], Error> {
        if mailbox_bytes + workspace_bytes == 0 {
            return Ok([0; 2]);
        }
        self.context.bind()?;
        let mut scratch = self.scratch.lock();
        Ok([
            self.at_least(&mut scratch.mailboxes, mailbox_bytes)?,
            self.at_least(&mut scratch.workspaces, workspace_bytes)?,
        ])
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.records.get_mut().is_used() && self.synchronize().is_ok() {
            self.records.get_mut().free(self.context.ordinal());
        }
    }
}
