//! Sharing candle's streams, from several threads.

use candle_core::cuda::cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use candle_core::{DType, Device, Error, Result, Tensor};
use redop::closure;
use redop::ops::{Max, Sum};
use redop::prelude::*;
use redop_candle::{TensorExt, cumsum};

use crate::support::{assert_same, random};

/// Nothing waits between the steps, so one on the wrong stream would overtake another.
#[test]
fn calls_are_ordered_with_candles_kernels_in_every_thread() -> Result<()> {
    const LEN: usize = 1 << 22;
    let count_up = |device: &Device| -> Result<f32> {
        let mut x = Tensor::zeros(LEN, DType::F32, device)?;
        for _ in 0..20 {
            x = (x + 1.0)?.reduce_then_map::<f32, _, _>(&Max, 0, &closure!(|x: f32, peak: f32| x + peak))?;
        }
        x.min(0)?.to_scalar()
    };
    for device in [Device::new_cuda(0)?, Device::new_cuda_with_stream(0)?] {
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| assert_eq!(count_up(&device).unwrap(), ((1 << 21) - 2) as f32));
            }
        });
    }
    Ok(())
}

#[test]
fn another_thread_may_overwrite_a_table_that_a_queued_call_holds() -> Result<()> {
    let (candle, redop) = (Device::new_cuda(0)?, redop_runtime::Device::gpu(0).map_err(Error::wrap)?);
    let mut rates = redop.upload(&[2i64, 3]).map_err(Error::wrap)?;
    let x = Tensor::new(&[0u8, 1], &candle)?.broadcast_left(1 << 16)?;

    let table = rates.table();
    let look_up = closure!(|x: u8| if usize::from(x) < table.len() { table[usize::from(x)] } else { 0 });
    let total = x.reduce::<u8, _>(&Sum.map_input(look_up), (0, 1))?;
    std::thread::spawn(move || redop.write(&mut rates, &[0, 0]).unwrap()).join().unwrap();
    assert_eq!(total.to_scalar::<i64>()?, 5 << 16);
    Ok(())
}

#[test]
fn a_thread_may_use_more_devices_than_it_remembers() -> Result<()> {
    let (first, x) = (Device::new_cuda(0)?, random(1, 100, DType::F32)?.round()?);
    for _ in 0..18 {
        for device in [&Device::new_cuda(0)?, &first] {
            assert_same(&cumsum(&x.to_device(device)?, 0)?, &x.cumsum(0)?);
        }
    }
    Ok(())
}

/// Other tests wait for the whole GPU, which would break a capture.
#[test]
#[ignore = "must run alone"]
fn a_capture_is_refused() -> Result<()> {
    let device = Device::new_cuda(0)?;
    let (stream, x) = (device.as_cuda_device()?.cuda_stream(), Tensor::new(&[1f32, 2.0], &device)?);
    cumsum(&x, 0)?;
    stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED).map_err(Error::wrap)?;
    let captured = cumsum(&x, 0);
    stream
        .end_capture(CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH)
        .map_err(Error::wrap)?;
    assert!(captured.unwrap_err().to_string().contains("graph"));
    assert_eq!(cumsum(&x, 0)?.to_vec1::<f32>()?, [1.0, 3.0]);
    Ok(())
}
