//! From a call to its steps.

use super::columns::are_columns;
use super::planner::Planner;
use super::steps::{Plan, Stack, Step, Strategy};
use super::tuning::{CPU_TABLE_BYTES, Scale, Tuning};
use crate::array::{OutputPart, split_outputs};
use crate::call::{Call, Grouping, Kind, Places, Shape};
use crate::driver::Target;

impl Plan {
    /// With no target, it is the CPU's plan.
    pub(crate) fn new(call: &Call, outputs: &[OutputPart], target: Option<&Target>, scale: Scale) -> Self {
        let _span = tracing::trace_span!("plan", operator = call.operator.type_name).entered();
        let length = if call.output_count == 0 { 0 } else { call.length };
        let mut plan = Self { rows: call.output_count, length, steps: Vec::new(), places: None, stack: None };
        if let Some(target) = target.filter(|_| !call.is_idle()) {
            let tuning = Tuning::of(target.architecture, scale);
            let of_call = |call: &Call| {
                let planner = Planner::new(call, target, &tuning);
                let over_axes = |call: &Call| planner.over_axes(call.fastest_shape());
                let steps = match call.kind {
                    Kind::Axes { .. } => over_axes(call),
                    Kind::Segments { .. } => planner.segments(&call.fastest_shape(), call.output_count),
                    Kind::Map { .. } => planner.with_map(call, split_outputs(outputs).1, over_axes),
                    Kind::Scan { request, .. } => planner.scan(call, request, outputs),
                    Kind::Grouped { grouped, .. } => planner.grouped(call, grouped),
                };
                (steps, planner.stack(call))
            };
            plan.places = Places::of(call, outputs);
            (plan.steps, plan.stack) =
                plan.places.map_or_else(|| of_call(call), |places| places.with_call(call, of_call));
        }
        tracing::trace!(%plan);
        plan
    }

    /// Whether a call with so many groups can keep them in tables. If not, its elements must be sorted.
    pub(crate) fn fits_in_tables(call: &Call, groups: u32, target: Option<&Target>, scale: Scale) -> bool {
        let Some(target) = target else {
            let bytes = groups as usize * (call.operator.acc_size + size_of::<u64>());
            return call.grouping() != Grouping::Pairwise && bytes <= CPU_TABLE_BYTES;
        };
        Planner::new(call, target, &Tuning::of(target.architecture, scale))
            .tables(&call.shape(), groups)
            .is_some()
    }
}

impl Planner<'_> {
    fn over_axes(self, shape: Shape) -> Vec<Step> {
        let (tuning, rows) = (self.tuning, shape.rows());
        if self.largest_value() > tuning.large_value_bytes {
            return vec![self.large_values(Strategy::LargeRows, shape, rows)];
        }
        let is_at_most =
            |bytes: Option<u64>| bytes.is_some_and(|most| rows * shape.length() <= most / shape.item_bytes());
        let planner = Planner { is_small: is_at_most(tuning.small_input_bytes), ..self };
        let direct =
            if are_columns(&shape) { planner.columns(shape.clone()) } else { planner.rows(shape.clone(), 1) };
        let wants_tiles = !is_at_most(tuning.untiled_input_bytes) && self.is_awkward(&shape, &direct.kernel);
        let first = wants_tiles.then(|| planner.by_tiles(&shape)).flatten().unwrap_or(direct);
        if first.kernel.finishes {
            return vec![first];
        }
        let partials = Shape::interleaved(rows, first.work.partial_results(), self.acc_bytes());
        vec![first, Planner { merges: true, is_small: true, ..self }.rows(partials, 1)]
    }

    fn stack(&self, call: &Call) -> Option<Stack> {
        let (value_bytes, values) = match call.kind {
            Kind::Scan { .. } => (self.largest_scanned_value(), self.tuning.scan.values_in_a_frame),
            _ => (self.largest_value(), self.tuning.values_in_a_frame),
        };
        let threads = self.multiprocessors * self.tuning.max_resident_threads;
        (value_bytes > self.tuning.large_value_bytes)
            .then_some(Stack { value_bytes, reserved_bytes: values * value_bytes * threads })
    }
}
