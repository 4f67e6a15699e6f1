//! Comparisons: of numbers and strings directly, and of anything else part by part, as `derive` does.

use super::body::{Body, Flow, Value};
use super::control::JoinId;
use super::folding;
use super::places::Place;
use crate::dtype::DType;
use crate::lang::typed::Term;
use crate::lang::types::{Origin, Type};

/// The trait that a comparison is for. Its *outcome* is an `i8`: 0 for equal values, and otherwise -1 or 1
/// if they are ordered, and [`UNORDERED`] if not.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Relation {
    PartialEq,
    PartialOrd,
    Ord,
}

pub(super) const UNORDERED: i128 = 2;

pub(super) fn outcome(value: i128) -> Term {
    Term::integer(value, DType::Int8)
}

/// An enum's discriminant.
pub(super) fn discriminant(value: &Term) -> Term {
    let Some((named, dtype)) = value.ty.named().and_then(|named| Some((named, named.tag?))) else {
        return value.is(1).cast(&Type::Element(DType::UInt8));
    };
    let tag = Term::built_in(Type::Element(dtype), "$0.tag", &[value]);
    match named.variants.first().filter(|_| value.ty.is_plain()) {
        // Memory may hold a tag that names no variant, which counts as the first.
        Some(first) => value.is(0).select(&Term::integer(first.discriminant, dtype), &tag),
        None => tag,
    }
}

/// A comparison that one term can make.
fn direct(operator: &'static str, a: &Term, b: &Term) -> Option<Term> {
    let is_string =
        |ty: &Type| matches!(ty, Type::Text | Type::Element(DType::Str(_) | DType::Bytes(_)));
    match (&a.ty, &b.ty) {
        (Type::Text, Type::Text) if matches!(operator, "==" | "!=") => {
            let is_same = Term::built_in(Type::BOOL, "is_same_text($A)", &[a, b]);
            Some(if operator == "==" { is_same } else { is_same.not() })
        }
        (x, y) if is_string(x) || is_string(y) => {
            let order = Term::built_in(Type::Element(DType::Int8), "order($A)", &[a, b]);
            Some(order.compare(operator, &outcome(0)))
        }
        (x, y) => x.number().and(y.number()).map(|_| a.compare(operator, b)),
    }
}

impl Body<'_> {
    /// A comparison operator. For numbers and strings, it emits no statement.
    pub fn compare(&mut self, operator: &'static str, a: &Place, b: &Place) -> Flow<Value> {
        let (a, b) = (a.clone().target(), b.clone().target());
        if let (Some((x, y)), Some(_)) = (a.known.zip(b.known), a.ty().number()) {
            return Ok(Value::bool(folding::compare(operator, x, y)));
        }
        if let Some(test) = direct(operator, &a.term, &b.term) {
            return Ok(test.into());
        }
        let is_equality = matches!(operator, "==" | "!=");
        let relation = if is_equality { Relation::PartialEq } else { Relation::PartialOrd };
        let order = self.relate(relation, &a, &b)?.term;
        let test = order.compare(operator, &outcome(0));
        Ok(match operator {
            ">" | ">=" => test.binary("&&", &order.compare("!=", &outcome(UNORDERED))).into(),
            _ => test.into(),
        })
    }

    /// The [outcome](Relation) of a comparison.
    pub fn relate(&mut self, relation: Relation, a: &Place, b: &Place) -> Flow<Value> {
        let (a, b) = (a.clone().target(), b.clone().target());
        if let Some(is_equal) = direct("==", &a.term, &b.term) {
            let is = |operator| direct(operator, &a.term, &b.term).expect("as for `==`");
            let unequal = match relation {
                Relation::PartialEq => outcome(UNORDERED),
                _ => {
                    is("<").select(&outcome(-1), &is(">").select(&outcome(1), &outcome(UNORDERED)))
                }
            };
            return Ok(self.temporary(is_equal.select(&outcome(0), &unequal)));
        }
        if a.ty().origin() == Some(&Origin::Reverse) {
            return self.relate(relation, &b.field(0, 0), &a.field(0, 0));
        }
        let is_derived = a.ty().derives().map(|derives| match relation {
            Relation::PartialEq => derives.partial_eq,
            Relation::PartialOrd => derives.partial_ord,
            Relation::Ord => derives.ord,
        });
        if is_derived == Some(false)
            || a.ty() != b.ty() && a.ty().item().and(b.ty().item()).is_none()
        {
            return self.relate_by_implementation(relation, &a, &b);
        }
        self.joined(|this, end| {
            match a.ty().item() {
                Some(_) => this.relate_items(relation, &a, &b, end)?,
                None => this.relate_fields(relation, &a, &b, end)?,
            }
            Ok(outcome(0).into())
        })
    }

    /// Leaves with the outcome for two parts, unless they are equal.
    fn decide(&mut self, relation: Relation, a: &Place, b: &Place, end: JoinId) -> Flow<()> {
        let order = self.relate(relation, a, b)?;
        self.leave_if(order.term.compare("!=", &outcome(0)), end, order)
    }

    fn relate_items(&mut self, relation: Relation, a: &Place, b: &Place, end: JoinId) -> Flow<()> {
        let [x, y] = [a, b].map(|side| Place::from(Value::from(side.term.len())));
        if relation == Relation::PartialEq {
            self.decide(relation, &x, &y, end)?;
        }
        let shorter = self.temporary(x.term.min(&y.term)).term;
        self.count_up_to(&shorter, |this, k| this.decide(relation, &a.item(&k), &b.item(&k), end))?;
        self.decide(relation, &x, &y, end)
    }

    fn relate_fields(&mut self, relation: Relation, a: &Place, b: &Place, end: JoinId) -> Flow<()> {
        let is_enum = a.ty().is_enum();
        if is_enum {
            let [x, y] = [a, b].map(|side| Place::from(Value::from(discriminant(&side.term))));
            self.decide(relation, &x, &y, end)?;
        }
        for variant in a.ty().variants() {
            let count = a.ty().fields(variant).len();
            let applies =
                if is_enum && count > 0 { a.term.is(variant).into() } else { Value::bool(true) };
            self.only_if(applies, |this| {
                (0..count).try_for_each(|k| {
                    this.decide(relation, &a.field(variant, k), &b.field(variant, k), end)
                })
            })?;
        }
        Ok(())
    }

    fn relate_by_implementation(
        &mut self,
        relation: Relation,
        a: &Place,
        b: &Place,
    ) -> Flow<Value> {
        let arguments = vec![self.borrow(a, false), self.borrow(b, false)];
        let name = match relation {
            Relation::PartialEq => "eq",
            Relation::PartialOrd => "partial_cmp",
            Relation::Ord => "cmp",
        };
        let answer = self.call_implementation(name, arguments, None)?.term;
        Ok(self.temporary(match relation {
            Relation::PartialEq => answer.select(&outcome(0), &outcome(UNORDERED)),
            Relation::PartialOrd => {
                answer.is(1).select(&discriminant(&answer.field(1, 0)), &outcome(UNORDERED))
            }
            Relation::Ord => discriminant(&answer),
        }))
    }
}
