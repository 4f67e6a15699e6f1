//! Functions that give indices along each axis: those of a triangle, of the nonzero elements, or of
//! row-major positions.

use smallvec::smallvec;

use super::compact::Grouped;
use super::masks::true_indices;
use super::selection::unravel;
use crate::array::{Array, Expr, IntoExpr, operations, page};
use crate::dtype::{DType, Element, Integer, Number};
use crate::error::{CallSite, Result, bail, counted};
use crate::exec;
use crate::graph::{self, NodeRef, integer};
use crate::ir::{Helper, Op};
use crate::layout::{Position, Shape, Tuple, check_shape};
use crate::routines::shape::array_list::MixedList;

const ROW_OF_ENTRY: &Helper = &Helper::new("row_of_entry", "cupric/routines/gather.cuh", 40);
const START_OF_ROW: &Helper = &Helper::new("start_of_row", "cupric/routines/gather.cuh", 10);

#[derive(Clone, Copy)]
enum Triangle {
    Lower,
    Upper,
}

/// The number of a matrix's elements that are on or below the diagonal at `offset`.
fn count_lower([rows, columns]: [i128; 2], offset: i128) -> i128 {
    let triangular = |side: i128| side.max(0) * (side.max(0) + 1) / 2;
    // This counts a triangle that is not bounded by the matrix, and takes away its parts above the
    // matrix and to the right of it.
    let from_column = |first| triangular(rows + offset - first) - triangular(offset - first);
    from_column(0) - from_column(columns)
}

/// The row and the column of each element of a triangle.
fn rows_and_columns(triangle: Triangle, shape: [usize; 2], offset: i128) -> Result<[NodeRef; 2]> {
    check_shape(&shape)?;
    let [rows, columns] = shape.map(|extent| extent as i128);
    // In row `r`, the triangle's edge lies just before column `r + cut`. The lower triangle is to
    // the left of it, and the upper one to the right.
    let cut = (offset + i128::from(matches!(triangle, Triangle::Lower))).clamp(-rows, columns);
    let before_cut = count_lower([rows, columns], cut - 1);
    // The number of the triangle's elements, and the rows that have any.
    let (len, occupied) = match triangle {
        Triangle::Lower => (before_cut, (1 - cut).clamp(0, rows)..rows),
        Triangle::Upper => (rows * columns - before_cut, 0..(columns - cut).min(rows)),
    };
    let entry = graph::iota(&[len as usize])?;
    if len == 0 {
        return Ok([entry.clone(), entry]);
    }

    // An upper triangle that is read backwards is a lower one, whose rows grow.
    let constant = |value: i128| integer(value as i64);
    let from = |end: i128, node| graph::binary(Op::Subtract, constant(end - 1), node);
    let (entry, first_len) = match triangle {
        Triangle::Lower => (entry, occupied.start + cut),
        Triangle::Upper => (from(len, entry)?, columns - (occupied.end - 1 + cut)),
    };
    let first_len = first_len.min(columns);
    let growing_rows = (columns - first_len).min(occupied.end - occupied.start);
    let sizes = [first_len, growing_rows, columns].map(constant);
    let apply = |helper, node| {
        graph::helper(helper, DType::Int64, sizes.iter().cloned().chain([node]).collect())
    };
    let row = apply(ROW_OF_ENTRY, entry.clone())?;
    let column = graph::binary(Op::Subtract, entry, apply(START_OF_ROW, row.clone())?)?;
    Ok(match triangle {
        Triangle::Lower => [graph::binary(Op::Add, row, constant(occupied.start))?, column],
        Triangle::Upper => [from(occupied.end, row)?, from(columns, column)?],
    })
}

#[track_caller]
fn indices_of(
    name: &str,
    triangle: Triangle,
    shape: [usize; 2],
    offset: impl Position,
) -> (Expr<i64>, Expr<i64>) {
    let both = CallSite::here(name).run(|| rows_and_columns(triangle, shape, offset.widen()));
    [0, 1].map(|axis| Expr::new(both.clone().map(|both| both[axis].clone()))).into()
}

/// The indices of the upper triangle of a square matrix: the elements on and above its diagonal.
#[doc = page!(triangle_indices, lazy)]
/// ```
/// use cupric as cp;
///
/// let (rows, columns) = cp::triu_indices(2);
/// assert_eq!((rows.to_vec()?, columns.to_vec()?), (vec![0, 0, 1], vec![0, 1, 1]));
///
/// let x = cp::asarray(&[1, 3, 7])?;
/// let (i, j) = cp::triu_indices_at([3, 3], 1); // each pair once
/// assert_eq!((x.take(j, 0) - x.take(i, 0)).to_vec()?, [2, 6, 4]);
/// # Ok::<(), cp::Error>(())
/// ```
#[doc = page!(errors, matrix_too_large)]
#[track_caller]
pub fn triu_indices(side: usize) -> (Expr<i64>, Expr<i64>) {
    indices_of("triu_indices", Triangle::Upper, [side; 2], 0)
}

/// The indices of the elements on and above one diagonal of a matrix of this shape: NumPy's
/// `triu_indices(n, k, m)`.
#[doc = page!(offset, triangle_indices, lazy, see(triu_indices), errors, matrix_too_large)]
#[track_caller]
pub fn triu_indices_at(shape: [usize; 2], offset: impl Position) -> (Expr<i64>, Expr<i64>) {
    indices_of("triu_indices_at", Triangle::Upper, shape, offset)
}

