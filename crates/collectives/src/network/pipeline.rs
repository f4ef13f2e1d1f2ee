//! A collective over the network, a chunk at a time.
//!
//! A reduction packs a stretch of every part, reduces that within the team, sends each part's partial result to its
//! owner, and merges what comes. The next stretch is queued on the wire before one has left it, so the wire never
//! waits for a kernel or for the host.

use std::ops::Range;

use redop::__private::{OperatorInfo, Type};
use redop::{DeviceValue, Reduction, reduction_op};
use redop_runtime::__private::{Call, Faults, InputPart, Layout, OutputPart, Over, settle};

use super::Network;
use super::nccl::{Transfer, arithmetic};
use super::stages::{Stages, input, output};
use super::teams::{Freedom, Turn};
use super::wire::Ticket;
use crate::exchange::Keep;
use crate::fingerprint::Fingerprint;
use crate::gpu::source::{Solo, is_dense};
use crate::plan::{Kind, Plan, Request, Traits};
use crate::{Error, MAX_RANKS};

/// An operator within a team: indices are the ranks of the whole communicator, and it stops before `finish`.
#[derive(Clone, Copy, DeviceValue)]
struct Early<Op> {
    op: Op,
    ranks: [u16; MAX_RANKS],
}

#[reduction_op(commutative = Op::COMMUTATIVE, exact = Op::EXACT)]
impl<T: DeviceValue, Op: Reduction<T>> Reduction<T> for Early<Op> {
    type Acc = Op::Acc;
    type Out = Op::Acc;

    fn identity(&self) -> Op::Acc {
        self.op.identity()
    }

    fn lift(&self, x: T, position: u64) -> Op::Acc {
        self.op.lift(x, u64::from(self.ranks[position as usize % MAX_RANKS]))
    }

    fn combine(&self, left: Op::Acc, right: Op::Acc) -> Op::Acc {
        self.op.combine(left, right)
    }

    fn finish(&self, acc: Op::Acc, _count: u64) -> Op::Acc {
        acc
    }
}

/// The operators that a call's kernels run.
struct Typed {
    fields: *const u8,
    early_fields: *const u8,
    early: OperatorInfo,
    keep_input: OperatorInfo,
    keep_output: OperatorInfo,
}

pub struct Job<'a> {
    pub kind: Kind,
    pub call: &'a Call<'a>,
    pub outputs: &'a [OutputPart<'a>],
    pub lengths: &'a [u64],
    pub fingerprint: Fingerprint,
    pub can_panic: bool,
}

impl Network {
    /// # Safety
    ///
    /// The job's inputs and outputs must be on this context, have the operator's types, and fit its lengths.
    pub unsafe fn run<T: DeviceValue, Op: Reduction<T>>(&mut self, op: &Op, job: &Job) -> Result<(), Error> {
        let team = &self.schedules[freedom(job.call) as usize].team;
        let early = Early {
            op: *op,
            ranks: std::array::from_fn(|position| team.get(position).map_or(0, |&rank| rank as u16)),
        };
        let typed = Typed {
            fields: std::ptr::from_ref(op).cast(),
            early_fields: std::ptr::from_ref(&early).cast(),
            early: OperatorInfo::of::<T, Early<Op>>(),
            keep_input: OperatorInfo::of::<T, Keep>(),
            keep_output: OperatorInfo::of::<Op::Out, Keep>(),
        };
        // SAFETY: as the caller promises.
        unsafe { self.run_erased(&typed, job) }
    }

    /// # Safety
    ///
    /// As for [`run`](Self::run), with `typed` made for the job.
    unsafe fn run_erased(&mut self, typed: &Typed, job: &Job) -> Result<(), Error> {
        if self.kernels.stream.is_capturing() {
            return Err(Error::Unsupported { what: "capturing a call between machines in a CUDA graph" });
        }
        job.call.inputs.iter().try_for_each(|part| part.memory.on_gpu().download::<u8>(&mut []))?;
        let is_plain = matches!(job.call.inputs, [only] if only.layout.is_contiguous())
            && is_dense(job.call, job.outputs);
        let are_plain = self.agree(Ok((job.fingerprint, is_plain)))?;
        // SAFETY: as the caller promises, and every rank has agreed on the call.
        let result = unsafe {
            match self.nccl_arithmetic(job).filter(|_| are_plain) {
                Some(how) => self.leave_to_nccl(job, how),
                None => self
                    .stages(job, &self.schedules[freedom(job.call) as usize], are_plain)
                    .and_then(|stages| self.pipeline(typed, job, &stages)),
            }
        };
        // Peers are in the middle of a transfer, where they cannot be told why.
        // A transfer that is still under way may also be reading the caller's input.
        if let Err(error) = &result
            && (self.group.check().is_ok() || !self.wire.is_sound())
        {
            self.group.fail(error.clone().blamed_on(self.rank));
            self.wire.cut();
        }
        result
    }

