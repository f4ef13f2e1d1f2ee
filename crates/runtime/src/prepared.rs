//! Reductions that are planned and compiled ahead.

use std::fmt;
use std::marker::PhantomData;

use redop::__private::OperatorInfo;
use redop::{DeviceValue, Reduction};

use crate::call::Over;
use crate::gpu::{Operands, Ready};
use crate::input::{InputPart, Parts};
use crate::layout::Layout;
use crate::output::{OutputPart, Piece};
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
    ready: Option<Ready>,
    /// None for everything, or for segments.
    axes: Option<Vec<usize>>,
    inputs: Vec<InputForm>,
    offsets: Option<InputForm>,
    outputs: Vec<(usize, isize, Piece)>,
    types: PhantomData<fn(Op, T)>,
}

/// An input, apart from where it is.
struct InputForm {
    layout: Layout,
    /// Within an item, and then the size.
    place: (usize, usize),
    misalignment: u64,
}

fn misalignment(part: &InputPart) -> u64 {
    (part.memory.skew(part.bytes) + part.layout.offset as u64) * part.bytes as u64 % 16
}

impl InputForm {
    fn of(part: &InputPart) -> Self {
        Self {
            layout: part.layout.clone(),
            place: (part.offset, part.bytes),
            misalignment: misalignment(part),
        }
    }

    fn fits(&self, part: &InputPart) -> bool {
        self.layout.shape == part.layout.shape
            && self.layout.strides == part.layout.strides
            && self.place == (part.offset, part.bytes)
    }
}

fn output_form(part: &OutputPart) -> (usize, isize, Piece) {
    (part.len, part.stride, part.piece)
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
            inputs: inputs.iter().map(InputForm::of).collect(),
            offsets: call.offsets.map(InputForm::of),
            outputs: outputs.iter().map(output_form).collect(),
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

    fn check(&self, Operands { inputs, offsets, outputs }: Operands) -> Result<(), Error> {
        let memories = inputs
            .iter()
            .chain(offsets)
            .map(|part| part.memory)
            .chain(outputs.iter().map(|part| part.memory));
        memories.into_iter().try_for_each(|memory| self.device.check_owns(memory))?;
        let pairs = || self.inputs.iter().zip(inputs);
        let what = if self.inputs.len() != inputs.len() || !pairs().all(|(form, part)| form.fits(part)) {
            "shape and strides"
        } else if pairs().any(|(form, part)| form.misalignment != misalignment(part)) {
            "alignment"
        } else if self.offsets.is_some() != offsets.is_some()
            || self.offsets.iter().zip(offsets).any(|(form, part)| !form.fits(part))
        {
            "number of segments"
        } else if !outputs.iter().map(output_form).eq(self.outputs.iter().copied()) {
            "kind and length of output"
        } else {
            return Ok(());
        };
        Err(Error::NotAsPrepared { what })
    }
}

impl<T, Op> fmt::Debug for Prepared<T, Op> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = formatter.debug_struct("Prepared");
        fields
            .field("device", &self.device)
            .field("shape", &self.inputs[0].layout.shape)
            .finish_non_exhaustive()
    }
}
