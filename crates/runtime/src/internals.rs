//! All that `redop-collectives` and redop's own tests use of the runtime. Nothing here is covered by semver.
//!
//! A call of another kind takes four steps:
//!
//! 1. Erase its types with [`Operator::new`], [`input_parts`] and [`output_parts`], and check it as a [`Call`].
//! 2. Describe its kernel as a [`Template`], and get it from [`Queue::kernel`] by its [`KernelKey`].
//! 3. Enter [`Queue::submit`], naming every array that the kernel uses.
//! 4. There, fill [`Parameters`] with [`push_operator`], a [`Problem`] and its own structs, and run a [`Launch`].
//!
//! On the CPU it reads with [`gather_all`], computes under [`catching`], and writes with [`store`].

use std::sync::Arc;

use redop::DeviceValue;

use crate::api::Device;
use crate::array::{Buffer, check_no_table};
// Arrays with their types erased, and the faults that they carry.
pub use crate::array::{
    Access, Allocation, InputPart, Layout, Memory, Mode, OutputPart, Store, Tally, Watch, in_place_outputs,
    input_parts, natural_alignment, output_parts,
};
// A checked call.
pub use crate::call::{Call, Grouping, Operands, Operator, Over, Shape};
// A kernel's source and arguments.
use crate::compile::KernelSource;
pub use crate::compile::{FaultSink, Instance, KernelKey, Problem, Template, find_library, push_operator};
// Running on the CPU.
pub use crate::cpu::{catching, gather_all, store};
// The driver, for memory that the runtime does not allocate.
pub use crate::driver::{
    Attempt, Capture, Context, Dimensions, Parameters, Pinned, Stream, Uncaptured, exclusive, gpu_count,
    symbol, with_room,
};
use crate::error::Error;
// Running on a GPU.
pub use crate::gpu::{Launch, Queue, Submission};
pub use crate::plan::Loads;
use crate::plan::Scale;

/// Where a device's work goes, or `None` for the CPU.
pub fn queue(device: &Device) -> Option<&Arc<Queue>> {
    device.queue()
}

/// [`Device::best`], where `open` is given the ordinal if the choice is a GPU.
pub fn best_with(open: impl FnOnce(usize) -> Result<Device, Error>) -> Result<Device, Error> {
    Device::best_with(open)
}

/// The same device and order, with a stream of its own.
pub fn with_new_stream(device: &Device) -> Result<Device, Error> {
    device.with_new_stream()
}

/// Checks that the arrays, and the operator's tables, are on the device.
pub fn check_owns(device: &Device, operator: &Operator, operands: Operands) -> Result<(), Error> {
    let mut memories = operands.accesses().map(|access| access.memory).chain(operator.tables());
    memories.try_for_each(|memory| device.check_owns(memory))
}

/// Queues a reduction of arrays whose types are erased, as the device's own methods do.
///
/// # Safety
///
/// The inputs must make items of type `T`, the offsets must be `u64`s, and the outputs must take the results.
pub unsafe fn reduce_parts<T: DeviceValue, Op: redop::Reduction<T>>(
    device: &Device,
    op: &Op,
    inputs: &[InputPart],
    over: Over,
    outputs: &[OutputPart],
) -> Result<(), Error> {
    // SAFETY: as the caller promises.
    unsafe { device.run_parts(&crate::api::Erased::new::<T, Op>(op), inputs, over, outputs) }
}

/// A buffer of zeros in `allocation`.
///
/// # Safety
///
/// It must be in the stream's context, with room for `len` elements rounded up to 16 bytes, which nothing else writes.
pub unsafe fn zeros_in<T: DeviceValue>(
    stream: &Arc<Stream>,
    allocation: Allocation,
    len: usize,
) -> Result<Buffer<T>, Error> {
    check_no_table::<T>()?;
    // SAFETY: as the caller promises.
    unsafe {
        stream.now_and_in_graph(|stream| allocation.clear::<T>(stream, len))?;
        Ok(Buffer::on_gpu(allocation, len))
    }
}

/// Zeros that a graph being captured does not clear again.
pub fn zeros_outside_graph<T: DeviceValue>(device: &Device, len: usize) -> Result<Buffer<T>, Error> {
    match device.gpu_stream() {
        // SAFETY: it holds that many zeros.
        Some(stream) => Ok(unsafe { Buffer::on_gpu(Allocation::zeroed::<T>(stream, len)?, len) }),
        None => device.zeros(len),
    }
}

/// For tests: a kernel of any text, which may include `headers`.
pub fn kernel_source(
    name: &str,
    text: &str,
    headers: &'static [(&'static str, &'static str)],
) -> KernelSource {
    KernelSource { name: name.into(), text: text.into(), headers, is_users: false, can_panic: false }
}

/// For tests: whether small inputs get the kernels that are kept for large ones. Once scaled down, they always do.
pub fn always_specialising(device: Device, always_specialises: bool) -> Device {
    match device.scale {
        Scale::Down => device,
        _ => Device { scale: if always_specialises { Scale::Specialising } else { Scale::Full }, ..device },
    }
}

/// For tests: small inputs also reach the paths with many blocks, shares and pieces.
pub fn scaled_down(device: Device) -> Device {
    Device { scale: Scale::Down, ..device }
}

/// Whether the device came from [`scaled_down`].
pub fn is_scaled_down(device: &Device) -> bool {
    device.scale == Scale::Down
}
