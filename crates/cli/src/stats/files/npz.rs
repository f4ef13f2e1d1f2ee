//! A `.npz` file: a zip archive of `.npy` files. Nothing is ever unpacked whole, to memory or to disk.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;
use std::rc::Rc;

use zip::{CompressionMethod, ZipArchive};

use super::npy;
use crate::error::FileError;
use crate::stats::tensor::{Place, Tensor, Unreadable};

const MAX_MEMBERS: usize = 100_000;
/// Deflate's best is 258 bytes from two bits, and an array of zeros comes close. An archive that claims more has
/// members that share their bytes, or sizes that are false.
const MAX_EXPANSION: u64 = 1032;

type Archive = ZipArchive<BufReader<File>>;

pub fn tensors(file: File, len: u64, path: &Rc<Path>) -> Result<Vec<Tensor>, FileError> {
    let mut archive = Archive::new(BufReader::new(file))?;
    check_size(&mut archive, len)?;
    let names: Vec<String> =
        archive.file_names().map(|name| name.map(String::from)).collect::<Result<_, _>>()?;
    if names.iter().any(|name| name.ends_with("/data.pkl")) {
        return Err(FileError::UnknownFormat {
            hint: ": it is a PyTorch checkpoint; save it as safetensors",
        });
    }

    let mut tensors = Vec::new();
    let mut has_arrays = false;
    for (number, name) in names.iter().enumerate() {
        // The Finder adds a twin of each file, with its attributes.
        if name.ends_with('/') || name.starts_with("__MACOSX/") {
            continue;
        }
        let place = || Place { file: path.clone(), member: Some(number), start: 0 };
        let array = array(&mut archive, number, name, place())
            .map_err(|problem| FileError::InMember { name: name.clone(), problem: problem.into() })?;
        has_arrays |= array.is_some();
        tensors.push(array.unwrap_or_else(|| Tensor {
            name: name.clone(),
            shape: Vec::new(),
            place: place(),
            encoding: Err(Unreadable { dtype: "file".into(), reason: "this is not a .npy array" }),
        }));
    }
    if !has_arrays && !tensors.is_empty() {
        return Err(FileError::UnknownFormat {
            hint: ": it is a zip archive with no .npy array; unzip it first",
        });
    }
    Ok(tensors)
}

fn check_size(archive: &mut Archive, len: u64) -> Result<(), FileError> {
    if archive.len() > MAX_MEMBERS {
        return Err(FileError::TooMany { what: "members", limit: MAX_MEMBERS });
    }
    let mut claimed = 0;
    for number in 0..archive.len() {
        claimed += u128::from(archive.by_index_raw(number)?.size());
    }
    if claimed > u128::from(len) * u128::from(MAX_EXPANSION) {
        return Err(FileError::ZipBomb { claimed, limit: MAX_EXPANSION });
    }
    Ok(())
}

/// As in NumPy, a member is an array if it starts as one, whatever its name.
fn array(
    archive: &mut Archive,
    number: usize,
    name: &str,
    place: Place,
) -> Result<Option<Tensor>, FileError> {
    let mut member = archive.by_index(number)?;
    if !matches!(member.compression(), CompressionMethod::Stored | CompressionMethod::Deflated) {
        return Err(FileError::UnsupportedArchive("it is compressed, but not with deflate"));
    }
    let (len, mut magic) = (member.size(), Vec::new());
    (&mut member).take(npy::MAGIC.len() as u64).read_to_end(&mut magic)?;
    let name = name.strip_suffix(".npy").unwrap_or(name).into();
    (magic == npy::MAGIC).then(|| npy::tensor(&mut npy::MAGIC.chain(member), len, name, place)).transpose()
}
