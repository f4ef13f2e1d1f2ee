//! Roughly how long each algorithm takes: its waits in a row, and the bytes through its busiest rank.

use super::request::{Kind, Request};
use super::topology::Topology;
use super::tuning::{Link, Speeds};
use crate::algorithm::{Algorithm, Protocol};

/// One link of a ring or a tree.
struct Hop {
    microseconds: f64,
    /// The bytes that cross for each of payload.
    expansion: f64,
}

fn hop(protocol: Protocol, Speeds { latency, fence, .. }: Speeds) -> Hop {
    match protocol {
        Protocol::Simple => Hop { microseconds: 2.0 * latency + fence, expansion: 1.0 },
        Protocol::LL => Hop { microseconds: latency, expansion: 2.0 },
        Protocol::LL128 => Hop { microseconds: 1.5 * latency, expansion: 1.125 },
    }
}

pub fn microseconds(request: &Request, topology: &Topology, algorithm: Algorithm) -> f64 {
    let speeds = topology.tuning.speeds(topology.link, topology.ranks());
    let Speeds { latency, fence, stores, loads } = speeds;
    let ranks = topology.ranks() as f64;
    let part = request.parts.iter().copied().max().unwrap_or(0) as f64;
    let whole = request.parts.iter().sum::<u64>() as f64;
    let input = request.operator.input_bytes as f64;
    let acc = request.operator.acc_bytes as f64;
    let out = request.operator.out_bytes as f64;
    let is_all_reduce = request.kind == Kind::AllReduce;
    // What the rank with the longest part is sent, or sends. Ranks on one GPU all draw on one memory.
    let busiest = if topology.link == Link::OneGpu && !is_all_reduce { whole } else { ranks * part };
    let results = if is_all_reduce { fence + ranks * part * out / stores.max(loads) } else { 0.0 };
    let barrier = 2.0 * latency + fence;

    let after_greeting = match algorithm {
        // Its data crosses beside the greeting.
        Algorithm::LowLatency => {
            let flagged = 2.0 * ranks * (if is_all_reduce { whole } else { part }) * input;
            let region = topology.region(algorithm);
            let slots = (region.end - region.start) as f64 / 2.0;
            flagged / stores + (flagged / slots).floor() * barrier
        }
        Algorithm::PeerLoads => barrier + busiest * input / loads + results,
        Algorithm::Multicast => {
            2.5 * latency + fence + ranks * part * input / (topology.tuning.switch_gain * stores) + results
        }
        Algorithm::Ring(protocol) => {
            let hop = hop(protocol, speeds);
            let reduces = f64::from(request.kind.reduces());
            let gathers = f64::from(request.kind.gathers());
            ranks * (reduces + gathers) * hop.microseconds
                + whole * (reduces * acc + gathers * out) * hop.expansion / stores
        }
        Algorithm::Tree(protocol) => {
            let hop = hop(protocol, speeds);
            let levels = ranks.log2().ceil().max(1.0);
            // Up, down, and one more until the last slice follows the first.
            (2.0 * levels + 1.0) * hop.microseconds + levels * whole * (acc + out) * hop.expansion / stores
        }
    };
    latency + after_greeting
}
