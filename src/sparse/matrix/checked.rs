//! Matrices from users' arrays, which are checked so that no kernel can read out of bounds.

use cupric::ext::{self, CallSite};
use cupric::{
    self as cp, Array, Device, Element, Expr, FloatOrComplex, Integer, IntoExpr, Result, SliceItem,
    s,
};

use super::{CompressedFormat, Coo, Format, Matrix, oriented};
use crate::scipy_style::{fail, tuple};
use crate::sparse::compressed::{Compressed, Pattern};
use crate::sparse::indices::{Indices, items, longest, runs_of};
use crate::sparse::kernels::kernel;
use crate::sparse::triplets::Triplets;

/// An array can be a little longer, as the pointers must be.
const MAX_SIDE: usize = 1 << 58;
const AXIS_NAMES: [&str; 2] = ["row", "column"];
/// The position of a fault that is not there.
const NONE: i64 = i64::MAX;

pub(in crate::sparse) fn check_shape(shape: [usize; 2]) -> Result<[usize; 2]> {
    if shape.iter().any(|&side| side > MAX_SIDE) {
        fail!(Shape, "a side of the matrix would be longer than 2^58");
    }
    Ok(shape)
}

/// Refuses an array that is split among ranks, before a kernel would do so in its own terms.
pub(in crate::sparse) fn refuse_split<T: Element>(x: &Expr<T>) -> Result<()> {
    if ext::is_split(x) {
        fail!(
            Value,
            "a sparse matrix is on one device, and the array of shape {} is split among ranks; call `gather` for the \
             whole on every rank, or `local` for this rank's part",
            tuple(x.shape()?)
        );
    }
    Ok(())
}

fn vector<I: Integer>(name: &str, array: Expr<I>) -> Result<Array<I>> {
    match array.shape()? {
        [_] => array.eval(),
        other => fail!(Shape, "the {name} must be a vector, and have shape {}", tuple(other)),
    }
}

/// The position of the first true element, or `NONE`.
fn first(is_wrong: Expr<bool>) -> Result<Expr<i64>> {
    Ok(match is_wrong.shape()?[0] {
        0 => cp::full([], NONE),
        len => cp::where_(is_wrong, cp::iota(len), NONE).min(..),
    })
}

/// The first entry whose index is outside the shape along an axis, or `NONE`.
fn first_outside<I: Integer>(
    indices: &Array<I>,
    axis: usize,
    shape: [usize; 2],
) -> Result<Expr<i64>> {
    let wide = indices.cast::<i64>();
    first(wide.clone().lt(0) | wide.ge(shape[axis] as i64))
}

/// `entry` is what [`first_outside`] has found.
fn check_range<I: Integer>(
    entry: i64,
    indices: &Array<I>,
    axis: usize,
    shape: [usize; 2],
) -> Result<()> {
    if entry != NONE {
        let (name, index) = (AXIS_NAMES[axis], indices.slice(s![entry]).item()?);
        fail!(
            Index,
            "entry {entry} has {name} {index}, which is out of range for shape {}",
            tuple(&shape)
        );
    }
    Ok(())
}

/// How often an index is not above the one before it in its row. It is meaningless unless the pointers are valid.
fn count_disorder<I: Integer, J: Integer>(indptr: &Array<I>, indices: &Array<J>) -> Expr<i64> {
    kernel! {
        // SAFETY: the body checks the position.
        static FALLS_AT_START = unsafe("falls_at_start", "raw J indices, I start, I end", "bool falls",
            "falls = start < end && 0 < start && start < indices.size() && indices[start] <= indices[start - 1]")
    }
    let falls = indices.slice(s![1..]).le(indices.slice(s![..-1]));
    let between_rows =
        FALLS_AT_START.call::<bool>((indices, indptr.slice(s![..-1]), indptr.slice(s![1..])));
    falls.count_nonzero(..) - between_rows.count_nonzero(..)
}

