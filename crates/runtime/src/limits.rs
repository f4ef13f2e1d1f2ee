//! The sizes past which a call is refused.

/// The most dimensions that a view can have.
pub const MAX_DIMENSIONS: usize = 8;
/// The most elements that a view can have, counting those that a zero stride repeats.
pub const MAX_ELEMENTS: u64 = 1 << 48;
/// The most bytes in an element, an accumulator or a result.
pub const MAX_VALUE_BYTES: usize = 16 << 10;
/// The most bytes in an operator's fields, which are kernel arguments.
pub const MAX_OPERATOR_BYTES: usize = 2 << 10;
/// The most arrays that an input can zip.
pub const MAX_INPUTS: usize = 12;
/// The most arrays that a call can write.
pub const MAX_OUTPUTS: usize = 16;
/// The most groups or bins that a call can number.
pub const MAX_GROUPS: usize = 1 << 31;
/// The most keys whose positions can be sorted, and the longest row for `top_k` and `quantiles`.
pub const MAX_SORTED_LENGTH: usize = u32::MAX as usize - 1;
