//! Diagonals and triangles. An `offset` counts diagonals above the main one, or below it if it is
//! negative.

use super::axes::{plane, with_rank};
use crate::array::{Array, Expr, IntoExpr, Operand, operations, page};
use crate::dtype::{DType, Element, Fits, Number};
use crate::error::{CallSite, Result, bail};
use crate::exec;
use crate::graph::{self, NodeRef};
use crate::ir::Op;
use crate::layout::{Axis, Layout, Position, Tuple, check_computed_shape, check_shape};

/// A mask of this shape: whether `column - row`, in the last two axes, compares with `offset` as
/// `op` says.
pub(crate) fn compare_diagonal(shape: &[usize], op: Op, offset: isize) -> Result<NodeRef> {
    check_shape(shape)?;
    // With a stride of 1 for columns and -1 for rows, each element's position is `column - row`.
    let mut diagonals = Layout::coordinate(shape, shape.len() - 1);
    diagonals.strides[shape.len() - 2] = -1;
    graph::binary(op, graph::positions(diagonals), graph::integer(offset as i64))
}

/// The node, broadcast to `shape`, where [`compare_diagonal`] is true, and zero elsewhere.
pub(crate) fn keep_diagonals(
    node: NodeRef,
    shape: &[usize],
    op: Op,
    offset: isize,
) -> Result<NodeRef> {
    let dtype = node.dtype;
    let mask = compare_diagonal(shape, op, offset)?;
    graph::select(mask, node, graph::zeros(dtype, &[])?, dtype)
}

/// The result of `tril` for `Op::Le`, and of `triu` for `Op::Ge`.
fn triangle(node: NodeRef, op: Op, offset: isize) -> Result<NodeRef> {
    match *node.shape() {
        [] => bail!(Shape, "shape () has no triangle"),
        [len] => keep_diagonals(node, &[len, len], op, offset),
        _ => keep_diagonals(node.clone(), node.shape(), op, offset),
    }
}

fn ones_on_diagonal(shape: [usize; 2], offset: isize, dtype: DType) -> Result<NodeRef> {
    Ok(graph::cast(compare_diagonal(&shape, Op::Equal, offset)?, dtype))
}

fn diagonal_of(node: &NodeRef, offset: isize, axes: [impl Axis; 2]) -> Result<NodeRef> {
    let [rows, columns] = plane(axes, node.shape())?;
    graph::view(node, |layout| Ok(layout.diagonal(offset, rows, columns)))
}

/// Takes a diagonal from a matrix, or builds a matrix around a vector, as NumPy's `diag` does.
fn to_or_from_diagonal(node: NodeRef, offset: isize) -> Result<NodeRef> {
    let len = match *node.shape() {
        [len] => len,
        [_, _] => return diagonal_of(&node, offset, [0, 1]),
        _ => bail!(Shape, "shape {} is not a vector or a matrix", Tuple(node.shape())),
    };
    let shape = [len.saturating_add(offset.unsigned_abs()); 2];
    check_computed_shape(&shape)?;
    let values = match (len, offset) {
        (0, _) => return graph::zeros(node.dtype, &shape),
        (_, 0) => with_rank(node, 2)?,
        _ => {
            // Along a diagonal above the main one, the row is the index into the vector. Below the
            // main one, the column is.
            let index = graph::coordinate(&shape, usize::from(offset < 0));
            let index = graph::IndexRange { start: 0, len }.clamp(index)?;
            graph::gather_along(&node, 0, index, &shape)?
        }
    };
    keep_diagonals(values, &shape, Op::Equal, offset)
}

/// The identity matrix of shape `(side, side)`, which has ones on its diagonal and zeros elsewhere.
#[doc = page!(lazy)]
/// ```
/// use cupric as cp;
///
/// assert_eq!(cp::eye::<i32>(2).to_vec()?, [1, 0, 0, 1]);
/// assert_eq!(cp::eye_at::<i32>([2, 3], 1).to_vec()?, [0, 1, 0, 0, 0, 1]);
/// # Ok::<(), cp::Error>(())
/// ```
#[doc = page!(errors, too_large)]
#[track_caller]
pub fn eye<T: Number>(side: usize) -> Expr<T> {
    Expr::build("eye", || ones_on_diagonal([side; 2], 0, T::DTYPE))
}

