//! An operator's Rust, behind pointers. It is all that a user's crate compiles for each operator.

use std::panic::{AssertUnwindSafe, catch_unwind};

use redop::__private::{Maps, OperatorInfo, RowResult};
use redop::{DeviceValue, Reduction};

use super::leaf::{self, Leaf};
use super::map::{self, MapLeaf};
use super::scan_leaf::{ScanLeaf, scan_leaf};
use super::side_by_side::{self, SideBySide};
use super::table_leaf::{TableLeaf, table_leaf};
use crate::call::Grouping;
use crate::error::Error;

/// Each pointer that these take must be to a value of the type that they were made for. Accumulators and results
/// need not be aligned.
#[derive(Clone, Copy)]
pub struct Code {
    pub(super) element_alignment: usize,
    pub(super) choose_leaf: fn(Grouping) -> Leaf,
    pub(super) side_by_side: Option<fn() -> SideBySide>,
    pub(super) identity: unsafe fn(op: *const u8, acc: *mut u8),
    /// The result replaces `left`.
    pub(super) combine: unsafe fn(op: *const u8, left: *mut u8, right: *const u8),
    pub(super) finish: unsafe fn(op: *const u8, acc: *const u8, count: u64, out: *mut u8),
    pub(super) map: Option<MapLeaf>,
    pub(super) scan: Option<ScanLeaf>,
    pub(super) table: Option<TableLeaf>,
    /// Set if there is a map.
    pub(super) zero_result: Option<unsafe fn(out: *mut u8)>,
}

impl Code {
    pub const fn of<T: DeviceValue, Op: Reduction<T>>() -> Self {
        Self {
            element_alignment: align_of::<T>(),
            choose_leaf: leaf::choose::<T, Op>,
            side_by_side: side_by_side::chooser::<T, Op>(),
            // SAFETY: as the caller of each promises.
            identity: |op, acc| unsafe {
                acc.cast::<Op::Acc>().write_unaligned((*op.cast::<Op>()).identity())
            },
            // SAFETY: as above.
            combine: |op, left, right| unsafe {
                let (left, right) = (left.cast::<Op::Acc>(), right.cast::<Op::Acc>());
                left.write_unaligned(
                    (*op.cast::<Op>()).combine(left.read_unaligned(), right.read_unaligned()),
                );
            },
            // SAFETY: as above.
            finish: |op, acc, count, out| unsafe {
                let acc = acc.cast::<Op::Acc>().read_unaligned();
                out.cast::<Op::Out>().write_unaligned((*op.cast::<Op>()).finish(acc, count));
            },
            map: None,
            scan: None,
            table: None,
            zero_result: None,
        }
    }

    /// The same for an operator that also maps.
    pub const fn of_map<T: DeviceValue, Op: Maps<T>>() -> Self {
        Self {
            map: Some(map::leaf::<T, Op>),
            // SAFETY: as its caller promises.
            zero_result: Some(|out| unsafe {
                out.cast::<RowResult<T, Op>>().write_unaligned(DeviceValue::ZERO)
            }),
            ..Self::of::<T, Op>()
        }
    }

    /// The same for one whose groups are kept in tables.
    pub const fn of_tables<T: DeviceValue, Op: Maps<T>>() -> Self {
        Self { table: Some(table_leaf::<T, Op>), ..Self::of_map::<T, Op>() }
    }

    /// The same for a scan.
    pub const fn of_scan<T: DeviceValue, Op: Reduction<T>>() -> Self {
        Self { scan: Some(scan_leaf::<T, Op>), ..Self::of::<T, Op>() }
    }

    pub(crate) fn scans(&self) -> bool {
        self.scan.is_some()
    }
}

/// Turns a panic in the operator into an error.
pub fn catching(operator: &OperatorInfo, work: &mut dyn FnMut()) -> Result<(), Error> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let text =
            payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str));
        Error::Panicked { operator: operator.name(), message: text.unwrap_or("no message").into() }
    })
}
