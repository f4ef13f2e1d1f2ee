//! Scans. A block holds a tile on chip, so memory is read once and written once.

mod cutting;
mod memory;
mod steps;
mod work;

pub use work::{COUNTER_BYTES, ScanKernel, ScanWork, TILE_START_BYTES};
