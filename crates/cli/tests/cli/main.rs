//! Runs the command as a user does. `scripts/check_stats.py` compares it with NumPy itself.

mod archives;
#[cfg(unix)]
mod check;
mod distribution;
#[cfg(target_os = "linux")]
mod installs;
mod models;
mod types;

use std::process::Command;

use serde_json::{Value, json};

/// The exit status, and the two output streams.
fn redop(args: &[&str], variables: &[(&str, &str)]) -> (bool, String, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_redop"))
        .args(args)
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    assert!(matches!(output.status.code(), Some(0..=2)), "{output:?}");
    (
        output.status.success(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

fn stats(file: &[u8], flags: &[&str]) -> (bool, String, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("x.bin");
    std::fs::write(&path, file).unwrap();
    redop(&[&["stats", path.to_str().unwrap()], flags].concat(), &[])
}

fn as_json(file: &[u8]) -> Value {
    let (succeeded, out, err) = stats(file, &["--json"]);
    assert!(succeeded && err.starts_with("computed on"), "{err}");
    serde_json::from_str(&out).unwrap()
}

/// The message of a run that must fail, and print no results.
fn refusal((succeeded, out, message): (bool, String, String)) -> String {
    assert!(!succeeded && out.is_empty(), "{out}");
    message
}

/// These keys of each tensor.
fn columns(rows: &Value, keys: &[&str]) -> Value {
    let pick = |row: &Value| keys.iter().map(|&key| row[key].clone()).collect::<Value>();
    rows.as_array().unwrap().iter().map(pick).collect()
}

fn npy(descr: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': {descr}, 'fortran_order': {fortran_order}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

fn safetensors(header: &Value, data: &[u8]) -> Vec<u8> {
    [&(header.to_string().len() as u64).to_le_bytes(), header.to_string().as_bytes(), data].concat()
}

#[test]
fn fortran_order_gives_the_first_row_major_index() {
    // The rows are [1, 9, NaN] and [9, 1, 5].
    let data = [1.0f32, 9.0, 9.0, 1.0, f32::NAN, 5.0].map(f32::to_be_bytes).concat();
    let expected = json!([{
        "name": "x", "dtype": "f32", "shape": [2, 3], "min": 1.0, "max": 9.0, "argmax": 1, "mean": 5.0, "std": 12.8f64.sqrt(), "nans": 1,
    }]);
    let mut found = as_json(&npy("'>f4'", "True", "(2, 3)", &data));
    assert!((found[0]["std"].as_f64().unwrap() - 12.8f64.sqrt()).abs() < 1e-14);
    found[0]["std"] = expected[0]["std"].clone();
    assert_eq!(found, expected);
}

#[test]
fn odd_arrays() {
    let statistics = |file: Vec<u8>| {
        json!(["min", "max", "argmax", "mean", "std", "nans"].map(|key| as_json(&file)[0][key].clone()))
    };
    assert_eq!(
        statistics(npy("'<u8'", "False", "()", &[255; 8])),
        json!([u64::MAX, u64::MAX, 0, u64::MAX as f64, 0.0, 0])
    );
    assert_eq!(statistics(npy("'<f2'", "True", "(3, 0)", &[])), json!([null, null, null, null, null, 0]));
    assert_eq!(statistics(npy("'|b1'", "False", "(2,)", &[0, 7])), json!([0, 1, 1, 0.5, 0.5, 0]));
    assert_eq!(
        statistics(npy("'<f2'", "False", "(2,)", &[0, 0x3c, 0, 0x7c])),
        json!([1.0, "inf", 1, "inf", null, 0])
    );
    let complex = [1.0f32, 5.0, 1.0, -1.0, f32::NAN, 0.0].map(f32::to_le_bytes).concat();
    assert_eq!(
        statistics(npy("'<c8'", "False", "(3,)", &complex)),
        json!([[1.0, -1.0], [1.0, 5.0], 0, [1.0, 2.0], 3.0, 1])
    );
}

#[test]
fn names_are_printed_as_text() {
    let name = "a\u{1b}[2J\u{9b}\n\u{202e}é";
    let file =
        safetensors(&json!({name: {"dtype": "BF16", "shape": [1], "data_offsets": [0, 2]}}), &[0x80, 0x3f]);
    assert_eq!(as_json(&file)[0]["name"], name);
    assert!(stats(&file, &[]).1.contains(r"a\u{1b}[2J\u{9b}\n\u{202e}é"));
    assert!(!stats(&file, &["--json"]).1.contains(['\u{1b}', '\u{9b}', '\u{202e}']));
    let (_, _, message) = stats(&safetensors(&json!({"x": {"dtype": name}}), &[]), &[]);
    assert!(message.contains("damaged") && !message.contains('\u{1b}'), "{message}");
}

#[test]
fn bad_files_are_refused_with_the_cause() {
    let huge = json!({"x": {"dtype": "U8", "shape": [1u64 << 50], "data_offsets": [0, 1u64 << 50]}});
    let cases = [
        (vec![], "it is empty"),
        (b"a,b\n1,2\n".to_vec(), "not a .npy or .safetensors file"),
        (b"version https://git-lfs".to_vec(), "git lfs pull"),
        (b"\x93NUMPY".to_vec(), "truncated"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff{".to_vec(), "truncated"),
        (b"\xff\xff\xff\x7f\0\0\0\0{}".to_vec(), "truncated"),
        (npy("'<f4'", "False", "(3,)", &[0; 11]), "truncated"),
        (npy("'<f4'", "False", "(4294967296, 4294967296, 2)", &[0; 4]), "2^64 elements"),
        (npy("'<f4'", "False", "(4294967296, 2147483648)", &[0; 4]), "truncated"),
        (npy("'<f4'", "False", "(-1,)", &[]), "damaged"),
        (npy("'<f4'", "False", &"(".repeat(9000), &[]), "nested"),
        (npy("'<U3'", "False", "(1,)", &[0; 12]), "not numeric"),
        (npy("'|O'", "False", "(1,)", &[0; 12]), "not numeric"),
        (npy("[('a', '<f4')]", "False", "(1,)", &[0; 4]), "not numeric"),
        (npy("'<f16'", "False", "(1,)", &[0; 16]), "convert it"),
        (safetensors(&huge, &[0; 9]), "truncated"),
        (
            safetensors(&json!({"x": {"dtype": "F32", "shape": [3], "data_offsets": [0, 4]}}), &[0; 4]),
            "damaged",
        ),
    ];
    for (file, cause) in cases {
        let (succeeded, out, message) = stats(&file, &[]);
        assert!(!succeeded && out.is_empty() && message.contains(cause), "{cause}: {message}");
    }
}

#[test]
fn doctor_says_what_is_missing() {
    let (succeeded, out, _) =
        redop(&["doctor"], &[("REDOP_NVRTC", "/no/such/library"), ("REDOP_DEVICE", "cpu")]);
    assert!(
        succeeded && out.contains("pip install nvidia-cuda-nvrtc") && out.contains("1 + 2 + 3 = 6"),
        "{out}"
    );
    // With no GPU, or with no NVRTC for it, asking for one fails.
    assert!(!redop(&["doctor"], &[("REDOP_NVRTC", "/no/such/library"), ("REDOP_DEVICE", "gpu")]).0);
    assert!(redop(&["doctor"], &[("REDOP_DEVICE", "tpu")]).2.contains("must be `cpu`, `gpu`, `gpu:N`"));
}

#[test]
fn emit_shows_source_ptx_and_registers() {
    assert!(
        redop(&["emit", "argmax", "--shape", "65536,768", "--axes", "1"], &[])
            .1
            .contains("reduce_by_lanes<Config>")
    );
    assert!(
        redop(&["emit", "Sum", "--type", "bf16", "--show", "ptx", "--arch", "sm_75"], &[])
            .1
            .contains(".target sm_75")
    );
    assert!(redop(&["emit", "Sum", "--show", "registers"], &[]).1.contains(" registers"));
    assert!(redop(&["emit", "BitXor"], &[]).2.contains("`BitXor` is for integers and bool, not f32"));
    assert!(redop(&["emit", "Sum", "--axes", "3"], &[]).2.contains("has no axis 3"));
}

#[test]
fn the_cache_is_filled_with_no_gpu_and_shown_and_cleared() {
    let folder = tempfile::tempdir().unwrap();
    let (cache, dump) = (folder.path().join("cache"), folder.path().join("dump"));
    let place = ("REDOP_CACHE_DIR", cache.to_str().unwrap());
    let (filling, kernels) = (("REDOP_DEVICE", "compile:90x132"), |args| redop(args, &[place]).1);
    assert!(kernels(&["cache"]).contains("kernels  0"));
    assert!(redop(&["doctor"], &[place, filling]).0 && kernels(&["cache"]).contains("kernels  1"));

    // With no NVRTC it is served, but only for that architecture.
    let no_nvrtc = ("REDOP_NVRTC", "/no/such/library");
    assert!(redop(&["doctor"], &[place, filling, no_nvrtc]).0);
    assert!(
        redop(&["doctor"], &[place, ("REDOP_DEVICE", "compile:80x108"), no_nvrtc])
            .2
            .contains("no usable NVRTC")
    );

    assert!(redop(&["doctor"], &[place, filling, ("REDOP_DUMP_DIR", dump.to_str().unwrap())]).0);
    let dumped =
        std::fs::read_dir(&dump).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    assert_eq!(dumped.filter(|name| name.starts_with("reduce_by_lanes_Sum-") || name == "redop").count(), 2);
    assert!(
        kernels(&["cache"]).contains("kernels  2") && kernels(&["cache", "--clear"]).contains("kernels  0")
    );
    assert!(redop(&["cache"], &[place, ("REDOP_CACHE_MIB", "1G")]).2.contains("REDOP_CACHE_MIB is \"1G\""));
}
