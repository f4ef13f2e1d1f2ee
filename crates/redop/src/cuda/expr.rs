//! Prints expressions. C++'s own operator is used where it means what Rust's does, and a function of
//! `rust.cuh` everywhere else.

use super::function::FunctionPrinter;
use super::types::prim_name;
use crate::ir::{BinaryOp, Expr, ExprKind, Prim, Type, UnaryOp};

/// Text, and whether it needs parentheses to be an operand.
struct Printed(String, bool);

impl FunctionPrinter<'_> {
    pub fn expr(&self, expr: &Expr) -> String {
        self.print(expr).0
    }

    fn operand(&self, expr: &Expr) -> String {
        match self.print(expr) {
            Printed(text, true) => format!("({text})"),
            Printed(text, false) => text,
        }
    }

    pub fn arguments(&self, args: &[Expr]) -> String {
        args.iter().map(|arg| self.expr(arg)).collect::<Vec<_>>().join(", ")
    }

    fn print(&self, expr: &Expr) -> Printed {
        let types = &self.module.types;
        let tight = |text| Printed(text, false);
        let loose = |text| Printed(text, true);
        // Values without bytes are not stored anywhere, and pointers to them are never followed.
        match &expr.ty {
            ty if ty.size() == 0 => return tight(format!("{}{{}}", types.name(ty))),
            Type::Ref(target) if target.size() == 0 => return tight("nullptr".into()),
            _ => {}
        }
        match &expr.kind {
            ExprKind::Constant(value) => {
                let text = types.constant(&expr.ty, value);
                let is_negative = text.starts_with('-');
                Printed(text, is_negative)
            }
            ExprKind::Table(id) => tight(self.module.tables[id.0].clone()),
            ExprKind::Local(id) => tight(self.locals[id.0].clone()),
            ExprKind::Field(position, base) => {
                let member = types.member(&base.ty, *position);
                tight(match &base.kind {
                    ExprKind::Deref(pointer) => format!("{}->{member}", self.operand(pointer)),
                    _ => format!("{}.{member}", self.operand(base)),
                })
            }
            ExprKind::Index(parts) => tight(format!("{}[{}]", self.operand(&parts[0]), self.expr(&parts[1]))),
            ExprKind::Deref(pointer) => loose(format!("*{}", self.operand(pointer))),
            ExprKind::AddressOf(place) if in_table(place) => {
                tight(format!("const_cast<{}>(&{})", types.name(&expr.ty), self.operand(place)))
            }
            ExprKind::AddressOf(place) => loose(format!("&{}", self.operand(place))),
            ExprKind::Unary(op, operand) => self.unary(*op, operand),
            ExprKind::Binary(op, sides) => self.binary(*op, &sides[0], &sides[1]),
            ExprKind::Cast(operand) => tight(self.cast(operand, &expr.ty)),
            ExprKind::Select(parts) => {
                let [condition, then, otherwise] = [0, 1, 2].map(|at| self.operand(&parts[at]));
                loose(format!("{condition} ? {then} : {otherwise}"))
            }
            ExprKind::Aggregate(parts) => tight(types.aggregate(&expr.ty, |at| self.expr(&parts[at]))),
            ExprKind::Repeat(item) => tight(format!("{}::repeat({})", types.name(&expr.ty), self.expr(item))),
            ExprKind::Call(id, args) => {
                tight(format!("{}({})", self.module.functions[id.0], self.arguments(args)))
            }
            ExprKind::Intrinsic(intrinsic, args) => {
                let result = if intrinsic.names_result {
                    format!("<{}>", types.name(&expr.ty))
                } else {
                    String::new()
                };
                tight(format!("rs::{}{result}({})", intrinsic.name, self.arguments(args)))
            }
        }
    }

    fn cast(&self, operand: &Expr, to: &Type) -> String {
        let (name, text) = (self.module.types.name(to), self.expr(operand));
        let is_native =
            |ty: &Type| ty.integer_prim().is_some() || matches!(ty, Type::Scalar(Prim::F32 | Prim::F64));
        // From a float to an integer, C++ is undefined where Rust saturates.
        let truncates = operand.ty.integer_prim().is_none() && to.integer_prim().is_some();
        if is_native(&operand.ty) && is_native(to) && !truncates && !is_small(&operand.ty) && !is_small(to) {
            format!("{name}({text})")
        } else {
            format!("rs::convert<{name}>({text})")
        }
    }

    fn unary(&self, op: UnaryOp, operand: &Expr) -> Printed {
        match (op, operand.ty.integer_prim()) {
            (UnaryOp::Neg, None) => Printed(format!("-{}", self.operand(operand)), true),
            (UnaryOp::Neg, Some(_)) => Printed(format!("rs::wrapping_neg({})", self.expr(operand)), false),
            (UnaryOp::Not, Some(Prim::Bool)) => Printed(format!("!{}", self.operand(operand)), false),
            (UnaryOp::Not, prim) => narrowed(prim, format!("~{}", self.operand(operand))),
        }
    }

    fn binary(&self, op: BinaryOp, left: &Expr, right: &Expr) -> Printed {
        let integer = left.ty.integer_prim();
        let overflows = integer.is_some_and(|prim| !matches!(prim, Prim::U32 | Prim::U64));
        let function = match op {
            BinaryOp::Add if overflows => "wrapping_add",
            BinaryOp::Sub if overflows => "wrapping_sub",
            BinaryOp::Mul if overflows => "wrapping_mul",
            BinaryOp::Shl => "wrapping_shl",
            BinaryOp::Shr => "wrapping_shr",
            BinaryOp::Rem if integer.is_none() => "rem",
            _ => {
                let [left, right] = [left, right].map(|side| match side.as_integer() {
                    None if op.is_comparison() && is_small(&side.ty) => {
                        format!("rs::promote({})", self.expr(side))
                    }
                    _ => self.operand(side),
                });
                let text = format!("{left} {} {right}", symbol(op));
                let gives_bool = op.is_comparison() || matches!(op, BinaryOp::And | BinaryOp::Or);
                return if gives_bool { Printed(text, true) } else { narrowed(integer, text) };
            }
        };
        Printed(format!("rs::{function}({}, {})", self.expr(left), self.expr(right)), false)
    }
}

