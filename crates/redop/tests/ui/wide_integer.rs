#[redop::device_fn]
fn f(x: u32) -> u32 {
    (x as u128 * 3) as u32
}

fn main() {}
