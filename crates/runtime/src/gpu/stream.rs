//! A stream, its scratch memory, and queueing a reduction on it.

use std::sync::Arc;

use arrayvec::ArrayVec;
use cudarc::driver::{CudaContext, CudaStream};
use parking_lot::Mutex;

use super::allocation::Allocation;
use super::arguments::{self, Addresses, OperatorArgument};
use super::context::Context;
use super::driver::{Attempt, count};
use super::faults::{Faults, Records, Watch};
use super::memory::Block;
use super::module::{Dimensions, Function};
use crate::buffer::Memory;
use crate::call::Call;
use crate::output::OutputPart;
use crate::source::KernelKey;
use crate::{Error, Plan};

pub struct Stream {
    pub context: Arc<Context>,
    raw: Arc<CudaStream>,
    /// Held while a call's launches are queued, so that those of two threads do not interleave.
    scratch: Mutex<Scratch>,
    pub(super) records: Mutex<Records>,
}

/// Calls on one stream run one after another, so they share this. An outgrown block is kept, because a
/// captured graph may still use it. Each is twice the last, so together they at most double the memory.
#[derive(Default)]
struct Scratch {
    mailboxes: Vec<Block>,
    workspaces: Vec<Block>,
}

fn allocation<'a>(memory: &Memory<'a>) -> &'a Allocation {
    match memory {
        Memory::Gpu(allocation) => allocation,
        Memory::Host(_) => unreachable!("the device has checked that it owns every buffer"),
    }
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
        }))
    }

    pub fn raw(&self) -> &Arc<CudaStream> {
        &self.raw
    }

    pub fn synchronize(&self) -> Result<(), Error> {
        self.raw.synchronize().to("run queued work")
    }

    /// Makes later work on this stream wait for what `other` has now.
    pub fn wait_for(&self, other: &Self) -> Result<(), Error> {
        if self.raw.cu_stream() == other.raw.cu_stream() {
            return Ok(());
        }
        other.raw.record_event(None).and_then(|event| self.raw.wait(&event)).to("order two streams")
    }

    fn at_least(&self, blocks: &mut Vec<Block>, bytes: u64) -> Result<u64, Error> {
        if bytes > blocks.last().map_or(0, |block| block.bytes) {
            blocks.push(Block::zeroed(&self.context, &self.raw, bytes.next_power_of_two().max(64 << 10))?);
        }
        Ok(blocks.last().map_or(0, |block| block.address))
    }

    /// Orders the stream for `reads` and `writes`, calls `queue`, and passes faults on to what was written.
    /// A write is paired with whether it replaces the buffer's whole contents.
    pub fn with_buffers<'a>(
        self: &Arc<Self>,
        reads: impl Iterator<Item = Memory<'a>>,
        writes: impl Iterator<Item = (Memory<'a>, bool)> + Clone,
        queue: impl FnOnce(&mut Faults) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.context.bind()?;
        let mut faults = Faults::new();
        reads.into_iter().try_for_each(|memory| allocation(&memory).before_read(self, &mut faults))?;
        writes.clone().try_for_each(|(memory, _)| allocation(&memory).before_write(self))?;
        queue(&mut faults)?;
        for (memory, replaces_all) in writes {
            if replaces_all {
                allocation(&memory).set_faults(Faults::new());
            }
            if !faults.is_empty() {
                allocation(&memory).add_faults(&faults)?;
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
        let watch = Watch::new(self, operator, len)?;
        let sink = watch.sink;
        faults.push(watch);
        Ok(sink)
    }

    /// # Safety
    ///
    /// `fields` must point to the call's operator. The inputs and outputs must be on this context, have
    /// the operator's types, and fit the call's shape.
    pub unsafe fn run(
        self: &Arc<Self>,
        fields: *const u8,
        call: &Call,
        outputs: &[OutputPart],
    ) -> Result<(), Error> {
        let plan = Plan::new(call, Some(&self.context.target));
        tracing::trace!(%plan, operator = call.operator.type_name);
        let keys = plan
            .launches
            .iter()
            .map(|launch| KernelKey::new(call, launch.kernel, outputs.iter().map(|part| part.piece)));
        let functions = keys
            .map(|key| self.context.kernel(&key, call.operator))
            .collect::<Result<ArrayVec<Arc<Function>, 2>, _>>()?;

        let reads = call.inputs.iter().chain(call.offsets).map(|part| part.memory);
        self.with_buffers(reads, outputs.iter().map(|part| (part.memory, part.replaces_all)), |faults| {
            let can_fault = call.offsets.is_some() || functions.iter().any(|function| function.can_panic);
            let sink = if can_fault { self.watch(*call.operator, plan.length, faults)? } else { [0; 3] };
            // SAFETY: as the caller promises.
            let operator = unsafe { OperatorArgument::new(call.operator, fields, sink) };

            let mut scratch = self.scratch.lock();
            let mailbox = self.at_least(&mut scratch.mailboxes, plan.mailbox_bytes())?;
            let workspace = self.at_least(&mut scratch.workspaces, plan.workspace_bytes())?;
            for (position, (launch, function)) in plan.launches.iter().zip(&functions).enumerate() {
                let rows = if call.offsets.is_some() { call.output_count } else { launch.shape.rows() };
                let addresses = addresses(call, outputs, launch, mailbox, workspace);
                let mut problem = arguments::problem(launch, &addresses, rows, plan.length);
                let dimensions = Dimensions {
                    grid: [launch.grid.0.try_into().unwrap_or(u32::MAX), launch.grid.1 as u32, 1],
                    block: [launch.threads as u32, 1, 1],
                    shared_bytes: 0,
                    starts_early: self.context.target.architecture >= 90
                        && crate::plan::tuning::TUNING.read().pdl == 1,
                };
                // SAFETY: the kernel was compiled for this plan, which stays within the checked views and the
                // scratch memory.
                let launched = unsafe {
                    function.launch(
                        &self.raw,
                        dimensions,
                        &mut [operator.pointer(), problem.as_mut_ptr().cast()],
                    )
                };
                if let (Err(_), 1.., Some(mailbox)) = (&launched, position, scratch.mailboxes.last()) {
                    // The first launch may have left a count there for this one to reset.
                    mailbox.clear(&self.raw)?;
                }
                launched?;
            }
            Ok(())
        })
    }
}

fn addresses(
    call: &Call,
    outputs: &[OutputPart],
    launch: &crate::plan::Launch,
    mailbox: u64,
    workspace: u64,
) -> Addresses {
    let first_output = launch.shape.first_output;
    let output = |part: &OutputPart| {
        let bytes = i64::from(part.piece.bytes);
        let first = part.start as i64 + first_output * i64::from(part.piece.count) * part.stride as i64;
        (allocation(&part.memory).address() + (first * bytes) as u64, part.stride as i64 * bytes)
    };
    let acc_bytes = call.operator.acc_size.max(1) as u64;
    Addresses {
        inputs: match launch.kernel.merges {
            true => [workspace].into_iter().collect(),
            false => call.inputs.iter().map(|part| allocation(&part.memory).address()).collect(),
        },
        outputs: match launch.kernel.finishes {
            true => outputs.iter().map(output).collect(),
            false => [(workspace + first_output as u64 * launch.splits * acc_bytes, acc_bytes as i64)]
                .into_iter()
                .collect(),
        },
        mailbox,
        workspace,
        offsets: call
            .offsets
            .map_or(0, |part| allocation(&part.memory).address() + 8 * part.layout.offset as u64),
    }
}
