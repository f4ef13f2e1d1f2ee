//! Runs a call on rayon's threads. Every row is cut along the pairwise tree, so results do not depend on the number
//! of threads, and no chain of additions is longer than one leaf's.

use rayon::prelude::*;

use super::across::{Line, reduce_across};
use super::along::reduce_along;
use super::code::{Code, catching};
use super::groups::{Elements, in_tables, label, partition, select};
use super::map::{Lines, MapLeaf};
use super::rows::{Rows, host_slice};
use super::scan::scan;
use crate::array::{Memory, OutputPart, OutputParts, host_vec, split_outputs};
use crate::call::{Call, GroupRequest, Grouped, Operator, Over, Shape};
use crate::error::Error;

/// # Safety
///
/// The operator, the code and the call must be of one type. The arrays must be on the CPU, have that operator's
/// types, and have been checked against the call.
pub unsafe fn run(
    operator: &Operator,
    code: &Code,
    call: &Call,
    outputs: &[OutputPart],
) -> Result<(), Error> {
    if call.is_idle() {
        return Ok(());
    }
    // SAFETY: as the caller promises.
    unsafe {
        if let Some(grouped) = call.grouped() {
            return in_groups(operator, code, (call, grouped), outputs);
        }
        match (code.map, code.scan.zip(call.scan())) {
            (Some(leaf), _) => reduce_then_map(operator, code, leaf, call, outputs),
            (_, Some((leaf, request))) => scan((operator, code, leaf), call, request, outputs),
            _ => reduce(operator, code, call, outputs),
        }
    }
}

/// # Safety
///
/// As for [`run`].
unsafe fn in_groups(
    operator: &Operator,
    code: &Code,
    (call, grouped): (&Call, Grouped),
    outputs: &[OutputPart],
) -> Result<(), Error> {
    // SAFETY: as the caller promises, and each request says what its function and its other arrays are.
    let run = || unsafe {
        let elements = || Elements::new(operator, code, call);
        match grouped.request {
            GroupRequest::Tables { groups, .. } => in_tables(&elements()?, groups, outputs),
            GroupRequest::Labels { groups } => label(&elements()?, groups, outputs),
            GroupRequest::Partition { kept } => {
                elements().map(|elements| partition(&elements, kept as usize, outputs))
            }
            GroupRequest::Select { selection, .. } => {
                select(&elements()?, selection, grouped.side.map_or(&[], |ranks| host_slice(ranks)), outputs)
            }
            GroupRequest::Segments { .. } => reduce(operator, code, call, outputs),
            GroupRequest::Separate => {
                grouped.others.par_iter().enumerate().try_for_each(|(number, array)| {
                    let own =
                        Call::new(call.operator, call.order, std::slice::from_ref(array), Over::Everything)?;
                    let rows = Rows::new(&own, Shape { first_output: number as i64, ..own.shape() })?;
                    reduce_along(operator, code, &own, &rows, outputs);
                    Ok(())
                })
            }
        }
    };
    let mut result = Ok(());
    catching(&operator.info, &mut || result = run())?;
    result
}

/// # Safety
///
/// As for [`run`].
unsafe fn reduce_then_map(
    operator: &Operator,
    code: &Code,
    leaf: MapLeaf,
    call: &Call,
    outputs: &[OutputPart],
) -> Result<(), Error> {
    let (results, mapped) = split_outputs(outputs);
    let maps = call.length > 0 && !mapped.is_empty();
    let (rows, result_bytes) = (call.output_count as usize, operator.info.out_size);
    let mut kept = host_vec::<u8>(if maps { rows.saturating_mul(result_bytes) } else { 0 })?;
    let kept = Memory::Host(kept.as_mut_ptr());
    if let Some(first_pass) = call.first_pass() {
        let mut results: OutputParts = results.iter().copied().collect();
        results.extend(maps.then(|| OutputPart::dense(kept, 0, rows, result_bytes)));
        // SAFETY: as the caller promises, and the vector has room for every result.
        unsafe { reduce(operator, code, &first_pass, &results) }?;
    }
    if !maps {
        return Ok(());
    }
    let lines = Lines::new(call, kept, mapped);
    // SAFETY: as the caller promises, and the first pass has written every result.
    catching(&operator.info, &mut || unsafe { lines.map(operator, leaf, code.element_alignment) })
}

/// # Safety
///
/// As for [`run`].
unsafe fn reduce(operator: &Operator, code: &Code, call: &Call, outputs: &[OutputPart]) -> Result<(), Error> {
    // SAFETY: as the caller promises.
    let rows = unsafe { Rows::new(call, call.fastest_shape()) }?;
    // SAFETY: as above.
    catching(&operator.info, &mut || unsafe {
        match code.side_by_side.zip(Line::for_bands(call, &rows.shape)) {
            Some((choose, line)) => reduce_across(operator, code, choose(), call, (&rows, &line), outputs),
            None => reduce_along(operator, code, call, &rows, outputs),
        }
    })
}
