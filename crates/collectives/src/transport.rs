//! What a communicator's ranks are, and what joins them.

use std::fmt;

/// How a communicator's ranks reach each other. It is chosen when they join, and prints as one line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Transport {
    /// Threads of one process, on the CPU.
    CpuThreads,
    /// Threads of one process, whose GPUs map each other's memory.
    GpuThreads,
    /// Processes of one machine, whose GPUs map each other's memory.
    Processes,
    /// NCCL, between groups of such processes.
    #[non_exhaustive]
    Network {
        /// The groups. There is usually one for each machine.
        islands: usize,
        /// NCCL's version.
        nccl: String,
    },
    /// Processes on the CPU, which swap their elements through files.
    CpuProcesses,
}

impl Transport {
    /// Whether all ranks are in this process.
    pub(crate) fn is_threads(&self) -> bool {
        matches!(self, Self::CpuThreads | Self::GpuThreads)
    }
}

impl fmt::Display for Transport {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::CpuThreads => formatter.write_str("threads on the CPU"),
            Self::CpuProcesses => formatter.write_str("processes on the CPU"),
            Self::GpuThreads => formatter.write_str("threads that share GPU memory"),
            Self::Processes => formatter.write_str("processes that share GPU memory"),
            Self::Network { islands, nccl } => {
                write!(formatter, "NCCL {nccl} between {islands} islands of processes that share GPU memory")
            }
        }
    }
}
