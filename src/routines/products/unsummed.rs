//! The Kronecker and cross products, which are elementwise functions of views.

use crate::error::{Result, bail};
use crate::graph::{self, NodeRef};
use crate::ir::Op;
use crate::layout::{Axis, Dims, Tuple, broadcast_shapes};
use crate::routines::shape::axes::with_rank;
use crate::routines::shape::repeat::rolled;

/// NumPy's `kron`, as a broadcast multiplication and a reshape.
pub(super) fn kronecker(a: NodeRef, b: NodeRef) -> Result<NodeRef> {
    let dtype = a.dtype.promote(b.dtype);
    let rank = a.shape().len().max(b.shape().len());
    let (a, b) = (with_rank(a, rank)?, with_rank(b, rank)?);
    let extents = || a.shape().iter().copied().zip(b.shape().iter().copied());
    // Each axis becomes two: which block, and where in it.
    let split = extents().flat_map(|(blocks, within)| [(blocks, 1), (1, within)]);
    let (of_a, of_b): (Dims, Dims) = split.filter(|&pair| pair != (1, 1)).unzip();
    let (blocks, within) = (graph::reshape(&a, &of_a)?, graph::reshape(&b, &of_b)?);
    let all = graph::binary_in(dtype, Op::Multiply, blocks, within)?;
    graph::reshape(&all, &extents().map(|(blocks, within)| blocks * within).collect::<Dims>())
}

/// NumPy's `cross`, of the vectors along `axis`.
pub(super) fn cross_product(a: NodeRef, b: NodeRef, axis: impl Axis) -> Result<NodeRef> {
    let dtype = a.dtype.promote(b.dtype);
    let vectors = |node: NodeRef| {
        let shape = node.shape();
        let axis = axis.of(node.shape())?;
        if shape[axis] != 3 {
            let len = shape[axis];
            let shape = Tuple(shape);
            bail!(Shape, "axis {axis} of shape {shape} has length {len}, but vectors must have 3");
        }
        Ok(graph::cast(moved(&node, axis, shape.len() - 1)?, dtype))
    };
    let (a, b) = (vectors(a)?, vectors(b)?);
    let shape = broadcast_shapes([a.shape(), b.shape()].into_iter())?;
    let term = |i, j| graph::binary(Op::Multiply, rotated(&a, i)?, rotated(&b, j)?);
    moved(
        &graph::binary(Op::Subtract, term(1, 2)?, term(2, 1)?)?,
        shape.len() - 1,
        axis.of(&shape)?,
    )
}

/// NumPy's `moveaxis`, for one axis.
fn moved(node: &NodeRef, from: usize, to: usize) -> Result<NodeRef> {
    let mut axes: Dims = (0..node.shape().len()).filter(|&axis| axis != from).collect();
    axes.insert(to, from);
    graph::view(node, |layout| layout.permuted(&axes))
}

/// Rotates each vector of length 3, so that place `k` holds its component `(k + by) % 3`.
fn rotated(vectors: &NodeRef, by: usize) -> Result<NodeRef> {
    let last = vectors.shape().len() - 1;
    rolled(vectors.clone(), &[3 - by], &[last])
}
