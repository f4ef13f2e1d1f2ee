//! The only code that calls NVRTC.

mod choice;
mod library;
mod request;

pub use library::{Compiled, Nvrtc};
pub use request::Request;
