//! Each layout gives the bits that the definition does.

use std::fmt::Debug;

use redop::ops::{Mean, Sum, Variance};
use redop::prelude::*;
use redop_collectives::{Algorithm, Communicator, Error, Transport};
use redop_runtime::{Accumulate, Device, Order};
use redop_tests::probes::*;

use crate::checks;
use crate::job::{config, join, run};

fn agrees<P: Probe + Reduction<u32, Out: PartialEq + Debug>>(comm: &mut Communicator) -> Result<(), Error> {
    comm.set_order(P::ORDER);
    // Several stretches, in the smallest memory or scaled down.
    let len = redop_tests::sized(300_007, 10_007);
    let (rank, ranks, device) = (comm.rank(), comm.size(), comm.device().clone());
    let all: Vec<_> = (0..ranks).map(|rank| random::<u32>(rank as u64, len)).collect();
    let expected: Vec<_> = (0..len).map(|at| reference(&P::OP, ranks, &|peer| all[peer][at])).collect();
    let mut input = comm.symmetric(len)?;
    device.write(&mut input, &all[rank])?;

    // Rank 0's part is empty, and rank 1's is most of it.
    let cut = |rank: usize| if rank < 2 { 0 } else { len - (ranks - rank) * 1001 };
    let lengths: Vec<_> = (0..ranks).map(|rank| cut(rank + 1) - cut(rank)).collect();
    let (mut part, mut whole) = (device.zeros(lengths[rank])?, comm.symmetric(len)?);
    comm.reduce_scatter_uneven(&P::OP, &input, &lengths, &mut part)?;
    comm.all_reduce(&P::OP, &input, &mut whole)?;
    comm.synchronize()?;
    assert!(part.to_vec()? == expected[cut(rank)..cut(rank + 1)] && whole.to_vec()? == expected);
    Ok(())
}

fn floats(seed: usize, len: usize) -> Vec<f32> {
    random::<u32>(seed as u64, len).into_iter().map(|bits| bits as f32 / 3e9 - 0.7).collect()
}

/// A struct accumulator, against the CPU device.
fn variance_has_the_bits_of_the_cpu(comm: &mut Communicator) -> Result<(), Error> {
    const PART: usize = 5001;
    comm.set_order(Order::Pairwise);
    let (rank, ranks, op) = (comm.rank(), comm.size(), Variance { ddof: 0 });
    let (all, cpu) = (floats(1, ranks * ranks * PART), Device::cpu().with_order(Order::Pairwise));
    let columns = redop_runtime::View::of_slice_strided(
        &all,
        rank * PART,
        &[ranks, PART],
        &[(ranks * PART) as isize, 1],
    )?;
    let (input, mut part) =
        (comm.device().upload(&all[rank * ranks * PART..][..ranks * PART])?, comm.device().zeros(PART)?);
    comm.reduce_scatter(&op, &input, &mut part)?;
    comm.synchronize()?;
    redop_tests::values::assert_same(
        &part.to_vec()?,
        &cpu.reduce_axes(&op, columns, &[0])?.to_vec()?,
        &"variances",
    );
    Ok(())
}

fn layout(machines: &[usize]) {
    run(machines, &[], None, || {
        let (mut comm, count) = (join(), machines.iter().max().unwrap() + 1);
        match comm.transport() {
            Transport::Network { islands, .. } => assert_eq!(*islands, count),
            other => assert_eq!((other, count), (&Transport::Processes, 1)),
        }
        agrees::<Tally<true>>(&mut comm)
            .and_then(|()| agrees::<Compose>(&mut comm))
            .and_then(|()| agrees::<TreeHash>(&mut comm))
            .unwrap();
        variance_has_the_bits_of_the_cpu(&mut comm).unwrap();
    });
}

#[test]
#[ignore = "needs a GPU"]
fn four_on_one_machine() {
    layout(&[0; 4]);
}

#[test]
#[ignore = "needs a GPU"]
fn two_machines_of_three_in_blocks() {
    layout(&[0, 0, 0, 1, 1, 1]);
}

#[test]
#[ignore = "needs a GPU"]
fn two_machines_of_three_in_turn() {
    layout(&[0, 1, 0, 1, 0, 1]);
}

#[test]
#[ignore = "needs a GPU"]
fn three_machines() {
    layout(&[0, 1, 2]);
}

