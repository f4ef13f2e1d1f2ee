//! The templates in `kernels/` that a plan's steps instantiate.

use redop::__private::{FOLD_SIZES, OperatorInfo};

use super::key::{Instance, KernelKey, Template};
use super::source::KernelSource;
use crate::array::{InputPart, InputParts, Layout, Memory, OutputPart, OutputParts, split_outputs};
use crate::call::{Call, Grouping, Operands};
use crate::error::Error;
use crate::plan::{GroupKernel, Plan, Specialisation, Step, Strategy};

impl Step {
    /// Calls `with` on the arrays that this step reads and writes: the call's own, or in place of either the partial
    /// results in `workspace`.
    pub fn with_arrays<'a, R>(
        &self,
        operands: Operands<'a>,
        workspace: Memory<'a>,
        acc_bytes: usize,
        with: impl FnOnce(&[InputPart], &[OutputPart]) -> R,
    ) -> R {
        let bytes = acc_bytes.max(1);
        let read: InputParts;
        let inputs = if self.kernel.merges {
            &[InputPart { memory: workspace, layout: Layout::flat(0, 0), offset: 0, bytes }]
        } else if self.unread_inputs == 0 {
            operands.inputs
        } else {
            let numbered = operands.inputs.iter().enumerate();
            read = numbered
                .filter(|(at, _)| self.unread_inputs >> at & 1 == 0)
                .map(|(_, input)| input.clone())
                .collect();
            &read[..]
        };
        let (results, _) = split_outputs(operands.outputs);
        match self.kept_results {
            _ if self.work.walk().is_some() => with(inputs, operands.outputs),
            _ if !self.kernel.finishes => with(inputs, &[OutputPart::dense(workspace, 0, 0, bytes)]),
            Some(kept) => {
                let kept = OutputPart::dense(workspace, kept.start as usize, 0, kept.bytes as usize);
                with(inputs, &results.iter().copied().chain([kept]).collect::<OutputParts>())
            }
            None => with(inputs, results),
        }
    }

    fn key(&self, call: &Call, outputs: &[OutputPart]) -> KernelKey<Specialisation> {
        self.with_arrays(
            Operands::of(call, outputs),
            Memory::NOWHERE,
            call.operator.acc_size,
            |inputs, outputs| KernelKey::new(call.operator, inputs, outputs, self.kernel),
        )
    }
}

impl Plan {
    /// The key of each step's kernel, and the operator that is in them all.
    pub(crate) fn keys(
        &self,
        call: &Call,
        outputs: &[OutputPart],
    ) -> (Vec<KernelKey<Specialisation>>, OperatorInfo) {
        let of = |call: &Call, outputs: &[OutputPart]| {
            (self.steps.iter().map(|step| step.key(call, outputs)).collect(), *call.operator)
        };
        match &self.places {
            Some(places) => places.with_call(call, |call| of(call, &places.outputs(outputs))),
            None => of(call, outputs),
        }
    }

    pub(crate) fn sources(&self, call: &Call, outputs: &[OutputPart]) -> Result<Vec<KernelSource>, Error> {
        let (keys, operator) = self.keys(call, outputs);
        keys.iter().map(|key| key.source(&operator)).collect()
    }
}

