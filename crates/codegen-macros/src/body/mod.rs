//! Translates a function body. One pass pins the user's code in place, and builds its syntax tree and
//! the statements that record its facts.

mod calls;
mod control;
mod expr;
mod macros;
mod operators;
mod pattern;
mod scope;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::{Attribute, Block, Expr, Member, Path, ReturnType, Signature};

use crate::report::{Report, generated_at};
use crate::sibling::{nested, parameters};
use pattern::Refutable;
use scope::Scope;

/// What a function belongs to, by the name of its type.
pub enum Owner {
    Free,
    Inherent(String),
    Trait(String),
    Reduction(String, Path),
}

impl Owner {
    pub fn is_free(&self) -> bool {
        matches!(self, Self::Free)
    }

    fn name(&self) -> &str {
        match self {
            Self::Free => "",
            Self::Inherent(name) | Self::Trait(name) | Self::Reduction(name, _) => name,
        }
    }
}

pub struct Translation {
    /// The sibling's whole body.
    pub code: TokenStream,
    pub recursion_checks: Vec<TokenStream>,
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
    recursion_checks: Vec<TokenStream>,
    depth: usize,
}

pub fn translate(sig: &Signature, block: &Block, owner: &Owner, report: &mut Report) -> Translation {
    RefuseConditions(report).visit_signature(sig);
    RefuseConditions(report).visit_block(block);
    let mut body = Body {
        name: &sig.ident,
        owner,
        report,
        scope: Scope::default(),
        slots: Vec::new(),
        facts: Vec::new(),
        recursion_checks: Vec::new(),
        depth: 0,
    };

    // The first facts are the parameters' types and then the result's.
    let mut params = Vec::new();
    if let Some(receiver) = sig.receiver() {
        let this = receiver.self_token;
        params.push(body.bind(&Ident::from(this), receiver.mutability.is_some(), false, None));
        body.fact(quote_spanned!(generated_at(this.span)=> __tracer.parameter(&#this)));
    }
    let mut patterns = Vec::new();
    let mut rest = quote!(__args);
    for parameter in parameters(sig) {
        let mut pattern = (*parameter.pat).clone();
        params.push(body.pattern(&mut pattern, Refutable::No));
        patterns.push(pattern);
        let span = generated_at(parameter.ty.span());
        let argument: TokenStream = quote!(#rest.0).into_iter().map(|token| respan(token, span)).collect();
        body.fact(quote_spanned!(span=> __tracer.parameter(&#argument)));
        rest = quote!(#rest.1);
    }
    let result = match &sig.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, ty) => ty.to_token_stream(),
    };
    let dummy_result = quote_spanned!(generated_at(result.span())=> __tracer.result::<#result>());

    let mut block = block.clone();
    let syntax = body.block(&mut block, None);
    let Body { scope, slots, facts, recursion_checks, .. } = body;
    let unset = slots.iter().map(|_| quote!(__Slot));
    let patterns = nested(patterns.iter(), Span::call_site());
    let (name, owner, locals) = (sig.ident.unraw().to_string(), owner.name(), scope.local_table());
    let statements = block.stmts;
    let user_block = quote_spanned!(generated_at(block.brace_token.span.join())=> { let #patterns = __args; #(#statements)* });

    // Sound: the tree and the facts describe the very body that the other branch runs.
    let code = quote! {
        use ::redop::__private::scope::*;
        let (#(#slots,)*) = (#(#unset,)*);
        if __Mode::RUN #user_block else {
            const __SYNTAX: &__Function = {
                use ::redop::__private::syntax::*;
                &__Function { name: #name, owner: #owner, locals: #locals, params: &[#(#params),*], body: #syntax }
            };
            let __tracer = __mode.tracer();
            if unsafe { __tracer.enter(|| (), __SYNTAX) } {
                #(#facts;)*
            }
            #dummy_result
        }
    };
    Translation { code, recursion_checks }
}

fn respan(mut token: proc_macro2::TokenTree, span: Span) -> proc_macro2::TokenTree {
    token.set_span(span);
    token
}

impl Body<'_> {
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
        let tokens = bare(expr).to_token_stream();
        let (start, end) = span_ends(&tokens);
        let slot = self.new_slot(start);
        let arguments = quote_spanned!(end=> (#slot, #tokens));
        *expr = Expr::Verbatim(quote_spanned!(start=> __pin #arguments));
        slot
    }

    /// The same for what is never a reference, and so needs no coercion. The tuple keeps the type that the
    /// context expects from reaching the slot, where a mistake would be reported a second time.
    fn pin_uncoerced(&mut self, expr: &mut Expr) -> Ident {
        let slot = self.pin(expr);
        let (start, end) = span_ends(&expr.to_token_stream());
        let field = quote_spanned!(end=> .0).into_iter().map(|token| respan(token, end));
        *expr = Expr::Verbatim(quote_spanned!(start=> (#expr,) #(#field)*));
        slot
    }

    /// Translates a value and gives the slot that holds its type.
    fn value(&mut self, expr: &mut Expr) -> (TokenStream, Ident) {
        let node = self.expr(expr);
        (node.syntax, node.slot.unwrap_or_else(|| self.pin(expr)))
    }

    /// Like `value`, for an expression that must not be moved. The statement that it also returns never
    /// runs, and goes before the expression's use.
    fn observed(&mut self, expr: &mut Expr) -> (TokenStream, Ident, TokenStream) {
        if !is_place(expr) {
            let (syntax, slot) = self.value(expr);
            return (syntax, slot, quote!());
        }
        let syntax = self.place(expr);
        let span = generated_at(expr.span());
        let slot = self.new_slot(span);
        (syntax, slot.clone(), quote_spanned!(span=> if false { __see(#slot, &#expr); }))
    }

    /// Pins `expr` and records its type, which must be a device value.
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
        Expr::Index(index) => is_place(&index.expr),
        _ => false,
    }
}

fn is_capitalised(ident: &Ident) -> bool {
    ident.unraw().to_string().trim_start_matches('_').starts_with(char::is_uppercase)
}

pub fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(position) => position.index.to_string(),
    }
}

/// rustc would drop what `#[cfg]` excludes after we had already translated it.
struct RefuseConditions<'a>(&'a mut Report);

impl Visit<'_> for RefuseConditions<'_> {
    fn visit_attribute(&mut self, attribute: &Attribute) {
        if attribute.path().is_ident("cfg") {
            self.0.refuse(attribute, "`#[cfg]` cannot be used inside device code", "use `if cfg!(..)`");
        }
    }
}
