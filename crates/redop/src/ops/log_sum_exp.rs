use super::sums::to_reals;
use crate::math::{exp, exp_approx, ln_of_normal, maximum, maximum_of, wide_sum};
use crate::{DeviceValue, Reduction, Scalar, reduction_op};

/// `ln(Σ eˣ)` without overflow, in the [real type](Scalar::Real). No elements give negative infinity.
#[derive(Clone, Copy, Debug, Default, DeviceValue)]
pub struct LogSumExp;

/// Stands for `sum · e^peak`. If the peak is not finite, it alone is the result.
#[derive(Clone, Copy, Debug, DeviceValue)]
pub struct ScaledExponentials<R> {
    peak: R,
    sum: R,
}

#[reduction_op(commutative)]
impl<T: Scalar> Reduction<T> for LogSumExp {
    type Acc = ScaledExponentials<T::Real>;
    type Out = T::Real;

    fn identity(&self) -> Self::Acc {
        ScaledExponentials { peak: T::Real::NEG_INFINITY, sum: T::Real::ZERO }
    }

    fn lift(&self, x: T, _index: u64) -> Self::Acc {
        ScaledExponentials { peak: x.convert(), sum: T::Real::ONE }
    }

    fn combine(&self, left: Self::Acc, right: Self::Acc) -> Self::Acc {
        let (high, low) = if right.peak > left.peak { (right.sum, left.sum) } else { (left.sum, right.sum) };
        // Equal infinities have no difference.
        let gap = if left.peak == right.peak { T::Real::ZERO } else { (left.peak - right.peak).abs() };
        let sum = high + low * exp(-gap);
        ScaledExponentials { peak: maximum(left.peak, right.peak), sum }
    }

    fn finish(&self, acc: Self::Acc, _count: u64) -> T::Real {
        // A finite peak's own term makes the sum at least 1.
        let total = acc.peak + ln_of_normal(acc.sum, 0);
        if acc.peak.is_finite() { total } else { acc.peak }
    }

    fn fold<const N: usize>(&self, acc: &mut Self::Acc, pack: [T; N], _first_index: u64) {
        let peak = maximum(acc.peak, maximum_of(pack).convert());
        let mut terms = to_reals(pack);
        for term in &mut terms {
            *term = exp_approx(*term - peak);
        }
        let (earlier, sum) = (acc.sum * exp_approx(acc.peak - peak), wide_sum(terms));
        // This lets the compiler drop an exponential from a short row's first pack.
        let sum = if acc.sum == T::Real::ZERO { sum } else { earlier + sum };
        *acc = ScaledExponentials { peak, sum: if peak.is_finite() { sum } else { T::Real::ZERO } };
    }
}
