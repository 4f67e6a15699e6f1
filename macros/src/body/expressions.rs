//! Expressions, apart from calls and control flow.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprBinary, ExprPath, Ident, RangeLimits, UnOp};

use super::closures::in_copy;
use super::{Lowering, member_name, node, optional_child};
use crate::tidy::innermost;

/// Whether an expression is a literal, perhaps under `-` or `!`. The host evaluates it whole, since
/// `as` and `-` affect how the literal is read.
fn is_literal(expr: &Expr) -> bool {
    match innermost(expr) {
        Expr::Lit(_) => true,
        Expr::Unary(unary) => !matches!(unary.op, UnOp::Deref(_)) && is_literal(&unary.expr),
        _ => false,
    }
}

/// Hides from an expression the type that its context expects. A slot would take that type, which the
/// expression may only be coerced to.
fn without_expectation(expr: &mut Expr) {
    *expr = Expr::Verbatim(quote_spanned!(expr.span()=> (#expr,).0));
}

/// The name of the method of a binary operator's trait.
fn operator_method(operator: &str) -> &'static str {
    const METHODS: [(&str, &str); 16] = [
        ("+", "add"),
        ("-", "sub"),
        ("*", "mul"),
        ("/", "div"),
        ("%", "rem"),
        ("&", "bitand"),
        ("|", "bitor"),
        ("^", "bitxor"),
        ("<<", "shl"),
        (">>", "shr"),
        ("==", "eq"),
        ("!=", "ne"),
        ("<", "lt"),
        ("<=", "le"),
        (">", "gt"),
        (">=", "ge"),
    ];
    METHODS.iter().find(|(own, _)| *own == operator).expect("Rust has no other operator").1
}

impl Lowering {
    /// Lowers an expression to a `Node`, which is a `Form` with its line.
    pub(super) fn expr(&mut self, expr: &mut Expr) -> TokenStream {
        let span = match expr {
            Expr::Paren(inner) => return self.expr(&mut inner.expr),
            Expr::Block(block) => return self.block(&mut block.block, block.label.as_ref()),
            Expr::Unsafe(block) => return self.block(&mut block.block, None),
            Expr::Macro(_) => return self.macro_call(expr),
            Expr::MethodCall(call) => call.method.span(),
            Expr::Binary(binary) => binary.op.span(),
            Expr::Index(index) => index.bracket_token.span.open(),
            _ => expr.span(),
        };
        node(span, self.form(expr, span))
    }

    /// Lowers an expression that is indexed, dereferenced, called, or asked for a field or a method.
    pub(super) fn projected(&mut self, expr: &mut Expr) -> TokenStream {
        match expr {
            Expr::Paren(inner) => self.projected(&mut inner.expr),
            Expr::Path(_) => node(expr.span(), self.path(expr, true)),
            _ => self.expr(expr),
        }
    }

    pub(super) fn exprs<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e mut Expr>,
    ) -> TokenStream {
        let nodes = Vec::from_iter(exprs.into_iter().map(|expr| self.expr(expr)));
        quote!(&[#(#nodes),*])
    }

    /// Lowers an expression to a `Form`.
    fn form(&mut self, expr: &mut Expr, span: Span) -> TokenStream {
        if is_literal(expr) || matches!(expr, Expr::Cast(cast) if is_literal(&cast.expr)) {
            let (value, slot) = (expr.clone(), self.tie(expr, span));
            let fact = self.fact(
                quote_spanned!(span=> ::cupric::__private::facts::literal_fact(#slot, #value)),
            );
            return quote!(Form::Constant(#fact));
        }
        match expr {
            Expr::Path(_) => self.path(expr, false),
            Expr::Const(_) => self.constant(expr),
            Expr::Call(_) => self.call(expr),
            Expr::MethodCall(_) => self.method(expr),
            Expr::Binary(binary) => self.binary(binary, span),
            Expr::Struct(_) => self.structure(expr),
            Expr::Tuple(tuple) => {
                let items = self.exprs(&mut tuple.elems);
                quote!(Form::Tuple(#items))
            }
            Expr::Array(array) => {
                let items = self.exprs(&mut array.elems);
                let ty = self.typed(expr, span);
                quote!(Form::Array(#ty, #items))
            }
            Expr::Repeat(repeat) => {
                let (item, ty) = (self.expr(&mut repeat.expr), self.typed(expr, span));
                quote!(Form::Repeat(#ty, &#item))
            }
            Expr::Cast(cast) => {
                let (target, value) = (cast.ty.span(), self.expr(&mut cast.expr));
                let is_pointer = matches!(*cast.ty, syn::Type::BareFn(_));
                let fact = Ident::new(if is_pointer { "type_fact" } else { "cast_fact" }, target);
                let slot = self.tie(expr, target);
                let ty =
                    self.fact(quote_spanned!(target=> ::cupric::__private::facts::#fact(#slot)));
                quote!(Form::Cast(#ty, &#value))
            }
            Expr::Field(field) => {
                let base = self.projected(&mut field.base);
                let name = member_name(&field.member);
                quote!(Form::Field(&#base, #name))
            }
            Expr::Index(index) => {
                let (base, index) = (self.projected(&mut index.expr), self.expr(&mut index.index));
                quote!(Form::Index(&#base, &#index))
            }
            Expr::Reference(reference) => {
                let mutable = reference.mutability.is_some();
                let is_call =
                    matches!(innermost(&reference.expr), Expr::Call(_) | Expr::MethodCall(_));
                let place = self.expr(&mut reference.expr);
                if is_call {
                    without_expectation(&mut reference.expr);
                }
                quote!(Form::Borrow { mutable: #mutable, place: &#place })
            }
            Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr, .. }) => {
                let reference = self.projected(expr);
                quote!(Form::Dereference(&#reference))
            }
            Expr::Unary(unary) => {
                let operator = unary.op.to_token_stream().to_string();
                let (operand, slot) = (self.expr(&mut unary.expr), self.tie(&mut unary.expr, span));
                without_expectation(&mut unary.expr);
                let method = Ident::new(if operator == "-" { "neg" } else { "not" }, span);
                let fact = self.fact(
                    quote_spanned!(span=> ::cupric::__private::facts::operators::#method(#slot)),
                );
                quote!(Form::Unary(#operator, #fact, &#operand))
            }
            Expr::Assign(assign) => {
                let value = self.expr(&mut assign.right);
                let target = self.assignee(&mut assign.left);
                quote!(Form::Assign(&#target, &#value))
            }
            Expr::Closure(closure) => self.closure(closure),
            Expr::Range(range) => {
                let [start, end] = [&mut range.start, &mut range.end]
                    .map(|end| optional_child(end.as_mut().map(|end| self.expr(end))));
                let is_inclusive = matches!(range.limits, RangeLimits::Closed(_));
                quote!(Form::Range { start: #start, end: #end, is_inclusive: #is_inclusive })
            }
            Expr::Try(tried) => {
                let operand = self.expr(&mut tried.expr);
                quote!(Form::Try(&#operand))
            }
            Expr::Let(_) => self.refuse(
                expr,
                "on the device `let` cannot be a guard; write `if let` inside the arm",
            ),
            _ => self.control(expr, span),
        }
    }

    /// Lowers an expression that the host evaluates, and that the device sees as a constant.
    fn constant(&mut self, expr: &mut Expr) -> TokenStream {
        let (span, value) = (expr.span(), expr.clone());
        let slot = self.tie(expr, span);
        without_expectation(expr);
        let fact = self.constant_fact(&slot, &value);
        quote!(Form::Constant(#fact))
    }

    /// The variable that a path names, if any.
    pub(super) fn variable_in(&mut self, path: &ExprPath, is_projected: bool) -> Option<usize> {
        self.use_variable(path.path.get_ident().filter(|_| path.qself.is_none())?, is_projected)
    }

    fn path(&mut self, expr: &mut Expr, is_projected: bool) -> TokenStream {
        let Expr::Path(path) = &*expr else { unreachable!() };
        let Some(name) = path.path.get_ident().filter(|_| path.qself.is_none()).cloned() else {
            return self.constant(expr);
        };
        if let Some(variable) =
            self.use_variable(&name, is_projected).or_else(|| self.capture_from_host(&name))
        {
            *expr = Expr::Verbatim(in_copy(&name).into_token_stream());
            return quote!(Form::Variable(#variable));
        }
        match self.consts.iter().position(|generic| generic.ident == name) {
            Some(k) => {
                self.other_mentions[k] -= 1;
                quote!(Form::Generic(#k))
            }
            None => self.constant(expr),
        }
    }

    fn assignee(&mut self, target: &mut Expr) -> TokenStream {
        let span = target.span();
        let parts = match target {
            Expr::Infer(_) => Vec::new(),
            Expr::Tuple(syn::ExprTuple { elems, .. })
            | Expr::Array(syn::ExprArray { elems, .. }) => {
                elems.iter_mut().map(|part| self.assignee(part)).collect()
            }
            Expr::Struct(_) | Expr::Call(_) | Expr::Range(_) => {
                return self.refuse(target, "on the device, take this apart with `let`");
            }
            _ => return self.expr(target),
        };
        node(span, quote!(Form::Tuple(&[#(#parts),*])))
    }

    fn binary(&mut self, binary: &mut ExprBinary, span: Span) -> TokenStream {
        let operator = binary.op.to_token_stream().to_string();
        if matches!(binary.op, BinOp::And(_) | BinOp::Or(_)) {
            let left = self.expr(&mut binary.left);
            let right = self.expr(&mut binary.right);
            let is_or = operator == "||";
            let decided = node(span, quote!(Form::Bool(#is_or)));
            let (then, otherwise) = if is_or { (decided, right) } else { (right, decided) };
            return quote!(Form::If(&#left, &#then, &#otherwise));
        }
        let (left, right) = (self.expr(&mut binary.left), self.expr(&mut binary.right));
        let is_comparison = crate::tidy::is_comparison(binary.op);
        let assigned = operator.strip_suffix('=').filter(|_| !is_comparison);
        let (slot, operators) =
            (self.slot(span), quote_spanned!(span=> ::cupric::__private::facts::operators));
        let sides = [
            (&mut binary.left, "left", is_comparison || assigned.is_some()),
            (&mut binary.right, "right", is_comparison),
        ];
        for (side, name, is_borrowed) in sides {
            let (by_value, by_reference) =
                (Ident::new(name, span), Ident::new(&format!("{name}_place"), span));
            **side = Expr::Verbatim(match is_borrowed {
                true => quote_spanned!(span=> (*#operators::#by_reference(#slot, &(#side)))),
                false => quote_spanned!(span=> #operators::#by_value(#slot, #side)),
            });
        }
        let suffix = if assigned.is_some() { "_assign" } else { "" };
        let operator = assigned.unwrap_or(&operator);
        let method = Ident::new(&format!("{}{suffix}", operator_method(operator)), span);
        let fact = self.fact(quote_spanned!(span=> #operators::#method(#slot)));
        if assigned.is_none() {
            return quote!(Form::Binary(#operator, #fact, &#left, &#right));
        }
        let are_primitive = self.fact(quote!({
            use #operators::NotPrimitive as _;
            __cupric::literal_fact(__cupric::slot(), #slot.cupric_are_primitive())
        }));
        quote!(Form::Compound(#operator, [#fact, #are_primitive], &#left, &#right))
    }

    pub(super) fn structure(&mut self, expr: &mut Expr) -> TokenStream {
        let Expr::Struct(literal) = expr else { unreachable!() };
        let fields = Vec::from_iter(literal.fields.iter_mut().map(|field| {
            field.colon_token.get_or_insert_default();
            let name = member_name(&field.member);
            let value = self.expr(&mut field.expr);
            quote!((#name, #value))
        }));
        let span = literal.path.span();
        let base = optional_child(literal.rest.as_mut().map(|base| self.expr(base)));
        let name = super::last_name(&literal.path);
        let slot = self.tie(expr, span);
        let ty = self.fact(quote_spanned!(span=> ::cupric::__private::facts::struct_fact(#slot)));
        quote!(Form::Struct(#ty, #name, &[#(#fields),*], #base))
    }
}
