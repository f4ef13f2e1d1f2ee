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

use crate::buffer::{Memory, Storage};
use crate::gpu::{Allocation, Attempt, Backing, Faults, Stream};
use crate::plan::natural_alignment;
use crate::{Buffer, Device, Error, ViewMut};

/// A [`Buffer`] over memory that is someone else's, for reading. When it is dropped, the owner's stream is
/// ordered after the work that used it. A captured graph cannot keep that memory alive.
pub struct Borrowed<'a, T: DeviceValue> {
    buffer: Buffer<T>,
    stream: &'a Arc<Stream>,
    /// The owner's stream, if it is another.
    owner: Option<Arc<CudaStream>>,
    /// Records the use in cudarc's own events.
    _recorded: Option<SyncOnDrop<'a>>,
    /// The owner's stream may be this thread's default one.
    _one_thread: PhantomData<*const ()>,
}

/// The same for writing too. A fault on the GPU is lost with it, unless [`Buffer::wait`] is called first.
#[derive(Debug)]
pub struct BorrowedMut<'a, T: DeviceValue>(Borrowed<'a, T>);

struct NotOurs;

impl Backing for NotOurs {
    fn last_used_on(&self, _: &Arc<CudaStream>) {}
}

impl Device {
    /// Borrows a cudarc slice or view. redop's work on it comes after what its stream has now.
    pub fn borrow<'a, T: DeviceValue>(
        &'a self,
        slice: &'a impl DevicePtr<T>,
    ) -> Result<Borrowed<'a, T>, Error> {
        let (stream, owner) = self.follow(slice.stream())?;
        let (address, recorded) = slice.device_ptr(stream.raw());
        Borrowed::new(stream, address, slice.len(), owner, Some(recorded))
    }

    /// The same for writing.
    pub fn borrow_mut<'a, T: DeviceValue>(
        &'a self,
        slice: &'a mut impl DevicePtrMut<T>,
    ) -> Result<BorrowedMut<'a, T>, Error> {
        let ((stream, owner), len) = (self.follow(slice.stream())?, slice.len());
        let (address, recorded) = slice.device_ptr_mut(stream.raw());
        Borrowed::new(stream, address, len, owner, Some(recorded)).map(BorrowedMut)
    }

    /// Borrows `len` elements at a GPU address.
    ///
    /// # Safety
    ///
    /// They must be valid values that this device's context can read, for work on its stream, until the work
    /// that it has when the borrow is dropped has ended. Nothing else may write them meanwhile.
    pub unsafe fn borrow_raw<T: DeviceValue>(
        &self,
        address: u64,
        len: usize,
    ) -> Result<Borrowed<'_, T>, Error> {
        Borrowed::new(self.gpu_for("a GPU address")?, address, len, None, None)
    }

    /// The same for writing.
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

    fn follow(&self, owner: &Arc<CudaStream>) -> Result<(&Arc<Stream>, Option<Arc<CudaStream>>), Error> {
        let stream = self.gpu_for("a cudarc slice")?;
        if owner.context().cu_ctx() != stream.context.raw.cu_ctx() {
            let buffer = format!("another context of GPU {}", owner.context().ordinal());
            return Err(Error::WrongDevice { buffer, device: stream.context.place() });
        }
        if owner.cu_stream() == stream.raw().cu_stream() {
            return Ok((stream, None));
        }
        stream.raw().join(owner).to("order two streams")?;
        Ok((stream, Some(owner.clone())))
    }
}

impl<'a, T: DeviceValue> Borrowed<'a, T> {
    fn new(
        stream: &'a Arc<Stream>,
        address: u64,
        len: usize,
        owner: Option<Arc<CudaStream>>,
        recorded: Option<SyncOnDrop<'a>>,
    ) -> Result<Self, Error> {
        let alignment = natural_alignment(size_of::<T>() as u64);
        if len > 0 && size_of::<T>() > 0 && !address.is_multiple_of(alignment) {
            return Err(Error::Misaligned { address, alignment });
        }
        let storage = Storage::Gpu(Allocation::over(stream, address, Arc::new(NotOurs)), len, PhantomData);
        Ok(Self { buffer: Buffer { storage }, stream, owner, _recorded: recorded, _one_thread: PhantomData })
    }
}

impl<T: DeviceValue> Drop for Borrowed<'_, T> {
    fn drop(&mut self) {
        // Only a lost context fails here, and then nothing is running.
        if self.buffer.memory().on_gpu().before_write(self.stream).is_ok() {
            let _ = self.owner.as_ref().map(|owner| owner.join(self.stream.raw()));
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
    /// As [`Buffer::slice_mut`].
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>, Error> {
        self.0.buffer.slice_mut(range)
    }

    /// As [`Buffer::strided_mut`].
    pub fn strided_mut(&mut self, offset: usize, len: usize, stride: isize) -> Result<ViewMut<'_, T>, Error> {
        self.0.buffer.strided_mut(offset, len, stride)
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
    /// Lends the buffer to work on `stream`, which is ordered after what redop has queued. A fault in that is
    /// not passed on: [`wait`](Self::wait) returns it.
    pub fn lend(&self, stream: &Arc<CudaStream>) -> Result<Lent<'_, T>, Error> {
        self.lend_for(stream, |allocation, stream| allocation.before_read(stream, &mut Faults::new()))
    }

    /// The same for writing.
    pub fn lend_mut(&mut self, stream: &Arc<CudaStream>) -> Result<LentMut<'_, T>, Error> {
        self.lend_for(stream, Allocation::before_write).map(LentMut)
    }

    fn lend_for(
        &self,
        raw: &Arc<CudaStream>,
        order: impl FnOnce(&Allocation, &Arc<Stream>) -> Result<(), Error>,
    ) -> Result<Lent<'_, T>, Error> {
        let (device, memory): (_, Memory) = (Device::from_stream(raw.clone())?, self.memory());
        device.check_owns(memory)?;
        order(memory.on_gpu(), device.gpu_for("a cudarc slice")?)?;
        // SAFETY: the memory holds that many values, and the slice is leaked before it could free them.
        let slice = unsafe { raw.upgrade_device_ptr(memory.on_gpu().address(), self.len()) };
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
