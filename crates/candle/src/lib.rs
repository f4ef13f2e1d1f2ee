//! Runs [`redop`]'s operators on candle's tensors, on the CPU and, with the feature `cuda`, on candle's own stream.
//!
//! ```
//! use candle_core::{D, Device, Tensor};
//! use redop::ops::{ArgMax, Variance};
//! use redop_candle::{Sampler, TensorExt};
//!
//! let logits = Tensor::new(&[[1.0f32, 9.0, 2.0], [8.0, 0.0, 4.0]], &Device::cuda_if_available(0)?)?;
//!
//! let (variance, (_, best)) = logits.reduce::<f32, _>(&(Variance { ddof: 1 }, ArgMax), D::Minus1)?;
//! assert!((variance.to_vec1::<f32>()?[1] - 16.0).abs() < 1e-5);
//! assert_eq!(best.to_vec1::<u32>()?, [1, 0]);
//!
//! let tokens = Sampler::new(42).with_temperature(0.7)?.with_top_p(0.9)?.sample(&logits)?;
//! assert_eq!(tokens.to_vec1::<u32>()?, [1, 0]);
//! # Ok::<(), candle_core::Error>(())
//! ```
//!
//! # Errors
//!
//! Besides those that it lists, every call fails if:
//!
//! - a tensor is on Metal, or on CUDA without this crate's feature `cuda`;
//! - a tensor needs a gradient, which these calls do not give (the [`Sampler`] takes one, since tokens have none);
//! - a tensor has more than 8 dimensions;
//! - its stream is being captured into a CUDA graph;
//! - NVRTC is missing, or memory runs out.
//!
//! # Faults on a GPU
//!
//! A GPU finds a bad key, or a panic in an operator, only when the kernel runs, and a tensor cannot carry that news.
//! So a call that can fault waits for its kernels, and returns the fault as its error. Those calls are
//! [`reduce_by_key`](TensorExt::reduce_by_key), and any whose operator has a check that the compiler could not remove,
//! such as an index or an integer division. All others queue their work and return.

#[cfg(feature = "cuda")]
mod cuda;
mod element;
mod layers;
mod place;
mod ranks;
mod results;
mod sampler;
mod tensor_ext;

pub use element::Element;
pub use layers::{cumsum, rms_norm, softmax};
pub use redop_runtime::Scan;
pub use results::Results;
pub use sampler::Sampler;
pub use tensor_ext::TensorExt;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/candle.md")]
struct Manual;
