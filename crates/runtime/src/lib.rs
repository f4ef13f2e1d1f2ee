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

// The layers, lowest first. Each uses only those before it, and `docs/architecture.md` describes them.
mod error;
mod limits;

mod driver;

mod array;

mod call;

mod plan;

mod compile;

mod cpu;
mod gpu;

mod api;

#[doc(hidden)]
#[path = "internals.rs"]
pub mod __private;

pub use api::{Device, Groups, Key, Prepared, PreparedCall, Streaming, inspect, interop, kernel};
pub use array::{
    Accumulate, Buffer, Discard, InPlace, Input, Integer, Narrow, Output, Single, View, ViewMut,
};
pub use call::{Order, Scan};
pub use compile::cache;
pub use error::Error;
pub use limits::{
    MAX_DIMENSIONS, MAX_ELEMENTS, MAX_GROUPS, MAX_INPUTS, MAX_OPERATOR_BYTES, MAX_OUTPUTS, MAX_SORTED_LENGTH,
    MAX_VALUE_BYTES,
};
pub use plan::Plan;
