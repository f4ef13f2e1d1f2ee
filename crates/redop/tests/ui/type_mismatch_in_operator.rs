#[redop::device_fn]
fn f(x: u32) -> u32 {
    x + 1.5
}

fn main() {}
