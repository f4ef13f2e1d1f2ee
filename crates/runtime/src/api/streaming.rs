//! Reducing data that arrives in chunks.
//!
//! The data is cut into blocks of one power-of-two length, wherever the chunks end. Each block is a subtree
//! of the pairwise tree, so merging the blocks' partial results gives the bits of a whole-array call.

use std::fmt;

use redop::ops::{Merge, Partial, PartialResult};
use redop::{DeviceValue, Reduction};

use super::device::Device;
use crate::array::{Buffer, Layout, Single, View};
use crate::error::Error;

const BLOCK_BYTES: usize = 16 << 20;
/// After this many blocks their results are merged into one, which is kept on the host.
const BLOCKS_PER_GROUP: usize = 1 << 10;

/// A reduction that takes its input in chunks of any lengths, in bounded memory. [`Device::streaming`] makes one.
///
/// An error from `push` or `push_device` ends it, and every later call returns that error. The exceptions are a chunk
/// that is refused and a call during a capture, which change nothing.
///
/// ```
/// use redop::ops::ArgMax;
///
/// let mut best = redop_runtime::Device::best()?.streaming(&ArgMax)?;
/// best.push(&[1.0f32, 7.0])?;
/// best.push(&[9.0, 2.0, 3.0])?;
/// assert_eq!(best.finish()?.index, 2);
/// # Ok::<(), redop_runtime::Error>(())
/// ```
pub struct Streaming<T: DeviceValue, Op: Reduction<T>> {
    op: Op,
    /// Blocks take turns at two streams, so that one uploads while the other reduces.
    devices: [Device; 2],
    staging: [Buffer<T>; 2],
    /// The elements of the current block that are in its staging buffer.
    staged: usize,
    block_len: usize,
    blocks_done: u64,
    blocks: Buffer<PartialResult<T, Partial<Op>>>,
    groups: Vec<PartialResult<T, Op>>,
    failure: Option<Error>,
}

impl Device {
    /// Returns a reduction of data that will be pushed in chunks, and may be larger than the device. It fails as
    /// [`zeros`](Self::zeros) does. The operator is checked and compiled when the first elements are reduced.
    pub fn streaming<T: DeviceValue, Op: Reduction<T>>(&self, op: &Op) -> Result<Streaming<T, Op>, Error> {
        let second = self.with_new_stream()?;
        Ok(Streaming {
            op: *op,
            staging: [self.zeros(0)?, second.zeros(0)?],
            devices: [self.clone(), second],
            staged: 0,
            block_len: 1 << (BLOCK_BYTES / size_of::<T>().max(1)).max(1).ilog2(),
            blocks_done: 0,
            blocks: self.zeros(BLOCKS_PER_GROUP)?,
            groups: Vec::new(),
            failure: None,
        })
    }
}

impl<T: DeviceValue, Op: Reduction<T>> Streaming<T, Op> {
    /// The number of elements pushed so far.
    pub fn count(&self) -> u64 {
        self.blocks_done * self.block_len as u64 + self.staged as u64
    }

    /// Takes in the next elements from the host. On a GPU it returns while they are still being reduced.
    ///
    /// It fails with [`Error::Capturing`] in a capture, and [as any call can](crate::Device#errors). Elements are
    /// reduced in blocks, so a fault may come from a later push, or from [`finish`](Self::finish).
    pub fn push(&mut self, mut chunk: &[T]) -> Result<(), Error> {
        self.unless_failed(|this| {
            while !chunk.is_empty() {
                let (now, later) = chunk.split_at(chunk.len().min(this.block_len - this.staged));
                this.stage(now.len(), |device, staging, at| {
                    device.write_contiguous(staging.slice_mut(at..at + now.len())?, now)
                })?;
                chunk = later;
            }
            Ok(())
        })
    }

