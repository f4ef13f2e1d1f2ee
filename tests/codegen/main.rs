//! Snapshots of emitted source, each also compiled by NVRTC. `INSTA_UPDATE=always` updates them.

use float8::F8E4M3;
use half::bf16;
use rayon::prelude::*;
use redop::ops::*;
use redop::prelude::*;
use redop_runtime::Order;
use redop_runtime::inspect::{KernelSource, Target, Version};
use redop_tests::probes::{Compose, Histogram, TreeHash};

#[reduction_op(identity = 0, commutative, exact)]
fn gcd(mut a: u32, mut b: u32) -> u32 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

fn kernels<T: DeviceValue>(
    op: impl Reduction<T>,
    shape: &[usize],
    axis: usize,
    order: Order,
) -> Vec<KernelSource> {
    Target::new(90, 132).plan::<T, _>(&op, shape, &[axis], order).unwrap().1
}

fn whole<T: DeviceValue>(op: impl Reduction<T>) -> Vec<KernelSource> {
    kernels(op, &[1 << 28], 0, Order::Fastest)
}

fn segments<T: DeviceValue>(op: impl Reduction<T>, count: usize, order: Order) -> Vec<KernelSource> {
    Target::new(90, 132).plan_segments::<T, _>(&op, 1 << 28, count, order).unwrap().1
}

const ARCHITECTURES: [u32; 6] = [75, 80, 89, 90, 100, 120];

/// Whether redop promises that this NVRTC compiles this kernel for this architecture.
fn is_promised(kernel: &KernelSource, architecture: u32, nvrtc: Version) -> bool {
    let is_at_least = |minor| nvrtc >= Version { major: 12, minor };
    if architecture >= 100 && !is_at_least(8) {
        return false;
    }
    if kernel.name().contains("multicast") {
        return architecture >= 90 && is_at_least(2);
    }
    architecture >= 90 || !kernel.source().contains("in_clusters = true")
}

fn compile_for_all(kernels: &[KernelSource]) {
    let (nvrtc, _) = redop_runtime::inspect::nvrtc().unwrap();
    let jobs = kernels.iter().flat_map(|kernel| ARCHITECTURES.map(|architecture| (kernel, architecture)));
    let jobs: Vec<_> =
        jobs.filter(|&(kernel, architecture)| is_promised(kernel, architecture, nvrtc)).collect();
    jobs.into_par_iter().for_each(|(kernel, architecture)| {
        let compiled =
            kernel.compile(architecture).unwrap_or_else(|error| panic!("sm_{architecture}: {error}"));
        assert!(compiled.cubin.starts_with(b"\x7fELF"));
    });
}

macro_rules! snapshots {
    ($($name:ident: $kernels:expr;)*) => {$(
        #[test]
        fn $name() {
            let kernels = $kernels;
            let text = kernels.iter().map(KernelSource::source).collect::<Vec<_>>().join("\n// The next kernel:\n\n");
            insta::with_settings!({ snapshot_path => "../../snapshots", prepend_module_to_snapshot => false, omit_expression => true }, {
                insta::assert_snapshot!(stringify!($name), text);
            });
            compile_for_all(&kernels);
        }
    )*};
}

mod collectives;
mod groups;
mod language;
mod maps;
mod scans;

snapshots! {
    sum_of_an_array: whole::<f32>(Sum);
    gcd_which_can_panic: whole::<u32>(Gcd);
    abs_max_of_fp8: whole::<F8E4M3>(AbsMax);
    arg_max_of_short_rows: kernels::<bf16>(ArgMax, &[1 << 20, 3], 1, Order::Fastest);
    variance_of_odd_rows: kernels::<bf16>(Variance { ddof: 0 }, &[1 << 20, 769], 1, Order::Fastest);
    pairwise_columns: kernels::<bf16>(Sum, &[1 << 20, 64], 0, Order::Pairwise);
    ordered_rows: kernels::<u8>(Compose, &[16, 1 << 20], 1, Order::Fastest);
    max_of_segments: segments::<i8>(Max, 1 << 20, Order::Fastest);
    few_pairwise_segments: segments::<[u8; 3]>(TreeHash, 2, Order::Pairwise);
    arg_max_of_long_segments: segments::<f32>(ArgMax, 1 << 14, Order::Fastest);
    variance_of_wide_columns: kernels::<f32>(Variance { ddof: 0 }, &[1 << 16, 4096], 0, Order::Fastest);
    tiles_of_short_rows: kernels::<u8>(Max, &[1 << 24, 5], 1, Order::Fastest);
    pairwise_tiles_of_columns: kernels::<bf16>(Sum, &[1 << 24, 5], 0, Order::Pairwise);
    pairwise_tiles_of_several_axes: Target::new(90, 132).plan::<f32, _>(&Sum, &[1 << 22, 5, 3], &[0, 2], Order::Pairwise).unwrap().1;
    large_accumulator_of_segments: segments::<u16>(Histogram::<300>, 100, Order::Fastest);
    large_accumulator_of_narrow_columns: kernels::<u16>(Histogram::<100>, &[1 << 20, 3], 0, Order::Fastest);
}

#[test]
fn packed_instructions_and_wide_loads_are_used_with_nothing_in_local_memory() {
    let cases = [
        (whole::<i8>(Sum), "dp4a"),
        (whole::<bf16>(ArgMax), "max.NaN.bf16x2"),
        (whole::<f32>(LogSumExp), "ex2.approx"),
        (kernels::<bf16>(Sum, &[1 << 20, 769], 1, Order::Fastest), "prmt"),
    ];
    cases.par_iter().for_each(|(kernels, instruction)| {
        let ptx = kernels[0].compile(90).unwrap().ptx;
        assert!(
            ptx.contains(instruction) && ptx.contains("ld.global.v4") && !ptx.contains(".local"),
            "{instruction}"
        );
    });
}

/// The driver reserves the frame for every thread that the GPU can hold.
#[test]
fn a_frame_holds_at_most_three_large_accumulators() {
    let cases = [
        (1 << 10, whole::<u16>(Histogram::<256>)),
        (16 << 10, whole::<u16>(Histogram::<4096>)),
        (
            16 << 10,
            kernels::<u16>(
                Partial { op: Histogram::<4000>, first_index: 0 },
                &[9, 1 << 20],
                1,
                Order::Pairwise,
            ),
        ),
        (4 << 10, whole::<u16>((Sum, Histogram::<1000>))),
        (16 << 10, segments::<u16>(Histogram::<4096>, 100, Order::Fastest)),
    ];
    cases.par_iter().for_each(|(acc_bytes, kernels)| {
        let log = kernels[0].compile(90).unwrap().log;
        let (before, _) = log.split_once(" bytes cumulative stack size").unwrap();
        let frame: usize = before.rsplit(' ').next().unwrap().parse().unwrap();
        assert!(frame <= 3 * acc_bytes + 256, "{log}");
    });
}

#[reduction_op(identity = 0)]
fn awkward(a: i16, b: i16) -> i16 {
    let larger = if a > b { a } else { b };
    if larger == a { a.wrapping_abs() } else { -(i32::from(a).min(i32::from(b))) as i16 }
}

/// ptxas gets some of them wrong.
#[test]
fn no_16_bit_negation_or_extreme_is_emitted() {
    let ptx = whole::<i16>(Awkward)[0].compile(90).unwrap().ptx;
    for instruction in ["neg.s16", "abs.s16", "max.s16", "min.s16"] {
        assert!(!ptx.contains(instruction), "{instruction}");
    }
}
