//! The element-wise collectives.

use redop::Reduction;
use redop_runtime::__private::{input_parts, output_parts};
use redop_runtime::{Input, Output};

use crate::communicator::Communicator;
use crate::error::Error;
use crate::exchange::Exchange;
use crate::fingerprint::CallName;
use crate::operators::Keep;
use crate::parts::Lengths;
use crate::plan::Kind;

impl Communicator {
    /// Each rank passes `n * size` elements, and gets `n`: rank `r` gets the element-wise reduction of everyone's
    /// `r`-th part. Rank 0 is leftmost, and an element's index is its rank.
    ///
    /// It returns once it is queued, and fails as [any collective](Self#errors) does, or with [`Error::Indivisible`]
    /// unless the elements divide among the ranks.
    pub fn reduce_scatter<I: Input, Op: Reduction<I::Item>>(
        &mut self,
        op: &Op,
        input: I,
        output: impl Output<Op::Out>,
    ) -> Result<(), Error> {
        self.apart(Exchange::new(CallName::ReduceScatter, Kind::ReduceScatter), op, input, output)
    }

    /// The same with parts of these `lengths`, which every rank gives alike. A part may be empty.
    ///
    /// It returns once it is queued, and fails as [any collective](Self#errors) does, or with [`Error::WrongLengths`]
    /// unless there is a length for each rank and they add up to the input's.
    pub fn reduce_scatter_uneven<I: Input, Op: Reduction<I::Item>>(
        &mut self,
        op: &Op,
        input: I,
        lengths: &[usize],
        output: impl Output<Op::Out>,
    ) -> Result<(), Error> {
        self.apart(Exchange::uneven(CallName::ReduceScatter, Kind::ReduceScatter, lengths), op, input, output)
    }

    /// Each rank passes `n` elements, and gets everyone's, in the order of ranks.
    ///
    /// It returns once it is queued, and fails as [any collective](Self#errors) does.
    pub fn all_gather<I: Input>(&mut self, input: I, output: impl Output<I::Item>) -> Result<(), Error> {
        self.apart(Exchange::new(CallName::AllGather, Kind::AllGather), &Keep, input, output)
    }

    /// The same where rank `r` passes `lengths[r]` elements, which may be none. Every rank gives the lengths alike.
    ///
    /// It returns once it is queued, and fails as [any collective](Self#errors) does, or with [`Error::WrongLengths`]
    /// unless there is a length for each rank and this rank's is its input's.
    pub fn all_gather_uneven<I: Input>(
        &mut self,
        input: I,
        lengths: &[usize],
        output: impl Output<I::Item>,
    ) -> Result<(), Error> {
        self.apart(Exchange::uneven(CallName::AllGather, Kind::AllGather, lengths), &Keep, input, output)
    }

    /// Every rank gets the element-wise reduction of everyone's elements, with the same bits.
    ///
    /// It returns once it is queued, and fails as [any collective](Self#errors) does.
    pub fn all_reduce<I: Input, Op: Reduction<I::Item>>(
        &mut self,
        op: &Op,
        input: I,
        output: impl Output<Op::Out>,
    ) -> Result<(), Error> {
        self.apart(Exchange::new(CallName::AllReduce, Kind::AllReduce), op, input, output)
    }

    /// Only `root` gets the element-wise reduction of everyone's elements. The other ranks' outputs are left alone,
    /// and may be [`Discard`](redop_runtime::Discard).
    ///
    /// It returns once it is queued, and fails as [any collective](Self#errors) does, or with [`Error::NoSuchRank`]
    /// if `root` is not a rank.
    pub fn reduce<I: Input, Op: Reduction<I::Item>>(
        &mut self,
        op: &Op,
        input: I,
        root: usize,
        mut output: impl Output<Op::Out>,
    ) -> Result<(), Error> {
        self.poisoning(|this| {
            let (inputs, outputs) = (input_parts(&input), output_parts(&mut output));
            let lengths = this.all_on(CallName::Reduce, root, inputs[0].layout.len())?;
            let exchange = Exchange::uneven(CallName::Reduce, Kind::ReduceScatter, &lengths);
            this.exchange(exchange, op, &inputs, if this.rank == root { &outputs } else { &[] })
        })
    }

    /// Each rank passes a part for each rank, all of one length, and gets the part that each has for it, in the order
    /// of ranks.
    ///
    /// It returns once it is queued, and fails as [any collective](Self#errors) does, or with [`Error::Indivisible`]
    /// unless the elements divide among the ranks.
    pub fn all_to_all<I: Input>(&mut self, input: I, output: impl Output<I::Item>) -> Result<(), Error> {
        self.apart(Exchange::new(CallName::AllToAll, Kind::AllToAll), &Keep, input, output)
    }

    /// The same, where rank `from` has `lengths[from][to]` elements for rank `to`. Every rank gives all the rows,
    /// alike, so gather them first if each knows only its own. The output holds the sum of this rank's column.
    ///
    /// It returns once it is queued, and fails as [any collective](Self#errors) does, or with [`Error::WrongLengths`]
    /// unless the table has a row and a column for each rank and this rank's row adds up to its input.
    pub fn all_to_all_uneven<I: Input>(
        &mut self,
        input: I,
        lengths: &[impl AsRef<[usize]>],
        output: impl Output<I::Item>,
    ) -> Result<(), Error> {
        let rows: Vec<&[usize]> = lengths.iter().map(AsRef::as_ref).collect();
        let exchange = Exchange {
            lengths: Lengths::Between(&rows),
            ..Exchange::new(CallName::AllToAll, Kind::AllToAll)
        };
        self.apart(exchange, &Keep, input, output)
    }

    /// The lengths of parts of which the root's has all `len` elements.
    pub(crate) fn all_on(&self, name: CallName, root: usize, len: usize) -> Result<Vec<usize>, Error> {
        if root >= self.size() {
            return Err(Error::NoSuchRank { call: name.text(), rank: root, ranks: self.size() });
        }
        Ok((0..self.size()).map(|rank| if rank == root { len } else { 0 }).collect())
    }
}
