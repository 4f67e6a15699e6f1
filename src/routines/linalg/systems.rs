//! The shapes of linear systems, which all the solvers share.

use super::matrices::{as_rows, joined, split, split_square, transposed};
use crate::error::{Result, bail};
use crate::exec;
use crate::graph::{self, NodeRef};
use crate::layout::{Tuple, broadcast_shapes, check_shape};

/// Solves for `[a, b]`, which are not empty. Their stacks have equally many matrices, though that of `a` may
/// lack leading axes of length 1.
type Solver<'a> = &'a dyn Fn(&NodeRef, &NodeRef) -> Result<NodeRef>;

/// Solves where the stack of `a` is broadcast to that of `b`. All the right-hand sides that
/// share a matrix become the columns of one system.
fn solve_for_shared_matrices(a: &NodeRef, b: &NodeRef, solve: Solver) -> Result<NodeRef> {
    let (of_a, side) = split_square(a.shape())?;
    let rank = b.shape().len() - 2;
    let is_own = |axis: &usize| (axis + of_a.len()).checked_sub(rank).is_some_and(|k| of_a[k] > 1);
    let (own, shared): (Vec<_>, Vec<_>) = (0..rank).partition(is_own);
    let order = [own, shared, vec![rank + 1, rank]].concat();
    let mut undone = order.clone();
    order.iter().enumerate().for_each(|(place, &axis)| undone[axis] = place);

    let columns = graph::view(b, |layout| layout.permuted(&order))?;
    let count = b.layout.len() / (a.layout.len() / side);
    let together = graph::reshape(&columns, &joined(of_a, &[count, side]))?;
    let solved = transposed(&solve(a, &transposed(&together)?)?)?;
    graph::view(&graph::reshape(&solved, columns.shape())?, |layout| layout.permuted(&undone))
}

/// Checks and broadcasts the shapes as NumPy's `solve` does, and solves each system.
pub(super) fn solution(a: &NodeRef, b: &NodeRef, solve: Solver) -> Result<NodeRef> {
    let (of_a, side) = split_square(a.shape())?;
    let is_vector = b.shape().len() == 1;
    let mut matrices = if is_vector { transposed(&as_rows(b)?)? } else { b.clone() };
    let (of_b, columns) = match split(matrices.shape()) {
        Ok((leading, rows, columns)) if rows == side => (leading, columns),
        _ => bail!(
            Shape,
            "a has shape {}, so b must have shape ({side},) or (..., {side}, k), not {}",
            Tuple(a.shape()),
            Tuple(b.shape())
        ),
    };
    let leading = broadcast_shapes([of_a, of_b].into_iter())?;
    let shape = joined(&leading, &[side, columns]);
    let len = check_shape(&shape)?;
    let mut a = a.clone();
    if len != 0 {
        exec::evaluate_together([&mut a, &mut matrices])?;
    }
    let matrices = graph::broadcast_to(&matrices, &shape)?;
    let x = if len == 0 {
        matrices
    } else if a.layout.len() / side < len / columns {
        solve_for_shared_matrices(&a, &matrices, solve)?
    } else {
        solve(&a, &matrices)?
    };
    if is_vector { graph::reshape(&x, &joined(&leading, &[side])) } else { Ok(x) }
}
