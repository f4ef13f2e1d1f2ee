#[derive(Clone, Copy, redop::DeviceValue)]
enum Shape {
    Circle(f32),
}

fn main() {}
