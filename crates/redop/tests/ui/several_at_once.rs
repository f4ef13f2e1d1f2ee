#[redop::device_fn]
fn f(x: u32) -> u32 {
    let _double = |y: u32| 2 * y;
    let _name = "x";
    x
}

fn main() {}
