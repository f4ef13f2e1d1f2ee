//! Recognises a `combine` that is one operation of the hardware.

use crate::ir::{BinaryOp, Expr, ExprKind, FunctionId, Module, Stmt, Type};

/// The number that `reduce_word` in `warp.cuh` takes, if `redux.sync` can do what the function does to its last two
/// parameters: one 32-bit integer operation, perhaps inside structs of one field.
pub fn hardware_combine(module: &Module, id: FunctionId) -> Option<u32> {
    let function = &module.functions[id.0];
    let [Stmt::Return(result)] = &function.body[..] else { return None };
    let result = unwrapped(result);
    let [left, right] = result.operands() else { return None };
    let mut operands = [left, right].map(|operand| match unwrapped(operand).kind {
        ExprKind::Local(local) => Some(function.param_count.wrapping_sub(local.0)),
        _ => None,
    });
    operands.sort();
    let Type::Scalar(prim) = result.ty else { return None };
    if operands != [Some(1), Some(2)] || !prim.is_integer() || prim.size() != 4 || left.ty != result.ty {
        return None;
    }
    let is_signed = prim.is_signed();
    match &result.kind {
        ExprKind::Call(callee, _) => hardware_combine(module, *callee),
        ExprKind::Binary(BinaryOp::Add, _) => Some(1),
        ExprKind::Binary(BinaryOp::BitAnd, _) => Some(2),
        ExprKind::Binary(BinaryOp::BitOr, _) => Some(3),
        ExprKind::Binary(BinaryOp::BitXor, _) => Some(4),
        ExprKind::Intrinsic(intrinsic, _) => match intrinsic.name {
            "min" | "minimum" => Some(5 + u32::from(is_signed)),
            "max" | "maximum" => Some(7 + u32::from(is_signed)),
            _ => None,
        },
        _ => None,
    }
}

fn unwrapped(value: &Expr) -> &Expr {
    let is_wrapper = |ty: &Type| ty.part_count() == Some(1) && ty.size() == ty.part(0).size();
    match &value.kind {
        ExprKind::Aggregate(parts) if is_wrapper(&value.ty) => unwrapped(&parts[0]),
        ExprKind::Field(_, base) if is_wrapper(&base.ty) => unwrapped(base),
        _ => value,
    }
}
