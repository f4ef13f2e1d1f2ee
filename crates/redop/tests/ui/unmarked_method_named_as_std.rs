#[derive(Clone, Copy, redop::DeviceValue)]
struct Meters(f32);

impl Meters {
    fn abs(self) -> f32 {
        self.0
    }
}

#[redop::device_fn]
fn f(x: Meters) -> f32 {
    x.abs()
}

fn main() {}
