//! Patterns: testing them, and binding their variables.

use super::body::{Body, Flow, LARGE_BYTES, Stop, Storage, Value};
use super::folding;
use super::places::Place;
use crate::dtype::{DType, Scalar};
use crate::lang::Constant;
use crate::lang::definition::Fact;
use crate::lang::names::FunctionPath;
use crate::lang::syntax::{Binding, Bound, FactId, Pattern};
use crate::lang::typed::Term;
use crate::lang::types::Type;

/// How a pattern's variables are bound.
#[derive(Clone, Copy, Default)]
struct Mode {
    /// Rust's default binding mode, which matching through a reference turns on.
    borrows: bool,
    /// Whether an earlier side of a `|` has declared them.
    are_declared: bool,
}

/// An item of an array or a slice, or a field of a variant.
pub(super) fn positional(whole: &Place, variant: usize, position: usize) -> Place {
    match whole.ty().item() {
        Some(_) => whole.item(&Term::usize(position)),
        None => whole.field(variant, position),
    }
}

/// An array or a slice without some items at each end.
fn middle(whole: &Place, before: usize, after: usize) -> Place {
    let (start, dropped) = (Term::usize(before), Term::usize(before + after));
    let reference = match whole.ty() {
        Type::Array(item, len) => {
            let ty = Type::Array(item.clone(), len - before - after).reference();
            Term::built_in(ty, "$0.at + $1", &[&whole.term, &start])
        }
        slice => {
            let parts = [&whole.term, &start, &dropped];
            Term::built_in(slice.clone().reference(), "{$0.data + $1, $0.len - $2}", &parts)
        }
    };
    Place::from(Value::from(reference)).target()
}

/// Two tests with no side effects, joined by `&&` or `||`.
fn joined_by(operator: &'static str, a: Value, b: Value) -> Value {
    let deciding = i128::from(operator == "||");
    match (a.known, b.known) {
        (Some(known), _) => {
            if known == deciding {
                a
            } else {
                b
            }
        }
        (_, Some(known)) => {
            if known == deciding {
                b
            } else {
                a
            }
        }
        _ => a.term.binary(operator, &b.term).into(),
    }
}

fn is_variant(place: &Place, variant: usize) -> Value {
    if place.ty().variants().len() > 1 { place.term.is(variant).into() } else { Value::bool(true) }
}

