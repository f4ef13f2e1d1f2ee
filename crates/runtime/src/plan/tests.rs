//! What must hold for every plan, on any GPU.

use redop::Reduction;
use redop::ops::{ArgMax, Sum, TopK, Variance};

use super::{Loads, Plan, Strategy};
use crate::Order;
use crate::inspect::Target;

fn plan<Op: Reduction<f32>>(op: Op, shape: &[usize], axes: &[usize], order: Order) -> Plan {
    Target::new(90, 132).plan::<f32, _>(&op, shape, axes, order).unwrap().0
}

#[test]
fn dimensions_are_merged_before_planning() {
    let line = |shape: &[usize], axes: &[usize]| plan(Sum, shape, axes, Order::Fastest).to_string();
    assert_eq!(line(&[8, 1, 512, 24, 32], &[4, 3]), line(&[4096, 768], &[1]));
    assert_eq!(line(&[100, 50, 1, 64], &[0, 1, 2]), line(&[5000, 64], &[0]));
}

#[test]
fn each_kind_of_shape_gets_its_strategy() {
    let cases = [
        ([1 << 20, 3], 1, Strategy::ShortRows, Loads::Strided),
        ([1 << 16, 768], 1, Strategy::ByLanes, Loads::Aligned),
        ([1 << 16, 769], 1, Strategy::ByLanes, Loads::Shifted),
        ([4, 50_000_017], 1, Strategy::ByBlocks, Loads::Peeled),
        ([1 << 24, 3], 0, Strategy::ByBlocks, Loads::Aligned),
        ([1 << 16, 4096], 0, Strategy::ByLanes, Loads::Strided),
    ];
    for (shape, axis, strategy, loads) in cases {
        let kernel = plan(Sum, &shape, &[axis], Order::Fastest).launches[0].kernel;
        assert_eq!((kernel.strategy, kernel.loads), (strategy, loads), "{shape:?}");
    }
}

#[test]
fn segments_get_a_strategy_for_their_mean_length() {
    let first = |count, order| {
        let plan = Target::new(90, 132).plan_segments::<f32, _>(&Sum, 1 << 26, count, order).unwrap().0;
        plan.launches[0].kernel.strategy
    };
    assert_eq!(first(2, Order::Fastest), Strategy::FewSegments);
    assert_eq!(first(10_000, Order::Fastest), Strategy::BlockSegments);
    assert_eq!(first(10_000, Order::Pairwise), Strategy::ShortSegments);
    assert_eq!(first(1_000_000, Order::Fastest), Strategy::ShortSegments);
}

#[test]
fn launches_fit_the_gpu_and_scratch_does_not_grow_with_the_input() {
    let mut random = fastrand::Rng::with_seed(1);
    for turn in 0..600 {
        let target = Target::new(90, [1, 20, 132, 300][turn % 4]);
        let shape = [(); 3].map(|()| 1 + (random.usize(..1 << 12) >> random.u32(..=12)));
        let axes: Vec<usize> = (0..3).filter(|_| random.bool()).collect();
        let order = if random.bool() { Order::Fastest } else { Order::Pairwise };
        let len = shape.iter().product();
        let (plan, acc_bytes) = match turn % 5 {
            0 => (target.plan::<u8, _>(&ArgMax, &shape, &axes, order), 16),
            1 => (target.plan::<f32, _>(&Variance { ddof: 0 }, &shape, &axes, order), 24),
            2 => (target.plan::<f64, _>(&TopK::<9>, &shape, &axes, order), 144),
            3 => (target.plan::<f32, _>(&Sum, &shape, &axes, order), 4),
            _ => (target.plan_segments::<f32, _>(&Sum, len, shape[0], order), 4),
        };
        let plan = plan.unwrap().0;
        let bound = (2 << 20) + (u64::from(target.multiprocessors) << 16) * acc_bytes + (1 << 20);
        assert!(plan.scratch_bytes() <= bound, "{plan}: {} bytes", plan.scratch_bytes());
        for launch in &plan.launches {
            assert!(
                launch.grid.0 < 1 << 31
                    && launch.grid.1 < 1 << 16
                    && launch.threads <= launch.kernel.max_threads.into(),
                "{plan}"
            );
        }
    }
}

#[test]
fn ten_thousand_random_shapes_need_few_kernels() {
    let (operator, mut random) =
        (redop::__private::OperatorInfo::of::<f32, Sum>(), fastrand::Rng::with_seed(2));
    let mut kernels = std::collections::HashSet::new();
    for _ in 0..10_000 {
        // One to four dimensions, each of any magnitude, with up to 2^28 elements in all, over any of the axes.
        let rank = random.u32(1..=4);
        let shape: Vec<_> =
            (0..rank).map(|_| 1 + (random.usize(..1 << (28 / rank)) >> random.u32(..28 / rank))).collect();
        let set = random.u32(1..1 << rank);
        let axes: Vec<_> = (0..shape.len()).filter(|axis| set >> axis & 1 == 1).collect();
        let inputs = [crate::inspect::imaginary(&shape, 4).unwrap()];
        let call = crate::call::Call::new(&operator, Order::Fastest, &inputs, crate::call::Over::Axes(&axes))
            .unwrap();
        kernels.extend(
            Plan::new(&call, Some(&Target::new(90, 132))).launches.iter().map(|launch| launch.kernel),
        );
    }
    println!("{} kernels", kernels.len());
    assert!(kernels.len() <= 40, "{kernels:#?}");
}
