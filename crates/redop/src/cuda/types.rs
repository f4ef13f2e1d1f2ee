//! Declares C++ types with Rust's layout, and writes constants of them.

use std::collections::HashMap;
use std::fmt::Write;

use super::names::Namer;
use crate::ir::{EnumType, Prim, StructType, Type, Value};

struct Declared {
    name: String,
    /// For each field or variant, in Rust's order.
    members: Vec<String>,
}

pub struct Types {
    declared: HashMap<Type, Declared>,
    pub namer: Namer,
    pub declarations: String,
}

pub fn prim_name(prim: Prim) -> &'static str {
    match prim {
        Prim::Bool => "bool",
        Prim::I8 => "i8",
        Prim::I16 => "i16",
        Prim::I32 => "i32",
        Prim::I64 => "i64",
        Prim::U8 => "u8",
        Prim::U16 => "u16",
        Prim::U32 => "u32",
        Prim::U64 => "u64",
        Prim::F8E4M3 => "f8e4m3",
        Prim::F8E5M2 => "f8e5m2",
        Prim::F16 => "f16",
        Prim::Bf16 => "bf16",
        Prim::F32 => "f32",
        Prim::F64 => "f64",
    }
}

/// The fields that take space, in memory order. C++ has no type of size zero, so the rest are left out.
pub fn stored_fields(layout: &StructType) -> Vec<usize> {
    let mut positions: Vec<_> =
        (0..layout.fields.len()).filter(|&at| layout.fields[at].ty.size() > 0).collect();
    positions.sort_by_key(|&at| layout.fields[at].offset);
    positions
}

impl Types {
    pub fn new(namer: Namer) -> Self {
        Self { declared: HashMap::new(), namer, declarations: String::new() }
    }

    /// Declares `ty` and everything in it, if that is still to do.
    pub fn declare(&mut self, ty: &Type) {
        if self.declared.contains_key(ty) {
            return;
        }
        ty.inner().into_iter().for_each(|inner| self.declare(inner));
        let declared = match ty {
            Type::Struct(layout) => self.declare_struct(layout),
            Type::Enum(layout) => self.declare_enum(layout),
            _ => return,
        };
        self.declared.insert(ty.clone(), declared);
    }

    pub fn name(&self, ty: &Type) -> String {
        match ty {
            Type::Scalar(prim) => prim_name(*prim).into(),
            Type::Array(item, len) => format!("Array<{}, {len}>", self.name(item)),
            Type::Ref(target) => format!("{}*", self.name(target)),
            _ => self.declared[ty].name.clone(),
        }
    }

    pub fn member(&self, ty: &Type, position: usize) -> &str {
        &self.declared[ty].members[position]
    }

    fn declare_struct(&mut self, layout: &StructType) -> Declared {
        let wanted = match (layout.name, layout.fields.len()) {
            ("", 0) => "Unit",
            ("", _) => "Tuple",
            (name, _) => name,
        };
        let name = self.namer.name(wanted);
        let mut member_namer = self.namer.clone();
        let members: Vec<_> = layout.fields.iter().map(|field| member_namer.name(&field.name)).collect();

        let (mut body, mut checks) = (String::new(), format!("sizeof({name}) == {}", layout.size));
        let (mut end, mut natural_align) = (0usize, 1);
        for position in stored_fields(layout) {
            let (field, member) = (&layout.fields[position], &members[position]);
            if end.next_multiple_of(field.ty.align()) < field.offset {
                let _ = writeln!(body, "  u8 {}[{}];", member_namer.name("padding"), field.offset - end);
            }
            let _ = writeln!(body, "  {} {member};", self.name(&field.ty));
            if field.offset > 0 {
                let _ = write!(checks, " && offsetof({name}, {member}) == {}", field.offset);
            }
            (end, natural_align) = (field.offset + field.ty.size(), natural_align.max(field.ty.align()));
        }
        if end.next_multiple_of(layout.align) < layout.size {
            let _ = writeln!(body, "  u8 {}[{}];", member_namer.name("padding"), layout.size - end);
        }
        let alignment =
            if layout.align > natural_align { format!("alignas({}) ", layout.align) } else { String::new() };
        let _ = match layout.size {
            0 => writeln!(self.declarations, "struct {name} {{}};\n"),
            _ => writeln!(
                self.declarations,
                "struct {alignment}{name} {{\n{body}}};\nstatic_assert({checks});\n"
            ),
        };
        Declared { name, members }
    }

