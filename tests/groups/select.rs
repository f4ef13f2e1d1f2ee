//! The greatest elements and the quantiles of rows, beside sorting them.

use std::cmp::Ordering;

use fastrand::Rng;
use float8::F8E4M3;
use half::{bf16, f16};
use redop::ops::TopK;
use redop::prelude::*;
use redop_runtime::Error;
use redop_tests::layouts::Layout;
use redop_tests::{device, sized};

use crate::reference::assert_same;

/// Spread out, mostly tied, or with the type's special values among them.
fn random_values<T: Scalar>(draws: &mut Rng, len: usize) -> Vec<T> {
    let (kind, specials) =
        (draws.u32(..4), [f64::INFINITY, f64::NEG_INFINITY, 0.0, -0.0, 1e-40, f64::NAN, -f64::NAN]);
    let mut value = |_| match kind {
        0 => T::from_f64(f64::from(draws.i32(-2..2))),
        1 if draws.u32(..9) == 0 => T::from_f64(specials[draws.usize(..7)]),
        2 if draws.u32(..9) == 0 => T::from_f64(specials[draws.usize(..5)]),
        _ if T::IS_FLOAT => T::from_f64((draws.f64() - 0.5) * 100.0),
        _ => draws.u64(..).convert(),
    };
    (0..len).map(&mut value).collect()
}

/// NaNs come last.
fn compare<T: Scalar>(a: T, b: T) -> Ordering {
    let by_value = a.convert::<T::Wide>().partial_cmp(&b.convert());
    a.is_nan().cmp(&b.is_nan()).then(by_value.unwrap_or(Ordering::Equal))
}

/// It tells zeros apart, and NaNs are equal to themselves.
fn bits<T: Scalar>(x: T) -> String {
    format!("{:?}", x.convert::<T::Wide>())
}

/// Gives each layout, its axis, its buffer's values, and its rows.
fn cases<T: Scalar>(seed: u64) -> impl Iterator<Item = (Layout, usize, Vec<T>, Vec<Vec<T>>)> {
    let (mut draws, long) = (Rng::with_seed(seed), sized(300_000, 5000));
    let shapes = [
        (vec![1], 0),
        (vec![0, 9], 1),
        (vec![70, 7], 1),
        (vec![2, 64, 3], 1),
        (vec![9, 300], 1),
        (vec![1500, 3], 0),
        (vec![2, long], 1),
        (vec![long], 0),
    ];
    shapes.into_iter().map(move |(shape, axis)| {
        let layout = if shape.len() == 1 {
            Layout::row_major(1, &shape)
        } else {
            Layout::random(&mut draws, &shape, 1 << 22)
        };
        let values =
            random_values::<T>(&mut draws, layout.positions().max().map_or(layout.offset, |last| last + 1));
        let kept: Vec<usize> = (0..shape.len()).filter(|&other| other != axis).collect();
        let row = |number| {
            let start = layout.offset as isize + layout.distance(&kept, number);
            (0..shape[axis] as isize).map(|at| values[(start + at * layout.strides[axis]) as usize]).collect()
        };
        let rows = (0..kept.iter().map(|&axis| shape[axis]).product()).map(row).collect();
        (layout, axis, values, rows)
    })
}

fn top_k<T: Scalar>() -> Result<(), Error> {
    let device = device();
    for (layout, axis, values, rows) in cases::<T>(size_of::<T>() as u64) {
        let (buffer, length) = (device.upload(&values)?, layout.shape[axis]);
        let ranked = |row: &Vec<T>| {
            let mut pairs: Vec<(T, u64)> = row.iter().copied().zip(0..).collect();
            pairs.sort_by(|a, b| compare(b.0, a.0));
            pairs
        };
        let rows: Vec<_> = rows.iter().map(ranked).collect();
        for k in [0, 1, 50, 1024, 1025, length].into_iter().filter(|&k| k <= length) {
            let found = device.top_k(layout.view(&buffer), axis, k)?.to_vec()?;
            let found: Vec<_> = found.iter().map(|top| (bits(top.value), top.index)).collect();
            let expected: Vec<_> =
                rows.iter().flat_map(|row| &row[..k]).map(|&(x, index)| (bits(x), index)).collect();
            assert_same(&found, &expected, (&layout, axis, k));
        }
    }
    Ok(())
}