/// A matrix of this shape with ones on one diagonal and zeros elsewhere: NumPy's `eye(n, m, k)`.
#[doc = page!(offset, lazy, see(eye), errors, too_large)]
#[track_caller]
pub fn eye_at<T: Number>(shape: [usize; 2], offset: impl Position) -> Expr<T> {
    Expr::build("eye_at", || ones_on_diagonal(shape, offset.saturate(), T::DTYPE))
}

/// The identity matrix of shape `(side, side)`. It is the same as [`eye`](fn@eye).
#[doc = page!(lazy, see(eye), errors, too_large)]
#[track_caller]
pub fn identity<T: Number>(side: usize) -> Expr<T> {
    Expr::build("identity", || ones_on_diagonal([side; 2], 0, T::DTYPE))
}

operations! {
    //! Diagonals and triangles

    /// The diagonal of a matrix, as a vector; or, given a vector, the square matrix that has it as
    /// its diagonal and zeros elsewhere.
    #[doc = page!(lazy)]
    /// ```
    /// let a = cupric::asarray(&ndarray::array![[1, 2], [3, 4]])?;
    /// assert_eq!(a.diag().diag().to_vec()?, [1, 0, 0, 4]);
    /// assert_eq!(a.tril().to_vec()?, [1, 0, 3, 4]);
    /// assert_eq!(a.triu_at(1).to_vec()?, [0, 2, 0, 0]);
    /// assert_eq!(a.diag_at(-1).to_vec()?, [3]);
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression holds a `Shape` error unless the array has one or two axes.
    fn diag(x) -> Expr<T> {
        Expr::build("diag", || to_or_from_diagonal(x.node?, 0))
    }

    /// One diagonal of a matrix, as a vector; or, given a vector of `n` elements, the square matrix
    /// of side `n + |offset|` that has it as that diagonal: NumPy's `diag(x, k)`.
    #[doc = page!(offset, lazy, see(diag))]
    /// # Errors
    /// The expression holds a `Shape` error unless the array has one or two axes, or if the matrix
    /// would be too large.
    fn diag_at(x, offset: impl Position) -> Expr<T> {
        Expr::build("diag_at", || to_or_from_diagonal(x.node?, offset.saturate()))
    }

    /// The diagonal of the first two axes: the elements `x[k, k]`.
    ///
    /// The result lacks those two axes, and has the diagonal as its last axis.
    #[doc = page!(view, see(trace))]
    /// # Errors
    /// The expression holds an `Index` error if the array has fewer than two axes.
    fn diagonal(x) -> Expr<T> {
        Expr::build("diagonal", || diagonal_of(&x.node?, 0, [0, 1]))
    }

    /// One diagonal of the matrices that have `axes` as their rows and columns: NumPy's
    /// `diagonal(x, offset, axis1, axis2)`.
    ///
    /// The result lacks those two axes, and has the diagonal as its last axis.
    #[doc = page!(offset, view, see(trace), errors, bad_axes)]
    fn diagonal_at(x, offset: impl Position, axes: [impl Axis; 2]) -> Expr<T> {
        Expr::build("diagonal_at", || diagonal_of(&x.node?, offset.saturate(), axes))
    }

    /// The trace: the sum of the diagonal of the first two axes. The result has the array's shape
    /// without those axes.
    #[doc = page!(Total, lazy)]
    /// ```
    /// use cupric as cp;
    ///
    /// let a = cp::asarray(&[[1i32, 2, 3], [4, 5, 6]])?;
    /// assert_eq!(a.diagonal().to_vec()?, [1, 5]);
    /// assert_eq!(a.trace().item()?, 6);
    /// assert_eq!(a.diagonal_at(1, [0, 1]).to_vec()?, [2, 6]);
    /// assert_eq!(a.trace_at(1, [0, 1]).item()?, 8);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression holds an `Index` error if the array has fewer than two axes.
    fn trace(x) -> Expr<T::Total> where [T: Number] {
        Expr::<T>::build("trace", || diagonal_of(&x.node?, 0, [0, 1])).sum(-1)
    }

    /// The sum of one diagonal of the matrices that have `axes` as their rows and columns: NumPy's
    /// `trace(x, offset, axis1, axis2)`. The result has the array's shape without those axes.
    #[doc = page!(offset, Total, lazy, see(trace), errors, bad_axes)]
    fn trace_at(x, offset: impl Position, axes: [impl Axis; 2]) -> Expr<T::Total>
    where [T: Number] {
        Expr::<T>::build("trace_at", || diagonal_of(&x.node?, offset.saturate(), axes)).sum(-1)
    }

    /// The lower triangle: the array with zeros above the diagonal of its last two axes.
    #[doc = page!(triangle, lazy, see(diag), errors, no_triangle)]
    fn tril(x) -> Expr<T> {
        Expr::build("tril", || triangle(x.node?, Op::Le, 0))
    }

    /// A lower triangle: the array with zeros above one diagonal of its last two axes. It is
    /// NumPy's `tril(x, k)`.
    #[doc = page!(offset, triangle, lazy, see(diag), errors, no_triangle)]
    fn tril_at(x, offset: impl Position) -> Expr<T> {
        Expr::build("tril_at", || triangle(x.node?, Op::Le, offset.saturate()))
    }

    /// The upper triangle: the array with zeros below the diagonal of its last two axes.
    #[doc = page!(triangle, lazy, see(diag), errors, no_triangle)]
    fn triu(x) -> Expr<T> {
        Expr::build("triu", || triangle(x.node?, Op::Ge, 0))
    }

    /// An upper triangle: the array with zeros below one diagonal of its last two axes. It is
    /// NumPy's `triu(x, k)`.
    #[doc = page!(offset, triangle, lazy, see(diag), errors, no_triangle)]
    fn triu_at(x, offset: impl Position) -> Expr<T> {
        Expr::build("triu_at", || triangle(x.node?, Op::Ge, offset.saturate()))
    }
}

