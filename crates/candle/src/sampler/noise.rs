//! Random numbers that are a function of a position, so that any thread can make any of them.

use redop::math::ln;
use redop::prelude::*;

/// The random numbers of one call.
#[derive(Clone, Copy, DeviceValue)]
pub struct Noise {
    seed: u64,
}

/// Output number `position` of the generator SplitMix64.
#[device_fn]
fn split_mix(seed: u64, position: u64) -> u64 {
    let bits = seed.wrapping_add(position.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

impl Noise {
    pub fn new(seed: u64, call: u64) -> Self {
        Self { seed: split_mix(seed, call) }
    }
}

#[device_fn]
impl Noise {
    /// A finite draw from Gumbel's distribution: `-ln(-ln(1 - u))`, for a uniform `u`.
    pub fn gumbel(self, position: u64) -> f32 {
        const BELOW_ONE: f32 = 1.0 - f32::EPSILON / 2.0;
        const STEP: f32 = 1.0 / (1u128 << 64) as f32;
        let uniform = ((split_mix(self.seed, position) | 1) as f32 * STEP).min(BELOW_ONE);
        // An unlikely token wins only when `u` is tiny, and `1 - u` would round that away.
        let exponential = if uniform < 1.0 / 128.0 {
            uniform * (1.0 + uniform * (1.0 / 2.0 + uniform * (1.0 / 3.0)))
        } else {
            -ln(1.0 - uniform)
        };
        -ln(exponential)
    }
}
