//! The header of a `.safetensors` file: JSON with each tensor's type, shape and place.

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;
use std::rc::Rc;

use safetensors::Dtype as Stored;
use safetensors::tensor::Metadata;
use serde_json::{Map, Value, json};

use super::{HeaderField, check_length};
use crate::dtype::Dtype;
use crate::error::FileError;
use crate::stats::tensor::{Encoding, Place, Tensor, Unreadable};

/// The limit is the format's own.
const HEADER: HeaderField = HeaderField { offset: 0, length_bytes: 8, limit: 100_000_000 };

pub fn tensors(mut file: File, len: u64, path: &Rc<Path>) -> Result<Vec<Tensor>, FileError> {
    let damaged = |error: serde_json::Error| FileError::BadHeader(error.to_string());
    let (header, data_start) = HEADER.read(&mut file, len)?;
    let mut entries: Map<String, Value> = serde_json::from_slice(&header).map_err(damaged)?;
    let mut unknown = HashMap::new();
    for (name, entry) in &mut entries {
        unknown.extend(disguise_if_unknown(entry).map(|described| (name.clone(), described)));
    }
    let metadata: Metadata = serde_json::from_value(entries.into()).map_err(damaged)?;
    check_length(u128::from(data_start) + metadata.data_len() as u128, len)?;

    let tensors = metadata.tensors().into_iter().map(|(name, info)| {
        let (encoding, shape) = match unknown.remove(&name) {
            Some((dtype, shape)) => (Err(unreadable(dtype)), shape),
            None => (encoding(info.dtype), info.shape.iter().map(|&size| size as u64).collect()),
        };
        let place =
            Place { file: path.clone(), member: None, start: data_start + info.data_offsets.0 as u64 };
        Tensor { name, shape, place, encoding }
    });
    Ok(tensors.collect())
}

/// The `safetensors` crate refuses a whole file for one type that is newer than it. Such a tensor is made to look
/// like bytes, so that its place is still checked. This gives its true type and shape.
fn disguise_if_unknown(entry: &mut Value) -> Option<(String, Vec<u64>)> {
    let dtype = entry.get("dtype")?.as_str()?.to_owned();
    if serde_json::from_value::<Stored>(dtype.as_str().into()).is_ok() {
        return None;
    }
    let shape = entry["shape"].as_array()?.iter().map(Value::as_u64).collect::<Option<_>>()?;
    let offsets = &entry["data_offsets"];
    let bytes = offsets[1].as_u64()?.checked_sub(offsets[0].as_u64()?)?;
    *entry = json!({"dtype": "U8", "shape": [bytes], "data_offsets": offsets});
    Some((dtype, shape))
}

fn unreadable(dtype: String) -> Unreadable {
    Unreadable { dtype, reason: "redop does not read this type" }
}

fn encoding(stored: Stored) -> Result<Encoding, Unreadable> {
    Ok(Encoding::plain(match stored {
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
        Stored::F32 => Dtype::F32,
        Stored::F64 => Dtype::F64,
        Stored::C64 => return Ok(Encoding::complex(Dtype::F32)),
        other => return Err(unreadable(other.to_string())),
    }))
}
