//! The least logit that top-p keeps, found without sorting.
//!
//! Each pass weighs the tokens above 15 evenly spaced ranks, and so learns 4 more bits of that logit's rank.

use redop::closure;
use redop::math::exp_approx;
use redop::ops::Max;
use redop::prelude::*;
use redop_runtime::{Buffer, Device, Error, View};

use crate::place::PerDim;

const BITS_PER_PASS: u32 = 4;
const STEPS: usize = (1 << BITS_PER_PASS) - 1;

/// An integer that orders as the float does. Zeros of either sign are alike.
#[device_fn]
pub fn rank_of(x: f32) -> u32 {
    let bits = (x + 0.0).to_bits();
    if bits >> 31 == 0 { bits | 1 << 31 } else { !bits }
}

/// A token's probability, as a share of the likeliest token's.
#[device_fn]
pub fn weight_of(logit: f32, peak: f32, temperature: f32) -> f32 {
    exp_approx((logit - peak) / temperature)
}

/// What is known of one row.
#[derive(Clone, Copy, DeviceValue)]
pub struct Nucleus {
    peak: f32,
    /// The tokens of this rank and above weigh enough.
    pub floor: u32,
}

/// Queues finding each row's nucleus. Rows are along the last axis.
pub fn find<T: Scalar>(
    device: &Device,
    logits: &View<T>,
    temperature: f32,
    top_p: f32,
) -> Result<Buffer<Nucleus>, Error> {
    let last = [logits.shape().len() - 1];
    let widest = Max.map_output(closure!(|peak: T| Nucleus { peak: peak.to_f32(), floor: 0 }));
    let mut nuclei = device.reduce_axes(&widest, logits, &last)?;
    // As `f32`s, the narrow floats differ only in their upper 19 bits.
    let unused_bits = if size_of::<T>() == 2 { 12 } else { 0 };
    for shift in (unused_bits..u32::BITS).step_by(BITS_PER_PASS as usize).rev() {
        let input = (logits, for_each_token(&nuclei, logits.shape())?);
        nuclei = device.reduce_axes(&RaiseFloor { temperature, top_p, shift }, input, &last)?;
    }
    Ok(nuclei)
}

/// A value for each row, repeated along the last axis of `shape`.
pub fn for_each_token<'a, T: DeviceValue>(
    rows: &'a Buffer<T>,
    shape: &[usize],
) -> Result<View<'a, T>, Error> {
    let mut column = PerDim::from_slice(shape);
    column[shape.len() - 1] = 1;
    rows.view(&column)?.broadcast_to(shape)
}

/// Raises a row's floor by as many steps as leave enough weight above it.
#[derive(Clone, Copy, DeviceValue)]
struct RaiseFloor {
    temperature: f32,
    top_p: f32,
    /// A step is 2 to this power.
    shift: u32,
}

#[derive(Clone, Copy, DeviceValue)]
struct Weights {
    /// Every element of a row brings the same one.
    nucleus: Nucleus,
    total: f32,
    /// Of the tokens that are at least 1, 2, 3 and so on steps above the floor.
    above: [f32; STEPS],
}

#[reduction_op(commutative)]
impl<T: Scalar> Reduction<(T, Nucleus)> for RaiseFloor {
    type Acc = Weights;
    type Out = Nucleus;

    fn identity(&self) -> Weights {
        Weights { nucleus: Nucleus { peak: f32::NEG_INFINITY, floor: 0 }, total: 0.0, above: [0.0; STEPS] }
    }

    fn lift(&self, (logit, nucleus): (T, Nucleus), _index: u64) -> Weights {
        let weight = weight_of(logit.to_f32(), nucleus.peak, self.temperature);
        let steps = rank_of(logit.to_f32()).saturating_sub(nucleus.floor).wrapping_shr(self.shift);
        let above = std::array::from_fn(|i| if steps > i as u32 { weight } else { 0.0 });
        Weights { nucleus, total: weight, above }
    }

    fn combine(&self, left: Weights, right: Weights) -> Weights {
        let peak = left.nucleus.peak.max(right.nucleus.peak);
        let floor = left.nucleus.floor.max(right.nucleus.floor);
        let above = std::array::from_fn(|i| left.above[i] + right.above[i]);
        Weights { nucleus: Nucleus { peak, floor }, total: left.total + right.total, above }
    }

    fn finish(&self, weights: Weights, _count: u64) -> Nucleus {
        let enough = self.top_p * weights.total;
        let steps = weights.above.iter().filter(|&&weight| weight >= enough).count() as u32;
        Nucleus { floor: weights.nucleus.floor | steps.wrapping_shl(self.shift), ..weights.nucleus }
    }
}
