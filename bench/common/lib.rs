//! What the benchmark programs share.

#![allow(missing_docs, reason = "it is not published")]

pub mod arrays;
pub mod case;
pub mod check;
pub mod copies;
pub mod cub;
pub mod draw;
pub mod filters;
pub mod operators;
pub mod random;
pub mod timer;

/// Anything that goes wrong ends the benchmark.
pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
