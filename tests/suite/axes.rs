//! `reduce_axes` on any view, against a naive reference.

use fastrand::Rng;
use redop::prelude::*;
use redop_runtime::{Buffer, Device};
use redop_tests::device;
use redop_tests::layouts::{Layout, expected, random_axes, random_shape};
use redop_tests::probes::{Compose, Element, Histogram, Probe, Tally, TreeHash, random};
use redop_tests::values::assert_same;

pub fn check<T: Element, P: Probe + Reduction<T>>(
    device: &Device,
    values: &[T],
    buffer: &Buffer<T>,
    layout: &Layout,
    axes: &[usize],
) {
    let context =
        format!("{layout:?} over {axes:?}: {}", device.plan(&P::OP, layout.view(buffer), axes).unwrap());
    let found = device.reduce_axes(&P::OP, layout.view(buffer), axes).and_then(|found| found.to_vec());
    let found = found.unwrap_or_else(|error| panic!("{context}: {error}"));
    assert_same(&found, &expected(&P::OP, [layout], axes, |[at]| values[at]), &context);
}

fn random_views<T: Element, P: Probe + Reduction<T>>() {
    let (device, values) = (P::on(&device()), random::<T>(4, 1 << 19));
    let buffer = device.upload(&values).unwrap();
    let mut random = Rng::with_seed((size_of::<T>() * 100 + size_of::<P::Out>()) as u64 + P::ORDER as u64);
    for turn in 0..60 {
        let device = redop_runtime::__private::always_specialising(device.clone(), turn < 45);
        let shape = random_shape(&mut random, 1 << 17);
        let layout = Layout::random(&mut random, &shape, values.len());
        check::<T, P>(&device, &values, &buffer, &layout, &random_axes(&mut random, shape.len()));
    }
}

for_probes! { random_views:
    tally_u8 u8, Tally<true>;
    tally_u16 u16, Tally<false>;
    tally_u32 u32, Tally<true>;
    tally_3_bytes [u8; 3], Tally<false>;
    compose_u16 u16, Compose;
    compose_u64 u64, Compose;
    tree_u8 u8, TreeHash;
    tree_u32 u32, TreeHash;
    tree_20_bytes [u32; 5], TreeHash;
}

/// One shape or more for each strategy, large enough to fill a GPU.
const SHAPES: &[(&[usize], &[usize])] = &[
    (&[300_001, 3], &[1]),
    (&[70_001, 13], &[1]),
    (&[50_000, 32], &[1]),
    (&[5000, 768], &[1]),
    (&[9000, 257], &[1]),
    (&[70, 50_257], &[1]),
    (&[3, 1_200_001], &[1]),
    (&[1_000_003, 3], &[0]),
    (&[40_001, 64], &[0]),
    (&[601, 4096], &[0]),
    (&[67, 50_257], &[0]),
    (&[5, 300_000], &[0]),
    (&[900, 7, 301], &[1]),
    (&[30, 1000, 2], &[1]),
    (&[16, 24, 56, 56], &[0, 2, 3]),
    (&[64, 300, 7, 7], &[0, 2, 3]),
];

fn every_strategy<T: Element, P: Probe + Reduction<T>>() {
    let (device, values) = (P::on(&device()), random::<T>(5, 4 << 20));
    let buffer = device.upload(&values).unwrap();
    for (turn, (shape, axes)) in SHAPES.iter().enumerate() {
        check::<T, P>(&device, &values, &buffer, &Layout::row_major(turn % 3 / 2, shape), axes);
    }
}

for_probes! { every_strategy:
    tally_u16 u16, Tally<true>;
    tally_u32 u32, Tally<false>;
    compose_u8 u8, Compose;
    tree_u16 u16, TreeHash;
    tree_u32 u32, TreeHash;
    histogram_24_bytes u32, Histogram<6>;
    histogram_160_bytes u8, Histogram<40>;
}

