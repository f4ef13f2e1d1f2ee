//! Kernel arguments, laid out as the headers declare them.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use arrayvec::ArrayVec;
use redop::__private::OperatorInfo;

use crate::call::Call;
use crate::input::{InputPart, MAX_INPUTS};
use crate::output::{MAX_OUTPUTS, OutputPart};
use crate::plan::{Launch, Shape};
use crate::{MAX_DIMENSIONS, MAX_OPERATOR_BYTES};

/// `Operator` in `operator.cuh`: a fault sink, and then the fields, which may have padding.
#[repr(C, align(64))]
pub struct OperatorArgument([MaybeUninit<u8>; 64 + MAX_OPERATOR_BYTES]);

impl OperatorArgument {
    /// # Safety
    ///
    /// `fields` must point to a value of the operator, whose sizes have been checked.
    pub unsafe fn new(operator: &OperatorInfo, fields: *const u8, sink: [u64; 3]) -> Self {
        let mut argument = Self([MaybeUninit::uninit(); _]);
        let start = argument.0.as_mut_ptr().cast::<u8>();
        // SAFETY: the alignment is at most 64, so both parts fit.
        unsafe {
            start.cast::<[u64; 3]>().write(sink);
            start
                .add(size_of_val(&sink).next_multiple_of(operator.fields_align))
                .copy_from(fields, operator.fields_size);
        }
        argument
    }

    pub fn pointer(&self) -> *mut c_void {
        self.0.as_ptr().cast_mut().cast()
    }
}

const AXES: usize = MAX_DIMENSIONS + 1;
const MAX_WORDS: usize = MAX_INPUTS + 2 * MAX_OUTPUTS + 13 + AXES * (3 + MAX_INPUTS);

/// `Problem` in `problem.cuh`.
pub type Problem = ArrayVec<u64, MAX_WORDS>;

/// For a kernel that needs only the arrays and their shape.
pub fn of_arrays(call: &Call, outputs: &[OutputPart]) -> Problem {
    let (shape, length) = (&call.shape, call.shape.length());
    let scalars = [length, length, length, 1, 1, shape.rows(), magic(shape.rows()), 0, 0, 0, 0];
    problem(shape, input_addresses(call), output_addresses(outputs, shape), scalars)
}

pub fn of_launch(
    call: &Call,
    outputs: &[OutputPart],
    launch: &Launch,
    [mailbox, workspace]: [u64; 2],
) -> Problem {
    let (shape, acc_bytes) = (&launch.shape, call.operator.acc_size.max(1) as u64);
    let inputs = if launch.kernel.merges { [workspace].into_iter().collect() } else { input_addresses(call) };
    let outputs = match launch.kernel.finishes {
        true => output_addresses(outputs, shape),
        false => [[workspace + shape.first_output as u64 * acc_bytes, acc_bytes]].into_iter().collect(),
    };
    let rows = if call.offsets.is_some() { call.output_count } else { shape.rows() };
    let offsets =
        call.offsets.map_or(0, |part| part.memory.on_gpu().address() + 8 * part.layout.offset as u64);
    let scalars = [
        shape.length(),
        call.shape.length(),
        launch.span,
        launch.splits,
        launch.lanes,
        rows,
        magic(rows),
        launch.column_output_stride as u64,
        mailbox,
        workspace,
        offsets,
    ];
    problem(shape, inputs, outputs, scalars)
}

/// The position in a [`Problem`] of each array's address, and the address of that array's first element. A launch
/// with no inputs or no outputs of the caller's has the workspace in their place.
pub fn array_words<'a>(
    inputs: &'a [InputPart],
    outputs: &'a [OutputPart],
    offsets: Option<&InputPart>,
) -> impl Iterator<Item = (usize, u64)> + 'a {
    let first = |part: &InputPart| part.memory.on_gpu().address() + (part.layout.offset * part.bytes) as u64;
    let written = outputs
        .iter()
        .map(|part| part.memory.on_gpu().address() + part.start as u64 * u64::from(part.piece.bytes));
    let first_output = inputs.len().max(1);
    let offsets = offsets.map(|part| (first_output + 2 * outputs.len().max(1) + 10, first(part)));
    inputs.iter().map(first).enumerate().chain((first_output..).step_by(2).zip(written)).chain(offsets)
}

/// Where `Shape::starts` counts from.
fn input_addresses(call: &Call) -> ArrayVec<u64, MAX_INPUTS> {
    let boundary =
        |part: &InputPart| part.memory.on_gpu().address() - part.memory.skew(part.bytes) * part.bytes as u64;
    call.inputs.iter().map(boundary).collect()
}

/// Where each output's first value goes, and the bytes from one to the next.
fn output_addresses(outputs: &[OutputPart], shape: &Shape) -> ArrayVec<[u64; 2], MAX_OUTPUTS> {
    let addresses = outputs.iter().map(|part| {
        let bytes = i64::from(part.piece.bytes);
        let first = part.start as i64 + shape.first_output * i64::from(part.piece.count) * part.stride as i64;
        [part.memory.on_gpu().address() + (first * bytes) as u64, (part.stride as i64 * bytes) as u64]
    });
    addresses.collect()
}

/// `scalars` are the fields from `length` to `offsets`.
fn problem(
    shape: &Shape,
    inputs: ArrayVec<u64, MAX_INPUTS>,
    outputs: ArrayVec<[u64; 2], MAX_OUTPUTS>,
    scalars: [u64; 11],
) -> Problem {
    let mut words = Problem::new();
    let starts = inputs.iter().zip(&shape.bytes).zip(shape.starts);
    words.extend(starts.map(|((address, bytes), start)| address + bytes * start as u64));
    words.extend(outputs.into_iter().flatten().chain(scalars));
    let rank = shape.reduced.len() + shape.kept.len();
    words.extend([shape.reduced.len() as u64, rank as u64]);
    for axis in shape.reduced.iter().chain(&shape.kept) {
        words.extend([axis.size, magic(axis.size), axis.output_stride as u64]);
        words.extend(
            shape.bytes.iter().zip(axis.strides).map(|(&bytes, stride)| (stride * bytes as i64) as u64),
        );
    }
    words.extend(std::iter::repeat_n(0, (AXES - rank) * (3 + shape.bytes.len())));
    words
}

/// `Divisor::magic`: 2^(63 + ceil(log2 divisor)) / divisor, rounded up.
fn magic(divisor: u64) -> u64 {
    if divisor < 2 { 0 } else { (1u128 << (64 + (divisor - 1).ilog2())).div_ceil(divisor.into()) as u64 }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_magic_number_divides_exactly() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100_000 {
            let divisor = (random.u64(..1 << 48) >> random.u32(..48)).max(2);
            let near_multiple = (random.u64(..1 << 62) >> random.u32(..62)).next_multiple_of(divisor);
            for dividend in [near_multiple, near_multiple.saturating_sub(1), (1 << 63) - 1] {
                let high = (u128::from(dividend) * u128::from(super::magic(divisor))) >> 64;
                assert_eq!(high as u64 >> (divisor - 1).ilog2(), dividend / divisor);
            }
        }
    }
}
