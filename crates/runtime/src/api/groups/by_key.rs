//! Groups that are numbered from 0, by keys or by a function. A few take one pass, with tables. Otherwise the elements
//! are sorted by their labels, or else their positions are, and the groups are then segments.

use redop::__private::{Map, OperatorInfo, ThenMap};
use redop::ops::ReductionExt;
use redop::{DeviceFn, DeviceValue, Reduction, Table, device_fn};

use super::labels::{Alone, OfBin, OfKey, WithoutKey};
use super::ragged::Cut;
use super::sort::check_sorted_length;
use super::sort_key::{SortKey, count_below};
use crate::api::device::Device;
use crate::api::run::Erased;
use crate::array::{
    Again, Buffer, Input, Integer, Output, OutputPart, Single, View, input_parts, output_parts, shape_of,
};
use crate::call::{GroupRequest, Label, Over, reads_indices};
use crate::error::Error;
use crate::limits::MAX_GROUPS;
use crate::plan::Plan;

/// Larger elements stay where they are, and are gathered by their positions.
const MAX_MOVED_BYTES: usize = 32;

/// The groups of one call.
#[derive(Clone, Copy)]
struct Numbered {
    groups: u32,
    /// With keys each position along the first axis has a label. With bins each element has one, or none.
    has_keys: bool,
}

impl Numbered {
    fn new(groups: usize, has_keys: bool, elements: usize) -> Result<Self, Error> {
        if groups > MAX_GROUPS || (groups == 0 && elements > 0) {
            return Err(Error::WrongGroupCount { groups });
        }
        Ok(Self { groups: groups as u32, has_keys })
    }

    /// The bytes in which labels can differ.
    fn label_bytes(self) -> u32 {
        let largest = self.groups.saturating_sub(self.has_keys.into());
        largest.max(1).ilog2() / 8 + 1
    }
}

impl Device {
    /// Queues a reduction of each of `groups` groups. `keys` has one key for each position along the input's first
    /// axis, which is the number of its group. The results have the input's shape, with the groups in place of that axis.
    ///
    /// A group's elements keep their order, and an element's index is the position of its key. It fails unless `keys`
    /// has one dimension, as long as that axis. A GPU reports a key that is out of range when the result is read.
    ///
    /// ```
    /// use redop::ops::Sum;
    ///
    /// let device = redop_runtime::Device::best()?;
    /// let (prices, shops) = (device.upload(&[5i32, 20, 7])?, device.upload(&[1u8, 0, 1])?);
    /// assert_eq!(device.reduce_by_key(&Sum, &prices, &shops, 3)?.to_vec()?, [20, 12, 0]);
    /// # Ok::<(), redop_runtime::Error>(())
    /// ```
    pub fn reduce_by_key<I: Input, Op: Reduction<I::Item>, K: Integer>(
        &self,
        op: &Op,
        input: I,
        keys: impl Single<Element = K>,
        groups: usize,
    ) -> Result<Buffer<Op::Out>, Error> {
        let shape = shape_of(&input);
        check_keys(&shape, keys.array().shape())?;
        Numbered::new(groups, true, shape[0])?;
        let len = groups.saturating_mul(shape[1..].iter().product());
        // SAFETY: the call stores every result.
        unsafe { self.with_new(len, |results| self.reduce_by_key_into(op, input, keys, groups, results)) }
    }

    /// [`reduce_by_key`](Self::reduce_by_key), into an output that the caller has. It also fails unless that has the
    /// results' shape, or as many places in one dimension.
    pub fn reduce_by_key_into<I: Input, Op: Reduction<I::Item>, K: Integer>(
        &self,
        op: &Op,
        input: I,
        keys: impl Single<Element = K>,
        groups: usize,
        mut output: impl Output<Op::Out>,
    ) -> Result<(), Error> {
        let (keys, shape) = (keys.array(), shape_of(&input));
        check_keys(&shape, keys.shape())?;
        let (numbered, outputs) = (Numbered::new(groups, true, shape[0])?, output_parts(&mut output));
        // SAFETY: `Output` is sealed, and describes the operator's results.
        unsafe {
            if self.by_key_in_tables(op, &input, (&keys, numbered.groups), &outputs)? {
                return Ok(());
            }
            let pairs = (View::counting(keys.shape())?, &keys);
            self.in_sorted_groups((op, &input), (&pairs, OfKey), numbered, &outputs)
        }
    }

