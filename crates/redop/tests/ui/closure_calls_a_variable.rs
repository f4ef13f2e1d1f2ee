fn f() {
    let double = |x: u32| 2 * x;
    let _ = redop::closure!(|x: u32| double(x));
}

fn main() {}
