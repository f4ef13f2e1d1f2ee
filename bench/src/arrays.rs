//! Whole arrays.

use redop::ops::*;
use redop::prelude::*;
use redop_bench::check::check_samples;
use redop_bench::cub::Cub;
use redop_bench::operators::Drawdown;
use redop_runtime::{Device, Order};

use crate::Result;
use crate::case::{Case, check_rows};
use crate::contender::{Contender, Shape, element};
use crate::cub::Job;
use crate::data::{BYTES, Data, Inputs};

/// What the bare read kernel computes.
#[derive(Clone, Copy, DeviceValue)]
struct XorOfBits;

#[reduction_op(commutative, exact)]
impl Reduction<f32> for XorOfBits {
    type Acc = u32;
    type Out = u32;

    fn identity(&self) -> u32 {
        0
    }

    fn lift(&self, x: f32, _index: u64) -> u32 {
        x.to_bits()
    }

    fn combine(&self, left: u32, right: u32) -> u32 {
        left ^ right
    }

    fn finish(&self, acc: u32, _count: u64) -> u32 {
        acc
    }
}

fn flat<T>(bytes: usize) -> Shape {
    Shape::new(&[bytes / size_of::<T>()], &[0])
}

fn whole<'a, T: Scalar, Op: Reduction<T> + 'a>(name: &str, data: &'a Data<T>, op: Op) -> Case<'a> {
    Case::of_redop(format!("array/{name}"), data, op, flat::<T>(BYTES), Order::Fastest)
}

fn bare_read<'a>(cub: &Cub, data: &'a Data<f32>, blocks: usize) -> Result<Contender<'a>> {
    let shape = flat::<f32>(BYTES);
    let job = Job { rows: blocks, outputs: blocks * 16, ..Job::of_rows("bare_read", &shape) };
    let check = |words: &redop_runtime::Buffer<u32>| {
        let found = words.to_vec()?.into_iter().fold(0, |all, word| all ^ word);
        check_rows(data, XorOfBits, &flat::<f32>(BYTES), |_| Ok(found))
    };
    Ok(Contender {
        who: format!("bare read, {blocks} blocks"),
        bytes: BYTES,
        ..job.contender(cub, data, check)?
    })
}

fn dot<'a, T: Scalar>(name: &str, data: &'a Data<T>) -> Case<'a> {
    Case::new(format!("array/Dot/{name}"), move |_| {
        let half = data.gpu.len() / 2;
        let halves = move |buffer: &'a redop_runtime::Buffer<T>| -> Result<_> {
            Ok((buffer.slice(..half)?, buffer.slice(half..)?))
        };
        let mut output = data.device.zeros(1)?;
        let found = data.device.reduce(&Dot, halves(&data.gpu)?)?;
        Ok(vec![Contender {
            who: "redop".into(),
            bytes: BYTES,
            calls: 4,
            plan: data.device.plan(&Dot, halves(&data.gpu)?, &[0])?.to_string(),
            queue: Box::new(move |_| Ok(data.device.reduce_into(&Dot, halves(&data.gpu)?, &mut output)?)),
            check: Box::new(move || {
                check_samples(1, half, |_| Ok(found), |_| Ok(Device::cpu().reduce(&Dot, halves(&data.cpu)?)?))
            }),
        }])
    })
}

pub fn cases(inputs: &Inputs) -> Vec<Case<'_>> {
    let mut cases = vec![Case::new("ceiling".into(), |cub| {
        let multiprocessors = redop_runtime::inspect::gpus()?[0].target.multiprocessors as usize;
        let blocks = cub.into_iter().flat_map(|cub| {
            [multiprocessors * 2, multiprocessors * 4, 1 << 12, 1 << 15].map(|blocks| (cub, blocks))
        });
        blocks.map(|(cub, blocks)| bare_read(cub, &inputs.f32, blocks)).collect()
    })];
    for power in (12..=30).step_by(2) {
        let (data, shape) = (&inputs.f32, flat::<f32>(1 << power));
        cases.push(
            Case::of_redop(format!("size/{}", 1 << power), data, Sum, shape.clone(), Order::Fastest).beside(
                move |cub| {
                    let sampled = shape.clone();
                    Job::of_rows("sum", &shape).contender(cub, data, move |sums| {
                        check_rows(data, Sum, &sampled, |at| element(&data.device, sums, at))
                    })
                },
            ),
        );
    }

    macro_rules! aligned_or_not {
        ($($ty:ident)*) => {$(
            let unaligned = Shape { offset: 1, ..flat::<$ty>(BYTES - 32) };
            let name = |op| format!("array/{op}, unaligned/{}", stringify!($ty));
            cases.push(whole(concat!("Sum/", stringify!($ty)), &inputs.$ty, Sum));
            cases.push(whole(concat!("Max/", stringify!($ty)), &inputs.$ty, Max));
            cases.push(Case::of_redop(name("Sum"), &inputs.$ty, Sum, unaligned.clone(), Order::Fastest));
            cases.push(Case::of_redop(name("Max"), &inputs.$ty, Max, unaligned, Order::Fastest));
        )*};
    }
    use half::bf16;
    aligned_or_not!(i8 bf16 f32 f64);

    macro_rules! on_both_floats {
        ($($name:literal $op:expr,)*) => {$(
            cases.extend([whole(concat!($name, "/f32"), &inputs.f32, $op), whole(concat!($name, "/bf16"), &inputs.bf16, $op)]);
        )*};
    }
    on_both_floats! {
        "ScaledSum" ScaledSum { by: 0.5f32 }, "Mean" Mean, "Variance" Variance { ddof: 0 }, "StdDev" StdDev { ddof: 0 },
        "Norm2" Norm2, "LogSumExp" LogSumExp, "Min" Min, "AbsMax" AbsMax, "ArgMin" ArgMin, "ArgMax" ArgMax, "Any" Any,
        "All" All, "CountNonZero" CountNonZero, "TopK<8>" TopK::<8>, "SkipNan(Mean)" SkipNan(Mean),
        "(Min, Max, Mean, Variance)" (Min, Max, Mean, Variance { ddof: 0 }),
    }
    cases.extend([
        whole("Product/f32", &inputs.f32_factors, Product),
        whole("Product/bf16", &inputs.bf16_factors, Product),
        dot("f32", &inputs.f32),
        dot("bf16", &inputs.bf16),
        whole("AbsMax/fp8", &inputs.fp8, AbsMax),
        whole("BitXor/i8", &inputs.i8, BitXor),
        whole("Drawdown/f32", &inputs.f32, Drawdown),
        Case::of_redop(
            "array/Sum, pairwise/f32".into(),
            &inputs.f32,
            Sum,
            flat::<f32>(BYTES),
            Order::Pairwise,
        ),
    ]);
    cases
}
