#[redop::device_fn]
fn f(x: u32) -> u32 {
    let items = vec![x, 1];
    items[0]
}

fn main() {}
