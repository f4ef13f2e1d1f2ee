#[redop::device_fn]
fn f(x: u32) -> u32 {
    x > 1
}

fn main() {}
