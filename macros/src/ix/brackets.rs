//! The inside of NumPy's brackets, which is not Rust's syntax.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::quote_spanned;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Error, Expr, Ident, Result, Token};

pub enum Item {
    Ellipsis(Token![...]),
    NewAxis,
    Stepped(Expr, Expr),
    Other(Expr),
}

impl Parse for Item {
    fn parse(input: ParseStream) -> Result<Self> {
        if let Some(dots) = input.parse()? {
            return Ok(Self::Ellipsis(dots));
        }
        let refuse_colon = || match input.peek(Token![:]) {
            true => Err(input
                .error("write a range as `start..end`, and one with a step as `start..end;step`")),
            false => Ok(()),
        };
        refuse_colon()?;
        let item: Expr = input.parse()?;
        refuse_colon()?;
        Ok(match (input.parse::<Option<Token![;]>>()?, &item) {
            (Some(_), _) => Self::Stepped(item, input.parse()?),
            (None, Expr::Path(path)) if path.path.is_ident("None") => Self::NewAxis,
            (None, _) => Self::Other(item),
        })
    }
}

/// Whether brackets after this token are an index, and not an array or a type.
fn ends_expression(token: &TokenTree) -> bool {
    match token {
        TokenTree::Ident(name) => {
            name == "self" || syn::parse2::<Ident>(token.clone().into()).is_ok()
        }
        TokenTree::Punct(punct) => punct.as_char() == '?',
        TokenTree::Group(_) | TokenTree::Literal(_) => true,
    }
}

/// Wraps the inside of each index in a macro call, so that syn passes over it. Braces and other macros'
/// inputs are left as they are.
pub fn hide(tokens: TokenStream) -> TokenStream {
    let tokens = Vec::from_iter(tokens);
    let each = tokens.iter().enumerate().map(|(k, token)| {
        let is_input = matches!(tokens[..k], [.., ref name @ TokenTree::Ident(_), TokenTree::Punct(ref bang)] if bang.as_char() == '!' && ends_expression(name));
        let group = match token {
            TokenTree::Group(group) if group.delimiter() != Delimiter::Brace && !is_input => group,
            other => return other.clone(),
        };
        let mut inside = hide(group.stream());
        if group.delimiter() == Delimiter::Bracket && tokens[..k].last().is_some_and(ends_expression) {
            inside = quote_spanned!(group.span()=> items!(#inside));
        }
        let mut hidden = Group::new(group.delimiter(), inside);
        hidden.set_span(group.span());
        hidden.into()
    });
    each.collect()
}

/// The items of an index that [`hide`] has wrapped.
pub fn items(hidden: &Expr) -> Result<Vec<Item>> {
    let Expr::Macro(call) = hidden else {
        return Err(Error::new_spanned(hidden, "this is not an index"));
    };
    Ok(call
        .mac
        .parse_body_with(Punctuated::<Item, Token![,]>::parse_terminated)?
        .into_iter()
        .collect())
}