impl Body<'_> {
    /// A `let` statement.
    pub fn binding(&mut self, binding: &Binding) -> Flow<Value> {
        let Binding { pattern, ty, value, otherwise } = binding;
        let ty = ty.map(|ty| self.resolved(ty));
        match (value, ty, pattern, otherwise) {
            (None, Some(ty), &Pattern::Bind { variable, name, .. }, _) => {
                let term = self.variable(name, self.required(ty)?);
                self.frame.variables.insert(variable, Place::changeable(term));
            }
            (Some(value), ty, Pattern::Bind { by_reference: false, .. }, None) => {
                let value = self.value(value)?;
                let value = self.coerce_if_known(value, ty.and_then(Result::ok).as_ref())?;
                self.bind_value(pattern, value)?;
            }
            (Some(value), ..) => {
                let place = self.place(value)?;
                if let Some(otherwise) = otherwise {
                    let test = self.test(pattern, &place)?;
                    let fails = Value {
                        known: test.known.map(|known| 1 - known),
                        ..test.term.not().into()
                    };
                    self.only_if(fails, |this| this.value(otherwise).and(Err(Stop::Diverged)))?;
                }
                self.bind(pattern, &place)?;
            }
            _ => return self.refuse("declare each variable in a `let` of its own"),
        }
        Ok(Value::unit())
    }

    /// Binds a pattern that cannot fail.
    pub fn bind_value(&mut self, pattern: &Pattern, value: Value) -> Flow<()> {
        // A large value is taken over, not copied.
        if let &Pattern::Bind { variable, mutable, by_reference: false, also: Pattern::Any, .. } =
            pattern
            && value.ty().size() > LARGE_BYTES
            && (value.storage == Storage::Own || !mutable)
        {
            let place = Place { is_immutable: !mutable, has_address: true, ..value.into() };
            self.frame.variables.insert(variable, place);
            return Ok(());
        }
        self.bind(pattern, &value.into())
    }

    /// Declares the variables of a pattern that matches.
    pub fn bind(&mut self, pattern: &Pattern, place: &Place) -> Flow<()> {
        self.bind_in(pattern, place, Mode::default())
    }

    fn bind_in(&mut self, pattern: &Pattern, place: &Place, mode: Mode) -> Flow<()> {
        match *pattern {
            Pattern::Bind { variable, name, mutable, by_reference, also } => {
                let value = match by_reference || mode.borrows && !mutable {
                    true => self.borrow(place, by_reference && mutable),
                    false => Value { known: place.known, ..place.term.clone().into() },
                };
                if !mode.are_declared {
                    let term = self.variable(name, value.ty().clone());
                    let known = value.known.filter(|_| !mutable);
                    let declared = Place { term, known, is_immutable: !mutable, has_address: true };
                    self.frame.variables.insert(variable, declared);
                }
                self.assign(&self.frame.variables[&variable].term.clone(), &value.term);
                self.bind_in(also, place, mode)
            }
            Pattern::Either(choices) if binds(pattern) => {
                let place = Place { known: None, ..place.clone() };
                let chosen = self.joined(|this, end| {
                    for (k, choice) in choices.iter().enumerate() {
                        let is_last = k + 1 == choices.len();
                        let test = if is_last {
                            Term::bool(true)
                        } else {
                            this.test(choice, &place)?.term
                        };
                        let mode = Mode { are_declared: mode.are_declared || k != 0, ..mode };
                        this.when(test, |this| {
                            this.bind_in(choice, &place, mode)?;
                            this.leave(end, Value::unit())
                        })?;
                    }
                    Ok(Value::unit())
                });
                chosen.map(drop)
            }
            _ => {
                let borrows = !matches!(pattern, Pattern::Reference(_))
                    && (mode.borrows || place.dereferenced().is_some());
                let parts = self.parts(pattern, place)?;
                parts.iter().try_for_each(|(inner, part)| {
                    self.bind_in(inner, part, Mode { borrows, ..mode })
                })
            }
        }
    }

    /// Whether a pattern matches a place. The test has no side effects.
    pub fn test(&mut self, pattern: &Pattern, place: &Place) -> Flow<Value> {
        let target = place.clone().target();
        let own = match *pattern {
            Pattern::Bind { also, .. } => return self.test(also, place),
            Pattern::Struct(..) | Pattern::TupleStruct(..) => {
                is_variant(&target, self.variant_of(pattern, target.ty())?)
            }
            Pattern::Items(first, last, _) if matches!(target.ty(), Type::Slice(_)) => {
                let (relation, more) = last.map_or(("==", 0), |last| (">=", last.len()));
                target.term.len().compare(relation, &Term::usize(first.len() + more)).into()
            }
            Pattern::Constant(fact) => {
                let Fact::Constant(_, constant) = &self.definition().facts[fact] else {
                    unreachable!("the macro made this fact a constant")
                };
                self.is_constant(target, self.required(constant.as_ref().map_err(String::clone))?)?
            }
            Pattern::Compared(relations) => {
                relations.iter().try_fold(Value::bool(true), |all, (operator, bound)| {
                    Ok(joined_by("&&", all, self.relation(&target, operator, bound)?))
                })?
            }
            Pattern::Either(choices) => {
                choices.iter().try_fold(Value::bool(false), |any, choice| {
                    Ok(joined_by("||", any, self.test(choice, place)?))
                })?
            }
            _ => Value::bool(true),
        };
        self.parts(pattern, place)?
            .iter()
            .try_fold(own, |all, (inner, part)| Ok(joined_by("&&", all, self.test(inner, part)?)))
    }

    /// Whether a place has the structure and the numbers of a constant.
    fn is_constant(&mut self, place: Place, constant: &Constant) -> Flow<Value> {
        let place = place.target();
        let (own, variant, parts) = match (constant, place.ty()) {
            (Constant::Variant(variant, fields), _) => {
                (is_variant(&place, *variant), *variant, fields)
            }
            (Constant::Items(items), Type::Array(..) | Type::Slice(_)) => {
                (place.term.len().compare("==", &Term::usize(items.len())).into(), 0, items)
            }
            (_, ty) => {
                let ty = if ty.is_unsized() { ty.clone().reference() } else { ty.clone() };
                let other = Place::from(self.constant(&ty, constant)?).target();
                return self.compare("==", &place, &other);
            }
        };
        parts.iter().enumerate().try_fold(own, |all, (k, part)| {
            Ok(joined_by("&&", all, self.is_constant(positional(&place, variant, k), part)?))
        })
    }

    fn relation(&mut self, place: &Place, operator: &'static str, bound: &Bound) -> Flow<Value> {
        let other = match (bound, place.ty().number()) {
            (Bound::Constant(fact), _) => Some(self.fact_value(*fact, None)?),
            (Bound::Literal(digits), Some(dtype)) => {
                let scalar = match dtype {
                    DType::Float32 => digits.parse::<f32>().ok().map(Scalar::new),
                    DType::Float64 => digits.parse::<f64>().ok().map(Scalar::new),
                    _ => digits.parse().ok().map(|value| folding::scalar(value, dtype)),
                };
                scalar.map(|own| Value { known: folding::known(own), ..Term::number(own).into() })
            }
            _ => None,
        };
        match other {
            Some(other) => self.compare(operator, place, &other.into()),
            None => self.refuse(format!("this pattern cannot match a `{}`", place.ty())),
        }
    }

    /// The variant that a struct pattern names.
    fn variant_of(&self, pattern: &Pattern, ty: &Type) -> Flow<usize> {
        let constructed_by = |fact: FactId| match &self.frame.instance.definition.facts[fact] {
            Fact::Type(constructor) => FunctionPath::parse(constructor.name).name,
            _ => unreachable!("the macro made this fact a type"),
        };
        match *pattern {
            Pattern::TupleStruct(_, Some(fact), _) => self.variant_named(ty, constructed_by(fact)),
            Pattern::TupleStruct(name, ..) | Pattern::Struct(name, _) => {
                self.variant_named(ty, name)
            }
            _ => Ok(0),
        }
    }

    /// Each pattern inside another, with the place that it matches.
    fn parts(&mut self, pattern: &Pattern, place: &Place) -> Flow<Vec<(&'static Pattern, Place)>> {
        let target = place.clone().target();
        let variant = self.variant_of(pattern, target.ty())?;
        match *pattern {
            Pattern::Reference(inner) => {
                Ok(Vec::from_iter(place.dereferenced().map(|own| (inner, own))))
            }
            Pattern::Struct(_, fields) => {
                let each = fields
                    .iter()
                    .map(|(name, inner)| Ok((inner, self.field_named(&target, variant, name)?)));
                each.collect()
            }
            Pattern::Items(first, last, rest)
            | Pattern::TupleStruct(_, _, &Pattern::Items(first, last, rest)) => {
                let last = last.unwrap_or_default();
                let is_bound = binds(rest);
                // A part of an array is reached through its address, which a temporary lacks.
                let target = match is_bound && !target.has_address {
                    true => self.temporary(target.term).into(),
                    false => target,
                };
                let from_end = (1..=last.len()).rev().zip(last).map(|(back, inner)| {
                    let part = match target.ty().item() {
                        Some(_) => target.item(&target.term.len().binary("-", &Term::usize(back))),
                        None => target.field(variant, target.ty().fields(variant).len() - back),
                    };
                    (inner, part)
                });
                let from_start =
                    (0..).zip(first).map(|(k, inner)| (inner, positional(&target, variant, k)));
                let middle = is_bound.then(|| (rest, middle(&target, first.len(), last.len())));
                Ok(from_start.chain(from_end).chain(middle).collect())
            }
            _ => Ok(Vec::new()),
        }
    }
}

/// Whether a pattern has any variables.
fn binds(pattern: &Pattern) -> bool {
    match *pattern {
        Pattern::Bind { .. } => true,
        Pattern::Struct(_, fields) => fields.iter().any(|(_, inner)| binds(inner)),
        Pattern::TupleStruct(_, _, inner) | Pattern::Reference(inner) => binds(inner),
        Pattern::Items(first, last, rest) => {
            binds(rest) || first.iter().chain(last.unwrap_or_default()).any(binds)
        }
        Pattern::Either(choices) => choices.iter().any(binds),
        Pattern::Any | Pattern::Constant(_) | Pattern::Compared(_) => false,
    }
}
