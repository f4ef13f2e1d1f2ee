//! `.npz` files. `scripts/check_stats.py` has those that NumPy writes.

use std::io::{Cursor, Write};

use serde_json::json;
use zip::CompressionMethod::{self, Deflated, Stored};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::{as_json, columns, npy, refusal, stats};

fn zipped(method: CompressionMethod, members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        writer.start_file(*name, SimpleFileOptions::default().compression_method(method)).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn bytes(values: &[u8]) -> Vec<u8> {
    npy("'|u1'", "False", &format!("({},)", values.len()), values)
}

/// Overwrites what is `offset` bytes after the start of `marker`.
fn patched(mut file: Vec<u8>, marker: &[u8], offset: usize, patch: &[u8]) -> Vec<u8> {
    let start = file.windows(marker.len()).position(|window| window == marker).unwrap() + offset;
    file[start..start + patch.len()].copy_from_slice(patch);
    file
}

#[test]
fn arrays_are_read_and_the_rest_is_skipped() {
    let members: [(&str, &[u8]); 5] = [
        ("z.npy", &bytes(&[1, 7])),
        ("layer/a.npy", &npy("'>i2'", "True", "(2, 2)", &[0, 1, 1, 0, 0, 2, 0, 3])),
        ("names.npy", &npy("'|O'", "False", "(9,)", b"pickle")),
        ("notes.txt", b"hi"),
        ("__MACOSX/._z.npy", b"attributes"),
    ];
    for method in [Stored, Deflated] {
        let rows = as_json(&zipped(method, &members));
        assert_eq!(
            columns(&rows, &["name", "max", "argmax"]),
            json!([["layer/a", 256, 2], ["names", null, null], ["notes.txt", null, null], ["z", 7, 1]])
        );
        assert!(rows[1]["skipped"].as_str().unwrap().contains("Python objects"));
    }
    assert_eq!(as_json(&zipped(Stored, &[])), json!([]));
}

#[test]
fn bad_archives_are_refused_with_the_cause() {
    const DIRECTORY: &[u8] = b"PK\x01\x02";
    let good = || zipped(Stored, &[("a.npy", &bytes(b"marker"))]);
    let cases = [
        (good()[..90].to_vec(), "damaged or truncated"),
        (patched(good(), b"marker", 0, b"M"), "checksum"),
        (patched(good(), DIRECTORY, 8, &[1]), "numpy.savez"),
        (patched(good(), DIRECTORY, 10, &[12]), "numpy.savez"),
        (patched(zipped(Deflated, &[("a.npy", &bytes(&[0]))]), DIRECTORY, 24, &[0, 0, 0, 0x7f]), "zip bomb"),
        (
            zipped(Deflated, &[("a.npy", &npy("'<f4'", "False", "(9,)", &[]))]),
            "member \"a.npy\": the file is truncated",
        ),
        (zipped(Stored, &[("model/data.pkl", b"\x80\x02")]), "PyTorch"),
        (zipped(Stored, &[("model.safetensors", b"")]), "unzip it first"),
    ];
    for (file, cause) in cases {
        let message = refusal(stats(&file, &[]));
        assert!(message.contains(cause), "{cause}: {message}");
    }
}

#[test]
fn too_many_members_are_refused() {
    let names: Vec<_> = (0..=100_000).map(|number| number.to_string()).collect();
    let members: Vec<(&str, &[u8])> = names.iter().map(|name| (name.as_str(), &[][..])).collect();
    assert!(refusal(stats(&zipped(Stored, &members), &[])).contains("more than 100000 members"));
}
