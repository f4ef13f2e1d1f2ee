//! Which `a + b`, `a == b` and `a[i]` device code may use, and what each one calls.

use super::{Fact, Tracer};
use crate::Scalar;

#[diagnostic::on_unimplemented(
    message = "this operator on `{Self}` cannot be used on the GPU",
    label = "no device implementation",
    note = "mark the operator's `impl` with `#[device_fn]`; a derived `PartialEq` must be written out",
    note = "bound a type parameter by `redop::Number`, `Float` or `Int`"
)]
pub trait Operator<Kind, Right> {
    fn trace(tracer: &Tracer);
}

pub mod kinds {
    pub trait Arithmetic {}

    macro_rules! kinds {
        ($group:ident: $($kind:ident)*) => {$(
            pub struct $kind;
            impl $group for $kind {}
        )*};
    }
    kinds!(Arithmetic: Add Sub Mul Div Rem BitAnd BitOr BitXor Shl Shr Neg Not);
    kinds!(Arithmetic: AddAssign SubAssign MulAssign DivAssign RemAssign);
    kinds!(Arithmetic: BitAndAssign BitOrAssign BitXorAssign ShlAssign ShrAssign);
    pub struct PartialEq;
    pub struct PartialOrd;
}

/// A scalar or a reference to one, or `()` as the missing right side of a unary operator.
pub trait Primitive {}

impl Primitive for () {}
impl<T: Scalar> Primitive for &T {}

/// What std compares part by part: scalars, enums, and tuples and arrays of them.
pub trait Comparable {}

impl<T: Comparable> Comparable for &T {}
impl<T: Comparable> Comparable for &mut T {}
impl<T: Comparable, const N: usize> Comparable for [T; N] {}

// These accept any pair of scalars, since rustc itself rejects a pair that does not fit.

#[diagnostic::do_not_recommend]
impl<Kind: kinds::Arithmetic, L: Primitive, R: Primitive> Operator<Kind, R> for L {
    fn trace(tracer: &Tracer) {
        tracer.record(Fact::Native);
    }
}

#[diagnostic::do_not_recommend]
impl<L: Comparable, R: Comparable> Operator<kinds::PartialEq, R> for L {
    fn trace(tracer: &Tracer) {
        tracer.record(Fact::Native);
    }
}

#[diagnostic::do_not_recommend]
impl<L: Comparable, R: Comparable> Operator<kinds::PartialOrd, R> for L {
    fn trace(tracer: &Tracer) {
        tracer.record(Fact::Native);
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be indexed or iterated on the GPU",
    label = "not an array",
    note = "use a fixed-size array, such as `[f32; 8]`, or write the range in the `for` itself"
)]
pub trait Indexable {}

impl<T, const N: usize> Indexable for [T; N] {}
#[diagnostic::do_not_recommend]
impl<T: Indexable> Indexable for &T {}
#[diagnostic::do_not_recommend]
impl<T: Indexable> Indexable for &mut T {}
