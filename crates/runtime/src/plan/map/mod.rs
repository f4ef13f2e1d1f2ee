//! Calls that map each element: in the same kernel as their reduction if a row fits on chip, and otherwise in one of
//! their own.

mod gaits;
mod on_chip;
mod passes;
mod streamed;
mod transposing;
mod work;

pub use gaits::Grid;
pub use work::{Gait, MapKernel, MappedWork};
