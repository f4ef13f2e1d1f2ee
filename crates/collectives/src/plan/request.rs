//! What planning needs to know of a call.

use std::ops::Range;

use redop::__private::{Operation, OperatorInfo, Prim, Type};

use crate::limits::PerRank;

/// As in `arguments.cuh`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Each rank gets its part of the reduction.
    ReduceScatter,
    /// Each rank gets everyone's part.
    AllGather,
    /// One and then the other.
    AllReduce,
    /// Each rank gets the part that each has for it.
    AllToAll,
}

impl Kind {
    pub(crate) fn reduces(self) -> bool {
        matches!(self, Self::ReduceScatter | Self::AllReduce)
    }

    /// Whether a rank's output has a part from each rank.
    pub(crate) fn gathers(self) -> bool {
        self != Self::ReduceScatter
    }
}

/// What planning needs to know of an operator.
#[derive(Clone, Copy, Debug)]
pub struct Traits {
    pub input_bytes: u64,
    pub acc_bytes: u64,
    pub out_bytes: u64,
    pub commutative: bool,
    pub switch: Option<OnSwitch>,
}

/// What the switch can do in an operator's place.
#[derive(Clone, Copy, Debug)]
pub struct OnSwitch {
    pub operation: Operation,
    pub is_float: bool,
}

impl Traits {
    pub fn of(operator: &OperatorInfo, has_switch: bool) -> Self {
        let on_switch = |operation| {
            let [_, input, ..] = (operator.types)();
            OnSwitch { operation, is_float: !matches!(input, Type::Scalar(prim) if Prim::is_integer(prim)) }
        };
        Self {
            input_bytes: operator.input_size.max(1) as u64,
            acc_bytes: operator.acc_size.max(1) as u64,
            out_bytes: operator.out_size.max(1) as u64,
            commutative: operator.commutative,
            switch: if has_switch { operator.switch_operation().map(on_switch) } else { None },
        }
    }

    pub(super) fn widest(&self) -> u64 {
        self.input_bytes.max(self.acc_bytes).max(self.out_bytes)
    }
}

#[derive(Clone, Debug)]
pub struct Request {
    pub kind: Kind,
    /// The length of each rank's part.
    pub parts: PerRank<u64>,
    pub operator: Traits,
    /// Whether the result must be that of the pairwise tree.
    pub is_pairwise: bool,
}

/// The parts of an all-reduce. Each starts at a multiple of 64 elements, so that it is as aligned as the whole.
pub fn even_parts<Parts: FromIterator<u64>>(count: u64, ranks: usize) -> Parts {
    let part = count.div_ceil(ranks as u64).next_multiple_of(64);
    (0..ranks as u64).map(|rank| count.saturating_sub(rank * part).min(part)).collect()
}

/// Ranges of these lengths, one after another from 0.
pub fn end_to_end(lengths: impl Iterator<Item = u64>) -> impl Iterator<Item = Range<u64>> {
    lengths.scan(0, |end, length| {
        let start = *end;
        *end += length;
        Some(start..*end)
    })
}
