//! The operators and types that are scanned.

use std::sync::Arc;

use half::bf16;
use redop::ops::*;
use redop::prelude::*;
use redop_bench::arrays::Arrays;
use redop_bench::operators::{Drawdown, Hash};
use redop_bench::random::{generate, normal};
use redop_runtime::Device;

use crate::recurrence::Recurrence;
use crate::run::{Kind, single, zipped};

fn of_type<T: Scalar>(device: &Device, bytes: usize, scale: f64) -> Arc<Arrays<T>> {
    Arrays::new(device, generate(bytes, |random| normal(random).map(|x| x * scale)))
}

/// Each type gets `bytes` of random data on the device.
pub fn kinds(device: &Device, bytes: usize) -> Vec<Kind> {
    let u8s = Arrays::new(device, generate::<u8>(bytes, |random| [(); 2].map(|()| random.u8(..).into())));
    let (i32s, f64s) = (of_type::<i32>(device, bytes, 1e6), of_type::<f64>(device, bytes, 1.0));
    let (bf16s, f32s) = (of_type::<bf16>(device, bytes, 1.0), of_type::<f32>(device, bytes, 1.0));
    vec![
        single("Max of u8", Max, &u8s, None),
        single("Hash of u8", Hash, &u8s, None),
        single("Sum of bf16", Sum.cast::<bf16>(), &bf16s, Some("scan_rows_bf16")),
        single("Drawdown of bf16", Drawdown, &bf16s, None),
        single("Sum of i32", Sum, &i32s, None),
        single("Sum of f32", Sum, &f32s, Some("scan_rows_f32")),
        single("Max of f32", Max, &f32s, None),
        single("ArgMax of f32", ArgMax, &f32s, None),
        single("Variance of f32", Variance { ddof: 0 }, &f32s, None),
        single("LogSumExp of f32", LogSumExp, &f32s, None),
        zipped("Recurrence of f32", Recurrence, &f32s),
        single("Sum of f64", Sum, &f64s, None),
    ]
}
