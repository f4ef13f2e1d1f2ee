//! A request, checked and with its Rust types erased: what both devices take.

mod checked;
mod form;
mod groups;
mod operator;
mod outputs;
mod places;
mod scan;
mod shape;
mod walk;

pub use checked::{Call, Grouping, Kind, Order, Over, count_segments};
pub use form::{Form, Operands};
pub use groups::{GroupRequest, Grouped, Label, MAX_RANKS, MAX_SORTED, SegmentPlaces, Selection};
pub use operator::{Operator, check_types, only_counts, reads_count, reads_indices, reads_input};
pub use places::Places;
pub use scan::{Along, Scan, ScanRequest};
pub use shape::{Axis, Shape};
pub use walk::{Walk, Walked};
