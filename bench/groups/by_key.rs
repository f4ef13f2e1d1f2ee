//! Reductions by key: the fixed cases, and a survey.

use redop::closure;
use redop::ops::{ArgMax, Max, Mean, Sum, Variance};
use redop::prelude::*;
use redop_bench::Result;
use redop_bench::arrays::Arrays;
use redop_bench::check::check_samples;
use redop_bench::operators::{Drawdown, Hash};
use redop_runtime::{Device, Order, View};
use serde_json::{Value, json};

use crate::context::Context;
use crate::keys::Spread;

const SURVEY_CASES: u64 = 60;

struct Case<'a> {
    name: String,
    keys: &'a Arrays<u32>,
    spread: Spread,
    groups: usize,
    /// The elements that each key labels.
    width: usize,
    order: Order,
    /// Set if the keys are sorted, and the call is given where each group starts instead.
    offsets: Option<Vec<u32>>,
}

impl Case<'_> {
    fn describe(&self) -> Value {
        let Self { keys, spread, groups, width, order, .. } = self;
        json!({"keys": keys.host.len(), "spread": format!("{spread:?}"), "groups": groups, "width": width, "order": format!("{order:?}")})
    }

    fn run<T: DeviceValue, Op: Reduction<T>>(&self, context: &Context, op: Op, data: &Arrays<T>) -> Result {
        let Self { name, keys, groups, width, .. } = self;
        if !context.wants(name) {
            return Ok(());
        }
        let (device, len) = (context.device.with_order(self.order), keys.host.len());
        let rows = data.on_device.slice(..len * width)?.reshape(&[len, *width])?;
        let offsets = self.offsets.as_ref().map(|offsets| device.upload(offsets)).transpose()?;
        let bytes = size_of::<T>() * rows.len() + 4 * offsets.as_ref().map_or(len, |offsets| offsets.len());
        let mut results = device.zeros::<Op::Out>(groups * width)?;
        context.time(name, (bytes, &self.describe()), || {
            Ok(match &offsets {
                Some(offsets) => device.reduce_segments_along_into(&op, &rows, 0, offsets, &mut results),
                None => device.reduce_by_key_into(&op, &rows, &keys.on_device, *groups, &mut results),
            }?)
        })?;

        let expected = |result: usize| {
            let group = (result / width) as u32;
            let of_group = op
                .map_input(closure!(|x: T, _key: u32| x))
                .filter_input(closure!(|_x: T, key: u32| key == group));
            let column = View::of_slice_strided(&data.host, result % width, &[len], &[*width as isize])?;
            Ok(Device::cpu().reduce(&of_group, (column, &keys.host))?)
        };
        let found = |result| Ok(results.slice(result..=result)?.to_vec()?[0]);
        check_samples(groups * width, len.max(1 << 22), found, expected)
            .map_err(|error| format!("{name}: {error}").into())
    }

    /// `Sum`, the same under the other order, and an operator that does not commute.
    fn run_three(mut self, context: &Context) -> Result {
        let name = std::mem::take(&mut self.name);
        for (variant, order) in [("Sum", Order::Fastest), ("pairwise", Order::Pairwise)] {
            (self.name, self.order) = (format!("{name}/{variant}"), order);
            self.run(context, Sum, &context.f32s)?;
        }
        (self.name, self.order) = (format!("{name}/Drawdown"), Order::Fastest);
        self.run(context, Drawdown, &context.f32s)
    }
}

pub fn fixed(context: &Context) -> Result {
    let scalars = [4, 32, 256, 4096, 1 << 20].map(|groups| (1, groups));
    for (width, groups) in scalars.into_iter().chain([(128, 256), (128, 1 << 17), (1024, 4096)]) {
        for spread in [Spread::Uniform, Spread::Zipf, Spread::Single] {
            let name = format!("by key/{groups} groups, rows of {width}/{spread:?}");
            if !["Sum", "pairwise", "Drawdown"]
                .iter()
                .any(|variant| context.wants(&format!("{name}/{variant}")))
            {
                continue;
            }
            let keys = &*spread.keys(&context.device, context.bytes / 4 / width, groups);
            let case =
                |name| Case { name, keys, spread, groups, width, order: Order::Fastest, offsets: None };
            if width > 1 {
                let mut offsets = vec![0; groups + 1];
                keys.host.iter().for_each(|&key| offsets[key as usize + 1] += 1);
                (1..=groups).for_each(|group| offsets[group] += offsets[group - 1]);
                let mut sorted = keys.host.clone();
                sorted.sort_unstable();
                let (keys, offsets) = (&*Arrays::new(&context.device, sorted), Some(offsets));
                Case { keys, offsets, ..case(name.replace("by key", "by offsets")) }.run_three(context)?;
            } else if spread == Spread::Uniform {
                let facts = (2 * context.bytes, &case(String::new()).describe());
                context.time_sort(&format!("{name}/Sum"), facts, &keys.on_device, groups.ilog2())?;
            }
            case(name).run_three(context)?;
        }
    }
    Ok(())
}

/// Each call has a quarter of the fixed cases' values.
pub fn survey(context: &Context, seed: u64) -> Result {
    type Run = fn(&Case, &Context) -> Result;
    let kinds: [(&str, usize, Run); 8] = [
        ("Sum of f32", 4, |case, context| case.run(context, Sum, &context.f32s)),
        ("Mean of bf16", 2, |case, context| case.run(context, Mean, &context.bf16s)),
        ("Max of u8", 1, |case, context| case.run(context, Max, &context.u8s)),
        ("Sum of u64", 8, |case, context| case.run(context, Sum, &context.u64s)),
        ("ArgMax of f32", 4, |case, context| case.run(context, ArgMax, &context.f32s)),
        ("Variance of f32", 4, |case, context| case.run(context, Variance { ddof: 0 }, &context.f32s)),
        ("Drawdown of bf16", 2, |case, context| case.run(context, Drawdown, &context.bf16s)),
        ("Hash of u8", 1, |case, context| case.run(context, Hash, &context.u8s)),
    ];
    for number in 0..SURVEY_CASES {
        let mut random = fastrand::Rng::with_seed(seed << 32 | number);
        let (kind, element_bytes, run) = kinds[random.usize(..kinds.len())];
        let name = format!("group survey/{seed}/{number}/{kind}");
        let mut log_uniform = |most: usize| (2.0 * (most as f64 / 2.0).powf(random.f64())) as usize;
        let width = if number % 2 == 0 { 1 } else { log_uniform(1024) };
        let len = context.bytes / 4 / element_bytes / width;
        let groups = log_uniform((len / 16).clamp(2, 1 << 20));
        let spread = [Spread::Uniform, Spread::Uniform, Spread::Zipf, Spread::Sorted, Spread::Single]
            [random.usize(..5)];
        let order = if random.u32(..3) == 0 { Order::Pairwise } else { Order::Fastest };
        if context.wants(&name) {
            let keys = &spread.keys(&context.device, len, groups);
            run(&Case { name, keys, spread, groups, width, order, offsets: None }, context)?;
        }
    }
    Ok(())
}
