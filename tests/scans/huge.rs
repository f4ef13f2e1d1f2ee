//! Past 2^32 elements.

use redop::closure;
use redop::ops::{Count, Sum};
use redop::prelude::*;
use redop_runtime::{Error, Scan, View};
use redop_tests::require_gpu;

#[test]
#[ignore = "needs a GPU"]
fn every_element_gets_its_own_prefix() -> Result<(), Error> {
    let (device, shape @ [rows, columns]) = (require_gpu(), [43_001, 100_003]);
    let (len, width) = ((rows * columns) as u64, columns as u64);
    let mut bytes = device.zeros::<u8>(rows * columns)?;
    // It shows both the sum of the ones and the count.
    let op = (Sum, Count).map_output(closure!(|sum: u64, count: u64| ((sum + count) % 251) as u8));
    let offsets = device.upload(&[0, 5, len])?;
    for way in 0..3u32 {
        device.map_in_place(&closure!(|_: u8| 1u8), &mut bytes)?;
        match way {
            0 => device.scan_in_place(&op, &mut bytes, Scan::inclusive())?,
            1 => device.scan_axis_in_place(&op, bytes.view_mut(&shape)?, 0, Scan::exclusive())?,
            _ => device.scan_segments_in_place(&op, &mut bytes, &offsets, Scan::inclusive().reversed())?,
        }
        let is_wrong = closure!(|found: u8, at: u64| {
            let taken = match way {
                0 => at + 1,
                1 => at / width,
                _ if at < 5 => 5 - at,
                _ => len - at,
            };
            u64::from(found) != 2 * taken % 251
        });
        assert_eq!(
            device.reduce(&Sum.map_input(is_wrong), (&bytes, View::counting(&[rows * columns])?))?,
            0,
            "{way}"
        );
    }
    Ok(())
}
