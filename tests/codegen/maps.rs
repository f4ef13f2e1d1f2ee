//! The kernels that map.

use float8::F8E4M3;
use half::bf16;
use rayon::prelude::*;
use redop::closure;
use redop::ops::Max;
use redop::prelude::*;
use redop_runtime::inspect::{KernelSource, Target};
use redop_runtime::{Order, View};

use crate::compile_for_all;

/// The last kernel: a first pass is an ordinary reduction.
fn below_the_largest<T: Scalar>(shape: &[usize], axis: usize) -> Vec<KernelSource> {
    let gap = closure!(|x: f32, largest: f32| (largest - x).convert::<T>());
    let (_, mut kernels) = Target::new(90, 132)
        .plan_reduce_then_map::<f32, _, _>(&Max, shape, &[axis], &gap, Order::Fastest)
        .unwrap();
    kernels.split_off(kernels.len() - 1)
}

fn transposing() -> Vec<KernelSource> {
    let values = vec![0.0f32; 1 << 20];
    let transposed = View::of_slice_strided(&values, 0, &[1024, 1024], &[1, 1024]).unwrap();
    Target::new(90, 132)
        .kernels_of(|device| device.map(&closure!(|x: f32| -x), transposed).map(drop))
        .unwrap()
}

snapshots! {
    map_of_a_transposed_array: transposing();
    short_rows_on_chip: below_the_largest::<bf16>(&[1 << 20, 128], 1);
    odd_rows_on_chip_in_clusters: below_the_largest::<bf16>(&[1 << 10, 50_257], 1);
    map_of_rows_that_are_too_long: below_the_largest::<bf16>(&[16, 1 << 22], 1);
    map_down_columns: below_the_largest::<bf16>(&[1 << 16, 4096], 0);
}

#[test]
fn narrow_values_leave_in_wide_words() {
    let shapes = [([1 << 20, 128], 1), ([1 << 10, 50_257], 1), ([16, 1 << 22], 1), ([1 << 16, 4096], 0)];
    shapes.par_iter().for_each(|(shape, axis)| {
        for kernels in [below_the_largest::<bf16>(shape, *axis), below_the_largest::<F8E4M3>(shape, *axis)] {
            let ptx = kernels[0].compile(90).unwrap().ptx;
            assert!(ptx.contains("st.global.v4") && !ptx.contains(".local"), "{shape:?}");
        }
    });
}
