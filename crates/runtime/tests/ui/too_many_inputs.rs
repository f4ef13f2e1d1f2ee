use redop::closure;
use redop::ops::{Count, Sum};
use redop::prelude::*;
use redop_runtime::{Buffer, Device, Error, View};

fn mistake(device: &Device, x: &Buffer<f32>) -> Result<u64, Error> {
    device.reduce(&Count, (x, x, x, x, x, x, x, x, x, x, x, x, x))
}

// What the message suggests must compile.
fn cure(device: &Device, x: &Buffer<f32>, other: &Buffer<f32>) -> Result<f32, Error> {
    let other = other.table();
    let products = Sum.map_input(closure!(|x: f32, at: u64| x * other[at as usize]));
    device.reduce(&products, (x, View::counting(&[x.len()])?))
}

fn main() {}
