//! Each test runs on the CPU and, with the feature `cuda`, on the first GPU too.
//!
//! Inputs and references are made on the CPU, so that a failure on a GPU is never one of candle's own kernels.

mod errors;
mod layers;
mod operators;
mod ranks;
mod sampling;
#[cfg(feature = "cuda")]
mod streams;
mod support;
