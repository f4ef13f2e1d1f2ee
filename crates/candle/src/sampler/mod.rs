//! Choosing tokens from logits, without leaving their device.
//!
//! A draw is a race: each token that is kept gets random noise added to its logit, and the highest score wins. That
//! gives each its softmax probability, with no total and in one pass.

mod noise;
mod nucleus;
mod race;

use candle_core::{D, Error, Result, Tensor, bail};

use crate::element::with_type;
use crate::place::Place;
use crate::results::fill;
use noise::Noise;
use race::Race;

/// Draws tokens from logits, on the logits' device.
///
/// Logits are divided by the temperature. Then top-k keeps some tokens, top-p keeps some of those, and one is drawn in
/// proportion to its probability. The same seed, settings and calls give the same tokens on the same device.
///
/// ```
/// use candle_core::{Device, Tensor};
///
/// let logits = Tensor::new(&[0.5f32, 4.0, -1.0, 3.5], &Device::Cpu)?;
/// let mut sampler = redop_candle::Sampler::new(42).with_temperature(0.8)?.with_top_k(2)?;
/// assert!(matches!(sampler.sample(&logits)?.to_scalar::<u32>()?, 1 | 3));
/// # Ok::<(), candle_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Sampler {
    seed: u64,
    calls: u64,
    temperature: f32,
    top_k: usize,
    top_p: f32,
}

impl Sampler {
    /// Returns a sampler that draws from all tokens, at temperature 1.
    pub fn new(seed: u64) -> Self {
        Self { seed, calls: 0, temperature: 1.0, top_k: usize::MAX, top_p: 1.0 }
    }

    /// Returns the sampler with this temperature. At 0 it is greedy: it takes the first of the greatest logits.
    ///
    /// It fails unless the temperature is from 0 to 10^30.
    pub fn with_temperature(self, temperature: f64) -> Result<Self> {
        // A higher one could make the noise overflow.
        if !(0.0..=1e30).contains(&temperature) {
            bail!("sample: the temperature is {temperature}, but must be from 0 to 1e30");
        }
        Ok(Self { temperature: temperature as f32, ..self })
    }

    /// Returns the sampler keeping only the `k` greatest logits, or all if there are fewer. The first of equals wins.
    ///
    /// It fails if `k` is 0.
    pub fn with_top_k(self, k: usize) -> Result<Self> {
        if k == 0 {
            bail!("sample: top-k is 0, but must keep at least one token");
        }
        Ok(Self { top_k: k, ..self })
    }

    /// Returns the sampler keeping only the fewest most likely tokens whose probabilities add up to `p`.
    ///
    /// After top-k, the probabilities are those among the `k` tokens, as in Hugging Face's `transformers`. Where top-k
    /// drops no token, those that tie with the last one kept are kept too.
    ///
    /// It fails unless `p` is above 0, and at most 1.
    pub fn with_top_p(self, p: f64) -> Result<Self> {
        if !(p > 0.0 && p <= 1.0) {
            bail!("sample: top-p is {p}, but must be above 0 and at most 1");
        }
        Ok(Self { top_p: (p as f32).max(f32::MIN_POSITIVE), ..self })
    }

    /// Returns a token for each row along the last dimension, as `u32`, with that dimension left out of the shape.
    /// Rows are drawn independently, and a GPU is not waited for.
    ///
    /// A logit of -inf is never drawn while its row has a finite one. A row that has a NaN, or nothing but -inf, still
    /// gives one of its tokens, and no error.
    ///
    /// It fails unless `logits` holds a float of 16 bits or more and has a last dimension that is not empty, and with
    /// the [common errors](crate#errors).
    pub fn sample(&mut self, logits: &Tensor) -> Result<Tensor> {
        if logits.dim(D::Minus1)? == 0 {
            return Err(Error::EmptyTensor { op: "sample" }.bt());
        }
        let logits = &logits.detach();
        let (place, rows) = (Place::of(logits, "sample")?, &logits.dims()[..logits.rank() - 1]);
        let Self { seed, calls, temperature, top_k, top_p } = *self;
        let race = Race { device: &place.device, noise: Noise::new(seed, calls), temperature, top_k, top_p };
        let tokens = with_type!(floats, "sample", logits.dtype(), |T| {
            place
                .read::<T, _>(logits, |logits| fill::<u32>(&place, rows, |tokens| race.queue(logits, tokens)))
        })?;
        self.calls += 1;
        Ok(tokens)
    }
}
