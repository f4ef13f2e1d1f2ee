//! Checks that a method call reaches the method whose sibling was found. redop's `trace/lookup.rs` has the idea.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};

use super::scope::Scope;
use crate::names::{is_conversion, is_slice_method};
use crate::report::generated_at;
use crate::signature::sibling_name;

/// A method call, by the slots of its types.
pub struct MethodCall<'a> {
    pub name: &'a Ident,
    pub turbofish: Option<&'a syn::AngleBracketedGenericArguments>,
    pub receiver: &'a Ident,
    pub args: &'a [Ident],
    pub result: &'a Ident,
    /// Of the sibling's step and parameters.
    pub sibling: &'a Ident,
    /// For a method that has a guard, which stays silent if a decoy has found the same mistake.
    pub decoy_result: Option<&'a Ident>,
}

#[derive(Default)]
pub struct Lookups {
    names: Vec<Ident>,
    /// The associated functions that are called. For them the last resort would not come last.
    called_by_path: Vec<Ident>,
    /// Those of them that are called as `Type::f`.
    called_on_types: Vec<Ident>,
    decoy_calls: Vec<TokenStream>,
    guard_calls: Vec<TokenStream>,
}

impl Lookups {
    pub fn add(&mut self, call: &MethodCall, scope: &Scope) {
        let MethodCall { turbofish, receiver, args, result, sibling, .. } = call;
        let span = generated_at(call.name.span());
        let mut name = call.name.clone();
        name.set_span(span);
        if !is_conversion(&name) {
            let mut first = quote_spanned!(span=> __steps.0.#name());
            if let Some(slot) = call.decoy_result {
                first = quote_spanned!(span=> __Pinned::value(#slot, #first));
            }
            let last = is_slice_method(&name).then(|| quote_spanned!(span=> __steps.2.#name();));
            self.decoy_calls.push(scope.with_items(quote_spanned! {span=>
                let __steps = __lookup(#receiver, #result, #sibling).__earlier_steps();
                #first;
                __steps.1.#name();
                #last
            }));
        }
        if let Some(decoy_result) = call.decoy_result {
            // A tuple with a type error in one part has it in all, and rustc then says no more.
            self.guard_calls.push(scope.with_items(quote_spanned! {span=>
                __Pinned::value(#result, (__any(#receiver), #decoy_result).0.#name #turbofish(#(__any(#args)),*));
            }));
        }
        if !self.names.contains(&name) {
            self.names.push(name);
        }
    }

    /// `<_>::f` has no named type, and any last resort would apply to it.
    pub fn add_path(&mut self, name: &Ident, names_its_type: bool) {
        self.called_by_path.push(name.clone());
        if names_its_type && !self.called_on_types.contains(name) {
            self.called_on_types.push(name.clone());
        }
    }

    /// Traits that lookup finds only if a call has no sibling, and that then say so in the user's words.
    pub fn last_resort(&self) -> TokenStream {
        let sibling = |name: &Ident| Ident::new(&sibling_name(name).to_string(), Span::call_site());
        let names = self.names.iter().filter(|name| !self.called_by_path.contains(name));
        let (of_slices, others): (Vec<_>, Vec<_>) = names.partition(|name| is_slice_method(name));
        let declare =
            |name: TokenStream, (params, kind): (TokenStream, TokenStream), methods: Vec<&Ident>| {
                let siblings = methods.iter().copied().map(sibling);
                (!methods.is_empty()).then(|| quote! {
                trait #name<K> { #(fn #siblings<O, P>(&mut self, _: __Unknown<O, P>, _: &__Tracer) {})* }
                impl<T: ?::core::marker::Sized + __LastStep<#kind>, #params> #name<#kind> for T {}
            })
            };
        // On an array, a last resort would come before the slice's own method.
        let of_slices = declare(quote!(__UnmarkedAndNoSlice), (quote!(), quote!(())), of_slices);
        let others = declare(quote!(__Unmarked), (quote!(K), quote!(K)), others);
        let functions = self.called_on_types.iter().map(sibling);
        let of_types = (!self.called_on_types.is_empty()).then(|| {
            quote! {
                trait __UnmarkedFunction { #(fn #functions<O, P>(_: __HeapCall<O, P>, _: &__Tracer) {})* }
                impl<T: ?::core::marker::Sized + __MarkTheImplBlockWithDeviceFn> __UnmarkedFunction for T {}
            }
        });
        quote!(#of_slices #others #of_types)
    }

    /// Statements that are only there to be type-checked.
    pub fn checks(&self) -> TokenStream {
        let Self { names, decoy_calls, guard_calls, .. } = self;
        let decoys = (!decoy_calls.is_empty()).then(|| {
            quote! {{
                trait MarkOrRenameTheOtherMethodOfThisName: ::core::marker::Sized { #(fn #names(self) {})* }
                impl<T> MarkOrRenameTheOtherMethodOfThisName for T {}
                #(#decoy_calls)*
            }}
        });
        let guards = (!guard_calls.is_empty())
            .then(|| quote!({ use ::redop::__private::guards::*; #(#guard_calls)* }));
        quote!(#decoys #guards)
    }
}
