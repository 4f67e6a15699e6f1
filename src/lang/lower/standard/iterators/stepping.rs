//! Taking items from an iterator.
//!
//! No `Option` is built for an item: the code jumps out when there is none. A loop that uses up an iterator
//! of known length counts its turns and tests nothing else, so the compiler can unroll it.

use crate::lang::lower::body::{Body, Flow, Value};
use crate::lang::lower::control::JoinId;
use crate::lang::lower::places::Place;
use crate::lang::typed::{Statement, Term};
use crate::lang::types::Adapter::{self, *};
use crate::lang::types::Type;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum End {
    Front,
    Back,
}

impl End {
    fn other(self) -> Self {
        if self == Self::Front { Self::Back } else { Self::Front }
    }
}

/// Where to jump if there is no item. It is `None` in a counted loop, which knows that there is one, and
/// does not care what state the last item leaves.
type Exit = Option<JoinId>;

/// What is done with each item.
type Visit<'v, 'a> = &'v mut dyn FnMut(&mut Body<'a>, Value) -> Flow<()>;

/// The iterators that this one draws from.
fn sources(ty: &Type) -> Vec<Type> {
    let count = match ty.adapter() {
        Some(Zip | Chain) => 2,
        None | Some(Range | RangeInclusive | RangeFrom | Repeat) => 0,
        Some(_) => 1,
    };
    ty.fields(0).into_iter().take(count).collect()
}

/// Whether an iterator can drop any number of items at once, and nothing else would notice.
pub(super) fn can_jump(ty: &Type) -> bool {
    let is_direct = matches!(
        ty.adapter(),
        Some(
            Range
                | RangeInclusive
                | RangeFrom
                | Items
                | Chunks
                | Windows
                | Copied
                | Rev
                | Enumerate
                | Zip
        )
    );
    is_direct && sources(ty).iter().all(can_jump)
}

/// Whether a loop can count an iterator's items before it starts.
fn is_countable(ty: &Type) -> bool {
    let keeps_count = matches!(
        ty.adapter(),
        Some(Range | RangeInclusive | RangeFrom | Repeat | Items | Chunks | Windows)
            | Some(Copied | Cloned | Rev | Enumerate | Zip | Map | Take | StepBy)
    );
    // A range of all 2^64 numbers counts as one short, which only a long step could reach.
    let is_short =
        |own: &Type| own.adapter() == Some(RangeInclusive) && own.fields(0)[0].size() == 8;
    // The items that a step drops after the last one may have side effects.
    let can_step = |own: &Type| ty.adapter() != Some(StepBy) || can_jump(own) && !is_short(own);
    keeps_count && sources(ty).iter().all(|own| is_countable(own) && can_step(own))
}

/// Whether an adapter works on one item at a time, which it may change, drop, or stop at.
fn is_stage(adapter: Adapter) -> bool {
    matches!(
        adapter,
        Copied
            | Cloned
            | Enumerate
            | Map
            | Inspect
            | Filter
            | FilterMap
            | TakeWhile
            | SkipWhile
            | MapWhile
            | Scan
    )
}

fn part(iterator: &Place, number: usize) -> Term {
    iterator.term.field(0, number)
}

fn source(iterator: &Place, number: usize) -> Place {
    iterator.field(0, number).target()
}

fn one() -> Term {
    Term::usize(1)
}

fn saturating_sub(a: &Term, b: &Term) -> Term {
    a.binary("-", &a.min(b))
}

impl<'a> Body<'a> {
    /// Adds a count to an integer, or at the back subtracts it.
    fn shift(&mut self, place: &Term, count: &Term, end: End) {
        let operator = if end == End::Front { "+" } else { "-" };
        self.assign(place, &place.binary(operator, &count.cast(&place.ty)));
    }

    /// The number of items that are left, or `usize::MAX` if there are more.
    pub(super) fn remaining(&mut self, iterator: &Place) -> Flow<Term> {
        let part = |number| part(iterator, number);
        let computed = |template, parts: &[&Term]| Term::built_in(Type::USIZE, template, parts);
        let len = match iterator.ty().adapter() {
            Some(Range) => {
                computed("$0 < $1 ? bits(wrapping_sub($1, $0)) : 0", &[&part(0), &part(1)])
            }
            Some(RangeInclusive) => computed(
                "$2 || $0 > $1 ? 0 : saturating_add<Size>(bits(wrapping_sub($1, $0)), 1)",
                &[&part(0), &part(1), &part(2)],
            ),
            Some(RangeFrom | Repeat) => Term::usize(usize::MAX),
            Some(Items | Chunks | Windows | Copied | Cloned | Rev | Enumerate | Map | Inspect) => {
                return self.remaining(&source(iterator, 0));
            }
            Some(Zip) => {
                self.remaining(&source(iterator, 0))?.min(&self.remaining(&source(iterator, 1))?)
            }
            Some(Take) => self.remaining(&source(iterator, 0))?.min(&part(1)),
            Some(StepBy) => {
                let kept = saturating_sub(&self.remaining(&source(iterator, 0))?, &part(2));
                computed("count_steps($A)", &[&kept, &part(1)])
            }
            _ => {
                return self
                    .refuse(format!("the device cannot count the items of `{}`", iterator.ty()));
            }
        };
        Ok(self.temporary(len).term)
    }

