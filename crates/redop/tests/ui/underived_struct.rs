#[derive(Clone, Copy)]
struct Meters(u32);

#[redop::device_fn]
fn f(x: Meters) -> u32 {
    x.0
}

fn main() {}
