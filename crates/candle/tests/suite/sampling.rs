//! The sampler's tokens, beside the probabilities that sorting gives.

use std::collections::BTreeSet;

use candle_core::{D, DType, Device, Result, Tensor, Var};
use redop_candle::Sampler;

use crate::support::{FLOATS, assert_same, cases, devices, random, values};

#[derive(Clone, Copy, Debug)]
struct Settings {
    temperature: f64,
    top_k: usize,
    top_p: f64,
}

/// One for each way that the sampler runs.
const SETTINGS: [Settings; 4] = [
    Settings { temperature: 1.7, top_k: usize::MAX, top_p: 1.0 },
    Settings { temperature: 0.8, top_k: 5, top_p: 1.0 },
    Settings { temperature: 2.0, top_k: usize::MAX, top_p: 0.7 },
    Settings { temperature: 1.3, top_k: 8, top_p: 0.6 },
];

impl Settings {
    fn sampler(self, seed: u64) -> Result<Sampler> {
        Sampler::new(seed).with_temperature(self.temperature)?.with_top_k(self.top_k)?.with_top_p(self.top_p)
    }

    fn probabilities(self, logits: &[f64]) -> Vec<f64> {
        let weight = |token: usize| (logits[token] / self.temperature).exp();
        let mut ranked: Vec<usize> = (0..logits.len()).collect();
        ranked.sort_by(|&a, &b| logits[b].total_cmp(&logits[a]));
        ranked.truncate(self.top_k);
        let enough = self.top_p * ranked.iter().map(|&token| weight(token)).sum::<f64>();

        let (mut weights, mut kept, mut least) = (vec![0.0; logits.len()], 0.0, f64::NAN);
        for token in ranked {
            if kept >= enough && (self.top_k < logits.len() || logits[token] != least) {
                break;
            }
            (weights[token], least) = (weight(token), logits[token]);
            kept += weight(token);
        }
        weights.iter().map(|weight| weight / kept).collect()
    }
}

/// Each token's count must be within 5 standard deviations, so a token that is not kept is never drawn.
#[track_caller]
fn assert_drawn_from(tokens: &[u32], probabilities: &[f64], settings: Settings) {
    let mut counts = vec![0.0; probabilities.len()];
    tokens.iter().for_each(|&token| counts[token as usize] += 1.0);
    for (token, (count, probability)) in counts.into_iter().zip(probabilities).enumerate() {
        let expected = tokens.len() as f64 * probability;
        let allowed = if expected > 0.0 { 5.0 * (expected * (1.0 - probability)).sqrt() + 2.0 } else { 0.0 };
        assert!(
            (count - expected).abs() <= allowed,
            "{settings:?}: token {token} came {count} times, not {expected}"
        );
    }
}

#[test]
fn rows_follow_their_own_distributions() -> Result<()> {
    const DRAWS: usize = 3000;
    for dtype in FLOATS {
        // Below zero too, where a float's bits run backwards.
        let rows = Tensor::stack(&[random(1, 16, dtype)?, (random(2, 16, dtype)? - 9.0)?], 0)?;
        for device in devices()? {
            let logits = rows.to_device(&device)?.unsqueeze(1)?.broadcast_as((2, DRAWS, 16))?;
            for settings in SETTINGS {
                let tokens = settings.sampler(7)?.sample(&logits)?.to_vec2::<u32>()?;
                for (row, tokens) in tokens.iter().enumerate() {
                    assert_drawn_from(tokens, &settings.probabilities(&values(&rows.get(row)?)?), settings);
                }
            }
        }
    }
    Ok(())
}

#[test]
fn calls_on_one_row_follow_its_distribution() -> Result<()> {
    let row = random(3, 16, DType::F32)?;
    for device in devices()? {
        let logits = row.to_device(&device)?;
        for settings in SETTINGS {
            let mut sampler = settings.sampler(8)?;
            let tokens =
                (0..300).map(|_| sampler.sample(&logits)?.to_scalar()).collect::<Result<Vec<u32>>>()?;
            assert_drawn_from(&tokens, &settings.probabilities(&values(&row)?), settings);
        }
    }
    Ok(())
}

