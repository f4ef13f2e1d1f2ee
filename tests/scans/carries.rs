//! A sequence that is scanned in chunks.

use redop::ops::{Merge, Partial, Sum};
use redop::prelude::*;
use redop_runtime::{Buffer, Discard, Error, Scan};
use redop_tests::layouts::Layout;
use redop_tests::probes::{Compose, Probe, TreeHash, random};
use redop_tests::values::assert_same;
use redop_tests::{device, sized};

use crate::reference::{KINDS, Kind, rows, scan_of, trees};

/// Scans chunks of [3, length, width] along the middle axis, each from the last one's carries.
fn in_chunks<P: Probe + Reduction<u32>>(
    width: usize,
    kind @ (is_exclusive, is_reversed): Kind,
) -> Result<(), Error> {
    let (device, op) = (P::on(&device()), P::OP);
    let mut expected_carries = vec![(None, 0); 3 * width];
    let mut carries = None::<Buffer<_>>;
    for length in [0, 5, sized(90_001, 3001) / width, 0, 64] {
        let (shape, values) = ([3, length, width], random::<u32>(length as u64, 3 * length * width));
        let mut expected = vec![P::Out::ZERO; values.len()];
        for (mut row, (carry, count)) in rows(&shape, Some(1)).into_iter().zip(&mut expected_carries) {
            if is_reversed {
                row.reverse();
            }
            let own = trees(&op, &row.iter().map(|&at| values[at]).collect::<Vec<_>>(), *count);
            let whole = own.into_iter().map(|prefix| carry.map_or(prefix, |carry| op.combine(carry, prefix)));
            let prefixes: Vec<_> = [carry.unwrap_or(op.identity())].into_iter().chain(whole).collect();
            for (at, taken) in row.into_iter().zip(usize::from(!is_exclusive)..) {
                expected[at] = op.finish(prefixes[taken], *count + taken as u64);
            }
            (*carry, *count) = (Some(prefixes[length]), *count + length as u64);
        }

        let (input, mut output, mut last) =
            (device.upload(&values)?, device.zeros(values.len())?, device.zeros(3 * width)?);
        let from = carries.as_ref().map(|carries| carries.slice(..)).transpose()?;
        let input = Layout::row_major(0, &shape).view(&input);
        device.scan_axis_from(&op, input, 1, scan_of(kind), from, &mut output, &mut last)?;
        assert_same(&output.to_vec()?, &expected, &format!("{kind:?} of {shape:?}"));
        let finished: Vec<_> =
            expected_carries.iter().map(|(carry, count)| op.finish(carry.unwrap(), *count)).collect();
        assert_same(
            &device.reduce_axes(&Merge(op), &last, &[])?.to_vec()?,
            &finished,
            &format!("carries of {shape:?}"),
        );
        carries = Some(last);
    }
    Ok(())
}

#[test]
fn chunks_go_on_in_order() -> Result<(), Error> {
    in_chunks::<Compose>(1, KINDS[0])?;
    in_chunks::<Compose>(70, KINDS[1])
}

#[test]
fn a_pairwise_carry_is_joined_last() -> Result<(), Error> {
    in_chunks::<TreeHash>(1, KINDS[3])?;
    in_chunks::<TreeHash>(3, KINDS[2])
}

#[test]
fn a_carry_is_a_partial_result() -> Result<(), Error> {
    let device = device();
    let (x, mut sums, mut last) = (device.upload(&[1u32, 2, 3, 4, 5])?, device.zeros(3)?, device.zeros(1)?);
    let carry = device.reduce_axes(&Partial { op: Sum, first_index: 0 }, x.slice(..2)?, &[0])?;
    device.scan_from(&Sum, x.slice(2..)?, Scan::inclusive(), Some(carry.slice(..)?), &mut sums, Discard)?;
    assert_eq!(sums.to_vec()?, [6, 10, 15]);
    device.scan_from(&Sum, x.slice(2..)?, Scan::exclusive(), Some(carry.slice(..)?), Discard, &mut last)?;
    assert_eq!((device.reduce(&Merge(Sum), &last)?, last.to_vec()?[0].count()), (15, 5));
    Ok(())
}
