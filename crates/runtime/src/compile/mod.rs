//! From a step to its source, and from source to machine code.

mod arguments;
pub mod cache;
mod groups;
mod headers;
mod key;
mod locate;
mod nvrtc;
mod problem;
mod reductions;
mod scan;
mod source;
mod walk;
mod work;

pub use arguments::{FaultGate, FaultRecord, FaultSink, push_operator};
pub use key::{Instance, KernelKey, Template};
pub use locate::find_library;
pub use nvrtc::{Compiled, Nvrtc};
pub use problem::Problem;
pub use source::KernelSource;
pub use walk::push_walk;
pub use work::push_work;
