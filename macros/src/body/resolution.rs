//! Makes rustc confirm that a name means what the translator takes it for. The library's
//! `kernel::rust::resolution` explains how, and defines steps, decoys and allowances.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{ExprMethodCall, Ident, Path};

use super::calls::tie_companion;
use super::names::{FLOAT_METHODS, NUM_TRAITS, PRELUDE_TRAITS, bounds_with, is_among};
use super::{Lowering, companion_names};

/// How many references a receiver may be behind. Each one lengthens every search.
const MAX_REFERENCES: usize = 3;

fn line_of(span: Span) -> u32 {
    span.unwrap().line() as u32
}

/// A trait can give a literal its type, after which the search would find that type's own method. So before the
/// call, this has any trait but `Float` clash with that.
fn confirm_untyped_float(
    call: &mut ExprMethodCall,
    slot: &Ident,
    decoys: &Ident,
    samples: &[TokenStream],
) {
    let (receiver, name) = (&call.receiver, &call.method);
    *call.receiver = syn::Expr::Verbatim(quote_spanned! {name.span()=>
        (*(&#receiver, {
            use __cupric_check::{Float as _, NoFloat as _};
            __cupric::sample(#slot.cupric_float_or(#decoys::Ended)).#name(#(#samples),*);
        }).0)
    });
}

