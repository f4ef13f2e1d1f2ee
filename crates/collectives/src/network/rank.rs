//! One rank of a communicator between machines: setting it up, and starting a call.

use redop::{DeviceValue, Reduction};
use redop_runtime::__private::{Access, Allocation, Grouping, Operator};

use super::job::{Job, Operators, Plain};
use super::nccl::Transfer;
use super::peers::Peers;
use super::routes::Routes;
use super::stages::Staging;
use super::steps::{Crew, Steps, Workshop};
use super::teams::{Schedule, Teams};
use super::{arithmetic, nccl, pipeline};
use crate::config::Config;
use crate::error::Error;
use crate::gpu::SoloRunner;
use crate::gpu::arguments::CopiedRange;
use crate::operators::{Early, Keep};

pub struct Network {
    // First, so that the wire has stopped before the memory that it uses is freed.
    pub peers: Peers,
    workshop: Workshop,
    /// One for each [`Grouping`].
    schedules: [Schedule; 3],
    staging: Staging,
    allows_nccl_arithmetic: bool,
}

impl Network {
    pub fn new(
        peers: Peers,
        teams: &Teams,
        crews: Vec<Crew>,
        solo: SoloRunner,
        config: &Config,
    ) -> Result<Self, Error> {
        let ranks = peers.group.size;
        let tuning = solo.tuning;
        let list_bytes = ranks * size_of::<CopiedRange>();
        // Ranks must agree on it, though they are in different numbers of teams.
        let windows = (0..ranks).map(|rank| teams.of_rank(rank).len()).max().unwrap_or(0) as u64;
        let staging_bytes =
            config.memory_bytes.saturating_sub(windows * tuning.team_bytes).max(tuning.team_bytes / 2);
        Ok(Self {
            workshop: Workshop {
                list: Allocation::new::<u8>(&peers.stream, list_bytes)?,
                list_bytes,
                solo,
                crews,
            },
            schedules: [Grouping::Any, Grouping::InOrder, Grouping::Pairwise]
                .map(|grouping| Schedule::new(teams, grouping, peers.rank)),
            staging: Staging::new(&peers.stream, staging_bytes, tuning.max_stretch)?,
            allows_nccl_arithmetic: config.allows_nccl_arithmetic,
            peers,
        })
    }

    pub fn version(&self) -> String {
        nccl::Api::get().map(nccl::Api::version).unwrap_or_default()
    }

    /// # Safety
    ///
    /// The job's inputs and outputs must have the operator's types, and fit its lengths.
    pub unsafe fn run<T: DeviceValue, Op: Reduction<T>>(&self, op: &Op, job: &Job) -> Result<(), Error> {
        let early = Early::new(*op, &self.schedules[job.grouping() as usize].team);
        let operators = Operators {
            early: Operator::new::<T, Early<Op>>(&early),
            keep_input: Operator::new::<T, Keep>(&Keep),
            keep_output: Operator::new::<Op::Out, Keep>(&Keep),
        };
        // SAFETY: as the caller promises.
        unsafe { self.run_erased(job, &operators) }
    }

    /// # Safety
    ///
    /// As for [`run`](Self::run), with `operators` made for the job.
    unsafe fn run_erased(&self, job: &Job, operators: &Operators) -> Result<(), Error> {
        if self.peers.stream.is_capturing() {
            return Err(Error::Unsupported { what: "capturing a call between machines in a CUDA graph" });
        }
        self.check_inputs(job)?;
        let plain = job.plain();
        let are_plain = self.peers.agree(job.fingerprint, plain.is_some())?;
        // SAFETY: as the caller promises, and every rank has agreed on the call.
        let outcome = unsafe { self.run_agreed(job, operators, plain.filter(|_| are_plain)) };
        outcome.inspect_err(|error| self.peers.break_off(error))
    }

    /// Waits for the inputs and the operator's tables. What came from a call that failed must not be sent.
    fn check_inputs(&self, job: &Job) -> Result<(), Error> {
        let reads = job.work.call.inputs.iter().map(|part| Access::read(part.memory));
        Ok(self.workshop.solo.queue.submit(&[job.work.operator], reads, |submission| {
            self.peers.stream.synchronize()?;
            submission.faults().settle().map_or(Ok(()), Err)
        })?)
    }

    /// # Safety
    ///
    /// As for [`run_erased`](Self::run_erased), and all ranks have agreed on the job. `plain` is the job's own, and is
    /// given only if every rank's is plain.
    unsafe fn run_agreed(&self, job: &Job, operators: &Operators, plain: Option<Plain>) -> Result<(), Error> {
        if self.allows_nccl_arithmetic
            && let Some(plain) = plain
            && let Some(transfer) = arithmetic::for_job(job, plain)
        {
            // SAFETY: as the caller promises.
            return unsafe { self.run_directly(job, &transfer) };
        }
        let routes = Routes::of(job, self.peers.rank);
        if let Some((routes, plain)) = routes.as_ref().zip(plain) {
            let [sends, receives] =
                &routes.messages(self.peers.rank, plain, job.work.call.operator.input_size as u64);
            // SAFETY: as the caller promises, and the routes are within the arrays.
            return unsafe { self.run_directly(job, &Transfer::Swap { sends, receives }) };
        }
        let schedule = &self.schedules[job.grouping() as usize];
        let stages = self.staging.stages(job, schedule, plain, routes.is_some())?;
        // SAFETY: as the caller promises.
        let mut steps = unsafe { Steps::new(job, operators, schedule, stages, &self.peers, &self.workshop) };
        pipeline::run(&mut steps, routes)
    }

    /// # Safety
    ///
    /// The transfer must use only the job's arrays, and write valid values.
    unsafe fn run_directly(&self, job: &Job, transfer: &Transfer) -> Result<(), Error> {
        self.workshop.solo.queue.submit(&[], job.work.accesses(), |_| {
            self.peers.stream.synchronize()?;
            // SAFETY: as the caller promises, and nothing else that uses the arrays is queued.
            unsafe { self.peers.wire.run(transfer) }
        })
    }
}
