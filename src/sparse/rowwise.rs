//! Changes to a matrix's pattern that give each row to one thread, which walks its entries in order.
//!
//! They suit short rows, and the CPU device, whose few threads make a long row no burden. For long rows a GPU gets sorts
//! and searches instead, with a thread for each entry.

use cupric::ext::{self, InputList};
use cupric::{self as cp, Array, Device, ElementwiseKernel, FloatOrComplex, Result, s};

use super::compressed::Compressed;
use super::indices::typed;
use super::kernels::kernel;
use super::triplets::Triplets;
use super::unfilled::Unfilled;
use super::union::Operation;

/// On a GPU, the longest row that one thread walks. Neighbouring threads then still share sectors of memory.
const MAX_WALKED: usize = 6;

pub(super) fn suits(device: Device, longest_row: usize) -> bool {
    longest_row <= MAX_WALKED || !ext::prefers_cooperation(device)
}

/// Makes a matrix in two passes. After `inputs`, `count` takes a row and gives its length, and `fill` takes where the
/// row starts and writes its indices and values.
pub(super) fn build<T: FloatOrComplex>(
    [count, fill]: [&ElementwiseKernel; 2],
    shape: [usize; 2],
    inputs: impl Fn() -> InputList,
) -> Result<Compressed<T>> {
    let lens = count.call::<i64>(inputs().with(cp::iota(shape[0]))).eval()?;
    let mut matrix = Unfilled::new(shape, lens)?;
    typed!(&mut matrix.arrays, [indptr, indices] => {
        fill.call_into(inputs().with(indptr.slice(s![..-1])), (indices, &mut matrix.values))
    })?;
    matrix.finish()
}

/// Gives the two kernels for [`build`], from a body that calls `emit(column, value)` for each entry of `row`, in the
/// columns' order. Both passes run it on the same inputs, so the second stays within the row's part of the outputs.
macro_rules! passes {
    (unsafe($label:literal, $inputs:expr, $body:expr $(,)?)) => {{
        kernel! {
            // SAFETY: the caller's comment says why.
            static COUNT = unsafe($label, &format!("{}, int64 row", $inputs), "int64 len",
                concat!("auto emit = [&](long long, T) { ++len; };", $body))
        }
        kernel! {
            // SAFETY: likewise.
            static FILL = unsafe($label, &format!("{}, K start", $inputs), "raw K new_indices, raw T new_values",
                concat!("const long long row = i; long long at = start;
                    auto emit = [&](long long column, T value) { new_indices[at] = column; new_values[at++] = value; };",
                    $body))
        }
        [&*COUNT, &*FILL]
    }};
}

pub(super) const MATRIX: &str = "raw I indptr, raw I indices, raw T values";
pub(super) const OTHER_MATRIX: &str = "raw J other_indptr, raw J other_indices, raw T other_values";

