//! Prints a function and its statements.

use std::collections::HashMap;
use std::fmt::Write;

use super::module::ModulePrinter;
use super::names::Namer;
use crate::ir::{Expr, Function, FunctionId, Label, LocalId, Stmt};

pub struct FunctionPrinter<'a> {
    pub module: &'a ModulePrinter<'a>,
    pub locals: Vec<String>,
    function: &'a Function,
    namer: Namer,
    text: String,
    depth: usize,
    /// The loops around the current statement. Only the innermost has `break` and `continue`.
    loops: Vec<Label>,
    /// The `goto` targets in use, by label and by whether they continue it.
    targets: HashMap<(Label, bool), String>,
}

pub fn print(module: &ModulePrinter, id: FunctionId) -> String {
    let function = &module.ir.functions[id.0];
    let mut namer = module.types.namer.clone();
    let is_printed = |at: usize| at < function.param_count || function.locals[at].ty.size() > 0;
    let locals = function.locals.iter().enumerate();
    let locals = locals
        .map(|(at, local)| if is_printed(at) { namer.name(local.name) } else { String::new() })
        .collect();
    let mut printer = FunctionPrinter {
        module,
        locals,
        function,
        namer,
        text: String::new(),
        depth: 1,
        loops: Vec::new(),
        targets: HashMap::new(),
    };

    let params: Vec<_> = (0..function.param_count).map(|at| printer.declaration(LocalId(at))).collect();
    let result = module.types.name(&function.result);
    printer.braced(&format!("{result} {}({})", module.functions[id.0], params.join(", ")), |printer| {
        let hoisted = function.locals.iter().enumerate().filter(|(_, local)| local.hoisted);
        hoisted.for_each(|(at, _)| printer.statement(&Stmt::Let(LocalId(at), None)));
        printer.statements(&function.body);
    });
    printer.text
}

impl FunctionPrinter<'_> {
    fn line(&mut self, text: &str) {
        let _ = writeln!(self.text, "{:indent$}{text}", "", indent = 2 * self.depth);
    }

    fn indented(&mut self, body: impl FnOnce(&mut Self)) {
        self.depth += 1;
        body(self);
        self.depth -= 1;
    }

    fn braced(&mut self, head: &str, body: impl FnOnce(&mut Self)) {
        self.line(format!("{head} {{").trim_start());
        self.indented(body);
        self.line("}");
    }

    fn declaration(&self, id: LocalId) -> String {
        format!("{} {}", self.module.types.name(&self.function.locals[id.0].ty), self.locals[id.0])
    }

    fn is_stored(&self, id: LocalId) -> bool {
        self.function.locals[id.0].ty.size() > 0
    }

    fn statements(&mut self, block: &[Stmt]) {
        block.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Let(id, _) if !self.is_stored(*id) => {}
            Stmt::Let(id, None) => self.line(&format!("{};", self.declaration(*id))),
            Stmt::Let(id, Some(value)) => {
                self.line(&format!("{} = {};", self.declaration(*id), self.expr(value)))
            }
            Stmt::Assign(place, _) if place.ty.size() == 0 => {}
            Stmt::Assign(place, value) => self.line(&format!("{} = {};", self.expr(place), self.expr(value))),
            Stmt::Call(result, callee, args) => {
                let call = format!("{}({});", self.module.functions[callee.0], self.arguments(args));
                self.line(&if self.is_stored(*result) {
                    format!("{} = {call}", self.declaration(*result))
                } else {
                    call
                });
                if self.module.ir.functions[callee.0].can_panic {
                    self.line("if (panic) return {};");
                }
            }
            Stmt::If(condition, then, otherwise) => self.branch(condition, then, otherwise),
            Stmt::Block(label, body) => {
                self.braced("", |printer| printer.statements(body));
                self.place_target(*label, false);
            }
            Stmt::Loop(label, body) => match &body[..] {
                [Stmt::If(stop, then, otherwise), rest @ ..]
                    if otherwise.is_empty()
                        && matches!(then[..], [Stmt::Break(target)] if target == *label) =>
                {
                    self.repeat(&format!("while ({})", self.expr(&stop.clone().negated())), *label, rest);
                }
                _ => self.repeat("while (true)", *label, body),
            },
            Stmt::For { label, counter, start, end, unroll, body } => {
                if *unroll {
                    self.line("#pragma unroll");
                } else if start.as_integer().and(end.as_integer()).is_some() {
                    // Left alone, NVRTC unrolls even thousands of turns in the hope of keeping an array in registers.
                    self.line("#pragma unroll 4");
                }
                let (name, declaration) = (&self.locals[counter.0], self.declaration(*counter));
                let head = format!(
                    "for ({declaration} = {}; {name} < {}; ++{name})",
                    self.expr(start),
                    self.expr(end)
                );
                self.repeat(&head, *label, body);
            }
            Stmt::Break(label) => self.jump(*label, false),
            Stmt::Continue(label) => self.jump(*label, true),
            Stmt::Return(value) => self.line(&format!("return {};", self.expr(value))),
            Stmt::Panic(panic) => {
                self.line(&format!("panic = rs::Panic::{panic:?};"));
                self.line("return {};");
            }
        }
    }

    fn branch(&mut self, condition: &Expr, then: &[Stmt], otherwise: &[Stmt]) {
        let is_silent =
            |statement: &Stmt| matches!(statement, Stmt::Assign(place, _) if place.ty.size() == 0);
        let (has_then, has_otherwise) = (!then.iter().all(is_silent), !otherwise.iter().all(is_silent));
        if !has_then && has_otherwise {
            return self.branch(&condition.clone().negated(), otherwise, &[]);
        }
        self.line(&format!("if ({}) {{", self.expr(condition)));
        self.indented(|printer| printer.statements(then));
        if has_otherwise {
            self.line("} else {");
            self.indented(|printer| printer.statements(otherwise));
        }
        self.line("}");
    }

    fn repeat(&mut self, head: &str, label: Label, body: &[Stmt]) {
        self.loops.push(label);
        self.braced(head, |printer| {
            if continues_from_inner_loop(body, label, false) {
                // A `goto` may not skip a declaration that is still in scope at its target.
                printer.braced("", |printer| printer.statements(body));
                printer.place_target(label, true);
            } else {
                printer.statements(body);
            }
        });
        self.loops.pop();
        self.place_target(label, false);
    }

    fn jump(&mut self, label: Label, continues: bool) {
        if self.loops.last() == Some(&label) {
            return self.line(if continues { "continue;" } else { "break;" });
        }
        let name = || self.namer.name(if continues { "next" } else { "done" });
        let target = self.targets.entry((label, continues)).or_insert_with(name).clone();
        self.line(&format!("goto {target};"));
    }

    fn place_target(&mut self, label: Label, continues: bool) {
        if let Some(target) = self.targets.remove(&(label, continues)) {
            self.line(&format!("{target}:;"));
        }
    }
}

fn continues_from_inner_loop(block: &[Stmt], label: Label, is_inner: bool) -> bool {
    block.iter().any(|statement| match statement {
        Stmt::Continue(target) => is_inner && *target == label,
        Stmt::If(_, then, otherwise) => {
            [then, otherwise].iter().any(|body| continues_from_inner_loop(body, label, is_inner))
        }
        Stmt::Block(_, body) => continues_from_inner_loop(body, label, is_inner),
        Stmt::Loop(_, body) | Stmt::For { body, .. } => continues_from_inner_loop(body, label, true),
        _ => false,
    })
}
