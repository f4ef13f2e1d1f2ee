fn helper(x: u32) -> u32 {
    x
}

#[redop::device_fn]
fn f(x: u32) -> u32 {
    helper(x)
}

fn main() {}
