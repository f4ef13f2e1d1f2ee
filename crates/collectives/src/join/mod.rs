//! Ranks in separate processes: choosing how they communicate, and setting that up.

mod connect;
mod entry;
mod hello;
mod islands;
mod on_cpu;

pub use connect::connect;
pub use hello::{Choice, members};
