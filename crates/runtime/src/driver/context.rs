//! A GPU, and a CUDA context on it.

use std::ffi::c_int;
use std::sync::{Arc, Weak};

use cudarc::driver::sys::CUdevice_attribute::{self, *};
use cudarc::driver::{CudaContext, result};
use parking_lot::Mutex;

use super::library::{Attempt, gpu_count};
use super::stacks::Stacks;
use crate::error::Error;

/// A GPU in this machine.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Gpu {
    /// Its model.
    pub name: String,
    /// Its memory in bytes.
    pub memory: u64,
    /// What planning needs to know of it.
    pub target: Target,
}

/// A kind of GPU, to plan and compile for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Target {
    /// The compute capability: 90 for sm_90.
    pub architecture: u32,
    /// The number of multiprocessors.
    pub multiprocessors: u32,
}

impl Target {
    /// Returns a kind of GPU: an H100 is `Target::new(90, 132)`. The number of multiprocessors is clamped to between
    /// 1 and 65,536, and the architecture is checked only when a kernel is compiled.
    pub fn new(architecture: u32, multiprocessors: u32) -> Self {
        Self { architecture, multiprocessors: multiprocessors.clamp(1, 1 << 16) }
    }
}

pub fn describe(ordinal: usize) -> Result<Gpu, Error> {
    const ACTION: &str = "describe the GPU";
    let major = attribute(ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    let minor = attribute(ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    let multiprocessors = attribute(ordinal, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
    let device = result::device::get(ordinal as c_int).to(ACTION)?;
    Ok(Gpu {
        name: result::device::get_name(device).to(ACTION)?,
        // SAFETY: `device` came from the driver just now.
        memory: unsafe { result::device::total_mem(device) }.to(ACTION)? as u64,
        target: Target::new(10 * major + minor, multiprocessors),
    })
}

fn attribute(ordinal: usize, which: CUdevice_attribute) -> Result<u32, Error> {
    // SAFETY: the device comes from the driver.
    let read = |device| unsafe { result::device::get_attribute(device, which) };
    result::device::get(ordinal as c_int).and_then(read).map(|value| value as u32).to("describe the GPU")
}

/// A CUDA context. There is one of these for each, so they can be compared by address.
pub struct Context {
    /// cudarc's handle.
    pub raw: Arc<CudaContext>,
    /// The GPU that it is on.
    pub gpu: Gpu,
    pub(super) stacks: Stacks,
}

impl Context {
    /// A GPU's primary context.
    pub(crate) fn primary(ordinal: usize) -> Result<Arc<Self>, Error> {
        let count = gpu_count()?;
        if ordinal >= count {
            return Err(Error::NoSuchGpu { ordinal, count });
        }
        Self::of(&CudaContext::new(ordinal).to("open the GPU")?)
    }

    pub(crate) fn of(raw: &Arc<CudaContext>) -> Result<Arc<Self>, Error> {
        static CONTEXTS: Mutex<Vec<Weak<Context>>> = Mutex::new(Vec::new());
        let mut contexts = CONTEXTS.lock();
        contexts.retain(|context| context.strong_count() > 0);
        let mut known = contexts.iter().filter_map(Weak::upgrade);
        if let Some(context) = known.find(|context| context.raw.cu_ctx() == raw.cu_ctx()) {
            return Ok(context);
        }
        let context =
            Arc::new(Self { raw: raw.clone(), gpu: describe(raw.ordinal())?, stacks: Stacks::default() });
        contexts.push(Arc::downgrade(&context));
        Ok(context)
    }

    /// The GPU's number in this process.
    pub fn ordinal(&self) -> usize {
        self.raw.ordinal()
    }

    /// What messages call it.
    pub fn place(&self) -> String {
        match self.raw.is_primary() {
            true => format!("GPU {}", self.ordinal()),
            false => format!("GPU {} (context {:p})", self.ordinal(), self.raw.cu_ctx()),
        }
    }

    /// Makes it this thread's current context.
    pub fn bind(&self) -> Result<(), Error> {
        self.raw.bind_to_thread().to("make the context current")
    }

    /// The threads that the GPU can hold at once.
    pub(crate) fn max_resident_threads(&self) -> Result<u64, Error> {
        let each = attribute(self.ordinal(), CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?;
        Ok(u64::from(each) * u64::from(self.gpu.target.multiprocessors))
    }
}
