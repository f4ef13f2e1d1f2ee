use half::bf16;
use redop::ops::Sum;
use redop::prelude::*;
use redop_runtime::{Buffer, Device, Error};

fn mistake(device: &Device, x: &Buffer<bf16>, mut sums: Buffer<bf16>) -> Result<(), Error> {
    device.reduce_axes_into(&Sum, x.view(&[2, 3])?, &[1], &mut sums)
}

// What the message suggests must compile.
fn cure(device: &Device, x: &Buffer<bf16>, mut sums: Buffer<bf16>) -> Result<(), Error> {
    device.reduce_axes_into(&Sum.cast::<_>(), x.view(&[2, 3])?, &[1], &mut sums)
}

fn main() {}
