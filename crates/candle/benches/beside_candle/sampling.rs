//! Sampling from Llama 3's vocabulary. Every contender brings its tokens to the host, as `LogitsProcessor` must.

use anyhow::{Result, ensure};
use candle_core::DType::{BF16, F32};
use candle_core::Tensor;
use candle_transformers::generation::{LogitsProcessor, Sampling};
use redop_candle::Sampler;

use crate::timing::{Bench, Contender, wide};

const VOCABULARY: usize = 128_256;
const TEMPERATURE: f64 = 0.8;

pub fn add_cases(bench: &mut Bench) {
    let (temperature, k, p) = (TEMPERATURE, 50, 0.9);
    let ways = [
        ("greedy", Sampling::ArgMax, (0.0, VOCABULARY, 1.0)),
        ("temperature", Sampling::All { temperature }, (temperature, VOCABULARY, 1.0)),
        ("top-k", Sampling::TopK { k, temperature }, (temperature, k, 1.0)),
        ("top-p", Sampling::TopP { p, temperature }, (temperature, VOCABULARY, p)),
        ("top-k and top-p", Sampling::TopKThenTopP { k, p, temperature }, (temperature, k, p)),
    ];
    for (way, sampling, (temperature, k, p)) in ways {
        for (dtype, rows) in [(F32, 1), (BF16, 8)] {
            let sampling = sampling.clone();
            bench.case(&format!("sample, {way}"), dtype, &[rows, VOCABULARY], move |case| {
                let logits = case.input()?;
                let mut ours = Sampler::new(1).with_temperature(temperature)?.with_top_k(k)?.with_top_p(p)?;
                let most = if temperature == 0.0 { 1 } else { k };
                check_kept(&logits, &ours.sample(&logits)?.to_vec1()?, most, p)?;

                let mut theirs = LogitsProcessor::from_sampling(1, sampling.clone());
                let mut ours = || ours.sample(&logits)?.to_vec1::<u32>().map(drop);
                let mut theirs = || (0..rows).try_for_each(|row| theirs.sample(&logits.get(row)?).map(drop));
                // These two stay on the device and take a batch, but have no top-k or top-p.
                let mut gumbel = || {
                    candle_nn::sampling::gumbel_softmax(&logits, temperature, 1)?.to_vec1::<u32>().map(drop)
                };
                let mut argmax = || logits.argmax(1)?.to_vec1::<u32>().map(drop);
                let mut contenders: Vec<Contender> =
                    vec![("redop", &mut ours), ("LogitsProcessor", &mut theirs)];
                match sampling {
                    Sampling::ArgMax => contenders.push(("argmax", &mut argmax)),
                    Sampling::All { .. } => contenders.push(("gumbel_softmax", &mut gumbel)),
                    _ => {}
                }
                case.time(&mut contenders)
            });
        }
    }
}

/// Fails unless the tokens that beat each drawn one are fewer than `k`, and have less probability than `p`.
fn check_kept(logits: &Tensor, tokens: &[u32], k: usize, p: f64) -> Result<()> {
    let weight = |logit: &f32| (f64::from(*logit) / TEMPERATURE).exp();
    for (row, &token) in wide(logits)?.to_vec2::<f32>()?.iter().zip(tokens) {
        let better = || row.iter().filter(|&&logit| logit > row[token as usize]);
        let share = better().map(weight).sum::<f64>() / row.iter().map(weight).sum::<f64>();
        ensure!(better().count() < k && share < p + 1e-5, "the token {token} should not have been kept");
    }
    Ok(())
}
