//! Values, in Rust's order of evaluation.

use super::place::Access;
use super::{Lowered, Lowering, Stop, unsupported};
use crate::ir::{Expr, ExprKind, Panic, Stmt, Table, TableId, Type};
use crate::trace::Fact;
use crate::trace::syntax::{Expr as Syntax, FactId};

impl Lowering<'_, '_> {
    pub(super) fn value(&mut self, syntax: &Syntax) -> Lowered {
        match *syntax {
            Syntax::Local(_) | Syntax::Field(..) | Syntax::Index(..) | Syntax::Deref(_) => {
                self.place(syntax, Access::Read).map(|value| self.simplify(value))
            }
            Syntax::Constant(fact) => self.constant(fact),
            Syntax::Borrow(place, mutable) => {
                Ok(self.place(place, if mutable { Access::Write } else { Access::Borrow })?.address())
            }
            Syntax::Cast(fact, operand) => self.cast(fact, operand),
            Syntax::Tuple(items) => self.values(items).map(|items| self.tuple(items)),
            Syntax::Array(fact, items) => {
                let items = self.values(items)?;
                self.aggregate(self.type_fact(fact)?, items)
            }
            Syntax::Repeat(fact, item) => {
                let item = self.value(item)?;
                Ok(Expr::new(self.type_fact(fact)?, ExprKind::Repeat(Box::new(item))))
            }
            Syntax::Struct(fact, fields, rest) => self.struct_literal(self.type_fact(fact)?, fields, rest),
            Syntax::Unary(op, fact, operand) => self.unary(op, fact, operand),
            Syntax::Binary(op, fact, left, right) => self.binary(op, fact, left, right),
            Syntax::Logical(op, left, right) => self.logical(op, left, right),
            Syntax::Compound(op, fact, place, value, order) => self.compound(op, fact, place, value, order),
            Syntax::Contains(operands, inclusive) => self.contains(operands, inclusive),
            Syntax::Assign(target, value) => self.assignment(target, value),
            Syntax::Call(fact, args) => self.values(args).and_then(|args| self.call(fact, args)),
            Syntax::Method(fact, args) => self.method_call(fact, args),
            Syntax::Block(target, statements, has_value) => self.block(target, statements, has_value),
            Syntax::Let(pattern, ty, value, otherwise) => self.let_statement(pattern, ty, value, otherwise),
            Syntax::Test(pattern, value) => self.let_condition(pattern, value),
            Syntax::If(condition, then, otherwise) => self.branch(condition, then, otherwise),
            Syntax::Match(value, arms) => self.match_arms(value, arms),
            Syntax::Loop(target, condition, body) => self.plain_loop(target, condition, body),
            Syntax::For(target, pattern, sequence, body) => self.for_loop(target, pattern, sequence, body),
            Syntax::Break(target, value) => self.break_to(target, value),
            Syntax::Continue(target) => self.diverge(Stmt::Continue(self.exits[&target].label)),
            Syntax::Return(value) => self.optional_value(value).and_then(|value| self.return_value(value)),
            Syntax::Panic => {
                self.can_panic = true;
                self.diverge(Stmt::Panic(Panic::Explicit))
            }
        }
    }

    pub(super) fn optional_value(&mut self, syntax: Option<&Syntax>) -> Lowered {
        syntax.map_or(Ok(Expr::unit()), |syntax| self.value(syntax))
    }

