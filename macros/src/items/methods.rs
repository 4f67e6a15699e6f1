//! `#[device]` on an impl or a trait.
//!
//! Each function with a body enrols itself. Each method also gets hidden ones beside it, through which rustc
//! tells a caller that it has resolved to that method. The library's `kernel::rust::resolution` explains them.

use std::hash::{DefaultHasher, Hash, Hasher};

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{
    Attribute, Error, FnArg, GenericParam, Generics, ImplItem, ItemImpl, ItemTrait, Meta, Result,
    ReturnType, Signature, TraitItem, Type, Visibility, parse_quote,
};

use crate::body::{companion_names, is_built_in_method};
use crate::function::{Function, Role, allowances, kept, own_path};
use crate::signature::has_impl_trait;
use crate::tidy::{Ungroup, as_arguments, is_device_attribute};

/// Takes a function's own `#[device(..)]` away, and gives its options in place of the block's.
fn own_options(attributes: &mut Vec<Attribute>, of_block: &TokenStream) -> TokenStream {
    match attributes.extract_if(.., |attribute| is_device_attribute(attribute)).last() {
        Some(Attribute { meta: Meta::List(list), .. }) => list.tokens,
        _ => of_block.clone(),
    }
}

/// The `cfg`s of a function, which what is generated for it needs too.
fn conditions(attributes: &[Attribute]) -> TokenStream {
    let conditions = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    quote!(#(#conditions)*)
}

pub fn of_impl(options: TokenStream, mut block: ItemImpl) -> Result<TokenStream> {
    let (own_type, is_concrete) = ((*block.self_ty).clone(), block.generics.params.is_empty());
    let implemented = block.trait_.as_ref().map(|(_, path, _)| path.clone());
    if let Some(path) = implemented
        .as_ref()
        .filter(|path| path.segments.last().is_some_and(|last| last.ident == "Drop"))
    {
        return Err(Error::new_spanned(
            path,
            "the device runs no destructor; call a method instead",
        ));
    }
    let owner = implemented.as_ref().map_or(quote!(Self::), |path| quote!(<Self as #path>::));
    let (mut hidden, mut beside) = (TokenStream::new(), TokenStream::new());
    for item in &mut block.items {
        let method = match item {
            ImplItem::Fn(method) => method,
            ImplItem::Macro(call) => {
                return Err(Error::new_spanned(
                    call,
                    "a macro cannot write device methods; have it write the whole impl",
                ));
            }
            _ => continue,
        };
        let options = own_options(&mut method.attrs, &options);
        let mut function =
            Function::new(Role::Device, options, method.sig.clone(), method.block.clone())?;
        let (name, conditions) = (&method.sig.ident, conditions(&method.attrs));
        let is_concrete = is_concrete && !function.is_generic();
        if is_concrete && implemented.is_none() {
            let (enrol, enrolment) =
                (format_ident!("__cupric_enrol_{name}"), function.enrolment(&owner, false));
            hidden.extend(quote!(#conditions fn #enrol() { #enrolment; }));
            beside.extend([conditions.clone(), kept(quote!(<#own_type>::#enrol))]);
            method.block = function.host_block();
        } else {
            method.block = function.enrolling_block(&owner);
        }
        match &implemented {
            None => hidden.extend(companions(&method.sig, &method.vis, &conditions, &owner, None)),
            Some(path) if is_concrete => {
                let mut path = path.clone();
                ReplaceSelf(&own_type).visit_path_mut(&mut path);
                let mention = quote!(|| { ::core::hint::black_box(<#own_type as #path>::#name as *const ()); });
                beside.extend([conditions, kept(mention)]);
            }
            Some(_) => {}
        }
        method.sig = function.signature.clone();
        beside.extend(function.diagnostics());
    }
    // Clippy looks for bodies of one exact form, and would see the statement that enrols each.
    block.attrs.push(parse_quote!(#[allow(clippy::non_canonical_partial_ord_impl, clippy::non_canonical_clone_impl)]));
    let ((generics, _, bounds), allowances) = (block.generics.split_for_impl(), allowances());
    let hidden =
        implemented.is_none().then(|| quote!(impl #generics #own_type #bounds { #hidden }));
    Ok(quote!(#block #allowances const _: () = { #hidden #beside };))
}

pub fn of_trait(options: TokenStream, mut declaration: ItemTrait) -> Result<TokenStream> {
    let (name, arguments) = (&declaration.ident, as_arguments(&declaration.generics));
    let owner = quote!(<Self as #name #arguments>::);
    let (mut hidden, mut diagnostics) = (TokenStream::new(), TokenStream::new());
    for item in &mut declaration.items {
        let TraitItem::Fn(method) = item else { continue };
        let options = own_options(&mut method.attrs, &options);
        if let Some(block) = method.default.clone() {
            let mut function = Function::new(Role::Device, options, method.sig.clone(), block)?;
            method.default = Some(function.enrolling_block(&owner));
            method.sig = function.signature.clone();
            diagnostics.extend(function.diagnostics());
        } else {
            let mut ungroup = Ungroup::default();
            ungroup.visit_signature_mut(&mut method.sig);
            diagnostics.extend(ungroup.errors.iter().map(Error::to_compile_error));
        }
        let (conditions, of_trait) = (conditions(&method.attrs), Some(&declaration.generics));
        hidden.extend(companions(
            &method.sig,
            &Visibility::Inherited,
            &conditions,
            &owner,
            of_trait,
        ));
    }
    declaration.items.push(TraitItem::Verbatim(hidden));
    Ok(quote!(#declaration #diagnostics))
}

struct ReplaceSelf<'a>(&'a Type);

impl VisitMut for ReplaceSelf<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match ty {
            Type::Path(path) if path.path.is_ident("Self") => *ty = self.0.clone(),
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }
}

/// Whether a function takes or returns a `Self` that is not behind a reference.
fn moves_self(signature: &Signature) -> bool {
    struct Finder(bool);
    impl VisitMut for Finder {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            match ty {
                Type::Path(path) if path.path.is_ident("Self") => self.0 = true,
                Type::Path(syn::TypePath { qself: Some(_), .. }) | Type::Reference(_) => {}
                _ => visit_mut::visit_type_mut(self, ty),
            }
        }
    }
    let mut finder = Finder(false);
    let Signature { mut inputs, mut output, .. } = signature.clone();
    inputs.iter_mut().for_each(|input| finder.visit_fn_arg_mut(input));
    finder.visit_return_type_mut(&mut output);
    finder.0
}

/// The type that stands for a trait's method, with the trait's generic arguments.
fn key(signature: &Signature, of_trait: &Generics) -> TokenStream {
    let (place, mut hasher) = (signature.ident.span().unwrap(), DefaultHasher::new());
    let call = Span::call_site().unwrap();
    (
        place.file(),
        place.line(),
        place.column(),
        format!("{call:?}"),
        std::env::var("CARGO_PKG_NAME").ok(),
    )
        .hash(&mut hasher);
    let place = hasher.finish();
    let arguments = of_trait.params.iter().filter_map(|parameter| match parameter {
        GenericParam::Type(syn::TypeParam { ident, .. }) => {
            Some(quote!(::core::marker::PhantomData<#ident>))
        }
        GenericParam::Const(own) if own.ty.to_token_stream().to_string() == "usize" => {
            let ident = &own.ident;
            Some(quote!([(); #ident]))
        }
        _ => None,
    });
    quote!(::cupric::__private::facts::Key<#place, (#(#arguments,)*)>)
}

/// The hidden methods beside a method. `of_trait` has the generics of the trait that declares it.
fn companions(
    signature: &Signature,
    visibility: &Visibility,
    conditions: &TokenStream,
    owner: &TokenStream,
    of_trait: Option<&Generics>,
) -> TokenStream {
    let Some(mut receiver) = signature.receiver().cloned() else { return TokenStream::new() };
    let result = match &signature.output {
        ReturnType::Default => parse_quote!(()),
        ReturnType::Type(_, ty) => (**ty).clone(),
    };
    if matches!(result, Type::Never(_)) {
        return TokenStream::new();
    }
    receiver.attrs.clear();
    receiver.mutability = receiver.mutability.filter(|_| receiver.reference.is_some());
    let this = receiver.self_token;
    let typed = signature.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(input) => Some(&input.ty),
        FnArg::Receiver(_) => None,
    });
    let names =
        Vec::from_iter((1..signature.inputs.len()).map(|k| format_ident!("__cupric_argument{k}")));
    let mut generics = signature.generics.clone();
    let is_sized_only =
        generics.where_clause.to_token_stream().to_string().contains("Self : Sized");
    let sized = (of_trait.is_some() && (is_sized_only || moves_self(signature)))
        .then(|| quote!(Self: ::core::marker::Sized));
    generics
        .make_where_clause()
        .predicates
        .extend(sized.iter().map(|bound| -> syn::WherePredicate { parse_quote!(#bound) }));
    let bounds = &generics.where_clause;

    let [version, mention, has] = companion_names(&signature.ident);
    let (path, facts) = (own_path(owner, signature), quote!(::cupric::__private::facts));
    let allowances = allowances();
    let heading = quote!(#conditions #[doc(hidden)] #allowances #visibility);
    let function =
        quote!(#facts::function_name(&__cupric_function, __cupric_function as *const ()));
    let suits_objects = receiver.reference.is_some()
        && sized.is_none()
        && !has_impl_trait(signature)
        && generics.params.iter().all(|parameter| matches!(parameter, GenericParam::Lifetime(_)));
    let (callee, value, mentioning) = match of_trait.filter(|_| suits_objects) {
        Some(of_trait) => {
            let (key, mutability) = (key(signature, of_trait), receiver.mutability);
            let mentioning = quote! {
                fn #mention #generics(#receiver, _: #facts::Slot<#key>) #bounds {
                    let __cupric_function = #path;
                    #facts::enrol_implementation(move || ::cupric::__private::definition::Implementation {
                        key: ::cupric::__private::TypeName::of::<#key>(),
                        owner: ::cupric::__private::TypeName::of::<Self>(),
                        receiver: ::cupric::__private::TypeName::of::<&#mutability Self>(),
                        function: #function,
                    });
                }
            };
            (key, quote!(#facts::Key(::core::marker::PhantomData)), mentioning)
        }
        None => {
            let mentioning = quote!(fn #mention<__CupricCallee>(&self, _: #facts::Slot<__CupricCallee>) where #sized {});
            (quote!(impl #facts::Companion), quote!(move || #function), mentioning)
        }
    };
    let resolution = quote!(::cupric::__private::resolution);
    let is_probed = is_built_in_method(&signature.ident);
    let (seen, result, end) = match is_probed && has_impl_trait(&result) {
        true => (quote!(#resolution::Opaque), parse_quote!(()), quote!(;)),
        false => (quote!(#resolution::Yes), result, quote!()),
    };
    let probed = is_probed
        .then(|| quote!(#heading fn #has(self: #resolution::Probe<Self>) -> #seen { #seen }));
    let unsafety = signature.unsafety;
    quote! {
        #heading #unsafety fn #version #generics(#receiver, #(#names: #typed),*) -> (#callee, #result) #bounds {
            let __cupric_function = #path;
            (#value, unsafe { __cupric_function(#this, #(#names),*) #end })
        }
        #heading #mentioning
        #probed
    }
}
