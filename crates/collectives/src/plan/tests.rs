use fastrand::Rng;
use redop::__private::Operation;

use super::request::OnSwitch;
use super::*;
use crate::algorithm::{Algorithm, Protocol};
use crate::config::Config;

const F32_SUM: Traits = Traits {
    input_bytes: 4,
    acc_bytes: 4,
    out_bytes: 4,
    commutative: true,
    switch: Some(OnSwitch { operation: Operation::Add, is_float: true }),
};

fn place(gpu: usize, multiprocessors: u32) -> Place {
    Place { gpu, hardware: Hardware { architecture: 90, multiprocessors, is_scaled_down: false } }
}

fn scaled_down() -> &'static Tuning {
    Tuning::agreed(
        [Hardware { is_scaled_down: true, ..place(0, 132).hardware }, place(1, 132).hardware].into_iter(),
    )
}

fn topology(ranks: usize, link: Link, config: &Config) -> Topology {
    let places: Vec<_> = (0..ranks).map(|gpu| place(gpu * usize::from(link != Link::OneGpu), 132)).collect();
    Topology::new(&places, link, link == Link::NvLink, config).unwrap()
}

fn request(kind: Kind, count: u64, ranks: usize, operator: Traits) -> Request {
    Request { kind, parts: even_parts(count, ranks), operator, is_pairwise: false }
}

fn random_request(random: &mut Rng, ranks: usize) -> Request {
    let mut size = || 1 + (random.u64(..16 << 10) >> random.u32(..15));
    let input_bytes = size();
    let acc_bytes = size();
    let out_bytes = size();
    let operator = Traits { input_bytes, acc_bytes, out_bytes, commutative: random.bool(), switch: None };
    let kind = [Kind::ReduceScatter, Kind::AllGather, Kind::AllReduce][random.usize(..3)];
    Request {
        is_pairwise: random.bool(),
        ..request(kind, random.u64(..1 << 36) >> random.u32(..37), ranks, operator)
    }
}

#[test]
fn every_plan_stays_within_its_memory_and_blocks() {
    let mut random = Rng::with_seed(1);
    for _ in 0..20_000 {
        let ranks = random.usize(1..=16);
        let config = Config::default()
            .with_memory_bytes((8 << 20) << random.u32(..8))
            .with_max_blocks(random.u32(1..=128));
        let mut topology =
            topology(ranks, [Link::OneGpu, Link::NvLink, Link::Pcie][random.usize(..3)], &config);
        if random.bool() {
            topology.tuning = scaled_down();
        }
        let request = random_request(&mut random, ranks);
        let forced = Algorithm::ALL.get(random.usize(..12)).copied();
        let Ok(plan) = Plan::new(&request, &topology, forced) else {
            assert!(forced.is_some_and(|forced| forced != Algorithm::PeerLoads));
            continue;
        };
        let ranks = ranks as u64;
        let warps = plan.blocks * plan.threads / 32;
        let Traits { input_bytes, out_bytes, .. } = request.operator;
        let Sizes { pack, ports, slot_bytes, .. } = plan.sizes;
        let padded = |bytes: u64| (plan.chunk * bytes).next_multiple_of(16);
        let used = match (plan.algorithm, plan.kind) {
            (Algorithm::LowLatency, _) => {
                2 * ranks * plan.chunk / pack * (pack * input_bytes).div_ceil(8) * 16
            }
            (Algorithm::Ring(_), _) => warps * 4 * slot_bytes,
            (Algorithm::Tree(_), _) => warps / 2 * ports * 4 * slot_bytes,
            (_, Kind::AllGather) => plan.blocks * 2 * padded(input_bytes),
            (_, Kind::ReduceScatter | Kind::AllToAll) => plan.blocks * 2 * ranks * padded(input_bytes),
            (_, Kind::AllReduce) => plan.blocks * ranks * (2 * padded(input_bytes) + padded(out_bytes)),
        };
        assert!(
            plan.region.start + used <= plan.region.end && plan.region.end <= topology.memory_bytes,
            "{plan:?}"
        );
        assert!(
            (1..=topology.max_blocks).contains(&plan.blocks)
                && plan.chunk > 0
                && plan.chunk.is_multiple_of(pack)
        );
    }
}

