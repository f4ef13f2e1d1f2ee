//! The calls that join a process to its job.

use redop_runtime::__private::{best_with, gpu_count};
use redop_runtime::Device;

use super::connect::connect;
use super::hello::Choice;
use crate::bootstrap::{Bootstrap, Directory, Placement, Rounds};
use crate::communicator::Communicator;
use crate::config::Config;
use crate::error::Error;
use crate::limits::MAX_PROCESSES;

impl Communicator {
    /// Joins a group with a rank in each process, on that process's device. All give the same `config`.
    ///
    /// GPUs that can map each other's memory run redop's kernels directly. Between others NCCL carries the bytes,
    /// which needs the feature `nccl`. [`transport`](Self::transport) says what was chosen.
    ///
    /// Up to 16 ranks can be on the CPU instead. They swap their elements through the folder that
    /// [`from_env`](Self::from_env) meets in, which is for tests and not for speed.
    ///
    /// It waits for every process, and returns this one's rank. It fails with [`Error::Timeout`] if one does not
    /// come, and with [`Error::BadConfig`], [`Error::Incompatible`], [`Error::DuplicateRank`] or
    /// [`Error::MixedDevices`] if they do not fit together. Where NCCL is needed, it can fail with
    /// [`Error::NeedsNccl`], [`Error::SharedGpu`] or [`Error::Network`]. It passes on the bootstrap's errors and the
    /// device's, and gives [`Error::RankFailed`] for another process's.
    pub fn join(
        bootstrap: &mut (impl Bootstrap + ?Sized),
        device: &Device,
        config: Config,
    ) -> Result<Self, Error> {
        let rank = bootstrap.rank();
        let size = bootstrap.size();
        let timeout = config.timeout;
        Placement::check(rank, size)?;
        config.check(size, MAX_PROCESSES)?;
        let mut gather = |bytes: &[u8]| bootstrap.all_gather(bytes, timeout);
        connect(&mut Rounds::new(rank, size, &mut gather), device, config, Choice::default())
    }

    /// [`join`](Self::join) for a process that torchrun, `mpirun` or Slurm started: see [`Placement`]. It takes the
    /// machine's GPUs in turn, or the CPU where [`Device::best`] would, and meets in the folder `REDOP_MEET_DIR`,
    /// which all machines must share. On one machine the temporary folder will do, and is the default.
    ///
    /// It returns and fails as `join` does. It also fails as [`Placement::from_env`] does, or with [`Error::Runtime`]
    /// if the GPU cannot be opened.
    pub fn from_env(config: Config) -> Result<Self, Error> {
        let placement = Placement::from_env()?;
        let device = best_with(|_| Device::gpu(placement.local_rank % gpu_count()?.max(1)))?;
        let mut directory = Directory::from_env(&placement.job, placement.rank, placement.size)?;
        Self::join(&mut directory, &device, config)
    }
}
