//! Choosing how a thread loads and stores consecutive elements of each array.

use super::work::{Gait, MAX_WALKED, MapKernel};
use crate::array::natural_alignment;
use crate::call::{Walk, Walked};
use crate::plan::loads::Loads;
use crate::plan::planner::{Planner, floor_power};

/// Where a walk is cut into packs.
pub struct Grid {
    pub pack: u64,
    /// As in `MappedWork`.
    pub lead: Walked,
    /// Whether every run is whole packs.
    pub fits_runs: bool,
    pub crosses_runs: bool,
}

/// The fewest elements of this size that fill whole 16-byte words.
pub fn per_words(bytes: u64) -> u64 {
    16 / natural_alignment(bytes)
}

impl Planner<'_> {
    /// Each thread stores one word of the widest output at a time, so that a warp's stores fill whole sectors.
    pub(in crate::plan) fn map_pack(&self, walk: &Walk) -> u64 {
        let pack = walk.mapped.iter().map(|output| per_words(output.bytes)).min().unwrap_or(1);
        let bytes = self.operator.input_size + self.operator.mapped_size;
        pack.min(floor_power(self.tuning.max_pack_bytes / bytes as u64))
    }

    /// All but what depends on the strategy. `is_staged` says which inputs go through shared memory.
    pub(in crate::plan) fn map_kernel(&self, walk: &Walk, grid: &Grid, is_staged: &[bool]) -> MapKernel {
        let mut gaits = [Gait::default(); MAX_WALKED];
        let arrays = || walk.arrays().chain([&grid.lead]);
        for (position, (gait, array)) in gaits.iter_mut().zip(arrays()).enumerate() {
            *gait = Gait {
                loads: grid.loads(array),
                bytes: array.bytes as u16,
                moves: (0..).zip(&array.strides).map(|(axis, &stride)| u8::from(stride != 0) << axis).sum(),
                is_flat: array.strides == walk.flat_strides(),
                is_staged: is_staged.get(position) == Some(&true),
                is_mirrored: false,
            };
        }
        let steps = arrays()
            .flat_map(|array| array.strides.iter().map(|step| step.unsigned_abs() * array.bytes.max(1)));
        MapKernel {
            gaits,
            arrays: arrays().count(),
            rank: walk.sizes.len(),
            pack: grid.pack,
            unroll: 1,
            crosses_runs: grid.crosses_runs,
            is_huge: steps.chain([walk.count()]).any(|number| number > self.tuning.map.max_short_position),
            in_clusters: false,
            inner_rank: walk.sizes.len(),
        }
    }
}

impl Grid {
    /// Packs start where the widest output is aligned, if one rule for that serves a whole tile.
    pub fn new(walk: &Walk, pack: u64, tiles_are_in_runs: bool) -> Self {
        let flat = walk.flat_strides();
        let widest = walk.mapped.iter().map(|output| output.bytes).max();
        let can_lead = |output: &&Walked| {
            output.bytes.is_power_of_two()
                && output.bytes * pack <= 16
                && output.strides[0] == 1
                && (tiles_are_in_runs || output.strides == flat)
        };
        let lead = match walk.mapped.iter().filter(|output| Some(output.bytes) == widest).find(can_lead) {
            Some(output) => {
                Walked { bytes: 0, misalignment: output.misalignment / output.bytes % pack, ..output.clone() }
            }
            None => Walked { bytes: 0, misalignment: 0, strides: flat },
        };
        let steps = lead.strides[1..].iter().map(|stride| stride.unsigned_abs());
        let fits_runs = steps.chain([lead.misalignment, walk.sizes[0]]).all(|step| step.is_multiple_of(pack));
        Self { pack, lead, fits_runs, crosses_runs: walk.sizes.len() > 1 && !tiles_are_in_runs && !fits_runs }
    }

    fn loads(&self, array: &Walked) -> Loads {
        if array.bytes == 0 || array.strides[0] != 1 {
            return Loads::Strided;
        }
        let bytes = array.bytes as i64;
        let first = array.misalignment as i64 - self.lead.misalignment as i64 * bytes;
        let drifts = array.strides.iter().zip(&self.lead.strides).map(|(own, lead)| (own - lead) * bytes);
        let alignment = natural_alignment(self.pack * array.bytes);
        if drifts.chain([first]).all(|drift| drift.unsigned_abs().is_multiple_of(alignment)) {
            Loads::Aligned
        } else if alignment == 16 {
            Loads::Shifted
        } else {
            Loads::Strided
        }
    }
}
