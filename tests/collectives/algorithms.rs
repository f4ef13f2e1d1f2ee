//! Every algorithm, against the definition, with operators that show any lost, swapped or regrouped element.

use std::fmt::Debug;

use fastrand::Rng;
use redop::ops::{Max, Sum};
use redop::prelude::*;
use redop_collectives::{Algorithm, Communicator, Config, Error, Protocol};
use redop_runtime::Order;
use redop_tests::probes::*;

use crate::ranks::*;

const LONGEST: usize = 150_001;

/// Lengths, offsets and whether buffers are symmetric change from call to call, and sometimes from rank to rank.
fn agrees<T: Element + PartialEq + Debug, P: Probe + Reduction<T, Out: PartialEq + Debug>>(
    ranks: usize,
    algorithm: Algorithm,
) {
    let all: Vec<Vec<T>> = (0..ranks).map(|rank| random(rank as u64, LONGEST + 8)).collect();
    let mut random = Rng::with_seed(ranks as u64);
    let mut ring: Vec<_> = (0..ranks).collect();
    random.shuffle(&mut ring);
    let is_free = P::COMMUTATIVE && (P::ORDER == Order::Fastest || P::EXACT);
    let (is_ring, is_tree) =
        (matches!(algorithm, Algorithm::Ring(_)), matches!(algorithm, Algorithm::Tree(_)));

    succeed(on_ranks(ranks, small().with_algorithm(algorithm).with_ring(&ring), |mut comm| {
        comm.set_order(P::ORDER);
        let (mut random, rank) = (random.clone(), comm.rank());
        let inputs = [buffer_of(&mut comm, &all[rank], false)?, buffer_of(&mut comm, &all[rank], true)?];
        let cases = [0, 1, 7, 64 * ranks, 1001, 4099, LONGEST]
            .into_iter()
            .flat_map(|len| [0, 1, 2].map(|kind| (len, kind)));
        for (len, kind) in cases {
            let base = random.usize(..4);
            let offsets: Vec<_> = (0..ranks)
                .map(|_| if len % 2 == 0 { 0 } else { base + (len / 4000) % 2 * random.usize(..5) })
                .collect();
            let input = inputs[[0, 1, rank % 2][kind]].slice(offsets[rank]..offsets[rank] + len)?;
            let expected = |range: std::ops::Range<usize>| -> Vec<_> {
                range.map(|at| reference(&P::OP, ranks, &|peer| all[peer][offsets[peer] + at])).collect()
            };
            let mut cuts: Vec<_> = (1..ranks)
                .map(|cut| if len % 2 == 0 { len / ranks * cut } else { random.usize(..=len) })
                .chain([0, len])
                .collect();
            cuts.sort();
            let what = format!("{len} elements, kind {kind}");
            if !is_tree && (is_free || !is_ring) {
                let lengths: Vec<_> = cuts.windows(2).map(|ends| ends[1] - ends[0]).collect();
                let mut part = comm.device().zeros(lengths[rank])?;
                comm.reduce_scatter_uneven(&P::OP, &input, &lengths, &mut part)?;
                expect(
                    &mut comm,
                    &part,
                    &expected(cuts[rank]..cuts[rank + 1]),
                    &format!("reduce_scatter of {what}"),
                );
            }
            if is_free || !is_ring {
                let mut reduced = buffer_of(&mut comm, &vec![P::Out::ZERO; len], kind > 0)?;
                comm.all_reduce(&P::OP, &input, &mut reduced)?;
                expect(&mut comm, &reduced, &expected(0..len), &format!("all_reduce of {what}"));
            }
            if !is_tree {
                let mut gathered = buffer_of(&mut comm, &vec![T::ZERO; len * ranks], kind > 0)?;
                comm.all_gather(&input, &mut gathered)?;
                let expected: Vec<_> =
                    (0..ranks).flat_map(|peer| all[peer][offsets[peer]..][..len].iter().copied()).collect();
                expect(&mut comm, &gathered, &expected, &format!("all_gather of {what}"));
            }
        }
        Ok(())
    }));
}

fn in_place(comm: &mut Communicator, part: usize, is_symmetric: bool, is_tree: bool) -> Result<(), Error> {
    let (rank, ranks) = (comm.rank(), comm.size());
    let values = |rank: usize| (0..part * ranks).map(move |at| (at * (rank + 3) % 1021) as f32);
    let sums: Vec<f32> =
        (0..part * ranks).map(|at| (0..ranks).map(|rank| (at * (rank + 3) % 1021) as f32).sum()).collect();
    let mut buffer = buffer_of(comm, &values(rank).collect::<Vec<_>>(), is_symmetric)?;
    if is_tree {
        comm.all_reduce_in_place(&Sum, &mut buffer)?;
        expect(comm, &buffer, &sums, "all_reduce_in_place");
        return Ok(());
    }
    comm.reduce_scatter_in_place(&Sum, &mut buffer)?;
    let mixed: Vec<_> =
        values(rank).enumerate().map(|(at, own)| if at / part == rank { sums[at] } else { own }).collect();
    expect(comm, &buffer, &mixed, "reduce_scatter_in_place");
    comm.all_gather_in_place(&mut buffer)?;
    comm.all_reduce_in_place(&Sum, &mut buffer)?;
    expect(
        comm,
        &buffer,
        &sums.iter().map(|sum| sum * ranks as f32).collect::<Vec<_>>(),
        "all_gather_in_place",
    );
    Ok(())
}

