//! `ix!`. The library's `routines::ix` has its page, and all that the expansion calls.

pub mod brackets;

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{BinOp, Block, Error, Expr, ExprBinary, Ident, Lifetime, Lit, Result, Stmt, Token, UnOp};

use brackets::Item;

struct Rewriter {
    /// The path of cupric.
    cupric: TokenTree,
    errors: Vec<Error>,
}

/// The input is the path of cupric, and then the user's tokens.
pub fn expand(input: TokenStream) -> Result<TokenStream> {
    crate::nesting::check_brackets(input.clone())?;
    let mut tokens = input.into_iter();
    let cupric = tokens.next().expect("the library passes its path");
    let tokens = TokenStream::from_iter(tokens);
    let statements = parse_statements
        .parse2(brackets::hide(tokens.clone()))
        .map_err(|error| pythons_operator(tokens).unwrap_or(error))?;
    let mut rewriter = Rewriter { cupric, errors: Vec::new() };
    let value = match &statements[..] {
        [] => return Err(Error::new(Span::call_site(), "write an expression, or assignments")),
        [Stmt::Expr(only, None)] if as_assignment(only).is_none() => {
            rewriter.expression(only.clone())
        }
        _ => rewriter.statements(statements),
    };
    if !rewriter.errors.is_empty() {
        let errors = rewriter.errors.iter().map(Error::to_compile_error);
        return Ok(quote!({ #(#errors)* }));
    }
    let ix = rewriter.module(Span::call_site());
    Ok(quote!({
        #[allow(unused_imports)]
        use #ix::{Borrowed as _, Copied as _, Detached as _, OfInteger as _, OfNumber as _, OfOther as _, Reborrow as _};
        // The expansion has the user's spans, so that errors name their lines. Lints would take it for theirs.
        match () {
            #[allow(unused_parens, unused_braces, unused_labels, clippy::all, clippy::pedantic, clippy::nursery)]
            () => #value,
        }
    }))
}

/// An error at the first operator that only Python has. Braces hold ordinary Rust.
fn pythons_operator(tokens: TokenStream) -> Option<Error> {
    tokens.into_iter().find_map(|token| match &token {
        TokenTree::Group(group) if group.delimiter() != Delimiter::Brace => {
            pythons_operator(group.stream())
        }
        TokenTree::Punct(punct) if punct.as_char() == '@' => {
            Some(Error::new_spanned(token, "Rust has no `@`; write `a.matmul(b)`"))
        }
        TokenTree::Punct(punct) if punct.as_char() == '~' => {
            Some(Error::new_spanned(token, "Rust has no `~`; write `!a`"))
        }
        _ => None,
    })
}

/// Unlike in Rust, a statement that starts with braces goes on after them.
fn parse_statements(input: ParseStream) -> Result<Vec<Stmt>> {
    let mut statements = Vec::new();
    while !input.is_empty() {
        statements.push(match input.peek(Token![let]) {
            true => input.parse()?,
            false => Stmt::Expr(
                input.parse()?,
                if input.is_empty() { None } else { Some(input.parse()?) },
            ),
        });
    }
    Ok(statements)
}

/// A variable of the expansion, whose errors point at `span`.
fn local(name: &str, span: Span) -> Ident {
    Ident::new(&format!("__cupric_{name}"), span)
}

fn bare(expr: &Expr) -> &Expr {
    match expr {
        Expr::Group(inner) => bare(&inner.expr),
        Expr::Paren(inner) => bare(&inner.expr),
        other => other,
    }
}

/// Whether an expression is a variable, a field of one, or what one points to.
fn is_name(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Path(path) => path.qself.is_none() && path.path.get_ident().is_some(),
        Expr::Field(field) => is_name(&field.base),
        Expr::Unary(unary) => matches!(unary.op, UnOp::Deref(_)) && is_name(&unary.expr),
        _ => false,
    }
}

/// The two sides of an assignment, and for one such as `+=` its operator without the `=`.
fn as_assignment(expr: &Expr) -> Option<(&Expr, Option<BinOp>, &Expr)> {
    match bare(expr) {
        Expr::Assign(assign) => Some((&assign.left, None, &assign.right)),
        Expr::Binary(ExprBinary { left, op, right, .. }) if comparison(*op).is_none() => {
            let text = op.to_token_stream().to_string();
            let tokens: TokenStream = text.strip_suffix('=')?.parse().ok()?;
            let respanned = tokens.into_iter().map(|mut token| {
                token.set_span(op.span());
                token
            });
            Some((left, Some(syn::parse2(respanned.collect()).ok()?), right))
        }
        _ => None,
    }
}

/// cupric's name for a comparison.
fn comparison(operator: BinOp) -> Option<&'static str> {
    Some(match operator {
        BinOp::Eq(_) => "equal",
        BinOp::Ne(_) => "not_equal",
        BinOp::Lt(_) => "lt",
        BinOp::Le(_) => "le",
        BinOp::Gt(_) => "gt",
        BinOp::Ge(_) => "ge",
        _ => return None,
    })
}

impl Rewriter {
    fn module(&self, span: Span) -> TokenStream {
        let mut cupric = self.cupric.clone();
        cupric.set_span(cupric.span().located_at(span));
        quote_spanned!(span=> #cupric::__private::ix)
    }

    fn rewritten(&mut self, mut expr: Expr) -> Expr {
        self.visit_expr_mut(&mut expr);
        expr
    }

    /// The whole input, if it is one expression. A lone array must not stay borrowed.
    fn expression(&mut self, expr: Expr) -> TokenStream {
        if is_name(&expr) { self.detached(&expr) } else { self.rewritten(expr).into_token_stream() }
    }

    fn detached(&mut self, expr: &Expr) -> TokenStream {
        let (span, value) = (expr.span(), self.rewritten(expr.clone()));
        let (ix, name) = (self.module(span), local("value", span));
        quote_spanned!(span=> match #value { #name => #ix::Named(&#name).cupric_kind().detached(#name) })
    }

    fn statements(&mut self, statements: Vec<Stmt>) -> TokenStream {
        let label = Lifetime::new("'statements", Span::mixed_site());
        let each = statements.into_iter().map(|statement| match statement {
            Stmt::Local(mut local) => {
                if let Some(init) = &mut local.init {
                    *init.expr = Expr::Verbatim(self.expression((*init.expr).clone()));
                }
                local.into_token_stream()
            }
            Stmt::Expr(expr, _) if as_assignment(&expr).is_some() => {
                let outcome = self.assignment(&expr);
                quote!(if let ::core::result::Result::Err(error) = #outcome { break #label ::core::result::Result::Err(error); })
            }
            other => {
                let message = "among several statements, each is an assignment or a `let`; write anything else outside `ix!`";
                self.errors.push(Error::new_spanned(other, message));
                TokenStream::new()
            }
        });
        let (each, cupric) = (Vec::from_iter(each), &self.cupric);
        quote!(#label: { #(#each)* #cupric::Result::Ok(()) })
    }

    /// The value is built first, and then each pair of brackets, so that those can read the target.
    fn assignment(&mut self, expr: &Expr) -> TokenStream {
        let (mut place, operator, value) = as_assignment(expr).expect("the caller has seen one");
        let (whole, mut selections) = (place.span(), Vec::new());
        while let Expr::Index(index) = bare(place) {
            selections.insert(0, self.subscripts(&index.index));
            place = &index.expr;
        }
        let (span, value_span) = (place.span(), value.span());
        let (ix, place, value) = (self.module(span), self.place(place), self.detached(value));
        let (given, target) = (local("given", value_span), local("target", span));
        if selections.is_empty() && operator.is_none() {
            let replace = Ident::new("replace", whole);
            return quote_spanned!(span=> { let #given = #value; #ix::#replace(#place.cupric_mut(), #given) });
        }
        let names =
            Vec::from_iter((0..selections.len()).map(|k| local(&format!("subscripts{k}"), span)));
        let [select, read, write] = ["select", "read", "write"].map(|name| Ident::new(name, whole));
        let written = match operator {
            Some(operator) => self.operation(quote!(#target.#read()), operator, quote!(#given)),
            None => {
                quote_spanned!(value_span=> #ix::Beside::beside(#ix::Named(&#given).cupric_kind(), #ix::IsArray, #given))
            }
        };
        quote_spanned!(span=> {
            let #given = #value;
            #(let #names = #selections;)*
            let #target = #ix::Writable::target(#place.cupric_mut()) #(.#select(#names))*;
            let #given = #written;
            #target.#write(#given)
        })
    }

    /// The array that an assignment writes. Anything but a name is ordinary Rust, such as `{list[k]}`.
    fn place(&mut self, place: &Expr) -> TokenStream {
        let span = place.span();
        match bare(place) {
            Expr::Block(block) => {
                let statements = &block.block.stmts;
                quote_spanned!(span=> (#(#statements)*))
            }
            other => quote_spanned!(span=> (#other)),
        }
    }

    /// A block that gives the library's `Subscripts` for the inside of some brackets.
    fn subscripts(&mut self, hidden: &Expr) -> TokenStream {
        let items = brackets::items(hidden).unwrap_or_else(|error| {
            self.errors.push(pythons_operator(hidden.to_token_stream()).unwrap_or(error));
            Vec::new()
        });
        let (cupric, all) = (self.cupric.clone(), Ident::new("all", Span::mixed_site()));
        let pushes = items.into_iter().map(|item| {
            let value = match item {
                Item::Ellipsis(_) => return quote!(#all.push_ellipsis();),
                Item::NewAxis => quote!(#cupric::NewAxis),
                Item::Stepped(range, step) => {
                    quote!(#cupric::__private::slice_item!(#cupric, #range, #step))
                }
                Item::Other(item) if crate::slice::is_position_or_range(&item) => {
                    quote!(#cupric::__private::slice_item!(#cupric, #item))
                }
                Item::Other(item) => self.rewritten(item).into_token_stream(),
            };
            quote!(#all.push(#value);)
        });
        let (pushes, ix) = (Vec::from_iter(pushes), self.module(Span::call_site()));
        quote!({
            let mut #all = #ix::Subscripts::default();
            #(#pushes)*
            #all
        })
    }

    /// An operator, whose operands are adapted to each other.
    fn operation(&self, left: TokenStream, operator: BinOp, right: TokenStream) -> TokenStream {
        let span = operator.span();
        let (a, b) = (local("a", left.span()), local("b", right.span()));
        let (ix, kinds) = (self.module(span), local("kinds", span));
        let result = match comparison(operator) {
            Some(name) => {
                let name = Ident::new(name, operator.span());
                quote_spanned!(span=> #ix::Either::either(#kinds.0, #kinds.1).#name(#a, #b))
            }
            None => quote!(#a #operator #b),
        };
        quote_spanned!(span=> (match (#left, #right) {
            (#a, #b) => {
                let #kinds = (#ix::Named(&#a).cupric_kind(), #ix::Named(&#b).cupric_kind());
                let (#a, #b) = (#ix::Beside::beside(#kinds.0, #kinds.1, #a), #ix::Beside::beside(#kinds.1, #kinds.0, #b));
                #result
            }
        }))
    }

    fn binary(&mut self, binary: &ExprBinary) -> TokenStream {
        if let (BinOp::Mul(_), Expr::Unary(syn::ExprUnary { op: UnOp::Deref(star), expr, .. })) =
            (binary.op, &*binary.right)
            && matches!(**expr, Expr::Lit(syn::ExprLit { lit: Lit::Int(_) | Lit::Float(_), .. }))
        {
            self.errors.push(Error::new_spanned(star, "Rust has no `**`; write `a.pow(b)`"));
        }
        let [left, right] =
            [&binary.left, &binary.right].map(|side| self.rewritten((**side).clone()));
        self.operation(left.into_token_stream(), binary.op, right.into_token_stream())
    }
}

impl VisitMut for Rewriter {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let span = expr.span();
        let ix = self.module(span);
        let tokens = match expr {
            _ if is_name(expr) => {
                let name = bare(expr);
                quote_spanned!(span=> #ix::Named(&#name).cupric_value())
            }
            _ if as_assignment(expr).is_some() => {
                let message =
                    "an assignment is a statement of its own; or put ordinary Rust in braces";
                return self.errors.push(Error::new_spanned(expr, message));
            }
            Expr::Reference(reference) if is_name(&reference.expr) => return,
            Expr::Block(syn::ExprBlock { label: None, block, .. }) => {
                let statements = &block.stmts;
                quote_spanned!(span=> ({ #(#statements)* }))
            }
            Expr::Paren(inner) => {
                let inner = self.rewritten((*inner.expr).clone());
                quote_spanned!(span=> (#inner))
            }
            Expr::Call(call) => {
                return call.args.iter_mut().for_each(|own| self.visit_expr_mut(own));
            }
            Expr::Index(index) => {
                let (array, subscripts) =
                    (self.rewritten((*index.expr).clone()), self.subscripts(&index.index));
                quote_spanned!(span=> #ix::indexed(#array).cupric_select(#subscripts))
            }
            Expr::Binary(binary) if !matches!(binary.op, BinOp::And(_) | BinOp::Or(_)) => {
                self.binary(binary)
            }
            _ => return visit_mut::visit_expr_mut(self, expr),
        };
        *expr = Expr::Verbatim(tokens);
    }

    fn visit_field_value_mut(&mut self, field: &mut syn::FieldValue) {
        field.colon_token.get_or_insert_default();
        self.visit_expr_mut(&mut field.expr);
    }

    // What is in braces, in a type or in a pattern is ordinary Rust.
    fn visit_block_mut(&mut self, _: &mut Block) {}

    fn visit_arm_mut(&mut self, _: &mut syn::Arm) {}

    fn visit_generic_argument_mut(&mut self, _: &mut syn::GenericArgument) {}

    fn visit_type_mut(&mut self, _: &mut syn::Type) {}

    fn visit_pat_mut(&mut self, _: &mut syn::Pat) {}
}
