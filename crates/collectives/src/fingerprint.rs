//! What ranks must agree on in a call, and saying how they differ.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use redop::__private::OperatorInfo;
use redop::DeviceValue;

use crate::algorithm::Algorithm;
use crate::error::Error;

/// The calls that ranks make together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallName {
    ReduceScatter,
    AllGather,
    AllReduce,
    ReduceSharded,
    Barrier,
    Symmetric,
    Split,
    Broadcast,
    Reduce,
    AllToAll,
    /// What a damaged fingerprint names.
    Unknown,
}

const NAMES: [(CallName, &str); 11] = [
    (CallName::ReduceScatter, "reduce_scatter"),
    (CallName::AllGather, "all_gather"),
    (CallName::AllReduce, "all_reduce"),
    (CallName::ReduceSharded, "reduce_sharded"),
    (CallName::Barrier, "barrier"),
    (CallName::Symmetric, "symmetric"),
    (CallName::Split, "split"),
    (CallName::Broadcast, "broadcast"),
    (CallName::Reduce, "reduce"),
    (CallName::AllToAll, "all_to_all"),
    (CallName::Unknown, "an unknown call"),
];

impl CallName {
    pub fn text(self) -> &'static str {
        NAMES[self as usize].1
    }

    /// Whether the call is one collective of the user's elements, so that the user can force its algorithm.
    pub fn is_one_step(self) -> bool {
        !matches!(self, Self::ReduceSharded | Self::Barrier | Self::Symmetric | Self::Split)
    }
}

/// The same in every process of one program.
pub fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// Of a value's fields, and not of its padding.
pub fn hash_of_value<T: DeviceValue>(value: &T) -> u64 {
    if size_of::<T>() == 0 {
        return 0;
    }
    let mut bytes = vec![0; size_of::<T>()];
    value.__device_value().write(&T::__device_type(), &mut bytes);
    hash(bytes)
}

/// Layouts count as well as names, since a name may be shared, and ranks take each other's bytes for valid values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TypeHashes {
    pub element: u64,
    /// With its other types.
    pub operator: u64,
}

impl TypeHashes {
    pub fn of(operator: &OperatorInfo) -> Self {
        let [fields, input, acc, out] = (operator.types)();
        Self { element: hash(input), operator: hash((operator.type_name, fields, acc, out)) }
    }
}

/// Its sequence number is apart, in the flags that it travels with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fingerprint {
    pub call: CallName,
    pub is_pairwise: bool,
    pub algorithm: Option<Algorithm>,
    /// A hash of any that the caller gave for each rank. Only its low 40 bits travel.
    pub lengths: u64,
    /// The elements that the rank sends or, if ranks may differ in that, those that all do.
    pub count: u64,
    pub types: TypeHashes,
    /// A hash of the operator's fields.
    pub arguments: u64,
}

impl Fingerprint {
    pub const WORDS: usize = 5;

    /// For a call with nothing else to agree on.
    pub fn of(call: CallName) -> Self {
        Self {
            call,
            is_pairwise: false,
            algorithm: None,
            lengths: 0,
            count: 0,
            types: TypeHashes::default(),
            arguments: 0,
        }
    }

    /// As it travels. Kernels only compare the words.
    pub fn to_words(self) -> [u64; Self::WORDS] {
        let algorithm =
            Algorithm::ALL.iter().position(|&known| Some(known) == self.algorithm).unwrap_or(0xff);
        let choices = self.call as u64
            | u64::from(self.is_pairwise) << 8
            | (algorithm as u64) << 16
            | self.lengths << 24;
        [choices, self.count, self.types.element, self.types.operator, self.arguments]
    }

    pub fn from_words([choices, count, element, operator, arguments]: [u64; Self::WORDS]) -> Self {
        let [call, is_pairwise, algorithm, ..] = choices.to_le_bytes();
        Self {
            call: NAMES.get(usize::from(call)).map_or(CallName::Unknown, |&(call, _)| call),
            is_pairwise: is_pairwise != 0,
            algorithm: Algorithm::ALL.get(usize::from(algorithm)).copied(),
            lengths: choices >> 24,
            count,
            types: TypeHashes { element, operator },
            arguments,
        }
    }

    /// `all` has each rank's, in order. Every rank gets the same message.
    pub fn check(all: impl IntoIterator<Item = (usize, Self)>) -> Result<(), Error> {
        let mut all = all.into_iter();
        let Some((base, first)) = all.next() else { return Ok(()) };
        let Some((rank, other)) = all.find(|(_, other)| *other != first) else { return Ok(()) };
        let is_not = |what| format!("rank {rank}'s {what} is not rank {base}'s");
        let difference = if other.call != first.call {
            format!(
                "rank {rank} called {}, but rank {base} called {}; every rank must make the same calls in the same order",
                other.call.text(),
                first.call.text()
            )
        } else if other.count != first.count {
            format!(
                "rank {rank} sent {} elements, but rank {base} sent {}; every rank must send the same number",
                other.count, first.count
            )
        } else if other.types.element != first.types.element {
            is_not("element type")
        } else if other.types.operator != first.types.operator {
            is_not("operator")
        } else if other.arguments != first.arguments {
            format!("rank {rank}'s operator has other arguments than rank {base}'s")
        } else if other.is_pairwise != first.is_pairwise {
            is_not("`Order`")
        } else if other.lengths != first.lengths {
            is_not(if matches!(first.call, CallName::Broadcast | CallName::Reduce) {
                "root"
            } else {
                "list of lengths"
            })
        } else {
            is_not("algorithm")
        };
        Err(Error::Mismatch { call: first.call.text(), rank, difference })
    }
}
