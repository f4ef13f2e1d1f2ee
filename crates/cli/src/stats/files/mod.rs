//! Finds the tensors that a path stands for. Only headers are read, each once its file is known to be long enough.

mod folder;
mod index;
mod npy;
mod npy_type;
mod npz;
mod safetensors;

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;
use std::rc::Rc;

use super::tensor::{Place, Tensor};
use crate::error::{Error, FileError, InFile};

/// Windows programs put it before text.
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

enum Format {
    Npy,
    Npz,
    Safetensors,
    Index,
}

/// The tensors of a file or an index in the order of their names, or those of each file in a folder.
pub fn find(path: &Path) -> Result<Vec<Tensor>, Error> {
    if path.is_dir() {
        return folder::tensors(path);
    }
    match open(path).in_file(path)? {
        (file, Format::Index) => index::tensors(file, path),
        _ => tensors(path).in_file(path),
    }
}

/// Those that one file holds itself.
fn tensors(path: &Path) -> Result<Vec<Tensor>, FileError> {
    let (mut file, format) = open(path)?;
    let (len, path) = (file.metadata()?.len(), Rc::<Path>::from(path));
    let mut tensors = match format {
        Format::Npy => {
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into();
            vec![npy::tensor(&mut file, len, name, Place { file: path, member: None, start: 0 })?]
        }
        Format::Npz => npz::tensors(file, len, &path)?,
        Format::Safetensors => safetensors::tensors(file, len, &path)?,
        Format::Index => return Err(FileError::UnknownFormat { hint: ": it is JSON" }),
    };
    tensors.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(tensors)
}

/// Whether this is a `.npy` file, whose one array is all that it has.
pub fn is_one_array(path: &Path) -> bool {
    matches!(open(path), Ok((_, Format::Npy)))
}

/// The format is told by the contents, whatever the name.
fn open(path: &Path) -> Result<(File, Format), FileError> {
    if !path.metadata()?.is_file() {
        return Err(FileError::NotRegular);
    }
    let (mut file, mut head) = (File::open(path)?, Vec::new());
    (&file).take(64).read_to_end(&mut head)?;
    file.rewind()?;
    let text = head.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&head).trim_ascii_start();
    let format = match head[..] {
        _ if head.starts_with(npy::MAGIC) => Format::Npy,
        [_, _, _, _, 0, 0, 0, 0, b'{' | b' ', ..] => Format::Safetensors,
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Format::Npz,
        _ if text.starts_with(b"{") => Format::Index,
        _ => return Err(FileError::UnknownFormat { hint: hint(&head) }),
    };
    Ok((file, format))
}

fn hint(head: &[u8]) -> &'static str {
    match head {
        [] => ": it is empty",
        [0x80, 2..=5, ..] => ": it is a Python pickle; save its tensors as safetensors",
        [0x1f, 0x8b, ..] => ": it is compressed with gzip; unpack it first",
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => ": it is UTF-16 text; save an index as UTF-8",
        _ if head.starts_with(b"GGUF") => ": it is GGUF; use the model's safetensors",
        _ if head.starts_with(b"version http") => ": it is a Git LFS pointer; run `git lfs pull`",
        _ => "",
    }
}

/// Fails unless a file of `found` bytes has `needed`.
fn check_length(needed: u128, found: u64) -> Result<(), FileError> {
    if u128::from(found) < needed { Err(FileError::Truncated { needed, found }) } else { Ok(()) }
}

fn check_data_fits(tensor: &Tensor, len: u64) -> Result<(), FileError> {
    check_length(u128::from(tensor.place.start) + u128::from(tensor.bytes()), len)
}

/// A header that follows its own length, which is a little-endian number.
struct HeaderField {
    /// Where the length starts.
    offset: u64,
    length_bytes: usize,
    limit: u64,
}

impl HeaderField {
    /// Gives the header and where it ends. `file` has `len` bytes, and is at the field.
    fn read(&self, file: &mut impl Read, len: u64) -> Result<(Vec<u8>, u64), FileError> {
        let start = self.offset + self.length_bytes as u64;
        check_length(start.into(), len)?;
        let mut length = [0; 8];
        file.read_exact(&mut length[..self.length_bytes])?;
        let bytes = u64::from_le_bytes(length);
        check_length(u128::from(start) + u128::from(bytes), len)?;
        if bytes > self.limit {
            return Err(FileError::HeaderTooLong { bytes, limit: self.limit });
        }
        let mut header = vec![0; bytes as usize];
        file.read_exact(&mut header)?;
        Ok((header, start + bytes))
    }
}
