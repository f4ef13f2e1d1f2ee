//! The last resorts of calls that have no sibling, which say so in the user's words.
//!
//! A last resort fails by a bound on the call's result, so that it is silent if rustc has already refused the call.

use std::collections;

use super::Slot;
use super::lookup::{Args, ByPath, Free, Native, Returning};
use super::receivers::Chain;

/// The types at which method lookup ends, and where an expansion puts its last resort. `Kind` keeps the impls apart.
/// It is `()` only for types that are not slices and do not lead to one.
pub trait LastStep<Kind> {}

impl<T> LastStep<bool> for [T] {}
impl<T> LastStep<()> for Option<T> {}
impl<T, E> LastStep<()> for Result<T, E> {}
impl<T> LastStep<()> for core::ops::Range<T> {}
impl<T> LastStep<()> for core::ops::RangeInclusive<T> {}
impl<I> LastStep<()> for Chain<I> {}

/// That last resort's arguments.
pub type Unknown<Out, Params> = Args<UnmarkedMethod<Out>, Params>;

pub struct UnmarkedMethod<Out>(Slot<Out>);

#[diagnostic::on_unimplemented(
    message = "this method cannot be called on the GPU",
    label = "not a device method",
    note = "if it is yours, mark its `impl` block, and its trait if it has one, with `#[device_fn]`",
    note = "the manual's page on operators lists the methods of std that can be called"
)]
pub trait FromADeviceMethod {}

impl<Out: FromADeviceMethod> Returning<Out> for UnmarkedMethod<Out> {
    type Returned = ();
    type Step = Free;
}

/// Takes the place of a marked function's enum.
pub enum UnmarkedFunction {}

#[diagnostic::on_unimplemented(
    message = "this function cannot be called on the GPU",
    label = "not a device function",
    note = "mark it `#[device_fn]`"
)]
pub trait FromADeviceFunction {}

impl UnmarkedFunction {
    pub const DEVICE_FNS_CANNOT_RECURSE: () = ();

    pub fn call<Out: FromADeviceFunction, Params, M>(_: Args<Native<Free, Out>, Params>, _: M) {}
}

/// The types on which `Type::f(..)` has a last resort. It would be ambiguous beside a marked trait's function, so
/// they are only std's that allocate, which have none. For any other type, rustc reports that this bound is unmet:
/// in these words, or by this name if the type's parameters are left to inference.
#[diagnostic::on_unimplemented(
    message = "this function of `{Self}` cannot be called on the GPU",
    label = "not a device function",
    note = "if it is yours, mark its `impl` block, and its trait if it has one, with `#[device_fn]`",
    note = "the manual's page on operators lists the functions of std that can be called"
)]
pub trait MarkTheImplBlockWithDeviceFn {}

impl MarkTheImplBlockWithDeviceFn for String {}
impl<T> MarkTheImplBlockWithDeviceFn for Vec<T> {}
impl<T: ?Sized> MarkTheImplBlockWithDeviceFn for Box<T> {}
impl<T: ?Sized> MarkTheImplBlockWithDeviceFn for std::rc::Rc<T> {}
impl<T: ?Sized> MarkTheImplBlockWithDeviceFn for std::sync::Arc<T> {}
impl<T> MarkTheImplBlockWithDeviceFn for collections::VecDeque<T> {}
impl<T> MarkTheImplBlockWithDeviceFn for collections::BinaryHeap<T> {}
impl<T> MarkTheImplBlockWithDeviceFn for collections::BTreeSet<T> {}
impl<K, V> MarkTheImplBlockWithDeviceFn for collections::BTreeMap<K, V> {}
impl<T, S> MarkTheImplBlockWithDeviceFn for collections::HashSet<T, S> {}
impl<K, V, S> MarkTheImplBlockWithDeviceFn for collections::HashMap<K, V, S> {}

/// That last resort's arguments.
pub type HeapCall<Out, Params> = Args<HeapFunction<Out>, Params>;

pub struct HeapFunction<Out>(Slot<Out>);

#[diagnostic::on_unimplemented(
    message = "a type that allocates cannot be used on the GPU",
    label = "this uses the heap",
    note = "use the value itself, or a fixed-size array such as `[f32; 8]`"
)]
pub trait WithoutTheHeap {}

impl<Out: WithoutTheHeap> Returning<Out> for HeapFunction<Out> {
    type Returned = ();
    type Step = Free;
}

impl<Out, Params> ByPath<'_, Params> for HeapFunction<Out> {
    type All = Params;
}
