//! The one module that calls the CUDA driver.

mod allocation;
mod arguments;
mod context;
mod driver;
mod faults;
mod graphs;
mod memory;
mod module;
mod ready;
mod recent;
mod stream;

pub use allocation::Allocation;
pub use arguments::{OperatorArgument, Problem, of_arrays as problem_of_arrays};
pub use context::Context;
pub use driver::{Attempt, count, describe, driver_version, exclusive, symbol};
pub use faults::{Faults, Watch, settle};
pub use graphs::{Uncaptured, is_capturing, keep_alive};
pub use memory::Backing;
pub use module::{Dimensions, Function};
pub use ready::Ready;
pub use stream::Stream;
