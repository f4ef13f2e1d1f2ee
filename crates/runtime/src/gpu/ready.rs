//! A call that is planned, compiled and given its scratch memory, so that only its launches are left.

use std::sync::Arc;

use parking_lot::Mutex;

use super::kernels::Kernel;
use super::launch::Launch;
use super::queue::Queue;
use super::scratch::Growing;
use super::watches::Limits;
use crate::array::{Access, Allocation, InputPart, Memory, OutputPart, split_outputs};
use crate::call::{Call, Operands, Operator, Places};
use crate::compile::{FaultSink, Problem, push_operator, push_walk, push_work};
use crate::driver::{Dimensions, Parameters};
use crate::error::Error;
use crate::plan::{Plan, Scale, Step};

/// What the calls on one stream share. They run one after another, so one of each is enough.
#[derive(Default)]
pub struct Shared {
    mailbox: Growing,
    workspace: Growing,
}

/// It serves any arrays of the form that it was made for.
pub struct Ready {
    queue: Arc<Queue>,
    /// Held while the steps are queued, so that those of two threads do not interleave.
    turn: Arc<Mutex<Shared>>,
    steps: Vec<ReadyStep>,
    places: Option<Places>,
    /// Of the kernels' partial results.
    acc_bytes: usize,
    mailbox: Option<Arc<Allocation>>,
    mailbox_bytes: usize,
    workspace: Option<Arc<Allocation>>,
    limits: Limits,
    can_fault: bool,
}

struct ReadyStep {
    step: Step,
    kernel: Arc<Kernel>,
    problem: Problem,
}

impl Ready {
    pub(super) fn new(
        queue: &Arc<Queue>,
        shared: &Arc<Mutex<Shared>>,
        call: &Call,
        outputs: &[OutputPart],
        scale: Scale,
    ) -> Result<Self, Error> {
        let plan = Plan::new(call, outputs, Some(&queue.stream.context.gpu.target), scale);
        let scratch = plan.scratch();
        let mailbox = shared.lock().mailbox.at_least(&queue.stream, scratch.mailbox_bytes)?;
        let workspace = shared.lock().workspace.at_least(&queue.stream, scratch.workspace_bytes)?;
        let (keys, operator) = plan.keys(call, outputs);
        let ready = |(step, key): (Step, _)| {
            Ok(ReadyStep {
                kernel: queue.kernel(key, &operator)?,
                problem: Problem::of_step(call, &step),
                step,
            })
        };
        let steps = plan.steps.into_iter().zip(&keys).map(ready).collect::<Result<Vec<_>, Error>>()?;
        let checks_input =
            call.offsets().is_some() || call.grouped().is_some_and(|grouped| grouped.has_labels());
        let can_fault = checks_input || steps.iter().any(|step| step.kernel.can_panic);
        if can_fault {
            queue.warm_watches()?;
        }
        Ok(Self {
            queue: queue.clone(),
            turn: shared.clone(),
            steps,
            places: plan.places,
            acc_bytes: operator.acc_size,
            mailbox,
            mailbox_bytes: scratch.mailbox_bytes as usize,
            workspace,
            limits: Limits { length: call.length, hides_signs: call.hides_signs() },
            can_fault,
        })
    }

    /// # Safety
    ///
    /// The operator must have the type, and the operands the types and the form, that this was made for.
    pub unsafe fn launch<'a>(&'a self, operator: &Operator<'a>, operands: Operands<'a>) -> Result<(), Error> {
        if self.steps.is_empty() {
            return Ok(());
        }
        // Only this stream uses scratch memory, and no fault stays in it. So for all that matters here, it is read.
        let scratch = [&self.mailbox, &self.workspace].into_iter().flatten();
        let accesses = operands.accesses().chain(scratch.map(|memory| Access::read(Memory::Gpu(memory))));
        self.queue.submit(&[operator], accesses, |submission| {
            let sink = if self.can_fault {
                submission.watch_within(&operator.info, self.limits)?
            } else {
                FaultSink::default()
            };
            let _turn = self.turn.lock();
            for (position, step) in self.steps.iter().enumerate() {
                // SAFETY: the kernel was compiled for this step, which stays within such arrays and the scratch.
                let launched = unsafe { self.launch_step(step, operator, &sink, operands) };
                if launched.is_err() && position > 0 {
                    self.clear_mailbox()?;
                }
                launched?;
            }
            Ok(())
        })
    }

    /// # Safety
    ///
    /// As for [`launch`](Self::launch), during its submission.
    unsafe fn launch_step(
        &self,
        ready: &ReadyStep,
        operator: &Operator,
        sink: &FaultSink,
        operands: Operands,
    ) -> Result<(), Error> {
        let ReadyStep { step, kernel, problem } = ready;
        let address = |memory: &Option<Arc<Allocation>>| memory.as_deref().map_or(0, Allocation::address);
        let workspace = self.workspace.as_deref().map_or(Memory::NOWHERE, Memory::Gpu);
        let dimensions = Dimensions {
            starts_early: step.starts_early,
            shared_bytes: step.shared_bytes as u32,
            cluster: step.cluster() as u32,
            ..Dimensions::new(step.grid, step.threads)
        };
        let mut launch = Launch { kernel: kernel.clone(), dimensions, parameters: Parameters::default() };
        let parameters = &mut launch.parameters;
        push_operator(parameters, operator, sink);
        push_work(parameters, step, address(&self.mailbox), address(&self.workspace));
        if operands.side.is_some() || step.kernel.strategy.scans() {
            parameters.push(&operands.side.map_or(0, InputPart::gpu_address));
        }
        if step.kernel.group.gathers() {
            parameters.push(&operands.others[0].gpu_address());
        }
        let of_places = self.places.as_ref().map(|places| places.outputs(operands.outputs));
        let operands = Operands { outputs: of_places.as_deref().unwrap_or(operands.outputs), ..operands };
        step.with_arrays(operands, workspace, self.acc_bytes, |inputs, outputs| {
            problem.push(parameters, inputs, outputs);
        });
        if let Some(walk) = step.work.walk() {
            let results =
                step.kept_results.map_or(0, |kept| address(&self.workspace) + kept.start * kept.bytes);
            push_walk(parameters, walk, (operands.inputs, results, split_outputs(operands.outputs).1));
        }
        // SAFETY: as the caller promises.
        unsafe { launch.run(&self.queue.stream) }
    }

    /// An earlier step may have left a count there, for the one that failed to reset.
    fn clear_mailbox(&self) -> Result<(), Error> {
        let Some(mailbox) = &self.mailbox else { return Ok(()) };
        // SAFETY: the range is within the mailbox, which is one of the submission's arrays.
        unsafe { self.queue.stream.fill(mailbox.address(), 0, self.mailbox_bytes) }
    }
}
