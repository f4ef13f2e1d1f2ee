//! The calls that give a value for each element.

use redop::__private::{Map, OperatorInfo, ThenMap};
use redop::{DeviceFn, Reduction};

use super::device::Device;
use super::run::Erased;
use crate::array::{
    Buffer, Discard, InPlace, Input, Output, OutputPart, in_place_parts, input_parts, mapped_parts,
    results_and_mapped_parts,
};
use crate::call::Over;
use crate::error::Error;
use crate::plan::Plan;

impl Device {
    /// Queues `f(x)` for each element `x`, and returns a new buffer of the values, row-major in the input's shape. It
    /// fails [as any call can](crate::Device#errors).
    pub fn map<I: Input, F: DeviceFn<I::Item>>(&self, f: &F, input: I) -> Result<Buffer<F::Out>, Error> {
        self.map_into_new(&Map(*f), &input, Over::Map)
    }

    /// [`map`](Self::map), into an output that the caller has. It fails as that does, or if the output does not have
    /// exactly one place for each element.
    pub fn map_into<I: Input, F: DeviceFn<I::Item>>(
        &self,
        f: &F,
        input: I,
        mut output: impl Output<F::Out>,
    ) -> Result<(), Error> {
        let (op, inputs, outputs) = (Map(*f), input_parts(&input), mapped_parts(&mut output));
        // SAFETY: `Input` and `Output` are sealed, and describe the function's types.
        unsafe { self.run_parts(&Erased::mapping::<I::Item, _>(&op), &inputs, Over::Map, &outputs) }
    }

    /// [`map`](Self::map), with each value replacing the element that it came from. It fails as that does. After a
    /// panic in `f`, the elements are a mix of old and new.
    pub fn map_in_place<D: InPlace, F: DeviceFn<D::Item, Out = D::Replacement>>(
        &self,
        f: &F,
        mut data: D,
    ) -> Result<(), Error> {
        let (op, mut results) = (Map(*f), Discard);
        let (inputs, outputs) = in_place_parts::<_, (), _>(&mut data, &mut results);
        // SAFETY: `InPlace` is sealed, and describes the function's types.
        unsafe { self.run_parts(&Erased::mapping::<D::Item, _>(&op), &inputs, Over::Map, &outputs) }
    }

    /// Queues `f((x, r))` for each element `x`, where `r` is what [`reduce_axes`](Self::reduce_axes) gives for its
    /// row. It returns a new buffer of the values, row-major in the input's shape.
    ///
    /// It fails with [`Error::NoSuchAxis`] or [`Error::RepeatedAxis`] for a bad axis, and [as any call
    /// can](crate::Device#errors).
    ///
    /// ```
    /// use redop::{closure, ops::LogSumExp};
    ///
    /// let device = redop_runtime::Device::best()?;
    /// let logits = device.upload(&[0.0f32, f32::NEG_INFINITY, 7.0, 7.0])?;
    /// let softmax = closure!(|x: f32, total: f32| (x - total).exp());
    /// let shares = device.reduce_then_map(&LogSumExp, logits.view(&[2, 2])?, &[1], &softmax)?.to_vec()?;
    /// assert!(shares[..2] == [1.0, 0.0] && (shares[2] - 0.5).abs() < 1e-6);
    /// # Ok::<(), redop_runtime::Error>(())
    /// ```
    pub fn reduce_then_map<I: Input, Op: Reduction<I::Item>, F: DeviceFn<(I::Item, Op::Out)>>(
        &self,
        op: &Op,
        input: I,
        axes: &[usize],
        f: &F,
    ) -> Result<Buffer<F::Out>, Error> {
        self.map_into_new(&ThenMap(*op, *f), &input, Over::AxesThenMap(axes))
    }

    /// [`reduce_then_map`](Self::reduce_then_map), into outputs that the caller has: one for the rows' results, which
    /// may be [`Discard`], and one for the mapped elements. Rows with no elements still get their result.
    ///
    /// It fails as that does, or unless `results` has exactly one place for each row, and `mapped` for each element.
    pub fn reduce_then_map_into<I: Input, Op: Reduction<I::Item>, F: DeviceFn<(I::Item, Op::Out)>>(
        &self,
        op: &Op,
        input: I,
        axes: &[usize],
        f: &F,
        mut results: impl Output<Op::Out>,
        mut mapped: impl Output<F::Out>,
    ) -> Result<(), Error> {
        let (op, inputs) = (ThenMap(*op, *f), input_parts(&input));
        let outputs = results_and_mapped_parts(&mut results, &mut mapped);
        // SAFETY: `Input` and `Output` are sealed, and describe the operator's and the function's types.
        unsafe {
            self.run_parts(&Erased::mapping::<I::Item, _>(&op), &inputs, Over::AxesThenMap(axes), &outputs)
        }
    }

    /// [`reduce_then_map_into`](Self::reduce_then_map_into), with each value replacing the element that it came from.
    /// It fails as that does. After a panic, the elements are a mix of old and new.
    pub fn reduce_then_map_in_place<D, Op, F>(
        &self,
        op: &Op,
        mut data: D,
        axes: &[usize],
        f: &F,
        mut results: impl Output<Op::Out>,
    ) -> Result<(), Error>
    where
        D: InPlace,
        Op: Reduction<D::Item>,
        F: DeviceFn<(D::Item, Op::Out), Out = D::Replacement>,
    {
        let (op, (inputs, outputs)) = (ThenMap(*op, *f), in_place_parts(&mut data, &mut results));
        // SAFETY: `InPlace` and `Output` are sealed, and describe the operator's and the function's types.
        unsafe {
            self.run_parts(&Erased::mapping::<D::Item, _>(&op), &inputs, Over::AxesThenMap(axes), &outputs)
        }
    }

    /// Returns how [`reduce_then_map`](Self::reduce_then_map) would run, which prints as one line. It fails as
    /// [`plan`](Self::plan) does.
    pub fn plan_reduce_then_map<I: Input, Op: Reduction<I::Item>, F: DeviceFn<(I::Item, Op::Out)>>(
        &self,
        op: &Op,
        input: I,
        axes: &[usize],
        f: &F,
    ) -> Result<Plan, Error> {
        let _ = (op, f);
        let (operator, inputs) = (OperatorInfo::of_map::<I::Item, ThenMap<Op, F>>(), input_parts(&input));
        let call = self.check(&operator, &inputs, Over::AxesThenMap(axes))?;
        let outputs = [OutputPart::imaginary_mapped(operator.mapped_size)];
        Ok(self.plan_of(&call, &outputs))
    }
}
