#[derive(Clone, Copy, redop::DeviceValue)]
struct Meters(u32);

impl std::ops::Add for Meters {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

#[redop::device_fn]
fn f(x: Meters) -> Meters {
    x + x
}

fn main() {}
