//! The operator trait.

use crate::trace::Mode;
use crate::trace::lookup::{Args, Shared};
use crate::{DeviceValue, device_fn};

/// A way to reduce elements of type `T`. Implement it under [`#[reduction_op]`](macro@crate::reduction_op).
///
/// The operator's fields are kernel arguments, so a new value compiles nothing. An operator only ever sees
/// real elements and its own identity, never padding. If a method panics, the call that runs the operator fails with
/// `redop-runtime`'s `Error::Panicked`, on either device.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot reduce elements of type `{T}`",
    note = "an operator is an `impl Reduction<{T}>` under `#[reduction_op]`"
)]
#[allow(clippy::type_complexity, reason = "the hidden items")]
pub trait Reduction<T: DeviceValue>: DeviceValue {
    /// A partial result.
    type Acc: DeviceValue;
    /// The final result.
    type Out: DeviceValue;

    /// Whether `combine`'s operands may be swapped. Set by `#[reduction_op(commutative)]`.
    const COMMUTATIVE: bool = false;
    /// Whether every grouping gives the same bits. Set by `#[reduction_op(exact)]`.
    const EXACT: bool = false;

    /// The partial result of no elements. Combining with it changes nothing.
    fn identity(&self) -> Self::Acc;

    /// The partial result of one element, at position `index` among those being reduced.
    fn lift(&self, x: T, index: u64) -> Self::Acc;

    /// Returns the partial result of `left`'s elements followed by `right`'s. It must be associative, up to rounding.
    fn combine(&self, left: Self::Acc, right: Self::Acc) -> Self::Acc;

    /// Returns the result, from the partial result of all `count` elements.
    fn finish(&self, acc: Self::Acc, count: u64) -> Self::Out;

    /// Takes a *pack* of consecutive elements into `acc` at once. The first of them has the index `first_index`. By
    /// default it makes a tree over the pack and then one `combine`, or goes one element after another for an
    /// accumulator of over 256 bytes.
    ///
    /// Override it where a pack allows a shortcut. It must agree with `lift` and `combine`. `N` is a power of two
    /// from 1 to 64. If the operator is `commutative`, `acc` may already hold later elements.
    #[inline(always)]
    fn fold<const N: usize>(&self, acc: &mut Self::Acc, pack: [T; N], first_index: u64) {
        fold_by_tree(self, acc, pack, first_index);
    }

    #[doc(hidden)]
    const __HAS_FOLD: bool = false;

    /// Whether a multicast switch may add the elements up first, though `lift` and `combine` are more careful.
    #[doc(hidden)]
    const __TAKES_A_SUM: bool = false;

    /// For an operator that reduces each place of an array by itself, describes the one that it does that with.
    #[doc(hidden)]
    #[inline(always)]
    fn __of_one_place<D: Description>() -> Option<D> {
        None
    }

    /// Only the macro writes this. Its name is what rustc prints as missing.
    #[doc(hidden)]
    const ADD_THE_REDUCTION_OP_ATTRIBUTE: ();

    #[doc(hidden)]
    fn identity_marked_device_fn<M: Mode>(&self, _: Args<Shared<Self>, ()>, _: M) -> Self::Acc {
        DeviceValue::ZERO
    }

    #[doc(hidden)]
    fn lift_marked_device_fn<M: Mode>(&self, _: Args<Shared<Self>, (T, (u64, ()))>, _: M) -> Self::Acc {
        DeviceValue::ZERO
    }

    #[doc(hidden)]
    fn combine_marked_device_fn<M: Mode>(
        &self,
        _: Args<Shared<Self>, (Self::Acc, (Self::Acc, ()))>,
        _: M,
    ) -> Self::Acc {
        DeviceValue::ZERO
    }

    #[doc(hidden)]
    fn finish_marked_device_fn<M: Mode>(
        &self,
        _: Args<Shared<Self>, (Self::Acc, (u64, ()))>,
        _: M,
    ) -> Self::Out {
        DeviceValue::ZERO
    }

    #[doc(hidden)]
    fn fold_marked_device_fn<const N: usize, M: Mode>(
        &self,
        _: Args<Shared<Self>, (&mut Self::Acc, ([T; N], (u64, ())))>,
        mode: M,
    ) {
        fold_by_tree::call::<T, Self, N, M>(Args::Trace(core::marker::PhantomData), mode);
    }
}

/// What can be made from an operator's type.
pub trait Description {
    /// For `Op` on elements of type `T`.
    fn of<T: DeviceValue, Op: Reduction<T>>() -> Self;
}

#[device_fn]
fn fold_by_tree<T: DeviceValue, Op: Reduction<T>, const N: usize>(
    op: &Op,
    acc: &mut Op::Acc,
    pack: [T; N],
    first_index: u64,
) {
    // So many large accumulators would take too much stack.
    if const { size_of::<Op::Acc>() > 256 } {
        for i in 0..N {
            *acc = op.combine(*acc, op.lift(pack[i], first_index + i as u64));
        }
        return;
    }
    let mut parts = [*acc; N];
    for i in 0..N {
        parts[i] = op.lift(pack[i], first_index + i as u64);
    }
    for level in 0..const { N.next_power_of_two().ilog2() } {
        for pair in 0..N / 2 {
            let (left, right) = ((2 * pair) << level, (2 * pair + 1) << level);
            if right < N {
                // The remainders show redop that this cannot panic.
                parts[left % N] = op.combine(parts[left % N], parts[right % N]);
            }
        }
    }
    if N > 0 {
        *acc = op.combine(*acc, parts[0]);
    }
}
