//! A plan as one readable line.

use std::fmt::{self, Display, Formatter};

use super::loads::Loads;
use super::steps::{Plan, Stack, Step, Strategy, Work};
use crate::call::Grouping;

impl Display for Plan {
    fn fmt(&self, formatter: &mut Formatter) -> fmt::Result {
        write!(formatter, "{} x {} elements: ", self.rows, self.length)?;
        match &self.steps[..] {
            [] if self.rows == 0 => write!(formatter, "nothing to do"),
            [] => write!(formatter, "a tree of blocks on the CPU's threads"),
            [first, rest @ ..] => {
                write!(formatter, "{first}")?;
                rest.iter().try_for_each(|next| write!(formatter, "; then {next}"))?;
                if let Some(places) = self.places {
                    write!(formatter, "; each of {} places is a row of its own", places.count)?;
                }
                self.stack.iter().try_for_each(|stack| write!(formatter, "; {stack}"))
            }
        }
    }
}

impl Display for Stack {
    fn fmt(&self, formatter: &mut Formatter) -> fmt::Result {
        write!(
            formatter,
            "values of {} bytes are too large for registers, so this is slow, and the driver reserves about {} MiB \
             of stack (`Each(op)` reduces the places of an array at full speed)",
            self.value_bytes,
            self.reserved_bytes >> 20
        )
    }
}

impl Display for Step {
    fn fmt(&self, formatter: &mut Formatter) -> fmt::Result {
        let Self { kernel, threads, grid: [_, blocks], .. } = self;
        let grouping = match kernel.grouping {
            Grouping::Any => "any order",
            Grouping::InOrder => "in order",
            Grouping::Pairwise => "pairwise",
        };
        match (&self.work, kernel.strategy) {
            (Work::ShortRows { .. }, _) => write!(formatter, "{} rows a thread", kernel.unroll),
            (Work::Lanes { lanes, shares: 1, .. }, _) => write!(formatter, "{lanes} lanes a row"),
            (Work::Lanes { lanes, shares, .. }, _) => {
                write!(formatter, "{shares} shares of {lanes} lanes a row")
            }
            (Work::Blocks { .. }, Strategy::FewSegments) => {
                write!(formatter, "up to {blocks} blocks of {threads} threads a segment")
            }
            (Work::Blocks { .. }, _) => write!(formatter, "{blocks} blocks of {threads} threads a row"),
            (Work::Segments { .. }, Strategy::BlockSegments) => {
                write!(formatter, "{threads} threads a segment")
            }
            (Work::Segments { piece_length, .. }, Strategy::LongSegments) => {
                write!(formatter, "segments over {piece_length} elements in pieces")
            }
            (Work::Segments { per_warp, .. }, _) => {
                write!(formatter, "segments of about {per_warp} elements a warp")
            }
            (Work::Map(work), Strategy::ThenMapShortRows) => {
                write!(
                    formatter,
                    "{} rows a block on chip, {} lanes a row",
                    work.tiles.rows, work.tiles.lanes
                )
            }
            (Work::Map(_), Strategy::ThenMapLongRows) => {
                write!(formatter, "each row on chip in {blocks} blocks of {threads} threads")
            }
            (Work::Map(_), strategy) => {
                let how = match strategy {
                    Strategy::MapDown => " down the columns",
                    Strategy::MapTransposed => " through transposed tiles",
                    _ => "",
                };
                return write!(formatter, "a map{how}, in packs of {}", kernel.map.pack);
            }
            (Work::Scan(work), _) if work.only_prepares => {
                return write!(formatter, "a launch that prepares");
            }
            (Work::Scan(work), _) => {
                let (cuts, rows) = (&work.cuts, work.cuts.slabs_each * work.cuts.columns);
                return write!(
                    formatter,
                    "a scan in {} tiles of {rows} x {}, chunks of {} and packs of {}, {grouping}",
                    cuts.tiles(),
                    cuts.length,
                    cuts.chunk,
                    kernel.map.pack
                );
            }
            (Work::Groups(_), strategy) => write!(formatter, "{strategy:?}"),
            (Work::Large { shares, .. }, _) => write!(formatter, "{shares} threads a row"),
            (Work::Tiles(work), _) => {
                let (tile, parts) = (&work.tile, self.work.partial_results());
                write!(
                    formatter,
                    "tiles of {} x {}, {} lanes and {parts} shares a row",
                    tile.rows, tile.length, tile.lanes
                )
            }
        }?;
        if kernel.columns > 1 {
            write!(formatter, ", {} columns at once", kernel.columns)?;
        }
        let loads = match kernel.loads {
            _ if matches!(self.work, Work::Tiles(_)) => "staged",
            Loads::Aligned => "aligned",
            Loads::Peeled => "peeled",
            Loads::Shifted => "shifted",
            Loads::Strided => "strided",
        };
        write!(formatter, ", {} x {loads} packs of {}, {grouping}", kernel.unroll, kernel.pack)
    }
}
