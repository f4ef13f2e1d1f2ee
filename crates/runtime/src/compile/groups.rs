//! The constants and arguments of the kernels that group and select. `group_work.cuh` explains the fields.

use super::arguments::Divisor;
use crate::call::{self, Shape};
use crate::driver::Parameters;
use crate::kernel_struct;
use crate::plan::{GroupKernel, GroupWork, SEARCH_BYTES};

kernel_struct! {
    struct LabelsWork {
        groups: u64,
    }

    struct TablesWork {
        groups: u32,
        only_merges: u32,
        shares: u64,
        warp_span: u64,
        partials: u64,
        counts: u64,
    }

    struct PartitionWork {
        launch: u64,
        shares: u64,
        tiles_log2: u64,
        kept: u64,
        totals: u64,
        counts: u64,
        in_share: u64,
    }

    struct SegmentPlaces {
        segments: u64,
        rows: Divisor,
        inner: Divisor,
        first_output: i64,
    }

    struct AlongWork {
        places: SegmentPlaces,
        only_prepares: u32,
        lanes: u32,
        tile_log2: u32,
        part_log2: u32,
        piece_log2: u32,
        checkers: u32,
        verdicts: u64,
        owners: u64,
        parts: u64,
        partials: u64,
    }

    struct LargeAlongWork {
        places: SegmentPlaces,
        shares: u64,
        slots_each: u64,
        slots: u64,
        arrivals: u64,
    }

    struct SelectWork {
        results: u32,
        word_bits: u32,
        index_bits: u32,
        capacity: u32,
        rows_each: u32,
        shares: u32,
        digit_bits: u32,
        counters: u32,
        passes: u32,
        first_pass: u32,
        end_pass: u32,
        mailbox: u64,
        searches: u64,
        candidates: u64,
    }
}

/// C++ that checks the layouts of these.
pub fn assertions() -> String {
    let structs = [
        LabelsWork::assertions,
        TablesWork::assertions,
        PartitionWork::assertions,
        SegmentPlaces::assertions,
        AlongWork::assertions,
        LargeAlongWork::assertions,
        SelectWork::assertions,
    ];
    structs.map(|assertions| assertions()).concat()
}

/// Adds it as the next parameter, for a step of this shape. The other two are addresses of scratch memory.
pub fn push_group_work<'a>(
    parameters: &'a mut Parameters,
    (work, shape): (GroupWork, &Shape),
    mailbox: u64,
    workspace: u64,
) -> &'a mut Parameters {
    let of_places = |call::SegmentPlaces { segments, inner }| SegmentPlaces {
        segments,
        rows: Divisor::new(shape.rows()),
        inner: Divisor::new(inner),
        first_output: shape.first_output,
    };
    match work {
        GroupWork::Labels { groups } => parameters.push(&LabelsWork { groups: groups.into() }),
        GroupWork::Tables { groups, only_merges, shares, warp_span, counts } => {
            parameters.push(&TablesWork {
                groups,
                only_merges: only_merges.into(),
                shares,
                warp_span,
                partials: workspace,
                counts: workspace + counts,
            })
        }
        GroupWork::Partition { launch, shares, tiles_each, kept, counts, in_share } => {
            parameters.push(&PartitionWork {
                launch,
                shares,
                tiles_log2: tiles_each.ilog2().into(),
                kept,
                totals: workspace,
                counts: workspace + counts,
                in_share: workspace + in_share,
            })
        }
        GroupWork::Along(work) => parameters.push(&AlongWork {
            places: of_places(work.places),
            only_prepares: work.only_prepares.into(),
            lanes: work.lanes as u32,
            tile_log2: work.tile.ilog2(),
            part_log2: work.part.ilog2(),
            piece_log2: work.piece.ilog2(),
            checkers: work.checkers as u32,
            verdicts: workspace,
            owners: workspace + work.owners,
            parts: workspace + work.parts,
            partials: workspace + work.partials,
        }),
        GroupWork::LargeAlong { places, shares, slots_each } => parameters.push(&LargeAlongWork {
            places: of_places(places),
            shares,
            slots_each,
            slots: workspace,
            arrivals: mailbox,
        }),
        GroupWork::Select(work) => parameters.push(&SelectWork {
            results: work.results as u32,
            word_bits: work.word_bits,
            index_bits: work.index_bits,
            capacity: work.capacity as u32,
            rows_each: work.rows_each as u32,
            shares: work.shares as u32,
            digit_bits: work.digit_bits,
            counters: work.counters as u32,
            passes: work.passes,
            first_pass: work.first_pass,
            end_pass: work.end_pass,
            mailbox,
            searches: workspace,
            candidates: workspace + work.candidates,
        }),
    }
}

impl GroupKernel {
    /// Whether it takes a list of positions, after the offsets.
    pub fn gathers(self) -> bool {
        matches!(self, Self::Along { gathers: true, .. })
    }

    /// The declarations in `struct Config`.
    pub(super) fn config(self) -> Vec<String> {
        let constants = match self {
            Self::Plain => Vec::new(),
            Self::Tables { sharing, slot_bytes, keeps_counts, label_bits } => vec![
                format!("Sharing sharing = Sharing::{sharing:?}"),
                format!("u32 slot_bytes = {slot_bytes}, label_bits = {label_bits}"),
                format!("bool keeps_counts = {keeps_counts}"),
            ],
            Self::Partition { elements_each, shared_bytes } => {
                vec![format!("u32 elements_each = {elements_each}, shared_bytes = {shared_bytes}")]
            }
            Self::Along { gathers, reads_positions } => {
                vec![format!("bool gathers = {gathers}, reads_positions = {reads_positions}")]
            }
            Self::Separate => vec!["bool has_separate_segments = true".into()],
            Self::Select { is_top_k, sorts, max_targets, .. } => vec![
                format!("bool is_top_k = {is_top_k}, sorts = {sorts}"),
                format!("u32 max_targets = {max_targets}, search_bytes = {SEARCH_BYTES}"),
            ],
        };
        let word = match self {
            Self::Select { word_bytes, .. } => Some(format!("using Word = u{};", 8 * word_bytes)),
            _ => None,
        };
        constants.iter().map(|constant| format!("static constexpr {constant};")).chain(word).collect()
    }
}
