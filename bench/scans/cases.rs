//! The scans that are timed.

use fastrand::Rng;
use redop_bench::case::{Case, Layout, Over, row_major};
use redop_bench::copies::GIB;
use redop_bench::draw::{draw, segments};
use redop_runtime::Order;

use crate::case::ScanCase;
use crate::run::Kind;

const SURVEY_BYTES: usize = 256 << 20;
pub const CPU_BYTES: usize = 32 << 20;
const SURVEY_CASES: u64 = 60;

fn dense(name: String, kinds: &[Kind], kind: &str, shape: &[usize], over: Over) -> ScanCase {
    let kind = kinds.iter().position(|known| known.name == kind).expect("the kind exists");
    let len: usize = shape.iter().product();
    let layout = |input| Layout { offset: input * len, strides: row_major(shape) };
    let layouts = (0..kinds[kind].inputs).map(layout).collect();
    ScanCase::inclusive(Case { name, kind, order: Order::Fastest, shape: shape.into(), layouts, over })
}

/// Those of the reductions' benchmark, with the axis to scan.
fn shapes(len: usize) -> Vec<(String, Vec<usize>, usize)> {
    let rows = [3, 32, 768, 4096, 50_257, 1 << 24].map(|width| (format!("rows of {width}"), width, 1));
    let columns = [3, 64, 4096, 50_257, 1 << 24].map(|width| (format!("{width} columns"), width, 0));
    let fitting = rows.into_iter().chain(columns).filter(|(_, width, _)| 2 * width <= len);
    let matrices = fitting.map(|(name, width, axis)| (name, vec![len / width, width], axis));
    [("flat".into(), vec![len], 0)].into_iter().chain(matrices).collect()
}

fn sums<'a>(group: &'a str, kinds: &'a [Kind], ty: &'a str, len: usize) -> impl Iterator<Item = ScanCase> {
    shapes(len).into_iter().map(move |(name, shape, axis)| {
        dense(format!("{group}/{ty}/{name}"), kinds, &format!("Sum of {ty}"), &shape, Over::Axes(vec![axis]))
    })
}

pub fn on_cpu(kinds: &[Kind]) -> Vec<ScanCase> {
    sums("cpu scan", kinds, "f32", CPU_BYTES / 4).collect()
}

pub fn fixed(kinds: &[Kind]) -> Vec<ScanCase> {
    let len = GIB / 4;
    let along = |name: &str, kind, shape: &[usize], axis| {
        dense(name.into(), kinds, kind, shape, Over::Axes(vec![axis]))
    };
    let mut cases: Vec<_> =
        sums("scan", kinds, "f32", len).chain(sums("scan", kinds, "bf16", 2 * len)).collect();
    for mut pairwise in sums("pairwise scan", kinds, "f32", len) {
        pairwise.case.order = Order::Pairwise;
        cases.push(pairwise);
    }
    cases.extend((0..10).map(|step| 4096 << (2 * step)).map(|bytes: usize| ScanCase {
        copies: (GIB / bytes).min(256),
        ..along(&format!("scan size/{bytes}"), "Sum of f32", &[bytes / 4], 0)
    }));
    cases.extend([
        along("other scan/LogSumExp, rows of 4096", "LogSumExp of f32", &[len / 4096, 4096], 1),
        along("other scan/recurrence, flat", "Recurrence of f32", &[len / 2], 0),
        along(
            "other scan/recurrence, [16, 4096, 2048] along time",
            "Recurrence of f32",
            &[16, 4096, 2048],
            1,
        ),
    ]);
    let equal = [4, 256, 4096, 1 << 24].map(|mean| (mean.to_string(), "equal", mean));
    for (name, mix, mean) in equal.into_iter().chain([("power law".into(), "power law", 10)]) {
        for (ty, len) in [("f32", len), ("bf16", 2 * len)] {
            let over = Over::Segments(mix, segments(&mut Rng::with_seed(1), mix, mean, len));
            cases.push(dense(
                format!("scan segments/{ty}/{name}"),
                kinds,
                &format!("Sum of {ty}"),
                &[len],
                over,
            ));
        }
    }
    cases
}

/// Shapes, layouts and orders are drawn as the survey of reductions draws them.
pub fn drawn(kinds: &[Kind], seed: u64) -> Vec<ScanCase> {
    let one = |number: u64| {
        let mut random = Rng::with_seed(seed << 32 | number);
        let kind = random.usize(..kinds.len());
        let Kind { name, inputs, element_bytes, .. } = kinds[kind];
        let len = SURVEY_BYTES.div_ceil(inputs * element_bytes);
        let mut case = draw(&mut random, format!("scan survey/{number}/{name}"), kind, inputs, len);
        if let Over::Axes(axes) = &mut case.over
            && axes.len() < case.shape.len()
        {
            *axes = vec![axes[random.usize(..axes.len())]];
        }
        ScanCase { case, is_exclusive: random.u32(..3) == 0, is_reversed: random.u32(..3) == 0, copies: 1 }
    };
    (0..SURVEY_CASES).map(one).collect()
}
