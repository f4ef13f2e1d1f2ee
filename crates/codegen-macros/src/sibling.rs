//! Splits a marked function into the user's signature and the hidden sibling that holds its body.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{
    Attribute, Block, FnArg, GenericParam, Pat, PatType, ReceiverKind, ReturnType, Safety, Signature, Type,
    Visibility, parse_quote,
};

use crate::body::{self, Owner};
use crate::report::{Report, generated_at};

/// When a method is not marked, rustc prints this name as missing, so it is worded as a hint.
pub fn sibling_name(name: &Ident) -> Ident {
    Ident::new(&format!("{}_marked_device_fn", name.unraw()), generated_at(name.span()))
}

/// `(a, (b, ()))`. In this shape a call with too few arguments is not reported a second time.
pub fn nested(items: impl DoubleEndedIterator<Item = impl ToTokens>, span: Span) -> TokenStream {
    items.rfold(quote_spanned!(span=> ()), |rest, item| quote_spanned!(span=> (#item, #rest)))
}

pub struct Marked<'a> {
    pub attrs: &'a [Attribute],
    pub vis: &'a Visibility,
    pub sig: &'a Signature,
    pub block: &'a Block,
}

pub struct Split {
    /// The function as callers see it.
    pub visible: TokenStream,
    pub sibling: TokenStream,
    /// A statement for each free function that it calls, naming that function's recursion check.
    pub recursion_checks: Vec<TokenStream>,
}

impl Marked<'_> {
    /// `home` is the type or trait that the sibling will belong to. `checks` go in the visible function.
    pub fn split(
        &self,
        owner: &Owner,
        home: &TokenStream,
        checks: &TokenStream,
        report: &mut Report,
    ) -> Split {
        let Self { attrs, vis, sig, block } = self;
        let errors_before = report.count();
        check_signature(sig, report);
        let body = body::translate(sig, block, owner, report);

        let name = if owner.is_free() { format_ident!("call") } else { sibling_name(&sig.ident) };
        let mut sibling_sig = sibling_signature(sig, name.clone());
        let shared = attrs.iter().filter(|attribute| is_lint(attribute) || attribute.path().is_ident("cfg"));
        let sibling_head = quote!(#(#shared)* #[doc(hidden)] #[allow(warnings)]);
        if report.count() > errors_before {
            // The user's function stays, so that the editor and other error messages keep working.
            sibling_sig.constness = None;
            return Split {
                visible: quote!(#(#attrs)* #vis #sig #block),
                sibling: quote!(#sibling_head #vis #sibling_sig { ::core::unreachable!() }),
                recursion_checks: Vec::new(),
            };
        }

        // The CPU's loops vectorise only if everything is inlined into them.
        let inline = quote! {
            #[cfg_attr(debug_assertions, inline)]
            #[cfg_attr(not(debug_assertions), inline(always))]
        };
        let visible = if sig.constness.is_some() {
            quote!(#(#attrs)* #vis #sig #block)
        } else {
            let attrs = attrs.iter().filter(|a| !a.path().is_ident("expect") && !a.path().is_ident("inline"));
            let (sig, args) = forwarding_signature(sig);
            let receiver = sig.receiver().map(|receiver| receiver.self_token).into_iter();
            let generics = generic_arguments(&sig);
            let args = nested(args.iter(), Span::call_site());
            quote! {
                #(#attrs)* #inline #vis #sig {
                    #checks
                    #home::#name::<#(#generics,)* _>(#(#receiver,)* #args, ::redop::__private::Run)
                }
            }
        };

        let shared = attrs.iter().filter(|attribute| is_lint(attribute) || attribute.path().is_ident("cfg"));
        let code = body.code;
        // Clippy's advice for these is iterators, slices and `Option`, which device code does not have.
        let sibling = quote! {
            #[doc(hidden)]
            #[allow(
                dead_code,
                clippy::needless_range_loop,
                clippy::manual_memcpy,
                clippy::manual_checked_ops,
                clippy::explicit_counter_loop,
                clippy::redundant_pattern,
                clippy::type_complexity
            )]
            #(#shared)* #inline #vis #sibling_sig { #code }
        };
        Split { visible, sibling, recursion_checks: body.recursion_checks }
    }
}

fn is_lint(attribute: &Attribute) -> bool {
    ["allow", "expect", "warn", "deny"].iter().any(|level| attribute.path().is_ident(level))
}

pub fn parameters(sig: &Signature) -> impl DoubleEndedIterator<Item = &PatType> {
    sig.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(parameter) => Some(parameter),
        FnArg::Receiver(_) => None,
    })
}

pub fn generic_arguments(sig: &Signature) -> Vec<&Ident> {
    let params = sig.generics.params.iter();
    params
        .filter_map(|param| match param {
            GenericParam::Type(param) => Some(&param.ident),
            GenericParam::Const(param) => Some(&param.ident),
            GenericParam::Lifetime(_) => None,
        })
        .collect()
}

fn check_signature(sig: &Signature, report: &mut Report) {
    if let Some(token) = sig.asyncness {
        report.refuse(token, "an `async` function cannot run on the GPU", "remove `async`");
    }
    if let Safety::Unsafe(token) = sig.safety {
        report.refuse(token, "`unsafe` code cannot run on the GPU", "make this a safe function");
    }
    if let ReturnType::Type(_, ty) = &sig.output
        && matches!(**ty, Type::Reference(_) | Type::ImplTrait(_) | Type::Never(_))
    {
        report.refuse(ty, "a device function cannot return this", "return a value of a named type");
    }
}

pub fn sibling_signature(sig: &Signature, name: Ident) -> Signature {
    let mut sibling = sig.clone();
    sibling.ident = name;
    sibling.constness = None;
    sibling.abi = None;
    sibling.generics.params.push(parse_quote!(__Mode: ::redop::__private::Mode));
    let span = generated_at(sig.ident.span());
    let types = nested(parameters(sig).map(|parameter| &parameter.ty), span);
    sibling.inputs = sig.receiver().cloned().map(FnArg::Receiver).into_iter().collect();
    sibling.inputs.push(parse_quote!(__args: #types));
    sibling.inputs.push(parse_quote!(__mode: __Mode));
    sibling
}

/// The signature with a plain name for each parameter. The user's names are kept for rustdoc.
fn forwarding_signature(sig: &Signature) -> (Signature, Vec<Ident>) {
    let mut sig = sig.clone();
    let mut names = Vec::new();
    for (position, input) in sig.inputs.iter_mut().enumerate() {
        match input {
            FnArg::Receiver(receiver) => {
                if !matches!(receiver.kind, ReceiverKind::Reference(..)) {
                    receiver.mutability = None;
                }
            }
            FnArg::Typed(parameter) => {
                let name = match &*parameter.pat {
                    Pat::Ident(binding) => binding.ident.clone(),
                    other => {
                        format_ident!("arg{position}", span = Span::mixed_site().located_at(other.span()))
                    }
                };
                *parameter.pat = Pat::Verbatim(name.to_token_stream());
                names.push(name);
            }
        }
    }
    (sig, names)
}