#[test]
fn nothing_is_chosen_that_the_link_the_operator_or_the_order_forbids() {
    let mut random = Rng::with_seed(2);
    let mut rings = 0;
    for _ in 0..20_000 {
        let ranks = random.usize(2..=16);
        let link = [Link::NvLink, Link::Pcie][random.usize(..2)];
        let mut request = random_request(&mut random, ranks);
        request.operator = Traits { commutative: request.operator.commutative, ..F32_SUM };
        let algorithm =
            Plan::new(&request, &topology(ranks, link, &Config::default()), None).unwrap().algorithm;
        assert!(link == Link::NvLink || algorithm.protocol() != Some(Protocol::LL128));
        assert_ne!(algorithm, Algorithm::Multicast, "its float sums are opt-in");
        if matches!(algorithm, Algorithm::Ring(_)) && request.kind != Kind::AllGather {
            assert!(request.operator.commutative && !request.is_pairwise);
            rings += 1;
        }
    }
    assert!(rings > 0);
}

#[test]
fn small_messages_are_pushed_and_large_ones_loaded() {
    let choice = |count, link, config: &Config| {
        Plan::new(&request(Kind::ReduceScatter, count, 8, F32_SUM), &topology(8, link, config), None)
            .unwrap()
            .algorithm
    };
    assert_eq!(choice(1 << 10, Link::OneGpu, &Config::default()), Algorithm::LowLatency);
    assert_eq!(choice(1 << 25, Link::OneGpu, &Config::default()), Algorithm::PeerLoads);
    assert_eq!(
        choice(1 << 25, Link::NvLink, &Config::default().with_varying_sums(true)),
        Algorithm::Multicast
    );
}

/// On one H100, low latency was the fastest at each of these sizes, and peer loads at twice the size.
#[test]
fn the_choice_changes_where_it_was_measured_to() {
    let last_pushed = [
        (Kind::ReduceScatter, 2, 1024),
        (Kind::ReduceScatter, 8, 256),
        (Kind::AllReduce, 2, 512),
        (Kind::AllReduce, 8, 64),
    ];
    for (kind, ranks, kib) in last_pushed {
        let topology = topology(ranks, Link::OneGpu, &Config::default());
        let choice =
            |kib: u64| Plan::cheapest(&request(kind, kib * 256, ranks, F32_SUM), &topology).algorithm;
        assert_eq!(
            [kib, 2 * kib].map(choice),
            [Algorithm::LowLatency, Algorithm::PeerLoads],
            "{kind:?}, {ranks}"
        );
    }
}

#[test]
fn scaled_down_a_short_message_takes_several_blocks_and_chunks() {
    let config = Config::default().with_max_blocks(2).with_varying_sums(true);
    let topology = Topology { tuning: scaled_down(), ..topology(3, Link::NvLink, &config) };
    let request = request(Kind::AllReduce, 15_000, 3, F32_SUM);
    for &algorithm in Algorithm::ALL {
        let plan = Plan::new(&request, &topology, Some(algorithm)).unwrap();
        let at_once = match algorithm {
            Algorithm::LowLatency => 1,
            Algorithm::PeerLoads | Algorithm::Multicast => plan.blocks,
            Algorithm::Ring(_) | Algorithm::Tree(_) => plan.blocks * plan.threads / 32,
        };
        assert!(plan.blocks == 2 && at_once * plan.chunk < plan.longest, "{plan:?}");
    }
    assert_ne!(Plan::cheapest(&request, &topology).algorithm, Algorithm::LowLatency);
}

#[test]
fn unlike_gpus_agree_on_what_fits_them_all() {
    let mut places = [(0, 132), (1, 108), (1, 108), (1, 108), (1, 108), (2, 58)]
        .map(|(gpu, multiprocessors)| place(gpu, multiprocessors));
    let plan = |places: &[Place]| {
        let topology = Topology::new(places, Link::Pcie, false, &Config::default()).unwrap();
        Plan::new(&request(Kind::AllReduce, 1 << 26, 6, F32_SUM), &topology, Some(Algorithm::PeerLoads))
            .unwrap()
    };
    let first = plan(&places);
    assert_eq!(first.blocks, 27);
    for _ in 0..places.len() {
        places.rotate_left(1);
        assert_eq!(plan(&places), first);
    }
    let crowded = Topology::new(&[place(0, 14); 16], Link::OneGpu, false, &Config::default());
    assert_eq!(crowded, Err(crate::Error::TooManyOnOneGpu { gpu: 0, ranks: 16, multiprocessors: 14 }));
}
