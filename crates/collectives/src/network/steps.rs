//! The steps of a collective over the network. Each takes one stretch from one stage to the next.

use std::ops::Range;
use std::sync::Arc;

use redop_runtime::__private::{
    Allocation, Call, Grouping, InputPart, Layout, Memory, Mode, Operator, OutputPart, Over, Watch,
};
use redop_runtime::Order;

use super::job::{Job, Operators, Plain};
use super::nccl::{Message, Transfer};
use super::peers::Peers;
use super::routes::Routes;
use super::stages::Stages;
use super::teams::{Schedule, Turn};
use super::wire::Ticket;
use crate::error::Error;
use crate::gpu::arguments::{CopiedRange, CopyWork, MergeWork};
use crate::gpu::{CollectiveCall, GpuRank, SoloLaunch, SoloRunner, Work};
use crate::plan::{Kind, Plan, Request, Topology, Traits, end_to_end};

/// This rank within one of its teams.
pub struct Crew {
    pub ranks: Vec<usize>,
    pub gpu: GpuRank,
    pub topology: Topology,
}

/// What a rank computes with, from one call to the next.
pub struct Workshop {
    pub solo: SoloRunner,
    pub crews: Vec<Crew>,
    /// What a kernel reads beside its arrays: a [`CopiedRange`] or a count of leaves, for up to each rank.
    pub list: Allocation,
    pub list_bytes: usize,
}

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
    /// The watches on those since the last checkpoint.
    merges: Vec<Arc<dyn Watch>>,
}

fn stage_as_input(stage: &Allocation, layout: Layout, bytes: usize) -> [InputPart<'_>; 1] {
    [InputPart { memory: Memory::Gpu(stage), layout, offset: 0, bytes: bytes.max(1) }]
}

fn stage_as_output(stage: &Allocation, start: u64, len: u64, bytes: usize) -> [OutputPart<'_>; 1] {
    [OutputPart::dense(Memory::Gpu(stage), start as usize, len as usize, bytes.max(1))]
}

