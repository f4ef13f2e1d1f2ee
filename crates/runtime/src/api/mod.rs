//! What users call.

mod data;
mod device;
mod groups;
pub mod inspect;
pub mod interop;
pub mod kernel;
mod map;
mod prepared;
mod prepared_map;
mod prepared_scan;
mod reduce;
mod run;
mod scan;
mod streaming;

pub use device::Device;
pub use groups::{Groups, Key};
pub use prepared::{Prepared, PreparedCall};
pub use run::Erased;
pub use streaming::Streaming;
