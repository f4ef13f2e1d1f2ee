//! Roughly how long each algorithm takes: its waits in a row, and the bytes through its busiest rank.

use super::tuning::{Speeds, speeds};
use super::{Kind, Request, Topology};
use crate::{Algorithm, Protocol};

pub fn microseconds(request: &Request, topology: &Topology, algorithm: Algorithm) -> f64 {
    let Speeds { latency, fence, stores, loads } = speeds(topology.link, topology.ranks());
    let (ranks, operator) = (topology.ranks() as f64, &request.operator);
    let part = request.parts.iter().copied().max().unwrap_or(0) as f64;
    let whole = request.parts.iter().sum::<u64>() as f64;
    let [input, acc, out] =
        [operator.input_bytes, operator.acc_bytes, operator.out_bytes].map(|bytes| bytes as f64);
    let (reduces, gathers) =
        (f64::from(request.kind != Kind::AllGather), f64::from(request.kind != Kind::ReduceScatter));
    let results = if request.kind == Kind::AllReduce { ranks * part * out / stores.max(loads) } else { 0.0 };
    // The time of a hop, and the bytes that cross for each of payload.
    let of_protocol = |protocol| match protocol {
        Protocol::Simple => (2.0 * latency + fence, 1.0),
        Protocol::LL => (latency, 2.0),
        Protocol::LL128 => (1.5 * latency, 1.125),
    };
    // Greetings cross beside the low-latency algorithm's data, and before any other's.
    latency
        + match algorithm {
            Algorithm::LowLatency => {
                2.0 * ranks * (if request.kind == Kind::AllReduce { whole } else { part }) * input / stores
            }
            Algorithm::PeerLoads => 2.0 * latency + fence + ranks * part * input / loads + results,
            Algorithm::Multicast => 2.5 * latency + fence + ranks * part * input / (1.3 * stores) + results,
            Algorithm::Ring(protocol) => {
                let (hop, expansion) = of_protocol(protocol);
                ranks * (reduces + gathers) * hop
                    + ranks * part * (reduces * acc + gathers * out) * expansion / stores
            }
            Algorithm::Tree(protocol) => {
                let ((hop, expansion), levels) = (of_protocol(protocol), ranks.log2().ceil().max(1.0));
                2.0 * levels * hop + levels * whole * (acc + out) * expansion / stores
            }
        }
}
