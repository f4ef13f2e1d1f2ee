//! The operators that make all of a tensor's statistics in one pass. They are written as any user's would be.

use redop::ops::{ArgMax, Mean, Min, SkipNan, StdDev};
use redop::prelude::*;

/// Gives `Op` each element as an `f64`, and its result with the number of elements.
#[derive(Clone, Copy, DeviceValue)]
pub struct InF64<Op>(Op);

#[reduction_op(commutative = Op::COMMUTATIVE)]
impl<T: Scalar, Op: Reduction<f64>> Reduction<T> for InF64<Op> {
    type Acc = Op::Acc;
    type Out = (Op::Out, u64);

    fn identity(&self) -> Op::Acc {
        self.0.identity()
    }

    fn lift(&self, x: T, index: u64) -> Op::Acc {
        self.0.lift(x.to_f64(), index)
    }

    fn combine(&self, left: Op::Acc, right: Op::Acc) -> Op::Acc {
        self.0.combine(left, right)
    }

    fn finish(&self, acc: Op::Acc, count: u64) -> Self::Out {
        (self.0.finish(acc, count), count)
    }

    fn fold<const N: usize>(&self, acc: &mut Op::Acc, pack: [T; N], first_index: u64) {
        let mut wide = [0.0; N];
        for i in 0..N {
            wide[i] = pack[i].to_f64();
        }
        self.0.fold(acc, wide, first_index);
    }
}

type Spread = InF64<(Mean, StdDev)>;
const SPREAD: Spread = InF64((Mean, StdDev { ddof: 0 }));
pub const OF_REALS: SkipNan<(Min, ArgMax, Spread)> = SkipNan((Min, ArgMax, SPREAD));

/// The same for complex numbers, as NumPy has it: ordered by real part first, and NaN if either part is.
#[derive(Clone, Copy, DeviceValue)]
pub struct OfComplex;

#[derive(Clone, Copy, DeviceValue)]
pub struct ComplexSummary<T, Part> {
    pub count: u64,
    pub min: [T; 2],
    pub max: [T; 2],
    pub argmax: u64,
    pub parts: [Part; 2],
}

#[reduction_op(commutative)]
impl<T: Float> Reduction<[T; 2]> for OfComplex {
    type Acc = ComplexSummary<T, <(Mean, StdDev) as Reduction<f64>>::Acc>;
    type Out = ComplexSummary<T, (f64, f64)>;

    fn identity(&self) -> Self::Acc {
        let parts = [Reduction::<f64>::identity(&SPREAD.0); 2];
        ComplexSummary { count: 0, min: [T::INFINITY; 2], max: [T::NEG_INFINITY; 2], argmax: u64::MAX, parts }
    }

    fn lift(&self, z: [T; 2], index: u64) -> Self::Acc {
        if z[0].is_nan() || z[1].is_nan() {
            return self.identity();
        }
        let parts = [SPREAD.0.lift(z[0].to_f64(), index), SPREAD.0.lift(z[1].to_f64(), index)];
        ComplexSummary { count: 1, min: z, max: z, argmax: index, parts }
    }

    fn combine(&self, mut left: Self::Acc, right: Self::Acc) -> Self::Acc {
        if right.min < left.min {
            left.min = right.min;
        }
        if (right.max, left.argmax) > (left.max, right.argmax) {
            (left.max, left.argmax) = (right.max, right.argmax);
        }
        for part in 0..2 {
            left.parts[part] = Reduction::<f64>::combine(&SPREAD.0, left.parts[part], right.parts[part]);
        }
        ComplexSummary { count: left.count + right.count, ..left }
    }

    fn finish(
        &self,
        ComplexSummary { count, min, max, argmax, parts: [re, im] }: Self::Acc,
        _count: u64,
    ) -> Self::Out {
        let parts =
            [Reduction::<f64>::finish(&SPREAD.0, re, count), Reduction::<f64>::finish(&SPREAD.0, im, count)];
        ComplexSummary { count, min, max, argmax, parts }
    }
}

/// A file of fewer than 2^64 bytes cannot have more axes that are longer than 1.
const MAX_AXES: usize = 64;

/// Gives `op` row-major indices, whichever way the elements are stored.
#[derive(Clone, Copy, DeviceValue)]
pub struct RowMajor<Op> {
    op: Op,
    /// How many of `sizes` are in use. Storage is row-major if there are fewer than two.
    axes: usize,
    sizes: [u64; MAX_AXES],
}

impl<Op> RowMajor<Op> {
    /// `column_major_shape` is empty for row-major storage.
    pub fn new(op: Op, column_major_shape: &[u64]) -> Self {
        let mut this = Self { op, axes: 0, sizes: [1; MAX_AXES] };
        for (slot, &size) in this.sizes.iter_mut().zip(column_major_shape.iter().filter(|&&size| size > 1)) {
            (*slot, this.axes) = (size, this.axes + 1);
        }
        this
    }
}

#[reduction_op(commutative = Op::COMMUTATIVE)]
impl<T: DeviceValue, Op: Reduction<T>> Reduction<T> for RowMajor<Op> {
    type Acc = Op::Acc;
    type Out = Op::Out;

    fn identity(&self) -> Op::Acc {
        self.op.identity()
    }

    fn lift(&self, x: T, mut position: u64) -> Op::Acc {
        let mut index = if self.axes == 0 { position } else { 0 };
        for axis in 0..self.axes {
            let size = self.sizes[axis];
            (index, position) = (index * size + position % size, position / size);
        }
        self.op.lift(x, index)
    }

    fn combine(&self, left: Op::Acc, right: Op::Acc) -> Op::Acc {
        self.op.combine(left, right)
    }

    fn finish(&self, acc: Op::Acc, count: u64) -> Op::Out {
        self.op.finish(acc, count)
    }

    fn fold<const N: usize>(&self, acc: &mut Op::Acc, pack: [T; N], first_index: u64) {
        if self.axes < 2 {
            return self.op.fold(acc, pack, first_index);
        }
        let mut at = 0;
        while at < N {
            *acc = self.combine(*acc, self.lift(pack[at], first_index + at as u64));
            at += 1;
        }
    }
}
