//! Lowers syntax trees and their facts to the typed IR.
//!
//! Types flow up from the leaves, where rustc gave them. Anything that does not fit is an error, never a
//! guess.

mod bounds;
mod calls;
mod control;
mod expr;
mod loops;
mod operators;
mod pattern;
mod place;
mod weight;

use std::collections::{HashMap, HashSet};

use crate::TranslateError;
use crate::ir::{Expr, ExprKind, Function, Label, Local, LocalId, Module, Panic, Stmt, Type};
use crate::trace::syntax::{self, FactId};
use crate::trace::{Fact, Traced};

/// Why an expression has no value.
enum Stop {
    /// Control never gets past it, so what follows in its block is dropped.
    Diverged,
    Unsupported(String),
}

type Lowered<T = Expr> = Result<T, Stop>;

fn unsupported<T>(problem: impl Into<String>) -> Lowered<T> {
    Err(Stop::Unsupported(problem.into()))
}

/// What several functions share. Each keeps its position in `traced` as its id.
struct Shared<'a> {
    traced: &'a [Traced],
    module: Module,
    /// The tuples whose layout rustc gave, by their items.
    tuples: HashMap<Vec<Type>, Type>,
}

pub fn lower(traced: &[Traced]) -> Result<Module, TranslateError> {
    let mut shared = Shared { traced, module: Module::default(), tuples: HashMap::new() };
    let mut seen = HashSet::new();
    for function in traced {
        let fact_types = function.facts.iter().filter_map(|fact| match fact {
            Fact::Type(ty, _) | Fact::Constant(ty, ..) | Fact::Builtin(.., ty) => Some(ty),
            _ => None,
        });
        fact_types.chain([&function.result]).for_each(|ty| note_tuples(ty, &mut seen, &mut shared.tuples));
    }
    for function in traced {
        let lowered = Lowering::new(&mut shared, function)
            .function()
            .map_err(|problem| TranslateError { function: function.syntax.name.into(), problem })?;
        shared.module.functions.push(lowered);
    }
    Ok(shared.module)
}

fn note_tuples<'a>(ty: &'a Type, seen: &mut HashSet<&'a Type>, tuples: &mut HashMap<Vec<Type>, Type>) {
    if !seen.insert(ty) {
        return;
    }
    if matches!(ty, Type::Struct(layout) if layout.name.is_empty()) {
        tuples.entry(ty.inner().into_iter().cloned().collect()).or_insert_with(|| ty.clone());
    }
    ty.inner().into_iter().for_each(|inner| note_tuples(inner, seen, tuples));
}

struct LocalState {
    local: Local,
    /// False until the first assignment to a local declared without a value.
    typed: bool,
    mutable: bool,
    /// What an immutable integer is known to lie within.
    bounds: Option<(i128, i128)>,
}

/// A loop or labelled block that is being lowered.
#[derive(Clone, Copy)]
struct Exit {
    label: Label,
    /// Where `break` leaves its value.
    result: Option<LocalId>,
    taken: bool,
}

struct Lowering<'a, 'b> {
    shared: &'a mut Shared<'b>,
    traced: &'b Traced,
    locals: Vec<LocalState>,
    /// The latest IR local of each local in the syntax tree. A guard may be lowered more than once.
    bindings: HashMap<usize, LocalId>,
    exits: HashMap<syntax::Target, Exit>,
    label_count: usize,
    /// The block being built.
    statements: Vec<Stmt>,
    can_panic: bool,
}

impl<'a, 'b> Lowering<'a, 'b> {
    fn new(shared: &'a mut Shared<'b>, traced: &'b Traced) -> Self {
        Self {
            shared,
            traced,
            locals: Vec::new(),
            bindings: HashMap::new(),
            exits: HashMap::new(),
            label_count: 0,
            statements: Vec::new(),
            can_panic: false,
        }
    }

    fn function(mut self) -> Result<Function, String> {
        let syntax = self.traced.syntax;
        if let Err(Stop::Unsupported(problem)) = self.body() {
            return Err(problem);
        }
        let params = &self.traced.facts[..syntax.params.len()];
        Ok(Function {
            name: [syntax.owner, syntax.name].join("_").trim_start_matches('_').into(),
            param_count: params.len(),
            locals: self.locals.into_iter().map(|state| state.local).collect(),
            result: self.traced.result.clone(),
            can_panic: self.can_panic,
            writes_through_params: params.iter().any(|fact| matches!(fact, Fact::Type(_, true))),
            weight: weight::of_block(&self.statements, &self.shared.module),
            body: self.statements,
        })
    }

