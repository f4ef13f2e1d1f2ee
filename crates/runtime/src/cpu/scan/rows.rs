//! Where each row of a scan is in its walk, and what it starts from.

use std::ops::Range;

use redop::__private::CarryLayout;

use crate::array::{InputPart, IntegerType, OutputPart};
use crate::call::{Call, ScanRequest};
use crate::cpu::copies::{Bytes, room};
use crate::cpu::stack::Stack;
use crate::cpu::store::store;
use crate::error::Error;

pub struct ScanRows<'a> {
    pub count: u64,
    /// Of each, or with offsets of them all.
    length: u64,
    offsets: Option<(&'a InputPart<'a>, IntegerType)>,
    carries: Option<&'a InputPart<'a>>,
    carry: CarryLayout,
    /// Where the last carries go.
    last: &'a [OutputPart<'a>],
}

/// A row that is partly scanned, or several that are scanned side by side.
#[derive(Clone)]
pub struct Progress {
    /// How many. They have one length and one first index.
    pub width: usize,
    /// Of the first row.
    pub range: Range<u64>,
    pub first_index: u64,
    /// Any carry, and then the subtrees of what has been scanned. Each entry has an accumulator for every row.
    pub earlier: Stack,
}

impl Progress {
    /// For [`ScanRows::begin`] to fill in.
    pub fn new(width: usize, acc_bytes: usize) -> Self {
        Self { width, range: 0..0, first_index: 0, earlier: Stack::new(width * acc_bytes) }
    }

    pub fn length(&self) -> u64 {
        self.range.end - self.range.start
    }
}

fn first_element(part: &InputPart) -> *const u8 {
    part.memory.host_address().wrapping_add(part.layout.offset * part.bytes)
}

impl<'a> ScanRows<'a> {
    /// It checks any offsets.
    ///
    /// # Safety
    ///
    /// The arrays must be on the CPU, have the request's types, and have been checked against the call.
    pub unsafe fn new(
        call: &Call<'a>,
        request: ScanRequest,
        last: &'a [OutputPart<'a>],
    ) -> Result<Self, Error> {
        let rows = Self {
            count: call.output_count,
            length: call.length,
            offsets: call.offsets().zip(request.offset_type()),
            carries: call.carries(),
            carry: request.carry.unwrap_or_default(),
            last,
        };
        if let Some(IntegerType { is_signed, .. }) = request.offset_type() {
            let mut segments = (0..rows.count).map(|segment| (segment, rows.range(segment)));
            if let Some((segment, range)) =
                segments.find(|(_, range)| range.start > range.end || range.end > call.length)
            {
                return Err(Error::of_offsets(segment, range, call.length, is_signed));
            }
        }
        Ok(rows)
    }

    /// Where row `row` starts, or for `count` where the last one ends.
    pub fn start(&self, row: u64) -> u64 {
        assert!(row <= self.count);
        // SAFETY: offsets are contiguous, of that type, and one more than the rows.
        self.offsets
            .map_or(row * self.length, |(part, ty)| unsafe { ty.read(first_element(part), row as usize) })
    }

    pub fn range(&self, row: u64) -> Range<u64> {
        self.start(row)..self.start(row + 1)
    }

    /// The ranges of the walk that are in no row.
    pub fn outside(&self) -> [Range<u64>; 2] {
        match self.offsets {
            None => [0..0, 0..0],
            Some(_) if self.count == 0 => [0..self.length, 0..0],
            Some(_) => [0..self.start(0), self.start(self.count)..self.length],
        }
    }

    /// Where a row's carry is, if it has one.
    fn carry(&self, row: u64) -> Option<*const u8> {
        assert!(row < self.count);
        self.carries.map(|carries| first_element(carries).wrapping_add(row as usize * self.carry.bytes))
    }

    /// The index of a row's first element.
    pub fn first_index(&self, row: u64) -> u64 {
        // SAFETY: there is a carry of that layout for each row.
        self.carry(row).map_or(0, |carry| unsafe { carry.add(self.carry.count_offset).cast::<u64>().read() })
    }

    /// Sets `rows` to the start of those from `first` on.
    pub fn begin(&self, first: u64, rows: &mut Progress) {
        (rows.range, rows.first_index, rows.earlier.len) = (self.range(first), self.first_index(first), 0);
        if self.carries.is_none() {
            return;
        }
        let (accs, CarryLayout { acc_offset, acc_bytes, .. }) = (rows.earlier.push(1), self.carry);
        for (place, carry) in (first..).take(rows.width).filter_map(|row| self.carry(row)).enumerate() {
            // SAFETY: the carry has that layout, and the entry has room for an accumulator of each row.
            unsafe { accs.add(place * acc_bytes).copy_from_nonoverlapping(carry.add(acc_offset), acc_bytes) };
        }
    }

    pub fn wants_last(&self) -> bool {
        !self.last.is_empty()
    }

    /// # Safety
    ///
    /// `acc` must point to an accumulator, and no other thread may store this row's.
    pub unsafe fn store_last(&self, row: u64, acc: *const u8, count: u64, scratch: &mut Bytes) {
        let carry = room(self.carry.bytes, 1, scratch);
        // SAFETY: as the caller promises, and the outputs take carries of that layout.
        unsafe {
            carry.add(self.carry.acc_offset).copy_from_nonoverlapping(acc, self.carry.acc_bytes);
            carry.add(self.carry.count_offset).cast::<u64>().write_unaligned(count);
            store(self.last, row as isize, carry);
        }
    }
}
