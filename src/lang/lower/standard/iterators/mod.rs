//! Ranges and iterators. Each is a struct of its state, so it can be stored, passed and returned.
//!
//! | Adapter | State |
//! |---|---|
//! | the ranges | `start` and `end` as they have them; an inclusive one also has whether it is spent |
//! | `Items` | a range of indices, and a slice |
//! | `Chunks`, `Windows` | a range of numbers, a slice, a piece's length, and the step from piece to piece |
//! | `Repeat` | the item |
//! | `StepBy` | an iterator, the step, and how many items to drop before the next; `skip` has a step of 1 |
//! | `Take`, `Enumerate` | an iterator, and a count |
//! | `Zip`, `Chain` | two iterators; `Chain` also has whether the first is spent |
//! | `SkipWhile`, `Scan` | an iterator, a function, and whether it has started or the running value |
//! | `Cycle` | an iterator, and its first state |
//! | `Peekable` | an iterator, and what its `next` gave, if that is being held |
//! | the rest | an iterator, and a function if they take one |
//!
//! This file builds them, `stepping` takes items from them, and `consumers` has the methods that use one up.

mod consumers;
mod stepping;

use super::{Arguments, is_among};
use crate::lang::built_in::{Check, Level};
use crate::lang::lower::body::{Body, Flow, Value};
use crate::lang::lower::places::Place;
use crate::lang::resolver::Resolved;
use crate::lang::syntax::Node;
use crate::lang::typed::Term;
use crate::lang::types::{Adapter, Origin, Type};
use stepping::{End, can_jump};

const STEP: Check = Check::new(Level::Safety, "$0 == 0", "a step must not be 0");
const PIECE: Check = Check::new(Level::Always, "$0 == 0", "a chunk or a window must not be empty");

/// The methods that take an iterator by value and give another.
const ADAPTERS: &str = "rev step_by skip take zip chain copied cloned enumerate map filter filter_map \
    take_while skip_while map_while scan flat_map flatten inspect cycle peekable";

