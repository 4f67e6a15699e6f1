//! Blocks, statements, branches and loops.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::spanned::Spanned;
use syn::{BinOp, Block, Expr, ExprIf, ExprMatch, Label, Lifetime, Local, Pat, Stmt};

use super::patterns::binds_in_alternatives;
use super::{Lowering, node, optional, optional_child, unit};

/// A loop or a block that `break` can leave.
pub(super) struct Target {
    name: Option<Lifetime>,
    number: usize,
    is_loop: bool,
}

fn block_form(
    label: Option<usize>,
    statements: &[TokenStream],
    tail: Option<TokenStream>,
) -> TokenStream {
    let (label, tail) = (optional(label), optional_child(tail));
    quote!(Form::Block(#label, &[#(#statements),*], #tail))
}

fn let_node(
    span: Span,
    pattern: TokenStream,
    ty: Option<usize>,
    value: Option<TokenStream>,
    otherwise: Option<TokenStream>,
) -> TokenStream {
    let ty = optional(ty);
    let value = optional(value);
    let otherwise = optional(otherwise);
    node(
        span,
        quote!(Form::Let(&Binding { pattern: #pattern, ty: #ty, value: #value, otherwise: #otherwise })),
    )
}

fn has_let(condition: &Expr) -> bool {
    match condition {
        Expr::Binary(chain) => has_let(&chain.left) || has_let(&chain.right),
        other => matches!(other, Expr::Let(_)),
    }
}

impl Lowering {
    fn with_target<T>(
        &mut self,
        label: Option<&Label>,
        is_loop: bool,
        work: impl FnOnce(&mut Self, usize) -> T,
    ) -> T {
        let number = self.number();
        self.targets.push(Target { name: label.map(|label| label.name.clone()), number, is_loop });
        let outcome = self.scoped(|this| work(this, number));
        self.targets.pop();
        outcome
    }

    /// The number of the loop or block that a jump refers to. If there is none, rustc reports that,
    /// so any number will do.
    fn target(&self, name: &Option<Lifetime>) -> usize {
        let labelled = self
            .targets
            .iter()
            .filter_map(|target| Some((&target.name.as_ref()?.ident, target.number)));
        let nearest_loop =
            self.targets.iter().rfind(|target| target.is_loop).map(|target| target.number);
        name.as_ref()
            .map_or(nearest_loop, |name| super::resolve(&name.ident, labelled))
            .unwrap_or(0)
    }

    /// Lowers a block to a `Node`.
    pub fn block(&mut self, block: &mut Block, label: Option<&Label>) -> TokenStream {
        self.with_target(label, false, |this, number| {
            let (mut lowered, mut has_tail) = (Vec::new(), false);
            for mut statement in std::mem::take(&mut block.stmts) {
                if let Stmt::Macro(call) = statement {
                    statement = Stmt::Expr(
                        Expr::Macro(syn::ExprMacro { attrs: call.attrs, mac: call.mac }),
                        call.semi_token,
                    );
                }
                has_tail = matches!(statement, Stmt::Expr(_, None));
                let (node, after) = match &mut statement {
                    Stmt::Local(local) => this.local(local),
                    Stmt::Expr(expr, _) => (this.expr(expr), None),
                    item => (
                        this.refuse(
                            item,
                            "on the device, an item goes at the function's top level or outside it",
                        ),
                        None,
                    ),
                };
                lowered.push(node);
                block.stmts.extend([statement].into_iter().chain(after));
            }
            let tail = lowered.pop_if(|_| has_tail);
            node(block.brace_token.span.close(), block_form(label.map(|_| number), &lowered, tail))
        })
    }

    /// Lowers a `let`. For a variable whose type is not just its value's, it also returns a statement that ties the variable to
    /// its slot.
    fn local(&mut self, local: &mut Local) -> (TokenStream, Option<Stmt>) {
        let value = local.init.as_mut().map(|init| self.expr(&mut init.expr));
        let otherwise = local
            .init
            .as_mut()
            .and_then(|init| init.diverge.as_mut())
            .map(|(_, block)| self.expr(block));
        let is_annotated = matches!(local.pat, Pat::Type(_));
        let pattern = match local.init.as_mut().filter(|_| otherwise.is_some()) {
            Some(init) => {
                let subject = self.subject(&mut init.expr);
                self.refutable_pattern(&mut local.pat, &subject)
            }
            None => self.pattern(&mut local.pat),
        };
        let (ty, tie) = match (
            if let Pat::Type(typed) = &local.pat { &typed.pat } else { &local.pat },
            &otherwise,
        ) {
            (Pat::Ident(syn::PatIdent { ident, by_ref: None, subpat: None, .. }), None)
                if is_annotated || value.is_none() =>
            {
                let slot = self.slot(ident.span());
                self.mention_type(&slot);
                (
                    Some(self.type_fact(&slot)),
                    Some(syn::parse_quote!(::cupric::__private::facts::tie_place(#slot, &#ident);)),
                )
            }
            (other, _) if value.is_none() => {
                return (
                    self.refuse(
                        other,
                        "on the device, declare each variable in a `let` of its own",
                    ),
                    None,
                );
            }
            _ => (None, None),
        };
        (let_node(local.let_token.span, pattern, ty, value, otherwise), tie)
    }

    /// Lowers a jump, a branch or a loop to a `Form`.
    pub(super) fn control(&mut self, expr: &mut Expr, span: Span) -> TokenStream {
        let mut or_unit = |value: &mut Option<Box<Expr>>| {
            value.as_mut().map_or_else(|| unit(span), |value| self.expr(value))
        };
        match expr {
            Expr::Return(exit) => {
                let value = or_unit(&mut exit.expr);
                quote!(Form::Return(&#value))
            }
            Expr::Break(exit) => {
                let value = or_unit(&mut exit.expr);
                let target = self.target(&exit.label);
                quote!(Form::Break(#target, &#value))
            }
            Expr::Continue(next) => {
                let target = self.target(&next.label);
                quote!(Form::Continue(#target))
            }
            Expr::If(if_expr) => self.if_expr(if_expr, span),
            Expr::Match(match_expr) => self.match_expr(match_expr),
            Expr::Loop(syn::ExprLoop { label, body, .. }) => {
                self.with_target(label.as_ref(), true, |this, number| {
                    let body = this.block(body, None);
                    quote!(Form::Loop(#number, &#body))
                })
            }
            Expr::While(syn::ExprWhile { label, cond, body, .. }) => {
                self.with_target(label.as_ref(), true, |this, number| {
                    let guards = this.guards(cond, number);
                    let iteration =
                        node(span, block_form(None, &guards, Some(this.block(body, None))));
                    quote!(Form::Loop(#number, &#iteration))
                })
            }
            Expr::ForLoop(syn::ExprForLoop { label, pat, expr, body, .. }) => {
                let (is_range, items) = (matches!(**expr, Expr::Range(_)), self.expr(expr));
                if !is_range {
                    let slot = self.tie(expr, span);
                    self.mentions.push(quote!(#slot.cupric_enrol_iterator();));
                }
                self.with_target(label.as_ref(), true, |this, number| {
                    let pattern = this.pattern(pat);
                    let body = this.block(body, None);
                    quote!(Form::For(#number, &#pattern, &#items, &#body))
                })
            }
            _ => self.refuse(
                expr,
                "this does not run on the device; compute it on the host, and pass it in",
            ),
        }
    }

    /// Statements that bind a condition's variables, or break out of `target` where it is false.
    fn guards(&mut self, condition: &mut Expr, target: usize) -> Vec<TokenStream> {
        let (span, is_chain) = (condition.span(), has_let(condition));
        let nothing = unit(span);
        let leave = node(span, quote!(Form::Break(#target, &#nothing)));
        match condition {
            Expr::Binary(chain) if is_chain && matches!(chain.op, BinOp::And(_)) => {
                [self.guards(&mut chain.left, target), self.guards(&mut chain.right, target)]
                    .concat()
            }
            Expr::Let(test) => {
                let (value, subject) = (self.expr(&mut test.expr), self.subject(&mut test.expr));
                vec![let_node(
                    span,
                    self.refutable_pattern(&mut test.pat, &subject),
                    None,
                    Some(value),
                    Some(leave),
                )]
            }
            _ => {
                let test = self.expr(condition);
                vec![node(span, quote!(Form::If(&#test, &#nothing, &#leave)))]
            }
        }
    }

    fn if_expr(&mut self, if_expr: &mut ExprIf, span: Span) -> TokenStream {
        let mut otherwise = |this: &mut Self| {
            if_expr.else_branch.as_mut().map_or_else(|| unit(span), |(_, expr)| this.expr(expr))
        };
        if !has_let(&if_expr.cond) {
            let test = self.expr(&mut if_expr.cond);
            let then = self.block(&mut if_expr.then_branch, None);
            let otherwise = otherwise(self);
            return quote!(Form::If(&#test, &#then, &#otherwise));
        }
        let (whole, attempt) = (self.number(), self.number());
        let attempt = self.scoped(|this| {
            let guards = this.guards(&mut if_expr.cond, attempt);
            let then = this.block(&mut if_expr.then_branch, None);
            node(
                span,
                block_form(
                    Some(attempt),
                    &guards,
                    Some(node(span, quote!(Form::Break(#whole, &#then)))),
                ),
            )
        });
        block_form(Some(whole), &[attempt], Some(otherwise(self)))
    }

    fn match_expr(&mut self, match_expr: &mut ExprMatch) -> TokenStream {
        let (subject, slot) = (self.expr(&mut match_expr.expr), self.subject(&mut match_expr.expr));
        let arms = Vec::from_iter(match_expr.arms.iter_mut().map(|arm| {
            self.scoped(|this| {
                arm.comma.get_or_insert_default();
                if arm.guard.is_some() && binds_in_alternatives(&arm.pat) {
                    return this.refuse(&arm.pat, "with a guard, the sides of `|` cannot bind variables on the device; give each its own arm");
                }
                let pattern = this.refutable_pattern(&mut arm.pat, &slot);
                let guard = optional(arm.guard.as_mut().map(|(_, guard)| this.expr(guard)));
                let body = this.expr(&mut arm.body);
                quote!(Arm { pattern: #pattern, guard: #guard, body: #body })
            })
        }));
        quote!(Form::Match(&#subject, &[#(#arms),*]))
    }
}
