//! Statistics as JSON, and as a table.

use comfy_table::{CellAlignment, Table, presets};
use serde_json::{Value, json};

use super::files::Tensor;
use super::scan::Summary;
use crate::printable;

fn dtype(tensor: &Tensor) -> String {
    if tensor.is_complex { format!("complex<{}>", tensor.dtype) } else { tensor.dtype.to_string() }
}

/// Characters that JSON allows raw, but a terminal would act on, are escaped too.
pub fn json(rows: &[(&Tensor, Summary)]) -> String {
    let objects = rows.iter().map(|(tensor, Summary { min, max, argmax, mean, std, nans })| {
        json!({
            "name": tensor.name, "dtype": dtype(tensor), "shape": tensor.shape,
            "min": min, "max": max, "argmax": argmax, "mean": mean, "std": std, "nans": nans,
        })
    });
    let text = format!("{:#}", objects.collect::<Value>());
    let ascii =
        |unit: u16| if unit < 0x7f { char::from(unit as u8).to_string() } else { format!("\\u{unit:04x}") };
    text.encode_utf16().map(ascii).collect()
}

/// A float gets six significant digits.
fn cell(value: &Value) -> String {
    match (value, value.as_f64()) {
        (Value::Null, _) => "-".into(),
        (Value::String(infinity), _) => infinity.clone(),
        (Value::Array(parts), _) => format!("({})", parts.iter().map(cell).collect::<Vec<_>>().join(", ")),
        (_, Some(real)) if value.is_f64() => format!("{:?}", format!("{real:.5e}").parse().unwrap_or(real)),
        _ => value.to_string(),
    }
}

pub fn table(rows: &[(&Tensor, Summary)]) -> String {
    let mut table = Table::new();
    table
        .load_preset(presets::NOTHING)
        .set_header(["name", "dtype", "shape", "min", "max", "argmax", "mean", "std", "nans"]);
    for (tensor, Summary { min, max, argmax, mean, std, nans }) in rows {
        let described = [printable(&tensor.name), dtype(tensor), format!("{:?}", tensor.shape)];
        table.add_row(
            described.into_iter().chain([min, max, argmax, mean, std].map(cell)).chain([nans.to_string()]),
        );
    }
    table.column_iter_mut().skip(3).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table.trim_fmt()
}
