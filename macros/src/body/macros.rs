//! The standard macros for printing and asserting. The device sends their values, and the host
//! formats them.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::visit_mut::VisitMut;
use syn::{Error, Expr, Ident, LitStr, Macro, Pat, Result, Token, parse_quote};

use super::names::is_among;
use super::{Lowering, node, unit};
use crate::tidy::Ungroup;

const PANICS: &str = "panic unreachable todo unimplemented";
const KNOWN: &str =
    "`println!`, `print!`, `assert!` and its kin, `panic!`, `unreachable!` and `matches!`";

/// A format string and its arguments.
struct Message {
    format: LitStr,
    arguments: Vec<Expr>,
}

impl Message {
    /// `before` and `after` go around the user's format string, and `alone` stands where there is none.
    fn new(
        mut arguments: Vec<Expr>,
        span: Span,
        [before, after, alone]: [&str; 3],
    ) -> Result<Self> {
        let (text, span) = match (!arguments.is_empty()).then(|| arguments.remove(0)) {
            None => (alone.to_owned(), span),
            Some(Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(format), .. })) => {
                (before.to_owned() + &format.value(), format.span())
            }
            Some(other) => {
                return Err(Error::new_spanned(
                    other,
                    "on the device, a format is a string literal",
                ));
            }
        };
        Ok(Self { format: LitStr::new(&(text + after), span), arguments })
    }

    /// The variables that the format string names, as in `{x:width$}`.
    fn captures(&self) -> Vec<Ident> {
        let text = self.format.value().replace("{{", "");
        let mut names = Vec::new();
        for field in text.split('{').skip(1).filter_map(|rest| rest.split('}').next()) {
            let (name, style) = field.split_once(':').unwrap_or((field, ""));
            let counts = style.split('$').rev().skip(1).filter_map(|before| {
                before.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next()
            });
            names.extend(counts.map(|count| count.trim_start_matches('0')).chain([name.trim()]));
        }
        let given = Vec::from_iter(
            self.arguments
                .iter()
                .filter_map(|argument| Some(named(argument)?.0.to_token_stream().to_string())),
        );
        names.retain(|name| {
            syn::parse_str::<Ident>(name).is_ok() && !given.iter().any(|given| given == name)
        });
        names.sort_unstable();
        names.dedup();
        names.into_iter().map(|name| Ident::new(name, self.format.span())).collect()
    }
}

fn named(argument: &Expr) -> Option<(&Expr, &Expr)> {
    match argument {
        Expr::Assign(named) => Some((&named.left, &named.right)),
        _ => None,
    }
}

/// Applies [`Ungroup`] to a macro's argument, which the first pass over the body could not see
/// into.
fn ungroup(expr: &mut Expr) -> Result<()> {
    let mut ungroup = Ungroup::default();
    ungroup.visit_expr_mut(expr);
    ungroup.errors.pop().map_or(Ok(()), Err)
}

fn arguments(call: &Macro) -> Result<Vec<Expr>> {
    let mut arguments =
        Vec::from_iter(call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)?);
    arguments.iter_mut().try_for_each(ungroup)?;
    Ok(arguments)
}

