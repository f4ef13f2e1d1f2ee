//! What redop's own tests and command need. Nothing here is covered by semver.

use redop::{DeviceValue, Reduction};
use redop_runtime::__private::{Call, InputPart, Layout, Memory, Operator, OutputPart, Over, kernel_source};
use redop_runtime::Order;
use redop_runtime::inspect::KernelSource;

use crate::algorithm::Algorithm;
use crate::config::Config;
pub use crate::config::Testing;
pub use crate::diagnosis::{assumptions, link, prediction};
use crate::error::Error;
use crate::gpu::Work;
use crate::gpu::templates::{HEADERS, Solo};
use crate::memory::Switch;
use crate::operators::Keep;
pub use crate::plan::Kind;
use crate::plan::{Plan, Request, Topology, Traits, Tuning, even_parts};

/// Of the arrays that kernels are planned for.
const LEN: usize = 1 << 24;

/// The same settings, with those that only tests have.
pub fn for_testing(config: Config, testing: Testing) -> Config {
    Config { testing, ..config }
}

/// A kernel that may include the collectives' headers.
pub fn with_headers(name: &str, text: &str) -> KernelSource {
    kernel_source(name, text, &HEADERS)
}

/// The kernel for contiguous arrays on GPUs that have a real switch. With no algorithm it is the merge of subtrees.
pub fn source<T: DeviceValue, Op: Reduction<T>>(
    op: &Op,
    kind: Kind,
    ranks: usize,
    algorithm: Option<Algorithm>,
    config: &Config,
) -> Result<KernelSource, Error> {
    let operator = Operator::new::<T, Op>(op);
    if algorithm.is_none() {
        return solo_source(&operator, operator.info.input_size, Solo::merge_subtrees(LEN as u64));
    }
    let request = Request {
        kind,
        parts: even_parts(LEN as u64, ranks),
        operator: Traits::of(&operator.info, true),
        is_pairwise: false,
    };
    let topology = Topology { has_switch: true, ..Topology::nominal(ranks, config) };
    let plan = Plan::new(&request, &topology, algorithm).map_err(|refusal| refusal.of_call("source"))?;
    let switch = if config.testing.imitates_switch { Switch::Imitated } else { Switch::Real };
    imagine(&operator, operator.info.input_size, |work| {
        work.joint_key(&plan, switch, config.counts).source(&operator.info)
    })
}

/// The kernels that a call between machines runs beside a reduce-scatter.
pub fn network_sources<T: DeviceValue, Op: Reduction<T>>(op: &Op) -> Result<Vec<KernelSource>, Error> {
    let operator = Operator::new::<T, Op>(op);
    let copies = Tuning::of(90).copies_per_thread;
    Ok(vec![
        solo_source(&operator, operator.info.acc_size, Solo::MergeTeams)?,
        solo_source(&operator, size_of::<T>(), Solo::MergeRanks)?,
        solo_source(&Operator::new::<T, Keep>(&Keep), size_of::<T>(), Solo::CopyRanges { copies })?,
    ])
}

fn solo_source(operator: &Operator, item_bytes: usize, solo: Solo) -> Result<KernelSource, Error> {
    imagine(operator, item_bytes, |work| work.solo_key(solo).source(&operator.info))
}

/// Gives `source` work on arrays that do not exist.
fn imagine(
    operator: &Operator,
    item_bytes: usize,
    source: impl FnOnce(&Work) -> Result<KernelSource, redop_runtime::Error>,
) -> Result<KernelSource, Error> {
    let inputs = [InputPart::imaginary(Layout::flat(0, LEN), item_bytes)];
    let outputs = [OutputPart::dense(Memory::NOWHERE, 0, LEN, operator.info.out_size)];
    let call = Call::new(&operator.info, Order::Fastest, &inputs, Over::Everything)?;
    Ok(source(&Work::new(operator, &call, &outputs))?)
}
