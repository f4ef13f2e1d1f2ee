#[redop::device_fn]
fn f(items: [u32; 4]) -> u32 {
    items.iter().sum()
}

fn main() {}
