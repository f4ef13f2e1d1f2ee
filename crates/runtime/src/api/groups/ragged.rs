//! Rows of different lengths: segments along an axis, and separate arrays.

use redop::{DeviceFn, DeviceValue, Reduction, device_fn};

use crate::api::data::Same;
use crate::api::device::Device;
use crate::api::run::Erased;
use crate::array::{
    Buffer, Input, InputPart, Integer, IntegerType, Layout, Output, OutputPart, Single, View, input_parts,
    output_parts, shape_of,
};
use crate::call::{GroupRequest, Grouped, Over, count_segments};
use crate::error::Error;

/// How rows are cut into segments.
pub(super) struct Cut<'a> {
    /// With none, the whole input is one row.
    axis: Option<usize>,
    /// Of 64 bits.
    offsets: InputPart<'a>,
    are_signed: bool,
    /// The positions that the offsets cut, in place of the row's own.
    order: Option<InputPart<'a>>,
}

impl<'a> Cut<'a> {
    pub(super) fn of(axis: Option<usize>, offsets: &'a Buffer<u64>, order: Option<&'a Buffer<u32>>) -> Self {
        Self {
            axis,
            offsets: offsets.whole().part(),
            are_signed: false,
            order: order.map(|order| order.whole().part()),
        }
    }
}

#[derive(Clone, Copy, DeviceValue)]
struct SignExtended;

#[device_fn]
impl<O: Integer> DeviceFn<O> for SignExtended {
    type Out = u64;

    fn call(&self, offset: O) -> u64 {
        offset.convert()
    }
}

impl Device {
    /// Queues a reduction of each segment `offsets[i]..offsets[i + 1]` along `axis`. The results have the input's shape,
    /// with the segments in place of that axis. Indices count from the start of a segment.
    ///
    /// It fails if there is no such axis. Offsets must not be negative, decrease or pass the end of the axis, and a GPU
    /// reports that when the result is read.
    ///
    /// ```
    /// use redop::ops::Max;
    ///
    /// let device = redop_runtime::Device::best()?;
    /// let (tokens, sentences) = (device.upload(&[1, 9, 4, 2, 7, 7])?, device.upload(&[0i32, 2, 3])?);
    /// let pooled = device.reduce_segments_along(&Max, tokens.view(&[3, 2])?, 0, &sentences)?;
    /// assert_eq!(pooled.to_vec()?, [4, 9, 7, 7]);
    /// # Ok::<(), redop_runtime::Error>(())
    /// ```
    pub fn reduce_segments_along<I: Input, Op: Reduction<I::Item>, O: Integer>(
        &self,
        op: &Op,
        input: I,
        axis: usize,
        offsets: impl Single<Element = O>,
    ) -> Result<Buffer<Op::Out>, Error> {
        let segments = count_segments(&offsets.array().part())? as usize;
        let kept = shape_of(&input).into_iter().enumerate().filter(|(other, _)| *other != axis);
        let len = kept.fold(segments, |len, (_, size)| len.saturating_mul(size));
        input_parts(&input)[0].layout.axis_set(&[axis])?;
        // SAFETY: the call stores every result.
        unsafe {
            self.with_new(len, |results| self.reduce_segments_along_into(op, input, axis, offsets, results))
        }
    }

    /// [`reduce_segments_along`](Self::reduce_segments_along), into an output that the caller has. It also fails unless
    /// that has the results' shape, or as many places in one dimension.
    pub fn reduce_segments_along_into<I: Input, Op: Reduction<I::Item>, O: Integer>(
        &self,
        op: &Op,
        input: I,
        axis: usize,
        offsets: impl Single<Element = O>,
        mut output: impl Output<Op::Out>,
    ) -> Result<(), Error> {
        let (offsets, IntegerType { bytes, is_signed }) = (offsets.array(), IntegerType::of::<O>());
        count_segments(&offsets.part())?;
        let widened = (bytes < size_of::<u64>()).then(|| self.map(&SignExtended, &offsets)).transpose()?;
        let offsets = widened.as_ref().map_or(offsets.part(), |widened| widened.whole().part());
        let cut = Cut { axis: Some(axis), offsets, are_signed: is_signed, order: None };
        // SAFETY: `Output` is sealed, and describes the operator's results.
        unsafe { self.in_segments(op, &input, cut, &output_parts(&mut output)) }
    }

