//! Ranks that cannot all map each other's memory. NCCL carries the bytes, and redop's kernels reduce.
//!
//! The host drives each step and waits for it. So nothing is sent until it is known to be good, and every rank
//! learns of a fault in the same call.

mod arithmetic;
mod job;
mod nccl;
mod peers;
mod pipeline;
mod rank;
mod routes;
mod stages;
mod steps;
mod teams;
#[cfg(test)]
mod tests;
mod wire;

pub use job::Job;
pub use nccl::unique_id;
pub use peers::Peers;
pub use rank::Network;
pub use steps::Crew;
pub use teams::Teams;
