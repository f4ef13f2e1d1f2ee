//! Integer types.

use core::ops::{
    BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, BitXorAssign, Not, Shl, ShlAssign, Shr, ShrAssign,
};

use super::Number;

macro_rules! int_trait {
    ($($name:ident($($arg:ident: $ty:ty),*) -> $out:ty;)*) => {
        /// A signed or unsigned integer of up to 128 bits.
        ///
        /// Each method is the type's own method of that name, and returns what that does. So a division or a remainder
        /// by zero panics, as do a logarithm of a number that is not positive and the root of a negative one.
        pub trait Int:
            Number
            + Ord
            + Not<Output = Self>
            + BitAnd<Output = Self>
            + BitOr<Output = Self>
            + BitXor<Output = Self>
            + Shl<u32, Output = Self>
            + Shr<u32, Output = Self>
            + BitAndAssign
            + BitOrAssign
            + BitXorAssign
            + ShlAssign<u32>
            + ShrAssign<u32>
        {
            /// The width in bits.
            const BITS: u32 = 8 * size_of::<Self>() as u32;

            $(
                #[doc = concat!("As [`u32::", stringify!($name), "`].")]
                fn $name(self $(, $arg: $ty)*) -> $out;
            )*
        }

        int_trait!(@each [i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize] { $($name($($arg: $ty),*) -> $out;)* });
    };
    (@each [$($int:ident)*] $methods:tt) => { $(int_trait!(@one $int $methods);)* };
    (@one $int:ident { $($name:ident($($arg:ident: $ty:ty),*) -> $out:ty;)* }) => {
        impl Int for $int {$(
            #[inline(always)]
            fn $name(self $(, $arg: $ty)*) -> $out {
                $int::$name(self $(, $arg)*)
            }
        )*}
    };
}

int_trait! {
    wrapping_add(other: Self) -> Self;
    wrapping_sub(other: Self) -> Self;
    wrapping_mul(other: Self) -> Self;
    wrapping_div(divisor: Self) -> Self;
    wrapping_rem(divisor: Self) -> Self;
    wrapping_neg() -> Self;
    wrapping_shl(bits: u32) -> Self;
    wrapping_shr(bits: u32) -> Self;
    wrapping_pow(power: u32) -> Self;
    saturating_add(other: Self) -> Self;
    saturating_sub(other: Self) -> Self;
    saturating_mul(other: Self) -> Self;
    saturating_div(divisor: Self) -> Self;
    saturating_pow(power: u32) -> Self;
    overflowing_add(other: Self) -> (Self, bool);
    overflowing_sub(other: Self) -> (Self, bool);
    overflowing_mul(other: Self) -> (Self, bool);
    pow(power: u32) -> Self;
    div_euclid(divisor: Self) -> Self;
    rem_euclid(divisor: Self) -> Self;
    isqrt() -> Self;
    ilog2() -> u32;
    ilog10() -> u32;
    count_ones() -> u32;
    count_zeros() -> u32;
    leading_zeros() -> u32;
    leading_ones() -> u32;
    trailing_zeros() -> u32;
    trailing_ones() -> u32;
    rotate_left(bits: u32) -> Self;
    rotate_right(bits: u32) -> Self;
    swap_bytes() -> Self;
    reverse_bits() -> Self;
}
