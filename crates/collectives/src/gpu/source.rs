//! The CUDA source of a collective's kernel: the operator, and one instantiation of an algorithm.

use std::any::TypeId;

use redop::__private::{Operation, OperatorInfo};
use redop_runtime::__private::{Arrays, Call, Loads, OutputPart, entry_name, kernel_source};
use redop_runtime::inspect::KernelSource;

pub use super::window::Switch;
use crate::plan::{Kind, Plan};
use crate::{Algorithm, Error, Protocol};

macro_rules! headers {
    ($($name:literal)*) => {
        &[$((concat!("redop/ranks/", $name), include_str!(concat!("../../kernels/redop/ranks/", $name)))),*]
    };
}

pub const HEADERS: &[(&str, &str)] = headers!(
    "memory.cuh" "window.cuh" "rank.cuh" "local.cuh" "low_latency.cuh" "spread.cuh" "multicast.cuh" "peer_loads.cuh"
    "protocols.cuh" "channel.cuh" "primitives.cuh" "ring.cuh" "tree.cuh" "solo.cuh"
);

/// Everything that a kernel's source depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct KernelKey {
    operator: TypeId,
    arrays: Arrays,
    loads: Loads,
    has_runs: bool,
    template: Template,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Template {
    Collective(Collective),
    Solo(Solo),
}

/// The kernels of `solo.cuh`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Solo {
    MergeSubtrees { depth: u32 },
    MergeTeams,
    MergeRanks,
    CopyRanges,
}

impl Solo {
    pub const COPIES_PER_THREAD: u64 = 4;

    /// For subtrees of `total` elements in all.
    pub fn merge_subtrees(total: u64) -> Self {
        Self::MergeSubtrees { depth: (total.max(1).ilog2() + 1).next_multiple_of(8) }
    }

