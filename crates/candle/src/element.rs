//! The types that both candle and redop know, and choosing one by a tensor's dtype.

use candle_core::WithDType;
use redop::Scalar;

/// A type that a tensor holds: `u8`, `u32`, `i16`, `i32`, `i64`, `F8E4M3`, `f16`, `bf16`, `f32` or `f64`. Sealed.
pub trait Element: Scalar + WithDType + Sealed {}

#[cfg(feature = "cuda")]
pub trait Sealed: candle_core::cuda::CudaDType + candle_core::cuda::cudarc::driver::DeviceRepr {}
#[cfg(not(feature = "cuda"))]
pub trait Sealed {}

macro_rules! elements {
    ($($ty:ty),*) => {$(
        impl Element for $ty {}
        impl Sealed for $ty {}
    )*};
}

elements!(u8, u32, i16, i32, i64, float8::F8E4M3, half::f16, half::bf16, f32, f64);

/// Evaluates `$body` with `$T` as the Rust type of `$dtype`, which must be of the named kind.
macro_rules! with_type {
    (floats, $($rest:tt)*) => {
        with_type!([F16: half::f16, BF16: half::bf16, F32: f32, F64: f64], $($rest)*)
    };
    (integers, $($rest:tt)*) => {
        with_type!([U8: u8, U32: u32, I32: i32, I64: i64], $($rest)*)
    };
    (numbers, $($rest:tt)*) => {
        with_type!(
            [U8: u8, U32: u32, I32: i32, I64: i64, F16: half::f16, BF16: half::bf16, F32: f32, F64: f64],
            $($rest)*
        )
    };
    ([$($variant:ident: $ty:ty),*], $op:expr, $dtype:expr, |$T:ident| $body:expr) => {
        match $dtype {
            $(candle_core::DType::$variant => {
                type $T = $ty;
                $body
            })*
            other => Err(candle_core::Error::UnsupportedDTypeForOp(other, $op).bt()),
        }
    };
}
pub(crate) use with_type;
