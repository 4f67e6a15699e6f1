//! A device function, and the code by which each of its instances describes itself.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{
    Block, ConstParam, Error, FnArg, Ident, Pat, Result, ReturnType, Signature, Stmt, Type,
    parse_quote,
};

use crate::body::{self, Lowering};
use crate::options::Options;
use crate::signature::{self, expecting, has_impl_trait};
use crate::tidy::{ForHost, Ungroup, as_arguments, without_lifetimes};

/// Which attribute a function has.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Device,
    Kernel,
    Vectorize,
    Guvectorize,
    Intrinsic,
}

pub struct Parameter {
    /// The parameter's own name, or a generated one if it is a pattern.
    pub name: Ident,
    pub pattern: Pat,
    pub ty: Type,
    pub is_constant: bool,
}

pub struct Function {
    pub role: Role,
    pub options: Options,
    pub signature: Signature,
    pub block: Block,
    pub parameters: Vec<Parameter>,
    pub result: Type,
    pub errors: Vec<Error>,
}

/// The lints that generated code turns off.
pub fn allowances() -> TokenStream {
    quote!(#[allow(warnings, unused, clippy::all, clippy::pedantic, clippy::restriction, clippy::nursery)])
}

/// What generated code needs in scope, under names that no user's can clash with.
pub fn imports() -> TokenStream {
    quote! {
        use ::cupric::__private::{facts as __cupric, resolution as __cupric_check};
        use ::cupric::__private::facts::{Otherwise as _, Outermost as _};
    }
}

/// An item that makes the linker keep a function of no parameters, which nothing calls.
pub fn kept(function: impl ToTokens) -> TokenStream {
    quote!(const _: () = { #[used] static KEPT: fn() = #function; };)
}

/// A name for the slot of a parameter.
pub fn parameter_slot(number: usize) -> Ident {
    format_ident!("__cupric_parameter{number}")
}

/// The path of a function's own instance, after `owner`. No parameter of the same name can hide it.
pub fn own_path(owner: &TokenStream, signature: &Signature) -> TokenStream {
    let mut name = signature.ident.clone();
    name.set_span(Span::mixed_site());
    let arguments = as_arguments(&without_lifetimes(&signature.generics));
    quote!(#owner #name::#arguments)
}

impl Function {
    pub fn new(
        role: Role,
        options: TokenStream,
        mut signature: Signature,
        mut block: Block,
    ) -> Result<Self> {
        let mut ungroup = Ungroup::default();
        ungroup.visit_signature_mut(&mut signature);
        ungroup.visit_block_mut(&mut block);
        let mut errors = ungroup.errors;
        let options = Options::parse(role, options).unwrap_or_else(|error| {
            errors.push(error);
            Options::default()
        });
        signature::check(role, &signature, &options)?;

        let mut parameters = Vec::new();
        for (k, input) in signature.inputs.iter_mut().enumerate() {
            let input = match input {
                FnArg::Typed(input) => input,
                FnArg::Receiver(receiver) => {
                    parameters.push(Parameter::of_receiver(receiver));
                    continue;
                }
            };
            let marks = input.attrs.len();
            input
                .attrs
                .retain(|attribute| role != Role::Kernel || !attribute.path().is_ident("constant"));
            let pattern = (*input.pat).clone();
            let name = match &pattern {
                Pat::Ident(binding) => binding.ident.clone(),
                _ => format_ident!("_argument{k}", span = Span::mixed_site()),
            };
            // Only its value can name the type of such a parameter.
            if has_impl_trait(&input.ty) && matches!(pattern, Pat::Wild(_)) {
                *input.pat = parse_quote!(#name);
            }
            let (ty, is_constant) = ((*input.ty).clone(), input.attrs.len() != marks);
            parameters.push(Parameter { name, pattern, ty, is_constant });
        }
        let result = match &signature.output {
            ReturnType::Default => parse_quote!(()),
            ReturnType::Type(_, ty) => (**ty).clone(),
        };
        Ok(Self { role, options, signature, block, parameters, result, errors })
    }

    /// Whether the function has generics of its own, named or not.
    pub fn is_generic(&self) -> bool {
        !self.signature.generics.params.is_empty() || has_impl_trait(&self.signature)
    }

    fn consts(&self) -> Vec<ConstParam> {
        self.signature.generics.const_params().cloned().collect()
    }

    /// The body that the host runs.
    pub fn host_block(&self) -> Block {
        let mut block = self.block.clone();
        ForHost(&self.consts()).visit_block_mut(&mut block);
        block
    }

    /// The same, for a function that must enrol itself, since nothing else has its generic arguments.
    pub fn enrolling_block(&mut self, owner: &TokenStream) -> Block {
        let (enrolment, mut block) = (self.enrolment(owner, true), self.host_block());
        block.stmts.insert(0, Stmt::Expr(syn::Expr::Verbatim(enrolment), Some(Default::default())));
        block
    }

    /// A statement that enrols the function. `owner` starts its path. If the statement `is_within` the
    /// function, the items of the body are in scope already.
    pub fn enrolment(&mut self, owner: &TokenStream, is_within: bool) -> TokenStream {
        let slots = Vec::from_iter((0..self.parameters.len()).map(parameter_slot));
        let types =
            self.parameters.iter().map(|Parameter { name, ty, .. }| match has_impl_trait(ty) {
                true => quote!(__cupric::slot_of(&#name)),
                false => quote!(__cupric::slot::<#ty>()),
            });
        let types = Vec::from_iter(types);
        let mut lowering = Lowering::new(&self.signature, &self.block, &self.consts());
        let definition = self.definition(&mut lowering, is_within);
        if !self.errors.is_empty() {
            return quote!({});
        }
        let path = own_path(owner, &self.signature);
        let is_const = is_within && self.signature.constness.is_some();
        let enrol = if is_const { quote!(enrol_const_function) } else { quote!(enrol_function) };
        let (allowances, imports) = (allowances(), imports());
        let [function, result] =
            ["function", "result"].map(|name| Ident::new(name, Span::mixed_site()));
        quote! {
            #allowances
            {
                #imports
                #(let #slots = #types;)*
                __cupric::#enrol(
                    move || {
                        let (#function, #result) = (#path, __cupric::slot());
                        let _ = || {
                            loop {}
                            __cupric::tie(#result, unsafe { #function(#(__cupric::sample(#slots)),*) });
                        };
                        ::cupric::__private::definition::Header {
                            function: __cupric::function_name(&#function, #function as *const ()),
                            parameters: ::std::vec![#(__cupric::type_name(#slots)),*],
                            result: __cupric::type_name(#result),
                        }
                    },
                    move || #definition,
                )
            }
        }
    }

    /// A block that gives the function's `Definition`. The slots of its parameters must be in scope.
    pub fn definition(&mut self, lowering: &mut Lowering, is_within: bool) -> TokenStream {
        let (mut parameters, mut bindings) = (Vec::new(), Vec::new());
        for (k, Parameter { name, pattern, ty, .. }) in self.parameters.iter().enumerate() {
            let (name, mut pattern) = (name.to_string(), pattern.clone());
            let lowered = lowering.pattern(&mut pattern);
            let is_read_only =
                matches!(ty, Type::Reference(reference) if reference.mutability.is_none());
            parameters.push(
                quote!(Parameter { name: #name, pattern: #lowered, is_read_only: #is_read_only }),
            );
            let mut slot = parameter_slot(k);
            bindings.push(quote!(let #pattern = __cupric::sample(#slot);));
            slot.set_span(slot.span().located_at(ty.span()));
            lowering.mention_type(&slot);
        }
        let mut block = if self.role == Role::Intrinsic {
            parse_quote!({ loop {} })
        } else {
            self.block.clone()
        };
        let items = Vec::from_iter(
            block.stmts.extract_if(.., |statement| matches!(statement, Stmt::Item(_))),
        );
        let items = items.iter().filter(|_| !is_within);
        let tree = lowering.block(&mut block, None);
        let tree = body::optional((self.role != Role::Intrinsic).then_some(tree));
        for (name, variable) in &lowering.host_variables {
            let (slot, text) = (parameter_slot(parameters.len()), name.to_string());
            let pattern = body::binding_pattern(*variable, &text, [false; 2], quote!(Pattern::Any));
            parameters
                .push(quote!(Parameter { name: #text, pattern: #pattern, is_read_only: true }));
            bindings.insert(0, quote!(let #name = __cupric::sample(#slot);));
        }
        let generics = lowering.const_generics(&self.signature.generics);
        self.errors.append(&mut lowering.errors);

        let (name, options) = (self.signature.ident.to_string(), self.options.describe());
        let place = self.signature.ident.span().unwrap();
        let (file, line) = (place.file(), place.line() as u32);
        let (result, copy) = expecting(&self.result, quote!(unsafe #block));
        let Lowering { slots, facts, assertions, resolutions, mentions, checks, .. } = lowering;
        let slots = slots.iter().map(
            |slot| quote_spanned!(slot.span()=> let #slot = ::cupric::__private::facts::slot();),
        );
        quote! {{
            static __CUPRIC_SYNTAX: ::cupric::__private::syntax::Syntax = {
                use ::cupric::__private::syntax::*;
                Syntax {
                    name: #name, file: #file, line: #line, options: #options, generics: &[#(#generics),*],
                    parameters: &[#(#parameters),*], body: #tree,
                }
            };
            #(#items)*
            #(#assertions)*
            #(#slots)*
            let _ = || -> #result {
                loop {}
                #(#bindings)*
                #copy
            };
            let _ = || {
                loop {}
                unsafe { #(#resolutions)* }
            };
            #(#mentions)*
            ::cupric::__private::definition::Definition {
                syntax: &__CUPRIC_SYNTAX,
                facts: ::std::vec![#(#facts),*],
                mismatches: __cupric_check::found([#(#checks),*]),
            }
        }}
    }

    /// The items that report its errors and warnings.
    pub fn diagnostics(&self) -> TokenStream {
        let (warnings, errors) =
            (&self.options.warnings, self.errors.iter().map(Error::to_compile_error));
        quote!(#warnings #(#errors)*)
    }
}

impl Parameter {
    fn of_receiver(receiver: &syn::Receiver) -> Self {
        let name = Ident::new("self", receiver.self_token.span);
        let mutability = receiver.mutability.filter(|_| receiver.reference.is_none());
        let binding = syn::PatIdent {
            attrs: Vec::new(),
            by_ref: None,
            mutability,
            ident: name.clone(),
            subpat: None,
        };
        Self { name, pattern: binding.into(), ty: (*receiver.ty).clone(), is_constant: false }
    }
}
