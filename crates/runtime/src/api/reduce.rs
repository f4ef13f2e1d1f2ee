//! The reductions that a device offers.

use redop::__private::OperatorInfo;
use redop::Reduction;

use super::device::Device;
use crate::array::{Buffer, Input, Output, input_parts};
use crate::call::Over;
use crate::error::Error;
use crate::plan::Plan;

impl Device {
    /// Reduces every element, in row-major order, and waits for the result.
    pub fn reduce<I: Input, Op: Reduction<I::Item>>(&self, op: &Op, input: I) -> Result<Op::Out, Error> {
        Ok(self.run_into_new(op, &input, Over::Everything)?.to_vec()?[0])
    }

    /// Queues [`reduce`](Self::reduce), into an output of one result.
    pub fn reduce_into<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: I,
        output: impl Output<Op::Out>,
    ) -> Result<(), Error> {
        self.run_into(op, &input, Over::Everything, output)
    }

    /// Queues a reduction over `axes`, given in any order. Results are row-major over the other axes, and an
    /// element's index is row-major over the reduced ones.
    pub fn reduce_axes<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: I,
        axes: &[usize],
    ) -> Result<Buffer<Op::Out>, Error> {
        self.run_into_new(op, &input, Over::Axes(axes))
    }

    /// [`reduce_axes`](Self::reduce_axes), into an output that the caller has.
    pub fn reduce_axes_into<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: I,
        axes: &[usize],
        output: impl Output<Op::Out>,
    ) -> Result<(), Error> {
        self.run_into(op, &input, Over::Axes(axes), output)
    }

    /// Queues a reduction of each segment `offsets[i]..offsets[i + 1]` of the input's row-major elements.
    /// Indices count from the start of the segment.
    ///
    /// A GPU checks the offsets as it goes, so bad ones are reported when the result is read.
    pub fn reduce_segments<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: I,
        offsets: impl Input<Item = u64>,
    ) -> Result<Buffer<Op::Out>, Error> {
        self.run_into_new(op, &input, Over::Segments(&input_parts(&offsets)[0]))
    }

    /// [`reduce_segments`](Self::reduce_segments), into an output that the caller has.
    pub fn reduce_segments_into<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: I,
        offsets: impl Input<Item = u64>,
        output: impl Output<Op::Out>,
    ) -> Result<(), Error> {
        self.run_into(op, &input, Over::Segments(&input_parts(&offsets)[0]), output)
    }

    /// How [`reduce_axes`](Self::reduce_axes) would run. It prints as one line.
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
