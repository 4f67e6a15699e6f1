//! Extends functions of real numbers to complex numbers, one part at a time.

use smallvec::smallvec;

use crate::dtype::{DType, Kind};
use crate::error::Result;
use crate::graph::{self, NodeRef};
use crate::ir::{Helper, Op};

/// Makes a complex number from its real and imaginary parts.
const FROM_PARTS: &Helper = &Helper::new("from_parts", "cupric/math/float_parts.cuh", 0);

/// `function(x)` for a real `x`, and `function(re) + i * function(im)` for a complex one.
pub(crate) fn map_parts(
    x: NodeRef,
    function: impl Fn(NodeRef) -> Result<NodeRef>,
) -> Result<NodeRef> {
    if x.dtype.kind() != Kind::Complex {
        return function(x);
    }
    let part = |op| function(graph::unary(op, &x));
    from_parts(part(Op::Real)?, part(Op::Imag)?, x.dtype)
}

/// Complex numbers of the type `dtype`, from parts of its real type.
pub(crate) fn from_parts(real: NodeRef, imaginary: NodeRef, dtype: DType) -> Result<NodeRef> {
    graph::helper(FROM_PARTS, dtype, smallvec![real, imaginary])
}

/// `function(x)` for a real `x`, and `function(re) + function(im)` for a complex one.
pub(crate) fn sum_parts(
    x: NodeRef,
    function: impl Fn(NodeRef) -> Result<NodeRef>,
) -> Result<NodeRef> {
    if x.dtype.kind() != Kind::Complex {
        return function(x);
    }
    let part = |op| function(graph::unary(op, &x));
    graph::binary(Op::Add, part(Op::Real)?, part(Op::Imag)?)
}
