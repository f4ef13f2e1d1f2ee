use super::sums::to_reals;
use crate::math::wide_sum;
use crate::{DeviceValue, Float, Reduction, Scalar, device_fn, reduction_op};

/// The mean is kept as an offset from one of the elements, so data far from zero loses no precision.
#[derive(Clone, Copy, Debug, DeviceValue)]
pub struct Moments<R> {
    count: u64,
    pivot: R,
    offset: R,
    /// The sum of squared distances from the mean.
    spread: R,
}

#[device_fn]
impl<R: Float<Wide = R>> Moments<R> {
    pub(super) fn of_one(x: R) -> Self {
        Self { count: 1, pivot: x, offset: R::ZERO, spread: if x.is_finite() { R::ZERO } else { R::NAN } }
    }

    fn of_pack<const N: usize>(mut pack: [R; N]) -> Self {
        let pivot = pack[0];
        for item in &mut pack {
            *item -= pivot;
        }
        let offset = wide_sum(pack) / N.convert();
        for item in &mut pack {
            *item = (*item - offset) * (*item - offset);
        }
        Self { count: N as u64, pivot, offset, spread: wide_sum(pack) }
    }

    pub(super) fn merged(self, other: Self) -> Self {
        if self.count == 0 || other.count == 0 {
            return if self.count == 0 { other } else { self };
        }
        let count = self.count + other.count;
        let gap = (other.pivot - self.pivot) + (other.offset - self.offset);
        let shift = gap * (other.count.convert::<R>() / count.convert());
        let spread = self.spread + other.spread + gap * shift * self.count.convert();
        Self { count, pivot: self.pivot, offset: self.offset + shift, spread }
    }

    pub(super) fn variance(self, ddof: u64) -> R {
        if self.count > ddof { self.spread / (self.count - ddof).convert() } else { R::NAN }
    }
}

macro_rules! spread {
    ($(#[$doc:meta])* $op:ident, |$variance:ident| $result:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, DeviceValue)]
        pub struct $op {
            /// What to take from the count before dividing: 0 for a population, 1 for a sample.
            pub ddof: u64,
        }

        #[reduction_op(commutative)]
        impl<T: Scalar> Reduction<T> for $op {
            type Acc = Moments<T::Real>;
            type Out = T::Real;

            fn identity(&self) -> Self::Acc {
                Moments::ZERO
            }

            fn lift(&self, x: T, _index: u64) -> Self::Acc {
                Moments::of_one(x.convert())
            }

            fn combine(&self, left: Self::Acc, right: Self::Acc) -> Self::Acc {
                left.merged(right)
            }

            fn finish(&self, acc: Self::Acc, _count: u64) -> T::Real {
                let $variance = acc.variance(self.ddof);
                $result
            }

            fn fold<const N: usize>(&self, acc: &mut Self::Acc, pack: [T; N], _first_index: u64) {
                *acc = acc.merged(Moments::of_pack(to_reals(pack)));
            }
        }
    };
}

spread! {
    /// The variance, in the [real type](Scalar::Real). With `ddof` elements or fewer it is NaN.
    Variance, |variance| variance
}

spread! {
    /// The standard deviation, in the [real type](Scalar::Real). With `ddof` elements or fewer it is NaN.
    StdDev, |variance| variance.sqrt()
}
