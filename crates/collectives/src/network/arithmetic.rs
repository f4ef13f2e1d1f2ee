//! Leaving a whole call to NCCL's own collective, for users who ask.

use redop::__private::Type;
use redop_runtime::__private::{Allocation, Grouping, Layout};

use super::job::{Job, Operators, Plain};
use super::nccl::{Arithmetic, Transfer};
use super::wire::Wire;
use super::workshop::{Workshop, stage_as_input, stage_as_output};
use crate::error::Error;
use crate::gpu::arguments::CopiedRange;
use crate::plan::Kind;

/// None unless NCCL would give what the job means.
pub fn for_job(job: &Job) -> Option<Arithmetic> {
    let is_even = job.kind == Kind::AllReduce || job.has_even_parts();
    if !job.kind.reduces() || !is_even || job.grouping() != Grouping::Any {
        return None;
    }
    let [_, Type::Scalar(element), ..] = (job.work.call.operator.types)() else { return None };
    Arithmetic::of(element, job.work.call.operator.whole_operation()?)
}

/// A rank whose arrays are not plain copies them whole, since its peers do not know.
///
/// # Safety
///
/// The job's arrays must have its operator's types, fit its lengths, and be ready for work on the rank's stream.
/// `how` and the operators must have been made for it.
pub unsafe fn queue(
    job: &Job,
    how: Arithmetic,
    operators: &Operators,
    wire: &Wire,
    workshop: &Workshop,
) -> Result<(), Error> {
    let call = job.work.call;
    let count = call.output_count;
    let scatters = job.kind == Kind::ReduceScatter;
    let reduce = |Plain { input, output }| Transfer::Reduce { from: input, to: output, count, how, scatters };
    if let Some(plain) = job.plain() {
        // SAFETY: as the caller promises.
        return unsafe { wire.queue(&reduce(plain)) };
    }
    let len = job.parts.lengths.iter().sum::<u64>();
    let size = call.operator.input_size;
    let elements = Allocation::new::<u8>(&wire.stream, len as usize * size)?;
    let results = Allocation::new::<u8>(&wire.stream, count as usize * size)?;
    let whole = |length| [CopiedRange { from: 0, to: 0, length }];
    // SAFETY: as the caller promises. The copies are that long, and are freed in the order of the stream.
    unsafe {
        let packed = stage_as_output(&elements, 0, len, size);
        workshop.copy(&operators.keep_input, call.inputs, &packed, &whole(len))?;
        wire.queue(&reduce(Plain { input: elements.address(), output: results.address() }))?;
        let reduced = stage_as_input(&results, Layout::flat(0, count as usize), size);
        workshop.copy(&operators.keep_output, &reduced, job.work.outputs, &whole(count))
    }
}
