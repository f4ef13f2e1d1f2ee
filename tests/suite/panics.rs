//! Where Rust would panic, the caller gets an error that names the operator.

use redop::ops::Sum;
use redop::prelude::*;
use redop_runtime::Error;
use redop_tests::device;

#[derive(Clone, Copy, DeviceValue)]
struct Shares {
    table: [u32; 4],
}

#[reduction_op(commutative, exact)]
impl Reduction<u32> for Shares {
    type Acc = u32;
    type Out = u32;

    fn identity(&self) -> u32 {
        0
    }

    fn lift(&self, x: u32, _index: u64) -> u32 {
        12 / self.table[x as usize]
    }

    fn combine(&self, left: u32, right: u32) -> u32 {
        left.wrapping_add(right)
    }

    fn finish(&self, acc: u32, _count: u64) -> u32 {
        acc
    }
}

const SHARES: Shares = Shares { table: [12, 6, 0, 4] };

#[track_caller]
fn assert_panicked<T>(result: Result<T, Error>, cause: &str) {
    let Err(Error::Panicked { operator, message }) = result else { panic!("it should have panicked") };
    assert!(operator.contains("Shares") && message.contains(cause), "{operator}: {message}");
}

#[test]
fn one_bad_element_fails_the_call_and_no_later_one() {
    let device = device();
    for len in [1, 100, 1 << 20] {
        let mut values = vec![1; len];
        for (bad, cause) in [(2, "divide by zero"), (4, "index out of")] {
            values[len * 2 / 3] = bad;
            assert_panicked(device.reduce(&SHARES, &device.upload(&values).unwrap()), cause);
        }
        values[len * 2 / 3] = 1;
        assert_eq!(device.reduce(&SHARES, &device.upload(&values).unwrap()), Ok(2 * len as u32));
    }
}

#[test]
fn a_fault_follows_the_data_until_that_is_replaced() {
    let device = device();
    let (bad, good) = (device.upload(&[0, 2, 1, 1]).unwrap(), device.upload(&[0, 3, 1, 1]).unwrap());
    let mut rows = device.zeros::<u32>(2).unwrap();
    let queued = device.reduce_axes_into(&SHARES, bad.view(&[2, 2]).unwrap(), &[1], &mut rows);
    assert_panicked(queued.and_then(|()| device.reduce(&Sum, &rows)), "divide by zero");
    device.reduce_axes_into(&SHARES, good.view(&[2, 2]).unwrap(), &[1], &mut rows).unwrap();
    assert_eq!(rows.to_vec().unwrap(), [4, 4]);
}

#[test]
fn other_threads_on_the_stream_are_not_affected() {
    let device = device();
    std::thread::scope(|scope| {
        for element in [1, 2, 1, 2] {
            let device = &device;
            scope.spawn(move || {
                let buffer = device.upload(&[element; 5000]).unwrap();
                for _ in 0..20 {
                    assert_eq!(device.reduce(&SHARES, &buffer).ok(), (element == 1).then_some(10_000));
                }
            });
        }
    });
}
