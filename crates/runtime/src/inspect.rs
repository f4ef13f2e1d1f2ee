//! Looking at plans, kernels and the CUDA installation. Only [`gpus`] and [`driver_version`] need a driver.
//!
//! ```
//! use redop::ops::Sum;
//! use redop_runtime::{Order, inspect::Target};
//!
//! let (plan, kernels) = Target::new(90, 132).plan::<f32, _>(&Sum, &[65536, 768], &[1], Order::Fastest)?;
//! assert!(plan.to_string().starts_with("65536 x 768 elements"));
//! assert!(kernels[0].source().contains("reduce_by_lanes"));
//! # Ok::<(), redop_runtime::Error>(())
//! ```

use std::fmt;
use std::path::PathBuf;

use redop::__private::OperatorInfo;
use redop::{DeviceValue, Reduction};

use crate::buffer::Memory;
use crate::call::{Call, Over};
use crate::input::InputPart;
use crate::layout::Layout;
use crate::nvrtc::{Nvrtc, Request};
use crate::output::Piece;
use crate::source::KernelKey;
use crate::{Error, Order, Plan, gpu};

/// A CUDA version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    /// 13 in 13.0.
    pub major: u32,
    /// 0 in 13.0.
    pub minor: u32,
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}.{}", self.major, self.minor)
    }
}

/// The newest CUDA version that the driver supports.
pub fn driver_version() -> Result<Version, Error> {
    gpu::driver_version()
}

/// The version and path of the NVRTC that redop uses.
pub fn nvrtc() -> Result<(Version, PathBuf), Error> {
    Nvrtc::get().map(|nvrtc| (nvrtc.version, nvrtc.path.clone()))
}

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

/// The GPUs, by ordinal.
pub fn gpus() -> Result<Vec<Gpu>, Error> {
    (0..gpu::count()?).map(gpu::describe).collect()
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
    /// An H100 is `Target::new(90, 132)`.
    pub fn new(architecture: u32, multiprocessors: u32) -> Self {
        Self { architecture, multiprocessors: multiprocessors.clamp(1, 1 << 16) }
    }

    /// The plan and the kernels for `op` over `axes` of a row-major array of `T`.
    pub fn plan<T: DeviceValue, Op: Reduction<T>>(
        &self,
        op: &Op,
        shape: &[usize],
        axes: &[usize],
        order: Order,
    ) -> Result<(Plan, Vec<KernelSource>), Error> {
        let _ = op;
        self.plan_erased(&OperatorInfo::of::<T, Op>(), shape, Over::Axes(axes), order)
    }

    /// The same for `segments` segments of an array of `len` elements.
    pub fn plan_segments<T: DeviceValue, Op: Reduction<T>>(
        &self,
        op: &Op,
        len: usize,
        segments: usize,
        order: Order,
    ) -> Result<(Plan, Vec<KernelSource>), Error> {
        let _ = op;
        let offsets = imaginary(&[segments.saturating_add(1)], size_of::<u64>())?;
        self.plan_erased(&OperatorInfo::of::<T, Op>(), &[len], Over::Segments(&offsets), order)
    }

    fn plan_erased(
        &self,
        operator: &OperatorInfo,
        shape: &[usize],
        over: Over,
        order: Order,
    ) -> Result<(Plan, Vec<KernelSource>), Error> {
        let inputs = [imaginary(shape, operator.input_size)?];
        let call = Call::new(operator, order, &inputs, over)?;
        let plan = Plan::new(&call, Some(self));
        let keys = plan.launches.iter().map(|launch| {
            KernelKey::new(&call, launch.kernel, [Piece::whole(operator.out_size)].into_iter())
        });
        let sources = keys.map(|key| key.source(operator).map(|(source, _)| source));
        let sources = sources.collect::<Result<_, _>>()?;
        Ok((plan, sources))
    }
}

/// An array that is planned for and never read.
pub(crate) fn imaginary(shape: &[usize], bytes: usize) -> Result<InputPart<'static>, Error> {
    let len = shape.iter().fold(1usize, |len, &size| len.wrapping_mul(size));
    Ok(InputPart {
        memory: Memory::Host(std::ptr::null_mut()),
        layout: Layout::row_major(shape, len)?,
        offset: 0,
        bytes,
    })
}

/// A kernel's CUDA source. The text may change in any release.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct KernelSource {
    pub(crate) name: String,
    pub(crate) text: String,
    /// The names and texts of those that the runtime does not have.
    pub(crate) headers: &'static [(&'static str, &'static str)],
    pub(crate) is_users: bool,
}

impl KernelSource {
    /// The kernel's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The source, which includes redop's headers by name.
    pub fn source(&self) -> &str {
        &self.text
    }

    /// Compiles it with NVRTC, for sm_`architecture`.
    pub fn compile(&self, architecture: u32) -> Result<Compiled, Error> {
        let mut request = Request::new(self, architecture);
        request.options.push("--ptxas-options=-v".into());
        Nvrtc::get()?.compile(&request)
    }

    /// Puts it in the [`cache`](crate::cache) on disk, unless it is there.
    pub fn compile_into_cache(&self, architecture: u32) -> Result<(), Error> {
        crate::cache::cubin(self, architecture)?.1
    }
}

/// What NVRTC made of a kernel.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compiled {
    /// The virtual assembly.
    pub ptx: String,
    /// The machine code.
    pub cubin: Vec<u8>,
    /// The compiler's messages, with the registers, spills and shared memory that the kernel uses.
    pub log: String,
}
