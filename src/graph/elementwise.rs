//! Nodes that compute each element from the same element of their inputs.

use std::sync::Arc;

use smallvec::smallvec;

use super::comparison::compare;
use super::creation::{count, scalar, weak_scalar};
use super::node::InputList;
use super::{Inputs, Node, NodeKind, NodeRef};
use crate::dtype::{DType, Scalar, Value};
use crate::error::{Result, bail};
use crate::ir::{Function, Helper, Op, Opcode};
use crate::layout::{Layout, broadcast_shapes};

/// An operand: a node of a fixed type, or a weak scalar, which takes on the type of the operation.
#[derive(Clone)]
pub(crate) enum Term {
    Node(NodeRef),
    Weak(Value),
}

impl From<NodeRef> for Term {
    fn from(node: NodeRef) -> Self {
        Self::Node(node)
    }
}

impl From<&NodeRef> for Term {
    fn from(node: &NodeRef) -> Self {
        Self::Node(node.clone())
    }
}

impl From<f64> for Term {
    fn from(number: f64) -> Self {
        Self::Weak(Value::Float(number))
    }
}

impl From<i64> for Term {
    fn from(number: i64) -> Self {
        Self::Weak(Value::Integer(number.into()))
    }
}

impl Term {
    /// Converts the term to a node of type `dtype`, or fails if a weak scalar does not fit that
    /// type.
    #[inline(always)]
    pub fn into_node(self, dtype: DType) -> Result<NodeRef> {
        match self {
            Self::Node(node) => Ok(cast(node, dtype)),
            Self::Weak(value) => Ok(scalar(value.to_scalar(dtype)?)),
        }
    }
}

/// Creates an elementwise node over one or more inputs, which broadcast.
pub(crate) fn compute(opcode: Opcode, dtype: DType, inputs: Inputs) -> Result<NodeRef> {
    compute_from(opcode, dtype, inputs)
}

#[inline(always)]
fn compute_from(opcode: Opcode, dtype: DType, list: impl InputList) -> Result<NodeRef> {
    let inputs = list.as_ref();
    let mut shape: &[usize] = &[];
    let mut are_alike = true;
    for input in inputs {
        match (shape, input.shape()) {
            (_, []) => {}
            ([], first) => shape = first,
            (_, other) => are_alike &= shape.iter().eq(other),
        }
    }
    let broadcast;
    if !are_alike {
        broadcast = broadcast_shapes(inputs.iter().map(|input| input.shape()))?;
        shape = &broadcast;
    }
    let node = Node::create(dtype, Layout::contiguous(shape), NodeKind::Compute(opcode), list);
    node.check_depth(0)?;
    node.devices.check().map(|_| node)
}

/// A call to one of the device functions that are not ufuncs, such as index arithmetic.
pub(crate) fn helper(helper: &'static Helper, dtype: DType, inputs: Inputs) -> Result<NodeRef> {
    compute(Opcode::Helper(helper), dtype, inputs)
}

/// A node for each output of a user's function.
pub(crate) fn call(
    function: &Arc<Function>,
    inputs: Inputs,
    results: &[DType],
) -> Result<Vec<NodeRef>> {
    let output = |(&dtype, k)| compute(Opcode::Call(function.clone(), k), dtype, inputs.clone());
    results.iter().zip(0..).map(output).collect()
}

/// Creates an elementwise node with one input, which cannot fail.
fn compute_unary(opcode: Opcode, dtype: DType, input: NodeRef) -> NodeRef {
    let layout = Layout::contiguous(input.shape());
    Node::create(dtype, layout, NodeKind::Compute(opcode), [input])
}

/// Converts a node to `dtype`, or returns it as it is if it has that type.
#[inline]
pub(crate) fn cast(node: NodeRef, dtype: DType) -> NodeRef {
    if node.dtype == dtype { node } else { compute_unary(Opcode::Cast, dtype, node) }
}

/// Wraps a node in a computed one, so that evaluating it gives a new row-major array.
pub(crate) fn copy(node: NodeRef) -> NodeRef {
    compute_unary(Opcode::Cast, node.dtype, node)
}

/// Reads one field of each record. `path` names the field, whose type must be `dtype`.
pub(crate) fn field(node: NodeRef, path: &str, dtype: DType) -> Result<NodeRef> {
    let offset = offset_of_field(node.dtype, path, dtype)?;
    Ok(compute_unary(Opcode::Field(offset as u32), dtype, node))
}

/// The records, with a value in place of one field.
pub(crate) fn with_field(records: NodeRef, path: &str, value: NodeRef) -> Result<NodeRef> {
    const WITH_FIELD: &Helper = &Helper::new("with_field", "cupric/routines/gather.cuh", 4);
    let offset = count(offset_of_field(records.dtype, path, value.dtype)?);
    helper(WITH_FIELD, records.dtype, smallvec![records, offset, value])
}

fn offset_of_field(record: DType, path: &str, dtype: DType) -> Result<usize> {
    match record.find_field(path)? {
        (offset, found) if found == dtype => Ok(offset),
        (_, found) => bail!(Type, "{path:?} is {}, not {}", found.rust_name(), dtype.rust_name()),
    }
}

/// Applies `op` in the type of `x`.
pub(crate) fn unary(op: Op, x: impl Into<NodeRef>) -> NodeRef {
    let x = x.into();
    compute_unary(Opcode::Op(op), op.result_type(x.dtype), x)
}

/// Applies `op` in the type of `a`, to which `b` is converted.
pub(crate) fn binary(op: Op, a: impl Into<NodeRef>, b: impl Into<Term>) -> Result<NodeRef> {
    let a = a.into();
    binary_in(a.dtype, op, a, b)
}

/// Converts both terms to `working`, and applies `op`.
pub(crate) fn binary_in(
    working: DType,
    op: Op,
    a: impl Into<Term>,
    b: impl Into<Term>,
) -> Result<NodeRef> {
    binary_of_terms(working, op, a.into(), b.into())
}

// Not generic, so that it is compiled once.
fn binary_of_terms(working: DType, op: Op, a: Term, b: Term) -> Result<NodeRef> {
    if op.is_comparison() {
        return compare(op, a, b, working);
    }
    if let (Op::Pow, Term::Weak(exponent)) = (op, &b)
        && working.is_integer()
        && exponent.to_f64() < 0.0
    {
        bail!(
            Value,
            "{working} cannot be raised to the negative power {exponent}; cast to a float"
        );
    }
    let a = operand(a, working)?;
    let b = match (op, b) {
        (Op::Pow | Op::Divide, Term::Weak(value)) => weak_scalar(value.to_scalar(working)?),
        (_, b) => operand(b, working)?,
    };
    compute_from(Opcode::Op(op), op.result_type(working), [a, b])
}

#[inline(always)]
fn operand(term: Term, working: DType) -> Result<NodeRef> {
    match term {
        // The logical operations take any number, by whether it is zero.
        Term::Weak(value) if working == DType::Bool => {
            Ok(scalar(Scalar::new(value.to_complex() != 0.0.into())))
        }
        term => term.into_node(working),
    }
}

/// NumPy's `where(mask, a, b)`, with `a` and `b` converted to `dtype`.
pub(crate) fn select(
    mask: NodeRef,
    a: impl Into<Term>,
    b: impl Into<Term>,
    dtype: DType,
) -> Result<NodeRef> {
    let (a, b) = (a.into().into_node(dtype)?, b.into().into_node(dtype)?);
    compute(Opcode::Select, dtype, smallvec![mask, a, b])
}
