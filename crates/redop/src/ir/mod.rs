//! The typed IR. Expressions are pure and cannot fail; everything else is a statement.
//!
//! Invariants that lowering keeps, and the printer relies on:
//! - A division or an index comes after the check that makes it valid.
//! - A function comes after everything that it calls.
//! - A local outlives every pointer to it.

mod types;
pub mod usage;

pub use types::{EnumType, Prim, StructType, Type, Value};

macro_rules! ids {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $name(pub usize);
    )*};
}
ids!(FunctionId, LocalId, TableId, Label);

#[derive(Debug, Default)]
pub struct Module {
    pub functions: Vec<Function>,
    pub tables: Vec<Table>,
}

/// A constant array, kept in memory because it may be indexed at run time.
#[derive(Debug, PartialEq)]
pub struct Table {
    pub name: &'static str,
    pub ty: Type,
    pub value: Value,
}

#[derive(Debug)]
pub struct Function {
    pub name: String,
    /// The first `param_count` locals are the parameters.
    pub param_count: usize,
    pub locals: Vec<Local>,
    pub result: Type,
    pub body: Vec<Stmt>,
    pub can_panic: bool,
    pub writes_through_params: bool,
    /// Roughly the operations in one call, once inlined and unrolled.
    pub weight: u64,
}

#[derive(Debug)]
pub struct Local {
    pub name: &'static str,
    pub ty: Type,
    /// Declared at the top of the function, and not by a `Let`.
    pub hoisted: bool,
}

#[derive(Debug)]
pub enum Stmt {
    Let(LocalId, Option<Expr>),
    Assign(Expr, Expr),
    /// A call that may write or panic. It declares the local that takes its result.
    Call(LocalId, FunctionId, Vec<Expr>),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    Block(Label, Vec<Stmt>),
    Loop(Label, Vec<Stmt>),
    /// Counts `counter` from `start` up to, but not including, `end`.
    For {
        label: Label,
        counter: LocalId,
        start: Expr,
        end: Expr,
        unroll: bool,
        body: Vec<Stmt>,
    },
    Break(Label),
    Continue(Label),
    Return(Expr),
    Panic(Panic),
}

/// Why device code stopped where Rust would panic. The numbers are what a kernel reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Panic {
    DivisionByZero = 1,
    DivisionOverflow,
    IndexOutOfRange,
    InvalidArgument,
    Explicit,
}

impl Panic {
    pub fn from_code(code: u32) -> Option<Self> {
        use Panic::*;
        let all = [DivisionByZero, DivisionOverflow, IndexOutOfRange, InvalidArgument, Explicit];
        all.into_iter().find(|panic| *panic as u32 == code)
    }

    pub fn message(self) -> &'static str {
        match self {
            Self::DivisionByZero => "attempt to divide by zero",
            Self::DivisionOverflow => "attempt to divide with overflow",
            Self::IndexOutOfRange => "index out of bounds",
            Self::InvalidArgument => "a method such as `clamp` or `ilog2` got an argument that it refuses",
            Self::Explicit => "an assertion failed, or `panic!` was reached",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub ty: Type,
    pub kind: ExprKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    Constant(Value),
    Table(TableId),
    Local(LocalId),
    /// The field's position in `StructType::fields`, and the struct.
    Field(usize, Box<Expr>),
    Index(Box<[Expr; 2]>),
    Deref(Box<Expr>),
    AddressOf(Box<Expr>),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<[Expr; 2]>),
    Cast(Box<Expr>),
    Select(Box<[Expr; 3]>),
    Aggregate(Vec<Expr>),
    Repeat(Box<Expr>),
    Call(FunctionId, Vec<Expr>),
    Intrinsic(Intrinsic, Vec<Expr>),
}

/// A function of the C++ headers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Intrinsic {
    pub name: &'static str,
    /// Its result type is its first template argument.
    pub names_result: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Neg,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    BitAnd,
    BitOr,
    BitXor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    And,
    Or,
}

impl BinaryOp {
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge)
    }
}

impl Expr {
    pub fn new(ty: Type, kind: ExprKind) -> Self {
        Self { ty, kind }
    }

    pub fn unit() -> Self {
        Self::new(Type::unit(), ExprKind::Constant(Value::of_parts([])))
    }

