//! The integers that can be offsets, keys and bins.

use redop::Int;

/// An integer of up to 64 bits, signed or not. Sealed.
#[diagnostic::on_unimplemented(
    message = "offsets, keys and bins are integers of up to 64 bits, but these are `{Self}`"
)]
pub trait Integer: Int + Sealed {}

/// Kernels trust what this says of a type. No other crate can name it, and so none can implement it.
pub trait Sealed {
    const TYPE: IntegerType;
}

/// An [`Integer`], with its Rust type erased.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IntegerType {
    pub bytes: usize,
    pub is_signed: bool,
}

impl IntegerType {
    pub const fn of<T: Integer>() -> Self {
        T::TYPE
    }

    /// Offset number `position`. A negative one is sign-extended, and so is past any length.
    ///
    /// # Safety
    ///
    /// `first` must point to more offsets of this type than that.
    #[inline]
    pub unsafe fn read(self, first: *const u8, position: usize) -> u64 {
        // SAFETY: as the caller promises.
        let bits: u64 = unsafe {
            match self.bytes {
                1 => first.add(position).read().into(),
                2 => first.cast::<u16>().add(position).read().into(),
                4 => first.cast::<u32>().add(position).read().into(),
                _ => first.cast::<u64>().add(position).read(),
            }
        };
        let unused = 64 - 8 * self.bytes;
        if self.is_signed { ((bits << unused) as i64 >> unused) as u64 } else { bits }
    }
}

macro_rules! integers {
    ($($ty:ty)*) => {$(
        impl Integer for $ty {}

        impl Sealed for $ty {
            const TYPE: IntegerType = IntegerType { bytes: size_of::<$ty>(), is_signed: <$ty>::MIN != 0 };
        }
    )*};
}

integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);
