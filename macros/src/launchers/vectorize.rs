//! Generates the methods of a `#[vectorize]` function: `map`, `outer`, `reduce` and `accumulate`.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Generics, Type, WhereClause, parse_quote};

use super::{Launched, is_primitive, mentions_generics, viewed_element};
use crate::tidy::count_mentions;

/// The type of the elements of the array for a parameter or a result.
pub fn element_of(ty: &Type, generics: &Generics) -> Type {
    match ty {
        Type::Reference(reference) => viewed_element(&reference.elem),
        Type::Array(array) => element_of(&array.elem, generics),
        _ if is_primitive(ty) || mentions_generics(ty, generics) => ty.clone(),
        _ => syn::parse_quote_spanned!(ty.span()=> <#ty as ::cupric::traits::Fixed>::Element),
    }
}

/// The inputs of a ufunc's `map`.
pub struct Inputs {
    pub generics: Generics,
    pub bounds: WhereClause,
    pub declared: Vec<TokenStream>,
    /// An expression for the library's list of `Given`.
    pub given: TokenStream,
}

impl Inputs {
    /// The first parameters are the inputs, whose arrays have these elements.
    pub fn new(launched: &Launched, elements: Vec<Type>) -> Self {
        let (name, list) = (launched.name, &launched.function.options.types);
        let mut generics = launched.generics.clone();
        let mut bounds = generics.where_clause.take().expect("a launcher has a where clause");
        let mut types = Vec::from_iter(elements.iter().map(|ty| {
            bounds.predicates.push(syn::parse_quote_spanned!(ty.span()=> #ty: ::cupric::Element));
            match launched.generics.type_params().any(|generic| count_mentions(ty, &generic.ident) != 0) {
                true => quote!(impl ::cupric::traits::UfuncInput<Like: ::cupric::IntoExpr<Element = #ty>>),
                false => quote!(impl ::cupric::traits::UfuncInput<Like: ::cupric::Operand<#ty, Out = #ty>>),
            }
        }));

        // A type parameter is promoted from the arguments that have it.
        for generic in launched.generics.type_params().map(|generic| &generic.ident) {
            let sharing = Vec::from_iter(
                (0..elements.len())
                    .filter(|&k| *generic == elements[k].to_token_stream().to_string()),
            );
            if sharing.is_empty() || sharing.len() == 1 && list.is_empty() {
                continue;
            }
            let mut all = TokenStream::new();
            for &k in sharing.iter().rev() {
                let input = format_ident!("Input{k}");
                generics.params.push(parse_quote!(#input: ::cupric::traits::UfuncInput));
                (types[k], all) = (
                    quote!(#input),
                    quote!((<#input as ::cupric::traits::UfuncInput>::Like, #all)),
                );
            }
            let common = quote!(<<#all as ::cupric::__private::Common>::Like as ::cupric::IntoExpr>::Element);
            bounds.predicates.extend::<Vec<syn::WherePredicate>>(match list.is_empty() {
            true => vec![parse_quote!(#all: ::cupric::__private::Common<Like: ::cupric::IntoExpr<Element = #generic>>)],
            false => vec![
                parse_quote!(#all: ::cupric::__private::Common),
                parse_quote!(#name: ::cupric::__private::Choose<#common, Choice: ::cupric::__private::Chosen<Number = #generic>>),
            ],
        });
        }

        let names =
            Vec::from_iter(launched.parameters.iter().take(elements.len()).map(|(name, _)| name));
        let declared = names.iter().zip(types).map(|(name, ty)| quote!(#name: #ty)).collect();
        let given = quote!(::std::vec![#(::cupric::__private::Given::new::<#elements>(#names)),*]);
        Self { generics, bounds, declared, given }
    }

    /// The library's `Outputs` for results with these elements, and the type of their expressions. That is
    /// spelled out, so that methods can be called on it before inference ends.
    pub fn giving(&mut self, elements: &[Type], is_tuple: bool) -> (TokenStream, TokenStream) {
        for ty in elements {
            self.bounds
                .predicates
                .push(syn::parse_quote_spanned!(ty.span()=> #ty: ::cupric::Element));
        }
        match is_tuple {
            true => (quote!((#(#elements,)*)), quote!((#(::cupric::Expr<#elements>,)*))),
            false => (quote!(#(#elements)*), quote!(#(::cupric::Expr<#elements>)*)),
        }
    }
}

pub fn methods(launched: &Launched) -> TokenStream {
    let Launched { function, name, generics, parameters, root } = launched;
    let mut written = parameters.iter().map(|(_, ty)| ty);
    if let Some(ty) =
        written.find(|ty| matches!(ty, Type::Reference(own) if own.mutability.is_some()))
    {
        return syn::Error::new_spanned(ty, "a ufunc cannot write to an array; use `#[kernel]`")
            .into_compile_error();
    }
    let mut inputs =
        Inputs::new(launched, parameters.iter().map(|(_, ty)| element_of(ty, generics)).collect());
    let result = &function.result;
    let (outputs, exprs) = match result {
        Type::Tuple(tuple) => inputs
            .giving(&Vec::from_iter(tuple.elems.iter().map(|ty| element_of(ty, generics))), true),
        // It may be an alias of a tuple.
        Type::Path(_) if !is_primitive(result) && generics.type_params().next().is_none() => {
            let outputs =
                quote_spanned!(result.span()=> <#result as ::cupric::traits::Returned>::Elements);
            (
                outputs.clone(),
                quote_spanned!(result.span()=> <#outputs as ::cupric::traits::Outputs>::Exprs),
            )
        }
        only => inputs.giving(&[element_of(only, generics)], false),
    };

    let Inputs { generics, bounds, declared, given } = inputs;
    let (generics, title, unsafety) =
        (&generics.params, name.to_string(), function.signature.unsafety);
    let apply = quote_spanned!(result.span()=> ::cupric::__private::map::<#outputs>);
    let method = |method: TokenStream, docs: &str, is_outer: bool| {
        quote! {
            #[doc = #docs]
            #[track_caller]
            pub #unsafety fn #method<#generics>(#(#declared),*) -> #exprs #bounds {
                unsafe { #apply(#title, #root, #given, ::std::vec::Vec::new(), #is_outer) }
            }
        }
    };
    let map = method(
        quote!(map),
        "Applies the function to each element of its arguments, which broadcast.",
        false,
    );
    let outer = (parameters.len() == 2)
        .then(|| method(quote!(outer), "Applies the function to every pair of elements.", true));
    let (folds, choices) = (folds(launched), choices(launched));
    quote! {
        impl #name { #map #outer #folds }
        #choices
    }
}

/// `reduce` and `accumulate`, for a function of two values that gives another of their type.
fn folds(launched: &Launched) -> TokenStream {
    let (Launched { function, name, root, .. }, ty) = (launched, &launched.function.result);
    let reorderable = function.options.span_of("reorderable");
    let has_type = |k: usize| {
        function.parameters[k].ty.to_token_stream().to_string() == quote!(#ty).to_string()
    };
    if function.parameters.len() != 2
        || !has_type(0)
        || !has_type(1)
        || matches!(ty, Type::Array(_))
    {
        let message =
            "`reorderable` is for a function of two values that gives another of their type";
        return reorderable.map_or_else(
            TokenStream::new,
            |span| quote_spanned!(span=> ::core::compile_error!(#message);),
        );
    }
    let mut generics = launched.generics.clone();
    let mut bounds = generics.where_clause.take().expect("a launcher has a where clause");
    // With `for`, it is no error if the type is an alias of a fixed array.
    bounds
        .predicates
        .push(syn::parse_quote_spanned!(ty.span()=> for<'__any> #ty: ::cupric::Element));
    let mut type_names = launched.generics.type_params().map(|generic| &generic.ident);
    let input = match type_names.find(|generic| count_mentions(ty, generic) != 0) {
        None => quote!(impl ::cupric::traits::UfuncInput<Like: ::cupric::Operand<#ty, Out = #ty>>),
        Some(generic)
            if !function.options.types.is_empty() && *generic == quote!(#ty).to_string() =>
        {
            let element = quote!(
                <<Input0 as ::cupric::traits::UfuncInput>::Like as ::cupric::IntoExpr>::Element
            );
            generics.params.push(parse_quote!(Input0: ::cupric::traits::UfuncInput));
            bounds.predicates.push(parse_quote!(#name: ::cupric::__private::Choose<#element, Choice: ::cupric::__private::Chosen<Number = #ty>>));
            quote!(Input0)
        }
        Some(_) => {
            quote!(impl ::cupric::traits::UfuncInput<Like: ::cupric::IntoExpr<Element = #ty>>)
        }
    };

    let (unsafety, generics) = (function.signature.unsafety, &generics.params);
    let reorderable = reorderable.is_some();
    let method = |method: TokenStream, axes: TokenStream, docs: &str| {
        let title = format!("{name}::{method}");
        quote! {
            #[doc = #docs]
            #[track_caller]
            pub #unsafety fn #method<#generics>(x: #input, along: impl ::cupric::traits::#axes) -> ::cupric::Expr<#ty> #bounds {
                let x = ::cupric::traits::UfuncInput::erase_input(x);
                unsafe { ::cupric::__private::#method::<#ty>(#title, #root, x, along, #reorderable) }
            }
        }
    };
    let reduce = method(
        quote!(reduce),
        quote!(Axes),
        "Combines the elements along an axis with the function.",
    );
    let accumulate =
        method(quote!(accumulate), quote!(Axis), "Gives each step of `reduce` along an axis.");
    quote!(#reduce #accumulate)
}

/// For a ufunc with a `types(..)` list, the impls that say which listed type each element type is
/// cast to.
pub fn choices(Launched { function, name, generics, .. }: &Launched) -> TokenStream {
    let list = &function.options.types;
    let Some(span) = function.options.span_of("types") else { return TokenStream::new() };
    if generics.type_params().next().is_none() {
        return quote_spanned!(span=> ::core::compile_error!("`types` lists what a type parameter may be; make the function generic"););
    }
    let elements: syn::TypeTuple = parse_quote!((
        bool,
        i8,
        u8,
        i16,
        u16,
        i32,
        u32,
        i64,
        u64,
        ::cupric::f16,
        ::cupric::bf16,
        f32,
        f64,
        ::cupric::Complex<f32>,
        ::cupric::Complex<f64>
    ));
    let elements = elements.elems.iter();
    let list = quote!(&[#(<#list as ::cupric::Element>::DTYPE),*]);
    quote! {#(
        impl ::cupric::__private::Choose<#elements> for #name {
            type Choice = ::cupric::__private::At<{ ::cupric::__private::choose_type(<#elements as ::cupric::Element>::DTYPE, #list) }>;
        }
    )*}
}
