//! A folder, such as a model's. Here files are chosen by their names, since most hold no tensors.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::error::{Error, FileError, InFile};
use crate::stats::tensor::Tensor;

const MAX_DEPTH: usize = 16;
const MAX_ENTRIES: usize = 100_000;

const TENSOR_FILES: &[&str] = &[".safetensors", ".npy", ".npz"];
const OTHER_WEIGHTS: &[&str] = &[".bin", ".pt", ".pth", ".ckpt", ".gguf", ".onnx", ".h5", ".msgpack"];

/// Each index's tensors, and then those of each file that is no index's shard.
pub fn tensors(folder: &Path) -> Result<Vec<Tensor>, Error> {
    let files = files_under(folder)?;
    let indices: Vec<_> = files.iter().filter(|file| is_index(file)).collect();
    let tensor_files: Vec<_> = files.iter().filter(|file| ends_with_any(file, TENSOR_FILES)).collect();
    if indices.is_empty() && tensor_files.is_empty() {
        let other = files.iter().find(|file| ends_with_any(file, OTHER_WEIGHTS));
        let hint = other.map(|file| format!("; save the weights in {file:?} as safetensors first"));
        return Err(FileError::NoTensorFiles { hint: hint.unwrap_or_default() }).in_file(folder);
    }

    let mut all = Vec::new();
    let mut shards = HashSet::new();
    for index in indices {
        let mut tensors = super::find(index)?;
        // Two indices may name one shard.
        tensors.retain(|tensor| !shards.contains(&tensor.place.file));
        shards.extend(tensors.iter().map(|tensor| tensor.place.file.clone()));
        all.extend(tensors);
    }
    for file in tensor_files.into_iter().filter(|file| !shards.contains(file.as_path())) {
        all.extend(super::tensors(file).in_file(file)?);
    }
    Ok(all)
}

fn lower_case_name(file: &Path) -> String {
    file.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

fn ends_with_any(file: &Path, endings: &[&str]) -> bool {
    let name = lower_case_name(file);
    endings.iter().any(|ending| name.ends_with(ending))
}

/// A variant of a model has its name inside the index's, as in `model.safetensors.index.fp16.json`.
fn is_index(file: &Path) -> bool {
    let name = lower_case_name(file);
    name.contains(".safetensors.index.") && name.ends_with(".json")
}

/// In the order of their paths. A link counts as a file, so no loop is followed.
fn files_under(root: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut files = Vec::new();
    let mut folders = vec![(root.to_owned(), 0)];
    let mut entries = 0;
    while let Some((folder, depth)) = folders.pop() {
        if depth > MAX_DEPTH {
            return Err(FileError::TooMany { what: "levels of folders", limit: MAX_DEPTH }).in_file(root);
        }
        for entry in folder.read_dir().in_file(&folder)? {
            entries += 1;
            if entries > MAX_ENTRIES {
                return Err(FileError::TooMany { what: "files and folders", limit: MAX_ENTRIES })
                    .in_file(root);
            }
            let entry = entry.in_file(&folder)?;
            // Such as `.git`, a download's `.cache`, and the `._` twins that macOS makes.
            if entry.file_name().as_encoded_bytes().starts_with(b".") {
                continue;
            }
            match entry.file_type().in_file(&entry.path())?.is_dir() {
                true => folders.push((entry.path(), depth + 1)),
                false => files.push(entry.path()),
            }
        }
    }
    files.sort();
    Ok(files)
}
