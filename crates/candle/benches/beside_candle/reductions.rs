//! Reductions, sums by key, top-k and medians.

use candle_core::DType::{BF16, F32};
use candle_core::{D, Tensor};
use half::bf16;
use redop::ops::{ArgMax, Indexed, Max, Sum};
use redop::prelude::*;
use redop_candle::TensorExt;

use crate::timing::{Bench, check, wide};

pub fn add_cases(bench: &mut Bench) {
    along_a_dimension(bench);
    by_key(bench);
    ranks(bench);
}

fn along_a_dimension(bench: &mut Bench) {
    for (call, shape, dim) in
        [("sum", [1, 4096], 1), ("sum", [4096, 4096], 1), ("sum of columns", [4096, 4096], 0)]
    {
        bench.case(call, BF16, &shape, move |case| {
            let x = case.input()?;
            let sum = || x.reduce::<bf16, _>(&Sum.cast::<bf16>(), dim);
            check(&sum()?, &wide(&x)?.sum(dim)?)?;
            case.time(&mut [("redop", &mut || sum().map(drop)), ("sum", &mut || x.sum(dim).map(drop))])
        });
    }
    for shape in [[32, 2048], [32_768, 1024]] {
        bench.case("max", F32, &shape, move |case| {
            let x = case.input()?;
            let max = || x.reduce::<f32, _>(&Max, D::Minus1);
            check(&max()?, &x.max(D::Minus1)?)?;
            case.time(&mut [("redop", &mut || max().map(drop)), ("max", &mut || x.max(D::Minus1).map(drop))])
        });
    }
    let index = ArgMax.map_output(redop::closure!(|best: Indexed<f32>| best.index as u32));
    for shape in [[1, 128_256], [64, 128_256]] {
        bench.case("argmax", F32, &shape, move |case| {
            let x = case.input()?;
            let argmax = || x.reduce_keepdim::<f32, _>(&index, 1);
            check(&x.gather(&argmax()?, 1)?, &x.max_keepdim(1)?)?;
            case.time(&mut [
                ("redop", &mut || argmax().map(drop)),
                ("argmax", &mut || x.argmax_keepdim(1).map(drop)),
            ])
        });
    }
}

/// Experts' outputs are added up for each token, and tokens are pooled for each sentence.
fn by_key(bench: &mut Bench) {
    for (rows, groups) in [(64, 8), (8192, 1024), (8192, 32)] {
        bench.case(&format!("sum by {groups} keys"), F32, &[rows, 4096], move |case| {
            let (x, mut rng) = (case.input()?, fastrand::Rng::with_seed(1));
            let keys = Tensor::from_iter((0..rows).map(|_| rng.u32(..groups as u32)), &case.device)?;
            let zeros = Tensor::zeros((groups, 4096), F32, &case.device)?;
            let sum = || x.reduce_by_key::<f32, _>(&Sum, &keys, groups);
            check(&sum()?, &zeros.index_add(&keys, &x, 0)?)?;
            case.time(&mut [
                ("redop", &mut || sum().map(drop)),
                ("index_add", &mut || zeros.index_add(&keys, &x, 0).map(drop)),
            ])
        });
    }
}

/// candle sorts a row in shared memory, so it cannot take a whole vocabulary.
fn ranks(bench: &mut Bench) {
    for (shape, k) in [([1, 128], 8), ([4096, 128], 8), ([1, 8192], 50), ([64, 8192], 50)] {
        bench.case(&format!("top {k}"), F32, &shape, move |case| {
            let x = case.input()?;
            let by_sorting = || x.gather(&x.arg_sort_last_dim(false)?.narrow(1, 0, k)?.contiguous()?, 1);
            check(&x.top_k(k, 1)?.0, &by_sorting()?)?;
            case.time(&mut [
                ("redop", &mut || x.top_k(k, 1).map(drop)),
                ("arg_sort and gather", &mut || by_sorting().map(drop)),
                ("sort_last_dim", &mut || x.sort_last_dim(false).map(drop)),
            ])
        });
    }
    for shape in [[1, 4095], [512, 4095]] {
        bench.case("median", F32, &shape, move |case| {
            let x = case.input()?;
            let by_sorting = || x.sort_last_dim(true)?.0.narrow(1, 2047, 1);
            check(&x.quantiles(&[0.5], 1)?, &by_sorting()?)?;
            case.time(&mut [
                ("redop", &mut || x.quantiles(&[0.5], 1).map(drop)),
                ("sort_last_dim", &mut || by_sorting().map(drop)),
            ])
        });
    }
}
