//! A reduction that is planned, compiled and given its scratch memory, so that only its launches are left.

use std::sync::Arc;

use arrayvec::ArrayVec;
use redop::__private::OperatorInfo;

use super::arguments::{self, OperatorArgument, Problem};
use super::module::{Dimensions, Function};
use super::stream::Stream;
use crate::call::Call;
use crate::form::Operands;
use crate::output::OutputPart;
use crate::source::KernelKey;
use crate::{Error, Plan};

pub struct Ready {
    steps: ArrayVec<Step, 2>,
    /// Of a row, which offsets are checked against.
    length: u64,
    can_fault: bool,
}

struct Step {
    function: Arc<Function>,
    dimensions: Dimensions,
    /// With each array's address taken out, so that any other as well aligned can be added.
    problem: Problem,
    reads_inputs: bool,
    writes_outputs: bool,
}

impl Step {
    /// Applies `change` to each array's word and the address of its first element.
    fn rebased(&self, operands: Operands, change: fn(u64, u64) -> u64) -> Problem {
        let inputs = if self.reads_inputs { operands.inputs } else { &[] };
        let outputs = if self.writes_outputs { operands.outputs } else { &[] };
        let mut problem = self.problem.clone();
        for (word, address) in arguments::array_words(inputs, outputs, operands.offsets) {
            problem[word] = change(problem[word], address);
        }
        problem
    }
}

impl Ready {
    pub fn of(stream: &Arc<Stream>, call: &Call, outputs: &[OutputPart]) -> Result<Arc<Self>, Error> {
        stream.recent.get(call, outputs, || Self::new(stream, call, outputs))
    }

    fn new(stream: &Arc<Stream>, call: &Call, outputs: &[OutputPart]) -> Result<Self, Error> {
        let (context, mut steps) = (&stream.context, ArrayVec::<Step, 2>::new());
        let plan = Plan::new(call, Some(&context.target));
        let scratch = stream.reserve(plan.mailbox_bytes(), plan.workspace_bytes())?;
        for launch in &plan.launches {
            let key = KernelKey::new(call, launch.kernel, outputs.iter().map(|part| part.piece));
            let mut step = Step {
                function: context.kernel(&key, call.operator)?,
                dimensions: Dimensions {
                    grid: [launch.grid.0.try_into().unwrap_or(u32::MAX), launch.grid.1 as u32, 1],
                    block: [launch.threads as u32, 1, 1],
                    shared_bytes: 0,
                    starts_early: context.target.architecture >= 90,
                },
                problem: arguments::of_launch(call, outputs, launch, scratch),
                reads_inputs: !launch.kernel.merges,
                writes_outputs: launch.kernel.finishes,
            };
            step.problem = step.rebased(Operands::of(call, outputs), u64::wrapping_sub);
            steps.push(step);
        }
        let can_fault = call.offsets.is_some() || steps.iter().any(|step| step.function.can_panic);
        Ok(Self { steps, length: plan.length, can_fault })
    }

    /// Makes what the first launch would otherwise have to allocate.
    pub fn warm(&self, stream: &Arc<Stream>, operator: &OperatorInfo) -> Result<(), Error> {
        stream.context.bind()?;
        self.can_fault.then(|| stream.watch(*operator, 0, &mut Vec::new())).transpose().map(drop)
    }

    /// # Safety
    ///
    /// `stream` and `operator` must be those that this was made for, and `fields` must point to a value of the
    /// operator. The operands must be on that context, and have the layouts and alignment of the first.
    pub unsafe fn launch(
        &self,
        stream: &Arc<Stream>,
        operator: &OperatorInfo,
        fields: *const u8,
        operands: Operands,
    ) -> Result<(), Error> {
        if self.steps.is_empty() {
            return Ok(());
        }
        let reads = operands.inputs.iter().chain(operands.offsets).map(|part| part.memory);
        stream.with_buffers(
            reads,
            operands.outputs.iter().map(|part| (part.memory, part.replaces_all)),
            |faults| {
                let sink =
                    if self.can_fault { stream.watch(*operator, self.length, faults)? } else { [0; 3] };
                // SAFETY: as the caller promises.
                let operator = unsafe { OperatorArgument::new(operator, fields, sink) };
                let scratch = stream.scratch.lock();
                for (position, step) in self.steps.iter().enumerate() {
                    let mut problem = step.rebased(operands, u64::wrapping_add);
                    let mut params = [operator.pointer(), problem.as_mut_ptr().cast()];
                    // SAFETY: the kernel was compiled for this plan, which stays within such views and the scratch memory.
                    let launched =
                        unsafe { step.function.launch(stream.raw(), step.dimensions, &mut params) };
                    if launched.is_err() && position > 0 {
                        // The first launch may have left a count there for this one to reset.
                        scratch.mailboxes.iter().try_for_each(|mailbox| mailbox.clear(stream.raw()))?;
                    }
                    launched?;
                }
                Ok(())
            },
        )
    }
}
