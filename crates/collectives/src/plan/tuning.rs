//! Every number that plans were tuned by, in a table for each architecture.

use serde::{Deserialize, Serialize};

/// Kernels are compiled for blocks of up to this many threads.
pub const MAX_THREADS: u64 = 512;

/// The slowest link between any two ranks. They are in the order of speed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[allow(clippy::enum_variant_names, reason = "NVLink is a name")]
pub enum Link {
    OneGpu,
    NvLink,
    Pcie,
}

impl Link {
    /// That can all map each other's memory. Without a switch CUDA gives a GPU eight peers, and only a switch gives
    /// NVLink between every pair of more.
    pub fn most_gpus(self) -> usize {
        if self == Self::Pcie { 9 } else { usize::MAX }
    }
}

/// What a rank tells the others of its GPU.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Hardware {
    pub architecture: u32,
    pub multiprocessors: u32,
    /// Whether a test has asked for [`SCALED_DOWN`].
    pub is_scaled_down: bool,
}

#[derive(Debug, PartialEq)]
pub struct Tuning {
    /// In a block. A greeting needs 128.
    pub threads: u64,
    /// In a rank's kernel, unless the user says.
    pub blocks: u32,
    /// The same if all ranks share a GPU.
    pub blocks_on_one_gpu: u32,
    /// The most that a pack takes as elements, accumulators or results.
    pub max_pack_bytes: u64,
    pub regions: Regions,

    /// The most packs that the low-latency algorithm pushes to a peer between barriers, if memory allows.
    pub max_pushed_packs: u64,

    /// What a thread loads from all peers before it uses any.
    pub peer_bytes_in_flight: u64,
    pub max_peer_unroll: u64,
    /// What each block should have to load, over all peers, before another is started.
    pub least_bytes_per_block: u64,
    /// The most packs of a part that a block stages between barriers, if memory allows.
    pub max_staged_packs: u64,
    /// The most that a GPU's ranks stage between barriers, so that it is still in L2 when it is read.
    pub staged_bytes: u64,
    /// The packs that a thread asks the switch for at once.
    pub switch_unroll: u64,
    /// The packs that it gathers at once, for each most bytes in a pack. It takes larger ones singly.
    pub gather_unrolls: [(u64, u64); 2],

    /// What a thread of a ring or a tree holds of a slice.
    pub slice_bytes: u64,
    /// The same under LL, whose flags take as many registers again.
    pub ll_slice_bytes: u64,
    /// The rows, of a pack for each lane, that each block should have before another is started.
    pub least_rows_per_block: u64,

    /// In a block of a kernel that involves no peer.
    pub solo_threads: u64,
    pub copies_per_thread: u64,
    /// Between machines, the window of each team that a rank is in.
    pub team_bytes: u64,
    /// The most elements of a part that cross the network at once, if memory allows.
    pub max_stretch: u64,

    /// Its bandwidths are shared by all ranks. What is stored is also loaded again, from the same memory.
    pub one_gpu: Speeds,
    pub nvlink: Speeds,
    pub pcie: Speeds,
    /// How much faster the switch reduces than a rank stores.
    pub switch_gain: f64,
}

/// The sixteenths of a window that each kind of line has.
#[derive(Debug, PartialEq)]
pub struct Regions {
    pub low_latency: u64,
    pub ll: u64,
    pub ll128: u64,
}

/// In microseconds, and bytes a microsecond.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Speeds {
    /// From a store to its being seen by a poll.
    pub latency: f64,
    pub fence: f64,
    /// What one rank can store to its peers.
    pub stores: f64,
    /// What it can load from them.
    pub loads: f64,
}

/// The speeds are estimates. The choices that they lead to have been timed only with ranks on one H100.
const HOPPER: Tuning = Tuning {
    threads: MAX_THREADS,
    blocks: 32,
    blocks_on_one_gpu: 64,
    max_pack_bytes: 128,
    regions: Regions { low_latency: 2, ll: 3, ll128: 5 },
    max_pushed_packs: u64::MAX,
    peer_bytes_in_flight: 128,
    max_peer_unroll: 8,
    least_bytes_per_block: 16 << 10,
    max_staged_packs: u64::MAX,
    staged_bytes: 16 << 20,
    switch_unroll: 4,
    gather_unrolls: [(16, 8), (64, 2)],
    slice_bytes: 128,
    ll_slice_bytes: 32,
    least_rows_per_block: 4,
    solo_threads: 128,
    copies_per_thread: 4,
    team_bytes: 8 << 20,
    max_stretch: u64::MAX,
    one_gpu: Speeds { latency: 1.0, fence: 1.5, stores: 1.6e6, loads: 2.8e6 },
    nvlink: Speeds { latency: 1.5, fence: 2.0, stores: 3.5e5, loads: 3.3e5 },
    pcie: Speeds { latency: 3.0, fence: 4.0, stores: 2.0e4, loads: 1.0e4 },
    switch_gain: 1.3,
};

/// Oldest first. A GPU takes the last that is not newer than it, or else the first.
static BY_ARCHITECTURE: [(u32, Tuning); 1] = [(90, HOPPER)];

/// For tests: a few thousand elements take several blocks and rounds, and go round every FIFO.
static SCALED_DOWN: Tuning = Tuning {
    threads: 128,
    max_pushed_packs: 320,
    least_bytes_per_block: 512,
    max_staged_packs: 160,
    slice_bytes: 32,
    least_rows_per_block: 1,
    solo_threads: 32,
    max_stretch: 1024,
    one_gpu: HOPPER.one_gpu.slowed(),
    nvlink: HOPPER.nvlink.slowed(),
    pcie: HOPPER.pcie.slowed(),
    ..HOPPER
};

impl Speeds {
    /// So that short messages get the algorithms of long ones.
    const fn slowed(self) -> Self {
        self.shared_by(128.0)
    }

    const fn shared_by(self, users: f64) -> Self {
        Self { stores: self.stores / users, loads: self.loads / users, ..self }
    }
}

impl Tuning {
    /// Ranks must all plan alike, so they take the table of the oldest GPU among them.
    pub fn agreed(gpus: impl Iterator<Item = Hardware> + Clone) -> &'static Self {
        if gpus.clone().any(|gpu| gpu.is_scaled_down) {
            return &SCALED_DOWN;
        }
        Self::of(gpus.map(|gpu| gpu.architecture).min().unwrap_or(0))
    }

    pub fn of(architecture: u32) -> &'static Self {
        let table = BY_ARCHITECTURE.iter().rfind(|(oldest, _)| *oldest <= architecture);
        &table.unwrap_or(&BY_ARCHITECTURE[0]).1
    }

    /// For each of `ranks` ranks.
    pub fn speeds(&self, link: Link, ranks: u64) -> Speeds {
        match link {
            Link::OneGpu => self.one_gpu.shared_by(ranks as f64),
            Link::NvLink => self.nvlink,
            Link::Pcie => self.pcie,
        }
    }
}
