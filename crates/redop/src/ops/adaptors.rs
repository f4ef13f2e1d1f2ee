use core::marker::PhantomData;

use crate::math::maximum_of;
use crate::{DeviceValue, Reduction, Scalar, reduction_op};

/// Methods that wrap an operator. They are apart from [`Reduction`], whose element type is not yet known
/// where they are called.
pub trait ReductionExt: DeviceValue {
    /// Converts the result, as [`Scalar::convert`] does.
    fn cast<U: Scalar>(self) -> Cast<Self, U> {
        Cast { op: self, target: PhantomData }
    }
}

impl<Op: DeviceValue> ReductionExt for Op {}

/// An operator with its result converted. [`ReductionExt::cast`] makes it.
#[derive(Clone, Copy, Debug, DeviceValue)]
pub struct Cast<Op, U> {
    op: Op,
    target: PhantomData<U>,
}

#[reduction_op(commutative = Op::COMMUTATIVE, exact = Op::EXACT)]
impl<T: DeviceValue, Op: Reduction<T, Out: Scalar>, U: Scalar> Reduction<T> for Cast<Op, U> {
    type Acc = Op::Acc;
    type Out = U;

    fn identity(&self) -> Op::Acc {
        self.op.identity()
    }

    fn lift(&self, x: T, index: u64) -> Op::Acc {
        self.op.lift(x, index)
    }

    fn combine(&self, left: Op::Acc, right: Op::Acc) -> Op::Acc {
        self.op.combine(left, right)
    }

    fn finish(&self, acc: Op::Acc, count: u64) -> U {
        self.op.finish(acc, count).convert()
    }

    fn fold<const N: usize>(&self, acc: &mut Op::Acc, pack: [T; N], first_index: u64) {
        self.op.fold(acc, pack, first_index);
    }
}

/// What `Op` has made of some elements of type `T`, before `finish`. [`Partial`] gives it, and [`Merge`]
/// takes it.
#[derive(Clone, Copy, DeviceValue)]
pub struct PartialResult<T: DeviceValue, Op: Reduction<T>> {
    acc: Op::Acc,
    count: u64,
}

impl<T: DeviceValue, Op: Reduction<T>> PartialResult<T, Op> {
    /// How many elements it covers.
    pub fn count(&self) -> u64 {
        self.count
    }
}

impl<T: DeviceValue, Op: Reduction<T>> core::fmt::Debug for PartialResult<T, Op> {
    fn fmt(&self, formatter: &mut core::fmt::Formatter) -> core::fmt::Result {
        formatter.debug_struct("PartialResult").field("count", &self.count).finish_non_exhaustive()
    }
}

/// Leaves NaNs out of an operator's result and count. Other elements keep their indices.
#[derive(Clone, Copy, Debug, Default, DeviceValue)]
pub struct SkipNan<Op>(pub Op);

#[reduction_op(commutative = Op::COMMUTATIVE, exact = Op::EXACT)]
impl<T: Scalar, Op: Reduction<T>> Reduction<T> for SkipNan<Op> {
    type Acc = PartialResult<T, Op>;
    type Out = Op::Out;

    fn identity(&self) -> Self::Acc {
        PartialResult { acc: self.0.identity(), count: 0 }
    }

    fn lift(&self, x: T, index: u64) -> Self::Acc {
        if x.is_nan() { self.identity() } else { PartialResult { acc: self.0.lift(x, index), count: 1 } }
    }

    fn combine(&self, left: Self::Acc, right: Self::Acc) -> Self::Acc {
        PartialResult { acc: self.0.combine(left.acc, right.acc), count: left.count + right.count }
    }

    fn finish(&self, kept: Self::Acc, _count: u64) -> Op::Out {
        self.0.finish(kept.acc, kept.count)
    }

    fn fold<const N: usize>(&self, kept: &mut Self::Acc, mut pack: [T; N], first_index: u64) {
        if !maximum_of(pack).is_nan() {
            self.0.fold(&mut kept.acc, pack, first_index);
            kept.count += N as u64;
            return;
        }
        // Shifting the pack keeps it in registers, with one copy of the operator's code.
        let (mut rest, mut index) = (self.identity(), first_index);
        while index - first_index < N as u64 {
            rest = self.combine(rest, self.lift(pack[0], index));
            for i in 1..N {
                pack[i - 1] = pack[i];
            }
            index += 1;
        }
        *kept = self.combine(*kept, rest);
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
