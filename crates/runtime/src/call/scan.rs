//! What a scan asks for, besides its arrays.

use redop::__private::CarryLayout;

use crate::array::{InputPart, IntegerType};
use crate::error::Error;

/// Which prefixes a scan gives.
///
/// | scan | `Sum` of `[1, 2, 3]` |
/// | --- | --- |
/// | `Scan::inclusive()` | `[1, 3, 6]` |
/// | `Scan::exclusive()` | `[0, 1, 3]` |
/// | `Scan::inclusive().reversed()` | `[6, 5, 3]` |
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Scan {
    pub(crate) is_exclusive: bool,
    pub(crate) is_reversed: bool,
}

impl Scan {
    /// The scan whose output `i` is the result of elements 0 to `i`.
    pub const fn inclusive() -> Self {
        Self { is_exclusive: false, is_reversed: false }
    }

    /// The scan whose output `i` is the result of the elements before `i`, so the first is the result of none.
    pub const fn exclusive() -> Self {
        Self { is_exclusive: true, is_reversed: false }
    }

    /// The same scan in the other direction. A row's last element then has index 0, and is the leftmost operand.
    #[must_use]
    pub const fn reversed(self) -> Self {
        Self { is_reversed: !self.is_reversed, ..self }
    }
}

/// What makes a row of a scan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Along {
    /// All the elements, in row-major order.
    Everything,
    Axis(usize),
    /// The elements between two offsets of this type.
    Segments(IntegerType),
}

/// All that tells one scan from another of the same operator and arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScanRequest {
    pub scan: Scan,
    pub along: Along,
    /// Set if it may start from carries, or store its last ones.
    pub carry: Option<CarryLayout>,
}

impl ScanRequest {
    /// One with no carries.
    pub const fn new(scan: Scan, along: Along) -> Self {
        Self { scan, along, carry: None }
    }

    pub fn offset_type(&self) -> Option<IntegerType> {
        if let Along::Segments(offset_type) = self.along { Some(offset_type) } else { None }
    }
}

pub fn check_carries(carries: &InputPart, rows: u64) -> Result<(), Error> {
    let layout = &carries.layout;
    if layout.len() as u64 == rows && layout.is_contiguous() {
        return Ok(());
    }
    Err(Error::WrongCarries { rows, shape: layout.shape.to_vec(), strides: layout.strides.to_vec() })
}
