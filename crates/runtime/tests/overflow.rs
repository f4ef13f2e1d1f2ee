//! A debug build on the CPU reports overflow as it does any other panic, and built-in operators never overflow.

use redop::ops::{Product, Sum};
use redop::prelude::*;
use redop_runtime::{Device, Error};

#[reduction_op(identity = 0, commutative, exact)]
fn narrow_sum(a: u8, b: u8) -> u8 {
    a + b
}

#[test]
fn overflow_is_an_error_in_a_debug_build_and_wraps_in_a_release_build() {
    let device = Device::cpu();
    match device.reduce(&NarrowSum, &device.upload(&[200, 100]).unwrap()) {
        Err(Error::Panicked { operator, message }) => {
            assert!(cfg!(debug_assertions) && operator == "NarrowSum" && message.contains("overflow"))
        }
        result => assert!(!cfg!(debug_assertions) && result == Ok(44)),
    }
    assert_eq!(device.reduce(&(Sum, Product), &device.upload(&[i64::MAX; 2]).unwrap()), Ok((-2, 1)));
}
