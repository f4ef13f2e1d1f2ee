//! What every strategy plans from, and the step that each of them starts with.

use redop::__private::OperatorInfo;

use super::groups::GroupKernel;
use super::loads::Loads;
use super::map::MapKernel;
use super::scan::ScanKernel;
use super::steps::{Scratch, Specialisation, Step, Strategy, Work};
use super::tiles::TileKernel;
use super::tuning::Tuning;
use crate::call::{Call, Grouping, Shape};
use crate::driver::Target;

pub const WARP: u64 = 32;
/// The shared memory that a block may use for its warps' partial results, on any GPU.
const SHARED_BYTES: u64 = 32 << 10;
/// No thread's part of the pairwise tree has more levels.
const MAX_DEPTH: u32 = 32;

#[derive(Clone, Copy)]
pub struct Planner<'a> {
    pub operator: &'a OperatorInfo,
    pub multiprocessors: u64,
    pub tuning: &'a Tuning,
    pub grouping: Grouping,
    /// Whether the elements are an earlier step's partial results.
    pub merges: bool,
    /// Whether the input is too small for its layout to deserve a kernel of its own.
    pub is_small: bool,
}

/// What it costs for threads to bring their partial results together.
#[derive(Clone, Copy, PartialEq)]
pub enum Weight {
    /// One number, in any order.
    Light,
    /// A few numbers, in any order.
    Medium,
    Heavy,
}

/// How a thread loads consecutive elements of a row.
#[derive(Clone, Copy)]
pub struct Packs {
    pub loads: Loads,
    pub pack: u64,
    pub unroll: u64,
}

/// The largest power of two that is at most `value`, or 1.
pub fn floor_power(value: u64) -> u64 {
    1 << value.max(1).ilog2()
}

impl<'a> Planner<'a> {
    pub fn new(call: &Call<'a>, target: &Target, tuning: &'a Tuning) -> Self {
        Self {
            operator: call.operator,
            // The field is public, so it may hold anything.
            multiprocessors: u64::from(target.multiprocessors).clamp(1, tuning.max_multiprocessors),
            tuning,
            grouping: call.grouping(),
            merges: false,
            is_small: false,
        }
    }

    pub fn acc_bytes(&self) -> u64 {
        self.operator.acc_size.max(1) as u64
    }

    /// Whether elements may be taken in any order.
    pub fn is_free(&self) -> bool {
        self.grouping == Grouping::Any
    }

    pub fn weight(&self) -> Weight {
        match self.grouping {
            Grouping::Any if self.operator.acc_is_scalar => Weight::Light,
            Grouping::Any if self.acc_bytes() <= self.tuning.medium_acc_bytes => Weight::Medium,
            _ => Weight::Heavy,
        }
    }

    /// Whether the accumulators of so many columns take most of a thread's registers.
    pub fn is_bulky(&self, columns: u64) -> bool {
        self.acc_bytes() * columns > self.tuning.bulky_acc_bytes
    }

    /// The threads that a multiprocessor is planned to hold.
    fn threads_per_multiprocessor(&self, columns: u64) -> u64 {
        if self.is_bulky(columns) { self.tuning.resident_threads / 2 } else { self.tuning.resident_threads }
    }

    /// The threads that the GPU is planned to hold.
    pub fn resident_threads(&self, columns: u64) -> u64 {
        self.multiprocessors * self.threads_per_multiprocessor(columns)
    }

    /// The most threads in a block.
    pub fn max_threads(&self, strategy: Strategy, columns: u64) -> u64 {
        match strategy {
            _ if strategy.is_by_blocks() => {
                let warps = floor_power(SHARED_BYTES / (self.acc_bytes() * columns));
                self.tuning.max_threads.min(warps * WARP)
            }
            Strategy::ShortSegments | Strategy::LongSegments => self.tuning.segment_threads,
            _ => self.tuning.threads,
        }
    }

    /// A step with one thread for each group of `columns` rows, for a strategy to adjust.
    pub fn step(&self, strategy: Strategy, mut shape: Shape, columns: u64, packs: Packs, work: Work) -> Step {
        let across = &mut shape.kept[0];
        let column_output_stride = across.output_stride;
        across.size /= columns;
        across.strides = across.strides.map(|stride| stride * columns as i64);
        across.output_stride *= columns as i64;

        let threads = self.max_threads(strategy, columns);
        let kernel = Specialisation {
            strategy,
            grouping: self.grouping,
            loads: packs.loads,
            pack: packs.pack as u32,
            unroll: packs.unroll as u32,
            columns: columns as u32,
            length: 0,
            has_runs: shape.has_runs(),
            in_one_line: false,
            in_step: false,
            finishes: true,
            merges: self.merges,
            depth: self.depth(shape.length() / packs.pack, columns),
            max_threads: threads as u32,
            min_blocks: self.min_blocks(threads, columns),
            tile: TileKernel::default(),
            map: MapKernel::default(),
            scan: ScanKernel::default(),
            group: GroupKernel::Plain,
        };
        let grid = [shape.rows().div_ceil(threads), 1];
        let starts_early = self.tuning.starts_early;
        Step {
            kernel,
            shape,
            column_output_stride,
            grid,
            threads,
            shared_bytes: 0,
            starts_early,
            work,
            scratch: Scratch::default(),
            kept_results: None,
            unread_inputs: 0,
        }
    }

    /// The blocks of `threads` that a multiprocessor must hold.
    pub fn min_blocks(&self, threads: u64, columns: u64) -> u32 {
        (self.threads_per_multiprocessor(columns) / threads).clamp(1, self.tuning.max_resident_blocks) as u32
    }

    /// Threads reserve local memory for every level of the tree, so a large accumulator gets only those that it
    /// needs. They come in eights, so that a new length seldom means a new kernel.
    fn depth(&self, packs_per_row: u64, columns: u64) -> u32 {
        if self.is_free() || self.acc_bytes() * columns <= self.tuning.medium_acc_bytes {
            return MAX_DEPTH;
        }
        (packs_per_row.max(1).ilog2() + 1).next_multiple_of(8).min(MAX_DEPTH)
    }
}
