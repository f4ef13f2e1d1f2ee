//! `closure!`.
//!
//! The captures go in a tuple, which is passed to a Rust closure that captures nothing. That closure has no bytes,
//! names a type of its own, and inherits the generics around it.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::{ExprClosure, Pat};

use crate::body::translate_closure;
use crate::report::{Report, generated_at};

/// As many as a tuple of device values holds.
const MAX_ITEMS: usize = 12;

pub fn expand(closure: &ExprClosure) -> TokenStream {
    let mut report = Report::default();
    let (mut patterns, mut types) = (Vec::new(), Vec::new());
    for input in &closure.inputs {
        match input {
            Pat::Type(typed) => {
                patterns.push((*typed.pat).clone());
                types.push(&typed.ty);
            }
            other => report.refuse(other, "this parameter needs a type", "write it out, as in `|x: f32|`"),
        }
    }
    if let Some(extra) = closure.inputs.iter().nth(MAX_ITEMS) {
        report.refuse(
            extra,
            format!("a closure has at most {MAX_ITEMS} parameters"),
            "group some in a tuple",
        );
    }
    if let Some(token) = closure.asyncness {
        report.refuse(token, "an `async` closure cannot run on the GPU", "remove `async`");
    }
    let input = if let [only] = types[..] { quote!(#only) } else { quote!((#(#types),*)) };
    let translation =
        (report.count() == 0).then(|| translate_closure(&patterns, &input, closure, &mut report));
    if let Some(extra) = translation.as_ref().and_then(|(_, captures)| captures.get(MAX_ITEMS)) {
        report.refuse(
            extra,
            format!("a closure captures at most {MAX_ITEMS} variables"),
            "group some in a struct",
        );
    }
    let Some((code, captures)) = translation.filter(|_| report.count() == 0) else {
        let errors = report.into_errors();
        return quote!({ #errors });
    };

    let captures = captures
        .iter()
        .map(|name| quote_spanned!(generated_at(name.span())=> ::redop::__private::scope::__capture(&#name)));
    let text = BuildHasherDefault::<DefaultHasher>::default().hash_one(closure.to_token_stream().to_string());
    let output = &closure.output;
    // Sound: the body is the only closure here that has code of the user's, and is outside the `unsafe` block.
    quote! {{
        #[allow(unreachable_code, clippy::empty_loop, clippy::redundant_closure, clippy::redundant_pattern)]
        let (__captures, __body) = ::redop::__private::typed_body(
            (#(#captures,)*),
            #[cfg_attr(not(debug_assertions), inline(always))]
            |__call: ::redop::__private::Call<'_, _, #input>| #output { #code },
        );
        let __place = || (::core::concat!(::core::file!(), ":", ::core::line!()), #text ^ ::core::column!() as u64);
        unsafe { ::redop::__private::closure(__captures, __place, __body) }
    }}
}
