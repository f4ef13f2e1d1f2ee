//! The ready-made layers, beside candle's in `f64`.

use candle_core::{D, DType, Device, Result, Tensor};
use redop_candle::{cumsum, rms_norm, softmax};

use crate::support::{FLOATS, assert_near, assert_same, cases, devices, exact, random};

/// Below this an `f16` is subnormal.
const TINY: f64 = 1e-4;

#[test]
fn softmax_agrees_with_candle() -> Result<()> {
    for dtype in FLOATS {
        for (x, copy) in cases(1, dtype)? {
            let found = softmax(&x, D::Minus1)?;
            assert_eq!(found.dtype(), dtype);
            assert_near(&found, &candle_nn::ops::softmax(&copy, D::Minus1)?, TINY);
        }
    }
    let logits = random(2, (2, 20_011), DType::F32)?;
    for device in devices()? {
        for dim in [0, 1] {
            let expected = candle_nn::ops::softmax(&exact(&logits)?, dim)?;
            assert_near(&softmax(&logits.to_device(&device)?, dim)?, &expected, 0.0);
        }
    }
    Ok(())
}

#[test]
fn softmax_handles_masks_and_huge_logits() -> Result<()> {
    let (masked, nan) = (f32::NEG_INFINITY, f32::NAN);
    let rows = [
        ([masked, 1.0, masked, 1.0], [0.0, 0.5, 0.0, 0.5]),
        ([f32::MIN; 4], [0.25; 4]),
        ([f32::MAX, f32::MIN, f32::MAX, 0.0], [0.5, 0.0, 0.5, 0.0]),
        ([masked; 4], [nan; 4]),
        ([0.0, nan, 1.0, 2.0], [nan; 4]),
        ([0.0, f32::INFINITY, 1.0, 2.0], [nan; 4]),
    ];
    let expected = Tensor::new(&rows.map(|(_, shares)| shares), &Device::Cpu)?;
    for device in devices()? {
        assert_near(&softmax(&Tensor::new(&rows.map(|(logits, _)| logits), &device)?, 1)?, &expected, 0.0);
    }
    Ok(())
}

#[test]
fn rms_norm_agrees_with_candle() -> Result<()> {
    for dtype in FLOATS {
        for (x, copy) in cases(3, dtype)? {
            let len = x.dim(D::Minus1)?;
            let weight = random(4, len + 1, dtype)?.to_device(x.device())?.narrow(0, 1, len)?;
            let expected = candle_nn::ops::rms_norm_slow(&copy, &exact(&weight)?, 0.25)?;
            let found = rms_norm(&x, &weight, 0.25)?;
            assert_eq!(found.dtype(), dtype);
            assert_near(&found, &expected, TINY);
        }
    }
    Ok(())
}

#[test]
fn cumsum_agrees_with_candle() -> Result<()> {
    for dtype in [DType::BF16, DType::F32] {
        for (x, copy) in cases(5, dtype)? {
            for dim in [0, 2] {
                assert_near(&cumsum(&x, dim)?, &copy.cumsum(dim)?, 10.0);
            }
        }
    }
    Ok(())
}

/// Adding in `f16` would stop at 2,048.
#[test]
fn cumsum_adds_narrow_floats_in_f32_and_wraps_integers() -> Result<()> {
    let expected = Tensor::arange(1u32, 20_001, &Device::Cpu)?.to_dtype(DType::F16)?;
    for device in devices()? {
        assert_same(&cumsum(&expected.ones_like()?.to_device(&device)?, 0)?, &expected);
        assert_eq!(cumsum(&Tensor::new(&[200u8, 50, 10], &device)?, 0)?.to_vec1::<u8>()?, [200, 250, 4]);
    }
    Ok(())
}