impl<T: Element> Array<T> {
    /// Writes a value to the main diagonal: the elements whose indices are all equal. The value
    /// broadcasts to the diagonal's length.
    #[doc = page!(queues)]
    /// ```
    /// let mut a = cupric::ones::<i32>([2, 3]).eval()?;
    /// a.fill_diagonal(7)?;
    /// assert_eq!(a.to_vec()?, [7, 1, 1, 1, 7, 1]);
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Errors
    /// It returns a `Shape` error if the array has fewer than two axes, or has more than two that
    /// are not all of one length. Otherwise it fails as [`assign`](Self::assign) does.
    #[track_caller]
    pub fn fill_diagonal(&mut self, value: impl Operand<T, Out: Fits<T>>) -> Result<()> {
        CallSite::here("fill_diagonal").run(|| {
            let shape = self.shape();
            if shape.len() < 2 || shape.len() > 2 && shape.iter().any(|&len| len != shape[0]) {
                bail!(Shape, "shape {} is not a matrix, or a cube of more axes", Tuple(shape));
            }
            let whole = Layout::contiguous(shape);
            // Each call merges two axes into their diagonal, until one axis is left.
            let diagonal = (1..shape.len()).fold(whole, |layout, _| layout.diagonal(0, 0, 1));
            let value = value.erase().0?.into_node(T::DTYPE)?;
            let value = graph::broadcast_for_assignment(value, &diagonal.shape)?;
            exec::assign(&mut self.node, &diagonal, value)
        })
    }
}

/// Writes a value, which broadcasts, to the main diagonal of an array.
#[doc = page!(queues)]
/// See [`Array::fill_diagonal`] for an example.
///
/// # Errors
/// It fails as [`Array::fill_diagonal`] does.
#[track_caller]
pub fn fill_diagonal<T: Element>(
    x: &mut Array<T>,
    value: impl Operand<T, Out: Fits<T>>,
) -> Result<()> {
    x.fill_diagonal(value)
}

/// A matrix with ones on and below one diagonal, and zeros above it: NumPy's `tri(n, m, k)`.
#[doc = page!(offset, lazy)]
/// ```
/// assert_eq!(cupric::tri::<i32>([2, 3], 0).to_string(), "[[1 0 0]\n [1 1 0]]");
/// # Ok::<(), cupric::Error>(())
/// ```
#[doc = page!(errors, too_large)]
#[track_caller]
pub fn tri<T: Number>(shape: [usize; 2], offset: impl Position) -> Expr<T> {
    Expr::build("tri", || {
        Ok(graph::cast(compare_diagonal(&shape, Op::Le, offset.saturate())?, T::DTYPE))
    })
}
