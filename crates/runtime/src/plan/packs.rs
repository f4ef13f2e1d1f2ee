//! How a thread loads consecutive elements of a row.

use super::{Grouping, Loads, Planner, Shape, WARP, Weight, floor_power};

/// `fold` is instantiated up to here.
pub const MAX_PACK: u64 = 64;

#[derive(Clone, Copy)]
pub struct Packs {
    pub loads: Loads,
    pub pack: u64,
    pub unroll: u64,
}

/// The largest power of two, up to 16, that divides `bytes`.
pub fn natural_alignment(bytes: u64) -> u64 {
    1 << (bytes | 16).trailing_zeros()
}

impl Planner<'_> {
    fn uses_fold(&self) -> bool {
        self.operator.has_fold && !self.merges && self.grouping != Grouping::Pairwise
    }

    /// Without a `fold`, each element of a pack costs a copy of `combine`, which for a large accumulator is
    /// a lot of code.
    pub(super) fn longest_pack(&self) -> u64 {
        if self.uses_fold() { MAX_PACK } else { floor_power(512 / self.acc_bytes()).min(MAX_PACK) }
    }

    /// The fewest items that fill whole 16-byte words in every input, if rows can be loaded that way.
    pub(super) fn least_wide_pack(&self, shape: &Shape, columns: u64) -> Option<u64> {
        let pack = shape.bytes.iter().map(|bytes| 16 / natural_alignment(bytes * columns)).max()?;
        let run = &shape.reduced[0];
        let fits = pack <= self.longest_pack() && pack * columns * shape.item_bytes() <= 256;
        (fits && shape.steps_by(run, columns) && (shape.reduced.len() == 1 || pack <= run.size))
            .then_some(pack)
    }

    pub(super) fn wide_loads(&self, shape: &Shape, columns: u64, pack: u64) -> Loads {
        let never_straddles = shape.reduced.len() == 1 || shape.reduced[0].size.is_multiple_of(pack);
        let aligned = shape.runs_are_aligned(usize::from(columns > 1), |_| 16);
        if aligned && never_straddles { Loads::Aligned } else { Loads::Shifted }
    }

    /// For rows of several packs. A `team` of more than a warp can take a row's first elements singly.
    pub(super) fn packs(&self, shape: &Shape, columns: u64, team: u64) -> Packs {
        let (tuning, item) = (self.tuning, shape.item_bytes() * columns);
        let is_free = self.grouping == Grouping::Any;
        // A narrow team with short packs would use little of each cache line that a load touches.
        let is_light = self.weight() == Weight::Light && team >= tuning.least_lanes;
        let in_flight = if is_light { tuning.light_bytes_in_flight } else { tuning.heavy_bytes_in_flight };
        // Half as many threads must each load twice as much.
        let in_flight = in_flight
            << u32::from(columns > 1 && self.threads_per_multiprocessor(columns) < tuning.resident_threads);
        let unroll = |bytes: u64, most| if is_free { (in_flight / bytes).clamp(1, most) } else { 1 };
        let is_plain =
            shape.bytes.len() == 1 && shape.reduced.len() == 1 && columns == 1 && 16u64.is_multiple_of(item);
        let is_peeled = team > WARP && is_free && is_plain;
        let is_usual =
            is_peeled || (shape.reduced.len() == 1 && self.wide_loads(shape, columns, 1) == Loads::Aligned);
        let Some(least) = self.least_wide_pack(shape, columns).filter(|_| is_usual || !self.is_small) else {
            // Short packs keep neighbouring lanes close in memory.
            let pack = floor_power(if is_free { 16 } else { 32 } / item)
                .min(4 << u64::from(!is_free))
                .min(self.longest_pack());
            return Packs { loads: Loads::Strided, pack, unroll: unroll(pack * item, 4) };
        };
        let longest = if shape.reduced.len() > 1 { floor_power(shape.reduced[0].size) } else { MAX_PACK };
        // More than 32 small elements, once widened, would not fit in registers.
        let pack_of =
            |bytes: u64| floor_power(bytes / item).min(longest.min(32)).min(self.longest_pack()).max(least);
        let preferred = pack_of(if is_light { tuning.light_pack_bytes } else { tuning.heavy_pack_bytes });

        let (loads, pack) = match self.wide_loads(shape, columns, preferred) {
            _ if is_peeled => (Loads::Peeled, preferred),
            // Shifting loads one word more than it uses, which long packs make up for.
            Loads::Shifted => (Loads::Shifted, pack_of(tuning.heavy_pack_bytes)),
            aligned => (aligned, preferred),
        };
        let cost = if loads == Loads::Shifted { 2 } else { 1 };
        Packs {
            loads,
            pack,
            unroll: unroll(cost * pack * item, (self.longest_pack() * 2 / pack).clamp(1, 8)),
        }
    }
}