fn zipped<P: Probe + Reduction<(u8, u32)> + Reduction<(u16, u64, u8)>>(seed: u64) {
    let (device, len) = (P::on(&device()), 1 << 18);
    let (bytes, halves, words, longs) =
        (random::<u8>(6, len), random::<u16>(7, len), random::<u32>(8, len), random::<u64>(9, len));
    let on_device = (
        device.upload(&bytes).unwrap(),
        device.upload(&halves).unwrap(),
        device.upload(&words).unwrap(),
        device.upload(&longs).unwrap(),
    );
    let mut random = Rng::with_seed(seed);
    for turn in 0..24 {
        let shape = random_shape(&mut random, 1 << 16);
        let axes = random_axes(&mut random, shape.len());
        let [a, b, c] = [0, 3, 0].map(|offset| match turn % 3 {
            0 => Layout::random(&mut random, &shape, len),
            aligned_or_not => Layout::row_major(offset * (aligned_or_not - 1), &shape),
        });
        let context = format!("{a:?}, {b:?}, {c:?} over {axes:?}");
        if turn % 2 == 0 {
            let found =
                device.reduce_axes(&P::OP, (a.view(&on_device.0), b.view(&on_device.2)), &axes).unwrap();
            assert_same(
                &found.to_vec().unwrap(),
                &expected(&P::OP, [&a, &b], &axes, |[i, j]| (bytes[i], words[j])),
                &context,
            );
        } else {
            let views = (a.view(&on_device.1), b.view(&on_device.3), c.view(&on_device.0));
            let found = device.reduce_axes(&P::OP, views, &axes).unwrap();
            assert_same(
                &found.to_vec().unwrap(),
                &expected(&P::OP, [&a, &b, &c], &axes, |[i, j, k]| (halves[i], longs[j], bytes[k])),
                &context,
            );
        }
    }
}

/// The CPU pairs up arrays of one type in loops of their own.
fn pairs_on_the_cpu<T: Element>() {
    let (device, values) = (TreeHash::on(&Device::cpu()), random::<T>(13, 1000));
    let buffer = device.upload(&values).unwrap();
    let op = TreeHash.map_input(redop::closure!(|a: T, b: T| a.word() ^ b.word().rotate_left(17)));
    for steps in [[1, 1], [1, 0], [0, 1], [0, 0], [-1, 1]] {
        let [a, b] = [(200, steps[0]), (500, steps[1])].map(|(offset, step)| Layout {
            offset,
            shape: vec![3, 101],
            strides: vec![103, step],
        });
        let found = device.reduce_axes(&op, (a.view(&buffer), b.view(&buffer)), &[1]).unwrap();
        let expected = expected(&op, [&a, &b], &[1], |[i, j]| (values[i], values[j]));
        assert_same(&found.to_vec().unwrap(), &expected, &format!("steps of {steps:?}"));
    }
}

#[test]
fn either_of_two_arrays_of_one_type_may_be_broadcast() {
    pairs_on_the_cpu::<u8>();
    pairs_on_the_cpu::<u16>();
    pairs_on_the_cpu::<u32>();
    pairs_on_the_cpu::<u64>();
}

#[test]
fn the_cpu_reads_cropped_runs_in_order() {
    let (device, values) = (TreeHash::on(&Device::cpu()), random::<u32>(14, 60_000));
    let buffer = device.upload(&values).unwrap();
    // A row has several leaves, which start in the middle of runs.
    for (offset, pitch) in [(1, 53), (400, -53), (2, 0)] {
        let layout = Layout { offset, shape: vec![2, 70, 7, 50], strides: vec![29_000, 400, pitch, 1] };
        let found = device.reduce_axes(&TreeHash, layout.view(&buffer), &[1, 2, 3]).unwrap();
        let expected = expected(&TreeHash, [&layout], &[1, 2, 3], |[at]| values[at]);
        assert_same(&found.to_vec().unwrap(), &expected, &pitch);
    }
}

#[test]
fn zipped_views_in_any_order() {
    zipped::<Tally<false>>(10);
}

#[test]
fn zipped_views_in_order() {
    zipped::<Compose>(11);
}

#[test]
fn zipped_views_pairwise() {
    zipped::<TreeHash>(12);
}

/// With an accumulator this large, every level of the tree is in memory. Others get there only in very long rows.
#[test]
fn long_rows_of_a_large_ordered_accumulator() {
    let op = (TreeHash, Compose, Histogram::<8>);
    let (device, values) = (TreeHash::on(&device()), random::<u32>(29, 1 << 20));
    let buffer = device.upload(&values).unwrap();
    for shape in [[1, 1 << 20], [3, 300_001], [1000, 1001]] {
        let layout = Layout::row_major(0, &shape);
        let found = device.reduce_axes(&op, layout.view(&buffer), &[1]).unwrap().to_vec().unwrap();
        assert_same(&found, &expected(&op, [&layout], &[1], |[at]| values[at]), &format!("{shape:?}"));
    }
}

/// The kept axes are one stretch of memory, but their results are in another order.
#[test]
fn permuted_short_axes_are_kept() {
    let (device, values) = (TreeHash::on(&device()), random::<u32>(31, 1 << 19));
    let buffer = device.upload(&values).unwrap();
    for outer in [2, 401] {
        let rows = 7 * 3 * outer;
        let layout =
            Layout { offset: 6, shape: vec![7, outer, 25, 3], strides: vec![-1, 21, rows as isize, 7] };
        check::<u32, TreeHash>(&device, &values, &buffer, &layout, &[2]);
    }
}
