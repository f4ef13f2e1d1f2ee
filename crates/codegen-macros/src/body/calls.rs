//! Calls. Nothing is translated by its name: each fact calls the callee's sibling, which rustc resolves.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{
    AngleBracketedGenericArguments, Expr, ExprMethodCall, ExprPath, Path, PathArguments, Token, parse_quote,
};

use super::lookup::MethodCall;
use super::{Body, Node, Owner, bare};
use crate::names::{is_capitalised, is_guarded, is_reduction_method, is_type, std_function};
use crate::report::generated_at;
use crate::signature::{nested, sibling_name};

const RECURSION_HELP: &str = "use a loop";

impl Body<'_> {
    fn arguments(
        &mut self,
        callee: &Ident,
        args: &mut Punctuated<Expr, Token![,]>,
    ) -> (Vec<TokenStream>, Vec<Ident>) {
        let argument = |(position, arg): (usize, &mut Expr)| {
            self.wrap_function(callee, position, arg);
            match bare(arg) {
                // The GPU reports no message.
                Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(_), .. }) if callee == "expect" => {
                    let node = self.constant(arg);
                    (node.syntax, node.slot.unwrap_or_else(|| self.pin(arg)))
                }
                // These have slots already, but of their types before any coercion.
                Expr::MethodCall(_) | Expr::Reference(_) | Expr::Path(_) => {
                    (self.expr(arg).syntax, self.pin(arg))
                }
                _ => self.value(arg),
            }
        };
        args.iter_mut().enumerate().map(argument).unzip()
    }

    pub fn call(&mut self, expr: &mut Expr) -> Node {
        let Expr::Call(call) = expr else { unreachable!("matched by the caller") };
        let callee = match bare(&call.func) {
            Expr::Path(path) if !path.path.get_ident().is_some_and(|name| self.scope.has_local(name)) => {
                path.clone()
            }
            _ => {
                let (closure, args) = (self.place(&mut call.func), self.list(&mut call.args));
                return quote!(__E::CallValue(&#closure, #args)).into();
            }
        };
        let names: Vec<String> = callee.path.segments.iter().map(|s| s.ident.to_string()).collect();
        let last = &callee.path.segments[names.len() - 1].ident;
        let parent = names.len().checked_sub(2).map(|position| &callee.path.segments[position].ident);
        let is_associated = callee.qself.is_some() || parent.is_some_and(is_type);

        if is_capitalised(last) {
            // Written with braces, anything but a tuple struct or variant fails to compile.
            let (positions, args) = ((0..call.args.len()).map(syn::Index::from), call.args.iter());
            *expr = parse_quote!(#callee { #(#positions: #args),* });
            return self.expr(expr);
        }
        if (last == "size_of" || last == "align_of") && call.args.is_empty() {
            *expr = parse_quote!(const { #call });
            return self.constant(expr);
        }
        if last == "default" && is_associated && call.args.is_empty() {
            let (call, slot) = (call.clone(), self.pin(expr));
            let fact = quote_spanned!(slot.span()=> __tracer.default_value(#slot, || #call));
            let fact = self.fact(self.scope.with_items(fact));
            return Node { syntax: quote!(__E::Constant(#fact)), slot: Some(slot) };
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
        if is_associated { self.associated_call(expr, callee) } else { self.free_call(expr, callee, &names) }
    }

    fn free_call(&mut self, expr: &mut Expr, mut callee: ExprPath, names: &[String]) -> Node {
        let Expr::Call(call) = expr else { unreachable!("matched by the caller") };
        let last = callee.path.segments[names.len() - 1].ident.clone();
        let span = generated_at(last.span());
        let function = self.pin(&mut call.func);
        let (args, slots) = self.arguments(&last, &mut call.args);
        let result = self.pin(expr);
        let stand_in = stand_in(&mut callee);
        let generics = take_generics(&mut callee);

        // The import brings a marked function's enum. Otherwise `__Callee` stays the one that refuses.
        let (import, path) = match std_function(names) {
            Some(path) => {
                let name = format_ident!("{last}", span = span);
                (
                    quote!(use ::redop::__private::std_fns::#name as __Callee;),
                    quote!(::core::option::Option::Some(#path)),
                )
            }
            None => (
                quote_spanned!(span=> #stand_in use #callee as __Callee;),
                quote!(::core::option::Option::None),
            ),
        };
        let check = quote_spanned!(span=> { #import __Callee::DEVICE_FNS_CANNOT_RECURSE });
        let check = self.scope.with_items(check);
        self.recursion_checks.push(quote!(#check;));

        let sibling = self.new_slot(span);
        // The tuple has a type error if the function is unknown, and rustc then says no more.
        let traced =
            quote_spanned!(span=> __Callee::call #generics(__Trace((#sibling, #function).0), __tracer));
        let traced = tied("__tie", traced, &slots, &result, &sibling, span);
        let fact = self.scope.with_items(quote_spanned! {span=> {
            #import
            #traced;
            __tracer.check_callee::<__Callee, _>(#function, #path);
        }});
        let fact = self.fact(fact);
        Node { syntax: quote!(__E::Call(#fact, &[#(#args),*])), slot: Some(result) }
    }

    /// `Type::f(..)`. The sibling takes `self` apart from the rest, and only rustc knows if there is one.
    fn associated_call(&mut self, expr: &mut Expr, mut callee: ExprPath) -> Node {
        let Expr::Call(call) = expr else { unreachable!("matched by the caller") };
        let generics = take_generics(&mut callee);
        let Some(last) = callee.path.segments.last_mut() else { unreachable!("a path has a segment") };
        let (args, slots) = self.arguments(&last.ident, &mut call.args);
        let result = self.pin(expr);
        let span = generated_at(last.ident.span());
        self.lookups.add_path(&last.ident, callee.qself.is_none());
        last.ident = sibling_name(&last.ident);
        let sibling = self.new_slot(span);
        let traced = quote_spanned!(span=> __tracer.call(#callee #generics, #sibling));
        let fact =
            self.fact(self.scope.with_items(tied("__tie_path", traced, &slots, &result, &sibling, span)));
        Node { syntax: quote!(__E::Call(#fact, &[#(#args),*])), slot: Some(result) }
    }

    pub fn method_call(&mut self, expr: &mut Expr) -> Node {
        let Expr::MethodCall(call) = expr else { unreachable!("matched by the caller") };
        let on_self = matches!(bare(&call.receiver), Expr::Path(path) if path.path.is_ident("self"));
        if on_self
            && call.method == *self.name
            && matches!(self.owner, Owner::Inherent(_) | Owner::Reduction(..))
        {
            return self.refuse(call, "recursion", RECURSION_HELP);
        }
        if let (true, Owner::Reduction(_, path)) = (on_self, self.owner)
            && is_reduction_method(&call.method)
        {
            // A generic operator implements `Reduction` many times, so name the one that we are in.
            let ExprMethodCall { receiver, method, turbofish, args, .. } = call;
            let check = (method != "fold").then(|| not_hidden_check(path, method, &[]));
            *expr = parse_quote!(<Self as #path>::#method #turbofish(#receiver, #args));
            let node = self.expr(expr);
            *expr = Expr::Verbatim(quote!(({ #check #expr })));
            return node;
        }

        let (name, turbofish) = (call.method.clone(), call.turbofish.clone());
        let span = generated_at(name.span());
        let (receiver_syntax, receiver, observation) = self.observed(&mut call.receiver);
        let (args, slots) = self.arguments(&name, &mut call.args);
        let result = self.pin_after(observation, expr);

        let (method, generics, sibling) =
            (sibling_name(&name), turbofish.as_ref().map(with_mode), self.new_slot(span));
        let traced = quote_spanned! {span=>
            __Receiver(#receiver).__sample(#result, __tracer).#method #generics(__Trace(#sibling), __tracer)
        };
        let fact = self.fact(self.scope.with_items(tied("__tie", traced, &slots, &result, &sibling, span)));
        let (turbofish, decoy_result) = (turbofish.as_ref(), is_guarded(&name).then(|| self.new_slot(span)));
        let call = MethodCall {
            name: &name,
            turbofish,
            receiver: &receiver,
            args: &slots,
            result: &result,
            sibling: &sibling,
            decoy_result: decoy_result.as_ref(),
        };
        self.lookups.add(&call, &self.scope);
        Node { syntax: quote!(__E::Method(#fact, &[#receiver_syntax, #(#args),*])), slot: Some(result) }
    }
}

/// Keeps the import of a lone name from failing, so that only the real call reports an unknown function. The
/// stand-in is a value, and does not hide a marked function's enum.
fn stand_in(callee: &mut ExprPath) -> Option<TokenStream> {
    callee.path.get_ident()?;
    let name = &mut callee.path.segments[0].ident;
    // rustc also refuses to import the name of a variable, if it can see one.
    name.set_span(Span::mixed_site().located_at(name.span()));
    Some(quote!(use ::core::mem::drop as #name;))
}

/// Fails to compile if an inherent method hides this one: calls would reach one and trace the other.
pub fn not_hidden_check(trait_path: &Path, name: &Ident, generics: &[&Ident]) -> TokenStream {
    quote_spanned! {generated_at(name.span())=>
        ::redop::__private::inherent_method_must_not_share_this_name(
            <Self as #trait_path>::#name::<#(#generics),*>,
            Self::#name::<#(#generics),*>,
        );
    }
}

/// Calls a sibling, and infers its generics from the slots of the real call's arguments and result.
fn tied(
    tie: &str,
    call: TokenStream,
    args: &[Ident],
    result: &Ident,
    sibling: &Ident,
    span: Span,
) -> TokenStream {
    let (tie, args) = (Ident::new(tie, span), nested(args.iter(), span));
    // Under `if false` the tie is still checked, but a debug build generates no code for it.
    quote_spanned!(span=> match #call { __out => if false { #tie(#args, #result, #sibling, __out).__tighten() } })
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
