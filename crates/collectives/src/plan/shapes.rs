//! Each algorithm's packs, blocks and use of memory. The kernels in `kernels/` lay memory out to match.

use std::ops::Range;

use redop::__private::Operation;
use redop_runtime::__private::natural_alignment;

use super::request::{Kind, Request, Traits, end_to_end};
use super::topology::Topology;
use super::tuning::Link;
use crate::algorithm::{Algorithm, Protocol};
use crate::limits::PerRank;

const WARP: u64 = 32;
const LINE_BYTES: u64 = 16;
/// What a line with flags in each half carries.
const FLAGGED_BYTES: u64 = 8;
/// A thread for each word of each rank's greeting.
const GREETING_THREADS: u64 = 128;
/// As in `channel.cuh`.
const SLOTS: u64 = 4;
/// As in `protocols.cuh`.
const DISPLACED_PER_ROW: u64 = 15;
/// An LL flag has 31 bits of the step.
const MAX_STEPS: u64 = 1 << 30;

/// Fields that a kernel takes are described by `Collective` in `arguments.cuh`.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub kind: Kind,
    pub algorithm: Algorithm,
    /// Where each rank's elements are. It is all of them, if the algorithm does not divide them.
    pub parts: PerRank<Range<u64>>,
    /// In an all-to-all, what goes to each rank of this one's input. The parts are then those of its output.
    pub sent: PerRank<Range<u64>>,
    /// Of any rank's parts.
    pub longest: u64,
    pub sizes: Sizes,
    pub blocks: u64,
    pub threads: u64,
    pub region: Range<u64>,
    pub chunk: u64,
    pub steps: u64,
    /// What the switch does.
    pub operation: Option<Operation>,
}

/// The numbers that are compiled into a kernel. Those that an algorithm does not use are 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sizes {
    /// The elements that a thread moves together.
    pub pack: u64,
    /// The packs that it has in flight as it reduces.
    pub unroll: u64,
    /// The same as it stages, gathers, and loads through the switch.
    pub stage_unroll: u64,
    pub gather_unroll: u64,
    pub switch_unroll: u64,
    /// The FIFOs that each channel reads.
    pub ports: u64,
    pub slot_bytes: u64,
}

