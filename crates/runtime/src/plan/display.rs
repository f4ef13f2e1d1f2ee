//! A plan as one readable line.

use std::fmt::{self, Display, Formatter};

use super::{Grouping, Launch, Loads, Plan, Strategy};

impl Display for Plan {
    fn fmt(&self, formatter: &mut Formatter) -> fmt::Result {
        write!(formatter, "{} x {} elements: ", self.rows, self.length)?;
        match &self.launches[..] {
            [] if self.rows == 0 => write!(formatter, "nothing to do"),
            [] => write!(formatter, "a tree of blocks on the CPU's threads"),
            [first, rest @ ..] => {
                write!(formatter, "{first}")?;
                rest.iter().try_for_each(|next| write!(formatter, "; then {next}"))
            }
        }
    }
}

impl Display for Launch {
    fn fmt(&self, formatter: &mut Formatter) -> fmt::Result {
        let (kernel, threads) = (&self.kernel, self.threads);
        match kernel.strategy {
            Strategy::ShortRows => write!(formatter, "{} rows a thread", kernel.unroll),
            Strategy::ByLanes if self.splits > 1 => {
                write!(formatter, "{} shares of {} lanes a row", self.splits, self.lanes)
            }
            Strategy::ByLanes => write!(formatter, "{} lanes a row", self.lanes),
            Strategy::ByBlocks => write!(formatter, "{} blocks of {threads} threads a row", self.splits),
            Strategy::FewSegments => {
                write!(formatter, "up to {} blocks of {threads} threads a segment", self.splits)
            }
            Strategy::BlockSegments => write!(formatter, "{threads} threads a segment"),
            Strategy::ShortSegments => write!(formatter, "{} segments a warp", self.lanes),
            Strategy::LongSegments => write!(formatter, "segments over {} elements in pieces", self.span),
        }?;
        if kernel.columns > 1 {
            write!(formatter, ", {} columns at once", kernel.columns)?;
        }
        let loads = match kernel.loads {
            Loads::Aligned => "aligned",
            Loads::Peeled => "peeled",
            Loads::Shifted => "shifted",
            Loads::Strided => "strided",
        };
        let grouping = match kernel.grouping {
            Grouping::Any => "any order",
            Grouping::InOrder => "in order",
            Grouping::Pairwise => "pairwise",
        };
        write!(formatter, ", {} x {loads} packs of {}, {grouping}", kernel.unroll, kernel.pack)
    }
}
