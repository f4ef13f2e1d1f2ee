//! The operators and types of the survey.

use std::sync::Arc;

use half::bf16;
use redop::ops::*;
use redop::prelude::*;
use redop_bench::arrays::Arrays;
use redop_bench::operators::{Drawdown, Hash, MaxByLoop, Nearest};
use redop_bench::random::{generate, normal};
use redop_runtime::Device;

use crate::run::{Run, single, zipped};

pub struct Kind {
    pub name: &'static str,
    /// If not, it is only among the cliffs.
    pub is_drawn: bool,
    pub inputs: usize,
    pub element_bytes: usize,
    pub result_bytes: usize,
    pub run: Run,
}

fn kind<T: DeviceValue + 'static, Op: Reduction<T> + 'static>(
    name: &'static str,
    op: Op,
    data: &Arc<Arrays<T>>,
) -> Kind {
    let (element_bytes, result_bytes) = (size_of::<T>(), size_of::<Op::Out>());
    Kind { name, is_drawn: true, inputs: 1, element_bytes, result_bytes, run: single(op, data.clone()) }
}

fn dot<T: Scalar>(name: &'static str, data: &Arc<Arrays<T>>) -> Kind {
    let (element_bytes, result_bytes) = (size_of::<T>(), size_of::<T::Wide>());
    Kind { name, is_drawn: true, inputs: 2, element_bytes, result_bytes, run: zipped(Dot, data.clone()) }
}

fn undrawn(kind: Kind) -> Kind {
    Kind { is_drawn: false, ..kind }
}

fn in_arrays<T: Scalar, const N: usize>(device: &Device, data: &Arrays<T>) -> Arc<Arrays<[T; N]>> {
    Arrays::new(device, data.host.as_chunks().0.to_vec())
}

/// Each type gets `bytes` of random data on the device.
pub fn kinds(device: &Device, bytes: usize, with_cliffs: bool) -> Vec<Kind> {
    let u8s = Arrays::new(device, generate::<u8>(bytes, |random| [(); 2].map(|()| random.u8(..).into())));
    let i32s = Arrays::new(device, generate::<i32>(bytes, |random| normal(random).map(|x| x * 1e6)));
    let bf16s = Arrays::new(device, generate::<bf16>(bytes, normal));
    let f32s = Arrays::new(device, generate::<f32>(bytes, normal));
    let f64s = Arrays::new(device, generate::<f64>(bytes, normal));
    let variance = Variance { ddof: 0 };
    let mut kinds = vec![
        kind("Sum of u8", Sum, &u8s),
        kind("Max of u8", Max, &u8s),
        kind("ArgMax of u8", ArgMax, &u8s),
        kind("Variance of u8", variance, &u8s),
        kind("Norm2 of u8", Norm2, &u8s),
        kind("Hash of u8", Hash, &u8s),
        kind("Sum of bf16", Sum, &bf16s),
        kind("Max of bf16", Max, &bf16s),
        kind("ArgMax of bf16", ArgMax, &bf16s),
        kind("Variance of bf16", variance, &bf16s),
        kind("LogSumExp of bf16", LogSumExp, &bf16s),
        kind("Drawdown of bf16", Drawdown, &bf16s),
        dot("Dot of bf16", &bf16s),
        kind("Sum of i32", Sum, &i32s),
        kind("Hash of i32", Hash, &i32s),
        kind("Sum of f32", Sum, &f32s),
        kind("Max of f32", Max, &f32s),
        kind("ArgMax of f32", ArgMax, &f32s),
        kind("Variance of f32", variance, &f32s),
        kind("LogSumExp of f32", LogSumExp, &f32s),
        kind("Drawdown of f32", Drawdown, &f32s),
        dot("Dot of f32", &f32s),
        kind("Sum of f64", Sum, &f64s),
        kind("ArgMax of f64", ArgMax, &f64s),
        kind("Variance of f64", variance, &f64s),
        kind("Each(Max) of [u8; 3]", Each(Max), &in_arrays::<_, 3>(device, &u8s)),
        kind("Nearest of [f32; 3]", Nearest { target: [0.1, -0.2, 0.3] }, &in_arrays(device, &f32s)),
    ];
    if with_cliffs {
        let (odd, long) = (in_arrays::<_, 65>(device, &f32s), in_arrays::<_, 256>(device, &f32s));
        let large = [
            kind("TopK<8> of f32", TopK::<8>, &f32s),
            kind("TopK<8> of bf16", TopK::<8>, &bf16s),
            kind("Each(Max) of [f32; 65]", Each(Max), &odd),
            kind("Each(Max) of [f32; 256]", Each(Max), &long),
            kind("a loop's maximum of [f32; 64]", MaxByLoop, &in_arrays::<_, 64>(device, &f32s)),
            kind("a loop's maximum of [f32; 65]", MaxByLoop, &odd),
            kind("a loop's maximum of [f32; 256]", MaxByLoop, &long),
        ];
        kinds.extend(large.map(undrawn));
    }
    kinds
}
