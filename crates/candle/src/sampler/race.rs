//! The calls that draw a token from each row, for each mix of settings.

use redop::closure;
use redop::ops::{ArgMax, Indexed, Max, Sum};
use redop::prelude::*;
use redop_runtime::{Device, Discard, Error, Narrow, Scan, View, ViewMut};

use super::noise::Noise;
use super::nucleus::{self, Nucleus, for_each_token, rank_of, weight_of};
use crate::place::PerDim;

/// One call of a sampler.
#[derive(Clone, Copy)]
pub struct Race<'a> {
    pub device: &'a Device,
    pub noise: Noise,
    pub temperature: f32,
    pub top_k: usize,
    pub top_p: f32,
}

/// A score with its token, as one integer, so that `Max` finds the winner. Its lower half is the token.
#[device_fn]
fn entry(score: f32, token: u64) -> u64 {
    u64::from(rank_of(score)) << 32 | u64::from(token as u32)
}

impl Race<'_> {
    /// Rows are along the last axis, which is not empty.
    pub fn queue<T: Scalar>(self, logits: View<T>, tokens: ViewMut<u32>) -> Result<(), Error> {
        let last = logits.shape().len() - 1;
        if self.temperature == 0.0 || self.top_k == 1 {
            self.device.reduce_axes_into(&ArgMax, logits, &[last], (Discard, Narrow(tokens)))
        } else if self.top_k < logits.shape()[last] {
            let best = self.device.top_k(&logits, last, self.top_k)?;
            let shape: PerDim<usize> = logits.shape()[..last].iter().copied().chain([self.top_k]).collect();
            match self.top_p < 1.0 {
                true => self.among_nucleus_of_best(best.view(&shape)?, last, tokens),
                false => self.among_best(best.view(&shape)?, last, tokens),
            }
        } else if self.top_p < 1.0 {
            self.among_nucleus(logits, last, tokens)
        } else {
            self.among_all(logits, last, tokens)
        }
    }

    fn among_all<T: Scalar>(self, logits: View<T>, axis: usize, tokens: ViewMut<u32>) -> Result<(), Error> {
        let Self { device, noise, temperature, .. } = self;
        let score = closure!(|logit: T, position: u64| logit.to_f32() + temperature * noise.gumbel(position));
        let input = (&logits, View::counting(logits.shape())?);
        device.reduce_axes_into(&ArgMax.map_input(score), input, &[axis], (Discard, Narrow(tokens)))
    }

    fn among_nucleus<T: Scalar>(
        self,
        logits: View<T>,
        axis: usize,
        tokens: ViewMut<u32>,
    ) -> Result<(), Error> {
        let Self { device, noise, temperature, top_p, .. } = self;
        let nuclei = nucleus::find(device, &logits, temperature, top_p)?;
        let score = closure!(|logit: T, position: u64, nucleus: Nucleus| {
            let is_kept = rank_of(logit.to_f32()) >= nucleus.floor;
            if is_kept { logit.to_f32() + temperature * noise.gumbel(position) } else { f32::NEG_INFINITY }
        });
        let input = (&logits, View::counting(logits.shape())?, for_each_token(&nuclei, logits.shape())?);
        device.reduce_axes_into(&ArgMax.map_input(score), input, &[axis], (Discard, Narrow(tokens)))
    }

    fn among_best<T: Scalar>(
        self,
        best: View<Indexed<T>>,
        axis: usize,
        tokens: ViewMut<u32>,
    ) -> Result<(), Error> {
        let Self { device, noise, temperature, .. } = self;
        let enter = closure!(|token: Indexed<T>, position: u64| {
            entry(token.value.to_f32() + temperature * noise.gumbel(position), token.index)
        });
        let input = (&best, View::counting(best.shape())?);
        device.reduce_axes_into(&Max.map_input(enter).cast::<u32>(), input, &[axis], tokens)
    }

    /// The tokens are sorted, so each is kept unless those before it weigh enough.
    fn among_nucleus_of_best<T: Scalar>(
        self,
        best: View<Indexed<T>>,
        axis: usize,
        tokens: ViewMut<u32>,
    ) -> Result<(), Error> {
        let Self { device, noise, temperature, top_p, .. } = self;
        let shape = best.shape();
        let weigh = closure!(|token: Indexed<T>, first: Indexed<T>| {
            weight_of(token.value.to_f32(), first.value.to_f32(), temperature)
        });
        // From the last token back, so that a row's first sum is its total.
        let first = best.narrow(axis, ..1)?.broadcast_to(shape)?;
        let tails =
            device.scan_axis(&Sum.map_input(weigh), (&best, first), axis, Scan::inclusive().reversed())?;
        let tails = tails.view(shape)?;
        let totals = tails.narrow(axis, ..1)?.broadcast_to(shape)?;

        let enter = closure!(|token: Indexed<T>, position: u64, tail: f32, total: f32| {
            let score = token.value.to_f32() + temperature * noise.gumbel(position);
            entry(if total - tail >= top_p * total { f32::NEG_INFINITY } else { score }, token.index)
        });
        let input = (&best, View::counting(shape)?, tails, totals);
        device.reduce_axes_into(&Max.map_input(enter).cast::<u32>(), input, &[axis], tokens)
    }
}
