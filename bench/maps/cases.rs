//! The calls that are timed, and the memory that each must move.

use redop_bench::case::{Case, Layout, Over, row_major};
use redop_bench::copies::GIB;
use redop_bench::draw::draw;
use redop_runtime::Order;

use crate::jobs::Job;

const SURVEY_BYTES: usize = 256 << 20;
const SURVEY_CASES_PER_TYPE: u64 = 30;
/// What the largest cluster of an H100 holds, with two blocks on each multiprocessor.
const ON_CHIP_BYTES: usize = 16 * (108 << 10);

#[derive(Clone)]
pub struct MapCase {
    pub job: Job,
    pub case: Case,
}

/// `peers/maps.py` takes these from the lines that are printed.
pub fn fixed(type_name: &str, element_bytes: usize) -> Vec<MapCase> {
    let rows_of = |group: &str, job: Job, shape: [usize; 2]| MapCase {
        job,
        case: Case {
            name: format!("{group}/{}/{type_name}/{}", job.name(), shape[1]),
            kind: 0,
            order: Order::Fastest,
            shape: shape.into(),
            layouts: vec![Layout { offset: 0, strides: row_major(&shape) }],
            over: Over::Axes(vec![1]),
        },
    };
    let large = |job, length: usize| rows_of("rows", job, [GIB / element_bytes / length, length]);
    let lengths = [128, 768, 4096, 32_768, 50_257, 131_072];
    let table =
        [Job::Softmax, Job::RmsNorm, Job::LayerNorm].map(|job| lengths.map(|length| large(job, length)));
    let others = [large(Job::Quantise, 128), large(Job::CrossEntropy, 50_257)];
    let small = (element_bytes == 2).then(|| rows_of("few rows", Job::RmsNorm, [64, 4096]));
    table.into_iter().flatten().chain(others).chain(small).collect()
}

/// Shapes, layouts, axes and orders are drawn as the survey of reductions draws them.
pub fn drawn(type_name: &str, element_bytes: usize, seed: u64) -> Vec<MapCase> {
    let one = |number: u64| {
        let mut random = fastrand::Rng::with_seed(seed << 32 | (element_bytes as u64) << 16 | number);
        let job = [Job::Softmax, Job::RmsNorm, Job::LayerNorm, Job::Quantise][random.usize(..4)];
        let name = format!("map survey/{}/{type_name}/{number}", job.name());
        loop {
            let case = draw(&mut random, name.clone(), 0, 1, SURVEY_BYTES / element_bytes);
            if matches!(case.over, Over::Axes(_)) {
                return MapCase { job, case };
            }
        }
    };
    (0..SURVEY_CASES_PER_TYPE).map(one).collect()
}

impl MapCase {
    pub fn axes(&self) -> &[usize] {
        if let Over::Axes(axes) = &self.case.over { axes } else { &[] }
    }

    /// The shape of a weight: one row.
    pub fn row_shape(&self) -> Vec<usize> {
        self.case.row(0).0
    }

    /// Columns take a second pass, and so do rows that are too long.
    fn is_read_twice(&self, element_bytes: usize) -> bool {
        let (shape, strides) = (&self.case.shape, &self.case.layouts[0].strides);
        let closest = (0..shape.len()).min_by_key(|&axis| strides[axis].abs()).unwrap_or(0);
        let row_bytes = self.row_shape().iter().product::<usize>() * self.job.arrays_read() * element_bytes;
        !self.axes().contains(&closest) || row_bytes > ON_CHIP_BYTES
    }

    pub fn bytes(&self, element_bytes: usize) -> usize {
        let (len, rows) = (self.case.len(), self.case.outputs());
        let input =
            self.job.arrays_read() * self.case.layouts[0].touched_bytes(&self.case.shape, element_bytes);
        let weight = len / rows * element_bytes;
        let rest = match self.job {
            Job::Softmax => len * element_bytes,
            Job::RmsNorm => input + weight,
            Job::LayerNorm => len * element_bytes + 2 * weight,
            Job::Quantise => len + 4 * rows,
            Job::CrossEntropy => input + 8 * rows,
        };
        input * if self.is_read_twice(element_bytes) { 2 } else { 1 } + rest
    }

    pub fn describe(&self) -> serde_json::Value {
        self.case.describe(&self.case.name.split('/').skip(1).take(2).collect::<Vec<_>>().join(", "))
    }
}
