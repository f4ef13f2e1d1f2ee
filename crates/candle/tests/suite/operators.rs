//! Any operator, in each kind of call.

use candle_core::{D, DType, Device, Result, Tensor};
use redop::closure;
use redop::ops::{ArgMax, Count, Max, Min, Sum};
use redop::prelude::*;
use redop_candle::{Scan, TensorExt};

use crate::support::{assert_near, assert_same, cases, devices, exact, random};

/// Appends a digit. It is not commutative, so it shows the elements' order.
#[reduction_op(identity = (0, 1), exact)]
fn append(left: (i64, i64), right: (i64, i64)) -> (i64, i64) {
    (left.0.wrapping_mul(right.1).wrapping_add(right.0), left.1.wrapping_mul(right.1))
}

#[test]
fn reductions_agree_with_candle_in_every_layout() -> Result<()> {
    for (x, copy) in cases(1, DType::F32)? {
        assert_near(&x.reduce::<f32, _>(&Sum, D::Minus1)?, &copy.sum(D::Minus1)?, 10.0);
        assert_near(&x.reduce_keepdim::<f32, _>(&Sum, (2, 0))?, &copy.sum_keepdim((2, 0))?, 50.0);
    }
    Ok(())
}

#[test]
fn tuples_counts_and_indices_become_tensors() -> Result<()> {
    for (x, copy) in cases(2, DType::BF16)? {
        let (least, (most, place), count) = x.reduce::<half::bf16, _>(&(Min, ArgMax, Count), 1)?;
        assert_eq!([most.dtype(), place.dtype(), count.dtype()], [DType::BF16, DType::U32, DType::I64]);
        assert!(most.device().same_device(x.device()));
        assert_same(&least, &copy.min(1)?);
        assert_same(&most, &copy.max(1)?);
        assert_same(&place, &copy.argmax(1)?);
        assert_same(&count, &copy.ones_like()?.sum(1)?);
    }
    Ok(())
}

#[test]
fn scans_keep_the_order_and_run_either_way() -> Result<()> {
    let digits = Append.map_input(closure!(|digit: u8| (i64::from(digit), 10i64)));
    for device in devices()? {
        let x = Tensor::new(&[[1u8, 4], [2, 5], [3, 6]], &device)?.t()?;
        let (numbers, _) = x.scan::<u8, _>(&digits, D::Minus1, Scan::inclusive())?;
        assert_eq!(numbers.to_vec2::<i64>()?, [[1, 12, 123], [4, 45, 456]]);
        let (numbers, _) = x.scan::<u8, _>(&digits, 1, Scan::exclusive().reversed())?;
        assert_eq!(numbers.to_vec2::<i64>()?, [[32, 3, 0], [65, 6, 0]]);
    }
    Ok(())
}

#[test]
fn a_map_sees_its_rows_result() -> Result<()> {
    let below_peak = closure!(|x: f32, peak: f32| f64::from(peak) - f64::from(x));
    for (x, copy) in cases(3, DType::F32)? {
        let expected = copy.max_keepdim(1)?.broadcast_sub(&copy)?;
        assert_same(&x.reduce_then_map::<f32, _, _>(&Max, 1, &below_peak)?, &expected);
    }
    Ok(())
}

#[test]
fn sums_by_key_agree_with_index_add() -> Result<()> {
    let (rows, mut rng) = (random(4, (12, 300), DType::F32)?, fastrand::Rng::with_seed(4));
    let keys = Tensor::from_iter((0..300).map(|_| rng.u32(..6)), &Device::Cpu)?;
    let expected =
        Tensor::zeros((7, 12), DType::F64, &Device::Cpu)?.index_add(&keys, &exact(&rows.t()?)?, 0)?;
    for device in devices()? {
        for dtype in [DType::U8, DType::U32, DType::I32, DType::I64] {
            let (x, keys) = (rows.to_device(&device)?.t()?, keys.to_dtype(dtype)?.to_device(&device)?);
            assert_near(&x.reduce_by_key::<f32, _>(&Sum, &keys, 7)?, &expected, 20.0);
        }
    }
    Ok(())
}

#[test]
fn scalars_and_empty_tensors_work() -> Result<()> {
    for device in devices()? {
        assert_eq!(Tensor::new(3f32, &device)?.reduce::<f32, _>(&Sum, ())?.to_scalar::<f32>()?, 3.0);
        let empty = random(5, (2, 4), DType::F32)?.to_device(&device)?.narrow(1, 0, 0)?;
        assert_eq!(empty.reduce::<f32, _>(&Sum, 1)?.to_vec1::<f32>()?, [0.0, 0.0]);
        assert_eq!(empty.reduce::<f32, _>(&Sum, 0)?.dims(), [0]);
        assert_eq!(redop_candle::softmax(&empty, 1)?.dims(), [2, 0]);
    }
    Ok(())
}
