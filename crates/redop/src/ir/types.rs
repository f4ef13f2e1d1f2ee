//! Types with their Rust layout, and constant values.

use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Prim {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F8E4M3,
    F8E5M2,
    F16,
    Bf16,
    F32,
    F64,
}

impl Prim {
    pub const fn integer(bytes: usize, signed: bool) -> Self {
        match (bytes, signed) {
            (0 | 1, true) => Self::I8,
            (2, true) => Self::I16,
            (4, true) => Self::I32,
            (_, true) => Self::I64,
            (0 | 1, false) => Self::U8,
            (2, false) => Self::U16,
            (4, false) => Self::U32,
            (_, false) => Self::U64,
        }
    }

    pub fn size(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 | Self::F8E4M3 | Self::F8E5M2 => 1,
            Self::I16 | Self::U16 | Self::F16 | Self::Bf16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    pub fn is_integer(self) -> bool {
        self.is_signed() || matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    /// The least and greatest value of an integer or `bool`.
    pub fn range(self) -> (i128, i128) {
        let bits = if self == Self::Bool { 1 } else { 8 * self.size() };
        if self.is_signed() { (-(1 << (bits - 1)), (1 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) }
    }

    /// Wraps an integer to this width.
    pub fn encode(self, value: i128) -> u64 {
        value as u64 & (u64::MAX >> (64 - 8 * self.size()))
    }

    pub fn decode(self, bits: u64) -> i128 {
        let unused = 64 - 8 * self.size();
        if self.is_signed() { i128::from((bits << unused) as i64 >> unused) } else { i128::from(bits) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Scalar(Prim),
    Struct(Arc<StructType>),
    Enum(Arc<EnumType>),
    Array(Arc<Type>, usize),
    Ref(Arc<Type>),
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct StructType {
    /// Empty for a tuple.
    pub name: &'static str,
    pub size: usize,
    pub align: usize,
    /// In the order of declaration, which need not be that of memory.
    pub fields: Vec<Field>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub name: String,
    pub ty: Type,
    pub offset: usize,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct EnumType {
    pub name: &'static str,
    pub size: usize,
    pub tag: Prim,
    pub variants: Vec<(&'static str, i128)>,
    /// Whether `==` agrees with the discriminants, as a derived one does.
    pub plain_equality: bool,
    /// The same for `<`.
    pub plain_order: bool,
}

/// A field's name, type and offset.
type FieldRow = (&'static str, fn() -> Type, usize);

impl Type {
    pub fn of_struct<T>(name: &'static str, fields: &[FieldRow]) -> Self {
        Self::with_layout(name, const { size_of::<T>() }, const { align_of::<T>() }, fields)
    }

    fn with_layout(name: &'static str, size: usize, align: usize, fields: &[FieldRow]) -> Self {
        let fields = fields.iter().map(|&(name, ty, offset)| Field { name: name.into(), ty: ty(), offset });
        Self::Struct(Arc::new(StructType { name, size, align, fields: fields.collect() }))
    }

    /// A tuple that never leaves device code, so that any layout will do.
    pub fn local_tuple(items: impl IntoIterator<Item = Type>) -> Self {
        let (mut size, mut align, mut fields) = (0usize, 1, Vec::new());
        for (position, ty) in items.into_iter().enumerate() {
            let offset = size.next_multiple_of(ty.align());
            (size, align) = (offset + ty.size(), align.max(ty.align()));
            fields.push(Field { name: position.to_string(), ty, offset });
        }
        Self::Struct(Arc::new(StructType { name: "", size: size.next_multiple_of(align), align, fields }))
    }

    pub fn unit() -> Self {
        Self::local_tuple([])
    }

    pub fn size(&self) -> usize {
        match self {
            Self::Scalar(prim) => prim.size(),
            Self::Struct(layout) => layout.size,
            Self::Enum(layout) => layout.size,
            Self::Array(item, len) => item.size() * len,
            Self::Ref(_) => 8,
        }
    }

    pub fn align(&self) -> usize {
        match self {
            Self::Struct(layout) => layout.align,
            Self::Array(item, _) => item.align(),
            other => other.size().max(1),
        }
    }

    /// How an integer, a `bool` or an enum is stored.
    pub fn integer_prim(&self) -> Option<Prim> {
        match self {
            Self::Scalar(prim) if prim.is_integer() || *prim == Prim::Bool => Some(*prim),
            Self::Enum(layout) => Some(layout.tag),
            _ => None,
        }
    }

    /// The number of fields or items, for a struct or an array.
    pub fn part_count(&self) -> Option<usize> {
        match self {
            Self::Struct(layout) => Some(layout.fields.len()),
            Self::Array(_, len) => Some(*len),
            _ => None,
        }
    }

    pub fn part(&self, position: usize) -> &Type {
        match self {
            Self::Struct(layout) => &layout.fields[position].ty,
            Self::Array(item, _) => item,
            other => other,
        }
    }

    pub fn field_position(&self, name: &str) -> Option<usize> {
        let Self::Struct(layout) = self else { return None };
        layout.fields.iter().position(|field| field.name == name)
    }

    /// The types directly inside this one.
    pub fn inner(&self) -> Vec<&Type> {
        match self {
            Self::Struct(layout) => layout.fields.iter().map(|field| &field.ty).collect(),
            Self::Array(inner, _) | Self::Ref(inner) => vec![inner],
            _ => Vec::new(),
        }
    }

    pub fn holds_reference(&self) -> bool {
        matches!(self, Self::Ref(_)) || self.inner().into_iter().any(Self::holds_reference)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// A scalar or a discriminant, zero-extended.
    Bits(u64),
    Parts(Arc<[Value]>),
}

impl Value {
    pub fn of_parts(parts: impl IntoIterator<Item = Value>) -> Self {
        Self::Parts(parts.into_iter().collect())
    }

    pub fn of_discriminant<T>(discriminant: i128) -> Self {
        let bytes = if size_of::<T>() == 0 { 8 } else { size_of::<T>() };
        Self::Bits(Prim::integer(bytes, false).encode(discriminant))
    }

    /// Lays the value out as the GPU holds it, leaving padding as it was.
    pub fn write(&self, ty: &Type, bytes: &mut [u8]) {
        match self {
            Self::Bits(bits) => bytes[..ty.size()].copy_from_slice(&bits.to_le_bytes()[..ty.size()]),
            Self::Parts(parts) => {
                for (position, part) in parts.iter().enumerate() {
                    let offset = match ty {
                        Type::Struct(layout) => layout.fields[position].offset,
                        array => position * array.part(0).size(),
                    };
                    part.write(ty.part(position), &mut bytes[offset..]);
                }
            }
        }
    }
}
