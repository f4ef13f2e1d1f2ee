//! Calls. Nothing is translated by its name: each fact calls the callee's sibling, which rustc resolves.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{
    AngleBracketedGenericArguments, Expr, ExprMethodCall, ExprPath, PathArguments, RangeLimits, parse_quote,
};

use super::expr::ITERATOR_HELP;
use super::{Body, Node, Owner, bare, bare_mut, is_capitalised};
use crate::device_fn::not_hidden_check;
use crate::report::generated_at;
use crate::sibling::{nested, sibling_name};

const LOWER_CASE_TYPES: [&str; 15] = [
    "bool", "i8", "i16", "i32", "i64", "isize", "u8", "u16", "u32", "u64", "usize", "f16", "bf16", "f32",
    "f64",
];
const REDUCTION_METHODS: [&str; 5] = ["identity", "lift", "combine", "finish", "fold"];
const RECURSION_HELP: &str = "use a loop";

impl Body<'_> {
    fn arguments<'e>(
        &mut self,
        args: impl IntoIterator<Item = &'e mut Expr>,
    ) -> (Vec<TokenStream>, Vec<Ident>) {
        args.into_iter().map(|arg| self.value(arg)).unzip()
    }

    pub fn call(&mut self, expr: &mut Expr) -> Node {
        let Expr::Call(call) = expr else { unreachable!("matched by the caller") };
        let callee = match bare(&call.func) {
            Expr::Path(path) => path.clone(),
            other => {
                return self.refuse(other.clone(), "a call through a value", "call a `#[device_fn]` by name");
            }
        };
        let names: Vec<String> = callee.path.segments.iter().map(|s| s.ident.to_string()).collect();
        let last = &callee.path.segments[names.len() - 1].ident;
        let parent = names.len().checked_sub(2).map(|position| &callee.path.segments[position].ident);
        let on_type = |name: &Ident| is_capitalised(name) || LOWER_CASE_TYPES.iter().any(|ty| name == ty);

        if is_capitalised(last) {
            // Written with braces, anything but a tuple struct fails to compile.
            let (positions, args) = ((0..call.args.len()).map(syn::Index::from), call.args.iter());
            *expr = parse_quote!(#callee { #(#positions: #args),* });
            return self.expr(expr);
        }
        if (last == "size_of" || last == "align_of") && call.args.is_empty() {
            *expr = parse_quote!(const { #call });
            return self.constant(expr);
        }
        let recurses = match self.owner {
            Owner::Free => names.len() == 1 && callee.qself.is_none(),
            Owner::Inherent(_) => {
                names.len() == 2 && names[0] == "Self" && callee.path.segments[1].arguments.is_none()
            }
            _ => false,
        };
        if recurses && last == self.name {
            return self.refuse(call, "recursion", RECURSION_HELP);
        }
        if callee.qself.is_some() || parent.is_some_and(on_type) {
            self.associated_call(expr, callee)
        } else {
            self.free_call(expr, callee, &names)
        }
    }

    fn free_call(&mut self, expr: &mut Expr, mut callee: ExprPath, names: &[String]) -> Node {
        let Expr::Call(call) = expr else { unreachable!("matched by the caller") };
        let span = generated_at(callee.path.segments[names.len() - 1].ident.span());
        let function = self.pin(&mut call.func);
        let (args, slots) = self.arguments(&mut call.args);
        let result = self.pin(expr);
        let generics = take_generics(&mut callee);

        // The import brings a marked function's enum. Otherwise `__Callee` stays the one that refuses.
        let import = match &names.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            [.., "mem", "swap"] => quote!(
                use ::redop::__private::std_fns::swap as __Callee;
            ),
            [.., "cmp", "max"] => quote!(
                use ::redop::__private::std_fns::max as __Callee;
            ),
            [.., "cmp", "min"] => quote!(
                use ::redop::__private::std_fns::min as __Callee;
            ),
            _ => quote_spanned!(span=> use #callee as __Callee;),
        };
        let check = quote_spanned!(span=> { #import __Callee::DEVICE_FNS_CANNOT_RECURSE });
        let check = self.scope.with_items(check);
        self.recursion_checks.push(quote!(#check;));

        let traced = tied(
            &slots,
            span,
            quote_spanned! {span=>
                __pin(#result, __Callee::call #generics(__tracer.arguments(__params, #result), __tracer))
            },
        );
        let fact = self.scope.with_items(quote_spanned! {span=> {
            #import
            #traced;
            __tracer.check_callee::<__Callee, _>(#function);
        }});
        let fact = self.fact(fact);
        Node { syntax: quote!(__E::Call(#fact, &[#(#args),*])), slot: Some(result) }
    }

    /// `Type::f(..)`. The sibling takes `self` apart from the rest, and only rustc knows if there is one.
    fn associated_call(&mut self, expr: &mut Expr, mut callee: ExprPath) -> Node {
        let Expr::Call(call) = expr else { unreachable!("matched by the caller") };
        let (args, slots) = self.arguments(&mut call.args);
        let result = self.pin(expr);
        let generics = take_generics(&mut callee);
        let is_default = callee.qself.is_none() && callee.path.segments[0].ident == "Default";
        let Some(last) = callee.path.segments.last_mut() else { unreachable!("a path has a segment") };
        let span = generated_at(last.ident.span());
        last.ident = sibling_name(&last.ident);
        let sibling = match is_default {
            true => {
                quote_spanned!(span=> <_ as ::redop::__private::companions::Default>::default_marked_device_fn)
            }
            false => quote!(#callee #generics),
        };
        let traced = tied(&slots, span, quote_spanned!(span=> __tracer.call(#sibling, __params, #result)));
        let fact = self.fact(self.scope.with_items(traced));
        Node { syntax: quote!(__E::Call(#fact, &[#(#args),*])), slot: Some(result) }
    }

    pub fn method_call(&mut self, expr: &mut Expr) -> Node {
        let Expr::MethodCall(call) = expr else { unreachable!("matched by the caller") };
        if ["iter", "iter_mut", "into_iter"].iter().any(|name| call.method == name) {
            return self.refuse(&call.method, "an iterator", ITERATOR_HELP);
        }
        if call.method == "contains"
            && let Some(node) = self.range_contains(call)
        {
            return node;
        }
        let on_self = matches!(bare(&call.receiver), Expr::Path(path) if path.path.is_ident("self"));
        if on_self && call.method == *self.name && !matches!(self.owner, Owner::Trait(_)) {
            return self.refuse(call, "recursion", RECURSION_HELP);
        }
        if let (true, Owner::Reduction(_, path)) = (on_self, self.owner)
            && REDUCTION_METHODS.iter().any(|name| call.method == name)
        {
            // A generic operator implements `Reduction` many times, so name the one that we are in.
            let ExprMethodCall { receiver, method, turbofish, args, .. } = call;
            let check = (method != "fold").then(|| not_hidden_check(path, method, &[]));
            *expr = parse_quote!(<Self as #path>::#method #turbofish(#receiver, #args));
            let node = self.expr(expr);
            *expr = Expr::Verbatim(quote!(({ #check #expr })));
            return node;
        }

        let span = generated_at(call.method.span());
        let (receiver, receiver_slot, observation) = self.observed(&mut call.receiver);
        let (args, slots) = self.arguments(&mut call.args);
        let (sibling, generics) = (sibling_name(&call.method), call.turbofish.as_ref().map(with_mode));
        if !observation.is_empty() {
            *expr = Expr::Verbatim(quote_spanned!(span=> { #observation #call }));
        }
        let result = self.pin_uncoerced(expr);
        let traced = tied(
            &slots,
            span,
            quote_spanned! {span=>
                __pin(
                    #result,
                    __tracer.receiver(#receiver_slot, #result).#sibling #generics(__tracer.arguments(__params, #result), __tracer),
                )
            },
        );
        let fact = self.fact(self.scope.with_items(traced));
        Node { syntax: quote!(__E::Method(#fact, &[#receiver, #(#args),*])), slot: Some(result) }
    }

    /// `(low..high).contains(&x)`, which clippy asks for in place of two comparisons.
    fn range_contains(&mut self, call: &mut ExprMethodCall) -> Option<Node> {
        let at: Span = call.method.span();
        let Expr::Range(range) = bare_mut(&mut call.receiver) else { return None };
        let inclusive = matches!(range.limits, RangeLimits::Closed(_));
        let (low, high, item) = (range.start.as_mut()?, range.end.as_mut()?, call.args.first_mut()?);
        let ((low, slot), high, item) = (self.value(low), self.expr(high).syntax, self.expr(item).syntax);
        self.operator_fact("PartialOrd", at, [&slot, &slot, &slot]);
        Some(quote!(__E::Contains(&[#low, #high, #item], #inclusive)).into())
    }
}

/// Calls a sibling, and infers its generics from the slots of the real call's arguments.
fn tied(slots: &[Ident], span: Span, call: TokenStream) -> TokenStream {
    let slots = nested(slots.iter(), span);
    // Under `if false` the tie is still checked, but a debug build generates no code for it.
    quote_spanned!(span=> { let __params = __Slot; #call; if false { __tie(#slots, __params).__tighten(); } })
}

/// The user's generic arguments, and one more for the sibling's mode.
fn with_mode(generics: &AngleBracketedGenericArguments) -> TokenStream {
    let args = generics.args.iter();
    if generics.args.is_empty() { quote!() } else { quote_spanned!(generics.span()=> ::<#(#args,)* _>) }
}

fn take_generics(callee: &mut ExprPath) -> TokenStream {
    match callee.path.segments.last_mut().map(|last| std::mem::take(&mut last.arguments)) {
        Some(PathArguments::AngleBracketed(generics)) => with_mode(&generics),
        other => other.to_token_stream(),
    }
}
