//! Choosing how a thread loads consecutive elements of a row.

use super::loads::Loads;
use super::planner::{Packs, Planner, WARP, Weight, floor_power};
use crate::array::natural_alignment;
use crate::call::{Grouping, Shape};

/// `fold` is instantiated up to here.
pub const MAX_PACK: u64 = 64;

impl Planner<'_> {
    /// Without a `fold`, each element of a pack costs a copy of `combine`, which for a large accumulator is
    /// a lot of code.
    pub(super) fn longest_pack(&self) -> u64 {
        if self.operator.has_fold && !self.merges && self.grouping != Grouping::Pairwise {
            return MAX_PACK;
        }
        floor_power(self.tuning.lifted_pack_bytes / self.acc_bytes()).min(MAX_PACK)
    }

    /// The fewest items that fill whole 16-byte words in every input, if rows can be loaded that way.
    pub(super) fn least_wide_pack(&self, shape: &Shape, columns: u64) -> Option<u64> {
        let pack = shape.inputs.iter().map(|input| 16 / natural_alignment(input.bytes * columns)).max()?;
        let fits_registers =
            pack <= self.longest_pack() && pack * columns * shape.item_bytes() <= self.tuning.max_pack_bytes;
        let fits_run = !shape.has_runs() || pack <= shape.reduced[0].size;
        (fits_registers && fits_run && shape.has_dense_runs(columns)).then_some(pack)
    }

    pub(super) fn wide_loads(&self, shape: &Shape, columns: u64, pack: u64) -> Loads {
        let never_straddles = !shape.has_runs() || shape.reduced[0].size.is_multiple_of(pack);
        let is_aligned = shape.runs_are_aligned(usize::from(columns > 1), |_| 16);
        if is_aligned && never_straddles { Loads::Aligned } else { Loads::Shifted }
    }

    /// For rows of several packs, each reduced by a `team` of threads.
    pub(super) fn packs(&self, shape: &Shape, columns: u64, team: u64) -> Packs {
        let tuning = self.tuning;
        let item_bytes = shape.item_bytes() * columns;
        // A narrow team with short packs would use little of each cache line that a load touches.
        let is_light = self.weight() == Weight::Light && team >= tuning.least_lanes;
        let unroll = |pack_bytes: u64, most: u64| {
            (self.bytes_in_flight(is_light, columns) / pack_bytes).clamp(1, most)
        };

        // A team of more than a warp can take a row's first elements singly.
        let is_plain =
            shape.inputs.len() == 1 && !shape.has_runs() && columns == 1 && 16u64.is_multiple_of(item_bytes);
        let is_peeled = team > WARP && self.is_free() && is_plain;
        let is_usual =
            is_peeled || (!shape.has_runs() && self.wide_loads(shape, columns, 1) == Loads::Aligned);
        let Some(least) = self.least_wide_pack(shape, columns).filter(|_| is_usual || !self.is_small) else {
            let pack = self.strided_pack(item_bytes);
            return Packs {
                loads: Loads::Strided,
                pack,
                unroll: unroll(pack * item_bytes, tuning.max_strided_unroll),
            };
        };

        let longest_in_run = if shape.has_runs() { floor_power(shape.reduced[0].size) } else { MAX_PACK };
        let longest = longest_in_run.min(tuning.max_wide_pack).min(self.longest_pack());
        let pack_of = |bytes: u64| floor_power(bytes / item_bytes).min(longest).max(least);
        let preferred = pack_of(match () {
            _ if is_light => tuning.light_pack_bytes,
            _ if self.is_free() => tuning.heavy_pack_bytes,
            _ => tuning.ordered_pack_bytes,
        });
        let loads = if is_peeled { Loads::Peeled } else { self.wide_loads(shape, columns, preferred) };
        // Shifting loads one word more than it uses, which long packs make up for, and it holds each pack twice.
        let (pack, copies) =
            if loads == Loads::Shifted { (pack_of(tuning.heavy_pack_bytes), 2) } else { (preferred, 1) };
        let most = (2 * self.longest_pack() / pack).clamp(1, tuning.max_unroll);
        Packs { loads, pack, unroll: unroll(copies * pack * item_bytes, most) }
    }

    /// Short packs keep neighbouring lanes close in memory. Lanes that keep their order meet after each pack, so
    /// theirs are twice as long.
    fn strided_pack(&self, item_bytes: u64) -> u64 {
        let stretch = if self.is_free() { 1 } else { 2 };
        let pack = floor_power(stretch * self.tuning.light_pack_bytes / item_bytes);
        pack.min(stretch * self.tuning.max_strided_pack).min(self.longest_pack())
    }

    /// What a thread loads before it uses any of it. Lanes that keep their order never load more than one pack.
    fn bytes_in_flight(&self, is_light: bool, columns: u64) -> u64 {
        if !self.is_free() {
            return 0;
        }
        let bytes =
            if is_light { self.tuning.light_bytes_in_flight } else { self.tuning.heavy_bytes_in_flight };
        // Half as many threads must each load twice as much.
        if columns > 1 && self.is_bulky(columns) { 2 * bytes } else { bytes }
    }
}
