//! Copying evenly spaced values of a type that has been erased.

use std::mem::MaybeUninit;

use crate::array::{InputPart, Memory};

/// Values of a type that has been erased, and may have padding.
pub type Bytes = Vec<MaybeUninit<u8>>;

/// An aligned place for so many bytes.
pub fn room(bytes: usize, alignment: usize, scratch: &mut Bytes) -> *mut u8 {
    scratch.resize((bytes + alignment).max(scratch.len()), MaybeUninit::uninit());
    let start = scratch.as_mut_ptr().cast::<u8>();
    start.wrapping_add(start.addr().next_multiple_of(alignment) - start.addr())
}

/// Where such values are: the first, and the bytes from each to the next.
#[derive(Clone, Copy)]
pub struct Spaced<Pointer> {
    pub first: Pointer,
    pub pitch: isize,
}

/// # Safety
///
/// Both must have `count` values of `bytes` each, and be apart.
pub unsafe fn copy_spaced(source: Spaced<*const u8>, target: Spaced<*mut u8>, bytes: usize, count: usize) {
    // Inlined with a constant size, each copy is one move.
    let copy = |bytes: usize| {
        for i in 0..count as isize {
            // SAFETY: as the caller promises.
            unsafe {
                target
                    .first
                    .offset(i * target.pitch)
                    .copy_from_nonoverlapping(source.first.offset(i * source.pitch), bytes)
            };
        }
    };
    match bytes {
        _ if [source.pitch, target.pitch] == [bytes as isize; 2] => {
            // SAFETY: as above.
            unsafe { target.first.copy_from_nonoverlapping(source.first, count * bytes) }
        }
        1 => copy(1),
        2 => copy(2),
        3 => copy(3),
        4 => copy(4),
        8 => copy(8),
        16 => copy(16),
        other => copy(other),
    }
}

/// Copies `count` elements of one input, which are `stride` apart from position `first` of its buffer, into their
/// places in zipped items.
///
/// # Safety
///
/// They must exist on the CPU, and `items` must have room for as many.
pub unsafe fn copy_input(
    input: &InputPart,
    first: usize,
    stride: isize,
    items: Spaced<*mut u8>,
    count: usize,
) {
    // SAFETY: as the caller promises. On the CPU, what is not in host memory is a counting view.
    unsafe {
        let target = Spaced { first: items.first.add(input.offset), ..items };
        if let Memory::Host(start) = input.memory {
            let first = start.add(first * input.bytes).cast_const();
            copy_spaced(Spaced { first, pitch: stride * input.bytes as isize }, target, input.bytes, count);
        } else {
            for i in 0..count as isize {
                let value = first.wrapping_add_signed(i * stride) as u64;
                target.first.offset(i * target.pitch).cast::<u64>().write_unaligned(value);
            }
        }
    }
}

/// Makes pairs from two arrays, each of which has a step in values. It does nothing, and gives false, for other sizes
/// than a number's.
///
/// # Safety
///
/// Each source must have `count` values of `bytes`, and the target room for them all.
pub unsafe fn interleave(
    sources: [*const u8; 2],
    steps: [i64; 2],
    target: *mut u8,
    bytes: usize,
    count: usize,
) -> bool {
    unsafe fn pairs<T>(sources: [*const u8; 2], steps: [i64; 2], target: *mut u8, count: usize) {
        let [first, second] = sources.map(<*const u8>::cast::<MaybeUninit<T>>);
        let target = target.cast::<MaybeUninit<T>>();
        // Inlined with constant steps, it vectorises.
        let copy = |first_step: isize, second_step: isize| {
            for i in 0..count as isize {
                // SAFETY: as the caller promises.
                unsafe {
                    let pair = (
                        first.offset(i * first_step).read_unaligned(),
                        second.offset(i * second_step).read_unaligned(),
                    );
                    target.offset(2 * i).write_unaligned(pair.0);
                    target.offset(2 * i + 1).write_unaligned(pair.1);
                }
            }
        };
        match steps {
            [1, 1] => copy(1, 1),
            [1, 0] => copy(1, 0),
            [0, 1] => copy(0, 1),
            [first_step, second_step] => copy(first_step as isize, second_step as isize),
        }
    }
    // SAFETY: as the caller promises.
    unsafe {
        match bytes {
            1 => pairs::<u8>(sources, steps, target, count),
            2 => pairs::<u16>(sources, steps, target, count),
            4 => pairs::<u32>(sources, steps, target, count),
            8 => pairs::<u64>(sources, steps, target, count),
            _ => return false,
        }
    }
    true
}
