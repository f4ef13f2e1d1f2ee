#[redop::reduction_op(identity = 0.0)]
fn add(a: u32, b: u32) -> u32 {
    a + b
}

fn main() {}
