//! Patterns. No enum has fields, so every binding can be read before the pattern is known to match.

use super::{Lowered, Lowering, unsupported};
use crate::ir::{BinaryOp, Expr, ExprKind, Prim, Stmt, Type, Value};
use crate::trace::syntax::{Expr as Syntax, Limit, Pattern};

/// Alternatives that bind names multiply.
const MAX_ALTERNATIVES: usize = 256;

/// One way for a pattern to match.
#[derive(Clone)]
struct Case<'p> {
    condition: Expr,
    captures: Vec<(Capture<'p>, Expr)>,
}

#[derive(Clone, Copy)]
enum Capture<'p> {
    Binding(usize),
    Place(&'p Syntax),
}

impl Case<'_> {
    fn when(condition: Expr) -> Vec<Self> {
        vec![Case { condition, captures: Vec::new() }]
    }
}

impl Pattern {
    fn children(&self) -> Vec<&Pattern> {
        match self {
            Self::Bind(_, _, Some(inner)) | Self::Deref(inner) => vec![inner],
            Self::Items(items) | Self::Or(items) => items.iter().collect(),
            Self::Fields(fields) => fields.iter().map(|field| &field.1).collect(),
            _ => Vec::new(),
        }
    }

    /// Whether it has a `ref` binding.
    pub(super) fn borrows(&self) -> bool {
        matches!(self, Self::Bind(_, true, _)) || self.children().into_iter().any(Self::borrows)
    }
}

impl Lowering<'_, '_> {
    /// Declares the pattern's bindings, and gives the condition under which it matches.
    pub(super) fn bind(&mut self, pattern: &Pattern, value: Expr) -> Lowered {
        self.test(pattern, &value, None, false)
    }

    /// Under `&&` this is lowered in an inner block, and its bindings are used outside that.
    pub(super) fn let_condition(&mut self, pattern: &Pattern, value: &Syntax) -> Lowered {
        let value = self.scrutinee(value, [pattern])?;
        self.test(pattern, &value, None, true)
    }

    pub(super) fn declare_unset(&mut self, pattern: &Pattern, ty: Option<Type>) {
        if let Pattern::Bind(binding, ..) = pattern {
            let id = self.declare(*binding, ty);
            self.emit(Stmt::Let(id, None));
        }
        pattern.children().into_iter().for_each(|inner| self.declare_unset(inner, None));
    }

    pub(super) fn test(
        &mut self,
        pattern: &Pattern,
        value: &Expr,
        guard: Option<&Syntax>,
        hoist: bool,
    ) -> Lowered {
        let cases = self.cases(pattern, value.clone(), false)?;
        let hoist = hoist || cases.len() > 1;
        for (capture, value) in &cases[0].captures {
            if let (Capture::Binding(binding), true) = (capture, hoist) {
                let id = self.declare(*binding, Some(value.ty.clone()));
                self.locals[id.0].local.hoisted = true;
            }
        }
        // A guard that fails is tried again with the next alternative's bindings.
        let mut matches = Expr::bool(false);
        for case in cases {
            matches = self.short_circuit(BinaryOp::Or, matches, |this| {
                case.captures
                    .into_iter()
                    .try_for_each(|(capture, value)| this.capture(capture, value, hoist))?;
                match guard {
                    Some(guard) => {
                        this.short_circuit(BinaryOp::And, case.condition, |this| this.value(guard))
                    }
                    None => Ok(case.condition),
                }
            })?;
        }
        Ok(matches)
    }

    fn capture(&mut self, capture: Capture, value: Expr, hoisted: bool) -> Lowered<()> {
        match capture {
            Capture::Place(place) => self.store(place, value),
            Capture::Binding(binding) if hoisted => self.assign_local(self.bindings[&binding], value),
            Capture::Binding(binding) => {
                let id = self.declare(binding, Some(value.ty.clone()));
                self.initialise(id, value);
                Ok(())
            }
        }
    }

