//! A stream's latest plans. Programs repeat their calls, and planning costs half as much as a launch.

use std::any::TypeId;
use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::array::OutputPart;
use crate::call::{Call, Form, GroupRequest, Operands, Order, ScanRequest};
use crate::error::Error;
use crate::plan::Scale;

/// Few enough to search one by one.
const KEPT: usize = 32;

/// What a plan depends on besides the form of the arrays.
#[derive(PartialEq)]
struct Request {
    operator: TypeId,
    order: Order,
    /// With the operator's type and the form, these three tell the kind of call.
    reduced_axes: u32,
    scan: Option<ScanRequest>,
    grouped: Option<GroupRequest>,
    scale: Scale,
}

pub struct Recent<Plan>(Mutex<VecDeque<(Request, Form, Arc<Plan>)>>);

impl<Plan> Default for Recent<Plan> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Plan> Recent<Plan> {
    /// No lock is held while `make` runs, since it may compile.
    pub fn get(
        &self,
        call: &Call,
        outputs: &[OutputPart],
        scale: Scale,
        make: impl FnOnce() -> Result<Plan, Error>,
    ) -> Result<Arc<Plan>, Error> {
        let (reduced_axes, scan) = (call.kind.reduced_axes(), call.scan());
        let grouped = call.grouped().map(|grouped| grouped.request);
        let request =
            Request { operator: call.operator.id, order: call.order, reduced_axes, scan, grouped, scale };
        let operands = Operands::of(call, outputs);
        for (known, form, plan) in self.0.lock().iter() {
            if *known == request && form.difference(operands).is_none() {
                return Ok(plan.clone());
            }
        }
        let plan = Arc::new(make()?);
        let mut plans = self.0.lock();
        plans.truncate(KEPT - 1);
        plans.push_front((request, Form::of(call, outputs), plan.clone()));
        Ok(plan)
    }
}

#[cfg(test)]
mod tests {
    use redop::__private::OperatorInfo;
    use redop::ops::{Max, Sum};

    use super::*;
    use crate::array::{Buffer, input_parts, output_parts};
    use crate::call::Over;

    #[test]
    fn only_calls_that_plan_alike_share_a_plan() {
        let recent = Recent::default();
        let (input, mut output) = (Buffer::on_host(vec![0f32; 99]), Buffer::on_host(vec![0f32; 4]));
        let (sum, max) = (OperatorInfo::of::<f32, Sum>(), OperatorInfo::of::<f32, Max>());
        let mut made = 0;
        let mut plan = |operator, order, start, stride, axis| {
            let (view, mut output) = (input.strided(start, &[4, 4], &[stride, 1]).unwrap(), &mut output);
            let (inputs, axes) = (input_parts(&view), [axis]);
            let call = Call::new(operator, order, &inputs, Over::Axes(&axes)).unwrap();
            let make = || {
                made += 1;
                Ok(made)
            };
            *recent.get(&call, &output_parts(&mut output), Scale::Full, make).unwrap()
        };
        for start in [0, 4] {
            let plans = [
                plan(&sum, Order::Fastest, start, 4, 0),
                plan(&max, Order::Fastest, start, 4, 0),
                plan(&sum, Order::Pairwise, start, 4, 0),
                plan(&sum, Order::Fastest, start + 1, 4, 0),
                plan(&sum, Order::Fastest, start, 5, 0),
                plan(&sum, Order::Fastest, start, 4, 1),
            ];
            assert_eq!(plans, [1, 2, 3, 4, 5, 6]);
        }
        for other in 0..KEPT {
            plan(&max, Order::Pairwise, other % 4, other as isize / 4, 0);
        }
        assert_eq!(plan(&sum, Order::Fastest, 0, 4, 1), 7 + KEPT);
    }
}
