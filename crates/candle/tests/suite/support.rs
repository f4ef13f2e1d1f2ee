//! Devices, inputs and comparisons.

use candle_core::{DType, Device, Result, Shape, Tensor};

pub const FLOATS: [DType; 4] = [DType::F16, DType::BF16, DType::F32, DType::F64];

pub fn devices() -> Result<Vec<Device>> {
    let gpu = cfg!(feature = "cuda").then(|| Device::new_cuda(0)).transpose()?;
    Ok([Device::Cpu].into_iter().chain(gpu).collect())
}

/// Uniform from -4 to 4, on the CPU.
pub fn random(seed: u64, shape: impl Into<Shape>, dtype: DType) -> Result<Tensor> {
    let (mut rng, shape) = (fastrand::Rng::with_seed(seed), shape.into());
    let values: Vec<f64> = (0..shape.elem_count()).map(|_| rng.f64() * 8.0 - 4.0).collect();
    Tensor::from_vec(values, shape, &Device::Cpu)?.to_dtype(dtype)
}

/// Views of a tensor of three dimensions: whole, permuted, at an odd offset, and broadcast.
pub fn layouts(x: &Tensor) -> Result<[Tensor; 4]> {
    Ok([
        x.clone(),
        x.permute((2, 0, 1))?,
        x.narrow(0, 1, 2)?.narrow(2, 3, 20)?,
        x.narrow(1, 2, 1)?.broadcast_as(x.shape())?,
    ])
}

/// Each layout of a random tensor on each device, with a contiguous `f64` copy on the CPU.
pub fn cases(seed: u64, dtype: DType) -> Result<Vec<(Tensor, Tensor)>> {
    let (whole, mut cases) = (random(seed, (3, 5, 37), dtype)?, Vec::new());
    for device in devices()? {
        for x in layouts(&whole.to_device(&device)?)? {
            let copy = exact(&x)?;
            cases.push((x, copy));
        }
    }
    Ok(cases)
}

pub fn exact(x: &Tensor) -> Result<Tensor> {
    x.to_device(&Device::Cpu)?.to_dtype(DType::F64)?.contiguous()
}

pub fn values(x: &Tensor) -> Result<Vec<f64>> {
    exact(x)?.flatten_all()?.to_vec1()
}

/// A relative error: one rounding to a narrow float, or some roundings of a wide one.
pub fn tolerance(dtype: DType) -> f64 {
    match dtype {
        DType::BF16 => 1.0 / 250.0,
        DType::F16 => 1.0 / 2000.0,
        DType::F32 => 4e-6,
        DType::F64 => 1e-14,
        _ => 0.0,
    }
}

/// The error is relative to the expected value, or to `least` where that is larger.
#[track_caller]
pub fn assert_near(found: &Tensor, expected: &Tensor, least: f64) {
    assert_within(found, expected, |expected| tolerance(found.dtype()) * expected.abs().max(least));
}

#[track_caller]
pub fn assert_same(found: &Tensor, expected: &Tensor) {
    assert_within(found, expected, |_| 0.0);
}

#[track_caller]
fn assert_within(found: &Tensor, expected: &Tensor, allowed: impl Fn(f64) -> f64) {
    assert_eq!(found.dims(), expected.dims());
    for (at, (x, y)) in values(found).unwrap().into_iter().zip(values(expected).unwrap()).enumerate() {
        let agrees = x == y || (x - y).abs() <= allowed(y) || (x.is_nan() && y.is_nan());
        assert!(
            agrees,
            "element {at} of {:?} {:?} on {:?} is {x}, not {y}",
            found.dtype(),
            found.dims(),
            found.device()
        );
    }
}