    /// Takes in the next elements from a buffer or a contiguous view on the device. Whole blocks are reduced where
    /// they lie.
    ///
    /// It refuses a chunk with [`Error::WrongDevice`] or [`Error::NotContiguous`], and otherwise fails as
    /// [`push`](Self::push) does.
    pub fn push_device(&mut self, chunk: impl Single<Element = T>) -> Result<(), Error> {
        let View { memory, layout, .. } = chunk.array();
        self.devices[0].check_owns(memory)?;
        if !layout.is_contiguous() {
            return Err(Error::NotContiguous {
                shape: layout.shape.to_vec(),
                strides: layout.strides.to_vec(),
            });
        }
        let (mut start, end) = (layout.offset, layout.offset + layout.len());
        self.unless_failed(|this| {
            while start < end {
                let len = (end - start).min(this.block_len - this.staged);
                let piece = View::new(memory, Layout::flat(start, len));
                if len == this.block_len {
                    this.reduce_block(Some(piece))?;
                } else {
                    this.stage(len, |device, staging, at| device.copy(piece, staging, at))?;
                }
                start += len;
            }
            Ok(())
        })
    }

    /// Waits, and returns the result for everything that was pushed. It fails with the error that ended a push, if
    /// there was one, and as [`Device::reduce`] does.
    pub fn finish(mut self) -> Result<Op::Out, Error> {
        self.unless_failed(|this| {
            if this.staged > 0 {
                this.reduce_block(None)?;
            }
            this.close_group((this.blocks_done % BLOCKS_PER_GROUP as u64) as usize)
        })?;
        let device = &self.devices[0];
        device.reduce(&Merge(self.op), &device.upload(&self.groups)?)
    }

    fn unless_failed(&mut self, work: impl FnOnce(&mut Self) -> Result<(), Error>) -> Result<(), Error> {
        self.failure.clone().map_or(Ok(()), Err)?;
        // It keeps its count on the host, so a graph could not repeat what it does.
        if self.devices[0].gpu_stream().is_some_and(|stream| stream.is_capturing()) {
            return Err(Error::Capturing { action: "a streaming reduction" });
        }
        work(self).inspect_err(|error| self.failure = Some(error.clone()))
    }

    fn turn(&self) -> usize {
        (self.blocks_done % 2) as usize
    }

    fn stage(
        &mut self,
        len: usize,
        fill: impl FnOnce(&Device, &mut Buffer<T>, usize) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let turn = self.turn();
        let (device, staging) = (&self.devices[turn], &mut self.staging[turn]);
        // It grows with the data, so that a short stream stays cheap.
        if staging.len() < self.staged + len {
            let mut larger = device.zeros((self.staged + len).next_power_of_two())?;
            device.copy(staging.slice(..self.staged)?, &mut larger, 0)?;
            *staging = larger;
        }
        fill(device, staging, self.staged)?;
        self.staged += len;
        if self.staged == self.block_len { self.reduce_block(None) } else { Ok(()) }
    }

    /// Reduces a whole block where it lies, or else what is staged.
    fn reduce_block(&mut self, in_place: Option<View<T>>) -> Result<(), Error> {
        let (turn, slot) = (self.turn(), (self.blocks_done % BLOCKS_PER_GROUP as u64) as usize);
        let input = match in_place {
            Some(block) => block,
            None => self.staging[turn].slice(..self.staged)?,
        };
        // The outer `Partial` stops this block, and the inner one its group.
        let op = Partial { op: self.group_op(), first_index: self.blocks_done * self.block_len as u64 };
        self.devices[turn].reduce_into(&op, input, self.blocks.slice_mut(slot..=slot)?)?;
        (self.staged, self.blocks_done) = (0, self.blocks_done + 1);
        if slot + 1 == BLOCKS_PER_GROUP { self.close_group(BLOCKS_PER_GROUP) } else { Ok(()) }
    }

    fn group_op(&self) -> Partial<Op> {
        Partial { op: self.op, first_index: 0 }
    }

    fn close_group(&mut self, blocks: usize) -> Result<(), Error> {
        if blocks > 0 {
            self.groups.push(self.devices[0].reduce(&Merge(self.group_op()), self.blocks.slice(..blocks)?)?);
        }
        Ok(())
    }
}

impl<T: DeviceValue, Op: Reduction<T>> fmt::Debug for Streaming<T, Op> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Streaming").field("count", &self.count()).finish_non_exhaustive()
    }
}
