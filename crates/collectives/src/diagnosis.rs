//! What `redop check` prints of the links between GPUs, and of the cost model.

use redop::__private::OperatorInfo;
use redop::ops::Sum;

use crate::algorithm::Algorithm;
use crate::communicator::Communicator;
use crate::config::Config;
use crate::error::Error;
use crate::gpu::survey::{Visible, name};
use crate::plan::{Kind, Link, Plan, Request, Traits, even_parts, microseconds};

/// How one GPU is said to reach another, by their ordinals.
pub fn link(from: usize, to: usize) -> Result<&'static str, Error> {
    Ok(match Visible::new()?.link(from, &name(to)?, &Config::default())? {
        Some(Link::OneGpu) => "itself",
        Some(Link::NvLink) => "NVLink",
        Some(Link::Pcie) => "PCIe",
        None => "none",
    })
}

/// What the cost model assumes of these ranks, in a line.
pub fn assumptions(comm: &Communicator) -> String {
    let topology = &comm.topology;
    let speeds = topology.tuning.speeds(topology.link, topology.ranks());
    format!(
        "link {:?}, {} multicast, latency {} µs, fence {} µs, stores {:.0} GB/s, loads {:.0} GB/s",
        topology.link,
        if topology.has_switch { "with" } else { "no" },
        speeds.latency,
        speeds.fence,
        speeds.stores / 1e3,
        speeds.loads / 1e3
    )
}

/// The model's microseconds for a call on `f32`s whose longest array has `len`, or why the algorithm cannot serve it.
pub fn prediction(
    comm: &Communicator,
    kind: Kind,
    len: usize,
    algorithm: Algorithm,
) -> Result<f64, &'static str> {
    let topology = &comm.topology;
    let operator = Traits::of(&OperatorInfo::of::<f32, Sum>(), topology.has_switch);
    let request = Request { kind, parts: even_parts(len as u64, comm.size()), operator, is_pairwise: false };
    Plan::new(&request, topology, Some(algorithm)).map_err(|refusal| refusal.reason)?;
    Ok(microseconds(&request, topology, algorithm))
}