/// The values for the entries of `indices`. They and the `other` index array must be on its device.
fn values_of<T: FloatOrComplex>(
    values: Expr<T>,
    indices: &Array<impl Integer>,
    other: Device,
) -> Result<Expr<T>> {
    let (len, device) = (indices.len(), indices.device());
    if !matches!(values.shape()?, []) && values.shape()? != [len] {
        fail!(
            Shape,
            "there are {len} indices, and the values have shape {}",
            tuple(values.shape()?)
        );
    }
    let values = device.scope(|| values.broadcast_to([len]).eval())?;
    if let Some(other) = [values.device(), other].into_iter().find(|&other| other != device) {
        fail!(Value, "the arrays are on both {device} and {other}; use `to_device`");
    }
    Ok(values.into_expr())
}

impl<T: FloatOrComplex> Coo<T> {
    /// A matrix from each entry's row, column and value, in any order. An element with several entries is their
    /// sum. One number can stand for all the values. It waits for the device, to check the indices.
    ///
    /// See [`Matrix`] for an example.
    ///
    /// # Errors
    /// An `Index` error that gives the first index outside the shape; a negative one is outside. A `Shape` error
    /// if the three are not vectors of one length.
    #[track_caller]
    pub fn new<I: Integer, J: Integer>(
        rows: impl IntoExpr<Element = I>,
        columns: impl IntoExpr<Element = J>,
        values: impl IntoExpr<Element = T>,
        shape: [usize; 2],
    ) -> Result<Self> {
        CallSite::here("Coo::new").run(|| {
            check_shape(shape)?;
            let (rows, columns) =
                (vector("rows", rows.into_expr())?, vector("columns", columns.into_expr())?);
            if rows.len() != columns.len() {
                fail!(
                    Shape,
                    "there are {} row indices and {} column indices",
                    rows.len(),
                    columns.len()
                );
            }
            let values = values_of(values.into_expr(), &rows, columns.device())?;
            rows.device().scope(|| {
                let [row_outside, column_outside] =
                    items([first_outside(&rows, 0, shape)?, first_outside(&columns, 1, shape)?])?;
                check_range(row_outside, &rows, 0, shape)?;
                check_range(column_outside, &columns, 1, shape)?;
                Triplets::new(shape, [rows.cast(), columns.cast()], values).map(Self::from_triplets)
            })
        })
    }
}

impl<T: FloatOrComplex, F: CompressedFormat> Matrix<T, F> {
    /// A matrix from its [`indptr`](Self::indptr), [`indices`](Self::indices) and [`data`](Self::data). Indices
    /// that do not ascend are sorted, and duplicates are summed. It waits for the device, to check the parts.
    ///
    /// ```
    /// use cupric::{self as cp, sparse::Csr};
    ///
    /// let (indptr, indices) = (cp::asarray(&[0, 2, 2])?, cp::asarray(&[1, 0])?);
    /// let a = Csr::from_parts(&indptr, &indices, cp::asarray(&[5.0, 7.0])?, [2, 2])?;
    /// assert_eq!(a.to_dense().to_vec()?, [7.0, 5.0, 0.0, 0.0]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// A `Value` error that gives the first pointer that falls, or the ends if they are not 0 and the number of
    /// entries. An `Index` error that gives the first index outside the shape. A `Shape` error for a wrong length.
    #[track_caller]
    pub fn from_parts<I: Integer, J: Integer>(
        indptr: impl IntoExpr<Element = I>,
        indices: impl IntoExpr<Element = J>,
        data: impl IntoExpr<Element = T>,
        shape: [usize; 2],
    ) -> Result<Self> {
        CallSite::here("from_parts").run(|| {
            let own_shape = oriented(F::MAJOR, check_shape(shape)?);
            let (indptr, indices) =
                (vector("pointers", indptr.into_expr())?, vector("indices", indices.into_expr())?);
            let values = values_of(data.into_expr(), &indices, indptr.device())?;
            let compressed = indptr.device().scope(|| {
                let (is_ordered, longest_row) = check_parts(&indptr, &indices, F::MAJOR, shape)?;
                if !is_ordered {
                    let arrays = [runs_of(&indptr, indices.len()), indices.cast()];
                    return Triplets::new(own_shape, arrays, values)?.compress();
                }
                let arrays =
                    Indices::converted(own_shape, indptr.clone().into_expr(), indices.into_expr())?;
                let pattern = Pattern::with_longest_row(own_shape, arrays, longest_row)?;
                Ok(Compressed { pattern, values: values.ascontiguousarray().eval()? })
            })?;
            Self::from_compressed(compressed, F::MAJOR)
        })
    }
}

