//! Stable sorts along an axis.

use super::radix_sort::{Output, sort_rows};
use crate::array::{Array, Expr, IntoExpr, operations, page};
use crate::dtype::{DType, Element, Kind, Number};
use crate::error::{Result, bail};
use crate::graph::{self, NodeRef};
use crate::ir::Op;
use crate::layout::{AxisOrAll, Tuple};
use crate::routines::shape::array_list::MixedList;
use crate::routines::shape::axes::with_axis;

operations! {
    //! Sorting

    /// Sorts the elements in increasing order along an axis.
    ///
    /// The sort is stable, `-0.0` equals `0.0`, and NaN goes last. Complex numbers are ordered by
    /// real part, and then by imaginary part.
    #[doc = page!(keeps_shape, Same, lazy)]
    /// ```
    /// use cupric as cp;
    ///
    /// let a = cp::asarray(&ndarray::array![[3, 1, 2], [0, 5, 0]])?;
    /// assert_eq!(a.sort(-1).to_vec()?, [1, 2, 3, 0, 0, 5]);
    /// assert_eq!(a.argsort(..).to_vec()?, [3, 5, 1, 2, 0, 4]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    #[doc = page!(errors, bad_axis)]
    fn sort(x, axis: impl AxisOrAll) -> Expr<T> where [T: Number] {
        Expr::build("sort", || along(&x.node?, axis, sorted))
    }

    /// The indices that would [`sort`](fn@sort) the array along an axis. Equal elements keep their
    /// order.
    #[doc = page!(keeps_shape, lazy, see(sort), errors, bad_axis)]
    fn argsort(x, axis: impl AxisOrAll) -> Expr<i64> where [T: Number] {
        Expr::build("argsort", || along(&x.node?, axis, sorting_indices))
    }
}

/// Applies `of_rows`, which works on the last axis, along `axis` or to the flattened array.
pub(super) fn along(
    node: &NodeRef,
    axis: impl AxisOrAll,
    of_rows: impl FnOnce(NodeRef) -> Result<NodeRef>,
) -> Result<NodeRef> {
    let (node, axis) = with_axis(node.clone(), axis)?;
    swapped_with_last(&of_rows(swapped_with_last(&node, axis)?)?, axis)
}

pub(super) fn swapped_with_last(node: &NodeRef, axis: usize) -> Result<NodeRef> {
    graph::view(node, |layout| Ok(layout.clone().swapped(axis, layout.shape.len() - 1)))
}

/// The indices that sort by several keys: the last key decides, the one before it settles its ties,
/// and so on.
///
/// The keys have one shape, and may have any numeric types. Each row along their last axis is sorted
/// by itself, and stably. The result has their shape. For the rows of a matrix as keys, pass its
/// [`unstack`](fn@crate::unstack).
#[doc = page!(lazy)]
/// ```
/// use cupric as cp;
///
/// let (minor, major) = (cp::asarray(&[0.5, 9.0, -1.0])?, cp::asarray(&[2, 1, 2])?);
/// assert_eq!(cp::lexsort((&minor, &major)).to_vec()?, [1, 2, 0]);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// The expression holds a `Value` error if there are no keys, a `Shape` error if their shapes
/// differ or have no axes, and a `Type` error if one is not numeric.
#[track_caller]
pub fn lexsort(keys: impl MixedList) -> Expr<i64> {
    Expr::build("lexsort", || {
        let keys = keys.into_mixed_pieces().nodes()?;
        let Some(first) = keys.first().map(|key| key.shape()) else {
            bail!(Value, "there are no keys to sort by")
        };
        for (number, key) in keys.iter().enumerate() {
            if key.shape() != first {
                let (first, other) = (Tuple(first), Tuple(key.shape()));
                bail!(Shape, "keys 0 and {number} have shapes {first} and {other}, which differ");
            }
            if !key.dtype.is_number() {
                bail!(Type, "key {number} is of {}, which has no order", key.dtype.rust_name());
            }
        }
        if first.is_empty() {
            bail!(Shape, "keys of shape () have no axis to sort along");
        }
        sorting_indices_by(&keys)
    })
}

/// The indices that sort the last axis by one or more keys of one shape, the least significant first.
pub(super) fn sorting_indices_by(keys: &[NodeRef]) -> Result<NodeRef> {
    keys[1..].iter().try_fold(sorting_indices(keys[0].clone())?, |order, key| {
        reordered(&order, sorting_indices(reordered(key, order.clone())?)?)
    })
}

/// Sorts the last axis.
pub(crate) fn sorted(rows: NodeRef) -> Result<NodeRef> {
    if rows.dtype.kind() == Kind::Complex {
        return reordered(&rows, sorting_indices(rows.clone())?);
    }
    sort_rows(&rows, Output::Values)
}

/// The indices that sort the last axis.
pub(crate) fn sorting_indices(rows: NodeRef) -> Result<NodeRef> {
    match rows.dtype.kind() {
        Kind::Complex if rows.layout.len() == 0 => graph::zeros(DType::Int64, rows.shape()),
        Kind::Complex => complex_sorting_indices(&rows),
        _ => sort_rows(&rows, Output::Indices),
    }
}

/// Sorts by each key in turn, the least significant first. In NumPy's order a NaN in the imaginary
/// part alone goes after all numbers, and before a NaN in the real part.
fn complex_sorting_indices(rows: &NodeRef) -> Result<NodeRef> {
    let [real, imaginary] = [Op::Real, Op::Imag].map(|op| graph::unary(op, rows.clone()));
    // The most significant key is 2 for a real NaN, 1 for only an imaginary NaN, and otherwise 0.
    let has_imaginary_nan = graph::unary(Op::Isnan, &imaginary);
    let group = graph::select(graph::unary(Op::Isnan, &real), 2, has_imaginary_nan, DType::UInt8)?;
    sorting_indices_by(&[imaginary, real, group])
}

/// Permutes each row by its indices, as NumPy's `take_along_axis` does on the last axis.
pub(crate) fn reordered(rows: &NodeRef, indices: NodeRef) -> Result<NodeRef> {
    graph::gather_along(rows, rows.shape().len() - 1, indices, rows.shape())
}
