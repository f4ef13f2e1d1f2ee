#[redop::device_fn]
fn f(x: u32) -> u32 {
    unsafe { x.unchecked_add(1) }
}

fn main() {}
