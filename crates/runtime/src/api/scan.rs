//! The calls that give a result for every prefix.

use redop::__private::{CarryLayout, OperatorInfo};
use redop::Reduction;
use redop::ops::PartialResult;

use super::device::Device;
use super::run::Erased;
use crate::array::{
    Buffer, Discard, InPlace, Input, InputPart, Integer, IntegerType, Output, OutputPart, View,
    in_place_parts, input_parts, mapped_parts, results_and_mapped_parts,
};
use crate::call::{Along, Over, Scan, ScanRequest};
use crate::error::Error;
use crate::plan::Plan;

pub(super) fn everything(scan: Scan) -> Over<'static> {
    Over::Scan(ScanRequest::new(scan, Along::Everything), None)
}

pub(super) fn along_axis(axis: usize, scan: Scan) -> Over<'static> {
    Over::Scan(ScanRequest::new(scan, Along::Axis(axis)), None)
}

pub(super) fn in_segments<'a, O: Integer>(offsets: &'a [InputPart], scan: Scan) -> Over<'a> {
    Over::Scan(ScanRequest::new(scan, Along::Segments(IntegerType::of::<O>())), offsets.first())
}

pub(super) fn carrying<'a>(
    along: Along,
    scan: Scan,
    layout: CarryLayout,
    from: Option<&'a InputPart>,
) -> Over<'a> {
    Over::Scan(ScanRequest { scan, along, carry: Some(layout) }, from)
}

