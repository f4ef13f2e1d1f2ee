//! Machines on which processes cannot share memory as simply as it seems. Only the stand-in can be them at will.

use std::time::Duration;

use redop::ops::{Max, Sum};
use redop_collectives::{Communicator, Error, Placement, Transport};

use crate::job::{config, join, run};

/// Checks that the ranks form so many islands, and work.
#[track_caller]
fn works(mut comm: Communicator, expected_islands: usize) {
    let islands = match comm.transport() {
        Transport::Network { islands, .. } => *islands,
        _ => 1,
    };
    assert_eq!(islands, expected_islands);
    let mut buffer = comm.device().upload(&[comm.rank() as i32; 9]).unwrap();
    comm.all_reduce_in_place(&Max, &mut buffer).unwrap();
    assert_eq!(buffer.to_vec().unwrap(), [comm.size() as i32 - 1; 9]);
}

#[test]
#[ignore = "needs the stand-in"]
fn processes_that_each_see_one_gpu_share_memory() {
    let each_sees_one = [("REDOP_STAND_IN_GPUS", "90"), ("REDOP_STAND_IN_FIRST_GPU", "{rank}")];
    run(&[0, 0, 0], &each_sees_one, None, || works(join(), 1));
}

#[test]
#[ignore = "needs the stand-in"]
fn gpus_without_peer_access_use_nccl() {
    run(&[0, 0], &[("REDOP_STAND_IN_LINK", "none")], None, || works(join(), 2));
}

#[test]
#[ignore = "needs the stand-in"]
fn so_do_those_whose_user_has_turned_it_off() {
    run(&[0, 0], &[], None, || works(Communicator::from_env(config(60).with_peer_access(false)).unwrap(), 2));
}

#[test]
#[ignore = "needs the stand-in"]
fn so_do_those_whose_link_loses_data() {
    run(&[0, 0], &[("REDOP_STAND_IN_LINK_WORKS", "false")], None, || works(join(), 2));
}

#[test]
#[ignore = "needs the stand-in"]
fn so_do_containers_that_cannot_open_each_others_memory() {
    run(&[0, 0], &[("REDOP_STAND_IN_IPC", "false")], None, || works(join(), 2));
}

#[test]
#[ignore = "needs the stand-in"]
fn so_do_instances_of_one_gpu() {
    let instances = [("REDOP_STAND_IN_GPUS", "90"), ("REDOP_STAND_IN_INSTANCE", "{rank}")];
    run(&[0, 0], &instances, None, || works(join(), 2));
}

#[test]
#[ignore = "needs the stand-in"]
fn ranks_that_share_a_gpu_are_refused_between_machines() {
    let on_one_host = [("REDOP_STAND_IN_GPUS", "90,90"), ("NCCL_HOSTID", "one")];
    run(&[0, 1, 0], &on_one_host, None, || {
        assert_eq!(Communicator::from_env(config(60)).unwrap_err(), Error::SharedGpu { first: 0, second: 2 });
    });
}

#[test]
#[ignore = "needs the stand-in"]
fn more_ranks_than_vote_directly_find_a_mismatch() {
    run(&(0..17).collect::<Vec<_>>(), &[], None, || {
        let mut comm = join();
        comm.barrier().unwrap();
        let mut buffer = comm.device().zeros::<u8>(1).unwrap();
        let outcome = comm.broadcast(comm.rank() / 16, &mut buffer).and_then(|()| comm.synchronize());
        assert!(matches!(outcome, Err(Error::Mismatch { rank: 16, .. })), "{outcome:?}");
    });
}

/// Rank 0's kernel waits for rank 1, a load waits for that kernel, and any copy waits for the load.
#[test]
#[ignore = "needs the stand-in"]
fn an_abort_is_not_held_up_by_a_kernel_that_is_being_loaded() {
    run(&[0, 0], &[("REDOP_STAND_IN_LOADS_WAIT", "true")], None, || {
        let mut comm = Communicator::from_env(config(20)).unwrap();
        let mut bystanders = comm.split(0, 0).unwrap();
        bystanders.barrier().and_then(|()| bystanders.synchronize()).unwrap();
        if Placement::from_env().unwrap().rank == 0 {
            let device = bystanders.device().clone();
            let input = device.upload(&[1u16, 2]).unwrap();
            comm.barrier().unwrap();
            std::thread::scope(|scope| {
                let before = redop_runtime::cache::counters();
                let loader = scope.spawn(|| device.reduce(&Sum, &input));
                while redop_runtime::cache::counters() == before {
                    std::thread::sleep(Duration::from_millis(10));
                }
                std::thread::sleep(Duration::from_millis(300));
                comm.abort();
                assert_eq!(loader.join().unwrap(), Ok(3));
            });
            assert_eq!(comm.synchronize(), Err(Error::Aborted { rank: 0 }));
        }
        bystanders.barrier().and_then(|()| bystanders.synchronize()).unwrap();
        assert_eq!(comm.barrier().and_then(|()| comm.synchronize()), Err(Error::Aborted { rank: 0 }));
    });
}
