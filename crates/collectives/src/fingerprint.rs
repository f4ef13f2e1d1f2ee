//! What ranks must agree on in a call, and saying how they differ.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use redop::__private::OperatorInfo;
use redop::DeviceValue;
use redop_runtime::Order;

use crate::{Algorithm, Error};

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
}

const NAMES: [&str; 7] =
    ["reduce_scatter", "all_gather", "all_reduce", "reduce_sharded", "barrier", "symmetric", "split"];

impl CallName {
    pub fn text(self) -> &'static str {
        NAMES[self as usize]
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

/// Of the element type, and of the operator with its other types. Layouts count too, since a name may be
/// shared, and ranks take each other's bytes for valid values.
pub fn hash_of_types(operator: &OperatorInfo) -> [u64; 2] {
    let [fields, input, acc, out] = (operator.types)();
    [hash(input), hash((operator.type_name, fields, acc, out))]
}

/// Its sequence number is apart, in the flags that it travels with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fingerprint(pub [u64; Self::WORDS]);

impl Fingerprint {
    pub const WORDS: usize = 5;

    /// `lengths` is a hash of any that the caller gave for each rank.
    pub fn new(
        (call, order, algorithm): (CallName, Order, Option<Algorithm>),
        count: u64,
        lengths: u64,
        [element, operator]: [u64; 2],
        arguments: u64,
    ) -> Self {
        let algorithm =
            Algorithm::ALL.iter().position(|&known| Some(known) == algorithm).unwrap_or(0xff) as u64;
        let choices =
            call as u64 | u64::from(order == Order::Pairwise) << 8 | algorithm << 16 | lengths << 24;
        Self([choices, count, element, operator, arguments])
    }

    pub fn operator(&self) -> u64 {
        self.0[3]
    }

    fn byte(&self, position: usize) -> usize {
        self.0[0].to_le_bytes()[position].into()
    }

    fn call(&self) -> &'static str {
        NAMES.get(self.byte(0)).unwrap_or(&"an unknown call")
    }

    /// `all` has each rank's, in order. Every rank gets the same message.
    pub fn check(all: impl IntoIterator<Item = (usize, Self)>) -> Result<(), Error> {
        let mut all = all.into_iter();
        let Some((base, first)) = all.next() else { return Ok(()) };
        let Some((rank, other)) = all.find(|(_, other)| *other != first) else { return Ok(()) };
        let differs = |word: usize| other.0[word] != first.0[word];
        let (its, same) = (format!("rank {rank}'s"), format!("rank {base}'s"));
        let difference = if other.byte(0) != first.byte(0) {
            format!(
                "rank {rank} called {}, but rank {base} called {}; every rank must make the same calls in the same order",
                other.call(),
                first.call()
            )
        } else if differs(1) {
            format!(
                "rank {rank} sent {} elements, but rank {base} sent {}; every rank must send the same number",
                other.0[1], first.0[1]
            )
        } else if differs(2) {
            format!("{its} element type is not {same}")
        } else if differs(3) {
            format!("{its} operator is not {same}")
        } else if differs(4) {
            format!("{its} operator has other arguments than {same}")
        } else if other.byte(1) != first.byte(1) {
            format!("{its} `Order` is not {same}")
        } else if other.0[0] >> 24 != first.0[0] >> 24 {
            format!("{its} list of lengths is not {same}")
        } else {
            format!("{its} algorithm is not {same}")
        };
        Err(Error::Mismatch { call: first.call(), rank, difference })
    }
}
