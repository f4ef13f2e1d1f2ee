#[redop::device_fn]
fn f(x: u32) -> u32 {
    x + y
}

fn main() {}