    /// `by_reference` is Rust's default binding mode, set once a pattern has looked through a reference.
    fn cases<'p>(&mut self, pattern: &'p Pattern, value: Expr, by_reference: bool) -> Lowered<Vec<Case<'p>>> {
        let capture =
            |capture, value| vec![Case { condition: Expr::bool(true), captures: vec![(capture, value)] }];
        let inner_mode = by_reference || matches!(value.ty, Type::Ref(_));
        match pattern {
            Pattern::Any | Pattern::Rest => Ok(Case::when(Expr::bool(true))),
            Pattern::Store(place) => Ok(capture(Capture::Place(place), value)),
            Pattern::Bind(binding, is_ref, inner) => {
                // Before edition 2024, `mut` resets the binding mode.
                let borrowed = *is_ref || by_reference && !self.traced.syntax.locals[*binding].1;
                let bound = capture(
                    Capture::Binding(*binding),
                    if borrowed { value.clone().address() } else { value.clone() },
                );
                match inner {
                    Some(inner) => both(bound, &self.cases(inner, value, by_reference)?),
                    None => Ok(bound),
                }
            }
            Pattern::Deref(inner) => self.cases(inner, value.deref(), false),
            Pattern::Equals(limit) => {
                let value = value.deref_all();
                let limit = self.limit(limit, &value.ty)?;
                Ok(Case::when(self.same(value, limit)?))
            }
            Pattern::Range(low, high, inclusive) => {
                let value = value.deref_all();
                let mut condition = Expr::bool(true);
                for (limit, op) in
                    [(low, BinaryOp::Ge), (high, if *inclusive { BinaryOp::Le } else { BinaryOp::Lt })]
                {
                    if let Some(limit) = limit {
                        let limit = self.limit(limit, &value.ty)?;
                        condition =
                            Expr::binary(BinaryOp::And, condition, self.compare(op, value.clone(), limit)?);
                    }
                }
                Ok(Case::when(condition))
            }
            Pattern::Items(items) => {
                let value = value.deref_all();
                let skipped = (value.ty.part_count().unwrap_or(0) + 1).saturating_sub(items.len());
                let rest = items.iter().position(|item| matches!(item, Pattern::Rest)).unwrap_or(items.len());
                let parts = items.iter().enumerate().filter(|(at, _)| *at != rest);
                let parts = parts.map(|(at, item)| (if at > rest { at + skipped - 1 } else { at }, item));
                self.all_parts(parts.collect(), value, inner_mode)
            }
            Pattern::Fields(fields) => {
                let value = value.deref_all();
                let parts =
                    fields.iter().map(|(name, inner)| Ok((self.field_position(&value.ty, name)?, inner)));
                let parts = parts.collect::<Lowered<_>>()?;
                self.all_parts(parts, value, inner_mode)
            }
            Pattern::Or(alternatives) => {
                let mut cases = Vec::new();
                for alternative in *alternatives {
                    cases.extend(self.cases(alternative, value.clone(), by_reference)?);
                }
                if cases.iter().any(|case| !case.captures.is_empty()) {
                    return Ok(cases);
                }
                let conditions = cases.into_iter().map(|case| case.condition);
                Ok(Case::when(
                    conditions.fold(Expr::bool(false), |any, next| Expr::binary(BinaryOp::Or, any, next)),
                ))
            }
        }
    }

    fn all_parts<'p>(
        &mut self,
        parts: Vec<(usize, &'p Pattern)>,
        value: Expr,
        by_reference: bool,
    ) -> Lowered<Vec<Case<'p>>> {
        if value.ty.part_count().is_none() {
            return unsupported("write an enum's variant without braces");
        }
        parts.into_iter().try_fold(Case::when(Expr::bool(true)), |cases, (position, pattern)| {
            both(cases, &self.cases(pattern, value.clone().part(position), by_reference)?)
        })
    }

    /// Structural equality, which is what a constant in a pattern means.
    fn same(&mut self, value: Expr, constant: Expr) -> Lowered {
        match value.ty.part_count() {
            Some(count) => (0..count).try_fold(Expr::bool(true), |all, at| {
                Ok(Expr::binary(
                    BinaryOp::And,
                    all,
                    self.same(value.clone().part(at), constant.clone().part(at))?,
                ))
            }),
            None if value.ty.size() == 0 => Ok(Expr::bool(true)),
            None => Ok(self.simplify(Expr::binary(BinaryOp::Eq, value, constant))),
        }
    }

    fn limit(&mut self, limit: &Limit, ty: &Type) -> Lowered {
        let text = match limit {
            Limit::Constant(fact) => {
                return self.constant(*fact).and_then(|constant| self.coerce(constant, ty));
            }
            Limit::Literal(text) => text,
        };
        let bits = match ty {
            Type::Scalar(Prim::F32) => text.parse::<f32>().ok().map(|value| value.to_bits().into()),
            Type::Scalar(Prim::F64) => text.parse::<f64>().ok().map(f64::to_bits),
            Type::Scalar(prim) => text.parse::<i128>().ok().map(|value| prim.encode(value)),
            _ => None,
        };
        match bits {
            Some(bits) => Ok(Expr::new(ty.clone(), ExprKind::Constant(Value::Bits(bits)))),
            None => unsupported(format!("the pattern `{text}` does not fit what it is matched against")),
        }
    }
}

fn both<'p>(firsts: Vec<Case<'p>>, seconds: &[Case<'p>]) -> Lowered<Vec<Case<'p>>> {
    if firsts.len() * seconds.len() > MAX_ALTERNATIVES {
        return unsupported(format!(
            "a pattern binds names in more than {MAX_ALTERNATIVES} ways; split the arm"
        ));
    }
    let pairs = firsts.iter().flat_map(|first| seconds.iter().map(move |second| (first, second)));
    Ok(pairs
        .map(|(first, second)| Case {
            condition: Expr::binary(BinaryOp::And, first.condition.clone(), second.condition.clone()),
            captures: [&first.captures[..], &second.captures[..]].concat(),
        })
        .collect())
}
