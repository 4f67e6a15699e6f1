//! Generates the methods of a `#[kernel]`: `launch`, and those that inspect it.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, GenericArgument, Generics, Ident, Type, Visibility, parse_quote};

use super::{Launched, is_primitive, last_segment, mentions_generics, viewed_element};

/// What the host passes for one parameter of a kernel, or for one field of a struct of arrays.
struct Argument {
    ty: TokenStream,
    /// The call of a method of `Launch` that adds it.
    push: TokenStream,
    bound: Option<syn::WherePredicate>,
}

/// The reference that a type is, or that it is an `Option` of.
fn reference_in(ty: &Type) -> Option<&syn::TypeReference> {
    match (ty, last_segment(ty)) {
        (Type::Reference(reference), _) => Some(reference),
        (_, Some((name, arguments))) if name == "Option" => match arguments[..] {
            [GenericArgument::Type(Type::Reference(reference))] => Some(reference),
            _ => None,
        },
        _ => None,
    }
}

fn has_lifetime(ty: &Type) -> bool {
    last_segment(ty)
        .is_some_and(|(_, all)| all.iter().any(|own| matches!(own, GenericArgument::Lifetime(_))))
}

impl Argument {
    /// Only in a function's signature can a struct leave its lifetime out.
    fn new(name: &Ident, ty: &Type, generics: &Generics, is_field: bool) -> Self {
        let span = ty.span();
        if let Some(reference) = reference_in(ty) {
            let (view, element) = (&reference.elem, viewed_element(&reference.elem));
            let role = Ident::new(
                if reference.mutability.is_some() { "Writable" } else { "Readable" },
                span,
            );
            let array = quote_spanned!(span=> impl ::cupric::traits::#role<'__launch, #element>);
            let (ty, push) = match ty {
                Type::Reference(_) => (array, quote_spanned!(span=> array::<#view>(#name))),
                _ => (
                    quote!(::core::option::Option<#array>),
                    quote_spanned!(span=> optional_array::<#view>(#name)),
                ),
            };
            let bound = mentions_generics(view, generics)
                .then(|| parse_quote!(#view: ::cupric::__private::View));
            return Self { ty, push, bound };
        }
        // A type that is written with a generic parameter must stay as it is, for that to be inferred.
        let may_be_struct =
            matches!(ty, Type::Path(_)) && !is_primitive(ty) && !mentions_generics(ty, generics);
        let ty = match (has_lifetime(ty), may_be_struct && !is_field) {
            (true, _) => quote!(::cupric::traits::StructArgument<'__launch, #ty>),
            (_, true) => {
                quote_spanned!(span=> <#ty as ::cupric::traits::DeviceValue>::Argument<'__launch>)
            }
            _ => return Self { ty: quote!(#ty), push: quote!(value(&#name)), bound: None },
        };
        Self { ty, push: quote!(value_or_struct(&mut #name)), bound: None }
    }
}

/// The declarations of some arguments, and the statements that gather them in a variable `launch`.
fn arguments<'a>(
    all: impl Iterator<Item = (&'a Ident, &'a Type)>,
    generics: &Generics,
    is_field: bool,
    bounds: &mut syn::WhereClause,
) -> (Vec<TokenStream>, TokenStream) {
    let (mut declared, launch) = (Vec::new(), Ident::new("launch", Span::mixed_site()));
    let mut statements = quote!(let mut #launch = <::cupric::__private::Launch<'__launch> as ::core::default::Default>::default(););
    for (name, ty) in all {
        let (Argument { ty: given, push, bound }, span) =
            (Argument::new(name, ty, generics, is_field), ty.span());
        let launch = Ident::new("launch", Span::mixed_site().located_at(span));
        declared.push(quote!(mut #name: #given));
        statements.extend(quote_spanned!(span=> #launch.#push;));
        bounds.predicates.extend(bound);
    }
    (declared, statements)
}

/// The function `argument` of a struct whose references are all to arrays.
pub fn struct_argument(input: &DeriveInput) -> TokenStream {
    let Data::Struct(data) = &input.data else { return TokenStream::new() };
    let is_array = |reference: &syn::TypeReference| match &*reference.elem {
        Type::Slice(slice) => {
            !matches!(*slice.elem, Type::Array(..) | Type::Tuple(_) | Type::Reference(_))
        }
        other => last_segment(other).is_some_and(|(name, _)| name == "Nd"),
    };
    let types = || data.fields.iter().map(|field| &field.ty);
    if input.generics.lifetimes().next().is_none()
        || !types().filter_map(reference_in).all(is_array)
    {
        return TokenStream::new();
    }
    let numbered = |(k, field): (usize, &syn::Field)| {
        field.ident.clone().unwrap_or(quote::format_ident!("field{k}"))
    };
    let names = Vec::from_iter(data.fields.iter().enumerate().map(numbered));
    let (launch, mut bounds) = (Ident::new("launch", Span::mixed_site()), parse_quote!(where));
    let (declared, gather) =
        arguments(names.iter().zip(types()), &input.generics, true, &mut bounds);
    // The struct may be meant for device code alone, so a field that no launch could pass is no error.
    for view in types().filter_map(reference_in).map(|reference| &reference.elem) {
        bounds.predicates.push(parse_quote!(for<'__any> #view: ::cupric::__private::View));
    }
    // It sets each field, so it is no more visible than they are.
    let narrower = data
        .fields
        .iter()
        .map(|field| &field.vis)
        .filter(|own| !matches!(own, Visibility::Public(_)));
    let visibility =
        narrower.min_by_key(|own| !matches!(own, Visibility::Inherited)).unwrap_or(&input.vis);
    let (name, (generics, own, own_bounds)) = (&input.ident, input.generics.split_for_impl());
    quote! {
        impl #generics #name #own #own_bounds {
            /// The argument for a kernel's parameter of this type, from one for each field.
            #visibility fn argument<'__launch>(#(#declared),*) -> ::cupric::traits::StructArgument<'__launch, Self> #bounds {
                #gather
                unsafe { #launch.into_struct() }
            }
        }
    }
}

pub fn methods(Launched { function, name, generics, parameters, root }: &Launched) -> TokenStream {
    let [grid, launch, constants, architecture] = ["grid", "launch", "constants", "architecture"]
        .map(|name| Ident::new(name, Span::mixed_site()));
    let mut bounds = generics.where_clause.clone().expect("a launcher has a where clause");
    let (launch_parameters, pushes) =
        arguments(parameters.iter().map(|(name, ty)| (*name, ty)), generics, false, &mut bounds);
    let (mut constant_parameters, mut constant_values) = (Vec::new(), Vec::new());
    for (k, (name, ty)) in
        parameters.iter().enumerate().filter(|(k, _)| function.parameters[*k].is_constant)
    {
        constant_parameters.push(quote!(#name: #ty));
        constant_values.push(match reference_in(ty) {
            Some(_) => quote_spanned!(ty.span()=> ::core::compile_error!("a `#[constant]` parameter is passed by value")),
            None => quote!((#k, ::cupric::__private::host_constant(&#name))),
        });
    }

    let (unsafety, generics) = (function.signature.unsafety, &generics.params);
    let title = format!("kernel `{name}`");
    let gather = quote!(let #constants = ::std::vec![#(#constant_values),*];);
    quote! {
        impl #name {
            /// Queues the kernel on a grid, and does not wait for it. A fault is returned by this
            /// thread's next download or `synchronize`, and by any thread's download of what the
            /// kernel wrote.
            #[track_caller]
            pub #unsafety fn launch<'__launch, #generics>(#grid: ::cupric::Grid, #(#launch_parameters),*) -> ::cupric::Result<()> #bounds {
                #gather
                #pushes
                unsafe { #launch.run(#title, #root, #grid, #constants) }
            }

            /// The CUDA C that the kernel is translated to. It does not wait for the device.
            #[track_caller]
            pub fn source<#generics>(#(#constant_parameters),*) -> ::cupric::Result<::std::string::String> #bounds {
                #gather
                ::cupric::__private::source(#title, #root, #constants)
            }

            /// The PTX for the current GPU, or for `sm_80` where there is none. Needs NVRTC.
            #[track_caller]
            pub fn ptx<#generics>(#(#constant_parameters),*) -> ::cupric::Result<::std::string::String> #bounds {
                #gather
                ::cupric::__private::ptx(#title, #root, #constants, ::core::option::Option::None)
            }

            /// The PTX for a compute capability, such as 90. Needs NVRTC, and no GPU.
            #[track_caller]
            pub fn ptx_for<#generics>(#architecture: u32, #(#constant_parameters),*) -> ::cupric::Result<::std::string::String> #bounds {
                #gather
                ::cupric::__private::ptx(#title, #root, #constants, ::core::option::Option::Some(#architecture))
            }

            /// The registers, shared memory and local memory that the kernel takes on the current
            /// GPU.
            #[track_caller]
            pub fn resources<#generics>(#(#constant_parameters),*) -> ::cupric::Result<::cupric::Resources> #bounds {
                #gather
                ::cupric::__private::resources(#title, #root, #constants)
            }
        }
    }
}
