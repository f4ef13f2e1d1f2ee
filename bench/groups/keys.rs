//! Random keys.

use std::sync::Arc;

use redop_bench::arrays::Arrays;
use redop_bench::random::generate;
use redop_runtime::Device;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spread {
    Uniform,
    /// Key k's share is about proportional to 1 / (k + 1).
    Zipf,
    Sorted,
    /// One key for everything.
    Single,
}

impl Spread {
    pub fn keys(self, device: &Device, len: usize, groups: usize) -> Arc<Arrays<u32>> {
        let key = |random: &mut fastrand::Rng| match self {
            Self::Zipf => ((2 * groups + 1) as f64).powf(random.f64()) / 2.0 - 0.5,
            Self::Uniform => random.usize(..groups) as f64,
            Self::Sorted | Self::Single => 0.0,
        };
        let mut keys = generate::<u32>(4 * len, |random| [key(random), key(random)]);
        if self == Self::Sorted {
            keys.iter_mut().enumerate().for_each(|(at, key)| *key = (at * groups / len) as u32);
        }
        Arrays::new(device, keys)
    }
}
