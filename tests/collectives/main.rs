//! Collectives on either device. On a GPU all ranks share it, unless a module's name says otherwise.

mod algorithms;
mod checks;
mod definition;
mod faults;
mod graphs;
mod known_faults;
mod layouts;
mod moves;
mod multicast;
mod operands;
mod ranks;
mod several_gpus;
mod sharded;
mod soak;
mod split;
mod stand_in;
