//! Collectives across GPUs, or across threads where there are none, with any of [`redop`]'s operators.
//!
//! ```
//! use redop::ops::Sum;
//! use redop_collectives::{Communicator, Config, Error};
//! use redop_runtime::Device;
//!
//! fn run_rank(mut comm: Communicator) -> Result<Vec<f32>, Error> {
//!     let input = comm.device().upload(&[1.0f32, 2.0, 3.0, 4.0])?;
//!     let mut part = comm.device().zeros(2)?;
//!     comm.reduce_scatter(&Sum, &input, &mut part)?;
//!     comm.synchronize()?;
//!     Ok(part.to_vec()?)
//! }
//!
//! let comms = Communicator::local(&vec![Device::best()?; 2], Config::default())?;
//! let ranks: Vec<_> = comms.into_iter().map(|comm| std::thread::spawn(|| run_rank(comm))).collect();
//! let parts: Result<Vec<_>, _> = ranks.into_iter().map(|rank| rank.join().unwrap()).collect();
//! assert_eq!(parts?, [[2.0, 4.0], [6.0, 8.0]]);
//! # Ok::<(), Error>(())
//! ```

// Each group of modules uses only those before it.

// Plain values.
mod algorithm;
mod config;
mod counters;
mod error;
mod fingerprint;
mod limits;
mod operators;
mod subtrees;
mod transport;

// What ranks agree on, and what they share.
mod bootstrap;
mod group;
mod memory;
mod plan;

// How a call is divided.
mod parts;

// The three ways to run a call.
mod cpu;
mod cpu_processes;
mod gpu;
mod network;

// The communicator, and its methods.
mod calls;
mod communicator;
mod diagnosis;
mod exchange;
mod in_place;
mod join;
mod local;
mod on_host;
mod sharded;
mod split;
mod switch_check;
mod symmetric;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

pub use algorithm::{Algorithm, Protocol};
pub use bootstrap::{Bootstrap, Directory, Placement};
pub use communicator::{AbortHandle, Communicator};
pub use config::Config;
pub use counters::Counter;
pub use error::Error;
pub use limits::{MAX_PROCESSES, MAX_RANKS};
pub use transport::Transport;
