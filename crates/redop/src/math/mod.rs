//! Functions for operators: exact extremes, portable `exp` and `ln`, fast approximations, and reductions
//! of a pack that use the GPU's packed instructions.
//!
//! Only the functions named `_approx` can differ between the CPU and the GPU. None of them panics. A *pack* is an
//! array of 1 to 1,024 items, and any other length does not build.

pub(crate) mod exponents;
mod intrinsics;
mod portable;

pub use intrinsics::{
    exp2_approx, largest_magnitude, log2_approx, magnitude, maximum, maximum_of, minimum, minimum_of,
    wide_sum,
};
pub(crate) use portable::ln_of_one_plus;
pub use portable::{exp, ln};

use crate::{Float, Number, device_fn};

/// `a + b`, wrapping if they are integers, in debug builds too.
#[device_fn]
pub fn wrapping_add<T: Number>(a: T, b: T) -> T {
    if T::IS_FLOAT {
        a + b
    } else if size_of::<T>() == 16 {
        (a.convert::<u128>().wrapping_add(b.convert())).convert()
    } else {
        (a.convert::<u64>().wrapping_add(b.convert())).convert()
    }
}

/// `a * b`, wrapping if they are integers, in debug builds too.
#[device_fn]
pub fn wrapping_mul<T: Number>(a: T, b: T) -> T {
    if T::IS_FLOAT {
        a * b
    } else if size_of::<T>() == 16 {
        (a.convert::<u128>().wrapping_mul(b.convert())).convert()
    } else {
        (a.convert::<u64>().wrapping_mul(b.convert())).convert()
    }
}

/// `e^x` within `2 + 1.3 |x|` ulps of `f32`. A subnormal result may be zero. For `f64` this is [`exp`].
#[device_fn]
pub fn exp_approx<T: Float>(x: T) -> T {
    if size_of::<T>() == 8 { exp(x) } else { exp2_approx(x.to_f32() * core::f32::consts::LOG2_E).convert() }
}

/// `ln x` within 4 ulps of `f32`, or within 2^-21 where `x` is from 0.5 to 2. For `f64` this is [`ln`].
#[device_fn]
pub fn ln_approx<T: Float>(x: T) -> T {
    if size_of::<T>() == 8 { ln(x) } else { (log2_approx(x.to_f32()) * core::f32::consts::LN_2).convert() }
}
