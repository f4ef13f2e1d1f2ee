//! Broadcasts, uneven gathers, all-to-alls, reductions to a root, and views in place, between threads.

use redop::ops::Sum;
use redop_collectives::{Algorithm, Communicator, Error, Protocol};
use redop_runtime::Discard;
use redop_tests::sized;

use crate::checks::moves::*;
use crate::ranks::*;

#[test]
fn every_move_on_any_number_of_ranks() {
    for ranks in [1, 2, 5] {
        succeed(on_ranks(ranks, small(), |mut comm| {
            every_move(&mut comm, 7).and(every_move(&mut comm, 1500))
        }));
    }
}

#[test]
fn every_algorithm_moves_uneven_parts() {
    let rings = [Protocol::Simple, Protocol::LL, Protocol::LL128].map(Algorithm::Ring);
    succeed(on_ranks(3, small(), |mut comm| {
        let longest = sized(200_001, 3001);
        for algorithm in [Algorithm::LowLatency, Algorithm::PeerLoads].into_iter().chain(rings) {
            comm.set_algorithm(Some(algorithm));
            for storage in [Storage::Plain, Storage::Symmetric] {
                gathers_and_broadcasts::<u16>(&mut comm, storage, longest)?;
                if !matches!(algorithm, Algorithm::Ring(_)) {
                    all_to_all::<u8>(&mut comm, storage, longest)?;
                    all_to_all::<[u32; 5]>(&mut comm, storage, longest / 4)?;
                }
            }
            views_in_place(&mut comm, Storage::Strided, 700)?;
        }
        Ok(())
    }));
}

#[test]
fn wrong_roots_lengths_and_views_are_named() {
    type Call = fn(&mut Communicator) -> Result<(), Error>;
    fn six(comm: &Communicator) -> redop_runtime::Buffer<u64> {
        comm.device().zeros(6).unwrap()
    }
    let cases: [(Call, &str); 9] = [
        (|comm| comm.broadcast(2, &mut six(comm)), "broadcast: there is no rank 2 among 2"),
        (|comm| comm.broadcast(comm.rank(), &mut six(comm)), "broadcast: rank 1's root is not rank 0's"),
        (|comm| comm.reduce(&Sum, &six(comm), 7, Discard), "reduce: there is no rank 7 among 2"),
        (|comm| comm.all_gather_uneven(&six(comm), &[5, 5], Discard), "'s must be 6"),
        (|comm| comm.all_to_all(six(comm).slice(1..)?, Discard), "or use `all_to_all_uneven`"),
        (
            |comm| comm.all_to_all_uneven(&six(comm), &[[3, 3]], Discard),
            "a row for each of 2 ranks, and not 1",
        ),
        (|comm| comm.all_to_all_uneven(&six(comm), &[[1, 2], [3, 4]], Discard), "must add up to 6"),
        (
            |comm| comm.all_to_all_uneven(&six(comm), &[[comm.rank(), 6 - comm.rank()]; 2], Discard),
            "rank 1's list of lengths is not rank 0's",
        ),
        (|comm| comm.broadcast(0, six(comm).view_mut(&[2, 3])?.narrow(1, ..2)?), "not evenly spaced"),
    ];
    for (call, cause) in cases {
        for result in on_ranks(2, small(), |mut comm| call(&mut comm).and_then(|()| comm.synchronize())) {
            let message = result.unwrap_err().to_string();
            assert!(message.contains(cause), "{cause}: {message}");
        }
    }
}
