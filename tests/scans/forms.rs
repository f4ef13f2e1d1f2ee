//! In place, prepared, and into each kind of output.

use redop::closure;
use redop::ops::{ArgMax, Max, Min, Sum};
use redop::prelude::*;
use redop_runtime::inspect::Target;
use redop_runtime::{Accumulate, Discard, Error, Narrow, Order, Scan};
use redop_tests::layouts::Layout;
use redop_tests::probes::{Probe, TreeHash, random};
use redop_tests::values::assert_same;
use redop_tests::{device, sized};

use crate::reference::{KINDS, of_rows, rows, scan_of};

#[test]
fn in_place_gives_what_a_new_buffer_gets() -> Result<(), Error> {
    let (device, length) = (TreeHash::on(&device()), sized(30_001, 3001));
    let (op, values) =
        (TreeHash.map_output(closure!(|hash: u32, _: u64| hash as u16)), random::<u16>(66, 5 * length + 9));
    let (layout, offsets) = (Layout::row_major(1, &[5, length]), [7, 9, 2 * length, 5 * length - 1]);
    for (way, kind) in KINDS.into_iter().enumerate() {
        let (mut buffer, scan) = (device.upload(&values)?, scan_of(kind));
        let data = layout.view_mut(&mut buffer);
        let rows = match way {
            0 | 1 => device.scan_axis_in_place(&op, data, way, scan).map(|()| rows(&layout.shape, Some(way))),
            2 => device.scan_in_place(&op, data, scan).map(|()| rows(&layout.shape, None)),
            _ => device
                .scan_segments_in_place(&op, data, &device.upload(&offsets)?, scan)
                .map(|()| offsets.windows(2).map(|ends| (ends[0]..ends[1]).collect()).collect()),
        }?;
        let mut expected = values.clone();
        expected.splice(1..=5 * length, of_rows(&op, &values[1..=5 * length], &rows, kind));
        assert_same(&buffer.to_vec()?, &expected, &way);
    }
    Ok(())
}

#[test]
fn results_go_to_any_output() -> Result<(), Error> {
    let (device, scan) = (device(), Scan::inclusive());
    let x = device.upload(&[3i32, 1, 4, 1, 5])?;
    let (mut values, mut indices) = (device.zeros(5)?, device.zeros::<u32>(5)?);
    device.scan_into(&ArgMax, &x, Scan::exclusive(), (&mut values, Narrow(&mut indices)))?;
    assert_eq!((&values.to_vec()?[1..], indices.to_vec()?), (&[3, 3, 4, 4][..], vec![u32::MAX, 0, 0, 2, 2]));
    let mut totals = device.upload(&[100i64; 5])?;
    device.scan_into(&(Min, Max, Sum), &x, scan, (Discard, &mut values, Accumulate(&mut totals)))?;
    assert_eq!((values.to_vec()?, totals.to_vec()?), (vec![3, 3, 4, 4, 5], vec![103, 104, 108, 109, 114]));
    Ok(())
}

#[test]
fn a_prepared_scan_takes_new_arrays() -> Result<(), Error> {
    let (device, scan) = (device(), Scan::inclusive());
    let (old, new) = (device.upload(&[0u64; 4])?, device.upload(&[1u64, 2, 3, 4])?);
    let mut sums = device.zeros(4)?;
    device.prepare_scan(&Sum, &old, scan.reversed(), &mut sums)?.launch_scan(&Sum, &new, &mut sums)?;
    assert_eq!(sums.to_vec()?, [10, 9, 7, 4]);
    let down = device.prepare_scan_axis(&Sum, old.view(&[2, 2])?, 0, scan, &mut sums)?;
    down.launch_scan(&Sum, new.view(&[2, 2])?, &mut sums)?;
    assert_eq!(sums.to_vec()?, [1, 2, 4, 6]);
    device.prepare_scan_axis_in_place(&Sum, &mut sums, 0, scan)?.launch_scan_in_place(&Sum, &mut sums)?;
    assert_eq!(sums.to_vec()?, [1, 3, 7, 13]);

    let segments = device.prepare_scan_segments(&Sum, &old, &device.upload(&[0i32; 3])?, scan, &mut sums)?;
    segments.launch_scan_segments(&Sum, &new, &device.upload(&[0, 3, 4])?, &mut sums)?;
    assert_eq!(sums.to_vec()?, [1, 3, 6, 4]);

    let (mut first, mut second) = (device.zeros(1)?, device.zeros(1)?);
    let going_on =
        device.prepare_scan_axis_from(&Sum, &old, 0, scan, first.slice(..)?, &mut sums, &mut second)?;
    device.scan_from(&Sum, &new, scan, None, Discard, &mut first)?;
    going_on.launch_scan_from(&Sum, &new, first.slice(..)?, &mut sums, &mut second)?;
    assert_eq!((sums.to_vec()?, second.to_vec()?[0].count()), (vec![11, 13, 16, 20], 8));
    Ok(())
}

/// A stream remembers its plans by the operator and the arrays, which these all share.
#[test]
fn scans_of_the_same_arrays_are_told_apart() -> Result<(), Error> {
    let device = device();
    let x = device.upload(&[1u64, 2, 3])?;
    for (kind, expected) in KINDS.into_iter().zip([[1, 3, 6], [5, 3, 0], [6, 5, 3], [0, 1, 3]]) {
        assert_eq!(device.scan(&Sum, &x, scan_of(kind))?.to_vec()?, expected);
    }
    Ok(())
}

#[test]
fn only_a_long_scan_needs_a_launch_before_it() -> Result<(), Error> {
    let prepares = |len| {
        let plan =
            Target::new(90, 132).plan_scan::<f32, _>(&Sum, &[len], 0, Scan::inclusive(), Order::Fastest);
        plan.map(|(plan, _)| plan.to_string().contains("a launch that prepares"))
    };
    assert_eq!([prepares(1 << 10)?, prepares(1 << 20)?, prepares(1 << 28)?], [false, false, true]);
    Ok(())
}

/// Each stream's blocks wait for each other, while those of the others take up the GPU.
#[test]
fn scans_on_many_streams_all_end() -> Result<(), Error> {
    let (device, len) = (device(), sized(1 << 23, 1 << 14));
    let ones = device.upload(&vec![1u32; len])?;
    let scans = (0..sized(8, 3)).map(|_| redop_tests::device().scan(&Sum, &ones, Scan::inclusive()));
    for sums in scans.collect::<Result<Vec<_>, _>>()? {
        assert!(sums.to_vec()?.into_iter().eq(1..=len as u64));
    }
    Ok(())
}
