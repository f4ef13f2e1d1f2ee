//! The bits of floating-point scans.

use redop::ops::{LogSumExp, Mean, Sum, Variance};
use redop_runtime::{Device, Error, Order, Scan};
use redop_tests::values::assert_same;
use redop_tests::{device, sized};

/// Non-negative, and of very different sizes.
fn terms(len: usize) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(67);
    (0..len).map(|_| random.f32().powi(12)).collect()
}

#[test]
fn a_pairwise_running_sum_never_falls() -> Result<(), Error> {
    let device = device().with_order(Order::Pairwise);
    assert!(
        device
            .scan(&Sum, &device.upload(&terms(sized(1 << 22, 50_000)))?, Scan::inclusive())?
            .to_vec()?
            .is_sorted()
    );
    Ok(())
}

#[test]
fn pairwise_built_ins_have_the_bits_of_reduce() -> Result<(), Error> {
    let (device, cpu) = (device().with_order(Order::Pairwise), Device::cpu().with_order(Order::Pairwise));
    let (op, values) = ((Sum, Mean, Variance { ddof: 1 }, LogSumExp), terms(sized(200_000, 5000)));
    let found = device.scan(&op, &device.upload(&values)?, Scan::exclusive())?.to_vec()?;
    for len in (0..70).chain((70..values.len()).step_by(values.len() / 50)) {
        assert_same(&found[len..=len], &[cpu.reduce(&op, &values[..len])?], &len);
    }
    Ok(())
}

#[test]
fn the_fastest_order_is_accurate_and_repeats_its_bits() -> Result<(), Error> {
    let (device, values) = (device(), terms(sized(1 << 23, 30_000)));
    let x = device.upload(&values)?;
    let first = device.scan(&Sum, &x, Scan::inclusive())?.to_vec()?;
    let mut exact = 0.0;
    for (&term, &found) in values.iter().zip(&first) {
        exact += f64::from(term);
        assert!((f64::from(found) - exact).abs() <= exact * 1e-5, "{found} should be {exact}");
    }
    for _ in 0..3 {
        assert!(device.scan(&Sum, &x, Scan::inclusive())?.to_vec()? == first);
    }
    Ok(())
}

#[test]
fn the_cpus_bits_do_not_depend_on_its_threads() {
    let values = terms(400_000);
    let [one, many] = [1, 7].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| Device::cpu().scan(&Sum, &values[..], Scan::inclusive()).unwrap().to_vec().unwrap())
    });
    assert!(one == many);
}
