//! What each rank tells all the others, and what they make of it. It is all pure.

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::fingerprint::Fingerprint;

/// A vote as it travels. Its size is fixed, so that votes cross even when ranks agree on nothing else.
pub type Ballot = [u8; 384];

/// Of the text of a fault. The rest of a vote takes under 32 bytes.
const CAUSE_BYTES: usize = size_of::<Ballot>() - 32;

#[derive(Clone, Serialize, Deserialize)]
pub enum Vote {
    /// The rank is making the call with this fingerprint, and all is well.
    Call([u64; Fingerprint::WORDS]),
    /// The rank is joining or leaving, as all the others should be.
    NoCall,
    Aborted(usize),
    Failed(usize, String),
}

impl Vote {
    /// What `rank` says of an error, which may have come from another.
    pub fn against(rank: usize, error: &Error) -> Self {
        let shortened = |text: &str| {
            let fits = |&(start, letter): &(usize, char)| start + letter.len_utf8() <= CAUSE_BYTES;
            text.char_indices().take_while(fits).map(|(_, letter)| letter).collect()
        };
        match error {
            Error::Aborted { rank } => Self::Aborted(*rank),
            Error::RankFailed { rank, cause } => Self::Failed(*rank, shortened(cause)),
            own => Self::Failed(rank, shortened(&own.to_string())),
        }
    }

    /// `round` counts a communicator's votes. It shows up the old ballots that an aborted NCCL may pass on.
    pub fn to_ballot(&self, round: u64) -> Ballot {
        let mut ballot = [0; size_of::<Ballot>()];
        // Every vote fits, and a damaged one would fail the count.
        let _ = postcard::to_slice(&(round, self), &mut ballot);
        ballot
    }
}

/// Fails unless all ranks are well and agree. Every rank gets the same error.
pub fn count(round: u64, ballots: &[Ballot]) -> Result<(), Error> {
    let mut fingerprints = Vec::new();
    let mut departed = None;
    for (rank, ballot) in ballots.iter().enumerate() {
        let read = postcard::from_bytes::<(u64, Vote)>(ballot).ok().filter(|read| read.0 == round);
        match read.map(|(_, vote)| vote) {
            Some(Vote::Call(words)) => fingerprints.push((rank, Fingerprint::from_words(words))),
            Some(Vote::NoCall) => departed = departed.or(Some(rank)),
            Some(Vote::Aborted(rank)) => return Err(Error::Aborted { rank }),
            Some(Vote::Failed(rank, cause)) => return Err(Error::RankFailed { rank, cause }),
            None => return Err(Error::Network { cause: format!("what rank {rank} sent did not arrive") }),
        }
    }
    match departed {
        Some(rank) if !fingerprints.is_empty() => Err(Error::Departed { rank }),
        _ => Fingerprint::check(fingerprints),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fingerprint::CallName;

    #[test]
    fn a_ballot_from_another_round_is_refused() {
        let vote = Vote::Call(Fingerprint::of(CallName::Barrier).to_words());
        assert_eq!(count(7, &[vote.to_ballot(7), vote.to_ballot(7)]), Ok(()));
        assert!(matches!(count(7, &[vote.to_ballot(7), vote.to_ballot(6)]), Err(Error::Network { .. })));
    }

    #[test]
    fn a_long_cause_is_cut_to_fit() {
        let failure = |letters| Error::RankFailed { rank: usize::MAX, cause: "€".repeat(letters) };
        let ballot = Vote::against(0, &failure(1000)).to_ballot(u64::MAX);
        assert_eq!(count(u64::MAX, &[ballot]), Err(failure(CAUSE_BYTES / 3)));
    }
}
