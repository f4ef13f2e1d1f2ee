//! One rank's share of a collective that is checked, and then timed.

use std::time::Instant;

use redop::ops::Sum;
use redop_collectives::__private::Kind;
use redop_collectives::{Communicator, Error};

#[derive(Clone, Copy)]
pub struct Trial {
    pub kind: Kind,
    /// Of the longer of its two arrays. It divides among the ranks.
    pub len: usize,
    /// The calls that are timed.
    pub calls: u32,
}

/// What a rank found.
pub enum Outcome {
    Right { microseconds: f64 },
    Wrong { rank: usize, index: usize, found: f32, expected: f32 },
}

/// Small whole numbers, whose sums are exact in any order. None is 0, which is what an output starts as.
fn element(rank: usize, index: usize) -> f32 {
    (1 + (index + 1) * (2 * rank + 3) % 8191) as f32
}

impl Trial {
    pub fn name(self) -> &'static str {
        match self.kind {
            Kind::ReduceScatter => "reduce_scatter",
            Kind::AllGather => "all_gather",
            Kind::AllReduce => "all_reduce",
            Kind::AllToAll => "all_to_all",
        }
    }

    fn expected(self, rank: usize, ranks: usize) -> Vec<f32> {
        let part = self.len / ranks;
        let sum = |index| (0..ranks).map(|from| element(from, index)).sum();
        match self.kind {
            Kind::ReduceScatter => (rank * part..(rank + 1) * part).map(sum).collect(),
            Kind::AllGather => (0..self.len).map(|at| element(at / part, at % part)).collect(),
            Kind::AllReduce => (0..self.len).map(sum).collect(),
            Kind::AllToAll => (0..self.len).map(|at| element(at / part, rank * part + at % part)).collect(),
        }
    }

    pub fn run(self, comm: &mut Communicator) -> Result<Outcome, Error> {
        let (rank, ranks) = (comm.rank(), comm.size());
        let input_len = if self.kind == Kind::AllGather { self.len / ranks } else { self.len };
        let elements: Vec<f32> = (0..input_len).map(|index| element(rank, index)).collect();
        let expected = self.expected(rank, ranks);
        let (mut input, mut output) = (comm.symmetric(input_len)?, comm.symmetric::<f32>(expected.len())?);
        comm.device().write(&mut input, &elements)?;

        let mut make = |calls: u32| {
            let start = Instant::now();
            for _ in 0..calls {
                match self.kind {
                    Kind::ReduceScatter => comm.reduce_scatter(&Sum, &input, &mut output),
                    Kind::AllGather => comm.all_gather(&input, &mut output),
                    Kind::AllReduce => comm.all_reduce(&Sum, &input, &mut output),
                    Kind::AllToAll => comm.all_to_all(&input, &mut output),
                }?;
            }
            comm.synchronize().map(|()| start.elapsed().as_secs_f64() * 1e6 / f64::from(calls))
        };
        // The first call compiles.
        make(1)?;
        let microseconds = make(self.calls)?;

        let found = output.to_vec()?;
        Ok(match (0..found.len()).find(|&index| found[index] != expected[index]) {
            Some(index) => Outcome::Wrong { rank, index, found: found[index], expected: expected[index] },
            None => Outcome::Right { microseconds },
        })
    }
}
