//! Choosing a device.

use std::fmt;
use std::sync::Arc;

use cudarc::driver::CudaStream;
use parking_lot::Mutex;

use crate::array::Memory;
use crate::call::Order;
use crate::compile::KernelSource;
use crate::driver::{Context, Stream, Target, gpu_count};
use crate::error::Error;
use crate::gpu::{PlanningQueue, Queue};
use crate::plan::Scale;

/// Where reductions run: the CPU, or a stream on a GPU. It is cheap to clone, and clones share the stream.
///
/// A method that *queues* work returns before a GPU has done it, and reading its output waits. The CPU does the work
/// before it returns.
///
/// # Errors
///
/// Each method names its own failures. Any call that runs or prepares an operator or a closure can also fail
/// in these ways.
///
/// Before anything is written:
///
/// - [`Error::WrongDevice`]: an array or a table is on another device. A host slice is on the CPU.
/// - [`Error::ShapeMismatch`]: zipped arrays differ in shape.
/// - [`Error::WrongOutputLength`] or [`Error::WrongOutputShape`]: an output does not have exactly one place for each
///   value. [`Error::IndexTooNarrow`]: a row is too long for a [`Narrow`](crate::Narrow) output.
/// - [`Error::UnsupportedSize`]: an element has no bytes, a value is past
///   [`MAX_VALUE_BYTES`](crate::MAX_VALUE_BYTES), or the operator is past
///   [`MAX_OPERATOR_BYTES`](crate::MAX_OPERATOR_BYTES) or aligned to more than 64 bytes.
/// - [`Error::MisplacedTable`]: an element, an accumulator or a result holds a [`Table`](redop::Table).
///
/// While it gets a kernel or memory, or queues the work:
///
/// - [`Error::Translate`]: the operator has no translation to CUDA. [`Error::Compile`]: NVRTC rejects the kernel.
/// - [`Error::NvrtcMissing`], or another of the NVRTC errors of [`gpu`](Self::gpu): the kernel is not in the
///   [`cache`](crate::cache), and cannot be compiled.
/// - [`Error::OutOfMemory`]: there is no room for the results, scratch memory, the kernel or its stack.
/// - [`Error::Driver`]: the CUDA driver fails.
/// - [`Error::Capturing`]: it would have to wait for a stream that is being captured into a CUDA graph.
///   [`Error::BorrowedInGraph`]: that graph would use a borrowed slice.
///
/// While the work runs, it can find a *fault*: [`Error::Panicked`] if the operator or the closure panics, or a bad
/// offset or key. The CPU returns a fault from the call. On a GPU the call has returned by then, so the fault marks
/// its outputs and all that is computed from them. [`Buffer::to_vec`](crate::Buffer::to_vec) and
/// [`Buffer::wait`](crate::Buffer::wait) return it until the whole buffer is overwritten.
#[derive(Clone)]
pub struct Device {
    pub(crate) gpu: Option<Arc<PlanningQueue>>,
    pub(crate) order: Order,
    /// For the CPU: a GPU whose kernels it also compiles into the cache.
    pub(crate) compiles_for: Option<Target>,
    /// If set, their sources are put here instead.
    pub(crate) sources: Option<Arc<Mutex<Vec<KernelSource>>>>,
    pub(crate) scale: Scale,
}

impl Device {
    /// Returns the first GPU, or the CPU if there is no GPU or no driver. `REDOP_DEVICE=cpu`, `gpu` or `gpu:N`
    /// overrides this, and `compile:90x132` gives [`cpu_compiling_for`](Self::cpu_compiling_for) sm_90 with 132
    /// multiprocessors.
    ///
    /// It fails with [`Error::BadDeviceName`] for any other value, and as [`gpu`](Self::gpu) does. So a GPU that
    /// cannot be used, for want of NVRTC say, is an error and not a reason to take the CPU.
    pub fn best() -> Result<Self, Error> {
        Self::best_with(Self::gpu)
    }

    /// The same, where `open` is given the ordinal if the choice is a GPU.
    pub(crate) fn best_with(open: impl FnOnce(usize) -> Result<Self, Error>) -> Result<Self, Error> {
        let choice = std::env::var_os("REDOP_DEVICE").unwrap_or_default();
        let choice = choice.to_string_lossy();
        match choice.trim().to_ascii_lowercase().as_str() {
            "" => match gpu_count() {
                Ok(0) | Err(Error::DriverMissing { .. }) => Ok(Self::cpu()),
                _ => open(0),
            },
            "cpu" => Ok(Self::cpu()),
            "gpu" => open(0),
            other => {
                let numbers = |kind: &str| {
                    other
                        .strip_prefix(kind)?
                        .split('x')
                        .map(|number| number.parse().ok())
                        .collect::<Option<Vec<u32>>>()
                };
                match (numbers("gpu:").as_deref(), numbers("compile:").as_deref()) {
                    (Some(&[ordinal]), _) => open(ordinal as usize),
                    (_, Some(&[architecture, multiprocessors])) => {
                        Ok(Self::cpu_compiling_for(Target::new(architecture, multiprocessors)))
                    }
                    _ => Err(Error::BadDeviceName { value: choice.into() }),
                }
            }
        }
    }

