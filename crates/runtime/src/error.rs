//! What can go wrong.

use std::ops::Range;
use std::path::PathBuf;

/// An error from redop. The device stays usable after each, unless the driver itself says otherwise.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum Error {
    #[error("no NVIDIA driver: {reason}; install one for CUDA 12 or later, or set REDOP_DEVICE=cpu")]
    DriverMissing { reason: String },

    #[error(
        "the NVIDIA driver supports CUDA {found}, but {needed} is needed; update it, or set REDOP_DEVICE=cpu"
    )]
    DriverTooOld { found: String, needed: String },

    #[error(
        "{stub:?} is a toolkit's stub, and hides the NVIDIA driver {driver:?}; take the stub's folder off the \
         library path (LD_LIBRARY_PATH or ld.so.conf), or set REDOP_DEVICE=cpu"
    )]
    DriverHidden { stub: PathBuf, driver: PathBuf },

    #[error("GPU {ordinal} was asked for, but this machine has {count}")]
    NoSuchGpu { ordinal: usize, count: usize },

    #[error("REDOP_DEVICE is {value:?}; it must be `cpu`, `gpu`, `gpu:N`, or as in `compile:90x132`")]
    BadDeviceName { value: String },

    #[error(
        "no usable NVRTC: {reason}; run `pip install nvidia-cuda-nvrtc` (`nvidia-cuda-nvrtc-cu12` for a \
         CUDA 12 driver), install a CUDA toolkit, or point REDOP_NVRTC at the library"
    )]
    NvrtcMissing { reason: String },

    #[error("NVRTC {found} is too old; install version 12 or later, or point REDOP_NVRTC at one")]
    NvrtcTooOld { found: String },

    #[error(
        "NVRTC {version} cannot compile for sm_{architecture}; redop needs sm_75 or later, and an NVRTC that knows the GPU"
    )]
    UnsupportedArchitecture { architecture: u32, version: String },

    /// For a built-in kernel this is a bug in redop. For a user's kernel it is their source's error.
    #[error("NVRTC rejected {name}:\n{log}")]
    Compile { name: String, log: String },

    #[error(transparent)]
    Translate(#[from] redop::TranslateError),

    /// `bytes` is 0 if the driver did not say how much it needed.
    #[error("{device} has no room for {}", amount(*bytes))]
    OutOfMemory { device: String, bytes: u128 },

    #[error("the CUDA driver failed to {action}: {message} (error {code})")]
    Driver { action: &'static str, code: u32, message: String },

    #[error("a buffer on {buffer} was passed to {device}; upload the data there first")]
    WrongDevice { buffer: String, device: String },

    #[error(
        "elements of this size must start at a multiple of {alignment} bytes, but the address is {address:#x}"
    )]
    Misaligned { address: u64, alignment: u64 },

    #[error("a prepared reduction needs the {what} that it was prepared with")]
    NotAsPrepared { what: &'static str },

    #[error("the kernel cache in {folder:?} cannot be used: {reason}")]
    Cache { folder: PathBuf, reason: String },

    #[error("the per-thread default stream is a different stream in each thread; pass a stream of your own")]
    PerThreadStream,

    #[error(
        "{action} is impossible while the stream is being captured into a CUDA graph; end the capture first, or \
         call `synchronize` before it begins"
    )]
    Capturing { action: &'static str },

    #[error(
        "a CUDA graph cannot keep a borrowed slice alive; use a `Buffer`, or `borrow_raw` if the memory will \
         outlive the graph"
    )]
    BorrowedInGraph,

    #[error("this is computed by a CUDA graph that has not been launched")]
    GraphNotLaunched,

    #[error("{action} needs a GPU, but the device is the CPU")]
    NeedsGpu { action: &'static str },

    #[error("the slice {range:?} is not within a length of {len}")]
    SliceOutOfRange { range: Range<usize>, len: usize },

    #[error("the shape {shape:?} does not hold exactly {len} elements")]
    WrongElementCount { shape: Vec<usize>, len: usize },

    #[error(
        "a view with offset {offset}, shape {shape:?} and strides {strides:?} leaves its buffer of {len} elements"
    )]
    ViewOutOfBounds { offset: usize, shape: Vec<usize>, strides: Vec<isize>, len: usize },

    #[error("the shape {shape:?} has more than 2^48 elements")]
    ShapeTooLarge { shape: Vec<usize> },

    #[error("a view has at most 8 dimensions, but {rank} were given")]
    TooManyDimensions { rank: usize },

    #[error("the shape {shape:?} needs one stride for each dimension, but the strides are {strides:?}")]
    WrongStrideCount { shape: Vec<usize>, strides: Vec<isize> },

    #[error("the shape {shape:?} has no axis {axis}")]
    NoSuchAxis { axis: usize, shape: Vec<usize> },

    #[error("axis {axis} is repeated in {axes:?}")]
    RepeatedAxis { axis: usize, axes: Vec<usize> },

    #[error("{axes:?} must name each of the view's {rank} axes")]
    IncompletePermutation { axes: Vec<usize>, rank: usize },

    #[error(
        "zipped inputs must have one shape, but {first:?} is zipped with {other:?}; `broadcast_to` repeats a view to fill a larger shape"
    )]
    ShapeMismatch { first: Vec<usize>, other: Vec<usize> },

    #[error(
        "the shape {shape:?} cannot be broadcast to {target:?}; lined up at their ends, each length must be the \
         same or 1"
    )]
    CannotBroadcast { shape: Vec<usize>, target: Vec<usize> },

    #[error(
        "a view with shape {shape:?} and strides {strides:?} cannot take the shape {target:?} without a copy"
    )]
    CannotReshape { shape: Vec<usize>, strides: Vec<isize>, target: Vec<usize> },

    #[error(
        "{index} holds the indices of at most {most} elements, but a result comes from {len}; use a wider type"
    )]
    IndexTooNarrow { index: String, most: u64, len: u64 },

    #[error("the call gives {expected} values, but the output holds {found}")]
    WrongOutputLength { expected: u64, found: usize },

    #[error("an output of {len} elements cannot have a stride of 0")]
    OverlappingOutput { len: usize },

    #[error(
        "the elements of an output with shape {shape:?} and strides {strides:?} overlap or interleave; each stride \
         must step past all that the smaller ones reach"
    )]
    OverlappingLayout { shape: Vec<usize>, strides: Vec<isize> },

    #[error(
        "the call gives values of shape {expected:?}, but the output's shape is {found:?}; it must be the same, or \
         have one dimension"
    )]
    WrongOutputShape { expected: Vec<usize>, found: Vec<usize> },

    #[error("a chunk must be contiguous, but this one has shape {shape:?} and strides {strides:?}")]
    NotContiguous { shape: Vec<usize>, strides: Vec<isize> },

    #[error("{found} values were given for a buffer of {expected}")]
    WrongLength { expected: usize, found: usize },

    #[error(
        "offsets must be contiguous in memory, with one more value than there are segments, but their shape is {shape:?}"
    )]
    BadOffsetsLayout { shape: Vec<usize> },

    #[error(
        "segment {segment} runs from {begin} to {end}; offsets must not decrease, or pass the length of {len}"
    )]
    BadOffsets { segment: u64, begin: u64, end: u64, len: u64 },

    #[error("segment {segment} runs from {begin} to {end}; offsets must not be negative")]
    NegativeOffset { segment: u64, begin: i64, end: i64 },

    #[error(
        "a scan of {rows} rows starts from as many contiguous carries, but these have shape {shape:?} and strides \
         {strides:?}"
    )]
    WrongCarries { rows: u64, shape: Vec<usize>, strides: Vec<isize> },

    #[error(
        "an input of shape {shape:?} needs one key for each position along its first axis, but the keys have shape {keys:?}"
    )]
    WrongKeys { shape: Vec<usize>, keys: Vec<usize> },

    #[error("the key or bin at position {position} is {key}; it must be from 0 to below {groups}")]
    BadKey { position: u64, key: i128, groups: u64 },

    #[error("there can be from 1 to 2^31 groups or bins, but {groups} were asked for")]
    WrongGroupCount { groups: usize },

    #[error("this call takes fewer than 2^32 - 1 {what}, but there are {len}")]
    TooLongToSort { what: &'static str, len: usize },

    #[error("the {k} greatest elements were asked for, but a row has {len}")]
    KTooLarge { k: usize, len: usize },

    #[error("fraction {position} is {fraction}; a quantile's must be from 0 to 1")]
    BadFraction { position: usize, fraction: f64 },

    #[error("{what} of `{operator}` takes {bytes} bytes; it must be {allowed}")]
    UnsupportedSize { operator: String, what: &'static str, bytes: usize, allowed: &'static str },

    #[error("{holder} holds a `Table`, which can only be a field of an operator or be captured by a closure")]
    MisplacedTable { holder: String },

    #[error("the operator `{operator}` panicked: {message}")]
    Panicked { operator: String, message: String },

    #[error("this came from a collective that failed: {cause}")]
    Collective { cause: String },

    #[error("{name:?} cannot name {what}: {reason}")]
    BadName { name: String, what: &'static str, reason: &'static str },
}

fn amount(bytes: u128) -> String {
    if bytes == 0 { "what the driver needs".into() } else { format!("{bytes} bytes") }
}

impl Error {
    /// For a key that is not below `groups`. A signed one has been sign-extended.
    pub(crate) fn of_key(position: u64, key: u64, groups: u64, is_signed: bool) -> Self {
        Self::BadKey { position, key: if is_signed { (key as i64).into() } else { key.into() }, groups }
    }

    /// For a segment that is not within `len` elements. Signed offsets have been sign-extended.
    pub(crate) fn of_offsets(
        segment: u64,
        Range { start, end }: Range<u64>,
        len: u64,
        are_signed: bool,
    ) -> Self {
        if are_signed && ((start | end) as i64) < 0 {
            return Self::NegativeOffset { segment, begin: start as i64, end: end as i64 };
        }
        Self::BadOffsets { segment, begin: start, end, len }
    }
}
