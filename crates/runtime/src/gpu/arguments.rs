//! Kernel arguments, laid out as the headers declare them.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use arrayvec::ArrayVec;
use redop::__private::OperatorInfo;

use crate::input::MAX_INPUTS;
use crate::output::MAX_OUTPUTS;
use crate::plan::Launch;
use crate::{MAX_OPERATOR_BYTES, MAX_RANK};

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

const AXES: usize = MAX_RANK + 1;
const MAX_WORDS: usize = MAX_INPUTS + 2 * MAX_OUTPUTS + 13 + AXES * (3 + MAX_INPUTS);

/// The addresses that a launch works on.
pub struct Addresses {
    /// The start of each input's buffer.
    pub inputs: ArrayVec<u64, MAX_INPUTS>,
    /// Where each output's first value goes, and the bytes from one to the next.
    pub outputs: ArrayVec<(u64, i64), MAX_OUTPUTS>,
    pub mailbox: u64,
    pub workspace: u64,
    pub offsets: u64,
}

/// `Problem` in `problem.cuh`. `rows` may be segments, and `count` is the length of the caller's rows.
pub fn problem(launch: &Launch, addresses: &Addresses, rows: u64, count: u64) -> ArrayVec<u64, MAX_WORDS> {
    let shape = &launch.shape;
    let mut words = ArrayVec::new();
    let starts = addresses.inputs.iter().zip(&shape.bytes).zip(shape.starts);
    words.extend(starts.map(|((address, bytes), start)| address + bytes * start as u64));
    words.extend(addresses.outputs.iter().flat_map(|&(address, stride)| [address, stride as u64]));
    words.extend([shape.length(), count, launch.span, launch.splits, launch.lanes, rows, magic(rows)]);
    words.extend([
        launch.column_output_stride as u64,
        addresses.mailbox,
        addresses.workspace,
        addresses.offsets,
    ]);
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
