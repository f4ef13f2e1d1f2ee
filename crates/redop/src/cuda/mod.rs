//! The CUDA C++ that an operator becomes. Nothing here needs CUDA or a GPU.

mod context;
mod enums;
mod expr;
mod function;
#[allow(missing_docs)]
pub(crate) mod hardware;
pub(crate) mod module;
mod names;
mod packs;
mod types;

use crate::operator::OperatorInfo;
use crate::{DeviceValue, Reduction, TranslateError};

/// The headers that emitted source relies on, as pairs of include name and text. It needs the first, which
/// includes the others.
pub const HEADERS: &[(&str, &str)] = &[
    ("redop/rust.cuh", include_str!("../../include/redop/rust.cuh")),
    ("redop/core.cuh", include_str!("../../include/redop/core.cuh")),
    ("redop/platform.cuh", include_str!("../../include/redop/platform.cuh")),
    ("redop/integer.cuh", include_str!("../../include/redop/integer.cuh")),
    ("redop/convert.cuh", include_str!("../../include/redop/convert.cuh")),
    ("redop/float.cuh", include_str!("../../include/redop/float.cuh")),
    ("redop/slice.cuh", include_str!("../../include/redop/slice.cuh")),
    ("redop/math.cuh", include_str!("../../include/redop/math.cuh")),
];

/// Returns the CUDA source of `op` on elements of type `T`, to read or to snapshot. An overridden `fold` is shown for
/// a pack of 4. The text may change in any release.
///
/// It fails if the operator, or a function that it calls, has no translation. The [`TranslateError`] names that
/// function. A first call on a GPU would fail in the same way.
///
/// ```
/// let source = redop::cuda::source::<f32, _>(&redop::ops::Sum)?;
/// assert!(source.contains("return a + b;"));
/// # Ok::<(), redop::TranslateError>(())
/// ```
pub fn source<T: DeviceValue, Op: Reduction<T>>(op: &Op) -> Result<String, TranslateError> {
    let _ = op;
    let code = OperatorInfo::of::<T, Op>().translate("op", &[4])?;
    Ok(format!("#include \"{}\"\n\n{}", HEADERS[0].0, code.source))
}
