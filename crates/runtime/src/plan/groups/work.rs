//! What their steps are made of. `group_work.cuh` explains the fields.

use crate::call::{MAX_RANKS, SegmentPlaces};

/// A block that partitions has a thread for each digit.
pub const PARTITION_THREADS: u64 = 256;
/// Room for any `Search` of `select.cuh`.
pub const SEARCH_BYTES: u64 = 20 * MAX_RANKS as u64 + 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sharing {
    Thread,
    Warp,
    Block,
    Counts,
}

/// What is fixed when such a kernel is compiled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum GroupKernel {
    #[default]
    Plain,
    Tables {
        sharing: Sharing,
        slot_bytes: u64,
        keeps_counts: bool,
        label_bits: u32,
    },
    Partition {
        elements_each: u64,
        shared_bytes: u64,
    },
    Along {
        gathers: bool,
        reads_positions: bool,
    },
    /// For the kernels of plain segments, if each is an array of its own.
    Separate,
    Select {
        word_bytes: u64,
        is_top_k: bool,
        sorts: bool,
        max_targets: u64,
    },
}

/// A place in scratch memory is in bytes from the start of the workspace.
#[derive(Clone, Copy, Debug)]
pub enum GroupWork {
    Labels { groups: u32 },
    Tables { groups: u32, only_merges: bool, shares: u64, warp_span: u64, counts: u64 },
    Partition { launch: u64, shares: u64, tiles_each: u64, kept: u64, counts: u64, in_share: u64 },
    Along(AlongWork),
    LargeAlong { places: SegmentPlaces, shares: u64, slots_each: u64 },
    Select(SelectWork),
}

#[derive(Clone, Copy, Debug)]
pub struct AlongWork {
    pub places: SegmentPlaces,
    pub only_prepares: bool,
    pub lanes: u64,
    pub tile: u64,
    pub part: u64,
    pub piece: u64,
    pub checkers: u64,
    pub owners: u64,
    pub parts: u64,
    pub partials: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct SelectWork {
    pub results: u64,
    pub word_bits: u32,
    pub index_bits: u32,
    pub capacity: u64,
    pub rows_each: u64,
    pub shares: u64,
    pub digit_bits: u32,
    pub counters: u64,
    pub passes: u32,
    pub first_pass: u32,
    pub end_pass: u32,
    pub candidates: u64,
}
