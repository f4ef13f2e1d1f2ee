//! The steps of a collective over the network. Each takes one stretch from one stage to the next.

use std::ops::Range;
use std::sync::Arc;

use redop_runtime::__private::{Call, Grouping, Layout, Mode, OutputPart, Over, Watch};

use super::job::{Job, Operators, Plain};
use super::nccl::{Message, Transfer};
use super::peers::Peers;
use super::routes::Routes;
use super::stages::Stages;
use super::teams::{Schedule, Turn};
use super::workshop::{Workshop, stage_as_input, stage_as_output};
use crate::error::Error;
use crate::gpu::arguments::{CopiedRange, MergeWork};
use crate::gpu::{CollectiveCall, SoloLaunch, Work};
use crate::plan::{Kind, Plan, Request, Traits, end_to_end};

/// The same elements of every part.
#[derive(Clone, Copy)]
pub struct Stretch {
    /// From the start of a part.
    start: u64,
    /// In the longest part.
    length: u64,
    /// Which of each pair of stages it uses.
    half: usize,
}

pub struct Steps<'a> {
    pub job: &'a Job<'a>,
    pub peers: &'a Peers,
    pub stages: Stages,
    operators: &'a Operators<'a>,
    schedule: &'a Schedule,
    workshop: &'a Workshop,
    /// Of the job's input or output, whichever holds every rank's.
    parts: Vec<Range<u64>>,
    /// The watches on the merges so far, if they can panic.
    pub merges: Vec<Arc<dyn Watch>>,
}

impl<'a> Steps<'a> {
    /// # Safety
    ///
    /// The job's arrays must have its operator's types, and fit its lengths. The operators, the schedule and the stages must have been made for it.
    pub unsafe fn new(
        job: &'a Job<'a>,
        operators: &'a Operators<'a>,
        schedule: &'a Schedule,
        stages: Stages,
        peers: &'a Peers,
        workshop: &'a Workshop,
    ) -> Self {
        let parts = end_to_end(job.parts.lengths.iter().copied()).collect();
        Self { job, peers, stages, operators, schedule, workshop, parts, merges: Vec::new() }
    }

    pub fn stretches(&self) -> impl Iterator<Item = Stretch> + use<> {
        let longest = self.job.parts.longest;
        let chunk = self.stages.chunk;
        let halves = if self.stages.reduces_early { 2 } else { 1 };
        (0..longest.div_ceil(chunk)).map(move |number| {
            let start = number * chunk;
            Stretch { start, length: chunk.min(longest - start), half: number as usize % halves }
        })
    }

    pub fn turn(&self, stretch: Stretch) -> Turn {
        self.schedule.turn(self.peers.rank, &self.parts, &(stretch.start..stretch.start + stretch.length))
    }

    /// From the input to `packed`, in the order of the members that will carry each range.
    pub fn pack(&self, turn: &Turn) -> Result<(), Error> {
        let places = end_to_end(turn.packed.iter().map(|range| range.end - range.start));
        let ranges: Vec<_> = (turn.packed.iter().zip(places))
            .map(|(from, to)| CopiedRange { from: from.start, to: to.start, length: to.end - to.start })
            .collect();
        let total = turn.lengths.iter().sum();
        let packed = stage_as_output(&self.stages.packed, 0, total, self.job.work.call.operator.input_size);
        // SAFETY: a turn packs at most a chunk of each part.
        unsafe { self.workshop.copy(&self.operators.keep_input, self.job.work.call.inputs, &packed, &ranges) }
    }

