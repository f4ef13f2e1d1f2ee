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
        tracer.zero()
    }
}

impl<'t: 'a, 'a, T: DeviceValue> Operand<'t, ByReference> for &'a mut T {
    fn fact() -> Fact {
        Fact::Type(Type::Ref(T::__device_type().into()), true)
    }

    fn sample(tracer: &'t Tracer) -> Self {
        tracer.zero()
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

/// A nested list of slots.
pub trait Slots {
    type Types;
}

impl Slots for () {
    type Types = ();
}

impl<A, Rest: Slots> Slots for (Slot<A>, Rest) {
    type Types = (A, Rest::Types);
}

/// The types of the real call's arguments, and of its sibling's parameters.
pub struct Tie<Given, Wanted>(Slot<(Given, Wanted)>);

pub fn tie<Given: Slots, Wanted>(_: Given, _: Slot<Wanted>) -> Tie<Given::Types, Wanted> {
    Tie(std::marker::PhantomData)
}

impl<Types> Tie<Types, Types> {
    /// Choosing this method equates them, which infers the sibling's generics.
    pub fn __tighten(self) {}
}

/// What is chosen if they cannot be equal. The real call then has the error, so this stays silent until code is
/// generated.
pub trait Loose: Sized {
    fn __tighten(self) {
        const { panic!("a call's arguments are not those of the `#[device_fn]` of that name") }
    }
}

impl<Given, Wanted> Loose for Tie<Given, Wanted> {}

/// A sibling that is called by its path, with or without a `self` parameter.
pub trait Sibling<'t, Params, Out, Shape> {
    fn trace(self, tracer: &'t Tracer);
}

impl<'t, F, Params, Kinds, Out> Sibling<'t, Params, Out, (Kinds,)> for F
where
    F: FnOnce(Params, &'t Tracer) -> Out,
    Params: Arguments<'t, Kinds>,
{
    fn trace(self, tracer: &'t Tracer) {
        self(Params::samples(tracer), tracer);
    }
}

impl<'t, F, This, Params, Kinds, Out> Sibling<'t, (This, Params), Out, (This, Kinds)> for F
where
    F: FnOnce(This, Params, &'t Tracer) -> Out,
    (This, Params): Arguments<'t, Kinds>,
{
    fn trace(self, tracer: &'t Tracer) {
        let (this, params) = <(This, Params)>::samples(tracer);
        self(this, params, tracer);
    }
}
