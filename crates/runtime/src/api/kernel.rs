//! Your own CUDA kernels, with Rust operators inside them. `docs/kernels.md` describes the device API.
//!
//! ```no_run
//! use redop::ops::Max;
//! use redop_runtime::{Device, kernel::KernelBuilder};
//!
//! const SOURCE: &str = r#"
//! extern "C" __global__ void largest(const float* x, float* result) {
//!   const Largest op{};
//!   const auto acc = redop::block_reduce<redop::Block<96>>(op, op.lift(x[threadIdx.x], threadIdx.x));
//!   if (threadIdx.x == 0) *result = op.finish(acc, 96);
//! }"#;
//!
//! let device = Device::gpu(0)?;
//! let kernel = KernelBuilder::new("largest", SOURCE).operator::<f32, _>("Largest", &Max).build(&device)?;
//! let (x, mut result) = (device.upload(&[1.0f32; 96])?, device.zeros::<f32>(1)?);
//! // SAFETY: the arguments match the parameters, and 96 threads read 96 elements.
//! unsafe { kernel.launch([1, 1, 1], [96, 1, 1]).input(&x).output(&mut result).run() }?;
//! # Ok::<(), redop_runtime::Error>(())
//! ```

use std::fmt::{self, Write};
use std::sync::Arc;

use redop::__private::{FOLD_SIZES, OperatorInfo};
use redop::{DeviceValue, Reduction};

use super::device::Device;
use crate::array::{Access, Buffer, Mode, check_no_table};
use crate::call::{Operator, check_types};
use crate::compile::{FaultSink, KernelSource, push_operator};
use crate::driver::{Dimensions, Parameters};
use crate::error::Error;
use crate::gpu::{self, Queue};

/// Compiles CUDA source with operators bound to C++ type names.
#[derive(Clone)]
pub struct KernelBuilder {
    entry: String,
    source: String,
    operators: Vec<(String, OperatorInfo)>,
}

impl KernelBuilder {
    /// Returns a builder for `entry`, an `extern "C" __global__` function in `source`. Neither is checked yet.
    ///
    /// The source is C++20, has the device API included, and is compiled with no fused multiply-add unless it calls
    /// `fma`.
    pub fn new(entry: &str, source: &str) -> Self {
        Self { entry: entry.into(), source: source.into(), operators: Vec::new() }
    }

    /// Returns the builder, with the C++ type `name` declared as this operator on elements of type `T`.
    #[must_use]
    pub fn operator<T: DeviceValue, Op: Reduction<T>>(mut self, name: &str, op: &Op) -> Self {
        let _ = op;
        self.operators.push((name.into(), OperatorInfo::of::<T, Op>()));
        self
    }

    /// Returns the kernel, compiled or found in the cache, and loaded on `device`.
    ///
    /// It fails as [`source`](Self::source) and [`KernelSource::compile`] do, with [`Error::NeedsGpu`] on the CPU,
    /// with [`Error::BadName`] if the source has no such entry, and with [`Error::OutOfMemory`] or [`Error::Driver`]
    /// if the kernel does not load.
    pub fn build(&self, device: &Device) -> Result<Kernel, Error> {
        let source = self.source()?;
        let queue = device.queue_for("a CUDA kernel")?.clone();
        Ok(Kernel { loaded: queue.users_kernel(&source)?, queue })
    }

    /// Returns the whole source that would be compiled. This needs no GPU.
    ///
    /// It fails with [`Error::BadName`] if a name is not an identifier, or is bound twice. An operator is refused
    /// with [`Error::Translate`], [`Error::UnsupportedSize`] or [`Error::MisplacedTable`], [as in any
    /// call](Device#errors).
    pub fn source(&self) -> Result<KernelSource, Error> {
        check_identifier(&self.entry, "the kernel")?;
        let (mut text, mut can_panic) = (String::from("#include \"redop/device.cuh\"\n\n"), false);
        for (position, (name, operator)) in self.operators.iter().enumerate() {
            check_identifier(name, "an operator")?;
            if self.operators[..position].iter().any(|earlier| earlier.0 == *name) {
                return Err(Error::BadName {
                    name: name.clone(),
                    what: "an operator",
                    reason: "it is already bound",
                });
            }
            check_types(operator)?;
            let code = operator.translate(&format!("op{position}"), &FOLD_SIZES)?;
            let _ = writeln!(
                text,
                "{}\nusing {name} = redop::Operator<redop::op{position}::Code>;\n",
                code.source
            );
            can_panic |= code.can_panic;
        }
        // Messages count lines from the start of the user's text, which an editor may have given a BOM.
        let _ =
            write!(text, "#line 1 \"{}.cu\"\n{}\n", self.entry, self.source.trim_start_matches('\u{feff}'));
        Ok(KernelSource { name: self.entry.clone(), text, headers: &[], is_users: true, can_panic })
    }
}

fn check_identifier(name: &str, what: &'static str) -> Result<(), Error> {
    let is_word = name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    if is_word && name.starts_with(|first: char| !first.is_ascii_digit()) {
        return Ok(());
    }
    Err(Error::BadName {
        name: name.into(),
        what,
        reason: "use ASCII letters, digits and `_`, with no digit first",
    })
}

