#[redop::device_fn]
fn f(x: u32) -> u32 {
    let double = |y: u32| 2 * y;
    double(x)
}

fn main() {}
