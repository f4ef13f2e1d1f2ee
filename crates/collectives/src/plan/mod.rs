//! Chooses an algorithm and a launch shape. It is a pure function of what all ranks agree on.

mod cost;
mod launch;
#[cfg(test)]
mod tests;
mod topology;
mod tuning;

use std::ops::Range;

use redop::__private::{Operation, OperatorInfo, Prim, Type};

pub use topology::{Link, MAX_BLOCKS, Place, Topology};

use crate::{Algorithm, PerRank, Protocol};

/// As in `rank.cuh`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    ReduceScatter,
    AllGather,
    AllReduce,
}

/// What planning needs to know of an operator.
#[derive(Clone, Copy, Debug)]
pub struct Traits {
    pub input_bytes: u64,
    pub acc_bytes: u64,
    pub out_bytes: u64,
    pub commutative: bool,
    /// What the switch can do in its place, and whether that is on floats.
    pub switch: Option<(Operation, bool)>,
}

impl Traits {
    pub fn of(operator: &OperatorInfo, has_switch: bool) -> Self {
        let is_float = || !matches!((operator.types)()[1], Type::Scalar(prim) if Prim::is_integer(prim));
        Self {
            input_bytes: operator.input_size.max(1) as u64,
            acc_bytes: operator.acc_size.max(1) as u64,
            out_bytes: operator.out_size.max(1) as u64,
            commutative: operator.commutative,
            switch: has_switch
                .then(|| operator.switch_operation())
                .flatten()
                .map(|operation| (operation, is_float())),
        }
    }

    fn widest(&self) -> u64 {
        self.input_bytes.max(self.acc_bytes).max(self.out_bytes)
    }
}

#[derive(Clone, Debug)]
pub struct Request {
    pub kind: Kind,
    /// The length of each rank's part.
    pub parts: PerRank<u64>,
    pub operator: Traits,
    /// Whether the result must be that of the pairwise tree.
    pub is_pairwise: bool,
}

/// The parts of an all-reduce. Each starts at a multiple of 64 elements, so that it is as aligned as the whole.
pub fn even_parts<Parts: FromIterator<u64>>(count: u64, ranks: usize) -> Parts {
    let part = count.div_ceil(ranks as u64).next_multiple_of(64);
    (0..ranks as u64).map(|rank| count.saturating_sub(rank * part).min(part)).collect()
}

/// Fields that a kernel takes are described by `Collective` in `rank.cuh`.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub kind: Kind,
    pub algorithm: Algorithm,
    /// Where each rank's elements are. It is all of them, if the algorithm does not divide them.
    pub parts: PerRank<Range<u64>>,
    pub pack: u64,
    pub unroll: u64,
    pub blocks: u64,
    pub threads: u64,
    pub region: Range<u64>,
    pub chunk: u64,
    pub steps: u64,
    /// The FIFOs that each channel reads, and the size of one of their slots.
    pub ports: u64,
    pub slot_bytes: u64,
    pub operation: Option<Operation>,
}

impl Plan {
    /// A forced algorithm that cannot serve comes back with the reason.
    pub fn new(
        request: &Request,
        topology: &Topology,
        forced: Option<Algorithm>,
    ) -> Result<Self, (Algorithm, &'static str)> {
        match forced {
            Some(algorithm) => Self::with(request, topology, algorithm).map_err(|reason| (algorithm, reason)),
            None => Ok(Self::cheapest(request, topology)),
        }
    }

    pub fn cheapest(request: &Request, topology: &Topology) -> Self {
        let costs = Algorithm::ALL
            .iter()
            .map(|&algorithm| (cost::microseconds(request, topology, algorithm), algorithm));
        let mut costs: arrayvec::ArrayVec<_, { Algorithm::ALL.len() }> = costs.collect();
        costs.sort_by(|a, b| a.0.total_cmp(&b.0));
        costs
            .into_iter()
            .find_map(|(_, algorithm)| Self::with(request, topology, algorithm).ok())
            .expect("peer loads serve every call")
    }

    fn with(request: &Request, topology: &Topology, algorithm: Algorithm) -> Result<Self, &'static str> {
        objection(request, topology, algorithm)
            .map_or_else(|| launch::plan(request, topology, algorithm), Err)
    }

    pub fn longest(&self) -> u64 {
        self.parts.iter().map(|part| part.end - part.start).max().unwrap_or(0)
    }
}

fn objection(request: &Request, topology: &Topology, algorithm: Algorithm) -> Option<&'static str> {
    let Request { kind, operator, is_pairwise, .. } = *request;
    let reduces = kind != Kind::AllGather;
    Some(match algorithm {
        Algorithm::LowLatency if operator.input_bytes > 64 => "it takes elements of at most 64 bytes",
        Algorithm::Tree(_) if kind != Kind::AllReduce => "a tree serves only all_reduce",
        Algorithm::Ring(_) if reduces && !operator.commutative => {
            "a ring starts at a different rank for each part, and the operator is not commutative"
        }
        Algorithm::Ring(_) if reduces && is_pairwise => "a ring cannot follow the tree of `Order::Pairwise`",
        _ if algorithm.protocol().is_some() && operator.widest() > 512 => {
            "its FIFOs take elements, accumulators and results of at most 512 bytes"
        }
        _ if algorithm.protocol() == Some(Protocol::LL128) && topology.link == Link::Pcie => {
            "128-byte stores are whole only on NVLink"
        }
        Algorithm::Multicast => match operator.switch {
            _ if !topology.has_switch => "these devices have no multicast that passed its self-test",
            _ if !reduces => "the switch serves only reductions",
            None => "the switch cannot do this operator on this type",
            _ if operator.widest() * 16 > tuning::MAX_PACK_BYTES * operator.input_bytes => {
                "the result is too large"
            }
            Some((_, true)) if is_pairwise => "the switch cannot follow the tree of `Order::Pairwise`",
            Some((_, true)) if !topology.allows_varying_sums => {
                "its floating-point sums can vary, and need `Config::with_varying_sums`"
            }
            Some(_) => return None,
        },
        _ => return None,
    })
}
