//! What the results should be, and the operators and keys that lead to each way of getting them.

use std::fmt::Debug;

use fastrand::Rng;
use redop::prelude::*;
use redop_runtime::Order;
use redop_tests::layouts::Layout;
use redop_tests::probes::{Probe, reference};

/// A probe that can be compared.
pub trait Checked<T: DeviceValue>: Probe + Reduction<T, Out: PartialEq + Debug> {}

impl<T: DeviceValue, Op: Probe + Reduction<T, Out: PartialEq + Debug>> Checked<T> for Op {}

macro_rules! adaptor {
    ($(#[$doc:meta])* $name:ident, [$($claims:tt)*], $input:ty, |$x:pat_param, $index:pat_param| $lifted:expr, $at:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, DeviceValue)]
        pub struct $name<Op>(pub Op);

        impl<Op: Probe> Probe for $name<Op> {
            const ORDER: Order = Op::ORDER;
            const OP: Self = Self(Op::OP);
        }

        #[reduction_op($($claims)*)]
        impl<T: DeviceValue, Op: Reduction<T>> Reduction<$input> for $name<Op> {
            type Acc = Op::Acc;
            type Out = Op::Out;

            fn identity(&self) -> Op::Acc {
                self.0.identity()
            }

            fn lift(&self, $x: $input, $index: u64) -> Op::Acc {
                self.0.lift($lifted, $at)
            }

            fn combine(&self, left: Op::Acc, right: Op::Acc) -> Op::Acc {
                self.0.combine(left, right)
            }

            fn finish(&self, acc: Op::Acc, count: u64) -> Op::Out {
                self.0.finish(acc, count)
            }
        }
    };
}

adaptor! {
    /// Reads no indices, so its elements can be moved. It makes no claim to be exact.
    Blind, [commutative = Op::COMMUTATIVE], T, |x, _| x, 0
}

adaptor! {
    /// Takes each element with its index.
    At, [], (T, u64), |pair, _| pair.0, pair.1
}

/// The result for these elements and indices.
pub fn of_members<T: DeviceValue, Op: Reduction<T>>(op: &Op, members: &[(T, u64)]) -> Op::Out {
    reference(&At(*op), members.len(), &|rank| members[rank])
}

/// The results for lists of positions along one axis, which take its place. `index` gives an element's index from its
/// rank in its list and its position.
pub fn along<T: DeviceValue, Op: Reduction<T>>(
    op: &Op,
    (values, layout, axis): (&[T], &Layout, usize),
    lists: &[Vec<usize>],
    index: fn(usize, usize) -> usize,
) -> Vec<Op::Out> {
    let (outer, inner): (Vec<usize>, Vec<usize>) =
        ((0..axis).collect(), (axis + 1..layout.shape.len()).collect());
    let count = |axes: &[usize]| axes.iter().map(|&axis| layout.shape[axis]).product::<usize>();
    let mut results = Vec::new();
    for before in 0..count(&outer) {
        for list in lists {
            for after in 0..count(&inner) {
                let start =
                    layout.offset as isize + layout.distance(&outer, before) + layout.distance(&inner, after);
                let member = |(rank, &position): (usize, &usize)| {
                    (
                        values[(start + position as isize * layout.strides[axis]) as usize],
                        index(rank, position) as u64,
                    )
                };
                results.push(of_members(op, &list.iter().enumerate().map(member).collect::<Vec<_>>()));
            }
        }
    }
    results
}

/// Uniform, skewed, sorted, all alike, or in only a few of the groups.
pub fn random_keys(random: &mut Rng, len: usize, groups: usize) -> Vec<u32> {
    let (kind, only) = (random.u32(..5), random.usize(..groups));
    let mut key = |position: usize| match kind {
        0 => random.usize(..groups),
        1 => (groups as f64).powf(random.f64()) as usize - 1,
        2 => position * groups / len,
        3 => only,
        _ => (only + random.usize(..3) * 256) % groups,
    };
    (0..len).map(|position| key(position) as u32).collect()
}

/// The positions that have each key.
pub fn lists_of(keys: impl IntoIterator<Item = Option<usize>>, groups: usize) -> Vec<Vec<usize>> {
    let mut lists = vec![Vec::new(); groups];
    for (position, key) in keys.into_iter().enumerate() {
        key.into_iter().for_each(|key| lists[key].push(position));
    }
    lists
}

/// Fails at the first difference, since the whole of either may be long.
#[track_caller]
pub fn assert_same<T: PartialEq + Debug>(found: &[T], expected: &[T], case: impl Debug) {
    assert_eq!(found.len(), expected.len(), "{case:?}");
    if let Some(at) = (0..found.len()).find(|&at| found[at] != expected[at]) {
        panic!("result {at} is {:?}, and not {:?}: {case:?}", found[at], expected[at]);
    }
}
