//! Axes of arrays. `peers/cases.py` lists the same cases.

use std::cell::RefCell;
use std::rc::Rc;

use redop::ops::{ArgMax, Indexed, LogSumExp, Sum, Variance};
use redop::prelude::*;
use redop_runtime::{Buffer, Order};

use crate::case::{Case, check_rows};
use crate::contender::{Contender, Shape, element};
use crate::cub::Job;
use crate::data::{Data, Inputs};

fn shapes(len: usize) -> Vec<(String, Shape)> {
    let rows = [3, 32, 768, 4096, 50_257, 1 << 24]
        .map(|width| (format!("rows of {width}"), Shape::new(&[len / width, width], &[1])));
    let columns = [3, 64, 4096, 50_257, 1 << 24]
        .map(|width| (format!("{width} columns"), Shape::new(&[len / width, width], &[0])));
    let channels = ("NCHW".into(), Shape::new(&[len / (256 * 56 * 56), 256, 56, 56], &[0, 2, 3]));
    rows.into_iter().chain(columns).chain([channels]).collect()
}

/// CUB's result.
#[derive(Clone, Copy, DeviceValue)]
#[repr(C)]
struct Pair<T> {
    index: i32,
    value: T,
}

/// Values and indices go to an array each, as the peers' do.
fn arg_max<T: Scalar>(name: String, data: &Data<T>, shape: Shape) -> Case<'_> {
    Case::new(name, move |_| {
        let (device, count) = (&data.device, shape.outputs());
        let outputs = Rc::new(RefCell::new((device.zeros::<T>(count)?, device.zeros::<u64>(count)?)));
        let (written, reduced, sampled) = (outputs.clone(), shape.clone(), shape.clone());
        let mut contender = Contender {
            who: "redop".into(),
            bytes: shape.len() * size_of::<T>() + count * (size_of::<T>() + 8),
            calls: shape.calls::<T>(),
            plan: device.plan(&ArgMax, shape.view(&data.gpu, 0)?, &shape.axes)?.to_string(),
            queue: Box::new(move |call| {
                let (values, indices) = &mut *written.borrow_mut();
                Ok(device.reduce_axes_into(
                    &ArgMax,
                    reduced.view(&data.gpu, call)?,
                    &reduced.axes,
                    (values, indices),
                )?)
            }),
            check: Box::new(move || {
                let (values, indices) = &*outputs.borrow();
                check_rows(data, ArgMax, &sampled, |at| {
                    Ok(Indexed { value: element(device, values, at)?, index: element(device, indices, at)? })
                })
            }),
        };
        (contender.queue)(0)?;
        Ok(vec![contender])
    })
}

fn cells<'a, T: Scalar<Wide = f32>>(ty: &'static str, data: &'a Data<T>) -> Vec<Case<'a>> {
    let mut cases = Vec::new();
    for (shape_name, shape) in shapes(data.gpu.len()) {
        let name = |op: &str| format!("axes/{op}/{ty}/{shape_name}");
        let (mut sum, mut best) = (
            Case::of_redop(name("Sum"), data, Sum, shape.clone(), Order::Fastest),
            arg_max(name("ArgMax"), data, shape.clone()),
        );
        if shape.axes == [1] {
            let (summed, searched) = (shape.clone(), shape.clone());
            sum = sum.beside(move |cub| {
                let sampled = summed.clone();
                let check = move |sums: &Buffer<f32>| {
                    check_rows(data, Sum, &sampled, |at| element(&data.device, sums, at))
                };
                Job::of_rows(&format!("sum_rows_{ty}"), &summed).contender(cub, data, check)
            });
            best = best.beside(move |cub| {
                let sampled = searched.clone();
                let indexed = |Pair { index, value }| Indexed { value, index: index as u64 };
                let check = move |pairs: &Buffer<Pair<T>>| {
                    check_rows(data, ArgMax, &sampled, |at| element(&data.device, pairs, at).map(indexed))
                };
                Job::of_rows(&format!("arg_max_rows_{ty}"), &searched).contender(cub, data, check)
            });
        }
        cases.extend([
            sum,
            best,
            Case::of_redop(name("Variance"), data, Variance { ddof: 0 }, shape.clone(), Order::Fastest),
            Case::of_redop(name("LogSumExp"), data, LogSumExp, shape.clone(), Order::Fastest),
            Case::of_redop(format!("pairwise/Sum/{ty}/{shape_name}"), data, Sum, shape, Order::Pairwise),
        ]);
    }
    cases
}

pub fn cases(inputs: &Inputs) -> Vec<Case<'_>> {
    let logits = [1, 64]
        .map(|rows| arg_max(format!("logits/{rows}"), &inputs.bf16, Shape::new(&[rows, 128_256], &[1])));
    cells("f32", &inputs.f32).into_iter().chain(cells("bf16", &inputs.bf16)).chain(logits).collect()
}
