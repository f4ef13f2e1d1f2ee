//! The multicast kernel, with peer loads in place of its one instruction, and its self-test.

use std::fmt::Debug;

use half::{bf16, f16};
use redop::ops::{BitXor, Max, Min, Sum};
use redop::prelude::*;
use redop_collectives::__private::{Testing, for_testing};
use redop_collectives::{Algorithm, Communicator, Config, Error};
use redop_tests::probes::reference;

use crate::ranks::*;

fn imitated() -> Config {
    for_testing(
        small().with_algorithm(Algorithm::Multicast),
        Testing { imitates_switch: true, ..Testing::default() },
    )
}

fn agrees<T: Scalar, Op: Reduction<T, Out: PartialEq + Debug>>(op: Op) {
    if redop_tests::gpu().is_none() {
        return;
    }
    const PART: usize = 30_001;
    let value = |rank: usize, at: usize| ((at * (2 * rank + 3) % 61) as i32 - 20).convert::<T>();
    succeed(on_ranks(3, imitated().with_varying_sums(true), |mut comm| {
        let rank = comm.rank();
        // The last has offsets that differ, which the switch cannot read.
        for (is_symmetric, offset) in [(false, 0), (true, 1), (true, 8 * rank)] {
            let values: Vec<_> =
                (0..3 * PART + 16).map(|at| value(rank, at.saturating_sub(offset))).collect();
            let (input, mut part) =
                (buffer_of(&mut comm, &values, is_symmetric)?, comm.device().zeros(PART)?);
            comm.reduce_scatter(&op, input.slice(offset..offset + 3 * PART)?, &mut part)?;
            let expected: Vec<_> =
                (0..PART).map(|at| reference(&op, 3, &|peer| value(peer, rank * PART + at))).collect();
            expect(&mut comm, &part, &expected, "multicast");
        }
        Ok(())
    }));
}

#[test]
fn integers() {
    agrees::<u32, _>(Min);
    agrees::<i64, _>(BitXor);
}

#[test]
fn floats() {
    agrees::<f64, _>(Sum);
    agrees::<bf16, _>(Sum.cast::<bf16>());
    agrees::<f16, _>(Sum.cast::<f16>());
}

#[test]
fn what_the_switch_would_get_wrong_is_refused() {
    if redop_tests::gpu().is_none() {
        return;
    }
    fn refusal<T: Scalar, Op: Reduction<T>>(op: Op, config: Config) -> String {
        let call = |mut comm: Communicator| -> Result<(), Error> {
            let (input, mut output) = (comm.device().zeros::<T>(3)?, comm.device().zeros(3)?);
            comm.all_reduce(&op, &input, &mut output)
        };
        on_ranks(3, config, call).remove(0).unwrap_err().to_string()
    }
    assert!(refusal::<f32, _>(Sum, imitated()).contains("with_varying_sums"));
    assert!(refusal::<bf16, _>(Sum, imitated().with_varying_sums(true)).contains("cannot do this operator"));
    assert!(refusal::<f32, _>(Max, imitated().with_varying_sums(true)).contains("cannot do this operator"));
}
