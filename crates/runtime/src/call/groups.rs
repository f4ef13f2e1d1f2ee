//! The calls that grouping and selecting are made of. `api/groups/` puts them together.

use super::shape::Shape;
use crate::array::InputPart;

/// An element's group, as the function of a call with labels gives it. `labels.cuh` reads the fields.
#[derive(Clone, Copy, redop::DeviceValue)]
pub struct Label {
    /// Sign-extended, so that a negative one is past any number of groups.
    pub key: u64,
    /// If not, the element is in no group.
    pub is_some: bool,
    pub is_signed: bool,
}

/// All of such a call but its arrays. Its operator has a function of each element, unless it has segments.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GroupRequest {
    /// A result for each group of each row. A row lies along the first axis, or else is everything.
    Tables { groups: u32, is_along_first_axis: bool },
    /// For each element, its group's number as a `u32`. One that is in none gets `groups`.
    Labels { groups: u32 },
    /// The first `kept` of the elements, in the order of the `u8` that the function gives, and otherwise in their own.
    Partition { kept: u64 },
    /// A result for each segment of each row along `axis`, or of everything. If it `gathers`, the other array lists positions as `u32`s,
    /// and the offsets cut that list.
    Segments { axis: Option<usize>, are_signed: bool, gathers: bool },
    /// A result for each of the other arrays, which are contiguous. The offsets say where each would start if they were
    /// joined, and their addresses follow the last.
    Separate,
    /// Some elements of each row along the last axis. The function gives a `u64` key of so many bits.
    Select { key_bits: u32, selection: Selection },
}

/// Which elements of a row are wanted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Selection {
    /// The operator's result for each of the `k` greatest, alone. Of equal keys the first is greater.
    Top { k: u64, is_sorted: bool },
    /// The key for each rank. Those are rising `u32`s in the side array, and 0 is the greatest's.
    Ranks { count: u64 },
}

/// The most ranks in one call.
pub const MAX_RANKS: usize = 64;
/// The most results of a row that a GPU puts in order as it selects them.
pub const MAX_SORTED: usize = 1024;

/// A request, with what it reads besides the zipped arrays.
#[derive(Clone, Copy)]
pub struct Grouped<'a> {
    pub request: GroupRequest,
    /// Offsets, as `u64`s, or ranks.
    pub side: Option<&'a InputPart<'a>>,
    pub others: &'a [InputPart<'a>],
}

impl From<GroupRequest> for Grouped<'_> {
    fn from(request: GroupRequest) -> Self {
        Self { request, side: None, others: &[] }
    }
}

impl Selection {
    pub fn count(self) -> u64 {
        let (Self::Top { k: count, .. } | Self::Ranks { count }) = self;
        count
    }
}

impl Grouped<'_> {
    /// The axis that rows lie along, in an input of this rank. With none, the whole input is one row.
    pub fn axis(&self, rank: usize) -> Option<usize> {
        match self.request {
            GroupRequest::Tables { is_along_first_axis: true, .. } => Some(0),
            GroupRequest::Segments { axis, .. } => axis,
            GroupRequest::Select { .. } => Some(rank.saturating_sub(1)),
            _ => None,
        }
    }

    /// The results of a row of this length, which take its place in the input's shape.
    pub fn results(&self, length: u64) -> u64 {
        match self.request {
            GroupRequest::Tables { groups, .. } => groups.into(),
            GroupRequest::Labels { .. } => length,
            GroupRequest::Partition { kept } => kept,
            GroupRequest::Segments { .. } | GroupRequest::Separate => {
                self.side.map_or(0, |offsets| offsets.layout.len().saturating_sub(1) as u64)
            }
            GroupRequest::Select { selection, .. } => selection.count(),
        }
    }

    pub fn has_offsets(&self) -> bool {
        matches!(self.request, GroupRequest::Segments { .. } | GroupRequest::Separate)
    }

    pub fn has_labels(&self) -> bool {
        matches!(self.request, GroupRequest::Tables { .. } | GroupRequest::Labels { .. })
    }
}

/// Where the results of segments along an axis go. `segments_along.cuh` has the same.
#[derive(Clone, Copy, Debug)]
pub struct SegmentPlaces {
    pub segments: u64,
    /// The elements along the axes after the cut one.
    pub inner: u64,
}

impl SegmentPlaces {
    /// For a segment of the row that would make result number `output` if it were not cut.
    pub fn of(self, segment: u64, output: u64) -> u64 {
        (output / self.inner * self.segments + segment) * self.inner + output % self.inner
    }
}

impl Shape {
    /// The same rows, if each makes `count` consecutive results.
    pub(crate) fn with_results_each(mut self, count: u64) -> Self {
        self.first_output *= count as i64;
        self.kept.iter_mut().for_each(|axis| axis.output_stride *= count as i64);
        self
    }
}
