//! The path that every call takes: erase its types, check it, and hand it to the CPU or the GPU.

use std::sync::Arc;

use redop::__private::{Mapped, Maps, OperatorInfo};
use redop::{DeviceValue, Reduction};

use super::device::Device;
use crate::array::{
    Allocation, Buffer, Input, InputPart, Output, OutputPart, OutputParts, host_vec, input_parts,
    mapped_parts, output_parts,
};
use crate::call::{Call, Operands, Operator, Over};
use crate::cpu;
use crate::error::Error;
use crate::gpu::Ready;
use crate::plan::Plan;

/// An operator for both devices, with its type erased.
pub struct Erased<'a> {
    pub operator: Operator<'a>,
    pub code: cpu::Code,
}

impl<'a> Erased<'a> {
    #[inline]
    pub fn new<T: DeviceValue, Op: Reduction<T>>(op: &'a Op) -> Self {
        Self { operator: Operator::new::<T, Op>(op), code: const { cpu::Code::of::<T, Op>() } }
    }

    /// The same for one that also maps.
    #[inline]
    pub fn mapping<T: DeviceValue, Op: Maps<T>>(op: &'a Op) -> Self {
        Self { operator: Operator::mapping::<T, Op>(op), code: const { cpu::Code::of_map::<T, Op>() } }
    }

    /// The same for one whose function gives labels, and whose groups are kept in tables.
    #[inline]
    pub fn with_tables<T: DeviceValue, Op: Maps<T>>(op: &'a Op) -> Self {
        Self { operator: Operator::mapping::<T, Op>(op), code: const { cpu::Code::of_tables::<T, Op>() } }
    }

    /// The same for a scan.
    #[inline]
    pub fn scanning<T: DeviceValue, Op: Reduction<T>>(op: &'a Op) -> Self {
        Self { operator: Operator::new::<T, Op>(op), code: const { cpu::Code::of_scan::<T, Op>() } }
    }
}

impl Device {
    /// How this device would run a call. On the CPU that has no steps.
    pub(super) fn plan_of(&self, call: &Call, outputs: &[OutputPart]) -> Plan {
        Plan::new(call, outputs, self.gpu_stream().map(|stream| &stream.context.gpu.target), self.scale)
    }

