//! Prints a module as a namespace of types and tables, and a struct `Code` that holds the functions.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::function;
use super::names::Namer;
use super::types::{Types, is_constant_expression};
use crate::ir::{Expr, ExprKind, FunctionId, Module, Stmt, Table, Type, Value};

/// What the headers look up in `Code`.
pub struct Interface<'a> {
    pub aliases: Vec<(&'a str, &'a Type)>,
    pub flags: Vec<(&'a str, String)>,
    /// Each becomes a function with no parameters.
    pub constants: Vec<(&'a str, &'a Type, Value)>,
    /// Functions that keep these names. Equal names are overloads.
    pub entries: Vec<(&'a str, FunctionId)>,
}

pub struct ModulePrinter<'a> {
    pub ir: &'a Module,
    pub types: Types,
    pub functions: Vec<String>,
    /// An expression for each table.
    pub tables: Vec<String>,
}

/// What the entries need. Tracing also finds callees and constants of branches that are never taken.
#[derive(Default)]
struct Used<'a> {
    functions: BTreeSet<usize>,
    tables: BTreeSet<usize>,
    types: Vec<&'a Type>,
}

impl<'a> Used<'a> {
    fn function(&mut self, ir: &'a Module, id: FunctionId) {
        if self.functions.insert(id.0) {
            let function = &ir.functions[id.0];
            let locals = function.locals.iter().enumerate();
            let printed = locals.filter(|(at, local)| *at < function.param_count || local.ty.size() > 0);
            self.types.extend(printed.map(|(_, local)| &local.ty).chain([&function.result]));
            self.block(ir, &function.body);
        }
    }

    fn block(&mut self, ir: &'a Module, block: &'a [Stmt]) {
        for statement in block {
            match statement {
                Stmt::Let(_, Some(value)) | Stmt::Assign(_, value) if value.ty.size() == 0 => {}
                Stmt::Let(_, Some(value)) | Stmt::Return(value) => self.expr(ir, value),
                Stmt::Assign(place, value) => [place, value].into_iter().for_each(|part| self.expr(ir, part)),
                Stmt::Call(_, callee, args) => {
                    self.function(ir, *callee);
                    args.iter().for_each(|arg| self.expr(ir, arg));
                }
                Stmt::If(condition, then, otherwise) => {
                    self.expr(ir, condition);
                    [then, otherwise].into_iter().for_each(|body| self.block(ir, body));
                }
                Stmt::For { start, end, body, .. } => {
                    [start, end].into_iter().for_each(|limit| self.expr(ir, limit));
                    self.block(ir, body);
                }
                Stmt::Block(_, body) | Stmt::Loop(_, body) => self.block(ir, body),
                Stmt::Let(_, None) | Stmt::Break(_) | Stmt::Continue(_) | Stmt::Panic(_) => {}
            }
        }
    }

    fn expr(&mut self, ir: &'a Module, expr: &'a Expr) {
        match expr.kind {
            ExprKind::Call(callee, _) => self.function(ir, callee),
            ExprKind::Table(id) => drop(self.tables.insert(id.0)),
            _ => {}
        }
        self.types.extend(Some(&expr.ty).filter(|ty| !matches!(ty, Type::Scalar(_))));
        expr.operands().iter().for_each(|operand| self.expr(ir, operand));
    }
}

/// `namespace` must be a C++ identifier.
pub fn print(ir: &Module, namespace: &str, interface: &Interface) -> String {
    let mut used = Used::default();
    used.types.extend(interface.aliases.iter().map(|alias| alias.1));
    interface.entries.iter().for_each(|entry| used.function(ir, entry.1));

    let aliases = interface
        .aliases
        .iter()
        .map(|alias| alias.0)
        .chain(interface.constants.iter().map(|constant| constant.0));
    let taken = aliases
        .chain(interface.flags.iter().map(|flag| flag.0))
        .chain(interface.entries.iter().map(|entry| entry.0));
    let mut types = Types::new(Namer::new(&taken.chain(["Code", "panic"]).collect::<Vec<_>>().join(" ")));
    used.types.iter().for_each(|ty| types.declare(ty));

    let mut tables = vec![String::new(); ir.tables.len()];
    used.tables.iter().for_each(|&at| tables[at] = declare_table(&mut types, &ir.tables[at]));
    let mut functions = vec![String::new(); ir.functions.len()];
    for &at in &used.functions {
        let entry = interface.entries.iter().find(|entry| entry.1.0 == at);
        functions[at] =
            entry.map_or_else(|| types.namer.name(&ir.functions[at].name), |entry| entry.0.into());
    }

    let printer = ModulePrinter { ir, types, functions, tables };
    let mut text =
        format!("namespace redop::{namespace} {{\n\n{}struct Code {{\n", printer.types.declarations);
    for (alias, ty) in &interface.aliases {
        let _ = writeln!(text, "  using {alias} = {};", printer.types.name(ty));
    }
    for (flag, value) in &interface.flags {
        let _ = writeln!(text, "  static constexpr auto {flag} = {value};");
    }
    for (name, ty, value) in &interface.constants {
        let _ = writeln!(
            text,
            "  static {} {name}() {{ return {}; }}",
            printer.types.name(ty),
            printer.types.constant(ty, value)
        );
    }
    if used.functions.iter().any(|&at| ir.functions[at].can_panic) {
        text.push_str("  u32 panic = 0;\n");
    }
    for &at in &used.functions {
        let _ = write!(text, "\n{}", function::print(&printer, FunctionId(at)));
    }
    text + &format!("}};\n\n}}  // namespace redop::{namespace}\n")
}

fn declare_table(types: &mut Types, table: &Table) -> String {
    let (name, ty) =
        (types.namer.name(if table.name.is_empty() { "table" } else { table.name }), types.name(&table.ty));
    if is_constant_expression(&table.ty, &table.value) {
        let value = types.constant(&table.ty, &table.value);
        let _ = writeln!(types.declarations, "__device__ const {ty} {name} = {value};\n");
        return name;
    }
    let mut bytes = vec![0; table.ty.size()];
    table.value.write(&table.ty, &mut bytes);
    let list = bytes.iter().map(u8::to_string).collect::<Vec<_>>().join(", ");
    let _ = writeln!(
        types.declarations,
        "alignas({}) __device__ const u8 {name}[] = {{{list}}};\n",
        table.ty.align()
    );
    format!("(*reinterpret_cast<const {ty}*>({name}))")
}