    pub(super) fn values<'s>(&mut self, items: impl IntoIterator<Item = &'s Syntax>) -> Lowered<Vec<Expr>> {
        self.values_after(Vec::new(), items)
    }

    /// Evaluates left to right: before an item's statements run, earlier values are saved from them.
    pub(super) fn values_after<'s>(
        &mut self,
        mut values: Vec<Expr>,
        items: impl IntoIterator<Item = &'s Syntax>,
    ) -> Lowered<Vec<Expr>> {
        for item in items {
            let (statements, value) = self.nested(|this| this.value(item))?;
            if statements.iter().any(|statement| self.may_overwrite(statement)) {
                values = values.into_iter().map(|earlier| self.settle(earlier)).collect();
            }
            self.statements.extend(statements);
            values.push(value.ok_or(Stop::Diverged)?);
        }
        Ok(values)
    }

    fn may_overwrite(&self, statement: &Stmt) -> bool {
        match statement {
            Stmt::Let(..) | Stmt::Panic(_) => false,
            Stmt::Call(_, callee, _) => self.shared.module.functions[callee.0].writes_through_params,
            Stmt::If(_, then, otherwise) => {
                then.iter().chain(otherwise).any(|inner| self.may_overwrite(inner))
            }
            _ => true,
        }
    }

    /// Whether `value` would be the same if it were computed later.
    fn is_stable(&self, value: &Expr) -> bool {
        match &value.kind {
            ExprKind::Local(id) => !self.locals[id.0].mutable,
            // A place's pointer and indices are pinned down when it is lowered.
            ExprKind::AddressOf(_) => true,
            ExprKind::Deref(_) => false,
            ExprKind::Call(_, args) if args.iter().any(|arg| arg.ty.holds_reference()) => false,
            _ => value.operands().iter().all(|operand| self.is_stable(operand)),
        }
    }

    /// Makes `value` safe to use once, later.
    pub(super) fn settle(&mut self, value: Expr) -> Expr {
        if self.is_stable(&value) { value } else { self.temporary("saved", value) }
    }

    /// Makes `value` safe and cheap to use many times, later.
    pub(super) fn freeze(&mut self, value: Expr) -> Expr {
        if let (ExprKind::Aggregate(parts), Type::Struct(_)) = (&value.kind, &value.ty) {
            let parts = parts.iter().map(|part| self.freeze(part.clone())).collect();
            return Expr::new(value.ty, ExprKind::Aggregate(parts));
        }
        if is_cheap(&value) && self.is_stable(&value) { value } else { self.temporary("value", value) }
    }

    /// Makes `value` cheap to use many times, at once.
    pub(super) fn share(&mut self, value: Expr) -> Expr {
        if is_cheap(&value) { value } else { self.freeze(value) }
    }

    pub(super) fn constant(&mut self, fact: FactId) -> Lowered {
        let Some(Fact::Constant(ty, value, name)) = self.traced.facts.get(fact) else {
            return unsupported("a constant is missing from its expansion");
        };
        if !holds_array(ty) || ty.size() == 0 {
            return Ok(Expr::new(ty.clone(), ExprKind::Constant(value.clone())));
        }
        let table = Table { name, ty: ty.clone(), value: value.clone() };
        let tables = &mut self.shared.module.tables;
        let position = tables.iter().position(|known| *known == table).unwrap_or_else(|| {
            tables.push(table);
            tables.len() - 1
        });
        Ok(Expr::new(ty.clone(), ExprKind::Table(TableId(position))))
    }

    fn cast(&mut self, fact: FactId, operand: &Syntax) -> Lowered {
        let operand = self.value(operand)?;
        match (&operand.ty, self.type_fact(fact)?) {
            (from, to) if *from == to => Ok(operand),
            (Type::Enum(layout), Type::Scalar(to)) if layout.size == 0 => {
                Ok(Expr::integer(to, layout.variants[0].1))
            }
            (Type::Enum(layout), Type::Scalar(to)) => {
                let tag = layout.tag;
                Ok(operand.cast(tag).cast(to))
            }
            (Type::Scalar(_), Type::Scalar(to)) => Ok(operand.cast(to)),
            _ => unsupported("it has a cast that is not between numbers"),
        }
    }

    pub(super) fn tuple(&self, items: Vec<Expr>) -> Expr {
        let types: Vec<Type> = items.iter().map(|item| item.ty.clone()).collect();
        let ty = self.shared.tuples.get(&types).cloned().unwrap_or_else(|| Type::local_tuple(types));
        Expr::new(ty, ExprKind::Aggregate(items))
    }

    fn aggregate(&self, ty: Type, parts: Vec<Expr>) -> Lowered {
        if ty.part_count() != Some(parts.len()) {
            return unsupported("write an enum's variant without braces");
        }
        let parts =
            parts.into_iter().enumerate().map(|(position, part)| self.coerce(part, ty.part(position)));
        Ok(Expr::new(ty.clone(), ExprKind::Aggregate(parts.collect::<Lowered<_>>()?)))
    }

    fn struct_literal(&mut self, ty: Type, fields: &[(&str, Syntax)], rest: Option<&Syntax>) -> Lowered {
        let mut values = self.values(fields.iter().map(|field| &field.1).chain(rest))?;
        let base = rest.and_then(|_| values.pop()).map(|base| self.share(base));
        let mut parts = vec![None; ty.part_count().unwrap_or(0)];
        for ((name, _), value) in fields.iter().zip(values) {
            parts[self.field_position(&ty, name)?] = Some(value);
        }
        let parts = parts.into_iter().enumerate();
        let parts = parts.filter_map(|(position, part)| part.or_else(|| Some(base.clone()?.part(position))));
        self.aggregate(ty, parts.collect())
    }
}

fn is_cheap(value: &Expr) -> bool {
    match &value.kind {
        ExprKind::Constant(_) | ExprKind::Table(_) | ExprKind::Local(_) | ExprKind::AddressOf(_) => true,
        ExprKind::Field(..) | ExprKind::Index(_) | ExprKind::Deref(_) => {
            value.operands().iter().all(is_cheap)
        }
        _ => false,
    }
}

fn holds_array(ty: &Type) -> bool {
    matches!(ty, Type::Array(..)) || ty.inner().into_iter().any(holds_array)
}
