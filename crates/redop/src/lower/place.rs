//! Places: locals, and the fields, items and pointees reached from them.

use super::{Lowered, Lowering, Stop, unsupported};
use crate::ir::{BinaryOp, Expr, ExprKind, Panic, Prim, Stmt, Type};
use crate::trace::syntax::{Expr as Syntax, Pattern};

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Borrow,
    Write,
}

impl Lowering<'_, '_> {
    /// The result names the same memory whenever it is used later.
    pub(super) fn place(&mut self, syntax: &Syntax, access: Access) -> Lowered {
        match *syntax {
            Syntax::Local(binding) => match self.bindings.get(&binding) {
                Some(&id) => Ok(self.read(id)),
                // Its `let` was skipped, as code that never runs.
                None => Err(Stop::Diverged),
            },
            Syntax::Field(base, name) => {
                let base = self.place(base, access)?;
                let base = self.follow_all(base);
                let position = self.field_position(&base.ty, name)?;
                Ok(base.part(position))
            }
            Syntax::Index(base, index) => {
                let base = self.place(base, access)?;
                let base = self.follow_all(base);
                let index = self.value(index)?;
                self.item(base, index)
            }
            Syntax::Deref(pointer) => match self.value(pointer)? {
                pointer if matches!(pointer.ty, Type::Ref(_)) => Ok(self.freeze(pointer).deref()),
                _ => unsupported("`Deref` cannot run on the GPU; name the field"),
            },
            _ => {
                let value = self.value(syntax)?;
                Ok(match (access, &value.kind) {
                    (Access::Read, _) => self.freeze(value),
                    (Access::Borrow, ExprKind::Table(_)) => value,
                    _ => self.in_memory(value)?,
                })
            }
        }
    }

    /// Copies `value` to where it can be borrowed or written. Rust may keep such a temporary beyond the
    /// block that made it.
    pub(super) fn in_memory(&mut self, value: Expr) -> Lowered {
        let id = self.new_local("temporary", None, true);
        self.locals[id.0].local.hoisted = true;
        self.assign_local(id, value)?;
        Ok(self.read(id))
    }

    pub(super) fn follow_all(&mut self, mut place: Expr) -> Expr {
        while matches!(place.ty, Type::Ref(_)) {
            place = self.freeze(place).deref();
        }
        place
    }

    pub(super) fn field_position(&self, ty: &Type, name: &str) -> Lowered<usize> {
        match ty.field_position(name) {
            Some(position) => Ok(position),
            None => unsupported(format!(
                "it reaches the field `{name}` through `Deref`, which cannot run on the GPU"
            )),
        }
    }

    pub(super) fn item(&mut self, array: Expr, index: Expr) -> Lowered {
        let (Type::Array(item, len), Type::Scalar(Prim::U64)) = (array.ty.clone(), &index.ty) else {
            return unsupported("only an array can be indexed on the GPU, and only by `usize`");
        };
        if len == 0 {
            self.can_panic = true;
            return self.diverge(Stmt::Panic(Panic::IndexOutOfRange));
        }
        let index = self.freeze(index);
        let past_end = Expr::binary(BinaryOp::Ge, index.clone(), Expr::integer(Prim::U64, len as i128));
        self.panic_if(past_end, Panic::IndexOutOfRange);
        Ok(Expr::new((*item).clone(), ExprKind::Index(Box::new([array, index]))))
    }

    /// The value comes first, and is whole before any part of it is stored.
    pub(super) fn assignment(&mut self, target: &Pattern, value: &Syntax) -> Lowered {
        let value = self.value(value)?;
        let value = if matches!(target, Pattern::Store(_)) { value } else { self.freeze(value) };
        self.bind(target, value)?;
        Ok(Expr::unit())
    }

    pub(super) fn store(&mut self, target: &Syntax, mut value: Expr) -> Lowered<()> {
        if let Syntax::Local(binding) = target
            && let Some(&id) = self.bindings.get(binding)
        {
            return self.assign_local(id, value);
        }
        let (statements, place) = self.nested(|this| this.place(target, Access::Write))?;
        if !statements.is_empty() {
            value = self.settle(value);
        }
        self.statements.extend(statements);
        self.assign(place.ok_or(Stop::Diverged)?, value)
    }
}
