#[redop::device_fn]
fn f(x: f32, count: u32) -> f32 {
    x.max(count)
}

fn main() {}
