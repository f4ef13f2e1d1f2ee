//! Processes on the CPU device, which need no GPU.

use std::time::Duration;

use redop::ops::Sum;
use redop_collectives::{Communicator, Config, Error, Transport};
use redop_runtime::Order;

use crate::checks;
use crate::job::run_anywhere;

fn on_three(timeout: u64, rank: impl FnOnce(Communicator)) {
    run_anywhere(&[0; 3], &[("REDOP_DEVICE", "cpu")], None, || {
        let comm =
            Communicator::from_env(Config::default().with_timeout(Duration::from_secs(timeout))).unwrap();
        assert_eq!(comm.transport(), &Transport::CpuProcesses);
        rank(comm);
    });
}

#[test]
fn every_call_runs_between_processes_on_the_cpu() {
    on_three(60, |mut comm| {
        checks::every_kind(&mut comm).and_then(|()| checks::moves::every_move(&mut comm, 300)).unwrap();
        comm.set_order(Order::Pairwise);
        let (rank, own) = (comm.rank(), comm.device().upload(&[comm.rank() as f32 + 1.0]).unwrap());
        let mut pair = comm.split(rank as u32 / 2, 0).unwrap();
        assert_eq!(pair.reduce_sharded(&Sum, &own), Ok(3.0));
        assert_eq!(comm.reduce_sharded(&Sum, &own), Ok(6.0));
    });
}

#[test]
fn a_fault_on_the_cpu_reaches_every_process() {
    on_three(10, |mut comm| {
        let is_odd_one = comm.rank() == 2;
        let mut cause_of = |len: usize, extra: usize, aborts: bool| {
            let mut other = comm.split(0, 0).unwrap();
            let (input, mut output) =
                (other.device().zeros::<u64>(len).unwrap(), other.device().zeros(len + extra).unwrap());
            aborts.then(|| other.abort());
            let error = other.all_reduce(&Sum, &input, &mut output).unwrap_err();
            assert!(other.barrier().is_err());
            error
        };
        assert!(
            cause_of(4 + usize::from(is_odd_one), 0, false).to_string().contains("rank 2 sent 5 elements")
        );
        assert!(cause_of(4, is_odd_one.into(), false).to_string().contains("the output holds 5"));
        assert_eq!(cause_of(4, 0, is_odd_one), Error::Aborted { rank: 2 });
        if !is_odd_one {
            assert!(matches!(comm.barrier(), Err(Error::Timeout { rank: 2, .. })));
        }
    });
}

/// The timeout is longer than the test may take. Rank 1 never calls, and another thread aborts while rank 2 waits.
#[test]
fn an_abort_on_the_cpu_ends_every_wait() {
    on_three(600, |mut comm| {
        if comm.rank() == 1 {
            return;
        }
        if comm.rank() == 2 {
            let handle = comm.abort_handle();
            std::thread::spawn(move || {
                std::thread::sleep(Duration::from_millis(100));
                handle.abort();
            });
        }
        assert_eq!(comm.barrier(), Err(Error::Aborted { rank: 2 }));
    });
}
