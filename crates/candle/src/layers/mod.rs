//! Ready-made layers, which choose their operator by the tensor's dtype.

mod cumsum;
mod rms_norm;
mod softmax;

pub use cumsum::cumsum;
pub use rms_norm::rms_norm;
pub use softmax::softmax;
