//! The pairwise tree of a few values, for the loops that vectorise.

use redop::{DeviceValue, Reduction};

/// The elements whose tree is unrolled. Counts within it are constants, so divisions by them vanish.
pub const PACK: usize = 8;

/// `first` is the index of the pack's first element.
#[inline(always)]
pub fn of_pack<T: DeviceValue, Op: Reduction<T>>(op: &Op, pack: [T; PACK], first: u64) -> Op::Acc {
    let mut level = [Op::Acc::ZERO; PACK];
    for i in 0..PACK {
        level[i] = op.lift(pack[i], first + i as u64);
    }
    // This is a queue in a ring: the two at its front are joined, and go to its back.
    for pair in 0..PACK - 1 {
        level[pair] = op.combine(level[2 * pair % PACK], level[(2 * pair + 1) % PACK]);
    }
    level[PACK - 2]
}

/// The root above a level that is not empty. Each level overwrites the one below it. An odd one out moves up
/// unchanged, which is what splitting at the largest power of two comes to.
#[inline(always)]
pub fn of_level<T: DeviceValue, Op: Reduction<T>>(op: &Op, level: &mut [Op::Acc]) -> Op::Acc {
    let mut len = level.len();
    while len > 1 {
        for pair in 0..len / 2 {
            level[pair] = op.combine(level[2 * pair], level[2 * pair + 1]);
        }
        level[len / 2] = level[len - 1];
        len = len.div_ceil(2);
    }
    level[0]
}
