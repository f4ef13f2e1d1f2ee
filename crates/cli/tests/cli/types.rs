//! Types that are spelled oddly, and types that are not read.

use serde_json::json;

use crate::{as_json, columns, npy, refusal, safetensors, stats};

#[test]
fn headers_that_numpy_loads_give_what_its_own_do() {
    let data = [1.5f32, -2.0].map(f32::to_le_bytes).concat();
    let clean = as_json(&npy("'<f4'", "False", "(2,)", &data));
    assert_eq!(columns(&clean, &["min", "max"]), json!([[-2.0, 1.5]]));
    for descr in ["'=f4'", "'|f4'", "'f4'", "'<f'", "'float32'", "u'<f4'", "\"<f4\""] {
        assert_eq!(as_json(&npy(descr, "False", "(2,)", &data)), clean, "{descr}");
    }
    for shape in ["(2L,)", "(\r\n2, )"] {
        assert_eq!(as_json(&npy("'<f4'", "False", shape, &data)), clean, "{shape}");
    }
}

#[test]
fn a_type_that_is_not_read_is_named_for_what_it_is() {
    let cases = [
        ("'<M8[ns]'", "dates (datetime64)"),
        ("'<m8[s]'", "durations (timedelta64)"),
        ("'<f1'", "8-bit floats"),
        ("'<V2'", "bfloat16"),
        ("'|O'", "Python objects"),
        ("'|O8'", "Python objects"),
        ("'|S5'", "text"),
        (r"[('a]\'', [('b', '<f4', (2, 2))])]", "records"),
    ];
    for (descr, what) in cases {
        let message = refusal(stats(&npy(descr, "False", "(100,)", &[0; 8]), &[]));
        assert!(message.contains(what) && !message.contains("damaged"), "{message}");
    }
}

#[test]
fn damaged_headers_say_how() {
    let cases = [
        (npy("'<f3'", "False", "(1,)", &[0; 4]), "\"<f3\" is not one of NumPy's types"),
        (npy("'<f4'", "0", "(1,)", &[0; 4]), "`fortran_order`"),
        (npy("'<f4'", "False", "(1.5,)", &[0; 4]), "not a tuple of sizes"),
        (npy("'<f4'", "False", &"[".repeat(9000), &[]), "not a Python dictionary"),
        (npy(r"'\N{'}'", "False", &"(".repeat(99), &[]), "backslash"),
        (b"\x93NUMPY\x04\x00\0\0\0\0".to_vec(), "version 4.0"),
        (b"\x93NUMPY\x01\x00\x02\x00{}".to_vec(), "it has no `fortran_order`"),
    ];
    for (file, cause) in cases {
        let message = refusal(stats(&file, &[]));
        assert!(message.contains(cause), "{cause}: {message}");
    }
}

#[test]
fn the_rest_of_a_file_counts_when_a_tensor_is_skipped() {
    let header = json!({
        "__metadata__": {"dtype": "mixed"},
        "scales": {"dtype": "F8_E8M0", "shape": [2], "data_offsets": [0, 2]},
        "packed": {"dtype": "F4", "shape": [2, 2], "data_offsets": [2, 4]},
        "new\u{1b}": {"dtype": "F2\u{1b}", "shape": [4], "data_offsets": [4, 5]},
        "weights": {"dtype": "I8", "shape": [2], "data_offsets": [5, 7]},
    });
    let file = safetensors(&header, &[9, 9, 9, 9, 9, 3, 5]);
    let why = "redop does not read this type";
    assert_eq!(
        columns(&as_json(&file), &["name", "dtype", "shape", "mean", "nans", "skipped"]),
        json!([
            ["new\u{1b}", "F2\u{1b}", [4], null, null, why],
            ["packed", "F4", [2, 2], null, null, why],
            ["scales", "F8_E8M0", [2], null, null, why],
            ["weights", "i8", [2], 4.0, 0, null],
        ])
    );
    let (succeeded, table, _) = stats(&file, &[]);
    assert!(succeeded && table.contains("skipped scales, of type `F8_E8M0`") && !table.contains('\u{1b}'));

    // Skipped bytes must still be there.
    let header = json!({"x": {"dtype": "F2", "shape": [8], "data_offsets": [0, 2]}});
    assert!(refusal(stats(&safetensors(&header, &[0]), &[])).contains("truncated"));
}
