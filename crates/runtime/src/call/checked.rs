//! The kinds of call, and the checks that come before anything runs.

use redop::__private::OperatorInfo;

use super::groups::{GroupRequest, Grouped, SegmentPlaces};
use super::operator::{ELEMENT_SIZES, check_types, reads_indices};
use super::scan::{Along, ScanRequest, check_carries};
use super::shape::Shape;
use crate::array::InputPart;
use crate::error::Error;

/// How elements are grouped. It decides the last bits of a floating-point result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Order {
    /// Any grouping that the operator allows. The same call, with the same layout, alignment and device,
    /// gives the same bits every time.
    #[default]
    Fastest,
    /// One fixed tree, whatever the device, layout or batch: a range is split at the largest power of two
    /// below its length. The identity and `fold` take no part, unless the operator is `exact`.
    Pairwise,
}

/// What the order and the operator's claims leave a device free to do. `problem.cuh` has the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Grouping {
    /// Operands may be swapped.
    Any,
    /// They may not, but `fold` may be used.
    InOrder,
    /// Exactly the pairwise tree.
    Pairwise,
}

/// What a caller asks to have reduced to each result.
#[derive(Clone, Copy)]
pub enum Over<'a> {
    /// All the elements.
    Everything,
    /// The elements along these axes.
    Axes(&'a [usize]),
    /// The elements between two of these offsets.
    Segments(&'a InputPart<'a>),
    /// The elements along these axes, each of which is then mapped.
    AxesThenMap(&'a [usize]),
    /// Nothing: each element is only mapped.
    Map,
    /// Every prefix of each row. The array is the offsets of segments, or else any carries.
    Scan(ScanRequest, Option<&'a InputPart<'a>>),
    /// A step in grouping or selecting.
    Grouped(Grouped<'a>),
}

/// A kind of call. Each has its planner, its kernels and its loop on the CPU.
#[derive(Clone, Copy)]
pub enum Kind<'a> {
    /// A result for each position along the other axes.
    Axes {
        /// One bit for each axis that is reduced.
        reduced: u32,
    },
    /// The whole input is one row, which is cut into segments.
    Segments {
        /// Contiguous `u64`s, one more than there are segments.
        offsets: &'a InputPart<'a>,
    },
    /// A value for each element.
    Map {
        /// If there is a result for each row first, one bit for each axis that is reduced.
        reduced: Option<u32>,
    },
    /// A result for each element, of a prefix of its row.
    Scan {
        /// What was asked for.
        request: ScanRequest,
        /// One bit for each axis within a row.
        scanned: u32,
        /// As in [`Over::Scan`].
        side: Option<&'a InputPart<'a>>,
    },
    /// Several results for each row, which take its place in the input's shape.
    Grouped {
        /// What was asked for.
        grouped: Grouped<'a>,
        /// One bit for each axis within a row.
        reduced: u32,
    },
}

/// A reduction whose inputs have been checked. It says nothing of the operator's value, or of where results go.
pub struct Call<'a> {
    /// The operator's type.
    pub operator: &'a OperatorInfo,
    /// The order that was asked for.
    pub order: Order,
    /// At least one. All have one shape.
    pub inputs: &'a [InputPart<'a>],
    /// What is reduced.
    pub kind: Kind<'a>,
    /// The most elements that one result can come from.
    pub length: u64,
    /// The number of results.
    pub output_count: u64,
}

const ALL_AXES: u32 = u32::MAX;

impl Kind<'_> {
    /// One bit for each axis within a row.
    pub(crate) fn reduced_axes(self) -> u32 {
        match self {
            Self::Axes { reduced } | Self::Grouped { reduced, .. } => reduced,
            Self::Segments { .. } => ALL_AXES,
            Self::Map { reduced } => reduced.unwrap_or(0),
            Self::Scan { scanned, .. } => scanned,
        }
    }
}

impl<'a> Call<'a> {
    /// Checks all but the device that the arrays are on.
    pub fn new(
        operator: &'a OperatorInfo,
        order: Order,
        inputs: &'a [InputPart],
        over: Over<'a>,
    ) -> Result<Self, Error> {
        check_types(operator)?;
        if inputs.iter().any(|part| part.bytes == 0) {
            let operator = operator.name();
            return Err(Error::UnsupportedSize {
                operator,
                what: "an element",
                bytes: 0,
                allowed: ELEMENT_SIZES,
            });
        }
        let layout = &inputs[0].layout;
        if let Some(other) = inputs.iter().find(|part| part.layout.shape != layout.shape) {
            return Err(Error::ShapeMismatch {
                first: layout.shape.to_vec(),
                other: other.layout.shape.to_vec(),
            });
        }
        let kind = match over {
            Over::Everything => Kind::Axes { reduced: ALL_AXES },
            Over::Axes(axes) => Kind::Axes { reduced: layout.axis_set(axes)? },
            Over::Segments(offsets) => Kind::Segments { offsets },
            Over::AxesThenMap(axes) => Kind::Map { reduced: Some(layout.axis_set(axes)?) },
            Over::Map => Kind::Map { reduced: None },
            Over::Scan(request, side) => {
                let scanned =
                    if let Along::Axis(axis) = request.along { layout.axis_set(&[axis])? } else { ALL_AXES };
                Kind::Scan { request, scanned, side }
            }
            Over::Grouped(grouped) => {
                let reduced =
                    grouped.axis(layout.shape.len()).map_or(Ok(ALL_AXES), |axis| layout.axis_set(&[axis]))?;
                Kind::Grouped { grouped, reduced }
            }
        };
        let product_of = |axes: u32| {
            let sizes = layout.shape.iter().enumerate().filter(|(axis, _)| axes >> axis & 1 == 1);
            sizes.map(|(_, &size)| size as u64).product()
        };
        let (length, rows) = (product_of(kind.reduced_axes()), product_of(!kind.reduced_axes()));
        let mut call = Self { operator, order, inputs, kind, length, output_count: rows };
        if let Some(offsets) = call.offsets() {
            call.output_count = count_segments(offsets)?;
        }
        if let Some(grouped) = call.grouped() {
            call.output_count = rows.saturating_mul(grouped.results(length));
        }
        call.carries().map_or(Ok(()), |carries| check_carries(carries, rows))?;
        Ok(call)
    }

