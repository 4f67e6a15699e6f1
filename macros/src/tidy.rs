//! Passes that tidy or inspect a function's syntax, before it is lowered.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{
    Attribute, BinOp, ConstParam, Error, Expr, GenericArgument, GenericParam, Generics, Ident,
    Lifetime, PathArguments, parse_quote,
};

pub fn count_mentions(tokens: impl ToTokens, name: &Ident) -> usize {
    let count = |token| match token {
        TokenTree::Ident(ident) => usize::from(ident == *name),
        TokenTree::Group(group) => count_mentions(group.stream(), name),
        _ => 0,
    };
    tokens.into_token_stream().into_iter().map(count).sum()
}

/// Generic parameters as arguments. Without its braces, a constant would lose to a type of its name.
pub fn as_arguments(generics: &Generics) -> TokenStream {
    let arguments = generics.params.iter().map(|parameter| match parameter {
        GenericParam::Lifetime(parameter) => parameter.lifetime.to_token_stream(),
        GenericParam::Type(parameter) => parameter.ident.to_token_stream(),
        GenericParam::Const(ConstParam { ident, .. }) => quote!({ #ident }),
    });
    quote!(<#(#arguments),*>)
}

pub fn without_lifetimes(generics: &Generics) -> Generics {
    let others =
        generics.params.iter().filter(|parameter| !matches!(parameter, GenericParam::Lifetime(_)));
    Generics { params: others.cloned().collect(), ..generics.clone() }
}

pub fn is_device_attribute(attribute: &Attribute) -> bool {
    attribute.path().segments.last().is_some_and(|last| last.ident == "device")
}

/// Takes away the invisible groups of `macro_rules!` arguments, whose precedence rustc forgets in a
/// macro's output. It also finds `dyn`, and attributes that would make the host's code differ from the
/// device's.
#[derive(Default)]
pub struct Ungroup {
    pub errors: Vec<Error>,
}

impl VisitMut for Ungroup {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        while let Expr::Group(group) = expr {
            *expr = (*group.expr).clone();
        }
        visit_mut::visit_expr_mut(self, expr);
    }

    fn visit_type_mut(&mut self, ty: &mut syn::Type) {
        while let syn::Type::Group(group) = ty {
            *ty = (*group.elem).clone();
        }
        if let syn::Type::TraitObject(object) = ty {
            let message = "`dyn` does not run on the device; use a type parameter, or an enum to choose at run time";
            self.errors.push(Error::new_spanned(object, message));
        }
        visit_mut::visit_type_mut(self, ty);
    }

    fn visit_attribute_mut(&mut self, attribute: &mut Attribute) {
        // `cfg_attr` can hold one too.
        if count_mentions(&attribute.meta, &parse_quote!(cfg)) != 0 {
            let message = "`cfg` cannot be used inside device code; put it on the whole function or type, or test a `const`";
            self.errors.push(Error::new_spanned(attribute, message));
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

/// Makes named lifetimes anonymous, for a signature that does not declare them.
pub struct ForgetLifetimes;

impl VisitMut for ForgetLifetimes {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        if lifetime.ident != "static" {
            *lifetime = Lifetime::new("'_", lifetime.span());
        }
    }
}

/// Finds the const arguments of a call that depend on the caller's own const generics. Returns each
/// one's position, its value, and whether it was replaced. Those that stable Rust refuses, such as
/// `{ N / 2 }`, are replaced in `callee` by a stand-in.
pub fn take_computed(callee: &mut syn::Path, own: &[ConstParam]) -> Vec<(usize, Expr, bool)> {
    let Some(PathArguments::AngleBracketed(list)) =
        callee.segments.last_mut().map(|last| &mut last.arguments)
    else {
        return Vec::new();
    };
    let arguments =
        list.args.iter_mut().filter(|argument| !matches!(argument, GenericArgument::Lifetime(_)));
    let computed = arguments.enumerate().filter_map(|(position, argument)| {
        let mut mentioned =
            own.iter().filter(|generic| count_mentions(&*argument, &generic.ident) != 0).peekable();
        mentioned.peek()?;
        let mentions_bool =
            mentioned.any(|generic| generic.ty.to_token_stream().to_string() == "bool");
        let value: Expr = syn::parse2(argument.to_token_stream()).ok()?;
        let is_bool = match innermost(&value) {
            Expr::Path(_) => return Some((position, value, false)),
            _ if !matches!(argument, GenericArgument::Const(_)) => return None,
            Expr::Binary(binary) => {
                mentions_bool
                    || is_comparison(binary.op)
                    || matches!(binary.op, BinOp::And(_) | BinOp::Or(_))
            }
            other => mentions_bool && matches!(other, Expr::Unary(_)),
        };
        *argument = if is_bool { parse_quote!(true) } else { parse_quote!(1) };
        Some((position, value, true))
    });
    computed.collect()
}

pub fn is_comparison(operator: BinOp) -> bool {
    matches!(
        operator,
        BinOp::Eq(_) | BinOp::Ne(_) | BinOp::Lt(_) | BinOp::Le(_) | BinOp::Gt(_) | BinOp::Ge(_)
    )
}

/// The expression inside any parentheses, and inside any braces that hold nothing else.
pub fn innermost(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(inner) => innermost(&inner.expr),
        Expr::Group(inner) => innermost(&inner.expr),
        Expr::Block(syn::ExprBlock { label: None, block, .. }) => match &block.stmts[..] {
            [syn::Stmt::Expr(only, None)] => innermost(only),
            _ => expr,
        },
        _ => expr,
    }
}

/// Rewrites the host's version of a function. A call with a computed const argument gets a
/// stand-in, so that rustc accepts it, and panics if the host reaches it.
pub struct ForHost<'a>(pub &'a [ConstParam]);

impl VisitMut for ForHost<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        if let Expr::Call(call) = expr
            && let Expr::Path(callee) = &mut *call.func
            && take_computed(&mut callee.path, self.0).iter().any(|(.., replaced)| *replaced)
        {
            let stop: TokenStream = quote!(::cupric::__private::facts::device_only::<()>(
                "a call with a computed const argument"
            ));
            *expr = Expr::Verbatim(quote!(::core::convert::identity({ #stop; #call })));
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}
