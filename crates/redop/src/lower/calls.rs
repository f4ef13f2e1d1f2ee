//! Calls of device functions and of builtins.

use super::operators::native_unary;
use super::place::Access;
use super::{Lowered, Lowering, unsupported};
use crate::ir::{BinaryOp, Expr, ExprKind, FunctionId, Panic, Prim, Stmt, Type, Value};
use crate::trace::syntax::{Expr as Syntax, FactId};
use crate::trace::{Builtin, Fact, Precondition};

impl Lowering<'_, '_> {
    pub(super) fn method_call(&mut self, fact: FactId, args: &[Syntax]) -> Lowered {
        let access = match self.traced.facts.get(fact) {
            Some(Fact::Function(callee)) => match self.shared.traced[*callee].facts.first() {
                Some(Fact::Type(Type::Ref(_), true)) => Access::Write,
                Some(Fact::Type(Type::Ref(_), false)) => Access::Borrow,
                _ => Access::Read,
            },
            _ => Access::Read,
        };
        let receiver = match access {
            Access::Read => self.value(&args[0])?.deref_all(),
            _ => {
                let place = self.place(&args[0], access)?;
                self.follow_all(place).address()
            }
        };
        let args = self.values_after(vec![receiver], &args[1..])?;
        self.call(fact, args)
    }

    pub(super) fn call(&mut self, fact: FactId, args: Vec<Expr>) -> Lowered {
        match self.traced.facts.get(fact) {
            Some(Fact::Function(callee)) => self.call_function(FunctionId(*callee), args),
            Some(Fact::Builtin(builtin, precondition, result)) => {
                let args = self.check(*precondition, args.into_iter().map(Expr::deref_all).collect());
                let value = apply(*builtin, args, result)?;
                Ok(self.simplify(value))
            }
            _ => unsupported("a callee is missing from its expansion"),
        }
    }

    fn call_function(&mut self, id: FunctionId, args: Vec<Expr>) -> Lowered {
        let callee = &self.shared.module.functions[id.0];
        if args.len() != callee.param_count {
            return unsupported(format!("its call of `{}` has the wrong number of arguments", callee.name));
        }
        let args = args.into_iter().zip(&callee.locals).map(|(arg, param)| self.coerce(arg, &param.ty));
        let args = args.collect::<Lowered<_>>()?;
        let ty = callee.result.clone();
        if !callee.can_panic && !callee.writes_through_params {
            return Ok(Expr::new(ty, ExprKind::Call(id, args)));
        }
        self.can_panic |= callee.can_panic;
        let result = self.new_local("returned", Some(ty), false);
        self.emit(Stmt::Call(result, id, args));
        Ok(self.read(result))
    }

    fn check(&mut self, precondition: Precondition, mut args: Vec<Expr>) -> Vec<Expr> {
        let is_valid = match precondition {
            Precondition::None => return args,
            Precondition::NonZeroDivisor | Precondition::Division => {
                let must_fit = matches!(precondition, Precondition::Division);
                let (left, right) = self.check_division(args[0].clone(), args[1].clone(), must_fit);
                return vec![left, right];
            }
            Precondition::OrderedBounds => {
                (args[1], args[2]) = (self.share(args[1].clone()), self.share(args[2].clone()));
                Expr::binary(BinaryOp::Le, args[1].clone(), args[2].clone())
            }
            Precondition::AtLeast(least) => {
                args[0] = self.share(args[0].clone());
                let prim = args[0].ty.integer_prim().unwrap_or(Prim::I64);
                Expr::binary(BinaryOp::Ge, args[0].clone(), Expr::integer(prim, least.into()))
            }
        };
        let is_valid = self.simplify(is_valid);
        self.panic_if(is_valid.negated(), Panic::InvalidArgument);
        args
    }
}

fn apply(builtin: Builtin, args: Vec<Expr>, result: &Type) -> Lowered {
    Ok(match (builtin, &args[..], result) {
        (Builtin::Intrinsic(intrinsic), ..) => {
            Expr::new(result.clone(), ExprKind::Intrinsic(intrinsic, args))
        }
        (Builtin::Unary(op), [operand], _) => native_unary(op, operand.clone()),
        (Builtin::Binary(op), [left, right], _) => Expr::binary(op, left.clone(), right.clone()),
        (Builtin::Convert, [value @ Expr { ty: Type::Scalar(_), .. }], Type::Scalar(to)) => {
            value.clone().cast(*to)
        }
        (Builtin::Len, [Expr { ty: Type::Array(_, len), .. }], _) => Expr::integer(Prim::U64, *len as i128),
        (Builtin::Zero, [], _) => Expr::new(result.clone(), ExprKind::Constant(Value::Bits(0))),
        _ => return unsupported("it calls a method through `Deref`, which cannot run on the GPU"),
    })
}