    /// From `packed` to `partials`, by a reduce-scatter among the team.
    pub fn reduce_in_team(&self, stretch: Stretch, turn: &Turn) -> Result<(), Error> {
        let early = &self.operators.early.info;
        let team = &self.schedule.team;
        let position = team.iter().take_while(|&&member| member != self.peers.rank).count();
        let total = turn.lengths.iter().sum::<u64>() as usize;
        // The vote deals with the input's faults. The kernel would make the host wait if there were many to watch.
        // SAFETY: it is the same stage, on the same stream.
        let unwatched = unsafe { self.stages.packed.part(&self.peers.wire.stream, 0) };
        let packed = stage_as_input(&unwatched, Layout::flat(0, total), early.input_size);
        let partials =
            stage_as_output(&self.stages.partials[stretch.half], 0, turn.lengths[position], early.out_size);
        let call = Call::new(early, self.job.work.call.order, &packed, Over::Everything)?;
        let request = Request {
            kind: Kind::ReduceScatter,
            parts: turn.lengths.iter().copied().collect(),
            operator: Traits::of(early, false),
            is_pairwise: call.grouping() == Grouping::Pairwise,
        };
        let crew = self.workshop.crews.iter().find(|crew| crew.ranks == *team);
        let crew = crew.expect("there is one for each of this rank's teams");
        let collective = CollectiveCall {
            work: &Work::new(&self.operators.early, &call, &partials),
            plan: &Plan::cheapest(&request, &crew.topology),
            fingerprint: self.job.fingerprint,
            blamed: self.job.work.call.operator,
        };
        // SAFETY: the stages hold that many elements and accumulators.
        unsafe { crew.gpu.run(&self.peers.group, &collective) }
    }

    /// Each share that this rank carries, and the rank that it is for. That may be this one.
    fn shares<'t>(&'t self, stretch: Stretch, turn: &'t Turn) -> impl Iterator<Item = Message> + 't {
        let size = self.stages.sent_bytes as u64;
        let stage = match self.stages.reduces_early {
            true => &self.stages.partials[stretch.half],
            false => &self.stages.packed,
        };
        turn.sends.iter().enumerate().map(move |(number, send)| {
            let address = match self.stages.direct_input {
                // A team of one sends every range that it would have packed.
                Some(input) => input + turn.packed[number].start * size,
                None => stage.address() + send.range.start * size,
            };
            Message { peer: send.to, address, bytes: (send.range.end - send.range.start) * size }
        })
    }

    /// From the shares to the `received` of each part's owner. A rank's share of its own part stays where it is.
    pub fn swap(&self, stretch: Stretch, turn: &Turn) -> Transfer {
        let rank = self.peers.rank;
        let bytes = turn.received * self.stages.sent_bytes as u64;
        let first_share = self.stages.received[stretch.half].address();
        let sources = self.schedule.sources.iter().filter(|source| source.rank != rank && bytes > 0);
        Transfer::Swap {
            sends: self.shares(stretch, turn).filter(|share| share.peer != rank).collect(),
            receives: ((0..).zip(sources))
                .map(|(place, source)| Message {
                    peer: source.rank,
                    address: first_share + place * bytes,
                    bytes,
                })
                .collect(),
        }
    }

    /// From this rank's own share and those in `received`, to the output of a reduce-scatter or else to this rank's
    /// place in `gathered`.
    pub fn merge(&mut self, stretch: Stretch, turn: &Turn) -> Result<(), Error> {
        let operator = self.job.work.call.operator;
        let rank = self.peers.rank;
        let length = turn.received;
        let Some(own_share) = self.shares(stretch, turn).find(|share| share.peer == rank) else {
            return Ok(());
        };
        let sources = &self.schedule.sources;
        let work = MergeWork {
            own_share: own_share.address,
            own_place: sources.iter().take_while(|source| source.rank != rank).count() as u64,
            has_failed: self.peers.wire.line.status.mark()[0],
            ..MergeWork::of(self.parts.len() as u64)
        };
        let launch = if self.stages.reduces_early {
            let leaves: Vec<_> = sources.iter().map(|source| source.leaves).collect();
            SoloLaunch::MergeTeams(MergeWork { team_leaves: self.workshop.list(&leaves)?, ..work })
        } else {
            SoloLaunch::MergeRanks(work)
        };

        // The layout counts the rank's own share, so the kernel does not reach its last column.
        let rows = length as usize;
        let layout = Layout::strided(0, &[rows, sources.len()], &[1, rows as isize], rows * sources.len())?;
        let shares = stage_as_input(&self.stages.received[stretch.half], layout, self.stages.sent_bytes);
        let call = Call::new(operator, self.job.work.call.order, &shares, Over::Axes(&[1]))?;
        let outputs = match self.job.kind.gathers() {
            true => {
                stage_as_output(&self.stages.gathered, self.own_place(stretch), length, operator.out_size)
                    .into()
            }
            false => self.outputs_from(stretch.start, stretch),
        };
        // SAFETY: the stage has those shares, and the outputs have that much left.
        let watch =
            unsafe { self.workshop.solo.run(launch, &Work::new(self.job.work.operator, &call, &outputs)) }?;
        self.merges.extend(watch);
        Ok(())
    }

