//! Operators whose results change with any mistake in which elements were read, or how they were grouped.

use redop::prelude::*;
use redop_runtime::{Device, Order};

/// An element that the probes can read.
#[device_fn]
pub trait Element: DeviceValue {
    /// All its bits, in one word.
    fn word(self) -> u64;
}

macro_rules! elements {
    ($($ty:ty, |$this:ident| $word:expr;)*) => {$(
        #[device_fn]
        impl Element for $ty {
            fn word($this) -> u64 {
                $word
            }
        }
    )*};
}

elements! {
    u8, |self| u64::from(self);
    u16, |self| u64::from(self);
    u32, |self| u64::from(self);
    u64, |self| self;
    [u8; 3], |self| u64::from(self[0]) | (u64::from(self[1]) << 8) | (u64::from(self[2]) << 16);
    [u32; 5], |self| mix(u64::from(self[0] ^ self[2] ^ self[3]), u64::from(self[1].wrapping_add(self[4])));
    (u8, u32), |self| mix(u64::from(self.0), u64::from(self.1));
    (u16, u64, u8), |self| mix(mix(u64::from(self.0), self.1), u64::from(self.2));
}

#[device_fn]
fn mix(a: u64, b: u64) -> u64 {
    let mixed = (a ^ b.rotate_left(29) ^ 0x2545_f491).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mixed ^ (mixed >> 31)
}

/// An operator under test, and the order that it is run with.
pub trait Probe: Copy {
    /// The order.
    const ORDER: Order = Order::Fastest;

    /// The operator.
    const OP: Self;

    /// `device` with that order.
    fn on(device: &Device) -> Device {
        device.with_order(Self::ORDER)
    }
}

/// Commutative, with a `fold`, and blind to indices if `INDEXED` is false. It finds a lost or repeated element.
#[derive(Clone, Copy, DeviceValue)]
pub struct Tally<const INDEXED: bool>;

impl<const INDEXED: bool> Probe for Tally<INDEXED> {
    const OP: Self = Self;
}

#[reduction_op(commutative, exact)]
impl<T: Element, const INDEXED: bool> Reduction<T> for Tally<INDEXED> {
    type Acc = u32;
    type Out = (u32, u64);

    fn identity(&self) -> u32 {
        0
    }

    fn lift(&self, x: T, index: u64) -> u32 {
        mix(x.word(), if INDEXED { index } else { 0 }) as u32
    }

    fn combine(&self, left: u32, right: u32) -> u32 {
        left.wrapping_add(right)
    }

    fn finish(&self, acc: u32, count: u64) -> (u32, u64) {
        (acc, count)
    }

    fn fold<const N: usize>(&self, acc: &mut u32, pack: [T; N], first_index: u64) {
        for i in 0..N {
            *acc = acc.wrapping_add(self.lift(pack[i], first_index + i as u64));
        }
    }
}

/// Composes affine maps, which is associative and not commutative. It finds swapped operands.
#[derive(Clone, Copy, DeviceValue)]
pub struct Compose;

impl Probe for Compose {
    const OP: Self = Self;
}

#[reduction_op]
impl<T: Element> Reduction<T> for Compose {
    type Acc = (u32, u32);
    type Out = (u32, u32, u64);

    fn identity(&self) -> (u32, u32) {
        (1, 0)
    }

    fn lift(&self, x: T, index: u64) -> (u32, u32) {
        let mixed = mix(x.word(), index);
        (mixed as u32 | 1, (mixed >> 32) as u32)
    }

    fn combine(&self, (a, b): (u32, u32), (c, d): (u32, u32)) -> (u32, u32) {
        (a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d))
    }

    fn finish(&self, (scale, shift): (u32, u32), count: u64) -> Self::Out {
        (scale, shift, count)
    }

    fn fold<const N: usize>(&self, acc: &mut (u32, u32), pack: [T; N], first_index: u64) {
        for i in 0..N {
            *acc = self.combine(*acc, self.lift(pack[i], first_index + i as u64));
        }
    }
}

/// Not even associative, and its identity and `fold` are wrong. Only the pairwise tree gives its result.
#[derive(Clone, Copy, DeviceValue)]
pub struct TreeHash;

impl Probe for TreeHash {
    const ORDER: Order = Order::Pairwise;
    const OP: Self = Self;
}

#[reduction_op(commutative)]
impl<T: Element> Reduction<T> for TreeHash {
    type Acc = u32;
    type Out = (u32, u64);

    fn identity(&self) -> u32 {
        77
    }

    fn lift(&self, x: T, index: u64) -> u32 {
        mix(x.word(), index) as u32
    }

    fn combine(&self, left: u32, right: u32) -> u32 {
        (left ^ (left >> 15)).wrapping_mul(0x2c1b_3c6d).wrapping_add(right.rotate_left(7))
    }

    fn finish(&self, acc: u32, count: u64) -> (u32, u64) {
        (acc, count)
    }

    fn fold<const N: usize>(&self, acc: &mut u32, _pack: [T; N], _first_index: u64) {
        *acc = 0;
    }
}

/// Counts elements by their low bits: an accumulator of `4 * BINS` bytes.
#[derive(Clone, Copy, DeviceValue)]
pub struct Histogram<const BINS: usize>;

impl<const BINS: usize> Probe for Histogram<BINS> {
    const OP: Self = Self;
}

#[reduction_op(commutative, exact)]
impl<T: Element, const BINS: usize> Reduction<T> for Histogram<BINS> {
    type Acc = [u32; BINS];
    type Out = [u32; BINS];

    fn identity(&self) -> [u32; BINS] {
        [0; BINS]
    }

    fn lift(&self, x: T, _index: u64) -> [u32; BINS] {
        let mut bins = [0; BINS];
        bins[x.word() as usize % BINS] = 1;
        bins
    }

    fn combine(&self, mut left: [u32; BINS], right: [u32; BINS]) -> [u32; BINS] {
        for bin in 0..BINS {
            left[bin] += right[bin];
        }
        left
    }

    fn finish(&self, acc: [u32; BINS], _count: u64) -> [u32; BINS] {
        acc
    }
}

/// The definition of [`Order::Pairwise`], written out. It shares no code with either device.
pub fn reference<T: DeviceValue, Op: Reduction<T>>(
    op: &Op,
    len: usize,
    element: &impl Fn(usize) -> T,
) -> Op::Out {
    fn tree<T: DeviceValue, Op: Reduction<T>>(
        op: &Op,
        element: &impl Fn(usize) -> T,
        low: usize,
        high: usize,
    ) -> Op::Acc {
        if high - low == 1 {
            return op.lift(element(low), low as u64);
        }
        let middle = low + (high - low).next_power_of_two() / 2;
        op.combine(tree(op, element, low, middle), tree(op, element, middle, high))
    }
    op.finish(if len == 0 { op.identity() } else { tree(op, element, 0, len) }, len as u64)
}

/// [`reference()`] for a slice.
pub fn reference_of<T: DeviceValue, Op: Reduction<T>>(op: &Op, elements: &[T]) -> Op::Out {
    reference(op, elements.len(), &|at| elements[at])
}

/// Uniformly random elements.
pub fn random<T: Element>(seed: u64, len: usize) -> Vec<T> {
    let mut bytes = vec![0; len * size_of::<T>()];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    // SAFETY: every `Element` is made of integers, so any bytes are a value.
    bytes.chunks(size_of::<T>()).map(|item| unsafe { item.as_ptr().cast::<T>().read_unaligned() }).collect()
}
