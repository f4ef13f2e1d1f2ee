//! One call, as the network takes it.

use redop_runtime::__private::{Grouping, Operator};

use crate::fingerprint::Fingerprint;
use crate::gpu::{Work, is_dense};
use crate::parts::Parts;
use crate::plan::Kind;

pub struct Job<'a> {
    pub kind: Kind,
    pub work: Work<'a>,
    pub parts: &'a Parts,
    pub fingerprint: Fingerprint,
    pub can_panic: bool,
}

/// The operators that a job's kernels run, beside the user's.
pub struct Operators<'a> {
    pub early: Operator<'a>,
    pub keep_input: Operator<'a>,
    pub keep_output: Operator<'a>,
}

/// Where the first elements of a job's one contiguous input and one contiguous output are. NCCL can use such
/// *plain* arrays where they lie. Ranks may differ in this, so no message's size depends on it.
#[derive(Clone, Copy)]
pub struct Plain {
    pub input: u64,
    pub output: u64,
}

impl Job<'_> {
    pub fn has_even_parts(&self) -> bool {
        self.parts.lengths.iter().all(|&length| length == self.parts.longest)
    }

    pub fn grouping(&self) -> Grouping {
        self.work.call.grouping()
    }

    /// The address of the first element, if the input is one contiguous array.
    pub fn plain_input(&self) -> Option<u64> {
        let [input] = self.work.call.inputs else { return None };
        let first = input.memory.allocation()?.address() + (input.layout.offset * input.bytes) as u64;
        input.layout.is_contiguous().then_some(first)
    }

    pub fn plain(&self) -> Option<Plain> {
        let [output] = self.work.outputs else { return None };
        let plain = Plain {
            input: self.plain_input()?,
            output: output.memory.allocation()?.address()
                + output.start as u64 * u64::from(output.piece.bytes),
        };
        is_dense(self.work.call, self.work.outputs).then_some(plain)
    }
}
