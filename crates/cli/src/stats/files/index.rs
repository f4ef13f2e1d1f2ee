//! A sharded model's index: JSON whose `weight_map` gives the file that holds each tensor.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use serde_json::Value;

use super::BYTE_ORDER_MARK;
use crate::error::{Error, FileError, InFile};
use crate::stats::tensor::Tensor;

const MAX_BYTES: u64 = 100_000_000;

/// Those of all its shards, in the order of their names, as if the model were one file.
pub fn tensors(file: File, path: &Path) -> Result<Vec<Tensor>, Error> {
    let mut all = Vec::new();
    for (shard, promised) in shards(file).in_file(path)? {
        let shard = path.with_file_name(shard);
        if !shard.exists() {
            return Err(FileError::ShardMissing { shard }).in_file(path);
        }
        let tensors = super::tensors(&shard).in_file(&shard)?;
        let held: HashSet<_> = tensors.iter().map(|tensor| &tensor.name).collect();
        if let Some(tensor) = promised.into_iter().find(|name| !held.contains(name)) {
            return Err(FileError::NotInShard { tensor, shard }).in_file(path);
        }
        all.extend(tensors);
    }
    all.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(all)
}

/// Each shard, with the names of the tensors that it should hold.
fn shards(mut file: File) -> Result<BTreeMap<PathBuf, Vec<String>>, FileError> {
    let bytes = file.metadata()?.len();
    if bytes > MAX_BYTES {
        return Err(FileError::BadIndex(format!("it takes {bytes} bytes, and the limit is {MAX_BYTES}")));
    }
    let mut text = Vec::new();
    file.read_to_end(&mut text)?;
    let index: Value = serde_json::from_slice(text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&text))
        .map_err(|error| FileError::BadIndex(format!("its JSON is damaged: {error}")))?;
    let Some(weight_map) = index["weight_map"].as_object() else {
        return Err(FileError::BadIndex("it has no `weight_map`; give the model's folder instead".into()));
    };

    let mut shards = BTreeMap::<_, Vec<_>>::new();
    for (tensor, shard) in weight_map {
        let Some(shard) = shard.as_str().and_then(inside_the_folder) else {
            return Err(FileError::BadIndex(format!(
                "it puts {tensor:?} in {shard}, not in a file of its folder"
            )));
        };
        shards.entry(shard).or_default().push(tensor.clone());
    }
    Ok(shards)
}

/// An index comes with a download, so it may not name the user's other files.
fn inside_the_folder(name: &str) -> Option<PathBuf> {
    let parts = || Path::new(name).components().filter(|part| *part != Component::CurDir);
    let is_inside = parts().next().is_some() && parts().all(|part| matches!(part, Component::Normal(_)));
    is_inside.then(|| parts().collect())
}