    pub(super) fn run_into<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: &I,
        over: Over,
        mut output: impl Output<Op::Out>,
    ) -> Result<(), Error> {
        let op = Erased::new::<I::Item, Op>(op);
        // SAFETY: `Input` and `Output` are sealed, and describe the operator's types.
        unsafe { self.run_parts(&op, &input_parts(input), over, &output_parts(&mut output)) }
    }

    /// # Safety
    ///
    /// The inputs must make the operator's elements, any offsets or carries must be as `over` says, and the
    /// outputs must take its results.
    pub(crate) unsafe fn run_parts(
        &self,
        op: &Erased,
        inputs: &[InputPart],
        over: Over,
        outputs: &[OutputPart],
    ) -> Result<(), Error> {
        let call = self.check(&op.operator.info, inputs, over)?;
        // SAFETY: as the caller promises.
        unsafe { self.run(op, &call, outputs) }
    }

    pub(super) fn run_into_new<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: &I,
        over: Over,
    ) -> Result<Buffer<Op::Out>, Error> {
        let (op, inputs) = (Erased::new::<I::Item, Op>(op), input_parts(input));
        let call = self.check(&op.operator.info, &inputs, over)?;
        // SAFETY: as in `run_into`.
        unsafe { self.fill_new(&op, &call, call.output_count as usize, |buffer| output_parts(buffer)) }
    }

    /// The same for mapped elements.
    pub(super) fn map_into_new<I: Input, Op: Maps<I::Item>>(
        &self,
        op: &Op,
        input: &I,
        over: Over,
    ) -> Result<Buffer<Mapped<I::Item, Op>>, Error> {
        let (op, inputs) = (Erased::mapping::<I::Item, Op>(op), input_parts(input));
        let call = self.check(&op.operator.info, &inputs, over)?;
        // SAFETY: as in `run_into`.
        unsafe { self.fill_new(&op, &call, inputs[0].layout.len(), |buffer| mapped_parts(buffer)) }
    }

    /// The same for prefixes.
    pub(super) fn scan_into_new<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: &I,
        over: Over,
    ) -> Result<Buffer<Op::Out>, Error> {
        let (op, inputs) = (Erased::scanning::<I::Item, Op>(op), input_parts(input));
        let call = self.check(&op.operator.info, &inputs, over)?;
        // SAFETY: as in `run_into`.
        unsafe { self.fill_new(&op, &call, inputs[0].layout.len(), |buffer| mapped_parts(buffer)) }
    }

    /// # Safety
    ///
    /// As for [`run`](Self::run), with the outputs that `parts` makes of a buffer of `len` elements.
    unsafe fn fill_new<T: DeviceValue>(
        &self,
        op: &Erased,
        call: &Call,
        len: usize,
        parts: impl for<'a> FnOnce(&'a mut &mut Buffer<T>) -> OutputParts<'a>,
    ) -> Result<Buffer<T>, Error> {
        // SAFETY: as the caller promises, and a call that is queued writes every value.
        unsafe { self.with_new(len, |mut results| self.run(op, call, &parts(&mut results))) }
    }

    /// # Safety
    ///
    /// Nothing may read its elements until they have been written.
    pub(super) unsafe fn unwritten<T: DeviceValue>(&self, len: usize) -> Result<Buffer<T>, Error> {
        match self.gpu_stream() {
            // SAFETY: as the caller promises.
            Some(stream) => Ok(unsafe { Buffer::on_gpu(Allocation::new::<T>(stream, len)?, len) }),
            None => self.zeros_on_host(len),
        }
    }

    /// A new buffer of results.
    ///
    /// # Safety
    ///
    /// `fill` must read none of it and, unless it fails, queue work that writes it all.
    pub(super) unsafe fn with_new<T: DeviceValue>(
        &self,
        len: usize,
        fill: impl FnOnce(&mut Buffer<T>) -> Result<(), Error>,
    ) -> Result<Buffer<T>, Error> {
        // SAFETY: as the caller promises, and on an error the buffer is dropped unread.
        let mut results = unsafe { self.unwritten(len) }?;
        fill(&mut results)?;
        if let Some((queue, allocation)) = self.queue().zip(results.memory().allocation())
            && queue.stream.is_capturing()
        {
            // A graph may never be launched, and its outputs must hold valid values all the same.
            queue.stream.outside_graph(|side| {
                // SAFETY: the memory has that many elements, and nothing else uses it until the capture has ended.
                unsafe { allocation.part(side, 0).clear::<T>(side, len) }
            })?;
            queue.await_launch(allocation)?;
        }
        Ok(results)
    }

    pub(super) fn zeros_on_host<T: DeviceValue>(&self, len: usize) -> Result<Buffer<T>, Error> {
        let mut values = host_vec(len)?;
        values.resize(len, T::ZERO);
        Ok(Buffer::on_host(values))
    }

    pub(super) fn check<'a>(
        &self,
        operator: &'a OperatorInfo,
        inputs: &'a [InputPart],
        over: Over<'a>,
    ) -> Result<Call<'a>, Error> {
        let call = Call::new(operator, self.order, inputs, over)?;
        inputs
            .iter()
            .chain(call.side_input())
            .chain(call.other_inputs())
            .try_for_each(|part| self.check_owns(part.memory))?;
        Ok(call)
    }

    /// Checks the rest, and on a GPU does all but launch.
    pub(super) fn make_ready(
        &self,
        operator: &Operator,
        call: &Call,
        outputs: &[OutputPart],
    ) -> Result<Option<Arc<Ready>>, Error> {
        call.check_outputs(outputs)?;
        let mut memories = outputs.iter().map(|part| part.memory).chain(operator.tables());
        memories.try_for_each(|memory| self.check_owns(memory))?;
        if let Some(target) = &self.compiles_for {
            for source in Plan::new(call, outputs, Some(target), self.scale).sources(call, outputs)? {
                match &self.sources {
                    Some(sources) => sources.lock().push(source),
                    None => source.compile_into_cache(target.architecture)?,
                }
            }
        }
        self.gpu.as_ref().map(|gpu| gpu.make_ready(call, outputs, self.scale)).transpose()
    }

    /// # Safety
    ///
    /// The call must come from [`check`](Self::check), for this operator. Its inputs must make the operator's
    /// elements, and the outputs take its results.
    pub(super) unsafe fn run(&self, op: &Erased, call: &Call, outputs: &[OutputPart]) -> Result<(), Error> {
        let ready = self.make_ready(&op.operator, call, outputs)?;
        // SAFETY: as the caller promises, and all else has been checked.
        unsafe {
            match ready {
                Some(ready) => ready.launch(&op.operator, Operands::of(call, outputs)),
                None => cpu::run(&op.operator, &op.code, call, outputs),
            }
        }
    }
}
