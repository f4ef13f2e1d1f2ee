//! The 8- and 16-bit floats, over all their values and every point at which rounding changes.

use float8::{F8E4M3, F8E5M2};
use half::{bf16, f16};
use redop::prelude::*;

/// The `f32` halfway from `x` to the next value, and those on either side of it.
#[device_fn]
fn around_tie(x: f32, next: f32) -> [f32; 3] {
    let tie = x + (next - x) / 2.0;
    if tie.is_nan() {
        // Rust leaves its bits open.
        return [tie; 3];
    }
    [f32::from_bits(tie.to_bits().wrapping_sub(1)), tie, f32::from_bits(tie.to_bits().wrapping_add(1))]
}

macro_rules! narrow_floats {
    ($($test:ident $t:ident),*) => {$(
        cases! { $test:
            widening(x = $t) -> (f32, f64, i8, u32, bool) {
                (x.to_f32(), x.to_f64(), x.convert(), x.convert(), x.convert())
            }
            between_narrow_types(x = $t) -> (f16, bf16, F8E4M3, F8E5M2) {
                (x.convert(), x.convert(), x.convert(), x.convert())
            }
            ties(x = $t) -> [$t; 6] {
                let [below, tie, above] = around_tie(x.to_f32(), $t::from_bits(x.to_bits().wrapping_add(1)).to_f32());
                let nudged = f64::from(tie) * (1.0 + f64::EPSILON);
                [$t::from_f32(x.to_f32()), $t::from_f32(below), $t::from_f32(tie), $t::from_f32(above), tie.convert(), nudged.convert()]
            }
            narrowing(a = f32, b = f64, c = i64, d = u32) -> [$t; 5] {
                [$t::from_f32(a), a.convert(), b.convert(), c.convert(), d.convert()]
            }
        }
    )*};
}

narrow_floats!(of_f16 f16, of_bf16 bf16, of_e4m3 F8E4M3, of_e5m2 F8E5M2);

#[test]
fn a_wide_value_is_rounded_only_once() {
    let just_over_a_tie = 1.0 + 0.5f64.powi(11) + 0.5f64.powi(40);
    assert_eq!(just_over_a_tie.convert::<f16>().to_bits(), f16::ONE.to_bits() + 1);
    assert_eq!(((1u64 << 60) + (1 << 52) + 1).convert::<bf16>().to_f64(), 2f64.powi(60) + 2f64.powi(53));
}
