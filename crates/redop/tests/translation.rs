//! What only the whole call graph shows.

use redop::prelude::*;

#[derive(Clone, Copy, DeviceValue)]
struct Countdown(u32);

#[device_fn]
impl Countdown {
    fn tick(self) -> u32 {
        if self.0 == 0 { 0 } else { Self(self.0 - 1).tock() }
    }

    fn tock(self) -> u32 {
        self.tick()
    }
}

#[reduction_op(identity = 0)]
fn recursive(a: u32, b: u32) -> u32 {
    Countdown(a).tick() + b
}

#[test]
fn recursion_through_methods_is_an_error() {
    let message = redop::cuda::source(&Recursive).unwrap_err().to_string();
    assert!(message.contains("tick") && message.contains("recurs"), "{message}");
}

#[reduction_op(identity = 0)]
fn cannot_panic(a: u32, b: u32) -> u32 {
    let table = [a, b, a / 3, b % 7];
    table[(a % 4) as usize] + table[b as usize & 3]
}

#[reduction_op(identity = 1)]
fn can_panic(a: u32, b: u32) -> u32 {
    a / b
}

#[test]
fn only_an_operator_that_can_panic_pays_for_checks() {
    assert!(!redop::cuda::source(&CannotPanic).unwrap().contains("panic = rs::"));
    assert!(redop::cuda::source(&CanPanic).unwrap().contains("panic = rs::Panic::DivisionByZero"));
}