/// A compiled kernel, on the stream of the device that it was built for.
#[derive(Clone)]
pub struct Kernel {
    loaded: Arc<gpu::Kernel>,
    queue: Arc<Queue>,
}

impl Kernel {
    /// Returns a launch of `grid` blocks of `block` threads. Add its arguments in the order of the kernel's
    /// parameters, and then [`run`](Launch::run) it.
    pub fn launch(&self, grid: [u32; 3], block: [u32; 3]) -> Launch<'_> {
        Launch {
            kernel: self,
            dimensions: Dimensions { grid, block, shared_bytes: 0, starts_early: false, cluster: 1 },
            arguments: Vec::new(),
        }
    }
}

#[allow(clippy::large_enum_variant, reason = "a box would cost each launch an allocation")]
enum Argument<'a> {
    Buffer(Access<'a>),
    Value(&'a dyn Value),
    Operator(Operator<'a>),
}

/// A device value of any type.
trait Value {
    fn push_to(&self, parameters: &mut Parameters) -> Result<(), Error>;
}

impl<T: DeviceValue> Value for T {
    fn push_to(&self, parameters: &mut Parameters) -> Result<(), Error> {
        check_no_table::<T>()?;
        // In C++ even an empty struct takes a byte.
        parameters.push(self).pad_to(1);
        Ok(())
    }
}

/// A launch that is being described. Its buffers are ordered with redop's other work.
///
/// Each method but [`run`](Self::run) returns the launch with one thing added, and checks nothing.
#[must_use = "nothing is launched until `run`"]
pub struct Launch<'a> {
    kernel: &'a Kernel,
    dimensions: Dimensions,
    arguments: Vec<Argument<'a>>,
}

impl<'a> Launch<'a> {
    fn with(mut self, argument: Argument<'a>) -> Self {
        self.arguments.push(argument);
        self
    }

    /// Passes a pointer to a buffer that the kernel only reads.
    pub fn input<T: DeviceValue>(self, buffer: &'a Buffer<T>) -> Self {
        self.with(Argument::Buffer(Access::read(buffer.memory())))
    }

    /// Passes a pointer to a buffer that the kernel may write. A panic in an operator marks it.
    pub fn output<T: DeviceValue>(self, buffer: &'a mut Buffer<T>) -> Self {
        self.with(Argument::Buffer(Access { memory: buffer.memory_mut(), mode: Mode::Update }))
    }

    /// Passes a value.
    pub fn value<T: DeviceValue>(self, value: &'a T) -> Self {
        self.with(Argument::Value(value))
    }

    /// Passes an operator, for a parameter of the type that it was bound to. One with no fields that cannot
    /// panic may instead be made in the kernel, as `Name{}`.
    pub fn operator<T: DeviceValue, Op: Reduction<T>>(self, op: &'a Op) -> Self {
        self.with(Argument::Operator(Operator::new::<T, Op>(op)))
    }

    /// Gives each block this many bytes of dynamic shared memory.
    pub fn shared_memory(mut self, bytes: u32) -> Self {
        self.dimensions.shared_bytes = bytes;
        self
    }

    /// Queues the kernel.
    ///
    /// It fails with [`Error::Driver`] if the driver refuses the launch, as for a block that is too large, and with
    /// [`Error::MisplacedTable`] if a [`value`](Self::value) holds a table. Its buffers and operators can fail it [as
    /// any call can](crate::Device#errors).
    ///
    /// # Safety
    ///
    /// The arguments must match the kernel's parameters in number, order and type. The kernel must stay
    /// within its buffers, write only outputs, leave valid values in them, and be free of races.
    pub unsafe fn run(self) -> Result<(), Error> {
        let Kernel { loaded, queue } = self.kernel;
        let mut accesses = Vec::new();
        let mut operators = Vec::new();
        for argument in &self.arguments {
            match argument {
                Argument::Buffer(access) => accesses.push(*access),
                Argument::Value(_) => {}
                Argument::Operator(operator) => operators.push(operator),
            }
        }
        operators.iter().try_for_each(|operator| check_types(&operator.info))?;
        queue.submit(&operators, accesses.iter().copied(), |submission| {
            let mut parameters = Parameters::default();
            for argument in &self.arguments {
                match argument {
                    Argument::Buffer(access) => _ = parameters.push(&access.memory.gpu_address()),
                    Argument::Value(value) => value.push_to(&mut parameters)?,
                    Argument::Operator(operator) => {
                        let sink = match loaded.can_panic {
                            true => submission.watch_users_kernel(&operator.info)?,
                            false => FaultSink::default(),
                        };
                        push_operator(&mut parameters, operator, &sink);
                    }
                }
            }
            let launch = gpu::Launch { kernel: loaded.clone(), dimensions: self.dimensions, parameters };
            // SAFETY: as the caller promises.
            unsafe { launch.run(&queue.stream) }
        })
    }
}

macro_rules! debug_by_name {
    ($($ty:ty),*) => {$(
        impl fmt::Debug for $ty {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.debug_struct(stringify!($ty)).finish_non_exhaustive()
            }
        }
    )*};
}

debug_by_name!(KernelBuilder, Kernel, Launch<'_>);
