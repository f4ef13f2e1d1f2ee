//! Linear recurrences as scans: a state-space layer over [batch, time, channels], and discounted returns.

use redop::prelude::*;
use redop_runtime::{Device, Error, Scan};

/// The last `h` of `h = a * h + b`, from zero, over pairs `(a, b)`. Two steps in a row are one such step.
#[derive(Clone, Copy, DeviceValue)]
pub struct Recurrence;

#[reduction_op]
impl<T: Scalar> Reduction<(T, T)> for Recurrence {
    type Acc = (f32, f32);
    type Out = T;

    fn identity(&self) -> (f32, f32) {
        (1.0, 0.0)
    }

    fn lift(&self, (a, b): (T, T), _index: u64) -> (f32, f32) {
        (a.to_f32(), b.to_f32())
    }

    fn combine(&self, first: (f32, f32), second: (f32, f32)) -> (f32, f32) {
        (first.0 * second.0, second.0 * first.1 + second.1)
    }

    fn finish(&self, all: (f32, f32), _count: u64) -> T {
        all.1.convert()
    }
}

fn wave(len: usize, step: f32) -> Vec<f32> {
    (0..len).map(|i| (i as f32 * step).sin()).collect()
}

/// Each channel has its own state, which decays by its own rate. Time comes in two chunks.
fn state_space_layer(device: &Device) -> Result<(), Error> {
    let shape @ [batch, time, channels] = [4, 600, 24];
    let (rates, inputs) = (wave(channels, 0.1), wave(batch * time * channels, 0.37));
    let (decay, x) = (device.upload(&rates)?, device.upload(&inputs)?);
    let mut states = device.zeros::<f32>(inputs.len())?;

    let mut carries = None;
    for times in [0..250, 250..time] {
        let chunk = x.view(&shape)?.narrow(1, times.clone())?;
        let steps = (decay.slice(..)?.broadcast_to(chunk.shape())?, chunk);
        let output = states.view_mut(&shape)?.narrow(1, times)?;
        let from =
            carries.as_ref().map(|carries: &redop_runtime::Buffer<_>| carries.slice(..)).transpose()?;
        let mut last = device.zeros(batch * channels)?;
        device.scan_axis_from(&Recurrence, steps, 1, Scan::inclusive(), from, output, &mut last)?;
        carries = Some(last);
    }

    let mut expected = vec![0.0; batch * channels];
    for (at, found) in states.to_vec()?.into_iter().enumerate() {
        let h = &mut expected[at / (time * channels) * channels + at % channels];
        *h = f64::from(rates[at % channels]) * *h + f64::from(inputs[at]);
        assert!((f64::from(found) - *h).abs() < 1e-3);
    }
    println!("on {device}: the states of {shape:?} agree with a loop");
    Ok(())
}

/// A step's return is its reward and the discounted return of the next, up to the end of its episode.
fn discounted_returns(device: &Device) -> Result<(), Error> {
    let (rewards, episodes, discount) = (wave(5000, 0.11), [0u32, 1, 200, 200, 4321, 5000], 0.99f32);
    let (of_steps, of_all) = (device.upload(&rewards)?, device.upload(&[discount])?);
    let steps = (of_all.slice(..)?.broadcast_to(&[rewards.len()])?, &of_steps);
    let returns = device
        .scan_segments(&Recurrence, steps, &device.upload(&episodes)?, Scan::inclusive().reversed())?
        .to_vec()?;

    for ends in episodes.windows(2) {
        let mut expected = 0.0;
        for step in (ends[0] as usize..ends[1] as usize).rev() {
            expected = f64::from(discount) * expected + f64::from(rewards[step]);
            assert!((f64::from(returns[step]) - expected).abs() < 1e-3);
        }
    }
    println!("on {device}: the returns of {} episodes agree with a loop", episodes.len() - 1);
    Ok(())
}

fn main() -> Result<(), Error> {
    let device = Device::best()?;
    state_space_layer(&device)?;
    discounted_returns(&device)
}
