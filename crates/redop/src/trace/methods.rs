//! Siblings for the methods of std, `half` and `float8`, and of [`Scalar`], [`Float`] and [`Int`].
//!
//! A call such as `x.abs()` on a reference reaches std only after method lookup has tried the traits in
//! scope, so a user's `fn abs(&self)` would win. The *guard* traits here offer each name at that earlier
//! step. They forward to std, and make a call ambiguous if a user's method competes.

#![allow(clippy::type_complexity, clippy::wrong_self_convention)]

use core::cmp::Ordering;

use float8::{F8E4M3, F8E5M2};
use half::{bf16, f16};

use super::Builtin::{self, Binary, Convert, Unary};
use super::Precondition::{self, AtLeast, Division, NonZeroDivisor, OrderedBounds};
use super::Tracer;
use super::std_fns::swap_items;
use crate::ir::{BinaryOp, Intrinsic, UnaryOp};
use crate::{DeviceValue, Float, Int, Scalar};

const fn named(name: &'static str) -> Builtin {
    Builtin::Intrinsic(Intrinsic { name, names_result: false })
}

const fn returning(name: &'static str) -> Builtin {
    Builtin::Intrinsic(Intrinsic { name, names_result: true })
}

const BIT_CAST: Builtin = returning("bit_cast");

macro_rules! nest {
    () => { () };
    ($first:ty $(, $rest:ty)*) => { ($first, nest!($($rest),*)) };
}

macro_rules! first {
    ($first:expr $(, $rest:expr)?) => {
        $first
    };
}

/// Declares a family's sibling trait, its guard trait, and a macro that implements both for a type. In the
/// signatures `T` is the type, and `U` the unsigned integer of its size. A method becomes the C++ function
/// of its name, unless `=` says otherwise.
macro_rules! family {
    ($d:tt $siblings:ident, $guard:ident, $implement:ident:
        $($name:ident $sibling:ident($($arg:ident: $ty:ty),*) -> $out:ty $(= $builtin:expr)? $(, if $check:expr)?;)*
    ) => {
        pub trait $siblings<T: DeviceValue, U: DeviceValue = ()>: Sized {$(
            fn $sibling(self, _: nest!($($ty),*), tracer: &Tracer) -> $out {
                tracer.builtin(first!($($builtin,)? named(stringify!($name))), first!($($check,)? Precondition::None))
            }
        )*}

        pub trait $guard<T, U = ()> {
            $(fn $name(self $(, $arg: $ty)*) -> $out;)*
        }

        macro_rules! $implement {
            (@guard [$d($d generics:tt)*] $d reference:ty, $d t:ty, $d u:ty) => {
                impl<$d($d generics)*> $guard<$d t, $d u> for $d reference {$(
                    #[inline(always)]
                    fn $name(self $(, $arg: $ty)*) -> $out {
                        (*self).$name($($arg),*)
                    }
                )*}
            };
            (T: $d bound:path) => {
                impl<T: $d bound> $siblings<T> for T {}
                $implement!(@guard [T: $d bound] &T, T, ());
                $implement!(@guard [T: $d bound] &mut T, T, ());
            };
            ($d($d t:ty => $d u:ty),*) => {$d(
                const _: () = {
                    #[allow(dead_code)]
                    type T = $d t;
                    #[allow(dead_code)]
                    type U = $d u;
                    impl $siblings<T, U> for T {}
                    $implement!(@guard [] &T, T, U);
                    $implement!(@guard [] &mut T, T, U);
                };
            )*};
        }
    };
}

family! {$ ScalarMethods, ScalarGuard, scalar_methods:
    is_nan is_nan_marked_device_fn() -> bool;
    to_f32 to_f32_marked_device_fn() -> f32 = Convert;
    to_f64 to_f64_marked_device_fn() -> f64 = Convert;
}
scalar_methods!(T: Scalar);

