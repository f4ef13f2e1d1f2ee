//! What a reduction can read.

use std::mem::offset_of;

use arrayvec::ArrayVec;
use redop::DeviceValue;

use crate::buffer::Memory;
use crate::layout::Layout;
use crate::{Buffer, View};

pub const MAX_INPUTS: usize = 4;

/// A `&Buffer`, a [`View`], a host slice for the CPU, or a tuple of 2 to 4 of those with one shape, which is
/// zipped. Sealed.
pub trait Input: Parts {
    /// What the operator is given for each element.
    type Item: DeviceValue;
}

/// One array of an input, and its place within an item.
pub struct InputPart<'a> {
    pub memory: Memory<'a>,
    pub layout: Layout,
    pub offset: usize,
    pub bytes: usize,
}

pub type InputParts<'a> = ArrayVec<InputPart<'a>, MAX_INPUTS>;

pub trait Parts {
    fn parts(&self) -> InputParts<'_>;
}

/// An [`Input`] that is one array, and not a tuple. Sealed.
pub trait Single: Parts {
    /// The type of its elements.
    type Element: DeviceValue;

    #[doc(hidden)]
    fn array(&self) -> View<'_, Self::Element>;
}

#[inline]
fn part<T>(view: View<'_, T>, offset: usize) -> InputPart<'_> {
    InputPart { memory: view.memory, layout: view.layout, offset, bytes: size_of::<T>() }
}

macro_rules! singles {
    ($([$($generics:tt)*] $ty:ty, |$this:ident| $array:expr;)*) => {$(
        impl<T: DeviceValue, $($generics)*> Single for $ty {
            type Element = T;

            #[inline]
            fn array(&$this) -> View<'_, T> {
                $array
            }
        }

        impl<T: DeviceValue, $($generics)*> Parts for $ty {
            fn parts(&self) -> InputParts<'_> {
                [part(self.array(), 0)].into_iter().collect()
            }
        }

        impl<T: DeviceValue, $($generics)*> Input for $ty {
            type Item = T;
        }
    )*};
}

singles! {
    [] &Buffer<T>, |self| View::new(self.memory(), Layout::flat(0, self.len()));
    [] View<'_, T>, |self| self.clone();
    [] &View<'_, T>, |self| (*self).clone();
    [] &[T], |self| View::new(Memory::of_slice(self), Layout::flat(0, self.len()));
    [] &Vec<T>, |self| View::new(Memory::of_slice(self), Layout::flat(0, self.len()));
    [const N: usize] &[T; N], |self| View::new(Memory::of_slice(*self), Layout::flat(0, N));
}

macro_rules! zips {
    ($(($($part:ident $at:tt),*))*) => {$(
        impl<$($part: Single),*> Parts for ($($part,)*) {
            fn parts(&self) -> InputParts<'_> {
                [$(part(self.$at.array(), offset_of!(<Self as Input>::Item, $at))),*].into_iter().collect()
            }
        }

        impl<$($part: Single),*> Input for ($($part,)*) {
            type Item = ($($part::Element,)*);
        }
    )*};
}

zips!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));
