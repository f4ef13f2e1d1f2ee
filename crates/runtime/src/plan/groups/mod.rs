//! The calls that grouping and selecting are made of.

mod along;
mod elements;
mod select;
mod steps;
mod tables;
mod work;

pub use work::{GroupKernel, GroupWork, SEARCH_BYTES};
