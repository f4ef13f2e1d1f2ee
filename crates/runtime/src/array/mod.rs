//! Buffers, views of them, and what a call can read and write.

mod access;
mod allocation;
mod buffer;
mod faults;
mod in_place;
mod input;
mod integers;
mod layout;
mod memory;
#[cfg(feature = "ndarray")]
mod ndarray_views;
mod output;
mod piece;
mod tables;
mod transfers;
mod view;
mod view_mut;

pub use access::{Access, Mode, Ordered, in_order};
pub use allocation::Allocation;
pub use buffer::Buffer;
pub use faults::{Faults, Tally, Watch};
pub use in_place::{InPlace, in_place_outputs, in_place_parts};
pub use input::{Again, Input, InputPart, InputParts, Single, input_parts, shape_of};
pub use integers::{Integer, IntegerType};
pub use layout::{Layout, natural_alignment};
pub use memory::{Memory, host_vec};
pub use output::{Accumulate, Discard, Narrow, Output, mapped_parts, output_parts, results_and_mapped_parts};
pub use piece::{OutputPart, OutputParts, Piece, Store, split_outputs};
pub use tables::check_no_table;
pub use view::View;
pub use view_mut::ViewMut;
