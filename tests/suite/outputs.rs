//! Writing into what the caller has.

use redop::ops::{ArgMax, Max, Sum, TopK};
use redop_runtime::{Accumulate, Error};
use redop_tests::device;

const MATRIX: [i32; 12] = [3, 9, 1, 4, -2, -7, -1, -5, 8, 8, 0, 6];

#[test]
fn views_leave_their_surroundings_alone() {
    let device = device();
    let (input, mut output) = (device.upload(&MATRIX).unwrap(), device.upload(&[7i64; 8]).unwrap());
    device
        .reduce_axes_into(&Sum, input.view(&[3, 4]).unwrap(), &[1], output.strided_mut(5, 3, -2).unwrap())
        .unwrap();
    device.reduce_into(&Sum, &input, output.slice_mut(7..).unwrap()).unwrap();
    assert_eq!(output.to_vec().unwrap(), [7, 22, 7, -15, 7, 17, 7, 24]);
}

#[test]
fn accumulate_adds_on_every_path() {
    let device = device();
    let ones = device.upload(&vec![1.0f32; 1 << 20]).unwrap();
    let mut sums = device.upload(&[0.5f32; 64]).unwrap();
    device.reduce_axes_into(&Sum, ones.view(&[64, 1 << 14]).unwrap(), &[1], Accumulate(&mut sums)).unwrap();
    device.reduce_axes_into(&Sum, ones.view(&[1 << 14, 64]).unwrap(), &[0], Accumulate(&mut sums)).unwrap();
    let offsets = device.upload(&(0..=64).map(|at| at << 14).collect::<Vec<u64>>()).unwrap();
    device.reduce_segments_into(&Sum, &ones, &offsets, Accumulate(sums.slice_mut(..).unwrap())).unwrap();
    assert_eq!(sums.to_vec().unwrap(), [49_152.5; 64]);

    let mut wraps = device.upload(&[i32::MAX]).unwrap();
    device.reduce_into(&Max, &device.upload(&[1]).unwrap(), Accumulate(&mut wraps)).unwrap();
    assert_eq!(wraps.to_vec().unwrap(), [i32::MIN]);
}

#[test]
fn tuples_and_indices_go_to_their_own_arrays() {
    let device = device();
    let input = device.upload(&MATRIX).unwrap();
    let (mut sums, mut values, mut indices) = (
        device.upload(&[100i64; 3]).unwrap(),
        device.zeros::<i32>(3).unwrap(),
        device.zeros::<u64>(3).unwrap(),
    );
    let output = (Accumulate(&mut sums), (&mut values, &mut indices));
    device.reduce_axes_into(&(Sum, ArgMax), input.view(&[3, 4]).unwrap(), &[1], output).unwrap();
    assert_eq!(sums.to_vec().unwrap(), [117, 85, 122]);
    assert_eq!((values.to_vec().unwrap(), indices.to_vec().unwrap()), (vec![9, -1, 8], vec![1, 2, 0]));

    let (mut values, mut indices) = (device.zeros::<i32>(6).unwrap(), device.zeros::<u64>(6).unwrap());
    device
        .reduce_axes_into(&TopK::<2>, input.view(&[3, 4]).unwrap(), &[1], (&mut values, &mut indices))
        .unwrap();
    assert_eq!(
        (values.to_vec().unwrap(), indices.to_vec().unwrap()),
        (vec![9, 4, -1, -2, 8, 8], vec![1, 3, 2, 0, 0, 1])
    );
}

#[test]
fn a_wrong_output_is_refused_untouched() {
    let device = device();
    let (input, mut output) = (device.upload(&MATRIX).unwrap(), device.upload(&[7i64; 4]).unwrap());
    let refused = device.reduce_axes_into(&Sum, input.view(&[3, 4]).unwrap(), &[1], &mut output);
    assert_eq!(refused, Err(Error::WrongOutputLength { expected: 3, found: 4 }));
    assert_eq!(output.strided_mut(0, 3, 0).unwrap_err(), Error::OverlappingOutput { len: 3 });
    assert_eq!(output.to_vec().unwrap(), [7; 4]);
}
