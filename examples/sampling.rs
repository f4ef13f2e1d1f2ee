//! Top-k and top-p sampling of a batch of logits. Every call is queued, so only the chosen tokens leave the device.

use redop::closure;
use redop::ops::{ArgMax, Indexed, LogSumExp, Min, Sum};
use redop::prelude::*;
use redop_runtime::{Buffer, Device, Error, Narrow, Scan, View};

struct Sampler {
    temperature: f32,
    top_k: usize,
    top_p: f32,
}

impl Sampler {
    /// A token for each row of the logits, given a uniform random number for each.
    fn sample(
        &self,
        device: &Device,
        logits: View<f32>,
        uniforms: &Buffer<f32>,
    ) -> Result<Buffer<u32>, Error> {
        let &Self { temperature, top_k, top_p } = self;
        let (rows, shape) = (uniforms.len(), [uniforms.len(), top_k]);
        let (mut best, mut tokens) = (device.zeros(rows * top_k)?, device.zeros::<u32>(rows * top_k)?);
        device.top_k_into(logits, 1, top_k, (&mut best, Narrow(&mut tokens)))?;

        let scaled = LogSumExp.map_input(closure!(|logit: f32| logit / temperature));
        let share = closure!(|logit: f32, total: f32| (logit / temperature - total).exp());
        let shares = device.reduce_then_map(&scaled, best.view(&shape)?, &[1], &share)?;
        let running = device.scan_axis(&Sum, shares.view(&shape)?, 1, Scan::inclusive())?;

        // The fewest tokens whose shares reach `top_p` are kept. Rounding may leave them all short of it.
        let enough = Min.filter_input(closure!(|sum: f32| sum >= top_p));
        let kept = device.reduce_axes(&enough, running.view(&shape)?, &[1])?;
        let draws =
            device.map(&closure!(|uniform: f32, kept: f32| uniform * kept.min(1.0)), (uniforms, &kept))?;

        // `ArgMax` gives the first of equals: here, the first token whose running share passes the draw.
        let passes = ArgMax.map_input(closure!(|sum: f32, draw: f32| sum > draw));
        let pairs = (running.view(&shape)?, draws.view(&[rows, 1])?.broadcast_to(&shape)?);
        let (places, tokens) = (device.reduce_axes(&passes, pairs, &[1])?, tokens.table());
        let token =
            closure!(|place: Indexed<bool>, row: u64| tokens[row as usize * top_k + place.index as usize]);
        device.map(&token, (&places, View::counting(&[rows])?))
    }

    /// The same for one row, by sorting it.
    fn sample_by_sorting(&self, logits: &[f32], uniform: f32) -> u32 {
        let mut ranked: Vec<(u32, f64)> =
            (0..).zip(logits.iter().map(|&x| f64::from(x / self.temperature).exp())).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked.truncate(self.top_k);
        let (total, mut sum) = (ranked.iter().map(|(_, weight)| weight).sum::<f64>(), 0.0);
        for (_, weight) in &mut ranked {
            sum += *weight / total;
            *weight = sum;
        }
        let kept = ranked.iter().find(|(_, sum)| *sum >= self.top_p.into()).map_or(1.0, |(_, sum)| *sum);
        ranked
            .iter()
            .find(|(_, sum)| *sum > f64::from(uniform) * kept)
            .map_or(ranked[0].0, |(token, _)| *token)
    }
}

fn main() -> Result<(), Error> {
    let (device, [batch, vocabulary]) = (Device::best()?, [8, 32_000]);
    let logits: Vec<f32> =
        (0..batch * vocabulary).map(|at| -((at as f32 * 0.731).sin().abs() + 1e-6).ln()).collect();
    let uniforms: Vec<f32> = (0..batch).map(|row| (row as f32 + 0.6) / batch as f32).collect();
    let sampler = Sampler { temperature: 0.8, top_k: 50, top_p: 0.9 };

    let on_device = device.upload(&logits)?;
    let tokens = sampler
        .sample(&device, on_device.view(&[batch, vocabulary])?, &device.upload(&uniforms)?)?
        .to_vec()?;

    let rows = logits.chunks(vocabulary).zip(uniforms);
    assert_eq!(
        tokens,
        rows.map(|(row, uniform)| sampler.sample_by_sorting(row, uniform)).collect::<Vec<_>>()
    );
    println!("on {device}: the tokens are {tokens:?}, as sorting gives them");
    Ok(())
}
