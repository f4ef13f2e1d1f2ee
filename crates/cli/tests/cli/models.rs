//! Several files, folders and sharded models.

use serde_json::{Map, Value, json};
use tempfile::TempDir;

use crate::{columns, npy, redop, refusal, safetensors};

struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, &[u8])]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for (name, bytes) in files {
            let path = folder.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, bytes).unwrap();
        }
        Self(folder)
    }

    /// Its own path is left out of the output.
    fn stats(&self, arguments: &[&str]) -> (bool, String, String) {
        let root = format!("{}/", self.0.path().display());
        let full =
            |word: &&str| if word.starts_with("--") { word.to_string() } else { format!("{root}{word}") };
        let arguments: Vec<_> = arguments.iter().map(full).collect();
        let arguments: Vec<_> = ["stats"].into_iter().chain(arguments.iter().map(String::as_str)).collect();
        let (succeeded, out, err) = redop(&arguments, &[]);
        (succeeded, out.replace(&root, ""), err.replace(&root, ""))
    }

    fn rows(&self, paths: &[&str]) -> Value {
        let (succeeded, out, err) = self.stats(&[paths, &["--json"]].concat());
        assert!(succeeded, "{err}");
        columns(&serde_json::from_str(&out).unwrap(), &["name", "max", "file"])
    }
}

/// Tensors of one byte each.
fn shard(tensors: &[(&str, u8)]) -> Vec<u8> {
    let entry = |at: usize| json!({"dtype": "U8", "shape": [1], "data_offsets": [at, at + 1]});
    let header: Map<_, _> =
        tensors.iter().enumerate().map(|(at, tensor)| (tensor.0.into(), entry(at))).collect();
    safetensors(&header.into(), &tensors.iter().map(|tensor| tensor.1).collect::<Vec<_>>())
}

const INDEX: &str = "model.safetensors.index.json";

fn index(weight_map: Value) -> Vec<u8> {
    format!("{:#}", json!({"metadata": {"total_size": 3}, "weight_map": weight_map})).into_bytes()
}

#[test]
fn several_files_keep_their_order_and_are_named() {
    let folder = Folder::with(&[
        ("b.safetensors", &shard(&[("y", 1), ("x", 2)])),
        ("a\u{1b}.npy", &npy("'|u1'", "False", "()", &[3])),
        ("text.npy", &npy("'<U1'", "False", "()", &[0; 4])),
    ]);
    let paths = ["b.safetensors", "a\u{1b}.npy", "text.npy"];
    assert_eq!(
        folder.rows(&paths),
        json!([["x", 2, paths[0]], ["y", 1, paths[0]], ["a\u{1b}", 3, paths[1]], ["text", null, paths[2]]])
    );
    let table = folder.stats(&paths).1;
    assert!(table.contains(r"a\u{1b}.npy") && !table.contains('\u{1b}'), "{table}");
    assert!(table.contains("skipped text in text.npy, of type `<U1`"), "{table}");
    assert!(refusal(folder.stats(&["b.safetensors", "absent.npy"])).contains("\"absent.npy\""));
}

#[test]
fn one_file_is_printed_with_no_more_columns_than_its_statistics() {
    let folder = Folder::with(&[("a", &shard(&[("x", 2)]))]);
    let table = folder.stats(&["a"]).1;
    let expected = " name  dtype  shape  min  max  argmax  mean  std  nans\n \
                    x     u8     [1]      2    2       0   2.0  0.0     0\ncomputed on ";
    assert!(table.starts_with(expected), "{table}");
    let rows: Value = serde_json::from_str(&folder.stats(&["a", "--json"]).1).unwrap();
    let keys: Vec<_> = rows[0].as_object().unwrap().keys().collect();
    assert_eq!(keys, ["name", "dtype", "shape", "min", "max", "argmax", "mean", "std", "nans"]);
}

#[test]
fn a_sharded_model_reads_as_one_and_its_folder_adds_the_other_files() {
    let clean = index(json!({"a": "2.safetensors", "b": "./1.safetensors", "c": "2.safetensors"}));
    let from_windows = format!("\u{feff}{}", String::from_utf8_lossy(&clean).replace('\n', "\r\n"));
    for index in [&clean[..], from_windows.as_bytes()] {
        let folder = Folder::with(&[
            (INDEX, index),
            ("1.safetensors", &shard(&[("b", 2)])),
            ("2.safetensors", &shard(&[("c", 3), ("a", 1)])),
            ("vae/MODEL.SAFETENSORS", &shard(&[("a", 4)])),
            ("config.json", b"{}"),
            ("training_args.bin", b"PK\x03\x04"),
            ("._1.safetensors", b"attributes"),
            (".cache/3.safetensors", b""),
        ]);
        let mut rows =
            json!([["a", 1, "2.safetensors"], ["b", 2, "1.safetensors"], ["c", 3, "2.safetensors"]]);
        assert_eq!(folder.rows(&[INDEX]), rows);
        rows.as_array_mut().unwrap().push(json!(["a", 4, "vae/MODEL.SAFETENSORS"]));
        assert_eq!(folder.rows(&[""]), rows);
    }
}

/// As in Hugging Face's cache.
#[cfg(unix)]
#[test]
fn links_to_files_are_followed_and_loops_are_not() {
    let folder = Folder::with(&[
        ("blobs/1", &index(json!({"a": "1.safetensors"}))),
        ("blobs/2", &shard(&[("a", 1)])),
        ("main/config.json", b"{}"),
    ]);
    for (target, link) in [("../blobs/1", INDEX), ("../blobs/2", "1.safetensors"), ("..", "up")] {
        std::os::unix::fs::symlink(target, folder.0.path().join("main").join(link)).unwrap();
    }
    assert_eq!(folder.rows(&[""]), json!([["a", 1, "main/1.safetensors"]]));
}

#[test]
fn bad_models_are_refused_with_the_cause() {
    let deep = "a/".repeat(17) + "x.npy";
    let cases: [(&str, &[u8], &str); 9] = [
        (INDEX, &index(json!({"a": "one", "b": "two"})), "shard \"two\" is missing"),
        (INDEX, &index(json!({"b": "one"})), "puts \"b\" in \"one\", which has no such tensor"),
        (INDEX, &index(json!({"a": "../one"})), "not in a file of its folder"),
        (INDEX, &index(json!({"a": INDEX})), "it is JSON"),
        (INDEX, b"{\"weight_map\": {", "JSON is damaged"),
        (INDEX, b"{}", "no `weight_map`"),
        ("model.safetensors", b"version https://git-lfs", "git lfs pull"),
        (
            "pytorch_model.bin",
            b"",
            "no .safetensors, .npy or .npz file; save the weights in \"pytorch_model.bin\"",
        ),
        (&deep, b"", "more than 16 levels"),
    ];
    for (name, bytes, cause) in cases {
        let message = refusal(Folder::with(&[(name, bytes), ("one", &shard(&[("a", 1)]))]).stats(&[""]));
        assert!(message.contains(cause), "{cause}: {message}");
    }
}
