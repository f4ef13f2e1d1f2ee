//! Groups of any keys, beside an ordered map.

use std::collections::BTreeMap;
use std::fmt::Debug;

use fastrand::Rng;
use redop::prelude::*;
use redop_runtime::{Error, Groups, Key};
use redop_tests::layouts::Layout;
use redop_tests::probes::{Compose, TreeHash, random};
use redop_tests::{device, sized};

use crate::reference::{Checked, along, assert_same, random_keys};

fn check<K: Key + Ord + Debug>(groups: &Groups<K>, keys: &[K]) -> Result<(), Error> {
    fn reduce<K: Key, Op: Checked<u16>>(
        groups: &Groups<K>,
        lists: &[Vec<usize>],
        shape: &[usize],
    ) -> Result<(), Error> {
        let (device, values) = (Op::on(&device()), random::<u16>(1, shape.iter().product()));
        let found = device.reduce_groups(&Op::OP, device.upload(&values)?.view(shape)?, groups)?;
        let expected =
            along(&Op::OP, (&values, &Layout::row_major(0, shape), 0), lists, |_, position| position);
        assert_same(&found.to_vec()?, &expected, shape);
        Ok(())
    }
    let mut positions = BTreeMap::<K, Vec<usize>>::new();
    keys.iter().enumerate().for_each(|(position, key)| positions.entry(*key).or_default().push(position));
    let (distinct, lists): (Vec<K>, Vec<_>) = positions.into_iter().unzip();
    assert_same(&groups.keys().to_vec()?, &distinct, keys.len());
    assert_eq!((groups.len(), groups.is_empty()), (distinct.len(), keys.is_empty()));
    reduce::<K, Compose>(groups, &lists, &[keys.len()])?;
    reduce::<K, TreeHash>(groups, &lists, &[keys.len(), 2])
}

#[test]
fn keys_of_any_size_and_sign() -> Result<(), Error> {
    fn with<K: Key + Int>() -> Result<(), Error> {
        let (device, draws) = (device(), &mut Rng::with_seed(1));
        for (len, kinds) in [(0, 1), (1, 1), (700, 1), (900, 5), (sized(200_000, 6000), 100_000)] {
            let random = random::<u64>(2, kinds).into_iter().map(Scalar::convert);
            let pool: Vec<K> = [K::MAX, K::MIN, K::ZERO].into_iter().chain(random).collect();
            let keys: Vec<K> =
                random_keys(draws, len, kinds).into_iter().map(|at| pool[at as usize]).collect();
            check(&device.group(&device.upload(&keys)?)?, &keys)?;
        }
        Ok(())
    }
    with::<i8>().and(with::<u32>()).and(with::<i64>())
}

#[test]
fn tuples_sort_by_their_first_field_first() -> Result<(), Error> {
    let (device, draws, len) = (device(), &mut Rng::with_seed(2), sized(50_000, 3000));
    let keys: Vec<(i16, (u8, i64))> =
        (0..len).map(|_| (draws.i16(-2..2), (draws.u8(..3) * 100, draws.i64(-3..3) << 40))).collect();
    let (first, (second, third)): (Vec<_>, (Vec<_>, Vec<_>)) = keys.iter().copied().unzip();
    let zipped = (&device.upload(&first)?, (&device.upload(&second)?, &device.upload(&third)?));
    check(&device.group(zipped)?, &keys)?;
    check(&device.group(&device.upload(&keys)?)?, &keys)
}

#[test]
fn every_key_may_differ() -> Result<(), Error> {
    let (device, mut keys) = (device(), (0..sized(300_000, 66_000)).collect::<Vec<u32>>());
    Rng::with_seed(3).shuffle(&mut keys);
    let on_device = device.upload(&keys)?;
    let groups = device.group(&on_device)?;
    keys.sort_unstable();
    assert_same(&groups.keys().to_vec()?, &keys, "keys");
    assert_same(&device.reduce_groups(&redop::ops::Max, &on_device, &groups)?.to_vec()?, &keys, "results");
    Ok(())
}