impl Lowering {
    /// Lowers a macro call to a `Node`.
    pub(super) fn macro_call(&mut self, expr: &mut Expr) -> TokenStream {
        let Expr::Macro(syn::ExprMacro { mac: call, .. }) = expr.clone() else { unreachable!() };
        let name = &call.path.segments.last().expect("a macro has a name").ident;
        let (text, span) = (name.to_string(), name.span());
        let plain = text.strip_prefix("debug_").filter(|rest| rest.starts_with("assert"));
        let lowered = match self.known_macro(plain.unwrap_or(&text), &call, span, expr) {
            Ok(lowered) => lowered,
            Err(error) => {
                self.errors.push(error);
                return TokenStream::new();
            }
        };
        let check = Self::confirm_macro(&call.path, name, is_among(name, PANICS));
        *expr = Expr::Verbatim(quote!(({ #check #expr })));
        if plain.is_none() {
            return lowered;
        }
        let is_debug = node(span, quote!(Form::IsDebug));
        let nothing = unit(span);
        node(span, quote!(Form::If(&#is_debug, &#lowered, &#nothing)))
    }

    fn known_macro(
        &mut self,
        name: &str,
        call: &Macro,
        span: Span,
        expr: &mut Expr,
    ) -> Result<TokenStream> {
        let (is_panic, texts) = match name {
            "print" => (false, ["", "", ""]),
            "println" => (false, ["", "\n", ""]),
            "panic" => (true, ["", "", "explicit panic"]),
            "unreachable" => (true, ["entered unreachable code: ", "", "entered unreachable code"]),
            "todo" | "unimplemented" => (true, ["not implemented: ", "", "not implemented"]),
            "assert" | "assert_eq" | "assert_ne" | "matches" => {
                *expr = if name == "matches" {
                    call.parse_body_with(expand_matches)?
                } else {
                    expand_assertion(name, arguments(call)?, span)?
                };
                ungroup(expr)?;
                return Ok(self.expr(expr));
            }
            _ => {
                return Err(Error::new_spanned(
                    &call.path,
                    format!("`{name}!` does not run on the device; write it out, or use {KNOWN}"),
                ));
            }
        };
        let (form, copy) = self.message(Message::new(arguments(call)?, span, texts)?);
        *expr =
            Expr::Verbatim(if is_panic { quote!({ #copy loop {} }) } else { quote!({ #copy }) });
        Ok(node(
            span,
            if is_panic { quote!(Form::Panic(#form)) } else { quote!(Form::Print(#form)) },
        ))
    }

    /// Lowers a message. Returns the fields of its `Form`, and statements that tie its values to
    /// their slots.
    fn message(&mut self, mut message: Message) -> (TokenStream, TokenStream) {
        for name in message.captures() {
            self.consts
                .iter()
                .zip(&mut self.other_mentions)
                .for_each(|(generic, count)| *count += usize::from(generic.ident == name));
            message.arguments.push(parse_quote!(#name = #name));
        }
        let values = Ident::new("values", Span::mixed_site());
        let mut nodes = Vec::new();
        let mut ties = TokenStream::new();
        let mut takes = Vec::new();
        let mut passed = Vec::new();
        for argument in &message.arguments {
            let (name, mut value) = named(argument)
                .map_or((None, argument.clone()), |(name, value)| {
                    (Some(quote!(#name =)), value.clone())
                });
            if matches!(value, Expr::Lit(_)) {
                passed.push(quote!(#name #value));
                continue;
            }
            let (span, taken) = (
                syn::spanned::Spanned::span(&value),
                format_ident!("value{}", nodes.len(), span = Span::mixed_site()),
            );
            nodes.push(self.expr(&mut value));
            let slot = self.tie(&mut value, span);
            ties.extend(quote!(#value;));
            let values = Ident::new("values", Span::mixed_site().located_at(span));
            takes.push(quote_spanned!(span=> let #taken = #values.take(#slot);));
            passed.push(quote!(#name #taken));
        }
        let format = &message.format;
        let fact = self.fact(quote!(::cupric::__private::facts::message_fact(move |#values| { #(#takes)* ::std::format!(#format, #(#passed),*) })));
        (quote!(#fact, &[#(#nodes),*]), ties)
    }
}

fn expand_matches(input: ParseStream) -> Result<Expr> {
    let (subject, _, pattern) = (
        input.parse::<Expr>()?,
        input.parse::<Token![,]>()?,
        Pat::parse_multi_with_leading_vert(input)?,
    );
    let guard = input
        .parse::<Option<Token![if]>>()?
        .map(|_| input.parse::<Expr>())
        .transpose()?
        .into_iter();
    input.parse::<Option<Token![,]>>()?;
    Ok(parse_quote!((match (#subject) { #pattern #(if #guard)* => true, _ => false })))
}

fn expand_assertion(name: &str, mut arguments: Vec<Expr>, span: Span) -> Result<Expr> {
    let tested = if name == "assert" { 1 } else { 2 };
    if arguments.len() < tested {
        return Err(Error::new(span, "this assertion lacks something to test"));
    }
    let rest = arguments.split_off(tested);
    if let [condition] = &arguments[..] {
        let alone = format!("assertion failed: {}", condition.to_token_stream())
            .replace('{', "{{")
            .replace('}', "}}");
        let Message { format, arguments } = Message::new(rest, span, ["", "", &alone])?;
        return Ok(
            syn::parse_quote_spanned!(span=> { if !(#condition) { ::core::panic!(#format, #(#arguments),*) } }),
        );
    }

    let operator =
        if name == "assert_eq" { quote_spanned!(span=> ==) } else { quote_spanned!(span=> !=) };
    let heading = format!("assertion `left {operator} right` failed");
    let shown = "\n  left: {left_side:?}\n right: {right_side:?}";
    let Message { format, arguments: rest } =
        Message::new(rest, span, [&format!("{heading}: "), shown, &heading])?;
    // A string stays a literal, since a reference cannot be sent.
    let mut bindings = TokenStream::new();
    let [left, right] =
        [("left", &arguments[0]), ("right", &arguments[1])].map(|(side, value)| match value {
            Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(_) | syn::Lit::ByteStr(_), .. }) => {
                quote!(#value)
            }
            _ => {
                let side = Ident::new(side, Span::mixed_site().located_at(span));
                bindings.extend(quote_spanned!(span=> let #side = #value;));
                quote!(#side)
            }
        });
    Ok(syn::parse_quote_spanned!(span=> {
        #bindings
        if !(#left #operator #right) { ::core::panic!(#format, #(#rest,)* left_side = #left, right_side = #right) }
    }))
}
