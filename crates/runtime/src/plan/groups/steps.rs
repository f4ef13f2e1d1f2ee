//! From a request to its steps.

use super::work::GroupKernel;
use crate::call::{Call, GroupRequest, Grouped};
use crate::plan::planner::Planner;
use crate::plan::steps::Step;

impl Planner<'_> {
    pub(in crate::plan) fn grouped(&self, call: &Call, grouped: Grouped) -> Vec<Step> {
        let shape = call.shape();
        match grouped.request {
            GroupRequest::Tables { groups, .. } => self.in_tables(shape, groups),
            GroupRequest::Labels { groups } => vec![self.labelling(shape, groups)],
            GroupRequest::Partition { kept } => self.partition(shape, kept),
            GroupRequest::Segments { gathers: false, .. } if shape.rows() == 1 => {
                self.segments(&shape, call.output_count)
            }
            GroupRequest::Segments { gathers, .. } => self.along(shape, call.segment_places(), gathers),
            GroupRequest::Separate => {
                let mut steps = self.segments(&shape, call.output_count);
                steps.iter_mut().for_each(|step| step.kernel.group = GroupKernel::Separate);
                steps
            }
            GroupRequest::Select { key_bits, selection } => self.select(shape, key_bits, selection),
        }
    }
}