/// The matrices have one shape. The result stores no zeros.
pub(super) fn union<T: FloatOrComplex>(
    operation: Operation,
    a: &Compressed<T>,
    b: &Compressed<T>,
) -> Result<Compressed<T>> {
    // SAFETY: the body stays within the row in both matrices.
    let kernels = passes!(unsafe("union_of_rows", format!("{MATRIX}, {OTHER_MATRIX}, int32 operation"),
        "const long long end = indptr[row + 1], other_end = other_indptr[row + 1], none = ~0ull >> 1;
         for (long long j = indptr[row], k = other_indptr[row]; j < end || k < other_end;) {
           const long long left = j < end ? indices[j] : none, right = k < other_end ? other_indices[k] : none;
           const T a = left <= right ? values[j++] : T(0), b = right <= left ? other_values[k++] : T(0);
           const T value = operation == 0 ? a + b : operation == 1 ? a - b : a * b;
           if (value != T(0)) emit(left < right ? left : right, value);
         }"));
    build(kernels, a.shape(), || b.after(a.after(InputList::new())).with(operation as i32))
}

/// Writes each entry to `dense`, which has the matrix's elements at these steps between rows and between columns.
pub(super) fn spread<T: FloatOrComplex>(
    a: &Compressed<T>,
    steps: [usize; 2],
    dense: &mut Array<T>,
) -> Result<()> {
    kernel! {
        // SAFETY: there is a thread for each row, and each entry has its own element of the output.
        static SPREAD = unsafe("spread_rows", &format!("{MATRIX}, int64 down, int64 across"), "raw T dense",
            "for (long long j = indptr[i], end = indptr[i + 1]; j < end; ++j)
               dense[i * down + indices[j] * across] = values[j];")
    }
    let inputs = a.after(InputList::new()).with(steps[0] as i64).with(steps[1] as i64);
    SPREAD.call_over_into([a.shape()[0]], inputs, dense)
}

/// The columns from `start` to before `end`.
pub(super) fn column_range<T: FloatOrComplex>(
    a: &Compressed<T>,
    start: usize,
    end: usize,
) -> Result<Compressed<T>> {
    // SAFETY: the body stays within the row.
    let kernels = passes!(unsafe("range_of_columns", format!("{MATRIX}, int64 left, int64 right"),
        "for (long long j = indptr[row], end = indptr[row + 1]; j < end; ++j)
           if (indices[j] >= left && indices[j] < right) emit(indices[j] - left, values[j]);"));
    build(kernels, [a.shape()[0], end - start], || {
        a.after(InputList::new()).with(start as i64).with(end as i64)
    })
}

/// The entries for which `keeps` is true.
pub(super) fn filtered<T: FloatOrComplex>(
    a: &Compressed<T>,
    keeps: &Array<bool>,
) -> Result<Compressed<T>> {
    // SAFETY: the body stays within the row, and `keeps` has an element for each entry.
    let kernels = passes!(unsafe("kept_entries", format!("{MATRIX}, raw bool keeps"),
        "for (long long j = indptr[row], end = indptr[row + 1]; j < end; ++j)
           if (keeps[j]) emit(indices[j], values[j]);"));
    build(kernels, a.shape(), || a.after(InputList::new()).with(keeps))
}

/// The listed rows, which are within the shape.
pub(super) fn listed_rows<T: FloatOrComplex>(
    a: &Compressed<T>,
    rows: &Array<i64>,
) -> Result<Compressed<T>> {
    // SAFETY: the result has a row for each of `rows`, and the body stays within the row that it names.
    let kernels = passes!(unsafe("listed_rows", format!("{MATRIX}, raw int64 rows"),
        "for (long long j = indptr[rows[row]], end = indptr[rows[row] + 1]; j < end; ++j) emit(indices[j], values[j]);"));
    build(kernels, [rows.len(), a.shape()[1]], || a.after(InputList::new()).with(rows))
}

/// `places` has each column's new number, below `width`, or -1 to drop it. The new numbers strictly ascend.
pub(super) fn listed_columns<T: FloatOrComplex>(
    a: &Compressed<T>,
    places: &Array<i32>,
    width: usize,
) -> Result<Compressed<T>> {
    // SAFETY: the body stays within the row, and `places` has an element for each column.
    let kernels = passes!(unsafe("listed_columns", format!("{MATRIX}, raw int32 places"),
        "for (long long j = indptr[row], end = indptr[row + 1]; j < end; ++j)
           if (places[indices[j]] >= 0) emit(places[indices[j]], values[j]);"));
    build(kernels, [a.shape()[0], width], || a.after(InputList::new()).with(places))
}

/// The Kronecker product, which has this shape.
pub(super) fn kron<T: FloatOrComplex>(
    shape: [usize; 2],
    a: &Compressed<T>,
    b: &Compressed<T>,
) -> Result<Compressed<T>> {
    // SAFETY: a row of the product is made of one row of each matrix.
    let kernels = passes!(unsafe("kron_of_rows", format!("{MATRIX}, {OTHER_MATRIX}, int64 width"),
        "const long long height = other_indptr.size() - 1, outer = row / height, inner = row % height;
         for (long long j = indptr[outer]; j < indptr[outer + 1]; ++j)
           for (long long k = other_indptr[inner], end = other_indptr[inner + 1]; k < end; ++k)
             emit(indices[j] * width + other_indices[k], values[j] * other_values[k]);"));
    build(kernels, shape, || b.after(a.after(InputList::new())).with(b.shape()[1] as i64))
}

/// A matrix from its diagonals, without their zeros. There are some, their offsets differ, and each has its full length.
pub(super) fn diagonals<T: FloatOrComplex>(
    shape: [usize; 2],
    mut diagonals: Vec<(i64, Array<T>)>,
) -> Result<Compressed<T>> {
    // SAFETY: an element within the shape is one of its diagonal's.
    let kernels = passes!(unsafe("rows_of_diagonals", "raw int64 offsets, raw int64 starts, raw T values, int64 width",
        "const long long first = row + offsets[0] >= 0 ? 0 : lower_bound(offsets, 0, offsets.size(), -row);
         for (long long k = first; k < offsets.size() && row + offsets[k] < width; ++k) {
           const T value = values[starts[k] + (offsets[k] < 0 ? row + offsets[k] : row)];
           if (value != T(0)) emit(row + offsets[k], value);
         }"));
    diagonals.sort_by_key(|(offset, _)| *offset);
    let (offsets, values): (Vec<_>, Vec<_>) = diagonals.into_iter().unzip();
    let starts = values
        .iter()
        .scan(0, |end, diagonal| Some(std::mem::replace(end, *end + diagonal.len() as i64)));
    let (offsets, starts) = (cp::asarray(&offsets)?, cp::asarray(&Vec::from_iter(starts))?);
    let values = cp::concatenate(values, 0).eval()?;
    build(kernels, shape, || {
        InputList::new().with(&offsets).with(&starts).with(&values).with(shape[1] as i64)
    })
}

/// Places each part with its first element at a row and a column. They lie within the shape without overlapping, and
/// those that share a row come from left to right.
pub(super) fn blocks<T: FloatOrComplex>(
    shape: [usize; 2],
    parts: &[([usize; 2], Compressed<T>)],
) -> Result<Compressed<T>> {
    kernel! {
        // SAFETY: each row of the whole has room for its entries in all the parts, and `ends` passes each one once.
        static APPEND = unsafe("append_to_rows", &format!("{MATRIX}, int64 top, int64 left"),
            "raw K ends, raw K new_indices, raw T new_values",
            "long long at = ends[top + i];
             for (long long j = indptr[i], end = indptr[i + 1]; j < end; ++j) {
               new_indices[at] = indices[j] + left;
               new_values[at++] = values[j];
             }
             ends[top + i] = at;")
    }
    let mut lens = cp::zeros::<i64>([shape[0]]).eval()?;
    for ([top, _], part) in parts {
        let rows = s![*top..top + part.shape()[0]];
        lens.assign(rows, lens.slice(rows) + part.pattern.row_lens())?;
    }
    let mut matrix = Unfilled::new(shape, lens)?;
    typed!(&mut matrix.arrays, [indptr, indices] => {
        let mut ends = indptr.copy().eval()?;
        for ([top, left], part) in parts {
            let inputs = part.after(InputList::new()).with(*top as i64).with(*left as i64);
            APPEND.call_over_into([part.shape()[0]], inputs, (&mut ends, &mut *indices, &mut matrix.values))?;
        }
    });
    matrix.finish()
}

pub(super) fn triplets<T: FloatOrComplex>(a: &Compressed<T>) -> Result<Triplets<T>> {
    kernel! {
        // SAFETY: the output has an element for each entry, and the rows do not share any.
        static ROWS = unsafe("rows_of_entries", "raw I indptr", "raw I rows",
            "for (long long j = indptr[i], end = indptr[i + 1]; j < end; ++j) rows[j] = i")
    }
    let mut arrays = a.pattern.arrays.with_first(cp::empty([a.values.len()]))?;
    let indptr = typed!(&a.pattern.arrays, [indptr, _] => InputList::new().with(indptr));
    typed!(&mut arrays, [rows, _] => ROWS.call_over_into([a.shape()[0]], indptr, rows))?;
    Ok(Triplets { shape: a.shape(), arrays, values: a.values.clone() })
}