    fn declare_enum(&mut self, layout: &EnumType) -> Declared {
        let name = self.namer.name(layout.name);
        let mut member_namer = Namer::new("");
        let members: Vec<_> = layout.variants.iter().map(|variant| member_namer.name(variant.0)).collect();
        let values = layout.variants.iter().map(|variant| integer(layout.tag, variant.1));
        let list: Vec<_> =
            members.iter().zip(values).map(|(member, value)| format!("{member} = {value}")).collect();
        let _ = match layout.size {
            0 => writeln!(self.declarations, "struct {name} {{}};\n"),
            _ => writeln!(
                self.declarations,
                "enum class {name} : {} {{ {} }};\n",
                prim_name(layout.tag),
                list.join(", ")
            ),
        };
        Declared { name, members }
    }

    /// A struct or an array, from the text of each part.
    pub fn aggregate(&self, ty: &Type, part: impl Fn(usize) -> String) -> String {
        let parts: Vec<String> = match ty {
            Type::Struct(layout) => stored_fields(layout)
                .into_iter()
                .map(|at| format!(".{} = {}", self.member(ty, at), part(at)))
                .collect(),
            _ => vec![format!(
                "{{{}}}",
                (0..ty.part_count().unwrap_or(0)).map(part).collect::<Vec<_>>().join(", ")
            )],
        };
        format!("{}{{{}}}", self.name(ty), parts.join(", "))
    }

    pub fn constant(&self, ty: &Type, value: &Value) -> String {
        match (ty, value) {
            _ if ty.size() == 0 => format!("{}{{}}", self.name(ty)),
            (_, Value::Parts(parts)) => self.aggregate(ty, |at| self.constant(ty.part(at), &parts[at])),
            (Type::Enum(layout), Value::Bits(bits)) => {
                let position =
                    layout.variants.iter().position(|variant| variant.1 == layout.tag.decode(*bits));
                format!("{}::{}", self.name(ty), self.member(ty, position.unwrap_or(0)))
            }
            (Type::Scalar(prim), Value::Bits(bits)) => scalar(*prim, *bits),
            _ => unreachable!("a value has the shape of its type"),
        }
    }
}

/// NVRTC has no constant expression for an infinity or a NaN.
pub fn is_constant_expression(ty: &Type, value: &Value) -> bool {
    match (ty, value) {
        (_, Value::Parts(parts)) => {
            parts.iter().enumerate().all(|(at, part)| is_constant_expression(ty.part(at), part))
        }
        (Type::Scalar(Prim::F32), Value::Bits(bits)) => f32::from_bits(*bits as u32).is_finite(),
        (Type::Scalar(Prim::F64), Value::Bits(bits)) => f64::from_bits(*bits).is_finite(),
        _ => true,
    }
}

fn scalar(prim: Prim, bits: u64) -> String {
    let name = prim_name(prim);
    let float = match prim {
        Prim::Bool => return (bits != 0).to_string(),
        Prim::F32 => f32::from_bits(bits as u32).into(),
        Prim::F64 => f64::from_bits(bits),
        _ if prim.is_integer() => return integer(prim, prim.decode(bits)),
        _ => return format!("{name}{{{bits:#x}}}"),
    };
    let sign = if float.is_sign_negative() { "-" } else { "" };
    match prim {
        _ if float.is_infinite() => format!("{sign}rs::infinity<{name}>()"),
        Prim::F32 if float.is_nan() => format!("rs::bit_cast<f32>({bits:#x}u)"),
        _ if float.is_nan() => format!("rs::bit_cast<f64>({bits:#x}ull)"),
        // Rust prints the shortest digits that read back as the same value.
        Prim::F32 => format!("{:?}f", float as f32),
        _ => format!("{float:?}"),
    }
}

fn integer(prim: Prim, value: i128) -> String {
    let suffix = match prim {
        Prim::I32 => "",
        Prim::U32 => "u",
        Prim::I64 => "ll",
        Prim::U64 => "ull",
        _ => return format!("{}({value})", prim_name(prim)),
    };
    // C++ has no negative literals, and the least value's magnitude is out of range.
    if value < 0 && value == prim.range().0 {
        format!("({}{suffix} - 1)", value + 1)
    } else {
        format!("{value}{suffix}")
    }
}
