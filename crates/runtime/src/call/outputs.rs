//! Checking a call's outputs.

use super::checked::{Call, Kind};
use crate::array::{Layout, OutputPart, Store};
use crate::error::Error;

impl Call<'_> {
    /// Checks that each array has room for its values, in their shape, and that indices fit their type.
    pub fn check_outputs(&self, outputs: &[OutputPart]) -> Result<(), Error> {
        for output in outputs {
            if let Some(layout) = output.layout {
                self.check_shape(output, layout)?;
            }
            let values =
                if output.piece.is_mapped { self.inputs[0].layout.len() as u64 } else { self.output_count };
            let expected = values.saturating_mul(output.piece.count.into());
            if output.len as u64 != expected {
                return Err(Error::WrongOutputLength { expected, found: output.len });
            }
            if let Store::Narrow(prim) = output.piece.store {
                let most = u64::MAX >> (64 - 8 * prim.size() + usize::from(prim.is_signed()));
                if self.length > most {
                    let index = format!("{prim:?}").to_lowercase();
                    return Err(Error::IndexTooNarrow { index, most, len: self.length });
                }
            }
        }
        Ok(())
    }

    fn check_shape(&self, output: &OutputPart, layout: &Layout) -> Result<(), Error> {
        let found = layout.long_axes().map(|(size, _)| size);
        let expected = self.shape_of(output);
        if found.eq(expected.iter().copied().rev().filter(|&size| size != 1)) {
            return Ok(());
        }
        Err(Error::WrongOutputShape { expected, found: layout.shape.to_vec() })
    }

    /// Of the values that an array gets.
    fn shape_of(&self, output: &OutputPart) -> Vec<usize> {
        let (results, count) = (self.output_count as usize, output.piece.count as usize);
        let dropped = if output.piece.is_mapped { 0 } else { self.kind.reduced_axes() };
        let axes = self.inputs[0].layout.shape.iter().enumerate();
        let mut shape: Vec<_> =
            axes.filter(|(axis, _)| dropped >> axis & 1 == 0).map(|(_, &size)| size).collect();
        if let Kind::Segments { .. } = self.kind {
            shape.push(results);
        } else if let Some(grouped) = self.grouped() {
            let axis = grouped.axis(self.inputs[0].layout.shape.len()).unwrap_or(0);
            shape.insert(axis, grouped.results(self.length) as usize);
        } else if !output.piece.is_mapped && shape.iter().product::<usize>() != results {
            // A collective sets its own number of results, and steps through them evenly.
            return vec![results.saturating_mul(count)];
        }
        shape.extend((count != 1).then_some(count));
        shape
    }
}
