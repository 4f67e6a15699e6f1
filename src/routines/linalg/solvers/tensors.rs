//! Linear systems whose rows and columns each span several axes.

use crate::array::{Array, IntoExpr};
use crate::error::{Result, bail};
use crate::graph::{self, NodeRef};
use crate::layout::Tuple;
use crate::routines::linalg::lu::{inverse, solve_or_fail};
use crate::routines::linalg::systems::solution;
use crate::routines::linalg::{Solvable, array, eagerly};

/// The tensor as a square matrix, with a row for each index of its first `row_axes`.
fn as_matrix(a: &NodeRef, row_axes: usize) -> Result<NodeRef> {
    let sides = a
        .shape()
        .split_at_checked(row_axes)
        .map(|(rows, columns)| [rows, columns].map(|axes| axes.iter().product()));
    match sides {
        Some([rows, columns]) if rows == columns => graph::reshape(a, &[rows, columns]),
        _ => bail!(
            Shape,
            "the first {row_axes} axes of shape {} must have as many elements as the rest",
            Tuple(a.shape())
        ),
    }
}

/// Solves `tensordot(a, x, x.ndim()) == b` for `x`.
///
/// The first axes of `a` are those of `b`, and the rest, which must have as many elements, are those of
/// `x`. For NumPy's `axes`, move them to the end first. It waits for the device.
///
/// ```
/// use cupric::{self as cp, linalg};
///
/// let a = (cp::eye::<f64>(6) * 2).reshape([2, 3, 6]).eval()?;
/// assert_eq!(linalg::tensorsolve(&a, cp::ones([2, 3]))?.to_vec()?, [0.5; 6]);
/// assert_eq!(linalg::tensorinv(&a, 2)?.shape(), [6, 2, 3]);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// It fails if the shapes are not of that form, or if `a` is singular.
#[track_caller]
pub fn tensorsolve<T: Solvable>(
    a: impl IntoExpr<Element = T>,
    b: impl IntoExpr<Element = T>,
) -> Result<Array<T>> {
    eagerly("tensorsolve", [a.into_expr().node, b.into_expr().node], |[a, b]| {
        let Some(shape) = a.shape().strip_prefix(b.shape()) else {
            bail!(
                Shape,
                "a has shape {}, which does not start with that of b, {}",
                Tuple(a.shape()),
                Tuple(b.shape())
            )
        };
        let x = solution(&as_matrix(&a, b.shape().len())?, &graph::ravel(&b), &solve_or_fail)?;
        array(graph::reshape(&x, shape)?)
    })
}

/// The inverse of a tensor whose first `row_axes` are its rows, which is NumPy's `ind`.
///
/// The result has the other axes first, and then those. It waits for the device. See [`tensorsolve`] for an
/// example.
///
/// # Errors
/// It fails unless the two groups of axes have equally many elements, and if `a` is singular.
#[track_caller]
pub fn tensorinv<T: Solvable>(a: impl IntoExpr<Element = T>, row_axes: usize) -> Result<Array<T>> {
    eagerly("tensorinv", [a.into_expr().node], |[a]| {
        let inverted = inverse(&as_matrix(&a, row_axes)?)?;
        let (rows, columns) = a.shape().split_at(row_axes);
        array(graph::reshape(&inverted, &[columns, rows].concat())?)
    })
}
