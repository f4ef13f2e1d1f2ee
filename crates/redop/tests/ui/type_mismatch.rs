#[redop::device_fn]
fn f(x: u32) -> u32 {
    let y: f32 = x;
    y as u32
}

fn main() {}
