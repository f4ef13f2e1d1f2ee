//! Ranks that cannot all map each other's memory. NCCL carries the bytes, and redop's kernels reduce.
//!
//! The host drives each step and waits for it. So nothing is sent until it is known to be good, and every rank
//! learns of a fault in the same call.

mod nccl;
mod pipeline;
mod stages;
mod teams;
#[cfg(test)]
mod tests;
mod wire;

use std::sync::Arc;

use redop_runtime::__private::{Allocation, Stream};

use nccl::{Api, Transfer};
pub use pipeline::Job;
pub use teams::Teams;
use teams::{Freedom, Schedule};
use wire::Wire;

use crate::fingerprint::Fingerprint;
use crate::gpu::{GpuRank, Kernels};
use crate::group::Group;
use crate::plan::Topology;
use crate::{Config, Error};

/// The window of each team that a rank is in. Calls on it are one chunk long.
pub const TEAM_BYTES: u64 = 8 << 20;
/// A fingerprint, whether the rank has failed, and whether its arrays are contiguous.
const WORDS: usize = Fingerprint::WORDS + 2;
const CAUSE_BYTES: usize = 512;

/// This rank within one of its teams.
pub struct Crew {
    pub ranks: Vec<usize>,
    pub gpu: GpuRank,
    pub topology: Topology,
}

pub struct Network {
    // First, so that it has stopped before the memory that it uses is freed.
    wire: Wire,
    rank: usize,
    group: Arc<Group>,
    kernels: Kernels,
    crews: Vec<Crew>,
    schedules: [Schedule; 3],
    /// For chunks.
    staging: Allocation,
    staging_bytes: u64,
    /// For fingerprints, causes and the kernels' tables.
    notes: Allocation,
    allows_nccl_arithmetic: bool,
}

/// Every rank looks for NCCL, and rank 0 makes the id.
pub fn unique_id(rank: usize) -> Result<Vec<u8>, Error> {
    let api = Api::get()?;
    if rank == 0 { api.unique_id() } else { Ok(Vec::new()) }
}

impl Network {
    pub fn open(
        stream: &Arc<Stream>,
        group: &Arc<Group>,
        (rank, id): (usize, &[u8]),
        teams: Teams,
        crews: Vec<Crew>,
        config: &Config,
    ) -> Result<Self, Error> {
        // Ranks must agree on it, though they are in different numbers of teams.
        let windows = (0..group.size).map(|rank| teams.of_rank(rank).len()).max().unwrap_or(0) as u64;
        let staging_bytes = config.memory_bytes.saturating_sub(windows * TEAM_BYTES).max(TEAM_BYTES / 2);
        Ok(Self {
            staging: Allocation::new::<u8>(stream, staging_bytes as usize)?,
            notes: Allocation::new::<u8>(stream, group.size * CAUSE_BYTES)?,
            wire: Wire::open(stream, group, rank, id)?,
            rank,
            group: group.clone(),
            kernels: Kernels::new(stream),
            crews,
            schedules: [Freedom::Any, Freedom::InOrder, Freedom::Pairwise]
                .map(|freedom| Schedule::new(&teams, freedom, rank)),
            staging_bytes,
            allows_nccl_arithmetic: config.allows_nccl_arithmetic,
        })
    }

    pub fn version(&self) -> String {
        Api::get().map(Api::version).unwrap_or_default()
    }

    /// Every rank's value. The rank's own stream is waited for first.
    fn gather<T: Copy + Default, const N: usize>(&self, own: [T; N]) -> Result<Vec<[T; N]>, Error> {
        let (stream, bytes) = (&self.kernels.stream, size_of_val(&own) as u64);
        self.notes.upload(stream, self.rank, &[own])?;
        stream.synchronize()?;
        let to = self.notes.address();
        // SAFETY: the notes have room for a value from each rank, and the stream that also uses them is idle.
        unsafe { self.wire.run(&Transfer::Gather { from: to + self.rank as u64 * bytes, to, bytes }) }?;
        let mut all = Vec::with_capacity(self.group.size);
        self.notes.download(&mut all.spare_capacity_mut()[..self.group.size])?;
        // SAFETY: the download filled them, and any bytes are values of the integers that callers use.
        unsafe { all.set_len(self.group.size) };
        Ok(all)
    }

    /// Fails on every rank if it has on one, or if they disagree. Gives whether every rank's flag is set.
    fn agree(&self, own: Result<(Fingerprint, bool), Error>) -> Result<bool, Error> {
        let mut words = [0; WORDS];
        match &own {
            Ok((fingerprint, flag)) => {
                words = std::array::from_fn(|at| {
                    fingerprint.0.get(at).map_or(u64::from(at == WORDS - 1 && *flag), |&word| word)
                })
            }
            Err(_) => words[WORDS - 2] = 1,
        }
        let all = self.gather(words)?;
        let outcome = match all.iter().position(|words| words[WORDS - 2] != 0) {
            Some(rank) => {
                let mut text =
                    own.as_ref().err().map_or(String::new(), Error::to_string).into_bytes().into_iter();
                let causes =
                    self.gather::<u8, CAUSE_BYTES>(std::array::from_fn(|_| text.next().unwrap_or(0)))?;
                own.and(Err(Error::RankFailed {
                    rank,
                    cause: String::from_utf8_lossy(&causes[rank]).trim_end_matches('\0').into(),
                }))
                .map(|_: (Fingerprint, bool)| ())
            }
            None => Fingerprint::check(
                all.iter().map(|words| Fingerprint(std::array::from_fn(|at| words[at]))).enumerate(),
            ),
        };
        // All know of it now, so there is nobody left to tell.
        outcome.inspect_err(|error| self.group.fail(error.clone().blamed_on(self.rank)))?;
        Ok(all.iter().all(|words| words[WORDS - 1] != 0))
    }

    /// Tells the peers, which are making or will make the call that this rank could not.
    pub fn report(&self, error: &Error) {
        if self.group.check().is_ok() && self.wire.is_sound() {
            let _ = self.agree(Err(error.clone()));
        }
    }
}
