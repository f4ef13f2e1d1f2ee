//! What the kernels that map are compiled for and given. `walk.cuh` and `work.cuh` explain the fields.

use crate::call::{Walk, Walked};
use crate::limits::{MAX_INPUTS, MAX_OUTPUTS};
use crate::plan::loads::Loads;

/// The inputs, the results, the outputs and the lead.
pub const MAX_WALKED: usize = MAX_INPUTS + 1 + MAX_OUTPUTS + 1;

/// How a kernel goes through one array.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Gait {
    pub loads: Loads,
    pub bytes: u16,
    pub moves: u8,
    pub is_flat: bool,
    pub is_staged: bool,
    pub is_mirrored: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct MapKernel {
    /// The first `arrays` are in use.
    pub gaits: [Gait; MAX_WALKED],
    pub arrays: usize,
    pub rank: usize,
    pub pack: u64,
    pub unroll: u64,
    pub crosses_runs: bool,
    /// Whether positions or strides need more than 31 bits.
    pub is_huge: bool,
    pub in_clusters: bool,
    pub inner_rank: usize,
}

#[derive(Clone, Debug)]
pub struct MappedWork {
    pub walk: Walk,
    /// It counts elements, from its `misalignment`. Packs start where it is a multiple of their length.
    pub lead: Walked,
    pub tiles: Tiles,
}

/// How the walk is dealt out to blocks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tiles {
    pub length: u64,
    pub lines: u64,
    pub line_length: u64,
    pub per_line: u64,
    pub period_runs: u64,
    pub rows: u64,
    pub lanes: u64,
    pub warp_span: u64,
    pub prefetch_distance: u64,
    pub prefetching_blocks: u64,
    pub images: [u32; MAX_INPUTS],
}
