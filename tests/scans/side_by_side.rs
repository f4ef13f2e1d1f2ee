//! The CPU scans columns and short rows side by side. They must get what each gets as a row by itself.

use redop::ops::{Merge, Partial};
use redop::prelude::*;
use redop_runtime::{Device, Error, Order, Scan, View};
use redop_tests::probes::{TreeHash, random};
use redop_tests::values::assert_same;

use crate::reference::{KINDS, rows, scan_of};

/// Scans `[slabs, length, width]` along its middle axis, and then each row alone. `TreeHash` shows any regrouping.
fn check(device: &Device, shape @ [slabs, length, width]: [usize; 3], scan: Scan) -> Result<(), Error> {
    let values = random::<u32>(68, slabs * length * width);
    // The count changes every 40 rows, which can go side by side only while it stays the same.
    let carry = |row: usize| {
        device.reduce(&Partial { op: TreeHash, first_index: 0 }, &values[row..=row + row / 40 % 3])
    };
    let carries: Vec<_> = (0..slabs * width).map(carry).collect::<Result<_, _>>()?;
    let run = |input: View<u32>, carries: &[_]| {
        let (mut results, mut last) = (device.zeros(input.len())?, device.zeros(carries.len())?);
        let from = View::of_slice(carries, &[carries.len()])?;
        device.scan_axis_from(&TreeHash, input, 1, scan, Some(from), &mut results, &mut last)?;
        // The pairwise order opens a carry without joining it to the identity, which is wrong on purpose.
        let totals = device.with_order(Order::Pairwise).reduce_axes(&Merge(TreeHash), &last, &[])?;
        Ok::<_, Error>((results.to_vec()?, totals.to_vec()?))
    };
    let (results, totals) = run(View::of_slice(&values, &shape)?, &carries)?;
    for (row, places) in rows(&shape, Some(1)).into_iter().enumerate() {
        let own: Vec<_> = places.iter().map(|&at| values[at]).collect();
        let (expected, total) = run(View::of_slice(&own, &[1, length])?, &carries[row..=row])?;
        let context = format!("row {row} of {shape:?}, {scan:?}, {:?}", device.order());
        assert_same(&places.iter().map(|&at| results[at]).collect::<Vec<_>>(), &expected, &context);
        assert_same(&totals[row..=row], &total, &context);
    }
    Ok(())
}

#[test]
fn columns_and_short_rows_have_the_bits_of_single_rows() -> Result<(), Error> {
    for order in [Order::Fastest, Order::Pairwise] {
        for shape in [[3, 1700, 50], [1, 512, 700], [900, 5, 1]] {
            KINDS
                .into_iter()
                .try_for_each(|kind| check(&Device::cpu().with_order(order), shape, scan_of(kind)))?;
        }
    }
    Ok(())
}

#[test]
fn so_do_columns_that_threads_share() -> Result<(), Error> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    pool.install(|| {
        check(&Device::cpu(), [1, 140_000, 24], Scan::inclusive())?;
        check(&Device::cpu().with_order(Order::Pairwise), [1, 140_000, 24], scan_of((true, true)))
    })
}

#[test]
fn columns_are_read_before_their_results_replace_them() -> Result<(), Error> {
    let (device, values) = (Device::cpu(), random::<u32>(69, 600 * 40));
    let op = TreeHash.map_output(redop::closure!(|hash: u32, _: u64| hash));
    for scan in KINDS.map(scan_of) {
        let mut data = device.upload(&values)?;
        let expected = device.scan_axis(&op, data.view(&[600, 40])?, 0, scan)?.to_vec()?;
        device.scan_axis_in_place(&op, data.view_mut(&[600, 40])?, 0, scan)?;
        assert_same(&data.to_vec()?, &expected, &format!("{scan:?}"));
    }
    Ok(())
}
