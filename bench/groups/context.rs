//! What every case needs: the device, random data, and ways to time and report.

use std::sync::Arc;

use half::bf16;
use redop_bench::Result;
use redop_bench::arrays::Arrays;
use redop_bench::copies::GIB;
use redop_bench::cub::{Call, Cub};
use redop_bench::filters::Filters;
use redop_bench::random::{generate, normal};
use redop_bench::timer::{CALLS, Timer};
use redop_runtime::{Buffer, Device};
use serde_json::{Value, json};

pub struct Context {
    pub device: Device,
    /// Of the values of a fixed case.
    pub bytes: usize,
    pub f32s: Arc<Arrays<f32>>,
    pub bf16s: Arc<Arrays<bf16>>,
    pub u8s: Arc<Arrays<u8>>,
    pub u64s: Arc<Arrays<u64>>,
    filters: Filters,
    cub: Option<Cub>,
    timer: Option<Timer>,
}

impl Context {
    pub fn new(filters: Filters, cub: Option<Cub>, only_checks: bool) -> Result<Self> {
        let (device, bytes) = if only_checks { (Device::best()?, GIB / 64) } else { (Device::gpu(0)?, GIB) };
        let below = |end: u64| move |random: &mut fastrand::Rng| [(); 2].map(|()| random.u64(..end) as f64);
        Ok(Self {
            f32s: Arrays::new(&device, generate(bytes, normal)),
            bf16s: Arrays::new(&device, generate(bytes, normal)),
            u8s: Arrays::new(&device, generate(bytes, below(256))),
            u64s: Arrays::new(&device, generate(bytes, below(1 << 50))),
            timer: (!only_checks).then(|| Timer::new(&device)).transpose()?,
            device,
            bytes,
            filters,
            cub,
        })
    }

    pub fn wants(&self, name: &str) -> bool {
        self.filters.admit(name)
    }

    pub fn report(&self, name: &str, who: &str, micros: f64, (bytes, call): (usize, &Value)) {
        println!("{}", json!({"case": name, "who": who, "micros": micros, "bytes": bytes, "call": call}));
    }

    /// Makes the call once, times it, and gives its results. `facts` are the bytes that it must read, and its description.
    pub fn time<R>(
        &self,
        name: &str,
        facts: (usize, &Value),
        mut call: impl FnMut() -> Result<R>,
    ) -> Result<R> {
        let results = call()?;
        if let Some(timer) = &self.timer {
            self.report(name, "redop", timer.time(CALLS, &mut |_| call().map(drop))?, facts);
        }
        Ok(results)
    }

    /// Times a function of CUB's on the `f32`s, and gives the words that it wrote.
    pub fn time_cub(
        &self,
        (name, facts): (&str, (usize, &Value)),
        (function, mut call): (&str, Call),
        words: usize,
    ) -> Result<Option<Buffer<u32>>> {
        let Some((cub, timer)) = self.cub.as_ref().zip(self.timer.as_ref()) else { return Ok(None) };
        let output = self.device.zeros::<u32>(words)?;
        (call.input, call.output) =
            self.f32s.on_device.device_ptr().zip(output.device_ptr()).ok_or("CUB needs a GPU")?;
        call.stream = self.device.stream().map_or(0, |stream| stream.cu_stream() as usize);
        // SAFETY: each caller's arrays have the sizes that it gives, and the timer waits for its calls.
        let run = unsafe { cub.function(function) }?;
        run(&mut call)?;
        let scratch = self.device.zeros::<u8>(call.scratch_bytes.max(1))?;
        call.scratch = scratch.device_ptr().unwrap_or(0);
        run(&mut call)?;
        self.report(name, "CUB", timer.time(CALLS, &mut |_| run(&mut call))?, facts);
        Ok(Some(output))
    }

    /// CUB's stable sort of the keys with as many `f32`s, on so many bits.
    pub fn time_sort(&self, name: &str, facts: (usize, &Value), keys: &Buffer<u32>, bits: u32) -> Result {
        let (length, offsets) = (keys.len(), keys.device_ptr().unwrap_or(0));
        let call = Call { offsets, rows: bits as usize, length, ..Call::default() };
        let Some(sorted) = self.time_cub((name, facts), ("sort_pairs", call), 2 * length)? else {
            return Ok(());
        };
        let samples = sorted.strided(0, &[1024], &[length as isize / 1024])?.to_vec()?;
        ensure(name, samples.is_sorted() && samples[1023] > 0)
    }
}

pub fn ensure(name: &str, is_right: bool) -> Result {
    if is_right { Ok(()) } else { Err(format!("{name}: the result is wrong").into()) }
}