impl Plan {
    /// The algorithm must suit the request. It can still fail for lack of room.
    pub(super) fn shaped(
        request: &Request,
        topology: &Topology,
        algorithm: Algorithm,
    ) -> Result<Self, &'static str> {
        let operator = &request.operator;
        let parts = parts(request, algorithm);
        let mut plan = Self {
            kind: request.kind,
            algorithm,
            longest: parts.iter().map(|part| part.end - part.start).max().unwrap_or(0),
            parts,
            sent: PerRank::new(),
            sizes: Sizes { pack: pack(operator, topology, algorithm), ..Sizes::default() },
            blocks: 1,
            threads: topology.tuning.threads,
            region: topology.region(algorithm),
            chunk: 0,
            steps: 0,
            operation: operator
                .switch
                .filter(|_| algorithm == Algorithm::Multicast)
                .map(|switch| switch.operation),
        };
        match algorithm {
            Algorithm::LowLatency => plan.shape_pushes(operator, topology),
            Algorithm::PeerLoads | Algorithm::Multicast => {
                plan.unroll_loads(operator, topology);
                plan.shape_staging(operator, topology);
            }
            Algorithm::Ring(protocol) | Algorithm::Tree(protocol) => {
                plan.size_slots(operator, topology, protocol);
                plan.shape_channels(topology)?;
            }
        }
        Ok(plan)
    }

    /// An all-to-all's plan, for one rank that sends and receives parts of these lengths.
    pub fn routed(self, sent: &[u64], received: &[u64]) -> Self {
        let [sent, parts] = [sent, received].map(|lengths| end_to_end(lengths.iter().copied()).collect());
        Self { sent, parts, ..self }
    }

    /// Whether ranks write each other's outputs, if all are symmetric.
    pub fn lets_peers_write(&self) -> bool {
        match self.algorithm {
            Algorithm::LowLatency => false,
            Algorithm::PeerLoads | Algorithm::Multicast => self.kind == Kind::AllReduce,
            Algorithm::Ring(protocol) | Algorithm::Tree(protocol) => {
                protocol == Protocol::Simple && self.kind.gathers()
            }
        }
    }

    fn region_bytes(&self) -> u64 {
        self.region.end - self.region.start
    }

    /// The parts of its input that a rank stages.
    fn staged_parts(&self, topology: &Topology) -> u64 {
        if self.kind == Kind::AllGather { 1 } else { topology.ranks() }
    }

    /// The region has two sets of slots, each with a chunk from every rank.
    fn shape_pushes(&mut self, operator: &Traits, topology: &Topology) {
        let tuning = topology.tuning;
        let lines = (self.sizes.pack * operator.input_bytes).div_ceil(FLAGGED_BYTES);
        let room = self.region_bytes() / (2 * topology.ranks() * lines * LINE_BYTES);
        let most_packs = room.min(tuning.max_pushed_packs) / WARP * WARP;
        let packs = self.longest.div_ceil(self.sizes.pack).next_multiple_of(WARP).clamp(WARP, most_packs);
        self.chunk = packs * self.sizes.pack;
        self.steps = self.longest.div_ceil(self.chunk);
        self.threads =
            packs.div_ceil(topology.max_blocks).next_power_of_two().clamp(GREETING_THREADS, tuning.threads);
        self.blocks = packs.div_ceil(self.threads).min(topology.max_blocks);
    }

    fn unroll_loads(&mut self, operator: &Traits, topology: &Topology) {
        let tuning = topology.tuning;
        let pack = self.sizes.pack;
        let for_latency = tuning.peer_bytes_in_flight / (topology.ranks() * pack * operator.input_bytes);
        let for_registers = 2 * tuning.max_pack_bytes / (pack * operator.widest());
        let gathered =
            tuning.gather_unrolls.iter().find(|(most_bytes, _)| pack * operator.out_bytes <= *most_bytes);
        let staged =
            tuning.peer_bytes_in_flight / (self.staged_parts(topology) * pack * operator.input_bytes);
        self.sizes.unroll = for_latency.min(for_registers).clamp(1, tuning.max_peer_unroll);
        self.sizes.stage_unroll = staged.clamp(1, tuning.max_peer_unroll);
        self.sizes.gather_unroll = gathered.map_or(1, |&(_, unroll)| unroll);
        self.sizes.switch_unroll = tuning.switch_unroll;
    }

    /// Each block has two chunks of each part of the input, and for an all-reduce one of each rank's results.
    fn shape_staging(&mut self, operator: &Traits, topology: &Topology) {
        let tuning = topology.tuning;
        let ranks = topology.ranks();
        let pack = self.sizes.pack;
        let longest = self.longest;
        let inputs = 2 * self.staged_parts(topology);
        let results = if self.kind == Kind::AllReduce { ranks } else { 0 };
        let bytes_per_element = inputs * operator.input_bytes + results * operator.out_bytes;
        let padding = (inputs + results) * LINE_BYTES;

        let wanted =
            (longest * ranks).saturating_mul(operator.input_bytes).div_ceil(tuning.least_bytes_per_block);
        let fitting = self.region_bytes() / (pack * bytes_per_element + padding);
        self.blocks = wanted.min(topology.max_blocks).min(fitting).max(1);

        let room = (self.region_bytes() / self.blocks - padding) / bytes_per_element;
        let sharers = if topology.link == Link::OneGpu { ranks } else { 1 };
        let senders = self.parts.iter().filter(|part| !part.is_empty()).count() as u64;
        let chunks = if self.kind == Kind::AllGather { senders.clamp(1, sharers) } else { ranks * sharers };
        let cached = tuning.staged_bytes / (self.blocks * chunks * operator.input_bytes);
        let room = room.min(cached.max(pack)).min(tuning.max_staged_packs.saturating_mul(pack));
        let unit = if room >= WARP * pack { WARP * pack } else { pack };
        self.chunk = longest.div_ceil(self.blocks).next_multiple_of(unit).clamp(unit, room / unit * unit);
        self.steps = 2 * longest.div_ceil(self.chunk * self.blocks);
    }

    /// A slot holds a slice: `unroll` packs from each lane.
    fn size_slots(&mut self, operator: &Traits, topology: &Topology, protocol: Protocol) {
        let tuning = topology.tuning;
        let pack = self.sizes.pack;
        let held = if protocol == Protocol::LL { tuning.ll_slice_bytes } else { tuning.slice_bytes };
        let unroll = (held / (pack * operator.widest()).next_multiple_of(LINE_BYTES)).max(1);
        let lines = unroll * (pack * operator.acc_bytes.max(operator.out_bytes)).div_ceil(LINE_BYTES);
        let rows = match protocol {
            Protocol::Simple => lines,
            Protocol::LL => 2 * lines,
            Protocol::LL128 => lines + lines.div_ceil(DISPLACED_PER_ROW),
        };
        self.sizes.unroll = unroll;
        self.sizes.slot_bytes = rows * WARP * LINE_BYTES;
    }

    fn shape_channels(&mut self, topology: &Topology) -> Result<(), &'static str> {
        let ranks = topology.ranks();
        let longest = self.longest;
        let row = WARP * self.sizes.pack;
        let channel = Channel::of(self.algorithm, ranks);
        self.sizes.ports = channel.ports;

        let channels_per_block = self.threads / WARP / channel.warps;
        let fitting =
            self.region_bytes() / (channels_per_block * channel.ports * SLOTS * self.sizes.slot_bytes);
        if fitting == 0 {
            return Err("its FIFOs for this accumulator need more than `Config::with_memory_bytes` gave");
        }
        let wanted = longest.div_ceil(row * topology.tuning.least_rows_per_block);
        self.blocks = wanted.clamp(1, topology.max_blocks.min(fitting));

        let channels = self.blocks * channels_per_block;
        let largest_chunk = channel.slices * self.sizes.unroll * row;
        self.chunk = longest.div_ceil(channels).next_multiple_of(row).clamp(row, largest_chunk);
        self.steps = longest.div_ceil(channels * self.chunk) * channel.slices * channel.hops;
        if self.steps >= MAX_STEPS { Err("the message would take more than 2^30 steps") } else { Ok(()) }
    }
}

