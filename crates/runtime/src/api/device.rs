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
    /// The first GPU, or the CPU if there is none. `REDOP_DEVICE=cpu`, `gpu` or `gpu:N` overrides this, and
    /// `compile:90x132` gives [`cpu_compiling_for`](Self::cpu_compiling_for) sm_90 with 132 multiprocessors.
    ///
    /// A GPU that cannot be used, for want of NVRTC say, is an error and not a reason to take the CPU.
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
    pub fn cpu_compiling_for(target: Target) -> Self {
        Self { compiles_for: Some(target), ..Self::cpu() }
    }

    /// A new stream on a GPU's primary context.
    pub fn gpu(ordinal: usize) -> Result<Self, Error> {
        Self::on(Stream::new(&Context::primary(ordinal)?)?)
    }

    /// Queues work on the caller's stream.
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

    /// Waits for all queued work. A fault in an operator is returned when its output is read, not here.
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