    /// From a gather's input to this rank's place in `gathered`.
    pub fn stage_own_elements(&self, stretch: Stretch) -> Result<(), Error> {
        let bytes = self.job.work.call.operator.out_size;
        let own = stage_as_output(&self.stages.gathered, self.own_place(stretch), stretch.length, bytes);
        let range = CopiedRange { from: stretch.start, to: 0, length: stretch.length };
        // SAFETY: the input is as long as each part, and the stage has a chunk for each rank.
        unsafe { self.workshop.copy(&self.operators.keep_input, self.job.work.call.inputs, &own, &[range]) }
    }

    /// From every rank's place in `gathered` to the output.
    pub fn gather_results(&self, stretch: Stretch) -> Result<(), Error> {
        let size = self.job.work.call.operator.out_size.max(1);
        let to = self.stages.gathered.address();
        let transfer = Transfer::Gather {
            from: to + self.own_place(stretch) * size as u64,
            to,
            bytes: stretch.length * size as u64,
        };
        // SAFETY: the stage has a chunk for each rank.
        unsafe { self.peers.wire.queue(&transfer) }?;

        let ranges: Vec<_> = ((0..).zip(&self.parts))
            .map(|(rank, part)| CopiedRange {
                from: rank * stretch.length,
                to: part.start + stretch.start,
                length: (part.end - part.start).saturating_sub(stretch.start).min(stretch.length),
            })
            .collect();
        let layout = Layout::flat(0, self.parts.len() * stretch.length as usize);
        let gathered = stage_as_input(&self.stages.gathered, layout, size);
        let outputs = self.outputs_from(0, stretch);
        // SAFETY: the ranges are within the stage and the parts.
        unsafe { self.workshop.copy(&self.operators.keep_output, &gathered, &outputs, &ranges) }
    }

    /// From the input across the wire to the output, by way of `packed` and `gathered` unless the arrays are plain.
    pub fn route(&self, routes: &Routes, stretch: Stretch) -> Result<(), Error> {
        let call = self.job.work.call;
        let size = call.operator.input_size;
        let own = routes.within(stretch.start, stretch.length);
        if let Some(plain) = self.job.plain() {
            // SAFETY: the routes are within the arrays.
            return unsafe { self.peers.wire.queue(&own.swap(self.peers.rank, plain, size as u64)) };
        }
        let staged = own.spaced(stretch.length);
        let copied = |from: &[Range<u64>], to: &[Range<u64>]| -> Vec<_> {
            let range = |(from, to): (&Range<u64>, &Range<u64>)| CopiedRange {
                from: from.start,
                to: to.start,
                length: to.end - to.start,
            };
            from.iter().zip(to).map(range).collect()
        };
        let len = self.parts.len() as u64 * stretch.length;
        let keep = &self.operators.keep_input;
        let packed = stage_as_output(&self.stages.packed, 0, len, size);
        // SAFETY: the routes are within the input, and the stage has a chunk for each rank.
        unsafe { self.workshop.copy(keep, call.inputs, &packed, &copied(&own.sent, &staged.sent)) }?;

        let stages = Plain { input: self.stages.packed.address(), output: self.stages.gathered.address() };
        // SAFETY: both stages have a chunk for each rank.
        unsafe { self.peers.wire.queue(&staged.swap(self.peers.rank, stages, size as u64)) }?;
        let gathered = stage_as_input(&self.stages.gathered, Layout::flat(0, len as usize), size);
        // SAFETY: the routes are within the stage and the output.
        unsafe {
            self.workshop.copy(
                keep,
                &gathered,
                &self.outputs_from(0, stretch),
                &copied(&staged.received, &own.received),
            )
        }
    }

    /// In `gathered`, in elements.
    fn own_place(&self, stretch: Stretch) -> u64 {
        self.peers.rank as u64 * stretch.length
    }

    /// The job's outputs without their first `skipped` results. Only the first stretch replaces what they held.
    fn outputs_from(&self, skipped: u64, stretch: Stretch) -> Vec<OutputPart<'a>> {
        let mut outputs = self.job.work.outputs.to_vec();
        for part in &mut outputs {
            part.start =
                part.start.wrapping_add_signed(skipped as isize * part.piece.count as isize * part.stride);
            if stretch.start > 0 {
                part.mode = Mode::Update;
            }
        }
        outputs
    }
}
