//! Past 2^32 elements.

use redop::closure;
use redop::ops::{ArgMax, Count};
use redop_runtime::{Error, View};
use redop_tests::require_gpu;

#[test]
#[ignore = "needs a GPU"]
fn counts_and_indices_pass_32_bits() -> Result<(), Error> {
    const LEN: u64 = (1 << 33) + 5;
    let (device, positions) = (require_gpu(), View::counting(&[LEN as usize])?);
    let bin = closure!(|position: u64| Some(u8::from(position >= 3)));
    assert_eq!(device.reduce_bins(&Count, &positions, &bin, 2)?.to_vec()?, [3, LEN - 3]);
    assert_eq!(device.reduce_bins(&ArgMax, &positions, &bin, 2)?.to_vec()?[1].index, LEN - 1);
    Ok(())
}
