//! What a device function's signature may have.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{
    Error, GenericArgument, Ident, PathArguments, Result, ReturnType, Signature, Type,
    TypeParamBound, parse_quote,
};

use crate::function::Role;
use crate::options::Options;
use crate::tidy::count_mentions;

pub fn has_impl_trait(tokens: impl ToTokens) -> bool {
    count_mentions(tokens, &Ident::new("impl", Span::call_site())) != 0
}

pub fn check(role: Role, signature: &Signature, options: &Options) -> Result<()> {
    let refuse = |tokens: &dyn ToTokens, message: &str| Err(Error::new_spanned(tokens, message));
    if let Some(keyword) = &signature.asyncness {
        return refuse(
            keyword,
            "a device function cannot be `async`; a launch already returns at once",
        );
    }
    if let (Some(span), None) = (options.span_of("unchecked"), signature.unsafety) {
        return Err(Error::new(span, "an `unchecked` function must be an `unsafe fn`"));
    }
    match (role, &signature.output) {
        (Role::Device | Role::Intrinsic, _) => Ok(()),
        _ if has_impl_trait(signature) => refuse(
            &signature.ident,
            "a kernel or a ufunc cannot use `impl Trait`; name a type parameter",
        ),
        (Role::Vectorize | Role::Guvectorize, _) if signature.inputs.is_empty() => {
            refuse(&signature.ident, "a ufunc needs a parameter, to give it a shape")
        }
        (Role::Vectorize, ReturnType::Default) => refuse(
            &signature.ident,
            "a ufunc must return a value; to write to arrays, use `#[kernel]`",
        ),
        (Role::Kernel, ReturnType::Type(_, ty)) => {
            refuse(ty, "a kernel returns nothing; write its results to a `&mut [T]` parameter")
        }
        _ => Ok(()),
    }
}

/// The result type for the typed copy of a body, and that body. The copy cannot return `impl Trait`, so it
/// is told in other ways what the real body infers from a closure's or an iterator's bounds.
pub fn expecting(result: &Type, body: TokenStream) -> (Type, TokenStream) {
    struct Inferred;
    impl VisitMut for Inferred {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            match ty {
                Type::ImplTrait(_) => *ty = parse_quote!(_),
                _ => visit_mut::visit_type_mut(self, ty),
            }
        }
    }
    let inferred = |ty: &Type| {
        let mut ty = ty.clone();
        Inferred.visit_type_mut(&mut ty);
        ty
    };
    let Type::ImplTrait(opaque) = result else { return (inferred(result), body) };
    let hint = |bound: &TypeParamBound| {
        let TypeParamBound::Trait(bound) = bound else { return None };
        match &bound.path.segments.last()?.arguments {
            PathArguments::Parenthesized(call) if call.inputs.len() <= 4 => {
                let (name, inputs) =
                    (format_ident!("takes{}", call.inputs.len()), call.inputs.iter());
                let output = match &call.output {
                    ReturnType::Default => parse_quote!(()),
                    ReturnType::Type(_, ty) => inferred(ty),
                };
                Some(quote!(#name::<#(#inputs,)* #output, _>))
            }
            PathArguments::AngleBracketed(list) => {
                list.args.iter().find_map(|argument| match argument {
                    GenericArgument::AssocType(item)
                        if item.ident == "Item"
                            && bound.path.to_token_stream().to_string().contains("Iterator") =>
                    {
                        let item = inferred(&item.ty);
                        Some(quote!(yields::<#item, _>))
                    }
                    _ => None,
                })
            }
            _ => None,
        }
    };
    let hinted =
        opaque.bounds.iter().find_map(hint).map(|hint| quote!(__cupric::expect::#hint(#body)));
    (parse_quote!(_), hinted.unwrap_or(body))
}
