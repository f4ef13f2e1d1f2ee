//! Stand-ins for free functions that have no enum of their own: a few of std's, and any unmarked one.

use super::{Builtin, Precondition, Tracer};
use crate::ir::Intrinsic;
use crate::{DeviceValue, Int, device_fn};

/// The function of std that a companion from this module describes.
pub fn stands_for(companion: &str) -> Option<&'static str> {
    let pairs = [
        (std::any::type_name::<swap>(), "core::mem::swap"),
        (std::any::type_name::<max>(), "core::cmp::max"),
        (std::any::type_name::<min>(), "core::cmp::min"),
    ];
    pairs.into_iter().find(|pair| pair.0 == companion).map(|pair| pair.1)
}

#[device_fn]
pub fn swap<T: DeviceValue>(a: &mut T, b: &mut T) {
    (*a, *b) = (*b, *a);
}

#[device_fn]
pub fn max<T: Int>(a: T, b: T) -> T {
    a.max(b)
}

#[device_fn]
pub fn min<T: Int>(a: T, b: T) -> T {
    a.min(b)
}

#[device_fn]
pub fn swap_items<T: DeviceValue, const N: usize>(items: &mut [T; N], a: usize, b: usize) {
    (items[a], items[b]) = (items[b], items[a]);
}

pub enum Unmarked {}

#[diagnostic::on_unimplemented(
    message = "this function cannot be called on the GPU",
    label = "not a device function",
    note = "mark it `#[device_fn]`"
)]
pub trait NeverImplemented {}

impl Unmarked {
    pub const DEVICE_FNS_CANNOT_RECURSE: () = ();

    pub fn call<R, M: NeverImplemented>((): (), _: M) -> R {
        unreachable!("nothing meets the bound")
    }
}

impl Tracer {
    pub fn intrinsic<R: DeviceValue>(&self, name: &'static str, names_result: bool) -> R {
        self.builtin(Builtin::Intrinsic(Intrinsic { name, names_result }), Precondition::None)
    }
}