/// Whether it is an integer that `rs::promote` and `rs::wrap` must hide from the compiler.
fn is_small(ty: &Type) -> bool {
    matches!(ty, Type::Scalar(prim) if prim.is_integer() && prim.size() < 4)
}

/// Undoes C++'s promotion of small integers to `int`.
fn narrowed(prim: Option<Prim>, text: String) -> Printed {
    match prim {
        Some(prim) if prim.size() == 2 => Printed(format!("rs::wrap<{}>({text})", prim_name(prim)), false),
        Some(prim) if prim.size() < 4 => Printed(format!("{}({text})", prim_name(prim)), false),
        _ => Printed(text, true),
    }
}

fn in_table(place: &Expr) -> bool {
    match &place.kind {
        ExprKind::Table(_) => true,
        ExprKind::Field(..) | ExprKind::Index(_) => in_table(&place.operands()[0]),
        _ => false,
    }
}

fn symbol(op: BinaryOp) -> &'static str {
    match op {
        BinaryOp::Add => "+",
        BinaryOp::Sub => "-",
        BinaryOp::Mul => "*",
        BinaryOp::Div => "/",
        BinaryOp::Rem => "%",
        BinaryOp::BitAnd => "&",
        BinaryOp::BitOr => "|",
        BinaryOp::BitXor => "^",
        BinaryOp::Shl => "<<",
        BinaryOp::Shr => ">>",
        BinaryOp::Eq => "==",
        BinaryOp::Ne => "!=",
        BinaryOp::Lt => "<",
        BinaryOp::Le => "<=",
        BinaryOp::Gt => ">",
        BinaryOp::Ge => ">=",
        BinaryOp::And => "&&",
        BinaryOp::Or => "||",
    }
}
