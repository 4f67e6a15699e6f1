//! The options in an attribute's parentheses.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Error, Expr, LitStr, Meta, Result, Token, Type};

use crate::function::Role;

#[derive(Default)]
pub struct Options {
    /// Each option's name, and where it stands.
    given: Vec<(String, Span)>,
    pub types: Vec<Type>,
    /// A generalised ufunc's signature.
    pub signature: Option<LitStr>,
    launch_bounds: Vec<Expr>,
    max_registers: Option<Expr>,
    /// Items that make rustc warn.
    pub warnings: TokenStream,
}

impl Options {
    pub fn parse(role: Role, tokens: TokenStream) -> Result<Self> {
        let known: &[&str] = match role {
            Role::Kernel => {
                &["lineinfo", "debug", "fastmath", "unchecked", "launch_bounds", "max_registers"]
            }
            Role::Vectorize => {
                &["lineinfo", "debug", "fastmath", "unchecked", "types", "reorderable"]
            }
            Role::Guvectorize => &["lineinfo", "debug", "fastmath", "unchecked", "types"],
            Role::Device | Role::Intrinsic => &["lineinfo", "debug", "fastmath"],
        };
        let mut options = Self::default();
        let all = |input: ParseStream| {
            if role == Role::Guvectorize {
                let missing = |error: Error| {
                    Error::new(error.span(), "a signature comes first, such as \"(n)->(n)\"")
                };
                options.signature = Some(input.parse().map_err(missing)?);
                input.parse::<Option<Token![,]>>()?;
            }
            Punctuated::<Meta, Token![,]>::parse_terminated(input)
        };
        for meta in all.parse2(tokens)? {
            let (path, span) = (meta.path(), meta.path().span());
            let name = quote!(#path).to_string();
            if !known.contains(&&*name) {
                let list = known.join("`, `");
                return Err(Error::new(
                    span,
                    format!("unknown option `{name}`; the options are `{list}`"),
                ));
            }
            if options.span_of(&name).is_some() {
                options.warn(span, &format!("`{name}` is given twice, so this one is redundant"));
                continue;
            }
            match &*name {
                "types" => options.types = list(&meta, 1..=usize::MAX, "types(f32, f64)")?,
                "launch_bounds" => {
                    options.launch_bounds =
                        list(&meta, 1..=2, "launch_bounds(256)` or `launch_bounds(256, 2)")?
                }
                "max_registers" => {
                    options.max_registers = list(&meta, 1..=1, "max_registers = 32")?.pop()
                }
                _ if matches!(meta, Meta::Path(_)) => {}
                _ => return Err(Error::new_spanned(meta, format!("`{name}` takes no value"))),
            }
            options.given.push((name, span));
        }
        if let (Some(_), Some(span)) = (options.span_of("debug"), options.span_of("lineinfo")) {
            options.warn(span, "`debug` and `lineinfo` are mutually exclusive; `debug` is used, and includes the lines");
        }
        Ok(options)
    }

    pub fn span_of(&self, option: &str) -> Option<Span> {
        self.given.iter().find(|(name, _)| name == option).map(|(_, span)| *span)
    }

    /// Adds a warning. Stable Rust lets a macro warn only by using a deprecated item.
    fn warn(&mut self, span: Span, message: &str) {
        let used = quote_spanned!(span=> OPTION);
        self.warnings.extend(quote! {
            const _: () = {
                #[deprecated(note = #message)]
                const OPTION: () = ();
                #used
            };
        });
    }

    /// The tokens that build the library's `Options`.
    pub fn describe(&self) -> TokenStream {
        let [lineinfo, debug, fastmath, unchecked] =
            ["lineinfo", "debug", "fastmath", "unchecked"].map(|name| self.span_of(name).is_some());
        let bounds = &self.launch_bounds;
        let registers = crate::body::optional(self.max_registers.as_ref());
        quote!(Options {
            lineinfo: #lineinfo, debug: #debug, fastmath: #fastmath, unchecked: #unchecked,
            launch_bounds: &[#(#bounds),*], max_registers: #registers,
        })
    }
}

/// The values of `name(a, b)` or `name = a`.
fn list<T: Parse>(
    meta: &Meta,
    counts: std::ops::RangeInclusive<usize>,
    example: &str,
) -> Result<Vec<T>> {
    let tokens = match meta {
        Meta::Path(_) => TokenStream::new(),
        Meta::List(list) => list.tokens.clone(),
        Meta::NameValue(syn::MetaNameValue { value, .. }) => quote!(#value),
    };
    match Punctuated::<T, Token![,]>::parse_terminated.parse2(tokens) {
        Ok(values) if counts.contains(&values.len()) => Ok(values.into_iter().collect()),
        _ => Err(Error::new_spanned(meta, format!("write this as `{example}`"))),
    }
}
