use super::arg::beats;
use super::{Indexed, Opaque};
use crate::math::maximum_of;
use crate::{DeviceValue, Reduction, Scalar, device_fn, reduction_op};

/// The `K` greatest elements, largest first, by [`ArgMax`](super::ArgMax)'s rule. If there are fewer, the
/// rest have index `u64::MAX`.
#[derive(Clone, Copy, Debug, Default, DeviceValue)]
pub struct TopK<const K: usize>;

#[device_fn]
fn would_enter<T: Scalar, const K: usize>(top: &[Indexed<T>; K], item: Indexed<T>) -> bool {
    K > 0 && beats::<T, true>(item, top[K - 1])
}

/// Touches every place with a constant index, which keeps the list in registers. `BY_VALUE` is for an item
/// that is no NaN, and loses every tie.
#[device_fn]
fn insert<T: Scalar, const K: usize, const BY_VALUE: bool>(top: &mut [Indexed<T>; K], item: Indexed<T>) {
    let mut above = item;
    let mut beats_above = false;
    for place in 0..K {
        let held = top[place];
        let beats_held = match BY_VALUE {
            true => item.value.convert::<T::Wide>() > held.value.convert::<T::Wide>(),
            false => beats::<T, true>(item, held),
        };
        top[place] = if beats_held { item } else { held };
        top[place] = if beats_above { above } else { top[place] };
        (above, beats_above) = (held, beats_held);
    }
}

#[device_fn]
fn insert_pack<T: Scalar, const K: usize, const N: usize, const BY_VALUE: bool>(
    top: &mut [Indexed<T>; K],
    floor: T::Wide,
    pack: [T; N],
    first_index: u64,
) {
    let mut candidates = 0u64;
    for i in 0..N {
        let value = pack[i].convert::<T::Wide>();
        candidates |= u64::from(if BY_VALUE { value > floor } else { value >= floor || value.is_nan() }) << i;
    }
    // Each thread of a warp works through its own few candidates, and not through everyone's.
    while candidates != 0 {
        let position = if N <= 32 { (candidates as u32).trailing_zeros() } else { candidates.trailing_zeros() };
        candidates &= candidates - 1;
        let mut value = pack[0];
        for i in 1..N {
            value = if position == i as u32 { pack[i] } else { value };
        }
        insert::<T, K, BY_VALUE>(top, Indexed { value, index: first_index + u64::from(position) });
    }
}

#[reduction_op(commutative, exact)]
impl<T: Scalar, const K: usize> Reduction<T> for TopK<K> {
    type Acc = Opaque<[Indexed<T>; K]>;
    type Out = [Indexed<T>; K];

    fn identity(&self) -> Self::Acc {
        Opaque([Indexed { value: T::LOWEST, index: u64::MAX }; K])
    }

    fn lift(&self, value: T, index: u64) -> Self::Acc {
        let mut top = self.identity();
        if K > 0 {
            top.0[0] = Indexed { value, index };
        }
        top
    }

    fn combine(&self, mut left: Self::Acc, mut right: Self::Acc) -> Self::Acc {
        while K > 0 && would_enter(&left.0, right.0[0]) {
            insert::<T, K, false>(&mut left.0, right.0[0]);
            for place in 1..K {
                right.0[place - 1] = right.0[place];
            }
            right.0[K - 1] = Indexed { value: T::LOWEST, index: u64::MAX };
        }
        left
    }

    fn finish(&self, acc: Self::Acc, _count: u64) -> Self::Out {
        acc.0
    }

    fn fold<const N: usize>(&self, acc: &mut Self::Acc, pack: [T; N], first_index: u64) {
        let peak = maximum_of(pack);
        if K == 0 || !would_enter(&acc.0, Indexed { value: peak, index: first_index }) {
            return;
        }
        let mut values_decide = !peak.is_nan();
        for place in 0..K {
            values_decide &= acc.0[place].index < first_index;
        }
        let floor = acc.0[K - 1].value.convert::<T::Wide>();
        if values_decide {
            insert_pack::<T, K, N, true>(&mut acc.0, floor, pack, first_index);
        } else {
            insert_pack::<T, K, N, false>(&mut acc.0, floor, pack, first_index);
        }
    }
}
