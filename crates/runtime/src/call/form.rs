//! All that a plan depends on in a call's arrays. Arrays of the same form can share it.

use super::checked::Call;
use crate::array::{Access, InputPart, Layout, OutputPart, Piece};

/// The arrays of one call.
#[derive(Clone, Copy)]
pub struct Operands<'a> {
    /// What is zipped.
    pub inputs: &'a [InputPart<'a>],
    /// The offsets that cut that into segments, or the carries that a scan starts from.
    pub side: Option<&'a InputPart<'a>>,
    /// Whatever else is read. No plan depends on it.
    pub others: &'a [InputPart<'a>],
    /// Where the results go.
    pub outputs: &'a [OutputPart<'a>],
}

impl<'a> Operands<'a> {
    /// The call's own, and these outputs.
    pub fn of(call: &Call<'a>, outputs: &'a [OutputPart<'a>]) -> Self {
        Self { inputs: call.inputs, side: call.side_input(), others: call.other_inputs(), outputs }
    }

    /// What the call does to each.
    pub fn accesses(self) -> impl Iterator<Item = Access<'a>> + Clone {
        let reads =
            self.inputs.iter().chain(self.side).chain(self.others).map(|part| Access::read(part.memory));
        reads.chain(self.outputs.iter().map(OutputPart::access))
    }
}

/// Operands, apart from where they are.
pub struct Form {
    inputs: Vec<InputForm>,
    side: Option<InputForm>,
    /// What an error calls a difference in that.
    side_name: &'static str,
    outputs: Vec<OutputForm>,
}

struct InputForm {
    layout: Layout,
    offset: usize,
    stored_bytes: u64,
    misalignment: u64,
}

struct OutputForm {
    len: usize,
    stride: isize,
    piece: Piece,
    layout: Option<Layout>,
    /// 0 for results, which are stored one by one.
    misalignment: u64,
}

impl InputForm {
    fn of(part: &InputPart) -> Self {
        Self {
            layout: part.layout.clone(),
            offset: part.offset,
            stored_bytes: part.stored_bytes(),
            misalignment: part.misalignment(),
        }
    }

    fn fits(&self, part: &InputPart) -> bool {
        self.layout.shape == part.layout.shape
            && self.layout.strides == part.layout.strides
            && self.offset == part.offset
            && self.stored_bytes == part.stored_bytes()
    }
}

impl OutputForm {
    fn of(part: &OutputPart) -> Self {
        let OutputPart { len, stride, piece, layout, .. } = *part;
        Self { len, stride, piece, layout: layout.cloned(), misalignment: Self::misalignment(part) }
    }

    fn misalignment(part: &OutputPart) -> u64 {
        if part.piece.is_mapped { part.gpu_address() % 16 } else { 0 }
    }

    fn fits(&self, part: &OutputPart) -> bool {
        let is_like = |own: &Layout, other: &Layout| own.long_axes().eq(other.long_axes());
        (self.len, self.stride, self.piece) == (part.len, part.stride, part.piece)
            && self.layout.is_some() == part.layout.is_some()
            && self.layout.iter().zip(part.layout).all(|(own, other)| is_like(own, other))
    }
}

impl Form {
    pub fn of(call: &Call, outputs: &[OutputPart]) -> Self {
        Self {
            inputs: call.inputs.iter().map(InputForm::of).collect(),
            side: call.side_input().map(InputForm::of),
            side_name: if call.scan().is_some() && call.offsets().is_none() {
                "number of carries"
            } else {
                "number of segments"
            },
            outputs: outputs.iter().map(OutputForm::of).collect(),
        }
    }

    pub fn shape(&self) -> &[usize] {
        &self.inputs[0].layout.shape
    }

    /// What sets other operands apart, if anything does.
    pub fn difference(&self, Operands { inputs, side, outputs, .. }: Operands) -> Option<&'static str> {
        let pairs = || self.inputs.iter().zip(inputs);
        let output_pairs = || self.outputs.iter().zip(outputs);
        if self.inputs.len() != inputs.len() || !pairs().all(|(form, part)| form.fits(part)) {
            Some("shape and strides")
        } else if pairs().any(|(form, part)| form.misalignment != part.misalignment()) {
            Some("alignment")
        } else if self.side.is_some() != side.is_some()
            || self.side.iter().zip(side).any(|(form, part)| !form.fits(part))
        {
            Some(self.side_name)
        } else if self.outputs.len() != outputs.len() || !output_pairs().all(|(form, part)| form.fits(part)) {
            Some("kind and length of output")
        } else if output_pairs().any(|(form, part)| form.misalignment != OutputForm::misalignment(part)) {
            Some("alignment")
        } else {
            None
        }
    }
}
