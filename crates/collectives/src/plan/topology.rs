//! What the ranks agree on when a communicator is made.

use std::ops::Range;

use crate::{Algorithm, Config, Error, PerRank, Protocol};

/// As in `window.cuh`.
pub const MAX_BLOCKS: u64 = 128;
/// The start of a window, which has its flags and mailboxes.
const CONTROL_BYTES: u64 = 512 << 10;

/// The slowest link between any two ranks. They are in the order of speed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[allow(clippy::enum_variant_names, reason = "NVLink is a name")]
pub enum Link {
    OneGpu,
    NvLink,
    Pcie,
}

/// Where a rank is.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub gpu: usize,
    pub multiprocessors: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Topology {
    pub ring: PerRank<usize>,
    pub link: Link,
    pub max_blocks: u64,
    pub memory_bytes: u64,
    pub has_switch: bool,
    pub allows_varying_sums: bool,
}

impl Topology {
    /// A block may take a whole multiprocessor, and all must run at once. The most crowded GPU sets the limit.
    pub fn new(places: &[Place], link: Link, has_switch: bool, config: &Config) -> Result<Self, Error> {
        let mut max_blocks = config.max_blocks.unwrap_or(if link == Link::OneGpu { 64 } else { 32 });
        for &Place { gpu, multiprocessors } in places {
            let ranks = places.iter().filter(|place| place.gpu == gpu).count();
            max_blocks = max_blocks.min(multiprocessors / ranks as u32);
            if max_blocks == 0 {
                return Err(Error::TooManyOnOneGpu { gpu, ranks, multiprocessors });
            }
        }
        Ok(Self { link, has_switch, max_blocks: max_blocks.into(), ..Self::nominal(places.len(), config) })
    }

    /// For CPU ranks, which plan only so that they refuse what GPUs would.
    pub fn nominal(ranks: usize, config: &Config) -> Self {
        Self {
            ring: config
                .ring
                .as_ref()
                .map_or_else(|| (0..ranks).collect(), |ring| ring.iter().copied().collect()),
            link: Link::OneGpu,
            max_blocks: 8,
            memory_bytes: config.memory_bytes,
            has_switch: false,
            allows_varying_sums: config.allows_varying_sums,
        }
    }

    pub fn ranks(&self) -> u64 {
        self.ring.len() as u64
    }

    /// Each kind of flagged line has memory of its own, so that another's payload cannot pass for a flag.
    pub fn region(&self, algorithm: Algorithm) -> Range<u64> {
        let sixteenths = match (algorithm, algorithm.protocol()) {
            (Algorithm::LowLatency, _) => 0..2,
            (_, Some(Protocol::LL)) => 2..5,
            (_, Some(Protocol::LL128)) => 5..10,
            _ => 10..16,
        };
        let at = |sixteenth: u64| {
            CONTROL_BYTES + (self.memory_bytes - CONTROL_BYTES) / 16 / 4096 * 4096 * sixteenth
        };
        at(sixteenths.start)..at(sixteenths.end)
    }
}
