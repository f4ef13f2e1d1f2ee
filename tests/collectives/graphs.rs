//! Calls replayed from CUDA graphs. Ranks do not meet on the host then, so these reach the kernels' own waits.

use std::time::Duration;

use cudarc::driver::CudaGraph;
use cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use redop::ops::{Max, Sum, TopK};
use redop_collectives::{Algorithm, Communicator, Error, Protocol};
use redop_runtime::{Device, Order};
use redop_tests::probes::{TreeHash, random, reference_of};

use crate::faults::Shares;
use crate::ranks::*;

fn capture(comm: &mut Communicator, calls: impl FnOnce(&mut Communicator) -> Result<(), Error>) -> CudaGraph {
    capture_on(&comm.device().clone(), || calls(comm).unwrap())
}

pub fn capture_on(device: &Device, calls: impl FnOnce()) -> CudaGraph {
    let stream = device.stream().unwrap();
    stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL).unwrap();
    calls();
    let graph = stream
        .end_capture(CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH)
        .unwrap()
        .unwrap();
    graph.upload().unwrap();
    graph
}

/// Ranks on one GPU must all have launched before any does something else.
fn replay(graph: &CudaGraph, together: &Barrier) {
    together.wait();
    graph.launch().unwrap();
    together.wait();
}

#[test]
#[ignore = "needs a GPU"]
fn a_replay_takes_new_data() {
    let device = redop_tests::require_gpu();
    let _room = Room::whole_gpu();
    let together = Barrier::new(3);
    succeed(on_devices(&vec![device; 3], small(), |mut comm| {
        let rank = comm.rank() as i32;
        for algorithm in without_multicast() {
            comm.set_algorithm(Some(algorithm));
            let mut buffer = comm.symmetric::<i32>(5001)?;
            let graph = capture(&mut comm, |comm| comm.all_reduce_in_place(&Max, &mut buffer));
            for round in 0..4 {
                comm.device()
                    .write(&mut buffer, &(0..5001).map(|at| at - 9 * round + rank).collect::<Vec<_>>())?;
                replay(&graph, &together);
                expect(
                    &mut comm,
                    &buffer,
                    &(0..5001).map(|at| at - 9 * round + 2).collect::<Vec<_>>(),
                    "a replay",
                );
            }
        }
        Ok(())
    }));
}

/// Each call may start before the last has ended, and reads what that one wrote.
#[test]
#[ignore = "needs a GPU"]
fn a_long_chain_of_calls_in_place_keeps_its_order() {
    const LEN: usize = 3001;
    const CALLS: i32 = 100;
    let device = redop_tests::require_gpu();
    let _room = Room::whole_gpu();
    let together = Barrier::new(2);
    succeed(on_devices(&vec![device; 2], small(), |mut comm| {
        for algorithm in without_multicast() {
            comm.set_algorithm(Some(algorithm));
            let mut bucket = comm.device().upload(&[1f32; LEN + 1])?;
            let graph = capture(&mut comm, |comm| {
                (0..CALLS).try_for_each(|_| comm.all_reduce_view_in_place(&Sum, bucket.slice_mut(..LEN)?))
            });
            replay(&graph, &together);
            let doubled: Vec<_> = [2f32.powi(CALLS); LEN].into_iter().chain([1.0]).collect();
            expect(&mut comm, &bucket, &doubled, "a chain");
        }
        Ok(())
    }));
}

#[test]
#[ignore = "needs a GPU"]
fn top_k_over_a_split_vocabulary() {
    let device = redop_tests::require_gpu();
    const LENGTHS: [usize; 2] = [16_001, 15_999];
    let _room = Room::whole_gpu();
    let together = Barrier::new(2);
    succeed(on_devices(&vec![device.with_order(Order::Pairwise); 2], small(), |mut comm| {
        let rank = comm.rank();
        let device = comm.device().clone();
        let mut logits = device.zeros::<u32>(2 * 32_000)?;
        let mut tops = device.zeros(2)?;
        let mut hashes = device.zeros(2)?;
        let graph = capture(&mut comm, |comm| {
            let own = logits.strided(rank * LENGTHS[0], &[2, LENGTHS[rank]], &[32_000, 1])?;
            comm.reduce_sharded_into(&TopK::<4>, &own, 1, &LENGTHS, &mut tops)?;
            comm.barrier()?;
            comm.reduce_sharded_into(&TreeHash, &own, 1, &LENGTHS, &mut hashes)
        });
        for round in 0..3 {
            let values = random::<u32>(round, 2 * 32_000);
            device.write(&mut logits, &values)?;
            replay(&graph, &together);
            expect(
                &mut comm,
                &tops,
                &values.chunks(32_000).map(|row| reference_of(&TopK::<4>, row)).collect::<Vec<_>>(),
                "top-k",
            );
            expect(
                &mut comm,
                &hashes,
                &values.chunks(32_000).map(|row| reference_of(&TreeHash, row)).collect::<Vec<_>>(),
                "subtrees",
            );
        }
        Ok(())
    }));
}

#[test]
#[ignore = "needs a GPU"]
fn a_graph_keeps_its_buffers() {
    let len = redop_tests::sized(1 << 20, 1 << 12);
    let device = redop_tests::require_gpu();
    let _room = Room::whole_gpu();
    let together = Barrier::new(2);
    succeed(on_devices(&vec![device; 2], small(), |mut comm| {
        for is_symmetric in [false, true] {
            let input = buffer_of(&mut comm, &vec![7; len], is_symmetric)?;
            let mut output = comm.device().zeros::<i32>(len)?;
            let graph = capture(&mut comm, |comm| comm.all_reduce(&Max, &input, &mut output));
            drop(input);
            let _in_its_place = buffer_of(&mut comm, &vec![8; len], is_symmetric)?;
            replay(&graph, &together);
            expect(&mut comm, &output, &vec![7; len], "a dropped input");
        }
        Ok(())
    }));
}

