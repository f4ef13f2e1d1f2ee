//! Collectives on either device. On a GPU all ranks share it.

mod algorithms;
mod faults;
mod graphs;
mod known_faults;
mod layouts;
mod multicast;
mod ranks;
mod sharded;
mod soak;
mod split;
