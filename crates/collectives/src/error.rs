//! What can go wrong.

use std::time::Duration;

use crate::algorithm::Algorithm;

/// An error from a communicator. Once a collective has failed on any rank, every later one fails on all.
/// The devices stay usable, and a new communicator works.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum Error {
    #[error(transparent)]
    Runtime(#[from] redop_runtime::Error),

    #[error("{setting} is {value}; it must be {allowed}")]
    BadConfig { setting: &'static str, value: String, allowed: &'static str },

    #[error("rank {cpu} is on the CPU and rank {gpu} on a GPU; all must be on one kind of device")]
    MixedDevices { cpu: usize, gpu: usize },

    #[error("{ranks} ranks cannot run at once on GPU {gpu}, which has {multiprocessors} multiprocessors")]
    TooManyOnOneGpu { gpu: usize, ranks: usize, multiprocessors: u32 },

    #[error("GPU {from} cannot map the memory of GPU {to}")]
    NoPeerAccess { from: usize, to: usize },

    #[error(
        "GPU {from} was given access to GPU {to}, but what it copied did not arrive; PCIe access control (ACS) or an IOMMU usually causes this"
    )]
    BrokenPeerAccess { from: usize, to: usize },

    #[error("{gpus} GPUs cannot all map each other's memory; without an NVLink switch at most {most} can")]
    TooManyPeers { gpus: usize, most: usize },

    #[error(
        "ranks {first} and {second} share a GPU, which NCCL refuses; between machines, give each rank a GPU of its own"
    )]
    SharedGpu { first: usize, second: usize },

    #[error("{call}: {len} elements do not divide among {ranks} ranks; pad them, or use `{call}_uneven`")]
    Indivisible { call: &'static str, len: u64, ranks: usize },

    #[error("{call}: the lengths {lengths:?} do not fit; {needed}")]
    WrongLengths { call: &'static str, lengths: Vec<usize>, needed: String },

    #[error("{call}: there is no rank {rank} among {ranks}")]
    NoSuchRank { call: &'static str, rank: usize, ranks: usize },

    #[error("{call}: {algorithm} was forced, but {reason}")]
    Unsuitable { call: &'static str, algorithm: Algorithm, reason: &'static str },

    /// Ranks disagree on a call. `rank` is the first that differs from rank 0.
    #[error("{call}: {difference}")]
    Mismatch { call: &'static str, rank: usize, difference: String },

    #[error("rank {rank} did not take part within {timeout:?}")]
    Timeout { rank: usize, timeout: Duration },

    #[error("rank {rank} aborted the communicator")]
    Aborted { rank: usize },

    #[error("rank {rank} dropped its communicator before this call")]
    Departed { rank: usize },

    #[error("the ranks could not join: {cause}")]
    Bootstrap { cause: String },

    #[error("two processes have rank {rank}")]
    DuplicateRank { rank: usize },

    #[error("rank {rank}'s {what} is {its}, but rank 0's is {first}")]
    Incompatible { rank: usize, what: &'static str, its: String, first: String },

    #[error("these ranks cannot all map each other's memory, so they need NCCL, but {reason}")]
    NeedsNccl { reason: String },

    #[error("NCCL failed: {cause}")]
    Network { cause: String },

    #[error("{what} is not supported")]
    Unsupported { what: &'static str },

    #[error("rank {rank} failed: {cause}")]
    RankFailed { rank: usize, cause: String },
}

impl Error {
    /// The error as other ranks, and later calls, get it.
    pub(crate) fn blamed_on(self, rank: usize) -> Self {
        match self {
            Self::Mismatch { .. }
            | Self::Timeout { .. }
            | Self::Aborted { .. }
            | Self::Departed { .. }
            | Self::Network { .. }
            | Self::RankFailed { .. } => self,
            own => Self::RankFailed { rank, cause: own.to_string() },
        }
    }
}
