//! Every kind of output, for mapped elements and for results, and outputs with a shape.

use fastrand::Rng;
use redop::closure;
use redop::ops::{ArgMax, Count, Indexed, Max, Sum, TopK};
use redop::prelude::*;
use redop_runtime::{Accumulate, Device, Discard, Error, Narrow, View, ViewMut};
use redop_tests::layouts::{Layout, expected, random_axes, random_shape, spread, writable};
use redop_tests::probes::{Histogram, Probe, TreeHash, random, reference_of};
use redop_tests::values::assert_same;
use redop_tests::{device, sized};

#[test]
fn one_call_writes_sums_narrow_indices_and_plain_values() -> Result<(), Error> {
    let (device, values) = (device(), random::<u16>(51, 40 * 104));
    let x = device.upload(&values)?;
    let f =
        closure!(|x: u16, best: Indexed<u16>| (i32::from(best.value - x), best.index, 0u8, x == best.value));
    for axis in [0, 1] {
        let layout = Layout::row_major(0, &[40, 104]);
        let best = expected(&ArgMax, [&layout], &[axis], |[at]| values[at]);
        let (mut peaks, mut places) = (device.zeros::<u16>(best.len())?, device.zeros::<i32>(best.len())?);
        let mut gaps = device.upload(&vec![5i32; values.len()])?;
        let (mut winners, mut flags) =
            (device.zeros::<u32>(values.len())?, device.zeros::<bool>(values.len())?);
        let mapped = (Accumulate(&mut gaps), Narrow(&mut winners), Discard, &mut flags);
        device.reduce_then_map_into(
            &ArgMax,
            layout.view(&x),
            &[axis],
            &f,
            (&mut peaks, Narrow(&mut places)),
            mapped,
        )?;

        assert!(
            peaks
                .to_vec()?
                .into_iter()
                .zip(places.to_vec()?)
                .eq(best.iter().map(|best| (best.value, best.index as i32)))
        );
        let (gaps, winners, flags) = (gaps.to_vec()?, winners.to_vec()?, flags.to_vec()?);
        for (at, &x) in values.iter().enumerate() {
            let Indexed { value, index } = best[if axis == 0 { at % 104 } else { at / 104 }];
            assert_eq!(
                (gaps[at], winners[at], flags[at]),
                (5 + i32::from(value - x), index as u32, x == value)
            );
        }
    }
    Ok(())
}

#[test]
fn a_mapped_element_may_have_several_values_for_one_array() -> Result<(), Error> {
    let device = device();
    let (x, mut values) = (device.upload(&[1u8, 5, 3, 9, 7, 8])?, device.zeros::<u8>(12)?);
    let f = closure!(|_: u8, top: [Indexed<u8>; 2]| top);
    let transposed = values.view_mut(&[2, 2, 3])?.permute(&[1, 2, 0])?;
    device.reduce_then_map_into(&TopK::<2>, x.view(&[2, 3])?, &[1], &f, Discard, (transposed, Discard))?;
    assert_eq!(values.to_vec()?, [5, 5, 5, 9, 9, 9, 3, 3, 3, 8, 8, 8]);
    Ok(())
}

#[test]
fn empty_rows_and_discarded_elements_still_give_results() -> Result<(), Error> {
    let device = device();
    let (x, f) = (device.upload(&[1i32, 2, 3, 4, 5, 6])?, closure!(|x: i32, max: i32| max - x));
    let (mut results, mut none) = (device.zeros::<i32>(3)?, device.zeros::<i32>(0)?);
    device.reduce_then_map_into(&Max, x.slice(..0)?.reshape(&[3, 0])?, &[1], &f, &mut results, &mut none)?;
    assert_eq!(results.to_vec()?, [i32::MIN; 3]);
    device.reduce_then_map_into(&Max, x.view(&[3, 2])?, &[1], &f, &mut results, Discard)?;
    assert_eq!(results.to_vec()?, [2, 4, 6]);
    assert!(device.reduce_then_map(&Max, x.slice(..0)?.reshape(&[0, 3])?, &[1], &f)?.is_empty());
    assert!(device.map(&closure!(|x: i32| x), x.slice(..0)?)?.is_empty());
    Ok(())
}

