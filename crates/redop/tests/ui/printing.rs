#[redop::device_fn]
fn f(x: u32) -> u32 {
    println!("{x}");
    x
}

fn main() {}
