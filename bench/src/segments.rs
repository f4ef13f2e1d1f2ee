//! Sums of segments of f32.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use redop::ops::Sum;
use redop_bench::check::check_samples;
use redop_runtime::{Buffer, Device};

use crate::Result;
use crate::case::Case;
use crate::contender::{Contender, Shape, element};
use crate::cub::Job;
use crate::data::{BYTES, Data, Inputs};

fn check(data: &Data<f32>, offsets: &[u64], sums: &Buffer<f32>) -> Result {
    let expected = |at: usize| {
        Ok(Device::cpu().reduce(&Sum, data.cpu.slice(offsets[at] as usize..offsets[at + 1] as usize)?)?)
    };
    check_samples(sums.len(), data.cpu.len() / sums.len(), |at| element(&data.device, sums, at), expected)
}

fn case<'a>(name: &str, data: &'a Data<f32>, mut length: impl FnMut() -> u64) -> Case<'a> {
    let len = data.gpu.len() as u64;
    let offsets: Arc<[u64]> =
        std::iter::successors(Some(0), |&last| (last < len).then(|| len.min(last + length()))).collect();
    let (count, for_cub) = (offsets.len() - 1, offsets.clone());
    let ours = Case::new(format!("segments/{name}"), move |_| {
        let (on_device, offsets) = (data.device.upload(&offsets)?, offsets.clone());
        let output = Rc::new(RefCell::new(data.device.zeros::<f32>(count)?));
        let written = output.clone();
        let mut contender = Contender {
            who: "redop".into(),
            bytes: BYTES + 8 * (count + 1) + 4 * count,
            calls: 4,
            plan: String::new(),
            queue: Box::new(move |_| {
                Ok(data.device.reduce_segments_into(
                    &Sum,
                    &data.gpu,
                    &on_device,
                    &mut *written.borrow_mut(),
                )?)
            }),
            check: Box::new(move || check(data, &offsets, &output.borrow())),
        };
        (contender.queue)(0)?;
        Ok(vec![contender])
    });
    ours.beside(move |cub| {
        let (shape, offsets) = (Shape::new(&[data.gpu.len()], &[0]), for_cub.clone());
        let job = Job {
            rows: count,
            outputs: count,
            offsets: Some(data.device.upload(&offsets)?),
            ..Job::of_rows("sum_segments", &shape)
        };
        job.contender(cub, data, move |sums| check(data, &offsets, sums))
    })
}

pub fn cases(inputs: &Inputs) -> Vec<Case<'_>> {
    let mut cases: Vec<_> = [4, 256, 4096, 1 << 21, 1 << 24]
        .map(|length| case(&length.to_string(), &inputs.f32, || length))
        .into();
    // The chance of a length above n is 1 / n, up to 2^24. Half are of one element.
    let mut random = fastrand::Rng::with_seed(1);
    cases.push(case("power law", &inputs.f32, || (1.0 / random.f64()).min(f64::from(1 << 24)) as u64));
    cases.push(case("one", &inputs.f32, || 1 << 28));
    cases
}
