//! Softmax, the RMS norm and running sums.

use candle_core::DType::{BF16, F32};
use candle_core::{D, Tensor};
use candle_nn::ops;
use redop_candle::{cumsum, rms_norm, softmax};

use crate::timing::{Bench, check, wide};

pub fn add_cases(bench: &mut Bench) {
    // Attention scores for one token and for a prompt, and then logits.
    let scores: [(_, &[usize]); 5] = [
        (F32, &[32, 2048]),
        (F32, &[32, 1024, 1024]),
        (BF16, &[32, 1024, 1024]),
        (F32, &[1, 128_256]),
        (BF16, &[64, 128_256]),
    ];
    for (dtype, shape) in scores {
        bench.case("softmax", dtype, shape, move |case| {
            let x = case.input()?;
            check(&softmax(&x, D::Minus1)?, &ops::softmax_last_dim(&wide(&x)?)?)?;
            case.time(&mut [
                ("redop", &mut || softmax(&x, D::Minus1).map(drop)),
                ("softmax_last_dim", &mut || ops::softmax_last_dim(&x).map(drop)),
            ])
        });
    }

    for (dtype, shape) in [(BF16, [1, 4096]), (BF16, [64, 4096]), (BF16, [4096, 4096]), (F32, [4096, 4096])] {
        bench.case("RMS norm", dtype, &shape, move |case| {
            let (x, weight) = (case.input()?, case.random(&shape[1..])?);
            check(&rms_norm(&x, &weight, 1e-5)?, &ops::rms_norm(&wide(&x)?, &wide(&weight)?, 1e-5)?)?;
            case.time(&mut [
                ("redop", &mut || rms_norm(&x, &weight, 1e-5).map(drop)),
                ("rms_norm", &mut || ops::rms_norm(&x, &weight, 1e-5).map(drop)),
            ])
        });
    }

    // candle multiplies by a square matrix as long as a row, so it cannot take a whole vocabulary.
    for (dtype, shape) in [(F32, [1, 64]), (F32, [1, 4096]), (BF16, [512, 4096])] {
        bench.case("cumsum", dtype, &shape, move |case| {
            let x = case.input()?;
            let mut sums = wide(&x)?.to_vec2::<f32>()?;
            for row in &mut sums {
                (1..row.len()).for_each(|at| row[at] += row[at - 1]);
            }
            check(&cumsum(&x, 1)?, &Tensor::new(sums, &case.device)?)?;
            case.time(&mut [
                ("redop", &mut || cumsum(&x, 1).map(drop)),
                ("cumsum", &mut || x.cumsum(1).map(drop)),
            ])
        });
    }
}
