//! The kernels that group and select.

use half::bf16;
use redop::closure;
use redop::ops::{ArgMax, Count, Max, Mean, Sum};
use redop::prelude::*;
use redop_runtime::inspect::{KernelSource, Target};
use redop_runtime::{Device, Error, Order, View};
use redop_tests::probes::{Compose, Histogram};

use crate::compile_for_all;

const LEN: usize = 1 << 16;

/// Those of the calls whose names start with one of these.
fn kernels<R>(names: &[&str], calls: impl FnOnce(&Device) -> Result<R, Error>) -> Vec<KernelSource> {
    let mut kernels = Target::new(90, 132).kernels_of(|device| calls(device).map(drop)).unwrap();
    kernels.retain(|kernel| names.iter().any(|name| kernel.name().starts_with(name)));
    assert!(!kernels.is_empty(), "no kernel is one of {names:?}");
    kernels
}

fn by_key<T: DeviceValue>(
    names: &[&str],
    op: impl Reduction<T>,
    width: usize,
    groups: usize,
    order: Order,
) -> Vec<KernelSource> {
    kernels(names, |device| {
        let (values, keys) = (device.zeros::<T>(LEN)?, device.zeros::<u32>(LEN / width)?);
        device.with_order(order).reduce_by_key(&op, values.view(&[LEN / width, width])?, &keys, groups)
    })
}

fn in_tables<T: DeviceValue>(op: impl Reduction<T>, groups: usize) -> Vec<KernelSource> {
    by_key(&["reduce_in_tables"], op, 1, groups, Order::Fastest)
}

fn top_k<T: Scalar>(length: usize) -> Vec<KernelSource> {
    kernels(&["select"], |device| device.top_k(device.zeros::<T>(LEN)?.view(&[LEN / length, length])?, 1, 8))
}

snapshots! {
    tables_for_each_thread: in_tables::<f32>(Sum, 32);
    tables_for_each_warp: in_tables::<u8>(Compose, 256);
    one_table_for_a_block: in_tables::<u8>(Max, 16_384);
    table_of_counts: kernels(&["reduce_in_tables"], |device| {
        device.reduce_bins(&Count, &device.zeros(LEN)?, &closure!(|x: f32| (x < 256.0).then_some(x as u32)), 256)
    });
    labels_and_their_partition: by_key::<f32>(&["label_elements", "partition"], Sum, 1, 256, Order::Pairwise);
    gathered_rows: by_key::<bf16>(&["reduce_segments_along", "merge_segments_along"], Mean, 128, 8, Order::Fastest);
    gathered_with_positions: by_key::<f32>(&["reduce_segments_along"], ArgMax, 1, 1 << 16, Order::Fastest);
    gathered_large_values: by_key::<u16>(&["reduce_large_along"], Histogram::<300>, 64, 2, Order::Fastest);
    separate_arrays: kernels(&["reduce"], |device| device.reduce_each(&Sum, &[&[0.0f32; 99]; 2]));
    top_k_of_short_rows: top_k::<f32>(64);
    top_k_of_long_rows: top_k::<bf16>(LEN);
    median_of_a_long_row: kernels(&["select"], |device| device.quantiles(View::of_slice(&[0.0f32; 999], &[999])?, 0, &[0.5]));
}

#[test]
fn the_common_kernels_load_wide_words_and_keep_to_registers() {
    let partition = by_key::<f32>(&["partition"], Sum, 1, 1 << 20, Order::Fastest);
    let rows = by_key::<f32>(&["reduce_segments_along"], Sum, 128, 8, Order::Fastest);
    for kernels in
        [in_tables::<f32>(Sum, 32), in_tables::<f32>(Sum, 4096), partition, rows, top_k::<bf16>(LEN)]
    {
        let compiled = kernels[0].compile(90).unwrap();
        assert!(compiled.ptx.contains("ld.global.v4"), "{}", kernels[0].name());
        assert!(!compiled.ptx.contains(".local"), "{}", kernels[0].name());
    }
}
/// Not commutative, as far as the planner knows, so each warp gets a table.
#[reduction_op(identity = 0)]
fn gcd_in_order(mut a: u16, mut b: u16) -> u16 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

/// After a loop that lanes leave at different times, ptxas guards the votes on a label's bits. It has been seen to run
/// out of predicates there.
#[test]
fn votes_compile_beside_an_operator_with_a_loop() {
    for groups in [100, 3000, 20_000] {
        compile_for_all(
            &[in_tables::<u16>(GcdInOrder, groups), in_tables::<u32>(crate::Gcd, groups)].concat(),
        );
    }
}
