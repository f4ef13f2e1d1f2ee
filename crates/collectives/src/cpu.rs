//! Ranks that are threads on the CPU. They hand each other copies, so one that gives up leaves nothing dangling.

use std::mem::MaybeUninit;
use std::sync::Arc;

use redop::{DeviceValue, Reduction};
use redop_runtime::__private::{Call, OutputPart, catching, gather_all, store};

use crate::fingerprint::Fingerprint;
use crate::plan::Kind;
use crate::{Communicator, Error};

type Bytes = Vec<MaybeUninit<u8>>;

/// # Safety
///
/// The inputs and outputs must be host memory that has the operator's types, and fits the call and the lengths.
pub unsafe fn run<T: DeviceValue, Op: Reduction<T>>(
    comm: &Communicator,
    op: &Op,
    call: &Call,
    outputs: &[OutputPart],
    (kind, lengths): (Kind, &[u64]),
    fingerprint: Fingerprint,
) -> Result<(), Error> {
    // SAFETY: as the caller promises.
    let mut all = share(comm, fingerprint, unsafe { gather_all(call) }?)?;
    if kind != Kind::AllGather {
        let start = lengths[..comm.rank].iter().sum::<u64>() as usize;
        let mut results = vec![MaybeUninit::uninit(); lengths[comm.rank] as usize * size_of::<Op::Out>()];
        catching(call, &mut || {
            for at in 0..lengths[comm.rank] as usize {
                // SAFETY: the fingerprints agree, so each rank has given as many values of this type.
                let element =
                    |rank: usize| unsafe { all[rank].as_ptr().cast::<T>().add(start + at).read_unaligned() };
                let result = op.finish(tree(op, &element, 0, all.len()), all.len() as u64);
                // SAFETY: there is room for each result.
                unsafe { results.as_mut_ptr().cast::<Op::Out>().add(at).write_unaligned(result) };
            }
        })?;
        all = if kind == Kind::AllReduce {
            share(comm, fingerprint, results)?
        } else {
            Arc::new(vec![results])
        };
    }
    let results = all.iter().flat_map(|bytes| bytes.chunks(size_of::<Op::Out>().max(1)));
    for (position, result) in (0..).zip(results) {
        // SAFETY: these are results of the outputs' type, as many as their checked length.
        unsafe { store(outputs, position, result.as_ptr().cast()) };
    }
    Ok(())
}

fn share(comm: &Communicator, fingerprint: Fingerprint, bytes: Bytes) -> Result<Arc<Vec<Bytes>>, Error> {
    let everyone = (comm.rank, comm.group.everyone());
    comm.group.meet(everyone, fingerprint, bytes, |fingerprints, all| {
        Fingerprint::check(fingerprints).map(|()| all)
    })
}

fn tree<T: DeviceValue, Op: Reduction<T>>(
    op: &Op,
    element: &impl Fn(usize) -> T,
    low: usize,
    high: usize,
) -> Op::Acc {
    if high - low == 1 {
        return op.lift(element(low), low as u64);
    }
    let middle = low + (1 << (high - low - 1).ilog2());
    op.combine(tree(op, element, low, middle), tree(op, element, middle, high))
}
