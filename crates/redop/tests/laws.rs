//! The law check finds each broken promise, and a small example of it.

use redop::laws::{Law, Laws, Violation};
use redop::prelude::*;

#[reduction_op(identity = 0)]
fn larger(a: i32, b: i32) -> i32 {
    a.max(b)
}

#[reduction_op(identity = 0, commutative)]
fn distance(a: u32, b: u32) -> u32 {
    a.abs_diff(b)
}

#[reduction_op(identity = 0, commutative)]
fn first_set(a: u32, b: u32) -> u32 {
    if a != 0 { a } else { b }
}

#[reduction_op(identity = 0.0, commutative, exact)]
fn exact_sum(a: f32, b: f32) -> f32 {
    a + b
}

#[derive(Clone, Copy, DeviceValue)]
struct ForgetfulFold;

#[reduction_op]
impl Reduction<u32> for ForgetfulFold {
    type Acc = u32;
    type Out = u32;

    fn identity(&self) -> u32 {
        0
    }

    fn lift(&self, x: u32, _index: u64) -> u32 {
        x
    }

    fn combine(&self, left: u32, right: u32) -> u32 {
        left + right
    }

    fn finish(&self, acc: u32, _count: u64) -> u32 {
        acc
    }

    fn fold<const N: usize>(&self, acc: &mut u32, pack: [u32; N], _first_index: u64) {
        *acc += pack[0];
    }
}

fn violation<T: DeviceValue>(op: impl Reduction<T>, samples: &[T]) -> Violation {
    Laws::new().check(&op, samples).unwrap_err()
}

#[test]
fn each_broken_law_is_named() {
    assert_eq!(violation(Larger, &[3, -1]).law(), Law::Identity);
    assert_eq!(violation(Distance, &[1, 2, 7]).law(), Law::Associativity);
    assert_eq!(violation(FirstSet, &[1, 2]).law(), Law::Commutativity);
    assert_eq!(violation(ExactSum, &[0.1, 0.7, 3.3]).law(), Law::Exactness);
    assert_eq!(violation(ForgetfulFold, &[1, 2]).law(), Law::Fold);
}

#[test]
fn the_counterexample_is_small() {
    let text = violation(Larger, &[3, 8, -1, 5]).to_string();
    assert!(text.starts_with("Identity does not hold for the elements [-1]:"), "{text}");
}
