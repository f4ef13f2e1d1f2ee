//! The CUDA source of a kernel: the operator, and one instantiation of a template.

use std::any::TypeId;
use std::fmt;
use std::sync::LazyLock;

use arrayvec::ArrayVec;
use parking_lot::Mutex;
use redop::__private::{FOLD_SIZES, OperatorInfo};
use rustc_hash::FxHashMap;

use crate::Error;
use crate::call::Call;
use crate::input::{InputPart, MAX_INPUTS};
use crate::inspect::KernelSource;
use crate::output::{MAX_OUTPUTS, Piece};
use crate::plan::{Grouping, Kernel, Strategy};

macro_rules! headers {
    ($($name:literal)*) => { &[$((concat!("redop/", $name), include_str!(concat!("../kernels/redop/", $name)))),*] };
}

pub const HEADERS: &[(&str, &str)] = headers!(
    "operator.cuh" "warp.cuh" "block.cuh" "tile.cuh" "device.cuh" "grid.cuh" "problem.cuh" "load.cuh" "row.cuh"
    "store.cuh" "thread.cuh" "span.cuh" "by_lanes.cuh" "by_blocks.cuh" "segments.cuh"
);

/// Everything that a kernel's source depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct KernelKey {
    operator: TypeId,
    pub kernel: Kernel,
    arrays: Arrays,
}

/// How a kernel's elements and results are split among arrays.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Arrays {
    /// Each input's offset within an element, and its size.
    inputs: ArrayVec<(u32, u32), MAX_INPUTS>,
    outputs: ArrayVec<Piece, MAX_OUTPUTS>,
}

impl Arrays {
    pub fn new(inputs: &[InputPart], outputs: impl IntoIterator<Item = Piece>) -> Self {
        let inputs = inputs.iter().map(|part| (part.offset as u32, part.bytes as u32)).collect();
        Self { inputs, outputs: outputs.into_iter().collect() }
    }
}

/// The first two members of a `Config`.
impl fmt::Display for Arrays {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let inputs = self.inputs.iter().map(|(offset, bytes)| format!("InputPart<{offset}, {bytes}>"));
        let outputs = self.outputs.iter().map(|&Piece { offset, bytes, count, pitch, sum }| {
            let sum = sum.map_or("void".into(), |prim| format!("{prim:?}").to_lowercase());
            format!("OutputPart<{offset}, {bytes}, {}, {pitch}, {sum}>", if bytes == 0 { 0 } else { count })
        });
        let (inputs, outputs) =
            (inputs.collect::<Vec<_>>().join(", "), outputs.collect::<Vec<_>>().join(", "));
        write!(formatter, "using Inputs = List<{inputs}>;\n  using Outputs = List<{outputs}>;")
    }
}

/// A kernel's name: its template's, and the first words of the operator's.
pub fn entry_name(template: &str, operator: &OperatorInfo) -> String {
    let name = operator.name();
    let words = name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    [template].into_iter().chain(words.take(8)).collect::<Vec<_>>().join("_")
}

impl KernelKey {
    pub fn new(call: &Call, kernel: Kernel, outputs: impl Iterator<Item = Piece>) -> Self {
        let partial = Piece::whole(call.operator.acc_size.max(1));
        let mut arrays = Arrays::new(call.inputs, outputs);
        if kernel.merges {
            arrays.inputs = [(0, partial.bytes)].into_iter().collect();
        }
        if !kernel.finishes {
            arrays.outputs = [partial].into_iter().collect();
        }
        Self { operator: call.operator.id, kernel, arrays }
    }

    /// The source, and whether the kernel can panic.
    pub fn source(&self, operator: &OperatorInfo) -> Result<(KernelSource, bool), Error> {
        let Kernel {
            grouping,
            loads,
            pack,
            unroll,
            columns,
            length,
            has_runs,
            finishes,
            depth,
            max_threads,
            min_blocks,
            in_one_line,
            in_step,
            ..
        } = self.kernel;
        let (header, function) = match self.kernel.strategy {
            Strategy::ShortRows => ("by_lanes", "reduce_short_rows"),
            Strategy::ByLanes => ("by_lanes", "reduce_by_lanes"),
            Strategy::ByBlocks => ("by_blocks", "reduce_by_blocks"),
            Strategy::FewSegments => ("segments", "reduce_few_segments"),
            Strategy::BlockSegments => ("segments", "reduce_block_segments"),
            Strategy::ShortSegments => ("segments", "reduce_short_segments"),
            Strategy::LongSegments => ("segments", "reduce_long_segments"),
        };
        let code = operator.translate("op", &self.fold_sizes())?;
        let (entry, arrays) = (entry_name(function, operator), &self.arrays);
        let reduced = if self.kernel.merges { "Merging<Op>{op}" } else { "op" };
        let text = format!(
            r#"#include "redop/{header}.cuh"

{}
namespace redop {{

using Op = Operator<op::Code>;

struct Config {{
  {arrays}
  static constexpr Grouping grouping = Grouping::{grouping:?};
  static constexpr Loads loads = Loads::{loads:?};
  static constexpr u32 pack = {pack}, unroll = {unroll}, columns = {columns}, length = {length};
  static constexpr u32 depth = {depth}, max_threads = {max_threads};
  static constexpr bool has_runs = {has_runs}, in_one_line = {in_one_line};
  static constexpr bool in_step = {in_step}, finishes = {finishes};
}};

extern "C" __global__ void __launch_bounds__({max_threads}, {min_blocks})
    {entry}(const __grid_constant__ Op op, const __grid_constant__ ProblemOf<Config> problem) {{
  {function}<Config>({reduced}, problem);
}}

}}  // namespace redop
"#,
            code.source
        );
        Ok((KernelSource { name: entry, text, headers: &[], is_users: false }, code.can_panic))
    }

    /// The packs that the kernel gives to the operator's own `fold`.
    fn fold_sizes(&self) -> Vec<usize> {
        let Kernel { strategy, grouping, pack, length, merges, .. } = self.kernel;
        let only_full = grouping == Grouping::Any && strategy.is_by_blocks();
        let is_used = |size: u32| match length {
            _ if merges || grouping == Grouping::Pairwise => false,
            0 if only_full => size == pack,
            0 => size <= pack,
            fixed => size == pack || fixed & size != 0,
        };
        FOLD_SIZES.into_iter().filter(|&size| is_used(size as u32)).collect()
    }
}

/// [`OperatorInfo::reads_indices`], remembered. An operator with no translation is taken to read them.
pub fn reads_indices(operator: &OperatorInfo) -> bool {
    static KNOWN: LazyLock<Mutex<FxHashMap<TypeId, bool>>> = LazyLock::new(Mutex::default);
    *KNOWN.lock().entry(operator.id).or_insert_with(|| operator.reads_indices().unwrap_or(true))
}
