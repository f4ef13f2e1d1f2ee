//! The kernel argument that says where a map finds each element: `Walk` in `walk.cuh`.

use super::arguments::{Destination, Divisor};
use crate::array::{InputPart, OutputPart};
use crate::call::{Walk, Walked};
use crate::driver::Parameters;
use crate::plan::{Gait, MapKernel};

/// Adds it as the next parameter, for these arrays. `results` is the address of any that an earlier step kept.
pub fn push_walk(
    parameters: &mut Parameters,
    (walk, lead): (&Walk, &Walked),
    (inputs, results, mapped): (&[InputPart], u64, &[OutputPart]),
) {
    parameters.push(&walk.count());
    let read = inputs.iter().map(InputPart::gpu_address).chain([results]).map(|data| (data, 0));
    let written =
        mapped.iter().map(|part| (part.gpu_address(), part.stride as i64 * i64::from(part.piece.bytes)));
    for (data, stride) in read.chain(written).chain([(lead.misalignment, 0)]) {
        parameters.extend(&[Destination { data, stride }]);
    }
    for (axis, &size) in walk.sizes.iter().enumerate() {
        parameters.extend(&[Divisor::new(size)]);
        for array in walk.arrays().chain([lead]) {
            // What counts steps by its values.
            parameters.extend(&[array.strides[axis] * array.bytes.max(1) as i64]);
        }
    }
}

/// C++ that checks that layout, for three arrays and two axes.
pub fn assertions() -> String {
    let bytes = size_of::<(u64, [Destination; 3], [(Divisor, [i64; 3]); 2])>();
    format!("static_assert(sizeof(WalkOver<3, 2>) == {bytes});\n")
}

impl MapKernel {
    /// Its declarations in `struct Config`. A kernel that does not map has none.
    pub(super) fn config(&self) -> Vec<String> {
        let Self { arrays, rank, inner_rank, pack, unroll, crosses_runs, in_clusters, .. } = *self;
        if arrays == 0 {
            return Vec::new();
        }
        let gait = |&Gait { loads, bytes, moves, is_flat, is_staged, is_mirrored }: &Gait| {
            format!("    {{Loads::{loads:?}, {bytes}, {moves:#b}, {is_flat}, {is_staged}, {is_mirrored}}},")
        };
        let mut lines = vec![
            format!("using Index = {};", if self.is_huge { "u64" } else { "u32" }),
            format!(
                "static constexpr u32 rank = {rank}, inner_rank = {inner_rank}, map_pack = {pack}, map_unroll = {unroll};"
            ),
            format!("static constexpr bool crosses_runs = {crosses_runs}, in_clusters = {in_clusters};"),
            "static constexpr Gait gaits[] = {".into(),
        ];
        lines.extend(self.gaits[..arrays].iter().map(gait).chain(["};".into()]));
        lines
    }
}
