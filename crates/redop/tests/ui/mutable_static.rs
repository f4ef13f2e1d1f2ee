static COUNT: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(0);

#[redop::device_fn]
fn f(x: u32) -> u32 {
    x + COUNT.load(std::sync::atomic::Ordering::Relaxed)
}

fn main() {}
