//! What a launcher tells a process.

use crate::error::Error;
use crate::limits::MAX_PROCESSES;

/// A process's place in its job, from the launcher that started it.
///
/// | launcher | rank | size | local rank | job |
/// | --- | --- | --- | --- | --- |
/// | torchrun, or by hand | `RANK` | `WORLD_SIZE` | `LOCAL_RANK` | `TORCHELASTIC_RUN_ID`, `MASTER_ADDR`, `MASTER_PORT` |
/// | Open MPI | `OMPI_COMM_WORLD_RANK` | `OMPI_COMM_WORLD_SIZE` | `OMPI_COMM_WORLD_LOCAL_RANK` | `PMIX_NAMESPACE`, `OMPI_MCA_ess_base_jobid` |
/// | Slurm | `SLURM_PROCID` | `SLURM_NTASKS` | `SLURM_LOCALID` | `SLURM_JOB_ID`, `SLURM_STEP_ID` |
/// | MPICH, Intel MPI | `PMI_RANK` | `PMI_SIZE` | `MPI_LOCALRANKID` | `SLURM_JOB_ID` |
///
/// `REDOP_JOB` also names the job, and is needed if nothing else does.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Placement {
    /// From 0.
    pub rank: usize,
    /// The number of processes.
    pub size: usize,
    /// The rank among those of this machine. It is the rank itself if the launcher does not say.
    pub local_rank: usize,
    /// What tells this job from others that run at the same time.
    pub job: String,
}

/// A launcher that runs inside another comes before it.
const LAUNCHERS: [([&str; 3], &[&str]); 4] = [
    (["RANK", "WORLD_SIZE", "LOCAL_RANK"], &["TORCHELASTIC_RUN_ID", "MASTER_ADDR", "MASTER_PORT"]),
    (
        ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"],
        &["PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid"],
    ),
    (["PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"], &["SLURM_JOB_ID"]),
    (["SLURM_PROCID", "SLURM_NTASKS", "SLURM_LOCALID"], &["SLURM_JOB_ID", "SLURM_STEP_ID"]),
];

fn refusal(cause: String) -> Error {
    Error::Bootstrap { cause }
}

impl Placement {
    /// Returns what the process's environment says. It fails with [`Error::Bootstrap`] if no launcher's variables are
    /// set, a number is missing or out of range, or nothing names the job.
    pub fn from_env() -> Result<Self, Error> {
        Self::read(|name| std::env::var_os(name).map(|value| value.to_string_lossy().into()))
    }

    fn read(variable: impl Fn(&str) -> Option<String>) -> Result<Self, Error> {
        let variable = |name: &str| {
            variable(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
        };
        let number = |name: &str| {
            let text = variable(name).ok_or_else(|| refusal(format!("{name} is not set")))?;
            text.parse::<usize>()
                .map_err(|_| refusal(format!("{name} is {text:?}, which is not a whole number")))
        };
        // `srun` may set the variables of PMI too, but not its local rank.
        let is_in_charge = |[rank, _, local]: &[&str; 3]| {
            variable(rank).is_some()
                && (*rank != "PMI_RANK" || variable(local).is_some() || variable("SLURM_PROCID").is_none())
        };
        let ([rank, size, local], job) = LAUNCHERS.into_iter().find(|launcher| is_in_charge(&launcher.0)).ok_or_else(|| {
            refusal("no launcher has set a rank; use torchrun, mpirun or srun, or set RANK, WORLD_SIZE and REDOP_JOB".into())
        })?;
        let rank = number(rank)?;
        let size = number(size)?;
        Self::check(rank, size)?;
        let names: Vec<_> = job.iter().chain(&["REDOP_JOB"]).filter_map(|name| variable(name)).collect();
        if names.is_empty() {
            return Err(refusal(
                "nothing names this job; set REDOP_JOB to a text that only its processes have".into(),
            ));
        }
        let local_rank = if variable(local).is_some() { number(local)? } else { rank };
        Ok(Self { rank, size, local_rank, job: names.join("/") })
    }

    pub(crate) fn check(rank: usize, size: usize) -> Result<(), Error> {
        if rank < size && size <= MAX_PROCESSES {
            return Ok(());
        }
        Err(refusal(format!(
            "the rank is {rank} of {size}; it must be below the size, and that at most {MAX_PROCESSES}"
        )))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(variables: &str) -> Result<(usize, usize, usize, String), String> {
        let variable = |name: &str| {
            variables.split(' ').find_map(|pair| Some(pair.strip_prefix(name)?.strip_prefix('=')?.into()))
        };
        Placement::read(variable)
            .map(|found| (found.rank, found.size, found.local_rank, found.job))
            .map_err(|error| error.to_string())
    }

    #[test]
    fn the_innermost_launcher_is_believed() {
        let slurm = "SLURM_PROCID=1 SLURM_NTASKS=2 SLURM_LOCALID=0 SLURM_JOB_ID=77 SLURM_STEP_ID=3";
        let cases = [
            ("", (1, 2, 0, "77/3")),
            ("PMI_RANK=1 PMI_SIZE=2", (1, 2, 0, "77/3")),
            ("PMI_RANK=6 PMI_SIZE=8 MPI_LOCALRANKID=2", (6, 8, 2, "77")),
            (
                "RANK=9 WORLD_SIZE=16 LOCAL_RANK=1 TORCHELASTIC_RUN_ID=none MASTER_PORT=29500",
                (9, 16, 1, "none/29500"),
            ),
            (
                "OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_LOCAL_RANK=1 PMIX_NAMESPACE=n",
                (3, 4, 1, "n"),
            ),
            ("RANK=2\r WORLD_SIZE=3 LOCAL_RANK= REDOP_JOB=mine", (2, 3, 2, "mine")),
        ];
        for (variables, (rank, size, local, job)) in cases {
            assert_eq!(read(&format!("{variables} {slurm}")), Ok((rank, size, local, job.into())));
        }
    }

    #[test]
    fn what_is_missing_or_wrong_is_named() {
        let cases = [
            ("", "no launcher"),
            ("RANK=0", "WORLD_SIZE is not set"),
            ("RANK=-1 WORLD_SIZE=2", "RANK is \"-1\""),
            ("RANK=2 WORLD_SIZE=2", "the rank is 2 of 2"),
            ("RANK=0 WORLD_SIZE=2", "set REDOP_JOB"),
        ];
        for (variables, cause) in cases {
            assert!(read(variables).is_err_and(|message| message.contains(cause)), "{variables}");
        }
    }
}
