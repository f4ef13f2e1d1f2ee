#[redop::device_fn]
fn f(x: u32) -> u32 {
    (0..x).sum()
}

fn main() {}
