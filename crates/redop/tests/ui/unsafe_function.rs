#[redop::device_fn]
unsafe fn f(x: u32) -> u32 {
    x
}

fn main() {}