/// How a ring's channel differs from a tree's.
struct Channel {
    warps: u64,
    ports: u64,
    /// In a chunk.
    slices: u64,
    /// The most times that a rank sends each slice.
    hops: u64,
}

impl Channel {
    fn of(algorithm: Algorithm, ranks: u64) -> Self {
        if matches!(algorithm, Algorithm::Tree(_)) {
            let most_children = u64::from(ranks.next_power_of_two().ilog2());
            return Self { warps: 2, ports: most_children + 1, slices: 1, hops: 1 };
        }
        Self { warps: 1, ports: 1, slices: SLOTS / 2, hops: 2 * ranks }
    }
}

fn parts(request: &Request, algorithm: Algorithm) -> PerRank<Range<u64>> {
    if request.kind == Kind::AllReduce && matches!(algorithm, Algorithm::LowLatency | Algorithm::Tree(_)) {
        let total = request.parts.iter().sum();
        return request.parts.iter().map(|_| 0..total).collect();
    }
    end_to_end(request.parts.iter().copied()).collect()
}

/// The fewest elements that fill whole lines, if that does not take too many registers.
fn pack(operator: &Traits, topology: &Topology, algorithm: Algorithm) -> u64 {
    let line_bytes = match algorithm {
        Algorithm::LowLatency if !FLAGGED_BYTES.is_multiple_of(operator.input_bytes) => return 1,
        Algorithm::LowLatency => FLAGGED_BYTES,
        _ => LINE_BYTES,
    };
    let filling = line_bytes / natural_alignment(operator.input_bytes).min(line_bytes);
    let fitting = (topology.tuning.max_pack_bytes / operator.widest()).max(1);
    filling.min(1 << fitting.ilog2())
}
