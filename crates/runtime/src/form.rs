//! All that a plan depends on in a call's arrays. Arrays of the same form can share it.

use arrayvec::ArrayVec;

use crate::call::Call;
use crate::input::{InputPart, MAX_INPUTS};
use crate::layout::Layout;
use crate::output::{MAX_OUTPUTS, OutputPart, Piece};

/// The arrays of one call.
#[derive(Clone, Copy)]
pub struct Operands<'a> {
    pub inputs: &'a [InputPart<'a>],
    pub offsets: Option<&'a InputPart<'a>>,
    pub outputs: &'a [OutputPart<'a>],
}

impl<'a> Operands<'a> {
    pub fn of(call: &Call<'a>, outputs: &'a [OutputPart<'a>]) -> Self {
        Self { inputs: call.inputs, offsets: call.offsets, outputs }
    }
}

/// Operands, apart from where they are.
pub struct Form {
    inputs: ArrayVec<InputForm, MAX_INPUTS>,
    offsets: Option<InputForm>,
    outputs: ArrayVec<(usize, isize, Piece), MAX_OUTPUTS>,
}

struct InputForm {
    layout: Layout,
    /// Within an item, and then the size.
    place: (usize, usize),
    misalignment: u64,
}

fn misalignment(part: &InputPart) -> u64 {
    (part.memory.skew(part.bytes) + part.layout.offset as u64) * part.bytes as u64 % 16
}

impl InputForm {
    fn of(part: &InputPart) -> Self {
        Self {
            layout: part.layout.clone(),
            place: (part.offset, part.bytes),
            misalignment: misalignment(part),
        }
    }

    fn fits(&self, part: &InputPart) -> bool {
        self.layout.shape == part.layout.shape
            && self.layout.strides == part.layout.strides
            && self.place == (part.offset, part.bytes)
    }
}

fn output_form(part: &OutputPart) -> (usize, isize, Piece) {
    (part.len, part.stride, part.piece)
}

impl Form {
    pub fn of(Operands { inputs, offsets, outputs }: Operands) -> Self {
        Self {
            inputs: inputs.iter().map(InputForm::of).collect(),
            offsets: offsets.map(InputForm::of),
            outputs: outputs.iter().map(output_form).collect(),
        }
    }

    pub fn shape(&self) -> &[usize] {
        &self.inputs[0].layout.shape
    }

    /// What sets other operands apart, if anything does.
    pub fn difference(&self, Operands { inputs, offsets, outputs }: Operands) -> Option<&'static str> {
        let pairs = || self.inputs.iter().zip(inputs);
        if self.inputs.len() != inputs.len() || !pairs().all(|(form, part)| form.fits(part)) {
            Some("shape and strides")
        } else if pairs().any(|(form, part)| form.misalignment != misalignment(part)) {
            Some("alignment")
        } else if self.offsets.is_some() != offsets.is_some()
            || self.offsets.iter().zip(offsets).any(|(form, part)| !form.fits(part))
        {
            Some("number of segments")
        } else if !outputs.iter().map(output_form).eq(self.outputs.iter().copied()) {
            Some("kind and length of output")
        } else {
            None
        }
    }
}
