//! Blocks, `let`, `if`, `match` and jumps.

use super::place::Access;
use super::{Exit, Lowered, Lowering, Stop};
use crate::ir::{Expr, LocalId, Stmt};
use crate::trace::syntax::{Expr as Syntax, FactId, Pattern, Target};

impl Lowering<'_, '_> {
    /// A block without a label joins the one around it: every local gets a name of its own later.
    pub(super) fn block(
        &mut self,
        target: Option<Target>,
        statements: &[Syntax],
        has_value: bool,
    ) -> Lowered {
        let Some(target) = target else {
            let mut value = Expr::unit();
            for statement in statements {
                value = self.value(statement)?;
            }
            return Ok(if has_value { value } else { Expr::unit() });
        };
        let (label, result) = (self.new_label(), self.result_local());
        self.exits.insert(target, Exit { label, result: Some(result), taken: false });
        let (body, ended) = self.nested(|this| {
            let value = this.block(None, statements, has_value)?;
            this.assign_local(result, value)
        })?;
        self.emit(Stmt::Block(label, body));
        self.result_if(ended.is_some() || self.exits[&target].taken, result)
    }

    pub(super) fn result_if(&self, reached: bool, result: LocalId) -> Lowered {
        if reached { Ok(self.read(result)) } else { Err(Stop::Diverged) }
    }

    pub(super) fn let_statement(
        &mut self,
        pattern: &Pattern,
        ty: Option<FactId>,
        value: Option<&Syntax>,
        otherwise: Option<&Syntax>,
    ) -> Lowered {
        let ty = ty.map(|fact| self.type_fact(fact)).transpose()?;
        let Some(value) = value else {
            self.declare_unset(pattern, ty);
            return Ok(Expr::unit());
        };
        let mut value = match pattern {
            Pattern::Bind(_, false, None) => self.value(value)?,
            _ => self.scrutinee(value, [pattern])?,
        };
        if let Some(ty) = ty {
            value = self.coerce(value, &ty)?;
        }
        let matches = self.bind(pattern, value)?;
        if let Some(otherwise) = otherwise {
            let (otherwise, _) = self.nested(|this| this.value(otherwise))?;
            self.emit(Stmt::If(matches.negated(), otherwise, Vec::new()));
        }
        Ok(Expr::unit())
    }

    pub(super) fn scrutinee<'p>(
        &mut self,
        value: &Syntax,
        patterns: impl IntoIterator<Item = &'p Pattern>,
    ) -> Lowered {
        let borrows = patterns.into_iter().any(Pattern::borrows);
        self.place(value, if borrows { Access::Write } else { Access::Read })
    }

    pub(super) fn branch(
        &mut self,
        condition: &Syntax,
        then: &Syntax,
        otherwise: Option<&Syntax>,
    ) -> Lowered {
        let condition = self.value(condition)?;
        if let Some(known) = condition.as_integer() {
            return self.optional_value(if known == 1 { Some(then) } else { otherwise });
        }
        let (mut then, then_value) = self.nested(|this| this.value(then))?;
        let (mut otherwise, otherwise_value) = self.nested(|this| this.optional_value(otherwise))?;
        if let (Some(a), Some(b), [], []) = (&then_value, &otherwise_value, &then[..], &otherwise[..]) {
            return Ok(Expr::select(condition, a.clone(), self.coerce(b.clone(), &a.ty)?));
        }
        let reached = then_value.is_some() || otherwise_value.is_some();
        let result = self.result_local();
        for (block, value) in [(&mut then, then_value), (&mut otherwise, otherwise_value)] {
            if let Some(value) = value {
                block.extend(self.nested(|this| this.assign_local(result, value))?.0);
            }
        }
        self.emit(Stmt::If(condition, then, otherwise));
        self.result_if(reached, result)
    }

    /// The arms follow one another in a block that each leaves, so that many arms do not nest.
    pub(super) fn match_arms(
        &mut self,
        value: &Syntax,
        arms: &[(Pattern, Option<&Syntax>, Syntax)],
    ) -> Lowered {
        let value = self.scrutinee(value, arms.iter().map(|arm| &arm.0))?;
        let (label, result) = (self.new_label(), self.result_local());
        let mut reached = false;
        let (body, _) = self.nested(|this| {
            for (position, (pattern, guard, body)) in arms.iter().enumerate() {
                let is_last = position + 1 == arms.len();
                let matches = this.test(pattern, &value, *guard, false)?;
                let (mut body, ended) = this.nested(|this| {
                    let value = this.value(body)?;
                    this.assign_local(result, value)
                })?;
                reached |= ended.is_some();
                // rustc has checked that some arm matches.
                if is_last && guard.is_none() || matches.as_integer() == Some(1) {
                    this.statements.extend(body);
                    break;
                }
                body.extend(ended.map(|()| Stmt::Break(label)));
                this.emit(Stmt::If(matches, body, Vec::new()));
            }
            Ok(())
        })?;
        self.emit(Stmt::Block(label, body));
        self.result_if(reached, result)
    }

    pub(super) fn break_to(&mut self, target: Target, value: Option<&Syntax>) -> Lowered {
        let value = self.optional_value(value)?;
        let exit = self.exits[&target];
        self.exits.insert(target, Exit { taken: true, ..exit });
        if let Some(result) = exit.result {
            self.assign_local(result, value)?;
        }
        self.diverge(Stmt::Break(exit.label))
    }

    pub(super) fn return_value(&mut self, value: Expr) -> Lowered {
        let value = self.coerce(value, &self.traced.result)?;
        self.diverge(Stmt::Return(value))
    }
}
