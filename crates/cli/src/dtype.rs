//! The scalar types, by name.

use std::fmt;

use clap::ValueEnum;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
#[value(rename_all = "lower")]
pub enum Dtype {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F8E4M3,
    F8E5M2,
    F16,
    Bf16,
    F32,
    F64,
}

impl fmt::Display for Dtype {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// Evaluates an expression with `$t` as the Rust type. Floats may have an expression of their own.
macro_rules! with_type {
    ($dtype:expr, $t:ident => $whole:expr, floats => $float:expr) => {
        $crate::dtype::with_type!(@arms $dtype, $t,
            Bool bool, $whole; I8 i8, $whole; I16 i16, $whole; I32 i32, $whole; I64 i64, $whole;
            U8 u8, $whole; U16 u16, $whole; U32 u32, $whole; U64 u64, $whole;
            F8E4M3 float8::F8E4M3, $float; F8E5M2 float8::F8E5M2, $float; F16 half::f16, $float;
            Bf16 half::bf16, $float; F32 f32, $float; F64 f64, $float;
        )
    };
    ($dtype:expr, $t:ident => $any:expr) => {
        $crate::dtype::with_type!($dtype, $t => $any, floats => $any)
    };
    (@arms $dtype:expr, $t:ident, $($variant:ident $ty:ty, $body:expr;)*) => {
        match $dtype {$(
            $crate::dtype::Dtype::$variant => {
                #[allow(dead_code)]
                type $t = $ty;
                $body
            }
        )*}
    };
}

pub(crate) use with_type;
