//! Any rows, from any layout to any other, against a naive reference.

use fastrand::Rng;
use redop::prelude::*;
use redop::{DeviceFn, closure};
use redop_runtime::{Device, Error, Input, View};
use redop_tests::layouts::{Layout, ROOM, expected, random_axes, random_shape, spread, writable};
use redop_tests::probes::{Compose, Element, Probe, Tally, TreeHash, random};
use redop_tests::values::assert_same;
use redop_tests::{device, sized};

/// An operator whose result is one word, and a function that changes with that and with the element.
fn probes<T: Element, P: Probe + Reduction<T>, U: Scalar>(
    word: impl DeviceFn<P::Out, Out = u32>,
) -> (impl Reduction<T, Out = u32>, impl DeviceFn<(T, u32), Out = U>) {
    let mix = closure!(|x: T, row: u32| ((x.word() ^ u64::from(row)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        >> 32)
        .convert::<U>());
    (P::OP.map_output(word), mix)
}

/// The number of each element's row.
fn rows_of(shape: &[usize], axes: &[usize]) -> Vec<usize> {
    let kept: Vec<_> =
        (0..shape.len()).map(|axis| if axes.contains(&axis) { 1 } else { shape[axis] }).collect();
    let mut rows = Layout { shape: shape.into(), ..Layout::row_major(0, &kept) };
    axes.iter().for_each(|&axis| rows.strides[axis] = 0);
    rows.positions().collect()
}

/// `element` takes the position in each layout's buffer.
fn check<I: Input + Clone, U: DeviceValue, const N: usize>(
    device: &Device,
    (op, f): (impl Reduction<I::Item, Out = u32>, impl DeviceFn<(I::Item, u32), Out = U>),
    (input, layouts, element): (I, [&Layout; N], impl Fn([usize; N]) -> I::Item),
    axes: &[usize],
    output: &Layout,
) {
    let results = expected(&op, layouts, axes, &element);
    let mut positions = layouts.map(Layout::positions);
    let mapped = rows_of(&output.shape, axes).into_iter().map(|row| {
        f.call((element(positions.each_mut().map(|positions| positions.next().unwrap())), results[row]))
    });
    let mapped = spread(output, mapped);

    let plan = device.plan_reduce_then_map(&op, input.clone(), axes, &f).unwrap();
    let context = format!("{layouts:?} over {axes:?} to {output:?}; if that were dense, {plan}");
    let run = || -> Result<_, Error> {
        let (mut rows, mut out) = (device.zeros(results.len())?, device.zeros(mapped.len())?);
        device.reduce_then_map_into(&op, input, axes, &f, &mut rows, output.view_mut(&mut out))?;
        Ok((rows.to_vec()?, out.to_vec()?))
    };
    let (found_results, found) = run().unwrap_or_else(|error| panic!("{context}: {error}"));
    assert_same(&found_results, &results, &context);
    assert_same(&found, &mapped, &context);
}

/// From part of a warp to a cluster, and past what any holds; aligned and not.
fn every_length<T: Element, P: Probe + Reduction<T>, U: Scalar>(word: impl DeviceFn<P::Out, Out = u32>) {
    let (device, values) = (P::on(&device()), random::<T>(41, ROOM));
    let buffer = device.upload(&values).unwrap();
    let bytes =
        [0, 4, 12, 64, 200, 1024, 1500, 3000, 8192, 20_004, 49_152, sized(300_004, 70_004), 1_900_000];
    for (turn, length) in bytes.map(|bytes| bytes / size_of::<T>()).into_iter().enumerate() {
        let shape =
            [(sized(400_000, 12_000) / length.max(1)).clamp(if turn == 12 { 1 } else { 2 }, 3001), length];
        let [input, output] = [turn % 3 / 2, turn % 4 / 3].map(|offset| Layout::row_major(offset, &shape));
        let arrays = (input.view(&buffer), [&input], |[at]: [usize; 1]| values[at]);
        check(&device, probes::<T, P, U>(word), arrays, &[1], &output);
    }
}

fn random_views<T: Element, P: Probe + Reduction<T>, U: Scalar>(word: impl DeviceFn<P::Out, Out = u32>) {
    let (device, values) = (P::on(&device()), random::<T>(42, ROOM));
    let (buffer, mut random) = (device.upload(&values).unwrap(), Rng::with_seed(size_of::<(T, U)>() as u64));
    for _ in 0..sized(40, 10) {
        let shape = random_shape(&mut random, sized(1 << 18, 1 << 15));
        let (input, output) = (Layout::random(&mut random, &shape, ROOM), writable(&mut random, &shape));
        // Half keep to the last axes, which are those that can stay on chip.
        let last = (random.usize(..=shape.len())..shape.len()).collect();
        let axes = if random.bool() { last } else { random_axes(&mut random, shape.len()) };
        let arrays = (input.view(&buffer), [&input], |[at]: [usize; 1]| values[at]);
        check(&device, probes::<T, P, U>(word), arrays, &axes, &output);
    }
}

/// A value for each column, one for each element and one for each row; from a crop, and into another.
fn broadcasts<P: Probe + Reduction<(u16, u64, u8)>>(word: impl DeviceFn<P::Out, Out = u32>) {
    let (device, halves, bytes) = (P::on(&device()), random::<u16>(43, ROOM), random::<u8>(44, ROOM));
    let (of_halves, of_bytes) = (device.upload(&halves).unwrap(), device.upload(&bytes).unwrap());
    for (shape, padding) in
        [([301, 1, 13], 0), ([70, 1, 128], 8), ([5, 1, 2001], 0), ([3, 7, 1000], 3), ([9, 5, 24], 0)]
    {
        let padded = Layout::row_major(0, &[shape[0], shape[1], shape[2] + padding]);
        let cropped = Layout { shape: shape.into(), ..padded };
        for (own, counted) in [([0, 0, 1], [1, 0, 0]), ([1, 0, 0], [0, 0, 1])] {
            let [own, counted] =
                [own, counted].map(|strides| Layout { strides: strides.into(), ..cropped.clone() });
            let moving: Vec<_> =
                (0..3).map(|axis| if counted.strides[axis] == 0 { 1 } else { shape[axis] }).collect();
            let counting = View::counting(&moving).unwrap().broadcast_to(&shape).unwrap();
            let input = (cropped.view(&of_halves), counting, own.view(&of_bytes));
            let element = |[half, count, byte]: [usize; 3]| (halves[half], count as u64, bytes[byte]);
            let arrays = (input, [&cropped, &counted, &own], element);
            check(&device, probes::<_, P, u16>(word), arrays, &[1, 2], &cropped);
        }
    }
}

macro_rules! for_each_probe {
    ($($name:ident: $probe:ty, $word:expr, $first:ty => $first_mapped:ty, $second:ty => $second_mapped:ty;)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn every_length_widened() {
                every_length::<$first, $probe, $first_mapped>($word);
            }

            #[test]
            fn every_length_narrowed() {
                every_length::<$second, $probe, $second_mapped>($word);
            }

            #[test]
            fn any_view() {
                random_views::<$second, $probe, $second_mapped>($word);
            }

            #[test]
            fn broadcast_inputs() {
                broadcasts::<$probe>($word);
            }
        }
    )*};
}