    /// Whether it has nothing to read or write. A scan of no segments still has a result for each element.
    pub(crate) fn is_idle(&self) -> bool {
        self.output_count == 0 && (self.scan().is_none() || self.inputs[0].layout.len() == 0)
    }

    /// The reduction that a call which maps starts with, if it has one.
    pub(crate) fn first_pass(&self) -> Option<Self> {
        let Kind::Map { reduced } = self.kind else { return None };
        Some(Self { kind: Kind::Axes { reduced: reduced? }, ..*self })
    }

    /// How the elements may be grouped.
    pub fn grouping(&self) -> Grouping {
        match self.order {
            Order::Pairwise if !self.operator.exact => Grouping::Pairwise,
            _ if self.operator.commutative => Grouping::Any,
            _ => Grouping::InOrder,
        }
    }

    /// Works out the geometry, with each row's elements in the order of their indices.
    pub fn shape(&self) -> Shape {
        Shape::new(self.inputs, self.kind.reduced_axes())
    }

    /// The same, but in the order of memory if the operator cannot tell.
    pub(crate) fn fastest_shape(&self) -> Shape {
        let shape = self.shape();
        if self.grouping() == Grouping::Any
            && self.offsets().is_none()
            && let Some(reordered) = shape.in_memory_order()
            && !reads_indices(self.operator)
        {
            return reordered;
        }
        shape
    }

    pub(crate) fn scan(&self) -> Option<ScanRequest> {
        if let Kind::Scan { request, .. } = self.kind { Some(request) } else { None }
    }

    pub(crate) fn grouped(&self) -> Option<Grouped<'a>> {
        if let Kind::Grouped { grouped, .. } = self.kind { Some(grouped) } else { None }
    }

    /// For a call that has results.
    pub(crate) fn segment_places(&self) -> SegmentPlaces {
        let (shape, grouped) = (&self.inputs[0].layout.shape, self.grouped());
        let after =
            grouped.and_then(|grouped| grouped.axis(shape.len())).map_or(shape.len(), |axis| axis + 1);
        SegmentPlaces {
            segments: grouped.map_or(self.output_count, |grouped| grouped.results(self.length)),
            inner: shape[after..].iter().map(|&size| size as u64).product(),
        }
    }

    /// Whether its offsets are `i64`s that its kernels take for `u64`s.
    pub(crate) fn hides_signs(&self) -> bool {
        self.grouped()
            .is_some_and(|grouped| matches!(grouped.request, GroupRequest::Segments { are_signed: true, .. }))
    }

    /// What it reads besides the zipped arrays and the side input.
    pub(crate) fn other_inputs(&self) -> &'a [InputPart<'a>] {
        self.grouped().map_or(&[], |grouped| grouped.others)
    }

    /// What it reads besides the zipped arrays: offsets, carries or ranks.
    pub(crate) fn side_input(&self) -> Option<&'a InputPart<'a>> {
        match self.kind {
            Kind::Segments { offsets } => Some(offsets),
            Kind::Scan { side, .. } => side,
            Kind::Grouped { grouped, .. } => grouped.side,
            Kind::Axes { .. } | Kind::Map { .. } => None,
        }
    }

    pub(crate) fn offsets(&self) -> Option<&'a InputPart<'a>> {
        self.side_input().filter(|_| {
            self.carries().is_none() && self.grouped().is_none_or(|grouped| grouped.has_offsets())
        })
    }

    pub(crate) fn carries(&self) -> Option<&'a InputPart<'a>> {
        self.side_input().filter(|_| self.scan().is_some_and(|request| request.carry.is_some()))
    }
}

pub fn count_segments(offsets: &InputPart) -> Result<u64, Error> {
    let layout = &offsets.layout;
    if layout.len() == 0 || !layout.is_contiguous() || offsets.stored_bytes() == 0 {
        return Err(Error::BadOffsetsLayout { shape: layout.shape.to_vec() });
    }
    Ok(layout.len() as u64 - 1)
}
