//! A stable radix sort, a byte at a time.

use redop::__private::Map;
use redop::{DeviceFn, DeviceValue, closure, device_fn};

use super::sort_key::SortKey;
use crate::api::device::Device;
use crate::api::run::Erased;
use crate::array::{Buffer, Input, Output, View, input_parts, output_parts};
use crate::call::{GroupRequest, Over};
use crate::error::Error;
use crate::limits::MAX_SORTED_LENGTH;

/// One byte of the key of a pair.
#[derive(Clone, Copy, DeviceValue)]
struct Digit {
    position: u32,
}

#[device_fn]
impl<K: SortKey, V: DeviceValue> DeviceFn<(K, V)> for Digit {
    type Out = u8;

    fn call(&self, pair: (K, V)) -> u8 {
        pair.0.sort_byte(self.position)
    }
}

pub(super) fn check_sorted_length(what: &'static str, len: usize) -> Result<(), Error> {
    if len > MAX_SORTED_LENGTH { Err(Error::TooLongToSort { what, len }) } else { Ok(()) }
}

impl Device {
    /// Sorts pairs by these bytes of their keys, which come from the least significant. The values are read in
    /// row-major order, and have this shape.
    pub(super) fn sort<K: SortKey, I: Input>(
        &self,
        keys: Buffer<K>,
        (values, shape): (I, &[usize]),
        bytes: impl IntoIterator<Item = u32>,
    ) -> Result<(Buffer<K>, Buffer<I::Item>), Error> {
        let (len, mut bytes) = (keys.len(), bytes.into_iter());
        // SAFETY: a pass fills both of its buffers, and on an error they are dropped unread.
        let (mut sorted, mut spare_values) = unsafe { ((self.unwritten(len)?, self.unwritten(len)?), None) };
        let first = Digit { position: bytes.next().unwrap_or(0) };
        // SAFETY: there are `len` pairs, and a digit depends on its key alone.
        unsafe { self.partition(first, (keys.view(shape)?, values), (&mut sorted.0, &mut sorted.1), len) }?;
        let mut spare_keys = keys;
        for position in bytes {
            // SAFETY: the next pass fills it.
            let mut next = (spare_keys, spare_values.map_or_else(|| unsafe { self.unwritten(len) }, Ok)?);
            // SAFETY: as for the first pass.
            unsafe {
                self.partition(Digit { position }, (&sorted.0, &sorted.1), (&mut next.0, &mut next.1), len)
            }?;
            (spare_keys, spare_values, sorted) = (sorted.0, Some(sorted.1), next);
        }
        Ok(sorted)
    }

    /// The same, with each key's position as its value. The caller has checked their number.
    pub(super) fn sort_positions<K: SortKey>(
        &self,
        keys: Buffer<K>,
        bytes: impl IntoIterator<Item = u32>,
    ) -> Result<(Buffer<K>, Buffer<u32>), Error> {
        let shape = [keys.len()];
        debug_assert!(u32::try_from(keys.len()).is_ok());
        let positions = self.map(&closure!(|position: u64| position as u32), View::counting(&shape)?)?;
        self.sort(keys, (&positions, &shape), bytes)
    }

    /// One pass, which stores the first `kept` pairs in the order of their digits.
    ///
    /// # Safety
    ///
    /// There must be that many, and a pair's digit must always be the same.
    pub(super) unsafe fn partition<K: SortKey, V: DeviceValue>(
        &self,
        digit: impl DeviceFn<(K, V), Out = u8>,
        pairs: impl Input<Item = (K, V)>,
        mut output: impl Output<(K, V)>,
        kept: usize,
    ) -> Result<(), Error> {
        let (digit, request) = (Map(digit), GroupRequest::Partition { kept: kept as u64 });
        let (op, over) = (Erased::mapping::<(K, V), _>(&digit), Over::Grouped(request.into()));
        // SAFETY: `Input` and `Output` are sealed, and both describe the pairs. The caller promises the rest.
        unsafe { self.run_parts(&op, &input_parts(&pairs), over, &output_parts(&mut output)) }
    }
}
