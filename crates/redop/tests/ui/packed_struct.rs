#[derive(Clone, Copy, redop::DeviceValue)]
#[repr(C, packed)]
struct Tight(u8, u32);

fn main() {}
