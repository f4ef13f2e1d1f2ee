//! Making inputs, checking results and timing calls.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use candle_core::{DType, Device, Tensor};
use serde_json::json;

const ROUNDS: usize = 7;
const ROUND: Duration = Duration::from_millis(8);
const MOST_CALLS: u32 = 1000;

/// A name, and a call that queues its work.
pub type Contender<'a> = (&'a str, &'a mut dyn FnMut() -> candle_core::Result<()>);

pub struct Case {
    name: String,
    pub device: Device,
    shape: Vec<usize>,
    dtype: DType,
    is_timed: bool,
}

/// Checks a case's results, and then gives its contenders to [`Case::time`].
type Body = Box<dyn Fn(&Case) -> Result<()> + Sync>;

/// The cases whose names contain a filter.
pub struct Bench {
    device: Device,
    filter: String,
    cases: Vec<(Case, Body)>,
}

impl Bench {
    pub fn new(device: Device, filter: String) -> Self {
        Self { device, filter, cases: Vec::new() }
    }

    pub fn case(
        &mut self,
        call: &str,
        dtype: DType,
        shape: &[usize],
        body: impl Fn(&Case) -> Result<()> + Sync + 'static,
    ) {
        let sizes: Vec<_> = shape.iter().map(usize::to_string).collect();
        let name = format!("candle/{call}/{}/{}", dtype.as_str(), sizes.join(" x "));
        if name.contains(&self.filter) {
            let case =
                Case { name, device: self.device.clone(), shape: shape.into(), dtype, is_timed: false };
            self.cases.push((case, Box::new(body)));
        }
    }

    /// A case that fails is reported, and the rest still run.
    pub fn run(self) -> Result<()> {
        if self.device.is_cuda() {
            self.compile_kernels()?;
        }
        let mut failures = 0;
        for (case, body) in self.cases {
            let case = Case { is_timed: true, ..case };
            if let Err(error) = body(&case) {
                println!("{}", json!({ "failed": format!("{}: {error}", case.name) }));
                failures += 1;
            }
        }
        ensure!(failures == 0, "{failures} cases failed");
        Ok(())
    }

    /// Compiling takes longer than timing, so all the cases first run side by side. An error will come again.
    fn compile_kernels(&self) -> Result<()> {
        // The threads share cuRAND's generator, which its first use sets up.
        Tensor::randn(0f32, 1.0, 2, &self.device)?.to_vec1::<f32>()?;
        std::thread::scope(|scope| {
            for (case, body) in &self.cases {
                scope.spawn(|| drop(body(case)));
            }
        });
        Ok(())
    }
}

impl Case {
    /// Normal, with about the spread of a model's logits.
    pub fn input(&self) -> Result<Tensor> {
        self.random(&self.shape)
    }

    pub fn random(&self, shape: &[usize]) -> Result<Tensor> {
        Ok(Tensor::randn(0f32, 3.0, shape, &self.device)?.to_dtype(self.dtype)?)
    }

    /// Prints each contender's median time for a call. They take turns, so that a change of clocks favours none.
    pub fn time(&self, contenders: &mut [Contender]) -> Result<()> {
        if !self.is_timed {
            return Ok(());
        }
        let mut calls = Vec::new();
        for contender in contenders.iter_mut() {
            self.round(contender, 2)?;
            let each = self.round(contender, 2)?;
            calls.push((ROUND.div_duration_f64(each) as u32).clamp(1, MOST_CALLS));
        }
        let mut times = vec![Vec::new(); contenders.len()];
        for _ in 0..ROUNDS {
            for (at, contender) in contenders.iter_mut().enumerate() {
                times[at].push(self.round(contender, calls[at])?);
            }
        }
        let bytes = self.shape.iter().product::<usize>() * self.dtype.size_in_bytes();
        for ((who, _), mut times) in contenders.iter().zip(times) {
            times.sort();
            let micros = times[ROUNDS / 2].as_secs_f64() * 1e6;
            println!("{}", json!({ "case": self.name, "who": who, "micros": micros, "bytes": bytes }));
        }
        Ok(())
    }

    /// By the host's clock, so a call costs the longer of its time on the host and its time on the device.
    fn round(&self, (_, call): &mut Contender, calls: u32) -> Result<Duration> {
        self.wait()?;
        let start = Instant::now();
        (0..calls).try_for_each(|_| call())?;
        self.wait()?;
        Ok(start.elapsed() / calls)
    }

    /// It polls, because the driver unmaps freed memory when a stream is synchronised, and the next call would pay.
    fn wait(&self) -> Result<()> {
        #[cfg(feature = "cuda")]
        {
            let end = self.device.as_cuda_device()?.cuda_stream().record_event(None)?;
            while !end.try_is_complete()? {}
        }
        Ok(())
    }
}

/// Fails unless the errors are small, in all, beside the expected values.
pub fn check(found: &Tensor, expected: &Tensor) -> Result<()> {
    ensure!(found.dims() == expected.dims(), "the shape is {:?}, not {:?}", found.dims(), expected.dims());
    let allowed = if found.dtype() == DType::BF16 { 4e-3 } else { 1e-4 };
    let (found, expected) = (wide(found)?, wide(expected)?);
    let size = |x: &Tensor| {
        let rows = x.abs()?.sum_keepdim(x.rank() - 1)?;
        rows.sum_all()?.to_scalar::<f32>()
    };
    let error = size(&(found - &expected)?)? / size(&expected)?;
    ensure!(error <= allowed, "the relative error is {error}");
    Ok(())
}

pub fn wide(x: &Tensor) -> candle_core::Result<Tensor> {
    x.to_dtype(DType::F32)
}