    /// Drops up to `count` items. An iterator may go on after its `None`, so if it gives one, this jumps to `exit`.
    pub(super) fn advance(
        &mut self,
        iterator: &Place,
        count: &Term,
        end: End,
        exit: Exit,
    ) -> Flow<()> {
        if can_jump(iterator.ty()) {
            return self.jump(iterator, count, end, true);
        }
        let count = self.temporary(count.clone()).term;
        self.count_up_to(&count, |this, _| this.next(iterator, end, exit).map(drop))
    }

    /// Drops items at once. Unless `is_checked`, the state is nonsense if there were too few.
    fn jump(&mut self, iterator: &Place, count: &Term, end: End, is_checked: bool) -> Flow<()> {
        let inner = || source(iterator, 0);
        match iterator.ty().adapter() {
            Some(Range | RangeInclusive | RangeFrom) => {
                let mut count = count.clone();
                if is_checked {
                    let len = self.remaining(iterator)?;
                    if iterator.ty().adapter() == Some(RangeInclusive) {
                        self.assign(&part(iterator, 2), &count.compare(">=", &len));
                    }
                    count = count.min(&len);
                }
                self.shift(&part(iterator, usize::from(end == End::Back)), &count, end);
                Ok(())
            }
            Some(Rev) => self.jump(&inner(), count, end.other(), is_checked),
            Some(Zip) => {
                if end == End::Back {
                    self.trim_zip(iterator)?;
                }
                (0..2).try_for_each(|k| self.jump(&source(iterator, k), count, end, is_checked))
            }
            adapter => {
                if adapter == Some(Enumerate) && end == End::Front {
                    self.shift(&part(iterator, 1), count, end);
                }
                self.jump(&inner(), count, end, is_checked)
            }
        }
    }

    /// Cuts both sides of a `Zip` to one length.
    fn trim_zip(&mut self, iterator: &Place) -> Flow<()> {
        let len = self.remaining(iterator)?;
        (0..2).try_for_each(|k| self.trim(&source(iterator, k), &len))
    }

    /// Drops items from the back until at most `len` are left.
    fn trim(&mut self, iterator: &Place, len: &Term) -> Flow<()> {
        let surplus = saturating_sub(&self.remaining(iterator)?, len);
        let surplus = self.temporary(surplus).term;
        self.advance(iterator, &surplus, End::Back, None)
    }

    fn exit_if(&mut self, is_spent: Term, exit: Exit) -> Flow<()> {
        exit.map_or(Ok(()), |exit| self.leave_if(is_spent, exit, Value::unit()))
    }

