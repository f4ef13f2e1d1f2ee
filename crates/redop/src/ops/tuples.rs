//! A tuple of operators runs them all in one pass.

use crate::{DeviceValue, Reduction, reduction_op};

macro_rules! tuples {
    ($(($($op:ident $at:tt),*))*) => {$(
        #[reduction_op(commutative = $($op::COMMUTATIVE)&&*, exact = $($op::EXACT)&&*)]
        impl<T: DeviceValue, $($op: Reduction<T>),*> Reduction<T> for ($($op,)*) {
            type Acc = ($($op::Acc,)*);
            type Out = ($($op::Out,)*);

            fn identity(&self) -> Self::Acc {
                ($(self.$at.identity(),)*)
            }

            fn lift(&self, x: T, index: u64) -> Self::Acc {
                ($(self.$at.lift(x, index),)*)
            }

            fn combine(&self, left: Self::Acc, right: Self::Acc) -> Self::Acc {
                ($(self.$at.combine(left.$at, right.$at),)*)
            }

            fn finish(&self, acc: Self::Acc, count: u64) -> Self::Out {
                ($(self.$at.finish(acc.$at, count),)*)
            }

            fn fold<const N: usize>(&self, acc: &mut Self::Acc, pack: [T; N], first_index: u64) {
                $(self.$at.fold(&mut acc.$at, pack, first_index);)*
            }
        }
    )*};
}

tuples! {
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}
