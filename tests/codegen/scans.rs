//! The kernels that scan.

use half::bf16;
use redop::ops::Sum;
use redop::prelude::*;
use redop_runtime::inspect::{KernelSource, Target};
use redop_runtime::{Order, Scan};

use crate::compile_for_all;

fn along<T: DeviceValue>(
    op: impl Reduction<T>,
    shape: &[usize],
    scan: Scan,
    order: Order,
) -> Vec<KernelSource> {
    Target::new(90, 132).plan_scan::<T, _>(&op, shape, 0, scan, order).unwrap().1
}

fn in_segments(scan: Scan) -> Vec<KernelSource> {
    Target::new(90, 132).plan_scan_segments::<f32, _>(&Sum, 1 << 28, 1 << 20, scan, Order::Fastest).unwrap().1
}

snapshots! {
    scan_of_one_row_pairwise: along::<f32>(Sum, &[1 << 28], Scan::exclusive(), Order::Pairwise);
    scan_down_columns: along::<bf16>(Sum.cast::<bf16>(), &[1 << 16, 4096], Scan::inclusive(), Order::Fastest);
    scan_of_segments_reversed: in_segments(Scan::inclusive().reversed());
}

#[test]
fn a_scan_moves_wide_words_and_keeps_to_registers() {
    for order in [Order::Fastest, Order::Pairwise] {
        let ptx = along::<bf16>(Sum.cast::<bf16>(), &[1 << 28], Scan::inclusive(), order)[0]
            .compile(90)
            .unwrap()
            .ptx;
        assert!(
            ptx.contains("cp.async") && ptx.contains("st.global.v4") && !ptx.contains(".local"),
            "{order:?}"
        );
    }
}
