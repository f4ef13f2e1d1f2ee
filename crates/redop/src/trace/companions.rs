//! For each trait of std that `#[device_fn]` can mark, a trait of the same name that holds the sibling.

use core::ops;

use super::samples::Operand;
use super::{Builtin, Mode, Precondition, Tracer};
use crate::{DeviceValue, Scalar};

macro_rules! binary {
    ($($name:ident $sibling:ident, $assign:ident $assign_sibling:ident;)*) => {$(
        pub trait $name<R = Self>: ops::$name<R> + Sized {
            fn $sibling<M: Mode>(self, args: (R, ()), mode: M) -> Self::Output;

            fn trace<'t, A, B>(tracer: &'t Tracer)
            where
                Self: Operand<'t, A>,
                R: Operand<'t, B>,
            {
                Self::sample(tracer).$sibling((R::sample(tracer), ()), tracer);
            }
        }

        pub trait $assign<R = Self>: ops::$assign<R> + DeviceValue {
            fn $assign_sibling<M: Mode>(&mut self, args: (R, ()), mode: M);

            fn trace<'t, B>(tracer: &'t Tracer)
            where
                R: Operand<'t, B>,
            {
                { Self::ZERO }.$assign_sibling((R::sample(tracer), ()), tracer);
            }
        }
    )*};
}

binary! {
    Add add_marked_device_fn, AddAssign add_assign_marked_device_fn;
    Sub sub_marked_device_fn, SubAssign sub_assign_marked_device_fn;
    Mul mul_marked_device_fn, MulAssign mul_assign_marked_device_fn;
    Div div_marked_device_fn, DivAssign div_assign_marked_device_fn;
    Rem rem_marked_device_fn, RemAssign rem_assign_marked_device_fn;
    BitAnd bitand_marked_device_fn, BitAndAssign bitand_assign_marked_device_fn;
    BitOr bitor_marked_device_fn, BitOrAssign bitor_assign_marked_device_fn;
    BitXor bitxor_marked_device_fn, BitXorAssign bitxor_assign_marked_device_fn;
    Shl shl_marked_device_fn, ShlAssign shl_assign_marked_device_fn;
    Shr shr_marked_device_fn, ShrAssign shr_assign_marked_device_fn;
}

macro_rules! unary {
    ($($name:ident $sibling:ident),*) => {$(
        pub trait $name: ops::$name + Sized {
            fn $sibling<M: Mode>(self, args: (), mode: M) -> Self::Output;

            fn trace<'t, A>(tracer: &'t Tracer)
            where
                Self: Operand<'t, A>,
            {
                Self::sample(tracer).$sibling((), tracer);
            }
        }
    )*};
}

unary!(Neg neg_marked_device_fn, Not not_marked_device_fn);

pub trait PartialEq<R: DeviceValue = Self>: core::cmp::PartialEq<R> + DeviceValue {
    fn eq_marked_device_fn<M: Mode>(&self, args: (&R, ()), mode: M) -> bool;

    fn trace(tracer: &Tracer) {
        Self::ZERO.eq_marked_device_fn((&R::ZERO, ()), tracer);
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}::default()` cannot be used on the GPU",
    note = "write the `impl Default` out and mark it `#[device_fn]`, or use `DeviceValue::ZERO`"
)]
pub trait Default {
    fn default_marked_device_fn<M: Mode>(args: (), mode: M) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Scalar> Default for T {
    fn default_marked_device_fn<M: Mode>((): (), mode: M) -> Self {
        mode.tracer().builtin(Builtin::Zero, Precondition::None)
    }
}

#[diagnostic::on_unimplemented(
    message = "this conversion from `{T}` to `{Self}` cannot be used on the GPU",
    note = "mark the `impl From` with `#[device_fn]`"
)]
pub trait From<T> {
    fn from_marked_device_fn<M: Mode>(args: (T, ()), mode: M) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Scalar, U: Scalar> From<T> for U {
    fn from_marked_device_fn<M: Mode>(_: (T, ()), mode: M) -> Self {
        mode.tracer().builtin(Builtin::Convert, Precondition::None)
    }
}

/// Only for scalars, where no inherent `into` can hide std's.
pub trait Into: Scalar {
    fn into_marked_device_fn<U: From<Self>>(self, (): (), tracer: &Tracer) -> U {
        U::from_marked_device_fn((self, ()), tracer)
    }
}

impl<T: Scalar> Into for T {}
