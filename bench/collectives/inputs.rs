//! Every rank's random input, and what each call should make of them.

use redop::closure;
use redop::ops::{CountNonZero, ReductionExt};
use redop::prelude::*;
use redop_runtime::{Buffer, Device, View};

use crate::{Collective, Result};

/// The inputs repeat after this many elements.
const PERIOD: usize = 1_000_003;

pub struct Inputs {
    device: Device,
    rank: usize,
    ranks: usize,
    /// A period of each rank's input. The values are so small that sums over 16 ranks are exact in bf16.
    periods: Buffer<i8>,
}

impl Inputs {
    pub fn new(device: &Device, rank: usize, ranks: usize) -> Result<Self> {
        let mut random = fastrand::Rng::with_seed(1);
        let periods: Vec<_> = (0..ranks * PERIOD).map(|_| random.i8(-15..=15)).collect();
        Ok(Self { device: device.clone(), rank, ranks, periods: device.upload(&periods)? })
    }

    /// This rank's first `len` elements.
    pub fn own<T: Scalar>(&self, len: usize) -> Result<Buffer<T>> {
        let (periods, first) = (self.periods.table(), self.rank * PERIOD);
        let element = closure!(|at: u64| periods[first + at as usize % PERIOD].convert::<T>());
        let own = self.device.map(&element, View::counting(&[len])?)?;
        // Until the host has seen that the map did not fault, each collective would have to look.
        own.wait()?;
        Ok(own)
    }

    /// The wrong elements in this rank's output, for a call on the first `count` of each input.
    pub fn count_wrong<T: Scalar>(
        &self,
        collective: Collective,
        count: usize,
        output: View<T>,
    ) -> Result<u64> {
        let (periods, part) = (self.periods.table(), count / self.ranks);
        // The output is cut into stretches. Each is a sum over `senders` ranks, from the rank of its number on.
        let (stretch, senders, first) = match collective {
            Collective::ReduceScatter => (part, self.ranks, self.rank * part),
            Collective::AllReduce => (count, self.ranks, 0),
            Collective::Broadcast => (count, 1, 0),
            Collective::AllToAll => (part, 1, self.rank * part),
        };
        let is_wrong = closure!(|found: T, at: u64| {
            let (number, place) = (at as usize / stretch, (first + at as usize % stretch) % PERIOD);
            let sum: i32 =
                (number..number + senders).map(|rank| i32::from(periods[rank * PERIOD + place])).sum();
            u8::from(found.convert::<f32>() != sum as f32)
        });
        let positions = View::counting(output.shape())?;
        Ok(self.device.reduce(&CountNonZero.map_input(is_wrong), (output, positions))?)
    }
}
