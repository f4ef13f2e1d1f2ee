//! Types that can live on the GPU.

use core::cmp::Ordering;
use core::marker::PhantomData;
use core::mem::offset_of;

use crate::ir::{Type, Value};
use crate::trace::enums::Variants;
use crate::trace::operators::Comparable;

/// Plain data with the same layout on the CPU and the GPU.
///
/// Scalars, tuples of up to 12, arrays and [`Ordering`] have it. Derive it for your structs and field-less
/// enums:
///
/// ```
/// #[derive(Clone, Copy, redop::DeviceValue)]
/// struct Span<T> {
///     low: T,
///     high: T,
/// }
/// ```
///
/// # Safety
///
/// Only the derive macro can implement this: the hidden items must describe the type's layout exactly.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used on the GPU",
    label = "not a device value",
    note = "use scalars, tuples and fixed-size arrays such as `[f32; 8]`",
    note = "add `#[derive(Clone, Copy, DeviceValue)]` to your own structs and field-less enums"
)]
pub unsafe trait DeviceValue: Copy + Send + Sync {
    /// Zero in every field. For an enum, its first variant.
    const ZERO: Self;

    #[doc(hidden)]
    fn __device_type() -> Type;

    #[doc(hidden)]
    fn __device_value(&self) -> Value;
}

// SAFETY: the items are device values, and an array has no padding of its own.
#[diagnostic::do_not_recommend]
unsafe impl<T: DeviceValue, const N: usize> DeviceValue for [T; N] {
    const ZERO: Self = [T::ZERO; N];

    fn __device_type() -> Type {
        Type::Array(T::__device_type().into(), N)
    }

    fn __device_value(&self) -> Value {
        Value::of_parts(self.iter().map(T::__device_value))
    }
}

// SAFETY: it has no bytes.
unsafe impl<T: Send + Sync + ?Sized> DeviceValue for PhantomData<T> {
    const ZERO: Self = PhantomData;

    fn __device_type() -> Type {
        Type::of_struct::<Self>("PhantomData", &[])
    }

    fn __device_value(&self) -> Value {
        Value::of_parts([])
    }
}

// SAFETY: `Ordering` is `repr(i8)`, with these variants.
unsafe impl DeviceValue for Ordering {
    const ZERO: Self = Self::Equal;

    fn __device_type() -> Type {
        Variants(&[("Less", Self::Less, -1), ("Equal", Self::Equal, 0), ("Greater", Self::Greater, 1)])
            .device_type("Ordering", true, true)
    }

    fn __device_value(&self) -> Value {
        Value::of_discriminant::<Self>(*self as i128)
    }
}

impl Comparable for Ordering {}

macro_rules! tuples {
    ($(($($item:ident $position:tt),*))*) => {$(
        // SAFETY: the layout is rustc's own, and every item is a device value.
        #[diagnostic::do_not_recommend]
        unsafe impl<$($item: DeviceValue),*> DeviceValue for ($($item,)*) {
            const ZERO: Self = ($($item::ZERO,)*);

            fn __device_type() -> Type {
                let fields: &[(_, fn() -> Type, _)] =
                    &[$((stringify!($position), $item::__device_type, offset_of!(Self, $position))),*];
                Type::of_struct::<Self>("", fields)
            }

            fn __device_value(&self) -> Value {
                Value::of_parts([$(self.$position.__device_value()),*])
            }
        }

        impl<$($item: Comparable),*> Comparable for ($($item,)*) {}
    )*};
}

tuples! {
    ()
    (A 0)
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
