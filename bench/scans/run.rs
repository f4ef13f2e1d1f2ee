//! Running a scan, checking it and timing it.

use std::sync::Arc;

use redop::prelude::*;
use redop_bench::Result;
use redop_bench::arrays::Arrays;
use redop_bench::case::{Layout, Over, row_major};
use redop_bench::check::check_samples;
use redop_bench::cub::{Call, Cub};
use redop_bench::timer::Clock;
use redop_runtime::{Buffer, Device, Input};

use crate::case::ScanCase;

/// Each contender's name, and its time in microseconds.
pub type Times = Vec<(&'static str, f64)>;

/// Runs a case once and, if it is given a clock, checks and times it.
type Run = Box<dyn Fn(&Device, &ScanCase, Option<Clock>, Option<&Cub>) -> Result<Times> + Sync>;

/// An operator and a type.
pub struct Kind {
    pub name: &'static str,
    pub inputs: usize,
    pub element_bytes: usize,
    pub result_bytes: usize,
    pub run: Run,
}

/// `in_cub` names the function that does the same to dense rows.
pub fn single<T: DeviceValue + 'static, Op: Reduction<T> + 'static>(
    name: &'static str,
    op: Op,
    data: &Arc<Arrays<T>>,
    in_cub: Option<&'static str>,
) -> Kind {
    let data = data.clone();
    let run: Run = Box::new(move |device, case, clock, cub| {
        let input =
            |is_on_device, shape: &[usize], layouts: &[Layout]| data.view(is_on_device, shape, &layouts[0]);
        let mut times = in_redop(device, &op, case, clock, &input)?;
        if let Some(((cub, function), clock)) = cub.zip(in_cub).zip(clock).filter(|_| case.has_dense_rows()) {
            let (micros, results) = by_cub(device, (cub, function), case, &data.on_device, clock)?;
            check(&op, case, &results, &input)?;
            times.push(("CUB", micros));
        }
        Ok(times)
    });
    Kind { name, inputs: 1, element_bytes: size_of::<T>(), result_bytes: size_of::<Op::Out>(), run }
}

pub fn zipped<T: DeviceValue + 'static, Op: Reduction<(T, T)> + 'static>(
    name: &'static str,
    op: Op,
    data: &Arc<Arrays<T>>,
) -> Kind {
    let data = data.clone();
    let run: Run = Box::new(move |device, case, clock, _| {
        in_redop(device, &op, case, clock, &|is_on_device, shape: &[usize], layouts: &[Layout]| {
            Ok((data.view(is_on_device, shape, &layouts[0])?, data.view(is_on_device, shape, &layouts[1])?))
        })
    });
    Kind { name, inputs: 2, element_bytes: size_of::<T>(), result_bytes: size_of::<Op::Out>(), run }
}

fn in_redop<I: Input, Op: Reduction<I::Item>>(
    device: &Device,
    op: &Op,
    scan @ ScanCase { case, .. }: &ScanCase,
    clock: Option<Clock>,
    input: &impl Fn(bool, &[usize], &[Layout]) -> Result<I>,
) -> Result<Times> {
    let (device, len) = (device.with_order(case.order), case.len());
    let mut results = device.zeros::<Op::Out>(scan.copies * len)?;
    let offsets =
        device.upload(if let Over::Segments(_, offsets) = &case.over { offsets } else { &[][..] })?;
    let mut queue = |call: usize| {
        let start = call % scan.copies * len;
        let moved = |layout: &Layout| Layout { offset: layout.offset + start, ..layout.clone() };
        let input = input(true, &case.shape, &case.layouts.iter().map(moved).collect::<Vec<_>>())?;
        let output = results.slice_mut(start..start + len)?;
        Ok(match &case.over {
            Over::Axes(axes) if axes.len() == 1 => {
                device.scan_axis_into(op, input, axes[0], scan.scan(), output)
            }
            Over::Axes(_) => device.scan_into(op, input, scan.scan(), output),
            Over::Segments(..) => device.scan_segments_into(op, input, &offsets, scan.scan(), output),
        }?)
    };
    queue(0)?;
    let Some(clock) = clock else { return Ok(Vec::new()) };
    let micros = clock(&mut queue)?;
    check(op, scan, &results, input)?;
    Ok(vec![("redop", micros)])
}

fn by_cub<T: DeviceValue, Out: DeviceValue>(
    device: &Device,
    (cub, function): (&Cub, &str),
    scan @ ScanCase { case, .. }: &ScanCase,
    data: &Buffer<T>,
    clock: Clock,
) -> Result<(f64, Buffer<Out>)> {
    let (len, rows, results) = (case.len(), case.outputs(), device.zeros::<Out>(scan.copies * case.len())?);
    let (input, output) = data.device_ptr().zip(results.device_ptr()).ok_or("CUB needs a GPU")?;
    let stream = device.stream().map_or(0, |stream| stream.cu_stream() as usize);
    // SAFETY: both buffers have every copy of the case's dense rows, and the clock waits for its calls.
    let run = unsafe { cub.function(function) }?;
    let mut call = Call { input, output, rows, length: len / rows, stream, ..Call::default() };
    run(&mut call)?;
    let scratch = device.zeros::<u8>(call.scratch_bytes.max(1))?;
    call.scratch = scratch.device_ptr().unwrap_or(0);
    let mut queue = |number: usize| {
        let start = (number % scan.copies * len) as u64;
        (call.input, call.output) =
            (input + start * size_of::<T>() as u64, output + start * size_of::<Out>() as u64);
        run(&mut call)
    };
    queue(0)?;
    Ok((clock(&mut queue)?, results))
}

/// Compares some outputs with the CPU's `reduce` of their prefixes.
fn check<I: Input, Op: Reduction<I::Item>>(
    op: &Op,
    scan @ ScanCase { case, .. }: &ScanCase,
    results: &Buffer<Op::Out>,
    input: &impl Fn(bool, &[usize], &[Layout]) -> Result<I>,
) -> Result {
    let mut with_output = case.clone();
    with_output.layouts.push(Layout { offset: 0, strides: row_major(&case.shape) });
    let with_output = ScanCase { case: with_output, ..*scan };
    let found = |sample| {
        let at = with_output.prefix(sample).2;
        Ok(results.slice(at..=at)?.to_vec()?[0])
    };
    let expected = |sample| {
        let (shape, layouts, _) = with_output.prefix(sample);
        Ok(Device::cpu().reduce(op, input(false, &shape, &layouts)?)?)
    };
    check_samples(scan.samples(), scan.longest_row().max(1024), found, expected)
}
