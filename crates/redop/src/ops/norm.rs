use super::sums::to_reals;
use crate::math::wide_sum;
use crate::{DeviceValue, Float, Reduction, Scalar, device_fn, reduction_op};

/// The Euclidean norm, in the [real type](Scalar::Real). Squares neither overflow nor underflow on the way.
#[derive(Clone, Copy, Debug, Default, DeviceValue)]
pub struct Norm2;

/// Sums of squares. Elements that are too small or large to square are scaled first, and summed apart.
#[derive(Clone, Copy, Debug, DeviceValue)]
pub struct Squares<R> {
    small: R,
    medium: R,
    large: R,
}

const fn two_to(power: i64) -> f64 {
    f64::from_bits(((1023 + power) as u64) << 52)
}

#[device_fn]
impl<R: Float> Squares<R> {
    /// The bounds of medium elements, and the factor that brings a small one among them. They leave room
    /// for 2^64 squares.
    fn limits() -> (R, R, R) {
        if size_of::<R>() == 8 {
            (
                R::from_f64(const { two_to(-480) }),
                R::from_f64(const { two_to(478) }),
                R::from_f64(const { two_to(600) }),
            )
        } else {
            (
                R::from_f64(const { two_to(-60) }),
                R::from_f64(const { two_to(30) }),
                R::from_f64(const { two_to(90) }),
            )
        }
    }

    pub(super) fn of_one(x: R) -> Self {
        let (low, high, scale) = Self::limits();
        let (is_small, is_large) = (x.abs() < low, x.abs() > high);
        let scaled = x * if is_small {
            scale
        } else if is_large {
            scale.recip()
        } else {
            R::ONE
        };
        let square = scaled * scaled;
        Self {
            small: if is_small { square } else { R::ZERO },
            medium: if is_small || is_large { R::ZERO } else { square },
            large: if is_large { square } else { R::ZERO },
        }
    }

    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            small: self.small + other.small,
            medium: self.medium + other.medium,
            large: self.large + other.large,
        }
    }

    pub(super) fn root(self) -> R {
        let (low, _, up) = Self::limits();
        let down = up.recip();
        if self.large > R::ZERO {
            (self.large + self.medium * down * down).sqrt() * up
        } else if self.medium > low {
            (self.medium + self.small * down * down).sqrt()
        } else {
            (self.medium * up * up + self.small).sqrt() * down
        }
    }
}

#[reduction_op(commutative)]
impl<T: Scalar> Reduction<T> for Norm2 {
    type Acc = Squares<T::Real>;
    type Out = T::Real;

    fn identity(&self) -> Self::Acc {
        Squares::ZERO
    }

    fn lift(&self, x: T, _index: u64) -> Self::Acc {
        Squares::of_one(x.convert())
    }

    fn combine(&self, left: Self::Acc, right: Self::Acc) -> Self::Acc {
        left.plus(right)
    }

    fn finish(&self, acc: Self::Acc, _count: u64) -> T::Real {
        acc.root()
    }

    fn fold<const N: usize>(&self, acc: &mut Self::Acc, pack: [T; N], _first_index: u64) {
        let mut squares = to_reals(pack);
        for item in &mut squares {
            *item *= *item;
        }
        // A plain sum in this range has not overflowed, and what underflowed is too small to matter.
        let (sum, (low, high, _)) = (wide_sum(squares), Squares::<T::Real>::limits());
        if sum >= low && sum <= high * high {
            acc.medium += sum;
        } else {
            let mut sums = Squares::ZERO;
            for item in pack {
                sums = Squares::of_one(item.convert()).plus(sums);
            }
            *acc = acc.plus(sums);
        }
    }
}