    fn nccl_arithmetic(&self, job: &Job) -> Option<(i32, i32)> {
        let is_even =
            job.kind == Kind::AllReduce || job.lengths.iter().all(|&length| length == job.lengths[0]);
        if !self.allows_nccl_arithmetic || job.kind == Kind::AllGather || !is_even || !job.call.is_free() {
            return None;
        }
        let Type::Scalar(prim) = (job.call.operator.types)()[1] else { return None };
        arithmetic(prim, job.call.operator.whole_operation()?)
    }

    /// # Safety
    ///
    /// The job has one contiguous input and one contiguous output, that `how` suits.
    unsafe fn leave_to_nccl(&self, job: &Job, how: (i32, i32)) -> Result<(), Error> {
        let (input, output, stream) = (&job.call.inputs[0], &job.outputs[0], &self.kernels.stream);
        let from = first_address(input);
        let to = output.memory.on_gpu().address() + (output.start * input.bytes) as u64;
        stream.with_buffers(
            [input.memory].into_iter(),
            [(output.memory, output.replaces_all)].into_iter(),
            |_| {
                stream.synchronize()?;
                // SAFETY: as the caller promises, and nothing else that uses them is queued.
                unsafe {
                    self.wire.run(&Transfer::Reduce {
                        from,
                        to,
                        count: output.len as u64,
                        how,
                        scatters: job.kind == Kind::ReduceScatter,
                    })
                }
            },
        )
    }

    /// # Safety
    ///
    /// As for [`run_erased`](Self::run_erased). So do all the steps below, with this call's stages.
    unsafe fn pipeline(&mut self, typed: &Typed, job: &Job, stages: &Stages) -> Result<(), Error> {
        let parts: Vec<_> = job
            .lengths
            .iter()
            .scan(0, |end, length| Some(std::mem::replace(end, *end + length)..*end))
            .collect();
        let (longest, schedule) =
            (job.lengths.iter().copied().max().unwrap_or(0), freedom(job.call) as usize);
        let stretch = |number: u64| number * stages.chunk..((number + 1) * stages.chunk).min(longest);
        let (turns, mut faults) = (longest.div_ceil(stages.chunk), Faults::new());
        // SAFETY: as the caller promises. Each stage is waited for before its other user starts.
        unsafe {
            let mut on_wire = None;
            // Each pass sends one stretch, and completes the one before.
            for number in 0..=turns {
                let mut sent = None;
                if number < turns && job.kind != Kind::AllGather {
                    let turn = self.schedules[schedule].turn(self.rank, &parts, &stretch(number));
                    if !stages.is_direct {
                        self.reduce_early(typed, job, stages, &turn, number as usize % 2)?;
                    }
                    self.checkpoint(job, &mut faults)?;
                    sent = Some((self.start_swap(job, stages, &turn, number as usize % 2)?, turn.received));
                }
                let arriving = std::mem::replace(&mut on_wire, sent);
                let Some(before) = number.checked_sub(1) else { continue };
                let now = stretch(before);
                if let Some((ticket, len)) = arriving {
                    self.wire.finish(ticket)?;
                    faults.extend(self.merge(typed, job, stages, (&now, before as usize % 2), len)?);
                } else {
                    let pitch = now.end - now.start;
                    let own =
                        output(&stages.gathered, self.rank as u64 * pitch, pitch, job.call.operator.out_size);
                    self.copy(&typed.keep_input, job.call.inputs, &own, &[[now.start, 0, pitch]])?;
                }
                if job.kind != Kind::ReduceScatter {
                    self.checkpoint(job, &mut faults)?;
                    self.gather_results(typed, job, stages, &parts, &now)?;
                }
            }
        }
        if job.kind == Kind::ReduceScatter { self.checkpoint(job, &mut faults) } else { Ok(()) }
    }

