//! The methods of `Ord` and `PartialOrd`, and those of their answers, `bool` and `Ordering`.

use super::Arguments;
use crate::lang::built_in::{Check, Level};
use crate::lang::lower::body::{Body, Flow, Value};
use crate::lang::lower::comparisons::{Relation, UNORDERED, discriminant, outcome};
use crate::lang::lower::places::Place;
use crate::lang::resolver::Resolved;
use crate::lang::typed::Term;
use crate::lang::types::Type;

const ORDERED: Check = Check::new(Level::Always, "!$0", "clamp's minimum is above its maximum");

/// The `Ordering` for an outcome of -1, 0 or 1.
fn ordering(outcome: &Term) -> Term {
    Term::built_in(Type::ordering(), "{$0}", &[outcome])
}

impl Body<'_> {
    pub(super) fn order_method(
        &mut self,
        name: &str,
        receiver: Place,
        arguments: Arguments,
        result: Resolved,
    ) -> Flow<Value> {
        if name.ends_with("cmp") {
            let other = arguments.evaluate(self)?.remove(0).into();
            let relation = if name == "cmp" { Relation::Ord } else { Relation::PartialOrd };
            let order = self.relate(relation, &receiver, &other)?.term;
            let is_ordered = order.compare("!=", &outcome(UNORDERED));
            return Ok(self.temporary(match relation {
                Relation::Ord => ordering(&order),
                _ => Term::built_in(
                    Type::ordering().optional(),
                    "{$A}",
                    &[&is_ordered, &ordering(&order)],
                ),
            }));
        }
        // rustc prefers a type's own method to `Ord`'s, and does not tell which it took.
        if matches!(arguments, Arguments::Nodes(_))
            && receiver.ty().derives().is_some_and(|derives| !derives.extremes)
        {
            return self.refuse(format!(
                "for `Ord`'s `{name}` of a `{}`, write `Ord::{name}(..)`; one of its own needs `#[device]`",
                receiver.ty()
            ));
        }
        let mut values = vec![self.load(receiver)];
        values.extend(arguments.evaluate(self)?);
        let ty = self.required(result)?;
        let coerced = values.into_iter().map(|value| self.coerce(value, &ty).map(Place::from));
        let chosen = match &coerced.collect::<Flow<Vec<_>>>()?[..] {
            [a, b] => {
                let (lesser, greater) = if name == "min" { (b, a) } else { (a, b) };
                self.compare("<", b, a)?.term.select(&lesser.term, &greater.term)
            }
            [x, low, high] => {
                let is_ordered = self.compare("<=", low, high)?.term;
                self.check(&ORDERED, &[&is_ordered]);
                let (is_below, is_above) =
                    (self.compare("<", x, low)?, self.compare(">", x, high)?);
                is_below.term.select(&low.term, &is_above.term.select(&high.term, &x.term))
            }
            _ => return self.refuse_method(&ty, name),
        };
        Ok(self.temporary(chosen))
    }

    pub(super) fn verdict_method(
        &mut self,
        name: &str,
        receiver: Place,
        arguments: Arguments,
    ) -> Flow<Value> {
        let receiver = self.load(receiver);
        let argument = arguments.evaluate(self)?.pop().map(|own| self.changeable(own.term));
        let is_lazy = name == "then_with" || name == "then" && *receiver.ty() == Type::BOOL;
        let argument = |this: &mut Self| {
            let argument = argument.as_ref().expect("the method has an argument");
            if is_lazy {
                this.apply(argument, Vec::new())
            } else {
                Ok(argument.term.clone().into())
            }
        };
        if *receiver.ty() == Type::BOOL {
            // The type of `None` is that of the `Some` before it.
            let mut ty = Type::UNIT;
            let test = Value { known: None, ..receiver };
            return self.branch(test, |this, holds| match holds {
                true => argument(this)
                    .and_then(|item| this.some(item))
                    .inspect(|own| ty = own.ty().clone()),
                false => this.build(&ty, 0, Vec::new()),
            });
        }
        let order = discriminant(&receiver.term);
        let operator = match name {
            "reverse" => return Ok(self.temporary(ordering(&outcome(0).binary("-", &order)))),
            "then" | "then_with" => {
                let is_tie = order.compare("==", &outcome(0)).into();
                return self.branch(is_tie, |this, is_tie| {
                    if is_tie { argument(this) } else { Ok(receiver.clone()) }
                });
            }
            "is_eq" => "==",
            "is_ne" => "!=",
            "is_lt" => "<",
            "is_le" => "<=",
            "is_gt" => ">",
            _ => ">=",
        };
        Ok(self.temporary(order.compare(operator, &outcome(0))))
    }
}
