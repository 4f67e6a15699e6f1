//! The product of two labelled arrays, as a fused reduction or as a stack of matrix products.
//!
//! Each label of the pair is summed, or becomes part of the result's rows, its columns or its
//! stack. For example, take `bij,jk->bik` with shapes (8, 32, 64) and (64, 128). `j` is summed, and
//! `k` gives the columns. What becomes of `b` and `i` depends on the first operand's strides.
//!
//! If it is row-major, `b` and `i` merge into 256 rows, and the product is one (256, 64) @ (64,
//! 128). If it is a slice of an array of shape (8, 40, 64), merging them would take a copy. So only
//! `i` gives the rows and `b` is the stack, which makes a batch of 8 products (32, 64) @ (64, 128).

use std::cmp::Reverse;

use super::gemm::MAX_EXTENT;
use super::labelled::Labelled;
use super::{Precision, heuristics, matmul};
use crate::dtype::{DType, Kind};
use crate::error::Result;
use crate::exec;
use crate::graph::{self, NodeRef};
use crate::ir::{Op, Reducer};
use crate::layout::{AxisSet, Dims, Layout};

/// Multiplies arrays of one type, neither of them empty, and sums over the labels that are not
/// `kept`. The result is in the order of `kept` where that is cheap.
pub(super) fn contract(
    a: Labelled,
    b: Labelled,
    kept: &[usize],
    precision: Precision,
) -> Result<Labelled> {
    let a = a.summed_to(|label| b.has(label) || kept.contains(&label))?;
    let b = b.summed_to(|label| a.has(label) || kept.contains(&label))?;
    let kept: Dims = kept.iter().copied().filter(|&label| a.has(label) || b.has(label)).collect();
    #[cfg(feature = "distributed")]
    if a.node.reads_split() || b.node.reads_split() {
        return super::split::contract_in_parts(a, b, &kept, precision);
    }
    // The operand with the result's last axis gives the columns.
    let last = kept.iter().rfind(|&&label| a.has(label) != b.has(label));
    let (left, right) = if last.is_some_and(|&label| a.has(label)) { (b, a) } else { (a, b) };

    // The summed labels follow the larger operand's order in memory, so that it needs no copy.
    let larger = if left.node.layout.len() < right.node.layout.len() { &right } else { &left };
    let mut summed: Dims = left.labels.iter().copied().filter(|l| !kept.contains(l)).collect();
    summed.sort_by_key(|&label| Reverse(larger.stride(label).abs()));

    let (rows, columns) = (side_labels(&left, &right, &kept), side_labels(&right, &left, &kept));
    let (m, n, k) = (left.len_in(&rows), right.len_in(&columns), left.len_in(&summed));
    let suits_blas = is_inexact(left.node.dtype) && m.max(n).max(k) <= MAX_EXTENT;
    let is_small_for_gpu = || {
        let extents = kept.iter().map(|&label| left.extent(label).max(right.extent(label)));
        heuristics::is_below_a_call(extents.fold(k, usize::saturating_mul))
            && exec::device_of([&left.node, &right.node]).is_ok_and(|device| device.is_gpu())
    };
    if !suits_blas || heuristics::prefers_reduction(m, n, k) || is_small_for_gpu() {
        return as_reduction(&left, &right, &kept, &summed);
    }

    let stack: Dims =
        kept.iter().copied().filter(|l| !rows.contains(l) && !columns.contains(l)).collect();
    let a = as_matrices(&left, &stack, [&rows, &summed])?;
    let b = as_matrices(&right, &stack, [&summed, &columns])?;
    let labels = [stack, rows, columns].concat();
    let shape: Dims = labels.iter().map(|&l| left.extent(l).max(right.extent(l))).collect();
    let node = graph::reshape(&matmul::product(a, b, precision)?, &shape)?;
    Ok(Labelled { node, labels: labels.into() })
}

fn is_inexact(dtype: DType) -> bool {
    matches!(dtype.kind(), Kind::Floating | Kind::Complex)
}

/// The labels of `own` that merge into the result's rows, or its columns. They are among the kept
/// labels that `other` lacks, and the rest of those become axes of the stack.
fn side_labels(own: &Labelled, other: &Labelled, kept: &[usize]) -> Dims {
    let all: Dims = kept.iter().copied().filter(|&label| !other.has(label)).collect();
    // Two such labels merge into one axis without a copy, in both the operand and the result.
    let are_neighbours = |&outer: &usize, &inner: &usize| {
        kept.windows(2).any(|pair| pair == [outer, inner])
            && own.stride(outer) == own.stride(inner) * own.extent(inner) as isize
    };
    match all.chunk_by(are_neighbours).next_back() {
        Some(last) if heuristics::prefers_stack(own.len_in(last)) => last.into(),
        _ => all,
    }
}

/// Reshapes an operand to a stack of matrices. It has an axis for each label of `stack`, and the
/// two lists of `sides` merge into its rows and its columns.
fn as_matrices(operand: &Labelled, stack: &[usize], sides: [&[usize]; 2]) -> Result<NodeRef> {
    let node = operand.arranged(&[stack, sides[0], sides[1]].concat())?;
    let mut shape = Dims::from_slice(&node.shape()[..stack.len()]);
    shape.extend(sides.map(|side| operand.len_in(side)));
    graph::reshape(&node, &shape)
}

/// The product of two vectors of one type and length, if it is best done as a reduction. It is what
/// [`contract`] would give, at a fraction of the host's time, which a loop of short ones is bound by.
pub(super) fn dot(a: &NodeRef, b: &NodeRef) -> Result<Option<NodeRef>> {
    let (dtype, len) = (a.dtype, a.layout.len());
    let is_plain = is_inexact(dtype) && !dtype.is_half() && b.dtype == dtype;
    if !(is_plain && len > 1 && b.layout.len() == len && heuristics::prefers_reduction(1, 1, len)) {
        return Ok(None);
    }
    let terms = graph::binary(Op::Multiply, a, b)?;
    let sum = graph::reduce(Reducer::Sum, terms, AxisSet::from_iter([0]))?;
    from_positive_zero(graph::part(&sum, &Layout::contiguous(&[]))).map(Some)
}

/// NumPy and BLAS start a sum from +0, so it is never -0.
fn from_positive_zero(sum: NodeRef) -> Result<NodeRef> {
    graph::binary(Op::Add, sum, 0.0)
}

/// Computes the product as an elementwise multiplication and a sum, which fuse into one kernel.
fn as_reduction(a: &Labelled, b: &Labelled, kept: &[usize], summed: &[usize]) -> Result<Labelled> {
    let dtype = a.node.dtype;
    let labels = [kept, summed].concat();
    let working = dtype.at_least_single();
    let factor = |x: &Labelled| x.arranged(&labels).map(|node| graph::cast(node, working));
    let terms = Labelled::new(&graph::binary(Op::Multiply, factor(a)?, factor(b)?)?, &labels);
    let Labelled { mut node, labels } = terms.summed_to(|label| kept.contains(&label))?;
    if is_inexact(dtype) {
        node = from_positive_zero(node)?;
    }
    Ok(Labelled { node: graph::cast(node, dtype), labels })
}
