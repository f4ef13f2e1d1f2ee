//! Reductions that are planned and compiled ahead.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use redop::__private::OperatorInfo;
use redop::{DeviceValue, Reduction};

use crate::call::Over;
use crate::form::{Form, Operands};
use crate::gpu::Ready;
use crate::input::{InputPart, Parts};
use crate::reduce::output_parts;
use crate::{Device, Error, Input, Output};

/// A reduction whose launch plans nothing, compiles nothing, allocates no device memory and never waits, so it
/// suits a hot loop or a CUDA graph.
///
/// It takes any operator value, and any arrays with the shapes, strides and alignment to 16 bytes of those that it
/// was prepared with.
///
/// ```
/// use redop::ops::Max;
///
/// let device = redop_runtime::Device::best()?;
/// let (batches, mut peaks) = (device.upload(&[1, 9, 4, 2, 7, 0, 3, 8])?, device.zeros::<i32>(2)?);
/// let batch = |number: usize| batches.strided(4 * number, &[2, 2], &[2, 1]);
/// let prepared = device.prepare_axes(&Max, batch(0)?, &[1], &mut peaks)?;
/// prepared.launch(&Max, batch(1)?, &mut peaks)?;
/// assert_eq!(peaks.to_vec()?, [7, 8]);
/// # Ok::<(), redop_runtime::Error>(())
/// ```
pub struct Prepared<T, Op> {
    device: Device,
    /// None on the CPU.
    ready: Option<Arc<Ready>>,
    /// None for everything, or for segments.
    axes: Option<Vec<usize>>,
    form: Form,
    types: PhantomData<fn(Op, T)>,
}

impl Device {
    /// Prepares [`reduce_into`](Self::reduce_into). Nothing is read or written yet.
    pub fn prepare<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: I,
        output: impl Output<Op::Out>,
    ) -> Result<Prepared<I::Item, Op>, Error> {
        Prepared::new(self, op, &input, Over::Everything, output)
    }

    /// Prepares [`reduce_axes_into`](Self::reduce_axes_into).
    pub fn prepare_axes<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: I,
        axes: &[usize],
        output: impl Output<Op::Out>,
    ) -> Result<Prepared<I::Item, Op>, Error> {
        Prepared::new(self, op, &input, Over::Axes(axes), output)
    }

    /// Prepares [`reduce_segments_into`](Self::reduce_segments_into), for any offsets that are as many.
    pub fn prepare_segments<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: I,
        offsets: impl Input<Item = u64>,
        output: impl Output<Op::Out>,
    ) -> Result<Prepared<I::Item, Op>, Error> {
        Prepared::new(self, op, &input, Over::Segments(&offsets.parts()[0]), output)
    }
}

impl<T: DeviceValue, Op: Reduction<T>> Prepared<T, Op> {
    fn new(
        device: &Device,
        _: &Op,
        input: &dyn Parts,
        over: Over,
        mut output: impl Output<Op::Out>,
    ) -> Result<Self, Error> {
        let (operator, inputs, outputs) =
            (OperatorInfo::of::<T, Op>(), input.parts(), output_parts(&mut output));
        let call = device.call(&operator, &inputs, over)?;
        let ready = device.make_ready(&call, &outputs)?;
        device.gpu.iter().zip(&ready).try_for_each(|(stream, ready)| ready.warm(stream, &operator))?;
        Ok(Self {
            device: device.clone(),
            ready,
            axes: if let Over::Axes(axes) = over { Some(axes.into()) } else { None },
            form: Form::of(Operands::of(&call, &outputs)),
            types: PhantomData,
        })
    }

    /// Queues the reduction.
    pub fn launch(
        &self,
        op: &Op,
        input: impl Input<Item = T>,
        output: impl Output<Op::Out>,
    ) -> Result<(), Error> {
        self.launch_with(op, &input, None, output)
    }

    /// Queues a reduction of segments.
    pub fn launch_segments(
        &self,
        op: &Op,
        input: impl Input<Item = T>,
        offsets: impl Input<Item = u64>,
        output: impl Output<Op::Out>,
    ) -> Result<(), Error> {
        self.launch_with(op, &input, Some(&offsets.parts()[0]), output)
    }

    fn launch_with(
        &self,
        op: &Op,
        input: &dyn Parts,
        offsets: Option<&InputPart>,
        mut output: impl Output<Op::Out>,
    ) -> Result<(), Error> {
        let (inputs, outputs) = (input.parts(), output_parts(&mut output));
        let operands = Operands { inputs: &inputs, offsets, outputs: &outputs };
        self.check(operands)?;
        if let Some((stream, ready)) = self.device.gpu.as_ref().zip(self.ready.as_ref()) {
            // SAFETY: the types are this one's parameters, and all else has been checked.
            return unsafe {
                ready.launch(stream, &OperatorInfo::of::<T, Op>(), std::ptr::from_ref(op).cast(), operands)
            };
        }
        let over =
            offsets.map(Over::Segments).or(self.axes.as_deref().map(Over::Axes)).unwrap_or(Over::Everything);
        drop(outputs);
        self.device.run_into(op, input, over, output)
    }

    fn check(&self, operands: Operands) -> Result<(), Error> {
        let read = operands.inputs.iter().chain(operands.offsets).map(|part| part.memory);
        let mut memories = read.chain(operands.outputs.iter().map(|part| part.memory));
        memories.try_for_each(|memory| self.device.check_owns(memory))?;
        self.form.difference(operands).map_or(Ok(()), |what| Err(Error::NotAsPrepared { what }))
    }
}

impl<T, Op> fmt::Debug for Prepared<T, Op> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = formatter.debug_struct("Prepared");
        fields.field("device", &self.device).field("shape", &self.form.shape()).finish_non_exhaustive()
    }
}
