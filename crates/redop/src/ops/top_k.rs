use super::arg::beats;
use super::{Indexed, Opaque};
use crate::math::{maximum_of, minimum_of};
use crate::{DeviceValue, Reduction, Scalar, device_fn, reduction_op};

/// The `K` greatest elements, largest first, by [`ArgMax`](super::ArgMax)'s rule. If there are fewer, the
/// rest have index `u64::MAX`.
///
/// Each thread holds the whole list, so it slows down as `K` grows. Past 8, use `Device::top_k` in `redop-runtime`.
#[derive(Clone, Copy, Debug, Default, DeviceValue)]
pub struct TopK<const K: usize>;

/// Values and their indices. An array of `Indexed` would have padding, which the GPU would carry along.
type List<T, const K: usize> = ([T; K], [u64; K]);

#[device_fn]
fn would_enter<T: Scalar, const K: usize>(top: &List<T, K>, item: Indexed<T>) -> bool {
    K > 0 && beats::<T, true>(item, Indexed { value: top.0[K - 1], index: top.1[K - 1] })
}

/// Touches every place with a constant index, which keeps the list in registers. `BY_VALUE` is for an item
/// that is no NaN, and loses every tie.
#[device_fn]
fn insert<T: Scalar, const K: usize, const BY_VALUE: bool>(top: &mut List<T, K>, item: Indexed<T>) {
    let (mut value_above, mut index_above, mut beats_above) = (item.value, item.index, false);
    for place in 0..K {
        let (value, index) = (top.0[place], top.1[place]);
        let beats_this = match BY_VALUE {
            true => item.value.convert::<T::Wide>() > value.convert::<T::Wide>(),
            false => beats::<T, true>(item, Indexed { value, index }),
        };
        if beats_this {
            top.0[place] = if beats_above { value_above } else { item.value };
            top.1[place] = if beats_above { index_above } else { item.index };
        }
        (value_above, index_above, beats_above) = (value, index, beats_this);
    }
}

/// `floor` is the list's last value.
#[device_fn]
fn insert_pack<T: Scalar, const K: usize, const N: usize, const BY_VALUE: bool>(
    top: &mut List<T, K>,
    floor: T::Wide,
    pack: [T; N],
    first_index: u64,
) {
    for half in 0..N.div_ceil(32) {
        let mut candidates = 0u32;
        for i in 0..N {
            let value = pack[i].convert::<T::Wide>();
            if i / 32 == half && if BY_VALUE { value > floor } else { (value >= floor) | value.is_nan() } {
                candidates |= 1 << (i % 32);
            }
        }
        // Each thread of a warp works through its own few candidates, and not through everyone's.
        while candidates != 0 {
            let position = 32 * half as u32 + candidates.trailing_zeros();
            candidates &= candidates - 1;
            let item = Indexed { value: pick(pack, position), index: first_index + u64::from(position) };
            insert::<T, K, BY_VALUE>(top, item);
        }
    }
}

/// `pack[position]`, without moving the pack out of registers.
#[device_fn]
fn pick<T: Scalar, const N: usize>(mut pack: [T; N], position: u32) -> T {
    for level in 0..6 {
        let distance = 32usize >> level;
        for i in 0..N {
            if i < distance && i + distance < N && position & distance as u32 != 0 {
                pack[i] = pack[(i + distance) % N];
            }
        }
    }
    pack[0]
}

#[reduction_op(commutative, exact)]
impl<T: Scalar, const K: usize> Reduction<T> for TopK<K> {
    type Acc = Opaque<List<T, K>>;
    type Out = [Indexed<T>; K];

    fn identity(&self) -> Self::Acc {
        Opaque(([T::LOWEST; K], [u64::MAX; K]))
    }

    fn lift(&self, value: T, index: u64) -> Self::Acc {
        let Opaque(mut top) = self.identity();
        if K > 0 {
            (top.0[0], top.1[0]) = (value, index);
        }
        Opaque(top)
    }

    fn combine(
        &self,
        Opaque(mut left): Self::Acc,
        Opaque((mut values, mut indices)): Self::Acc,
    ) -> Self::Acc {
        while K > 0 && would_enter(&left, Indexed { value: values[0], index: indices[0] }) {
            insert::<T, K, false>(&mut left, Indexed { value: values[0], index: indices[0] });
            for place in 1..K {
                (values[place - 1], indices[place - 1]) = (values[place], indices[place]);
            }
            (values[K - 1], indices[K - 1]) = (T::LOWEST, u64::MAX);
        }
        Opaque(left)
    }

    fn finish(&self, Opaque((values, indices)): Self::Acc, _count: u64) -> Self::Out {
        let mut top = [Indexed { value: T::LOWEST, index: u64::MAX }; K];
        for place in 0..K {
            top[place] = Indexed { value: values[place], index: indices[place] };
        }
        top
    }

    fn fold<const N: usize>(&self, acc: &mut Self::Acc, pack: [T; N], first_index: u64) {
        let (top, peak) = (&mut acc.0, maximum_of(pack));
        if K == 0 || !would_enter(top, Indexed { value: peak, index: first_index }) {
            return;
        }
        let mut values_decide = !peak.is_nan();
        // An empty place holds the lowest value, so any other beats it.
        let beats_empty = minimum_of(pack).convert::<T::Wide>() > T::LOWEST.convert();
        for place in 0..K {
            values_decide &= (top.1[place] < first_index) | (beats_empty & (top.1[place] == u64::MAX));
        }
        let floor = top.0[K - 1].convert::<T::Wide>();
        if values_decide {
            insert_pack::<T, K, N, true>(top, floor, pack, first_index);
        } else {
            insert_pack::<T, K, N, false>(top, floor, pack, first_index);
        }
    }
}
