//! Laying out a block's memory for a scan.

use super::cutting::Route;
use super::work::{Cuts, Regions, ScanKernel};
use crate::array::natural_alignment;
use crate::call::{Call, Grouping};
use crate::plan::loads::Loads;
use crate::plan::map::{Grid, MapKernel};
use crate::plan::planner::{Planner, floor_power};

/// The bytes across all the banks of shared memory.
const BANKS_BYTES: u64 = 128;

impl Planner<'_> {
    /// The packs that fill and drain the image.
    pub(super) fn scan_grid(&self, call: &Call, route: &Route, cuts: &Cuts, kernel: &ScanKernel) -> Grid {
        let Route { walk, fills_down, drains_down, .. } = route;
        let pack = self.map_pack(walk).min(floor_power(self.tuning.scan.pack_bytes / kernel.slot_bytes));
        let is_in_runs = cuts.inner == 1 && cuts.slabs_each == 1 && call.length == walk.sizes[0];
        let grid = Grid::new(walk, pack, is_in_runs);
        let splits_packs = kernel.has_windows && !(grid.fits_runs && cuts.columns >= pack);
        if kernel.in_scratch || splits_packs || *fills_down || *drains_down {
            return Grid::new(walk, 1, is_in_runs);
        }
        grid
    }

    /// The consecutive elements that a thread scans at once.
    pub(super) fn scan_pack(&self, call: &Call, cuts: &Cuts, in_scratch: bool) -> u64 {
        let tuning = &self.tuning.scan;
        match self.grouping {
            Grouping::Pairwise => cuts.chunk,
            _ if in_scratch => 1,
            _ => {
                let fitting = tuning.pack_bytes / self.slot_bytes().max(self.acc_bytes());
                floor_power(fitting.min(call.length)).min(tuning.max_pack).min(cuts.chunk)
            }
        }
    }

    /// Chooses how the image is read, written and padded.
    pub(super) fn with_image(
        &self,
        call: &Call,
        (route, cuts, grid): (&Route, &Cuts, &Grid),
        map: &MapKernel,
        kernel: ScanKernel,
    ) -> ScanKernel {
        let (slot, pack) = (kernel.slot_bytes, grid.pack);
        let are_multiples =
            |lengths: &[u64], unit: u64| lengths.iter().all(|length| length.is_multiple_of(unit));
        // A tile starts after some whole tiles, and before that some whole slabs. A reversed row's last one is short.
        let rows_matter = cuts.slabs > cuts.slabs_each || (kernel.scan.is_reversed && cuts.per_row > 1);
        let starts = [
            if rows_matter { cuts.slabs_each * call.length * cuts.inner } else { 0 },
            if cuts.per_row > 1 { cuts.length * cuts.inner } else { 0 },
            grid.lead.misalignment,
        ];
        let has_aligned_packs = pack > 1
            && slot.is_power_of_two()
            && call.offsets().is_none()
            && (grid.fits_runs || grid.lead.strides == route.walk.flat_strides())
            && are_multiples(&starts, pack);
        let scanned = self.scan_pack(call, cuts, kernel.in_scratch);
        let chunks_follow_rows = cuts.slabs_each > 1 || kernel.scan.is_reversed;
        let has_aligned_chunks = slot.is_power_of_two()
            && call.offsets().is_none()
            && !kernel.in_scratch
            && !kernel.has_columns
            && scanned * slot <= BANKS_BYTES
            && (!chunks_follow_rows || call.length.is_multiple_of(scanned));

        let lies_across_banks =
            cuts.columns * slot >= BANKS_BYTES && !(kernel.fills_down || kernel.drains_down);
        let has_odd_rows = kernel.has_short_rows && !kernel.has_columns && call.length % 2 == 1;
        let gap = match () {
            _ if kernel.in_scratch || lies_across_banks || has_odd_rows => 0,
            _ if has_aligned_packs => 16,
            _ => natural_alignment(slot).max(4),
        };
        // Neighbouring threads are a chunk apart, or a line in a transposed window.
        let apart = if kernel.has_windows { cuts.columns } else { cuts.chunk };
        let period = floor_power(BANKS_BYTES / slot).max(floor_power(apart)).min(self.tuning.scan.threads);
        let gait = map.gaits[0];
        let is_like_slots = call.inputs.len() == 1 && u64::from(gait.bytes) == slot && pack * slot == 16;
        ScanKernel {
            has_aligned_packs,
            has_aligned_chunks,
            copies_words: has_aligned_packs
                && is_like_slots
                && gait.loads == Loads::Aligned
                && (gait.is_flat || !grid.crosses_runs),
            period: if gap == 0 { 1 } else { period },
            gap,
            ..kernel
        }
    }

    pub(super) fn scan_regions(&self, call: &Call, cuts: &Cuts, kernel: &ScanKernel) -> Regions {
        let (acc, has_segments) = (self.acc_bytes(), call.offsets().is_some());
        let most = if has_segments { 2 } else { 1 } * cuts.slabs_each * cuts.columns;
        let slots = most * cuts.length;
        let seats = if kernel.has_short_rows { 0 } else { most * cuts.chunks() };
        // A look-back has the totals before a tile in its group, and a subtree for each bit of its number.
        let line_bytes = if cuts.per_row > 1 { cuts.columns * acc } else { 0 };
        let head_words = if has_segments { slots.div_ceil(32) + 2 } else { 0 };
        let mut end = 0;
        let mut after = |bytes: u64| {
            end += bytes.next_multiple_of(16);
            end
        };
        Regions {
            totals: after(slots * kernel.slot_bytes + slots / kernel.period * kernel.gap),
            numbers: after(seats * acc),
            near: after(seats * 2),
            list: after((cuts.group - 1) * line_bytes),
            heads: after(u64::from(cuts.per_row.ilog2()) * line_bytes),
            summary: after(head_words * 4),
            end: after(head_words.div_ceil(32) * 4),
        }
    }
}
