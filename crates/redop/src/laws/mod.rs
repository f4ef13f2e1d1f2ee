//! A property check of an operator's promises, for your own tests. It runs on the CPU.
//!
//! ```
//! use redop::laws::{Law, Laws};
//! use redop::prelude::*;
//!
//! #[reduction_op(identity = 0)]
//! fn minus(a: i32, b: i32) -> i32 {
//!     a - b
//! }
//!
//! assert!(Laws::new().check(&redop::ops::Sum, &[1, 5, -3]).is_ok());
//! let violation = Laws::new().check(&Minus, &[1, 5, -3]).unwrap_err();
//! assert_eq!(violation.law(), Law::Identity);
//! ```

mod compare;
mod translation;
mod violation;

pub use violation::{Law, Violation};

use crate::{DeviceValue, Reduction};
use compare::{agree, largest_float, show};
use translation::{Comparison, fold};

const MAX_LEN: usize = 72;
/// The translation is interpreted, which is slow, so it sees only this many of the samples and of the sequences.
const MAX_TRANSLATED: (usize, usize) = (1024, 16);

/// The check and its settings.
#[derive(Clone, Copy, Debug)]
pub struct Laws {
    seed: u64,
    cases: usize,
    tolerance: f64,
}

impl Default for Laws {
    fn default() -> Self {
        Self::new()
    }
}

/// Two ways to reduce the same elements. The numbers are positions among them.
#[derive(Clone, Copy)]
enum Trial {
    IdentityOnLeft,
    IdentityOnRight,
    Regroup(usize, usize),
    Swap(usize),
    FoldLast(usize),
    /// Folds the first elements into an accumulator that holds the later ones.
    FoldFirst(usize),
}

impl Laws {
    /// Returns the default check: 500 cases from seed 0, with a tolerance of 1e-4.
    pub fn new() -> Self {
        Self { seed: 0, cases: 500, tolerance: 1e-4 }
    }

    /// Returns the check with another seed, which draws other cases.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Returns the check with this number of random sequences.
    #[must_use]
    pub fn cases(self, cases: usize) -> Self {
        Self { cases, ..self }
    }

    /// Returns the check with another tolerance: how far floats in two results may differ, as a share of the largest
    /// among them and the elements.
    #[must_use]
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Tries every law on sequences drawn from `samples`. Results are compared after `finish`.
    ///
    /// It fails with a [`Violation`] for the first law that it finds broken. An operator that has no translation to
    /// CUDA can still pass, so call [`cuda::source`](crate::cuda::source) too.
    ///
    /// # Panics
    ///
    /// If `samples` is empty, since the check would then pass for any operator. A panic in the operator is not caught.
    pub fn check<T: DeviceValue, Op: Reduction<T>>(&self, op: &Op, samples: &[T]) -> Result<(), Violation> {
        assert!(!samples.is_empty(), "`Laws::check` needs at least one sample");
        let comparison = Comparison::new(op, self.tolerance);
        let compare =
            |elements: &[T]| comparison.as_ref().map_or(Ok(()), |comparison| comparison.check(elements));
        samples.chunks(1).take(MAX_TRANSLATED.0).try_for_each(compare)?;
        let mut random = fastrand::Rng::with_seed(self.seed);
        for case in 0..self.cases {
            let len = 1 + case * case * MAX_LEN / (self.cases * self.cases) + random.usize(..case.min(3) + 1);
            let mut elements: Vec<T> = (0..len).map(|_| samples[random.usize(..samples.len())]).collect();
            if case % self.cases.div_ceil(MAX_TRANSLATED.1) == 0 {
                compare(&elements)?;
            }
            let Some(mut violation) = self.try_all(op, &elements) else { continue };
            while let Some(smaller) = (0..elements.len()).find_map(|dropped| {
                let fewer = [&elements[..dropped], &elements[dropped + 1..]].concat();
                Some((self.try_all(op, &fewer)?, fewer))
            }) {
                (violation, elements) = smaller;
            }
            return Err(violation);
        }
        Ok(())
    }

