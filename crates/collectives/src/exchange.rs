//! The one path that every collective takes: check, plan, and run on the CPU or the GPU.

use redop::__private::OperatorInfo;
use redop::{DeviceValue, Reduction, reduction_op};
use redop_runtime::__private::{Call, InputPart, OutputPart, Over, check_owns};

use crate::fingerprint::{CallName, Fingerprint, hash, hash_of_value};
use crate::plan::{Kind, Plan, Request};
use crate::{Communicator, Error, PerRank, cpu};

/// The operator of a gather, which only ever lifts and finishes.
#[derive(Clone, Copy, DeviceValue)]
pub struct Keep;

#[reduction_op(commutative, exact)]
impl<T: DeviceValue> Reduction<T> for Keep {
    type Acc = T;
    type Out = T;

    fn identity(&self) -> T {
        T::ZERO
    }

    fn lift(&self, x: T, _index: u64) -> T {
        x
    }

    fn combine(&self, left: T, _right: T) -> T {
        left
    }

    fn finish(&self, acc: T, _count: u64) -> T {
        acc
    }
}

#[derive(Clone, Copy)]
pub struct Exchange<'a> {
    /// What the user called, of which this may be one step.
    pub name: CallName,
    pub kind: Kind,
    /// One for each rank, if the user gave them. They are the parts of a reduce-scatter.
    pub lengths: Option<&'a [usize]>,
    /// A hash of the user's operator and its fields, if it is not the one that runs.
    pub on_behalf_of: u64,
}

impl Exchange<'_> {
    pub fn new(name: CallName, kind: Kind) -> Self {
        Self { name, kind, lengths: None, on_behalf_of: 0 }
    }

    /// The length of each rank's part, when each sends `count` elements.
    pub fn parts(&self, count: u64, ranks: usize) -> Result<PerRank<u64>, Error> {
        let call = self.name.text();
        match (self.kind, self.lengths) {
            (Kind::ReduceScatter, Some(lengths)) => {
                if lengths.len() == ranks
                    && lengths.iter().map(|&length| length as u128).sum::<u128>() == count.into()
                {
                    return Ok(lengths.iter().map(|&length| length as u64).collect());
                }
                let needed =
                    format!("there must be one for each of {ranks} ranks, and they must add up to {count}");
                Err(Error::WrongLengths { call, lengths: lengths.into(), needed })
            }
            (Kind::ReduceScatter, None) if !count.is_multiple_of(ranks as u64) => {
                Err(Error::Indivisible { call, len: count, ranks })
            }
            (Kind::ReduceScatter, None) => Ok((0..ranks).map(|_| count / ranks as u64).collect()),
            (Kind::AllGather, _) => Ok((0..ranks).map(|_| count).collect()),
            (Kind::AllReduce, _) => Ok(crate::plan::even_parts(count, ranks)),
        }
    }
}

impl Communicator {
    /// The inputs make items of type `T`, and the outputs take an `Op::Out`.
    pub(crate) fn exchange<T: DeviceValue, Op: Reduction<T>>(
        &mut self,
        exchange: Exchange,
        op: &Op,
        inputs: &[InputPart],
        outputs: &[OutputPart],
    ) -> Result<(), Error> {
        let operator = OperatorInfo::of::<T, Op>();
        let (call, plan, fingerprint) =
            self.prepare(exchange, &operator, hash_of_value(op), inputs, outputs)?;
        // SAFETY: `Input` and `Output` are sealed, and describe these types. All else has been checked.
        unsafe {
            match &mut self.gpu {
                Some(gpu) => {
                    self.last_algorithm = Some(plan.algorithm);
                    gpu.run(&self.group, std::ptr::from_ref(op).cast(), &call, outputs, &plan, fingerprint)
                }
                None => cpu::run(self, op, &call, outputs, &plan, fingerprint),
            }
        }
    }

    fn prepare<'a>(
        &mut self,
        exchange: Exchange,
        operator: &'a OperatorInfo,
        arguments: u64,
        inputs: &'a [InputPart],
        outputs: &[OutputPart],
    ) -> Result<(Call<'a>, Plan, Fingerprint), Error> {
        let mut call = Call::new(operator, self.device.order(), inputs, Over::Everything)?;
        let memories = inputs.iter().map(|part| part.memory).chain(outputs.iter().map(|part| part.memory));
        memories.into_iter().try_for_each(|memory| check_owns(&self.device, memory))?;
        let count = call.shape.length();
        let parts = exchange.parts(count, self.size())?;
        call.output_count = match exchange.kind {
            Kind::ReduceScatter => parts[self.rank],
            Kind::AllGather | Kind::AllReduce => parts.iter().sum(),
        };
        call.check_outputs(outputs)?;

        let known = self.known(operator);
        let is_step = matches!(exchange.name, CallName::ReduceSharded | CallName::Barrier);
        let request =
            Request { kind: exchange.kind, parts, operator: known.traits, is_pairwise: call.is_pairwise() };
        let plan = Plan::new(&request, &self.topology, self.forced.filter(|_| !is_step)).map_err(
            |(algorithm, reason)| Error::Unsuitable { call: exchange.name.text(), algorithm, reason },
        )?;
        tracing::trace!(call = exchange.name.text(), count, algorithm = %plan.algorithm, blocks = plan.blocks);

        let choices = (exchange.name, call.order, Some(plan.algorithm));
        let lengths = if exchange.kind == Kind::ReduceScatter {
            hash(&request.parts)
        } else {
            exchange.lengths.map_or(0, hash)
        };
        let fingerprint =
            Fingerprint::new(choices, count, lengths, known.hashes, arguments ^ exchange.on_behalf_of);
        self.check()?;
        Ok((call, plan, fingerprint))
    }
}
