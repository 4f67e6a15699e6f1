//! Matrices from users' arrays, which are checked so that no kernel can read out of bounds.

use cupric::ext::CallSite;
use cupric::{Array, Device, Expr, FloatOrComplex, Integer, IntoExpr, Result, s};

use super::{CompressedFormat, Coo, Format, Matrix, oriented};
use crate::scipy_style::{fail, tuple};
use crate::sparse::compressed::{Compressed, Pattern};
use crate::sparse::indices::{Indices, runs_of};
use crate::sparse::rowwise;
use crate::sparse::triplets::Triplets;

/// An array can be a little longer, as the pointers must be.
const MAX_SIDE: usize = 1 << 58;
const AXIS_NAMES: [&str; 2] = ["row", "column"];

pub(in crate::sparse) fn check_shape(shape: [usize; 2]) -> Result<[usize; 2]> {
    if shape.iter().any(|&side| side > MAX_SIDE) {
        fail!(Shape, "a side of the matrix would be longer than 2^58");
    }
    Ok(shape)
}

fn vector<I: Integer>(name: &str, array: Expr<I>) -> Result<Array<I>> {
    match array.shape()? {
        [_] => array.eval(),
        other => fail!(Shape, "the {name} must be a vector, and have shape {}", tuple(other)),
    }
}

/// The position of the first true element. It waits.
fn first(is_wrong: Expr<bool>) -> Result<Option<i64>> {
    is_wrong.clone().any(..).item()?.then(|| is_wrong.argmax(..).item()).transpose()
}

/// Checks the entries' indices along one axis.
fn within<I: Integer>(indices: &Array<I>, axis: usize, shape: [usize; 2]) -> Result<Expr<i64>> {
    let wide = indices.cast::<i64>();
    if let Some(entry) = first(wide.clone().lt(0) | wide.clone().ge(shape[axis] as i64))? {
        let (name, index) = (AXIS_NAMES[axis], indices.slice(s![entry]).item()?);
        fail!(
            Index,
            "entry {entry} has {name} {index}, which is out of range for shape {}",
            tuple(&shape)
        );
    }
    Ok(wide)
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
            let arrays = [within(&rows, 0, shape)?, within(&columns, 1, shape)?];
            rows.device().scope(|| Triplets::new(shape, arrays, values)).map(Self::from_triplets)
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
            check_pointers(&indptr, AXIS_NAMES[F::MAJOR], own_shape[0], indices.len())?;
            let minor = within(&indices, 1 - F::MAJOR, shape)?;
            let compress = || {
                if rowwise::suits(indptr.device()) {
                    let arrays = Indices::new(own_shape, [indptr.cast(), minor.clone()])?;
                    if rowwise::ascend(&arrays)? {
                        let values = values.ascontiguousarray().eval()?;
                        return Ok(Compressed {
                            pattern: Pattern::new(own_shape, arrays)?,
                            values,
                        });
                    }
                }
                Triplets::new(own_shape, [runs_of(&indptr, indices.len()), minor], values)?
                    .compress()
            };
            Self::from_compressed(indptr.device().scope(compress)?, F::MAJOR)
        })
    }
}

fn check_pointers<I: Integer>(
    indptr: &Array<I>,
    name: &str,
    lines: usize,
    nnz: usize,
) -> Result<()> {
    if indptr.len() != lines + 1 {
        fail!(Shape, "{lines} {name}s need {} pointers, and there are {}", lines + 1, indptr.len());
    }
    let at = |position: i64| indptr.slice(s![position]);
    if let Some(line) =
        first(indptr.slice(s![1..]).cast::<i64>().lt(indptr.slice(s![..-1]).cast::<i64>()))?
    {
        fail!(
            Value,
            "the pointers fall from {} to {} at {name} {line}",
            at(line).item()?,
            at(line + 1).item()?
        );
    }
    if at(0).cast::<i64>().item()? != 0 || at(-1).cast::<i64>().item()? != nnz as i64 {
        let (start, end) = (at(0).item()?, at(-1).item()?);
        fail!(
            Value,
            "the pointers run from {start} to {end}, and {nnz} entries need them to run from 0 to {nnz}"
        );
    }
    Ok(())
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
            let dense = dense.into_expr().eval()?;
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
