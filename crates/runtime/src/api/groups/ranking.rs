//! Keys that compare as numbers rank: NaNs above all else, and zeros of either sign alike.

use redop::{DeviceFn, DeviceValue, Scalar, device_fn};

/// The bits in a key. Narrow floats go by the upper bits of an `f32`.
#[device_fn]
pub fn key_bits<T: Scalar>() -> u32 {
    match (T::IS_FLOAT, size_of::<T>()) {
        (true, 1) => 12,
        (true, 2) => 19,
        _ => 8 * size_of::<T>() as u32,
    }
}

/// The bits of the float that a key is cut from.
#[device_fn]
fn float_bits<T: Scalar>() -> u32 {
    if size_of::<T>() == 8 { 64 } else { 32 }
}

#[device_fn]
pub fn key_of<T: Scalar>(x: T) -> u64 {
    if !T::IS_FLOAT {
        return x.convert::<u64>().wrapping_sub(T::LOWEST.convert());
    }
    // Adding zero drops a zero's sign. A negative number has all its bits flipped, and any other only its sign.
    if size_of::<T>() == 8 {
        let bits = (x.to_f64() + 0.0).to_bits();
        return if x.is_nan() { u64::MAX } else { bits ^ ((bits as i64 >> 63) as u64 | 1 << 63) };
    }
    let bits = (x.to_f32() + 0.0).to_bits();
    let key = if x.to_f32().is_nan() { u32::MAX } else { bits ^ ((bits as i32 >> 31) as u32 | 1 << 31) };
    u64::from(key.wrapping_shr(32 - key_bits::<T>()))
}

/// The number that has a key.
#[device_fn]
pub fn number_of<T: Scalar>(key: u64) -> f64 {
    if !T::IS_FLOAT {
        return key.wrapping_add(T::LOWEST.convert()).convert::<T>().to_f64();
    }
    let sign = 1u64 << (key_bits::<T>() - 1);
    let bits = (if key & sign == 0 { key ^ (sign | (sign - 1)) } else { key ^ sign })
        << (float_bits::<T>() - key_bits::<T>());
    if size_of::<T>() == 8 { f64::from_bits(bits) } else { f64::from(f32::from_bits(bits as u32)) }
}

/// [`key_of`], as a value.
#[derive(Clone, Copy, DeviceValue)]
pub struct KeyOf;

#[device_fn]
impl<T: Scalar> DeviceFn<T> for KeyOf {
    type Out = u64;

    fn call(&self, x: T) -> u64 {
        key_of(x)
    }
}
