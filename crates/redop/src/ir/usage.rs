//! Finds out whether a function looks at one of its parameters.

use super::{Expr, ExprKind, FunctionId, LocalId, Module, Stmt};

/// Passing it to a callee that ignores it does not count.
pub fn reads_param(module: &Module, function: FunctionId, position: usize) -> bool {
    Search { module, local: LocalId(position) }.block(&module.functions[function.0].body)
}

struct Search<'a> {
    module: &'a Module,
    local: LocalId,
}

impl Search<'_> {
    fn block(&self, block: &[Stmt]) -> bool {
        block.iter().any(|statement| match statement {
            Stmt::Let(_, Some(value)) | Stmt::Return(value) => self.expr(value),
            Stmt::Assign(place, value) => self.expr(place) || self.expr(value),
            Stmt::Call(_, callee, args) => self.call(*callee, args),
            Stmt::If(condition, then, otherwise) => {
                self.expr(condition) || self.block(then) || self.block(otherwise)
            }
            Stmt::For { start, end, body, .. } => self.expr(start) || self.expr(end) || self.block(body),
            Stmt::Block(_, body) | Stmt::Loop(_, body) => self.block(body),
            Stmt::Let(_, None) | Stmt::Break(_) | Stmt::Continue(_) | Stmt::Panic(_) => false,
        })
    }

    fn expr(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Local(local) => *local == self.local,
            ExprKind::Call(callee, args) => self.call(*callee, args),
            _ => expr.operands().iter().any(|operand| self.expr(operand)),
        }
    }

    fn call(&self, callee: FunctionId, args: &[Expr]) -> bool {
        args.iter()
            .enumerate()
            .any(|(position, arg)| self.expr(arg) && reads_param(self.module, callee, position))
    }
}
