//! A compressed matrix whose rows have their lengths, and whose entries a kernel is yet to write.

use cupric::{self as cp, Array, Expr, FloatOrComplex, IntoExpr, Number, Pad, Result, s};

use super::compressed::{Compressed, Pattern};
use super::indices::{Indices, items, longest};

pub(super) struct Unfilled<T: Number> {
    shape: [usize; 2],
    /// `indptr`, which is finished, and `indices`.
    pub arrays: Indices,
    pub values: Array<T>,
    pub longest_row: usize,
}

impl<T: FloatOrComplex> Unfilled<T> {
    /// `lens` has an element for each row. It waits once.
    pub fn new(shape: [usize; 2], lens: Array<i64>) -> Result<Self> {
        Self::starting_at(shape, lens.into_expr().pad([(1, 0)], Pad::Constant(0)).cumsum(0))
    }

    /// It waits once, and frees its temporaries before it allocates the values.
    pub fn starting_at(shape: [usize; 2], indptr: Expr<i64>) -> Result<Self> {
        let starts = indptr.eval()?;
        drop(indptr);
        let counts = items([starts.slice(s![-1]), longest(starts.diff(0))])?;
        let [nnz, longest_row] = counts.map(|count| count as usize);
        let arrays = Indices::new(shape, [starts.into_expr(), cp::empty([nnz])])?;
        Ok(Self { shape, arrays, values: cp::empty([nnz]).eval()?, longest_row })
    }

    /// The indices must now be as [`Pattern`] says.
    pub fn finish(self) -> Result<Compressed<T>> {
        let pattern = Pattern::with_longest_row(self.shape, self.arrays, self.longest_row)?;
        Ok(Compressed { pattern, values: self.values })
    }
}
