//! An elementwise operation between two compressed matrices, over the elements that either one stores.
//!
//! Each entry finds its place in the merged list by a search in the other matrix's row, so the rows' lengths do
//! not matter. An element of both takes two places, the second of which gets a 0 and is dropped with the others.

use std::sync::Arc;

use cupric::ext::InputList;
use cupric::{self as cp, Array, FloatOrComplex, Integer, Result};

use super::compressed::Compressed;
use super::indices::{hints, is_narrow, typed};
use super::kernels::kernel;
use super::rowwise;

#[derive(Clone, Copy)]
pub(super) enum Operation {
    Add,
    Sub,
    Multiply,
}

kernel! {
    // SAFETY: the matrices have one shape, and the outputs a place for each entry of both. An entry's place
    // counts the entries before it in both, so no two have the same.
    static PLACE = unsafe("sparse_union",
        "raw I indptr, raw I indices, raw T values, raw J other_indptr, raw J other_indices, raw T other_values, \
         raw int64 hints, int32 operation, bool is_left",
        "raw K merged_indices, raw T merged_values",
        "const long long row = run_of(indptr, hints, i), column = indices[i];
         const long long end = other_indptr[row + 1], at = lower_bound(other_indices, other_indptr[row], end, column);
         const bool is_shared = at < end && other_indices[at] == column, is_second = is_shared && !is_left;
         const T own = values[i], other = is_shared ? other_values[at] : T(0);
         const T a = is_left ? own : other, b = is_left ? other : own;
         merged_indices[i + at + is_second] = column;
         merged_values[i + at + is_second] = is_second ? T(0) : operation == 0 ? a + b : operation == 1 ? a - b : a * b;")
}

/// The matrices have one shape. As in SciPy, the result stores no zeros.
pub(super) fn union<T: FloatOrComplex>(
    operation: Operation,
    a: &Compressed<T>,
    b: &Compressed<T>,
) -> Result<Compressed<T>> {
    if Arc::ptr_eq(&a.pattern, &b.pattern) {
        let values = match operation {
            Operation::Add => &a.values + &b.values,
            Operation::Sub => &a.values - &b.values,
            Operation::Multiply => &a.values * &b.values,
        };
        return a.with_values(values)?.without_zeros();
    }
    if rowwise::suits(a.device()) {
        return rowwise::union(operation, a, b);
    }
    match is_narrow(a.shape(), 0) {
        true => merge::<T, i32>(operation, a, b),
        false => merge::<T, i64>(operation, a, b),
    }
}

fn merge<T: FloatOrComplex, K: Integer>(
    operation: Operation,
    a: &Compressed<T>,
    b: &Compressed<T>,
) -> Result<Compressed<T>> {
    let len = a.values.len() + b.values.len();
    let (mut indices, mut values): (Array<K>, Array<T>) =
        cp::eval((cp::empty([len]), cp::empty([len])))?;
    for (own, other, is_left) in [(a, b, true), (b, a, false)] {
        let hints = typed!(&own.pattern.arrays, [indptr, indices] => hints(indptr, indices.len()));
        let inputs = other
            .after(own.after(InputList::new()))
            .with(hints)
            .with(operation as i32)
            .with(is_left);
        PLACE.call_over_into([own.values.len()], inputs, (&mut indices, &mut values))?;
    }
    let kept = values.flatnonzero()?;
    let indptr = kept.searchsorted(a.pattern.indptr() + b.pattern.indptr());
    Compressed::new(a.shape(), [indptr, indices.take(&kept, 0).cast()], values.take(&kept, 0))
}
