//! Functions that are values, and can be given to adaptors and kernels.

use core::any::type_name;
use core::marker::PhantomData;
use core::mem::offset_of;

use redop_macros::device_fn;

use crate::ir::{FieldRow, Role, Type, Value};
use crate::trace::lookup::{Args, Shared};
use crate::trace::operand::{Memory, Operand};
use crate::trace::{Mode, Tracer};
use crate::value::DeviceValue;

/// A function of `In` that runs on the CPU and the GPU. [`closure!`](crate::closure) makes one, and a struct of
/// your own can be one too:
///
/// ```
/// use redop::prelude::*;
///
/// #[derive(Clone, Copy, DeviceValue)]
/// struct Scale(f32);
///
/// #[device_fn]
/// impl<T: Scalar> redop::DeviceFn<T> for Scale {
///     type Out = f32;
///
///     fn call(&self, x: T) -> f32 {
///         self.0 * x.to_f32()
///     }
/// }
///
/// let doubled = redop::ops::Sum.map_input(Scale(2.0));
/// # assert!(redop::cuda::source::<u8, _>(&doubled).is_ok());
/// ```
#[device_fn]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a device function of `{In}`",
    note = "write `closure!(|x: {In}| ..)`; several parameters take a tuple apart"
)]
pub trait DeviceFn<In>: DeviceValue {
    /// The result.
    type Out: DeviceValue;

    /// Returns the function's value for `x`.
    fn call(&self, x: In) -> Self::Out;
}

/// What an adaptor asks of its function, before the type of the elements is known.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a device function",
    label = "cannot run on the GPU",
    note = "put a closure in `redop::closure!(..)`, as in `closure!(|x: f32| x * x)`"
)]
pub trait SomeDeviceFn: DeviceValue {}

#[diagnostic::do_not_recommend]
impl<F: DeviceValue> SomeDeviceFn for F {}

/// What `closure!` makes. `Body` and `Place` are Rust closures that capture nothing, so they have no bytes.
pub struct Closure<Captures, In, Body, Place> {
    captures: Captures,
    body: Body,
    /// Gives its file and line, and a hash of its text and column.
    place: Place,
    input: PhantomData<fn(In)>,
}

/// A Rust closure cannot be generic over a mode, so here the mode is a value. Inlining removes it.
pub enum Call<'a, Captures, In> {
    Run(&'a Captures, In),
    /// With the type of a reference to the closure.
    Trace(&'a Tracer, fn() -> Type),
}

#[diagnostic::on_unimplemented(
    message = "`closure!` cannot capture a `{Self}`",
    label = "not a device value",
    note = "a closure copies whole variables, so copy what it needs into one first, as in `let limit = *limit;`",
    note = "to index a buffer, capture `buffer.table()`"
)]
pub trait Capture: DeviceValue {}

#[diagnostic::do_not_recommend]
impl<T: DeviceValue> Capture for T {}

#[inline(always)]
pub fn capture<T: Capture>(variable: &T) -> T {
    *variable
}

/// Gives `body` the types of its parameter.
#[inline(always)]
pub fn typed_body<Captures, In, Out, Body>(captures: Captures, body: Body) -> (Captures, Body)
where
    Body: Fn(Call<'_, Captures, In>) -> Out,
{
    (captures, body)
}

/// # Safety
///
/// `body` and `place` must be closures, and `body` must trace the code that it runs.
#[inline(always)]
pub unsafe fn closure<Captures, In, Out, Body, Place>(
    captures: Captures,
    place: Place,
    body: Body,
) -> Closure<Captures, In, Body, Place>
where
    Body: Fn(Call<'_, Captures, In>) -> Out,
{
    const { assert!(size_of::<Body>() == 0, "`closure!` cannot see one of the variables that this closure uses") };
    Closure { captures, body, place, input: PhantomData }
}

/// What both of its Rust closures are.
pub trait Stateless: Copy + Send + Sync {}

impl<T: Copy + Send + Sync> Stateless for T {}

impl<Captures: Copy, In, Body: Copy, Place: Copy> Copy for Closure<Captures, In, Body, Place> {}

impl<Captures: Copy, In, Body: Copy, Place: Copy> Clone for Closure<Captures, In, Body, Place> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Captures, In, Body, Place: Fn() -> (&'static str, u64)> core::fmt::Debug
    for Closure<Captures, In, Body, Place>
{
    fn fmt(&self, formatter: &mut core::fmt::Formatter) -> core::fmt::Result {
        write!(formatter, "closure at {}", (self.place)().0)
    }
}

// SAFETY: the layout is rustc's own, and only the captures have bytes.
#[diagnostic::do_not_recommend]
unsafe impl<Captures: DeviceValue, In, Body: Stateless, Place> Operand for Closure<Captures, In, Body, Place>
where
    Place: Stateless + Fn() -> (&'static str, u64),
{
    const __HOLDS_TABLE: bool = Captures::__HOLDS_TABLE;

    fn __type() -> Type {
        let (place, text) = (Self::ZERO.place)();
        let role = Role::Closure { type_name: type_name::<Self>(), place, text };
        let fields: [FieldRow; 1] = [("captures", Captures::__type, offset_of!(Self, captures))];
        Type::with_layout("Closure", role, (size_of::<Self>(), align_of::<Self>()), &fields)
    }

    fn __value(&self) -> Value {
        Value::of_parts([self.captures.__value()])
    }

    unsafe fn __sample(_: &Memory) -> Self {
        Self::ZERO
    }
}

// SAFETY: as above.
#[diagnostic::do_not_recommend]
unsafe impl<Captures: DeviceValue, In, Body: Stateless, Place> DeviceValue
    for Closure<Captures, In, Body, Place>
where
    Place: Stateless + Fn() -> (&'static str, u64),
{
    const ZERO: Self = {
        assert!(size_of::<(Body, Place)>() == 0);
        // SAFETY: a closure that captures nothing has one value, which has no bytes.
        let (body, place) = unsafe { core::mem::zeroed() };
        Self { captures: Captures::ZERO, body, place, input: PhantomData }
    };
}

impl<Captures: DeviceValue, In, Out: DeviceValue, Body, Place> DeviceFn<In>
    for Closure<Captures, In, Body, Place>
where
    Body: Stateless + Fn(Call<'_, Captures, In>) -> Out,
    Place: Stateless + Fn() -> (&'static str, u64),
{
    type Out = Out;

    #[inline(always)]
    fn call(&self, x: In) -> Out {
        (self.body)(Call::Run(&self.captures, x))
    }

    fn add_the_device_fn_attribute() {}

    fn call_marked_device_fn<M: Mode>(&self, _: Args<Shared<Self>, (In, ())>, mode: M) -> Out {
        (self.body)(Call::Trace(mode.tracer(), <&Self>::__type))
    }
}
