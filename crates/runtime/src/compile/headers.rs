//! The runtime's C++ headers, which NVRTC is given in memory.

use std::sync::LazyLock;

use super::{arguments, groups, scan, walk, work};

/// Every generated kernel includes this, which checks that C++ lays out its arguments as Rust does.
pub const LAYOUTS: &str = "redop/layouts.cuh";

macro_rules! headers {
    ($($name:literal)*) => {
        &[$((concat!("redop/", $name, ".cuh"), include_str!(concat!("../../kernels/redop/", $name, ".cuh")))),*]
    };
}

const FILES: &[(&str, &str)] = headers!(
    "faults" "operator" "warp" "block" "tile" "device" "grid" "problem" "work" "load" "row" "store" "thread" "span"
    "by_lanes" "by_blocks" "segments" "piece_queue" "block_segments" "short_segments" "long_segments"
    "tile_box" "staged_tile" "by_tiles" "large_values" "walk" "walked_packs" "map" "map_transposed" "staged_rows" "then_map"
    "subtrees" "prefixes" "scan_image" "scan_chunks" "look_back" "scan_tile" "scan_rows" "scan_cuts" "scan_segments"
    "group_work" "elements" "labels" "group_tables" "partition" "segments_along" "bitonic" "select"
);

/// Their names and texts.
pub fn headers<'a>() -> impl Iterator<Item = (&'a str, &'a str)> {
    static LAYOUTS_TEXT: LazyLock<String> = LazyLock::new(|| {
        let includes = ["faults", "group_work", "problem", "work"]
            .map(|name| format!("#include \"redop/{name}.cuh\"\n"));
        format!(
            "#pragma once\n{}namespace redop {{\n{}{}{}{}{}}}\n",
            includes.concat(),
            arguments::assertions(),
            work::assertions(),
            walk::assertions(),
            scan::assertions(),
            groups::assertions()
        )
    });
    FILES.iter().copied().chain([(LAYOUTS, LAYOUTS_TEXT.as_str())])
}
