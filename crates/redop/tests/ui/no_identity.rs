#[redop::reduction_op(commutative)]
fn add(a: u32, b: u32) -> u32 {
    a + b
}

fn main() {}
