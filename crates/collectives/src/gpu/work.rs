//! What every kernel is given: an operator, and arrays.

use redop::__private::Operation;
use redop_runtime::__private::{
    Access, Call, KernelKey, Loads, Operands, Operator, OutputPart, Parameters, Problem, Shape, Store,
    push_operator,
};

use super::templates::{Joint, Reading, Solo, SoloTemplate};
use crate::memory::Switch;
use crate::plan::Plan;

/// A checked call, with its operator's value and its outputs.
pub struct Work<'a> {
    pub operator: &'a Operator<'a>,
    pub call: &'a Call<'a>,
    pub outputs: &'a [OutputPart<'a>],
    shape: Shape,
}

/// Whether the results lie whole, one after another, in one array.
pub fn is_dense(call: &Call, outputs: &[OutputPart]) -> bool {
    let [only] = outputs else { return false };
    let piece = only.piece;
    let is_whole = piece.count == 1 && piece.bytes > 0 && piece.bytes as usize == call.operator.out_size;
    is_whole && only.stride == 1 && piece.store == Store::Copy
}

impl<'a> Work<'a> {
    pub fn new(operator: &'a Operator<'a>, call: &'a Call<'a>, outputs: &'a [OutputPart<'a>]) -> Self {
        Self { operator, call, outputs, shape: call.shape() }
    }

    pub fn accesses(&self) -> impl Iterator<Item = Access<'a>> + Clone + use<'a> {
        Operands::of(self.call, self.outputs).accesses()
    }

    /// A kernel's first two.
    pub fn parameters(&self, sink: &impl Copy) -> Parameters {
        let mut parameters = Parameters::default();
        push_operator(&mut parameters, self.operator, sink);
        Problem::new(&self.shape).push(&mut parameters, self.call.inputs, self.outputs);
        parameters
    }

    pub fn solo_key(&self, solo: Solo) -> KernelKey<SoloTemplate> {
        let reading = Reading { loads: Loads::Strided, has_runs: self.shape.has_runs() };
        KernelKey::new(self.call.operator, self.call.inputs, self.outputs, SoloTemplate { solo, reading })
    }

    /// `switch` is what the team has, and `counts` says whether counters are compiled in.
    pub fn joint_key(&self, plan: &Plan, switch: Switch, counts: bool) -> KernelKey<Joint> {
        let joint = Joint {
            kind: plan.kind,
            algorithm: plan.algorithm,
            ranks: plan.parts.len(),
            sizes: plan.sizes,
            reading: Reading { loads: self.loads(plan), has_runs: self.shape.has_runs() },
            switch: if plan.operation.is_some() { switch } else { Switch::Unused },
            operation: plan.operation.unwrap_or(Operation::Add),
            has_dense_output: is_dense(self.call, self.outputs),
            counts,
        };
        KernelKey::new(self.call.operator, self.call.inputs, self.outputs, joint)
    }

    /// How this rank reads its input. Peers need not agree on it.
    fn loads(&self, plan: &Plan) -> Loads {
        let shape = &self.shape;
        let is_whole_words =
            |elements: u64| shape.inputs.iter().all(|input| (elements * input.bytes).is_multiple_of(16));
        if shape.has_runs() || !shape.has_dense_runs(1) || !is_whole_words(plan.sizes.pack) {
            return Loads::Strided;
        }
        let of_input = if plan.kind.reduces() { &plan.parts } else { &plan.sent };
        let parts_are_aligned = of_input.iter().all(|part| part.is_empty() || is_whole_words(part.start));
        if parts_are_aligned && shape.runs_are_aligned(0, |_| 16) {
            return Loads::Aligned;
        }
        // Shifted loads also read their neighbours' bytes, which another block may be replacing.
        if self.is_in_place() { Loads::Strided } else { Loads::Shifted }
    }

    fn is_in_place(&self) -> bool {
        let mut read = self.call.inputs.iter().filter_map(|input| input.memory.allocation());
        let written = || self.outputs.iter().filter_map(|output| output.memory.allocation());
        read.any(|input| written().any(|output| std::ptr::eq(input, output)))
    }
}
