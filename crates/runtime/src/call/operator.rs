//! An operator's value, with its type erased.

use std::any::TypeId;
use std::marker::PhantomData;
use std::sync::LazyLock;

use parking_lot::Mutex;
use redop::__private::{Maps, OperatorInfo, TableRef, for_each_table};
use redop::{DeviceValue, Reduction};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::array::{InputPart, Memory};
use crate::error::Error;
use crate::limits::{MAX_OPERATOR_BYTES, MAX_VALUE_BYTES};

/// A borrowed operator. Everything after this is compiled once, and not for each operator.
pub struct Operator<'a> {
    /// What is known of its type.
    pub info: OperatorInfo,
    fields: *const u8,
    /// Those in its fields.
    tables: SmallVec<[TableRef; 4]>,
    borrowed: PhantomData<&'a ()>,
}

// SAFETY: the pointer stands for a borrow of a device value, which is `Sync`.
unsafe impl Sync for Operator<'_> {}

impl<'a> Operator<'a> {
    /// `op`, on elements of type `T`.
    #[inline]
    pub fn new<T: DeviceValue, Op: Reduction<T>>(op: &'a Op) -> Self {
        let mut tables = SmallVec::new();
        for_each_table(op, |table| tables.push(table));
        let fields = std::ptr::from_ref(op).cast();
        Self { info: OperatorInfo::of::<T, Op>(), fields, tables, borrowed: PhantomData }
    }

    /// The same for one that also maps.
    #[inline]
    pub(crate) fn mapping<T: DeviceValue, Op: Maps<T>>(op: &'a Op) -> Self {
        Self { info: OperatorInfo::of_map::<T, Op>(), ..Self::new::<T, Op>(op) }
    }

    /// The bytes in an element, an accumulator or a result, whichever has most.
    pub(crate) fn largest_value(&self) -> usize {
        self.info.input_size.max(self.info.acc_size).max(self.info.out_size)
    }

    /// Points to the value, which has `info.fields_size` bytes.
    pub(crate) fn fields(&self) -> *const u8 {
        self.fields
    }

    /// What it reads besides its input.
    pub(crate) fn tables(&self) -> impl Iterator<Item = Memory<'a>> + Clone {
        // SAFETY: the operator is borrowed for `'a`, and its tables borrow their buffers for at least as long.
        self.tables.iter().map(|table| unsafe { Memory::of_table(table) })
    }
}

pub fn check_types(operator: &OperatorInfo) -> Result<(), Error> {
    if operator.misplaces_table {
        return Err(Error::MisplacedTable {
            holder: format!("an element, the accumulator or the result of `{}`", operator.name()),
        });
    }
    let sizes = [
        ("an element", operator.input_size, MAX_VALUE_BYTES, ELEMENT_SIZES),
        ("the accumulator", operator.acc_size, MAX_VALUE_BYTES, "at most 16 KiB"),
        ("the result", operator.out_size, MAX_VALUE_BYTES, "at most 16 KiB"),
        ("a mapped element", operator.mapped_size, MAX_VALUE_BYTES, "at most 16 KiB"),
        ("the value", operator.fields_size, MAX_OPERATOR_BYTES, "at most 2 KiB"),
        ("the alignment", operator.fields_align, 64, "at most 64"),
    ];
    match sizes.into_iter().find(|(_, bytes, limit, _)| bytes > limit) {
        Some((what, bytes, _, allowed)) => {
            Err(Error::UnsupportedSize { operator: operator.name(), what, bytes, allowed })
        }
        None => Ok(()),
    }
}

pub const ELEMENT_SIZES: &str = "from 1 byte to 16 KiB";

/// What is found out by translating an operator, which takes too long to do for each call.
#[derive(PartialEq, Eq, Hash)]
enum Question {
    ReadsIndices,
    ReadsCount,
    OnlyCounts,
    ReadsPart { offset: usize, bytes: usize },
}

fn remembered(operator: &OperatorInfo, question: Question, find_out: impl FnOnce() -> bool) -> bool {
    static KNOWN: LazyLock<Mutex<FxHashMap<(TypeId, Question), bool>>> = LazyLock::new(Mutex::default);
    *KNOWN.lock().entry((operator.id, question)).or_insert_with(find_out)
}

/// [`OperatorInfo::reads_indices`]. An operator with no translation is taken to read them, and all else.
pub fn reads_indices(operator: &OperatorInfo) -> bool {
    remembered(operator, Question::ReadsIndices, || operator.reads_indices().unwrap_or(true))
}

pub fn reads_count(operator: &OperatorInfo) -> bool {
    remembered(operator, Question::ReadsCount, || operator.reads_count().unwrap_or(true))
}

pub fn only_counts(operator: &OperatorInfo) -> bool {
    remembered(operator, Question::OnlyCounts, || operator.only_counts())
}

/// [`OperatorInfo::reads_part`], of the part that this input gives.
pub fn reads_input(operator: &OperatorInfo, &InputPart { offset, bytes, .. }: &InputPart) -> bool {
    remembered(operator, Question::ReadsPart { offset, bytes }, || {
        operator.reads_part(offset, bytes).unwrap_or(true)
    })
}
