//! Every number that plans were tuned by. The speeds are estimates. The choices that they lead to have been timed
//! only with ranks on one H100.

use super::Link;

pub const THREADS: u64 = 512;
/// The most that a pack takes as elements, accumulators or results.
pub const MAX_PACK_BYTES: u64 = 128;

/// What a thread loads from all peers before it uses any.
pub const PEER_BYTES_IN_FLIGHT: u64 = 128;
/// What each block should have to load, over all peers, before another is started.
pub const LEAST_BYTES_PER_BLOCK: u64 = 16 << 10;
/// What a thread holds of a slice.
pub const SLICE_BYTES: u64 = 128;
/// The same under LL, whose flags take as many registers again.
pub const LL_SLICE_BYTES: u64 = 32;

/// In microseconds, and bytes a microsecond.
pub struct Speeds {
    /// From a store to its being seen by a poll.
    pub latency: f64,
    pub fence: f64,
    /// What one rank can store to its peers.
    pub stores: f64,
    /// What it can load from them.
    pub loads: f64,
}

pub fn speeds(link: Link, ranks: u64) -> Speeds {
    match link {
        // What is stored is also loaded again, from the same memory.
        Link::OneGpu => {
            Speeds { latency: 1.0, fence: 1.5, stores: 1.0e6 / ranks as f64, loads: 2.8e6 / ranks as f64 }
        }
        Link::NvLink => Speeds { latency: 1.5, fence: 2.0, stores: 3.5e5, loads: 3.3e5 },
        Link::Pcie => Speeds { latency: 3.0, fence: 4.0, stores: 2.0e4, loads: 1.0e4 },
    }
}