    fn instance(self) -> Instance {
        let over_ranks = format!("depth = {}", crate::MAX_PROCESSES.ilog2() + 1);
        let (name, member) = match self {
            Self::MergeSubtrees { depth } => ("merge_subtrees", format!("depth = {depth}")),
            Self::MergeTeams => ("merge_teams", over_ranks),
            Self::MergeRanks => ("merge_ranks", over_ranks),
            Self::CopyRanges => ("copy_ranges", format!("copies = {}", Self::COPIES_PER_THREAD)),
        };
        Instance {
            header: "solo",
            name: name.into(),
            sink: "FaultSink",
            members: format!("static constexpr u32 {member};"),
            parameters: ", Table table",
            body: format!("{name}<Config>(op, problem, table);"),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Collective {
    kind: Kind,
    algorithm: Algorithm,
    ranks: usize,
    /// The pack, the unroll, the ports and a slot's bytes.
    sizes: [u64; 4],
    switch: (Switch, Operation),
    has_dense_output: bool,
    counts: bool,
}

/// Whether the results lie whole, one after another, in one array.
pub fn is_dense(call: &Call, outputs: &[OutputPart]) -> bool {
    matches!(outputs, [only] if only.stride == 1 && only.piece.sum.is_none() && only.piece.count == 1
        && only.piece.bytes > 0 && only.piece.bytes as usize == call.operator.out_size)
}

/// How this rank reads its input. Peers need not agree on it.
fn loads(call: &Call, plan: &Plan) -> Loads {
    let shape = &call.shape;
    let is_whole_words =
        |elements: u64| shape.bytes.iter().all(|bytes| (elements * bytes).is_multiple_of(16));
    if shape.reduced.len() > 1 || !shape.steps_by(&shape.reduced[0], 1) || !is_whole_words(plan.pack) {
        return Loads::Strided;
    }
    let parts_are_aligned = plan.kind == Kind::AllGather
        || plan.parts.iter().all(|part| part.is_empty() || is_whole_words(part.start));
    if parts_are_aligned && shape.runs_are_aligned(0, |_| 16) { Loads::Aligned } else { Loads::Shifted }
}

impl KernelKey {
    fn new(call: &Call, outputs: &[OutputPart], loads: Loads, template: Template) -> Self {
        let arrays = Arrays::new(call.inputs, outputs.iter().map(|part| part.piece));
        Self { operator: call.operator.id, arrays, loads, has_runs: call.shape.reduced.len() > 1, template }
    }

    pub fn of_collective(
        call: &Call,
        outputs: &[OutputPart],
        plan: &Plan,
        switch: Switch,
        counts: bool,
    ) -> Self {
        let collective = Collective {
            kind: plan.kind,
            algorithm: plan.algorithm,
            ranks: plan.parts.len(),
            sizes: [plan.pack, plan.unroll, plan.ports, plan.slot_bytes],
            switch: plan.operation.map_or((Switch::Unused, Operation::Add), |operation| (switch, operation)),
            has_dense_output: is_dense(call, outputs),
            counts,
        };
        Self::new(call, outputs, loads(call, plan), Template::Collective(collective))
    }

    pub fn of_solo(call: &Call, outputs: &[OutputPart], solo: Solo) -> Self {
        Self::new(call, outputs, Loads::Strided, Template::Solo(solo))
    }

    /// The source, and whether the kernel can panic.
    pub fn source(&self, operator: &OperatorInfo) -> Result<(KernelSource, bool), Error> {
        let Self { arrays, loads, has_runs, .. } = self;
        let code = operator.translate("op", &[]).map_err(redop_runtime::Error::from)?;
        let Instance { header, name, sink, members, parameters, body } = match self.template {
            Template::Collective(collective) => collective.instance(),
            Template::Solo(solo) => solo.instance(),
        };
        let entry = entry_name(&name, operator);
        let text = format!(
            r#"#include "redop/ranks/{header}.cuh"

{}
namespace redop {{

using Op = Operator<op::Code, {sink}>;

struct Config {{
  {arrays}
  static constexpr Loads loads = Loads::{loads:?};
  static constexpr bool has_runs = {has_runs};
  static constexpr u32 columns = 1;
  {members}
}};

extern "C" __global__ void __launch_bounds__(512, 1)
    {entry}(const __grid_constant__ Op op, const __grid_constant__ ProblemOf<Config> problem{parameters}) {{
  {body}
}}

}}  // namespace redop
"#,
            code.source
        );
        Ok((kernel_source(entry, text, HEADERS), code.can_panic))
    }
}

/// The parts of a kernel's text that differ between templates.
struct Instance {
    header: &'static str,
    name: String,
    sink: &'static str,
    members: String,
    parameters: &'static str,
    body: String,
}

impl Collective {
    fn instance(self) -> Instance {
        let Self {
            kind,
            algorithm,
            ranks,
            sizes: [pack, unroll, ports, slot_bytes],
            has_dense_output,
            counts,
            ..
        } = self;
        let has_step_flags = algorithm.protocol() == Some(Protocol::LL);
        let of_protocol = |protocol| {
            format!(
                "\n  using Protocol = {protocol:?};\n  static constexpr u32 ports = {ports}, slot_bytes = {slot_bytes};"
            )
        };
        let (header, class, own_members) = match algorithm {
            Algorithm::LowLatency => ("low_latency", "LowLatency", String::new()),
            Algorithm::Ring(protocol) => ("ring", "Ring", of_protocol(protocol)),
            Algorithm::Tree(protocol) => ("tree", "Tree", of_protocol(protocol)),
            Algorithm::PeerLoads | Algorithm::Multicast => {
                let (switch, operation) = self.switch;
                let members = format!(
                    "\n  static constexpr Switch use_of_switch = Switch::{switch:?};\
                     \n  static constexpr Operation operation = Operation::{operation:?};"
                );
                ("peer_loads", "PeerLoads", members)
            }
        };
        Instance {
            header,
            name: format!("{kind:?}_{algorithm}").replace('-', "_"),
            sink: "PoisonSink",
            members: format!(
                "static constexpr Kind kind = Kind::{kind:?};\
                 \n  static constexpr u32 ranks = {ranks}, pack = {pack}, unroll = {unroll};\
                 \n  static constexpr bool has_dense_output = {has_dense_output}, has_step_flags = {has_step_flags}, counts = {counts};\
                 {own_members}"
            ),
            parameters: ",\n        const __grid_constant__ Collective<Config::ranks> call",
            body: format!(
                "Rank<Config> rank(call);\
                 \n  if (rank.greet()) {class}<Config, Op>{{op, {{problem}}, rank}}.run();\
                 \n  rank.leave(op::Code::can_panic);"
            ),
        }
    }
}
