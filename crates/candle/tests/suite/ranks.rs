//! Top-k and quantiles, beside sorting.

use candle_core::{D, DType, Result, Tensor};
use redop_candle::TensorExt;

use crate::support::{assert_near, assert_same, cases, devices, exact, random};

fn sorted(x: &Tensor, dim: usize, rising: bool) -> Result<Tensor> {
    let last = x.rank() - 1;
    x.transpose(dim, last)?.contiguous()?.sort_last_dim(rising)?.0.transpose(dim, last)
}

#[test]
fn top_k_takes_the_place_of_its_dimension() -> Result<()> {
    for (x, copy) in cases(1, DType::F32)? {
        for dim in [0, 2] {
            let (values, indices) = x.top_k(2, dim)?;
            assert_same(&values, &sorted(&copy, dim, false)?.narrow(dim, 0, 2)?);
            assert_same(&values, &copy.gather(&indices.to_device(copy.device())?.contiguous()?, dim)?);
        }
    }
    Ok(())
}

#[test]
fn top_k_of_a_long_row_prefers_the_first_of_equals() -> Result<()> {
    let logits = random(2, 30_000, DType::BF16)?;
    let values = exact(&logits)?.to_vec1::<f64>()?;
    let mut expected: Vec<u32> = (0..30_000).collect();
    expected.sort_by(|&a, &b| values[b as usize].total_cmp(&values[a as usize]));
    for device in devices()? {
        assert_eq!(logits.to_device(&device)?.top_k(50, D::Minus1)?.1.to_vec1::<u32>()?, expected[..50]);
    }
    Ok(())
}

#[test]
fn quantiles_interpolate() -> Result<()> {
    for (x, copy) in cases(3, DType::F16)? {
        let (rising, len) = (sorted(&copy, 1, true)?, x.dim(1)?);
        let middle =
            (rising.narrow(1, (len - 1) / 2, 1)? + rising.narrow(1, len / 2, 1)?)?.affine(0.5, 0.0)?;
        let found = x.quantiles(&[0.5, 0.0], 1)?;
        assert_eq!(found.dtype(), DType::F32);
        assert_near(&found, &Tensor::cat(&[middle, rising.narrow(1, 0, 1)?], 1)?, 0.0);
    }
    for device in devices()? {
        let latencies = Tensor::new(&[40u32, 10, 30, 20], &device)?;
        assert_eq!(latencies.quantiles(&[0.5, 1.0], 0)?.to_vec1::<f64>()?, [25.0, 40.0]);
    }
    Ok(())
}
