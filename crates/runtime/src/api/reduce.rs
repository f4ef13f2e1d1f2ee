//! The reductions that a device offers.

use redop::__private::OperatorInfo;
use redop::Reduction;

use super::device::Device;
use crate::array::{Buffer, Input, Output, input_parts};
use crate::call::Over;
use crate::error::Error;
use crate::plan::Plan;

impl Device {
    /// Reduces every element, in row-major order, then waits and returns the result. No elements give
    /// `finish(identity(), 0)`.
    ///
    /// It fails [as any call can](crate::Device#errors). Since it waits, it returns any fault itself, and fails with
    /// [`Error::Capturing`] in a capture.
    pub fn reduce<I: Input, Op: Reduction<I::Item>>(&self, op: &Op, input: I) -> Result<Op::Out, Error> {
        Ok(self.run_into_new(op, &input, Over::Everything)?.to_vec()?[0])
    }

    /// Queues [`reduce`](Self::reduce), into an output of one result. It fails [as any call
    /// can](crate::Device#errors).
    pub fn reduce_into<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: I,
        output: impl Output<Op::Out>,
    ) -> Result<(), Error> {
        self.run_into(op, &input, Over::Everything, output)
    }

    /// Queues a reduction over `axes`, given in any order, and returns a new buffer of the results. They are
    /// row-major over the other axes, and an element's index is row-major over the reduced ones.
    ///
    /// It fails with [`Error::NoSuchAxis`] or [`Error::RepeatedAxis`] for a bad axis, and [as any call
    /// can](crate::Device#errors).
    pub fn reduce_axes<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: I,
        axes: &[usize],
    ) -> Result<Buffer<Op::Out>, Error> {
        self.run_into_new(op, &input, Over::Axes(axes))
    }

    /// [`reduce_axes`](Self::reduce_axes), into an output that the caller has. It fails as that does, or if the
    /// output does not have exactly one place for each result.
    pub fn reduce_axes_into<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: I,
        axes: &[usize],
        output: impl Output<Op::Out>,
    ) -> Result<(), Error> {
        self.run_into(op, &input, Over::Axes(axes), output)
    }

    /// Queues a reduction of each segment `offsets[i]..offsets[i + 1]` of the input's row-major elements, and returns
    /// a new buffer with a result for each. Indices count from the start of the segment.
    ///
    /// It fails with [`Error::BadOffsetsLayout`] if the offsets are empty or not contiguous in memory, and [as any
    /// call can](crate::Device#errors). Offsets that decrease or pass the end are the fault [`Error::BadOffsets`],
    /// which a GPU reports when the results are read.
    pub fn reduce_segments<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: I,
        offsets: impl Input<Item = u64>,
    ) -> Result<Buffer<Op::Out>, Error> {
        self.run_into_new(op, &input, Over::Segments(&input_parts(&offsets)[0]))
    }

    /// [`reduce_segments`](Self::reduce_segments), into an output that the caller has. It fails as that does, or if
    /// the output does not have exactly one place for each segment.
    pub fn reduce_segments_into<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: I,
        offsets: impl Input<Item = u64>,
        output: impl Output<Op::Out>,
    ) -> Result<(), Error> {
        self.run_into(op, &input, Over::Segments(&input_parts(&offsets)[0]), output)
    }

    /// Returns how [`reduce_axes`](Self::reduce_axes) would run, which prints as one line. Nothing is compiled or
    /// run, so it fails only where that call would refuse its input, its axes or the operator's types.
    pub fn plan<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: I,
        axes: &[usize],
    ) -> Result<Plan, Error> {
        let _ = op;
        let (operator, inputs) = (OperatorInfo::of::<I::Item, Op>(), input_parts(&input));
        let call = self.check(&operator, &inputs, Over::Axes(axes))?;
        Ok(self.plan_of(&call, &[]))
    }
}
