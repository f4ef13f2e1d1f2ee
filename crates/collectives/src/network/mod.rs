//! Ranks that cannot all map each other's memory. NCCL carries the bytes, and redop's kernels reduce.
//!
//! A call is queued whole, with no word from the peers, so its transfers depend only on what its fingerprint covers.
//! In the stream it opens with a *vote*, in which each rank gives all the others its fingerprint, or its fault. If
//! something could spoil the bytes after that, a second vote closes it. A vote that fails sets the rank's status, so
//! that its merges do nothing and its outputs cannot be read, and NCCL is then aborted.

mod arithmetic;
mod job;
mod line;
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
mod vote;
mod wire;
mod workshop;

pub use job::Job;
pub use nccl::unique_id;
pub use peers::Peers;
pub use rank::Network;
pub use teams::Teams;
pub use workshop::Crew;