family! {$ FloatMethods, FloatGuard, float_methods:
    abs abs_marked_device_fn() -> T;
    signum signum_marked_device_fn() -> T;
    copysign copysign_marked_device_fn(sign: T) -> T;
    min min_marked_device_fn(other: T) -> T;
    max max_marked_device_fn(other: T) -> T;
    clamp clamp_marked_device_fn(low: T, high: T) -> T, if OrderedBounds;
    floor floor_marked_device_fn() -> T;
    ceil ceil_marked_device_fn() -> T;
    round round_marked_device_fn() -> T;
    round_ties_even round_ties_even_marked_device_fn() -> T;
    trunc trunc_marked_device_fn() -> T;
    fract fract_marked_device_fn() -> T;
    recip recip_marked_device_fn() -> T;
    sqrt sqrt_marked_device_fn() -> T;
    mul_add mul_add_marked_device_fn(factor: T, addend: T) -> T;
    rem_euclid rem_euclid_marked_device_fn(divisor: T) -> T;
    div_euclid div_euclid_marked_device_fn(divisor: T) -> T;
    powi powi_marked_device_fn(power: i32) -> T;
    powf powf_marked_device_fn(power: T) -> T;
    exp exp_marked_device_fn() -> T;
    exp2 exp2_marked_device_fn() -> T;
    exp_m1 exp_m1_marked_device_fn() -> T;
    ln ln_marked_device_fn() -> T;
    ln_1p ln_1p_marked_device_fn() -> T;
    log2 log2_marked_device_fn() -> T;
    log10 log10_marked_device_fn() -> T;
    cbrt cbrt_marked_device_fn() -> T;
    hypot hypot_marked_device_fn(other: T) -> T;
    sin sin_marked_device_fn() -> T;
    cos cos_marked_device_fn() -> T;
    tan tan_marked_device_fn() -> T;
    asin asin_marked_device_fn() -> T;
    acos acos_marked_device_fn() -> T;
    atan atan_marked_device_fn() -> T;
    atan2 atan2_marked_device_fn(other: T) -> T;
    sinh sinh_marked_device_fn() -> T;
    cosh cosh_marked_device_fn() -> T;
    tanh tanh_marked_device_fn() -> T;
    is_finite is_finite_marked_device_fn() -> bool;
    is_infinite is_infinite_marked_device_fn() -> bool;
    is_sign_negative is_sign_negative_marked_device_fn() -> bool;
    is_sign_positive is_sign_positive_marked_device_fn() -> bool;
}
float_methods!(T: Float);

family! {$ BitMethods, BitGuard, bit_methods:
    to_bits to_bits_marked_device_fn() -> U = BIT_CAST;
}
bit_methods!(F8E4M3 => u8, F8E5M2 => u8, f16 => u16, bf16 => u16, f32 => u32, f64 => u64);

family! {$ WideFloatMethods, WideFloatGuard, wide_float_methods:
    is_normal is_normal_marked_device_fn() -> bool;
    is_subnormal is_subnormal_marked_device_fn() -> bool;
    to_degrees to_degrees_marked_device_fn() -> T;
    to_radians to_radians_marked_device_fn() -> T;
    log log_marked_device_fn(base: T) -> T;
}
wide_float_methods!(f32 => (), f64 => ());

