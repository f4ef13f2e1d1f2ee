#[derive(Clone, Copy, redop::DeviceValue)]
struct Meters(u32);

impl Meters {
    fn double(self) -> u32 {
        2 * self.0
    }
}

#[redop::device_fn]
fn f(x: Meters) -> u32 {
    x.double()
}

fn main() {}
