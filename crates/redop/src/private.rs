//! What macro expansions and redop's other crates name. Nothing here is covered by semver.

pub use crate::closures::{Call, closure, typed_body};
pub use crate::cuda::hardware::Operation;
pub use crate::interpret::Halt;
pub use crate::ir::{Panic, Prim, TableRef, Type, Value};
pub use crate::library::{companions, std_fns};
pub use crate::operator::{FOLD_SIZES, Interpreted, OperatorCode, OperatorInfo};
pub use crate::ops::partial::CarryLayout;
pub use crate::table::table;
pub use crate::then_map::{Map, Mapped, Maps, RowResult, ThenMap};
pub use crate::trace::layout::{Described, tagged_type};
pub use crate::trace::lookup::{Args, Free, Owned, Shared, Unique};
pub use crate::trace::operand::{Memory, Operand};
pub use crate::trace::operators::{Comparable, Operator, kind_names as kinds};
pub use crate::trace::unmarked::LastStep;
pub use crate::trace::{Mode, Run, enums};
pub use crate::value::{for_each_table, holds_table, zero_bytes};

/// An alias, so that rustc does not print this module's name in errors.
pub type Tracer = crate::trace::Tracer;

pub mod lookup {
    pub use crate::trace::lookup::{parameters, split, tie_functions};
}

/// Only the names that an expansion writes, so that a constant's path means what the user meant.
pub mod syntax {
    pub use crate::trace::syntax::{__B, __C, __E, __L, __None, __P, __Some, __U};
}

/// In scope in every sibling. Each name starts with `__` or is anonymous, so that it hides none of the user's.
pub mod scope {
    pub use core::marker::PhantomData as __Slot;

    pub use super::Tracer as __Tracer;

    pub use crate::closures::capture as __capture;
    pub use crate::library::companions::{From as _, Into as _};
    #[cfg(feature = "num-complex")]
    pub use crate::library::complex::ComplexMethods as _;
    pub use crate::library::integers::{CheckedMethods as _, FallibleConversions as _};
    pub use crate::library::iterators::{
        Adaptors as _, BorrowingAdaptors as _, Clones as _, Consumers as _, IntoIterators as _, Lengths as _,
        Steps as _,
    };
    pub use crate::library::option::{
        BoolMethods as _, BorrowedOptionMethods as _, NestedOptionMethods as _, OptionIterators as _,
        OptionMethods as _, PairOptionMethods as _, ResultMethods as _,
    };
    pub use crate::library::order::{
        OrdMethods as _, OrderingMethods as _, PartialOrdMethods as _, RangeMethods as _,
    };
    pub use crate::library::scalars::{
        BitFunctions as _, BitMethods as _, ByteFunctions as _, ByteMethods as _,
        CallToF32BeforeClassifyingAnFp8 as _, FloatMethods as _, IntMethods as _, ScalarFunctions as _,
        ScalarMethods as _, SignedMethods as _, TotalOrder as _, UnsignedMethods as _,
        UseConvertForACorrectlyRoundedResult as _, WideFloatMethods as _,
    };
    pub use crate::library::slices::{
        ArrayMethods as _, MutableSliceIterators as _, SliceIterators as _, SliceMethods as _,
        SliceReads as _, SliceWrites as _,
    };
    pub use crate::trace::lookup::Args::{Run as __Run, Trace as __Trace};
    pub use crate::trace::lookup::{
        FoundFirst as _, Loose as _, any as __any, lookup as __lookup, tie as __tie, tie_path as __tie_path,
    };
    pub use crate::trace::operators::{
        indexable as __indexable, iterable as __iterable, kind_names as __kinds,
    };
    pub use crate::trace::receivers::{Receiver as __Receiver, Sampled as _, Unsampled as _};
    pub use crate::trace::syntax::Function as __Function;
    pub use crate::trace::unmarked::{
        HeapCall as __HeapCall, LastStep as __LastStep,
        MarkTheImplBlockWithDeviceFn as __MarkTheImplBlockWithDeviceFn, Unknown as __Unknown,
    };
    pub use crate::trace::{Pinned as __Pinned, see as __see};

    pub type __Callee = crate::trace::unmarked::UnmarkedFunction;
}

/// In scope in the user's own code, which can use these traits without importing them.
pub mod scalar_traits {
    pub use crate::{Float as _, Int as _, Scalar as _};
}

pub mod guards {
    pub use crate::library::guards::{
        ConvertIsNotImportedHere as _, FloatIsNotImportedHere as _, ScalarIsNotImportedHere as _,
    };
}

/// Its two arguments must be the same function. The name is what rustc prints when they are not.
#[inline(always)]
pub fn inherent_method_must_not_share_this_name<F>(_: F, _: F) {}

/// What an expansion takes a local variable for, to see whether a `use` hides it.
pub struct ALocalVariableThatNoImportHides;
