#[derive(Clone, Copy, redop::DeviceValue)]
struct Meters<T>(T);

impl<T> Meters<T> {
    fn new(x: T) -> Self {
        Self(x)
    }
}

#[redop::device_fn]
fn f(x: u32) -> Meters<u32> {
    Meters::new(x)
}

fn main() {}
