//! Inputs that other libraries have got wrong. `huge.rs` has the one with 2^32 elements.

use half::f16;
use redop::ops::{ArgMax, Max, Min, Sum};
use redop_runtime::Order;
use redop_tests::device;

#[test]
fn extremes_of_infinities_nans_and_zeros() {
    let device = device();
    let upload = |values: &[f32]| device.upload(values).unwrap();
    assert_eq!(device.reduce(&Min, &upload(&[f32::INFINITY; 10])).unwrap(), f32::INFINITY);
    assert_eq!(device.reduce(&ArgMax, &upload(&[f32::NEG_INFINITY])).unwrap().index, 0);
    assert_eq!(device.reduce(&ArgMax, &upload(&[f32::NAN, f32::INFINITY])).unwrap().index, 0);
    assert_eq!(device.reduce(&Max, &upload(&[-0.0, -1.0])).unwrap().to_bits(), (-0.0f32).to_bits());
}

#[test]
fn arg_max_along_an_axis_takes_the_first_of_equals() {
    let (device, mut values) = (device(), [1.0f32; 12]);
    values[4] = 0.0;
    let buffer = device.upload(&values).unwrap();
    let found = device.reduce_axes(&ArgMax, buffer.view(&[3, 4]).unwrap(), &[1]).unwrap().to_vec().unwrap();
    assert_eq!(found.iter().map(|best| best.index).collect::<Vec<_>>(), [0, 1, 0]);
}

#[test]
fn half_sums_do_not_stall_along_any_axis() {
    let device = device();
    let ones = device.upload(&[f16::ONE; 4096 * 6]).unwrap();
    for (axis, shape) in [[4096, 2, 3], [2, 4096, 3], [2, 3, 4096]].into_iter().enumerate() {
        let sums = device.reduce_axes(&Sum, ones.view(&shape).unwrap(), &[axis]).unwrap();
        assert_eq!(sums.to_vec().unwrap(), [4096.0; 6]);
    }
}

#[test]
fn an_empty_axis_gives_zeros_and_no_rows_give_nothing() {
    let device = device();
    let empty = device.zeros::<f32>(0).unwrap();
    let sums =
        |axis| device.reduce_axes(&Sum, empty.view(&[3, 0]).unwrap(), &[axis]).unwrap().to_vec().unwrap();
    assert_eq!((sums(1), sums(0)), (vec![0.0; 3], vec![]));
}

#[test]
fn a_pairwise_row_has_the_same_bits_however_it_is_presented() {
    let (device, mut random) = (device().with_order(Order::Pairwise), fastrand::Rng::with_seed(17));
    let values: Vec<f32> = (0..1600).map(|_| random.f32() * 100.0 - 30.0).collect();
    let transposed: Vec<f32> = (0..1600).map(|at| values[at % 2 * 800 + at / 2]).collect();
    let (rows, columns) = (device.upload(&values).unwrap(), device.upload(&transposed).unwrap());
    let offsets = device.upload(&[0u64, 800, 1600]).unwrap();
    let cpu = redop_runtime::Device::cpu().with_order(Order::Pairwise);
    let sums = [
        device.reduce(&Sum, rows.slice(800..).unwrap()).unwrap(),
        device.reduce_axes(&Sum, rows.view(&[2, 800]).unwrap(), &[1]).unwrap().to_vec().unwrap()[1],
        device.reduce_axes(&Sum, columns.view(&[800, 2]).unwrap(), &[0]).unwrap().to_vec().unwrap()[1],
        device.reduce_segments(&Sum, &rows, &offsets).unwrap().to_vec().unwrap()[1],
        cpu.reduce(&Sum, &cpu.upload(&values[800..]).unwrap()).unwrap(),
    ];
    assert_eq!(
        sums.map(f32::to_bits),
        [redop_tests::probes::reference_of(&Sum, &values[800..]).to_bits(); 5]
    );
}
