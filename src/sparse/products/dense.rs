//! The product with a dense vector or matrix. Short rows get a thread each, in a kernel that fuses with the
//! work around it, and others are cut into [tiles](super::tiles).

use cupric::ext::{CallSite, InputList};
use cupric::{self as cp, Expr, FloatOrComplex, Result, s};

use super::check_shapes;
use super::tiles;
use crate::sparse::compressed::Compressed;
use crate::sparse::indices::typed;
use crate::sparse::kernels::kernel;
use crate::sparse::matrix::refuse_split;

/// Rows that could have tiles, up to this length, still get a thread for each column if the operand is so wide that
/// neighbouring threads share a row.
const MAX_SERIAL_ROW: usize = 64;
const MIN_WIDE_OPERAND: usize = 4;

kernel! {
    // SAFETY: `row` is one of the matrix's, and `x` has an element for each of its columns.
    static BY_VECTOR = unsafe("sparse_matvec",
        "raw I indptr, raw I indices, raw V values, raw T x, int64 row", "T y",
        "for (I k = indptr[row], end = indptr[row + 1]; k < end; ++k) y += T(values[k]) * x[indices[k]]")
}

kernel! {
    // SAFETY: `row` is one of the matrix's, and `x` is flat, with `width` elements for each of its columns.
    static BY_MATRIX = unsafe("sparse_matmul",
        "raw I indptr, raw I indices, raw V values, raw T x, int64 row, int64 column, int64 width", "T y",
        "for (I k = indptr[row], end = indptr[row + 1]; k < end; ++k) y += T(values[k]) * x[indices[k] * width + column]")
}

/// `T` holds every value of `V`.
pub(in crate::sparse) fn dense<V: FloatOrComplex, T: FloatOrComplex>(
    call: CallSite<'static>,
    a: &Compressed<V>,
    x: Expr<T>,
) -> Result<Expr<T>> {
    check_shapes(&a.shape(), x.shape()?)?;
    refuse_split(&x)?;
    let (height, width) = (a.shape()[0], x.shape()?.get(1).copied());
    let is_serial = a.pattern.longest_row <= MAX_SERIAL_ROW && width >= Some(MIN_WIDE_OPERAND);
    if let Some(first_rows) = a.pattern.first_rows.as_ref().filter(|_| !is_serial) {
        return tiles::product(call, a, first_rows, x);
    }
    let inputs = a.after(InputList::new());
    Ok(match width {
        None => BY_VECTOR.call::<T>(inputs.with(x).with(cp::iota(height))),
        Some(width) => {
            let places = inputs.with(x.ravel()).with(cp::iota([height, 1])).with(cp::iota(width));
            BY_MATRIX.call::<T>(places.with(width as i64))
        }
    })
}

pub(in crate::sparse) fn row_sums<T: FloatOrComplex>(
    call: CallSite<'static>,
    a: &Compressed<T>,
) -> Result<Expr<T>> {
    kernel! {
        // SAFETY: each pair of pointers lies within the values.
        static SUM = unsafe("sparse_row_sums", "raw T values, I start, I end", "T sum",
            "for (I k = start; k < end; ++k) sum += values[k]")
    }
    match &a.pattern.first_rows {
        Some(first_rows) => tiles::row_sums(call, a, first_rows),
        None => Ok(typed!(&a.pattern.arrays, [indptr, _] => {
            SUM.call::<T>((&a.values, indptr.slice(s![..-1]), indptr.slice(s![1..])))
        })),
    }
}
