//! Recognises operators that are one operation of the hardware.

use crate::ir::{BinaryOp, Expr, ExprKind, FunctionId, Module, Prim, Stmt, Type};

/// Named as in `platform.cuh`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Add,
    And,
    Or,
    Xor,
    Min,
    Max,
}

/// What a function makes of the parameters after `self`, looking through calls and structs of one field.
#[derive(Clone, Copy, PartialEq)]
enum Term {
    Param(usize),
    Converted(usize, Prim),
    /// The count that `finish` is given. A collective has at least one rank, so it is never 0.
    Count,
    /// Whether that is 0.
    Never,
    One,
    /// Of the first two.
    Joined(Operation, Prim),
}

/// The number that `reduce_word` in `platform.cuh` takes, if `redux.sync` can do what `combine` does.
pub fn hardware_combine(module: &Module, combine: FunctionId) -> Option<u32> {
    match of_method(module, combine)? {
        Term::Joined(operation, prim @ (Prim::U32 | Prim::I32)) => Some(match operation {
            Operation::Min => 5 + u32::from(prim.is_signed()),
            Operation::Max => 7 + u32::from(prim.is_signed()),
            other => 1 + other as u32,
        }),
        _ => None,
    }
}

/// What `multimem.ld_reduce` can do to `input` in place of `lift` and `combine`.
pub fn switch_operation(
    module: &Module,
    input: &Type,
    [lift, combine, finish]: [FunctionId; 3],
) -> Option<Operation> {
    let (Term::Joined(operation, acc), &Type::Scalar(input)) = (of_method(module, combine)?, input) else {
        return None;
    };
    let is_supported = match (of_method(module, lift)?, acc, operation) {
        (Term::Param(1), Prim::F32 | Prim::F64, Operation::Add) => true,
        (Term::Param(1), _, _) => acc.is_integer() && matches!(acc.size(), 4 | 8),
        // The switch adds these in f32 and then rounds, so the operator must too.
        (Term::Converted(1, Prim::F32), Prim::F32, Operation::Add) => {
            matches!(input, Prim::F16 | Prim::Bf16)
                && of_finish(module, finish) == Some(Term::Converted(1, input))
        }
        _ => false,
    };
    is_supported.then_some(operation)
}

/// Whether each element adds 1 to an integer of 32 or 64 bits, and nothing else happens.
pub fn only_counts(module: &Module, lift: FunctionId, combine: FunctionId) -> bool {
    let adds = |term| matches!(term, Term::Joined(Operation::Add, acc) if acc.is_integer() && matches!(acc.size(), 4 | 8));
    !module.functions[lift.0].can_panic
        && of_method(module, lift) == Some(Term::One)
        && of_method(module, combine).is_some_and(adds)
}

/// Whether `finish` gives its accumulator as it is.
pub fn finishes_unchanged(module: &Module, finish: FunctionId) -> bool {
    of_finish(module, finish) == Some(Term::Param(1))
}

fn of_method(module: &Module, id: FunctionId) -> Option<Term> {
    of_call(module, id, &[None, Some(Term::Param(1)), Some(Term::Param(2))])
}

fn of_finish(module: &Module, id: FunctionId) -> Option<Term> {
    of_call(module, id, &[None, Some(Term::Param(1)), Some(Term::Count)])
}

fn of_call(module: &Module, id: FunctionId, args: &[Option<Term>]) -> Option<Term> {
    let function = &module.functions[id.0];
    let [Stmt::Return(result)] = &function.body[..] else { return None };
    of_expr(module, result, &args[..args.len().min(function.param_count)])
}

fn of_expr(module: &Module, value: &Expr, args: &[Option<Term>]) -> Option<Term> {
    let value = unwrapped(value);
    let operands: Vec<_> = value.operands().iter().map(|operand| of_expr(module, operand, args)).collect();
    let prim = if let Type::Scalar(prim) = value.ty { Some(prim) } else { None };
    let operation = match (&value.kind, &operands[..]) {
        _ if value.as_integer() == Some(1) => return Some(Term::One),
        (ExprKind::Local(local), _) => return *args.get(local.0)?,
        (ExprKind::Call(callee, _), _) => return of_call(module, *callee, &operands),
        (ExprKind::Cast(_), [Some(Term::Param(param))]) => return Some(Term::Converted(*param, prim?)),
        (ExprKind::Binary(BinaryOp::Eq, sides), [Some(Term::Count), _])
            if sides[1].as_integer() == Some(0) =>
        {
            return Some(Term::Never);
        }
        (ExprKind::Select(_), [Some(Term::Never), _, otherwise]) => return *otherwise,
        (ExprKind::Binary(BinaryOp::Add, _), _) => Operation::Add,
        (ExprKind::Binary(BinaryOp::BitAnd, _), _) => Operation::And,
        (ExprKind::Binary(BinaryOp::BitOr, _), _) => Operation::Or,
        (ExprKind::Binary(BinaryOp::BitXor, _), _) => Operation::Xor,
        (ExprKind::Intrinsic(intrinsic, _), _) if matches!(intrinsic.name, "min" | "minimum") => {
            Operation::Min
        }
        (ExprKind::Intrinsic(intrinsic, _), _) if matches!(intrinsic.name, "max" | "maximum") => {
            Operation::Max
        }
        _ => return None,
    };
    let both = [Some(Term::Param(1)), Some(Term::Param(2))];
    (operands.len() == 2 && both.iter().all(|param| operands.contains(param)))
        .then_some(Term::Joined(operation, prim?))
}

fn unwrapped(value: &Expr) -> &Expr {
    let is_wrapper = |ty: &Type| ty.part_count() == Some(1) && ty.size() == ty.part(0).size();
    match &value.kind {
        ExprKind::Aggregate(parts) if is_wrapper(&value.ty) => unwrapped(&parts[0]),
        ExprKind::Field(_, base) if is_wrapper(&base.ty) => unwrapped(base),
        _ => value,
    }
}
