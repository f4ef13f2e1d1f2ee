#[redop::device_fn]
fn f(items: Vec<u32>) -> u32 {
    items[0]
}

fn main() {}
