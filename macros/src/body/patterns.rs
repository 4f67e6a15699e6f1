//! Patterns.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, Ident, Lit, Pat, PatIdent, PatTupleStruct, RangeLimits, parse_quote};

use super::closures::in_copy;
use super::{Lowering, is_capitalised, last_name, member_name, optional};

/// Where a part of a pattern stands.
#[derive(Clone, Copy)]
struct Context<'a> {
    /// The slot of the value that the whole pattern is matched against, if the match may fail.
    subject: Option<&'a Ident>,
    /// Gives the whole pattern with another in this part's place.
    whole: &'a dyn Fn(Pat) -> Pat,
    /// Within a later side of a `|`, where in the scope the first side's variables start.
    declared_from: Option<usize>,
}

pub fn binding_pattern(
    variable: usize,
    name: &str,
    [mutable, by_reference]: [bool; 2],
    also: TokenStream,
) -> TokenStream {
    quote!(Pattern::Bind { variable: #variable, name: #name, mutable: #mutable, by_reference: #by_reference, also: &#also })
}

/// The patterns directly within one.
fn parts(pattern: &mut Pat) -> Vec<&mut Pat> {
    match pattern {
        Pat::Paren(syn::PatParen { pat, .. })
        | Pat::Type(syn::PatType { pat, .. })
        | Pat::Reference(syn::PatReference { pat, .. })
        | Pat::Ident(PatIdent { subpat: Some((_, pat)), .. }) => vec![pat],
        Pat::Tuple(syn::PatTuple { elems, .. })
        | Pat::TupleStruct(PatTupleStruct { elems, .. })
        | Pat::Slice(syn::PatSlice { elems, .. }) => elems.iter_mut().collect(),
        Pat::Struct(structure) => {
            structure.fields.iter_mut().map(|field| &mut *field.pat).collect()
        }
        Pat::Or(choices) => choices.cases.iter_mut().collect(),
        _ => Vec::new(),
    }
}

/// Whether some `|` in a pattern has variables.
pub(super) fn binds_in_alternatives(pattern: &Pat) -> bool {
    fn search(pattern: &mut Pat, is_within: bool) -> bool {
        let is_within = is_within || matches!(pattern, Pat::Or(_));
        is_within && matches!(pattern, Pat::Ident(binding) if !is_capitalised(&binding.ident))
            || parts(pattern).into_iter().any(|part| search(part, is_within))
    }
    search(&mut pattern.clone(), false)
}

impl Lowering {
    /// Ties what a pattern that may fail is matched against.
    pub(super) fn subject(&mut self, expr: &mut Expr) -> Ident {
        self.tie_place(expr, expr.span())
    }

    /// Lowers a pattern that cannot fail to a `Pattern`, and puts its variables in scope.
    pub fn pattern(&mut self, pattern: &mut Pat) -> TokenStream {
        self.lower_pattern(
            pattern,
            Context { subject: None, whole: &|part| part, declared_from: None },
        )
    }

    /// The same for one that may fail. There a capitalised name must be a constant, and any other a variable.
    pub(super) fn refutable_pattern(&mut self, pattern: &mut Pat, subject: &Ident) -> TokenStream {
        self.lower_pattern(
            pattern,
            Context { subject: Some(subject), whole: &|part| part, declared_from: None },
        )
    }

    /// Lowers each pattern directly within one. A `..` gives `None`.
    fn lower_parts(&mut self, pattern: &mut Pat, context: Context) -> Vec<Option<TokenStream>> {
        let (parent, first_variable) = (pattern.clone(), self.scope.len());
        let each = parts(pattern).into_iter().enumerate().map(|(k, part)| {
            let whole = |part: Pat| match parent.clone() {
                // The other sides would need the same variables, and a binding might clash with the probe.
                Pat::Or(_) | Pat::Ident(_) | Pat::Type(_) => (context.whole)(part),
                mut parent => {
                    if let Pat::Struct(structure) = &mut parent {
                        structure.fields[k].colon_token.get_or_insert_default();
                    }
                    *parts(&mut parent)[k] = parse_quote!((#part));
                    (context.whole)(parent)
                }
            };
            let is_later_side = k != 0 && matches!(parent, Pat::Or(_));
            let declared_from = context.declared_from.or(is_later_side.then_some(first_variable));
            // `Point { X }` binds `X`.
            let is_shorthand =
                matches!(&parent, Pat::Struct(own) if own.fields[k].colon_token.is_none());
            let subject = context.subject.filter(|_| !is_shorthand);
            let is_rest = matches!(part, Pat::Rest(_));
            (!is_rest).then(|| {
                self.lower_pattern(part, Context { subject, whole: &whole, declared_from })
            })
        });
        each.collect()
    }

    fn lower_pattern(&mut self, pattern: &mut Pat, context: Context) -> TokenStream {
        if let Pat::Ident(PatIdent { ident, subpat: None, .. }) = pattern
            && context.subject.is_some()
            && is_capitalised(ident)
        {
            *pattern = Pat::Path(parse_quote!(#ident));
        }
        let parts = self.lower_parts(pattern, context);
        let all = parts.iter().flatten();
        match pattern {
            Pat::Wild(_) => quote!(Pattern::Any),
            Pat::Paren(_) | Pat::Type(_) => quote!(#(#all)*),
            Pat::Ident(binding) if matches!(parts[..], [None]) => {
                self.binding(binding, Some(quote!(Pattern::Any)), context)
            }
            Pat::Ident(binding) => {
                self.binding(binding, parts.into_iter().flatten().next(), context)
            }
            Pat::Path(_) if context.subject.is_none() => quote!(Pattern::Any),
            Pat::Path(path) => {
                let slot = self.slot(path.span());
                let check = quote!(__cupric_matched.cupric_tie_variant(#slot); __cupric::tie(#slot, #path););
                self.probe(parse_quote!(#path), context, check);
                let fact = self.constant_fact(&slot, path);
                quote!(Pattern::Constant(#fact))
            }
            Pat::Lit(literal) if digits(&Expr::Lit(literal.clone())).is_none() => {
                let fact = self.fact(quote_spanned!(literal.span()=> __cupric::literal_fact(__cupric::slot(), #literal)));
                quote!(Pattern::Constant(#fact))
            }
            Pat::Lit(literal) => self.compared([("==", &Expr::Lit(literal.clone()))]),
            Pat::Range(range) => {
                let below = if matches!(range.limits, RangeLimits::Closed(_)) { "<=" } else { "<" };
                let ends = [(">=", &range.start), (below, &range.end)];
                self.compared(
                    ends.into_iter()
                        .filter_map(|(relation, end)| Some((relation, end.as_deref()?))),
                )
            }
            Pat::Reference(_) => quote!(Pattern::Reference(&#(#all)*)),
            Pat::Tuple(_) => items(&parts, None),
            Pat::Slice(slice) => {
                let is_rest = |part: &Pat| matches!(part, Pat::Ident(PatIdent { subpat: Some((_, inner)), .. }) if matches!(**inner, Pat::Rest(_)));
                let mut parts = parts.clone();
                let rest = slice.elems.iter().position(is_rest).and_then(|k| parts[k].take());
                items(&parts, rest)
            }
            Pat::TupleStruct(own) => {
                let is_whole = context.subject.is_some() && parts.iter().all(Option::is_some);
                let constructor = optional(is_whole.then(|| self.constructor(own, context)));
                let (name, items) = (last_name(&own.path), items(&parts, None));
                quote!(Pattern::TupleStruct(#name, #constructor, &#items))
            }
            Pat::Struct(own) => {
                let (name, fields) = (
                    last_name(&own.path),
                    own.fields.iter().map(|field| member_name(&field.member)),
                );
                quote!(Pattern::Struct(#name, &[#((#fields, #all)),*]))
            }
            Pat::Or(_) => quote!(Pattern::Either(&[#(#all),*])),
            _ => self.refuse(
                pattern,
                "this pattern does not run on the device; test with `if`, and slice with an index",
            ),
        }
    }

    /// Adds statements in which `__cupric_matched` is the slot of the type that a part of a pattern matches.
    fn probe(&mut self, part: Pat, context: Context, statements: TokenStream) {
        let (subject, whole) =
            (context.subject, (context.whole)(parse_quote!(__cupric_probe @ #part)));
        self.resolutions.push(quote! {
            if let #whole = *__cupric::place(#subject) {
                use __cupric_check::AsItIs as _;
                let __cupric_matched = __cupric::slot_of(&__cupric_probe).cupric_peeled().cupric_peeled().cupric_peeled();
                #statements
            }
        });
    }

    /// Adds a fact for the constructor that a pattern names, by which rustc says which variant that is.
    fn constructor(
        &mut self,
        PatTupleStruct { path, elems, .. }: &PatTupleStruct,
        context: Context,
    ) -> usize {
        let (slot, fields) = (
            self.slot(path.span()),
            elems.iter().map(|_| quote!(__cupric::sample(__cupric::slot()))),
        );
        let check =
            quote!(__cupric::tie(__cupric_matched, __cupric::tie(#slot, #path)(#(#fields),*)););
        self.probe(parse_quote!(#path(..)), context, check);
        self.type_fact(&slot)
    }

    fn binding(
        &mut self,
        binding: &mut PatIdent,
        also: Option<TokenStream>,
        context: Context,
    ) -> TokenStream {
        // rustc refuses `name @ _` where the name is really a constant.
        if also.is_none() && context.subject.is_some() {
            binding.subpat = Some((Default::default(), Box::new(parse_quote!(_))));
        }
        let declared = context.declared_from.and_then(|first| {
            self.scope[first..]
                .iter()
                .find(|(name, _)| name.unraw() == binding.ident.unraw())
                .map(|own| own.1)
        });
        let variable = declared.unwrap_or_else(|| {
            let variable = self.number();
            self.scope.push((binding.ident.clone(), variable));
            variable
        });
        let (name, modes) =
            (binding.ident.to_string(), [binding.mutability.is_some(), binding.by_ref.is_some()]);
        binding.ident = in_copy(&binding.ident);
        binding_pattern(variable, &name, modes, also.unwrap_or(quote!(Pattern::Any)))
    }

    fn compared<'e>(
        &mut self,
        relations: impl IntoIterator<Item = (&'static str, &'e Expr)>,
    ) -> TokenStream {
        let relations =
            Vec::from_iter(relations.into_iter().map(|(relation, end)| match digits(end) {
                Some(digits) => quote!((#relation, Bound::Literal(#digits))),
                None => {
                    let fact = self.lone_constant(end);
                    quote!((#relation, Bound::Constant(#fact)))
                }
            }));
        quote!(Pattern::Compared(&[#(#relations),*]))
    }
}

/// The pattern for some items, in which `None` is a `..`, which `rest` may bind.
fn items(parts: &[Option<TokenStream>], rest: Option<TokenStream>) -> TokenStream {
    let mut runs = parts.split(Option::is_none).map(|run| quote!(&[#(#run),*]));
    let (first, last) = (runs.next(), optional(runs.next()));
    let rest = rest.unwrap_or(quote!(Pattern::Any));
    quote!(Pattern::Items(#first, #last, &#rest))
}

/// The text of a number, whose type a pattern leaves open.
fn digits(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }) => {
            Some(number.base10_digits().into())
        }
        Expr::Lit(syn::ExprLit { lit: Lit::Float(number), .. }) => {
            Some(number.base10_digits().into())
        }
        Expr::Unary(negative) => Some(format!("-{}", digits(&negative.expr)?)),
        _ => None,
    }
}