/// The indices of the lower triangle of a square matrix: the elements on and below its diagonal.
#[doc = page!(triangle_indices, lazy, see(triu_indices), errors, matrix_too_large)]
#[track_caller]
pub fn tril_indices(side: usize) -> (Expr<i64>, Expr<i64>) {
    indices_of("tril_indices", Triangle::Lower, [side; 2], 0)
}

/// The indices of the elements on and below one diagonal of a matrix of this shape: NumPy's
/// `tril_indices(n, k, m)`.
#[doc = page!(offset, triangle_indices, lazy, see(triu_indices), errors, matrix_too_large)]
#[track_caller]
pub fn tril_indices_at(shape: [usize; 2], offset: impl Position) -> (Expr<i64>, Expr<i64>) {
    indices_of("tril_indices_at", Triangle::Lower, shape, offset)
}

/// The result of `argwhere`.
fn true_coordinates(x: &NodeRef) -> Result<NodeRef> {
    let has_axes = !x.shape().is_empty();
    let with_axes = if has_axes { x.clone() } else { graph::ravel(x) };
    let all = true_indices(&with_axes, Grouped::ByElement)?.swap_remove(0);
    if has_axes {
        Ok(all)
    } else {
        exec::evaluate_one(&graph::zeros(all.dtype, &[all.shape()[0], 0])?)
    }
}

/// The result of `unravel_index`, with a fault for a position that is negative or past the end.
fn checked_coordinates(call: CallSite, given: NodeRef, shape: &[usize]) -> Result<Vec<NodeRef>> {
    let len = check_shape(shape)?;
    if len == 0 && given.layout.len() != 0 {
        bail!(Index, "shape {} has no elements, so every index is out of range", Tuple(shape));
    }
    unravel(graph::checked_non_negative_index(call, given, 0, len)?, shape)
}

/// Converts indices along each axis of a shape to positions in its row-major order. It is the inverse
/// of [`unravel_index`](fn@unravel_index).
///
/// There is an array of integers for each axis, and they broadcast to the result's shape. For NumPy's
/// modes `wrap` and `clip`, apply `%` or [`clip`](fn@crate::clip) to them first.
#[doc = page!(lazy)]
/// ```
/// use cupric as cp;
///
/// let (rows, columns) = (cp::asarray(&[0, 2])?, cp::asarray(&[3, 1])?);
/// assert_eq!(cp::ravel_multi_index([&rows, &columns], [3, 4]).to_vec()?, [3, 9]);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// The expression holds a `Shape` error unless there is one array for each axis and they broadcast,
/// and a `Type` error if one is not of integers. If an index is negative or past the end of its axis,
/// the next download returns an error.
#[track_caller]
pub fn ravel_multi_index(indices: impl MixedList, shape: impl Shape) -> Expr<i64> {
    let call = CallSite::here("ravel_multi_index");
    Expr::new(call.run(|| {
        let (indices, shape) = (indices.into_mixed_pieces().nodes()?, shape.extents());
        check_shape(shape)?;
        if indices.len() != shape.len() {
            let given = counted(indices.len(), "array");
            bail!(
                Shape,
                "shape {} needs indices for each axis, and there are {given}",
                Tuple(shape)
            );
        }
        indices.into_iter().enumerate().try_fold(integer(0), |position, (axis, index)| {
            if !index.dtype.is_integer() {
                bail!(
                    Type,
                    "the indices for axis {axis} are {}, not integers",
                    index.dtype.rust_name()
                );
            }
            let index = graph::checked_non_negative_index(call, index, axis, shape[axis])?;
            graph::helper(
                Helper::ADVANCE,
                DType::Int64,
                smallvec![index, position, graph::count(shape[axis])],
            )
        })
    }))
}

operations! {
    //! Indices along each axis

    /// The indices of the elements that are true or nonzero, grouped by element.
    ///
    /// The result is a matrix with a row for each such element, in row-major order, and a column
    /// for each axis of the array.
    #[doc = page!(sized_by_data)]
    /// ```
    /// let x = cupric::asarray(&ndarray::array![[0, 5, 0], [7, 0, 0]])?;
    /// assert_eq!(x.argwhere()?.to_string(), "[[0 1]\n [1 0]]");
    /// # Ok::<(), cupric::Error>(())
    /// ```
    #[doc = page!(errors, evaluates, reports_faults)]
    fn argwhere(x) -> Result<Array<i64>> where [T: Number] {
        CallSite::here("argwhere").run(|| {
            let x = x.node?;
            exec::on_device_of([&x], || true_coordinates(&x)).map(Array::new)
        })
    }

    /// Converts row-major positions in an array of this shape to indices along each of its axes.
    ///
    /// The result has one expression for each axis, and each has the shape of the positions.
    #[doc = page!(lazy)]
    /// ```
    /// let x = cupric::asarray(&ndarray::array![[0, 5, 0], [7, 0, 0]])?;
    /// let peak = cupric::eval(x.argmax(..).unravel_index(x.shape()))?;
    /// assert_eq!((peak[0].item()?, peak[1].item()?), (1, 0));
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Errors
    /// Each expression holds a `Shape` error if the shape is too large, and an `Index` error if it
    /// has no elements and there are positions. If a position is negative or past the end, the next
    /// download returns an error.
    fn unravel_index(positions, shape: impl Shape) -> Vec<Expr<i64>> where [T: Integer] {
        let call = CallSite::here("unravel_index");
        let shape = shape.extents();
        match call.run(|| checked_coordinates(call, positions.node?, shape)) {
            Ok(indices) => indices.into_iter().map(|index| Expr::new(Ok(index))).collect(),
            Err(error) => vec![Expr::new(Err(error)); shape.len()],
        }
    }
}
