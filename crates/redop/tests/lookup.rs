//! A call means what rustc takes it for, or the operator is refused. This file imports no trait but `Reduction`.

use redop::laws::{Law, Laws};
use redop::{DeviceValue, Reduction, device_fn, reduction_op};

/// Declares an operator that is the exclusive or of what a function makes of its elements.
macro_rules! digest {
    ($op:ident, |$x:ident| $lifted:expr) => {
        #[derive(Clone, Copy, DeviceValue)]
        struct $op;

        #[reduction_op]
        impl Reduction<u32> for $op {
            type Acc = u32;
            type Out = u32;

            fn identity(&self) -> u32 {
                0
            }

            fn lift(&self, $x: u32, _index: u64) -> u32 {
                $lifted
            }

            fn combine(&self, left: u32, right: u32) -> u32 {
                left ^ right
            }

            fn finish(&self, acc: u32, _count: u64) -> u32 {
                acc
            }
        }
    };
}

#[track_caller]
fn assert_both_give(op: impl Reduction<u32, Acc = u32>, x: u32, expected: u32) {
    assert_eq!(op.lift(x, 0), expected);
    redop::cuda::source(&op).unwrap();
    Laws::new().cases(4).check(&op, &[x]).unwrap();
}

#[derive(Clone, Copy, DeviceValue)]
struct Wrapper<T>(T);

#[device_fn]
trait Score {
    fn score(&self) -> u32;
}

#[device_fn]
impl<T: DeviceValue> Score for Wrapper<T> {
    fn score(&self) -> u32 {
        1
    }
}

impl Wrapper<u64> {
    fn score(&self) -> u32 {
        2
    }
}

digest!(OfHiddenInstance, |x| Wrapper(u64::from(x)).score());
digest!(OfOtherInstance, |x| Wrapper(x).score());

#[test]
fn an_unmarked_method_of_one_instance_is_not_taken_for_the_traits() {
    assert_eq!(OfHiddenInstance.lift(0, 0), 2);
    let message = redop::cuda::source(&OfHiddenInstance).unwrap_err().to_string();
    assert!(message.contains("Wrapper<u64>::score` hides it"), "{message}");
    assert_both_give(OfOtherInstance, 0, 1);
}

#[device_fn]
trait Unlike {
    fn contains(&self, x: &u32) -> bool;
    fn fill(&mut self, x: u32);
    fn first(self) -> u32;
}

#[device_fn]
impl Unlike for [u32; 2] {
    fn contains(&self, x: &u32) -> bool {
        self[0] < *x
    }

    fn fill(&mut self, x: u32) {
        self[1] = x;
    }

    fn first(self) -> u32 {
        self[0] + self[1]
    }
}

digest!(OwnMethods, |x| {
    let mut pair = [1, 2];
    pair.fill(x);
    pair.first() + u32::from(pair.contains(&5))
});

#[test]
fn a_users_method_wins_over_a_slices() {
    assert_both_give(OwnMethods, 10, 12);
}

digest!(NoImports, |x| (x.to_f32() + f32::ONE + half::f16::from_f32(4.0).sqrt().to_f32()).convert::<u32>());

#[test]
fn the_scalar_traits_need_no_import() {
    assert_both_give(NoImports, 10, 13);
}

#[derive(Clone, Copy, DeviceValue)]
struct Seed(u32);

#[device_fn]
impl Default for Seed {
    fn default() -> Self {
        Self(7)
    }
}

#[derive(Clone, Copy, Default, DeviceValue)]
struct Offset(u32);

impl Offset {
    #[allow(clippy::should_implement_trait, reason = "it hides the derived one")]
    fn default() -> Self {
        Self(100)
    }
}

digest!(Defaults, |x| x + Seed::default().0 + Offset::default().0 + <Offset as Default>::default().0);

#[test]
fn a_default_is_the_one_that_rustc_chose() {
    assert_both_give(Defaults, 1, 108);
}

digest!(Inferred, |x| <_>::from(x as u8));

#[test]
fn a_path_may_leave_its_type_to_inference() {
    assert_both_give(Inferred, 259, 3);
}

digest!(Inner, |x| x);

impl Inner {
    fn lift(&self, x: u32, _index: u64) -> u32 {
        x + 1
    }
}

digest!(Outer, |x| Inner.lift(x, 0));

#[test]
fn the_law_check_finds_what_lookup_cannot() {
    let violation = Laws::new().check(&Outer, &[4]).unwrap_err();
    assert_eq!(violation.law(), Law::Translation);
    let expected = "Translation does not hold for the arguments (4, 0):\n  `lift` in Rust gives 5\n  `lift` on the GPU gives 4";
    assert_eq!(violation.to_string(), expected);
}
