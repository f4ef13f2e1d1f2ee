//! Which algorithms can serve a call, and which of them is taken.

use arrayvec::ArrayVec;

use super::cost;
use super::request::{Kind, Request};
use super::shapes::Plan;
use super::topology::Topology;
use super::tuning::Link;
use crate::algorithm::{Algorithm, Protocol};
use crate::error::Error;

/// Why a forced algorithm cannot serve.
#[derive(Debug)]
pub struct Refusal {
    pub algorithm: Algorithm,
    pub reason: &'static str,
}

impl Refusal {
    pub fn of_call(self, call: &'static str) -> Error {
        Error::Unsuitable { call, algorithm: self.algorithm, reason: self.reason }
    }
}

impl Plan {
    pub fn new(request: &Request, topology: &Topology, forced: Option<Algorithm>) -> Result<Self, Refusal> {
        match forced {
            Some(algorithm) => Self::with(request, topology, algorithm),
            None => Ok(Self::cheapest(request, topology)),
        }
    }

    pub fn cheapest(request: &Request, topology: &Topology) -> Self {
        let priced = |&algorithm| (cost::microseconds(request, topology, algorithm), algorithm);
        let mut costs: ArrayVec<_, { Algorithm::ALL.len() }> = Algorithm::ALL.iter().map(priced).collect();
        costs.sort_by(|a, b| a.0.total_cmp(&b.0));
        costs
            .into_iter()
            .find_map(|(_, algorithm)| Self::with(request, topology, algorithm).ok())
            .expect("peer loads serve every call")
    }

    fn with(request: &Request, topology: &Topology, algorithm: Algorithm) -> Result<Self, Refusal> {
        let plan = match objection(request, topology, algorithm) {
            Some(reason) => Err(reason),
            None => Self::shaped(request, topology, algorithm),
        };
        plan.map_err(|reason| Refusal { algorithm, reason })
    }
}

fn objection(request: &Request, topology: &Topology, algorithm: Algorithm) -> Option<&'static str> {
    let Request { kind, operator, is_pairwise, .. } = *request;
    Some(match algorithm {
        Algorithm::LowLatency if operator.input_bytes > 64 => "it takes elements of at most 64 bytes",
        Algorithm::Tree(_) if kind != Kind::AllReduce => "a tree serves only all_reduce",
        Algorithm::Ring(_) if kind == Kind::AllToAll => "a ring does not serve all_to_all",
        Algorithm::Ring(_) if kind.reduces() && !operator.commutative => {
            "a ring starts at a different rank for each part, and the operator is not commutative"
        }
        Algorithm::Ring(_) if kind.reduces() && is_pairwise => {
            "a ring cannot follow the tree of `Order::Pairwise`"
        }
        _ if algorithm.protocol().is_some() && operator.widest() > 512 => {
            "its FIFOs take elements, accumulators and results of at most 512 bytes"
        }
        _ if algorithm.protocol() == Some(Protocol::LL128) && topology.link == Link::Pcie => {
            "128-byte stores are whole only on NVLink"
        }
        Algorithm::Multicast => return objection_to_switch(request, topology),
        _ => return None,
    })
}

fn objection_to_switch(request: &Request, topology: &Topology) -> Option<&'static str> {
    let operator = request.operator;
    // The switch gives 16 bytes of elements at a time.
    let is_too_wide = operator.widest() * 16 > topology.tuning.max_pack_bytes * operator.input_bytes;
    Some(match operator.switch {
        _ if !topology.has_switch => "these devices have no multicast that passed its self-test",
        _ if !request.kind.reduces() => "the switch serves only reductions",
        None => "the switch cannot do this operator on this type",
        _ if is_too_wide => "the result is too large",
        Some(switch) if switch.is_float && request.is_pairwise => {
            "the switch cannot follow the tree of `Order::Pairwise`"
        }
        Some(switch) if switch.is_float && !topology.allows_varying_sums => {
            "its floating-point sums can vary, and need `Config::with_varying_sums`"
        }
        Some(switch) if switch.is_float && operator.input_bytes == 2 && !topology.switches_narrow_floats => {
            "its sums of f16 and bf16 did not pass their self-test; they need NVRTC 12.2"
        }
        Some(_) => return None,
    })
}