/// The subgroups are on one machine, or on two.
#[test]
#[ignore = "needs a GPU"]
fn a_sharded_sum_has_the_same_bits_for_1_to_4_ranks() {
    run(&[0, 0, 1, 1], &[], None, || {
        let (mut comm, all) = (join(), floats(2, 100_003));
        comm.set_order(Order::Pairwise);
        let expected = Device::cpu().with_order(Order::Pairwise).reduce(&Sum, &all).unwrap();
        let check = |comm: &mut Communicator| {
            let cut = |rank: usize| all.len() * rank * rank / comm.size().pow(2);
            let piece = comm.device().upload(&all[cut(comm.rank())..cut(comm.rank() + 1)]).unwrap();
            assert_eq!(comm.reduce_sharded(&Sum, &piece).unwrap().to_bits(), expected.to_bits(), "{comm:?}");
        };
        check(&mut comm);
        let rank = comm.rank();
        for (color, size) in [(rank / 2, 2), (rank / 3, [3, 1][rank / 3])] {
            let mut part = comm.split(color as u32, -(rank as i64)).unwrap();
            assert_eq!((part.size(), part.transport() == &Transport::Processes), (size, size < 3));
            check(&mut part);
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn every_algorithm_runs_between_processes() {
    run(&[0, 0], &[], None, || {
        let mut comm = join();
        for &algorithm in Algorithm::ALL.iter().filter(|&&algorithm| algorithm != Algorithm::Multicast) {
            comm.set_algorithm(Some(algorithm));
            let mut buffer = comm.symmetric::<i64>(999).unwrap();
            comm.device().write(&mut buffer, &(0..999).collect::<Vec<_>>()).unwrap();
            comm.all_reduce_in_place(&Sum, &mut buffer).unwrap();
            assert!(buffer.to_vec().unwrap().into_iter().eq((0..999).map(|at| 2 * at)), "{algorithm}");
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn any_layout_crosses_machines_and_nccl_takes_only_what_it_means() {
    run(&[0, 1], &[], None, || {
        let check = || -> Result<(), Error> {
            let mut comm = Communicator::from_env(config(60).with_nccl_arithmetic(true))?;
            let (rank, device) = (comm.rank() as f32, comm.device().clone());
            let mut values = device.upload(&[rank, 2.0, 3.0 * rank, 4.0])?;
            let (mut sums, mut means, mut totals) =
                (device.zeros(2)?, device.zeros(4)?, device.upload(&[10.0f32; 8])?);
            comm.reduce_scatter(&Sum, &values, &mut sums)?;
            comm.all_reduce(&Mean, &values, &mut means)?;
            comm.all_gather(values.strided(0, &[2, 2], &[1, 2])?, Accumulate(totals.strided_mut(7, 8, -1)?))?;
            let mut crosswise = device.zeros(2)?;
            comm.reduce_scatter(&Mean, values.strided(0, &[2, 2], &[1, 2])?, &mut crosswise)?;
            assert_eq!(crosswise.to_vec()?, [[0.5, 1.5], [2.0, 4.0]][comm.rank()]);
            comm.all_reduce_in_place(&Sum, &mut values)?;
            assert_eq!(
                (sums.to_vec()?, means.to_vec()?),
                ([[1.0, 4.0], [3.0, 8.0]][comm.rank()].into(), vec![0.5, 2.0, 1.5, 4.0])
            );
            assert_eq!(totals.to_vec()?, [14.0, 12.0, 13.0, 11.0, 14.0, 12.0, 10.0, 10.0]);
            assert_eq!(values.to_vec()?, [1.0, 4.0, 3.0, 8.0]);
            Ok(())
        };
        check().unwrap();
    });
}

fn every_kind(machines: &[usize]) {
    run(machines, &[], None, || {
        let mut comm = join();
        checks::every_kind(&mut comm).unwrap();
        checks::closures::tables(&mut comm, Order::Pairwise).unwrap();
    });
}

#[test]
#[ignore = "needs a GPU"]
fn every_kind_of_operand_is_reduced_in_teams() {
    every_kind(&[0, 0, 1]);
}

/// Teams of one send plain arrays as they are.
#[test]
#[ignore = "needs a GPU"]
fn every_kind_of_operand_crosses_between_single_ranks() {
    every_kind(&[0, 1, 2]);
}

#[test]
#[ignore = "needs a GPU"]
fn every_move_crosses_machines() {
    run(&[0, 0, 1], &[], None, || {
        checks::moves::every_move(&mut join(), redop_tests::sized(150_001, 2501)).unwrap()
    });
}

#[test]
#[ignore = "needs a GPU"]
fn every_move_runs_between_processes() {
    run(&[0, 0], &[], None, || checks::moves::every_move(&mut join(), 999).unwrap());
}
