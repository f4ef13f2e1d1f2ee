//! A communicator's settings.

use std::fmt;
use std::time::Duration;

use crate::Error;

/// How a collective moves its data. `docs/collectives.md` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Algorithm {
    /// Each rank pushes its elements, with flags, to its peers. It has no barrier.
    LowLatency,
    /// Each rank loads its part from all peers.
    PeerLoads,
    /// The NVLink switch reduces as it loads.
    Multicast,
    /// Partial results go round a ring. It needs a commutative operator.
    Ring(Protocol),
    /// Partial results go up a tree, and results come down. It is for `all_reduce`.
    Tree(Protocol),
}

/// How a ring or a tree knows that data has arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Protocol {
    /// A fence and a count.
    Simple,
    /// A flag in every 8 bytes.
    LL,
    /// A flag in every 128 bytes. It needs NVLink, or one GPU.
    LL128,
}

impl Algorithm {
    /// Every algorithm.
    pub const ALL: &[Self] = &[
        Self::LowLatency,
        Self::PeerLoads,
        Self::Multicast,
        Self::Ring(Protocol::Simple),
        Self::Ring(Protocol::LL),
        Self::Ring(Protocol::LL128),
        Self::Tree(Protocol::Simple),
        Self::Tree(Protocol::LL),
        Self::Tree(Protocol::LL128),
    ];

    pub(crate) fn protocol(self) -> Option<Protocol> {
        match self {
            Self::Ring(protocol) | Self::Tree(protocol) => Some(protocol),
            _ => None,
        }
    }
}

/// A short name, such as `peer-loads` or `ring-LL128`.
impl fmt::Display for Algorithm {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&match self {
            Self::LowLatency => "low-latency".into(),
            Self::PeerLoads => "peer-loads".into(),
            Self::Multicast => "multicast".into(),
            Self::Ring(protocol) => format!("ring-{protocol:?}"),
            Self::Tree(protocol) => format!("tree-{protocol:?}"),
        })
    }
}

/// Settings that all ranks share.
///
/// ```
/// let config = redop_collectives::Config::default().with_timeout(std::time::Duration::from_secs(5));
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Config {
    pub(crate) timeout: Duration,
    pub(crate) algorithm: Option<Algorithm>,
    pub(crate) ring: Option<Vec<usize>>,
    pub(crate) max_blocks: Option<u32>,
    pub(crate) memory_bytes: u64,
    pub(crate) counts: bool,
    pub(crate) allows_varying_sums: bool,
    pub(crate) allows_nccl_arithmetic: bool,
    pub(crate) testing: Testing,
}

/// Makes states that would otherwise need other hardware, or billions of calls.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct Testing {
    pub first_step: u64,
    pub first_call: u32,
    pub imitates_switch: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(60),
            algorithm: None,
            ring: None,
            max_blocks: None,
            memory_bytes: 64 << 20,
            counts: false,
            allows_varying_sums: false,
            allows_nccl_arithmetic: false,
            testing: Testing::default(),
        }
    }
}

impl Config {
    /// How long a rank waits for another before the call fails. The default is 60 seconds. It must allow for
    /// a slow rank's other work, and for compiling.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Forces an algorithm on `reduce_scatter`, `all_gather` and `all_reduce`. A call that it cannot serve
    /// is an error.
    pub fn with_algorithm(self, algorithm: Algorithm) -> Self {
        Self { algorithm: Some(algorithm), ..self }
    }

    /// The ranks in the order that a ring passes through them. The default is ascending.
    pub fn with_ring(self, ranks: &[usize]) -> Self {
        Self { ring: Some(ranks.into()), ..self }
    }

    /// The most blocks in a rank's kernel, from 1 to 128. The default is 32, or 64 if all ranks share a GPU.
    /// It is lowered so that ranks on one GPU all fit at once.
    pub fn with_max_blocks(self, blocks: u32) -> Self {
        Self { max_blocks: Some(blocks), ..self }
    }

    /// The staging and FIFO memory of each rank, from 8 MiB to 1 GiB. The default is 64 MiB.
    pub fn with_memory_bytes(self, memory_bytes: u64) -> Self {
        Self { memory_bytes, ..self }
    }

    /// Compiles in what [`Communicator::counters`](crate::Communicator::counters) reads. It slows kernels.
    pub fn with_counters(self, counts: bool) -> Self {
        Self { counts, ..self }
    }

    /// Allows floating-point sums by the multicast switch, whose last bits can vary from call to call.
    pub fn with_varying_sums(self, allows_varying_sums: bool) -> Self {
        Self { allows_varying_sums, ..self }
    }

    /// Between machines, hands a call to NCCL's own collective where that means the same: a sum of `f32` or `f64`
    /// under `Order::Fastest`, or a sum, minimum or maximum of wide integers, on contiguous arrays.
    pub fn with_nccl_arithmetic(self, allows_nccl_arithmetic: bool) -> Self {
        Self { allows_nccl_arithmetic, ..self }
    }

    /// What processes must have alike. Each may have its own timeout and counters.
    pub(crate) fn agreed_part(&self) -> String {
        let Self { algorithm, ring, max_blocks, memory_bytes, allows_nccl_arithmetic, .. } = self;
        format!(
            "algorithm {algorithm:?}, ring {ring:?}, max_blocks {max_blocks:?}, memory_bytes {memory_bytes}, nccl_arithmetic {allows_nccl_arithmetic}"
        )
    }

    pub(crate) fn check(&self, ranks: usize, most: usize) -> Result<(), Error> {
        let refuse = |setting, value: &dyn fmt::Debug, allowed| {
            Err(Error::BadConfig { setting, value: format!("{value:?}"), allowed })
        };
        match self {
            _ if !(1..=most).contains(&ranks) => {
                refuse("the number of ranks", &ranks, "from 1 to 16 in one process, or to 4096 in all")
            }
            Self { timeout, .. }
                if !(Duration::from_millis(1)..=Duration::from_secs(1 << 30)).contains(timeout) =>
            {
                refuse("the timeout", timeout, "from a millisecond to 2^30 seconds")
            }
            Self { max_blocks: Some(blocks @ (0 | 129..)), .. } => {
                refuse("max_blocks", blocks, "from 1 to 128")
            }
            Self { memory_bytes: bytes, .. } if !(8 << 20..=1 << 30).contains(bytes) => {
                refuse("memory_bytes", bytes, "from 8 MiB to 1 GiB")
            }
            Self { ring: Some(ring), .. }
                if ring.len() != ranks || (0..ranks).any(|rank| !ring.contains(&rank)) =>
            {
                refuse("the ring", ring, "a list of every rank, once each")
            }
            _ => Ok(()),
        }
    }
}
