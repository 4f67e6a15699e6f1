//! Lowers a function's body. One walk over it does two things. It returns the tokens that build the
//! library's syntax tree, and it rewrites the body in place into the *typed copy*, which never
//! runs, and from which rustc infers each fact.
//!
//! The library's `kernel::rust::facts` explains slots and facts, and `lang::syntax` defines the
//! tree.

mod calls;
mod closures;
mod control;
mod expressions;
mod macros;
mod names;
mod patterns;
mod resolution;

use std::collections::HashSet;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Block, ConstParam, Error, Expr, GenericParam, Generics, Ident, Member, Signature};

use crate::tidy::count_mentions;

pub use calls::companion_names;
pub use names::{BUILT_IN_METHODS, is_built_in_method};
pub use patterns::binding_pattern;

/// The state of that walk over one function.
#[derive(Default)]
pub struct Lowering {
    pub slots: Vec<Ident>,
    /// An expression for each `Fact` of the function.
    pub facts: Vec<TokenStream>,
    /// Items that the resolutions need, or that fail to compile for what the device lacks.
    pub assertions: Vec<TokenStream>,
    /// Statements that never run, and follow the typed copy so that its types are known. They have rustc
    /// resolve methods and patterns.
    pub resolutions: Vec<TokenStream>,
    /// Statements that have the compiler emit what the function uses, which then enrols itself.
    pub mentions: Vec<TokenStream>,
    /// An expression of type `Option<Mismatch>` for each check that the first launch makes.
    pub checks: Vec<TokenStream>,
    pub errors: Vec<Error>,
    /// The names that `assertions` declares.
    declared: HashSet<String>,
    /// The variables in scope, innermost last, each with its number.
    scope: Vec<(Ident, usize)>,
    /// For `map!`, the host's variables that the closure names, each with its number.
    pub host_variables: Vec<(Ident, usize)>,
    captures_from_host: bool,
    /// The closures that are being walked, outermost first.
    closures: Vec<closures::OpenClosure>,
    last_closure_captures: bool,
    /// The slot of the result of the last method call so far.
    last_method_result: Option<Ident>,
    targets: Vec<control::Target>,
    /// The last number that was given to a variable or a label.
    numbers: usize,
    consts: Vec<ConstParam>,
    /// For each const generic, how often it is mentioned other than as a value, as in a type.
    other_mentions: Vec<usize>,
}

impl Lowering {
    pub fn new(signature: &Signature, block: &Block, consts: &[ConstParam]) -> Self {
        let mentions = |name| count_mentions(signature, name) + count_mentions(block, name) - 1;
        let other_mentions = consts.iter().map(|generic| mentions(&generic.ident)).collect();
        Self { consts: consts.into(), other_mentions, ..Self::default() }
    }

    pub fn capturing_from_host(self) -> Self {
        Self { captures_from_host: true, ..self }
    }

