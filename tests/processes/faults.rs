//! A fault in one process is an error in the others, that names its cause.

use std::time::{Duration, Instant};

use redop::ops::{Max, Sum};
use redop::prelude::*;
use redop_collectives::{Communicator, Error};

use crate::job::{config, join, run};

const TIMEOUT: u64 = 12;

fn long() -> usize {
    redop_tests::sized(1 << 20, 1 << 12)
}

fn max_of(comm: &mut Communicator, len: usize) -> Result<(), Error> {
    let mut buffer = comm.device().zeros::<i32>(len)?;
    comm.all_reduce_in_place(&Max, &mut buffer).and_then(|()| comm.synchronize())
}

#[track_caller]
pub fn assert_cause(result: Result<(), Error>, causes: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(causes.iter().any(|cause| message.contains(cause)), "{causes:?}: {message}");
}

#[reduction_op(identity = 1, commutative)]
pub fn divide(a: u32, b: u32) -> u32 {
    a / b
}

/// Each poisons a subgroup of all the ranks, and leaves the first communicator working.
fn disagreements(machines: &[usize]) {
    run(machines, &[], None, || {
        let mut comm = join();
        let (is_odd_one, device) = (comm.rank() == 2, comm.device().clone());
        let mut fresh = || comm.split(0, 0).unwrap();
        assert_cause(
            max_of(&mut fresh(), if is_odd_one { 409_598 } else { 409_600 }),
            &["rank 2 sent 409598 elements"],
        );

        let (mut other, input) = (fresh(), device.upload(&[u32::from(!is_odd_one)]).unwrap());
        let mut output = device.zeros(1 + usize::from(is_odd_one)).unwrap();
        assert_cause(
            other.all_reduce(&Max, &input, &mut output).and_then(|()| other.synchronize()),
            &["the output holds 2"],
        );

        let (mut other, mut output) = (fresh(), device.zeros(1).unwrap());
        assert_cause(
            other.all_reduce(&Divide, &input, &mut output).and_then(|()| other.synchronize()),
            &["`Divide` panicked"],
        );
        assert_eq!(comm.reduce_sharded(&Sum, &input), Ok(2));
    });
}

#[test]
#[ignore = "needs a GPU"]
fn ranks_disagree_on_one_machine() {
    disagreements(&[0, 0, 0]);
}

#[test]
#[ignore = "needs a GPU"]
fn ranks_disagree_between_machines() {
    disagreements(&[0, 0, 1]);
}

/// Rank 1 does `last` after a call, and the others go on calling.
fn loses_rank_1(machines: &[usize], is_killed: bool, last: fn(Communicator), causes: &[&str]) {
    run(machines, &[], is_killed.then_some(1), || {
        let mut comm = Communicator::from_env(config(TIMEOUT)).unwrap();
        max_of(&mut comm, long()).unwrap();
        if comm.rank() == 1 {
            return last(comm);
        }
        let (start, result) = std::iter::repeat_with(|| (Instant::now(), max_of(&mut comm, long())))
            .find(|call| call.1.is_err())
            .unwrap();
        assert_cause(result, causes);
        let device = comm.device().clone();
        drop(comm);
        assert!(start.elapsed() < Duration::from_secs(2 * TIMEOUT));
        assert_eq!(device.reduce(&Sum, &device.upload(&[1u8, 2]).unwrap()), Ok(3));
    });
}

fn be_killed_in_mid_call(mut comm: Communicator) {
    std::thread::spawn(|| {
        std::thread::sleep(Duration::from_millis(150));
        rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL).unwrap();
    });
    while max_of(&mut comm, long()).is_ok() {}
}

#[test]
#[ignore = "needs a GPU"]
fn a_process_is_killed_on_one_machine() {
    loses_rank_1(&[0, 0, 0], true, be_killed_in_mid_call, &["rank 1 did not take part"]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_process_is_killed_between_machines() {
    loses_rank_1(&[0, 1, 2], true, be_killed_in_mid_call, &["remote process exited", "a rank has died"]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_process_drops_its_communicator() {
    loses_rank_1(&[0, 0], false, drop, &["rank 1 dropped"]);
}

/// A peer that comes more than two seconds later finds only that the connection has closed.
#[test]
#[ignore = "needs a GPU"]
fn a_process_drops_its_communicator_between_machines() {
    loses_rank_1(&[0, 1], false, drop, &["rank 1 dropped", "remote process exited", "a rank has died"]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_process_aborts_between_machines() {
    let causes = ["rank 1 aborted", "remote process exited", "a rank has died"];
    loses_rank_1(&[0, 0, 1], false, |comm| comm.abort(), &causes);
}

#[test]
#[ignore = "needs a GPU"]
fn a_process_aborts() {
    loses_rank_1(&[0, 0], false, |comm| comm.abort(), &["rank 1 aborted"]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_missing_libnccl_is_named() {
    run(&[0, 1], &[("REDOP_NCCL", "/no/such/libnccl.so.2")], None, || {
        assert_cause(Communicator::from_env(config(60)).map(drop), &["point REDOP_NCCL at it"]);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn settings_that_differ_are_named() {
    run(&[0, 0], &[], None, || {
        let blocks = 2 + redop_collectives::Placement::from_env().unwrap().rank as u32;
        assert_cause(
            Communicator::from_env(config(60).with_max_blocks(blocks)).map(drop),
            &["max_blocks Some(3)"],
        );
    });
}

#[test]
#[ignore = "needs a GPU"]
fn shared_memory_is_freed_once_all_have_let_go() {
    run(&[0, 0], &[], None, || {
        let mut comm = join();
        let (_, all) = comm.device().stream().unwrap().context().mem_get_info().unwrap();
        // In all this is more than the GPU has.
        for _ in 0..20 {
            comm.symmetric::<u8>(all / 32).unwrap();
        }
    });
}
