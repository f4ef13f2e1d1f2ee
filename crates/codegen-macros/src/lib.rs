//! The procedural macros of redop. Use them through the `redop` crate, which documents them.
//!
//! A macro sees no types. So each marked function becomes a hidden *sibling* with two modes. One runs
//! the user's body, with expressions *pinned* to zero-sized slots so that inference records their types.
//! The other hands redop the body's syntax tree and a list of *facts* (types, constants and callees)
//! read from those slots. `docs/architecture.md` has the whole picture.

mod body;
mod derive;
mod device_fn;
mod reduction_op;
mod report;
mod sibling;

use proc_macro::TokenStream;
use syn::parse_macro_input;

/// Declares a reduction operator that runs on the CPU and the GPU.
#[proc_macro_attribute]
pub fn reduction_op(options: TokenStream, item: TokenStream) -> TokenStream {
    reduction_op::expand(options.into(), parse_macro_input!(item)).into()
}

/// Makes a function, an `impl` block or a trait callable from operators.
#[proc_macro_attribute]
pub fn device_fn(options: TokenStream, item: TokenStream) -> TokenStream {
    device_fn::expand(options.into(), parse_macro_input!(item)).into()
}

/// Lets a struct or a field-less enum live on the GPU.
#[proc_macro_derive(DeviceValue)]
pub fn device_value(item: TokenStream) -> TokenStream {
    derive::expand(&parse_macro_input!(item)).unwrap_or_else(syn::Error::into_compile_error).into()
}
