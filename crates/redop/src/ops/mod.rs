//! The built-in operators, and the adaptors that compose operators inside one kernel.
//!
//! All are written with the public macros. A tuple of up to 8 operators is itself an operator that reads the
//! input once. `docs/operators.md` has each one's numerical guarantees.

mod adaptors;
mod arg;
#[cfg(feature = "num-complex")]
mod complex;
mod extremes;
mod log_sum_exp;
mod logic;
mod mapping;
mod mean;
mod moments;
mod norm;
pub(crate) mod partial;
mod product;
mod squares;
mod sums;
mod top_k;
mod tuples;
mod variance;

pub use adaptors::{Cast, Each, NonEmpty, ReductionExt, SkipNan};
pub use arg::{ArgMax, ArgMin, Indexed};
pub use extremes::{AbsMax, Max, Min};
pub use log_sum_exp::LogSumExp;
pub use logic::{All, Any, BitAnd, BitOr, BitXor, Count, CountNonZero};
pub use mapping::{FilterInput, MapInput, MapOutput};
pub use mean::Mean;
pub use norm::Norm2;
pub use partial::{Merge, Partial, PartialResult};
pub use product::Product;
pub use sums::{Dot, ScaledSum, Sum};
pub use top_k::TopK;
pub use variance::{StdDev, Variance};

mod opaque {
    /// A built-in operator's accumulator, which callers cannot see into so that it can change.
    #[derive(Clone, Copy, Debug, crate::DeviceValue)]
    pub struct Opaque<T>(pub(super) T);
}
use opaque::Opaque;