/// Half of the probability is spread over many tokens, each of which wins only by the noise's far tail.
#[test]
fn a_long_row_gives_its_tail_its_share() -> Result<()> {
    let mut row = vec![0f32; 20_001];
    row[12_345] = 20_000f32.ln();
    for device in devices()? {
        let logits = Tensor::new(&row[..], &device)?.broadcast_left(200)?;
        let tokens = Sampler::new(9).sample(&logits)?.to_vec1::<u32>()?;
        let peaks = tokens.iter().filter(|&&token| token == 12_345).count();
        assert!((70..=130).contains(&peaks), "{peaks}");
        let nucleus = Sampler::new(9).with_top_p(0.49)?.sample(&logits.narrow(0, 0, 8)?)?;
        assert_eq!(nucleus.to_vec1::<u32>()?, [12_345; 8]);
    }
    Ok(())
}

#[test]
fn top_p_tells_neighbouring_floats_apart_and_keeps_ties() -> Result<()> {
    for device in devices()? {
        let drawn = |row: &[f32], p| -> Result<Vec<u32>> {
            let logits = Tensor::new(row, &device)?.broadcast_left(200)?;
            let tokens = Sampler::new(1).with_top_p(p)?.sample(&logits)?.to_vec1::<u32>()?;
            Ok(BTreeSet::from_iter(tokens).into_iter().collect())
        };
        assert_eq!(drawn(&[1.0, 1f32.next_up(), 1f32.next_down(), -5.0], 0.5)?, [0, 1]);
        assert_eq!(drawn(&[0.0, -0.0, 0.0, -5.0], 0.5)?, [0, 1, 2]);
        assert_eq!(drawn(&[1.0, 3.0, 2.0, -5.0], 1e-300)?, [1]);
    }
    Ok(())
}

#[test]
fn greedy_sampling_is_argmax() -> Result<()> {
    for (x, copy) in cases(4, DType::BF16)? {
        assert_same(&Sampler::new(0).with_temperature(0.0)?.sample(&x)?, &copy.argmax(D::Minus1)?);
        assert_same(&Sampler::new(0).with_top_k(1)?.sample(&x)?, &copy.argmax(D::Minus1)?);
    }
    let trained = Var::new(&[1f32, 3.0, 2.0], &Device::Cpu)?;
    assert_eq!(Sampler::new(0).with_temperature(0.0)?.sample(&trained)?.to_scalar::<u32>()?, 1);
    Ok(())
}

#[test]
fn a_seed_repeats_its_tokens() -> Result<()> {
    for device in devices()? {
        let logits = random(5, (64, 16), DType::F32)?.to_device(&device)?;
        for settings in SETTINGS {
            let first_call = |seed| settings.sampler(seed)?.sample(&logits)?.to_vec1::<u32>();
            assert_eq!(first_call(1)?, first_call(1)?);
            assert_ne!(first_call(1)?, first_call(2)?);
        }
    }
    Ok(())
}

#[test]
fn masked_tokens_are_not_drawn_and_broken_rows_give_a_token() -> Result<()> {
    let mut rows = [[f32::NEG_INFINITY; 16], [1.0; 16], [f32::NEG_INFINITY; 16], [-f32::NAN; 16]];
    (rows[0][3], rows[1][5]) = (-100.0, f32::INFINITY);
    for device in devices()? {
        for settings in SETTINGS {
            let tokens = settings.sampler(1)?.sample(&Tensor::new(&rows, &device)?)?.to_vec1::<u32>()?;
            assert_eq!(tokens[..2], [3, 5], "{settings:?}");
            assert!(tokens.iter().all(|&token| token < 16), "{settings:?}");
        }
    }
    Ok(())
}
