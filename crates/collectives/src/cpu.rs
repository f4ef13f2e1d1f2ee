//! Ranks on the CPU. They hand each other copies, so one that gives up leaves nothing dangling.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Arc;

use redop::{DeviceValue, Reduction};
use redop_runtime::__private::{Call, OutputPart, catching, gather_all, store};

use crate::cpu_processes::Mailroom;
use crate::error::Error;
use crate::fingerprint::Fingerprint;
use crate::group::Group;
use crate::parts::Parts;
use crate::plan::Kind;

type Bytes = Vec<MaybeUninit<u8>>;

/// One rank in one call.
pub struct CpuRank<'a> {
    pub group: &'a Group,
    /// If the ranks are processes.
    pub mailroom: Option<&'a Mailroom>,
    pub rank: usize,
    pub fingerprint: Fingerprint,
}

impl CpuRank<'_> {
    /// # Safety
    ///
    /// The inputs and outputs must be host memory that has the operator's types, and fits the call and the parts.
    pub unsafe fn run<T: DeviceValue, Op: Reduction<T>>(
        &self,
        op: &Op,
        kind: Kind,
        call: &Call,
        outputs: &[OutputPart],
        Parts { lengths, sources, .. }: &Parts,
    ) -> Result<(), Error> {
        // SAFETY: as the caller promises.
        let mut all = unsafe { self.share::<T>(gather_all(call)?) }?;
        if kind.reduces() {
            let start = lengths[..self.rank].iter().sum::<u64>() as usize;
            let own = start..start + lengths[self.rank] as usize;
            // SAFETY: the fingerprints agree, so each rank has given as many values of this type.
            let results = unsafe { reduce_part(op, call, &all, own) }?;
            all = if kind.gathers() {
                // SAFETY: those are results.
                unsafe { self.share::<Op::Out>(results) }?
            } else {
                Arc::new(vec![results])
            };
        }
        let results = all.iter().enumerate().flat_map(|(rank, bytes)| {
            let (skipped, most) =
                sources.get(rank).map_or((0, usize::MAX), |&at| (at as usize, lengths[rank] as usize));
            bytes.chunks(size_of::<Op::Out>().max(1)).skip(skipped).take(most)
        });
        for (position, result) in (0..).zip(results) {
            // SAFETY: these are results of the outputs' type, as many as their checked length.
            unsafe { store(outputs, position, result.as_ptr().cast()) };
        }
        Ok(())
    }

    /// Gives every rank's bytes, if their fingerprints agree.
    ///
    /// # Safety
    ///
    /// They must be values of `V`.
    unsafe fn share<V: DeviceValue>(&self, bytes: Bytes) -> Result<Arc<Vec<Bytes>>, Error> {
        let Some(mailroom) = self.mailroom else {
            return self.group.meet(
                self.rank,
                self.group.everyone(),
                self.fingerprint,
                bytes,
                |fingerprints, all| Fingerprint::check(fingerprints).map(|()| all),
            );
        };
        // Padding cannot be read, so each value is written out field by field.
        let (ty, size, mut written) = (V::__device_type(), size_of::<V>().max(1), vec![0; bytes.len()]);
        for (value, place) in bytes.chunks(size).zip(written.chunks_mut(size)) {
            // SAFETY: as the caller promises.
            unsafe { value.as_ptr().cast::<V>().read_unaligned() }.__device_value().write(&ty, place);
        }
        let all = mailroom.share(self.fingerprint, written)?;
        Ok(Arc::new(all.into_iter().map(|bytes| bytes.into_iter().map(MaybeUninit::new).collect()).collect()))
    }
}

/// # Safety
///
/// Each of `inputs` must hold values of `T` up to the end of `part`.
unsafe fn reduce_part<T: DeviceValue, Op: Reduction<T>>(
    op: &Op,
    call: &Call,
    inputs: &[Bytes],
    part: Range<usize>,
) -> Result<Bytes, Error> {
    let mut results = vec![MaybeUninit::uninit(); part.len() * size_of::<Op::Out>()];
    catching(call.operator, &mut || {
        for (position, at) in part.clone().enumerate() {
            // SAFETY: as the caller promises.
            let element = |rank: usize| unsafe { inputs[rank].as_ptr().cast::<T>().add(at).read_unaligned() };
            let result = op.finish(tree(op, &element, 0, inputs.len()), inputs.len() as u64);
            // SAFETY: there is room for each result.
            unsafe { results.as_mut_ptr().cast::<Op::Out>().add(position).write_unaligned(result) };
        }
    })?;
    Ok(results)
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
