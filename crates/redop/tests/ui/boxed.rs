#[redop::device_fn]
fn f(x: u32) -> u32 {
    *Box::new(x)
}

fn main() {}
