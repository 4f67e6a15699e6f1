//! Short forms for the nodes that routines are built from.

use crate::dtype::{DType, Kind, Value};
use crate::error::Result;
use crate::graph::{self, NodeRef, Term};
use crate::ir::Op;
use crate::layout::AxisOrAll;

/// An operation whose result has the type of its operand.
pub(super) fn apply_to(op: Op, x: NodeRef) -> NodeRef {
    let dtype = x.dtype;
    graph::unary(op, x, dtype, dtype)
}

/// A question about each element, such as `Op::Isnan`.
pub(super) fn test(op: Op, x: &NodeRef) -> NodeRef {
    graph::unary(op, x.clone(), x.dtype, DType::Bool)
}

/// An operation in the type of `a`.
pub(super) fn apply(op: Op, a: NodeRef, b: NodeRef) -> Result<NodeRef> {
    let working = a.dtype;
    apply_as(op, a, b, working)
}

/// An operation on operands that are converted to `working`.
pub(super) fn apply_as(op: Op, a: NodeRef, b: NodeRef, working: DType) -> Result<NodeRef> {
    let result = if op.is_comparison() { DType::Bool } else { working };
    graph::binary(op, Term::Node(a), Term::Node(b), working, result)
}

pub(super) fn skipping_nan(x: NodeRef, instead: f64) -> Result<NodeRef> {
    let dtype = x.dtype;
    if !matches!(dtype.kind(), Kind::Floating | Kind::Complex) {
        return Ok(x);
    }
    let is_nan = test(Op::Isnan, &x);
    graph::select(is_nan, Term::Weak(Value::Float(instead)), Term::Node(x), dtype)
}

/// The node with the axis that is named, or flattened with its only axis.
pub(super) fn with_axis(x: NodeRef, axis: impl AxisOrAll) -> Result<(NodeRef, usize)> {
    Ok(match axis.one_of(x.shape())? {
        Some(axis) => (x, axis),
        None => (graph::ravel(&x), 0),
    })
}
