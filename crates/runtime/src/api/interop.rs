//! GPU memory that cudarc or anyone else owns, used where it lies, and redop's buffers lent to cudarc.
//!
//! ```no_run
//! use cudarc::driver::CudaContext;
//! use redop::ops::Sum;
//! use redop_runtime::Device;
//!
//! let stream = CudaContext::new(0)?.new_stream()?;
//! let (x, mut sums) = (stream.clone_htod(&[1.0f32, 2.0, 3.0, 4.0])?, stream.alloc_zeros::<f32>(2)?);
//! let device = Device::from_stream(stream.clone())?;
//! let (input, mut output) = (device.borrow(&x)?, device.borrow_mut(&mut sums)?);
//! device.reduce_axes_into(&Sum, input.view(&[2, 2])?, &[1], output.slice_mut(..)?)?;
//! drop(output);
//! assert_eq!(stream.clone_dtoh(&sums)?, [3.0, 7.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, RangeBounds};
use std::sync::Arc;

use cudarc::driver::{CudaSlice, CudaStream, CudaViewMut, DevicePtr, DevicePtrMut, SyncOnDrop};
use redop::DeviceValue;

use super::device::Device;
use crate::array::{Access, Allocation, Buffer, Mode, ViewMut, check_no_table, in_order, natural_alignment};
use crate::driver::{Attempt, Block, Lender, Stream, is_capturing};
use crate::error::Error;

/// A [`Buffer`] over memory that is someone else's, for reading. The owner's stream is ordered after each call that
/// uses it. A CUDA graph could outlive a borrowed slice, so capturing such a call is an error.
pub struct Borrowed<'a, T: DeviceValue> {
    buffer: Buffer<T>,
    stream: &'a Arc<Stream>,
    /// Records the use in cudarc's own events.
    _recorded: Option<SyncOnDrop<'a>>,
    /// The owner's stream may be this thread's default one.
    _one_thread: PhantomData<*const ()>,
}

/// The same for writing too. A fault on the GPU is lost with it, unless it ends with [`finish`](Self::finish).
#[derive(Debug)]
pub struct BorrowedMut<'a, T: DeviceValue>(Borrowed<'a, T>);

impl Device {
    /// Returns a cudarc slice or view as a buffer. redop's work on it comes after what its stream has now.
    ///
    /// It fails on the CPU, if the slice is in another context or is misaligned, if `T` holds a table, or while either
    /// stream is being captured.
    pub fn borrow<'a, T: DeviceValue>(
        &'a self,
        slice: &'a impl DevicePtr<T>,
    ) -> Result<Borrowed<'a, T>, Error> {
        let (stream, lender) = self.follow(slice.stream())?;
        let (address, recorded) = slice.device_ptr(stream.raw());
        Borrowed::new(stream, address, slice.len(), lender, Some(recorded))
    }

    /// Returns the same for writing. It fails when [`borrow`](Self::borrow) does.
    pub fn borrow_mut<'a, T: DeviceValue>(
        &'a self,
        slice: &'a mut impl DevicePtrMut<T>,
    ) -> Result<BorrowedMut<'a, T>, Error> {
        let (stream, lender) = self.follow(slice.stream())?;
        let len = slice.len();
        let (address, recorded) = slice.device_ptr_mut(stream.raw());
        Borrowed::new(stream, address, len, lender, Some(recorded)).map(BorrowedMut)
    }

    /// Returns `len` elements at a GPU address as a buffer. It fails on the CPU, if the address is misaligned, or if
    /// `T` holds a table.
    ///
    /// # Safety
    ///
    /// They must be valid values that this device's context can read, for work on its stream, until the work
    /// that it has when the borrow is dropped has ended, and every launch of a graph that has captured their use.
    /// Nothing else may write them meanwhile.
    pub unsafe fn borrow_raw<T: DeviceValue>(
        &self,
        address: u64,
        len: usize,
    ) -> Result<Borrowed<'_, T>, Error> {
        Borrowed::new(&self.queue_for("a GPU address")?.stream, address, len, Lender::Trusted, None)
    }

    /// Returns the same for writing. It fails when [`borrow_raw`](Self::borrow_raw) does.
    ///
    /// # Safety
    ///
    /// As for [`borrow_raw`](Self::borrow_raw). They must be writable, and nothing else may read them either.
    pub unsafe fn borrow_raw_mut<T: DeviceValue>(
        &self,
        address: u64,
        len: usize,
    ) -> Result<BorrowedMut<'_, T>, Error> {
        // SAFETY: as the caller promises.
        unsafe { self.borrow_raw(address, len) }.map(BorrowedMut)
    }

    fn follow(&self, owner: &Arc<CudaStream>) -> Result<(&Arc<Stream>, Lender), Error> {
        let stream = &self.queue_for("a cudarc slice")?.stream;
        if owner.context().cu_ctx() != stream.context.raw.cu_ctx() {
            let buffer = format!("another context of GPU {}", owner.context().ordinal());
            return Err(Error::WrongDevice { buffer, device: stream.context.place() });
        }
        let is_shared = stream.is(owner);
        if stream.is_capturing() || (!is_shared && is_capturing(owner)) {
            return Err(Error::BorrowedInGraph);
        }
        if !is_shared {
            stream.raw().join(owner).to("order two streams")?;
        }
        Ok((stream, Lender::Slice(owner.clone())))
    }
}

