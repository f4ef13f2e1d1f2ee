//! NumPy's spellings of types. It writes them as in `<f4`, but loads whatever `numpy.dtype` takes, and so other
//! programs write `=f4`, `f` and `float32` too.

use std::ffi::c_long;

use crate::dtype::Dtype;
use crate::stats::tensor::{Encoding, Unreadable};

const LONG_DOUBLES: &str = "these are long doubles, whose encoding the file does not state; convert it to a 32- or 64-bit float first";
const BYTE_FLOATS: &str =
    "these are 8-bit floats, whose encoding the file does not state; save it as safetensors, which does";
const RAW: &str = "these are raw bytes, which are not numeric; NumPy saves bfloat16 and float8 so, \
    and safetensors keeps their type";
const DATES: &str = "these are dates (datetime64), which are not numeric; convert it with `.astype('int64')`";
const DURATIONS: &str =
    "these are durations (timedelta64), which are not numeric; convert it with `.astype('int64')`";
const OBJECTS: &str =
    "these are pickled Python objects, which are not numeric; convert it with `.astype('float64')`";
const TEXT: &str = "this is text, which is not numeric";

pub fn records() -> Unreadable {
    Unreadable { dtype: "records".into(), reason: "records are not numeric; save each field as an array" }
}

/// `None` if this spells no type.
pub fn parse(text: &str) -> Option<Result<Encoding, Unreadable>> {
    let is_big_endian = text.starts_with('>') || (cfg!(target_endian = "big") && !text.starts_with('<'));
    let code = usual_spelling(text.strip_prefix(['<', '>', '=', '|']).unwrap_or(text));
    let unreadable = |reason| Some(Err(Unreadable { dtype: text.into(), reason }));
    let encoding = match code {
        "b1" => Encoding::plain(Dtype::Bool),
        "i1" => Encoding::plain(Dtype::I8),
        "i2" => Encoding::plain(Dtype::I16),
        "i4" => Encoding::plain(Dtype::I32),
        "i8" => Encoding::plain(Dtype::I64),
        "u1" => Encoding::plain(Dtype::U8),
        "u2" => Encoding::plain(Dtype::U16),
        "u4" => Encoding::plain(Dtype::U32),
        "u8" => Encoding::plain(Dtype::U64),
        "f2" => Encoding::plain(Dtype::F16),
        "f4" => Encoding::plain(Dtype::F32),
        "f8" => Encoding::plain(Dtype::F64),
        "c8" => Encoding::complex(Dtype::F32),
        "c16" => Encoding::complex(Dtype::F64),
        "f1" => return unreadable(BYTE_FLOATS),
        "f12" | "f16" | "c24" | "c32" => return unreadable(LONG_DOUBLES),
        // These may end in a size, and a time in its unit.
        _ => match code.split('[').next()?.trim_end_matches(|letter: char| letter.is_ascii_digit()) {
            "M" | "datetime" => return unreadable(DATES),
            "m" | "timedelta" => return unreadable(DURATIONS),
            "O" | "object" => return unreadable(OBJECTS),
            "S" | "U" | "a" | "str" | "bytes" => return unreadable(TEXT),
            "V" | "void" => return unreadable(RAW),
            _ => return None,
        },
    };
    Some(Ok(Encoding { is_big_endian, ..encoding }))
}

/// As in NumPy, a C `long` or a pointer has the size that it has on the machine that reads the file.
fn usual_spelling(code: &str) -> &str {
    let integers = |bytes| if bytes == 8 { ("i8", "u8") } else { ("i4", "u4") };
    let (long, unsigned_long) = integers(size_of::<c_long>());
    let (pointer, unsigned_pointer) = integers(size_of::<usize>());
    match code {
        "?" | "bool" | "bool_" => "b1",
        "b" | "int8" | "byte" => "i1",
        "h" | "int16" | "short" => "i2",
        "i" | "int32" | "intc" => "i4",
        "q" | "int64" | "longlong" => "i8",
        "B" | "uint8" | "ubyte" => "u1",
        "H" | "uint16" | "ushort" => "u2",
        "I" | "uint32" | "uintc" => "u4",
        "Q" | "uint64" | "ulonglong" => "u8",
        "l" | "long" => long,
        "L" | "ulong" => unsigned_long,
        "p" | "n" | "int" | "int_" | "intp" => pointer,
        "P" | "N" | "uint" | "uintp" => unsigned_pointer,
        "e" | "float16" | "half" => "f2",
        "f" | "float32" | "single" => "f4",
        "d" | "float64" | "double" | "float" => "f8",
        "g" | "float128" | "longdouble" => "f16",
        "F" | "complex64" | "csingle" => "c8",
        "D" | "complex128" | "cdouble" | "complex" => "c16",
        "G" | "complex256" | "clongdouble" => "c32",
        "c" => "S1",
        _ => code,
    }
}
