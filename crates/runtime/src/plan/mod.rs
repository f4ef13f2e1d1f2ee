//! Turns a call into a list of steps, each a kernel and its launch. Planning is a pure function of the call and the
//! kind of GPU.

mod blocks;
mod choose;
mod columns;
mod display;
mod groups;
mod lanes;
mod large;
mod loads;
mod map;
mod packs;
mod planner;
mod rows;
mod scan;
mod segments;
mod short_rows;
mod steps;
#[cfg(test)]
mod tests;
mod tiles;
mod tuning;

pub use groups::{GroupKernel, GroupWork, SEARCH_BYTES};
pub use loads::Loads;
pub use map::{Gait, MapKernel};
pub use scan::{COUNTER_BYTES, ScanKernel, ScanWork, TILE_START_BYTES};
pub use segments::{PIECE_BYTES, QUEUE_COUNTS_BYTES};
pub use steps::{Plan, Specialisation, Step, Strategy, Work};
pub use tiles::{MAX_TILED_INPUTS, TILE_RANK, TiledWork};
pub use tuning::{Scale, Tuning};
