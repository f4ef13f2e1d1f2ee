//! Where a reduction can write.

use std::mem::offset_of;

use arrayvec::ArrayVec;
use redop::__private::{Prim, Type};
use redop::ops::Indexed;
use redop::{DeviceValue, Number};

use crate::buffer::Memory;
use crate::layout::Layout;
use crate::{Buffer, ViewMut};

pub const MAX_OUTPUTS: usize = 16;

/// Somewhere to put results of type `T`. Sealed.
///
/// | output | results |
/// | --- | --- |
/// | `&mut Buffer<T>`, [`ViewMut<T>`], or `&mut [T]` for the CPU | `T` |
/// | [`Accumulate`] of one of those | a [`Number`] |
/// | a tuple of outputs | a tuple of as many, up to 8 |
/// | `(values, indices)` | [`Indexed<T>`], or `[Indexed<T>; K]` with `K` entries for each result |
pub trait Output<T: DeviceValue>: Parts<T> {}

impl<T: DeviceValue, O: Parts<T>> Output<T> for O {}

/// An output that adds each result to what is there. Integers wrap.
#[derive(Debug)]
pub struct Accumulate<O>(pub O);

/// Which bytes of a result go to one array: `count` pieces that are `pitch` apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Piece {
    pub offset: u32,
    pub bytes: u32,
    pub count: u32,
    pub pitch: u32,
    /// The type that they are added as.
    pub sum: Option<Prim>,
}

impl Piece {
    pub fn whole(bytes: usize) -> Self {
        Self { offset: 0, bytes: bytes as u32, count: 1, pitch: 0, sum: None }
    }
}

pub struct OutputPart<'a> {
    pub memory: Memory<'a>,
    /// In elements, as are `len` and `stride`.
    pub start: usize,
    pub len: usize,
    pub stride: isize,
    /// Whether nothing of the buffer's old contents remains.
    pub replaces_all: bool,
    pub piece: Piece,
    /// Adds the value at the first pointer to that at the second.
    pub add: Option<unsafe fn(*const u8, *mut u8)>,
}

pub type OutputParts<'a> = ArrayVec<OutputPart<'a>, MAX_OUTPUTS>;

pub trait Parts<T> {
    /// How many arrays this is.
    const COUNT: usize;

    /// Adds them to `parts`. `piece` says where the `T` is in the whole result.
    fn add_parts<'a>(&'a mut self, piece: Piece, parts: &mut OutputParts<'a>);
}

#[inline]
fn part<T>(view: ViewMut<'_, T>, piece: Piece) -> OutputPart<'_> {
    let ViewMut { memory, layout, is_whole, .. } = view;
    let piece = Piece { bytes: size_of::<T>() as u32, ..piece };
    OutputPart {
        memory,
        start: layout.offset,
        len: layout.shape[0],
        stride: layout.strides[0],
        replaces_all: is_whole,
        piece,
        add: None,
    }
}

fn whole<T: DeviceValue>(memory: Memory<'_>, len: usize) -> ViewMut<'_, T> {
    ViewMut::new(memory, Layout::flat(0, len), len)
}

/// # Safety
///
/// Both must point to a valid `T`, the second aligned and writable.
unsafe fn add<T: Number>(value: *const u8, target: *mut u8) {
    // SAFETY: as the caller promises.
    let (value, target) = unsafe { (value.cast::<T>().read_unaligned(), &mut *target.cast::<T>()) };
    *target = redop::math::wrapping_add(*target, value);
}

macro_rules! arrays {
    ($($ty:ty, |$this:ident| $view:expr;)*) => {$(
        impl<T: DeviceValue> Parts<T> for $ty {
            const COUNT: usize = 1;

            fn add_parts<'a>(&'a mut $this, piece: Piece, parts: &mut OutputParts<'a>) {
                parts.push(part($view, piece));
            }
        }

        impl<T: Number> Parts<T> for Accumulate<$ty> {
            const COUNT: usize = 1;

            fn add_parts<'a>(&'a mut self, piece: Piece, parts: &mut OutputParts<'a>) {
                let Type::Scalar(prim) = T::__device_type() else { unreachable!("a number is a scalar") };
                self.0.add_parts(Piece { sum: Some(prim), ..piece }, parts);
                if let Some(part) = parts.last_mut() {
                    part.replaces_all = false;
                    part.add = Some(add::<T>);
                }
            }
        }
    )*};
}

arrays! {
    &mut Buffer<T>, |self| { let len = self.len(); whole::<T>(self.memory_mut(), len) };
    &mut [T], |self| whole::<T>(Memory::Host(self.as_mut_ptr().cast()), self.len());
    ViewMut<'_, T>, |self| ViewMut::<T>::new(self.memory, self.layout.clone(), if self.is_whole { self.layout.len() } else { usize::MAX });
}

fn inside(piece: Piece, offset: usize) -> Piece {
    Piece { offset: piece.offset + offset as u32, ..piece }
}

impl<T: DeviceValue, Values: Parts<T>, Indices: Parts<u64>> Parts<Indexed<T>> for (Values, Indices) {
    const COUNT: usize = Values::COUNT + Indices::COUNT;

    fn add_parts<'a>(&'a mut self, piece: Piece, parts: &mut OutputParts<'a>) {
        self.0.add_parts(inside(piece, offset_of!(Indexed<T>, value)), parts);
        self.1.add_parts(inside(piece, offset_of!(Indexed<T>, index)), parts);
    }
}

impl<T: redop::Scalar, Values: Parts<T>, Indices: Parts<u64>, const K: usize> Parts<[Indexed<T>; K]>
    for (Values, Indices)
{
    const COUNT: usize = Values::COUNT + Indices::COUNT;

    fn add_parts<'a>(&'a mut self, piece: Piece, parts: &mut OutputParts<'a>) {
        let piece = Piece { count: K as u32, pitch: size_of::<Indexed<T>>() as u32, ..piece };
        Parts::<Indexed<T>>::add_parts(self, piece, parts);
    }
}

macro_rules! tuples {
    ($(($($output:ident $item:ident $at:tt),*))*) => {$(
        impl<$($item: DeviceValue, $output: Parts<$item>),*> Parts<($($item,)*)> for ($($output,)*) {
            const COUNT: usize = 0 $(+ $output::COUNT)*;

            fn add_parts<'a>(&'a mut self, piece: Piece, parts: &mut OutputParts<'a>) {
                let offsets = tuples!(@offsets ($($item,)*), $($at)*);
                $(self.$at.add_parts(inside(piece, offsets[$at]), parts);)*
            }
        }
    )*};
    (@offsets $whole:ty, $($at:tt)*) => { [$(offset_of!($whole, $at)),*] };
}

tuples! {
    (A S 0, B T 1)
    (A S 0, B T 1, C U 2)
    (A S 0, B T 1, C U 2, D V 3)
    (A S 0, B T 1, C U 2, D V 3, E W 4)
    (A S 0, B T 1, C U 2, D V 3, E W 4, F X 5)
    (A S 0, B T 1, C U 2, D V 3, E W 4, F X 5, G Y 6)
    (A S 0, B T 1, C U 2, D V 3, E W 4, F X 5, G Y 6, H Z 7)
}