/// Checks the arrays of a matrix that is compressed along the axis `major`, in one wait. It gives whether each line's
/// indices strictly ascend, and the length of the longest line.
fn check_parts<I: Integer, J: Integer>(
    indptr: &Array<I>,
    indices: &Array<J>,
    major: usize,
    shape: [usize; 2],
) -> Result<(bool, usize)> {
    let (name, lines, nnz) = (AXIS_NAMES[major], shape[major], indices.len());
    if indptr.len() != lines + 1 {
        fail!(Shape, "{lines} {name}s need {} pointers, and there are {}", lines + 1, indptr.len());
    }
    let wide = |item: SliceItem| indptr.slice([item]).cast::<i64>();
    let [fall, start, end, outside, disorder, longest_line] = items([
        first(wide((1..).into()).lt(wide((..-1).into())))?,
        wide(0.into()),
        wide((-1).into()),
        first_outside(indices, 1 - major, shape)?,
        count_disorder(indptr, indices),
        longest(indptr.cast::<i64>().diff(0)),
    ])?;
    let at = |position: i64| indptr.slice(s![position]).item();
    if fall != NONE {
        fail!(Value, "the pointers fall from {} to {} at {name} {fall}", at(fall)?, at(fall + 1)?);
    }
    if start != 0 || end != nnz as i64 {
        let (start, end) = (at(0)?, at(-1)?);
        fail!(
            Value,
            "the pointers run from {start} to {end}, and {nnz} entries need them to run from 0 to {nnz}"
        );
    }
    check_range(outside, indices, 1 - major, shape)?;
    Ok((disorder == 0, longest_line as usize))
}

impl<T: FloatOrComplex, F: Format> Matrix<T, F> {
    /// The elements of a dense matrix that are not 0. It waits for the device, to count them.
    ///
    /// ```
    /// use cupric::{self as cp, sparse::Csc};
    ///
    /// let a = Csc::from_dense(cp::asarray(&[[0.0, 2.0], [3.0, 0.0]])?)?;
    /// assert_eq!(a.data().to_vec()?, [3.0, 2.0]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// A `Shape` error if the array does not have two axes.
    #[track_caller]
    pub fn from_dense(dense: impl IntoExpr<Element = T>) -> Result<Self> {
        CallSite::here("from_dense").run(|| {
            let dense = dense.into_expr();
            refuse_split(&dense)?;
            let dense = dense.eval()?;
            if dense.shape().len() != 2 {
                fail!(
                    Shape,
                    "a matrix has two axes, and the array has shape {}",
                    tuple(dense.shape())
                );
            }
            let dense = if F::MAJOR == 0 { dense } else { dense.t().eval()? };
            let shape = [dense.shape()[0], dense.shape()[1]];
            dense.device().scope(|| {
                let (found, width) = (dense.flatnonzero()?, shape[1].max(1) as i64);
                let arrays = [found.floor_divide(width), found.remainder(width)];
                let entries = Triplets::new(shape, arrays, dense.take(&found, ..))?;
                Self::from_compressed(entries.compress_sorted()?, F::MAJOR)
            })
        })
    }
}
