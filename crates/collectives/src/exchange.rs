//! The one path that every collective takes: check, plan, and run on the CPU or the GPU.

use redop::{DeviceValue, Reduction};
use redop_runtime::__private::{
    Call, Grouping, InputPart, Operands, Operator, OutputPart, Over, check_owns, input_parts, output_parts,
};
use redop_runtime::{Input, Order, Output};

use crate::communicator::Communicator;
use crate::cpu::CpuRank;
use crate::error::Error;
use crate::fingerprint::{CallName, Fingerprint, hash_of_value};
use crate::gpu::{CollectiveCall, Work};
use crate::network::Job;
use crate::parts::{Division, Lengths, Parts};
use crate::plan::{Kind, Plan, Refusal, Request, Traits};

#[derive(Clone, Copy)]
pub struct Exchange<'a> {
    /// What the user called, of which this may be one step.
    pub name: CallName,
    pub kind: Kind,
    pub lengths: Lengths<'a>,
    /// A hash of the user's operator and its fields, if it is not the one that runs.
    pub on_behalf_of: u64,
}

impl<'a> Exchange<'a> {
    pub fn new(name: CallName, kind: Kind) -> Self {
        Self { name, kind, lengths: Lengths::Even, on_behalf_of: 0 }
    }

    pub fn uneven(name: CallName, kind: Kind, lengths: &'a [usize]) -> Self {
        Self { lengths: Lengths::OfParts(lengths), ..Self::new(name, kind) }
    }

    /// The most elements that one result comes from, which its indices are below.
    fn reduced_length(&self, ranks: usize) -> u64 {
        match self.lengths {
            _ if !self.kind.reduces() => 1,
            Lengths::OfPieces(pieces) => pieces.iter().map(|&length| length as u64).sum(),
            _ => ranks as u64,
        }
    }
}

impl Communicator {
    /// For an input and an output that do not overlap.
    pub(crate) fn apart<I: Input, Op: Reduction<I::Item>>(
        &mut self,
        exchange: Exchange,
        op: &Op,
        input: I,
        mut output: impl Output<Op::Out>,
    ) -> Result<(), Error> {
        self.poisoning(|this| this.exchange(exchange, op, &input_parts(&input), &output_parts(&mut output)))
    }

    /// The inputs make items of type `T`, and the outputs take an `Op::Out`.
    pub(crate) fn exchange<T: DeviceValue, Op: Reduction<T>>(
        &mut self,
        exchange: Exchange,
        op: &Op,
        inputs: &[InputPart],
        outputs: &[OutputPart],
    ) -> Result<(), Error> {
        let operator = Operator::new::<T, Op>(op);
        let Checked { call, parts, plan, fingerprint } =
            self.prepare(exchange, &operator, hash_of_value(op), inputs, outputs)?;
        let can_panic = self.known(&operator.info).can_panic;
        let kind = exchange.kind;
        if let Some(network) = &self.network {
            let job = Job {
                kind,
                work: Work::new(&operator, &call, outputs),
                parts: &parts,
                fingerprint,
                can_panic,
            };
            // SAFETY: `Input` and `Output` are sealed, and describe these types. All else has been checked.
            return unsafe { network.run(op, &job) };
        }
        if let (Some(gpu), Some(plan)) = (&self.gpu, &plan) {
            self.last_algorithm = Some(plan.algorithm);
            let work = &Work::new(&operator, &call, outputs);
            let collective = CollectiveCall { work, plan, fingerprint, blamed: &operator.info };
            // SAFETY: as above.
            return unsafe { gpu.run(&self.group, &collective) };
        }
        let cpu =
            CpuRank { group: &self.group, mailroom: self.mailroom.as_ref(), rank: self.rank, fingerprint };
        // SAFETY: as above.
        unsafe { cpu.run(op, kind, &call, outputs, &parts) }
    }

    fn prepare<'a>(
        &mut self,
        exchange: Exchange,
        operator: &'a Operator,
        arguments: u64,
        inputs: &'a [InputPart],
        outputs: &[OutputPart],
    ) -> Result<Checked<'a>, Error> {
        let mut call = Call::new(&operator.info, self.device.order(), inputs, Over::Everything)?;
        check_owns(&self.device, operator, Operands::of(&call, outputs))?;
        let count = call.length;
        call.length = exchange.reduced_length(self.size());
        let division = Division {
            call: exchange.name.text(),
            kind: exchange.kind,
            rank: self.rank,
            ranks: self.size(),
            count,
        };
        let parts = division.parts(exchange.lengths)?;
        call.output_count =
            if exchange.kind.gathers() { parts.lengths.iter().sum() } else { parts.lengths[self.rank] };
        call.check_outputs(outputs)?;

        let known = self.known(&operator.info);
        let plan = self.plan(exchange, &call, &parts, known.traits);
        let plan = plan.map_err(|refusal| refusal.of_call(exchange.name.text()))?;
        let algorithm = plan.as_ref().map(|plan| plan.algorithm);
        tracing::trace!(call = exchange.name.text(), count, ?algorithm);

        let fingerprint = Fingerprint {
            call: exchange.name,
            is_pairwise: call.order == Order::Pairwise,
            algorithm,
            lengths: parts.agreed.1,
            count: parts.agreed.0,
            types: known.hashes,
            arguments: arguments ^ exchange.on_behalf_of,
        };
        self.check()?;
        Ok(Checked { call, parts, plan, fingerprint })
    }

    /// None between machines, where each team plans for itself.
    fn plan(
        &self,
        exchange: Exchange,
        call: &Call,
        parts: &Parts,
        operator: Traits,
    ) -> Result<Option<Plan>, Refusal> {
        let forced = self.forced.filter(|_| exchange.name.is_one_step());
        if self.network.is_some() {
            let reason = "these ranks cannot all map each other's memory";
            return forced.map_or(Ok(None), |algorithm| Err(Refusal { algorithm, reason }));
        }
        // Each rank of an all-to-all has lengths of its own, but all must plan alike.
        let is_all_to_all = exchange.kind == Kind::AllToAll;
        let request = Request {
            kind: exchange.kind,
            parts: parts
                .lengths
                .iter()
                .map(|&length| if is_all_to_all { parts.longest } else { length })
                .collect(),
            operator,
            is_pairwise: call.grouping() == Grouping::Pairwise,
        };
        let plan = Plan::new(&request, &self.topology, forced)?;
        Ok(Some(if is_all_to_all { plan.routed(&parts.sent, &parts.lengths) } else { plan }))
    }
}

struct Checked<'a> {
    call: Call<'a>,
    parts: Parts,
    /// None between machines.
    plan: Option<Plan>,
    fingerprint: Fingerprint,
}