    /// Queues a reduction of each of `bins` bins: a histogram, if the operator is `Count`. `bin` gives each element's
    /// bin as an `Option` of any integer type, and an element that has none is left out.
    ///
    /// It returns a result for each bin. A bin's elements keep their order, and an element's index is its row-major
    /// position. It fails if `bins` is past [`MAX_GROUPS`](crate::MAX_GROUPS), or is 0 for an input that is not empty,
    /// and [as any call can](crate::Device#errors). A GPU reports a bin that is out of range when the result is read.
    ///
    /// ```
    /// use redop::{closure, ops::Count};
    ///
    /// let device = redop_runtime::Device::best()?;
    /// let ages = device.upload(&[4u8, 31, 38, 120])?;
    /// let decade = closure!(|age: u8| (age < 40).then_some(age / 10));
    /// assert_eq!(device.reduce_bins(&Count, &ages, &decade, 4)?.to_vec()?, [1, 0, 0, 2]);
    /// # Ok::<(), redop_runtime::Error>(())
    /// ```
    pub fn reduce_bins<I: Input, Op: Reduction<I::Item>, K: Integer>(
        &self,
        op: &Op,
        input: I,
        bin: &impl DeviceFn<I::Item, Out = Option<K>>,
        bins: usize,
    ) -> Result<Buffer<Op::Out>, Error> {
        Numbered::new(bins, false, 0)?;
        // SAFETY: the call stores every result.
        unsafe { self.with_new(bins, |results| self.reduce_bins_into(op, input, bin, bins, results)) }
    }

    /// [`reduce_bins`](Self::reduce_bins), into an output that the caller has. It also fails unless that has a place
    /// for each bin.
    pub fn reduce_bins_into<I: Input, Op: Reduction<I::Item>, K: Integer>(
        &self,
        op: &Op,
        input: I,
        bin: &impl DeviceFn<I::Item, Out = Option<K>>,
        bins: usize,
        mut output: impl Output<Op::Out>,
    ) -> Result<(), Error> {
        let numbered = Numbered::new(bins, false, shape_of(&input).iter().product())?;
        let (label, outputs) = (OfBin(*bin), output_parts(&mut output));
        // SAFETY: `Output` is sealed, and describes the operator's results.
        unsafe {
            if self.in_tables(op, (&input, label), numbered, &outputs)? {
                return Ok(());
            }
            self.in_sorted_groups((op, &input), (&input, label), numbered, &outputs)
        }
    }

    /// Gives false, with nothing queued, if the groups do not fit in tables.
    ///
    /// # Safety
    ///
    /// The outputs must take the operator's results.
    pub(super) unsafe fn by_key_in_tables<I: Input, Op: Reduction<I::Item>, K: Integer>(
        &self,
        op: &Op,
        input: &I,
        (keys, groups): (&View<K>, u32),
        outputs: &[OutputPart],
    ) -> Result<bool, Error> {
        let pairs = (Again(input), keys.along_first_axis_of(&shape_of(input)));
        let numbered = Numbered { groups, has_keys: true };
        // SAFETY: as the caller promises.
        unsafe { self.in_tables(&op.map_input(WithoutKey), (&pairs, OfKey), numbered, outputs) }
    }

    /// # Safety
    ///
    /// As for [`by_key_in_tables`](Self::by_key_in_tables).
    unsafe fn in_tables<I: Input, Op: Reduction<I::Item>>(
        &self,
        op: &Op,
        (input, label): (&I, impl DeviceFn<I::Item, Out = Label>),
        Numbered { groups, has_keys }: Numbered,
        outputs: &[OutputPart],
    ) -> Result<bool, Error> {
        let (labelled, inputs) = (ThenMap(*op, Alone(label)), input_parts(input));
        let op = Erased::with_tables::<I::Item, _>(&labelled);
        let request = GroupRequest::Tables { groups, is_along_first_axis: has_keys };
        let call = self.check(&op.operator.info, &inputs, Over::Grouped(request.into()))?;
        // Whichever way is taken, a wrong output is refused before anything is queued.
        call.check_outputs(outputs)?;
        let fits = Plan::fits_in_tables(&call, groups, self.planned_target(), self.scale);
        if fits {
            // SAFETY: as the caller promises. `Input` is sealed, and the function gives labels.
            unsafe { self.run(&op, &call, outputs) }?;
        }
        Ok(fits)
    }

