//! The items of `s![]`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprBinary, ExprLit, ExprRange, ExprUnary, Lit, LitInt, Token, UnOp};

use crate::ix::brackets::Item;

/// Expands all the items. The input is the path of cupric, and then the user's tokens.
pub fn items(input: TokenStream) -> syn::Result<TokenStream> {
    let mut tokens = input.into_iter();
    let cupric: TokenStream = tokens.next().into_iter().collect();
    let items = Punctuated::<Item, Token![,]>::parse_terminated.parse2(tokens.collect())?;
    let expand = |given| match given {
        Item::Ellipsis(dots) => Err(syn::Error::new_spanned(
            dots,
            "`s![]` has no `...`; write `cupric::ix!(a[..., 1])`, or `a.slice_axis(s![1], -1)`",
        )),
        Item::NewAxis => item(quote!(#cupric, #cupric::NewAxis)),
        Item::Stepped(range, step) => item(quote!(#cupric, #range, #step)),
        Item::Other(other) => item(quote!(#cupric, #other)),
    };
    let expanded = items.into_iter().map(expand).collect::<syn::Result<Vec<_>>>()?;
    Ok(quote!([#(#expanded),*]))
}

/// Expands one item. The input is the path of cupric, the item, and perhaps a step.
pub fn item(input: TokenStream) -> syn::Result<TokenStream> {
    let mut tokens = input.into_iter();
    let cupric: TokenStream = tokens.next().into_iter().collect();
    let parts = Punctuated::<Expr, Token![,]>::parse_terminated.parse2(tokens.skip(1).collect())?;
    let mut parts = parts.iter().map(|part| with_signs(&cupric, part));
    let item = parts.next();
    Ok(match parts.next() {
        Some(step) => quote!(#cupric::SliceItem::stepped(#item, #step)),
        None => quote!(#cupric::__private::Selects::item(#item)),
    })
}

/// Whether an item is written as only a position or a range can be.
pub fn is_position_or_range(item: &Expr) -> bool {
    is_negated(item) || matches!(bare(item), Expr::Range(_))
}

/// Rewrites an item that has a minus sign to compute in `Signed`. Any other item is left alone, so
/// that a range's bounds still give each other their type.
fn with_signs(cupric: &TokenStream, item: &Expr) -> TokenStream {
    match bare(item) {
        Expr::Range(ExprRange { start, limits, end, .. })
            if start.iter().chain(end).any(|bound| is_negated(bound)) =>
        {
            let [start, end] = [start, end].map(|bound| bound.as_ref().map(|b| signed(cupric, b)));
            quote!(#start #limits #end)
        }
        _ if is_negated(item) => signed(cupric, item),
        _ => item.to_token_stream(),
    }
}

fn bare(expression: &Expr) -> &Expr {
    match expression {
        Expr::Group(group) => bare(&group.expr),
        other => other,
    }
}

/// Whether it is `-k`, or a sum that starts so.
fn is_negated(position: &Expr) -> bool {
    match bare(position) {
        Expr::Unary(ExprUnary { op: UnOp::Neg(_), .. }) => true,
        Expr::Binary(ExprBinary { op: BinOp::Add(_) | BinOp::Sub(_), left, .. }) => {
            is_negated(left)
        }
        _ => false,
    }
}

/// Rewrites one position to compute in `Signed`.
fn signed(cupric: &TokenStream, position: &Expr) -> TokenStream {
    match bare(position) {
        Expr::Unary(ExprUnary { expr, .. }) if is_negated(position) => {
            let magnitude = signed(cupric, expr);
            quote!(-#magnitude)
        }
        Expr::Binary(ExprBinary { left, op, right, .. }) if is_negated(position) => {
            let (left, right) = (signed(cupric, left), signed(cupric, right));
            quote!(#left #op #right)
        }
        // Without its sign or the other bound, a literal might not fit the type that it would get.
        Expr::Lit(ExprLit { lit: Lit::Int(digits), .. })
            if !digits.to_string().starts_with('-') =>
        {
            let wide = LitInt::new(&format!("{}u64", digits.base10_digits()), digits.span());
            quote!(#cupric::__private::Signed::new(#wide))
        }
        // An argument in parentheses would draw a warning.
        Expr::Paren(inner) if !is_negated(&inner.expr) => signed(cupric, &inner.expr),
        _ => quote_spanned!(position.span()=> #cupric::__private::Signed::new(#position)),
    }
}
