//! Translates a function body. One pass pins the user's code in place, and builds its syntax tree and
//! the statements that record its facts.

mod calls;
mod closures;
mod control;
mod expr;
mod function;
mod lookup;
mod macros;
mod operators;
mod pattern;
mod scope;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, Member, Path};

pub use calls::not_hidden_check;
pub use function::{translate, translate_closure};

use crate::report::{Report, generated_at};
use lookup::Lookups;
use scope::Scope;

/// What a function belongs to, by the name of its type.
pub enum Owner {
    Free,
    /// The body of a `closure!`, where a name that is not bound is a capture.
    Closure,
    Inherent(String),
    /// An `impl` of a marked trait.
    Trait(String),
    /// An `impl` of one of std's traits.
    StdTrait(String),
    Reduction(String, Path),
}

impl Owner {
    fn name(&self) -> &str {
        match self {
            Self::Free | Self::Closure => "",
            Self::Inherent(name) | Self::Trait(name) | Self::StdTrait(name) | Self::Reduction(name, _) => {
                name
            }
        }
    }
}

/// A translated expression: its syntax tree, and the slot that holds its type if it has one.
struct Node {
    syntax: TokenStream,
    slot: Option<Ident>,
}

impl From<TokenStream> for Node {
    fn from(syntax: TokenStream) -> Self {
        Self { syntax, slot: None }
    }
}

struct Body<'a> {
    name: &'a Ident,
    owner: &'a Owner,
    report: &'a mut Report,
    scope: Scope,
    slots: Vec<Ident>,
    /// Each statement records exactly one fact, which the syntax tree names by position.
    facts: Vec<TokenStream>,
    /// Expressions that are only there to be type-checked.
    type_checks: Vec<TokenStream>,
    lookups: Lookups,
    recursion_checks: Vec<TokenStream>,
    has_invariant_types: bool,
    closure_depth: usize,
    depth: usize,
}

fn respan(mut token: proc_macro2::TokenTree, span: Span) -> proc_macro2::TokenTree {
    token.set_span(span);
    token
}

impl<'a> Body<'a> {
    fn new(name: &'a Ident, owner: &'a Owner, has_invariant_types: bool, report: &'a mut Report) -> Self {
        Self {
            name,
            owner,
            report,
            scope: Scope::default(),
            slots: Vec::new(),
            facts: Vec::new(),
            type_checks: Vec::new(),
            lookups: Lookups::default(),
            recursion_checks: Vec::new(),
            has_invariant_types,
            closure_depth: 0,
            depth: 0,
        }
    }

    /// The slot, as the user's code names it. A slot lasts for the whole function, and would make borrows in its
    /// type last as long if that is invariant. So there it is named in unreachable code, which inference sees but
    /// the borrow checker does not.
    fn mention(&self, slot: &Ident) -> TokenStream {
        match self.has_invariant_types || self.closure_depth > 0 {
            true => quote_spanned!(slot.span()=> if false { loop {} #slot } else { __Slot }),
            false => slot.to_token_stream(),
        }
    }

    fn fact(&mut self, statement: TokenStream) -> TokenStream {
        self.facts.push(statement);
        number(self.facts.len() - 1)
    }

    fn new_slot(&mut self, span: Span) -> Ident {
        let slot = format_ident!("__s{}", self.slots.len(), span = span);
        self.slots.push(slot.clone());
        slot
    }

    /// Wraps `expr` so that inference gives its type to a new slot.
    fn pin(&mut self, expr: &mut Expr) -> Ident {
        if let Expr::Closure(_) = bare(expr) {
            return self.pin_closure(expr);
        }
        let tokens = bare(expr).to_token_stream();
        let (start, end) = span_ends(&tokens);
        let slot = self.new_slot(start);
        let mention = self.mention(&slot);
        let arguments = quote_spanned!(end=> (#mention, #tokens));
        *expr = Expr::Verbatim(quote_spanned!(start=> __Pinned::value #arguments));
        slot
    }

    /// The same for what needs no coercion, with an `observation` before it. The tuple keeps the type that the
    /// context expects from reaching the slot, where a mistake would be reported a second time. A block would drop
    /// temporaries too soon.
    fn pin_after(&mut self, observation: Option<TokenStream>, expr: &mut Expr) -> Ident {
        let slot = self.pin(expr);
        let (start, end) = span_ends(&expr.to_token_stream());
        let position = syn::Index::from(usize::from(observation.is_some()));
        let field = quote!(.#position).into_iter().map(|token| respan(token, end));
        let observation = observation.into_iter();
        *expr = Expr::Verbatim(quote_spanned!(start=> (#(#observation,)* #expr,) #(#field)*));
        slot
    }

    /// Translates a value and gives the slot that holds its type.
    fn value(&mut self, expr: &mut Expr) -> (TokenStream, Ident) {
        let node = self.expr(expr);
        (node.syntax, node.slot.unwrap_or_else(|| self.pin(expr)))
    }

    /// Like `value`, for an expression that must not be moved. The observation that it returns for a place never
    /// runs, and goes before the expression's use.
    fn observed(&mut self, expr: &mut Expr) -> (TokenStream, Ident, Option<TokenStream>) {
        if !is_place(expr) {
            let (syntax, slot) = self.value(expr);
            return (syntax, slot, None);
        }
        let span = generated_at(expr.span());
        let (slot, as_written) = (self.new_slot(span), expr.clone());
        (
            self.place(expr),
            slot.clone(),
            Some(quote_spanned!(span=> if false { loop {} __see(#slot, &#as_written); })),
        )
    }

    /// Pins `expr` and records its type, which device code must be able to hold.
    fn typed(&mut self, expr: &mut Expr) -> (TokenStream, Ident) {
        let slot = self.pin(expr);
        (self.fact(quote_spanned!(slot.span()=> __tracer.value_type(#slot))), slot)
    }

    fn refuse(&mut self, at: impl ToTokens, what: &str, help: &str) -> Node {
        self.report.refuse(at, format!("{what} cannot be used on the GPU"), help);
        quote!().into()
    }
}

/// Generated spans at the first and last token. Stable Rust cannot join them into one.
fn span_ends(tokens: &TokenStream) -> (Span, Span) {
    let mut spans = tokens.clone().into_iter().map(|token| token.span());
    let start = spans.next().unwrap_or_else(Span::call_site);
    (generated_at(start), generated_at(spans.last().unwrap_or(start)))
}

fn number(value: usize) -> TokenStream {
    proc_macro2::Literal::usize_unsuffixed(value).into_token_stream()
}

fn optional(syntax: Option<TokenStream>) -> TokenStream {
    syntax.map_or_else(|| quote!(__None), |syntax| quote!(__Some(#syntax)))
}

/// The expression inside any parentheses.
fn bare(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(inner) => bare(&inner.expr),
        Expr::Group(inner) => bare(&inner.expr),
        other => other,
    }
}

fn bare_mut(expr: &mut Expr) -> &mut Expr {
    match expr {
        Expr::Paren(inner) => bare_mut(&mut inner.expr),
        Expr::Group(inner) => bare_mut(&mut inner.expr),
        other => other,
    }
}

fn is_place(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Path(_) | Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), .. }) => true,
        Expr::Field(field) => is_place(&field.base),
        // A slice has no size, so it is a place whatever it is part of.
        Expr::Index(index) => is_place(&index.expr) || matches!(bare(&index.index), Expr::Range(_)),
        _ => false,
    }
}

fn last_name(path: &Path) -> String {
    path.segments.last().map_or_else(String::new, |last| last.ident.unraw().to_string())
}

pub fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(position) => position.index.to_string(),
    }
}