impl Template for Specialisation {
    fn instance(&self) -> Instance {
        let (header, function, work, has_offsets) = match self.strategy {
            Strategy::ShortRows => ("by_lanes", "reduce_short_rows", "ShortRowsWork", false),
            Strategy::ByLanes => ("by_lanes", "reduce_by_lanes", "LanesWork", false),
            Strategy::ByBlocks => ("by_blocks", "reduce_by_blocks", "BlocksWork", false),
            Strategy::ShortTiles => ("by_tiles", "reduce_short_tiles", "TilesWork", false),
            Strategy::LongTiles => ("by_tiles", "reduce_long_tiles", "TilesWork", false),
            Strategy::LineTiles => ("by_tiles", "reduce_line_tiles", "TilesWork", false),
            Strategy::LargeRows => ("large_values", "reduce_large_rows", "LargeWork", false),
            Strategy::LargeSegments => ("large_values", "reduce_large_segments", "LargeWork", true),
            Strategy::FewSegments => ("block_segments", "reduce_few_segments", "BlocksWork", true),
            Strategy::BlockSegments => ("block_segments", "reduce_block_segments", "SegmentsWork", true),
            Strategy::ShortSegments => ("short_segments", "reduce_short_segments", "SegmentsWork", true),
            Strategy::LongSegments => ("long_segments", "reduce_long_segments", "SegmentsWork", true),
            Strategy::ThenMapShortRows => ("then_map", "reduce_then_map_short_rows", "MapWork", false),
            Strategy::ThenMapLongRows => ("then_map", "reduce_then_map_long_rows", "MapWork", false),
            Strategy::Map => ("map", "just_map", "MapWork", false),
            Strategy::MapDown => ("map", "just_map_down", "MapWork", false),
            Strategy::MapTransposed => ("map_transposed", "just_map_transposed", "MapWork", false),
            Strategy::ScanRows => ("scan_rows", "scan_rows", "ScanWork", false),
            Strategy::ScanSegments => ("scan_segments", "scan_segments", "ScanWork", true),
            Strategy::LabelElements => ("labels", "label_elements", "LabelsWork", false),
            Strategy::ReduceInTables => ("group_tables", "reduce_in_tables", "TablesWork", false),
            Strategy::Partition => ("partition", "partition", "PartitionWork", false),
            Strategy::ReduceSegmentsAlong => ("segments_along", "reduce_segments_along", "AlongWork", true),
            Strategy::MergeSegmentsAlong => ("segments_along", "merge_segments_along", "AlongWork", true),
            Strategy::ReduceLargeAlong => ("segments_along", "reduce_large_along", "LargeAlongWork", true),
            Strategy::SelectInShortRows => ("select", "select_in_short_rows", "SelectWork", false),
            Strategy::SelectInLongRows => ("select", "select_in_long_rows", "SelectWork", false),
        };
        let mut parameters = vec![format!("const __grid_constant__ {work} work")];
        let side = match () {
            _ if self.strategy.scans() => Some(("const u8*", "side")),
            _ if matches!(self.group, GroupKernel::Select { is_top_k: false, .. }) => {
                Some(("const u32*", "ranks"))
            }
            _ => has_offsets.then_some(("const u64*", "offsets")),
        };
        let sides = side.into_iter().chain(self.group.gathers().then_some(("const u32*", "order")));
        parameters.extend(sides.clone().map(|(ty, name)| format!("{ty} {name}")));
        let op = if self.merges { "Merging<Op>{op}" } else { "op" };
        let maps = self.map.arrays > 0;
        let last = sides.map(|(_, name)| name).chain(maps.then_some("walk"));
        let last: String = last.map(|name| format!(", {name}")).collect();
        Instance {
            name: function.into(),
            headers: &[],
            includes: vec![format!("redop/{header}.cuh")],
            sink: None,
            checks_input: has_offsets
                || matches!(self.strategy, Strategy::LabelElements | Strategy::ReduceInTables),
            fold_sizes: FOLD_SIZES.into_iter().filter(|&size| self.folds(size as u32)).collect(),
            config: self.config(),
            max_threads: self.max_threads,
            min_blocks: self.min_blocks,
            small_parameters: parameters,
            parameters: maps
                .then(|| "const __grid_constant__ Walk<Config> walk".into())
                .into_iter()
                .collect(),
            body: vec![format!("{function}<Config>({op}, problem, work{last});")],
        }
    }
}

impl Specialisation {
    fn config(&self) -> Vec<String> {
        let Self { grouping, loads, pack, unroll, columns, length, depth, max_threads, .. } = self;
        let Self { has_runs, in_one_line, in_step, finishes, .. } = self;
        let mut constants = vec![
            format!("Grouping grouping = Grouping::{grouping:?}"),
            format!("Loads loads = Loads::{loads:?}"),
            format!("u32 pack = {pack}, unroll = {unroll}, columns = {columns}, length = {length}"),
            format!("u32 depth = {depth}, max_threads = {max_threads}"),
            format!("bool has_runs = {has_runs}, in_one_line = {in_one_line}"),
            format!("bool in_step = {in_step}, finishes = {finishes}"),
        ];
        if matches!(self.strategy, Strategy::ShortTiles | Strategy::LongTiles | Strategy::LineTiles) {
            let tile = self.tile;
            constants.push(format!("Spacing spacing = Spacing::{:?}", tile.spacing));
            constants.push(format!("bool has_short_tiles = {}", self.strategy == Strategy::ShortTiles));
            constants.push(format!("u32 kept_rank = {}", tile.kept_rank));
            constants.push(format!("bool wraps = {}, swizzles = {}", tile.wraps, tile.swizzles));
        }
        let constants = constants.iter().map(|constant| format!("static constexpr {constant};"));
        let of_scan = self.strategy.scans().then(|| self.scan.config());
        constants
            .chain(self.map.config())
            .chain(of_scan.into_iter().flatten())
            .chain(self.group.config())
            .collect()
    }

    /// Whether the kernel gives packs of this size to the operator's own `fold`.
    fn folds(&self, size: u32) -> bool {
        let takes_packs = match self.group {
            GroupKernel::Along { reads_positions, .. } => !reads_positions,
            GroupKernel::Plain => {
                !matches!(self.strategy, Strategy::LabelElements | Strategy::MergeSegmentsAlong)
            }
            other => other == GroupKernel::Separate,
        };
        if self.merges || self.strategy.only_maps() || self.grouping == Grouping::Pairwise || !takes_packs {
            return false;
        }
        let takes_ends_singly = self.grouping == Grouping::Any && self.strategy.is_by_blocks();
        match self.length {
            _ if self.strategy.scans() => size == self.pack,
            0 if matches!(self.strategy, Strategy::LargeRows | Strategy::LargeSegments) => {
                size == 1 || size == self.pack
            }
            0 if takes_ends_singly => size == self.pack,
            0 => size <= self.pack,
            // A partial pack goes in as one full pack for each set bit of its length.
            fixed => size == self.pack || fixed & size != 0,
        }
    }
}
