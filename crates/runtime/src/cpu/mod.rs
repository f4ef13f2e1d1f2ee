//! The CPU device.

mod across;
mod along;
mod code;
mod copies;
mod groups;
mod leaf;
mod map;
mod rows;
mod run;
mod scan;
mod scan_leaf;
mod side_by_side;
mod stack;
mod store;
mod table_leaf;
mod tree;

pub use code::{Code, catching};
pub use rows::gather_all;
pub use run::run;
pub use store::store;
