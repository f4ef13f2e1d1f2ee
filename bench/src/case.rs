//! A case, those who contend in it, and the check of their results.

use std::cell::RefCell;
use std::rc::Rc;

use redop::__private::{Prim, Type, Value};
use redop::prelude::*;
use redop_runtime::{Buffer, Device, Order, View};

use crate::Result;
use crate::cub::Cub;
use crate::data::Data;
use crate::timer::Timer;

/// Allocates, compiles, and runs each contender once.
type Prepare<'a> = dyn for<'c> Fn(Option<&'c Cub>) -> Result<Vec<Contender<'a>>> + Sync + 'a;

pub struct Case<'a> {
    pub name: String,
    pub prepare: Box<Prepare<'a>>,
}

pub struct Contender<'a> {
    pub who: String,
    /// Read and written by one call.
    pub bytes: usize,
    /// The calls in one replay.
    pub calls: usize,
    /// Is given the call's number. Numbers choose among inputs, and results are checked for number 0.
    pub queue: Box<dyn FnMut(usize) -> Result + 'a>,
    pub check: Box<dyn Fn() -> Result + 'a>,
    pub plan: String,
}

impl Contender<'_> {
    pub fn measure(mut self, case: &str, timer: &Timer) -> Result {
        let micros = timer.time(self.calls, &mut self.queue)?;
        (self.queue)(0)?;
        println!(
            "{}",
            serde_json::json!({"case": case, "who": self.who, "micros": micros, "bytes": self.bytes, "plan": self.plan})
        );
        (self.check)().map_err(|error| format!("{case}, {}: {error}", self.who).into())
    }
}

/// A row-major array at some offset into the data, and the axes to reduce.
#[derive(Clone)]
pub struct Shape {
    pub offset: usize,
    pub sizes: Vec<usize>,
    pub axes: Vec<usize>,
}

impl Shape {
    pub fn new(sizes: &[usize], axes: &[usize]) -> Self {
        Self { offset: 0, sizes: sizes.into(), axes: axes.into() }
    }

    pub fn len(&self) -> usize {
        self.sizes.iter().product()
    }

    pub fn outputs(&self) -> usize {
        self.len() / self.axes.iter().map(|&axis| self.sizes[axis]).product::<usize>()
    }

    fn strides(&self) -> Vec<isize> {
        (1..=self.sizes.len()).map(|next| self.sizes[next..].iter().product::<usize>() as isize).collect()
    }

    /// Small inputs get many calls, each on its own part of the data.
    pub fn calls<T>(&self) -> usize {
        (crate::data::BYTES / (self.len() * size_of::<T>())).clamp(4, 256)
    }

    pub fn start<T: DeviceValue>(&self, buffer: &Buffer<T>, call: usize) -> usize {
        self.offset + call % (buffer.len() / self.len()) * self.len()
    }

    pub fn view<'a, T: DeviceValue>(&self, buffer: &'a Buffer<T>, call: usize) -> Result<View<'a, T>> {
        Ok(buffer.strided(self.start(buffer, call), &self.sizes, &self.strides())?)
    }

    /// The elements of one output. Only one axis is kept.
    pub fn row<'a, T: DeviceValue>(&self, buffer: &'a Buffer<T>, output: usize) -> Result<View<'a, T>> {
        let (mut sizes, strides) = (self.sizes.clone(), self.strides());
        let kept = (0..sizes.len()).find(|axis| !self.axes.contains(axis));
        kept.inspect(|&axis| sizes[axis] = 1);
        Ok(buffer.strided(
            self.offset + kept.map_or(0, |axis| output * strides[axis] as usize),
            &sizes,
            &strides,
        )?)
    }
}

/// Waits, and reads one element.
pub fn element<T: DeviceValue>(device: &Device, buffer: &Buffer<T>, at: usize) -> Result<T> {
    assert!(at < buffer.len());
    device.synchronize()?;
    let mut value = [T::ZERO];
    // SAFETY: the element is within the buffer, which holds valid values.
    unsafe { cudarc::driver::result::memcpy_dtoh_sync(&mut value, address(buffer, at)) }?;
    Ok(value[0])
}

pub fn address<T: DeviceValue>(buffer: &Buffer<T>, at: usize) -> u64 {
    buffer.device_ptr().expect("it is on the GPU") + (at * size_of::<T>()) as u64
}

fn agree(ty: &Type, found: &Value, expected: &Value, slack: f64) -> bool {
    let near = |a: f64, b: f64| (a - b).abs() <= 1e-4 * b.abs() + slack;
    match (ty, found, expected) {
        (Type::Scalar(Prim::F32), &Value::Bits(a), &Value::Bits(b)) => {
            near(f32::from_bits(a as u32).into(), f32::from_bits(b as u32).into())
        }
        (Type::Scalar(Prim::F64), &Value::Bits(a), &Value::Bits(b)) => {
            near(f64::from_bits(a), f64::from_bits(b))
        }
        (_, Value::Parts(a), Value::Parts(b)) => {
            (0..a.len()).all(|at| agree(ty.part(at), &a[at], &b[at], slack))
        }
        _ => found == expected,
    }
}

/// Compares the first output, the last and some between. Each is made from about `length` elements.
pub fn check_samples<Out: DeviceValue>(
    outputs: usize,
    length: usize,
    found: impl Fn(usize) -> Result<Out>,
    expected: impl Fn(usize) -> Result<Out>,
) -> Result {
    let mut random = fastrand::Rng::with_seed(1);
    let between = (0..((1 << 22) / length).min(30)).map(|_| random.usize(..outputs));
    // A sum of random signs is far smaller than its terms, and its rounding errors add up as they do.
    let slack = 4e-6 * (length as f64).sqrt();
    for at in between.chain([0, outputs - 1].into_iter().take(outputs)) {
        let (found, expected) = (found(at)?.__device_value(), expected(at)?.__device_value());
        if !agree(&Out::__device_type(), &found, &expected, slack) {
            return Err(format!("output {at} is {found:x?}, but the CPU gives {expected:x?}").into());
        }
    }
    Ok(())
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
