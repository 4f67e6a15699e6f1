//! `map!`, which applies a closure as a ufunc. The host's variables that it names become further parameters.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{
    Error, Expr, ExprClosure, Generics, Ident, Pat, Result, ReturnType, Token, Type, parse_quote,
};

use super::vectorize::element_of;
use crate::body::Lowering;
use crate::function::{Function, Role, allowances, imports, parameter_slot};

pub fn map(input: TokenStream) -> Result<TokenStream> {
    crate::nesting::check_brackets(input.clone())?;
    let mut arguments =
        Vec::from_iter(Punctuated::<Expr, Token![,]>::parse_terminated.parse2(input)?);
    let first =
        (!arguments.is_empty()).then(|| crate::tidy::innermost(&arguments.remove(0)).clone());
    let Some(Expr::Closure(closure)) = first.filter(|_| !arguments.is_empty()) else {
        return Err(Error::new(
            Span::call_site(),
            "write a closure, and then an argument for each of its parameters",
        ));
    };
    let ExprClosure { inputs, output, body, or1_token, .. } = &closure;
    if inputs.len() != arguments.len() {
        let message = format!(
            "this has {} parameter(s), and is given {} argument(s)",
            inputs.len(),
            arguments.len()
        );
        return Err(Error::new_spanned(inputs, message));
    }
    let typed = Vec::from_iter(inputs.iter().map(|input| match input {
        Pat::Type(typed) => ((*typed.pat).clone(), (*typed.ty).clone()),
        other => (other.clone(), parse_quote!(_)),
    }));
    let result: Type = match output {
        ReturnType::Default => parse_quote!(_),
        ReturnType::Type(_, ty) => (**ty).clone(),
    };
    let (name, patterns) =
        (Ident::new("closure", or1_token.span), Vec::from_iter(typed.iter().map(|own| &own.0)));
    let types = typed.iter().map(|own| &own.1);
    let signature = parse_quote!(fn #name(#(#patterns: #types),*) -> #result);
    let mut function =
        Function::new(Role::Vectorize, TokenStream::new(), signature, parse_quote!({ #body }))?;
    let mut lowering =
        Lowering::new(&function.signature, &function.block, &[]).capturing_from_host();
    let definition = function.definition(&mut lowering, false);
    if !function.errors.is_empty() {
        let errors = function.diagnostics();
        return Ok(quote!({ #errors }));
    }

    let private = quote!(::cupric::__private);
    let names = Vec::from_iter((0..arguments.len()).map(|k| format_ident!("__cupric_argument{k}")));
    let (mut types, mut given) = (Vec::new(), Vec::new());
    for (((_, ty), name), argument) in typed.iter().zip(&names).zip(&arguments) {
        if let Type::Infer(_) = ty {
            types.push(quote_spanned!(argument.span()=> #private::Given::element_of(&#name)));
            given.push(quote!(#private::Given::as_it_is(#name)));
        } else {
            let element = element_of(ty, &Generics::default());
            types.push(quote!(__cupric::slot::<#ty>()));
            given.push(quote_spanned!(argument.span()=> #private::Given::cast::<#element>(#name)));
        }
    }
    let captured = Vec::from_iter(lowering.host_variables.iter().map(|(name, _)| name));
    types.extend(captured.iter().map(|name| quote!(__cupric::slot_of(&#name))));
    let refusals = captured.iter().map(
        |name| quote_spanned!(name.span()=> #private::facts::slot_of(&#name).cupric_refuse_heap();),
    );
    let slots = Vec::from_iter((0..types.len()).map(parameter_slot));
    let (own_slots, allowances, imports) = (&slots[..arguments.len()], allowances(), imports());
    Ok(quote! {
        match (#(#arguments,)*) {
            #allowances
            (#(#names,)*) => {
                #imports
                #(let #slots = #types; #slots.cupric_enrol();)*
                #(#refusals)*
                let (__cupric_identity, __cupric_result) = (|| (), __cupric::slot());
                // The closure is also compiled for the host, which checks its borrows and its `unsafe`.
                __cupric::mention(|| {
                    let __cupric_call = || -> #result { #(let #patterns = __cupric::sample(#own_slots);)* #body };
                    __cupric::tie(__cupric_result, { __cupric_call }());
                });
                __cupric::enrol_function(
                    move || #private::definition::Header {
                        function: __cupric::type_name(__cupric::slot_of(&__cupric_identity)),
                        parameters: ::std::vec![#(__cupric::type_name(#slots)),*],
                        result: __cupric::type_name(__cupric_result),
                    },
                    move || #definition,
                );
                let __cupric_root = #private::Root {
                    function: __cupric::type_name(__cupric::slot_of(&__cupric_identity)),
                    describe: |_| {},
                };
                let (__cupric_given, __cupric_captured) =
                    (::std::vec![#(#given),*], ::std::vec![#(#private::host_constant(&#captured)),*]);
                unsafe { #private::map_closure(__cupric_result, __cupric_root, __cupric_given, __cupric_captured) }
            }
        }
    })
}
