//! The functions through which the host runs a kernel or a ufunc, such as `launch` and `map`.

pub mod closure;
mod guvectorize;
mod kernel;
mod vectorize;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit_mut::VisitMut;
use syn::{Generics, Ident, Result, Type, parse_quote};

use crate::function::{Function, Parameter, Role, own_path};
use crate::tidy::{ForgetLifetimes, count_mentions, without_lifetimes};

pub use kernel::struct_argument;

const PRIMITIVES: &str = "bool i8 u8 i16 u16 i32 u32 i64 u64 isize usize f32 f64";

pub fn of(function: &Function) -> Result<TokenStream> {
    match function.role {
        Role::Kernel => Ok(kernel::methods(&Launched::new(function))),
        Role::Vectorize => Ok(vectorize::methods(&Launched::new(function))),
        Role::Guvectorize => guvectorize::methods(&Launched::new(function)),
        Role::Device | Role::Intrinsic => Ok(TokenStream::new()),
    }
}

/// A function, as its launchers see it.
struct Launched<'a> {
    function: &'a Function,
    name: &'a Ident,
    /// Its generics without lifetimes, with the bounds that a launch needs, and with a `where` clause.
    generics: Generics,
    /// Each parameter's name and its type, without named lifetimes.
    parameters: Vec<(&'a Ident, Type)>,
    /// An expression for the library's `Root`.
    root: TokenStream,
}

/// Whether a type parameter has a bound such as `Fn(f32) -> f32`.
fn is_callable(generics: &Generics, parameter: &syn::TypeParam) -> bool {
    let in_clause = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let in_clause = in_clause.filter_map(|predicate| match predicate {
        syn::WherePredicate::Type(own)
            if parameter.ident == own.bounded_ty.to_token_stream().to_string() =>
        {
            Some(&own.bounds)
        }
        _ => None,
    });
    in_clause.chain([&parameter.bounds]).flatten().any(|bound| {
        matches!(bound, syn::TypeParamBound::Trait(own) if own.path.segments.iter().any(|last| matches!(last.arguments, syn::PathArguments::Parenthesized(_))))
    })
}

fn is_primitive(ty: &Type) -> bool {
    PRIMITIVES.split(' ').any(|name| ty.to_token_stream().to_string() == name)
}

/// Whether a type is written with any of these type or const parameters.
fn mentions_generics(ty: &Type, generics: &Generics) -> bool {
    let names = generics
        .type_params()
        .map(|own| &own.ident)
        .chain(generics.const_params().map(|own| &own.ident));
    names.into_iter().any(|name| count_mentions(ty, name) != 0)
}

/// The last segment of a type that is a path, with its type and const arguments.
fn last_segment(ty: &Type) -> Option<(&Ident, Vec<&syn::GenericArgument>)> {
    let Type::Path(path) = ty else { return None };
    let last = path.path.segments.last()?;
    let syn::PathArguments::AngleBracketed(list) = &last.arguments else {
        return Some((&last.ident, Vec::new()));
    };
    Some((&last.ident, list.args.iter().collect()))
}

/// The type of the elements of a slice or an `Nd`.
fn viewed_element(view: &Type) -> Type {
    match (view, last_segment(view)) {
        (Type::Slice(slice), _) => (*slice.elem).clone(),
        (_, Some((name, arguments))) if name == "Nd" && !arguments.is_empty() => {
            let first = arguments[0];
            parse_quote!(#first)
        }
        _ => {
            syn::parse_quote_spanned!(syn::spanned::Spanned::span(view)=> <#view as ::cupric::__private::View>::Element)
        }
    }
}

impl<'a> Launched<'a> {
    fn new(function: &'a Function) -> Self {
        let written = &function.signature.generics;
        let mut generics = without_lifetimes(written);
        for parameter in
            generics.type_params_mut().filter(|parameter| !is_callable(written, parameter))
        {
            parameter.bounds.extend::<[syn::TypeParamBound; 2]>([
                parse_quote!(::cupric::traits::DeviceValue),
                parse_quote!('static),
            ]);
        }
        generics.make_where_clause();
        let parameters =
            Vec::from_iter(function.parameters.iter().map(|Parameter { name, ty, .. }| {
                let mut ty = ty.clone();
                ForgetLifetimes.visit_type_mut(&mut ty);
                (name, ty)
            }));
        let path = own_path(&TokenStream::new(), &function.signature);
        let types = parameters.iter().map(|(_, ty)| ty).chain([&function.result]);
        let root = quote! {{
            use ::cupric::__private::facts::{self as __cupric, Otherwise as _};
            ::cupric::__private::Root {
                function: __cupric::function_name(&#path, #path as *const ()),
                describe: |__cupric_found| { #(__cupric::slot::<#types>().cupric_describe(__cupric_found);)* },
            }
        }};
        Self { function, name: &function.signature.ident, generics, parameters, root }
    }
}
