//! Reducing an array of which each rank holds a consecutive piece.
//!
//! Each rank reduces its piece to partial results, and those are merged. Under `Order::Pairwise` a piece is cut
//! into its largest aligned subtrees, so that the merge can rebuild the tree of the whole array.

use std::ops::Range;

use redop::ops::{Merge, Partial, PartialResult};
use redop::{DeviceValue, Reduction};
use redop_runtime::__private::{
    Call, InputPart, Operands, Operator, OutputPart, Over, catching, check_owns, input_parts, output_parts,
    queue, reduce_parts, store, zeros_outside_graph,
};
use redop_runtime::{Buffer, Device, Input, MAX_ELEMENTS, Order, Output};

use crate::communicator::Communicator;
use crate::error::Error;
use crate::exchange::Exchange;
use crate::fingerprint::{CallName, hash, hash_of_value};
use crate::gpu::arguments::MergeWork;
use crate::gpu::{SoloLaunch, SoloRunner, Work};
use crate::network::Network;
use crate::operators::Keep;
use crate::parts::Lengths;
use crate::plan::Kind;
use crate::subtrees::{join, subtrees};

const NAME: CallName = CallName::ReduceSharded;

/// This rank's piece of the array.
struct Shard<'a> {
    parts: &'a [InputPart<'a>],
    /// None if the piece is all its elements in order, whatever its shape.
    axis: Option<usize>,
    /// The results that the kept axes make.
    rows: usize,
    /// Of every rank's piece.
    lengths: &'a [usize],
}

impl Shard<'_> {
    /// Where a rank's piece is in the whole.
    fn of_rank(&self, rank: usize) -> Range<usize> {
        let start = self.lengths[..rank].iter().sum();
        start..start + self.lengths[rank]
    }

    /// Queues the reduction of a range of this piece.
    ///
    /// # Safety
    ///
    /// The parts must make items of type `T`, and the outputs take the operator's results.
    unsafe fn reduce<T: DeviceValue>(
        &self,
        device: &Device,
        op: &impl Reduction<T>,
        range: Range<usize>,
        outputs: &[OutputPart],
    ) -> Result<(), Error> {
        // SAFETY: as the caller promises, and the only offsets are `u64`s.
        let run = |parts: &[InputPart], over: Over| unsafe { reduce_parts(device, op, parts, over, outputs) };
        if let Some(axis) = self.axis {
            let mut parts = self.parts.to_vec();
            for part in &mut parts {
                part.layout = part.layout.narrowed(axis, range.clone())?;
            }
            return Ok(run(&parts, Over::Axes(&[axis]))?);
        }
        if range.len() == self.parts[0].layout.len() {
            return Ok(run(self.parts, Over::Everything)?);
        }
        // A segment can start anywhere in a view of any shape.
        let offsets = device.upload(&[range.start as u64, range.end as u64])?;
        Ok(run(self.parts, Over::Segments(&input_parts(&&offsets)[0]))?)
    }
}

impl Communicator {
    /// Reduces one long array, of which each rank passes the next piece, of any length. Indices are those of the
    /// whole.
    ///
    /// It waits, and returns the result on every rank: under `Order::Pairwise`, the very bits that `Device::reduce`
    /// gives. It fails as [any collective](Self#errors) does, or with [`Error::WrongLengths`] if the whole has more
    /// than 2^48 elements.
    pub fn reduce_sharded<I: Input, Op: Reduction<I::Item>>(
        &mut self,
        op: &Op,
        input: I,
    ) -> Result<Op::Out, Error> {
        self.poisoning(|this| {
            let parts = input_parts(&input);
            let lengths = this.gather_on_host(NAME, &[parts[0].layout.len() as u64])?;
            let lengths: Vec<_> = lengths.into_iter().map(|length| length as usize).collect();
            let shard = Shard { parts: &parts, axis: None, rows: 1, lengths: &lengths };
            let mut result = this.device.zeros(1)?;
            // SAFETY: `Input` is sealed, and describes its items.
            unsafe { this.reduce_shards::<I::Item, Op>(op, &shard, &mut result) }?;
            this.synchronize()?;
            Ok(result.to_vec()?[0])
        })
    }

    /// Reduces along an `axis` that is split across ranks, and keeps the other axes. `lengths` has each rank's length
    /// along it. Every rank gets all the results. On one machine it can be captured in a CUDA graph.
    ///
    /// It returns once it is queued, and fails as [any collective](Self#errors) does, or with [`Error::Runtime`] if
    /// the input has no such axis, or with [`Error::WrongLengths`] unless there is a length for each rank and this
    /// rank's is its input's.
    pub fn reduce_sharded_into<I: Input, Op: Reduction<I::Item>>(
        &mut self,
        op: &Op,
        input: I,
        axis: usize,
        lengths: &[usize],
        output: impl Output<Op::Out>,
    ) -> Result<(), Error> {
        self.poisoning(|this| {
            let operator = Operator::new::<I::Item, Op>(op);
            let parts = input_parts(&input);
            let rows =
                Call::new(&operator.info, Order::Fastest, &parts, Over::Axes(&[axis]))?.output_count as usize;
            let own = parts[0].layout.shape[axis];
            if lengths.len() != this.size() || lengths[this.rank] != own {
                let needed = format!(
                    "there must be one for each of {} ranks, and rank {}'s must be {own}",
                    this.size(),
                    this.rank
                );
                return Err(Error::WrongLengths { call: NAME.text(), lengths: lengths.into(), needed });
            }
            let shard = Shard { parts: &parts, axis: Some(axis), rows, lengths };
            // SAFETY: `Input` is sealed, and describes its items.
            unsafe { this.reduce_shards::<I::Item, Op>(op, &shard, output) }
        })
    }

