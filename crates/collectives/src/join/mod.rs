//! Ranks in separate processes: finding each other, and choosing how to communicate.

mod connect;
mod directory;
mod hello;
mod placement;
mod rounds;

use std::time::Duration;

use redop_runtime::Device;

pub use connect::connect;
pub use directory::Directory;
pub use placement::Placement;
pub use rounds::Rounds;

use crate::{Communicator, Config, Error};

/// How processes swap a few kilobytes while they join. Implement it over MPI or a store of your own, or use
/// [`Directory`].
pub trait Bootstrap {
    /// This process's rank.
    fn rank(&self) -> usize;

    /// The number of processes.
    fn size(&self) -> usize;

    /// Gives every rank's `bytes`, in the order of ranks. Their lengths differ. It fails, with
    /// [`Error::Timeout`] or [`Error::Bootstrap`], rather than wait longer than about `timeout`.
    fn all_gather(&mut self, bytes: &[u8], timeout: Duration) -> Result<Vec<Vec<u8>>, Error>;
}

impl Communicator {
    /// Joins a group with a rank in each process, on that process's GPU. All give the same `config`.
    ///
    /// GPUs that can map each other's memory run redop's kernels directly. Between others NCCL carries the
    /// bytes, which needs the feature `nccl`. [`transport`](Self::transport) says what was chosen.
    pub fn join(
        bootstrap: &mut (impl Bootstrap + ?Sized),
        device: &Device,
        config: Config,
    ) -> Result<Self, Error> {
        let (rank, size, timeout) = (bootstrap.rank(), bootstrap.size(), config.timeout);
        Placement::check(rank, size)?;
        config.check(size, crate::MAX_PROCESSES)?;
        connect(
            &mut Rounds::new(rank, size, &mut |bytes| bootstrap.all_gather(bytes, timeout)),
            device,
            config,
            (0, 0),
        )
    }

    /// [`join`](Self::join) for a process that torchrun, `mpirun` or Slurm started: see [`Placement`]. It takes
    /// the machine's GPUs in turn, and meets in the folder `REDOP_MEET_DIR`, which all machines must share. On
    /// one machine the temporary folder will do, and is the default.
    pub fn from_env(config: Config) -> Result<Self, Error> {
        let placement = Placement::from_env()?;
        let gpus = redop_runtime::inspect::gpus()?.len();
        let device = Device::gpu(placement.local_rank % gpus.max(1))?;
        let parent = std::env::var_os("REDOP_MEET_DIR").filter(|folder| !folder.is_empty());
        let parent = parent.map_or_else(std::env::temp_dir, Into::into);
        Self::join(
            &mut Directory::new(&parent, &placement.job, placement.rank, placement.size)?,
            &device,
            config,
        )
    }
}