    pub fn bool(value: bool) -> Self {
        Self::integer(Prim::Bool, value.into())
    }

    pub fn integer(prim: Prim, value: i128) -> Self {
        Self::new(Type::Scalar(prim), ExprKind::Constant(Value::Bits(prim.encode(value))))
    }

    pub fn as_integer(&self) -> Option<i128> {
        match (&self.kind, self.ty.integer_prim()) {
            (ExprKind::Constant(Value::Bits(bits)), Some(prim)) => Some(prim.decode(*bits)),
            _ => None,
        }
    }

    pub fn binary(op: BinaryOp, left: Self, right: Self) -> Self {
        match (op, left.as_integer(), right.as_integer()) {
            (BinaryOp::And, Some(1), _) | (BinaryOp::Or, Some(0), _) => right,
            (BinaryOp::And, _, Some(1)) | (BinaryOp::Or, _, Some(0)) => left,
            (BinaryOp::And, Some(0), _) | (BinaryOp::Or, Some(1), _) => left,
            _ => {
                let ty = if op.is_comparison() { Type::Scalar(Prim::Bool) } else { left.ty.clone() };
                Self::new(ty, ExprKind::Binary(op, Box::new([left, right])))
            }
        }
    }

    pub fn negated(self) -> Self {
        match (self.as_integer(), self.kind) {
            (Some(value), _) => Self::bool(value == 0),
            (_, ExprKind::Unary(UnaryOp::Not, inner)) => *inner,
            (_, kind) => {
                let inner = Box::new(Self::new(self.ty.clone(), kind));
                Self::new(self.ty, ExprKind::Unary(UnaryOp::Not, inner))
            }
        }
    }

    pub fn select(condition: Self, then: Self, otherwise: Self) -> Self {
        Self::new(then.ty.clone(), ExprKind::Select(Box::new([condition, then, otherwise])))
    }

    pub fn cast(self, prim: Prim) -> Self {
        match self.as_integer() {
            _ if self.ty == Type::Scalar(prim) => self,
            Some(value) if prim.is_integer() => Self::integer(prim, value),
            _ => Self::new(Type::Scalar(prim), ExprKind::Cast(Box::new(self))),
        }
    }

    pub fn address(self) -> Self {
        match self.kind {
            ExprKind::Deref(pointer) => *pointer,
            _ => Self::new(Type::Ref(self.ty.clone().into()), ExprKind::AddressOf(Box::new(self))),
        }
    }

    /// Follows one reference, if this is one.
    pub fn deref(self) -> Self {
        match (self.ty.clone(), self.kind) {
            (_, ExprKind::AddressOf(place)) => *place,
            (Type::Ref(target), kind) => {
                Self::new((*target).clone(), ExprKind::Deref(Box::new(Self::new(self.ty, kind))))
            }
            (ty, kind) => Self::new(ty, kind),
        }
    }

    pub fn deref_all(mut self) -> Self {
        while matches!(self.ty, Type::Ref(_)) {
            self = self.deref();
        }
        self
    }

    /// A field of a struct or an item of an array, by position.
    pub fn part(self, position: usize) -> Self {
        let ty = self.ty.part(position).clone();
        match (self.kind, &self.ty) {
            (ExprKind::Aggregate(mut parts), _) => parts.swap_remove(position),
            (ExprKind::Constant(Value::Parts(parts)), _) => {
                Self::new(ty, ExprKind::Constant(parts[position].clone()))
            }
            (kind, Type::Array(..)) => {
                let index = Self::integer(Prim::U64, position as i128);
                Self::new(ty, ExprKind::Index(Box::new([Self::new(self.ty, kind), index])))
            }
            (kind, _) => Self::new(ty, ExprKind::Field(position, Box::new(Self::new(self.ty, kind)))),
        }
    }

    pub fn operands(&self) -> &[Expr] {
        use ExprKind::*;
        match &self.kind {
            Constant(_) | Table(_) | Local(_) => &[],
            Field(_, one) | Deref(one) | AddressOf(one) | Unary(_, one) | Cast(one) | Repeat(one) => {
                std::slice::from_ref(one)
            }
            Index(two) | Binary(_, two) => &two[..],
            Select(three) => &three[..],
            Aggregate(many) | Call(_, many) | Intrinsic(_, many) => many,
        }
    }
}
