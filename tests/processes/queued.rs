//! Between machines a call is only queued, and its faults are found when the stream gets to it.

use std::path::PathBuf;
use std::time::Duration;

use redop::ops::{Max, Sum};
use redop::prelude::*;
use redop_collectives::{Bootstrap, Communicator, Directory, Error};
use redop_runtime::Buffer;

use crate::faults::{Divide, assert_cause};
use crate::hold::Hold;
use crate::job::{config, join, join_with, run};

/// One rank on each machine, and a team beside a lone rank.
const APART: [usize; 3] = [0, 1, 2];
const IN_TEAMS: [usize; 3] = [0, 0, 1];

/// Waits for the other ranks' hosts, with no help from a GPU.
fn meet(comm: &Communicator, place: &str) {
    let folder = PathBuf::from(std::env::var_os("REDOP_MEET_DIR").unwrap());
    let mut directory = Directory::new(&folder, place, comm.rank(), comm.size()).unwrap();
    directory.all_gather(&[], Duration::from_secs(60)).unwrap();
}

/// Passes `[1, 2, 3]` on each of three ranks through every kind of call, and drops each buffer once it has been used.
fn chain(comm: &mut Communicator, input: Buffer<i64>) -> Result<Buffer<i64>, Error> {
    let device = comm.device().clone();
    let mut part = device.zeros::<i64>(1)?;
    comm.reduce_scatter(&Sum, &input, &mut part)?;
    drop(input);
    let mut whole = device.zeros(3)?;
    comm.all_gather(&part, &mut whole)?;
    drop(part);
    let mut swapped = device.zeros(3)?;
    comm.all_to_all(&whole, &mut swapped)?;
    comm.reduce(&Sum, &swapped, 1, &mut whole)?;
    drop(swapped);
    comm.broadcast(1, &mut whole)?;
    comm.all_reduce_in_place(&Sum, &mut whole)?;
    Ok(whole)
}

const CHAINED: [i64; 3] = [54; 3];

