//! Arithmetic operators. `comparisons` has the others.

use super::body::{Body, Flow, Value};
use super::folding;
use super::places::Place;
use crate::dtype::{DType, Kind};
use crate::lang::built_in::{BY_ZERO, Check, Level, QUOTIENT};
use crate::lang::catalogue::DeviceFunction;
use crate::lang::definition::Fact;
use crate::lang::syntax::{FactId, Node};
use crate::lang::typed::{Term, TermNode};
use crate::lang::types::Type;

const DIVISION_COST: u32 = 8;

/// An integer operator's check for overflow.
fn overflow_check(operator: &str) -> Option<Check> {
    let too_far = "Size($1) >= 8 * sizeof($T)";
    let (when, message) = match operator {
        "+" => ("add_overflows($0, $1)", "attempt to add with overflow"),
        "-" => ("sub_overflows($0, $1)", "attempt to subtract with overflow"),
        "*" => ("mul_overflows($0, $1)", "attempt to multiply with overflow"),
        "<<" => (too_far, "attempt to shift left with overflow"),
        ">>" => (too_far, "attempt to shift right with overflow"),
        _ => return None,
    };
    Some(Check::new(Level::Overflow, when, message))
}

impl Body<'_> {
    /// The device function that an operator resolves to, if any.
    fn operator(&self, fact: FactId) -> Option<&'static DeviceFunction> {
        let Fact::Operator(function) = self.frame.instance.definition.facts[fact] else {
            unreachable!("the macro made this fact an operator")
        };
        self.unit.catalogue.function(function)
    }

    pub fn unary_of(&mut self, operator: &str, fact: FactId, operand: &Node) -> Flow<Value> {
        let value = self.value(operand)?;
        match self.operator(fact) {
            Some(function) => self.invoke(function, vec![value]),
            None => self.unary(operator, value),
        }
    }

    pub fn unary(&mut self, operator: &str, value: Value) -> Flow<Value> {
        let value = self.unreferenced(value);
        let Some(dtype) = value.ty().number() else {
            return self.refuse(format!(
                "the `{operator}` of `{}` needs `#[device]` on its impl",
                value.ty()
            ));
        };
        if let Some(known) = value.known.and_then(|known| folding::unary(operator, known, dtype)) {
            return Ok(Value::integer(known, dtype));
        }
        let template = match (operator, dtype.is_integer()) {
            ("-", true) => return self.binary("-", Value::integer(0, dtype), value),
            ("-", false) => "-$0",
            (_, true) => "~$0",
            (_, false) => "!$0",
        };
        Ok(self.temporary(Term::built_in(value.ty().clone(), template, &[&value.term])))
    }

    pub fn binary_of(
        &mut self,
        operator: &'static str,
        fact: FactId,
        left: &Node,
        right: &Node,
    ) -> Flow<Value> {
        let function = self.operator(fact);
        if matches!(operator, "==" | "!=" | "<" | "<=" | ">" | ">=") {
            return self.comparison_of(operator, function, left, right);
        }
        let (left, right) = (self.value(left)?, self.value(right)?);
        match function {
            Some(function) => self.invoke(function, vec![left, right]),
            None => self.binary(operator, left, right),
        }
    }

    fn comparison_of(
        &mut self,
        operator: &'static str,
        function: Option<&'static DeviceFunction>,
        left: &Node,
        right: &Node,
    ) -> Flow<Value> {
        if let Some(function) = function {
            let mut side = |node| self.place(node).map(|place| self.borrow(&place, false));
            let arguments = vec![side(left)?, side(right)?];
            return self.invoke(function, arguments);
        }
        let mut side = |node| {
            let place = self.place(node)?.target();
            // A number is read at once, and anything else is borrowed.
            Ok(match place.ty().number() {
                Some(_) => self.load(place).into(),
                None => Place::from(self.borrow(&place, false)).target(),
            })
        };
        let (left, right) = (side(left)?, side(right)?);
        let test = self.compare(operator, &left, &right)?;
        Ok(if test.known.is_some() { test } else { self.temporary(test.term) })
    }

    /// An arithmetic operator on numbers.
    pub fn binary(&mut self, operator: &'static str, left: Value, right: Value) -> Flow<Value> {
        let (left, right) = (self.unreferenced(left), self.unreferenced(right));
        let (dtype, other) = match (left.ty().number(), right.ty().number()) {
            (Some(a), Some(b)) if operator != "%" || a.kind() != Kind::Complex && a == b => (a, b),
            _ => {
                let (a, b) = (left.ty(), right.ty());
                return self.refuse(format!(
                    "`{a} {operator} {b}` is not available; an impl of your own needs `#[device]`"
                ));
            }
        };
        if let Some(known) =
            left.known.zip(right.known).and_then(|(a, b)| folding::binary(operator, a, b, dtype))
        {
            return Ok(Value::integer(known, dtype));
        }
        let operands = [&left.term, &right.term];
        if matches!(operator, "/" | "%") {
            self.add_cost(DIVISION_COST);
            if dtype.is_integer() && right.known.is_none_or(|divisor| divisor == 0 || divisor == -1)
            {
                self.check(&BY_ZERO, &operands);
                if dtype.kind() == Kind::Signed {
                    self.check(&QUOTIENT, &operands);
                }
            }
        }
        if let Some(check) = overflow_check(operator).filter(|_| dtype.is_integer()) {
            self.check(&check, &operands);
        }
        let result = Type::Element(if other.kind() == Kind::Complex { other } else { dtype });
        let is_fast = self.is_fast() && (dtype, other) == (DType::Float32, DType::Float32);
        Ok(self.temporary(match operator {
            "/" if is_fast => Term::built_in(result, "__fdividef($A)", &operands),
            _ => Term::new(result, TermNode::Binary(operator, left.term, right.term)),
        }))
    }

    pub fn compound(
        &mut self,
        operator: &'static str,
        [fact, are_primitive]: [FactId; 2],
        target: &Node,
        value: &Node,
    ) -> Flow<Value> {
        let function = self.operator(fact);
        // Rust evaluates the right side first only if both are primitive.
        let (place, value) = if self.fact_value(are_primitive, None)?.known == Some(1) {
            self.value(value).and_then(|value| Ok((self.place_for(target, true)?, value)))?
        } else {
            let place = self.place_for(target, true)?;
            let (reference, value) = (self.borrow(&place, true), self.value(value)?);
            if let Some(function) = function {
                return self.invoke(function, vec![reference, value]);
            }
            (Place::from(reference).target(), value)
        };
        let old = self.load(place.clone());
        let new = self.binary(operator, old, value)?;
        self.store(&place, new).map(|()| Value::unit())
    }
}
