//! The traits that generic operators are written over.

mod convert;
mod float;
mod int;
#[allow(missing_docs)]
mod statistic;

use core::fmt::Debug;
use core::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Rem, RemAssign, Sub, SubAssign};

use float8::{F8E4M3, F8E5M2};
use half::{bf16, f16};

pub use float::Float;
pub use int::Int;

use crate::ir::{Prim, Type, Value};
use crate::trace::operand::{Memory, Operand};
use crate::trace::operators::{Comparable, Ordered, Primitive};
use crate::value::DeviceValue;
use convert::Convert;
pub(crate) use convert::Exact;
pub(crate) use statistic::Statistic;

/// `bool`, an integer of up to 128 bits, or a float of 8 to 64 bits. This trait is sealed.
pub trait Scalar:
    DeviceValue + Convert + Primitive + Ordered + Debug + Default + PartialOrd + 'static
{
    /// What sums accumulate in: `f32` for `f32` and narrower floats, `f64`, `i64`, `u64`, `i128` or `u128`.
    type Wide: Number<Wide = Self::Wide>;
    /// What means are computed in: `f32` for `f32` and narrower floats, else `f64`.
    type Real: Float<Wide = Self::Real, Real = Self::Real, Magnitude = Self::Real>;
    /// What holds every absolute value: the unsigned type for a signed integer, else `Self`.
    type Magnitude: Scalar;
    /// The first for `bool` and integers of up to 16 bits, and otherwise the second.
    #[doc(hidden)]
    type __IfNarrowInteger<Out: DeviceValue, Yes: Statistic<Self, Out>, No: Statistic<Self, Out>>: Statistic<Self, Out>;
    /// The first for `f32` and narrower floats.
    #[doc(hidden)]
    type __IfSingle<Out: DeviceValue, Yes: Statistic<Self, Out>, No: Statistic<Self, Out>>: Statistic<Self, Out>;

    /// One, or `true`.
    const ONE: Self;
    /// The least value: negative infinity, where the type has it.
    const LOWEST: Self;
    /// The greatest value: infinity, where the type has it.
    const HIGHEST: Self;
    /// Whether this is a floating-point type.
    const IS_FLOAT: bool;

    /// Returns the value as a `U`, as `as` does, and never fails. A narrow float is rounded once, to nearest; fp8
    /// saturates; `bool` is `!= 0`.
    #[inline(always)]
    fn convert<U: Scalar>(self) -> U {
        // An infinite E5M2 would saturate on its way back to its own type.
        if const { Self::IS_FLOAT && size_of::<Self>() == 1 }
            && let Some(&same) = (&self as &dyn core::any::Any).downcast_ref()
        {
            return same;
        }
        U::from_exact(self.to_exact())
    }

    /// The value as an `f32`, as [`convert`](Self::convert) gives it.
    #[inline(always)]
    fn to_f32(self) -> f32 {
        self.convert()
    }

    /// The value as an `f64`, as [`convert`](Self::convert) gives it.
    #[inline(always)]
    fn to_f64(self) -> f64 {
        self.convert()
    }

    /// An `f32` as this type, as [`convert`](Self::convert) gives it.
    #[inline(always)]
    fn from_f32(value: f32) -> Self {
        value.convert()
    }

    /// An `f64` as this type, as [`convert`](Self::convert) gives it.
    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value.convert()
    }

    /// Whether this is a NaN. An integer never is.
    #[inline(always)]
    fn is_nan(self) -> bool {
        match self.to_exact() {
            Exact::Single(value) => value.is_nan(),
            Exact::Double(value) => value.is_nan(),
            _ => false,
        }
    }

    #[doc(hidden)]
    fn __magnitude(self) -> Self::Magnitude;
}

/// A scalar with arithmetic: an [`Int`] or a [`Float`].
pub trait Number:
    Scalar
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
    + DivAssign
    + RemAssign
{
    /// The least finite value.
    const MIN: Self;
    /// The greatest finite value.
    const MAX: Self;
}

