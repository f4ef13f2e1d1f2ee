//! A collective's launch, and what it finds in its window, laid out as the headers declare them.

use std::ffi::c_void;
use std::sync::Arc;

use redop_runtime::__private::{Dimensions, Function, OperatorArgument, Problem, Stream};

use super::window::Window;
use crate::config::Testing;
use crate::fingerprint::Fingerprint;
use crate::plan::{MAX_BLOCKS, Plan};
use crate::{Config, Error};

/// The inputs that may yet turn out to have failed, that a kernel can check.
pub const MAX_MARKS: usize = 4;

/// `namespace place` in `window.cuh`.
pub const POISON: u64 = 256;
pub const COUNTERS: u64 = 512;
pub const DEPARTED: u64 = 1024;
pub const NOTES: u64 = 24576;
pub const NOTE_BYTES: usize = 512;
const PROGRESS: usize = 2048;

/// The start of a new window: its `Directory`, and each block's `Progress`.
pub fn first_words(window: &Window, ranks: usize, status: u64, config: &Config) -> Vec<u64> {
    let Testing { first_step, first_call, .. } = config.testing;
    let mut words = vec![ranks as u64, config.timeout.as_nanos() as u64, status];
    words.extend((0..ranks).map(|rank| window.address(rank)));
    words.resize(PROGRESS / 8, 0);
    words
        .extend((0..MAX_BLOCKS).flat_map(|_| [first_step, u64::from(first_call) | (first_step >> 31) << 32]));
    words
}

/// What one call adds to its plan.
pub struct Greeting<'a> {
    pub fingerprint: Fingerprint,
    /// The window and the offset of the input and of the output, where they are symmetric.
    pub arrays: [Option<(&'a Window, u64)>; 2],
    pub marks: [[u64; 2]; MAX_MARKS],
}

/// `Collective` in `rank.cuh`.
pub fn collective(rank: usize, window: &Window, ring: &[usize], plan: &Plan, greeting: Greeting) -> Vec<u64> {
    let mut words = Vec::with_capacity(24 + 6 * ring.len());
    words.extend([window.address(rank), rank as u64]);
    words.extend(
        greeting
            .fingerprint
            .0
            .into_iter()
            .chain([greeting.arrays[0].map_or(0, |(window, offset)| window.multicast_address() + offset)]),
    );
    words.extend([window.multicast_address(), plan.region.start, plan.region.end - plan.region.start]);
    words.extend([plan.longest(), plan.chunk, plan.steps]);
    words.extend(greeting.marks.into_iter().flatten());
    let from_here = ring.iter().cycle().skip_while(|&&member| member != rank);
    for (peer, (part, &later)) in plan.parts.iter().zip(from_here).enumerate() {
        words.extend([window.address(peer), part.start, part.end - part.start, later as u64]);
        words.extend(
            greeting
                .arrays
                .map(|array| array.map_or(0, |(window, offset)| window.address_for(rank, peer) + offset)),
        );
    }
    words
}

/// It owns its arguments, so that any thread can make it.
pub struct Launch {
    pub stream: Arc<Stream>,
    pub function: Arc<Function>,
    pub blocks: [u64; 2],
    pub threads: u64,
    pub operator: Box<OperatorArgument>,
    pub problem: Problem,
    /// The last parameter: a `Collective`, or a `Table`.
    pub last: Vec<u64>,
}

impl Launch {
    /// # Safety
    ///
    /// The kernel must have been compiled for these arguments, whose memory must last until it has run.
    pub unsafe fn run(mut self) -> Result<(), Error> {
        // A kernel that started early would take room that a peer's kernel needs.
        let dimensions = Dimensions {
            grid: [self.blocks[0].try_into().unwrap_or(u32::MAX), self.blocks[1] as u32, 1],
            block: [self.threads as u32, 1, 1],
            shared_bytes: 0,
            starts_early: false,
        };
        let mut params: [*mut c_void; 3] =
            [self.operator.pointer(), self.problem.as_mut_ptr().cast(), self.last.as_mut_ptr().cast()];
        self.stream.context.bind()?;
        // SAFETY: as the caller promises.
        Ok(unsafe { self.function.launch(self.stream.raw(), dimensions, &mut params) }?)
    }
}
