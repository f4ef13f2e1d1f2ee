#[redop::device_fn]
fn f(x: f32) -> f32 {
    f32::from_bits(x)
}

fn main() {}