macro_rules! scalar {
    ($ty:ty, $prim:expr, $wide:ty, $real:ty, $magnitude:ty, [$is_narrow_integer:ident, $is_single:ident], $is_float:expr, $values:expr, $bits:expr, $abs:expr) => {
        // SAFETY: the C++ type of this `Prim` has the same size and encoding.
        #[diagnostic::do_not_recommend]
        unsafe impl Operand for $ty {
            fn __type() -> Type {
                Type::Scalar($prim)
            }

            fn __value(&self) -> Value {
                Value::Bits($prim.encode($bits(*self) as i128))
            }

            unsafe fn __sample(_: &Memory) -> Self {
                $values[0]
            }
        }

        // SAFETY: it is plain data.
        unsafe impl DeviceValue for $ty {
            const ZERO: Self = $values[0];
        }

        impl Scalar for $ty {
            type Wide = $wide;
            type Real = $real;
            type Magnitude = $magnitude;
            type __IfNarrowInteger<Out: DeviceValue, Yes: Statistic<Self, Out>, No: Statistic<Self, Out>> =
                $is_narrow_integer;
            type __IfSingle<Out: DeviceValue, Yes: Statistic<Self, Out>, No: Statistic<Self, Out>> =
                $is_single;
            const ONE: Self = $values[1];
            const LOWEST: Self = $values[2];
            const HIGHEST: Self = $values[3];
            const IS_FLOAT: bool = $is_float;

            #[inline(always)]
            fn __magnitude(self) -> $magnitude {
                $abs(self)
            }
        }

        impl Primitive for $ty {}
        impl Comparable for $ty {}

        impl Ordered for $ty {
            const __IS_INTEGER: bool = !matches!($prim, Prim::Bool) && !$is_float;
        }
    };
}

impl<T: Scalar> Primitive for &T {}

scalar!(
    bool,
    Prim::Bool,
    u64,
    f64,
    bool,
    [Yes, No],
    false,
    [false, true, false, true],
    u8::from,
    core::convert::identity
);

macro_rules! integers {
    (narrow $is_narrow:ident: $($ty:ty => $wide:ty, $magnitude:ty;)*) => {$(
        scalar!(
            $ty, Prim::integer(size_of::<$ty>(), <$ty>::MIN != 0), $wide, f64, $magnitude, [$is_narrow, No], false,
            [0, 1, <$ty>::MIN, <$ty>::MAX], core::convert::identity, |value: $ty| value.abs_diff(0)
        );

        impl Number for $ty {
            const MIN: Self = <$ty>::MIN;
            const MAX: Self = <$ty>::MAX;
        }
    )*};
}

integers! { narrow Yes: i8 => i64, u8; i16 => i64, u16; u8 => u64, u8; u16 => u64, u16; }

integers! { narrow No:
    i32 => i64, u32; i64 => i64, u64; isize => i64, usize; i128 => i128, u128;
    u32 => u64, u32; u64 => u64, u64; usize => u64, usize; u128 => u128, u128;
}

/// Floats are given by their bits, because `float8`'s own `MAX` and `INFINITY` are not what they say.
macro_rules! floats {
    ($($ty:ident: $prim:ident, $real:ty, single $is_single:ident, one $one:expr, max $max:expr, highest $highest:expr;)*) => {$(
        const _: () = {
            const SIGN: u64 = 1 << (8 * size_of::<$ty>() - 1);
            const fn of(bits: u64) -> $ty {
                $ty::from_bits(bits as _)
            }

            scalar!(
                $ty, Prim::$prim, $real, $real, $ty, [No, $is_single], true,
                [of(0), of($one), of(SIGN | $highest), of($highest)], |value: $ty| value.to_bits(), Float::abs
            );

            impl Number for $ty {
                const MIN: Self = of(SIGN | $max);
                const MAX: Self = of($max);
            }
        };
    )*};
}

floats! {
    F8E4M3: F8E4M3, f32, single Yes, one 0x38, max 0x7e, highest 0x7e;
    F8E5M2: F8E5M2, f32, single Yes, one 0x3c, max 0x7b, highest 0x7c;
    f16: F16, f32, single Yes, one 0x3c00, max 0x7bff, highest 0x7c00;
    bf16: Bf16, f32, single Yes, one 0x3f80, max 0x7f7f, highest 0x7f80;
    f32: F32, f32, single Yes, one 0x3f80_0000, max 0x7f7f_ffff, highest 0x7f80_0000;
    f64: F64, f64, single No, one 0x3ff0 << 48, max (0x7ff0 << 48) - 1, highest 0x7ff0 << 48;
}