    /// The CPU, on rayon's threads.
    pub fn cpu() -> Self {
        Self { gpu: None, order: Order::default(), compiles_for: None, sources: None, scale: Scale::Full }
    }

    /// The CPU, which for each reduction also compiles the kernels that `target` would run, into the
    /// [`cache`](crate::cache). That needs NVRTC and no GPU, and the cache then serves a machine with no NVRTC.
    ///
    /// Its calls can also fail as [`KernelSource::compile_into_cache`] does.
    pub fn cpu_compiling_for(target: Target) -> Self {
        Self { compiles_for: Some(target), ..Self::cpu() }
    }

    /// Returns a device with a new stream, on the primary context of GPU number `ordinal`. It fails with:
    ///
    /// - [`Error::DriverMissing`], [`Error::DriverTooOld`] or [`Error::DriverHidden`] if there is no usable driver,
    ///   and [`Error::Driver`] if that cannot open the GPU;
    /// - [`Error::NoSuchGpu`] if the machine has no such GPU;
    /// - [`Error::NvrtcMissing`], [`Error::NvrtcTooOld`] or [`Error::UnsupportedArchitecture`] if no NVRTC can
    ///   compile for it, unless the [`cache`](crate::cache) has kernels for its architecture.
    pub fn gpu(ordinal: usize) -> Result<Self, Error> {
        Self::on(Stream::new(&Context::primary(ordinal)?)?)
    }

    /// Returns a device that queues its work on the caller's stream.
    ///
    /// It fails with [`Error::PerThreadStream`] for CUDA's per-thread default stream, and as [`gpu`](Self::gpu) does
    /// for want of a driver or NVRTC.
    pub fn from_stream(stream: Arc<CudaStream>) -> Result<Self, Error> {
        Self::on(Stream::adopt(stream)?)
    }

    /// The same, but the stream may be this thread's default one, as candle's is. It fails if the GPU cannot be used.
    ///
    /// Another thread may overwrite or drop a buffer that this device has only read. It then waits for the whole GPU.
    ///
    /// # Safety
    ///
    /// Only this thread may use the device, its clones, the calls that it prepares and the buffers that it writes.
    pub unsafe fn from_stream_on_this_thread(stream: Arc<CudaStream>) -> Result<Self, Error> {
        // SAFETY: as the caller promises.
        Self::on(unsafe { Stream::adopt_on_this_thread(stream) }?)
    }

    pub(crate) fn on(stream: Arc<Stream>) -> Result<Self, Error> {
        Ok(Self { gpu: Some(PlanningQueue::new(stream)?), ..Self::cpu() })
    }

    /// The same device and stream, with another [`Order`].
    #[must_use]
    pub fn with_order(&self, order: Order) -> Self {
        Self { order, ..self.clone() }
    }

    /// The order that this handle's reductions follow.
    pub fn order(&self) -> Order {
        self.order
    }

    /// Whether this is a GPU.
    pub fn is_gpu(&self) -> bool {
        self.gpu.is_some()
    }

    /// The stream that work is queued on, or `None` for the CPU.
    pub fn stream(&self) -> Option<&Arc<CudaStream>> {
        self.gpu_stream().map(|stream| stream.raw())
    }

    /// Waits for all the work on this device's stream. On the CPU it does nothing.
    ///
    /// It fails with [`Error::Capturing`] while the stream is being captured, and with [`Error::Driver`] if the
    /// driver reports that the work failed. A [fault](Self#errors) is returned when its output is read, not here.
    pub fn synchronize(&self) -> Result<(), Error> {
        self.gpu_stream().map_or(Ok(()), |stream| stream.synchronize())
    }

    /// The same device and order, with a stream of its own.
    pub(crate) fn with_new_stream(&self) -> Result<Self, Error> {
        let gpu = self.gpu_stream().map(|stream| PlanningQueue::new(Stream::new(&stream.context)?));
        Ok(Self { gpu: gpu.transpose()?, ..self.clone() })
    }

    pub(crate) fn queue(&self) -> Option<&Arc<Queue>> {
        self.gpu.as_ref().map(|gpu| &gpu.queue)
    }

    pub(crate) fn gpu_stream(&self) -> Option<&Arc<Stream>> {
        self.queue().map(|queue| &queue.stream)
    }

    /// The kind of GPU whose kernels it runs or compiles.
    pub(crate) fn planned_target(&self) -> Option<&Target> {
        self.gpu_stream().map(|stream| &stream.context.gpu.target).or(self.compiles_for.as_ref())
    }

    pub(crate) fn queue_for(&self, action: &'static str) -> Result<&Arc<Queue>, Error> {
        self.queue().ok_or(Error::NeedsGpu { action })
    }

    pub(crate) fn check_owns(&self, memory: Memory) -> Result<(), Error> {
        memory.check_on(self.gpu_stream().map(|stream| &stream.context))
    }
}

/// The device's name, such as `NVIDIA H100 (GPU 0)` or `CPU (16 threads)`.
impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.gpu_stream() {
            Some(stream) => {
                write!(formatter, "{} (GPU {})", stream.context.gpu.name, stream.context.ordinal())
            }
            None => write!(formatter, "CPU ({} threads)", rayon::current_num_threads()),
        }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Device({self}, {:?})", self.order)
    }
}
