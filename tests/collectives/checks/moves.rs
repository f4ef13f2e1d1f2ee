//! The calls that have a root or uneven parts, and those in place on views. Any number of ranks can make them.

use fastrand::Rng;
use redop_collectives::{Communicator, Error};
use redop_runtime::{Buffer, Discard};
use redop_tests::probes::{Compose, Element, random, reference};

use super::expect::expect;

/// Dense, symmetric, or every other element of a buffer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Storage {
    Plain,
    Symmetric,
    Strided,
}

struct Stored<T> {
    buffer: Buffer<T>,
    len: usize,
    stride: usize,
}

impl Storage {
    /// `room` is the same on every rank, and at least their number.
    fn of<T: Element>(self, comm: &mut Communicator, values: &[T], room: usize) -> Result<Stored<T>, Error> {
        let stride = if self == Self::Strided { 2 } else { 1 };
        let room = stride * room + 2;
        let buffer =
            if self == Self::Symmetric { comm.symmetric(room)? } else { comm.device().zeros(room)? };
        let mut stored = Stored { buffer, len: values.len(), stride };
        comm.device().write_view(stored.view_mut(), values)?;
        Ok(stored)
    }
}

impl<T: Element + PartialEq + std::fmt::Debug> Stored<T> {
    /// It also checks that nothing was written around them.
    #[track_caller]
    fn expect(&self, comm: &mut Communicator, values: &[T], what: &str) {
        let mut all = vec![T::ZERO; self.buffer.len()];
        values.iter().enumerate().for_each(|(at, &value)| all[1 + at * self.stride] = value);
        expect(comm, &self.buffer, &all, what);
    }
}

impl<T: Element> Stored<T> {
    fn view(&self) -> redop_runtime::View<'_, T> {
        self.buffer.strided(1, &[self.len], &[self.stride as isize]).unwrap()
    }

    fn view_mut(&mut self) -> redop_runtime::ViewMut<'_, T> {
        self.buffer.strided_mut(1, self.len, self.stride as isize).unwrap()
    }
}

/// Empty, short and long, and the same on every rank.
fn random_lengths(draws: &mut Rng, ranks: usize, longest: usize) -> Vec<usize> {
    (0..ranks).map(|_| [0, draws.usize(..9), draws.usize(..longest), longest][draws.usize(..4)]).collect()
}

pub fn gathers_and_broadcasts<T: Element + PartialEq + std::fmt::Debug>(
    comm: &mut Communicator,
    storage: Storage,
    longest: usize,
) -> Result<(), Error> {
    let (rank, ranks, draws) = (comm.rank(), comm.size(), &mut Rng::with_seed(longest as u64));
    for root in [0, ranks - 1] {
        let mut data = storage.of(comm, &random::<T>(rank as u64, longest), longest)?;
        comm.broadcast(root, data.view_mut())?;
        data.expect(comm, &random(root as u64, longest), "broadcast");

        let lengths = random_lengths(draws, ranks, longest);
        let all: Vec<T> = (0..ranks).flat_map(|rank| random(rank as u64, lengths[rank])).collect();
        let own = storage.of(comm, &random::<T>(rank as u64, lengths[rank]), longest)?;
        let mut gathered = storage.of(comm, &vec![T::ZERO; all.len()], all.len())?;
        comm.all_gather_uneven(own.view(), &lengths, gathered.view_mut())?;
        gathered.expect(comm, &all, "all_gather_uneven");
    }
    Ok(())
}

pub fn all_to_all<T: Element + PartialEq + std::fmt::Debug>(
    comm: &mut Communicator,
    storage: Storage,
    longest: usize,
) -> Result<(), Error> {
    let (rank, ranks, draws) = (comm.rank(), comm.size(), &mut Rng::with_seed(longest as u64));
    for is_even in [true, false, false] {
        let row = |_| if is_even { vec![longest; ranks] } else { random_lengths(draws, ranks, longest) };
        let lengths: Vec<_> = (0..ranks).map(row).collect();
        let part = |from: usize, to: usize| random::<T>((from * ranks + to) as u64, lengths[from][to]);
        let sent: Vec<T> = (0..ranks).flat_map(|to| part(rank, to)).collect();
        let expected: Vec<T> = (0..ranks).flat_map(|from| part(from, rank)).collect();
        let input = storage.of(comm, &sent, ranks * longest)?;
        let mut output = storage.of(comm, &vec![T::ZERO; expected.len()], ranks * longest)?;
        match is_even {
            true => comm.all_to_all(input.view(), output.view_mut()),
            false => comm.all_to_all_uneven(input.view(), &lengths, output.view_mut()),
        }?;
        output.expect(comm, &expected, "all_to_all");
    }
    Ok(())
}

pub fn reduce_to_a_root(comm: &mut Communicator, len: usize) -> Result<(), Error> {
    let (rank, ranks, device) = (comm.rank(), comm.size(), comm.device().clone());
    let all: Vec<_> = (0..ranks).map(|rank| random::<u32>(rank as u64, len)).collect();
    let reduced: Vec<_> = (0..len).map(|at| reference(&Compose, ranks, &|peer| all[peer][at])).collect();
    let (input, mut output) = (device.upload(&all[rank])?, device.zeros(len)?);
    comm.reduce(&Compose, &input, ranks - 1, &mut output)?;
    expect(comm, &output, &if rank == ranks - 1 { reduced } else { vec![(0, 0, 0); len] }, "reduce");
    comm.reduce(&Compose, &input, 0, Discard)
}

pub fn views_in_place(comm: &mut Communicator, storage: Storage, part: usize) -> Result<(), Error> {
    let (rank, ranks) = (comm.rank(), comm.size());
    let (len, own) = (ranks * part, rank * part..(rank + 1) * part);
    let all: Vec<_> = (0..ranks).map(|rank| random::<u32>(rank as u64, len)).collect();
    let greatest: Vec<u32> = (0..len).map(|at| all.iter().map(|values| values[at]).max().unwrap()).collect();

    let mut data = storage.of(comm, &all[rank], len)?;
    comm.all_reduce_view_in_place(&redop::ops::Max, data.view_mut())?;
    data.expect(comm, &greatest, "all_reduce_view_in_place");

    let (mut data, mut expected) = (storage.of(comm, &all[rank], len)?, all[rank].clone());
    comm.reduce_scatter_view_in_place(&redop::ops::Max, data.view_mut().reshape(&[ranks, part])?)?;
    expected[own.clone()].copy_from_slice(&greatest[own]);
    data.expect(comm, &expected, "reduce_scatter_view_in_place");
    comm.all_gather_view_in_place(data.view_mut())?;
    data.expect(comm, &greatest, "all_gather_view_in_place");
    Ok(())
}

/// With the algorithms that the planner chooses.
pub fn every_move(comm: &mut Communicator, longest: usize) -> Result<(), Error> {
    for storage in [Storage::Plain, Storage::Symmetric, Storage::Strided] {
        gathers_and_broadcasts::<u16>(comm, storage, longest)?;
        all_to_all::<(u8, u32)>(comm, storage, longest)?;
        views_in_place(comm, storage, longest)?;
    }
    reduce_to_a_root(comm, longest)
}
