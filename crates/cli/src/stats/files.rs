//! Finds the tensors in a file. Nothing is allocated until the file is known to be long enough.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use npyz::{DType, Endianness, NpyHeader, TypeChar};
use safetensors::Dtype as Stored;
use safetensors::tensor::Metadata;

use crate::dtype::{Dtype, with_type};
use crate::error::FileError;

const NPY_MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy's own limit is 10,000 bytes, and that of safetensors is the second.
const MAX_NPY_HEADER: u64 = 1 << 16;
const MAX_SAFETENSORS_HEADER: u64 = 100_000_000;

pub struct Tensor {
    pub name: String,
    pub dtype: Dtype,
    /// If so, each element is two values of `dtype`.
    pub is_complex: bool,
    pub is_big_endian: bool,
    pub is_column_major: bool,
    pub shape: Vec<u64>,
    /// Where its data starts in the file.
    pub start: u64,
}

impl Tensor {
    /// A header's claim may be too large to count, and is then too large for its file.
    pub fn bytes(&self) -> u64 {
        let item = with_type!(self.dtype, T => size_of::<T>() as u64) << u32::from(self.is_complex);
        self.shape.iter().fold(item, |bytes, &size| bytes.saturating_mul(size))
    }
}

/// The format is told by the contents, whatever the name.
pub fn open(path: &Path) -> Result<(File, Vec<Tensor>), FileError> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(FileError::NotRegular);
    }
    let (file, mut head) = (File::open(path)?, Vec::new());
    let reach = |needed: u128| match metadata.len() {
        found if u128::from(found) < needed => Err(FileError::Truncated { needed, found }),
        _ => Ok(()),
    };
    (&file).take(12).read_to_end(&mut head)?;
    let number = |bytes: &[u8]| bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte));

    let is_npy = head.starts_with(NPY_MAGIC);
    let (prefix, length, limit) = match head[..] {
        [.., 1, _, low, high, _, _] if is_npy && head.len() == 12 => {
            (10, number(&[low, high]), MAX_NPY_HEADER)
        }
        _ if is_npy => (12, number(head.get(8..).unwrap_or_default()), MAX_NPY_HEADER),
        [_, _, _, _, 0, 0, 0, 0, b'{' | b' ', ..] => (8, number(&head[..8]), MAX_SAFETENSORS_HEADER),
        _ => return Err(FileError::UnknownFormat { hint: hint(&head) }),
    };
    reach(u128::from(prefix + length))?;
    if length > limit {
        return Err(FileError::HeaderTooLong { bytes: length, limit });
    }
    (&file).take((prefix + length).saturating_sub(12)).read_to_end(&mut head)?;
    head.truncate((prefix + length) as usize);

    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let tensors = if is_npy { vec![npy(&head, prefix as usize, &name)?] } else { safetensors(&head)? };
    tensors.iter().try_for_each(|tensor| reach(u128::from(tensor.start) + u128::from(tensor.bytes())))?;
    Ok((file, tensors))
}

fn hint(head: &[u8]) -> &'static str {
    match head {
        [] => ": it is empty",
        [b'P', b'K', ..] => {
            ": it is a zip archive; unzip an .npz first, or save a PyTorch file as safetensors"
        }
        _ if head.starts_with(b"version http") => ": it is a Git LFS pointer; run `git lfs pull`",
        _ => "",
    }
}

