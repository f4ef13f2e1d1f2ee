//! Stand-in arguments. A sibling is called like the real function, so that rustc resolves it alike, but
//! never looks at the values.

use super::{Fact, Slot, Tracer};
use crate::DeviceValue;
use crate::ir::Type;

/// `T`, unless `Checked` already has a type error. Then rustc reports nothing more about `T`.
pub type Unless<T, Checked> = <(T, Slot<Checked>) as First>::Type;

pub trait First {
    type Type;
}

impl<T, U> First for (T, U) {
    type Type = T;
}

pub struct ByValue;
pub struct ByReference;

/// A device value or a reference to one. `Kind` is inferred, and only keeps the impls apart.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used on the GPU",
    label = "not a device value, or a reference to one",
    note = "use scalars, tuples and fixed-size arrays such as `[f32; 8]`",
    note = "add `#[derive(Clone, Copy, DeviceValue)]` to your own structs and field-less enums"
)]
pub trait Operand<'t, Kind> {
    fn fact() -> Fact;
    fn sample(tracer: &'t Tracer) -> Self;
}

impl<T: DeviceValue> Operand<'_, ByValue> for T {
    fn fact() -> Fact {
        Fact::Type(T::__device_type(), false)
    }

    fn sample(_: &Tracer) -> Self {
        T::ZERO
    }
}

impl<'t: 'a, 'a, T: DeviceValue> Operand<'t, ByReference> for &'a T {
    fn fact() -> Fact {
        Fact::Type(Type::Ref(T::__device_type().into()), false)
    }

    fn sample(tracer: &'t Tracer) -> Self {
        tracer.samples.alloc(T::ZERO)
    }
}

impl<'t: 'a, 'a, T: DeviceValue> Operand<'t, ByReference> for &'a mut T {
    fn fact() -> Fact {
        Fact::Type(Type::Ref(T::__device_type().into()), true)
    }

    fn sample(tracer: &'t Tracer) -> Self {
        tracer.samples.alloc(T::ZERO)
    }
}

/// A nested list of operands: `(A, (B, ()))`.
pub trait Arguments<'t, Kinds> {
    fn samples(tracer: &'t Tracer) -> Self;
}

impl Arguments<'_, ()> for () {
    fn samples(_: &Tracer) {}
}

impl<'t, A: Operand<'t, Kind>, Rest: Arguments<'t, Kinds>, Kind, Kinds> Arguments<'t, (Kind, Kinds)>
    for (A, Rest)
{
    fn samples(tracer: &'t Tracer) -> Self {
        (A::sample(tracer), Rest::samples(tracer))
    }
}

/// Equates a list of slots with a list of parameters. Unequal lengths are the real call's error to report.
pub trait Tie<Params> {}

impl<Params> Tie<Params> for () {}
impl<A, Rest> Tie<()> for (A, Rest) {}
impl<A, Slots: Tie<Params>, Params> Tie<(A, Params)> for (Slot<A>, Slots) {}

/// A sibling that is called by its path, with or without a `self` parameter.
pub trait Sibling<'t, Slots, Out, Shape> {
    fn trace(self, tracer: &'t Tracer);
}

impl<'t, F, Slots, Params, Kinds, Out> Sibling<'t, Slots, Out, (Params, Kinds)> for F
where
    F: FnOnce(Params, &'t Tracer) -> Out,
    Slots: Tie<Params>,
    Params: Arguments<'t, Kinds>,
{
    fn trace(self, tracer: &'t Tracer) {
        self(Params::samples(tracer), tracer);
    }
}

impl<'t, F, Slots, This, Params, Kinds, Out> Sibling<'t, Slots, Out, (This, Params, Kinds)> for F
where
    F: FnOnce(This, Params, &'t Tracer) -> Out,
    Slots: Tie<(This, Params)>,
    (This, Params): Arguments<'t, Kinds>,
{
    fn trace(self, tracer: &'t Tracer) {
        let (this, params) = <(This, Params)>::samples(tracer);
        self(this, params, tracer);
    }
}
