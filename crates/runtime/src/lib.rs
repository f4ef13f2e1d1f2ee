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

#[allow(missing_docs)]
mod buffer;
pub mod cache;
#[allow(missing_docs)]
mod call;
mod cpu;
mod device;
mod error;
mod form;
#[allow(missing_docs)]
mod gpu;
#[allow(missing_docs)]
mod input;
pub mod inspect;
pub mod interop;
pub mod kernel;
#[allow(missing_docs)]
mod layout;
mod locate;
#[cfg(feature = "ndarray")]
mod ndarray_views;
mod nvrtc;
#[allow(missing_docs)]
mod output;
#[allow(missing_docs)]
mod plan;
mod prepared;
mod reduce;
#[allow(missing_docs)]
mod source;
mod streaming;
mod view;

#[doc(hidden)]
#[allow(missing_docs)]
#[path = "private.rs"]
pub mod __private;

pub use buffer::Buffer;
pub use device::{Device, Order};
pub use error::Error;
pub use input::{Input, Single};
pub use output::{Accumulate, Output};
pub use plan::Plan;
pub use prepared::Prepared;
pub use streaming::Streaming;
pub use view::{View, ViewMut};

/// The most dimensions that a view can have.
pub const MAX_DIMENSIONS: usize = 8;
/// The most elements that a view can have, counting those that a zero stride repeats.
pub const MAX_ELEMENTS: u64 = 1 << 48;
/// The most bytes in an element, an accumulator or a result.
pub const MAX_VALUE_BYTES: usize = 16 << 10;
/// The most bytes in an operator's fields, which are kernel arguments.
pub const MAX_OPERATOR_BYTES: usize = 2 << 10;
