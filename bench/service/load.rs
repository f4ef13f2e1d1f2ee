//! Many threads make mixed calls, with bad ones among them. Every result is checked, and memory must stay flat.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Barrier;
use std::time::Instant;

use fastrand::Rng;
use redop::ops::{Max, Sum};
use redop::prelude::*;
use redop_runtime::{Buffer, Device, Error};

use crate::Result;

const THREADS: usize = 16;
const CALLS: usize = 1_000_000;
const ROUNDS: usize = 10;
const LEN: usize = 1 << 16;
/// After the first round has compiled the kernels, neither memory may grow by more than this.
const SLACK: u64 = 16 << 20;

#[reduction_op(identity = 0, commutative, exact)]
fn larger_unless_negative(a: i32, b: i32) -> i32 {
    assert!(a >= 0 && b >= 0);
    a.max(b)
}

/// Element `i` is `i`, so that any result has a formula.
fn call(device: &Device, ramp: &Buffer<i32>, random: &mut Rng) -> std::result::Result<bool, Error> {
    let len = 1 + (random.usize(..LEN / 4) >> random.u32(..14));
    let start = random.usize(..=LEN - 4 * len);
    let sum = |start: usize, len: usize| ((2 * start + len).saturating_sub(1) * len / 2) as i64;
    Ok(match random.u32(..20) {
        0 => matches!(device.reduce_axes(&Sum, ramp, &[1]), Err(Error::NoSuchAxis { .. })),
        1 => matches!(
            device.reduce(&LargerUnlessNegative, &device.upload(&[3, -1, 4])?),
            Err(Error::Panicked { .. })
        ),
        2 => {
            let offsets = device.upload(&[0, 9, LEN as u64 + 1])?;
            matches!(
                device.reduce_segments(&Sum, ramp, &offsets).and_then(|sums| sums.to_vec()),
                Err(Error::BadOffsets { .. })
            )
        }
        3..6 => {
            let offsets =
                device.upload(&[start, start + len, start + 4 * len].map(|offset| offset as u64))?;
            device.reduce_segments(&Sum, ramp, &offsets)?.to_vec()?
                == [sum(start, len), sum(start + len, 3 * len)]
        }
        6..10 => {
            let peaks = device.reduce_axes(&Max, ramp.strided(start, &[len, 4], &[4, 1])?, &[0])?;
            peaks.to_vec()? == [0, 1, 2, 3].map(|column| (start + 4 * (len - 1) + column) as i32)
        }
        10..13 => {
            device.reduce(&LargerUnlessNegative, ramp.slice(start..start + len)?)? == (start + len - 1) as i32
        }
        _ => device.reduce(&Sum, ramp.slice(start..start + len)?)? == sum(start, len),
    })
}

/// The bytes in use on the host and on the GPU.
fn memory(device: &Device) -> Result<[u64; 2]> {
    let pages: u64 =
        std::fs::read_to_string("/proc/self/statm")?.split(' ').nth(1).ok_or("no resident size")?.parse()?;
    let (free, all) = device.stream().ok_or("this needs a GPU")?.context().mem_get_info()?;
    Ok([pages * 4096, (all - free) as u64])
}

pub fn run() -> Result {
    let shared = Device::gpu(0)?;
    let (ramp, together) = (shared.upload(&(0..LEN as i32).collect::<Vec<_>>())?, Barrier::new(THREADS));
    let start = Instant::now();
    let work = |thread: usize| -> Result<(usize, Vec<[u64; 2]>)> {
        let (mut random, mut wrong, mut memories) = (Rng::with_seed(thread as u64), 0, Vec::new());
        for _ in 0..ROUNDS {
            // Some threads share a stream, and the others get a new one each round.
            let device = if thread < 4 { Ok(shared.clone()) } else { Device::gpu(0) };
            let is_right = |random: &mut Rng| {
                // A thread that unwound would leave the others at the barrier.
                let checked = || device.as_ref().is_ok_and(|device| call(device, &ramp, random) == Ok(true));
                catch_unwind(AssertUnwindSafe(checked)).unwrap_or(false)
            };
            wrong += (0..CALLS / THREADS / ROUNDS).filter(|_| !is_right(&mut random)).count();
            together.wait();
            memories.push(memory(&shared));
            together.wait();
        }
        Ok((wrong, memories.into_iter().collect::<Result<_>>()?))
    };
    let results: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS).map(|thread| scope.spawn(move || work(thread))).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or(Err("a thread panicked".into())))
            .collect::<Result<_>>()
    })?;
    let (wrong, memories) = (results.iter().map(|result| result.0).sum::<usize>(), &results[0].1);
    let growth = [0, 1].map(|kind| {
        memories.iter().map(|memory| memory[kind].saturating_sub(memories[0][kind])).max().unwrap_or(0)
    });
    let micros = start.elapsed().as_secs_f64() * 1e6;
    println!(
        "{}",
        serde_json::json!({"load": {"calls": CALLS, "wrong": wrong, "seconds": micros / 1e6, "growth": growth, "memories": memories}})
    );
    if wrong == 0 && growth.iter().all(|&bytes| bytes <= SLACK) {
        Ok(())
    } else {
        Err("the load went wrong".into())
    }
}
