//! Calls: generics, methods, operator traits, and names that could be mistaken for others.

use std::ops::{Add, AddAssign, Mul, Neg};

use num_complex::Complex;
use redop::prelude::*;

#[derive(Clone, Copy, DeviceValue)]
struct Vector<T, const N: usize>([T; N]);

#[device_fn]
impl<T: Number, const N: usize> Vector<T, N> {
    const LAST: usize = N - 1;

    fn splat(x: T) -> Self {
        Self([x; N])
    }

    fn dot(&self, other: &Self) -> T {
        let mut total = T::ZERO;
        for i in 0..N {
            total += self.0[i] * other.0[i];
        }
        total
    }

    fn set_last(&mut self, x: T) {
        self.0[Self::LAST] = x;
    }

    /// Nothing like std's methods of this name and the next.
    fn max(self, other: Self) -> T {
        self.0[0] - other.0[0]
    }

    fn len(&self) -> usize {
        N + 100
    }
}

#[device_fn]
impl<T: Number, const N: usize> Add for Vector<T, N> {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        self += other;
        self
    }
}

#[device_fn]
impl<T: Number, const N: usize> AddAssign for Vector<T, N> {
    fn add_assign(&mut self, other: Self) {
        for i in 0..N {
            self.0[i] += other.0[i];
        }
    }
}

#[device_fn]
impl Mul<Vector<f32, 3>> for f32 {
    type Output = Vector<f32, 3>;

    fn mul(self, Vector([x, y, z]): Vector<f32, 3>) -> Vector<f32, 3> {
        Vector([self * x, self * y, self * z])
    }
}

#[device_fn]
impl Neg for Vector<f32, 3> {
    type Output = Self;

    fn neg(self) -> Self {
        -1.0 * self
    }
}

#[derive(Clone, Copy, DeviceValue)]
struct Parity(u8);

#[device_fn]
impl PartialEq for Parity {
    fn eq(&self, other: &Self) -> bool {
        self.0 % 2 == other.0 % 2
    }
}

#[device_fn]
impl Default for Parity {
    fn default() -> Self {
        Self(1)
    }
}

#[device_fn]
impl From<i32> for Parity {
    fn from(x: i32) -> Self {
        Self(x.count_ones() as u8)
    }
}

#[device_fn]
trait Shape: DeviceValue {
    const SIDES: u32;
    fn area(&self) -> u32;
}

#[device_fn]
impl Shape for u32 {
    const SIDES: u32 = 4;

    fn area(&self) -> u32 {
        self * self
    }
}

#[device_fn]
impl Shape for (u8, u8) {
    const SIDES: u32 = 3;

    fn area(&self) -> u32 {
        u32::from(self.0) * u32::from(self.1) / 2
    }
}

#[device_fn]
fn weight<S: Shape>(shape: S) -> u32 {
    shape.area() + S::SIDES + size_of::<S>() as u32
}

#[device_fn]
fn count_up<const STEP: u32>(counter: &mut u32) -> usize {
    *counter += STEP;
    *counter as usize % 2
}

cases! { methods_and_traits:
    generic_methods(mut a = Vector<f32, 3>, b = Vector<i16, 2>) -> (f32, i16, i16, usize) {
        a.set_last(2.5);
        Vector::set_last(&mut a, 1.5);
        (a.dot(&Vector::splat(0.1)), Vector::<i16, 2>::dot(&b, &b), b.max(Vector([1, 2])), b.len() + b.0.len())
    }
    operator_traits(a = Vector<f32, 3>, b = Vector<f32, 3>, mut counter = u32) -> [Vector<f32, 3>; 2] {
        let mut pair = [a, -b + 0.3 * a];
        pair[count_up::<1>(&mut counter)] += Vector::splat(count_up::<1>(&mut counter) as f32);
        pair
    }
    std_traits(a = Parity, x = i32) -> (bool, bool, i64) {
        let wide: i64 = x.into();
        (a == Parity::from(x), a != Parity::default(), wide + i64::default())
    }
    own_traits(side = u32, sides = (u8, u8)) -> [u32; 3] {
        [weight(side), weight(sides), <u32 as Shape>::area(&side)]
    }
    operators_of_another_crate(pack = [i16; 4]) -> (i16, u64) {
        let op = (redop::ops::Max, redop::ops::CountNonZero);
        let mut acc = op.lift(pack[0], 0);
        op.fold(&mut acc, pack, 1);
        Reduction::<i16>::finish(&op, acc, 5)
    }
    complex_numbers(mut z = Complex<f32>, w = Complex<f32>, x = f32) -> ([Complex<f32>; 7], f32, bool) {
        z *= w;
        z -= x;
        ([z + w, z - w, z * w, z / w, -z.conj(), z * x + x, Complex::new(w.im, x) / x], z.norm_sqr(), z == w)
    }
}

mod first {
    #[derive(Clone, Copy, redop::DeviceValue)]
    pub struct Code {
        pub class: u8,
        pub r#type: u32,
    }

    #[redop::device_fn]
    pub fn sqrt(x: f32) -> f32 {
        x + 1.0
    }
}

mod second {
    #[derive(Clone, Copy, redop::DeviceValue)]
    pub struct Code(pub i64);

    #[redop::device_fn]
    pub fn sqrt(x: f32) -> f32 {
        super::first::sqrt(x) * 2.0
    }
}

use second::sqrt as renamed;

#[device_fn]
fn template(new: u8, delete: u8) -> u8 {
    let (größe, r#fn, int, lift, rs) = (new, delete, 3, 4, 5);
    größe.wrapping_sub(r#fn) ^ int ^ lift ^ rs
}

/// Its `x` and the caller's are different variables.
macro_rules! hygienic {
    ($name:ident, $x:ident) => {
        #[device_fn]
        fn $name($x: u8) -> u8 {
            let x = $x / 2;
            $x - x
        }
    };
}

hygienic!(upper_half, x);

macro_rules! by_operator {
    ($name:ident, $identity:expr, $value:expr, $operator:tt) => {
        #[reduction_op(identity = $identity, commutative, exact)]
        fn $name(a: u8, b: u8) -> u8 {
            (a $operator b) * $value
        }
    };
}

by_operator!(either, 0, 3 - 2, |);

cases! { names:
    the_same_in_two_modules(a = first::Code, b = second::Code, x = f32) -> (i64, [f32; 4]) {
        (i64::from(a.class) + i64::from(a.r#type) + b.0, [first::sqrt(x), second::sqrt(x), renamed(x), x.sqrt()])
    }
    keywords_and_macros(this = u8, panic = u8) -> [u8; 4] {
        [template(this, panic), upper_half(this), either(this, panic), Either.combine(this, 4) / panic]
    }
}