    /// # Safety
    ///
    /// The shard's parts must make items of type `T`.
    unsafe fn reduce_shards<T: DeviceValue, Op: Reduction<T>>(
        &mut self,
        op: &Op,
        shard: &Shard,
        output: impl Output<Op::Out>,
    ) -> Result<(), Error> {
        let Shard { lengths, rows, .. } = *shard;
        let total = lengths.iter().map(|&length| length as u128).sum::<u128>();
        if total > MAX_ELEMENTS.into() {
            let needed = "they must add up to at most 2^48".into();
            return Err(Error::WrongLengths { call: NAME.text(), lengths: lengths.into(), needed });
        }
        let is_cut = self.device.order() == Order::Pairwise && !Op::EXACT;
        let ranges_of =
            |rank| if is_cut { subtrees(shard.of_rank(rank)).collect() } else { vec![shard.of_rank(rank)] };
        // Every rank sends as many as the one that has most. The rest stay empty.
        let most = (0..self.size()).map(|rank| ranges_of(rank).len()).max().unwrap_or(0);
        let start = shard.of_rank(self.rank).start;
        let mut partials =
            zeros_outside_graph::<PartialResult<T, Op>>(&self.device, most.saturating_mul(rows))?;
        for (position, range) in ranges_of(self.rank).into_iter().enumerate() {
            let partial = Partial { op: *op, first_index: range.start as u64 };
            let mut slots = partials.slice_mut(position * rows..(position + 1) * rows)?;
            let outputs = output_parts::<PartialResult<T, Op>, _>(&mut slots);
            // SAFETY: as the caller promises, and the slots hold partial results.
            unsafe {
                shard.reduce::<T>(&self.device, &partial, range.start - start..range.end - start, &outputs)
            }?;
        }

        let exchange =
            Exchange { lengths: Lengths::OfPieces(lengths), ..Exchange::new(NAME, Kind::AllReduce) };
        if !is_cut {
            return self.apart(exchange, &Merge(*op), &partials, output);
        }
        let mut all = zeros_outside_graph(&self.device, partials.len().saturating_mul(self.size()))?;
        let types = self.known(&Operator::new::<T, Op>(op).info).hashes;
        let on_behalf_of = hash((types.element, types.operator, hash_of_value(op)));
        self.apart(Exchange { kind: Kind::AllGather, on_behalf_of, ..exchange }, &Keep, &partials, &mut all)?;
        self.merge_subtrees(&Merge(*op), &all, [rows, most * self.size()], total as u64, output)
    }

    /// `all` has `columns` subtrees for each of `rows`, a column at a time. Each row's are those of `total` elements in
    /// order, with empty ones among them.
    fn merge_subtrees<T: DeviceValue, Op: Reduction<T>>(
        &self,
        merge: &Merge<Op>,
        all: &Buffer<PartialResult<T, Op>>,
        [rows, columns]: [usize; 2],
        total: u64,
        mut output: impl Output<Op::Out>,
    ) -> Result<(), Error> {
        let operator = Operator::new::<PartialResult<T, Op>, Merge<Op>>(merge);
        let view = all.strided(0, &[rows, columns], &[1, rows as isize])?;
        let inputs = input_parts(&view);
        let outputs = output_parts(&mut output);
        let mut call = Call::new(&operator.info, Order::Pairwise, &inputs, Over::Axes(&[1]))?;
        call.length = total;
        call.check_outputs(&outputs)?;
        check_owns(&self.device, &operator, Operands::of(&call, &outputs))?;
        if let Some(queue) = queue(&self.device) {
            let solo = SoloRunner { queue: queue.clone(), tuning: self.topology.tuning };
            let has_failed = self.network.as_ref().map_or(0, Network::failure_address);
            let launch = SoloLaunch::MergeSubtrees(MergeWork { has_failed, ..MergeWork::of(total) });
            // SAFETY: the types are those of the operator, and all else is checked above.
            return unsafe { solo.run(launch, &Work::new(&operator, &call, &outputs)) }.map(drop);
        }
        let all = all.to_vec()?;
        Ok(catching(&operator.info, &mut || {
            for row in 0..rows {
                let subtrees = all.iter().skip(row).step_by(rows).map(|subtree| (*subtree, subtree.count()));
                let joined = join(subtrees, |left, right| merge.combine(left, right));
                let result = merge.finish(joined.unwrap_or_else(|| merge.identity()), total);
                // SAFETY: the outputs are the CPU's, and take this many results of this type.
                unsafe { store(&outputs, row as isize, std::ptr::from_ref(&result).cast()) };
            }
        })?)
    }
}
