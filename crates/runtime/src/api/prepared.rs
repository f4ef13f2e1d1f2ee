//! Reductions that are planned and compiled ahead.

use std::any::TypeId;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use redop::{DeviceValue, Reduction};

use super::device::Device;
use super::run::Erased;
use crate::array::{Input, InputPart, Output, OutputPart, input_parts, output_parts};
use crate::call::{Form, Operands, Operator, Over, ScanRequest};
use crate::error::Error;
use crate::gpu::Ready;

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
    call: PreparedCall,
    types: PhantomData<fn(Op, T)>,
}

/// A [`Prepared`] without the operator's type, which it checks at each launch instead.
///
/// An operator that has a table borrows that table's buffer, and so does every type that names the operator's. This
/// does not, so the buffer can be written between launches.
pub struct PreparedCall {
    device: Device,
    /// Of the operator and its elements.
    operator: TypeId,
    /// None on the CPU.
    ready: Option<Arc<Ready>>,
    asked: Asked,
    form: Form,
}

/// An [`Over`] that borrows nothing. Each launch brings its own offsets.
enum Asked {
    EverythingOrSegments,
    Axes(Vec<usize>),
    AxesThenMap(Vec<usize>),
    Map,
    Scan(ScanRequest),
}

impl Device {
    /// Plans and compiles [`reduce_into`](Self::reduce_into), and returns it ready for [`Prepared::launch`]. Nothing
    /// is read or written yet. It fails as that call would before it runs.
    pub fn prepare<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: I,
        output: impl Output<Op::Out>,
    ) -> Result<Prepared<I::Item, Op>, Error> {
        Prepared::new(self, op, &input, Over::Everything, output)
    }

    /// Returns [`reduce_axes_into`](Self::reduce_axes_into) ready for [`Prepared::launch`]. It fails as that call
    /// would before it runs.
    pub fn prepare_axes<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: I,
        axes: &[usize],
        output: impl Output<Op::Out>,
    ) -> Result<Prepared<I::Item, Op>, Error> {
        Prepared::new(self, op, &input, Over::Axes(axes), output)
    }

    /// Returns [`reduce_segments_into`](Self::reduce_segments_into) ready for [`Prepared::launch_segments`], with any
    /// offsets that are as many. It fails as that call would before it runs.
    pub fn prepare_segments<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: I,
        offsets: impl Input<Item = u64>,
        output: impl Output<Op::Out>,
    ) -> Result<Prepared<I::Item, Op>, Error> {
        Prepared::new(self, op, &input, Over::Segments(&input_parts(&offsets)[0]), output)
    }
}

impl<T: DeviceValue, Op: Reduction<T>> Prepared<T, Op> {
    fn new(
        device: &Device,
        op: &Op,
        input: &impl Input<Item = T>,
        over: Over,
        mut output: impl Output<Op::Out>,
    ) -> Result<Self, Error> {
        let operator = Operator::new::<T, Op>(op);
        let call =
            PreparedCall::new(device, &operator, &input_parts(input), over, &output_parts(&mut output))?;
        Ok(Self { call, types: PhantomData })
    }

    /// Queues the reduction.
    ///
    /// It fails with [`Error::NotAsPrepared`] if it was prepared for segments, or the arrays differ from the prepared
    /// ones in kind, shape, strides or alignment. Otherwise it fails [as any call can](crate::Device#errors).
    pub fn launch(
        &self,
        op: &Op,
        input: impl Input<Item = T>,
        output: impl Output<Op::Out>,
    ) -> Result<(), Error> {
        self.call.launch(op, input, output)
    }

    /// Queues a reduction of segments. It fails as [`launch`](Self::launch) does, and with [`Error::NotAsPrepared`]
    /// unless it was prepared for as many segments. Bad offsets are a fault, as in [`Device::reduce_segments`].
    pub fn launch_segments(
        &self,
        op: &Op,
        input: impl Input<Item = T>,
        offsets: impl Input<Item = u64>,
        output: impl Output<Op::Out>,
    ) -> Result<(), Error> {
        self.call.launch_segments(op, input, offsets, output)
    }

    /// Returns the same call, in a form that borrows nothing of the operator's.
    pub fn untyped(self) -> PreparedCall {
        self.call
    }
}

