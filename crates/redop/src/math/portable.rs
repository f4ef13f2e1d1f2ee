//! `exp` and `ln` from IEEE operations alone, so that every device gives the same bits.

use super::exponents::power_of_two;
use crate::{Float, device_fn};

/// `1 / n!`
const EXP_SERIES: [f64; 14] = {
    let mut terms = [1.0; 14];
    let (mut n, mut factorial) = (1, 1.0);
    while n < terms.len() {
        factorial *= n as f64;
        terms[n] = 1.0 / factorial;
        n += 1;
    }
    terms
};

/// `2 / (2n + 3)`: the series of `2 atanh s` after its first term, in powers of `s²`.
const ATANH_SERIES: [f64; 11] = {
    let mut terms = [0.0; 11];
    let mut n = 0;
    while n < terms.len() {
        terms[n] = 2.0 / (2 * n + 3) as f64;
        n += 1;
    }
    terms
};

/// A minimax fit of `(ln(1 + f) - f) / f²` that is enough for `f32`, and spares it a division.
const LN_FIT: [f32; 9] = [
    -0.5,
    0.333_333_3,
    -0.250_008_2,
    0.200_012_43,
    -0.166_234_1,
    0.142_015_4,
    -0.131_595_5,
    0.127_624_85,
    -0.076_369_405,
];

/// `e^x` within 1 ulp, with the same bits on every device. A narrow float is computed in `f32`.
#[device_fn]
pub fn exp<T: Float>(x: T) -> T {
    exp_real(x.convert::<T::Real>()).convert()
}

/// `ln x` within 1 ulp, with the same bits on every device. A narrow float is computed in `f32`. It is negative
/// infinity for a zero, and NaN for a negative `x`.
#[device_fn]
pub fn ln<T: Float>(x: T) -> T {
    ln_real(x.convert::<T::Real>()).convert()
}

/// ln 2 as the nearest value of `R`, and the rest.
#[device_fn]
fn ln_2<R: Float>() -> (R, R) {
    let rest = if size_of::<R>() == 8 { 2.319_046_813_846_299_6e-17 } else { -1.904_654_299_957_768e-9 };
    (R::from_f64(core::f64::consts::LN_2), R::from_f64(rest))
}

/// The nearest whole number, as a float and as an integer. Adding a huge constant rounds away the
/// fraction and leaves the integer in the low bits, which is cheaper than converting.
#[device_fn]
fn nearest<R: Float>(x: R) -> (R, i32) {
    if size_of::<R>() == 8 {
        let shifted = x.to_f64() + 6_755_399_441_055_744.0;
        ((shifted - 6_755_399_441_055_744.0).convert(), shifted.to_bits() as i32)
    } else {
        let shifted = x.to_f32() + 12_582_912.0;
        ((shifted - 12_582_912.0).convert(), i32::from(shifted.to_bits() as i16))
    }
}

/// `e^r 2^power`, for `r` within half of ln 2.
#[device_fn]
fn scaled_series<R: Float>(r: R, power: i32) -> R {
    let degree: usize = if size_of::<R>() == 8 { 13 } else { 7 };
    let mut sum = R::from_f64(EXP_SERIES[degree]);
    for n in (0..degree).rev() {
        sum = sum.mul_add(r, R::from_f64(EXP_SERIES[n]));
    }
    // Two factors reach subnormal and infinite results with one rounding.
    sum * power_of_two(power >> 1) * power_of_two(power - (power >> 1))
}

/// Brings `x` within `limit` of zero, and keeps a NaN.
#[device_fn]
fn within<R: Float>(x: R, limit: R) -> R {
    let x = if x > limit { limit } else { x };
    if x < -limit { -limit } else { x }
}

#[device_fn]
fn exp_real<R: Float>(x: R) -> R {
    let x = within(x, R::from_f32(if size_of::<R>() == 8 { 750.0 } else { 110.0 }));
    let (whole, power) = nearest(x * R::from_f64(core::f64::consts::LOG2_E));
    let (high, low) = ln_2::<R>();
    scaled_series((-whole).mul_add(low, (-whole).mul_add(high, x)), if x.is_nan() { 0 } else { power })
}

/// The CPU's `exp2_approx`. Unlike std's, it vectorises.
#[inline(always)]
pub fn exp2(x: f32) -> f32 {
    let x = within(x, 160.0);
    let (whole, power) = nearest(x);
    scaled_series((x - whole) * core::f32::consts::LN_2, if x.is_nan() { 0 } else { power })
}

/// Splits a positive normal `x` into `m 2^e`, with `m` from 1/√2 to √2.
#[device_fn]
fn split<R: Float>(x: R) -> (R, i32) {
    if size_of::<R>() == 8 {
        let bits = x.to_f64().to_bits() as i64;
        let power = (bits - const { core::f64::consts::FRAC_1_SQRT_2.to_bits() as i64 }) >> 52;
        (f64::from_bits((bits - (power << 52)) as u64).convert(), power as i32)
    } else {
        let bits = x.to_f32().to_bits() as i32;
        let power = (bits - const { core::f32::consts::FRAC_1_SQRT_2.to_bits() as i32 }) >> 23;
        (f32::from_bits((bits - (power << 23)) as u32).convert(), power)
    }
}

/// `ln(1 + f) - f + rest`, for `1 + f` from 1/√2 to √2.
#[device_fn]
fn ln_correction<R: Float>(f: R, rest: R) -> R {
    let mut sum = R::ZERO;
    if size_of::<R>() == 8 {
        // With s = f / (f + 2), ln(1 + f) = 2 atanh s = f - (f²/2 - s (f²/2 + sum)).
        let s = f / (f + R::from_f32(2.0));
        for n in (0..ATANH_SERIES.len()).rev() {
            sum = (sum + R::from_f64(ATANH_SERIES[n])) * (s * s);
        }
        let half_square = R::from_f32(0.5) * f * f;
        s.mul_add(half_square + sum, -half_square) + rest
    } else {
        sum = R::from_f32(LN_FIT[8]);
        for n in (0..8).rev() {
            sum = sum.mul_add(f, R::from_f32(LN_FIT[n]));
        }
        sum.mul_add(f * f, rest)
    }
}

#[device_fn]
fn ln_real<R: Float>(mut x: R) -> R {
    let mut lift = 0;
    if !(x >= R::MIN_POSITIVE && x < R::INFINITY) {
        if x == R::ZERO {
            return R::NEG_INFINITY;
        } else if !(x > R::ZERO && x < R::INFINITY) {
            return if x < R::ZERO { R::NAN } else { x };
        }
        lift = 64;
        x *= power_of_two(lift);
    }
    ln_of_normal(x, lift)
}

/// `ln(x / 2^lift)`, for a positive normal `x`.
#[device_fn]
fn ln_of_normal<R: Float>(x: R, lift: i32) -> R {
    let (m, power) = split(x);
    let (f, power): (R, R) = (m - R::ONE, (power - lift).convert());
    let (high, low) = ln_2::<R>();
    power.mul_add(high, f + ln_correction(f, power * low))
}

/// `ln(1 + x)`, for a finite `x` that is not negative.
#[device_fn]
pub fn ln_of_one_plus<R: Float>(x: R) -> R {
    let rounded = R::ONE + x;
    // What the rounding lost counts by the logarithm's slope, for which a line is close enough. Past 2 it is
    // too small to matter.
    let slope = R::from_f32(-0.5).mul_add(rounded, R::from_f32(1.5)).max(R::ZERO);
    (x - (rounded - R::ONE)).mul_add(slope, ln_of_normal(rounded, 0))
}
