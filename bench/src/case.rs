//! A case, and the check of its results.

use std::cell::RefCell;
use std::rc::Rc;

use redop::prelude::*;
use redop_bench::check::check_samples;
use redop_bench::cub::Cub;
use redop_runtime::{Device, Order};

use crate::Result;
use crate::contender::{Contender, Shape, element};
use crate::data::Data;

/// Allocates, compiles, and runs each contender once.
type Prepare<'a> = dyn for<'c> Fn(Option<&'c Cub>) -> Result<Vec<Contender<'a>>> + Sync + 'a;

pub struct Case<'a> {
    pub name: String,
    pub prepare: Box<Prepare<'a>>,
}

/// redop's `reduce_axes_into`, checked against the CPU.
pub fn redop<'a, T: Scalar, Op: Reduction<T> + 'a>(
    data: &'a Data<T>,
    op: Op,
    shape: &Shape,
    order: Order,
) -> Result<Contender<'a>> {
    let device = data.device.with_order(order);
    let output = Rc::new(RefCell::new(device.zeros::<Op::Out>(shape.outputs())?));
    let (written, reduced, sampled) = (output.clone(), shape.clone(), shape.clone());
    let mut contender = Contender {
        who: "redop".into(),
        bytes: shape.len() * size_of::<T>() + shape.outputs() * size_of::<Op::Out>(),
        calls: shape.calls::<T>(),
        plan: device.plan(&op, shape.view(&data.gpu, 0)?, &shape.axes)?.to_string(),
        queue: Box::new(move |call| {
            Ok(device.reduce_axes_into(
                &op,
                reduced.view(&data.gpu, call)?,
                &reduced.axes,
                &mut *written.borrow_mut(),
            )?)
        }),
        check: Box::new(move || {
            check_rows(data, op, &sampled, |at| element(&data.device, &output.borrow(), at))
        }),
    };
    (contender.queue)(0)?;
    Ok(contender)
}

pub fn check_rows<T: Scalar, Op: Reduction<T>>(
    data: &Data<T>,
    op: Op,
    shape: &Shape,
    found: impl Fn(usize) -> Result<Op::Out>,
) -> Result {
    let expected = |at| Ok(Device::cpu().reduce(&op, shape.row(&data.cpu, at)?)?);
    check_samples(shape.outputs(), shape.len() / shape.outputs(), found, expected)
}

impl<'a> Case<'a> {
    pub fn new(
        name: String,
        prepare: impl Fn(Option<&Cub>) -> Result<Vec<Contender<'a>>> + Sync + 'a,
    ) -> Self {
        Self { name, prepare: Box::new(prepare) }
    }

    pub fn of_redop<T: Scalar, Op: Reduction<T> + 'a>(
        name: String,
        data: &'a Data<T>,
        op: Op,
        shape: Shape,
        order: Order,
    ) -> Self {
        Self::new(name, move |_| Ok(vec![redop(data, op, &shape, order)?]))
    }

    /// Adds a contender from CUB's library, if that was given.
    pub fn beside(self, peer: impl Fn(&Cub) -> Result<Contender<'a>> + Sync + 'a) -> Self {
        Self::new(self.name, move |cub| {
            Ok((self.prepare)(None)?.into_iter().chain(cub.map(&peer).transpose()?).collect())
        })
    }
}
