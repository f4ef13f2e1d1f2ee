//! What macro expansions and redop's other crates name. Nothing here is covered by semver.

pub use crate::cuda::hardware::Operation;
pub use crate::ir::{Panic, Prim, Type, Value};
pub use crate::operator::{FOLD_SIZES, OperatorCode, OperatorInfo};
pub use crate::trace::operators::{Comparable, Operator, kinds};
pub use crate::trace::{Mode, Run, Tracer, companions, enums, std_fns};

/// Only the names that an expansion writes, so that a constant's path means what the user meant.
pub mod syntax {
    pub use crate::trace::syntax::{__B, __E, __L, __None, __P, __S, __Some, __U};
}

/// In scope in every sibling. Each name starts with `__` or is anonymous, so that it hides none of the user's.
pub mod scope {
    pub use core::marker::PhantomData as __Slot;

    #[cfg(feature = "num-complex")]
    pub use crate::complex::ComplexMethods as _;
    pub use crate::trace::companions::{Default as _, From as _, Into as _};
    pub use crate::trace::methods::{
        ArrayGuard as _, ArrayMethods as _, BitGuard as _, BitMethods as _,
        CallToF32BeforeClassifyingAnFp8 as _, Conversions as _, FloatFunctions as _, FloatGuard as _,
        FloatMethods as _, IntGuard as _, IntMethods as _, OrdMethods as _, ScalarGuard as _,
        ScalarMethods as _, SignedGuard as _, SignedMethods as _, UnsignedGuard as _, UnsignedMethods as _,
        UseConvertForACorrectlyRoundedResult as _, WideFloatGuard as _, WideFloatMethods as _,
    };
    pub use crate::trace::operators::kinds as __kinds;
    pub use crate::trace::samples::{Loose as _, tie as __tie};
    pub use crate::trace::std_fns::Unmarked as __Callee;
    pub use crate::trace::syntax::Function as __Function;
    pub use crate::trace::{pin as __pin, see as __see};
    // With these in scope, a user's trait method of the same name is ambiguous and not mistaken for ours.
    pub use crate::{Float as _, Int as _, Scalar as _};
}

/// Its two arguments must be the same function. The name is what rustc prints when they are not.
#[inline(always)]
pub fn inherent_method_must_not_share_this_name<F>(_: F, _: F) {}
