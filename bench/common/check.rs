//! Checking some of a call's results.

use half::bf16;
use redop::__private::{Prim, Type, Value};
use redop::DeviceValue;

use crate::Result;

fn agree(ty: &Type, found: &Value, expected: &Value, slack: f64) -> bool {
    let near =
        |a: f64, b: f64| a == b || (a.is_nan() && b.is_nan()) || (a - b).abs() <= 1e-4 * b.abs() + slack;
    match (ty, found, expected) {
        (Type::Scalar(Prim::F32), &Value::Bits(a), &Value::Bits(b)) => {
            near(f32::from_bits(a as u32).into(), f32::from_bits(b as u32).into())
        }
        (Type::Scalar(Prim::Bf16), &Value::Bits(a), &Value::Bits(b)) => {
            // A result that differs in its last bits may round the other way.
            a.abs_diff(b) == 1 || near(bf16::from_bits(a as u16).into(), bf16::from_bits(b as u16).into())
        }
        (Type::Scalar(Prim::F64), &Value::Bits(a), &Value::Bits(b)) => {
            near(f64::from_bits(a as u64), f64::from_bits(b as u64))
        }
        (_, Value::Parts(a), Value::Parts(b)) => {
            (0..a.len()).all(|at| agree(ty.part(at), &a[at], &b[at], slack))
        }
        _ => found == expected,
    }
}

/// Compares the first output, the last and some between. Each is made from about `length` elements.
pub fn check_samples<Out: DeviceValue>(
    outputs: usize,
    length: usize,
    found: impl Fn(usize) -> Result<Out>,
    expected: impl Fn(usize) -> Result<Out>,
) -> Result {
    let mut random = fastrand::Rng::with_seed(1);
    let between = (0..((1 << 22) / length.max(1)).min(30)).map(|_| random.usize(..outputs));
    // A sum of random signs is far smaller than its terms, and its rounding errors add up as they do.
    let slack = 4e-6 * (length as f64).sqrt();
    for at in between.chain([0, outputs - 1].into_iter().take(outputs)) {
        let (found, expected) = (found(at)?.__device_value(), expected(at)?.__device_value());
        if !agree(&Out::__device_type(), &found, &expected, slack) {
            return Err(format!("output {at} is {found:x?}, but the CPU gives {expected:x?}").into());
        }
    }
    Ok(())
}