impl<'a> Steps<'a> {
    /// # Safety
    ///
    /// The job's arrays must have its operator's types, and fit its lengths, which all
    /// ranks have agreed on. The operators, the schedule and the stages must have been made for it.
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
        (0..longest.div_ceil(chunk)).map(move |number| {
            let start = number * chunk;
            Stretch { start, length: chunk.min(longest - start), half: number as usize % 2 }
        })
    }

    pub fn turn(&self, stretch: Stretch) -> Turn {
        self.schedule.turn(self.peers.rank, &self.parts, &(stretch.start..stretch.start + stretch.length))
    }

    /// Waits for this rank's kernels. If the operator can panic, all ranks learn whether it has.
    pub fn checkpoint(&mut self) -> Result<(), Error> {
        self.peers.stream.synchronize()?;
        let in_team = self.workshop.crews.iter().find_map(|crew| crew.gpu.fault());
        let in_merge = self.merges.drain(..).find_map(|merge| merge.fault()).map(Error::from);
        match in_team.or(in_merge).or_else(|| self.peers.group.check().err()) {
            None if self.job.can_panic => self.peers.agree(self.job.fingerprint, false).map(drop),
            None => Ok(()),
            // A dead peer would never answer.
            Some(error @ (Error::Timeout { .. } | Error::Departed { .. } | Error::Aborted { .. })) => {
                Err(error)
            }
            Some(error) if self.job.can_panic => self.peers.dissent(&error).and(Err(error)),
            Some(error) => Err(error),
        }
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
        let packed = stage_as_input(&self.stages.packed, Layout::flat(0, total), early.input_size);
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

    /// From `partials`, or straight from the input, to the `received` of each part's owner.
    ///
    /// # Safety
    ///
    /// Nothing may use the stretch's half of those stages, or write the input, until the transfer has ended.
    pub unsafe fn start_swap(&self, stretch: Stretch, turn: &Turn) -> Result<Ticket, Error> {
        let size = self.stages.sent_bytes as u64;
        let mut sends = Vec::new();
        for (number, send) in turn.sends.iter().enumerate() {
            let address = match self.stages.direct_input {
                // A team of one sends every range that it would have packed.
                Some(input) => input + turn.packed[number].start * size,
                None => self.stages.partials[stretch.half].address() + send.range.start * size,
            };
            sends.push(Message { peer: send.to, address, bytes: (send.range.end - send.range.start) * size });
        }
        let share_bytes = turn.received * size;
        let first_share = self.stages.received[stretch.half].address();
        let receives: Vec<_> = ((0..).zip(&self.schedule.sources))
            .map(|(team, source)| Message {
                peer: source.rank,
                address: first_share + team * share_bytes,
                bytes: share_bytes,
            })
            .filter(|message| message.bytes > 0)
            .collect();
        // SAFETY: as the caller promises, and the ranges are within the stages or the input.
        unsafe { self.peers.wire.start(&Transfer::Swap { sends: &sends, receives: &receives }) }
    }

    /// From `received`, which has a share of `length` from each team, to the output of a reduce-scatter or else to
    /// this rank's place in `gathered`.
    pub fn merge(&mut self, stretch: Stretch, length: u64) -> Result<(), Error> {
        let operator = self.job.work.call.operator;
        let leaves: Vec<_> = self.schedule.sources.iter().map(|source| source.leaves).collect();
        let work = MergeWork { team_leaves: self.workshop.list(&leaves)?, count: self.parts.len() as u64 };
        let launch = if self.stages.direct_input.is_some() {
            SoloLaunch::MergeRanks(work)
        } else {
            SoloLaunch::MergeTeams(work)
        };

        let rows = length as usize;
        let layout = Layout::strided(0, &[rows, leaves.len()], &[1, rows as isize], rows * leaves.len())?;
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

    /// From every rank's place in `gathered` to the output. It follows a checkpoint.
    pub fn gather_results(&self, stretch: Stretch) -> Result<(), Error> {
        let size = self.job.work.call.operator.out_size.max(1);
        let to = self.stages.gathered.address();
        let transfer = Transfer::Gather {
            from: to + self.own_place(stretch) * size as u64,
            to,
            bytes: stretch.length * size as u64,
        };
        // SAFETY: the stage has a chunk for each rank, and the rank's stream is idle.
        unsafe { self.peers.wire.run(&transfer) }?;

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

    /// From the input to `packed`, across the wire to `gathered`, and from there to the output.
    pub fn route(&mut self, routes: &Routes, stretch: Stretch) -> Result<(), Error> {
        let own = routes.within(stretch.start, stretch.length);
        let staged = own.spaced(stretch.length);
        let copied = |from: &[Range<u64>], to: &[Range<u64>]| -> Vec<_> {
            let range = |(from, to): (&Range<u64>, &Range<u64>)| CopiedRange {
                from: from.start,
                to: to.start,
                length: to.end - to.start,
            };
            from.iter().zip(to).map(range).collect()
        };
        let (call, len) = (self.job.work.call, self.parts.len() as u64 * stretch.length);
        let (size, keep) = (call.operator.input_size, &self.operators.keep_input);
        let packed = stage_as_output(&self.stages.packed, 0, len, size);
        // SAFETY: the routes are within the input, and the stage has a chunk for each rank.
        unsafe { self.workshop.copy(keep, call.inputs, &packed, &copied(&own.sent, &staged.sent)) }?;
        self.checkpoint()?;

        let stages = Plain { input: self.stages.packed.address(), output: self.stages.gathered.address() };
        let [sends, receives] = &staged.messages(self.peers.rank, stages, size as u64);
        // SAFETY: both stages have a chunk for each rank, and the rank's stream is idle.
        unsafe { self.peers.wire.run(&Transfer::Swap { sends, receives }) }?;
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

impl Workshop {
    /// Puts up to a value for each rank where the next kernel can read them, and gives that address.
    fn list<T: Copy>(&self, values: &[T]) -> Result<u64, Error> {
        assert!(size_of_val(values) <= self.list_bytes);
        let stream = &self.solo.queue.stream;
        stream.context.bind()?;
        // SAFETY: they fit, only this stream uses the memory, and calls between machines are never captured.
        unsafe { stream.copy_from_host(self.list.address(), values, None) }?;
        Ok(self.list.address())
    }

    /// # Safety
    ///
    /// `keep` must be `Keep` for the arrays' type, and each range within both arrays.
    unsafe fn copy(
        &self,
        keep: &Operator,
        inputs: &[InputPart],
        outputs: &[OutputPart],
        ranges: &[CopiedRange],
    ) -> Result<(), Error> {
        let call = Call::new(&keep.info, Order::Fastest, inputs, Over::Everything)?;
        let launch = SoloLaunch::Copy {
            list: CopyWork { ranges: self.list(ranges)? },
            ranges: ranges.len() as u64,
            longest: ranges.iter().map(|range| range.length).max().unwrap_or(0),
        };
        // SAFETY: as the caller promises.
        unsafe { self.solo.run(launch, &Work::new(keep, &call, outputs)) }.map(drop)
    }
}
