use core::marker::PhantomData;

use super::mapping::{FilterInput, MapInput, MapOutput};
use super::partial::PartialResult;
use crate::closures::SomeDeviceFn;
use crate::math::maximum_of;
use crate::reduction::Description;
use crate::{DeviceValue, Reduction, Scalar, reduction_op};

/// Methods that wrap an operator. They are apart from [`Reduction`], whose element type is not yet known
/// where they are called.
pub trait ReductionExt: DeviceValue {
    /// Returns an operator whose result is converted to `U`, as [`Scalar::convert`] does.
    fn cast<U: Scalar>(self) -> Cast<Self, U> {
        Cast { op: self, target: PhantomData }
    }

    /// Returns an operator that reduces `map(x)` for each element `x`.
    fn map_input<F: SomeDeviceFn>(self, map: F) -> MapInput<Self, F> {
        MapInput { op: self, map }
    }

    /// Returns an operator that leaves the elements that fail `keeps` out of the result and the count. The rest keep
    /// their indices.
    fn filter_input<F: SomeDeviceFn>(self, keeps: F) -> FilterInput<Self, F> {
        FilterInput { op: self, keeps }
    }

    /// Returns an operator whose result is `map(result)`.
    fn map_output<F: SomeDeviceFn>(self, map: F) -> MapOutput<Self, F> {
        MapOutput { op: self, map }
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
    const __TAKES_A_SUM: bool = Op::__TAKES_A_SUM;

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

/// Gives `None` for no elements, without calling the operator's `finish`.
#[derive(Clone, Copy, Debug, Default, DeviceValue)]
pub struct NonEmpty<Op>(pub Op);

#[reduction_op(commutative = Op::COMMUTATIVE, exact = Op::EXACT)]
impl<T: DeviceValue, Op: Reduction<T>> Reduction<T> for NonEmpty<Op> {
    type Acc = Op::Acc;
    type Out = Option<Op::Out>;
    const __HAS_FOLD: bool = Op::__HAS_FOLD;

    fn identity(&self) -> Op::Acc {
        self.0.identity()
    }

    fn lift(&self, x: T, index: u64) -> Op::Acc {
        self.0.lift(x, index)
    }

    fn combine(&self, left: Op::Acc, right: Op::Acc) -> Op::Acc {
        self.0.combine(left, right)
    }

    fn finish(&self, acc: Op::Acc, count: u64) -> Self::Out {
        if count == 0 { None } else { Some(self.0.finish(acc, count)) }
    }

    fn fold<const N: usize>(&self, acc: &mut Op::Acc, pack: [T; N], first_index: u64) {
        self.0.fold(acc, pack, first_index);
    }
}

/// Reduces each place of an array by itself: arrays `[T; K]` give an array of `K` results.
#[derive(Clone, Copy, Debug, Default, DeviceValue)]
#[repr(transparent)]
pub struct Each<Op>(pub Op);

// These are loops and not `from_fn`, which the CPU does not always inline.
#[reduction_op(commutative = Op::COMMUTATIVE, exact = Op::EXACT)]
impl<T: DeviceValue, Op: Reduction<T>, const K: usize> Reduction<[T; K]> for Each<Op> {
    type Acc = [Op::Acc; K];
    type Out = [Op::Out; K];
    const __HAS_FOLD: bool = Op::__HAS_FOLD;

    fn __of_one_place<D: Description>() -> Option<D> {
        Some(D::of::<T, Op>())
    }

    fn identity(&self) -> Self::Acc {
        [self.0.identity(); K]
    }

    fn lift(&self, x: [T; K], index: u64) -> Self::Acc {
        let mut accs = [Op::Acc::ZERO; K];
        for place in 0..K {
            accs[place] = self.0.lift(x[place], index);
        }
        accs
    }

    fn combine(&self, mut left: Self::Acc, right: Self::Acc) -> Self::Acc {
        for place in 0..K {
            left[place] = self.0.combine(left[place], right[place]);
        }
        left
    }

    fn finish(&self, accs: Self::Acc, count: u64) -> Self::Out {
        let mut results = [Op::Out::ZERO; K];
        for place in 0..K {
            results[place] = self.0.finish(accs[place], count);
        }
        results
    }

    fn fold<const N: usize>(&self, accs: &mut Self::Acc, pack: [[T; K]; N], first_index: u64) {
        for place in 0..K {
            let mut column = [T::ZERO; N];
            for row in 0..N {
                column[row] = pack[row][place];
            }
            self.0.fold(&mut accs[place], column, first_index);
        }
    }
}