/// Ranks 0 and 1 replay a call, and rank 2 does `instead`.
fn without_rank_2(
    algorithm: Algorithm,
    timeout: Duration,
    instead: fn(Communicator) -> Option<Communicator>,
) -> Error {
    let device = redop_tests::require_gpu();
    let _room = Room::whole_gpu();
    let together = Barrier::new(3);
    let errors = on_devices(
        &vec![device.clone(); 3],
        small().with_algorithm(algorithm).with_timeout(timeout),
        |mut comm| {
            let mut buffer = comm.device().zeros::<i32>(5001).unwrap();
            let graph = capture(&mut comm, |comm| comm.all_reduce_in_place(&Max, &mut buffer));
            together.wait();
            if comm.rank() == 2 {
                together.wait();
                let _kept = instead(comm);
                together.wait();
                return None;
            }
            graph.launch().unwrap();
            together.wait();
            let error = comm.synchronize().unwrap_err();
            assert!(matches!(buffer.to_vec(), Err(redop_runtime::Error::Collective { .. })));
            together.wait();
            Some(error)
        },
    );
    assert_eq!(errors[0], errors[1]);
    // The GPU stays usable.
    succeed(on_devices(&[device.clone(), device], small(), |mut comm| {
        comm.barrier().and_then(|()| comm.synchronize())
    }));
    errors[0].clone().expect("rank 0 replays the call")
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_times_out() {
    let timeout = Duration::from_millis(100);
    for algorithm in [Algorithm::LowLatency, Algorithm::PeerLoads, Algorithm::Ring(Protocol::LL)] {
        assert_eq!(without_rank_2(algorithm, timeout, Some), Error::Timeout { rank: 2, timeout });
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_is_aborted() {
    let error = without_rank_2(Algorithm::PeerLoads, Duration::from_secs(20), |comm| {
        Some(comm).inspect(Communicator::abort)
    });
    assert_eq!(error, Error::Aborted { rank: 2 });
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_sees_a_peer_depart() {
    let error = without_rank_2(Algorithm::LowLatency, Duration::from_secs(20), |_| None);
    assert_eq!(error, Error::Departed { rank: 2 });
}

#[test]
#[ignore = "needs a GPU"]
fn a_fault_in_a_later_replay_marks_the_output() {
    let _room = Room::whole_gpu();
    let together = Barrier::new(2);
    succeed(on_devices(&on_one_gpu(2), small(), |mut comm| {
        let mut buffer = comm.device().upload(&[3, 4])?;
        let graph = capture(&mut comm, |comm| comm.all_reduce_in_place(&Shares, &mut buffer));
        replay(&graph, &together);
        expect(&mut comm, &buffer, &[8, 6], "a good replay");
        comm.device().write(&mut buffer, &[3, comm.rank() as u32])?;
        replay(&graph, &together);
        assert!(buffer.to_vec().is_err_and(|error| error.to_string().contains("`Shares` panicked")));
        Ok(())
    }));
}

/// Reading of a graph's fault wipes the mark that a collective's kernel would look at.
#[test]
#[ignore = "needs a GPU"]
fn what_a_graph_spoilt_reaches_no_peer_even_once_its_fault_has_been_read() {
    let _room = Room::whole_gpu();
    let errors = on_devices(&on_one_gpu(2), small(), |mut comm| {
        let device = comm.device().clone();
        let divisors = device.upload(&[1, comm.rank() as u32]).unwrap();
        let mut shares = device.zeros(1).unwrap();
        let graph = capture(&mut comm, |_| Ok(device.reduce_into(&Shares, &divisors, &mut shares)?));
        graph.launch().unwrap();
        assert_eq!(shares.to_vec().is_err(), comm.rank() == 0);
        comm.all_reduce_in_place(&Max, &mut shares).and_then(|()| comm.synchronize()).unwrap_err().to_string()
    });
    assert!(errors.iter().all(|error| error.contains("`Shares` panicked")), "{errors:#?}");
}

/// Rank 1 is stalled, and could yet run its kernel.
#[test]
#[ignore = "needs a GPU"]
fn a_symmetric_output_of_a_failed_call_is_not_trusted_even_once_it_is_overwritten() {
    let _room = Room::whole_gpu();
    let together = Barrier::new(2);
    let config = small().with_algorithm(Algorithm::PeerLoads);
    succeed(on_devices(&on_one_gpu(2), config, |mut comm| {
        let mut earlier = comm.symmetric::<i32>(9)?;
        comm.all_reduce_in_place(&Max, &mut earlier)?;
        comm.synchronize()?;
        let mut buffer = comm.symmetric::<i32>(9)?;
        let graph = capture(&mut comm, |comm| comm.all_reduce_in_place(&Max, &mut buffer));
        together.wait();
        if comm.rank() == 0 {
            graph.launch().unwrap();
            comm.abort();
            assert_eq!(comm.synchronize(), Err(Error::Aborted { rank: 0 }));
            drop(graph);
            for _ in 0..3 {
                comm.device().write(&mut buffer, &[1; 9])?;
                assert!(matches!(buffer.to_vec(), Err(redop_runtime::Error::Collective { .. })));
            }
            comm.device().write(&mut earlier, &[1; 9])?;
            assert_eq!(earlier.to_vec()?, [1; 9]);
        }
        together.wait();
        Ok(())
    }));
}
