//! The procedural macros of redop. Use them through the `redop` crate, which documents them.
//!
//! A macro sees no types. So each marked function becomes a hidden *sibling* with two modes. One runs
//! the user's body, with expressions *pinned* to zero-sized slots so that inference records their types.
//! The other hands redop the body's syntax tree and a list of *facts* (types, constants and callees)
//! read from those slots. `docs/architecture.md` has the whole picture.

mod body;
mod closure;
mod derive;
mod device_fn;
mod names;
mod reduction_op;
mod report;
mod sibling;
mod signature;
mod std_methods;

use proc_macro::TokenStream;
use quote::ToTokens;
use syn::parse_macro_input;

/// Declares a reduction operator that runs on the CPU and the GPU.
///
/// It expands to an `impl Reduction`, and for a function also to a unit struct. It does not compile on any other item,
/// with an unknown option, or if a body is outside the supported Rust.
#[proc_macro_attribute]
pub fn reduction_op(options: TokenStream, item: TokenStream) -> TokenStream {
    reduction_op::expand(options.into(), parse_macro_input!(item)).into()
}

/// Makes a function, an `impl` block or a trait callable from operators.
///
/// It expands to the item, and a hidden description of each function. It does not compile on any other item, or if a
/// body is outside the supported Rust.
#[proc_macro_attribute]
pub fn device_fn(options: TokenStream, item: TokenStream) -> TokenStream {
    device_fn::expand(options.into(), parse_macro_input!(item)).into()
}

/// Lets a struct or an enum live on the GPU.
///
/// It expands to an `impl DeviceValue`. That does not compile unless the type is `Copy`, and every field is a device
/// value.
#[proc_macro_derive(DeviceValue)]
pub fn device_value(item: TokenStream) -> TokenStream {
    derive::expand(&parse_macro_input!(item)).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Makes a device function from a closure.
///
/// It expands to a value that implements `DeviceFn`. It does not compile if a parameter has no type, a captured variable
/// is not a device value, or the body is outside the supported Rust.
#[proc_macro]
pub fn closure(closure: TokenStream) -> TokenStream {
    closure::expand(&parse_macro_input!(closure)).into()
}

/// For redop's own library: describes methods of std in the operator language.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn std_methods(name: TokenStream, block: TokenStream) -> TokenStream {
    let expansion = std_methods::expand(&parse_macro_input!(name), &parse_macro_input!(block));
    expansion.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// For redop's own library: gives a trait's method the name of its sibling.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn sibling(_: TokenStream, method: TokenStream) -> TokenStream {
    let mut method = parse_macro_input!(method as syn::TraitItemFn);
    method.sig.ident = signature::sibling_name(&method.sig.ident);
    method.into_token_stream().into()
}
