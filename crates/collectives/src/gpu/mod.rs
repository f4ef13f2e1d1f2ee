//! Ranks on GPUs.

mod arguments;
pub mod ipc;
mod kernels;
mod mapping;
mod messenger;
mod multicast;
mod rank;
pub mod source;
mod status;
pub mod survey;
mod window;

pub use kernels::Kernels;
pub use messenger::Messenger;
pub use rank::GpuRank;
pub use status::Status;
pub use window::{Team, Window};