    fn try_all<T: DeviceValue, Op: Reduction<T>>(&self, op: &Op, elements: &[T]) -> Option<Violation> {
        let len = elements.len();
        let mut trials =
            if len > 0 { vec![Trial::IdentityOnLeft, Trial::IdentityOnRight] } else { Vec::new() };
        trials.extend(
            (2..len).flat_map(|second| [Trial::Regroup(1, second), Trial::Regroup(second - 1, second)]),
        );
        trials.extend((1..len).filter(|_| Op::COMMUTATIVE).map(Trial::Swap));
        for size in crate::operator::FOLD_SIZES.into_iter().filter(|&size| size <= len) {
            trials.push(Trial::FoldLast(size));
            trials.extend(Op::COMMUTATIVE.then_some(Trial::FoldFirst(size)));
        }
        trials.into_iter().find_map(|trial| self.judge(op, elements, trial))
    }

    fn judge<T: DeviceValue, Op: Reduction<T>>(
        &self,
        op: &Op,
        elements: &[T],
        trial: Trial,
    ) -> Option<Violation> {
        let len = elements.len();
        let part = |start: usize, end: usize| {
            let lifted = (start..end).map(|index| op.lift(elements[index], index as u64));
            lifted.reduce(|left, right| op.combine(left, right)).unwrap_or_else(|| op.identity())
        };
        let (law, first, second) = match trial {
            Trial::IdentityOnLeft => (Law::Identity, part(0, len), op.combine(op.identity(), part(0, len))),
            Trial::IdentityOnRight => (Law::Identity, part(0, len), op.combine(part(0, len), op.identity())),
            Trial::Regroup(i, j) => {
                let (a, b, c) = (part(0, i), part(i, j), part(j, len));
                (Law::Associativity, op.combine(op.combine(a, b), c), op.combine(a, op.combine(b, c)))
            }
            Trial::Swap(i) => (
                Law::Commutativity,
                op.combine(part(0, i), part(i, len)),
                op.combine(part(i, len), part(0, i)),
            ),
            Trial::FoldLast(size) => {
                (Law::Fold, part(0, len), fold(op, part(0, len - size), &elements[len - size..], len - size))
            }
            Trial::FoldFirst(size) => {
                (Law::Fold, part(0, len), fold(op, part(size, len), &elements[..size], 0))
            }
        };

        let (input, output) = (T::__device_type(), Op::Out::__device_type());
        let values: Vec<_> = elements.iter().map(T::__device_value).collect();
        let scale = values.iter().map(|value| largest_float(&input, value)).fold(0.0, f64::max);
        let results = [first, second].map(|acc| op.finish(acc, len as u64).__device_value());
        let law = if !agree(&output, &results[0], &results[1], Some((self.tolerance, scale))) {
            law
        } else if Op::EXACT && !agree(&output, &results[0], &results[1], None) {
            Law::Exactness
        } else {
            return None;
        };
        let elements =
            format!("[{}]", values.iter().map(|value| show(&input, value)).collect::<Vec<_>>().join(", "));
        Some(Violation {
            law,
            elements,
            ways: trial.ways(len).into(),
            results: results.map(|result| show(&output, &result)).into(),
        })
    }
}

impl Trial {
    fn ways(self, len: usize) -> [String; 2] {
        let all = format!("[0..{len}]");
        match self {
            Self::IdentityOnLeft => [all.clone(), format!("combine(identity, {all})")],
            Self::IdentityOnRight => [all.clone(), format!("combine({all}, identity)")],
            Self::Regroup(i, j) => [
                format!("combine(combine([0..{i}], [{i}..{j}]), [{j}..{len}])"),
                format!("combine([0..{i}], combine([{i}..{j}], [{j}..{len}]))"),
            ],
            Self::Swap(i) => {
                [format!("combine([0..{i}], [{i}..{len}])"), format!("combine([{i}..{len}], [0..{i}])")]
            }
            Self::FoldLast(size) => [all, format!("fold([0..{0}], [{0}..{len}])", len - size)],
            Self::FoldFirst(size) => [all, format!("fold([{size}..{len}], [0..{size}])")],
        }
    }
}
