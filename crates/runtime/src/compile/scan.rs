//! What a kernel that scans is told: its constants, and `ScanWork` in `work.cuh`.

use redop::__private::CarryLayout;

use super::arguments::{Divisor, SmallDivisor};
use crate::array::IntegerType;
use crate::driver::Parameters;
use crate::kernel_struct;
use crate::plan::{self, COUNTER_BYTES, ScanKernel, TILE_START_BYTES};

kernel_struct! {
    struct ScanWork {
        tiles: u64,
        turns: u64,
        slabs: u64,
        inner: u64,
        windows: Divisor,
        per_row: Divisor,
        length: SmallDivisor,
        columns: SmallDivisor,
        chunks: SmallDivisor,
        slabs_each: u32,
        chunk: u32,
        group: u32,
        only_prepares: u32,
        prefetching_blocks: u32,
        totals: u32,
        numbers: u32,
        near: u32,
        list: u32,
        heads: u32,
        summary: u32,
        block_bytes: u64,
        tickets: u64,
        posted: u64,
        finished: u64,
        posted_words: u64,
        starts: u64,
        scratch: u64,
    }
}

/// C++ that checks the layouts.
pub fn assertions() -> String {
    ScanWork::assertions() + &format!("static_assert(sizeof(TileStart) == {TILE_START_BYTES});\n")
}

/// Adds it as the next parameter. The other two are addresses of scratch memory.
pub fn push_scan_work<'p>(
    parameters: &'p mut Parameters,
    work @ plan::ScanWork { cuts, regions, .. }: &plan::ScanWork,
    mailbox: u64,
    workspace: u64,
) -> &'p mut Parameters {
    parameters.push(&ScanWork {
        tiles: cuts.tiles(),
        turns: work.turns,
        slabs: cuts.slabs,
        inner: cuts.inner,
        windows: Divisor::new(cuts.windows),
        per_row: Divisor::new(cuts.per_row),
        length: SmallDivisor::new(cuts.length),
        columns: SmallDivisor::new(cuts.columns),
        chunks: SmallDivisor::new(cuts.chunks()),
        slabs_each: cuts.slabs_each as u32,
        chunk: cuts.chunk as u32,
        group: cuts.group as u32,
        only_prepares: work.only_prepares.into(),
        prefetching_blocks: work.prefetching_blocks as u32,
        totals: regions.totals as u32,
        numbers: regions.numbers as u32,
        near: regions.near as u32,
        list: regions.list as u32,
        heads: regions.heads as u32,
        summary: regions.summary as u32,
        block_bytes: regions.end,
        tickets: if work.draws_tickets { mailbox } else { 0 },
        posted: if work.cleans_up { mailbox + 2 * COUNTER_BYTES } else { workspace },
        finished: if work.cleans_up { mailbox + COUNTER_BYTES } else { 0 },
        posted_words: work.posted_words,
        starts: workspace + work.starts,
        scratch: workspace + work.scratch,
    })
}

impl ScanKernel {
    /// Its declarations in `struct Config`.
    pub(super) fn config(&self) -> Vec<String> {
        let Self { slot_bytes, period, gap, .. } = self;
        let CarryLayout { bytes, acc_offset, acc_bytes, count_offset } = self.carry.unwrap_or_default();
        let flags = [
            ("is_exclusive", self.scan.is_exclusive),
            ("is_reversed", self.scan.is_reversed),
            ("takes_carries", self.takes_carries),
            ("has_short_rows", self.has_short_rows),
            ("has_columns", self.has_columns),
            ("has_windows", self.has_windows),
            ("fills_down", self.fills_down),
            ("drains_down", self.drains_down),
            ("in_scratch", self.in_scratch),
            ("has_aligned_packs", self.has_aligned_packs),
            ("has_aligned_chunks", self.has_aligned_chunks),
            ("copies_words", self.copies_words),
        ];
        let mut lines =
            Vec::from(flags.map(|(name, value)| format!("static constexpr bool {name} = {value};")));
        lines
            .push(format!("static constexpr u32 slot_bytes = {slot_bytes}, period = {period}, gap = {gap};"));
        lines.push(match self.offset_type {
            Some(IntegerType { bytes, is_signed }) => {
                format!("using Offset = {}{};", if is_signed { 'i' } else { 'u' }, 8 * bytes)
            }
            None => format!(
                "static constexpr u32 carry_bytes = {bytes}, carry_acc = {acc_offset}, acc_bytes = {acc_bytes}, \
                 carry_count = {count_offset};"
            ),
        });
        lines.extend((!self.has_outputs).then(|| "using Mapped = List<>;".into()));
        lines
    }
}
