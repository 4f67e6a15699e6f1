//! Nodes that compute each element from the same element of their inputs.

use std::sync::Arc;

use smallvec::smallvec;

use super::creation::fill;
use super::{Inputs, Node, NodeKind, NodeRef};
use crate::dtype::{DType, Kind, Value};
use crate::error::{Result, bail};
use crate::ir::{Function, Helper, Op, Step};
use crate::layout::{Layout, broadcast_shapes};

/// An operand: an array of a fixed type, or a number that takes on the type of the operation.
#[derive(Clone)]
pub(crate) enum Term {
    Node(NodeRef),
    Weak(Value),
}

impl Term {
    #[inline]
    pub fn into_node(self, dtype: DType) -> Result<NodeRef> {
        match self {
            Self::Node(node) => Ok(cast(node, dtype)),
            Self::Weak(value) => Ok(fill(value.to_scalar(dtype)?, &[])),
        }
    }

    fn kind(&self) -> Option<Kind> {
        match self {
            Self::Node(node) => Some(node.dtype.kind()),
            Self::Weak(_) => None,
        }
    }
}

/// Broadcasts the inputs, of which there is at least one.
pub(super) fn compute(step: Step, dtype: DType, inputs: Inputs) -> Result<NodeRef> {
    let mut shapes = inputs.iter().map(|input| input.shape()).filter(|shape| !shape.is_empty());
    let first = shapes.next().unwrap_or_default();
    let layout = match shapes.all(|shape| shape.iter().eq(first)) {
        true => Layout::contiguous(first),
        false => Layout::contiguous(&broadcast_shapes(inputs.iter().map(|input| input.shape()))?),
    };
    let node = Node::create(dtype, layout, NodeKind::Compute(step), inputs);
    node.check_depth(0)?;
    node.home.check().map(|_| node)
}

pub(crate) fn helper(helper: &'static Helper, dtype: DType, inputs: Inputs) -> Result<NodeRef> {
    compute(Step::Helper(helper), dtype, inputs)
}

/// Each output of a user's function.
pub(crate) fn call(
    function: &Arc<Function>,
    inputs: Inputs,
    results: &[DType],
) -> Result<Vec<NodeRef>> {
    let output = |(&dtype, k)| compute(Step::Call(function.clone(), k), dtype, inputs.clone());
    results.iter().zip(0..).map(output).collect()
}

fn of_one(step: Step, dtype: DType, input: NodeRef) -> NodeRef {
    let layout = Layout::contiguous(input.shape());
    Node::create(dtype, layout, NodeKind::Compute(step), smallvec![input])
}

#[inline]
pub(crate) fn cast(node: NodeRef, dtype: DType) -> NodeRef {
    if node.dtype == dtype { node } else { of_one(Step::Cast, dtype, node) }
}

/// The same values, in a node that is not a view.
pub(crate) fn copy(node: NodeRef) -> NodeRef {
    of_one(Step::Cast, node.dtype, node)
}

/// The part of each record that a path names, which must be of type `dtype`.
pub(crate) fn field(node: NodeRef, path: &str, dtype: DType) -> Result<NodeRef> {
    match node.dtype.find_field(path)? {
        (offset, found) if found == dtype => Ok(of_one(Step::Field(offset as u32), dtype, node)),
        (_, found) => bail!(Type, "{path:?} is {}, not {}", found.rust_name(), dtype.rust_name()),
    }
}

pub(crate) fn unary(op: Op, node: NodeRef, working: DType, result: DType) -> NodeRef {
    of_one(Step::Op(op), result, cast(node, working))
}

/// Converts both terms to `working`, and applies `op`.
pub(crate) fn binary(op: Op, a: Term, b: Term, working: DType, result: DType) -> Result<NodeRef> {
    if let (Op::Pow, Term::Weak(exponent)) = (op, &b) {
        if working.is_integer() && exponent.to_f64() < 0.0 {
            bail!(
                Value,
                "{working} cannot be raised to the negative power {exponent}; cast to a float"
            );
        }
        if let Some(shortcut) = power_shortcut(*exponent, working) {
            return Ok(unary(shortcut, a.into_node(working)?, working, result));
        }
    }
    if let (Op::Divide, Term::Weak(divisor)) = (op, &b)
        && let Some(factor) = exact_reciprocal(*divisor, working)
    {
        return binary(Op::Multiply, a, Term::Weak(Value::Float(factor)), working, result);
    }
    if op.is_comparison() {
        return compare(op, a, b, working);
    }
    let convert = |term| match term {
        Term::Weak(value) if working == DType::Bool => {
            Term::Weak(Value::Bool(value.to_complex() != 0.0.into())).into_node(working)
        }
        term => term.into_node(working),
    };
    compute(Step::Op(op), result, smallvec![convert(a)?, convert(b)?])
}

/// For a power of two, by whose reciprocal a product gives the same bits much sooner.
fn exact_reciprocal(divisor: Value, working: DType) -> Option<f64> {
    let (is_wide_float, size) =
        (matches!(working, DType::Float32 | DType::Float64), divisor.to_f64().abs());
    let is_power = size.to_bits().trailing_zeros() >= f64::MANTISSA_DIGITS - 1;
    (is_wide_float && is_power && (1e-30..1e30).contains(&size)).then(|| divisor.to_f64().recip())
}

/// The exponents that NumPy computes without `pow`.
fn power_shortcut(exponent: Value, working: DType) -> Option<Op> {
    let is_wide_float = working.kind() == Kind::Floating && !working.is_half();
    match exponent.to_complex() {
        exponent if exponent == 2.0.into() => Some(Op::Square),
        exponent if exponent == 0.5.into() && is_wide_float => Some(Op::Sqrt),
        exponent if exponent == (-1.0).into() && is_wide_float => Some(Op::Reciprocal),
        _ => None,
    }
}

/// Integers compare exactly, even where no integer type holds both.
fn compare(op: Op, a: Term, b: Term, working: DType) -> Result<NodeRef> {
    let plain = |a: Term, b: Term, dtype| {
        compute(Step::Op(op), DType::Bool, smallvec![a.into_node(dtype)?, b.into_node(dtype)?])
    };
    let out_of_range = |term: &Term| match term {
        Term::Weak(value) if value.to_scalar(working).is_err() => {
            Some(Term::Weak(Value::Float(f64::INFINITY.copysign(value.to_f64()))))
        }
        _ => None,
    };
    match (out_of_range(&a), out_of_range(&b)) {
        (Some(beyond), None) => return plain(beyond, b, DType::Float64),
        (None, Some(beyond)) => return plain(a, beyond, DType::Float64),
        _ => {}
    }
    let signed = match (a.kind(), b.kind()) {
        _ if working.is_integer() => None,
        (Some(Kind::Signed), Some(Kind::Unsigned)) => Some(&a),
        (Some(Kind::Unsigned), Some(Kind::Signed)) => Some(&b),
        _ => None,
    };
    let Some(signed) = signed else { return plain(a, b, working) };
    // Rounding to f64 keeps a negative number below every u64.
    let negative = compare(Op::Lt, signed.clone(), Term::Weak(Value::Integer(0)), DType::Int64)?;
    let (rounded, exact) = (plain(a.clone(), b.clone(), working)?, plain(a, b, DType::UInt64)?);
    select(negative, Term::Node(rounded), Term::Node(exact), DType::Bool)
}

pub(crate) fn select(mask: NodeRef, a: Term, b: Term, dtype: DType) -> Result<NodeRef> {
    compute(Step::Select, dtype, smallvec![mask, a.into_node(dtype)?, b.into_node(dtype)?])
}