    /// The labels are those of `labelled`, which has an element for each that the operator takes in a row.
    ///
    /// # Safety
    ///
    /// As for [`by_key_in_tables`](Self::by_key_in_tables).
    unsafe fn in_sorted_groups<I: Input, Op: Reduction<I::Item>, J: Input>(
        &self,
        (op, input): (&Op, &I),
        (labelled, label): (&J, impl DeviceFn<J::Item, Out = Label>),
        numbered: Numbered,
        outputs: &[OutputPart],
    ) -> Result<(), Error> {
        // SAFETY: as the caller promises.
        unsafe {
            if numbered.label_bytes() == 1 {
                self.by_labels(op, input, self.labels::<u8, J>(labelled, label, numbered)?, numbered, outputs)
            } else {
                self.by_labels(
                    op,
                    input,
                    self.labels::<u32, J>(labelled, label, numbered)?,
                    numbered,
                    outputs,
                )
            }
        }
    }

    fn labels<L: Integer, J: Input>(
        &self,
        labelled: &J,
        label: impl DeviceFn<J::Item, Out = Label>,
        Numbered { groups, .. }: Numbered,
    ) -> Result<Buffer<L>, Error> {
        const { assert!(size_of::<L>() <= size_of::<u32>()) };
        let (label, inputs) = (Map(label), input_parts(labelled));
        let (op, over) =
            (Erased::mapping::<J::Item, _>(&label), Over::Grouped(GroupRequest::Labels { groups }.into()));
        // SAFETY: `Input` is sealed, and the function gives labels. Each element gets the low bytes of a `u32`.
        unsafe {
            let mut labels = self.unwritten::<L>(inputs[0].layout.len())?;
            self.run_parts(&op, &inputs, over, &output_parts(&mut &mut labels))?;
            Ok(labels)
        }
    }

    /// # Safety
    ///
    /// As for [`by_key_in_tables`](Self::by_key_in_tables). There must be a label for each element of a row.
    unsafe fn by_labels<I: Input, Op: Reduction<I::Item>, L: Integer + SortKey>(
        &self,
        op: &Op,
        input: &I,
        labels: Buffer<L>,
        numbered: Numbered,
        outputs: &[OutputPart],
    ) -> Result<(), Error> {
        let (shape, bytes) = (shape_of(input), 0..numbered.label_bytes());
        let offsets_of = |sorted: Buffer<L>| {
            self.map(&GroupStart(sorted.table()), View::counting(&[numbered.groups as usize + 1])?)
        };
        let is_one_row = labels.len() == shape.iter().product() && !labels.is_empty();
        if const { size_of::<I::Item>() <= MAX_MOVED_BYTES }
            && is_one_row
            && !reads_indices(&OperatorInfo::of::<I::Item, Op>())
        {
            let (sorted, values) = self.sort(labels, (Again(input), &shape), bytes)?;
            // SAFETY: as the caller promises.
            return unsafe {
                self.in_segments(op, &&values, Cut::of(None, &offsets_of(sorted)?, None), outputs)
            };
        }
        check_sorted_length("keys", labels.len())?;
        let (sorted, order) = self.sort_positions(labels, bytes)?;
        let (offsets, axis) = (offsets_of(sorted)?, numbered.has_keys.then_some(0));
        // SAFETY: as the caller promises, and the order has each position of a row.
        unsafe { self.in_segments(op, input, Cut::of(axis, &offsets, Some(&order)), outputs) }
    }
}

/// Where the group of each number starts, among sorted labels.
#[derive(Clone, Copy, DeviceValue)]
struct GroupStart<'a, L: DeviceValue>(Table<'a, L>);

#[device_fn]
impl<L: Integer + SortKey> DeviceFn<u64> for GroupStart<'_, L> {
    type Out = u64;

    fn call(&self, group: u64) -> u64 {
        let is_past_all = group > L::MAX.convert::<u64>();
        (if is_past_all { self.0.len() } else { count_below(self.0, group.convert()) }) as u64
    }
}

pub(super) fn check_keys(shape: &[usize], keys: &[usize]) -> Result<(), Error> {
    if keys.len() == 1 && shape.first() == keys.first() {
        return Ok(());
    }
    Err(Error::WrongKeys { shape: shape.into(), keys: keys.into() })
}
