//! Groups of equal keys, whatever those are.

use core::cmp::Ordering;
use std::fmt;

use redop::ops::{BitOr, ReductionExt, Sum};
use redop::{DeviceFn, DeviceValue, Reduction, Table, device_fn};

use super::by_key::check_keys;
use super::ragged::Cut;
use super::sort::check_sorted_length;
use super::sort_key::{Key, SortKey, count_below};
use crate::api::data::Same;
use crate::api::device::Device;
use crate::array::{Again, Buffer, Input, Output, View, output_parts, shape_of};
use crate::error::Error;

/// Which positions have equal keys. [`Device::group`] makes it, and it serves any number of calls to
/// [`Device::reduce_groups`]. It takes up to 6 bytes of the device's memory for each position, and a key and 8 bytes for
/// each group.
pub struct Groups<K> {
    keys: Buffer<K>,
    /// The positions, in the order of their keys.
    order: Buffer<u32>,
    /// Where each group starts in that, and where the last ends.
    offsets: Buffer<u64>,
    /// Each position's group, if they are so few that they may fit in tables.
    labels: Option<Buffer<u16>>,
}

impl<K: Key> Groups<K> {
    /// The distinct keys, in ascending order. Results come in this order.
    pub fn keys(&self) -> &Buffer<K> {
        &self.keys
    }

    /// The number of groups.
    pub fn len(&self) -> usize {
        self.keys.len()
    }

    /// Whether there are none, because there were no keys.
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }
}

impl<K: Key> fmt::Debug for Groups<K> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .debug_struct("Groups")
            .field("len", &self.len())
            .field("positions", &self.order.len())
            .finish()
    }
}

/// A bit for each byte in which two keys differ.
#[derive(Clone, Copy, DeviceValue)]
struct DifferingBytes;

#[device_fn]
impl<K: SortKey> DeviceFn<(K, K)> for DifferingBytes {
    type Out = u128;

    fn call(&self, keys: (K, K)) -> u128 {
        let mut bytes = 0u128;
        for position in 0..K::BYTES {
            bytes |= u128::from(keys.0.sort_byte(position) != keys.1.sort_byte(position)) << position;
        }
        bytes
    }
}

/// For a key and its place among the sorted ones: 1 if it repeats the one before, and otherwise 0.
#[derive(Clone, Copy, DeviceValue)]
struct Repeats<'a, K: DeviceValue>(Table<'a, K>);

#[device_fn]
impl<K: SortKey> DeviceFn<(K, u64)> for Repeats<'_, K> {
    type Out = u8;

    fn call(&self, (key, place): (K, u64)) -> u8 {
        let before = self.0[place.saturating_sub(1) as usize];
        u8::from(place > 0) & u8::from(before.sort_order(key) == Ordering::Equal)
    }
}

/// A key's place among the distinct ones.
#[derive(Clone, Copy, DeviceValue)]
struct PlaceOf<'a, K: DeviceValue>(Table<'a, K>);

#[device_fn]
impl<K: SortKey> DeviceFn<K> for PlaceOf<'_, K> {
    type Out = u16;

    fn call(&self, key: K) -> u16 {
        count_below(self.0, key) as u16
    }
}

impl Device {
    /// Finds the distinct keys, and the positions that have each. Keys are integers or tuples of them, so several
    /// arrays can be zipped, and they are read in row-major order.
    ///
    /// It waits for the device. It fails if there are more than [`MAX_SORTED_LENGTH`](crate::MAX_SORTED_LENGTH) keys.
    ///
    /// ```
    /// use redop::ops::Sum;
    ///
    /// let device = redop_runtime::Device::best()?;
    /// let (years, shops) = (device.upload(&[2026u16, 2025, 2026])?, device.upload(&[-7i64, 3, -7])?);
    /// let groups = device.group((&years, &shops))?;
    /// assert_eq!(groups.keys().to_vec()?, [(2025, 3), (2026, -7)]);
    /// assert_eq!(device.reduce_groups(&Sum, &device.upload(&[5i32, 20, 7])?, &groups)?.to_vec()?, [20, 12]);
    /// # Ok::<(), redop_runtime::Error>(())
    /// ```
    pub fn group<K: Key>(&self, keys: impl Input<Item = K>) -> Result<Groups<K>, Error> {
        const { assert!(K::BYTES <= u128::BITS, "a key has at most 128 bytes") };
        let len = shape_of(&keys).iter().product();
        check_sorted_length("keys", len)?;
        let dense = self.map(&Same, Again(&keys))?;
        // Bytes that all the keys share need no pass.
        let neighbours = (dense.slice(..len.saturating_sub(1))?, dense.slice(len.min(1)..)?);
        let differing = self.reduce(&BitOr.map_input(DifferingBytes), neighbours)?;
        let (sorted, order) =
            self.sort_positions(dense, (0..K::BYTES).filter(|byte| differing >> byte & 1 == 1))?;

        // One more pass keeps the first of each run of equal keys, and its place.
        let (repeats, placed) = (Repeats(sorted.table()), (&sorted, View::counting(&[len])?));
        let count = len - self.reduce(&Sum.map_input(repeats), Again(&placed))? as usize;
        // SAFETY: both are filled below, and on an error they are dropped unread.
        let (mut distinct, mut offsets) = unsafe { (self.unwritten(count)?, self.unwritten(count + 1)?) };
        // SAFETY: `count` is at most `len`, and a digit depends only on the sorted keys, which nothing writes.
        unsafe { self.partition(repeats, placed, (&mut distinct, offsets.slice_mut(..count)?), count) }?;
        self.write_view(offsets.slice_mut(count..)?, &[len as u64])?;
        let labels =
            (count <= u16::MAX.into()).then(|| self.map(&PlaceOf(distinct.table()), keys)).transpose()?;
        Ok(Groups { keys: distinct, order, offsets, labels })
    }

    /// Queues a reduction of each group, whose positions are along the input's first axis. The results have the input's
    /// shape, with the groups in place of that axis.
    ///
    /// A group's elements keep their order, and an element's index is the position of its key. It fails unless that
    /// axis has a position for each key.
    pub fn reduce_groups<I: Input, Op: Reduction<I::Item>, K: Key>(
        &self,
        op: &Op,
        input: I,
        groups: &Groups<K>,
    ) -> Result<Buffer<Op::Out>, Error> {
        let shape = shape_of(&input);
        check_keys(&shape, &[groups.order.len()])?;
        let len = groups.len() * shape[1..].iter().product::<usize>();
        // SAFETY: the call stores every result.
        unsafe { self.with_new(len, |results| self.reduce_groups_into(op, input, groups, results)) }
    }

    /// [`reduce_groups`](Self::reduce_groups), into an output that the caller has. It also fails unless that has the
    /// results' shape, or as many places in one dimension.
    pub fn reduce_groups_into<I: Input, Op: Reduction<I::Item>, K: Key>(
        &self,
        op: &Op,
        input: I,
        groups: &Groups<K>,
        mut output: impl Output<Op::Out>,
    ) -> Result<(), Error> {
        check_keys(&shape_of(&input), &[groups.order.len()])?;
        let outputs = output_parts(&mut output);
        // SAFETY: `Output` is sealed, and describes the operator's results. The order has each position of that axis.
        unsafe {
            if let Some(labels) = &groups.labels
                && self.by_key_in_tables(op, &input, (&labels.whole(), groups.len() as u32), &outputs)?
            {
                return Ok(());
            }
            self.in_segments(op, &input, Cut::of(Some(0), &groups.offsets, Some(&groups.order)), &outputs)
        }
    }
}