family! {$ IntMethods, IntGuard, int_methods:
    wrapping_add wrapping_add_marked_device_fn(other: T) -> T = Binary(BinaryOp::Add);
    wrapping_sub wrapping_sub_marked_device_fn(other: T) -> T = Binary(BinaryOp::Sub);
    wrapping_mul wrapping_mul_marked_device_fn(other: T) -> T = Binary(BinaryOp::Mul);
    wrapping_div wrapping_div_marked_device_fn(divisor: T) -> T, if NonZeroDivisor;
    wrapping_rem wrapping_rem_marked_device_fn(divisor: T) -> T, if NonZeroDivisor;
    wrapping_neg wrapping_neg_marked_device_fn() -> T = Unary(UnaryOp::Neg);
    wrapping_shl wrapping_shl_marked_device_fn(bits: u32) -> T = Binary(BinaryOp::Shl);
    wrapping_shr wrapping_shr_marked_device_fn(bits: u32) -> T = Binary(BinaryOp::Shr);
    wrapping_pow wrapping_pow_marked_device_fn(power: u32) -> T = named("pow");
    saturating_add saturating_add_marked_device_fn(other: T) -> T;
    saturating_sub saturating_sub_marked_device_fn(other: T) -> T;
    saturating_mul saturating_mul_marked_device_fn(other: T) -> T;
    saturating_div saturating_div_marked_device_fn(divisor: T) -> T, if NonZeroDivisor;
    saturating_pow saturating_pow_marked_device_fn(power: u32) -> T;
    overflowing_add overflowing_add_marked_device_fn(other: T) -> (T, bool) = returning("overflowing_add");
    overflowing_sub overflowing_sub_marked_device_fn(other: T) -> (T, bool) = returning("overflowing_sub");
    overflowing_mul overflowing_mul_marked_device_fn(other: T) -> (T, bool) = returning("overflowing_mul");
    pow pow_marked_device_fn(power: u32) -> T;
    div_euclid div_euclid_marked_device_fn(divisor: T) -> T, if Division;
    rem_euclid rem_euclid_marked_device_fn(divisor: T) -> T, if Division;
    isqrt isqrt_marked_device_fn() -> T, if AtLeast(0);
    ilog2 ilog2_marked_device_fn() -> u32, if AtLeast(1);
    ilog10 ilog10_marked_device_fn() -> u32, if AtLeast(1);
    count_ones count_ones_marked_device_fn() -> u32;
    count_zeros count_zeros_marked_device_fn() -> u32;
    leading_zeros leading_zeros_marked_device_fn() -> u32;
    leading_ones leading_ones_marked_device_fn() -> u32;
    trailing_zeros trailing_zeros_marked_device_fn() -> u32;
    trailing_ones trailing_ones_marked_device_fn() -> u32;
    rotate_left rotate_left_marked_device_fn(bits: u32) -> T;
    rotate_right rotate_right_marked_device_fn(bits: u32) -> T;
    swap_bytes swap_bytes_marked_device_fn() -> T;
    reverse_bits reverse_bits_marked_device_fn() -> T;
}
int_methods!(T: Int);

family! {$ SignedMethods, SignedGuard, signed_methods:
    abs abs_marked_device_fn() -> T;
    wrapping_abs wrapping_abs_marked_device_fn() -> T = named("abs");
    saturating_abs saturating_abs_marked_device_fn() -> T;
    saturating_neg saturating_neg_marked_device_fn() -> T;
    unsigned_abs unsigned_abs_marked_device_fn() -> U;
    abs_diff abs_diff_marked_device_fn(other: T) -> U;
    cast_unsigned cast_unsigned_marked_device_fn() -> U = Convert;
    signum signum_marked_device_fn() -> T;
    is_negative is_negative_marked_device_fn() -> bool;
    is_positive is_positive_marked_device_fn() -> bool;
}
signed_methods!(i8 => u8, i16 => u16, i32 => u32, i64 => u64, isize => usize);

// Here `U` is the signed integer of the same size.
family! {$ UnsignedMethods, UnsignedGuard, unsigned_methods:
    abs_diff abs_diff_marked_device_fn(other: T) -> T;
    cast_signed cast_signed_marked_device_fn() -> U = Convert;
    div_ceil div_ceil_marked_device_fn(divisor: T) -> T, if NonZeroDivisor;
    is_multiple_of is_multiple_of_marked_device_fn(other: T) -> bool;
    is_power_of_two is_power_of_two_marked_device_fn() -> bool;
    next_power_of_two next_power_of_two_marked_device_fn() -> T;
    next_multiple_of next_multiple_of_marked_device_fn(other: T) -> T, if NonZeroDivisor;
}
unsigned_methods!(u8 => i8, u16 => i16, u32 => i32, u64 => i64, usize => isize);

#[diagnostic::on_unimplemented(
    message = "`Ord`'s methods on `{Self}` cannot be used on the GPU",
    note = "compare with `<` in an `if`, or dereference an integer first"
)]
pub trait OrderedOnDevice: DeviceValue {}

#[diagnostic::do_not_recommend]
impl<T: Int> OrderedOnDevice for T {}

/// Implemented wherever `Ord` is, references included, so that lookup finds these just when it finds std's.
pub trait OrdMethods: Ord + Sized {
    fn min_marked_device_fn(self, _: (Self, ()), tracer: &Tracer) -> Self
    where
        Self: OrderedOnDevice,
    {
        tracer.intrinsic("min", false)
    }