impl<'a, T: DeviceValue> Borrowed<'a, T> {
    fn new(
        stream: &'a Arc<Stream>,
        address: u64,
        len: usize,
        lender: Lender,
        recorded: Option<SyncOnDrop<'a>>,
    ) -> Result<Self, Error> {
        check_no_table::<T>()?;
        let alignment = natural_alignment(size_of::<T>() as u64);
        if len > 0 && size_of::<T>() > 0 && !address.is_multiple_of(alignment) {
            return Err(Error::Misaligned { address, alignment });
        }
        let allocation = Allocation::of(stream, Block::borrowed(&stream.context, address, lender));
        // SAFETY: a slice holds that many values, and for an address the caller has promised so.
        let buffer = unsafe { Buffer::on_gpu(allocation, len) };
        Ok(Self { buffer, stream, _recorded: recorded, _one_thread: PhantomData })
    }
}

/// Other devices may have used it, so their work is brought to the stream that cudarc's events are recorded on.
impl<T: DeviceValue> Drop for Borrowed<'_, T> {
    fn drop(&mut self) {
        if let Some(allocation) = self.buffer.memory().allocation() {
            // A slice's own stream already follows all that work, so a failure here frees nothing early.
            let _ = allocation.before_write(self.stream);
        }
    }
}

impl<T: DeviceValue> Deref for Borrowed<'_, T> {
    type Target = Buffer<T>;

    fn deref(&self) -> &Buffer<T> {
        &self.buffer
    }
}

/// There is no `DerefMut`, since the buffer could then be swapped out and outlive its memory.
impl<T: DeviceValue> Deref for BorrowedMut<'_, T> {
    type Target = Buffer<T>;

    fn deref(&self) -> &Buffer<T> {
        &self.0
    }
}