impl PreparedCall {
    pub(super) fn new(
        device: &Device,
        operator: &Operator,
        inputs: &[InputPart],
        over: Over,
        outputs: &[OutputPart],
    ) -> Result<Self, Error> {
        let call = device.check(&operator.info, inputs, over)?;
        Ok(Self {
            device: device.clone(),
            operator: operator.info.id,
            ready: device.make_ready(operator, &call, outputs)?,
            asked: match over {
                Over::Everything | Over::Segments(_) => Asked::EverythingOrSegments,
                Over::Axes(axes) => Asked::Axes(axes.into()),
                Over::AxesThenMap(axes) => Asked::AxesThenMap(axes.into()),
                Over::Map => Asked::Map,
                Over::Scan(request, _) => Asked::Scan(request),
                Over::Grouped(_) => unreachable!("such a call has no prepared form"),
            },
            form: Form::of(&call, outputs),
        })
    }

    /// Queues the reduction.
    ///
    /// It fails with [`Error::NotAsPrepared`] if the kind of call or the operator's type is not the prepared one, or
    /// the arrays differ from the prepared ones in kind, shape, strides or alignment. Otherwise it fails [as any call
    /// can](crate::Device#errors). Each `closure!` in the source has a type of its own, so make the operator in one
    /// function.
    pub fn launch<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: I,
        mut output: impl Output<Op::Out>,
    ) -> Result<(), Error> {
        let (inputs, outputs) = (input_parts(&input), output_parts(&mut output));
        let operands = Operands { inputs: &inputs, side: None, others: &[], outputs: &outputs };
        // SAFETY: `Input` and `Output` are sealed, and describe the operator's types.
        unsafe { self.run(&Erased::new::<I::Item, Op>(op), operands) }
    }

    /// Queues a reduction of segments. It fails as [`launch`](Self::launch) does, and with [`Error::NotAsPrepared`]
    /// unless it was prepared for as many segments. Bad offsets are a fault, as in [`Device::reduce_segments`].
    pub fn launch_segments<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: I,
        offsets: impl Input<Item = u64>,
        mut output: impl Output<Op::Out>,
    ) -> Result<(), Error> {
        let (inputs, offsets, outputs) =
            (input_parts(&input), input_parts(&offsets), output_parts(&mut output));
        let operands = Operands { inputs: &inputs, side: offsets.first(), others: &[], outputs: &outputs };
        // SAFETY: as in `launch`.
        unsafe { self.run(&Erased::new::<I::Item, Op>(op), operands) }
    }

    /// # Safety
    ///
    /// The inputs must make the operator's elements, any side input must have the prepared type, and the
    /// outputs must take its results.
    pub(super) unsafe fn run(&self, op: &Erased, operands: Operands) -> Result<(), Error> {
        operands.accesses().try_for_each(|access| self.device.check_owns(access.memory))?;
        let other_type = (op.operator.info.id != self.operator).then_some("type of operator and element");
        let other_kind = (op.code.scans() != self.scan().is_some()).then_some("kind of call");
        if let Some(what) = other_type.or(other_kind).or_else(|| self.form.difference(operands)) {
            return Err(Error::NotAsPrepared { what });
        }
        if let Some(ready) = &self.ready {
            // SAFETY: as the caller promises, and all else has been checked.
            return unsafe { ready.launch(&op.operator, operands) };
        }
        let over = match &self.asked {
            Asked::EverythingOrSegments => operands.side.map_or(Over::Everything, Over::Segments),
            Asked::Axes(axes) => Over::Axes(axes),
            Asked::AxesThenMap(axes) => Over::AxesThenMap(axes),
            Asked::Map => Over::Map,
            Asked::Scan(request) => Over::Scan(*request, operands.side),
        };
        // SAFETY: as the caller promises.
        unsafe { self.device.run_parts(op, operands.inputs, over, operands.outputs) }
    }

    pub(super) fn scan(&self) -> Option<ScanRequest> {
        if let Asked::Scan(request) = self.asked { Some(request) } else { None }
    }

    fn describe(&self, name: &str, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = formatter.debug_struct(name);
        fields.field("device", &self.device).field("shape", &self.form.shape()).finish_non_exhaustive()
    }
}

impl<T, Op> fmt::Debug for Prepared<T, Op> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.call.describe("Prepared", formatter)
    }
}

impl fmt::Debug for PreparedCall {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.describe("PreparedCall", formatter)
    }
}
