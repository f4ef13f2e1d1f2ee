//! What a plan is made of.

use std::sync::Arc;

use super::groups::{GroupKernel, GroupWork};
use super::loads::Loads;
use super::map::{MapKernel, MappedWork};
use super::scan::{ScanKernel, ScanWork};
use super::tiles::{TileKernel, TiledWork};
use crate::call::{Grouping, Places, Shape, Walk, Walked};

/// How a reduction will run. It prints as one line, whose wording may change.
#[derive(Clone, Debug)]
pub struct Plan {
    pub(crate) rows: u64,
    pub(crate) length: u64,
    /// They run one after another. The CPU has none.
    pub(crate) steps: Vec<Step>,
    /// Set if the steps reduce each place of an array element by itself, as a row of its own.
    pub(crate) places: Option<Places>,
    /// Set if a value is too large for registers.
    pub(crate) stack: Option<Stack>,
}

/// What the driver reserves for values that are not in registers.
#[derive(Clone, Copy, Debug)]
pub struct Stack {
    /// The largest of an element and an accumulator.
    pub value_bytes: u64,
    /// For all the threads that the GPU can hold.
    pub reserved_bytes: u64,
}

/// One launch.
#[derive(Clone, Debug)]
pub struct Step {
    pub kernel: Specialisation,
    /// With `kernel.columns` above 1, its first kept axis counts groups of columns.
    pub shape: Shape,
    /// In results, from one column of a group to the next.
    pub column_output_stride: i64,
    /// In blocks.
    pub grid: [u64; 2],
    /// In each block.
    pub threads: u64,
    /// The dynamic shared memory of each block.
    pub shared_bytes: u64,
    /// Whether it may start while the kernel before it ends.
    pub starts_early: bool,
    pub work: Work,
    pub scratch: Scratch,
    /// Set if it writes the rows' results to the workspace as well, or reads them there to map.
    pub kept_results: Option<KeptResults>,
    /// A bit for each of the call's inputs that it is not given.
    pub unread_inputs: u16,
}

/// Where a result for each row waits for a second pass.
#[derive(Clone, Copy, Debug)]
pub struct KeptResults {
    /// In results, from the start of the workspace.
    pub start: u64,
    /// Of each.
    pub bytes: u64,
}

/// What is fixed when a kernel is compiled. Lengths are not, so a new shape seldom needs a new kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Specialisation {
    pub strategy: Strategy,
    pub grouping: Grouping,
    pub loads: Loads,
    /// The consecutive elements that a thread takes in at once.
    pub pack: u32,
    /// The packs, or short rows, that a thread loads at once.
    pub unroll: u32,
    /// The neighbouring rows that a thread reduces side by side.
    pub columns: u32,
    /// The length of a row if it is tiny, else 0.
    pub length: u32,
    /// Whether a row has several reduced axes.
    pub has_runs: bool,
    /// Whether short rows lie along one kept axis, so that finding them takes few registers.
    pub in_one_line: bool,
    /// Whether a block's warps keep pace with each other.
    pub in_step: bool,
    /// If not, it leaves partial results in the workspace for the next step.
    pub finishes: bool,
    /// Whether its input is those partial results.
    pub merges: bool,
    /// The levels of the pairwise tree that a thread can hold.
    pub depth: u32,
    /// The most threads in a block, and the fewest such blocks that a multiprocessor must hold.
    pub max_threads: u32,
    pub min_blocks: u32,
    pub tile: TileKernel,
    pub map: MapKernel,
    pub scan: ScanKernel,
    pub group: GroupKernel,
}

/// The kernel templates, named as in `kernels/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Strategy {
    ShortRows,
    ByLanes,
    ByBlocks,
    ShortTiles,
    LongTiles,
    LineTiles,
    LargeRows,
    LargeSegments,
    FewSegments,
    BlockSegments,
    ShortSegments,
    LongSegments,
    ThenMapShortRows,
    ThenMapLongRows,
    Map,
    MapDown,
    MapTransposed,
    ScanRows,
    ScanSegments,
    LabelElements,
    ReduceInTables,
    Partition,
    ReduceSegmentsAlong,
    MergeSegmentsAlong,
    ReduceLargeAlong,
    SelectInShortRows,
    SelectInLongRows,
}

/// How the rows are dealt out to threads. `work.cuh` explains each field.
#[derive(Clone, Debug)]
pub enum Work {
    ShortRows { prefetch_distance: u64 },
    Lanes { lanes: u64, shares: u64, share_length: u64 },
    Blocks { block_length: u64 },
    Tiles(Arc<TiledWork>),
    Map(Arc<MappedWork>),
    Scan(Arc<ScanWork>),
    Groups(GroupWork),
    Large { shares: u64, slots_each: u64 },
    Segments { piece_length: u64, segment_weight: u64, per_warp: u64, queue_capacity: u64 },
}

/// Memory that a stream lends to each of its calls in turn.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scratch {
    /// Zero before a call, and after it.
    pub mailbox_bytes: u64,
    /// Holds anything before a call.
    pub workspace_bytes: u64,
}

impl Strategy {
    /// Whether a whole block works on one row.
    pub fn is_by_blocks(self) -> bool {
        matches!(self, Self::ByBlocks | Self::FewSegments | Self::BlockSegments)
    }

    pub fn scans(self) -> bool {
        matches!(self, Self::ScanRows | Self::ScanSegments)
    }

    /// Whether it reduces nothing.
    pub fn only_maps(self) -> bool {
        matches!(self, Self::Map | Self::MapDown | Self::MapTransposed)
    }
}

impl Step {
    /// The blocks along the grid's second dimension that run together, and can reach each other's shared memory.
    pub fn cluster(&self) -> u64 {
        if self.kernel.map.in_clusters { self.grid[1] } else { 1 }
    }
}

impl Work {
    /// The walk and its lead, if it stores a value for each element.
    pub fn walk(&self) -> Option<(&Walk, &Walked)> {
        match self {
            Self::Map(work) => Some((&work.walk, &work.lead)),
            Self::Scan(work) => Some((&work.walk, &work.lead)),
            _ => None,
        }
    }

    /// The partial results of each row that it leaves, unless it finishes.
    pub fn partial_results(&self) -> u64 {
        match self {
            Self::Lanes { shares, .. } => *shares,
            Self::Tiles(work) => work.partial_results,
            _ => 1,
        }
    }
}

impl Plan {
    /// About how much memory the driver reserves for the threads' stacks while it runs, in bytes. It is 0 unless an
    /// element or the accumulator is too large for registers. The memory is given back when a call next waits for a
    /// GPU that has nothing else to do.
    pub fn stack_bytes(&self) -> u64 {
        self.stack.map_or(0, |stack| stack.reserved_bytes)
    }

    /// The scratch memory that it needs, in bytes. It is bounded by the size of the GPU, unless the reduced axes are
    /// transposed among themselves. It may then be a small part of the input's size. A map that takes a second pass
    /// also keeps a result for each row, and a scan of long rows a partial result for each row of each tile.
    pub fn scratch_bytes(&self) -> u64 {
        let Scratch { mailbox_bytes, workspace_bytes } = self.scratch();
        mailbox_bytes + workspace_bytes
    }

    pub(crate) fn scratch(&self) -> Scratch {
        self.steps.iter().fold(Scratch::default(), |most, step| Scratch {
            mailbox_bytes: most.mailbox_bytes.max(step.scratch.mailbox_bytes),
            workspace_bytes: most.workspace_bytes.max(step.scratch.workspace_bytes),
        })
    }
}
