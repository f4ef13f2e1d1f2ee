//! A communicator's settings.

use std::fmt;
use std::time::Duration;

use crate::algorithm::Algorithm;
use crate::error::Error;

/// Settings that all ranks share.
///
/// Each method returns the settings with one changed, and cannot fail. A value that is out of range is an
/// [`Error::BadConfig`] when a communicator is made.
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
    pub(crate) allows_multicast: bool,
    pub(crate) allows_peer_access: bool,
    pub(crate) testing: Testing,
}

/// Makes states that would otherwise need other hardware, or billions of calls.
#[derive(Clone, Copy, Debug, Default)]
pub struct Testing {
    /// Where the count of steps starts.
    pub first_step: u64,
    /// Where the count of calls starts.
    pub first_call: u32,
    /// Has peer loads stand in for the multicast instruction.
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
            allows_multicast: true,
            allows_peer_access: true,
            testing: Testing::default(),
        }
    }
}

impl Config {
    /// How long a rank waits for another before the call fails, from a millisecond to 2^30 seconds. The default is 60
    /// seconds. It must allow for a slow rank's other work, and for compiling.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Forces an algorithm on every call but `barrier` and the sharded reductions. A call that it cannot serve fails
    /// with [`Error::Unsuitable`], as all do between machines.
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
    /// under `Order::Fastest`, or a sum, minimum or maximum of wide integers. A rank whose arrays are not contiguous
    /// first copies them whole.
    pub fn with_nccl_arithmetic(self, allows_nccl_arithmetic: bool) -> Self {
        Self { allows_nccl_arithmetic, ..self }
    }

    /// With `false`, the NVLink switch is never used, and none of its few multicast objects is taken.
    pub fn with_multicast(self, allows_multicast: bool) -> Self {
        Self { allows_multicast, ..self }
    }

    /// With `false`, no GPU maps another's memory. Processes on different GPUs then use NCCL, and threads must share
    /// one GPU.
    pub fn with_peer_access(self, allows_peer_access: bool) -> Self {
        Self { allows_peer_access, ..self }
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
