trait Mine {
    fn sqrt(&self) -> f32;
}

impl Mine for f32 {
    fn sqrt(&self) -> f32 {
        0.0
    }
}

#[redop::device_fn]
fn f(x: &f32) -> f32 {
    x.sqrt()
}

fn main() {}
