#[redop::device_fn]
fn g(a: u32, b: u32) -> u32 {
    a + b
}

#[redop::device_fn]
fn f(x: u32) -> u32 {
    g(x)
}

fn main() {}
