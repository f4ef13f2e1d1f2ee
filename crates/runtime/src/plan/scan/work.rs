//! What the kernels that scan are compiled for and given. `work.cuh` explains the fields.

use redop::__private::CarryLayout;

use crate::array::IntegerType;
use crate::call::{Scan, Walk, Walked};

/// The size of a `TileStart`.
pub const TILE_START_BYTES: u64 = 24;
/// What each counter takes of the mailbox. Polls and atomics are slower if they share a line.
pub const COUNTER_BYTES: u64 = 128;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ScanKernel {
    pub scan: Scan,
    pub offset_type: Option<IntegerType>,
    pub carry: Option<CarryLayout>,
    pub takes_carries: bool,
    /// Whether it stores any prefixes.
    pub has_outputs: bool,
    /// Whether each row is one chunk.
    pub has_short_rows: bool,
    /// Whether a tile's rows interleave.
    pub has_columns: bool,
    /// Whether it has only some of the columns.
    pub has_windows: bool,
    /// Whether the inputs, or the outputs, are transposed in such a window.
    pub fills_down: bool,
    pub drains_down: bool,
    /// Whether the image is in scratch memory, since shared memory has no room for it.
    pub in_scratch: bool,
    /// Whether the packs that are loaded and stored are whole words of the image.
    pub has_aligned_packs: bool,
    /// Whether those that are scanned lie between two gaps.
    pub has_aligned_chunks: bool,
    /// Whether the input's words go to the image as they are.
    pub copies_words: bool,
    pub slot_bytes: u64,
    /// The image has a gap of `gap` bytes after each `period` slots.
    pub period: u64,
    pub gap: u64,
}

#[derive(Clone, Debug)]
pub struct ScanWork {
    pub walk: Walk,
    /// As in `MappedWork`.
    pub lead: Walked,
    pub cuts: Cuts,
    pub regions: Regions,
    /// The tiles that each block takes.
    pub turns: u64,
    pub prefetching_blocks: u64,
    pub draws_tickets: bool,
    /// Whether the posted words are in the mailbox, after two counters, and the last tile clears them.
    pub cleans_up: bool,
    /// If not, the workspace starts with them.
    pub posted_words: u64,
    /// Where it has the tiles' starts, and the blocks' memory.
    pub starts: u64,
    pub scratch: u64,
    pub only_prepares: bool,
}

/// How the walk is cut into tiles, and those into chunks.
#[derive(Clone, Copy, Debug)]
pub struct Cuts {
    /// The walk is this many slabs, whose lines have `inner` columns.
    pub slabs: u64,
    pub inner: u64,
    /// A tile has this many slabs, lines of each, and columns.
    pub slabs_each: u64,
    pub length: u64,
    pub columns: u64,
    /// The tiles across a slab, and along it.
    pub windows: u64,
    pub per_row: u64,
    /// The elements of a whole chunk.
    pub chunk: u64,
    /// The tiles in a group of the look-back.
    pub group: u64,
}

/// Where things are in a block's memory, in bytes. The image comes first.
#[derive(Clone, Copy, Debug)]
pub struct Regions {
    pub totals: u64,
    pub numbers: u64,
    pub near: u64,
    pub list: u64,
    pub heads: u64,
    pub summary: u64,
    pub end: u64,
}

impl Cuts {
    pub fn tiles(&self) -> u64 {
        self.slabs.div_ceil(self.slabs_each) * self.per_row * self.windows
    }

    /// In one row's part of a tile.
    pub fn chunks(&self) -> u64 {
        self.length.div_ceil(self.chunk)
    }
}
