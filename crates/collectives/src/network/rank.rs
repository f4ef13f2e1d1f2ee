//! One rank of a communicator between machines: setting it up, and queueing a call.

use std::sync::Arc;

use redop::{DeviceValue, Reduction};
use redop_runtime::__private::{Grouping, Operator, Submission, Watch};

use super::job::{Job, Operators};
use super::peers::Peers;
use super::routes::Routes;
use super::stages::{Stages, Staging};
use super::steps::Steps;
use super::teams::{Schedule, Teams};
use super::vote::Vote;
use super::workshop::{Crew, Workshop};
use super::{arithmetic, nccl, pipeline};
use crate::config::Config;
use crate::error::Error;
use crate::gpu::{SoloRunner, Watches};
use crate::operators::{Early, Keep};

pub struct Network {
    // First, so that the wire has stopped before the memory that it uses is freed.
    pub peers: Peers,
    watches: Watches,
    workshop: Workshop,
    /// One for each [`Grouping`].
    schedules: [Schedule; 3],
    staging: Staging,
    /// Whether any machine has several of the ranks.
    shares_machines: bool,
    allows_nccl_arithmetic: bool,
}

/// How a call's bytes cross.
enum Way {
    ByNccl(nccl::Arithmetic),
    InStretches(Box<Stages>, Option<Routes>),
}

impl Network {
    pub fn new(
        peers: Peers,
        teams: &Teams,
        crews: Vec<Crew>,
        solo: SoloRunner,
        shares_machines: bool,
        config: &Config,
    ) -> Result<Self, Error> {
        let ranks = peers.group.size;
        let tuning = solo.tuning;
        // Ranks must agree on it, though they are in different numbers of teams.
        let windows = (0..ranks).map(|rank| teams.of_rank(rank).len()).max().unwrap_or(0) as u64;
        let staging_bytes =
            config.memory_bytes.saturating_sub(windows * tuning.team_bytes).max(tuning.team_bytes / 2);
        Ok(Self {
            watches: Watches::new(&peers.wire.line.status),
            workshop: Workshop::new(solo, crews, ranks)?,
            schedules: [Grouping::Any, Grouping::InOrder, Grouping::Pairwise]
                .map(|grouping| Schedule::new(teams, grouping, peers.rank)),
            staging: Staging::new(&peers.wire.stream, staging_bytes, tuning.max_stretch)?,
            shares_machines,
            allows_nccl_arithmetic: config.allows_nccl_arithmetic,
            peers,
        })
    }

    pub fn version(&self) -> String {
        nccl::Api::get().map(nccl::Api::version).unwrap_or_default()
    }

    /// What a vote or the watchdog has found.
    pub fn fault(&self) -> Option<Error> {
        self.watches.status.fault()
    }

    /// Of a word that kernels can read, which is not 0 once a call's results may be junk.
    pub fn failure_address(&self) -> u64 {
        self.watches.status.mark()[0]
    }

    /// Every call so far has ended well, so a later fault says nothing of their outputs.
    pub fn pass(&mut self) {
        self.watches.pass();
    }

    /// # Safety
    ///
    /// The job's inputs and outputs must have the operator's types, and fit its lengths.
    pub unsafe fn run<T: DeviceValue, Op: Reduction<T>>(&self, op: &Op, job: &Job) -> Result<(), Error> {
        let early = Early::new(*op, &self.schedule(job).team);
        let operators = Operators {
            early: Operator::new::<T, Early<Op>>(&early),
            keep_input: Operator::new::<T, Keep>(&Keep),
            keep_output: Operator::new::<Op::Out, Keep>(&Keep),
        };
        // SAFETY: as the caller promises.
        unsafe { self.run_erased(job, &operators) }
    }

    fn schedule(&self, job: &Job) -> &Schedule {
        &self.schedules[job.grouping() as usize]
    }

    /// # Safety
    ///
    /// As for [`run`](Self::run), with `operators` made for the job.
    unsafe fn run_erased(&self, job: &Job, operators: &Operators) -> Result<(), Error> {
        if self.peers.wire.stream.is_capturing() {
            return Err(Error::Unsupported { what: "capturing a call between machines in a CUDA graph" });
        }
        let way = self.way(job)?;
        self.workshop.solo.queue.submit(&[job.work.operator], job.work.accesses(), |submission| {
            let inputs = self.watches_on_inputs(submission)?;
            self.watches.watch(submission);
            // SAFETY: as the caller promises, and the submission has ordered the stream for the arrays.
            unsafe { self.queue(job, operators, way, inputs) }.map_err(|error| self.peers.break_off(error))
        })
    }

    fn way(&self, job: &Job) -> Result<Way, Error> {
        if self.allows_nccl_arithmetic
            && let Some(how) = arithmetic::for_job(job)
        {
            return Ok(Way::ByNccl(how));
        }
        let routes = Routes::of(job, self.peers.rank);
        let stages = self.staging.stages(job, self.schedule(job), routes.is_some())?;
        Ok(Way::InStretches(Box::new(stages), routes))
    }

    /// What came from a call that failed must not pass for good on a peer, so the vote looks at these. It cannot look
    /// at a graph's, for which the host waits and looks.
    fn watches_on_inputs(&self, submission: &mut Submission) -> Result<Vec<Arc<dyn Watch>>, Error> {
        let faults = submission.faults();
        if faults.watches().all(|watch| watch.capture().is_none()) {
            return Ok(faults.watches().cloned().collect());
        }
        self.peers.wire.stream.synchronize()?;
        faults.settle().map_or(Ok(Vec::new()), |fault| Err(fault.into()))
    }

    /// # Safety
    ///
    /// As for [`run_erased`](Self::run_erased). The way must be the job's, and its arrays ready for the rank's stream.
    unsafe fn queue(
        &self,
        job: &Job,
        operators: &Operators,
        way: Way,
        inputs: Vec<Arc<dyn Watch>>,
    ) -> Result<(), Error> {
        let Self { peers, workshop, .. } = self;
        let vote = Vote::Call(job.fingerprint.to_words());
        let needs_closing_vote = self.may_send_junk(job, &way);
        peers.vote(vote.clone(), inputs)?;
        let merges = match way {
            Way::ByNccl(how) => {
                // SAFETY: as the caller promises.
                unsafe { arithmetic::queue(job, how, operators, &peers.wire, workshop) }?;
                Vec::new()
            }
            Way::InStretches(stages, routes) => {
                // SAFETY: as the caller promises.
                let mut steps =
                    unsafe { Steps::new(job, operators, self.schedule(job), *stages, peers, workshop) };
                pipeline::queue(&mut steps, routes)?;
                steps.merges
            }
        };
        if needs_closing_vote {
            peers.vote(vote, merges)?;
        }
        peers.wire.rest()
    }

    /// Whether a rank that gives up after the opening vote may still deliver bytes. It may if its operator panics or
    /// its team's kernel gives up. And an aborted NCCL stops the thread that feeds the network, but not its kernels,
    /// which write to peers on their own machine.
    fn may_send_junk(&self, job: &Job, way: &Way) -> bool {
        let reduces_early = matches!(way, Way::InStretches(stages, _) if stages.reduces_early);
        job.parts.longest > 0 && (job.can_panic || reduces_early || self.shares_machines)
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        if self.peers.wire.stream.synchronize().is_ok() && !self.peers.wire.line.has_failed() {
            // The outputs may be read after the wire has been closed, which counts as a fault.
            self.pass();
            // If this fails the peers' last calls may too, which is all that could be done about it.
            let _ = self.peers.say_farewell();
        }
    }
}
