//! Each algorithm's packs, blocks and use of memory. The kernels in `kernels/` lay memory out to match.

use redop_runtime::__private::natural_alignment;

use super::tuning::{self, MAX_PACK_BYTES, THREADS};
use super::{Kind, Plan, Request, Topology};
use crate::{Algorithm, Protocol};

const WARP: u64 = 32;
const LINE_BYTES: u64 = 16;
/// As in `channel.cuh`.
const SLOTS: u64 = 4;
const TOO_LITTLE_MEMORY: &str =
    "its FIFOs for this accumulator need more than `Config::with_memory_bytes` gave";

pub fn plan(request: &Request, topology: &Topology, algorithm: Algorithm) -> Result<Plan, &'static str> {
    let (operator, total) = (&request.operator, request.parts.iter().sum::<u64>());
    let is_undivided =
        request.kind == Kind::AllReduce && matches!(algorithm, Algorithm::LowLatency | Algorithm::Tree(_));
    let parts = request.parts.iter().scan(0, |end, length| {
        *end += length;
        Some(if is_undivided { 0..total } else { *end - length..*end })
    });
    let filled = if algorithm == Algorithm::LowLatency { 8 } else { 16 };
    let pack = filled / natural_alignment(operator.input_bytes).min(filled);
    let mut plan = Plan {
        kind: request.kind,
        algorithm,
        parts: parts.collect(),
        pack: pack.min(1 << (MAX_PACK_BYTES / operator.widest()).max(1).ilog2()),
        unroll: 1,
        blocks: 1,
        threads: THREADS,
        region: topology.region(algorithm),
        chunk: 0,
        steps: 0,
        ports: 0,
        slot_bytes: 0,
        operation: operator.switch.filter(|_| algorithm == Algorithm::Multicast).map(|switch| switch.0),
    };
    match algorithm {
        Algorithm::LowLatency => low_latency(&mut plan, request, topology),
        Algorithm::PeerLoads | Algorithm::Multicast => peer_loads(&mut plan, request, topology),
        Algorithm::Ring(protocol) | Algorithm::Tree(protocol) => {
            channels(&mut plan, request, topology, protocol)?
        }
    }
    Ok(plan)
}

fn region_bytes(plan: &Plan) -> u64 {
    plan.region.end - plan.region.start
}

fn low_latency(plan: &mut Plan, request: &Request, topology: &Topology) {
    if !8u64.is_multiple_of(request.operator.input_bytes) {
        plan.pack = 1;
    }
    let lines = (plan.pack * request.operator.input_bytes).div_ceil(8);
    let room = region_bytes(plan) / (2 * topology.ranks() * lines * LINE_BYTES);
    let packs = plan.longest().div_ceil(plan.pack).next_multiple_of(WARP).clamp(WARP, room / WARP * WARP);
    plan.chunk = packs * plan.pack;
    plan.steps = plan.longest().div_ceil(plan.chunk);
    // A greeting needs 128 threads.
    plan.threads = packs.div_ceil(topology.max_blocks).next_power_of_two().clamp(128, THREADS);
    plan.blocks = packs.div_ceil(plan.threads).min(topology.max_blocks);
}

fn peer_loads(plan: &mut Plan, request: &Request, topology: &Topology) {
    let (operator, ranks, longest) = (&request.operator, topology.ranks(), plan.longest());
    let loaded = ranks * plan.pack * operator.input_bytes;
    plan.unroll = (tuning::PEER_BYTES_IN_FLIGHT / loaded)
        .min(2 * MAX_PACK_BYTES / (plan.pack * operator.widest()))
        .clamp(1, 8);

    // Staging takes this much for each element of a chunk, and some padding.
    let inputs = 2 * if plan.kind == Kind::AllGather { 1 } else { ranks };
    let results = if plan.kind == Kind::AllReduce { ranks } else { 0 };
    let (staged, padding) =
        (inputs * operator.input_bytes + results * operator.out_bytes, (inputs + results) * 16);
    let wanted =
        (longest * ranks).saturating_mul(operator.input_bytes).div_ceil(tuning::LEAST_BYTES_PER_BLOCK);
    plan.blocks =
        wanted.min(topology.max_blocks).min(region_bytes(plan) / (plan.pack * staged + padding)).max(1);
    let room = (region_bytes(plan) / plan.blocks - padding) / staged;
    let unit = if room >= WARP * plan.pack { WARP * plan.pack } else { plan.pack };
    plan.chunk = longest.div_ceil(plan.blocks).next_multiple_of(unit).clamp(unit, room / unit * unit);
    plan.steps = 2 * longest.div_ceil(plan.chunk * plan.blocks);
}

fn channels(
    plan: &mut Plan,
    request: &Request,
    topology: &Topology,
    protocol: Protocol,
) -> Result<(), &'static str> {
    let (operator, ranks, longest) = (&request.operator, topology.ranks(), plan.longest());
    let is_tree = matches!(plan.algorithm, Algorithm::Tree(_));
    let held = if protocol == Protocol::LL { tuning::LL_SLICE_BYTES } else { tuning::SLICE_BYTES };
    plan.unroll = (held / (plan.pack * operator.widest()).next_multiple_of(LINE_BYTES)).max(1);
    let lines = plan.unroll * (plan.pack * operator.acc_bytes.max(operator.out_bytes)).div_ceil(LINE_BYTES);
    let rows = match protocol {
        Protocol::Simple => lines,
        Protocol::LL => 2 * lines,
        Protocol::LL128 => lines + lines.div_ceil(15),
    };
    plan.slot_bytes = rows * WARP * LINE_BYTES;
    plan.ports = if is_tree { u64::from(ranks.next_power_of_two().ilog2()) + 1 } else { 1 };

    let (row, warps_each) = (WARP * plan.pack, if is_tree { 2 } else { 1 });
    let per_block = THREADS / WARP / warps_each;
    let room = region_bytes(plan) / (per_block * plan.ports * SLOTS * plan.slot_bytes);
    if room == 0 {
        return Err(TOO_LITTLE_MEMORY);
    }
    plan.blocks = longest.div_ceil(row * 4).clamp(1, topology.max_blocks.min(room));
    let (channels, slices) = (plan.blocks * per_block, if is_tree { 1 } else { SLOTS / 2 });
    plan.chunk = longest.div_ceil(channels).next_multiple_of(row).clamp(row, slices * plan.unroll * row);
    plan.steps = longest.div_ceil(channels * plan.chunk) * slices * if is_tree { 1 } else { 2 * ranks };
    // An LL flag has 31 bits of the step.
    if plan.steps >= 1 << 30 { Err("the message would take more than 2^30 steps") } else { Ok(()) }
}
