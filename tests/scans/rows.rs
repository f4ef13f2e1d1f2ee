//! Rows of any shape, from any layout to any other, against the reference.

use fastrand::Rng;
use redop::prelude::*;
use redop::{DeviceFn, closure};
use redop_runtime::{Device, Error, Input, View};
use redop_tests::layouts::{Layout, ROOM, random_shape, spread, writable};
use redop_tests::probes::{Compose, Element, Histogram, Probe, Tally, TreeHash, random};
use redop_tests::values::assert_same;
use redop_tests::{device, sized};

use crate::reference::{KINDS, Kind, of_rows, rows, scan_of};

/// `elements` are the input's, row-major.
fn check<I: Input + Clone, Op: Reduction<I::Item>>(
    device: &Device,
    op: &Op,
    (input, elements): (I, Vec<I::Item>),
    (axis, kind): (Option<usize>, Kind),
    output: &Layout,
    context: &dyn std::fmt::Debug,
) {
    let expected = spread(output, of_rows(op, &elements, &rows(&output.shape, axis), kind));
    let (scan, mut out) = (scan_of(kind), device.zeros(expected.len()).unwrap());
    let plan = axis.map(|axis| device.plan_scan(op, input.clone(), axis, scan).unwrap().to_string());
    let context =
        format!("{scan:?} of {context:?} along {axis:?} to {output:?}; if that were dense, {plan:?}");
    let run = || -> Result<_, Error> {
        match axis {
            Some(axis) => device.scan_axis_into(op, input, axis, scan, output.view_mut(&mut out))?,
            None => device.scan_into(op, input, scan, output.view_mut(&mut out))?,
        }
        out.to_vec()
    };
    assert_same(&run().unwrap_or_else(|error| panic!("{context}: {error}")), &expected, &context);
}

/// Each case is an input, an axis and an output. They take the kinds of scan in turn.
fn check_all<T: Element, P: Probe + Reduction<T>>(
    word: impl DeviceFn<P::Out>,
    cases: impl IntoIterator<Item = (Layout, Option<usize>, Layout)>,
) {
    let (device, values) = (P::on(&device()), random::<T>(61, ROOM));
    let (buffer, op) = (device.upload(&values).unwrap(), P::OP.map_output(word));
    for (turn, (input, axis, output)) in cases.into_iter().enumerate() {
        let arrays = (input.view(&buffer), input.positions().map(|at| values[at]).collect());
        check(&device, &op, arrays, (axis, KINDS[(turn + size_of::<T>()) % 4]), &output, &input);
    }
}

/// From one element to many groups of tiles; aligned and not.
fn every_length() -> impl Iterator<Item = (Layout, Option<usize>, Layout)> {
    let lengths =
        [0, 1, 3, 8, 33, 64, 768, 1023, 4096, 9001, 16_384, sized(700_001, 45_001), sized(1 << 20, 1 << 15)];
    lengths.into_iter().enumerate().map(|(turn, length)| {
        let shape = [(sized(400_000, 9000) / length.max(1)).clamp(1 + turn % 2, 3001), length];
        let [input, output] = [turn % 5 / 4, turn % 7 / 6].map(|offset| Layout::row_major(offset, &shape));
        (input, Some(1), output)
    })
}

/// Whole slabs in a tile, whole lines, and windows; and then each side transposed.
fn columns() -> impl Iterator<Item = (Layout, Option<usize>, Layout)> {
    let scale = sized(16, 1);
    let shapes = [
        [90, 5, 6],
        [1, 9001 * scale, 3],
        [2, 700 * scale, 16],
        [1, 333 * scale, 256],
        [2, 170 * scale, 141],
        [1, 3, 5000],
    ];
    let plain = shapes.map(|shape| (Layout::row_major(0, &shape), Some(1), Layout::row_major(0, &shape)));
    let transposed = [([150 * scale, 70], 0), ([45, 301 * scale], 1), ([900, 3], 1)].map(|(shape, axis)| {
        let input = Layout { offset: 1, shape: shape.into(), strides: vec![1, shape[0] as isize] };
        (input, Some(axis), Layout::row_major(0, &shape))
    });
    plain.into_iter().chain(transposed)
}

fn random_views(seed: u64) -> impl Iterator<Item = (Layout, Option<usize>, Layout)> {
    let mut random = Rng::with_seed(seed);
    (0..sized(40, 10)).map(move |_| {
        let shape = random_shape(&mut random, sized(1 << 18, 1 << 14));
        let axis = Some(random.usize(..=shape.len())).filter(|&axis| axis < shape.len());
        (Layout::random(&mut random, &shape, ROOM), axis, writable(&mut random, &shape))
    })
}

macro_rules! for_each_probe {
    ($($name:ident: $probe:ty, $narrow:expr, $wide:expr, [$first:ty, $second:ty, $third:ty];)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn rows_of_every_length() {
                check_all::<$first, $probe>($narrow, every_length());
            }

            #[test]
            fn columns_of_every_width() {
                check_all::<$second, $probe>($narrow, columns());
            }

            #[test]
            fn any_view() {
                check_all::<$third, $probe>($wide, random_views(size_of::<$third>() as u64));
            }
        }
    )*};
}

for_each_probe! {
    any_order: Tally<true>, closure!(|hash: u32, count: u64| (hash ^ count as u32) as u16),
        closure!(|hash: u32, count: u64| (hash, count)), [u16, u8, u64];
    in_order: Compose, closure!(|_: u32, hash: u32, count: u64| hash ^ count as u32),
        closure!(|_: u32, hash: u32, count: u64| (hash >> 9 ^ count as u32) as u8), [u32, u16, [u8; 3]];
    pairwise: TreeHash, closure!(|hash: u32, count: u64| hash ^ count as u32),
        closure!(|hash: u32, count: u64| (hash ^ count as u32) as u16), [u32, u32, u16];
}

#[test]
fn zipped_broadcast_and_counting_inputs() {
    let (device, halves, bytes) = (TreeHash::on(&device()), random::<u16>(62, ROOM), random::<u8>(63, ROOM));
    let (of_halves, of_bytes) = (device.upload(&halves).unwrap(), device.upload(&bytes).unwrap());
    for (turn, (shape, axis)) in [([7, 1500], 1), ([300, 40], 0)].into_iter().enumerate() {
        let dense = Layout::row_major(0, &shape);
        let shared = Layout { strides: vec![0, 1], ..dense.clone() };
        let input = (dense.view(&of_halves), View::counting(&shape).unwrap(), shared.view(&of_bytes));
        let elements =
            dense.positions().zip(shared.positions()).map(|(at, own)| (halves[at], at as u64, bytes[own]));
        check(&device, &TreeHash, (input, elements.collect()), (Some(axis), KINDS[turn]), &dense, &shape);
    }
}

#[test]
fn values_that_are_too_large_for_shared_memory() {
    let (device, values) = (device(), random::<u32>(64, 3000));
    let buffer = device.upload(&values).unwrap();
    for (turn, (shape, axis)) in [([1, 3000], 1), ([300, 5], 0)].into_iter().enumerate() {
        let dense = Layout::row_major(0, &shape);
        let arrays = (dense.view(&buffer), values[..shape[0] * shape[1]].to_vec());
        check(&device, &Histogram::<100>, arrays, (Some(axis), KINDS[turn]), &dense, &shape);
    }
}
