//! Scans that are planned and compiled ahead.

use redop::__private::CarryLayout;
use redop::Reduction;
use redop::ops::PartialResult;

use super::device::Device;
use super::prepared::PreparedCall;
use super::run::Erased;
use super::scan::{along_axis, carrying, everything, in_segments};
use crate::array::{
    Discard, InPlace, Input, InputPart, Integer, IntegerType, Output, OutputPart, View, in_place_parts,
    input_parts, mapped_parts, results_and_mapped_parts,
};
use crate::call::{Along, Operands, Operator, Over, Scan};
use crate::error::Error;

impl Device {
    /// Plans and compiles [`scan_into`](Self::scan_into), and returns it ready for [`PreparedCall::launch_scan`].
    /// Nothing is read or written yet. It fails as that call would before it runs.
    pub fn prepare_scan<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: I,
        scan: Scan,
        output: impl Output<Op::Out>,
    ) -> Result<PreparedCall, Error> {
        self.prepare_scan_over(op, &input, everything(scan), output)
    }

    /// Returns [`scan_axis_into`](Self::scan_axis_into) ready for [`PreparedCall::launch_scan`]. It fails as that
    /// call would before it runs.
    pub fn prepare_scan_axis<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: I,
        axis: usize,
        scan: Scan,
        output: impl Output<Op::Out>,
    ) -> Result<PreparedCall, Error> {
        self.prepare_scan_over(op, &input, along_axis(axis, scan), output)
    }

    /// Returns [`scan_segments_into`](Self::scan_segments_into) ready for [`PreparedCall::launch_scan_segments`],
    /// with any offsets that are as many and of the same type. It fails as that call would before it runs.
    pub fn prepare_scan_segments<I: Input, Op: Reduction<I::Item>, O: Integer>(
        &self,
        op: &Op,
        input: I,
        offsets: impl Input<Item = O>,
        scan: Scan,
        output: impl Output<Op::Out>,
    ) -> Result<PreparedCall, Error> {
        self.prepare_scan_over(op, &input, in_segments::<O>(&input_parts(&offsets), scan), output)
    }

    /// Returns [`scan_axis_in_place`](Self::scan_axis_in_place) ready for [`PreparedCall::launch_scan_in_place`]. It
    /// fails as that call would before it runs.
    pub fn prepare_scan_axis_in_place<D: InPlace, Op: Reduction<D::Item, Out = D::Replacement>>(
        &self,
        op: &Op,
        mut data: D,
        axis: usize,
        scan: Scan,
    ) -> Result<PreparedCall, Error> {
        let mut last = Discard;
        let (inputs, outputs) = in_place_parts::<_, (), _>(&mut data, &mut last);
        PreparedCall::new(self, &Operator::new::<D::Item, Op>(op), &inputs, along_axis(axis, scan), &outputs)
    }

    /// Returns [`scan_axis_from`](Self::scan_axis_from) ready for [`PreparedCall::launch_scan_from`]. It fails as
    /// that call would before it runs.
    #[allow(clippy::too_many_arguments, reason = "it has those of the call")]
    pub fn prepare_scan_axis_from<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: I,
        axis: usize,
        scan: Scan,
        carries: View<PartialResult<I::Item, Op>>,
        mut output: impl Output<Op::Out>,
        mut last: impl Output<PartialResult<I::Item, Op>>,
    ) -> Result<PreparedCall, Error> {
        let (carries, outputs) = (input_parts(&carries), results_and_mapped_parts(&mut last, &mut output));
        let over = carrying(Along::Axis(axis), scan, CarryLayout::of::<I::Item, Op>(), carries.first());
        PreparedCall::new(self, &Operator::new::<I::Item, Op>(op), &input_parts(&input), over, &outputs)
    }

    fn prepare_scan_over<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: &I,
        over: Over,
        mut output: impl Output<Op::Out>,
    ) -> Result<PreparedCall, Error> {
        let operator = Operator::new::<I::Item, Op>(op);
        PreparedCall::new(self, &operator, &input_parts(input), over, &mapped_parts(&mut output))
    }
}

impl PreparedCall {
    /// Queues a scan of every element, or along the axis that it was prepared for. It fails as
    /// [`launch_map`](Self::launch_map) does.
    pub fn launch_scan<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: I,
        mut output: impl Output<Op::Out>,
    ) -> Result<(), Error> {
        let op = Erased::scanning::<I::Item, Op>(op);
        // SAFETY: `Input` and `Output` are sealed, and describe the operator's types.
        unsafe { self.run_scan(&op, &input_parts(&input), (None, None), &mapped_parts(&mut output)) }
    }

    /// Queues a scan in place. It fails as [`launch_map`](Self::launch_map) does.
    pub fn launch_scan_in_place<D: InPlace, Op: Reduction<D::Item, Out = D::Replacement>>(
        &self,
        op: &Op,
        mut data: D,
    ) -> Result<(), Error> {
        let mut last = Discard;
        let (inputs, outputs) = in_place_parts::<_, (), _>(&mut data, &mut last);
        // SAFETY: `InPlace` is sealed, and describes the operator's types.
        unsafe { self.run_scan(&Erased::scanning::<D::Item, Op>(op), &inputs, (None, None), &outputs) }
    }

    /// Queues a scan of segments. It fails as [`launch_map`](Self::launch_map) does, and with
    /// [`Error::NotAsPrepared`] unless the offsets have the prepared number and type. Bad offsets are a fault, as in
    /// [`Device::scan_segments`].
    pub fn launch_scan_segments<I: Input, Op: Reduction<I::Item>, O: Integer>(
        &self,
        op: &Op,
        input: I,
        offsets: impl Input<Item = O>,
        mut output: impl Output<Op::Out>,
    ) -> Result<(), Error> {
        let (op, offsets) = (Erased::scanning::<I::Item, Op>(op), input_parts(&offsets));
        let side = (offsets.first(), Some(IntegerType::of::<O>()));
        // SAFETY: `Input`, `Output` and `Integer` are sealed, and describe the operator's and the offsets' types.
        unsafe { self.run_scan(&op, &input_parts(&input), side, &mapped_parts(&mut output)) }
    }

    /// Queues a scan from carries. It fails as [`launch_map`](Self::launch_map) does, and with
    /// [`Error::NotAsPrepared`] unless the carries have the prepared shape and strides.
    pub fn launch_scan_from<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: I,
        carries: View<PartialResult<I::Item, Op>>,
        mut output: impl Output<Op::Out>,
        mut last: impl Output<PartialResult<I::Item, Op>>,
    ) -> Result<(), Error> {
        let (op, carries) = (Erased::scanning::<I::Item, Op>(op), input_parts(&carries));
        let outputs = results_and_mapped_parts(&mut last, &mut output);
        // SAFETY: `Input` and `Output` are sealed, and describe the operator's types.
        unsafe { self.run_scan(&op, &input_parts(&input), (carries.first(), None), &outputs) }
    }

    /// # Safety
    ///
    /// As for [`run`](Self::run). Any side input must be offsets of the type given, or else the operator's carries.
    unsafe fn run_scan(
        &self,
        op: &Erased,
        inputs: &[InputPart],
        (side, offset_type): (Option<&InputPart>, Option<IntegerType>),
        outputs: &[OutputPart],
    ) -> Result<(), Error> {
        if self.scan().is_some_and(|request| request.offset_type() != offset_type) {
            return Err(Error::NotAsPrepared { what: "type of offsets" });
        }
        // SAFETY: as the caller promises, and it was prepared for the same type of side input.
        unsafe { self.run(op, Operands { inputs, side, others: &[], outputs }) }
    }
}
