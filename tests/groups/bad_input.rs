//! Each mistake is an error that names the value, and leaves the device usable.

use redop::closure;
use redop::ops::{Count, Sum};
use redop_runtime::{Discard, Error, MAX_GROUPS, Narrow, Order, View};
use redop_tests::{device, sized};

#[test]
fn keys_that_are_out_of_range() -> Result<(), Error> {
    let len = sized(300_000, 5000);
    let x = device().upload(&vec![1.0f32; 16 * len])?;
    // Tables, moved elements, and gathered rows.
    for (order, groups, width) in
        [(Order::Fastest, 5, 1), (Order::Pairwise, 256, 1), (Order::Fastest, 1 << 16, 16)]
    {
        let device = device().with_order(order);
        let rows = x.slice(..len * width)?.reshape(&[len, width])?;
        for (position, key) in [(0, -1), (len / 2, groups), (len - 1, i64::MIN), (7, 1 << 32)] {
            let mut keys = vec![2i64; len];
            keys[position] = key;
            let sums = device.reduce_by_key(&Sum, &rows, &device.upload(&keys)?, groups as usize);
            let error = Error::BadKey { position: position as u64, key: key.into(), groups: groups as u64 };
            assert_eq!(sums.and_then(|sums| sums.to_vec()), Err(error));
        }
        let sums = device.reduce_by_key(&Sum, &rows, &device.upload(&vec![2i64; len])?, groups as usize)?;
        assert_eq!(sums.to_vec()?[2 * width], len as f32);
    }
    Ok(())
}

#[test]
fn bins_that_are_out_of_range_or_panic() -> Result<(), Error> {
    let device = device();
    let x = device.upload(&[1u64, 2, u64::MAX, 0])?;
    let counts =
        device.reduce_bins(&Count, &x, &closure!(|x: u64| Some(x)), 3).and_then(|counts| counts.to_vec());
    let error = counts.unwrap_err();
    assert_eq!(
        error.to_string(),
        "the key or bin at position 2 is 18446744073709551615; it must be from 0 to below 3"
    );
    let counts = device.reduce_bins(&Count, &x, &closure!(|x: u64| Some(2 / x)), 3);
    assert!(matches!(counts.and_then(|counts| counts.to_vec()), Err(Error::Panicked { .. })));
    Ok(())
}

#[test]
fn wrong_lengths_and_counts() -> Result<(), Error> {
    let device = device();
    let (x, keys, mut sums) = (device.upload(&[1u64; 6])?, device.upload(&[0u8; 3])?, device.zeros(4)?);
    let too_few = Error::WrongKeys { shape: vec![6], keys: vec![3] };
    assert_eq!(device.reduce_by_key(&Sum, &x, &keys, 2).unwrap_err(), too_few);
    assert_eq!(device.reduce_groups(&Sum, &x, &device.group(&keys)?).unwrap_err(), too_few);
    let of_a_scalar = device.reduce_by_key(&Sum, x.strided(0, &[], &[])?, keys.strided(0, &[], &[])?, 2);
    assert_eq!(of_a_scalar.unwrap_err(), Error::WrongKeys { shape: vec![], keys: vec![] });

    let matrix = x.view(&[3, 2])?;
    for groups in [0, MAX_GROUPS + 1, usize::MAX] {
        assert_eq!(
            device.reduce_by_key(&Sum, &matrix, &keys, groups).unwrap_err(),
            Error::WrongGroupCount { groups }
        );
    }
    let too_short = device.reduce_by_key_into(&Sum, &matrix, &keys, 3, &mut sums);
    assert_eq!(too_short, Err(Error::WrongOutputLength { expected: 6, found: 4 }));
    let turned = device.reduce_by_key_into(&Sum, &matrix, &keys, 2, sums.view_mut(&[4, 1])?);
    assert_eq!(turned, Err(Error::WrongOutputShape { expected: vec![2, 2], found: vec![4, 1] }));
    let too_long = device.reduce_each_into(&Sum, &[&x], &mut sums);
    assert_eq!(too_long, Err(Error::WrongOutputLength { expected: 1, found: 4 }));
    assert_eq!(sums.to_vec()?, [0; 4]);
    Ok(())
}

#[test]
fn offsets_that_leave_their_axis() -> Result<(), Error> {
    let (device, len) = (device(), sized(30_000, 1000));
    let x = device.upload(&vec![1u32; 4 * len as usize])?;
    let bad = |segment, begin: i32, end: i32| Error::BadOffsets {
        segment,
        begin: begin as u64,
        end: end as u64,
        len: len as u64,
    };
    let cases = [
        (vec![0, len - 1, 5, len], bad(1, len - 1, 5)),
        (vec![0, 7, len + 1], bad(1, 7, len + 1)),
        (vec![-3, 4], Error::NegativeOffset { segment: 0, begin: -3, end: 4 }),
    ];
    for width in [1, 4] {
        let rows = x.slice(..width * len as usize)?.reshape(&[len as usize, width])?;
        let run = |offsets: &[i32]| {
            device.reduce_segments_along(&Sum, &rows, 0, &device.upload(offsets)?)?.to_vec()
        };
        for (offsets, error) in &cases {
            assert_eq!(run(offsets).as_ref(), Err(error));
            assert_eq!(run(&[0, len])?, vec![len as u64; width]);
        }
        assert_eq!(run(&[]), Err(Error::BadOffsetsLayout { shape: vec![0] }));
    }
    let no_axis = device.reduce_segments_along(&Sum, &x, 1, &device.upload(&[0u8, 1])?).unwrap_err();
    assert_eq!(no_axis, Error::NoSuchAxis { axis: 1, shape: vec![x.len()] });
    Ok(())
}

#[test]
fn a_wrong_k_fraction_or_row() -> Result<(), Error> {
    let device = device();
    let x = device.upload(&[1.0f32; 6])?;
    assert_eq!(device.top_k(x.view(&[2, 3])?, 1, 4).unwrap_err(), Error::KTooLarge { k: 4, len: 3 });
    assert_eq!(device.top_k(&x, 1, 1).unwrap_err(), Error::NoSuchAxis { axis: 1, shape: vec![6] });
    for fraction in [-0.1, 1.5, 50.0, f64::INFINITY] {
        assert_eq!(
            device.quantiles(&x, 0, &[0.5, fraction]).unwrap_err(),
            Error::BadFraction { position: 1, fraction }
        );
    }
    assert!(matches!(device.quantiles(&x, 0, &[f64::NAN]), Err(Error::BadFraction { position: 0, .. })));

    let endless = View::counting(&[1 << 32])?;
    assert!(matches!(
        device.quantiles(&endless, 0, &[0.5]),
        Err(Error::TooLongToSort { len: 0x1_0000_0000, .. })
    ));
    assert!(matches!(device.group(&endless), Err(Error::TooLongToSort { len: 0x1_0000_0000, .. })));
    for k in [1, 2000] {
        let mut indices = device.zeros::<i32>(k)?;
        let narrowed = device.top_k_into(View::counting(&[1 << 31])?, 0, k, (Discard, Narrow(&mut indices)));
        assert!(matches!(narrowed, Err(Error::IndexTooNarrow { .. })));
    }
    Ok(())
}
