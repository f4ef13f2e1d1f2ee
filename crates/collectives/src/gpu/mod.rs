//! Compiling and launching a rank's kernels.

pub mod arguments;
mod rank;
mod solo;
pub mod survey;
pub mod templates;
mod watches;
mod work;

pub use rank::{CollectiveCall, GpuRank, Seat};
pub use solo::{SoloLaunch, SoloRunner};
pub use watches::Watches;
pub use work::{Work, is_dense};
