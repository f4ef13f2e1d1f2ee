//! Why a command failed.

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{path:?}: {problem}")]
    File { path: PathBuf, problem: FileError },
    #[error(transparent)]
    Runtime(#[from] redop_runtime::Error),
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
    #[error("this is not a .npy or .safetensors file{hint}")]
    UnknownFormat { hint: &'static str },
    #[error("the file is truncated: its header needs {needed} bytes, but it has {found}")]
    Truncated { needed: u128, found: u64 },
    #[error("the header takes {bytes} bytes; the limit is {limit}")]
    HeaderTooLong { bytes: u64, limit: u64 },
    #[error("the header is damaged: {0}")]
    BadHeader(String),
    #[error("{tensor:?} holds {dtype}, which is not numeric")]
    NotNumeric { tensor: String, dtype: String },
    #[error("{tensor:?} holds {dtype}, which redop cannot read; convert it to a 32- or 64-bit float first")]
    UnsupportedType { tensor: String, dtype: String },
}
