//! Bad input gives an error that says what is wrong.

use std::fmt::Debug;

use candle_core::{D, DType, Device, Result, Tensor, Var};
use redop::closure;
use redop::ops::Sum;
use redop::prelude::*;
use redop_candle::{Sampler, TensorExt, cumsum, rms_norm, softmax};

use crate::support::{devices, random};

#[track_caller]
fn assert_fails(result: Result<impl Debug>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn wrong_dtypes_and_shapes_are_refused() -> Result<()> {
    for device in devices()? {
        let x = random(1, (2, 3), DType::F32)?.to_device(&device)?;
        let keys = Tensor::new(&[0u32, 1, 0], &device)?;
        assert_fails(x.reduce::<f64, _>(&Sum, 0), "expected: F64, got: F32");
        assert_fails(x.reduce::<f32, _>(&Sum, 2), "out of range");
        assert_fails(x.reduce::<f32, _>(&Sum, (1, D::Minus1)), "duplicate");
        assert_fails(x.reduce_by_key::<f32, _>(&Sum, &keys, 2), "shape mismatch in reduce_by_key");
        assert_fails(x.t()?.reduce_by_key::<f32, _>(&Sum, &x.get(0)?, 2), "unsupported dtype F32");
        assert_fails(x.t()?.reduce_by_key::<f32, _>(&Sum, &keys, usize::MAX), "no room");
        assert_fails(softmax(&keys, 0), "unsupported dtype U32 for op softmax");
        assert_fails(rms_norm(&x, &x, 0.0), "shape mismatch in rms_norm");
        assert_fails(rms_norm(&x, &keys, 0.0), "dtype mismatch in rms_norm");
        assert_fails(x.top_k(usize::MAX, 1), &usize::MAX.to_string());
        assert_fails(x.quantiles(&[1.5], 1), "1.5");
        assert_fails(cumsum(&x.reshape(&[1, 1, 1, 1, 1, 1, 1, 2, 3])?, 0), "dimensions");
        assert_fails(Sampler::new(0).sample(&x.narrow(1, 0, 0)?), "empty tensor");
        assert_fails(Sampler::new(0).sample(&Tensor::new(1f32, &device)?), "out of range");
        if !device.is_cpu() {
            assert_fails(rms_norm(&x, &random(2, 3, DType::F32)?, 0.0), "device mismatch in rms_norm");
        }
    }
    Ok(())
}

#[test]
fn bad_settings_are_refused() {
    for bad in [-1.0, f64::NAN, f64::INFINITY] {
        assert_fails(Sampler::new(0).with_temperature(bad), "temperature");
    }
    for bad in [0.0, 1.5, f64::NAN] {
        assert_fails(Sampler::new(0).with_top_p(bad), "top-p");
    }
    assert_fails(Sampler::new(0).with_top_k(0), "top-k");
}

#[test]
fn a_gradient_is_not_dropped_silently() -> Result<()> {
    let trained = Var::new(&[1f32, 2.0], &Device::Cpu)?;
    let derived = trained.sqr()?;
    assert_fails(softmax(&derived, 0), "backward is not supported for softmax");
    assert_fails(rms_norm(&derived.detach(), &trained, 0.0), "detach()");
    assert_eq!(cumsum(&derived.detach(), 0)?.to_vec1::<f32>()?, [1.0, 5.0]);
    Ok(())
}

#[test]
fn faults_are_returned_and_leave_the_device_usable() -> Result<()> {
    let quotients = Sum.map_input(closure!(|x: i64| 12 / x));
    for device in devices()? {
        let x = Tensor::new(&[3i64, 4, 0], &device)?;
        assert_fails(x.reduce::<i64, _>(&quotients, 0), "zero");
        assert_fails(x.reduce::<i64, _>(&(Sum, quotients), 0), "zero");
        assert_eq!(x.narrow(0, 0, 2)?.reduce::<i64, _>(&quotients, 0)?.to_scalar::<i64>()?, 7);
        assert_fails(x.reduce_by_key::<i64, _>(&Sum, &Tensor::new(&[0i64, 77, 1], &device)?, 2), "77");
        assert_eq!(x.reduce_by_key::<i64, _>(&Sum, &x, 5)?.to_vec1::<i64>()?, [0, 0, 0, 3, 4]);
    }
    Ok(())
}
