//! Histograms, a query, grouping, selecting and many arrays.

use cudarc::driver::sys;
use redop::closure;
use redop::ops::{Count, Norm2};
use redop::prelude::*;
use redop_bench::Result;
use redop_bench::check::check_samples;
use redop_bench::copies::GIB;
use redop_bench::cub::Call;
use redop_bench::operators::Drawdown;
use redop_bench::timer::time_on_cpu;
use redop_runtime::{Device, Order, View};
use serde_json::json;

use crate::context::{Context, ensure};
use crate::examples::{distinct_counts, tpch};
use crate::keys::Spread;

const VOCABULARY: usize = 128_256;

pub fn run(context: &Context) -> Result {
    type Run = fn(&Context, &str) -> Result;
    let cases: [(&str, Run); 13] = [
        ("histogram, 256 bins", |context, name| histogram(context, name, 256)),
        ("histogram, 4096 bins", |context, name| histogram(context, name, 4096)),
        ("HyperLogLog", hyper_log_log),
        ("TPC-H query 1", query_1),
        ("group, 2^32 possible keys", |context, name| group(context, name, 32)),
        ("group, 2^12 possible keys", |context, name| group(context, name, 12)),
        ("top_k, k = 50", |context, name| top_k(context, name, 50)),
        ("top_k, k = 1024", |context, name| top_k(context, name, 1024)),
        ("top_k, k = 8192", |context, name| top_k(context, name, 8192)),
        ("median", median),
        ("norms of tensors", |context, name| of_tensors(context, name, Norm2, Order::Fastest)),
        ("norms of tensors, pairwise", |context, name| of_tensors(context, name, Norm2, Order::Pairwise)),
        ("Drawdown of tensors", |context, name| of_tensors(context, name, Drawdown, Order::Fastest)),
    ];
    let named = cases.map(|(name, run)| (format!("other groups/{name}"), run));
    named.iter().filter(|(name, _)| context.wants(name)).try_for_each(|(name, run)| run(context, name))
}

fn histogram(context: &Context, name: &str, bins: usize) -> Result {
    let (data, scale, last) = (&context.f32s, bins as f32 / 6.0, bins as u32 - 1);
    let bin = closure!(|x: f32| (-3.0..3.0).contains(&x).then_some((((x + 3.0) * scale) as u32).min(last)));
    let facts = (context.bytes, &json!({"bins": bins}));
    let counts = context
        .time(name, facts, || Ok(context.device.reduce_bins(&Count, &data.on_device, &bin, bins)?))?;
    let counts = counts.to_vec()?;
    ensure(name, counts == Device::cpu().reduce_bins(&Count, &data.host, &bin, bins)?.to_vec()?)?;
    let call = Call { rows: bins, length: data.host.len(), ..Call::default() };
    let Some(by_cub) = context.time_cub((name, facts), ("histogram", call), bins)? else { return Ok(()) };
    // It rounds differently at the edges of bins.
    ensure(
        name,
        by_cub.to_vec()?.iter().zip(counts).all(|(&its, own)| own.abs_diff(its.into()) <= 9 + own / 100),
    )
}

fn hyper_log_log(context: &Context, name: &str) -> Result {
    let data = &context.u64s;
    let sketch = || Ok(distinct_counts::sketch(&context.device, &data.on_device)?);
    let estimate =
        distinct_counts::estimate(&context.time(name, (context.bytes, &json!({})), sketch)?.to_vec()?);
    ensure(name, (estimate / data.host.len() as f64 - 1.0).abs() < 0.04)
}

fn query_1(context: &Context, name: &str) -> Result {
    let (rows, cpu) = (tpch::generate(4.0 * context.bytes as f64 / GIB as f64), Device::cpu());
    let items = tpch::LineItems::new(&context.device, &rows)?;
    let sums = context.time(name, (38 * rows.len(), &json!({})), || Ok(items.query_1(&context.device)?))?;
    ensure(name, sums.to_vec()? == tpch::LineItems::new(&cpu, &rows)?.query_1(&cpu)?.to_vec()?)
}

