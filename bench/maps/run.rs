//! Checking a case against the CPU, and timing it.

use rayon::prelude::*;
use redop::closure;
use redop::prelude::*;
use redop_bench::Result;
use redop_bench::case::{Layout, row_major};
use redop_bench::copies::GIB;
use redop_bench::random::{generate, normal};
use redop_bench::timer::{CALLS, Timer};
use redop_runtime::{Buffer, Device, View};

use crate::cases::MapCase;
use crate::jobs::{Arrays, Job};

/// The calls in a graph, for an input that takes microseconds. `peers/maps.py` has the same.
const SMALL_CALLS: usize = 200;
/// Every row's label.
const LABEL: u32 = 77;
/// The threads that compile. Each needs 7 GiB of the GPU.
const COMPILERS: usize = 8;

pub struct Data<T> {
    device: Device,
    /// Each array is filled from these, from its own offset.
    random: Buffer<T>,
    arrays: Arrays<T>,
}

impl<T: Scalar<Real = f32, Magnitude = T>> Data<T> {
    const LEN: usize = GIB / size_of::<T>();

    pub fn new(device: &Device) -> Result<Self> {
        let random = device.upload(&generate::<T>(GIB + (1 << 20), normal))?;
        Ok(Self { device: device.clone(), random, arrays: Self::arrays(device, Self::LEN)? })
    }

    fn arrays(device: &Device, len: usize) -> Result<Arrays<T>> {
        let zeros = || device.zeros::<T>(len);
        Ok(Arrays {
            x: zeros()?,
            residual: zeros()?,
            weight: zeros()?,
            bias: zeros()?,
            labels: device.upload(&vec![LABEL; len.min(1 << 16)])?,
            y: zeros()?,
            codes: device.zeros(len)?,
            of_rows: device.zeros(len.div_ceil(2))?,
        })
    }

    fn refill(&mut self) -> Result {
        let Arrays { x, residual, weight, bias, .. } = &mut self.arrays;
        for (number, buffer) in [x, residual, weight, bias].into_iter().enumerate() {
            let start = number * 1024;
            self.device.map_into(
                &closure!(|x: T| x),
                self.random.slice(start..start + Self::LEN)?,
                buffer,
            )?;
        }
        Ok(())
    }

    /// Compiling is the slow part, and the only one that can share the machine.
    pub fn compile(device: &Device, cases: &[MapCase]) -> Result {
        (0..COMPILERS).into_par_iter().try_for_each(|first| {
            let mut arrays = Self::arrays(device, Self::LEN)?;
            cases.iter().skip(first).step_by(COMPILERS).try_for_each(|map @ MapCase { job, case }| {
                job.queue(
                    &device.with_order(case.order),
                    &mut arrays,
                    (&case.shape, &case.layouts[0]),
                    map.axes(),
                )
            })
        })
    }

    /// In microseconds.
    pub fn measure(&mut self, case: &MapCase, timer: &Timer, checks: bool) -> Result<f64> {
        let device = self.device.with_order(case.case.order);
        let (shape, layout) = (&case.case.shape[..], &case.case.layouts[0]);
        self.refill()?;
        let rows = case.case.outputs();
        let sampled = if checks && case.case.len() / rows < 1 << 22 {
            vec![0, rows / 3, rows - 1]
        } else {
            vec![rows - 1; checks.into()]
        };
        let expected = sampled.iter().map(|&row| self.on_cpu(case, row)).collect::<Result<Vec<_>>>()?;
        case.job.queue(&device, &mut self.arrays, (shape, layout), case.axes())?;
        for (&row, expected) in sampled.iter().zip(expected) {
            let (row_shape, own) = case.case.row(row);
            let mut dense = case.case.clone();
            dense.layouts[0] = Layout { offset: 0, strides: row_major(shape) };
            compare(
                case.job,
                &written(case.job, &self.arrays, &row_shape, [&own[0], &dense.row(row).1[0]])?,
                &expected,
            )?;
        }

        let is_small = case.case.len() < 1 << 22;
        timer.time(if is_small { SMALL_CALLS } else { CALLS }, &mut |call| {
            // A small input moves on with each call, so that it is not in the cache.
            let offset = layout.offset + if is_small { call * case.case.len() } else { 0 };
            case.job.queue(
                &device,
                &mut self.arrays,
                (shape, &Layout { offset, ..layout.clone() }),
                case.axes(),
            )
        })
    }

    /// What the job makes of one row by itself.
    fn on_cpu(&self, case: &MapCase, row: usize) -> Result<Vec<f32>> {
        let (cpu, (shape, layouts)) = (Device::cpu(), case.case.row(row));
        let (length, Layout { offset, strides }) = (shape.iter().product(), &layouts[0]);
        let fetch = |view: View<T>| cpu.upload(&view.to_vec()?);
        let arrays = &mut Arrays {
            x: fetch(self.arrays.x.strided(*offset, &shape, strides)?)?,
            residual: fetch(self.arrays.residual.strided(*offset, &shape, strides)?)?,
            weight: fetch(self.arrays.weight.slice(..length)?)?,
            bias: fetch(self.arrays.bias.slice(..length)?)?,
            ..Self::arrays(&cpu, length)?
        };
        let dense = Layout { offset: 0, strides: row_major(&shape) };
        case.job.queue(&cpu, arrays, (&shape, &dense), case.axes())?;
        written(case.job, arrays, &shape, [&dense; 2])
    }
}

/// A row's mapped elements, given where it is in the input and in a dense output.
fn written<T: Scalar>(
    job: Job,
    arrays: &Arrays<T>,
    shape: &[usize],
    [own, dense]: [&Layout; 2],
) -> Result<Vec<f32>> {
    fn read<T: Scalar>(buffer: &Buffer<T>, shape: &[usize], layout: &Layout) -> Result<Vec<f32>> {
        Ok(buffer
            .strided(layout.offset, shape, &layout.strides)?
            .to_vec()?
            .into_iter()
            .map(T::to_f32)
            .collect())
    }
    match job {
        Job::RmsNorm => Ok([read(&arrays.x, shape, own)?, read(&arrays.residual, shape, own)?].concat()),
        Job::CrossEntropy => read(&arrays.x, shape, own),
        Job::Quantise => read(&arrays.codes, shape, dense),
        Job::Softmax | Job::LayerNorm => read(&arrays.y, shape, dense),
    }
}

/// A result that differs in its last bits may round a bf16 the other way.
fn compare(job: Job, found: &[f32], expected: &[f32]) -> Result {
    let slack = if job == Job::LayerNorm { 1e-3 } else { 0.0 };
    let agree = |at: &usize| (found[*at] - expected[*at]).abs() <= expected[*at].abs() / 120.0 + slack;
    match (0..expected.len()).find(|at| !agree(at)) {
        Some(at) => {
            Err(format!("element {at} of a row is {}, but the CPU gives {}", found[at], expected[at]).into())
        }
        None => Ok(()),
    }
}
