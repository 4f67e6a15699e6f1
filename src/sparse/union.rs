//! An elementwise operation between two compressed matrices, over the elements that either one stores.
//!
//! For long rows, each entry finds its place in the merged list by a search in the other matrix's row. An element of both
//! takes two places, the second of which gets a 0. One pass marks the places that are not 0, and another writes them.

use std::sync::Arc;

use cupric::ext::InputList;
use cupric::{self as cp, FloatOrComplex, Result};

use super::compressed::Compressed;
use super::indices::{hints, typed};
use super::kernels::kernel;
use super::rowwise::{self, MATRIX, OTHER_MATRIX};
use super::subset::{SUBSET, Subset};

#[derive(Clone, Copy)]
pub(super) enum Operation {
    Add,
    Sub,
    Multiply,
}

const INPUTS: &str = "raw int64 hints, int32 operation, bool is_left";

/// Gives entry `i` its `place`, `column` and `value`. Its place counts the entries before it in both matrices, so no two
/// have the same.
const LOCATE: &str = "const long long row = run_of(indptr, hints, i), column = indices[i];
    const long long end = other_indptr[row + 1], at = lower_bound(other_indices, other_indptr[row], end, column);
    const bool is_shared = at < end && other_indices[at] == column, is_second = is_shared && !is_left;
    const T own = values[i], other = is_shared ? other_values[at] : T(0);
    const T a = is_left ? own : other, b = is_left ? other : own;
    const T value = is_second ? T(0) : operation == 0 ? a + b : operation == 1 ? a - b : a * b;
    const long long place = i + at + is_second;";

kernel! {
    // SAFETY: the matrices have one shape, and the output a place for each entry of both.
    static MARK = unsafe("mark_union", &format!("{MATRIX}, {OTHER_MATRIX}, {INPUTS}"), "raw bool keeps",
        &format!("{LOCATE} keeps[place] = value != T(0);"))
}

kernel! {
    // SAFETY: likewise, and each place that stays has its own position in the outputs.
    static FILL = unsafe("fill_union", &format!("{MATRIX}, {OTHER_MATRIX}, {INPUTS}, {SUBSET}"),
        "raw K new_indices, raw T new_values",
        &format!("{LOCATE}
            if (is_kept(words, place)) {{
              const long long position = kept_before(words, earlier, place);
              new_indices[position] = column;
              new_values[position] = value;
            }}"))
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
    match a.suits_rowwise() && b.suits_rowwise() {
        true => rowwise::union(operation, a, b),
        false => merge(operation, a, b),
    }
}

fn merge<T: FloatOrComplex>(
    operation: Operation,
    a: &Compressed<T>,
    b: &Compressed<T>,
) -> Result<Compressed<T>> {
    let hints_of = |own: &Compressed<T>| typed!(&own.pattern.arrays, [indptr, indices] => hints(indptr, indices.len()));
    let hints = cp::eval([a, b].map(hints_of))?;
    let sides = || {
        [(a, b, &hints[0], true), (b, a, &hints[1], false)].map(|(own, other, hints, is_left)| {
            let matrices = other.after(own.after(InputList::new()));
            (own.values.len(), matrices.with(hints).with(operation as i32).with(is_left))
        })
    };
    let mut keeps = cp::empty::<bool>([a.values.len() + b.values.len()]).eval()?;
    for (len, inputs) in sides() {
        MARK.call_over_into([len], inputs, &mut keeps)?;
    }
    let subset = Subset::new(keeps)?;
    let mut merged = subset.unfilled(a.shape(), a.pattern.indptr() + b.pattern.indptr())?;
    for (len, inputs) in sides() {
        typed!(&mut merged.arrays, [_, indices] => {
            FILL.call_over_into([len], subset.after(inputs), (indices, &mut merged.values))
        })?;
    }
    merged.finish()
}