fn state(adapter: Adapter, fields: Vec<(&'static str, Term)>) -> Term {
    let types = fields.iter().map(|(name, field)| (*name, field.ty.clone())).collect();
    let ty = Type::structure("iterator", Origin::Iterator(adapter), types);
    Term::build(ty, 0, fields.into_iter().map(|(_, field)| field).collect())
}

fn adapted(adapter: Adapter, fields: &[&Term]) -> Term {
    state(adapter, fields.iter().map(|&field| ("", field.clone())).collect())
}

fn below(count: &Term) -> Term {
    state(Adapter::Range, vec![("start", Term::usize(0)), ("end", count.clone())])
}

impl Body<'_> {
    pub fn range(
        &mut self,
        start: Option<&Node>,
        end: Option<&Node>,
        is_inclusive: bool,
    ) -> Flow<Value> {
        let adapter = match (start.is_some(), end.is_some(), is_inclusive) {
            (true, true, false) => Adapter::Range,
            (true, true, true) => Adapter::RangeInclusive,
            (true, false, _) => Adapter::RangeFrom,
            (false, true, false) => Adapter::RangeTo,
            (false, true, true) => Adapter::RangeToInclusive,
            (false, false, _) => Adapter::RangeFull,
        };
        let mut fields = Vec::new();
        for (name, bound) in [("start", start), ("end", end)] {
            fields.extend(
                bound.map(|bound| self.value(bound)).transpose()?.map(|own| (name, own.term)),
            );
        }
        fields.extend((adapter == Adapter::RangeInclusive).then(|| ("", Term::bool(false))));
        Ok(self.temporary(state(adapter, fields)))
    }

    /// `IntoIterator::into_iter`.
    pub fn iterator_over(&mut self, value: Value) -> Flow<Value> {
        let is_borrowed = matches!(value.ty(), Type::Reference(_));
        let target = Place::from(value.clone()).target();
        let slice = match target.ty() {
            ty if ty.adapter().is_some() => return Ok(value),
            Type::Array(..) | Type::Slice(_) => self.as_slice(&target, false)?.term,
            ty if matches!(ty, Type::Option(_)) || ty.origin() == Some(&Origin::Result) => {
                let success = usize::from(matches!(ty, Type::Option(_)));
                let only = self.borrow(&target.field(success, 0), false).term;
                let len = target.term.is(success).cast(&Type::USIZE);
                let ty = Type::Slice(Box::new(ty.fields(success).remove(0))).reference();
                self.temporary(Term::built_in(ty, "{$0, $1}", &[&only, &len])).term
            }
            ty if self.implementations("next", &[ty.clone().reference()], None).is_empty() => {
                return self.call_implementation("into_iter", vec![value], None);
            }
            _ => return Ok(value),
        };
        let references = adapted(Adapter::Items, &[&below(&slice.len()), &slice]);
        Ok(self.temporary(if is_borrowed {
            references
        } else {
            adapted(Adapter::Copied, &[&references])
        }))
    }

    /// `chunks`, `windows` or one of their kin.
    pub(super) fn pieces(&mut self, name: &str, slice: Value, len: Value) -> Value {
        if len.known.is_none_or(|len| len == 0) {
            self.check(&PIECE, &[&len.term]);
        }
        let (slice, len) = (slice.term, self.pin(len).term);
        let (adapter, count, step) = match name {
            "windows" => (Adapter::Windows, "$0.len < $1 ? 0 : $0.len - $1 + 1", Term::usize(1)),
            "chunks" | "chunks_mut" => (Adapter::Chunks, "count_steps($0.len, $1)", len.clone()),
            _ => (Adapter::Windows, "$0.len / $1", len.clone()),
        };
        let count = Term::built_in(Type::USIZE, count, &[&slice, &len]);
        self.temporary(adapted(adapter, &[&below(&count), &slice, &len, &step]))
    }

    /// `iter::once`, `iter::repeat` or `iter::zip`.
    pub(super) fn iterator_function(&mut self, name: &str, mut values: Vec<Value>) -> Flow<Value> {
        let first = values.remove(0);
        let repeated = adapted(Adapter::Repeat, &[&first.term]);
        match name {
            "once" => Ok(self.temporary(adapted(Adapter::Take, &[&repeated, &Term::usize(1)]))),
            "repeat" => Ok(self.temporary(repeated)),
            _ => self.iterator_over(first).and_then(|first| self.adapt(name, first, values)),
        }
    }

    pub(super) fn iterator_method(
        &mut self,
        name: &str,
        receiver: Place,
        arguments: Arguments,
        result: Resolved,
    ) -> Flow<Value> {
        let target = receiver.clone().target();
        match name {
            "by_ref" => Ok(self.borrow(&target, true)),
            "peek" => {
                let peeked = self.peek(&target)?;
                self.option_method("as_ref", peeked, arguments, result)
            }
            "len" => self.remaining(&target).map(|len| self.temporary(len)),
            "contains" | "is_empty" => {
                let item = arguments.evaluate(self)?.pop().map(Place::from);
                self.range_test(&target, item)
            }
            "remainder" => {
                let (slice, len) = (target.term.field(0, 1), target.term.field(0, 2));
                let template = "{$0.data + $0.len / $1 * $1, $0.len % $1}";
                Ok(self.temporary(Term::built_in(slice.ty.clone(), template, &[&slice, &len])))
            }
            _ if is_among(name, ADAPTERS) => {
                let inner = self.load(receiver);
                let arguments = arguments.evaluate(self)?;
                self.adapt(name, inner, arguments)
            }
            _ => self.consume(name, receiver, arguments, result),
        }
    }

    /// Whether a range contains an item, or with none whether it is empty.
    fn range_test(&mut self, range: &Place, item: Option<Place>) -> Flow<Value> {
        let adapter = range.ty().adapter();
        let is_inclusive =
            matches!(adapter, Some(Adapter::RangeInclusive | Adapter::RangeToInclusive));
        let bound = |name| range.ty().field_number(0, name).map(|number| range.field(0, number));
        let (start, end) = (bound("start"), bound("end"));
        let mut holds = match adapter {
            Some(Adapter::RangeInclusive) => range.term.field(0, 2).not(),
            _ => Term::bool(true),
        };
        let below = if is_inclusive { "<=" } else { "<" };
        for (a, operator, b) in
            [(&start, "<=", &item), (if item.is_some() { &item } else { &start }, below, &end)]
        {
            if let (Some(a), Some(b)) = (a, b) {
                holds = holds.binary("&&", &self.compare(operator, a, b)?.term);
            }
        }
        Ok(self.temporary(if item.is_some() { holds } else { holds.not() }))
    }

    fn adapt(&mut self, name: &str, inner: Value, mut arguments: Vec<Value>) -> Flow<Value> {
        if is_among(name, "zip chain") {
            arguments[0] = self.iterator_over(arguments[0].clone())?;
        }
        if is_among(name, "step_by skip take") {
            arguments[0] = self.pin(arguments[0].clone());
        }
        if name == "step_by" && arguments[0].known.is_none_or(|step| step == 0) {
            self.check(&STEP, &[&arguments[0].term]);
        }
        let (inner, zero, no) = (&inner.term, &Term::usize(0), &Term::bool(false));
        let argument = |k: usize| &arguments[k].term;
        let adapted = match name {
            "skip" if can_jump(&inner.ty) => {
                let rest = self.changeable(inner.clone());
                self.advance(&rest, argument(0), End::Front, None)?;
                rest.term
            }
            "skip" => adapted(Adapter::StepBy, &[inner, &Term::usize(1), argument(0)]),
            "step_by" => adapted(Adapter::StepBy, &[inner, argument(0), zero]),
            "rev" => adapted(Adapter::Rev, &[inner]),
            "take" => adapted(Adapter::Take, &[inner, argument(0)]),
            "zip" => adapted(Adapter::Zip, &[inner, argument(0)]),
            "chain" => adapted(Adapter::Chain, &[inner, argument(0), no]),
            "copied" => adapted(Adapter::Copied, &[inner]),
            "cloned" => adapted(Adapter::Cloned, &[inner]),
            "enumerate" => adapted(Adapter::Enumerate, &[inner, zero]),
            "map" => adapted(Adapter::Map, &[inner, argument(0)]),
            "inspect" => adapted(Adapter::Inspect, &[inner, argument(0)]),
            "cycle" => adapted(Adapter::Cycle, &[inner, inner]),
            "peekable" => {
                let held =
                    self.item_type(&Value::from(inner.clone()).into())?.optional().optional();
                adapted(Adapter::Peekable, &[inner, &Term::build(held, 0, Vec::new())])
            }
            "filter" => adapted(Adapter::Filter, &[inner, argument(0)]),
            "filter_map" => adapted(Adapter::FilterMap, &[inner, argument(0)]),
            "take_while" => adapted(Adapter::TakeWhile, &[inner, argument(0)]),
            "skip_while" => adapted(Adapter::SkipWhile, &[inner, argument(0), no]),
            "map_while" => adapted(Adapter::MapWhile, &[inner, argument(0)]),
            "scan" => adapted(Adapter::Scan, &[inner, argument(1), argument(0)]),
            "flat_map" => {
                adapted(Adapter::Flatten, &[&adapted(Adapter::Map, &[inner, argument(0)])])
            }
            _ => adapted(Adapter::Flatten, &[inner]),
        };
        Ok(self.temporary(adapted))
    }
}