for_each_probe! {
    any_order: Tally<true>, closure!(|hash: u32, count: u64| hash ^ count as u32), u16 => u16, u32 => u8;
    in_order: Compose, closure!(|_: u32, hash: u32, count: u64| hash ^ count as u32), u8 => u32, [u8; 3] => u16;
    pairwise: TreeHash, closure!(|hash: u32, count: u64| hash ^ count as u32), u32 => u64, u16 => u16;
}

/// Results that every run shares; an operator that reads only one of two inputs; and rows that cross the memory's order.
#[test]
fn columns_take_a_second_pass() {
    let (device, values) = (TreeHash::on(&device()), random::<u16>(49, ROOM));
    let buffer = device.upload(&values).unwrap();
    let op = TreeHash.map_input(closure!(|_: u16, x: u16| x)).map_output(closure!(|hash: u32, _: u64| hash));
    let f = closure!(|(a, b): (u16, u16), row: u32| a ^ b.rotate_left(3) ^ row as u16);
    for (shape, padding) in
        [([1, 9001, 5], 0), ([3, 1100, 24], 8), ([2, 37, 2051], 0), ([1, 9, 4096], 0), ([2, 700, 13], 1)]
    {
        let padded = Layout::row_major(padding, &[shape[0], shape[1], shape[2] + padding]);
        let own = Layout { shape: shape.into(), ..padded };
        let shared = Layout { offset: 5, strides: vec![0, 1, 0], ..own.clone() };
        let element = |[a, b]: [usize; 2]| (values[a], values[b]);
        check(
            &device,
            (op, f),
            ((shared.view(&buffer), own.view(&buffer)), [&shared, &own], element),
            &[1],
            &own,
        );
    }
    let flat = Layout::row_major(3, &[sized(3_000_001, 500_001) / 2]);
    let reversed = Layout { offset: flat.shape[0], strides: vec![-1], ..flat.clone() };
    let element = |[a, b]: [usize; 2]| (values[a], values[b]);
    let in_any_order =
        Tally::<true>.map_input(closure!(|_: u16, x: u16| x)).map_output(closure!(|hash: u32, _: u64| hash));
    let arrays = ((reversed.view(&buffer), flat.view(&buffer)), [&reversed, &flat], element);
    check(&device, (in_any_order, f), arrays, &[0], &flat);
}

