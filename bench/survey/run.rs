//! Running a case, and checking it.

use std::sync::Arc;

use redop::prelude::*;
use redop_bench::Result;
use redop_bench::arrays::Arrays;
use redop_bench::check::check_samples;
use redop_bench::timer::Clock;
use redop_runtime::{Device, Input};

use redop_bench::case::{Case, Layout, Over};

/// Runs a case once and, if it is given a clock, times it.
pub type Run = Box<dyn Fn(&Device, &Case, Option<Clock>) -> Result<Measured> + Sync>;

pub struct Measured {
    pub micros: f64,
    pub plan: String,
}

pub fn single<T: DeviceValue + 'static, Op: Reduction<T> + 'static>(op: Op, data: Arc<Arrays<T>>) -> Run {
    Box::new(move |device, case, clock| {
        measure(device, &op, case, clock, |is_on_device, shape, layouts| {
            data.view(is_on_device, shape, &layouts[0])
        })
    })
}

pub fn zipped<T: DeviceValue + 'static, Op: Reduction<(T, T)> + 'static>(
    op: Op,
    data: Arc<Arrays<T>>,
) -> Run {
    Box::new(move |device, case, clock| {
        measure(device, &op, case, clock, |is_on_device, shape, layouts| {
            Ok((data.view(is_on_device, shape, &layouts[0])?, data.view(is_on_device, shape, &layouts[1])?))
        })
    })
}

/// A timed run is checked: some of its rows are reduced again, each by itself, on the CPU.
fn measure<I: Input + Clone, Op: Reduction<I::Item>>(
    device: &Device,
    op: &Op,
    case: &Case,
    clock: Option<Clock>,
    input: impl Fn(bool, &[usize], &[Layout]) -> Result<I>,
) -> Result<Measured> {
    let device = device.with_order(case.order);
    let (whole, mut results) =
        (input(true, &case.shape, &case.layouts)?, device.zeros::<Op::Out>(case.outputs())?);
    let (offsets, plan) = match &case.over {
        Over::Axes(axes) => (device.zeros(0)?, device.plan(op, whole.clone(), axes)?.to_string()),
        Over::Segments(_, offsets) => (device.upload(offsets)?, String::new()),
    };
    let mut queue = |_| match &case.over {
        Over::Axes(axes) => Ok(device.reduce_axes_into(op, whole.clone(), axes, &mut results)?),
        Over::Segments(..) => Ok(device.reduce_segments_into(op, whole.clone(), &offsets, &mut results)?),
    };
    queue(0)?;
    let Some(clock) = clock else { return Ok(Measured { micros: 0.0, plan }) };
    let micros = clock(&mut queue)?;

    let found = |at: usize| Ok(results.slice(at..=at)?.to_vec()?[0]);
    let expected = |at| {
        let (shape, layouts) = case.row(at);
        Ok(Device::cpu().reduce(op, input(false, &shape, &layouts)?)?)
    };
    check_samples(case.outputs(), case.len() / case.outputs(), found, expected)?;
    Ok(Measured { micros, plan })
}
