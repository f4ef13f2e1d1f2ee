//! Chooses an algorithm and a launch shape. It is a pure function of what all ranks agree on.

mod choice;
mod cost;
mod request;
mod shapes;
#[cfg(test)]
mod tests;
mod topology;
mod tuning;

pub use choice::Refusal;
pub use cost::microseconds;
pub use request::{Kind, Request, Traits, end_to_end, even_parts};
pub use shapes::{Plan, Sizes};
pub use topology::{CONTROL_BYTES, MAX_BLOCKS, Place, Topology};
pub use tuning::{Hardware, Link, MAX_THREADS, Tuning};
