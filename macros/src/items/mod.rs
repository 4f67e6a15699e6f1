//! What each kind of item expands to: itself for the host, and what the device needs to know about it.

pub mod data;
mod methods;
pub mod record;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, FnArg, Item, ItemFn, Result};

use crate::function::{Function, Role, allowances, kept};
use crate::launchers;

pub fn expand(role: Role, options: TokenStream, item: TokenStream) -> Result<TokenStream> {
    match crate::nesting::parse_within_limits(item)? {
        Item::Fn(function) => free_function(role, options, function),
        other if role != Role::Device => {
            Err(Error::new_spanned(other, "this attribute goes on a function"))
        }
        Item::Impl(block) => methods::of_impl(options, block),
        Item::Trait(declaration) => methods::of_trait(options, declaration),
        Item::Struct(_) | Item::Enum(_) if !options.is_empty() => Err(Error::new_spanned(
            options,
            "options go on a function or an impl, and not on a type",
        )),
        Item::Struct(declaration) => data::expand(declaration.into()),
        Item::Enum(declaration) => data::expand(declaration.into()),
        other => Err(Error::new_spanned(
            other,
            "`#[device]` goes on a function, a struct, an enum, a trait or an impl; constants need none",
        )),
    }
}

/// A function also declares a struct of its name, which holds its launchers, and by which rustc can tell a
/// caller that it is a device function.
fn free_function(role: Role, options: TokenStream, item: ItemFn) -> Result<TokenStream> {
    let ItemFn { attrs, vis, sig, block } = item;
    if let Some(receiver @ FnArg::Receiver(_)) = sig.inputs.first() {
        return Err(Error::new_spanned(
            receiver,
            "for a method, put `#[device]` on the whole impl",
        ));
    }
    let (mut function, no_owner) = (Function::new(role, options, sig, *block)?, TokenStream::new());
    let (block, enrolment) = match function.is_generic() {
        true => (function.enrolling_block(&no_owner), TokenStream::new()),
        false => {
            let (enrolment, kept) =
                (function.enrolment(&no_owner, false), kept(quote!(__cupric_enrol)));
            (function.host_block(), quote!(fn __cupric_enrol() { #enrolment; } #kept))
        }
    };
    let launchers = launchers::of(&function).unwrap_or_else(Error::into_compile_error);
    let (signature, name) = (&function.signature, &function.signature.ident);
    let docs = match role {
        Role::Device | Role::Intrinsic => quote!(#[doc(hidden)]),
        _ => {
            let text = format!("Runs [`{name}`](fn@{name}) on the device.");
            quote!(#[doc = #text])
        }
    };
    let host = ItemFn { attrs, vis: vis.clone(), sig: signature.clone(), block: Box::new(block) };
    let (diagnostics, allowances) = (function.diagnostics(), allowances());
    Ok(quote! {
        #[allow(dead_code)]
        #host

        #docs
        #[allow(non_camel_case_types, dead_code, missing_debug_implementations)]
        #vis struct #name {}

        #diagnostics

        #allowances
        const _: () = { #enrolment #launchers };
    })
}
