#[redop::device_fn]
fn even(x: u32) -> u32 {
    if x == 0 { 1 } else { odd(x - 1) }
}

#[redop::device_fn]
fn odd(x: u32) -> u32 {
    if x == 0 { 0 } else { even(x - 1) }
}

fn main() {}
