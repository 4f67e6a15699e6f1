//! Calls. rustc names the function behind a path, and finds a method's companion in place of the method.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, ExprCall, ExprMethodCall, ExprPath, Ident};

use super::closures::followed_by;
use super::names::{ITERATOR_METHODS, STANDARD_FUNCTIONS, is_among, is_built_in_method};
use super::{Lowering, is_capitalised};
use crate::tidy::{innermost, take_computed};

/// The hidden methods beside a device method: its companion, one that has the compiler emit it, and one that
/// shows that it is there. The first is named so that rustc's error for a missing one explains itself.
pub fn companion_names(method: &Ident) -> [Ident; 3] {
    let name = method.unraw();
    ["__device_version_of", "__cupric_mention", "__cupric_has"]
        .map(|prefix| format_ident!("{prefix}_{name}", span = method.span()))
}

/// Ties the first result of a companion's call to a slot, and gives the second, which is the method's own. If
/// there is no companion, both get an error's type, about which rustc says no more.
pub(super) fn tie_companion(callee: &Ident, call: TokenStream) -> TokenStream {
    quote!(match #call {
        __cupric_pair => {
            ::cupric::__private::facts::tie(#callee, __cupric_pair.0);
            __cupric_pair.1
        }
    })
}

impl Lowering {
    pub(super) fn call(&mut self, expr: &mut Expr) -> TokenStream {
        let Expr::Call(call) = expr else { unreachable!() };
        let span = call.func.span();
        let path = match innermost(&call.func).clone() {
            Expr::Path(path) => Some(path).filter(|path| self.variable_in(path, true).is_none()),
            _ => None,
        };
        let Some(path) = path else {
            let (callee, arguments) = (self.projected(&mut call.func), self.exprs(&mut call.args));
            let result = self.typed(expr, span);
            return quote!(Form::CallValue(&#callee, #result, #arguments));
        };
        let (function, computed) = self.function(call, path);
        let (arguments, closures) = self.arguments(&mut call.args);
        followed_by(expr, &closures);
        let result = self.tie(expr, span);
        self.mention_type(&result);
        let result = self.type_fact(&result);
        quote!(Form::Call(#function, #result, &[#(#computed),*], &[#(#arguments),*]))
    }

    /// Adds the fact for a call's function, and lowers any const arguments that must be computed.
    fn function(&mut self, call: &mut ExprCall, mut path: ExprPath) -> (usize, Vec<TokenStream>) {
        let (span, mut computed, mut values) = (path.span(), Vec::new(), Vec::new());
        for (position, mut value, _) in take_computed(&mut path.path, &self.consts) {
            let lowered = self.expr(&mut value);
            computed.push(quote!((#position, #lowered)));
            values.push(value);
        }
        // Any other function that is not for the device is an error at the first launch.
        if let (None, [only]) = (&path.qself, &Vec::from_iter(&path.path.segments)[..])
            && !is_capitalised(&only.ident)
            && !is_among(&only.ident, STANDARD_FUNCTIONS)
        {
            let name = &only.ident;
            self.resolutions.push(quote_spanned! {span=>
                let _: ::cupric::__private::a_function_called_here_needs_the_device_attribute!(#name);
            });
        }
        let (slot, facts) = (self.slot(span), quote_spanned!(span=> ::cupric::__private::facts));
        *call.func =
            Expr::Verbatim(quote_spanned!(span=> #facts::tie((#slot, #(#values),*).0, #path)));
        let (item, parameters) = (
            format_ident!("__cupric_function", span = span),
            call.args.iter().map(|_| quote_spanned!(span=> _)),
        );
        let (name, pointer) = (
            quote_spanned!(span=> #facts::function_name(&#item, #item as *const ())),
            quote_spanned!(span=> __cupric_pointer),
        );
        let fact = match call.args.is_empty() {
            true => quote_spanned!(span=> #facts::nullary_fact(#name, #pointer)),
            false => {
                quote_spanned!(span=> #facts::slot_of(&#pointer).cupric_enrol_parameters(); #facts::function_fact(#name))
            }
        };
        let fact =
            quote_spanned!(span=> let #pointer: unsafe fn(#(#parameters),*) -> _ = #item; #fact);
        (
            self.fact(quote_spanned!(span=> { let #item = #facts::tie(#slot, #path); #fact })),
            computed,
        )
    }

    pub(super) fn method(&mut self, expr: &mut Expr) -> TokenStream {
        let Expr::MethodCall(call) = expr else { unreachable!() };
        let (name, span) = (call.method.clone(), call.method.span());
        let is_chained = matches!(innermost(&call.receiver), Expr::MethodCall(_));
        let mut arguments = vec![self.projected(&mut call.receiver)];
        let chained = self.last_method_result.take().filter(|_| is_chained);
        let (others, closures) = match is_built_in_method(&name) {
            true => {
                (call.args.iter_mut().map(|argument| self.expr(argument)).collect(), Vec::new())
            }
            false => self.arguments(&mut call.args),
        };
        arguments.extend(others);
        let receiver = self.tie_place(&mut call.receiver, span);
        let [callee, result] = [(); 2].map(|()| self.slot(span));
        let [version, mention, _] = companion_names(&name);
        let facts = quote_spanned!(span=> ::cupric::__private::facts);
        let (copy, owner) = if is_built_in_method(&name) {
            let owner = self.resolve_built_in(call, [&receiver, &callee, &result], chained);
            (quote!(#call), owner)
        } else {
            call.method = version;
            (tie_companion(&callee, quote!(#call)), receiver.clone())
        };
        *expr = Expr::Verbatim(quote_spanned!(span=> #facts::tie(#result, #copy)));
        followed_by(expr, &closures);
        self.last_method_result = Some(result.clone());
        // The pair has an error's type if the callee has.
        self.mentions.push(quote!(#facts::mention(move || (*#facts::place((#callee, #owner).1)).#mention(#callee));));
        if is_among(&name, ITERATOR_METHODS) {
            self.mentions.push(quote!(#receiver.cupric_enrol_iterator();));
        }
        let is_ord = is_among(&name, "min max clamp").then(|| quote!(|| #receiver.cupric_is_ord()));
        let is_iterator =
            is_among(&name, ITERATOR_METHODS) && !is_among(&name, "len next next_back nth");
        let is_iterator = is_iterator.then(|| quote!(|| #receiver.cupric_is_iterator()));
        let fact = self.fact(quote! {{
            use __cupric_check::{AsItIs as _, Lacking as _};
            let __cupric_target = #receiver.cupric_peeled().cupric_peeled().cupric_peeled();
            #facts::method_fact(#callee, #receiver, __cupric_target, [#receiver.cupric_is_built_in(), false #is_ord #is_iterator])
        }});
        let (text, result) = (name.unraw().to_string(), self.type_fact(&result));
        quote!(Form::Method(#text, #fact, #result, &[#(#arguments),*]))
    }

    /// Ties each of a call's arguments to a slot, and returns an expression of the same type for each, so
    /// that the call can be repeated.
    pub(super) fn samples(&mut self, call: &mut ExprMethodCall) -> Vec<TokenStream> {
        let span = call.method.span();
        let each = call.args.iter_mut().map(|argument| {
            let slot = match innermost(argument) {
                Expr::Closure(_) => self.tie_closure(argument),
                _ => self.tie(argument, span),
            };
            quote_spanned!(span=> ::cupric::__private::facts::sample(#slot))
        });
        each.collect()
    }
}
