//! Groups by key and by bin, beside the reference.

use fastrand::Rng;
use redop::closure;
use redop::ops::{Count, Max, Sum};
use redop::prelude::*;
use redop_runtime::{Error, Integer, Order};
use redop_tests::layouts::Layout;
use redop_tests::probes::{Compose, Element, Histogram, Tally, TreeHash, random};
use redop_tests::{device, sized};

use crate::reference::{Blind, Checked, along, assert_same, lists_of, of_members, random_keys};

pub fn check<T: Element, Op: Checked<T>>(
    draws: &mut Rng,
    layout: &Layout,
    groups: usize,
) -> Result<(), Error> {
    let (device, values) =
        (Op::on(&device()), random::<T>(1, layout.positions().max().map_or(layout.offset, |last| last + 1)));
    let keys = random_keys(draws, layout.shape[0], groups);
    let buffer = device.upload(&values)?;
    let found = device.reduce_by_key(&Op::OP, layout.view(&buffer), &device.upload(&keys)?, groups)?;
    let lists = lists_of(keys.iter().map(|&key| Some(key as usize)), groups);
    let expected = along(&Op::OP, (&values, layout, 0), &lists, |_, position| position);
    assert_same(&found.to_vec()?, &expected, (layout, groups));
    Ok(())
}

/// From a table for each thread to three passes of a sort.
fn any_number_of_groups<T: Element, Op: Checked<T>>() -> Result<(), Error> {
    let draws = &mut Rng::with_seed(1);
    for groups in [1, 3, 32, 256, 257, sized(5000, 1000), 70_000] {
        for len in [0, 1, 33, draws.usize(100..3000), draws.usize(sized(200_000..300_000, 9000..12_000))] {
            check::<T, Op>(draws, &Layout::row_major(0, &[len]), groups)?;
        }
    }
    Ok(())
}

fn rows_of_any_layout<T: Element, Op: Checked<T>>() -> Result<(), Error> {
    let draws = &mut Rng::with_seed(2);
    let len = sized(20_000, 700);
    for rest in [&[][..], &[3], &[8], &[33], &[2, 0], &[4, 6]] {
        let shape = [&[draws.usize(len / 2..len)], rest].concat();
        check::<T, Op>(draws, &Layout::row_major(0, &shape), 7)?;
        let layout = Layout::random(draws, &shape, 1 << 22);
        check::<T, Op>(draws, &layout, 300)?;
    }
    Ok(())
}

macro_rules! probes {
    ($($name:ident: $ty:ty, $op:ty;)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn any_number_of_groups() -> Result<(), Error> {
                super::any_number_of_groups::<$ty, $op>()
            }

            #[test]
            fn rows_of_any_layout() -> Result<(), Error> {
                super::rows_of_any_layout::<$ty, $op>()
            }
        }
    )*};
}

probes! {
    exact: u32, Tally<true>;
    in_any_order: u16, Blind<Tally<false>>;
    in_order: [u8; 3], Compose;
    pairwise: u8, TreeHash;
    pairwise_and_moved: u64, Blind<TreeHash>;
}

#[test]
fn large_accumulators_of_groups() -> Result<(), Error> {
    let draws = &mut Rng::with_seed(3);
    check::<u16, Histogram<300>>(draws, &Layout::row_major(0, &[900]), 5)?;
    check::<u16, Histogram<300>>(draws, &Layout::row_major(0, &[300, 3]), 5)?;
    check::<u16, Histogram<20>>(draws, &Layout::row_major(0, &[3000]), 2)
}

#[test]
fn keys_of_every_type_and_zipped_values() -> Result<(), Error> {
    fn with<K: Integer>() -> Result<(), Error> {
        let (device, len) = (device(), 3000);
        let (bytes, words) = (random::<u8>(1, len), random::<u32>(2, len));
        let keys = random_keys(&mut Rng::with_seed(4), len, 100);
        let on_device = (device.upload(&bytes)?, device.upload(&words)?);
        // Every other one, from the last.
        let spread: Vec<K> = keys.iter().rev().flat_map(|&key| [key.convert(), K::MAX]).collect();
        let spread = device.upload(&spread)?;
        let input = (&on_device.0, &on_device.1);
        let view = spread.strided(2 * len - 2, &[len], &[-2])?;
        let found = device.with_order(Order::Pairwise).reduce_by_key(&Blind(TreeHash), input, view, 100)?;
        let pairs: Vec<_> = bytes.into_iter().zip(words).collect();
        let lists = lists_of(keys.iter().map(|&key| Some(key as usize)), 100);
        let expected =
            along(&Blind(TreeHash), (&pairs, &Layout::row_major(0, &[len]), 0), &lists, |_, at| at);
        assert_same(&found.to_vec()?, &expected, std::any::type_name::<K>());
        Ok(())
    }
    with::<i8>().and(with::<u16>()).and(with::<i64>()).and(with::<usize>())
}

