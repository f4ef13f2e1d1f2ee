//! Segments of any lengths, against the reference.

use fastrand::Rng;
use redop::prelude::*;
use redop_runtime::{Device, Integer};
use redop_tests::layouts::Layout;
use redop_tests::probes::{Compose, Element, Histogram, Probe, Tally, TreeHash, random};
use redop_tests::values::assert_same;
use redop_tests::{device, sized};

use crate::reference::{KINDS, Kind, of_rows, scan_of};

fn check<T: Element, Op: Reduction<T>, O: Integer + TryFrom<usize>>(
    device: &Device,
    op: &Op,
    input: &Layout,
    offsets: &[usize],
    kind: Kind,
) {
    let values = random::<T>(65, input.positions().max().map_or(1, |last| last + 1));
    let segments: Vec<_> = offsets.windows(2).map(|ends| (ends[0]..ends[1]).collect()).collect();
    let expected = of_rows(op, &input.positions().map(|at| values[at]).collect::<Vec<_>>(), &segments, kind);
    let typed: Vec<O> = offsets.iter().filter_map(|&offset| offset.try_into().ok()).collect();
    let (buffer, typed) = (device.upload(&values).unwrap(), device.upload(&typed).unwrap());
    let found =
        device.scan_segments(op, input.view(&buffer), &typed, scan_of(kind)).unwrap().to_vec().unwrap();
    let context = format!("{kind:?} of {input:?}, with offsets from {:?}", &offsets[..offsets.len().min(20)]);
    assert_same(&found, &expected, &context);
}

/// Lengths from nothing to many tiles, which may leave elements out at either end.
fn mixes(random: &mut Rng, len: usize) -> Vec<Vec<usize>> {
    let cut = |random: &mut Rng, length: fn(&mut Rng) -> usize| {
        let first = random.usize(..2) * random.usize(..len / 8);
        let offsets = std::iter::successors(Some(first), |&last| Some(last + length(random)));
        offsets.take_while(|&offset| offset <= len).collect()
    };
    let lengths: [fn(&mut Rng) -> usize; 6] = [
        |_| 4,
        |_| 256,
        |random| random.usize(..70),
        |random| (1.0 / random.f64()) as usize % 20_000,
        |random| random.usize(..2) * random.usize(..5000),
        |random| 1 << random.u32(..13),
    ];
    let fixed = [vec![0, len], vec![3, len / 2, len / 2, len], vec![len / 2], vec![len, len]];
    lengths.map(|length| cut(random, length)).into_iter().chain(fixed).collect()
}

fn every_mix<T: Element, P: Probe + Reduction<T>, O: Integer + TryFrom<usize>>(kinds: &[Kind]) {
    let (device, len) = (P::on(&device()), sized(600_003, 12_003));
    let mut random = Rng::with_seed(size_of::<(T, O)>() as u64);
    for (turn, &kind) in kinds.iter().enumerate() {
        for offsets in mixes(&mut random, len) {
            check::<T, P, O>(&device, &P::OP, &Layout::row_major(turn % 2, &[len]), &offsets, kind);
        }
    }
}

#[test]
fn any_mix_in_any_order() {
    every_mix::<u8, Tally<true>, u64>(&KINDS[..2]);
}

#[test]
fn any_mix_in_order() {
    every_mix::<u32, Compose, i32>(&KINDS);
}

#[test]
fn any_mix_pairwise() {
    every_mix::<u16, TreeHash, usize>(&KINDS);
}

#[test]
fn narrow_offsets_cut_a_transposed_view() {
    let (device, input) = (device(), Layout { offset: 2, shape: vec![9, 28], strides: vec![1, 9] });
    check::<u16, _, u8>(&device, &Compose, &input, &[1, 1, 130, 250], KINDS[0]);
    check::<u16, _, i8>(&device, &Compose, &input, &[0, 5, 127], KINDS[1]);
}

#[test]
fn an_empty_input_has_no_results() {
    check::<u16, _, u16>(&device(), &Compose, &Layout::row_major(0, &[0]), &[0, 0, 0], KINDS[0]);
}

#[test]
fn large_values() {
    let offsets = [2, 2, 9, 700, 701, 1490];
    check::<u32, _, u32>(&device(), &Histogram::<100>, &Layout::row_major(0, &[1500]), &offsets, KINDS[2]);
}
