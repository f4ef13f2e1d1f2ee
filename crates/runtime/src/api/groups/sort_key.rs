//! What can be sorted.

use core::cmp::Ordering;

use redop::{DeviceValue, Table, device_fn};

/// What [`group`](crate::Device::group) takes: an integer of up to 64 bits, or a tuple of keys. Sealed.
#[diagnostic::on_unimplemented(
    message = "keys are integers of up to 64 bits, or tuples of them, but these are `{Self}`",
    note = "`map` can make such keys, for example from a float's bits"
)]
pub trait Key: SortKey {}

#[diagnostic::do_not_recommend]
impl<K: SortKey> Key for K {}

/// No other crate can name it, and so none can implement it.
#[device_fn]
pub trait SortKey: DeviceValue {
    /// Without any padding.
    const BYTES: u32;

    /// Byte 0 matters least to the order. Those of unequal keys differ somewhere.
    fn sort_byte(self, position: u32) -> u8;

    fn sort_order(self, other: Self) -> Ordering;
}

macro_rules! integers {
    ($($ty:ty)*) => {$(
        #[device_fn]
        impl SortKey for $ty {
            const BYTES: u32 = <$ty>::BITS / 8;

            fn sort_byte(self, position: u32) -> u8 {
                (self ^ <$ty>::MIN).wrapping_shr(8 * position) as u8
            }

            fn sort_order(self, other: Self) -> Ordering {
                self.cmp(&other)
            }
        }
    )*};
}

integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

/// Each tuple's fields are listed from the last to the first.
macro_rules! tuples {
    ($(($($ty:ident),*): $($field:ident $at:tt),*;)*) => {$(
        #[device_fn]
        impl<$($ty: SortKey),*> SortKey for ($($ty,)*) {
            const BYTES: u32 = 0 $(+ $ty::BYTES)*;

            fn sort_byte(self, position: u32) -> u8 {
                let mut end = 0;
                $(
                    end += $field::BYTES;
                    if position < end {
                        return self.$at.sort_byte(position + $field::BYTES - end);
                    }
                )*
                0
            }

            fn sort_order(self, other: Self) -> Ordering {
                let mut order = Ordering::Equal;
                $(order = self.$at.sort_order(other.$at).then(order);)*
                order
            }
        }
    )*};
}

tuples! {
    (A, B): B 1, A 0;
    (A, B, C): C 2, B 1, A 0;
    (A, B, C, D): D 3, C 2, B 1, A 0;
    (A, B, C, D, E): E 4, D 3, C 2, B 1, A 0;
    (A, B, C, D, E, F): F 5, E 4, D 3, C 2, B 1, A 0;
    (A, B, C, D, E, F, G): G 6, F 5, E 4, D 3, C 2, B 1, A 0;
    (A, B, C, D, E, F, G, H): H 7, G 6, F 5, E 4, D 3, C 2, B 1, A 0;
}

/// How many of the sorted keys are less than this one.
#[device_fn]
pub fn count_below<K: SortKey>(sorted: Table<'_, K>, key: K) -> usize {
    let (mut low, mut high) = (0, sorted.len());
    while low < high {
        let middle = low + (high - low) / 2;
        if sorted[middle].sort_order(key) == Ordering::Less {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low
}