fn npy(head: &[u8], prefix: usize, name: &str) -> Result<Tensor, FileError> {
    let text = &head[prefix..];
    let not_numeric = |dtype: &str| FileError::NotNumeric { tensor: name.into(), dtype: dtype.into() };
    // Only records nest, and the parser's time and stack grow quickly with depth.
    if text.contains(&b'[') {
        return Err(not_numeric("records"));
    }
    if text.iter().filter(|byte| b"({".contains(byte)).count() > 2 {
        return Err(FileError::BadHeader("it has nested brackets".into()));
    }
    // It also multiplies the sizes unchecked.
    let shape = String::from_utf8_lossy(text.split(|byte| b"()".contains(byte)).nth(1).unwrap_or_default());
    let sizes = shape.split(|letter: char| !letter.is_ascii_digit()).filter_map(|size| size.parse().ok());
    if sizes.filter(|&size| size > 0).try_fold(1, u64::checked_mul).is_none() {
        return Err(FileError::BadHeader("its shape has more than 2^64 elements".into()));
    }
    let header = NpyHeader::from_reader(head).map_err(|error| FileError::BadHeader(error.to_string()))?;
    let DType::Plain(stored) = header.dtype() else { return Err(not_numeric("records")) };
    let dtype = match (stored.type_char(), stored.size_field()) {
        (TypeChar::Bool, _) => Dtype::Bool,
        (TypeChar::Int, 1) => Dtype::I8,
        (TypeChar::Int, 2) => Dtype::I16,
        (TypeChar::Int, 4) => Dtype::I32,
        (TypeChar::Int, 8) => Dtype::I64,
        (TypeChar::Uint, 1) => Dtype::U8,
        (TypeChar::Uint, 2) => Dtype::U16,
        (TypeChar::Uint, 4) => Dtype::U32,
        (TypeChar::Uint, 8) => Dtype::U64,
        (TypeChar::Float, 2) => Dtype::F16,
        (TypeChar::Float, 4) | (TypeChar::Complex, 8) => Dtype::F32,
        (TypeChar::Float, 8) | (TypeChar::Complex, 16) => Dtype::F64,
        // The file does not say which of several encodings a long double has.
        (TypeChar::Float | TypeChar::Complex, _) => {
            return Err(FileError::UnsupportedType { tensor: name.into(), dtype: format!("`{stored}`") });
        }
        (kind, _) => return Err(not_numeric(&format!("`{stored}` ({kind:?})"))),
    };
    Ok(Tensor {
        name: name.into(),
        dtype,
        is_complex: stored.type_char() == TypeChar::Complex,
        is_big_endian: stored.endianness() == Endianness::Big,
        is_column_major: header.order() == npyz::Order::Fortran,
        shape: header.shape().into(),
        start: head.len() as u64,
    })
}

/// In the order of their names.
fn safetensors(head: &[u8]) -> Result<Vec<Tensor>, FileError> {
    let metadata: Metadata =
        serde_json::from_slice(&head[8..]).map_err(|error| FileError::BadHeader(error.to_string()))?;
    let by_name: std::collections::BTreeMap<_, _> = metadata.tensors().into_iter().collect();
    let tensors = by_name.into_iter().map(|(name, info)| {
        let dtype = match info.dtype {
            Stored::BOOL => Dtype::Bool,
            Stored::I8 => Dtype::I8,
            Stored::I16 => Dtype::I16,
            Stored::I32 => Dtype::I32,
            Stored::I64 => Dtype::I64,
            Stored::U8 => Dtype::U8,
            Stored::U16 => Dtype::U16,
            Stored::U32 => Dtype::U32,
            Stored::U64 => Dtype::U64,
            Stored::F8_E4M3 => Dtype::F8E4M3,
            Stored::F8_E5M2 => Dtype::F8E5M2,
            Stored::F16 => Dtype::F16,
            Stored::BF16 => Dtype::Bf16,
            Stored::F32 | Stored::C64 => Dtype::F32,
            Stored::F64 => Dtype::F64,
            other => return Err(FileError::UnsupportedType { tensor: name, dtype: other.to_string() }),
        };
        Ok(Tensor {
            name,
            dtype,
            is_complex: info.dtype == Stored::C64,
            is_big_endian: false,
            is_column_major: false,
            shape: info.shape.iter().map(|&size| size as u64).collect(),
            start: (head.len() as u64).saturating_add(info.data_offsets.0 as u64),
        })
    });
    tensors.collect()
}
