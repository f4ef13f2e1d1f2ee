//! Faults in work that is launched many times.

use redop::ops::Sum;
use redop_runtime::{Accumulate, Error, Scan};
use redop_tests::sized;

use crate::{Twelfths, alone, capture};

#[track_caller]
fn assert_panicked<T: std::fmt::Debug>(result: Result<T, Error>) {
    assert!(matches!(result, Err(Error::Panicked { .. })), "{result:?}");
}

#[test]
#[ignore = "needs a GPU"]
fn each_launch_of_a_graph_reports_its_own_fault() {
    let (_turn, device) = alone();
    let mut input = device.upload(&[1u32, 2]).unwrap();
    let (mut share, mut total) = (device.zeros::<u32>(1).unwrap(), device.zeros::<u64>(1).unwrap());
    let (graph, ()) = capture(&device, || {
        device.reduce_into(&Twelfths, &input, &mut share).unwrap();
        device.reduce_into(&Sum, &share, &mut total).unwrap();
    });
    for divisor in [2, 0, 0, 3, 0, 4] {
        device.write(&mut input, &[1, divisor]).unwrap();
        graph.launch().unwrap();
        for _ in 0..2 {
            let found = [share.to_vec().map(|found| found[0].into()), total.to_vec().map(|found| found[0])];
            for found in found.into_iter().chain([device.reduce(&Sum, &share)]) {
                match 12u64.checked_div(divisor.into()) {
                    Some(share) => assert_eq!(found, Ok(12 + share)),
                    None => assert_panicked(found),
                }
            }
        }
    }
}

/// Tiles must not take what an earlier launch posted for their own, nor wait for one that has panicked.
#[test]
#[ignore = "needs a GPU"]
fn each_launch_of_a_scan_starts_afresh() {
    let ((_turn, device), len) = (alone(), sized(1_000_000, 9000));
    let (mut input, mut sums) = (device.zeros::<u32>(len).unwrap(), device.zeros::<u32>(len).unwrap());
    let (graph, ()) =
        capture(&device, || device.scan_into(&Twelfths, &input, Scan::inclusive(), &mut sums).unwrap());
    for divisor in [2, 3, 0, 4] {
        device.write(&mut input, &vec![divisor; len]).unwrap();
        graph.launch().unwrap();
        match 12u32.checked_div(divisor) {
            Some(share) => {
                assert!(sums.to_vec().unwrap().into_iter().eq((1..=len as u32).map(|count| count * share)))
            }
            None => assert_panicked(sums.to_vec()),
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_later_launch_does_not_hide_a_fault() {
    let (_turn, device) = alone();
    let (mut input, mut total) = (device.upload(&[0u32]).unwrap(), device.zeros::<u32>(1).unwrap());
    let (graph, ()) =
        capture(&device, || device.reduce_into(&Twelfths, &input, Accumulate(&mut total)).unwrap());
    graph.launch().unwrap();
    let copied = device.reduce_axes(&Sum, &total, &[]).unwrap();
    device.write(&mut input, &[3]).unwrap();
    graph.launch().unwrap();
    assert_panicked(total.to_vec());

    // Overwriting the output clears its fault, but does not stop the graph from marking it again.
    device.write(&mut total, &[100]).unwrap();
    assert_eq!(total.to_vec().unwrap(), [100]);
    graph.launch().unwrap();
    assert_eq!(total.to_vec().unwrap(), [104]);
    assert_panicked(copied.to_vec());
    device.write(&mut input, &[0]).unwrap();
    graph.launch().unwrap();
    drop(graph);
    assert_panicked(total.to_vec());
}

#[test]
#[ignore = "needs a GPU"]
fn a_graph_reports_the_offsets_that_each_launch_found_bad() {
    let (_turn, device) = alone();
    let (input, mut offsets) = (device.upload(&[1u32; 4]).unwrap(), device.zeros::<u64>(2).unwrap());
    let (graph, sums) = capture(&device, || device.reduce_segments(&Sum, &input, &offsets).unwrap());
    for end in [9, 3, 7] {
        device.write(&mut offsets, &[1, end]).unwrap();
        graph.launch().unwrap();
        let bad = Error::BadOffsets { segment: 0, begin: 1, end, len: 4 };
        assert_eq!(sums.to_vec(), if end > 4 { Err(bad) } else { Ok(vec![end - 1]) });
    }
}

#[test]
#[ignore = "needs a GPU"]
fn any_number_of_calls_that_can_fault_go_into_one_graph() {
    let (_turn, device) = alone();
    let (input, offsets) = (device.upload(&[4u32, 6]).unwrap(), device.upload(&[0u64, 2]).unwrap());
    let (mut shares, mut sums) = (device.zeros::<u32>(1).unwrap(), device.zeros::<u64>(1).unwrap());
    let prepared = device.prepare(&Twelfths, &input, Accumulate(&mut shares)).unwrap();
    let calls = sized(2500, 300);
    let (graph, ()) = capture(&device, || {
        for _ in 0..calls {
            prepared.launch(&Twelfths, &input, Accumulate(&mut shares)).unwrap();
            device.reduce_segments_into(&Sum, &input, &offsets, Accumulate(&mut sums)).unwrap();
        }
    });
    graph.launch().unwrap();
    assert_eq!((shares.to_vec().unwrap()[0], sums.to_vec().unwrap()[0]), (5 * calls, 10 * u64::from(calls)));
}

#[test]
#[ignore = "needs a GPU"]
fn launches_that_can_fault_never_wait_and_keep_an_early_fault() {
    let (_turn, device) = alone();
    let (good, bad) = (device.upload(&[4u32]).unwrap(), device.upload(&[0u32]).unwrap());
    let mut total = device.zeros::<u32>(1).unwrap();
    let prepared = device.prepare(&Twelfths, &good, Accumulate(&mut total)).unwrap();
    prepared.launch(&Twelfths, &bad, Accumulate(&mut total)).unwrap();
    device.synchronize().unwrap();

    let hold = crate::hold::Hold::new(&device);
    for _ in 0..600 {
        prepared.launch(&Twelfths, &good, Accumulate(&mut total)).unwrap();
    }
    assert!(hold.release(), "a launch waited for the stream");
    for _ in 0..200 {
        device.synchronize().unwrap();
        prepared.launch(&Twelfths, &good, Accumulate(&mut total)).unwrap();
    }
    assert_panicked(total.to_vec());
}