#[test]
fn values_of_no_bytes_and_of_many() -> Result<(), Error> {
    let (device, words) = (device(), random::<u32>(52, 80 * 30));
    let x = device.upload(&words)?;
    assert_eq!(device.map(&closure!(|_: u32| ()), &x)?.len(), words.len());
    let nothing = Count.map_output(closure!(|_: u64| ()));
    let same = device.reduce_then_map(&nothing, x.view(&[30, 80])?, &[1], &closure!(|x: u32, _: ()| x))?;
    assert_eq!(same.to_vec()?, words);

    let how_common = closure!(|x: u32, bins: [u32; 100]| bins[x as usize % 100]);
    let found = device.reduce_then_map(&Histogram::<100>, &x, &[0], &how_common)?.to_vec()?;
    let bins = reference_of(&Histogram::<100>, &words);
    assert!(found.into_iter().eq(words.iter().map(|&x| bins[x as usize % 100])));

    let mut large = device.upload(words.as_chunks::<80>().0)?;
    device.map_in_place(&closure!(|x: [u32; 80]| x.map(|word| !word)), &mut large)?;
    assert!(large.to_vec()?.as_flattened().iter().zip(&words).all(|(found, word)| *found == !word));
    Ok(())
}

#[test]
fn results_land_in_any_layout() -> Result<(), Error> {
    let (device, values) = (TreeHash::on(&device()), random::<u16>(53, 1 << 19));
    let (buffer, mut random) = (device.upload(&values)?, Rng::with_seed(54));
    for _ in 0..sized(60, 20) {
        let shape = random_shape(&mut random, 1 << 15);
        let (input, axes) =
            (Layout::random(&mut random, &shape, values.len()), random_axes(&mut random, shape.len()));
        let kept: Vec<_> =
            (0..shape.len()).filter(|axis| !axes.contains(axis)).map(|axis| shape[axis]).collect();
        let [first, second] = [(); 2].map(|()| writable(&mut random, &kept));
        let results = expected(&TreeHash, [&input], &axes, |[at]| values[at]);
        let hashes = spread(&first, results.iter().map(|result| result.0));
        let counts = spread(&second, results.iter().map(|result| result.1));

        let (mut of_hashes, mut of_counts) = (device.zeros(hashes.len())?, device.zeros(counts.len())?);
        let output = (first.view_mut(&mut of_hashes), second.view_mut(&mut of_counts));
        device.reduce_axes_into(&TreeHash, input.view(&buffer), &axes, output)?;
        let context = format!("{input:?} over {axes:?} to {first:?} and {second:?}");
        assert_same(&of_hashes.to_vec()?, &hashes, &context);
        assert_same(&of_counts.to_vec()?, &counts, &context);
    }
    Ok(())
}

#[test]
fn a_window_of_a_larger_tensor_takes_top_ks_and_uploads() -> Result<(), Error> {
    let device = device();
    let (x, mut table) = (device.upload(&[1u8, 5, 3, 9, 7, 8])?, device.zeros::<u8>(12)?);
    let window = table.view_mut(&[3, 4])?.narrow(0, 1..)?.narrow(1, 1..3)?;
    device.reduce_axes_into(&TopK::<2>, x.view(&[2, 3])?, &[1], (window, Discard))?;
    assert_eq!(table.to_vec()?, [0, 0, 0, 0, 0, 5, 3, 0, 0, 9, 8, 0]);
    device.write_view(table.view_mut(&[3, 4])?.narrow(1, 2..)?.permute(&[1, 0])?, &[1, 2, 3, 4, 5, 6])?;
    assert_eq!(table.to_vec()?, [0, 0, 1, 4, 0, 5, 2, 5, 0, 9, 3, 6]);
    Ok(())
}

#[test]
fn the_cpu_writes_through_a_view_of_a_slice() -> Result<(), Error> {
    let mut sums = [0u64; 6];
    let window = ViewMut::of_slice(&mut sums, &[2, 3])?.narrow(1, 1..)?;
    Device::cpu().reduce_axes_into(&Sum, View::counting(&[2, 2, 2])?, &[2], window)?;
    Device::cpu().map_in_place(&closure!(|x: u64| x + 1), &mut sums[..])?;
    assert_eq!(sums, [1, 2, 6, 1, 10, 14]);
    Ok(())
}