    /// Waits for this rank's kernels. If the operator can panic, all ranks learn whether it has.
    fn checkpoint(&mut self, job: &Job, faults: &mut Faults) -> Result<(), Error> {
        self.kernels.stream.synchronize()?;
        let fault = self.crews.iter().find_map(|crew| crew.gpu.fault()).or(settle(faults).map(Error::from));
        let own = fault.map_or_else(|| self.group.check(), Err);
        match &own {
            // A dead peer would never answer.
            Err(Error::Timeout { .. } | Error::Departed { .. } | Error::Aborted { .. }) => own,
            _ if job.can_panic => self.agree(own.map(|()| (job.fingerprint, false))).map(drop),
            _ => own,
        }
    }

    /// Each of `ranges` is where it starts in the input, where in the output, and its length.
    unsafe fn copy(
        &mut self,
        keep: &OperatorInfo,
        inputs: &[InputPart],
        outputs: &[OutputPart],
        ranges: &[[u64; 3]],
    ) -> Result<(), Error> {
        let call = Call::new(keep, redop_runtime::Order::Fastest, inputs, Over::Everything)?;
        self.notes.upload(&self.kernels.stream, 0, ranges)?;
        let threads =
            ranges.iter().map(|range| range[2]).max().unwrap_or(0).div_ceil(Solo::COPIES_PER_THREAD);
        let table = (Solo::CopyRanges, [self.notes.address(), 0]);
        // SAFETY: the operator has no fields, and callers keep the ranges within both arrays.
        unsafe {
            self.kernels.run(
                table,
                std::ptr::from_ref(&Keep).cast(),
                &call,
                outputs,
                [threads, ranges.len() as u64],
            )
        }
        .map(drop)
    }

    unsafe fn reduce_early(
        &mut self,
        typed: &Typed,
        job: &Job,
        stages: &Stages,
        turn: &Turn,
        half: usize,
    ) -> Result<(), Error> {
        let (operator, total) = (job.call.operator, turn.lengths.iter().sum::<u64>());
        let ranges = turn.packed.iter().scan(0, |end, range| {
            Some([
                range.start,
                std::mem::replace(end, *end + range.end - range.start),
                range.end - range.start,
            ])
        });
        // SAFETY: a turn packs at most a chunk of each part.
        unsafe {
            self.copy(
                &typed.keep_input,
                job.call.inputs,
                &output(&stages.packed, 0, total, operator.input_size),
                &ranges.collect::<Vec<_>>(),
            )
        }?;

        let team = &self.schedules[freedom(job.call) as usize].team;
        let crew = self
            .crews
            .iter_mut()
            .find(|crew| crew.ranks == *team)
            .expect("there is one for each of this rank's teams");
        let packed = input(&stages.packed, Layout::flat(0, total as usize), operator.input_size);
        let call = Call::new(&typed.early, job.call.order, &packed, Over::Everything)?;
        let (parts, operator) = (turn.lengths.iter().copied().collect(), Traits::of(&typed.early, false));
        let plan = Plan::cheapest(
            &Request { kind: Kind::ReduceScatter, parts, operator, is_pairwise: call.is_pairwise() },
            &crew.topology,
        );
        let own = turn.lengths[team.iter().take_while(|&&member| member != self.rank).count()];
        let partials = output(&stages.partials[half], 0, own, typed.early.out_size);
        // SAFETY: the stages hold that many elements and accumulators.
        unsafe {
            crew.gpu.run(
                &self.group,
                typed.early_fields,
                (&call, job.call.operator),
                &partials,
                &plan,
                job.fingerprint,
            )
        }
    }

