//! The collectives whose results replace their elements.

use redop::{DeviceValue, Reduction};
use redop_runtime::__private::{in_place_outputs, zeros_outside_graph};
use redop_runtime::{Buffer, InPlace};

use crate::communicator::Communicator;
use crate::error::Error;
use crate::exchange::Exchange;
use crate::fingerprint::CallName;
use crate::operators::Keep;
use crate::parts::Lengths;
use crate::plan::Kind;

impl Communicator {
    /// [`reduce_scatter`](Self::reduce_scatter), into this rank's own part of `buffer`. It returns and fails as that
    /// does.
    pub fn reduce_scatter_in_place<T: DeviceValue, Op: Reduction<T, Out = T>>(
        &mut self,
        op: &Op,
        buffer: &mut Buffer<T>,
    ) -> Result<(), Error> {
        self.reduce_scatter_view_in_place(op, buffer)
    }

    /// The same for a [`ViewMut`](redop_runtime::ViewMut). It also fails with [`Error::Unsupported`] unless the
    /// elements are evenly spaced.
    pub fn reduce_scatter_view_in_place<T: DeviceValue, Op: Reduction<T, Out = T>>(
        &mut self,
        op: &Op,
        view: impl InPlace<Item = T, Replacement = T>,
    ) -> Result<(), Error> {
        self.in_place(Exchange::new(CallName::ReduceScatter, Kind::ReduceScatter), None, op, view)
    }

    /// [`all_gather`](Self::all_gather), from this rank's own part of `buffer`.
    ///
    /// It returns once it is queued, and fails as [any collective](Self#errors) does, or with [`Error::Indivisible`]
    /// unless the elements divide among the ranks.
    pub fn all_gather_in_place<T: DeviceValue>(&mut self, buffer: &mut Buffer<T>) -> Result<(), Error> {
        self.all_gather_view_in_place(buffer)
    }

    /// The same for a [`ViewMut`](redop_runtime::ViewMut). It also fails with [`Error::Unsupported`] unless the
    /// elements are evenly spaced.
    pub fn all_gather_view_in_place<T: DeviceValue>(
        &mut self,
        view: impl InPlace<Item = T, Replacement = T>,
    ) -> Result<(), Error> {
        self.in_place(Exchange::new(CallName::AllGather, Kind::AllGather), None, &Keep, view)
    }

    /// [`all_reduce`](Self::all_reduce), over its input. It returns and fails as that does.
    pub fn all_reduce_in_place<T: DeviceValue, Op: Reduction<T, Out = T>>(
        &mut self,
        op: &Op,
        buffer: &mut Buffer<T>,
    ) -> Result<(), Error> {
        self.all_reduce_view_in_place(op, buffer)
    }

    /// The same for a [`ViewMut`](redop_runtime::ViewMut), such as borrowed memory or a slice of a bucket. It also
    /// fails with [`Error::Unsupported`] unless the elements are evenly spaced.
    pub fn all_reduce_view_in_place<T: DeviceValue, Op: Reduction<T, Out = T>>(
        &mut self,
        op: &Op,
        view: impl InPlace<Item = T, Replacement = T>,
    ) -> Result<(), Error> {
        self.in_place(Exchange::new(CallName::AllReduce, Kind::AllReduce), None, op, view)
    }

    /// Replaces every rank's elements with those of `root`. `data` is a `&mut Buffer`, or a
    /// [`ViewMut`](redop_runtime::ViewMut).
    ///
    /// It returns once it is queued, and fails as [any collective](Self#errors) does, or with [`Error::NoSuchRank`]
    /// if `root` is not a rank, or with [`Error::Unsupported`] unless the elements are evenly spaced.
    pub fn broadcast<T: DeviceValue>(
        &mut self,
        root: usize,
        data: impl InPlace<Item = T, Replacement = T>,
    ) -> Result<(), Error> {
        self.in_place(Exchange::new(CallName::Broadcast, Kind::AllGather), Some(root), &Keep, data)
    }

    /// Work that is queued after this starts only when every rank has done the work queued before it.
    ///
    /// On one machine it returns once it is queued, so follow it with [`synchronize`](Self::synchronize) to hold the
    /// host too. Between machines it waits. It fails as [any collective](Self#errors) does.
    pub fn barrier(&mut self) -> Result<(), Error> {
        self.poisoning(|this| {
            let mut nothing = zeros_outside_graph::<u64>(&this.device, 0)?;
            this.in_place(Exchange::new(CallName::Barrier, Kind::AllGather), None, &Keep, &mut nothing)?;
            // Programs rely on this to order what their hosts do, such as writing and reading a file.
            if this.network.is_some() { this.synchronize() } else { Ok(()) }
        })
    }

    /// With a `root`, its part is everything. Every algorithm reads an element before, or in the same thread as, it
    /// overwrites it.
    fn in_place<T: DeviceValue, Op: Reduction<T, Out = T>>(
        &mut self,
        exchange: Exchange,
        root: Option<usize>,
        op: &Op,
        mut data: impl InPlace<Item = T, Replacement = T>,
    ) -> Result<(), Error> {
        self.poisoning(|this| {
            let arrays = in_place_outputs(&mut data);
            let (len, rank, ranks) = (arrays.first().map_or(0, |array| array.len), this.rank, this.size());
            if arrays.is_empty() || arrays.iter().any(|array| array.len != len || array.piece.jumps > 0) {
                return Err(Error::Unsupported {
                    what: "a collective in place on elements that are not evenly spaced",
                });
            }
            let lengths = root.map(|root| this.all_on(exchange.name, root, len)).transpose()?;
            let own = match &lengths {
                Some(lengths) => 0..lengths[rank],
                None if exchange.kind == Kind::AllReduce => 0..len,
                None if len.is_multiple_of(ranks) => rank * (len / ranks)..(rank + 1) * (len / ranks),
                None => {
                    return Err(Error::Indivisible { call: exchange.name.text(), len: len as u64, ranks });
                }
            };
            let (read, written) = if exchange.kind.reduces() { (0..len, own) } else { (own, 0..len) };
            let inputs: Vec<_> = arrays.iter().map(|array| array.slice(read.clone()).as_input()).collect();
            let outputs: Vec<_> = arrays.iter().map(|array| array.slice(written.clone())).collect();
            let lengths = lengths.as_deref().map_or(Lengths::Even, Lengths::OfParts);
            this.exchange(Exchange { lengths, ..exchange }, op, &inputs, &outputs)
        })
    }
}
