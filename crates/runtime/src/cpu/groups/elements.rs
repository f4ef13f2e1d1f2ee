//! Reading a row's items, with what the operator's function makes of each.

use std::ops::Range;

use crate::call::{Call, Label, Operator};
use crate::cpu::code::Code;
use crate::cpu::copies::{Bytes, Spaced, room};
use crate::cpu::rows::{Row, Rows};
use crate::cpu::stack::TASK_ELEMENTS;
use crate::error::Error;

/// The items that are read at once.
const LINE_BYTES: usize = 16 << 10;

/// The operator, the code and the call are of one type, which has a function that ignores its row's result. The
/// arrays are on the CPU. That is why calling the code on them is sound.
pub struct Elements<'a> {
    pub(super) operator: &'a Operator<'a>,
    pub(super) code: &'a Code,
    pub(super) rows: Rows<'a>,
    /// A valid result, for the function to ignore.
    result: Bytes,
}

impl<'a> Elements<'a> {
    /// # Safety
    ///
    /// They must be as this type says.
    pub unsafe fn new(operator: &'a Operator<'a>, code: &'a Code, call: &Call<'a>) -> Result<Self, Error> {
        let mut result = Bytes::new();
        // SAFETY: as the caller promises, and there is room for a result.
        unsafe {
            code.zero_result.expect("such a call's operator has a function")(room(
                operator.info.out_size,
                1,
                &mut result,
            ));
            Ok(Self { operator, code, rows: Rows::new(call, call.shape())?, result })
        }
    }

    /// The row's elements, cut into parts for threads to take.
    pub(super) fn tasks(row: &Row) -> Vec<Range<u64>> {
        let starts = (0..row.length).step_by(TASK_ELEMENTS as usize);
        starts.map(|start| start..row.length.min(start + TASK_ELEMENTS)).collect()
    }

    /// Calls `visit(first_index, items, values)` for each line of the range, in order.
    ///
    /// # Safety
    ///
    /// The range must be within the row, and the function must give a `Value`.
    pub(super) unsafe fn for_each_line<Value: Copy, E>(
        &self,
        row: &Row,
        range: Range<u64>,
        mut visit: impl FnMut(u64, *const u8, &[Value]) -> Result<(), E>,
    ) -> Result<(), E> {
        let map = self.code.map.expect("such a call's operator has a function");
        let line = (LINE_BYTES / self.operator.info.input_size).max(1) as u64;
        let (mut gathered, mut values) = (Bytes::new(), Vec::<Value>::new());
        values.reserve(line.min(range.end - range.start) as usize);
        for first in range.clone().step_by(line as usize) {
            let len = line.min(range.end - first);
            // SAFETY: as the caller promises. The vector has room for a line, and the leaf fills that.
            let items = unsafe {
                let items =
                    self.rows.elements(row, first..first + len, self.code.element_alignment, &mut gathered);
                let result = Spaced { first: self.result.as_ptr().cast(), pitch: 0 };
                map(self.operator.fields(), items, result, values.as_mut_ptr().cast(), len as usize);
                values.set_len(len as usize);
                items
            };
            visit(first, items, &values)?;
        }
        Ok(())
    }
}

impl Label {
    /// The number of its group, which is `groups` if it has none.
    #[inline]
    pub(in crate::cpu) fn checked(self, position: u64, groups: u32) -> Result<u32, Error> {
        match self.is_some {
            true if self.key < groups.into() => Ok(self.key as u32),
            true => Err(Error::of_key(position, self.key, groups.into(), self.is_signed)),
            false => Ok(groups),
        }
    }
}
