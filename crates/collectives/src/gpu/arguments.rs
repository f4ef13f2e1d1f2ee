//! The parameters of the kernels. The headers declare the same structs, and say what each field is for.

use redop_runtime::__private::Parameters;
use redop_runtime::kernel_struct;

use crate::fingerprint::Fingerprint;
use crate::memory::Window;
use crate::plan::Plan;

/// The most calls that may yet fail, of those that made an input, that a kernel checks.
pub const MAX_MARKS: usize = 4;

kernel_struct! {
    /// Of elements or of bytes.
    pub struct Range {
        pub begin: u64,
        pub length: u64,
    }

    /// A word in host memory, and the value that it has once a call has failed.
    #[derive(Default)]
    pub struct Mark {
        pub record: u64,
        pub value: u64,
    }

    /// What a rank tells every peer at the start of a call.
    pub struct Announcement {
        pub fingerprint: [u64; Fingerprint::WORDS],
        pub multicast_input: u64,
    }

    /// A rank's arrays as one peer addresses them, or 0 where it cannot.
    pub struct SharedArrays {
        pub input: u64,
        pub output: u64,
    }

    /// What a kernel knows of each rank.
    pub struct Peer {
        pub window: u64,
        pub part: Range,
        pub sent: Range,
        pub after_steps: u64,
        pub arrays: SharedArrays,
    }

    /// What it knows of the call.
    pub struct Collective {
        pub window: u64,
        pub rank: u64,
        pub announcement: Announcement,
        pub multicast: u64,
        pub region: Range,
        pub longest: u64,
        pub chunk: u64,
        pub steps: u64,
        pub marks: [Mark; MAX_MARKS],
    }

    /// Where a collective's operator reports a panic.
    pub struct PoisonSink {
        pub window: u64,
        pub fault: u64,
    }

    /// The last parameter of a merge.
    pub struct MergeWork {
        pub team_leaves: u64,
        pub count: u64,
        pub own_share: u64,
        pub own_place: u64,
        pub has_failed: u64,
    }

    /// In elements.
    pub struct CopiedRange {
        pub from: u64,
        pub to: u64,
        pub length: u64,
    }

    /// The last parameter of a copy.
    pub struct CopyWork {
        pub ranges: u64,
    }
}

/// The start of an array that lies in a symmetric buffer.
#[derive(Clone, Copy)]
pub struct InWindow<'a> {
    pub window: &'a Window,
    pub offset: u64,
    pub element_bytes: u64,
}

/// What one call adds to its plan.
pub struct Greeting<'a> {
    pub fingerprint: Fingerprint,
    pub input: Option<InWindow<'a>>,
    pub output: Option<InWindow<'a>>,
    pub marks: [Mark; MAX_MARKS],
}

impl MergeWork {
    /// For results that each come from `count` elements, and items that are all in the input.
    pub fn of(count: u64) -> Self {
        Self { team_leaves: 0, count, own_share: 0, own_place: u64::MAX, has_failed: 0 }
    }
}

impl From<&std::ops::Range<u64>> for Range {
    fn from(range: &std::ops::Range<u64>) -> Self {
        Self { begin: range.start, length: range.end - range.start }
    }
}

/// Adds the last parameter of a collective's kernel: a [`Collective`], and a [`Peer`] for each rank.
pub fn push_collective(
    parameters: &mut Parameters,
    rank: usize,
    window: &Window,
    ring: &[usize],
    plan: &Plan,
    greeting: &Greeting,
) {
    let multicast_input =
        greeting.input.and_then(|input| Some(input.window.multicast_address()? + input.offset)).unwrap_or(0);
    parameters.push(&Collective {
        window: window.address(rank),
        rank: rank as u64,
        announcement: Announcement { fingerprint: greeting.fingerprint.to_words(), multicast_input },
        multicast: window.multicast_address().unwrap_or(0),
        region: Range::from(&plan.region),
        longest: plan.longest,
        chunk: plan.chunk,
        steps: plan.steps,
        marks: greeting.marks,
    });
    let ring_from_here = ring.iter().cycle().skip_while(|&&member| member != rank);
    for (peer, (part, &later)) in plan.parts.iter().zip(ring_from_here).enumerate() {
        let seen_there = |array: InWindow| array.window.address_for(rank, peer) + array.offset;
        let sent = plan.sent.get(peer).map_or(Range { begin: 0, length: 0 }, Range::from);
        parameters.extend(&[Peer {
            window: window.address(peer),
            part: Range::from(part),
            sent,
            after_steps: later as u64,
            arrays: SharedArrays {
                input: greeting.input.map_or(0, |input| seen_there(input) + sent.begin * input.element_bytes),
                output: greeting.output.map_or(0, seen_there),
            },
        }]);
    }
}

/// For `arguments.cuh`.
pub fn collective_assertions() -> String {
    [
        Range::assertions(),
        Mark::assertions(),
        Announcement::assertions(),
        SharedArrays::assertions(),
        Peer::assertions(),
        Collective::assertions(),
        PoisonSink::assertions(),
    ]
    .concat()
}

/// For `solo.cuh`.
pub fn solo_assertions() -> String {
    [MergeWork::assertions(), CopiedRange::assertions(), CopyWork::assertions()].concat()
}
