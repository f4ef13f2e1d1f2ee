//! What a reduction can read.

use std::mem::offset_of;

use arrayvec::ArrayVec;
use redop::DeviceValue;

use crate::buffer::Memory;
use crate::layout::Layout;
use crate::{Buffer, View};

pub const MAX_INPUTS: usize = 4;

/// A `&Buffer`, a [`View`], or a tuple of 2 to 4 of those with one shape, which is zipped. Sealed.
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

/// An input that is one array.
pub trait Single {
    type Element: DeviceValue;
    fn array(&self) -> (&Buffer<Self::Element>, Layout);

    fn part(&self, offset: usize) -> InputPart<'_> {
        let (buffer, layout) = self.array();
        InputPart { memory: buffer.memory(), layout, offset, bytes: size_of::<Self::Element>() }
    }
}

macro_rules! singles {
    ($($ty:ty, |$this:ident| $array:expr;)*) => {$(
        impl<T: DeviceValue> Single for $ty {
            type Element = T;

            fn array(&$this) -> (&Buffer<T>, Layout) {
                $array
            }
        }

        impl<T: DeviceValue> Parts for $ty {
            fn parts(&self) -> InputParts<'_> {
                [self.part(0)].into_iter().collect()
            }
        }

        impl<T: DeviceValue> Input for $ty {
            type Item = T;
        }
    )*};
}

singles! {
    &Buffer<T>, |self| (self, Layout::flat(0, self.len()));
    View<'_, T>, |self| (self.buffer, self.layout.clone());
    &View<'_, T>, |self| (self.buffer, self.layout.clone());
}

macro_rules! zips {
    ($(($($part:ident $at:tt),*))*) => {$(
        impl<$($part: Single),*> Parts for ($($part,)*) {
            fn parts(&self) -> InputParts<'_> {
                [$(self.$at.part(offset_of!(<Self as Input>::Item, $at))),*].into_iter().collect()
            }
        }

        impl<$($part: Single),*> Input for ($($part,)*) {
            type Item = ($($part::Element,)*);
        }
    )*};
}

zips!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));