    unsafe fn start_swap(
        &self,
        job: &Job,
        stages: &Stages,
        turn: &Turn,
        half: usize,
    ) -> Result<Ticket, Error> {
        let (size, sources) = (stages.sent_bytes as u64, &self.schedules[freedom(job.call) as usize].sources);
        let sends = turn.sends.iter().enumerate().map(|(number, (to, range))| {
            let from = match stages.is_direct {
                // A team of one sends every range that it would have packed.
                true => first_address(&job.call.inputs[0]) + turn.packed[number].start * size,
                false => stages.partials[half].address() + range.start * size,
            };
            (*to, from, (range.end - range.start) * size)
        });
        let receives = (0..).zip(sources).map(|(team, source)| {
            (source.0, stages.received[half].address() + team * turn.received * size, turn.received * size)
        });
        let receives: Vec<_> = receives.filter(|_| turn.received > 0).collect();
        // SAFETY: the ranges are within the stages or the input, and the work that writes them has ended.
        unsafe { self.wire.start(&Transfer::Swap(&sends.collect::<Vec<_>>(), &receives)) }
    }

    /// Joins the teams' partial results, into the output or into this rank's place among those to be gathered.
    unsafe fn merge(
        &mut self,
        typed: &Typed,
        job: &Job,
        stages: &Stages,
        (now, half): (&Range<u64>, usize),
        len: u64,
    ) -> Result<Faults, Error> {
        let (operator, sources, pitch) =
            (job.call.operator, &self.schedules[freedom(job.call) as usize].sources, now.end - now.start);
        self.notes.upload(
            &self.kernels.stream,
            0,
            &sources.iter().map(|source| source.1).collect::<Vec<_>>(),
        )?;
        let layout = Layout::strided(
            0,
            &[len as usize, sources.len()],
            &[1, len as isize],
            len as usize * sources.len(),
        )?;
        let shares = input(&stages.received[half], layout, stages.sent_bytes);
        let later = |part: &OutputPart| {
            part.start.wrapping_add_signed(now.start as isize * part.piece.count as isize * part.stride)
        };
        let outputs: Vec<_> = match job.kind {
            Kind::ReduceScatter => job
                .outputs
                .iter()
                .map(|part| OutputPart {
                    start: later(part),
                    replaces_all: part.replaces_all && now.start == 0,
                    ..*part
                })
                .collect(),
            _ => output(&stages.gathered, self.rank as u64 * pitch, len, operator.out_size).into(),
        };
        let (call, table) = (
            Call::new(operator, job.call.order, &shares, Over::Axes(&[1]))?,
            [self.notes.address(), self.group.size as u64],
        );
        let solo = if stages.is_direct { Solo::MergeRanks } else { Solo::MergeTeams };
        // SAFETY: there is a share of that length from each team, and the outputs have that much left.
        unsafe { self.kernels.run((solo, table), typed.fields, &call, &outputs, [len, 1]) }
    }

    unsafe fn gather_results(
        &mut self,
        typed: &Typed,
        job: &Job,
        stages: &Stages,
        parts: &[Range<u64>],
        now: &Range<u64>,
    ) -> Result<(), Error> {
        let (size, pitch, to) = (job.call.operator.out_size, now.end - now.start, stages.gathered.address());
        let bytes = pitch * size.max(1) as u64;
        let ranges = (0..).zip(parts).map(|(rank, part)| {
            [
                rank * pitch,
                part.start + now.start,
                (part.end - part.start).saturating_sub(now.start).min(pitch),
            ]
        });
        let gathered = input(&stages.gathered, Layout::flat(0, parts.len() * pitch as usize), size);
        let outputs: Vec<_> = job
            .outputs
            .iter()
            .map(|part| OutputPart { replaces_all: part.replaces_all && now.start == 0, ..*part })
            .collect();
        // SAFETY: the stage has a chunk for each rank, the rank's stream is idle, and the ranges are within the parts.
        unsafe {
            self.wire.run(&Transfer::Gather { from: to + self.rank as u64 * bytes, to, bytes })?;
            self.copy(&typed.keep_output, &gathered, &outputs, &ranges.collect::<Vec<_>>())
        }
    }
}

fn first_address(input: &InputPart) -> u64 {
    input.memory.on_gpu().address() + (input.layout.offset * input.bytes) as u64
}

fn freedom(call: &Call) -> Freedom {
    match (call.is_free(), call.is_pairwise()) {
        (true, _) => Freedom::Any,
        (_, true) => Freedom::Pairwise,
        _ => Freedom::InOrder,
    }
}