macro_rules! for_algorithms {
    ($($module:ident $algorithm:expr;)*) => {$(
        mod $module {
            use super::*;

            for_algorithms! { @tests $algorithm;
                bytes_on_8_ranks u8, Tally<true>, 8;
                triples_on_5_ranks [u8; 3], Tally<true>, 5;
                in_order_on_3_ranks u32, Compose, 3;
                pairwise_on_6_ranks u16, TreeHash, 6;
                on_1_rank u64, Histogram<20>, 1;
                large_accumulator_on_2_ranks u64, Histogram<20>, 2;
            }

            #[test]
            fn on_16_ranks_in_place() {
                succeed(on_ranks(16, small().with_algorithm($algorithm), |mut comm| {
                    let is_tree = matches!($algorithm, Algorithm::Tree(_));
                    [(4, false), (6001, false), (6001, true)]
                        .into_iter()
                        .try_for_each(|(part, is_symmetric)| in_place(&mut comm, part, is_symmetric, is_tree))
                }));
            }
        }
    )*};
    (@tests $algorithm:expr; $($name:ident $ty:ty, $probe:ty, $ranks:literal;)*) => {$(
        #[test]
        fn $name() {
            agrees::<$ty, $probe>($ranks, $algorithm);
        }
    )*};
}

for_algorithms! {
    low_latency Algorithm::LowLatency;
    peer_loads Algorithm::PeerLoads;
    ring_simple Algorithm::Ring(Protocol::Simple);
    ring_ll Algorithm::Ring(Protocol::LL);
    ring_ll128 Algorithm::Ring(Protocol::LL128);
    tree_simple Algorithm::Tree(Protocol::Simple);
    tree_ll Algorithm::Tree(Protocol::LL);
    tree_ll128 Algorithm::Tree(Protocol::LL128);
}

#[test]
fn sixteen_ranks_fill_the_gpu() {
    let _room = Room::whole_gpu();
    succeed(on_devices(&vec![redop_tests::device(); 16], Config::default(), |mut comm| {
        without_multicast().try_for_each(|algorithm| {
            comm.set_algorithm(Some(algorithm));
            in_place(
                &mut comm,
                6001,
                algorithm != Algorithm::PeerLoads,
                matches!(algorithm, Algorithm::Tree(_)),
            )
        })
    }));
}

#[test]
fn an_algorithm_that_cannot_serve_says_why() {
    let refusal = |algorithm, call: fn(&mut Communicator) -> Result<(), Error>| {
        let errors = on_ranks(3, small().with_algorithm(algorithm), |mut comm| call(&mut comm).unwrap_err());
        assert!(errors.iter().all(|error| matches!(error, Error::Unsuitable { .. }) && *error == errors[0]));
        errors[0].to_string()
    };
    fn scatter<P: Probe + Reduction<u32>>(comm: &mut Communicator) -> Result<(), Error> {
        comm.set_order(P::ORDER);
        let (input, mut output) = (comm.device().zeros::<u32>(3)?, comm.device().zeros(1)?);
        comm.reduce_scatter(&P::OP, &input, &mut output)
    }
    assert!(refusal(Algorithm::Ring(Protocol::LL), scatter::<Compose>).contains("not commutative"));
    assert!(refusal(Algorithm::Ring(Protocol::Simple), scatter::<TreeHash>).contains("`Order::Pairwise`"));
    assert!(refusal(Algorithm::Ring(Protocol::Simple), scatter::<Histogram<200>>).contains("512 bytes"));
    assert!(refusal(Algorithm::Tree(Protocol::LL), scatter::<Compose>).contains("only all_reduce"));
    assert!(refusal(Algorithm::Multicast, scatter::<Compose>).contains("no multicast"));
}

#[test]
fn counters_see_every_byte() {
    if redop_tests::gpu().is_none() {
        return;
    }
    for counts in [false, true] {
        succeed(on_ranks(
            4,
            small().with_counters(counts).with_algorithm(Algorithm::Ring(Protocol::Simple)),
            |mut comm| {
                let (input, mut output) = (comm.device().zeros::<i32>(4 * 5000)?, comm.device().zeros(5000)?);
                comm.reduce_scatter(&Max, &input, &mut output)?;
                let counters = comm.counters()?;
                let bytes: Vec<_> =
                    counters.iter().map(|counter| (counter.primitive, counter.bytes)).collect();
                let expected = [
                    ("greet", 0),
                    ("send", 20_000),
                    ("receive-reduce-send", 40_000),
                    ("receive-reduce-copy", 20_000),
                ];
                assert_eq!(bytes, expected[..if counts { 4 } else { 0 }]);
                assert!(counters.iter().all(|counter| counter.cycles > counter.waiting_cycles));
                assert_eq!(counters.iter().any(|counter| counter.waiting_cycles > 0), counts);
                Ok(())
            },
        ));
    }
}
