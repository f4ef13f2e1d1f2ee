//! Why a command failed.

use std::io;
use std::path::{Path, PathBuf};

use zip::result::ZipError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{path:?}: {problem}")]
    File { path: PathBuf, problem: FileError },
    #[error(transparent)]
    Runtime(#[from] redop_runtime::Error),
    #[cfg(unix)]
    #[error(transparent)]
    Collectives(#[from] redop_collectives::Error),
    #[cfg(unix)]
    #[error("{failures} of the checks failed; please report this output")]
    ChecksFailed { failures: usize },
    #[error("`{operator}` is for integers and bool, not {dtype}")]
    NotAnInteger { operator: String, dtype: String },
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
}

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error(transparent)]
    Read(#[from] io::Error),
    #[error("this is not a regular file; save the data to one first")]
    NotRegular,
    #[error("this is not a .npy or .safetensors file, nor a .npz{hint}")]
    UnknownFormat { hint: &'static str },
    #[error("the file is truncated: its header needs {needed} bytes, but it has {found}")]
    Truncated { needed: u128, found: u64 },
    #[error("the header takes {bytes} bytes; the limit is {limit}")]
    HeaderTooLong { bytes: u64, limit: u64 },
    #[error("the header is damaged: {0}")]
    BadHeader(String),
    #[error("this is version {major}.{minor} of the .npy format; redop reads versions 1 to 3")]
    NpyVersion { major: u8, minor: u8 },
    #[error("{tensor:?} is of type {dtype}")]
    Unreadable { tensor: String, dtype: String },
    #[error("the zip archive is damaged or truncated: {0}")]
    BadArchive(ZipError),
    #[error("{0}; save it with `numpy.savez` or `numpy.savez_compressed`")]
    UnsupportedArchive(&'static str),
    #[error("its members claim {claimed} bytes, over {limit} times its size; it is damaged, or a zip bomb")]
    ZipBomb { claimed: u128, limit: u64 },
    #[error("in its member {name:?}: {problem}")]
    InMember { name: String, problem: Box<FileError> },
    #[error("it has more than {limit} {what}, which is the limit")]
    TooMany { what: &'static str, limit: usize },
    #[error("this folder has no .safetensors, .npy or .npz file{hint}")]
    NoTensorFiles { hint: String },
    #[error("this is not a sharded model's index: {0}")]
    BadIndex(String),
    #[error("its shard {shard:?} is missing; download it, or name the shards that you have")]
    ShardMissing { shard: PathBuf },
    #[error("it puts {tensor:?} in {shard:?}, which has no such tensor; they may be of different revisions")]
    NotInShard { tensor: String, shard: PathBuf },
}

impl From<ZipError> for FileError {
    fn from(error: ZipError) -> Self {
        match error {
            ZipError::UnsupportedArchive(why) => Self::UnsupportedArchive(why),
            ZipError::Io(error) if error.kind() != io::ErrorKind::UnexpectedEof => Self::Read(error),
            _ => Self::BadArchive(error),
        }
    }
}

pub trait InFile<T> {
    /// Names the file that a problem is in.
    fn in_file(self, path: &Path) -> Result<T, Error>;
}

impl<T, Problem: Into<FileError>> InFile<T> for Result<T, Problem> {
    fn in_file(self, path: &Path) -> Result<T, Error> {
        self.map_err(|problem| Error::File { path: path.into(), problem: problem.into() })
    }
}
