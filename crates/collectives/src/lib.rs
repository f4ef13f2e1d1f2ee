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

mod calls;
mod communicator;
mod config;
mod counters;
mod cpu;
mod error;
mod exchange;
mod fingerprint;
mod gpu;
mod group;
mod join;
mod local;
mod network;
#[allow(missing_docs)]
mod plan;
mod sharded;
mod split;
mod symmetric;
mod transport;

#[doc(hidden)]
#[allow(missing_docs)]
#[path = "private.rs"]
pub mod __private;

pub use communicator::{AbortHandle, Communicator};
pub use config::{Algorithm, Config, Protocol};
pub use counters::Counter;
pub use error::Error;
pub use join::{Bootstrap, Directory, Placement};
pub use transport::Transport;

/// The most ranks in one process, or that map each other's memory.
pub const MAX_RANKS: usize = 16;
/// The most ranks in a communicator of processes.
pub const MAX_PROCESSES: usize = 4096;

type PerRank<T> = arrayvec::ArrayVec<T, MAX_RANKS>;
