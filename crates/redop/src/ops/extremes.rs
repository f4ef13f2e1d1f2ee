use super::Opaque;
use crate::math::{largest_magnitude, magnitude, maximum, maximum_of, minimum, minimum_of};
use crate::{DeviceValue, Reduction, Scalar, reduction_op};

macro_rules! extreme {
    ($(#[$doc:meta])* $op:ident -> $out:ty = $identity:expr, |$x:ident| $lift:expr, $join:ident, $of_pack:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, DeviceValue)]
        pub struct $op;

        #[reduction_op(commutative, exact)]
        impl<T: Scalar> Reduction<T> for $op {
            type Acc = Opaque<$out>;
            type Out = $out;

            fn identity(&self) -> Self::Acc {
                Opaque($identity)
            }

            fn lift(&self, $x: T, _index: u64) -> Self::Acc {
                Opaque($lift)
            }

            fn combine(&self, left: Self::Acc, right: Self::Acc) -> Self::Acc {
                Opaque($join(left.0, right.0))
            }

            fn finish(&self, acc: Self::Acc, _count: u64) -> $out {
                acc.0
            }

            fn fold<const N: usize>(&self, acc: &mut Self::Acc, pack: [T; N], _first_index: u64) {
                acc.0 = $join(acc.0, $of_pack(pack));
            }
        }
    };
}

extreme! {
    /// The least element. NaN wins, and -0.0 is below +0.0. No elements give [`Scalar::HIGHEST`].
    Min -> T = T::HIGHEST, |x| x, minimum, minimum_of
}

extreme! {
    /// The greatest element. NaN wins, and +0.0 is above -0.0. No elements give [`Scalar::LOWEST`].
    Max -> T = T::LOWEST, |x| x, maximum, maximum_of
}

extreme! {
    /// The greatest absolute value, which is unsigned for a signed integer. NaN wins. No elements give zero.
    AbsMax -> T::Magnitude = T::Magnitude::ZERO, |x| magnitude(x), maximum, largest_magnitude
}
