//! Ranks on GPUs.

mod arguments;
mod mapping;
mod multicast;
mod rank;
pub mod source;
mod status;
mod survey;
mod window;

pub use rank::GpuRank;
pub use status::Status;
pub use survey::survey;