/// It waits, so it cannot be in a graph, and is timed on the host.
fn group(context: &Context, name: &str, bits: u32) -> Result {
    let (device, len) = (&context.device, context.bytes / 16);
    let (keys, facts) = (Spread::Uniform.keys(device, len, 1 << bits), (4 * len, &json!({})));
    let groups = device.group(&keys.on_device)?;
    let time =
        || time_on_cpu(&mut |_| Ok(device.group(&keys.on_device).and_then(|_| device.synchronize())?));
    context.report(&format!("{name}, with new memory"), "redop", time()?, facts);
    // CUB is given its memory beforehand.
    keep_in_pool(device, u64::MAX)?;
    context.report(name, "redop", time()?, facts);
    keep_in_pool(device, 0)?;
    let mut distinct = keys.host.clone();
    rayon::slice::ParallelSliceMut::par_sort_unstable(&mut distinct[..]);
    distinct.dedup();
    ensure(name, groups.keys().to_vec()? == distinct)?;
    context.time_sort(name, facts, &keys.on_device, bits)
}

/// Sets how much freed memory the driver keeps for later buffers. It gives the rest back at each wait.
fn keep_in_pool(device: &Device, mut bytes: u64) -> Result {
    let Some(stream) = device.stream() else { return Ok(()) };
    let (mut pool, threshold) =
        (std::ptr::null_mut(), sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD);
    // SAFETY: the pool comes from the driver, and the attribute is a `u64`.
    unsafe {
        sys::cuDeviceGetMemPool(&mut pool, stream.context().cu_device()).result()?;
        Ok(sys::cuMemPoolSetAttribute(pool, threshold, (&raw mut bytes).cast()).result()?)
    }
}

fn top_k(context: &Context, name: &str, k: usize) -> Result {
    let (data, shape) = (&context.bf16s, [64, VOCABULARY]);
    let (len, mut calls) = (64 * VOCABULARY, 0);
    let top = context.time(name, (2 * len, &json!({"k": k, "shape": shape})), || {
        // Each call has logits that are not in the cache.
        let start = calls * len;
        calls += 1;
        Ok(context.device.top_k(data.on_device.slice(start..start + len)?.reshape(&shape)?, 1, k)?)
    })?;
    ensure(
        name,
        top.to_vec()? == Device::cpu().top_k(View::of_slice(&data.host[..len], &shape)?, 1, k)?.to_vec()?,
    )
}

fn median(context: &Context, name: &str) -> Result {
    let (data, call) = (&context.f32s, json!({"len": context.f32s.host.len()}));
    let median = context
        .time(name, (context.bytes, &call), || Ok(context.device.quantiles(&data.on_device, 0, &[0.5])?))?;
    let median = median.to_vec()?[0];
    let count = |is_above| {
        Device::cpu().reduce(
            &Count.filter_input(closure!(|x: f32| x != median && (x > median) == is_above)),
            &data.host,
        )
    };
    ensure(name, count(true)?.max(count(false)?) <= data.host.len() as u64 / 2)
}

/// Those of a transformer of 33 layers: an embedding, two vectors, and four matrices of attention, three of a
/// feed-forward network and two vectors for each layer.
fn of_tensors<Op: Reduction<f32>>(context: &Context, name: &str, op: Op, order: Order) -> Result {
    let (data, width) = (&context.f32s, 768 * context.bytes / GIB);
    let layer = [768, 768, 768, 768, 2048, 2048, 2048, 1, 1].repeat(33);
    let lengths: Vec<usize> = [32_000, 1, 1].iter().chain(&layer).map(|rows| rows * width).collect();
    let ranges: Vec<_> =
        lengths.iter().scan(0, |end, len| Some(std::mem::replace(end, *end + len)..*end)).collect();
    let tensors = ranges
        .iter()
        .map(|range| data.on_device.slice(range.clone()))
        .collect::<std::result::Result<Vec<_>, _>>()?;
    let facts = (4 * lengths.iter().sum::<usize>(), &json!({"lengths": lengths}));
    let results = context
        .time(name, facts, || Ok(context.device.with_order(order).reduce_each(&op, &tensors)?))?
        .to_vec()?;
    let expected = |at: usize| Ok(Device::cpu().reduce(&op, &data.host[ranges[at].clone()])?);
    check_samples(results.len(), 1 << 18, |at| Ok(results[at]), expected)
}
