//! What redop's own tests need. Nothing here is covered by semver.

use redop::__private::OperatorInfo;
use redop::{DeviceValue, Reduction};
use redop_runtime::__private::{Call, InputPart, Layout, Memory, OutputPart, Over, Piece, kernel_source};
use redop_runtime::Order;
use redop_runtime::inspect::KernelSource;

pub use crate::config::Testing;
use crate::gpu::source::{HEADERS, KernelKey, Switch};
pub use crate::plan::Kind;
use crate::plan::{Plan, Request, Topology, Traits, even_parts};
use crate::{Algorithm, Config, Error};

pub fn for_testing(config: Config, testing: Testing) -> Config {
    Config { testing, ..config }
}

/// A kernel that may include the collectives' headers.
pub fn with_headers(name: &str, text: &str) -> KernelSource {
    kernel_source(name.into(), text.into(), HEADERS)
}

/// The kernel for contiguous arrays on GPUs that have a real switch. With no algorithm it is the merge of subtrees.
pub fn source<T: DeviceValue, Op: Reduction<T>>(
    _: &Op,
    kind: Kind,
    ranks: usize,
    algorithm: Option<Algorithm>,
    config: &Config,
) -> Result<KernelSource, Error> {
    const LEN: usize = 1 << 24;
    let (operator, memory) = (OperatorInfo::of::<T, Op>(), Memory::Host(std::ptr::null_mut()));
    let inputs = [InputPart { memory, layout: Layout::flat(0, LEN), offset: 0, bytes: operator.input_size }];
    let piece = Piece::whole(operator.out_size);
    let outputs =
        [OutputPart { memory, start: 0, len: LEN, stride: 1, replaces_all: true, piece, add: None }];
    let call = Call::new(&operator, Order::Fastest, &inputs, Over::Everything)?;
    let key = match algorithm {
        None => KernelKey::of_merge(&call, &outputs, LEN as u64),
        Some(_) => {
            let request = Request {
                kind,
                parts: even_parts(LEN as u64, ranks),
                operator: Traits::of(&operator, true),
                is_pairwise: false,
            };
            let plan = Plan::new(
                &request,
                &Topology { has_switch: true, ..Topology::nominal(ranks, config) },
                algorithm,
            )
            .map_err(|(algorithm, reason)| Error::Unsuitable {
                call: "source",
                algorithm,
                reason,
            })?;
            let switch = if config.testing.imitates_switch { Switch::Imitated } else { Switch::Real };
            KernelKey::of_collective(&call, &outputs, &plan, switch, config.counts)
        }
    };
    key.source(&operator).map(|(source, _)| source)
}