    /// Takes one item.
    pub(super) fn next(&mut self, iterator: &Place, end: End, exit: Exit) -> Flow<Value> {
        let Some(adapter) = iterator.ty().adapter() else {
            let (name, this) =
                (if end == End::Front { "next" } else { "next_back" }, self.borrow(iterator, true));
            let item = self.call_implementation(name, vec![this], None)?.term;
            self.exit_if(item.is(0), exit)?;
            return Ok(self.temporary(item.field(1, 0)));
        };
        let (part, inner) = (|number| part(iterator, number), || source(iterator, 0));
        match adapter {
            Range | RangeInclusive | RangeFrom => self.next_number(iterator, end, exit),
            Repeat => self.clone_of(iterator.field(0, 0)),
            Items => {
                let index = self.next(&inner(), end, exit)?.term;
                Ok(self.borrow(&source(iterator, 1).item(&index), false))
            }
            Chunks | Windows => {
                let start = self.next(&inner(), end, exit)?.term.binary("*", &part(3));
                let len = if adapter == Windows { part(2) } else { part(2).min(&part(1).len().binary("-", &start)) };
                Ok(self.temporary(Term::built_in(part(1).ty, "{$0.data + $1, $2}", &[&part(1), &start, &len])))
            }
            Rev => self.next(&inner(), end.other(), exit),
            Take => {
                self.exit_if(part(1).compare("==", &Term::usize(0)), exit)?;
                if end == End::Back {
                    self.trim(&inner(), &part(1))?;
                }
                self.shift(&part(1), &one(), End::Back);
                self.next(&inner(), end, exit)
            }
            Zip => {
                if end == End::Back {
                    self.trim_zip(iterator)?;
                }
                let pair = vec![self.next(&inner(), end, exit)?, self.next(&source(iterator, 1), end, exit)?];
                Ok(self.tuple(pair))
            }
            StepBy => self.next_step(iterator, end, exit),
            Chain => self.joined(|this, found| {
                let first = usize::from(end == End::Back);
                this.joined(|this, spent| {
                    this.leave_if(part(2).binary("&&", &Term::bool(end == End::Front)), spent, Value::unit())?;
                    let item = this.next(&source(iterator, first), end, Some(spent))?;
                    this.leave(found, item)
                })?;
                if end == End::Front {
                    this.assign(&part(2), &Term::bool(true));
                }
                this.next(&source(iterator, 1 - first), end, exit)
            }),
            Cycle => self.joined(|this, found| {
                this.joined(|this, spent| {
                    let item = this.next(&inner(), end, Some(spent))?;
                    this.leave(found, item)
                })?;
                this.assign(&part(0), &part(1));
                this.next(&inner(), end, exit)
            }),
            Peekable => {
                let peeked = self.peek(iterator)?;
                let item = self.load(peeked).term;
                self.assign(&part(1), &Term::build(part(1).ty, 0, Vec::new()));
                self.exit_if(item.is(0), exit)?;
                Ok(self.temporary(item.field(1, 0)))
            }
            Filter | FilterMap | SkipWhile => self.repeat(|this, found| {
                let tried = this.joined(|this, dropped| {
                    let item = this.next(&inner(), end, exit)?;
                    let item = this.stage(iterator, item, end, Some(dropped), exit)?;
                    this.leave(found, item)
                });
                tried.map(drop)
            }),
            _ if is_stage(adapter) => {
                let item = self.next(&inner(), end, exit)?;
                self.stage(iterator, item, end, None, exit)
            }
            _ => self.refuse("`flatten` and `flat_map` must lead straight to a loop, or to a method such as `sum`"),
        }
    }

    /// The place where a `Peekable` has the `Option` of its next item, which is fetched if need be.
    pub(super) fn peek(&mut self, iterator: &Place) -> Flow<Place> {
        let held = iterator.field(0, 1);
        self.when(held.term.is(0), |this| {
            let fetched = this.optional_next(&source(iterator, 0), End::Front, None)?;
            this.some(fetched).map(|some| this.assign(&held.term, &some.term))
        })?;
        Ok(held.field(1, 0))
    }

    /// The type of an iterator's items, from code that is lowered and thrown away.
    pub(super) fn item_type(&mut self, iterator: &Place) -> Flow<Type> {
        let (mut ty, weight) = (Type::UNIT, self.weight);
        let mut note = |_: &mut Self, item: Value| {
            ty = item.ty().clone();
            Ok(())
        };
        self.nested(|this| this.for_each(iterator.clone(), &mut note)).1?;
        self.weight = weight;
        Ok(ty)
    }

    fn next_number(&mut self, range: &Place, end: End, exit: Exit) -> Flow<Value> {
        let start = part(range, 0);
        if !start.ty.number().is_some_and(|dtype| dtype.is_integer()) {
            return self.refuse(format!("a loop cannot run over a range of `{}`", start.ty));
        }
        let moved = part(range, usize::from(end == End::Back));
        if range.ty().adapter() == Some(Range) {
            let has_items = start.compare("<", &part(range, 1));
            match exit {
                Some(_) => self.exit_if(has_items.not(), exit)?,
                // This lets the compiler drop the checks of indices.
                None => self.emit(Statement::Run(Term::built_in(
                    Type::UNIT,
                    "assume($0)",
                    &[&has_items],
                ))),
            }
            // C's own arithmetic tells the compiler that this cannot overflow.
            let step = |template| Term::built_in(moved.ty.clone(), template, &[&moved]);
            let item =
                self.temporary(if end == End::Front { moved.clone() } else { step("$0 - 1") });
            self.assign(
                &moved,
                &if end == End::Front { step("$0 + 1") } else { item.term.clone() },
            );
            return Ok(item);
        }
        if range.ty().adapter() == Some(RangeInclusive) && exit.is_some() {
            let (last, is_spent) = (part(range, 1), part(range, 2));
            self.exit_if(is_spent.binary("||", &start.compare(">", &last)), exit)?;
            self.assign(&is_spent, &start.compare("==", &last));
        }
        let item = self.temporary(moved.clone());
        self.shift(&moved, &one(), end);
        Ok(item)
    }

