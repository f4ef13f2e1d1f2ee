//! Collects refusals, so that all are reported together.

use std::fmt::Display;

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;

#[derive(Default)]
pub struct Report(Vec<syn::Error>);

impl Report {
    pub fn refuse(&mut self, at: impl ToTokens, problem: impl Display, help: &str) {
        self.0.push(refusal(at, problem, help));
    }

    pub fn add(&mut self, error: syn::Error) {
        self.0.push(error);
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn into_errors(self) -> TokenStream {
        self.0.into_iter().map(syn::Error::into_compile_error).collect()
    }
}

pub fn refusal(at: impl ToTokens, problem: impl Display, help: &str) -> syn::Error {
    syn::Error::new_spanned(at, format!("{problem}\nhelp: {help}"))
}

/// A span for generated code: errors point at the user's line, while lints know that it is not theirs.
pub fn generated_at(span: Span) -> Span {
    Span::call_site().located_at(span)
}
