//! What a sibling is called on.

use core::marker::PhantomData;

use super::lookup::Unless;
use super::operand::Operand;
use super::{Slot, Tracer};

/// Gives something to call a sibling on, for a receiver of type `T`. Lookup tries the inherent `__sample`s, then
/// [`Sampled`], and then [`Unsampled`].
pub struct Receiver<T: ?Sized>(pub Slot<T>);

/// Declares `__sample` for receivers that are replaced by another type. A mutable reference is followed, since the
/// expansion's last resort takes `&mut self`, and would be found first.
macro_rules! replaced {
    ($($receiver:ty => $sample:ty;)*) => {$(
        #[allow(clippy::extra_unused_lifetimes)]
        impl<'a, T: Operand + 'a> Receiver<$receiver> {
            /// # Safety
            ///
            /// As for [`Operand::__sample`].
            pub unsafe fn __sample<Out>(self, _: Slot<Out>, tracer: &Tracer) -> Unless<$sample, Out> {
                // SAFETY: the caller promises the same.
                unsafe { tracer.sample() }
            }
        }
    )*};
}

replaced! {
    &'a mut T => T;
    &'a mut [T] => &'a [T];
    [T] => &'a [T];
}

pub trait Sampled<T: Operand>: Sized {
    /// # Safety
    ///
    /// As for [`Operand::__sample`].
    unsafe fn __sample<Out>(self, _: Slot<Out>, tracer: &Tracer) -> Unless<T, Out> {
        // SAFETY: the caller promises the same.
        unsafe { tracer.sample() }
    }
}

impl<T: Operand> Sampled<T> for Receiver<T> {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used on the GPU",
    label = "not a device value, or an iterator",
    note = "use scalars, tuples, `Option` and fixed-size arrays such as `[f32; 8]`",
    note = "add `#[derive(Clone, Copy, DeviceValue)]` to your own structs and enums"
)]
pub trait AnyIterator<Kind> {
    type StandIn;
    const STAND_IN: Self::StandIn;
}

#[diagnostic::do_not_recommend]
impl<I: Iterator> AnyIterator<()> for I {
    type StandIn = Chain<I>;
    const STAND_IN: Chain<I> = Chain(PhantomData);
}

/// Nothing implements it. rustc takes a lone impl's `StandIn` even for a type that is no iterator, and would go on
/// to refuse the method too. With a second impl to choose from it takes neither.
pub trait NoType {}

#[diagnostic::do_not_recommend]
impl<T: NoType> AnyIterator<bool> for T {
    type StandIn = ();
    const STAND_IN: () = ();
}

pub trait Unsampled<T: ?Sized> {
    /// # Safety
    ///
    /// It is always safe, and only marked as the others are.
    unsafe fn __sample<Out, Kind>(
        &self,
        _: Slot<Out>,
        _: &Tracer,
    ) -> <Unless<T, Out> as AnyIterator<Kind>>::StandIn
    where
        Unless<T, Out>: AnyIterator<Kind>,
    {
        <Unless<T, Out>>::STAND_IN
    }
}

impl<T: ?Sized> Unsampled<T> for Receiver<T> {}

/// Stands for an iterator, of which there can be no sample.
pub struct Chain<I>(Slot<I>);

impl<I: Iterator> Iterator for Chain<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        None
    }
}

impl<I: DoubleEndedIterator> DoubleEndedIterator for Chain<I> {
    fn next_back(&mut self) -> Option<I::Item> {
        None
    }
}

impl<I: ExactSizeIterator> ExactSizeIterator for Chain<I> {}
