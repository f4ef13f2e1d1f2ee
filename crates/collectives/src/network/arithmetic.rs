//! Leaving a whole call to NCCL's own collective, for users who ask.

use redop::__private::Type;
use redop_runtime::__private::Grouping;

use super::job::{Job, Plain};
use super::nccl::{Arithmetic, Transfer};
use crate::plan::Kind;

/// None unless NCCL would give what the job means.
pub fn for_job(job: &Job, plain: Plain) -> Option<Transfer<'static>> {
    let is_even = job.kind == Kind::AllReduce || job.has_even_parts();
    if !job.kind.reduces() || !is_even || job.grouping() != Grouping::Any {
        return None;
    }
    let [_, Type::Scalar(element), ..] = (job.work.call.operator.types)() else { return None };
    Some(Transfer::Reduce {
        from: plain.input,
        to: plain.output,
        count: job.work.call.output_count,
        how: Arithmetic::of(element, job.work.call.operator.whole_operation()?)?,
        scatters: job.kind == Kind::ReduceScatter,
    })
}