#[test]
fn bins_of_any_layout() -> Result<(), Error> {
    fn with<Op: Checked<u32>>() -> Result<(), Error> {
        let (device, draws) = (Op::on(&device()), &mut Rng::with_seed(5));
        let values = random::<u32>(1, 1 << 20);
        let buffer = device.upload(&values)?;
        for (shape, bins) in
            [(&[][..], 2), (&[0], 2), (&[5000], 255), (&[40, 70], 256), (&[9, 30, 11], 9000u32)]
        {
            let layout = Layout::random(draws, shape, values.len());
            let bin = closure!(|x: u32| (x >> 30 != 0).then_some(x % bins));
            let found = device.reduce_bins(&Op::OP, layout.view(&buffer), &bin, bins as usize)?;
            let elements: Vec<u32> = layout.positions().map(|at| values[at]).collect();
            let lists =
                lists_of(elements.iter().map(|&x| bin.call(x).map(|bin| bin as usize)), bins as usize);
            let members =
                |list: &Vec<usize>| list.iter().map(|&at| (elements[at], at as u64)).collect::<Vec<_>>();
            let expected: Vec<_> = lists.iter().map(|list| of_members(&Op::OP, &members(list))).collect();
            assert_same(&found.to_vec()?, &expected, (layout, bins));
        }
        Ok(())
    }
    use redop::DeviceFn;
    with::<Tally<true>>().and(with::<TreeHash>()).and(with::<Blind<TreeHash>>())
}

#[test]
fn counts_and_small_extremes_share_one_table() -> Result<(), Error> {
    let (device, values) = (device(), random::<u32>(6, sized(1 << 20, 20_000)));
    let (buffer, bins) = (device.upload(&values)?, sized(16_384u32, 2000));
    let bin = closure!(|x: u32| Some(x % bins));
    let (mut counts, mut peaks) = (vec![0; bins as usize], vec![0; bins as usize]);
    for &x in &values {
        counts[(x % bins) as usize] += 1;
        peaks[(x % bins) as usize] = peaks[(x % bins) as usize].max((x >> 24) as u8);
    }
    assert_same(&device.reduce_bins(&Count, &buffer, &bin, bins as usize)?.to_vec()?, &counts, "counts");
    let peak = Max.map_input(closure!(|x: u32| (x >> 24) as u8));
    assert_same(&device.reduce_bins(&peak, &buffer, &bin, bins as usize)?.to_vec()?, &peaks, "peaks");
    Ok(())
}

#[test]
fn float_sums_by_key_repeat_their_bits() -> Result<(), Error> {
    let (device, draws, len) = (device(), &mut Rng::with_seed(7), sized(1 << 21, 10_000));
    let values: Vec<f32> = (0..len).map(|_| draws.f32() * 10f32.powi(draws.i32(-3..3))).collect();
    let buffer = device.upload(&values)?;
    for groups in [4, 1000, 100_000] {
        let keys = random_keys(draws, len, groups);
        let on_device = device.upload(&keys)?;
        let sums = || device.reduce_by_key(&Sum, &buffer, &on_device, groups)?.to_vec();
        let mut exact = vec![0.0; groups];
        keys.iter().zip(&values).for_each(|(&key, &x)| exact[key as usize] += f64::from(x));
        let first = sums()?;
        assert!(first.iter().zip(&exact).all(|(&sum, exact)| (f64::from(sum) - exact).abs() <= 1e-4 * exact));
        assert!(first.iter().all(|sum| sum.is_sign_positive()), "an empty group's sum is +0");
        for _ in 0..3 {
            assert_same(&sums()?, &first, groups);
        }
    }
    Ok(())
}
