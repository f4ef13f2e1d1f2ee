//! `#[derive(DeviceValue)]`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Data, DataEnum, DeriveInput, Fields, Meta, Token, parse_quote};

use crate::body::member_name;
use crate::report::{generated_at, refusal};

pub fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    match &input.data {
        Data::Struct(data) => expand_struct(input, &data.fields),
        Data::Enum(data) => expand_enum(input, data),
        Data::Union(data) => {
            Err(refusal(data.union_token, "a union cannot be used on the GPU", "use a struct"))
        }
    }
}

fn refuse_repr(input: &DeriveInput, refused: &[&str]) -> syn::Result<()> {
    for attribute in input.attrs.iter().filter(|attribute| attribute.path().is_ident("repr")) {
        for repr in attribute.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)? {
            if refused.iter().any(|name| repr.path().is_ident(name)) {
                return Err(refusal(repr, "this layout cannot be used on the GPU", "remove it"));
            }
        }
    }
    Ok(())
}

fn expand_struct(input: &DeriveInput, fields: &Fields) -> syn::Result<TokenStream> {
    refuse_repr(input, &["packed"])?;
    let ident = &input.ident;
    let name = ident.unraw().to_string();
    let members: Vec<_> = fields.members().collect();
    let names = members.iter().map(member_name);

    // As bounds, a field that is no device value is reported once, at its type.
    let mut generics = input.generics.clone();
    let predicates = &mut generics.make_where_clause().predicates;
    if !input.generics.params.is_empty() {
        predicates.push(parse_quote!(Self: ::core::marker::Copy));
    }
    for ty in fields.iter().map(|field| &field.ty) {
        let bound = quote_spanned!(generated_at(ty.span())=> #ty: ::redop::DeviceValue);
        predicates.push(syn::parse2(bound)?);
    }
    let types = fields.iter().map(|field| &field.ty);
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();

    // Sound: the layout is rustc's own, and every field is a device value.
    Ok(quote! {
        #[automatically_derived]
        unsafe impl #impl_generics ::redop::DeviceValue for #ident #type_generics #where_clause {
            const ZERO: Self = Self { #(#members: ::redop::DeviceValue::ZERO),* };

            #[inline]
            fn __device_type() -> ::redop::__private::Type {
                ::redop::__private::Type::of_struct::<Self>(#name, &[#((
                    #names,
                    <#types as ::redop::DeviceValue>::__device_type,
                    ::core::mem::offset_of!(Self, #members),
                )),*])
            }

            #[inline]
            fn __device_value(&self) -> ::redop::__private::Value {
                ::redop::__private::Value::of_parts([
                    #(::redop::DeviceValue::__device_value(&self.#members)),*
                ])
            }
        }
    })
}

fn expand_enum(input: &DeriveInput, data: &DataEnum) -> syn::Result<TokenStream> {
    refuse_repr(input, &["align", "u128", "i128"])?;
    if let Some(variant) = data.variants.iter().find(|variant| !matches!(variant.fields, Fields::Unit)) {
        return Err(refusal(
            variant,
            "an enum with fields cannot be used on the GPU",
            "use a struct that holds a field-less enum beside the data",
        ));
    }
    let ident = &input.ident;
    let Some(first) = data.variants.first().map(|variant| &variant.ident) else {
        return Err(refusal(ident, "an enum with no variants has no values", "add a variant"));
    };
    let name = ident.unraw().to_string();
    let variants: Vec<_> = data.variants.iter().map(|variant| variant.ident.to_token_stream()).collect();
    let names = data.variants.iter().map(|variant| variant.ident.unraw().to_string());

    // Sound: a field-less enum is stored as its discriminant, and device code only names its variants.
    Ok(quote! {
        #[automatically_derived]
        unsafe impl ::redop::DeviceValue for #ident {
            const ZERO: Self = Self::#first;

            #[inline]
            fn __device_type() -> ::redop::__private::Type {
                use ::redop::__private::enums::*;
                let variants = __Variants(&[#((#names, Self::#variants, Self::#variants as i128)),*]);
                variants.device_type(#name, (&variants).has_plain_equality(), (&variants).has_plain_order())
            }

            #[inline]
            fn __device_value(&self) -> ::redop::__private::Value {
                ::redop::__private::Value::of_discriminant::<Self>(*self as i128)
            }
        }

        #[automatically_derived]
        impl ::redop::__private::Comparable for #ident {}
    })
}
