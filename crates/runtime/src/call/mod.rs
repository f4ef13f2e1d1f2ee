//! A request, checked and with its Rust types erased: what both devices take.

mod checked;
mod form;
mod operator;
mod outputs;
mod places;
mod scan;
mod shape;
mod walk;

pub use checked::{Call, Grouping, Kind, Order, Over};
pub use form::{Form, Operands};
pub use operator::{Operator, check_types, reads_input};
pub use places::Places;
pub use scan::{Along, Scan, ScanRequest};
pub use shape::{Axis, Shape};
pub use walk::{Walk, Walked};
