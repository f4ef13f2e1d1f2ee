//! Outputs that the caller has, and graphs.

use cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use redop::ops::{ArgMax, Sum};
use redop_runtime::{Accumulate, Error, Narrow, Order};
use redop_tests::{device, require_gpu};

#[test]
fn results_go_to_any_output() -> Result<(), Error> {
    for order in [Order::Fastest, Order::Pairwise] {
        let device = device().with_order(order);
        let (x, keys) = (device.upload(&[1.0f32, 5.0, 3.0, 7.0, 2.0, 6.0])?, device.upload(&[1u8, 0, 1])?);
        let (matrix, mut sums) = (x.view(&[3, 2])?, device.upload(&[100.0f32; 4])?);
        device.reduce_by_key_into(
            &Sum,
            &matrix,
            &keys,
            2,
            Accumulate(sums.view_mut(&[2, 2])?.permute(&[1, 0])?),
        )?;
        assert_eq!(sums.to_vec()?, [103.0, 103.0, 107.0, 111.0]);

        let (mut values, mut indices) = (device.zeros(4)?, device.zeros::<i32>(4)?);
        device.reduce_groups_into(
            &ArgMax,
            &matrix,
            &device.group(&keys)?,
            (&mut values, Narrow(&mut indices)),
        )?;
        assert_eq!((values.to_vec()?, indices.to_vec()?), (vec![3.0, 7.0, 2.0, 6.0], vec![1, 1, 2, 2]));
        device.top_k_into(
            &matrix,
            0,
            2,
            (values.view_mut(&[2, 2])?.permute(&[1, 0])?, Narrow(&mut indices)),
        )?;
        assert_eq!((values.to_vec()?, indices.to_vec()?), (vec![3.0, 7.0, 2.0, 6.0], vec![1, 2, 1, 2]));
    }
    Ok(())
}

/// None of them waits, and none leaves anything behind that would spoil a replay.
#[test]
#[ignore = "needs a GPU"]
fn every_call_but_group_replays_in_a_graph() -> Result<(), Box<dyn std::error::Error>> {
    const LEN: usize = 40_000;
    let device = require_gpu();
    let (mut x, offsets) = (device.zeros::<f32>(LEN)?, device.upload(&[0i32, LEN as i32 / 2])?);
    let keys = device.upload(&(0..LEN as u32).map(|at| at % 2).collect::<Vec<_>>())?;
    let (groups, stream) = (device.group(&keys)?, device.stream().unwrap());

    stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
    let sums = [
        device.reduce_by_key(&Sum, &x, &keys, 2)?,
        device.with_order(Order::Pairwise).reduce_by_key(&Sum, &x, &keys, 2)?,
        device.with_order(Order::Pairwise).reduce_groups(&Sum, &x, &groups)?,
        device.reduce_segments_along(&Sum, x.view(&[LEN / 2, 2])?, 0, &offsets)?,
        device.reduce_each(&Sum, &[x.strided(0, &[LEN / 2], &[2])?, x.strided(1, &[LEN / 2], &[2])?])?,
    ];
    let (top, range) = (device.top_k(&x, 0, 1)?, device.quantiles(&x, 0, &[0.0, 1.0])?);
    let graph = stream
        .end_capture(CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH)?
        .unwrap();
    assert_eq!(top.to_vec(), Err(Error::GraphNotLaunched));

    for pair in [[1.0, 2.0], [-4.0, 3.0]] {
        device.write(&mut x, &pair.repeat(LEN / 2))?;
        graph.launch()?;
        for sums in &sums {
            assert_eq!(sums.to_vec()?, pair.map(|x| x * (LEN / 2) as f32));
        }
        assert_eq!((top.to_vec()?[0].index, range.to_vec()?), (1, pair.to_vec()));
    }
    Ok(())
}