    /// Describes each const generic, once the body has been walked.
    pub fn const_generics(&mut self, generics: &Generics) -> Vec<TokenStream> {
        let positions = generics
            .params
            .iter()
            .enumerate()
            .filter(|(_, generic)| matches!(generic, GenericParam::Const(_)));
        let all = positions.zip(self.consts.clone()).zip(self.other_mentions.clone());
        let described = all.map(|(((position, _), ConstParam { ident, .. }), mentions)| {
            let name = ident.to_string();
            let value = self.lone_constant(&ident);
            let shapes_types = mentions != 0;
            quote!(ConstGeneric { name: #name, position: #position, value: #value, shapes_types: #shapes_types })
        });
        described.collect()
    }

    fn number(&mut self) -> usize {
        self.numbers += 1;
        self.numbers
    }

    fn fact(&mut self, fact: TokenStream) -> usize {
        self.facts.push(fact);
        self.facts.len() - 1
    }

    /// Declares a new slot. Errors about its type point at `span`.
    fn slot(&mut self, span: Span) -> Ident {
        self.slots.push(format_ident!("__cupric_slot{}", self.slots.len(), span = span));
        self.slots[self.slots.len() - 1].clone()
    }

    fn type_fact(&mut self, slot: &Ident) -> usize {
        self.fact(quote_spanned!(slot.span()=> ::cupric::__private::facts::type_fact(#slot)))
    }

    /// Enrols the types within a slot's, and makes it a compile error for that to be on the heap.
    pub fn mention_type(&mut self, slot: &Ident) {
        self.mentions
            .push(quote_spanned!(slot.span()=> #slot.cupric_enrol(); #slot.cupric_refuse_heap();));
    }

    /// Adds a fact for a number whose type needs no inference.
    fn lone_constant(&mut self, value: &impl ToTokens) -> usize {
        let facts = quote_spanned!(value.span()=> ::cupric::__private::facts);
        self.fact(quote_spanned!(value.span()=> #facts::constant_fact(#facts::slot(), &#value)))
    }

    /// Ties an expression to a new slot.
    fn tie(&mut self, expr: &mut Expr, span: Span) -> Ident {
        let slot = self.slot(span);
        *expr =
            Expr::Verbatim(quote_spanned!(span=> ::cupric::__private::facts::tie(#slot, #expr)));
        slot
    }

    /// The same for a place.
    fn tie_place(&mut self, expr: &mut Expr, span: Span) -> Ident {
        let slot = self.slot(span);
        *expr = Expr::Verbatim(
            quote_spanned!(span=> (*::cupric::__private::facts::tie_place(#slot, &(#expr)))),
        );
        slot
    }

    /// Adds a fact for an expression's type.
    fn typed(&mut self, expr: &mut Expr, span: Span) -> usize {
        let slot = self.tie(expr, span);
        self.type_fact(&slot)
    }

    /// Adds a fact for a path or a `const` block that the host evaluates, and whose type is the slot's.
    fn constant_fact(&mut self, slot: &Ident, value: &impl ToTokens) -> usize {
        self.mentions.push(quote!(#slot.cupric_enrol();));
        self.fact(
            quote_spanned!(slot.span()=> ::cupric::__private::facts::constant_fact(#slot, &#value)),
        )
    }

    fn refuse(&mut self, tokens: &impl ToTokens, message: &str) -> TokenStream {
        self.errors.push(Error::new_spanned(tokens, message));
        TokenStream::new()
    }

    /// Runs some work, and then forgets the variables that it bound.
    fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.len();
        let outcome = work(self);
        self.scope.truncate(outer);
        outcome
    }
}

/// The number of the declaration that a name refers to. `declared` is in order, outermost first. A
/// `macro_rules!` macro and its caller may both declare the name, so hygiene decides before
/// nearness.
fn resolve<'a>(
    name: &Ident,
    declared: impl DoubleEndedIterator<Item = (&'a Ident, usize)> + Clone,
) -> Option<usize> {
    let hygiene = |name: &Ident| format!("{:?}", Span::call_site().resolved_at(name.span()));
    let mut named = declared.rev().filter(|(other, _)| other.unraw() == name.unraw());
    let same = named.clone().find(|(other, _)| hygiene(other) == hygiene(name));
    same.or(named.next()).map(|(_, number)| number)
}

fn node(span: Span, form: TokenStream) -> TokenStream {
    let line = span.unwrap().line() as u32;
    quote!(Node(#line, #form))
}

fn unit(span: Span) -> TokenStream {
    node(span, quote!(Form::Tuple(&[])))
}

pub fn optional(value: Option<impl ToTokens>) -> TokenStream {
    value.map_or(
        quote!(::core::option::Option::None),
        |value| quote!(::core::option::Option::Some(#value)),
    )
}

fn optional_child(node: Option<TokenStream>) -> TokenStream {
    optional(node.map(|node| quote!(&#node)))
}

pub fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(index) => index.index.to_string(),
    }
}

fn last_name(path: &syn::Path) -> String {
    path.segments.last().expect("a path has a name").ident.unraw().to_string()
}

fn is_capitalised(name: &Ident) -> bool {
    name.unraw().to_string().starts_with(char::is_uppercase)
}
