//! What a file's header says of a tensor.

use std::fmt;
use std::path::Path;
use std::rc::Rc;

use crate::dtype::{Dtype, with_type};

pub struct Tensor {
    pub name: String,
    pub shape: Vec<u64>,
    pub place: Place,
    pub encoding: Result<Encoding, Unreadable>,
}

/// Where a tensor's data is.
pub struct Place {
    pub file: Rc<Path>,
    /// Its number in the file, if that is a zip archive.
    pub member: Option<usize>,
    /// In bytes, from the start of the file or the member.
    pub start: u64,
}

#[derive(Clone, Copy)]
pub struct Encoding {
    pub dtype: Dtype,
    /// If so, each element is two values of `dtype`.
    pub is_complex: bool,
    pub is_big_endian: bool,
    pub is_column_major: bool,
}

/// A type that gets no statistics.
#[derive(Clone, Debug)]
pub struct Unreadable {
    /// As the file spells it.
    pub dtype: String,
    pub reason: &'static str,
}

impl Tensor {
    /// The bytes to read. A header's claim may be too large to count, and is then too large for its file.
    pub fn bytes(&self) -> u64 {
        let element = self.encoding.as_ref().map_or(0, Encoding::element_bytes);
        self.shape.iter().fold(element, |bytes, &size| bytes.saturating_mul(size))
    }

    pub fn dtype(&self) -> String {
        match &self.encoding {
            Ok(Encoding { dtype, is_complex: true, .. }) => format!("complex<{dtype}>"),
            Ok(Encoding { dtype, .. }) => dtype.to_string(),
            Err(unreadable) => unreadable.dtype.clone(),
        }
    }
}

impl Encoding {
    /// Real, little-endian and row-major.
    pub fn plain(dtype: Dtype) -> Self {
        Self { dtype, is_complex: false, is_big_endian: false, is_column_major: false }
    }

    pub fn complex(dtype: Dtype) -> Self {
        Self { is_complex: true, ..Self::plain(dtype) }
    }

    /// Of a real number, or of one part of a complex one.
    pub fn part_bytes(&self) -> usize {
        with_type!(self.dtype, T => size_of::<T>())
    }

    fn element_bytes(&self) -> u64 {
        (self.part_bytes() as u64) << u32::from(self.is_complex)
    }
}

impl fmt::Display for Unreadable {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "`{}`: {}", self.dtype, self.reason)
    }
}