#[test]
fn a_map_goes_from_any_layout_to_any_other() {
    let (device, values) = (device(), random::<u16>(45, ROOM));
    let (buffer, mut random) = (device.upload(&values).unwrap(), Rng::with_seed(46));
    let f = closure!(|a: u16, b: u16| u32::from(a) << 16 | u32::from(b));
    let transposed = [[130, 3, 192], [67, 2, 201], [64, 1, 64], [70, 33, 3], [5, 9, 700]].map(|shape| {
        let strides = vec![1, (shape[0] * shape[2]) as isize, shape[0] as isize];
        let dense = Layout::row_major(0, &shape);
        [Layout { offset: 3, shape: shape.into(), strides }, dense.clone(), dense]
    });
    let drawn = (0..sized(60, 16)).map(|_| {
        let shape = random_shape(&mut random, sized(1 << 18, 1 << 15));
        let [first, second] = [(); 2].map(|()| Layout::random(&mut random, &shape, ROOM));
        [first, second, writable(&mut random, &shape)]
    });
    for [first, second, output] in transposed.into_iter().chain(drawn) {
        let pairs = first.positions().zip(second.positions());
        let expected = spread(&output, pairs.map(|(a, b)| f.call((values[a], values[b]))));
        let mut out = device.zeros(expected.len()).unwrap();
        device.map_into(&f, (first.view(&buffer), second.view(&buffer)), output.view_mut(&mut out)).unwrap();
        assert_same(&out.to_vec().unwrap(), &expected, &format!("{first:?} and {second:?} to {output:?}"));
    }
}

#[test]
fn in_place_gives_what_a_new_buffer_gets() {
    let (device, values) = (TreeHash::on(&device()), random::<u16>(47, 1 << 18));
    let (op, f) = probes::<u16, TreeHash, u16>(closure!(|hash: u32, _: u64| hash));
    let mut random = Rng::with_seed(48);
    let rows =
        [[700, 13], [9, 2001], [2, 30_001], [300, 70]].map(|shape| (Layout::row_major(1, &shape), vec![1]));
    let drawn = (0..sized(20, 5)).map(|_| {
        let shape = random_shape(&mut random, 1 << 13);
        (writable(&mut random, &shape), random_axes(&mut random, shape.len()))
    });
    for (layout, axes) in rows.into_iter().chain(drawn) {
        let cpu = TreeHash::on(&Device::cpu());
        let apart = cpu.reduce_then_map(&op, layout.view(&cpu.upload(&values).unwrap()), &axes, &f).unwrap();
        let mut expected = values.clone();
        layout.positions().zip(apart.to_vec().unwrap()).for_each(|(at, value)| expected[at] = value);

        let mut buffer = device.upload(&values).unwrap();
        device
            .reduce_then_map_in_place(&op, layout.view_mut(&mut buffer), &axes, &f, redop_runtime::Discard)
            .unwrap();
        assert_same(&buffer.to_vec().unwrap(), &expected, &format!("{layout:?} over {axes:?}"));
    }
}
