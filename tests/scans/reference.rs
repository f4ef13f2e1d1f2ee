//! What a scan should give, written out. It shares no code with either device.

use redop::prelude::*;
use redop_runtime::Scan;
use redop_tests::layouts::Layout;
use redop_tests::probes::{TreeHash, random, reference_of};

/// Whether a scan is exclusive, and whether it is reversed.
pub type Kind = (bool, bool);

pub const KINDS: [Kind; 4] = [(false, false), (true, true), (false, true), (true, false)];

pub fn scan_of((is_exclusive, is_reversed): Kind) -> Scan {
    let scan = if is_exclusive { Scan::exclusive() } else { Scan::inclusive() };
    if is_reversed { scan.reversed() } else { scan }
}

/// The pairwise tree of the first 1, 2, 3 and so on of the elements, whose indices start at `first_index`.
pub fn trees<T: DeviceValue, Op: Reduction<T>>(op: &Op, elements: &[T], first_index: u64) -> Vec<Op::Acc> {
    if let &[only] = elements {
        return vec![op.lift(only, first_index)];
    }
    if elements.is_empty() {
        return Vec::new();
    }
    // Every prefix that is longer than this splits here.
    let middle = elements.len().next_power_of_two() / 2;
    let mut all = trees(op, &elements[..middle], first_index);
    let left = all[middle - 1];
    let rights = trees(op, &elements[middle..], first_index + middle as u64);
    all.extend(rights.into_iter().map(|right| op.combine(left, right)));
    all
}

pub fn of_row<T: DeviceValue, Op: Reduction<T>>(
    op: &Op,
    mut row: Vec<T>,
    (is_exclusive, is_reversed): Kind,
) -> Vec<Op::Out> {
    if is_reversed {
        row.reverse();
    }
    let prefixes = [op.identity()].into_iter().chain(trees(op, &row, 0)).zip(0..);
    let wanted = prefixes.skip(usize::from(!is_exclusive)).take(row.len());
    let mut results: Vec<_> = wanted.map(|(acc, count)| op.finish(acc, count)).collect();
    if is_reversed {
        results.reverse();
    }
    results
}

/// The row-major positions of each row's elements. With no axis, there is one row.
pub fn rows(shape: &[usize], axis: Option<usize>) -> Vec<Vec<usize>> {
    let dense = Layout::row_major(0, shape);
    let Some(axis) = axis else { return vec![dense.positions().collect()] };
    let mut firsts = dense.clone();
    firsts.shape[axis] = 1;
    let step = dense.strides[axis] as usize;
    firsts.positions().map(|first| (0..shape[axis]).map(|place| first + place * step).collect()).collect()
}

/// An element that is in no row gets the result for no elements.
pub fn of_rows<T: DeviceValue, Op: Reduction<T>>(
    op: &Op,
    elements: &[T],
    rows: &[Vec<usize>],
    kind: Kind,
) -> Vec<Op::Out> {
    let mut results = vec![op.finish(op.identity(), 0); elements.len()];
    for row in rows {
        let own = of_row(op, row.iter().map(|&at| elements[at]).collect(), kind);
        row.iter().zip(own).for_each(|(&at, result)| results[at] = result);
    }
    results
}

#[test]
fn each_output_is_the_reduction_of_its_prefix() {
    let values = random::<u8>(60, 300);
    let [inclusive, _, _, exclusive] = KINDS.map(|kind| of_row(&TreeHash, values.clone(), kind));
    for len in 0..values.len() {
        assert_eq!(inclusive[len], reference_of(&TreeHash, &values[..=len]));
        assert_eq!(exclusive[len], reference_of(&TreeHash, &values[..len]));
    }
}
