//! Where partial results wait for their neighbours in the pairwise tree.

use std::mem::MaybeUninit;

/// Less work than this is not worth offering to another thread.
pub const TASK_ELEMENTS: u64 = 1 << 16;

/// Partial results, the latest on top. They are not aligned.
#[derive(Clone)]
pub struct Stack {
    bytes: Vec<MaybeUninit<u8>>,
    pub len: usize,
    pub acc_bytes: usize,
}

impl Stack {
    pub fn new(acc_bytes: usize) -> Self {
        Self { bytes: Vec::new(), len: 0, acc_bytes }
    }

    pub fn at(&mut self, position: usize) -> *mut u8 {
        self.bytes.as_mut_ptr().wrapping_add(position * self.acc_bytes).cast()
    }

    /// Gives the place for `count` more, which the caller must write.
    pub fn push(&mut self, count: usize) -> *mut u8 {
        self.len += count;
        if self.bytes.len() < self.len * self.acc_bytes {
            self.bytes.resize(2 * self.len * self.acc_bytes, MaybeUninit::uninit());
        }
        self.at(self.len - count)
    }

    /// Joins the entries from `first` on into one, starting at the top. `combine` leaves its result on the left.
    pub fn join_from(&mut self, first: usize, combine: impl Fn(*mut u8, *const u8)) {
        while self.len > first + 1 {
            self.len -= 1;
            combine(self.at(self.len - 1), self.at(self.len));
        }
    }

    pub fn append(&mut self, other: &Self) {
        self.bytes.truncate(self.len * self.acc_bytes);
        self.bytes.extend_from_slice(&other.bytes[..other.len * self.acc_bytes]);
        self.len += other.len;
    }
}
