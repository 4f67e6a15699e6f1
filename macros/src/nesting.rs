//! Refuses code that nests too deep for the compiler's stack, on which every other pass recurses.

use proc_macro2::{Span, TokenStream, TokenTree};
use syn::visit_mut::{self, VisitMut};
use syn::{Error, Expr, Item, Result, Signature};

const MAX_BRACKETS: usize = 128;
/// The limit on the depth of an expression. Each operator or method of a chain is a level, and so
/// is each `else if`.
const MAX_LEVELS: usize = 512;

pub fn check_brackets(tokens: TokenStream) -> Result<()> {
    if let Some(span) = too_many_brackets(tokens, 0) {
        let message = format!(
            "brackets nest over {MAX_BRACKETS} deep; move some into a `#[device]` function"
        );
        return Err(Error::new(span, message));
    }
    Ok(())
}

pub fn parse_within_limits(tokens: TokenStream) -> Result<Item> {
    check_brackets(tokens.clone())?;
    let (mut item, mut levels): (Item, _) = (syn::parse2(tokens)?, Levels::default());
    levels.visit_item_mut(&mut item);
    if let Some(span) = levels.too_deep {
        let message =
            format!("an expression here is over {MAX_LEVELS} operations deep; split it with `let`");
        let error = Error::new(span, message);
        // Dropping the tree would also recurse too deep.
        std::mem::forget(item);
        return Err(error);
    }
    Ok(item)
}

fn too_many_brackets(tokens: TokenStream, open: usize) -> Option<Span> {
    tokens.into_iter().find_map(|token| match token {
        TokenTree::Group(group) if open == MAX_BRACKETS => Some(group.span_open()),
        TokenTree::Group(group) => too_many_brackets(group.stream(), open + 1),
        _ => None,
    })
}

#[derive(Default)]
struct Levels {
    open: usize,
    /// The name of the function that is being visited, and of one that is too deep.
    function: Option<Span>,
    too_deep: Option<Span>,
}

impl VisitMut for Levels {
    fn visit_signature_mut(&mut self, signature: &mut Signature) {
        self.function = Some(signature.ident.span());
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if self.open == MAX_LEVELS {
            self.too_deep = self.function.or(Some(Span::call_site()));
            return;
        }
        self.open += 1;
        visit_mut::visit_expr_mut(self, expr);
        self.open -= 1;
    }
}
