//! `num_complex::Complex` in device code. Each function rounds as that crate's does.

use core::mem::offset_of;

use num_complex::Complex;

use crate::ir::{Type, Value};
use crate::trace::Tracer;
use crate::trace::operators::{Comparable, Operator, kinds};
use crate::{DeviceValue, Float, device_fn};

// SAFETY: the layout is rustc's own, and both fields are device values.
unsafe impl<T: Float> DeviceValue for Complex<T> {
    const ZERO: Self = Self { re: T::ZERO, im: T::ZERO };

    fn __device_type() -> Type {
        let fields: [(_, fn() -> Type, _); 2] =
            [("re", T::__device_type, offset_of!(Self, re)), ("im", T::__device_type, offset_of!(Self, im))];
        Type::of_struct::<Self>("Complex", &fields)
    }

    fn __device_value(&self) -> Value {
        Value::of_parts([self.re.__device_value(), self.im.__device_value()])
    }
}

impl<T: Float> Comparable for Complex<T> {}

/// Declares each function, and has the operator and its assigning form trace it.
macro_rules! operators {
    ($($kind:ident $assign:ident $name:ident $assigning:ident($a:ident, $b:ident: $right:ty) $body:block)*) => {$(
        #[device_fn]
        pub(crate) fn $name<T: Float>($a: Complex<T>, $b: $right) -> Complex<T> $body

        #[device_fn]
        #[allow(dead_code, reason = "the CPU runs num-complex's own operator")]
        fn $assigning<T: Float>(a: &mut Complex<T>, b: $right) {
            *a = $name(*a, b);
        }

        impl<T: Float> Operator<kinds::$kind, $right> for Complex<T> {
            fn trace(tracer: &Tracer) {
                $name::call((Self::ZERO, (<$right>::ZERO, ())), tracer);
            }
        }

        impl<T: Float> Operator<kinds::$assign, $right> for Complex<T> {
            fn trace(tracer: &Tracer) {
                $assigning::call((&mut { Self::ZERO }, (<$right>::ZERO, ())), tracer);
            }
        }
    )*};
}

operators! {
    Add AddAssign add add_assign(a, b: Complex<T>) { Complex { re: a.re + b.re, im: a.im + b.im } }
    Sub SubAssign sub sub_assign(a, b: Complex<T>) { Complex { re: a.re - b.re, im: a.im - b.im } }
    Mul MulAssign mul mul_assign(a, b: Complex<T>) {
        Complex { re: a.re * b.re - a.im * b.im, im: a.re * b.im + a.im * b.re }
    }
    Div DivAssign div div_assign(a, b: Complex<T>) {
        unscale(Complex { re: a.re * b.re + a.im * b.im, im: a.im * b.re - a.re * b.im }, norm_sqr(&b))
    }
    Add AddAssign add_real add_real_assign(a, b: T) { Complex { re: a.re + b, im: a.im } }
    Sub SubAssign sub_real sub_real_assign(a, b: T) { Complex { re: a.re - b, im: a.im } }
    Mul MulAssign scale scale_assign(a, b: T) { Complex { re: a.re * b, im: a.im * b } }
    Div DivAssign unscale unscale_assign(a, b: T) { Complex { re: a.re / b, im: a.im / b } }
}

#[device_fn]
fn new<T: Float>(re: T, im: T) -> Complex<T> {
    Complex { re, im }
}

#[device_fn]
fn neg<T: Float>(z: Complex<T>) -> Complex<T> {
    Complex { re: -z.re, im: -z.im }
}

#[device_fn]
fn conj<T: Float>(z: &Complex<T>) -> Complex<T> {
    Complex { re: z.re, im: -z.im }
}

#[device_fn]
fn norm_sqr<T: Float>(z: &Complex<T>) -> T {
    z.re * z.re + z.im * z.im
}

#[device_fn]
fn norm<T: Float>(z: Complex<T>) -> T {
    z.re.hypot(z.im)
}

impl<T: Float> Operator<kinds::Neg, ()> for Complex<T> {
    fn trace(tracer: &Tracer) {
        neg::call((Self::ZERO, ()), tracer);
    }
}

pub trait ComplexMethods<T: Float>: Copy + Into<Complex<T>> {
    fn new_marked_device_fn(args: (T, (T, ())), tracer: &Tracer) -> Complex<T> {
        new::call(args, tracer)
    }

    fn conj_marked_device_fn(&self, (): (), tracer: &Tracer) -> Complex<T> {
        conj::call((&(*self).into(), ()), tracer)
    }

    fn norm_sqr_marked_device_fn(&self, (): (), tracer: &Tracer) -> T {
        norm_sqr::call((&(*self).into(), ()), tracer)
    }

    fn norm_marked_device_fn(self, (): (), tracer: &Tracer) -> T {
        norm::call((self.into(), ()), tracer)
    }
}

impl<T: Float> ComplexMethods<T> for Complex<T> {}
