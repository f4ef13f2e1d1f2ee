//! Statistics as JSON, and as a table.

use comfy_table::{CellAlignment, Table, presets};
use serde_json::{Value, json};

use super::distribution::{Distribution, FRACTIONS, Histogram};
use super::scan::{Summary, number};
use super::tensor::{Tensor, Unreadable};
use crate::printable;

const STATISTICS: [&str; 6] = ["min", "max", "argmax", "mean", "std", "nans"];
const BARS: [char; 9] = ['·', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub struct Row<'a> {
    pub tensor: &'a Tensor,
    pub summary: Result<Summary, &'a Unreadable>,
    pub distribution: Option<Distribution>,
}

pub struct Report<'a> {
    pub rows: Vec<Row<'a>>,
    /// Whether to name each tensor's file.
    pub has_files: bool,
    pub has_distributions: bool,
}

impl Row<'_> {
    /// In the order of [`STATISTICS`].
    fn statistics(&self) -> [Value; 6] {
        let Ok(Summary { min, max, argmax, mean, std, nans, .. }) = &self.summary else {
            return Default::default();
        };
        [min, max, argmax, mean, std, &json!(nans)].map(Value::clone)
    }

    fn quantiles(&self) -> Option<Vec<Value>> {
        Some(self.distribution.as_ref()?.quantiles.iter().copied().map(number).collect())
    }

    fn histogram(&self) -> Option<&Histogram> {
        self.distribution.as_ref()?.histogram.as_ref()
    }

    fn file(&self) -> String {
        self.tensor.place.file.to_string_lossy().into()
    }
}

impl Report<'_> {
    /// Characters that JSON allows raw, but a terminal would act on, are escaped too.
    pub fn json(&self) -> String {
        let text = format!("{:#}", self.rows.iter().map(|row| self.object(row)).collect::<Value>());
        let ascii = |unit: u16| {
            if unit < 0x7f { char::from(unit as u8).to_string() } else { format!("\\u{unit:04x}") }
        };
        text.encode_utf16().map(ascii).collect()
    }

    fn object(&self, row: &Row) -> Value {
        let mut object =
            json!({"name": row.tensor.name, "dtype": row.tensor.dtype(), "shape": row.tensor.shape});
        for (key, value) in STATISTICS.into_iter().zip(row.statistics()) {
            object[key] = value;
        }
        if self.has_distributions {
            let by_fraction = |values| FRACTIONS.iter().map(f64::to_string).zip(values).collect::<Value>();
            object["quantiles"] = row.quantiles().map(by_fraction).into();
            let histogram =
                row.histogram().map(|Histogram { edges, counts }| json!({"edges": edges, "counts": counts}));
            object["histogram"] = histogram.into();
        }
        if self.has_files {
            object["file"] = row.file().into();
        }
        if let Err(unreadable) = row.summary {
            object["skipped"] = unreadable.reason.into();
        }
        object
    }

    /// Skipped tensors follow the table, a line each.
    pub fn table(&self) -> String {
        let mut header = ["name", "dtype", "shape"].map(String::from).to_vec();
        let first_number = header.len();
        header.extend(STATISTICS.map(String::from));
        if self.has_distributions {
            header.extend(FRACTIONS.map(|fraction| format!("{}%", fraction * 100.0)));
        }
        let numbers = header.len() - first_number;
        header.extend(self.has_distributions.then(|| "histogram".into()));
        header.extend(self.has_files.then(|| "file".into()));

        let mut table = Table::new();
        table.load_preset(presets::NOTHING).set_header(header);
        let mut skipped = String::new();
        for row in &self.rows {
            match row.summary {
                Ok(_) => _ = table.add_row(self.cells(row)),
                Err(unreadable) => skipped += &format!("\n{}", self.skipped(row, unreadable)),
            }
        }
        for column in table.column_iter_mut().skip(first_number).take(numbers) {
            column.set_cell_alignment(CellAlignment::Right);
        }
        table.trim_fmt() + &skipped
    }

    fn cells(&self, row: &Row) -> Vec<String> {
        let mut cells =
            vec![printable(&row.tensor.name), row.tensor.dtype(), format!("{:?}", row.tensor.shape)];
        cells.extend(row.statistics().iter().map(cell));
        if self.has_distributions {
            cells.extend(row.quantiles().unwrap_or(vec![Value::Null; FRACTIONS.len()]).iter().map(cell));
            cells.push(row.histogram().map_or("-".into(), |histogram| bars(&histogram.counts)));
        }
        cells.extend(self.has_files.then(|| printable(&row.file())));
        cells
    }

    fn skipped(&self, row: &Row, unreadable: &Unreadable) -> String {
        let file = if self.has_files { format!(" in {}", row.file()) } else { String::new() };
        printable(&format!("skipped {}{file}, of type {unreadable}", row.tensor.name))
    }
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

/// Heights round up, so that a single outlier still shows.
fn bars(counts: &[u64]) -> String {
    let tallest = counts.iter().copied().fold(1, u64::max);
    let steps = BARS.len() as u64 - 1;
    counts.iter().map(|count| BARS[(count * steps).div_ceil(tallest) as usize]).collect()
}
