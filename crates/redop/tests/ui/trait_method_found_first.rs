use redop::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, DeviceValue)]
struct Key(i32);

trait Halve {
    fn halve(&self) {}
}

impl Halve for Key {}

#[device_fn]
impl Key {
    fn max(&self, other: Self) -> Self {
        if other.0.abs() > self.0.abs() { other } else { *self }
    }

    fn halve(&mut self) {
        self.0 /= 2;
    }
}

fn main() {}
