#[redop::device_fn]
fn f(items: &[u32]) -> u32 {
    items[0]
}

fn main() {}
