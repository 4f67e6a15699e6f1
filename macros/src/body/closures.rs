//! Closures, and the variables that they capture.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::spanned::Spanned;
use syn::{Expr, ExprClosure, Ident, Pat, parse_quote};

use super::{Lowering, is_capitalised, resolve};

pub(super) struct OpenClosure {
    /// How many variables were in scope before it.
    outer: usize,
    /// The outer variables that it has named, and whether each was only projected.
    captures: Vec<(usize, bool)>,
}

/// The name of a variable in the typed copy, where `self` cannot be declared.
pub(super) fn in_copy(name: &Ident) -> Ident {
    if name == "self" {
        Ident::new("__cupric_self", Span::call_site().located_at(name.span()))
    } else {
        name.clone()
    }
}

/// Has a call in the typed copy be followed by the statements from [`Lowering::arguments`].
pub(super) fn followed_by(call: &mut Expr, statements: &[TokenStream]) {
    if !statements.is_empty() {
        *call = Expr::Verbatim(quote!((#call, { #(#statements)* }).0));
    }
}

impl Lowering {
    /// Ties a closure to a new slot. Its parameters get their types from a callee only if no other call
    /// comes in between.
    pub(super) fn tie_closure(&mut self, closure: &mut Expr) -> Ident {
        let (slot, label) =
            (self.slot(closure.span()), syn::Lifetime::new("'closure", Span::mixed_site()));
        let sample = quote!(::cupric::__private::facts::sample(#slot));
        *closure = Expr::Verbatim(quote!(#label: { if false { break #label #sample; } #closure }));
        slot
    }

    /// Lowers the arguments of a call. A closure that captures nothing may be for a function pointer, which
    /// its typed copy cannot be, since that names slots. So it stays as it is, and this also gives a
    /// statement that has its typed copy.
    pub(super) fn arguments<'e>(
        &mut self,
        all: impl IntoIterator<Item = &'e mut Expr>,
    ) -> (Vec<TokenStream>, Vec<TokenStream>) {
        let (mut nodes, mut statements) = (Vec::new(), Vec::new());
        for argument in all {
            let mut written = argument.clone();
            nodes.push(self.expr(argument));
            let Expr::Closure(closure) = &written else { continue };
            if !self.last_closure_captures && closure.inputs.len() <= 4 && self.consts.is_empty() {
                let like = format_ident!("like{}", closure.inputs.len());
                let slot = self.tie_closure(&mut written);
                statements
                    .push(quote!(::cupric::__private::facts::expect::#like(#slot, #argument);));
                *argument = written;
            }
        }
        (nodes, statements)
    }

    /// The number of the variable that a name refers to, if any, which each closure in between then captures.
    /// It `is_projected` if it is indexed, dereferenced, or asked for a field or a method.
    pub(super) fn use_variable(&mut self, name: &Ident, is_projected: bool) -> Option<usize> {
        let declared = self.host_variables.iter().chain(&self.scope);
        let variable = resolve(name, declared.map(|(name, number)| (name, *number)))?;
        let place = self.scope.iter().position(|(_, number)| *number == variable);
        for closure in
            self.closures.iter_mut().filter(|own| place.is_none_or(|place| place < own.outer))
        {
            match closure.captures.iter_mut().find(|(known, _)| *known == variable) {
                Some((_, is_only_projected)) => *is_only_projected &= is_projected,
                None => closure.captures.push((variable, is_projected)),
            }
        }
        Some(variable)
    }

    /// In `map!`, takes a name that nothing declares for a value of the host. That is right for a constant
    /// too, but one in capitals is better compiled in.
    pub(super) fn capture_from_host(&mut self, name: &Ident) -> Option<usize> {
        if !self.captures_from_host || is_capitalised(name) {
            return None;
        }
        if name == "self" {
            self.refuse(
                name,
                "the device cannot capture `self`; copy what it needs into a variable",
            );
        }
        let number = self.number();
        self.host_variables.push((name.clone(), number));
        self.use_variable(name, false)
    }

    /// Lowers a closure to a `Form`. In the typed copy, its body never runs either.
    pub(super) fn closure(&mut self, closure: &mut ExprClosure) -> TokenStream {
        if let Some(keyword) = &closure.asyncness {
            return self.refuse(keyword, "a closure cannot be `async` on the device");
        }
        self.closures.push(OpenClosure { outer: self.scope.len(), captures: Vec::new() });
        let (mut parameters, mut bindings) = (Vec::new(), Vec::new());
        let body = self.scoped(|this| {
            for (k, input) in closure.inputs.iter_mut().enumerate() {
                let pattern = if let Pat::Type(typed) = input { &mut *typed.pat } else { input };
                let (slot, name) =
                    (this.slot(pattern.span()), format_ident!("__cupric_argument{k}"));
                let (lowered, ty) = (this.pattern(pattern), this.type_fact(&slot));
                parameters.push(quote!((#lowered, #ty)));
                bindings
                    .push(quote!(let #pattern = ::cupric::__private::facts::tie(#slot, #name);));
                *pattern = parse_quote!(#name);
            }
            this.expr(&mut closure.body)
        });
        let result = self.typed(&mut closure.body, closure.or1_token.span);
        let copy = &closure.body;
        *closure.body = Expr::Verbatim(quote!({ loop {} #(#bindings)* #copy }));
        let captures = self.closures.pop().map_or(Vec::new(), |own| own.captures);
        self.last_closure_captures = !captures.is_empty();
        let captures = captures
            .into_iter()
            .map(|(variable, is_only_projected)| quote!((#variable, #is_only_projected)));
        let is_move = closure.capture.is_some();
        quote!(Form::Closure(&Closure {
            parameters: &[#(#parameters),*], result: #result, is_move: #is_move,
            captures: &[#(#captures),*], body: #body,
        }))
    }
}
