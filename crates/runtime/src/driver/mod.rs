//! Contexts, streams, memory, kernels and graphs. The only code that calls the CUDA driver.

mod block;
mod capture;
mod context;
mod copies;
mod function;
mod later;
mod launch;
mod library;
mod parameters;
mod pinned;
mod room;
mod stacks;
mod staging;
mod stream;
mod stub;

pub use block::{Block, Lender};
pub use capture::{Capture, Uncaptured, is_capturing};
pub use context::{Context, Gpu, Target, describe};
pub use function::{Dimensions, Function, PORTABLE_CLUSTER};
pub use later::drop_pending;
pub use library::{Attempt, Version, driver_version, exclusive, gpu_count, symbol};
pub use parameters::Parameters;
pub use pinned::Pinned;
pub use room::with_room;
pub use stream::{Milestone, Stream, Use};