impl Lowering {
    /// Resolves a call with the name of a built-in: to a device method's companion if the receiver has one,
    /// and otherwise to the built-in or a compile error. Gives the slot of the type to ask for companions.
    /// `chained` is the slot of the receiver, if that is another method's result.
    pub(super) fn resolve_built_in(
        &mut self,
        call: &mut ExprMethodCall,
        slots: [&Ident; 3],
        chained: Option<Ident>,
    ) -> Ident {
        let ([receiver, callee, result], samples) = (slots, self.samples(call));
        let is_of_floats =
            FLOAT_METHODS.get(samples.len()).is_some_and(|list| is_among(&call.method, list));
        if is_of_floats {
            let decoys = self.decoys(&call.method, samples.len(), 0);
            confirm_untyped_float(call, receiver, &decoys, &samples);
        }
        let (name, generics, span) = (&call.method, &call.turbofish, call.method.span());
        let decoys =
            self.decoys(name, samples.len(), generics.as_ref().map_or(0, |own| own.args.len()));
        let ([version, _, has], owner) = (companion_names(name), self.slot(span));
        let [level, seen] =
            ["level", "seen"].map(|name| format_ident!("__cupric_{name}", span = span));
        let facts = quote_spanned!(span=> ::cupric::__private::facts);
        let probes = std::iter::repeat_n(
            quote_spanned! {span=>
                let #seen = #seen.or(__cupric_check::probe(#level).#has());
                let #level = #level.cupric_dereferenced();
            },
            MAX_REFERENCES + 2,
        );
        let confirmation = match &*name.to_string() {
            // Every type has these, so only a type's own method or a bound's can take precedence.
            "into" => {
                quote_spanned!(span=> __cupric_check::converts(#seen.pick(#result, #receiver), #result);)
            }
            "try_into" => TokenStream::new(),
            _ => self.search(name, &decoys, receiver, quote!(#result, #chained), &samples),
        };
        let mut families = decoys.clone();
        families.set_span(span);
        let families = quote_spanned!(span=> #families::Families);
        let companion_call = tie_companion(
            callee,
            quote_spanned!(span=> (*#facts::place(#owner)).#version #generics(#(#samples),*)),
        );
        self.resolutions.push(quote_spanned! {span=> {
            use __cupric_check::{Innermost as _, Lacking as _, Seen as _};
            use #decoys::NoDeviceMethod as _;
            let (#level, #seen) = (#receiver, __cupric_check::No);
            #(#probes)*
            #facts::same(#owner, #seen.pick(#receiver, #decoys::standard(#result)));
            #facts::tie(#seen.result(#result), #companion_call);
            #seen.pick(#facts::slot::<()>(), #receiver).cupric_require::<#families>();
            #confirmation
        }});
        owner
    }

    /// Statements that compile only if the method is a built-in of the receiver's type, or a device method
    /// has been seen. `results` are the slots of this call's result and of any call that it is chained to.
    fn search(
        &mut self,
        name: &Ident,
        decoys: &Ident,
        receiver: &Ident,
        results: TokenStream,
        samples: &[TokenStream],
    ) -> TokenStream {
        let span = name.span();
        let [level, seen, step, state, float, other, at] =
            ["level", "seen", "step", "state", "float", "other", "at"]
                .map(|name| format_ident!("__cupric_{name}", span = span));
        let call = |on: &Ident| quote_spanned!(span=> (*#on).#name(#(#samples),*));

        let is_of_floats =
            FLOAT_METHODS.get(samples.len()).is_some_and(|list| is_among(name, list));
        let num_trait = NUM_TRAITS.iter().find(|(.., names)| is_among(name, names));
        let prelude = PRELUDE_TRAITS.iter().filter(|(_, names)| is_among(name, names));
        let allowances = prelude
            .map(|&(allowance, _)| allowance)
            .chain(is_of_floats.then_some("float"))
            .chain(num_trait.map(|&(_, allowance, _)| allowance));
        let allowances =
            Vec::from_iter(allowances.map(|name| format_ident!("cupric_allow_{name}")));

        let on_step = call(&step);
        let forms = [
            quote!(#level),
            quote!(__cupric_check::by_reference(#level)),
            quote!(__cupric_check::by_mutable_reference(#level)),
        ];
        let try_form = |form: &TokenStream| {
            quote_spanned! {span=>
                let #step = #state.cupric_next(#form) #(.#allowances())*;
                let #state = __cupric_check::tried(#step, #on_step);
            }
        };
        let one_level = TokenStream::from_iter(forms.iter().map(try_form));
        // An array's methods are one level further, on its slice. It has none of `Float`'s.
        let levels =
            std::iter::repeat_n(one_level, MAX_REFERENCES + 1 + usize::from(!is_of_floats));

        // A search may pass over the step at which such a trait gives the method.
        let require_found = num_trait
            .is_none()
            .then(|| quote_spanned!(span=> __cupric_check::require_found(&#step);));
        let bounds = bounds_with(name).into_iter().map(|bound| format_ident!("cupric_has_{bound}"));

        // At a step that was left out, any trait but the allowed one clashes with that.
        let confirm_float = is_of_floats.then(|| self.confirm_float(name, decoys, &float, samples));
        let on_other = call(&other);
        let confirm_other = num_trait.map(|(name, ..)| {
            let name = Ident::new(name, span);
            quote_spanned!(span=> { use __cupric_check::#name as _; #on_other; })
        });
        quote_spanned! {span=>
            use __cupric_check::{Found as _, NotAllowed as _, Unbounded as _};
            let (#float, #other, #at) = {
                use #decoys::ATraitMethodNeedsTheDeviceAttribute as _;
                // The tuple has an error's type if any of them has, and then rustc says no more.
                let #state = (__cupric_check::start(&#seen, #decoys::Ended), #results).0;
                let #level = #receiver;
                // clippy follows a chain of plain `let`s back in exponential time, and stops at a pattern.
                #(#levels let (#level, #state) = (#level.cupric_dereferenced(), #state);)*
                let #step = #state.cupric_next(#level);
                #require_found
                __cupric_check::outcome(#step)
            };
            __cupric_check::require_built_in(#at #(.#bounds())*);
            #confirm_float
            #confirm_other
        }
    }

    /// Statements for the step that a search left out for `Float`. That may be out of scope, and then
    /// the next step must have no trait of the name.
    fn confirm_float(
        &mut self,
        name: &Ident,
        decoys: &Ident,
        step: &Ident,
        samples: &[TokenStream],
    ) -> TokenStream {
        let (span, text) = (name.span(), name.to_string());
        let half = self.slot(span);
        let [x, y] = ["x", "y"].map(|name| format_ident!("__cupric_{name}", span = span));
        let other = if name == "powi" { quote!(3) } else { quote!(#y) };
        let others = vec![other; samples.len()];
        let calls = quote_spanned! {span=>
            |mut #x, #y| __cupric_check::constant_of(#x.#name(#(#others),*)),
            |#x, #y| __cupric_check::constant_of(__cupric_check::Float::#name(#x, #(#others),*))
        };
        let line = line_of(span);
        self.checks
            .push(quote_spanned!(span=> __cupric_check::check_half(#half, #calls, #text, #line)));

        let call = quote_spanned!(span=> (*#step).#name(#(#samples),*));
        quote_spanned! {span=>
            let #step = {
                use __cupric_check::NotHalf as _;
                #step.cupric_tie_half(#half);
                #step.cupric_skip_half()
            };
            { use __cupric_check::Float as _; #call; }
            {
                use #decoys::OneStepLater as _;
                __cupric_check::require_found(&__cupric_check::tried(#step, #call).cupric_next(#half));
            }
        }
    }

    /// The module with the decoys for a method, which has this many arguments and generic arguments.
    fn decoys(&mut self, name: &Ident, arity: usize, generics: usize) -> Ident {
        let module = format_ident!("__cupric_decoys_{name}_{arity}_{generics}");
        if !self.declared.insert(module.to_string()) {
            return module;
        }
        let parameters = vec![quote!(_: impl ::core::marker::Sized); arity];
        let [by_value, by_reference] =
            [quote!(self), quote!(&self)].map(|own| quote!(fn #name(#own, #(#parameters),*)));
        let generics = (0..generics).map(|k| format_ident!("G{k}"));
        let ([version, mention, has], text, families) =
            (companion_names(name), name.to_string(), 0..8usize);
        self.assertions.push(quote! {
            mod #module {
                use ::cupric::__private::facts::{NoCompanion, Slot, slot};
                use ::cupric::__private::resolution::{Has, Missed, No, Over, Probe, families_with};

                pub trait ATraitMethodNeedsTheDeviceAttribute: ::core::marker::Sized {
                    #by_value -> Missed { loop {} }
                }
                impl<T> ATraitMethodNeedsTheDeviceAttribute for T {}

                pub trait OneStepLater { #by_reference -> Missed { loop {} } }
                impl<T: ?::core::marker::Sized> OneStepLater for T {}

                pub struct Ended;
                impl Ended { pub #by_value -> Over { loop {} } }

                pub trait NoDeviceMethod { fn #has(&self) -> No { No } }
                impl<T: ?::core::marker::Sized> NoDeviceMethod for Probe<T> {}

                pub struct Standard<R>(R);
                pub fn standard<R>(_: Slot<R>) -> Slot<Standard<R>> { slot() }
                impl<R> Standard<R> {
                    pub fn #version<#(#generics),*>(&self, #(#parameters),*) -> (NoCompanion, R) { loop {} }
                    pub fn #mention(&self, _: Slot<NoCompanion>) {}
                }

                const HAS: [bool; 8] = families_with(#text);
                pub type Families = (#(Has<{ HAS[#families] }>),*);
            }
        });
        module
    }

    /// Makes it a compile error for a macro's path to lead to any but the standard one.
    pub(super) fn confirm_macro(path: &Path, name: &Ident, diverges: bool) -> TokenStream {
        let span = name.span();
        if diverges {
            // `core` and `std` each have their own, and any that never returns is a fault here.
            return quote_spanned!(span=> if false { let _: ::core::convert::Infallible = #path!(); });
        }
        let import = path.get_ident().is_none().then(|| quote_spanned!(span=> use #path;));
        let arguments = match name.to_string().trim_start_matches("debug_") {
            "print" | "println" => quote!(""),
            "assert" => quote!(true),
            "matches" => quote!((), _),
            _ => quote!((), ()),
        };
        quote_spanned!(span=> { #import { use __cupric_check::macros::*; #name!(#arguments); } })
    }
}
