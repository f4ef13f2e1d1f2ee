//! How an expansion finds a call's sibling, and checks that it belongs to the function that rustc chose.
//!
//! Method lookup goes through *steps*: for a receiver of type `T` it tries the methods that take a `T`, then a
//! `&T`, then a `&mut T`, and then the same for what `T` dereferences to. A sibling says which step its method
//! takes. The expansion then calls a decoy of the method's name at each earlier step, so that a method which
//! rustc would have found first makes the call ambiguous.

use core::marker::PhantomData;

use super::operand::Operand;
use super::{Slot, Tracer};

/// What a sibling takes in place of its function's parameters. `Params` is a nested list, `(A, (B, ()))`.
pub enum Args<Step, Params> {
    Run(Params),
    Trace(Slot<(Step, Params)>),
}

/// A function without `self`.
pub struct Free;
/// A method that takes `self`.
pub struct Owned<T>(Slot<T>);
/// A method that takes `&self`.
pub struct Shared<T: ?Sized>(Slot<T>);
/// A method that takes `&mut self`.
pub struct Unique<T: ?Sized>(Slot<T>);
/// A function that lowering knows by itself. Its sibling returns nothing, and takes `Out` from the real call.
pub struct Native<Step, Out>(Slot<(Step, Out)>);

/// What a sibling returns, where the real call returns `Out`.
pub trait Returning<Out> {
    type Returned;
    type Step;
}

impl<Step, Out> Returning<Out> for Native<Step, Out> {
    type Returned = ();
    type Step = Step;
}

/// The arguments of a call by path, which has `self` among them.
pub trait ByPath<'a, Params> {
    type All;
}

impl<'a, Step: ByPath<'a, Params>, Out, Params> ByPath<'a, Params> for Native<Step, Out> {
    type All = Step::All;
}

macro_rules! steps {
    ($([$($generics:tt)*] $step:ty => $all:ty;)*) => {$(
        impl<'a, Out, $($generics)*> Returning<Out> for $step {
            type Returned = Out;
            type Step = Self;
        }

        impl<'a, Params, $($generics)*> ByPath<'a, Params> for $step {
            type All = $all;
        }
    )*};
}

steps! {
    [] Free => Params;
    [T] Owned<T> => (T, Params);
    [T: ?Sized + 'a] Shared<T> => (&'a T, Params);
    [T: ?Sized + 'a] Unique<T> => (&'a mut T, Params);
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

/// The types in the real call, and those in its sibling's.
pub struct Tie<Given, Wanted>(Slot<Given>, Slot<Wanted>);

#[allow(clippy::type_complexity)]
pub fn tie<Given: Slots, Out, Step: Returning<Out>, Params, Returned>(
    _: Given,
    _: Slot<Out>,
    _: Slot<(Step, Params)>,
    _: Returned,
) -> Tie<(Given::Types, Step::Returned), (Params, Returned)> {
    Tie(PhantomData, PhantomData)
}

#[allow(clippy::type_complexity)]
pub fn tie_path<'a, Given: Slots, Out, Step: Returning<Out> + ByPath<'a, Params>, Params, Returned>(
    _: Given,
    _: Slot<Out>,
    _: Slot<(Step, Params)>,
    _: Returned,
) -> Tie<(Given::Types, Step::Returned), (Step::All, Returned)> {
    Tie(PhantomData, PhantomData)
}

pub fn tie_functions<Found, Marked>(_: &Found, _: &Marked) -> Tie<Found, Marked> {
    Tie(PhantomData, PhantomData)
}

impl<Types> Tie<Types, Types> {
    /// Choosing this method equates them, which infers the sibling's generics.
    pub fn __tighten(self) {}

    /// The same, where they need not be equal.
    pub fn __tighten_if_equal(self) {}
}

/// What is chosen if they cannot be equal.
pub trait Loose: Sized {
    /// The real call then has the error, so this stays silent until code is generated.
    fn __tighten(self) {
        const { panic!("a call's arguments are not those of the `#[device_fn]` of that name") }
    }

    fn __tighten_if_equal(self) {}
}

impl<Given, Wanted> Loose for Tie<Given, Wanted> {}

/// A sibling that is called by its path, with or without a `self` parameter.
pub trait Sibling<'t, Args, Returned, Shape> {
    /// # Safety
    ///
    /// As for [`Operand::__sample`].
    unsafe fn trace(self, args: Args, tracer: &'t Tracer) -> Returned;
}

impl<'t, F: FnOnce(Args, &'t Tracer) -> Returned, Args, Returned> Sibling<'t, Args, Returned, ()> for F {
    unsafe fn trace(self, args: Args, tracer: &'t Tracer) -> Returned {
        self(args, tracer)
    }
}

