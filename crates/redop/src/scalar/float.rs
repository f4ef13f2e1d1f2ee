//! Floating-point types.

use core::ops::Neg;

use float8::{F8E4M3, F8E5M2};
use half::{bf16, f16};

use super::{Number, Scalar};

macro_rules! float_trait {
    (
        computed { $($name:ident($($arg:ident),*))* }
        inherent { $($own:ident($($own_arg:ident),*))* }
    ) => {
        /// `f32`, `f64`, `f16`, `bf16`, `F8E4M3` or `F8E5M2`.
        ///
        /// On a narrow type, a method that its own crate has is that method. Any other is computed in `f32`
        /// and rounded back. Only [`clamp`](Self::clamp) can panic, as [`f32::clamp`] does.
        pub trait Float: Number + Neg<Output = Self> {
            /// Infinity. E4M3 has none, and gives its greatest value.
            const INFINITY: Self = Self::HIGHEST;
            /// Negative infinity. E4M3 has none, and gives its least value.
            const NEG_INFINITY: Self = Self::LOWEST;
            /// Not a number.
            const NAN: Self;
            /// The gap between 1 and the next value.
            const EPSILON: Self;
            /// The least positive normal value.
            const MIN_POSITIVE: Self;

            $(
                #[doc = concat!("As [`f32::", stringify!($name), "`].")]
                #[inline(always)]
                fn $name(self $(, $arg: Self)*) -> Self {
                    if size_of::<Self>() == 8 {
                        self.to_f64().$name($($arg.to_f64()),*).convert()
                    } else {
                        self.to_f32().$name($($arg.to_f32()),*).convert()
                    }
                }
            )*

            $(
                #[doc = concat!("As [`f32::", stringify!($own), "`].")]
                fn $own(self $(, $own_arg: Self)*) -> Self;
            )*

            /// As [`f32::powi`].
            #[inline(always)]
            fn powi(self, power: i32) -> Self {
                if size_of::<Self>() == 8 { self.to_f64().powi(power).convert() } else { self.to_f32().powi(power).convert() }
            }

            /// The value with its sign cleared.
            #[inline(always)]
            fn abs(self) -> Self {
                self.copysign(Self::ONE)
            }

            /// Whether this is neither infinite nor NaN.
            #[inline(always)]
            fn is_finite(self) -> bool {
                if size_of::<Self>() == 8 { self.to_f64().is_finite() } else { self.to_f32().is_finite() }
            }

            /// Whether this is infinite.
            #[inline(always)]
            fn is_infinite(self) -> bool {
                if size_of::<Self>() == 8 { self.to_f64().is_infinite() } else { self.to_f32().is_infinite() }
            }

            /// Whether the sign bit is set.
            fn is_sign_negative(self) -> bool;

            /// Whether the sign bit is clear.
            #[inline(always)]
            fn is_sign_positive(self) -> bool {
                !self.is_sign_negative()
            }
        }

        float_trait!(@each [F8E4M3 F8E5M2 f16 bf16 f32 f64] { $($own($($own_arg),*))* });
    };
    (@each [$($ty:ident)*] $methods:tt) => { $(float_trait!(@one $ty $methods);)* };
    (@one $ty:ident { $($own:ident($($arg:ident),*))* }) => {
        impl Float for $ty {
            const NAN: Self = $ty::NAN;
            const EPSILON: Self = $ty::EPSILON;
            const MIN_POSITIVE: Self = $ty::MIN_POSITIVE;

            #[inline(always)]
            fn is_sign_negative(self) -> bool {
                self.to_bits().leading_zeros() == 0
            }

            $(
                #[inline(always)]
                fn $own(self $(, $arg: Self)*) -> Self {
                    $ty::$own(self $(, $arg)*)
                }
            )*
        }
    };
}

float_trait! {
    computed {
        floor() ceil() round() round_ties_even() trunc() fract() recip() sqrt() mul_add(factor, addend)
        rem_euclid(divisor) div_euclid(divisor) powf(power) exp() exp2() exp_m1() ln() ln_1p() log2() log10()
        cbrt() hypot(other) sin() cos() tan() asin() acos() atan() atan2(other) sinh() cosh() tanh()
    }
    inherent { signum() copysign(sign) min(other) max(other) clamp(low, high) }
}