fn returns_at_once(machines: &[usize]) {
    run(machines, &[], None, || {
        let mut comm = join();
        let [first, second] = [(); 2].map(|()| comm.device().upload(&[1i64, 2, 3]).unwrap());
        // Loading a kernel may wait for the stream, and NCCL's first connection for the peer.
        assert_eq!(chain(&mut comm, first).unwrap().to_vec().unwrap(), CHAINED);
        let hold = Hold::new(comm.device());
        let is_early = comm.rank() == 0;
        if !is_early {
            meet(&comm, "rank 0 has made its calls");
        }
        let output = chain(&mut comm, second).unwrap();
        if is_early {
            meet(&comm, "rank 0 has made its calls");
        }
        assert!(hold.release(), "a call waited");
        assert_eq!(output.to_vec().unwrap(), CHAINED);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn calls_wait_neither_for_the_stream_nor_for_peers() {
    returns_at_once(&APART);
}

#[test]
#[ignore = "needs a GPU"]
fn nor_do_those_of_teams() {
    returns_at_once(&IN_TEAMS);
}

/// They have more transfers than the host may get ahead by, and are read once the communicator has gone.
fn back_to_back(machines: &[usize]) {
    run(machines, &[], None, || {
        let mut comm = join();
        let len = redop_tests::sized(1 << 20, 7001) as i64;
        let values = |call: i64, times: i64| (0..len).map(|at| (at + call) * times).collect::<Vec<_>>();
        let mut outputs = Vec::new();
        for call in 0..20 {
            let input = comm.device().upload(&values(call, comm.rank() as i64 + 1)).unwrap();
            let mut output = comm.device().zeros::<i64>(len as usize).unwrap();
            comm.all_reduce(&Sum, &input, &mut output).unwrap();
            outputs.push(output);
        }
        drop(comm);
        for (call, output) in (0..).zip(outputs) {
            assert!(output.to_vec().unwrap() == values(call, 6), "call {call}");
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn many_calls_are_queued_back_to_back() {
    back_to_back(&APART);
}

#[test]
#[ignore = "needs a GPU"]
fn so_are_those_of_teams() {
    back_to_back(&IN_TEAMS);
}

/// No rank knows how the others' arrays lie.
#[test]
#[ignore = "needs a GPU"]
fn only_one_rank_has_strided_arrays() {
    run(&[0, 1], &[], None, || {
        for allows_nccl in [false, true] {
            let mut comm = join_with(config(60).with_nccl_arithmetic(allows_nccl)).unwrap();
            let (rank, part) = (comm.rank(), redop_tests::sized(300_000, 2500));
            let step = rank + 1;
            let values: Vec<_> = (0..2 * part * step).map(|at| (at / step) as i64).collect();
            let input = comm.device().upload(&values).unwrap();
            let view = || input.strided(0, &[2 * part], &[step as isize]).unwrap();
            let mut sums = comm.device().zeros::<i64>(part).unwrap();
            let mut swapped = comm.device().zeros(2 * part).unwrap();
            comm.reduce_scatter(&Sum, view(), &mut sums).unwrap();
            comm.all_to_all(view(), &mut swapped).unwrap();
            let own = (rank * part) as i64..((rank + 1) * part) as i64;
            assert!(sums.to_vec().unwrap().into_iter().eq(own.clone().map(|at| 2 * at)));
            assert!(swapped.to_vec().unwrap().into_iter().eq(own.clone().chain(own)));
        }
    });
}

/// Queues a call and two more behind it. Its output and the communicator must both give the cause.
#[track_caller]
fn assert_fails<Op: Reduction<u32, Out = u32>>(
    mut comm: Communicator,
    op: &Op,
    input: &Buffer<u32>,
    cause: &str,
) {
    let mut output = comm.device().zeros(input.len() / comm.size()).unwrap();
    let mut later = comm.device().zeros::<u32>(3).unwrap();
    let queued = comm.reduce_scatter(op, input, &mut output);
    // A call returns the fault itself if that is known by then.
    let _ = (0..2).try_for_each(|_| comm.all_reduce_in_place(&Max, &mut later));
    assert_cause(queued.and_then(|()| Ok(output.to_vec().map(drop)?)), &[cause]);
    assert_cause(comm.synchronize(), &[cause]);
}

fn spoils_outputs(machines: &[usize]) {
    run(machines, &[], None, || {
        let mut comm = join();
        let device = comm.device().clone();
        let is_odd_one = comm.rank() == 1;
        let mut fresh = || comm.split(0, 0).unwrap();
        let longer = device.zeros(if is_odd_one { 6000 } else { 3 }).unwrap();
        assert_fails(fresh(), &Max, &longer, "rank 1 sent 6000 elements");

        // Only the last part is divided by zero.
        let divisors = device.upload(&[1, 1, u32::from(!is_odd_one)]).unwrap();
        assert_fails(fresh(), &Divide, &divisors, "`Divide` panicked");

        let other = fresh();
        let pairs = device.upload(&[1, 1, 1, 1, 1, u32::from(!is_odd_one)]).unwrap();
        let quotients =
            device.reduce_axes(&Divide, pairs.strided(0, &[3, 2], &[2, 1]).unwrap(), &[1]).unwrap();
        assert_fails(other, &Max, &quotients, "`Divide` panicked");
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_mismatch_a_panic_or_a_bad_input_spoils_every_output() {
    spoils_outputs(&APART);
}

#[test]
#[ignore = "needs a GPU"]
fn they_do_so_in_teams() {
    spoils_outputs(&IN_TEAMS);
}

/// Rank 0 queues a call that rank 1 never makes, and then does `next`.
fn is_stood_up(timeout: u64, next: fn(&Communicator), cause: &str) {
    run(&[0, 1], &[], None, || {
        let mut comm = join_with(config(timeout)).unwrap();
        if comm.rank() == 0 {
            let mut buffer = comm.device().zeros::<u32>(4).unwrap();
            comm.broadcast(1, &mut buffer).unwrap();
            next(&comm);
            assert_cause(buffer.to_vec().map(drop).map_err(Error::from), &[cause]);
            assert_cause(comm.synchronize(), &[cause]);
        }
        meet(&comm, "rank 0 has given up");
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_queued_call_times_out() {
    is_stood_up(8, |_| (), "has not made this call within 8s");
}

#[test]
#[ignore = "needs a GPU"]
fn a_queued_call_is_aborted() {
    is_stood_up(60, Communicator::abort, "rank 0 aborted");
}

#[test]
#[ignore = "needs a GPU"]
fn the_timeout_starts_when_the_stream_gets_to_the_call() {
    run(&[0, 1], &[], None, || {
        let mut comm = join_with(config(8)).unwrap();
        let mut buffer = comm.device().upload(&[comm.rank() as u32]).unwrap();
        let hold = Hold::new(comm.device());
        comm.broadcast(1, &mut buffer).unwrap();
        std::thread::sleep(Duration::from_secs(9));
        meet(&comm, "both have outlasted the timeout");
        assert!(hold.release());
        assert_eq!(buffer.to_vec().unwrap(), [1]);
    });
}