impl<'t, F, This: Operand, Args, Returned> Sibling<'t, Args, Returned, (This,)> for F
where
    F: FnOnce(This, Args, &'t Tracer) -> Returned,
{
    unsafe fn trace(self, args: Args, tracer: &'t Tracer) -> Returned {
        // SAFETY: the caller promises the same.
        self(unsafe { tracer.sample() }, args, tracer)
    }
}

/// `T`, unless `Checked` already has a type error. Then rustc reports nothing more about `T`.
pub type Unless<T, Checked> = <(Slot<T>, Slot<Checked>) as First>::Type;

pub trait First {
    type Type: ?Sized;
}

impl<T: ?Sized, U> First for (Slot<T>, U) {
    type Type = T;
}

/// Takes the place of a step that need not be checked.
pub struct NoStep;

/// The steps that lookup tries on a `Self` before it gets to `Step`. Iterators are left out, as they are not
/// `Copy`, since a mutable reference to one is another iterator with the same methods.
pub trait Before<'a, Step> {
    type Steps;
}

macro_rules! before {
    ($([$($generics:tt)*] $step:ty: $($receiver:ty => $steps:ty),*;)*) => {$(
        before!(@each [$($generics)*] $step: $($receiver => $steps),*);
    )*};
    (@each $generics:tt $step:ty: $($receiver:ty => $steps:ty),*) => { $(before!(@one $generics $step, $receiver, $steps);)* };
    (@one [$($generics:tt)*] $step:ty, $receiver:ty, $steps:ty) => {
        impl<'a, T: Copy + 'a, $($generics)*> Before<'a, $step> for $receiver {
            type Steps = $steps;
        }
    };
}

type AllSteps<'a, T> = (T, &'a T, &'a mut T);

before! {
    [] Owned<T>: &T => (&'a T, NoStep, NoStep), &mut T => (&'a mut T, NoStep, NoStep), &&T => (&'a &'a T, &'a T, NoStep);
    [] Shared<T>: T => (T, NoStep, NoStep), &mut T => (&'a mut T, T, NoStep);
    [] Unique<T>: T => (T, &'a T, NoStep);
    [] Shared<[T]>: &mut [T] => (&'a mut [T], NoStep, NoStep);
    [const N: usize] Shared<[T]>:
        [T; N] => AllSteps<'a, [T; N]>, &[T; N] => AllSteps<'a, [T; N]>, &mut [T; N] => AllSteps<'a, [T; N]>;
    [const N: usize] Unique<[T]>: [T; N] => AllSteps<'a, [T; N]>, &mut [T; N] => AllSteps<'a, [T; N]>;
}

pub struct Lookup<R: ?Sized, Step>(Slot<Step>, Slot<R>);

pub fn lookup<R: ?Sized, Out, Step: Returning<Out>, Params>(
    _: Slot<R>,
    _: Slot<Out>,
    _: Slot<(Step, Params)>,
) -> Lookup<R, Step::Step> {
    Lookup(PhantomData, PhantomData)
}

impl<'a, R: ?Sized + Before<'a, Step>, Step> Lookup<R, Step> {
    pub fn __earlier_steps(self) -> R::Steps {
        any(PhantomData)
    }
}

pub trait FoundFirst: Sized {
    fn __earlier_steps(self) -> (NoStep, NoStep, NoStep) {
        (NoStep, NoStep, NoStep)
    }
}

impl<R: ?Sized, Step> FoundFirst for Lookup<R, Step> {}

/// A value of the slot's type, for code that never runs.
pub fn any<T>(_: Slot<T>) -> T {
    unreachable!("this code is only there to be type-checked")
}

/// The slots of a sibling's parameters, for one whose type has no name.
pub fn parameters<Step, Params>(_: &Args<Step, Params>) -> Slot<Params> {
    PhantomData
}

pub fn split<A, Rest>(_: Slot<(A, Rest)>) -> (Slot<A>, Slot<Rest>) {
    (PhantomData, PhantomData)
}
