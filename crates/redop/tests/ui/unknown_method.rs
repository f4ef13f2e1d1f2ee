#[redop::device_fn]
fn f(x: u32) -> u32 {
    x.frobnicate()
}

fn main() {}
