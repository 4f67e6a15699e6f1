//! The methods that take items from an iterator to give one value.

use super::stepping::End;
use crate::dtype::{Kind, Scalar, Value as Number};
use crate::lang::lower::body::{Body, Flow, Value};
use crate::lang::lower::comparisons::{Relation, discriminant, outcome};
use crate::lang::lower::places::Place;
use crate::lang::lower::standard::{Arguments, is_among};
use crate::lang::names::FunctionPath;
use crate::lang::resolver::Resolved;
use crate::lang::typed::Term;
use crate::lang::types::Type;

impl Body<'_> {
    pub(super) fn consume(
        &mut self,
        name: &str,
        receiver: Place,
        arguments: Arguments,
        result: Resolved,
    ) -> Flow<Value> {
        // These take `&mut self`, so a variable must be left with the items that they do not reach.
        let leaves_rest =
            is_among(name, "next next_back nth any all position rposition find find_map");
        let iterator = match leaves_rest && !receiver.is_immutable {
            true => self.borrow(&receiver, true).into(),
            false => self.changeable(receiver.term),
        };
        let arguments = arguments.evaluate(self)?.into_iter().map(|own| self.changeable(own.term));
        let arguments = Vec::from_iter(arguments);
        match name {
            "next" | "next_back" | "nth" => {
                let end = if name == "next_back" { End::Back } else { End::Front };
                self.optional_next(&iterator.target(), end, arguments.first())
            }
            "sum" | "product" => self.total(name, iterator, self.required(result)?),
            "fold" => {
                self.for_each(iterator, &mut |this, item| {
                    let so_far = this.load(arguments[0].clone());
                    let next = this.apply(&arguments[1], vec![so_far, item])?;
                    this.store(&arguments[0], next)
                })?;
                Ok(self.load(arguments[0].clone()))
            }
            "for_each" => {
                self.for_each(iterator, &mut |this, item| {
                    this.apply(&arguments[0], vec![item]).map(drop)
                })?;
                Ok(Value::unit())
            }
            "count" => {
                let count = self.changeable(Term::usize(0));
                self.for_each(iterator, &mut |this, _| {
                    this.assign(&count.term, &count.term.binary("+", &Term::usize(1)));
                    Ok(())
                })?;
                Ok(self.load(count))
            }
            "rposition" => self.last_position(&iterator.target(), &arguments[0]),
            _ if leaves_rest => {
                self.first_that(name, iterator, &arguments[0], self.required(result)?)
            }
            _ => self.best(name, iterator, arguments.first(), self.required(result)?),
        }
    }

    pub(super) fn optional_next(
        &mut self,
        iterator: &Place,
        end: End,
        skipped: Option<&Place>,
    ) -> Flow<Value> {
        self.joined(|this, found| {
            let mut ty = Type::UNIT;
            this.joined(|this, spent| {
                skipped
                    .map(|count| this.advance(iterator, &count.term, end, Some(spent)))
                    .transpose()?;
                let item =
                    this.next(iterator, end, Some(spent)).and_then(|item| this.some(item))?;
                ty = item.ty().clone();
                this.leave(found, item)
            })?;
            this.build(&ty, 0, Vec::new())
        })
    }

    /// `sum` or `product`.
    fn total(&mut self, name: &str, iterator: Place, ty: Type) -> Flow<Value> {
        let Some(dtype) = ty.number() else {
            return self.total_by_implementation(name, iterator, &ty);
        };
        // Halves are totalled in `f32`, and a sum of floats starts from -0, as on the host.
        let working = dtype.at_least_single();
        let start = match (name, dtype.kind()) {
            ("sum", Kind::Floating) => Number::Float(-0.0),
            _ => Number::Integer((name == "product").into()),
        };
        let start: Scalar = start.to_scalar(working).expect("each type holds 0 and 1");
        let total = self.changeable(Term::number(start));
        self.for_each(iterator, &mut |this, item| {
            let item = this.unreferenced(item);
            let (so_far, item) =
                (this.load(total.clone()), this.convert(item, Type::Element(working))?);
            let next = this.binary(if name == "sum" { "+" } else { "*" }, so_far, item)?;
            this.store(&total, next)
        })?;
        let total = self.load(total);
        self.convert(total, ty)
    }

    /// Calls a user's `Sum` or `Product`, which may be there both for values and for references.
    fn total_by_implementation(&mut self, name: &str, iterator: Place, ty: &Type) -> Flow<Value> {
        let is_borrowed = matches!(self.item_type(&iterator)?, Type::Reference(_));
        let all = self.implementations(name, &[iterator.ty().clone()], Some(ty));
        let takes_references =
            |name| FunctionPath::parse(name).of_trait.is_some_and(|own| own.contains("<&"));
        match all.into_iter().find(|own| takes_references(own.header.function.name) == is_borrowed)
        {
            Some(function) => self.invoke(function, vec![iterator.term.into()]),
            None => self.refuse(format!("the `{name}` of `{ty}` needs `#[device]` on its impl")),
        }
    }

    /// `any`, `all`, `position`, `find` or `find_map`.
    fn first_that(&mut self, name: &str, iterator: Place, test: &Place, ty: Type) -> Flow<Value> {
        let position = self.changeable(Term::usize(0)).term;
        self.joined(|this, found| {
            this.for_each(iterator, &mut |this, item| {
                let argument = if name == "find" {
                    this.borrow(&item.clone().into(), false)
                } else {
                    item.clone()
                };
                let answer = this.apply(test, vec![argument])?;
                let some = |item: Term| Term::build(ty.clone(), 1, vec![item]).into();
                match name {
                    "any" => this.leave_if(answer.term, found, Value::bool(true))?,
                    "all" => this.leave_if(answer.term.not(), found, Value::bool(false))?,
                    "position" => this.leave_if(answer.term, found, some(position.clone()))?,
                    "find" => this.leave_if(answer.term, found, some(item.term))?,
                    _ => this.leave_if(answer.term.is(1), found, answer)?,
                }
                this.assign(&position, &position.binary("+", &Term::usize(1)));
                Ok(())
            })?;
            if ty == Type::BOOL {
                Ok(Value::bool(name == "all"))
            } else {
                this.build(&ty, 0, Vec::new())
            }
        })
    }

    fn last_position(&mut self, iterator: &Place, test: &Place) -> Flow<Value> {
        self.joined(|this, found| {
            this.repeat(|this, spent| {
                let item = this.next(iterator, End::Back, Some(spent))?;
                let answer = this.apply(test, vec![item])?;
                this.when(answer.term, |this| {
                    let position =
                        this.remaining(iterator).and_then(|len| this.some(len.into()))?;
                    this.leave(found, position)
                })
            })?;
            this.build(&Type::USIZE.optional(), 0, Vec::new())
        })
    }

    /// `reduce`, `last`, or a form of `min` or `max`. Of equal items, `min` keeps the first and `max` the last.
    fn best(
        &mut self,
        name: &str,
        iterator: Place,
        function: Option<&Place>,
        ty: Type,
    ) -> Flow<Value> {
        let best = self.changeable(Term::build(ty.clone(), 0, Vec::new()));
        let held = best.field(1, 0);
        self.for_each(iterator, &mut |this, item| {
            let key = match function.filter(|_| name.ends_with("_key")) {
                Some(function) => {
                    let reference = this.borrow(&item.clone().into(), false);
                    Some(this.apply(function, vec![reference])?)
                }
                None => None,
            };
            let best_key =
                key.as_ref().map(|key| Place::changeable(this.variable("", key.ty().clone())));
            let has_earlier =
                if name == "last" { Value::bool(false) } else { best.term.is(1).into() };
            let keep = |this: &mut Self, item: Value| {
                best_key
                    .iter()
                    .zip(&key)
                    .for_each(|(place, key)| this.assign(&place.term, &key.term));
                this.build(&ty, 1, vec![item]).map(|some| this.assign(&best.term, &some.term))
            };
            let kept = this.branch(has_earlier, |this, has_earlier| {
                let order = match (function, &key, &best_key) {
                    _ if !has_earlier => return keep(this, item.clone()).map(|()| Value::unit()),
                    (Some(function), ..) if name == "reduce" => {
                        let so_far = this.load(held.clone());
                        let next = this.apply(function, vec![so_far, item.clone()])?;
                        return keep(this, next).map(|()| Value::unit());
                    }
                    (_, Some(key), Some(best_key)) => {
                        this.relate(Relation::Ord, best_key, &key.clone().into())?.term
                    }
                    (Some(function), ..) => {
                        let pair = vec![
                            this.borrow(&held, false),
                            this.borrow(&item.clone().into(), false),
                        ];
                        discriminant(&this.apply(function, pair)?.term)
                    }
                    (None, ..) => this.relate(Relation::Ord, &held, &item.clone().into())?.term,
                };
                let is_better =
                    order.compare(if name.starts_with("min") { ">" } else { "<=" }, &outcome(0));
                this.when(is_better, |this| keep(this, item.clone())).map(|()| Value::unit())
            });
            kept.map(drop)
        })?;
        Ok(self.load(best))
    }
}
