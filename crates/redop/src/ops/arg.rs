use super::Opaque;
use crate::math::{maximum_of, minimum_of};
use crate::{DeviceValue, Reduction, Scalar, device_fn, reduction_op};

/// An element and its position.
#[derive(Clone, Copy, Debug, PartialEq, DeviceValue)]
pub struct Indexed<T> {
    /// The element.
    pub value: T,
    /// Its position among the elements reduced, or `u64::MAX` if there was none.
    pub index: u64,
}

/// Whether `a` ranks before `b`: NaNs first, then by value, then by index.
#[device_fn]
pub(super) fn beats<T: Scalar, const LARGEST: bool>(a: Indexed<T>, b: Indexed<T>) -> bool {
    // Widened, since `float8` does not compare by IEEE's rules.
    let (x, y) = (a.value.convert::<T::Wide>(), b.value.convert::<T::Wide>());
    let (better, not_worse) = if LARGEST { (x > y, x >= y) } else { (x < y, x <= y) };
    better | (x.is_nan() & !y.is_nan()) | ((a.index < b.index) & (not_worse | x.is_nan()))
}

#[device_fn]
fn best<T: Scalar, const LARGEST: bool>(left: Indexed<T>, right: Indexed<T>) -> Indexed<T> {
    if beats::<T, LARGEST>(right, left) { right } else { left }
}

/// Looks for an index only if the pack's extreme beats what is already there.
#[device_fn]
fn fold_best<T: Scalar, const LARGEST: bool, const N: usize>(
    acc: &mut Indexed<T>,
    pack: [T; N],
    first_index: u64,
) {
    if N <= 4 {
        // Too short to repay a branch. Indices within the pack are constants, and their comparisons vanish.
        let mut local = Indexed { value: pack[0], index: 0 };
        for i in 1..N {
            local = best::<T, LARGEST>(local, Indexed { value: pack[i], index: i as u64 });
        }
        *acc = best::<T, LARGEST>(*acc, Indexed { index: first_index + local.index, ..local });
        return;
    }
    let mut value = if LARGEST { maximum_of(pack) } else { minimum_of(pack) };
    if !beats::<T, LARGEST>(Indexed { value, index: first_index }, *acc) {
        return;
    }
    let peak = value.convert::<T::Wide>();
    let mut position = 0u32;
    if T::IS_FLOAT && (peak == T::Wide::ZERO || peak.is_nan()) {
        // Zeros and NaNs that rank alike can differ in their bits.
        for i in (0..N).rev() {
            if pack[i].convert::<T::Wide>() == peak || pack[i].is_nan() {
                (value, position) = (pack[i], i as u32);
            }
        }
    } else {
        for i in (0..N).rev() {
            position = if pack[i].convert::<T::Wide>() == peak { i as u32 } else { position };
        }
    }
    *acc = Indexed { value, index: first_index + u64::from(position) };
}

macro_rules! arg_extreme {
    ($(#[$doc:meta])* $op:ident, $largest:literal, $worst:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, DeviceValue)]
        pub struct $op;

        #[reduction_op(commutative, exact)]
        impl<T: Scalar> Reduction<T> for $op {
            type Acc = Opaque<Indexed<T>>;
            type Out = Indexed<T>;

            fn identity(&self) -> Self::Acc {
                Opaque(Indexed { value: T::$worst, index: u64::MAX })
            }

            fn lift(&self, value: T, index: u64) -> Self::Acc {
                Opaque(Indexed { value, index })
            }

            fn combine(&self, left: Self::Acc, right: Self::Acc) -> Self::Acc {
                Opaque(best::<T, $largest>(left.0, right.0))
            }

            fn finish(&self, acc: Self::Acc, _count: u64) -> Indexed<T> {
                acc.0
            }

            fn fold<const N: usize>(&self, acc: &mut Self::Acc, pack: [T; N], first_index: u64) {
                fold_best::<T, $largest, N>(&mut acc.0, pack, first_index);
            }
        }
    };
}

arg_extreme! {
    /// The least element and its index. The first NaN wins, else the first of equals.
    ArgMin, false, HIGHEST
}

arg_extreme! {
    /// The greatest element and its index. The first NaN wins, else the first of equals.
    ArgMax, true, LOWEST
}