fn quantiles<T: Scalar>() -> Result<(), Error> {
    let device = device();
    let percentiles: Vec<f64> = (0..=50).rev().map(|step| f64::from(step) / 50.0).collect();
    for (layout, axis, values, mut rows) in cases::<T>(100 + size_of::<T>() as u64) {
        let buffer = device.upload(&values)?;
        rows.iter_mut().for_each(|row| row.sort_by(|a, b| compare(*a, *b)));
        for fractions in [&[0.5][..], &percentiles] {
            let found = device.quantiles(layout.view(&buffer), axis, fractions)?.to_vec()?;
            assert_eq!(found.len(), rows.len() * fractions.len());
            for (row, found) in rows.iter().zip(found.chunks(fractions.len())) {
                for (fraction, found) in fractions.iter().zip(found.iter().map(|found| found.to_f64())) {
                    let index = fraction * (row.len() - 1) as f64;
                    let [low, high] = [index.floor(), index.ceil()].map(|at| row[at as usize].to_f64());
                    let between =
                        if low == high { low } else { low * (1.0 - index.fract()) + high * index.fract() };
                    let expected = if row[row.len() - 1].is_nan() { f64::NAN } else { between };
                    let slack = if low == high {
                        0.0
                    } else {
                        T::Real::EPSILON.to_f64() * (low.abs() + high.abs()) + 1e-44
                    };
                    let is_right = found == expected
                        || (found - expected).abs() <= slack
                        || (found.is_nan() && expected.is_nan());
                    assert!(is_right, "{fraction} is {found}, and not {expected}: {layout:?}");
                }
            }
        }
    }
    Ok(())
}

macro_rules! types {
    ($($name:ident: $ty:ty;)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn top_k_of_any_rows() -> Result<(), Error> {
                top_k::<$ty>()
            }

            #[test]
            fn quantiles_of_any_rows() -> Result<(), Error> {
                quantiles::<$ty>()
            }
        }
    )*};
}

types! {
    of_i8: i8;
    of_bf16: bf16;
    of_f32: f32;
    of_f64: f64;
}

#[test]
fn every_narrow_value_keeps_its_rank() -> Result<(), Error> {
    fn with<T: Scalar>(values: Vec<T>) -> Result<(), Error> {
        let (device, len) = (device(), values.len());
        let buffer = device.upload(&values)?;
        let alone = device.quantiles(buffer.view(&[len, 1])?, 1, &[0.3])?.to_vec()?;
        let same = |(x, own): (&T, &T::Real)| x.convert::<T::Real>() == *own || (x.is_nan() && own.is_nan());
        assert!(values.iter().zip(&alone).all(same));
        let pairs = device.top_k(buffer.strided(0, &[len - 1, 2], &[1, 1])?, 1, 1)?.to_vec()?;
        let winners: Vec<u64> =
            values.windows(2).map(|pair| u64::from(compare(pair[1], pair[0]).is_gt())).collect();
        assert_same(
            &pairs.iter().map(|top| top.index).collect::<Vec<_>>(),
            &winners,
            std::any::type_name::<T>(),
        );
        Ok(())
    }
    with((0..=u16::MAX).map(f16::from_bits).collect())?;
    with((0..=u8::MAX).map(F8E4M3::from_bits).collect())?;
    with(vec![false, true, true, false])?;
    with(vec![i64::MIN, -1, 0, i64::MAX - 1, i64::MAX, i64::MIN + 1])
}

#[test]
fn top_k_agrees_with_the_operator() -> Result<(), Error> {
    let device = device();
    let buffer = device.upload(&[1.0, -0.0, f32::NAN, 0.0, 1.0, -f32::NAN, -3.0, 0.0])?;
    let (selected, reduced) = (device.top_k(&buffer, 0, 7)?.to_vec()?, device.reduce(&TopK::<7>, &buffer)?);
    let exactly = |tops: &[redop::ops::Indexed<f32>]| {
        tops.iter().map(|top| (top.value.to_bits(), top.index)).collect::<Vec<_>>()
    };
    assert_eq!(exactly(&selected), exactly(&reduced));
    Ok(())
}

#[test]
fn quantiles_of_empty_rows_and_of_extremes() -> Result<(), Error> {
    let device = device();
    let of_nothing = device.quantiles(device.zeros::<u8>(0)?.view(&[2, 0])?, 1, &[0.0, 0.5])?.to_vec()?;
    assert!(of_nothing.len() == 4 && of_nothing.iter().all(|quantile| quantile.is_nan()));
    let extremes = device.upload(&[f64::MAX, f64::MIN])?;
    assert_eq!(device.quantiles(&extremes, 0, &[0.0, 0.5, 1.0])?.to_vec()?, [f64::MIN, 0.0, f64::MAX]);
    assert!(device.quantiles(&extremes, 0, &[])?.is_empty());
    Ok(())
}