impl Device {
    /// Queues a scan of every element, in row-major order, and returns a new buffer with a result for each. Result
    /// `i` is what [`reduce`](Self::reduce) gives for the prefix that `scan` names, and under
    /// [`Order::Pairwise`](crate::Order::Pairwise) has its very bits.
    ///
    /// It fails [as any call can](crate::Device#errors).
    ///
    /// ```
    /// use redop::ops::{Max, Sum};
    /// use redop_runtime::{Device, Scan};
    ///
    /// let device = Device::best()?;
    /// let x = device.upload(&[2i32, 7, 1, 8])?;
    /// assert_eq!(device.scan(&Max, &x, Scan::inclusive())?.to_vec()?, [2, 7, 7, 8]);
    /// assert_eq!(device.scan(&Sum, &x, Scan::exclusive())?.to_vec()?, [0, 2, 9, 10]);
    /// # Ok::<(), redop_runtime::Error>(())
    /// ```
    pub fn scan<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: I,
        scan: Scan,
    ) -> Result<Buffer<Op::Out>, Error> {
        self.scan_into_new(op, &input, everything(scan))
    }

    /// [`scan`](Self::scan), into an output that the caller has. It fails as that does, or if the output does not
    /// have exactly one place for each element.
    pub fn scan_into<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: I,
        scan: Scan,
        output: impl Output<Op::Out>,
    ) -> Result<(), Error> {
        self.scan_over(op, &input, everything(scan), output)
    }

    /// [`scan`](Self::scan), with each result replacing its element. It fails as that does. After a fault, the
    /// elements are valid but meaningless.
    pub fn scan_in_place<D: InPlace, Op: Reduction<D::Item, Out = D::Replacement>>(
        &self,
        op: &Op,
        data: D,
        scan: Scan,
    ) -> Result<(), Error> {
        self.scan_over_in_place(op, data, everything(scan))
    }

    /// Queues a scan of each row along `axis`, and returns a new buffer of the results, row-major in the input's
    /// shape.
    ///
    /// It fails with [`Error::NoSuchAxis`] for a bad axis, and [as any call can](crate::Device#errors).
    pub fn scan_axis<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: I,
        axis: usize,
        scan: Scan,
    ) -> Result<Buffer<Op::Out>, Error> {
        self.scan_into_new(op, &input, along_axis(axis, scan))
    }

    /// [`scan_axis`](Self::scan_axis), into an output that the caller has. It fails as that does, or if the output
    /// does not have exactly one place for each element.
    pub fn scan_axis_into<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: I,
        axis: usize,
        scan: Scan,
        output: impl Output<Op::Out>,
    ) -> Result<(), Error> {
        self.scan_over(op, &input, along_axis(axis, scan), output)
    }

    /// [`scan_axis`](Self::scan_axis), with each result replacing its element. It fails as that does.
    pub fn scan_axis_in_place<D: InPlace, Op: Reduction<D::Item, Out = D::Replacement>>(
        &self,
        op: &Op,
        data: D,
        axis: usize,
        scan: Scan,
    ) -> Result<(), Error> {
        self.scan_over_in_place(op, data, along_axis(axis, scan))
    }

    /// Queues a scan of each segment `offsets[i]..offsets[i + 1]` of the input's row-major elements, and returns a
    /// new buffer with a result for each element. One that is in no segment gets the result for no elements.
    ///
    /// It fails with [`Error::BadOffsetsLayout`] if the offsets are empty or not contiguous in memory, and [as any
    /// call can](crate::Device#errors). Offsets that decrease or pass the end are the fault [`Error::BadOffsets`],
    /// and negative ones [`Error::NegativeOffset`]. A GPU reports those when the results are read.
    pub fn scan_segments<I: Input, Op: Reduction<I::Item>, O: Integer>(
        &self,
        op: &Op,
        input: I,
        offsets: impl Input<Item = O>,
        scan: Scan,
    ) -> Result<Buffer<Op::Out>, Error> {
        self.scan_into_new(op, &input, in_segments::<O>(&input_parts(&offsets), scan))
    }

    /// [`scan_segments`](Self::scan_segments), into an output that the caller has. It fails as that does, or if the
    /// output does not have exactly one place for each element.
    pub fn scan_segments_into<I: Input, Op: Reduction<I::Item>, O: Integer>(
        &self,
        op: &Op,
        input: I,
        offsets: impl Input<Item = O>,
        scan: Scan,
        output: impl Output<Op::Out>,
    ) -> Result<(), Error> {
        self.scan_over(op, &input, in_segments::<O>(&input_parts(&offsets), scan), output)
    }

    /// [`scan_segments`](Self::scan_segments), with each result replacing its element. It fails as that does.
    pub fn scan_segments_in_place<D: InPlace, Op: Reduction<D::Item, Out = D::Replacement>, O: Integer>(
        &self,
        op: &Op,
        data: D,
        offsets: impl Input<Item = O>,
        scan: Scan,
    ) -> Result<(), Error> {
        self.scan_over_in_place(op, data, in_segments::<O>(&input_parts(&offsets), scan))
    }

    /// [`scan_into`](Self::scan_into) for one chunk of a longer sequence. It goes on from `carry`, which stands for
    /// all earlier elements, and stores in `last` the carry for the next chunk. Indices and counts go on too. The
    /// first chunk has no carry, and the last one may [`Discard`] its own.
    ///
    /// It fails as that call does, with [`Error::WrongCarries`] unless `carry` has one value, and with
    /// [`Error::WrongOutputLength`] unless `last` has one place.
    ///
    /// ```
    /// use redop::ops::Mean;
    /// use redop_runtime::{Device, Discard, Scan};
    ///
    /// let device = Device::best()?;
    /// let (x, mut means, mut carry) = (device.upload(&[1.0f32, 3.0, 8.0, 4.0])?, device.zeros(4)?, device.zeros(1)?);
    /// let scan = Scan::inclusive();
    /// device.scan_from(&Mean, x.slice(..2)?, scan, None, means.slice_mut(..2)?, &mut carry)?;
    /// device.scan_from(&Mean, x.slice(2..)?, scan, Some(carry.slice(..)?), means.slice_mut(2..)?, Discard)?;
    /// assert_eq!(means.to_vec()?, [1.0, 2.0, 4.0, 4.0]);
    /// # Ok::<(), redop_runtime::Error>(())
    /// ```
    pub fn scan_from<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: I,
        scan: Scan,
        carry: Option<View<PartialResult<I::Item, Op>>>,
        output: impl Output<Op::Out>,
        last: impl Output<PartialResult<I::Item, Op>>,
    ) -> Result<(), Error> {
        self.scan_carrying(op, &input, (Along::Everything, scan), carry, output, last)
    }

    /// [`scan_from`](Self::scan_from) for each row along `axis`. Each row has a carry, and they are row-major over
    /// the other axes.
    ///
    /// It fails as [`scan_axis_into`](Self::scan_axis_into) does, with [`Error::WrongCarries`] unless `carries` is
    /// contiguous and has one value for each row, and if `last` does not have one place for each.
    #[allow(clippy::too_many_arguments, reason = "it has those of `scan_from`, and the axis")]
    pub fn scan_axis_from<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: I,
        axis: usize,
        scan: Scan,
        carries: Option<View<PartialResult<I::Item, Op>>>,
        output: impl Output<Op::Out>,
        last: impl Output<PartialResult<I::Item, Op>>,
    ) -> Result<(), Error> {
        self.scan_carrying(op, &input, (Along::Axis(axis), scan), carries, output, last)
    }

    /// Returns how [`scan_axis`](Self::scan_axis) would run, which prints as one line. It fails as
    /// [`plan`](Self::plan) does.
    pub fn plan_scan<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: I,
        axis: usize,
        scan: Scan,
    ) -> Result<Plan, Error> {
        let _ = op;
        let (operator, inputs) = (OperatorInfo::of::<I::Item, Op>(), input_parts(&input));
        let call = self.check(&operator, &inputs, along_axis(axis, scan))?;
        let outputs = [OutputPart::imaginary_mapped(operator.out_size)];
        Ok(self.plan_of(&call, &outputs))
    }

    fn scan_over<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: &I,
        over: Over,
        mut output: impl Output<Op::Out>,
    ) -> Result<(), Error> {
        let op = Erased::scanning::<I::Item, Op>(op);
        // SAFETY: `Input`, `Output` and `Integer` are sealed, and describe the operator's and the offsets' types.
        unsafe { self.run_parts(&op, &input_parts(input), over, &mapped_parts(&mut output)) }
    }

    fn scan_over_in_place<D: InPlace, Op: Reduction<D::Item, Out = D::Replacement>>(
        &self,
        op: &Op,
        mut data: D,
        over: Over,
    ) -> Result<(), Error> {
        let mut last = Discard;
        let (inputs, outputs) = in_place_parts::<_, (), _>(&mut data, &mut last);
        // SAFETY: `InPlace` and `Integer` are sealed, and describe the operator's and the offsets' types.
        unsafe { self.run_parts(&Erased::scanning::<D::Item, Op>(op), &inputs, over, &outputs) }
    }

    fn scan_carrying<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: &I,
        (along, scan): (Along, Scan),
        carries: Option<View<PartialResult<I::Item, Op>>>,
        mut output: impl Output<Op::Out>,
        mut last: impl Output<PartialResult<I::Item, Op>>,
    ) -> Result<(), Error> {
        let (carries, outputs) =
            (carries.as_ref().map(input_parts), results_and_mapped_parts(&mut last, &mut output));
        let over =
            carrying(along, scan, CarryLayout::of::<I::Item, Op>(), carries.as_ref().map(|parts| &parts[0]));
        // SAFETY: `Input` and `Output` are sealed, and describe the operator's types. The carries have that layout.
        unsafe { self.run_parts(&Erased::scanning::<I::Item, Op>(op), &input_parts(input), over, &outputs) }
    }
}