    fn body(&mut self) -> Lowered {
        let syntax = self.traced.syntax;
        let mut destructured = Vec::new();
        for (position, pattern) in syntax.params.iter().enumerate() {
            let ty = Some(self.type_fact(position)?);
            match *pattern {
                syntax::Pattern::Bind(binding, false, None) => drop(self.declare(binding, ty)),
                _ => destructured.push((pattern, self.new_local("arg", ty, true))),
            }
        }
        for (pattern, param) in destructured {
            self.bind(pattern, self.read(param))?;
        }
        let value = self.value(&syntax.body)?;
        self.return_value(value)
    }

    fn type_fact(&self, fact: FactId) -> Lowered<Type> {
        match self.traced.facts.get(fact) {
            Some(Fact::Type(ty, _)) => Ok(ty.clone()),
            _ => unsupported("its expansion is out of step with this version of redop"),
        }
    }

    fn new_local(&mut self, name: &'static str, ty: Option<Type>, mutable: bool) -> LocalId {
        let typed = ty.is_some();
        let local = Local { name, ty: ty.unwrap_or_else(Type::unit), hoisted: false };
        self.locals.push(LocalState { local, typed, mutable, bounds: None });
        LocalId(self.locals.len() - 1)
    }

    fn declare(&mut self, binding: usize, ty: Option<Type>) -> LocalId {
        let (name, mutable) = self.traced.syntax.locals[binding];
        let id = self.new_local(name, ty, mutable);
        self.bindings.insert(binding, id);
        id
    }

    fn initialise(&mut self, id: LocalId, value: Expr) -> Expr {
        if !self.locals[id.0].mutable {
            self.locals[id.0].bounds = self.bounds(&value);
        }
        self.emit(Stmt::Let(id, Some(value)));
        self.read(id)
    }

    fn temporary(&mut self, name: &'static str, value: Expr) -> Expr {
        let id = self.new_local(name, Some(value.ty.clone()), false);
        self.initialise(id, value)
    }

    /// Declares a local that one of several branches will assign.
    fn result_local(&mut self) -> LocalId {
        let id = self.new_local("result", None, false);
        self.emit(Stmt::Let(id, None));
        id
    }

    fn assign_local(&mut self, id: LocalId, value: Expr) -> Lowered<()> {
        let state = &mut self.locals[id.0];
        if !std::mem::replace(&mut state.typed, true) {
            state.local.ty = value.ty.clone();
        }
        self.assign(self.read(id), value)
    }

    fn assign(&mut self, place: Expr, value: Expr) -> Lowered<()> {
        let value = self.coerce(value, &place.ty)?;
        self.emit(Stmt::Assign(place, value));
        Ok(())
    }

    fn read(&self, id: LocalId) -> Expr {
        Expr::new(self.locals[id.0].local.ty.clone(), ExprKind::Local(id))
    }

    /// The only implicit conversion is to follow references.
    fn coerce(&self, mut value: Expr, ty: &Type) -> Lowered {
        while value.ty != *ty {
            if !matches!(value.ty, Type::Ref(_)) {
                return unsupported("it relies on `Deref` or another conversion that cannot run on the GPU");
            }
            value = value.deref();
        }
        Ok(value)
    }

    fn new_label(&mut self) -> Label {
        self.label_count += 1;
        Label(self.label_count - 1)
    }

    fn emit(&mut self, statement: Stmt) {
        self.statements.push(statement);
    }

    fn diverge<T>(&mut self, statement: Stmt) -> Lowered<T> {
        self.emit(statement);
        Err(Stop::Diverged)
    }

    fn panic_if(&mut self, condition: Expr, panic: Panic) {
        if self.simplify(condition.clone()).as_integer() != Some(0) {
            self.can_panic = true;
            self.emit(Stmt::If(condition, vec![Stmt::Panic(panic)], Vec::new()));
        }
    }

    /// Lowers into a block of its own. The value is `None` if control never reaches the block's end.
    fn nested<T>(&mut self, lower: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<(Vec<Stmt>, Option<T>)> {
        let outer = std::mem::take(&mut self.statements);
        let value = lower(self);
        let block = std::mem::replace(&mut self.statements, outer);
        match value {
            Ok(value) => Ok((block, Some(value))),
            Err(Stop::Diverged) => Ok((block, None)),
            Err(error) => Err(error),
        }
    }
}
