//! Reductions in pieces.

use crate::{DeviceValue, Reduction, reduction_op};

/// What `Op` has made of some elements of type `T`, before `finish`. [`Partial`] gives it, and [`Merge`]
/// takes it.
#[derive(Clone, Copy, DeviceValue)]
pub struct PartialResult<T: DeviceValue, Op: Reduction<T>> {
    pub(super) acc: Op::Acc,
    pub(super) count: u64,
}

impl<T: DeviceValue, Op: Reduction<T>> PartialResult<T, Op> {
    /// How many elements it covers.
    pub fn count(&self) -> u64 {
        self.count
    }
}

/// Where a [`PartialResult`] has its fields, for a scan that has erased its type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "they are sizes and offsets")]
pub struct CarryLayout {
    pub bytes: usize,
    pub acc_offset: usize,
    pub acc_bytes: usize,
    pub count_offset: usize,
}

impl CarryLayout {
    /// For `Op` on elements of type `T`.
    pub const fn of<T: DeviceValue, Op: Reduction<T>>() -> Self {
        Self {
            bytes: size_of::<PartialResult<T, Op>>(),
            acc_offset: core::mem::offset_of!(PartialResult<T, Op>, acc),
            acc_bytes: size_of::<Op::Acc>(),
            count_offset: core::mem::offset_of!(PartialResult<T, Op>, count),
        }
    }
}

impl<T: DeviceValue, Op: Reduction<T>> core::fmt::Debug for PartialResult<T, Op> {
    fn fmt(&self, formatter: &mut core::fmt::Formatter) -> core::fmt::Result {
        formatter.debug_struct("PartialResult").field("count", &self.count).finish_non_exhaustive()
    }
}

/// Runs an operator on one piece of the data, and stops before `finish`.
#[derive(Clone, Copy, Debug, DeviceValue)]
pub struct Partial<Op> {
    /// The operator.
    pub op: Op,
    /// The index that the piece's first element gets.
    pub first_index: u64,
}

#[reduction_op(commutative = Op::COMMUTATIVE, exact = Op::EXACT)]
impl<T: DeviceValue, Op: Reduction<T>> Reduction<T> for Partial<Op> {
    type Acc = Op::Acc;
    type Out = PartialResult<T, Op>;
    const __HAS_FOLD: bool = Op::__HAS_FOLD;

    fn identity(&self) -> Op::Acc {
        self.op.identity()
    }

    fn lift(&self, x: T, index: u64) -> Op::Acc {
        self.op.lift(x, self.first_index.wrapping_add(index))
    }

    fn combine(&self, left: Op::Acc, right: Op::Acc) -> Op::Acc {
        self.op.combine(left, right)
    }

    fn finish(&self, acc: Op::Acc, count: u64) -> Self::Out {
        PartialResult { acc, count }
    }

    fn fold<const N: usize>(&self, acc: &mut Op::Acc, pack: [T; N], first_index: u64) {
        self.op.fold(acc, pack, self.first_index.wrapping_add(first_index));
    }
}

/// Reduces [`PartialResult`]s, given in the order of their pieces, to the operator's result.
#[derive(Clone, Copy, Debug, Default, DeviceValue)]
pub struct Merge<Op>(pub Op);

#[reduction_op(commutative = Op::COMMUTATIVE, exact = Op::EXACT)]
impl<T: DeviceValue, Op: Reduction<T>> Reduction<PartialResult<T, Op>> for Merge<Op> {
    type Acc = PartialResult<T, Op>;
    type Out = Op::Out;

    fn identity(&self) -> Self::Acc {
        PartialResult { acc: self.0.identity(), count: 0 }
    }

    fn lift(&self, piece: Self::Acc, _index: u64) -> Self::Acc {
        piece
    }

    fn combine(&self, left: Self::Acc, right: Self::Acc) -> Self::Acc {
        PartialResult { acc: self.0.combine(left.acc, right.acc), count: left.count + right.count }
    }

    fn finish(&self, all: Self::Acc, _pieces: u64) -> Op::Out {
        self.0.finish(all.acc, all.count)
    }
}
