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

use std::path::PathBuf;
use std::sync::Arc;

use redop::__private::{OperatorInfo, ThenMap};
use redop::{DeviceFn, DeviceValue, Reduction};

use super::device::Device;
use super::scan::{along_axis, in_segments};
use crate::array::{InputPart, Layout, Memory, OutputPart};
use crate::call::{Call, Order, Over, Scan};
use crate::compile::Nvrtc;
pub use crate::compile::{Compiled, KernelSource};
use crate::driver;
pub use crate::driver::{Gpu, Target, Version};
use crate::error::Error;
use crate::plan::{Plan, Scale};

/// Returns the newest CUDA version that the driver supports. It fails with [`Error::DriverMissing`] if there is no
/// driver, and [`Error::DriverHidden`] if a toolkit's stub loads in its place.
pub fn driver_version() -> Result<Version, Error> {
    driver::driver_version()
}

/// Returns the version and path of the NVRTC that redop uses for the first GPU or, with no GPU, of the first that it
/// finds.
///
/// It fails with [`Error::NvrtcMissing`] or [`Error::NvrtcTooOld`] if there is no usable one, [`Error::DriverTooOld`]
/// if the driver cannot load its kernels, and [`Error::UnsupportedArchitecture`] if none knows that GPU.
pub fn nvrtc() -> Result<(Version, PathBuf), Error> {
    let nvrtc = match gpus().unwrap_or_default().first() {
        Some(gpu) => Nvrtc::for_architecture(gpu.target.architecture),
        None => Nvrtc::first(),
    }?;
    Ok((nvrtc.version, nvrtc.path.clone()))
}

/// Returns the GPUs, by ordinal. The list is empty if the driver sees none.
///
/// It fails as [`driver_version`] does, with [`Error::DriverTooOld`] before CUDA 12, and with [`Error::Driver`] if
/// the driver cannot start.
pub fn gpus() -> Result<Vec<Gpu>, Error> {
    (0..driver::gpu_count()?).map(driver::describe).collect()
}

fn imaginary_offsets(segments: usize) -> Result<InputPart<'static>, Error> {
    Ok(InputPart::imaginary(Layout::dense(&[segments.saturating_add(1)])?, size_of::<u64>()))
}

impl Target {
    /// Returns the plan and the kernels' sources for `op` over `axes` of a row-major array of `T`. Nothing is
    /// compiled.
    ///
    /// It fails as [`Device::plan`] does, with [`Error::TooManyDimensions`] or [`Error::ShapeTooLarge`] for a shape
    /// that no view can have, and with [`Error::Translate`] if the operator has no translation.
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

    /// Returns the plan and the kernels for `segments` segments of an array of `len` elements. It fails as
    /// [`plan`](Self::plan) does.
    pub fn plan_segments<T: DeviceValue, Op: Reduction<T>>(
        &self,
        op: &Op,
        len: usize,
        segments: usize,
        order: Order,
    ) -> Result<(Plan, Vec<KernelSource>), Error> {
        let _ = op;
        self.plan_erased(
            &OperatorInfo::of::<T, Op>(),
            &[len],
            Over::Segments(&imaginary_offsets(segments)?),
            order,
        )
    }

    /// Returns the plan and the kernels for [`reduce_then_map`](crate::Device::reduce_then_map). It fails as
    /// [`plan`](Self::plan) does.
    pub fn plan_reduce_then_map<T: DeviceValue, Op: Reduction<T>, F: DeviceFn<(T, Op::Out)>>(
        &self,
        op: &Op,
        shape: &[usize],
        axes: &[usize],
        f: &F,
        order: Order,
    ) -> Result<(Plan, Vec<KernelSource>), Error> {
        let _ = (op, f);
        self.plan_erased(&OperatorInfo::of_map::<T, ThenMap<Op, F>>(), shape, Over::AxesThenMap(axes), order)
    }

    /// Returns the plan and the kernels for [`scan_axis`](crate::Device::scan_axis). It fails as [`plan`](Self::plan)
    /// does.
    pub fn plan_scan<T: DeviceValue, Op: Reduction<T>>(
        &self,
        op: &Op,
        shape: &[usize],
        axis: usize,
        scan: Scan,
        order: Order,
    ) -> Result<(Plan, Vec<KernelSource>), Error> {
        let _ = op;
        self.plan_erased(&OperatorInfo::of::<T, Op>(), shape, along_axis(axis, scan), order)
    }

    /// Returns the plan and the kernels for a scan of `segments` segments, with `u64` offsets. It fails as
    /// [`plan`](Self::plan) does.
    pub fn plan_scan_segments<T: DeviceValue, Op: Reduction<T>>(
        &self,
        op: &Op,
        len: usize,
        segments: usize,
        scan: Scan,
        order: Order,
    ) -> Result<(Plan, Vec<KernelSource>), Error> {
        let _ = op;
        let offsets = [imaginary_offsets(segments)?];
        self.plan_erased(&OperatorInfo::of::<T, Op>(), &[len], in_segments::<u64>(&offsets, scan), order)
    }

    /// For the snapshots: the kernels that some calls would run. The calls are given a CPU.
    #[doc(hidden)]
    pub fn kernels_of(
        &self,
        calls: impl FnOnce(&Device) -> Result<(), Error>,
    ) -> Result<Vec<KernelSource>, Error> {
        let sources = Arc::default();
        calls(&Device { sources: Some(Arc::clone(&sources)), ..Device::cpu_compiling_for(*self) })?;
        let mut sources = std::mem::take(&mut *sources.lock());
        sources.dedup();
        Ok(sources)
    }

    fn plan_erased(
        &self,
        operator: &OperatorInfo,
        shape: &[usize],
        over: Over,
        order: Order,
    ) -> Result<(Plan, Vec<KernelSource>), Error> {
        let inputs = [InputPart::imaginary(Layout::dense(shape)?, operator.input_size)];
        let outputs = [match over {
            Over::AxesThenMap(_) => OutputPart::imaginary_mapped(operator.mapped_size),
            Over::Scan(..) => OutputPart::imaginary_mapped(operator.out_size),
            _ => OutputPart::dense(Memory::NOWHERE, 0, 0, operator.out_size),
        }];
        let call = Call::new(operator, order, &inputs, over)?;
        let plan = Plan::new(&call, &outputs, Some(self), Scale::Full);
        let mut sources = plan.sources(&call, &outputs)?;
        // A scan may launch its kernel twice.
        sources.dedup_by(|next, last| next.source() == last.source());
        Ok((plan, sources))
    }
}
