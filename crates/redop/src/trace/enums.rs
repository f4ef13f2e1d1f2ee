//! Describes a field-less enum for `#[derive(DeviceValue)]`.

use std::sync::Arc;

use crate::ir::{EnumType, Prim, Type};

pub use Variants as __Variants;

/// Each variant's name, value and discriminant.
pub struct Variants<'a, T>(pub &'a [(&'static str, T, i128)]);

impl<T> Variants<'_, T> {
    pub fn device_type(&self, name: &'static str, plain_equality: bool, plain_order: bool) -> Type {
        let variants: Vec<_> = self.0.iter().map(|&(name, _, discriminant)| (name, discriminant)).collect();
        let size = size_of::<T>();
        let tag =
            Prim::integer(if size == 0 { 8 } else { size }, variants.iter().any(|variant| variant.1 < 0));
        Type::Enum(Arc::new(EnumType { name, size, tag, variants, plain_equality, plain_order }))
    }

    fn all_pairs(&self, agree: impl Fn(&T, &T, i128, i128) -> bool) -> bool {
        self.0.iter().all(|(_, a, i)| self.0.iter().all(|(_, b, j)| agree(a, b, *i, *j)))
    }
}

// A derive cannot see whether `PartialEq` was derived too, so it tries every pair. Method lookup takes
// the impl on `Variants` where its bound holds, and otherwise the one on a reference.

pub trait __Equality {
    fn has_plain_equality(&self) -> bool {
        false
    }
}

impl<T> __Equality for &Variants<'_, T> {}

impl<T: PartialEq> __Equality for Variants<'_, T> {
    fn has_plain_equality(&self) -> bool {
        self.all_pairs(|a, b, i, j| [a == b, a != b] == [i == j, i != j])
    }
}

pub trait __Order {
    fn has_plain_order(&self) -> bool {
        false
    }
}

impl<T> __Order for &Variants<'_, T> {}

impl<T: PartialOrd> __Order for Variants<'_, T> {
    fn has_plain_order(&self) -> bool {
        self.all_pairs(|a, b, i, j| {
            a.partial_cmp(b) == Some(i.cmp(&j))
                && [a < b, a <= b, a > b, a >= b] == [i < j, i <= j, i > j, i >= j]
        })
    }
}
