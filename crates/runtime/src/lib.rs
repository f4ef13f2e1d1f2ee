//! Runs [`redop`]'s operators: on an NVIDIA GPU through NVRTC, and on the CPU where there is none.
//!
//! ```
//! use redop::ops::{ArgMax, Sum};
//! use redop_runtime::Device;
//!
//! let device = Device::best()?;
//! let x = device.upload(&[1.0f32, 5.0, 2.0, 4.0])?;
//! assert_eq!(device.reduce(&ArgMax, &x)?.index, 1);
//! assert_eq!(device.reduce_axes(&Sum, x.view(&[2, 2])?, &[1])?.to_vec()?, [6.0, 6.0]);
//! # Ok::<(), redop_runtime::Error>(())
//! ```

mod buffer;
mod call;
mod cpu;
mod device;
mod error;
mod gpu;
mod input;
pub mod inspect;
pub mod kernel;
mod layout;
mod nvrtc;
mod output;
mod plan;
mod reduce;
mod source;
mod streaming;
mod view;

pub use buffer::Buffer;
pub use device::{Device, Order};
pub use error::Error;
pub use input::Input;
pub use output::{Accumulate, Output};
pub use plan::Plan;
pub use streaming::Streaming;
pub use view::{View, ViewMut};

/// The most dimensions that a view can have.
pub const MAX_RANK: usize = 8;
/// The most elements that a view can have, counting those that a zero stride repeats.
pub const MAX_ELEMENTS: u64 = 1 << 48;
/// The most bytes in an element, an accumulator or a result.
pub const MAX_VALUE_BYTES: usize = 16 << 10;
/// The most bytes in an operator's fields, which are kernel arguments.
pub const MAX_OPERATOR_BYTES: usize = 2 << 10;
pub use plan::tuning::set_tuning;
