//! Maps that are planned and compiled ahead.

use redop::__private::{Map, ThenMap};
use redop::{DeviceFn, Reduction};

use super::device::Device;
use super::prepared::PreparedCall;
use super::run::Erased;
use crate::array::{
    Discard, InPlace, Input, Output, in_place_parts, input_parts, mapped_parts, results_and_mapped_parts,
};
use crate::call::{Operands, Operator, Over};
use crate::error::Error;

impl Device {
    /// Plans and compiles [`map_into`](Self::map_into), and returns it ready for [`PreparedCall::launch_map`].
    /// Nothing is read or written yet. It fails as that call would before it runs.
    pub fn prepare_map<I: Input, F: DeviceFn<I::Item>>(
        &self,
        f: &F,
        input: I,
        mut output: impl Output<F::Out>,
    ) -> Result<PreparedCall, Error> {
        let (op, inputs, outputs) = (Map(*f), input_parts(&input), mapped_parts(&mut output));
        PreparedCall::new(self, &Operator::mapping::<I::Item, _>(&op), &inputs, Over::Map, &outputs)
    }

    /// Returns [`map_in_place`](Self::map_in_place) ready for [`PreparedCall::launch_map_in_place`]. It fails as that
    /// call would before it runs.
    pub fn prepare_map_in_place<D: InPlace, F: DeviceFn<D::Item, Out = D::Replacement>>(
        &self,
        f: &F,
        mut data: D,
    ) -> Result<PreparedCall, Error> {
        let (op, mut results) = (Map(*f), Discard);
        let (inputs, outputs) = in_place_parts::<_, (), _>(&mut data, &mut results);
        PreparedCall::new(self, &Operator::mapping::<D::Item, _>(&op), &inputs, Over::Map, &outputs)
    }

    /// Returns [`reduce_then_map_into`](Self::reduce_then_map_into) ready for
    /// [`PreparedCall::launch_reduce_then_map`]. It fails as that call would before it runs.
    pub fn prepare_reduce_then_map<I: Input, Op: Reduction<I::Item>, F: DeviceFn<(I::Item, Op::Out)>>(
        &self,
        op: &Op,
        input: I,
        axes: &[usize],
        f: &F,
        mut results: impl Output<Op::Out>,
        mut mapped: impl Output<F::Out>,
    ) -> Result<PreparedCall, Error> {
        let (op, inputs) = (ThenMap(*op, *f), input_parts(&input));
        let outputs = results_and_mapped_parts(&mut results, &mut mapped);
        PreparedCall::new(
            self,
            &Operator::mapping::<I::Item, _>(&op),
            &inputs,
            Over::AxesThenMap(axes),
            &outputs,
        )
    }

    /// Returns [`reduce_then_map_in_place`](Self::reduce_then_map_in_place) ready for
    /// [`PreparedCall::launch_reduce_then_map_in_place`]. It fails as that call would before it runs.
    pub fn prepare_reduce_then_map_in_place<D, Op, F>(
        &self,
        op: &Op,
        mut data: D,
        axes: &[usize],
        f: &F,
        mut results: impl Output<Op::Out>,
    ) -> Result<PreparedCall, Error>
    where
        D: InPlace,
        Op: Reduction<D::Item>,
        F: DeviceFn<(D::Item, Op::Out), Out = D::Replacement>,
    {
        let (op, (inputs, outputs)) = (ThenMap(*op, *f), in_place_parts(&mut data, &mut results));
        PreparedCall::new(
            self,
            &Operator::mapping::<D::Item, _>(&op),
            &inputs,
            Over::AxesThenMap(axes),
            &outputs,
        )
    }
}

impl PreparedCall {
    /// Queues a map. It fails as [`launch`](Self::launch) does, and here the outputs too must be aligned to 16 bytes
    /// as the prepared ones were.
    pub fn launch_map<I: Input, F: DeviceFn<I::Item>>(
        &self,
        f: &F,
        input: I,
        mut output: impl Output<F::Out>,
    ) -> Result<(), Error> {
        let (op, inputs, outputs) = (Map(*f), input_parts(&input), mapped_parts(&mut output));
        let operands = Operands { inputs: &inputs, side: None, others: &[], outputs: &outputs };
        // SAFETY: `Input` and `Output` are sealed, and describe the function's types.
        unsafe { self.run(&Erased::mapping::<I::Item, _>(&op), operands) }
    }

    /// Queues a map in place. It fails as [`launch_map`](Self::launch_map) does.
    pub fn launch_map_in_place<D: InPlace, F: DeviceFn<D::Item, Out = D::Replacement>>(
        &self,
        f: &F,
        mut data: D,
    ) -> Result<(), Error> {
        let (op, mut results) = (Map(*f), Discard);
        let (inputs, outputs) = in_place_parts::<_, (), _>(&mut data, &mut results);
        let operands = Operands { inputs: &inputs, side: None, others: &[], outputs: &outputs };
        // SAFETY: `InPlace` is sealed, and describes the function's types.
        unsafe { self.run(&Erased::mapping::<D::Item, _>(&op), operands) }
    }

    /// Queues a reduction and then a map, over the axes that it was prepared for. It fails as
    /// [`launch_map`](Self::launch_map) does.
    pub fn launch_reduce_then_map<I: Input, Op: Reduction<I::Item>, F: DeviceFn<(I::Item, Op::Out)>>(
        &self,
        op: &Op,
        input: I,
        f: &F,
        mut results: impl Output<Op::Out>,
        mut mapped: impl Output<F::Out>,
    ) -> Result<(), Error> {
        let (op, inputs) = (ThenMap(*op, *f), input_parts(&input));
        let outputs = results_and_mapped_parts(&mut results, &mut mapped);
        let operands = Operands { inputs: &inputs, side: None, others: &[], outputs: &outputs };
        // SAFETY: `Input` and `Output` are sealed, and describe the operator's and the function's types.
        unsafe { self.run(&Erased::mapping::<I::Item, _>(&op), operands) }
    }

    /// Queues a reduction and then a map in place. It fails as [`launch_map`](Self::launch_map) does.
    pub fn launch_reduce_then_map_in_place<D, Op, F>(
        &self,
        op: &Op,
        mut data: D,
        f: &F,
        mut results: impl Output<Op::Out>,
    ) -> Result<(), Error>
    where
        D: InPlace,
        Op: Reduction<D::Item>,
        F: DeviceFn<(D::Item, Op::Out), Out = D::Replacement>,
    {
        let (op, (inputs, outputs)) = (ThenMap(*op, *f), in_place_parts(&mut data, &mut results));
        let operands = Operands { inputs: &inputs, side: None, others: &[], outputs: &outputs };
        // SAFETY: `InPlace` and `Output` are sealed, and describe the operator's and the function's types.
        unsafe { self.run(&Erased::mapping::<D::Item, _>(&op), operands) }
    }
}
