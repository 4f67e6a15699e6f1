//! Blocks, branches and jumps.

use super::body::{Body, Flow, Stop, Storage, Value};
use super::places::Place;
use crate::lang::syntax::{Arm, Label, Node, Pattern};
use crate::lang::typed::{Block, Statement, Term, TermNode};
use crate::lang::types::Type;

/// For the estimate of cost, a loop is assumed to run this many times.
const LOOP_COST_FACTOR: u32 = 8;

/// An index into [`Body::joins`], which is also the label of its block.
pub(super) type JoinId = usize;

/// A point where several paths meet, each with a value, such as the end of an `if` or of a loop.
pub(super) struct Join {
    /// Unless it is given, the first path to arrive decides it.
    ty: Option<Type>,
    /// The variable that holds the value, unless that is `()`.
    variable: Option<usize>,
    is_reached: bool,
    known: Option<i128>,
}

/// Whether a path got to its end, and with what.
fn unless_diverged<T>(outcome: Flow<T>) -> Flow<Option<T>> {
    match outcome {
        Err(Stop::Diverged) => Ok(None),
        other => other.map(Some),
    }
}

impl Body<'_> {
    /// Gives the statements that `inside` emits, and leaves them out of the current block.
    pub fn nested<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> (Block, T) {
        let outer = std::mem::take(&mut self.statements);
        let outcome = inside(self);
        (std::mem::replace(&mut self.statements, outer), outcome)
    }

    fn start_join(&mut self, ty: Option<Type>) -> JoinId {
        self.joins.push(Join { ty, variable: None, is_reached: false, known: None });
        self.joins.len() - 1
    }

    /// Emits the assignment of one path's value to a join.
    fn arrive(&mut self, id: JoinId, value: Value) -> Flow<()> {
        let join = &mut self.joins[id];
        join.known = value.known.filter(|_| !join.is_reached || join.known == value.known);
        join.is_reached = true;
        let ty = join.ty.get_or_insert_with(|| value.ty().clone());
        // References to arrays of different lengths meet as slices.
        if let Type::Reference(target) = &*ty
            && let Type::Array(item, _) = &**target
            && value.ty().target() != &**target
        {
            *ty = Type::Slice(item.clone()).reference();
        }
        let ty = ty.clone();
        if ty == Type::UNIT {
            return Ok(());
        }
        let value = self.coerce(value, &ty)?;
        let variable = self.joins[id].variable.unwrap_or_else(|| {
            self.variable("", ty.clone());
            self.variables.len() - 1
        });
        self.joins[id].variable = Some(variable);
        self.variables[variable].ty = ty;
        self.emit(Statement::Set(variable, value.term));
        Ok(())
    }

    fn finish_join(&mut self, id: JoinId) -> Flow<Value> {
        match self.joins[id] {
            Join { is_reached: false, .. } => Err(Stop::Diverged),
            Join { variable: None, .. } => Ok(Value::unit()),
            Join { variable: Some(variable), known, .. } => {
                let ty = self.variables[variable].ty.clone();
                let term = Term::new(ty, TermNode::Variable(variable));
                Ok(Value { term, known, storage: Storage::Own })
            }
        }
    }

    /// Emits a block that may be left early, and gives its value.
    pub fn joined(&mut self, inside: impl FnOnce(&mut Self, JoinId) -> Flow<Value>) -> Flow<Value> {
        self.joined_as(None, inside)
    }

    /// The same, where the value's type may be known.
    pub fn joined_as(
        &mut self,
        ty: Option<Type>,
        inside: impl FnOnce(&mut Self, JoinId) -> Flow<Value>,
    ) -> Flow<Value> {
        let (id, start) = (self.start_join(ty.clone()), self.statements.len());
        let last = unless_diverged(inside(self, id))?;
        if !self.joins[id].is_reached {
            return self.coerce_if_known(last.ok_or(Stop::Diverged)?, ty.as_ref());
        }
        last.map(|value| self.arrive(id, value)).transpose()?;
        let block = self.statements.split_off(start);
        self.emit(Statement::Labelled(id, block));
        self.finish_join(id)
    }

    pub fn leave<T>(&mut self, id: JoinId, value: Value) -> Flow<T> {
        self.arrive(id, value)?;
        self.emit(Statement::Leave(id));
        Err(Stop::Diverged)
    }

    /// Emits an `if` with no `else` and no value.
    pub fn when(&mut self, test: Term, then: impl FnOnce(&mut Self) -> Flow<()>) -> Flow<()> {
        let (block, outcome) = self.nested(then);
        unless_diverged(outcome)?;
        self.emit(Statement::If(test, block, Vec::new()));
        Ok(())
    }

    pub fn leave_if(&mut self, test: Term, id: JoinId, value: Value) -> Flow<()> {
        self.when(test, |this| this.leave(id, value))
    }

    /// Emits an `if` and its `else`. `side` lowers each, and is told whether the test held.
    pub fn branch(
        &mut self,
        test: Value,
        mut side: impl FnMut(&mut Self, bool) -> Flow<Value>,
    ) -> Flow<Value> {
        if let Some(known) = test.known {
            return side(self, known != 0);
        }
        let id = self.start_join(None);
        let mut lower = |holds| {
            let (block, outcome) =
                self.nested(|this| side(this, holds).and_then(|value| this.arrive(id, value)));
            unless_diverged(outcome).map(|_| block)
        };
        let (then, otherwise) = (lower(true)?, lower(false)?);
        self.emit(Statement::If(test.term, then, otherwise));
        self.finish_join(id)
    }

    /// Emits a loop that only a jump to an outer block ends.
    pub fn forever<T>(&mut self, turn: impl FnOnce(&mut Self) -> Flow<()>) -> Flow<T> {
        let before = std::mem::take(&mut self.weight.cost);
        let (block, outcome) = self.nested(turn);
        unless_diverged(outcome)?;
        self.weight.cost = self.weight.cost.saturating_mul(LOOP_COST_FACTOR).saturating_add(before);
        self.emit(Statement::Loop(block));
        Err(Stop::Diverged)
    }

    /// Emits a loop, and gives the value that it is left with.
    pub fn repeat(&mut self, turn: impl FnOnce(&mut Self, JoinId) -> Flow<()>) -> Flow<Value> {
        self.joined(|this, end| this.forever(|this| turn(this, end)))
    }

    /// Emits a loop over the numbers below `count`.
    pub fn count_up_to(
        &mut self,
        count: &Term,
        turn: impl FnOnce(&mut Self, Term) -> Flow<()>,
    ) -> Flow<()> {
        let counter = self.changeable(Term::usize(0)).term;
        let counted = self.repeat(|this, end| {
            this.leave_if(counter.compare(">=", count), end, Value::unit())?;
            turn(this, counter.clone())?;
            this.assign(&counter, &counter.binary("+", &Term::usize(1)));
            Ok(())
        });
        counted.map(drop)
    }

    pub fn block(
        &mut self,
        label: Option<Label>,
        statements: &[Node],
        tail: Option<&Node>,
    ) -> Flow<Value> {
        let inside = |this: &mut Self| {
            statements.iter().try_for_each(|statement| this.value(statement).map(drop))?;
            tail.map_or_else(|| Ok(Value::unit()), |tail| this.value(tail))
        };
        let Some(label) = label else { return inside(self) };
        self.joined(|this, end| {
            this.frame.labels.insert(label, (end, None));
            inside(this)
        })
    }

    /// Lowers the body of a loop, which `break` leaves for `end`.
    fn turn(&mut self, label: Label, end: JoinId, body: &Node) -> Flow<()> {
        let turn = self.joined(|this, next| {
            this.frame.labels.insert(label, (end, Some(next)));
            this.value(body)
        });
        turn.map(drop)
    }

    pub fn endless_loop(&mut self, label: Label, body: &Node) -> Flow<Value> {
        self.repeat(|this, end| this.turn(label, end, body))
    }

    pub fn for_loop(
        &mut self,
        label: Label,
        pattern: &Pattern,
        items: &Node,
        body: &Node,
    ) -> Flow<Value> {
        let iterator = self.value(items).and_then(|items| self.iterator_over(items))?;
        self.joined(|this, end| {
            this.for_each(iterator.into(), &mut |this, item| {
                this.bind_value(pattern, item)?;
                this.turn(label, end, body)
            })?;
            Ok(Value::unit())
        })
    }

    pub fn break_out(&mut self, label: Label, value: &Node) -> Flow<Value> {
        let value = self.value(value)?;
        self.leave(self.frame.labels[&label].0, value)
    }

    pub fn continue_loop(&mut self, label: Label) -> Flow<Value> {
        let next = self.frame.labels[&label].1.expect("rustc lets only a loop continue");
        self.leave(next, Value::unit())
    }

    pub fn return_from(&mut self, value: &Node) -> Flow<Value> {
        let value = self.value(value)?;
        self.leave(self.frame.exit, value)
    }

    pub fn if_else(&mut self, condition: &Node, then: &Node, otherwise: &Node) -> Flow<Value> {
        let condition = self.value(condition)?;
        self.branch(condition, |this, holds| this.value(if holds { then } else { otherwise }))
    }

    pub fn match_arms(&mut self, subject: &Node, arms: &[Arm]) -> Flow<Value> {
        let subject = self.place(subject)?;
        // rustc has shown that this arm takes all that is left.
        let last = arms.iter().rposition(|arm| arm.guard.is_none());
        self.joined(|this, end| {
            for (k, arm) in arms.iter().enumerate() {
                let test = match Some(k) == last {
                    true => Value::bool(true),
                    false => this.test(&arm.pattern, &subject)?,
                };
                this.only_if(test, |this| this.arm(arm, &subject, end))?;
            }
            Err(Stop::Diverged)
        })
    }

    fn arm(&mut self, arm: &Arm, subject: &Place, end: JoinId) -> Flow<()> {
        self.bind(&arm.pattern, subject)?;
        let guard = arm.guard.as_ref().map_or(Ok(Value::bool(true)), |guard| self.value(guard))?;
        self.only_if(guard, |this| this.value(&arm.body).and_then(|value| this.leave(end, value)))
    }

    /// Like [`when`](Self::when), for a test that may be known.
    pub fn only_if(&mut self, test: Value, then: impl FnOnce(&mut Self) -> Flow<()>) -> Flow<()> {
        match test.known {
            Some(0) => Ok(()),
            Some(_) => then(self),
            None => self.when(test.term, then),
        }
    }
}