    fn max_marked_device_fn(self, _: (Self, ()), tracer: &Tracer) -> Self
    where
        Self: OrderedOnDevice,
    {
        tracer.intrinsic("max", false)
    }

    fn clamp_marked_device_fn(self, _: nest!(Self, Self), tracer: &Tracer) -> Self
    where
        Self: OrderedOnDevice,
    {
        tracer.builtin(named("clamp"), OrderedBounds)
    }

    fn cmp_marked_device_fn(&self, _: (&Self, ()), tracer: &Tracer) -> Ordering
    where
        Self: OrderedOnDevice,
    {
        tracer.intrinsic("cmp", true)
    }
}

impl<T: Ord> OrdMethods for T {}

pub trait Conversions: Scalar {
    fn convert_marked_device_fn<U: Scalar, M>(self, (): (), tracer: M) -> U
    where
        M: super::Mode,
    {
        tracer.tracer().builtin(Convert, Precondition::None)
    }

    fn from_f32_marked_device_fn(_: (f32, ()), tracer: &Tracer) -> Self {
        tracer.builtin(Convert, Precondition::None)
    }

    fn from_f64_marked_device_fn(_: (f64, ()), tracer: &Tracer) -> Self {
        tracer.builtin(Convert, Precondition::None)
    }
}

impl<T: Scalar> Conversions for T {}

pub trait FloatFunctions<Bits>: Float {
    fn from_bits_marked_device_fn(_: (Bits, ()), tracer: &Tracer) -> Self {
        tracer.builtin(BIT_CAST, Precondition::None)
    }

    fn total_cmp_marked_device_fn(&self, _: (&Self, ()), tracer: &Tracer) -> Ordering {
        tracer.intrinsic("total_cmp", true)
    }
}

impl FloatFunctions<u8> for F8E4M3 {}
impl FloatFunctions<u8> for F8E5M2 {}
impl FloatFunctions<u16> for f16 {}
impl FloatFunctions<u16> for bf16 {}
impl FloatFunctions<u32> for f32 {}
impl FloatFunctions<u64> for f64 {}

pub trait ArrayMethods: Sized {
    fn len_marked_device_fn(&self, (): (), tracer: &Tracer) -> usize {
        tracer.builtin(Builtin::Len, Precondition::None)
    }

    fn swap_marked_device_fn(&mut self, args: nest!(usize, usize), tracer: &Tracer);
}

impl<T: DeviceValue, const N: usize> ArrayMethods for [T; N] {
    fn swap_marked_device_fn(&mut self, args: nest!(usize, usize), tracer: &Tracer) {
        swap_items::call((self, args), tracer);
    }
}

/// These are methods of slices, which lookup reaches last of all.
#[allow(clippy::len_without_is_empty)]
pub trait ArrayGuard {
    fn len(&self) -> usize;
    fn swap(&mut self, a: usize, b: usize);
}

impl<T, const N: usize> ArrayGuard for [T; N] {
    #[inline(always)]
    fn len(&self) -> usize {
        N
    }

    #[inline(always)]
    fn swap(&mut self, a: usize, b: usize) {
        self.as_mut_slice().swap(a, b);
    }
}

// The last two traits make a sibling ambiguous, to refuse an inherent method that differs from ours of the
// same name. Their names are what rustc prints.

/// `half`'s `from_f64` rounds differently from one processor to the next.
pub trait UseConvertForACorrectlyRoundedResult: Sized {
    fn from_f64_marked_device_fn() {}
}

impl UseConvertForACorrectlyRoundedResult for f16 {}
impl UseConvertForACorrectlyRoundedResult for bf16 {}

/// `float8` takes its largest finite values for infinite, and misses four of E5M2's NaNs.
pub trait CallToF32BeforeClassifyingAnFp8: Sized {
    fn is_nan_marked_device_fn(self) {}
    fn is_finite_marked_device_fn(self) {}
    fn is_infinite_marked_device_fn(self) {}
}

impl CallToF32BeforeClassifyingAnFp8 for F8E4M3 {}
impl CallToF32BeforeClassifyingAnFp8 for F8E5M2 {}
