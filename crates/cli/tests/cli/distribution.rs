//! `--distribution`. `scripts/check_stats.py` compares it with NumPy for every type, and for a large tensor.

use serde_json::{Value, json};

use crate::{npy, stats};

fn file(values: &[f64]) -> Vec<u8> {
    let data: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
    npy("'<f8'", "False", &format!("({},)", values.len()), &data)
}

fn row(file: &[u8]) -> Value {
    let (succeeded, out, err) = stats(file, &["--json", "--distribution"]);
    assert!(succeeded, "{err}");
    serde_json::from_str::<Value>(&out).unwrap()[0].take()
}

#[test]
fn nans_are_left_out_and_the_last_bin_has_its_upper_edge() {
    let row = row(&file(&(0..=400).map(f64::from).chain([f64::NAN]).collect::<Vec<_>>()));
    assert_eq!(
        row["quantiles"],
        json!({"0.01": 4.0, "0.25": 100.0, "0.5": 200.0, "0.75": 300.0, "0.99": 396.0})
    );
    assert_eq!(row["histogram"]["counts"], json!([[25; 15].as_slice(), &[26]].concat()));
    assert_eq!(row["histogram"]["edges"], (0..=16).map(|at| 25.0 * f64::from(at)).collect::<Value>());
}

#[test]
fn infinities_rank_but_have_no_bin() {
    let masked = row(&file(&[f64::NEG_INFINITY, f64::NEG_INFINITY, 0.0, 16.0, f64::INFINITY]));
    assert_eq!(
        masked["quantiles"],
        json!({"0.01": "-inf", "0.25": "-inf", "0.5": 0.0, "0.75": 16.0, "0.99": "inf"})
    );
    assert_eq!(masked["histogram"]["counts"], json!([1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1]));
    assert_eq!(row(&file(&[f64::INFINITY]))["histogram"], Value::Null);

    let widest = row(&file(&[f64::MIN, 0.0, f64::MAX]));
    assert_eq!(widest["histogram"]["counts"], json!([1, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 1]));
}

#[test]
fn a_tensor_with_no_real_numbers_has_none() {
    for file in [file(&[]), file(&[f64::NAN]), npy("'<c8'", "False", "(1,)", &[0; 8])] {
        let row = row(&file);
        assert_eq!([row.get("quantiles"), row.get("histogram")], [Some(&Value::Null); 2]);
    }
}

#[test]
fn one_outlier_shows_in_the_drawing() {
    let values = [vec![0.0; 1000], vec![1.5; 500], vec![16.0]].concat();
    let table = stats(&file(&values), &["--distribution"]).1;
    let lines: Vec<Vec<_>> = table.lines().map(|line| line.split_whitespace().skip(9).collect()).collect();
    assert_eq!(lines[0], ["1%", "25%", "50%", "75%", "99%", "histogram"]);
    assert_eq!(lines[1], ["0.0", "0.0", "0.0", "1.5", "1.5", "█▄·············▁"]);
}
