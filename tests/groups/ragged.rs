//! Segments along an axis, and separate arrays, beside the reference.

use fastrand::Rng;
use redop::prelude::*;
use redop_runtime::{Error, Integer, View};
use redop_tests::layouts::Layout;
use redop_tests::probes::{Compose, Element, Histogram, Probe, Tally, TreeHash, random, reference_of};
use redop_tests::{device, sized};

use crate::reference::{Checked, along, assert_same};

/// Short, long and empty ones, which need not cover the axis.
fn random_offsets(draws: &mut Rng, len: usize) -> Vec<usize> {
    let count = [1, 2, 3, 9, 200][draws.usize(..5)];
    let mut offsets: Vec<usize> = (0..count).map(|_| (len as f64 * draws.f64().powi(3)) as usize).collect();
    offsets.extend([0, len].into_iter().filter(|_| draws.u32(..4) > 0));
    offsets.sort_unstable();
    offsets
}

fn check<T: Element, Op: Checked<T>, O: Integer>(
    draws: &mut Rng,
    layout: &Layout,
    axis: usize,
) -> Result<(), Error> {
    let (device, values) =
        (Op::on(&device()), random::<T>(1, layout.positions().max().map_or(layout.offset, |last| last + 1)));
    let (buffer, offsets) = (device.upload(&values)?, random_offsets(draws, layout.shape[axis]));
    let typed: Vec<O> = offsets.iter().map(|offset| offset.convert()).collect();
    let found = device.reduce_segments_along(&Op::OP, layout.view(&buffer), axis, &device.upload(&typed)?)?;
    let lists: Vec<Vec<usize>> = offsets.windows(2).map(|ends| (ends[0]..ends[1]).collect()).collect();
    let expected = along(&Op::OP, (&values, layout, axis), &lists, |rank, _| rank);
    assert_same(&found.to_vec()?, &expected, (layout, axis, offsets));
    Ok(())
}

fn along_any_axis<T: Element, Op: Checked<T>, O: Integer>() -> Result<(), Error> {
    let (draws, long) = (&mut Rng::with_seed(1), sized(30_000, 1100));
    let shapes =
        [(&[long][..], 0), (&[long, 16], 0), (&[long, 3], 0), (&[3, long], 1), (&[2, long / 2, 4], 1)];
    for (shape, axis) in shapes.into_iter().chain([(&[0, 5][..], 0), (&[1, 5], 0), (&[0, 5], 1)]) {
        for _ in 0..3 {
            check::<T, Op, O>(draws, &Layout::row_major(0, shape), axis)?;
        }
        let layout = Layout::random(draws, shape, 1 << 22);
        check::<T, Op, O>(draws, &layout, axis)?;
    }
    Ok(())
}

fn arrays_of_any_sizes<T: Element, Op: Checked<T>>(longest: usize) -> Result<(), Error> {
    let (device, draws) = (Op::on(&device()), &mut Rng::with_seed(2));
    let values = [1, 2].map(|seed| random::<T>(seed, 2 * longest + 99));
    let buffers = [device.upload(&values[0])?, device.upload(&values[1])?];
    for count in [0, 1, 2, 60] {
        let mut draw = |number: usize| {
            let len = (longest as f64).powf(draws.f64()) as usize - 1;
            match number % 20 {
                7 => Layout { offset: 0, shape: vec![len / 3, 3], strides: vec![1, len as isize / 3] },
                _ => Layout::row_major(draws.usize(..99), &[if number == 0 { longest } else { len }]),
            }
        };
        let layouts: Vec<Layout> = (0..count).map(&mut draw).collect();
        let views: Vec<View<T>> =
            layouts.iter().zip(buffers.iter().cycle()).map(|(layout, buffer)| layout.view(buffer)).collect();
        let of_array = |(layout, values): (&Layout, &Vec<T>)| {
            reference_of(&Op::OP, &layout.positions().map(|at| values[at]).collect::<Vec<_>>())
        };
        let expected: Vec<_> = layouts.iter().zip(values.iter().cycle()).map(of_array).collect();
        assert_same(&device.reduce_each(&Op::OP, &views)?.to_vec()?, &expected, &layouts);
    }
    Ok(())
}

macro_rules! probes {
    ($($name:ident: $ty:ty, $op:ty, $offset:ty;)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn along_any_axis() -> Result<(), Error> {
                super::along_any_axis::<$ty, $op, $offset>()
            }

            #[test]
            fn arrays_of_any_sizes() -> Result<(), Error> {
                super::arrays_of_any_sizes::<$ty, $op>(sized(500_000, 6000))
            }
        }
    )*};
}

probes! {
    in_any_order: u16, Tally<true>, i32;
    in_order: u32, Compose, u64;
    pairwise: u8, TreeHash, u16;
}

#[test]
fn large_accumulators_of_ragged_rows() -> Result<(), Error> {
    /// `Compose` in a large accumulator, under either order.
    #[derive(Clone, Copy, DeviceValue)]
    struct Wide<const ORDER: u8>;

    impl<const ORDER: u8> Probe for Wide<ORDER> {
        const ORDER: redop_runtime::Order = if ORDER == 0 { Compose::ORDER } else { TreeHash::ORDER };
        const OP: Self = Self;
    }

    #[reduction_op]
    impl<const ORDER: u8> Reduction<u16> for Wide<ORDER> {
        type Acc = ((u32, u32), [u32; 70]);
        type Out = (u32, u32, u64);

        fn identity(&self) -> Self::Acc {
            ((1, 0), [0; 70])
        }

        fn lift(&self, x: u16, index: u64) -> Self::Acc {
            (Compose.lift(x, index), [0; 70])
        }

        fn combine(&self, left: Self::Acc, right: Self::Acc) -> Self::Acc {
            (Reduction::<u16>::combine(&Compose, left.0, right.0), left.1)
        }

        fn finish(&self, acc: Self::Acc, count: u64) -> Self::Out {
            (acc.0.0, acc.0.1, count)
        }
    }

    let (draws, layout) = (&mut Rng::with_seed(3), Layout::row_major(0, &[2, 300, 3]));
    for _ in 0..3 {
        check::<u16, Wide<0>, i64>(draws, &layout, 1)?;
        check::<u16, Wide<1>, i64>(draws, &layout, 1)?;
    }
    crate::by_key::check::<u16, Wide<1>>(draws, &Layout::row_major(0, &[500, 2]), 4)?;
    arrays_of_any_sizes::<u16, Histogram<300>>(400)
}

#[test]
fn counting_views_are_arrays_too() -> Result<(), Error> {
    let views = [View::counting(&[5])?, View::counting(&[2, 2])?];
    assert_eq!(device().reduce_each(&redop::ops::Sum, &views)?.to_vec()?, [10, 6]);
    Ok(())
}