    fn next_step(&mut self, iterator: &Place, end: End, exit: Exit) -> Flow<Value> {
        let (inner, step, pending) = (source(iterator, 0), part(iterator, 1), part(iterator, 2));
        if end == End::Back {
            let kept = saturating_sub(&self.remaining(&inner)?, &pending);
            let kept = self.temporary(kept).term;
            self.exit_if(kept.compare("==", &Term::usize(0)), exit)?;
            let surplus = self.temporary(kept.binary("-", &one()).binary("%", &step)).term;
            self.advance(&inner, &surplus, end, None)?;
            return self.next(&inner, end, exit);
        }
        let between = step.binary("-", &one());
        if can_jump(&part(iterator, 0).ty) {
            let item = self.next(&inner, end, exit)?;
            return self.jump(&inner, &between, end, exit.is_some()).map(|()| item);
        }
        let dropped = self.temporary(pending.clone()).term;
        self.assign(&pending, &between);
        self.advance(&inner, &dropped, end, exit)?;
        self.next(&inner, end, exit)
    }

    /// What an adapter makes of one item of its source. It may jump to `dropped`, or to `exit`.
    fn stage(
        &mut self,
        iterator: &Place,
        item: Value,
        end: End,
        dropped: Exit,
        exit: Exit,
    ) -> Flow<Value> {
        let adapter = iterator.ty().adapter().expect("a stage is an adapter");
        let function = || iterator.field(0, 1);
        let holds = |this: &mut Self| {
            let reference = this.borrow(&item.clone().into(), false);
            this.apply(&function(), vec![reference])
        };
        match adapter {
            Copied | Cloned => {
                let place = Place::from(item).dereferenced().expect("the items are references");
                if adapter == Cloned { self.clone_of(place) } else { Ok(self.load(place)) }
            }
            Enumerate => {
                let mut index = self.temporary(part(iterator, 1));
                match end {
                    End::Front => self.shift(&part(iterator, 1), &one(), end),
                    End::Back => index = index.term.binary("+", &self.remaining(iterator)?).into(),
                }
                Ok(self.tuple(vec![index, item]))
            }
            Map => self.apply(&function(), vec![item]),
            Inspect => holds(self).map(|_| item),
            Filter | TakeWhile => {
                let fails = holds(self)?.term.not();
                self.exit_if(fails, if adapter == Filter { dropped } else { exit }).map(|()| item)
            }
            SkipWhile => {
                self.when(part(iterator, 2).not(), |this| {
                    holds(this).and_then(|is_skipped| this.exit_if(is_skipped.term, dropped))
                })?;
                self.assign(&part(iterator, 2), &Term::bool(true));
                Ok(item)
            }
            _ => {
                let running = (adapter == Scan).then(|| self.borrow(&iterator.field(0, 2), true));
                let answer =
                    self.apply(&function(), running.into_iter().chain([item]).collect())?.term;
                self.exit_if(answer.is(0), if adapter == FilterMap { dropped } else { exit })?;
                Ok(self.temporary(answer.field(1, 0)))
            }
        }
    }

    /// Emits a loop over an iterator's items. The iterator is used up unless it is behind a reference.
    pub fn for_each(&mut self, iterator: Place, visit: Visit<'_, 'a>) -> Flow<()> {
        let iterator =
            if iterator.is_immutable { self.changeable(iterator.term) } else { iterator };
        let finished = self.joined(|this, end| {
            this.each(&iterator, end, visit)?;
            Ok(Value::unit())
        });
        finished.map(drop)
    }

    fn each(&mut self, iterator: &Place, end: JoinId, visit: Visit<'_, 'a>) -> Flow<()> {
        match iterator.ty().adapter() {
            Some(Flatten) => self.each(&iterator.field(0, 0), end, &mut |this, items| {
                let inner = this.iterator_over(items)?;
                this.for_each(inner.into(), visit)
            }),
            Some(adapter) if is_stage(adapter) => {
                self.each(&iterator.field(0, 0), end, &mut |this, item| {
                    let visited = this.joined(|this, dropped| {
                        let item =
                            this.stage(iterator, item, End::Front, Some(dropped), Some(end))?;
                        visit(this, item).map(|()| Value::unit())
                    });
                    visited.map(drop)
                })
            }
            // It counts at the end of a turn, as in C, so that only one number is live within the turn.
            Some(Range) if part(iterator, 0).ty.number().is_some() => self.forever(|this| {
                let counter = part(iterator, 0);
                this.exit_if(counter.compare(">=", &part(iterator, 1)), Some(end))?;
                let item = this.temporary(counter.clone());
                visit(this, item)?;
                this.assign(&counter, &Term::built_in(counter.ty.clone(), "$0 + 1", &[&counter]));
                Ok(())
            }),
            Some(_) if is_countable(iterator.ty()) => {
                let count = self.remaining(iterator)?;
                self.count_up_to(&count, |this, _| {
                    let item = this.next(iterator, End::Front, None)?;
                    visit(this, item)
                })
            }
            _ => self.forever(|this| {
                let item = this.next(&iterator.clone().target(), End::Front, Some(end))?;
                visit(this, item)
            }),
        }
    }
}
