//! How a call's elements are divided among the ranks.

use crate::error::Error;
use crate::fingerprint::hash;
use crate::plan::{Kind, even_parts};

/// What the caller says of that. Every rank must say the same.
#[derive(Clone, Copy)]
pub enum Lengths<'a> {
    Even,
    /// Of each rank's part.
    OfParts(&'a [usize]),
    /// The parts are even, and hold the partial results of a sharded array whose pieces have these lengths.
    OfPieces(&'a [usize]),
    /// For each rank, what it sends to each rank.
    Between(&'a [&'a [usize]]),
}

/// The division, as one rank sees it.
pub struct Parts {
    /// Of each rank's part of the array that holds everyone's. In an all-to-all, that is this rank's output.
    pub lengths: Vec<u64>,
    /// In an all-to-all, the length of what goes to each rank, and where each rank's input has what comes from it.
    pub sent: Vec<u64>,
    pub sources: Vec<u64>,
    /// Of any rank's parts.
    pub longest: u64,
    /// The number of elements that ranks compare in their fingerprints, and a hash of the lengths.
    pub agreed: (u64, u64),
}

/// One rank's view of a call.
#[derive(Clone, Copy)]
pub struct Division {
    pub call: &'static str,
    pub kind: Kind,
    pub rank: usize,
    pub ranks: usize,
    /// The elements that this rank gives.
    pub count: u64,
}

fn total(lengths: &[usize]) -> u128 {
    lengths.iter().map(|&length| length as u128).sum()
}

fn widened(lengths: &[usize]) -> Vec<u64> {
    lengths.iter().map(|&length| length as u64).collect()
}

impl Division {
    pub fn parts(self, lengths: Lengths) -> Result<Parts, Error> {
        let Self { kind, rank, ranks, count, .. } = self;
        let (own, agreed_count) = match (kind, lengths) {
            (_, Lengths::Between(rows)) => return self.between(rows),
            (Kind::AllGather, Lengths::OfParts(parts)) => {
                let fits = parts.len() == ranks && parts[rank] as u64 == count;
                self.check(parts, fits, || format!("rank {rank}'s must be {count}"))?;
                (widened(parts), total(parts) as u64)
            }
            (_, Lengths::OfParts(parts)) => {
                let fits = parts.len() == ranks && total(parts) == count.into();
                self.check(parts, fits, || format!("they must add up to {count}"))?;
                (widened(parts), count)
            }
            (Kind::AllGather, _) => (vec![count; ranks], count),
            (Kind::AllReduce, _) => (even_parts(count, ranks), count),
            _ if count.is_multiple_of(ranks as u64) => (vec![count / ranks as u64; ranks], count),
            _ => return Err(Error::Indivisible { call: self.call, len: count, ranks }),
        };
        let of_lengths = if let Lengths::OfPieces(pieces) = lengths { hash(pieces) } else { hash(&own) };
        let (sent, sources) = match kind {
            Kind::AllToAll => (own.clone(), vec![rank as u64 * own[0]; ranks]),
            _ => (Vec::new(), Vec::new()),
        };
        let longest = own.iter().copied().max().unwrap_or(0);
        Ok(Parts { lengths: own, sent, sources, longest, agreed: (agreed_count, of_lengths) })
    }

    fn between(self, rows: &[&[usize]]) -> Result<Parts, Error> {
        let Self { call, rank, ranks, count, .. } = self;
        if rows.len() != ranks {
            let needed = format!("there must be a row for each of {ranks} ranks, and not {}", rows.len());
            return Err(Error::WrongLengths { call, lengths: rows.concat(), needed });
        }
        for (from, row) in rows.iter().enumerate() {
            let fits = row.len() == ranks && (from != rank || total(row) == count.into());
            self.check(row, fits, || format!("rank {rank}'s must add up to {count}"))?;
        }
        let all = || rows.iter().flat_map(|row| row.iter().map(|&length| length as u64));
        Ok(Parts {
            lengths: rows.iter().map(|row| row[rank] as u64).collect(),
            sent: widened(rows[rank]),
            sources: rows.iter().map(|row| total(&row[..rank]) as u64).collect(),
            longest: all().max().unwrap_or(0),
            agreed: (all().fold(0, u64::wrapping_add), hash(rows)),
        })
    }

    /// No array is longer than 2^48, so the sums of lengths that pass this cannot overflow.
    fn check(self, lengths: &[usize], fits: bool, also: impl FnOnce() -> String) -> Result<(), Error> {
        let needed = match () {
            _ if !fits => format!("there must be one for each of {} ranks, and {}", self.ranks, also()),
            _ if total(lengths) > redop_runtime::MAX_ELEMENTS.into() => {
                "they must add up to at most 2^48".into()
            }
            _ => return Ok(()),
        };
        Err(Error::WrongLengths { call: self.call, lengths: lengths.into(), needed })
    }
}
