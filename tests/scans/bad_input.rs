//! Each mistake is an error that names the value, and leaves the device usable.

use redop::closure;
use redop::ops::Sum;
use redop::prelude::*;
use redop_runtime::{Discard, Error, Scan};
use redop_tests::{device, sized};

const SCAN: Scan = Scan::inclusive();

#[test]
fn a_wrong_axis_output_or_carry() -> Result<(), Error> {
    let device = device();
    let (x, mut sums) = (device.upload(&[1u64; 6])?, device.zeros(6)?);
    let matrix = x.view(&[2, 3])?;
    let wrong_axis = device.scan_axis(&Sum, matrix.clone(), 2, SCAN).unwrap_err();
    assert_eq!(wrong_axis, device.reduce_axes(&Sum, matrix.clone(), &[2]).unwrap_err());
    let too_short = device.scan_into(&Sum, &x, SCAN, sums.slice_mut(..5)?);
    assert_eq!(too_short, Err(Error::WrongOutputLength { expected: 6, found: 5 }));
    let turned = device.scan_axis_into(&Sum, matrix.clone(), 0, SCAN, sums.view_mut(&[3, 2])?);
    assert_eq!(turned, Err(Error::WrongOutputShape { expected: vec![2, 3], found: vec![3, 2] }));

    let mut carries = device.zeros(3)?;
    let too_many =
        device.scan_axis_from(&Sum, matrix.clone(), 1, SCAN, Some(carries.slice(..)?), &mut sums, Discard);
    assert_eq!(too_many, Err(Error::WrongCarries { rows: 2, shape: vec![3], strides: vec![1] }));
    let too_long = device.scan_axis_from(&Sum, matrix, 1, SCAN, None, &mut sums, &mut carries);
    assert_eq!(too_long, Err(Error::WrongOutputLength { expected: 2, found: 3 }));
    assert_eq!(sums.to_vec()?, [0; 6]);
    Ok(())
}

#[test]
fn offsets_that_leave_the_input() -> Result<(), Error> {
    let (device, len) = (device(), sized(300_000, 9000));
    let x = device.upload(&vec![1u32; len as usize])?;
    let bad = |segment, begin: i64, end: i64| Error::BadOffsets {
        segment,
        begin: begin as u64,
        end: end as u64,
        len: len as u64,
    };
    let cases = [
        (vec![0, len - 1, 5, len], bad(1, len - 1, 5)),
        (vec![0, 7, len + 1], bad(1, 7, len + 1)),
        (vec![0, i64::MAX], bad(0, 0, i64::MAX)),
        (vec![-3, 4], Error::NegativeOffset { segment: 0, begin: -3, end: 4 }),
    ];
    for scan in [SCAN, SCAN.reversed()] {
        let run = |offsets: &[i64]| device.scan_segments(&Sum, &x, &device.upload(offsets)?, scan)?.to_vec();
        for (offsets, error) in &cases {
            assert_eq!(run(offsets).as_ref(), Err(error));
            assert_eq!(run(&[0, len])?.into_iter().max(), Some(len as u64));
        }
    }
    let of_nothing = device.scan_segments(&Sum, x.slice(..0)?, &device.upload(&[0i64, 1])?, SCAN);
    let error = Error::BadOffsets { segment: 0, begin: 0, end: 1, len: 0 };
    assert_eq!(of_nothing.and_then(|sums| sums.to_vec()), Err(error));
    let none = device.scan_segments(&Sum, &x, &device.zeros::<u8>(0)?, SCAN).unwrap_err();
    assert_eq!(none, Error::BadOffsetsLayout { shape: vec![0] });
    Ok(())
}

/// Every later tile waits for the one that panics.
#[test]
fn a_panic_in_one_tile_stops_no_other() -> Result<(), Error> {
    let (device, mut values) = (device(), vec![1u32; sized(3_000_000, 20_000)]);
    let op = Sum.map_input(closure!(|x: u32| 1 / x));
    values[3] = 0;
    let failed = device.scan(&op, &device.upload(&values)?, SCAN).and_then(|sums| sums.to_vec());
    assert!(matches!(failed, Err(Error::Panicked { .. })), "{:?}", failed.err());
    values[3] = 1;
    assert!(
        device.scan(&op, &device.upload(&values)?, SCAN)?.to_vec()?.into_iter().eq(1..=values.len() as u64)
    );
    Ok(())
}

#[test]
fn a_launch_that_is_not_as_prepared() -> Result<(), Error> {
    let device = device();
    let (x, signed, unsigned) =
        (device.upload(&[1u64; 4])?, device.upload(&[0i64, 4])?, device.upload(&[0u64, 4])?);
    let differs = |what| Err(Error::NotAsPrepared { what });
    let segments = device.prepare_scan_segments(&Sum, &x, &signed, SCAN, Discard)?;
    assert_eq!(segments.launch_scan_segments(&Sum, &x, &unsigned, Discard), differs("type of offsets"));
    assert_eq!(segments.launch_segments(&Sum, &x, &unsigned, Discard), differs("kind of call"));
    assert_eq!(
        device.prepare(&Sum, &x, Discard)?.untyped().launch_scan(&Sum, &x, Discard),
        differs("kind of call")
    );
    let carries = device.zeros(2)?;
    let going_on = device.prepare_scan_axis_from(&Sum, &x, 0, SCAN, carries.slice(..1)?, Discard, Discard)?;
    assert_eq!(going_on.launch_scan(&Sum, &x, Discard), differs("number of carries"));
    assert_eq!(
        going_on.launch_scan_from(&Sum, &x, carries.slice(..)?, Discard, Discard),
        differs("number of carries")
    );
    Ok(())
}
