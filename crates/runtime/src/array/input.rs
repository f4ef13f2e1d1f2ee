//! What a reduction can read.

use std::mem::offset_of;

use arrayvec::ArrayVec;
use redop::DeviceValue;

use super::buffer::Buffer;
use super::layout::Layout;
use super::memory::Memory;
use super::view::View;
use crate::limits::MAX_INPUTS;

/// A `&Buffer`, a [`View`], a host slice for the CPU, or a tuple of inputs with one shape, which is zipped. Tuples
/// may be nested, and hold up to [`MAX_INPUTS`](crate::MAX_INPUTS) arrays in all. Sealed.
///
/// Nested tuples are counted when the program is built, which `cargo check` does not do:
///
/// ```compile_fail,E0080
/// let x = &[1u8, 2];
/// let six = (x, x, x, x, x, x);
/// redop_runtime::Device::cpu().reduce(&redop::ops::Count, (six, six, x));
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an input",
    label = "this cannot be reduced",
    note = "pass a `&Buffer`, a `View`, a slice for the CPU, or a tuple that zips 2 to 12 of those",
    note = "to read more than 12 arrays, zip a `View::counting` and index each other `buffer.table()` by it"
)]
pub trait Input: Sealed {
    /// What the operator is given for each element.
    type Item: DeviceValue;
}

/// An [`Input`] that is one array, and not a tuple. Sealed.
pub trait Single: Input<Item = <Self as Single>::Element> {
    /// The type of its elements.
    type Element: DeviceValue;

    #[doc(hidden)]
    fn array(&self) -> View<'_, Self::Element>;
}

/// Kernels trust what this says of an input's memory. No other crate can name it, and so none can implement it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an input",
    note = "pass a `&Buffer`, a `View`, a slice for the CPU, or a tuple that zips 2 to 12 of those"
)]
pub trait Sealed {
    /// How many arrays this is.
    const ARRAYS: usize;

    /// Adds them to `parts`. `offset` says where this input's item is in the whole one.
    fn add_arrays<'a>(&'a self, offset: usize, parts: &mut InputParts<'a>);
}

/// One array of an input.
#[derive(Clone)]
pub struct InputPart<'a> {
    /// Its buffer.
    pub memory: Memory<'a>,
    /// Its elements in that.
    pub layout: Layout,
    /// Where an element goes in the zipped item, in bytes.
    pub offset: usize,
    /// The size of an element.
    pub bytes: usize,
}

/// All the arrays of an input.
pub type InputParts<'a> = ArrayVec<InputPart<'a>, MAX_INPUTS>;

impl InputPart<'_> {
    /// An array that is planned for and never read.
    pub fn imaginary(layout: Layout, bytes: usize) -> Self {
        Self { memory: Memory::NOWHERE, layout, offset: 0, bytes }
    }

    /// The memory that an element takes.
    pub(crate) fn stored_bytes(&self) -> u64 {
        if matches!(self.memory, Memory::Counting) { 0 } else { self.bytes as u64 }
    }

    /// Where kernels find the first element. For a counting view, this is its value.
    pub(crate) fn gpu_address(&self) -> u64 {
        self.memory.gpu_address() + self.layout.offset as u64 * self.stored_bytes().max(1)
    }

    /// How many bytes the first element is past a 16-byte boundary.
    pub(crate) fn misalignment(&self) -> u64 {
        if self.stored_bytes() == 0 { 0 } else { self.gpu_address() % 16 }
    }
}

/// rustc names whatever holds a failed assertion, and would name [`input_parts`] by its hidden path.
struct Zipped<I>(I);

impl<I: Input> Zipped<I> {
    const FITS: () = assert!(
        I::ARRAYS <= MAX_INPUTS,
        "an input zips at most 12 arrays; to read more, zip a `View::counting` and index each other `buffer.table()` by it"
    );
}

/// The arrays that an input is made of.
pub fn input_parts<I: Input>(input: &I) -> InputParts<'_> {
    let () = Zipped::<I>::FITS;
    let mut parts = InputParts::new();
    input.add_arrays(0, &mut parts);
    parts
}

/// The shape of its first array, which a call checks the others against.
pub fn shape_of<I: Input>(input: &I) -> Vec<usize> {
    input_parts(input)[0].layout.shape.to_vec()
}

/// An input that is only borrowed, so that it can be zipped or read more than once.
pub struct Again<'a, I>(pub &'a I);

#[diagnostic::do_not_recommend]
impl<I: Input> Sealed for Again<'_, I> {
    const ARRAYS: usize = I::ARRAYS;

    fn add_arrays<'a>(&'a self, offset: usize, parts: &mut InputParts<'a>) {
        self.0.add_arrays(offset, parts);
    }
}

#[diagnostic::do_not_recommend]
impl<I: Input> Input for Again<'_, I> {
    type Item = I::Item;
}

impl<'a, T: DeviceValue> View<'a, T> {
    /// The view as the only array of an input.
    pub(crate) fn part(&self) -> InputPart<'a> {
        InputPart { memory: self.memory, layout: self.layout.clone(), offset: 0, bytes: size_of::<T>() }
    }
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

        #[diagnostic::do_not_recommend]
        impl<T: DeviceValue, $($generics)*> Sealed for $ty {
            const ARRAYS: usize = 1;

            fn add_arrays<'a>(&'a self, offset: usize, parts: &mut InputParts<'a>) {
                let View { memory, layout, .. } = self.array();
                parts.push(InputPart { memory, layout, offset, bytes: size_of::<T>() });
            }
        }

        impl<T: DeviceValue, $($generics)*> Input for $ty {
            type Item = T;
        }
    )*};
}

singles! {
    [] &Buffer<T>, |self| self.whole();
    [] View<'_, T>, |self| self.clone();
    [] &View<'_, T>, |self| (*self).clone();
    [] &[T], |self| View::new(Memory::of_slice(self), Layout::flat(0, self.len()));
    [] &Vec<T>, |self| View::new(Memory::of_slice(self), Layout::flat(0, self.len()));
    [const N: usize] &[T; N], |self| View::new(Memory::of_slice(*self), Layout::flat(0, N));
}

macro_rules! zips {
    ($(($($part:ident $at:tt),*))*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($part: Input),*> Sealed for ($($part,)*) {
            const ARRAYS: usize = 0 $(+ $part::ARRAYS)*;

            fn add_arrays<'a>(&'a self, offset: usize, parts: &mut InputParts<'a>) {
                $(self.$at.add_arrays(offset + offset_of!(<Self as Input>::Item, $at), parts);)*
            }
        }

        impl<$($part: Input),*> Input for ($($part,)*) {
            type Item = ($($part::Item,)*);
        }
    )*};
}

zips! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10, L 11)
}
