//! Declares an operator and runs it: on a GPU if there is one, else on the CPU.

use redop::ops::{ArgMax, Mean};
use redop::prelude::*;
use redop_runtime::{Device, Error};

#[reduction_op(identity = 0, commutative, exact)]
fn gcd(mut a: u32, mut b: u32) -> u32 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

fn main() -> Result<(), Error> {
    let device = Device::best()?;
    let values: Vec<u32> = (1..=1_000_000).map(|i| 42 * (1 + i % 1000)).collect();
    let values = device.upload(&values)?;

    // A tuple of operators reads the data once.
    let (divisor, mean, largest) = device.reduce(&(Gcd, Mean, ArgMax), &values)?;
    println!("on {device}: gcd {divisor}, mean {mean}, largest {} at {}", largest.value, largest.index);
    Ok(())
}
