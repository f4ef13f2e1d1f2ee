//! The calls that grouping and selecting are made of, apart from those with segments.

mod elements;
mod select;
mod sort;
mod tables;

pub use elements::Elements;
pub use select::select;
pub use sort::{label, partition};
pub use tables::in_tables;
