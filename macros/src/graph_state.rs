//! `derive(GraphState)`, which visits a struct's fields in order.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Result, parse_quote_spanned};

pub fn derive(mut input: DeriveInput) -> Result<TokenStream> {
    let Data::Struct(declaration) = &input.data else {
        return Err(Error::new_spanned(input.ident, "only a struct can be the state of a graph"));
    };
    let fields = &declaration.fields;
    let bounds = &mut input.generics.make_where_clause().predicates;
    for ty in fields.iter().map(|field| &field.ty) {
        bounds.push(parse_quote_spanned!(ty.span()=> #ty: ::cupric::traits::GraphState));
    }
    let (name, members) = (&input.ident, Vec::from_iter(fields.members()));
    let (generics, arguments, bounds) = input.generics.split_for_impl();
    let marker = quote_spanned!(name.span()=> impl #generics ::cupric::traits::GraphState for #name #arguments #bounds {});
    Ok(quote! {
        #marker

        impl #generics ::cupric::__private::Visit for #name #arguments #bounds {
            fn take_apart(self, parts: &mut ::cupric::__private::Parts) -> ::cupric::Result<()> {
                #(::cupric::__private::Visit::take_apart(self.#members, parts)?;)*
                ::core::result::Result::Ok(())
            }

            fn refill(&mut self, supply: &mut ::cupric::__private::Supply) -> ::cupric::Result<()> {
                #(::cupric::__private::Visit::refill(&mut self.#members, supply)?;)*
                ::core::result::Result::Ok(())
            }
        }
    })
}
