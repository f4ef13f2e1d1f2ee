//! A GPU that is nearly full.

use std::sync::Arc;

use cudarc::driver::CudaSlice;
use cudarc::driver::result::mem_get_info;
use redop::ops::Sum;
use redop_runtime::{Device, Error};
use redop_tests::probes::Histogram;

use crate::{alone, assert_usable, capture};

const UNIT: usize = 128 << 20;

/// Takes all the memory but about `units` of that size.
fn leaving(device: &Device, units: usize) -> CudaSlice<u8> {
    assert_usable(device);
    // Failing makes redop give back what earlier tests dropped.
    let _in_use = device.zeros::<u8>(1).unwrap();
    assert!(device.zeros::<u8>(mem_get_info().unwrap().1).is_err());
    // SAFETY: it is never read.
    unsafe { device.stream().unwrap().alloc(mem_get_info().unwrap().0 - units * UNIT) }.unwrap()
}

#[test]
#[ignore = "needs a GPU"]
fn dropped_graphs_give_their_buffers_back() {
    let (_turn, device) = alone();
    let _ballast = leaving(&device, 5);
    let mut total = device.zeros::<u64>(1).unwrap();
    for round in 0..24 {
        // Half the time no call is made outside a capture.
        let before = (round < 12).then(|| device.zeros::<u8>(UNIT).unwrap());
        let (graph, input) = capture(&device, || {
            let input = before.unwrap_or_else(|| device.zeros(UNIT).unwrap());
            device.reduce_into(&Sum, input.slice(..100).unwrap(), &mut total).unwrap();
            input
        });
        graph.launch().unwrap();
        drop((graph, input));
        if round >= 12 {
            device.stream().unwrap().synchronize().unwrap();
        }
    }
    assert_eq!(total.to_vec().unwrap(), [0]);
}

#[test]
#[ignore = "needs a GPU"]
fn memory_that_another_stream_is_about_to_free_is_waited_for() {
    let (_turn, device) = alone();
    let other = Device::gpu(0).unwrap();
    let _ballast = leaving(&device, 5);
    let held = other.zeros::<u8>(3 * UNIT).unwrap();
    let refused = device.zeros::<u8>(3 * UNIT).err();
    assert_eq!(refused, Some(Error::OutOfMemory { device: "GPU 0".into(), bytes: 3 * UNIT as u128 }));
    let one = other.upload(&[1u8]).unwrap();
    let _slow = other
        .reduce_axes(&Sum, one.strided(0, &[redop_tests::sized(1 << 34, 1)], &[0]).unwrap(), &[0])
        .unwrap();
    drop(held);
    assert_eq!(device.zeros::<u8>(3 * UNIT).map(|buffer| buffer.len()), Ok(3 * UNIT));
}

/// The driver reserves a stack frame for every thread that the GPU can hold, when the kernel is first launched.
#[test]
#[ignore = "needs a GPU"]
fn real_gpu_a_launch_with_no_room_for_its_stack_says_so() {
    let (_turn, device) = alone();
    let input = device.upload(&[1u8; 64]).unwrap();
    let ballast = leaving(&device, 2);
    let refused = device.reduce(&Histogram::<2048>, &input).err();
    assert!(
        matches!(&refused, Some(Error::OutOfMemory { bytes, device }) if *bytes > 2 * UNIT as u128 && device.contains("stack")),
        "{refused:?}"
    );
    drop(ballast);
    assert_eq!(
        device.reduce(&Histogram::<2048>, &input),
        Device::cpu().reduce(&Histogram::<2048>, &[1u8; 64])
    );
}

#[test]
#[ignore = "needs a GPU"]
fn real_gpu_stacks_are_given_back_once_no_work_or_graph_needs_them() {
    let (_turn, device) = alone();
    let (op, input) = (Histogram::<4096>, device.upload(&[1u8; 64]).unwrap());
    let (mut counts, planned) =
        (device.zeros(1).unwrap(), device.plan(&op, &input, &[0]).unwrap().stack_bytes() as usize);
    let expected = Device::cpu().reduce(&op, &[1u8; 64]).unwrap();
    assert_eq!(device.reduce(&op, &input), Ok(expected));
    let free = mem_get_info().unwrap().0;
    let taken = || free.saturating_sub(mem_get_info().unwrap().0);

    device.reduce_into(&op, &input, &mut counts).unwrap();
    assert!((planned / 2..=planned).contains(&taken()), "{} of {planned}", taken());
    let (graph, ()) = capture(&device, || device.reduce_into(&op, &input, &mut counts).unwrap());
    for _ in 0..2 {
        graph.launch().unwrap();
        assert_eq!(counts.to_vec().unwrap(), [expected]);
    }
    assert!(taken() >= planned / 2);

    drop(graph);
    // The driver tells of a graph's end from a thread of its own.
    let is_back = |_| {
        std::thread::sleep(std::time::Duration::from_millis(20));
        assert_usable(&device);
        taken() < UNIT
    };
    assert!((0..100).any(is_back), "{} bytes are still taken", taken());
}

#[test]
#[ignore = "needs a GPU"]
fn real_gpu_a_graph_with_no_frame_runs_after_a_wait_that_could_give_stacks_back() {
    let (_turn, device) = alone();
    let (input, offsets) = (device.upload(&[1u8; 40_000]).unwrap(), device.upload(&[0u64, 40_000]).unwrap());
    let (pairwise, mut counts) =
        (device.with_order(redop_runtime::Order::Pairwise), device.zeros(1).unwrap());
    device.reduce_into(&Histogram::<4096>, &input, &mut counts).unwrap();
    let (graph, sums) = capture(&device, || pairwise.reduce_segments(&Sum, &input, &offsets).unwrap());
    device.synchronize().unwrap();
    graph.launch().unwrap();
    assert_eq!(sums.to_vec().unwrap(), [40_000]);
}

/// The caller's own graphs would not survive.
#[test]
#[ignore = "needs a GPU"]
fn real_gpu_stacks_are_kept_while_a_device_is_on_the_callers_stream() {
    let (_turn, device) = alone();
    let context = device.stream().unwrap().context();
    let frame = || context.get_limit(cudarc::driver::sys::CUlimit::CU_LIMIT_STACK_SIZE).unwrap();
    let adopting = Device::from_stream(context.new_stream().unwrap()).unwrap();
    adopting.reduce(&Histogram::<4096>, &device.upload(&[1u8; 64]).unwrap()).unwrap();
    assert_usable(&device);
    assert!(frame() >= 4 * 4096, "{}", frame());

    drop(adopting);
    let is_back = |_| {
        std::thread::sleep(std::time::Duration::from_millis(20));
        assert_usable(&device);
        frame() < 4096
    };
    assert!((0..100).any(is_back), "{}", frame());
}

/// A stream takes half a MiB of the GPU, and a service may make one for each request.
#[test]
#[ignore = "needs a GPU"]
fn a_buffer_does_not_keep_the_streams_that_have_finished_reading_it() {
    let (_turn, owner) = alone();
    let shared = owner.upload(&[1u32, 2]).unwrap();
    let read_once = |_| {
        let reader = Device::gpu(0).unwrap();
        assert_eq!(reader.reduce(&Sum, &shared), Ok(3));
        Arc::downgrade(reader.stream().unwrap())
    };
    let streams: Vec<_> = (0..8).map(read_once).collect();
    let kept: Vec<_> = (0..streams.len()).filter(|&at| streams[at].strong_count() > 0).collect();
    assert_eq!(kept, [7]);
}
