//! The header of a `.npy` file: a Python dictionary with the array's type, order and shape.

use std::io::Read;

use py_literal::Value;

use super::{HeaderField, check_data_fits, check_length, npy_type};
use crate::error::FileError;
use crate::stats::tensor::{Encoding, Place, Tensor};

pub const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy's own limit is 10,000 bytes.
const MAX_HEADER: u64 = 1 << 16;
/// The dictionary, and a tuple in it.
const MAX_DEPTH: usize = 2;

/// `file` has `len` bytes, and is at its start.
pub fn tensor(file: &mut impl Read, len: u64, name: String, place: Place) -> Result<Tensor, FileError> {
    let mut preamble = [0; MAGIC.len() + 2];
    check_length(preamble.len() as u128, len)?;
    file.read_exact(&mut preamble)?;
    let length_bytes = match preamble {
        [.., 1, _] => 2,
        [.., 2 | 3, _] => 4,
        [.., major, minor] => return Err(FileError::NpyVersion { major, minor }),
    };
    let field = HeaderField { offset: preamble.len() as u64, length_bytes, limit: MAX_HEADER };
    let (header, start) = field.read(file, len)?;

    let Ok(Value::Dict(entries)) = simplified(&header)?.trim().parse() else {
        return Err(damaged("it is not a Python dictionary"));
    };
    let entry = |key: &str| {
        let found = entries.iter().rfind(|(name, _)| name.as_string().is_some_and(|name| name == key));
        found.map(|(_, value)| value).ok_or_else(|| damaged(&format!("it has no `{key}`")))
    };
    let is_column_major = entry("fortran_order")?
        .as_boolean()
        .ok_or_else(|| damaged("`fortran_order` is not True or False"))?;
    let encoding = match entry("descr")? {
        Value::String(text) => {
            npy_type::parse(text).ok_or_else(|| damaged(&format!("{text:?} is not one of NumPy's types")))?
        }
        Value::List(_) => Err(npy_type::records()),
        _ => return Err(damaged("`descr` is not a type")),
    };
    let tensor = Tensor {
        name,
        shape: shape(entry("shape")?)?,
        place: Place { start, ..place },
        encoding: encoding.map(|encoding| Encoding { is_column_major, ..encoding }),
    };
    check_data_fits(&tensor, len)?;
    Ok(tensor)
}

fn damaged(how: &str) -> FileError {
    FileError::BadHeader(how.into())
}

fn shape(value: &Value) -> Result<Vec<u64>, FileError> {
    let too_large = || damaged("its shape has more than 2^64 elements");
    let not_sizes = || damaged("its shape is not a tuple of sizes");
    let size =
        |size: &Value| u64::try_from(size.as_integer().ok_or_else(not_sizes)?).map_err(|_| too_large());
    let sizes: Vec<u64> =
        value.as_tuple().ok_or_else(not_sizes)?.iter().map(size).collect::<Result<_, _>>()?;
    sizes.iter().copied().filter(|&size| size > 0).try_fold(1, u64::checked_mul).ok_or_else(too_large)?;
    Ok(sizes)
}

/// The header without what NumPy accepts and the parser does not: line breaks, and Python 2's `2L` and `u'text'`.
///
/// The parser's time doubles with each level of nesting. Only a record's list of fields nests, so lists are emptied.
fn simplified(header: &[u8]) -> Result<String, FileError> {
    let header = String::from_utf8_lossy(header);
    let mut letters = header.chars().peekable();
    let mut text = String::new();
    let (mut open_lists, mut depth) = (0usize, 0usize);
    while let Some(letter) = letters.next() {
        match letter {
            '\'' | '"' => match quoted(letter, &mut letters) {
                _ if open_lists > 0 => {}
                // No key or type has one, and the parser may see such a string end elsewhere than we do.
                string if string.contains('\\') => return Err(damaged("it has a backslash")),
                string => text += &string,
            },
            '[' => open_lists += 1,
            ']' if open_lists > 0 => {
                open_lists -= 1;
                text += if open_lists == 0 { "[]" } else { "" };
            }
            _ if open_lists > 0 => {}
            'L' if text.ends_with(|last: char| last.is_ascii_digit()) => {}
            'u' | 'U' if matches!(letters.peek(), Some('\'' | '"')) => {}
            '\r' | '\n' => text.push(' '),
            '-' | '+' => return Err(damaged("it has a number with a sign")),
            '(' | '{' if depth == MAX_DEPTH => return Err(damaged("it has nested brackets")),
            _ => {
                depth += usize::from(matches!(letter, '(' | '{'));
                depth = depth.saturating_sub(usize::from(matches!(letter, ')' | '}')));
                text.push(letter);
            }
        }
    }
    Ok(text)
}

/// A string with its quotes, given the first of them.
fn quoted(quote: char, letters: &mut impl Iterator<Item = char>) -> String {
    let mut string = String::from(quote);
    while let Some(letter) = letters.next() {
        string.push(letter);
        match letter {
            '\\' => string.extend(letters.next()),
            _ if letter == quote => break,
            _ => {}
        }
    }
    string
}
