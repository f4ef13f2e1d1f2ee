#[derive(Clone, Copy, redop::DeviceValue)]
struct Named {
    name: &'static str,
}

fn main() {}