impl<T: DeviceValue> BorrowedMut<'_, T> {
    /// Ends the borrow, and returns any fault in the work that wrote the memory, as [`Buffer::wait`] does. It waits
    /// only if that work can fault: if it checks keys or offsets, or its operator has a panic that may be reached.
    pub fn finish(self) -> Result<(), Error> {
        let mut can_fault = false;
        in_order(self.0.stream, [Access::read(self.memory())].into_iter(), |ordered| {
            can_fault = ordered.faults.watches().next().is_some();
            Ok::<_, Error>(())
        })?;
        if can_fault { self.wait() } else { Ok(()) }
    }

    /// Returns a range as an output, as [`Buffer::slice_mut`] does. It fails if the range is out of bounds.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>, Error> {
        self.0.buffer.slice_mut(range)
    }

    /// Returns evenly spaced elements as an output, as [`Buffer::strided_mut`] does. It fails if they overlap, or are
    /// out of bounds.
    pub fn strided_mut(&mut self, offset: usize, len: usize, stride: isize) -> Result<ViewMut<'_, T>, Error> {
        self.0.buffer.strided_mut(offset, len, stride)
    }

    /// Returns a row-major output, as [`Buffer::view_mut`] does. It fails unless the shape has all the elements.
    pub fn view_mut(&mut self, shape: &[usize]) -> Result<ViewMut<'_, T>, Error> {
        self.0.buffer.view_mut(shape)
    }

    /// Returns an output with any strides, as [`Buffer::strided_view_mut`] does. It fails if its elements overlap, or
    /// are out of bounds.
    pub fn strided_view_mut(
        &mut self,
        offset: usize,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<ViewMut<'_, T>, Error> {
        self.0.buffer.strided_view_mut(offset, shape, strides)
    }
}

/// A [`Buffer`] as a cudarc slice, for reading. redop's later writes are ordered after its stream's work.
pub struct Lent<'a, T> {
    /// Taken only when this is dropped.
    slice: Option<CudaSlice<T>>,
    buffer: PhantomData<&'a Buffer<T>>,
}

/// The same for writing too.
#[derive(Debug)]
pub struct LentMut<'a, T>(Lent<'a, T>);

impl<T: DeviceValue> Buffer<T> {
    /// Returns the buffer as a cudarc slice for work on `stream`, which is ordered after what redop has queued. A fault
    /// in that is not passed on: [`wait`](Self::wait) returns it.
    ///
    /// It fails unless the buffer is in the stream's context, or if the stream is the per-thread default one.
    pub fn lend(&self, stream: &Arc<CudaStream>) -> Result<Lent<'_, T>, Error> {
        self.lend_for(stream, Mode::Read)
    }

    /// Returns the same for writing. It fails when [`lend`](Self::lend) does.
    pub fn lend_mut(&mut self, stream: &Arc<CudaStream>) -> Result<LentMut<'_, T>, Error> {
        self.lend_for(stream, Mode::Update).map(LentMut)
    }

    fn lend_for(&self, raw: &Arc<CudaStream>, mode: Mode) -> Result<Lent<'_, T>, Error> {
        let (stream, memory) = (Stream::adopt(raw.clone())?, self.memory());
        memory.check_on(Some(&stream.context))?;
        in_order(&stream, [Access { memory, mode }].into_iter(), |ordered| {
            ordered.is_open_ended = true;
            Ok::<_, Error>(())
        })?;
        // SAFETY: the memory holds that many values, and the slice is leaked before it could free them.
        let slice = unsafe { raw.upgrade_device_ptr(memory.gpu_address(), self.len()) };
        Ok(Lent { slice: Some(slice), buffer: PhantomData })
    }
}

impl<T> Drop for Lent<'_, T> {
    fn drop(&mut self) {
        self.slice.take().map(CudaSlice::leak);
    }
}

impl<T> Deref for Lent<'_, T> {
    type Target = CudaSlice<T>;

    fn deref(&self) -> &CudaSlice<T> {
        self.slice.as_ref().expect("it is there until the drop")
    }
}

impl<T> LentMut<'_, T> {
    /// All the elements, as cudarc's calls take an output.
    pub fn as_view_mut(&mut self) -> CudaViewMut<'_, T> {
        self.0.slice.as_mut().expect("it is there until the drop").as_view_mut()
    }
}

impl<T: DeviceValue> fmt::Debug for Borrowed<'_, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Borrowed").field(&self.buffer).finish()
    }
}

impl<T> fmt::Debug for Lent<'_, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Lent").field("len", &self.len()).finish()
    }
}
