//! Block diagonal matrices. One gather reads all the blocks, however many there are.

use crate::array::{Expr, page};
use crate::error::{Result, bail};
use crate::graph::{self, NodeRef};
use crate::layout::{broadcast_shapes, check_computed_shape};
use crate::routines::host_lists::list_node;
use crate::routines::linalg::matrices::{joined, split};
use crate::routines::shape::array_list::ArrayList;
use crate::routines::shape::axes::with_rank;
use crate::routines::shape::join::join_along;

/// A matrix with these blocks along its diagonal, and zeros elsewhere.
///
/// A block need not be square. A vector is a block of one row, and the leading axes of stacks broadcast.
#[doc = page!(lazy)]
/// ```
/// use cupric as cp;
///
/// let (a, b) = (cp::asarray(&[[1, 2], [3, 4]])?, cp::asarray(&[5, 6])?);
/// assert_eq!(cp::linalg::block_diag([&a, &b]).to_string(), "[[1 2 0 0]\n [3 4 0 0]\n [0 0 5 6]]");
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// The expression fails if there are no blocks, or if their stacks do not broadcast.
#[track_caller]
pub fn block_diag<L: ArrayList>(blocks: L) -> Expr<L::Element> {
    Expr::build("block_diag", || {
        let blocks = blocks.into_pieces().nodes()?.into_iter().map(|block| with_rank(block, 2));
        along_diagonal(&blocks.collect::<Result<Vec<_>>>()?)
    })
}

fn along_diagonal(blocks: &[NodeRef]) -> Result<NodeRef> {
    let Some(dtype) = blocks.first().map(|block| block.dtype) else {
        bail!(Value, "there are no blocks")
    };
    let leading =
        broadcast_shapes(blocks.iter().map(|block| &block.shape()[..block.shape().len() - 2]))?;
    // For each block: its first row, its first column, its width, and where its elements start among all.
    let mut tables = [const { Vec::new() }; 4];
    let (mut flat, mut ends) = (Vec::new(), [0usize; 3]);
    for block in blocks {
        let (_, rows, columns) = split(block.shape())?;
        let whole = graph::broadcast_to(block, &joined(&leading, &[rows, columns]))?;
        flat.push(graph::reshape(&whole, &joined(&leading, &[rows * columns]))?);
        for (table, entry) in tables.iter_mut().zip([ends[0], ends[1], columns, ends[2]]) {
            table.push(entry as i64);
        }
        for (end, len) in ends.iter_mut().zip([rows, columns, rows * columns]) {
            *end = end.saturating_add(len);
        }
    }
    let [rows, columns, elements] = ends;
    let shape = joined(&leading, &[rows, columns]);
    if check_computed_shape(&shape)? == 0 || elements == 0 {
        return graph::zeros(dtype, &shape);
    }

    let [tops, lefts, widths, starts] =
        tables.map(|table| Expr::<i64>::new(list_node(table, &[blocks.len()])));
    let row = crate::iota([rows, 1]);
    let own_block = tops.clone().searchsorted_right(&row) - 1;
    let [top, left, width, start] =
        [tops, lefts, widths, starts].map(|table| table.take(&own_block, 0));
    let column = crate::iota(columns) - left;
    let is_inside = crate::ge(&column, 0) & crate::lt(&column, &width);
    let position = crate::where_(&is_inside, start + (row - top) * width + column, 0);
    let picks = (0..leading.len()).map(graph::Pick::Axis).chain([graph::Pick::At(position.node?)]);
    let read = graph::gather(&join_along(flat, leading.len())?, &Vec::from_iter(picks), &shape)?;
    graph::select(is_inside.node?, read, graph::zeros(dtype, &[])?, dtype)
}
