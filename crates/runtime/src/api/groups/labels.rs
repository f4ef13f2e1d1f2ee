//! The functions that give elements their labels, and the adaptors that carry them into kernels.

use redop::{DeviceFn, DeviceValue, device_fn};

use crate::array::Integer;
use crate::call::Label;

#[device_fn]
fn label_of<K: Integer>(key: K, is_some: bool) -> Label {
    Label { key: key.convert(), is_some, is_signed: K::MIN != K::ZERO }
}

/// The label of an element that is zipped with its key.
#[derive(Clone, Copy, DeviceValue)]
pub struct OfKey;

#[device_fn]
impl<T: DeviceValue, K: Integer> DeviceFn<(T, K)> for OfKey {
    type Out = Label;

    fn call(&self, pair: (T, K)) -> Label {
        label_of(pair.1, true)
    }
}

/// That element without its key.
#[derive(Clone, Copy, DeviceValue)]
pub struct WithoutKey;

#[device_fn]
impl<T: DeviceValue, K: DeviceValue> DeviceFn<(T, K)> for WithoutKey {
    type Out = T;

    fn call(&self, pair: (T, K)) -> T {
        pair.0
    }
}

/// The label for the bin that a function gives.
#[derive(Clone, Copy, DeviceValue)]
pub struct OfBin<F>(pub F);

#[device_fn]
impl<T: DeviceValue, K: Integer, F: DeviceFn<T, Out = Option<K>>> DeviceFn<T> for OfBin<F> {
    type Out = Label;

    fn call(&self, x: T) -> Label {
        let bin = self.0.call(x);
        label_of(bin.unwrap_or(K::ZERO), bin.is_some())
    }
}

/// A function of an element alone, in the place of one that also takes its row's result.
#[derive(Clone, Copy, DeviceValue)]
pub struct Alone<F>(pub F);

#[device_fn]
impl<T: DeviceValue, R: DeviceValue, F: DeviceFn<T>> DeviceFn<(T, R)> for Alone<F> {
    type Out = F::Out;

    fn call(&self, pair: (T, R)) -> F::Out {
        self.0.call(pair.0)
    }
}
