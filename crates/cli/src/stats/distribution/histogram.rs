//! Counts of the finite numbers in bins of equal width, as `numpy.histogram` gives them.

use redop::closure;
use redop::ops::{Max, Min};
use redop::prelude::*;
use redop_runtime::Device;

use super::Values;
use crate::Error;

const BINS: usize = 16;

pub struct Histogram {
    /// A bin has its lower edge. The last one has its upper edge too.
    pub edges: [f64; BINS + 1],
    pub counts: Vec<u64>,
}

impl Histogram {
    /// `range` is the least and the greatest of `values`. It gives `None` if none is finite.
    pub(super) fn of(
        device: &Device,
        values: &mut impl Values,
        range: [f64; 2],
    ) -> Result<Option<Self>, Error> {
        let [low, high] =
            if range.iter().all(|end| end.is_finite()) { range } else { finite_range(device, values)? };
        if low > high {
            return Ok(None);
        }
        let edges = if low == high { edges(low - 0.5, high + 0.5) } else { edges(low, high) };
        // Dividing by the width would be quicker, but its rounding puts some numbers on the wrong side of an edge.
        let inner: [f64; BINS - 1] = std::array::from_fn(|at| edges[at + 1]);
        let bin = closure!(|x: f64| x.is_finite().then_some(inner.iter().filter(|edge| **edge <= x).count()));
        Ok(Some(Self { edges, counts: values.count(device, &bin, BINS)? }))
    }
}

fn finite_range(device: &Device, values: &mut impl Values) -> Result<[f64; 2], Error> {
    let extremes = (Min, Max).filter_input(closure!(|x: f64| x.is_finite()));
    let mut range = [f64::INFINITY, f64::NEG_INFINITY];
    values.for_each_chunk(&mut |chunk| {
        let (low, high) = device.reduce(&extremes, chunk)?;
        range = [range[0].min(low), range[1].max(high)];
        Ok(())
    })?;
    Ok(range)
}

fn edges(low: f64, high: f64) -> [f64; BINS + 1] {
    let width = high - low;
    std::array::from_fn(|at| {
        let share = at as f64 / BINS as f64;
        match at {
            BINS => high,
            _ if width.is_finite() => low + width * share,
            _ => low * (1.0 - share) + high * share,
        }
    })
}