    /// Queues [`reduce`](Self::reduce) of each array, and gives their results in order. On a GPU any number of
    /// contiguous arrays take two launches, and each other one is copied first.
    ///
    /// It fails as `reduce` does.
    ///
    /// ```
    /// use redop::ops::Norm2;
    ///
    /// let device = redop_runtime::Device::best()?;
    /// let (weight, bias) = (device.upload(&[3.0f32, 4.0])?, device.upload(&[-2.0f32])?);
    /// assert_eq!(device.reduce_each(&Norm2, &[&weight, &bias])?.to_vec()?, [5.0, 2.0]);
    /// # Ok::<(), redop_runtime::Error>(())
    /// ```
    pub fn reduce_each<T: DeviceValue, Op: Reduction<T>>(
        &self,
        op: &Op,
        arrays: &[impl Single<Element = T>],
    ) -> Result<Buffer<Op::Out>, Error> {
        // SAFETY: the call stores every result.
        unsafe { self.with_new(arrays.len(), |results| self.reduce_each_into(op, arrays, results)) }
    }

    /// [`reduce_each`](Self::reduce_each), into an output that the caller has. It also fails unless that has a place for
    /// each array.
    pub fn reduce_each_into<T: DeviceValue, Op: Reduction<T>>(
        &self,
        op: &Op,
        arrays: &[impl Single<Element = T>],
        mut output: impl Output<Op::Out>,
    ) -> Result<(), Error> {
        let views: Vec<View<T>> = arrays.iter().map(Single::array).collect();
        let is_stored_densely =
            |view: &View<T>| view.layout.is_contiguous() && view.part().stored_bytes() > 0;
        let copy = |view| (!is_stored_densely(view)).then(|| self.map(&Same, view)).transpose();
        let copies = views.iter().map(copy).collect::<Result<Vec<_>, Error>>()?;
        let dense = views
            .iter()
            .zip(&copies)
            .map(|(view, copy)| copy.as_ref().map_or(view.part(), |copy| copy.whole().part()));
        let others: Vec<InputPart> = dense.collect();

        let mut table = vec![0u64];
        for array in &others {
            table.push(table[table.len() - 1].saturating_add(array.layout.len() as u64));
        }
        let joined = Layout::dense(&[table[others.len()] as usize])?;
        table.extend(others.iter().map(InputPart::gpu_address));
        let table = self.upload(&table)?;
        let offsets = table.slice(..=others.len())?.part();
        // Kernels find each array by its address, so this one only says how long they are together.
        let inputs = [InputPart { layout: joined, bytes: size_of::<T>(), ..offsets.clone() }];
        let over =
            Over::Grouped(Grouped { request: GroupRequest::Separate, side: Some(&offsets), others: &others });
        // SAFETY: the arrays are contiguous and hold `T`s, and the table describes them. `Output` is sealed.
        unsafe { self.run_parts(&Erased::new::<T, Op>(op), &inputs, over, &output_parts(&mut output)) }
    }

    /// # Safety
    ///
    /// The outputs must take the operator's results. Any order must have as many positions as a row, all within it.
    pub(super) unsafe fn in_segments<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        input: &I,
        Cut { axis, offsets, are_signed, order }: Cut,
        outputs: &[OutputPart],
    ) -> Result<(), Error> {
        let request = GroupRequest::Segments { axis, are_signed, gathers: order.is_some() };
        let over = Over::Grouped(Grouped { request, side: Some(&offsets), others: order.as_slice() });
        // SAFETY: as the caller promises, and `Input` is sealed.
        unsafe { self.run_parts(&Erased::new::<I::Item, Op>(op), &input_parts(input), over, outputs) }
    }
}
