//! The one module that calls the CUDA driver.

mod allocation;
mod arguments;
mod context;
mod driver;
mod faults;
mod memory;
mod module;
mod stream;

pub use allocation::Allocation;
pub use arguments::OperatorArgument;
pub use driver::{count, describe, driver_version};
pub use module::{Dimensions, Function};
pub use stream::Stream;
