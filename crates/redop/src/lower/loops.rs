//! `loop`, `while` and `for`.

use super::{Exit, Lowered, Lowering, unsupported, weight};
use crate::ir::{BinaryOp, Expr, ExprKind, Intrinsic, Panic, Prim, Stmt, Type};
use crate::trace::syntax::{Expr as Syntax, Pattern, Sequence, Target};

/// Unrolling turns indices into constants, which keeps arrays in registers. These bound its code size.
const MAX_UNROLLED_TRIPS: i128 = 64;
const MAX_UNROLLED_WEIGHT: u64 = 50_000;

/// The integers `first`, `first + step`, and so on, all in wrapping `u64` arithmetic.
struct Progression {
    prim: Prim,
    first: Expr,
    step: Expr,
    descending: bool,
    /// The position of the last item.
    last: Expr,
    is_empty: Expr,
}

fn u64_constant(value: i128) -> Expr {
    Expr::integer(Prim::U64, value)
}

impl Lowering<'_, '_> {
    pub(super) fn plain_loop(
        &mut self,
        target: Target,
        condition: Option<&Syntax>,
        body: &Syntax,
    ) -> Lowered {
        let (label, result) = (self.new_label(), self.result_local());
        self.exits.insert(target, Exit { label, result: Some(result), taken: condition.is_some() });
        let (body, _) = self.nested(|this| {
            if let Some(condition) = condition {
                let condition = this.value(condition)?;
                this.emit(Stmt::If(condition.negated(), vec![Stmt::Break(label)], Vec::new()));
            }
            this.value(body)
        })?;
        self.emit(Stmt::Loop(label, body));
        self.result_if(self.exits[&target].taken, result)
    }

    pub(super) fn for_loop(
        &mut self,
        target: Target,
        pattern: &Pattern,
        sequence: &Sequence,
        body: &Syntax,
    ) -> Lowered {
        match sequence {
            Sequence::Range(ends, false) => {
                let (start, end) = self.range_ends(ends)?;
                self.counted(target, pattern, (start, end), body, |_, counter| Ok(counter))
            }
            Sequence::Array(array) => {
                let array = self.value(array)?;
                let by_reference = matches!(array.ty, Type::Ref(_));
                let array = self.freeze(array);
                let array = self.follow_all(array);
                let len = u64_constant(array.ty.part_count().unwrap_or(0) as i128);
                self.counted(target, pattern, (u64_constant(0), len), body, |this, counter| {
                    let item = this.item(array, counter)?;
                    Ok(if by_reference { item.address() } else { item })
                })
            }
            _ => {
                let items = self.progression(sequence)?;
                let range = (u64_constant(0), self.count(&items));
                self.counted(target, pattern, range, body, |this, counter| {
                    Ok(this.term(&items, counter).cast(items.prim))
                })
            }
        }
    }

    fn range_ends(&mut self, ends: &[Syntax; 2]) -> Lowered<(Expr, Expr)> {
        let ends = self.values(ends)?;
        Ok((self.freeze(ends[0].clone()), self.freeze(ends[1].clone())))
    }

    fn counted(
        &mut self,
        target: Target,
        pattern: &Pattern,
        (start, end): (Expr, Expr),
        body: &Syntax,
        item: impl FnOnce(&mut Self, Expr) -> Lowered,
    ) -> Lowered {
        let (Some(starts), Some(ends)) = (self.bounds(&start), self.bounds(&end)) else {
            return unsupported("only a range of integers can be iterated on the GPU");
        };
        if starts.0 >= ends.1 {
            return Ok(Expr::unit());
        }
        let label = self.new_label();
        self.exits.insert(target, Exit { label, result: None, taken: false });
        let counter = self.new_local("step", Some(start.ty.clone()), false);
        self.locals[counter.0].bounds = Some((starts.0, ends.1 - 1));
        let (body, _) = self.nested(|this| {
            let item = item(this, this.read(counter))?;
            match (pattern, &item.kind) {
                // The usual `for i in a..b` needs no copy of its counter.
                (&Pattern::Bind(binding, false, None), ExprKind::Local(id))
                    if *id == counter && !this.traced.syntax.locals[binding].1 =>
                {
                    this.locals[counter.0].local.name = this.traced.syntax.locals[binding].0;
                    this.bindings.insert(binding, counter);
                }
                _ if pattern.borrows() => {
                    drop(this.in_memory(item).and_then(|item| this.bind(pattern, item))?)
                }
                _ => drop(this.bind(pattern, item)?),
            }
            this.value(body)
        })?;
        let trips = start.as_integer().zip(end.as_integer()).map(|(start, end)| end - start);
        let unroll = trips.is_some_and(|trips| {
            trips <= MAX_UNROLLED_TRIPS
                && weight::of_block(&body, &self.shared.module).saturating_mul(trips as u64)
                    <= MAX_UNROLLED_WEIGHT
        });
        self.emit(Stmt::For { label, counter, start, end, unroll, body });
        Ok(Expr::unit())
    }

    fn term(&mut self, items: &Progression, position: Expr) -> Expr {
        let offset = self.arithmetic(BinaryOp::Mul, position, items.step.clone());
        self.arithmetic(
            if items.descending { BinaryOp::Sub } else { BinaryOp::Add },
            items.first.clone(),
            offset,
        )
    }

    fn progression(&mut self, sequence: &Sequence) -> Lowered<Progression> {
        match sequence {
            Sequence::Range(ends, inclusive) => {
                let (start, end) = self.range_ends(ends)?;
                let Some(prim) = start.ty.integer_prim() else {
                    return unsupported("only a range of integers can be iterated on the GPU");
                };
                let op = if *inclusive { BinaryOp::Gt } else { BinaryOp::Ge };
                let is_empty = self.compare(op, start.clone(), end.clone())?;
                let first = start.cast(Prim::U64);
                let span = self.arithmetic(BinaryOp::Sub, end.cast(Prim::U64), first.clone());
                let last = self.arithmetic(BinaryOp::Sub, span, u64_constant((!inclusive).into()));
                Ok(Progression { prim, first, step: u64_constant(1), descending: false, last, is_empty })
            }
            Sequence::Reversed(inner) => {
                let items = self.progression(inner)?;
                let first = self.term(&items, items.last.clone());
                Ok(Progression { first: self.freeze(first), descending: !items.descending, ..items })
            }
            Sequence::StepBy(inner, stride) => {
                let items = self.progression(inner)?;
                let stride = self.value(stride)?;
                let stride = self.freeze(stride);
                self.panic_if(
                    Expr::binary(BinaryOp::Eq, stride.clone(), u64_constant(0)),
                    Panic::InvalidArgument,
                );
                let last = self.simplify(Expr::binary(BinaryOp::Div, items.last, stride.clone()));
                let step = self.arithmetic(BinaryOp::Mul, items.step, stride);
                Ok(Progression { last, step: self.freeze(step), ..items })
            }
            Sequence::Array(_) => unsupported("only a range can be reversed or stepped on the GPU"),
        }
    }

    fn count(&mut self, items: &Progression) -> Expr {
        // Saturating loses the last of 2^64 steps, which no program reaches.
        let count = match items.last.as_integer() {
            Some(last) => u64_constant((last + 1).min(u64::MAX.into())),
            None => {
                let add = Intrinsic { name: "saturating_add", names_result: false };
                Expr::new(
                    Type::Scalar(Prim::U64),
                    ExprKind::Intrinsic(add, vec![items.last.clone(), u64_constant(1)]),
                )
            }
        };
        let count = self.simplify(Expr::select(items.is_empty.clone(), u64_constant(0), count));
        self.freeze(count)
    }
}
