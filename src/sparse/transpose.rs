//! Compresses a matrix along its other axis.

use cupric::ext::{self, InputList};
use cupric::{self as cp, FloatOrComplex, NoWait, Pad, Result};

use super::compressed::Compressed;
use super::indices::{hints, longest, typed};
use super::kernels::kernel;
use super::rowwise::{self, MATRIX};
use super::unfilled::Unfilled;

impl<T: FloatOrComplex> Compressed<T> {
    pub fn transposed(&self) -> Result<Self> {
        let shape = [self.shape()[1], self.shape()[0]];
        let mut lens = cp::zeros::<i64>([shape[0]]).eval()?;
        if !ext::prefers_cooperation(self.device()) {
            typed!(&self.pattern.arrays, [_, indices] => COUNT.call_over_into([1], indices, &mut lens))?;
            return self.fill_in_order(Unfilled::new(shape, lens)?);
        }
        typed!(&self.pattern.arrays, [_, indices] => lens.add_at(NoWait(indices), 1))?;
        if rowwise::suits(self.device(), longest(&lens).item()? as usize) {
            return self.fill_and_sort(Unfilled::new(shape, lens)?);
        }
        // The sort is stable, so each column's rows still ascend.
        let order = typed!(&self.pattern.arrays, [_, indices] => indices.argsort(0)).eval()?;
        let indptr = lens.pad([(1, 0)], Pad::Constant(0)).cumsum(0);
        // The rows and the values are gathered apart, which is a little faster than in one kernel.
        let rows = typed!(self.to_triplets()?.arrays, [rows, _] => rows.take(&order, 0).cast());
        Self::new(shape, [indptr, rows], self.values.take(&order, 0))
    }

    /// A counting sort on one thread. `columns` has room for each column's entries.
    fn fill_in_order(&self, mut columns: Unfilled<T>) -> Result<Self> {
        typed!(&mut columns.arrays, [indptr, indices] => {
            let outputs = (&mut indptr.copy().eval()?, indices, &mut columns.values);
            FILL.call_over_into([1], self.after(InputList::new()), outputs)
        })?;
        columns.finish()
    }

    /// Entries reach their column in any order, and an insertion sort then makes the result the same in every run.
    fn fill_and_sort(&self, mut columns: Unfilled<T>) -> Result<Self> {
        let hints = typed!(&self.pattern.arrays, [indptr, indices] => hints(indptr, indices.len()));
        let inputs = self.after(InputList::new()).with(hints);
        typed!(&mut columns.arrays, [indptr, indices] => {
            let outputs = (&mut indptr.copy().eval()?, &mut *indices, &mut columns.values);
            SCATTER.call_over_into([self.values.len()], inputs, outputs)?;
            SORT.call_over_into([self.shape()[1]], &*indptr, (indices, &mut columns.values))
        })?;
        columns.finish()
    }
}

kernel! {
    // SAFETY: there is one thread, and `lens` has an element for each column.
    static COUNT = unsafe("count_columns", "raw I indices", "raw int64 lens",
        "for (long long j = 0; j < indices.size(); ++j) ++lens[indices[j]]")
}

kernel! {
    // SAFETY: there is one thread, and `ends` starts at each column's part of the outputs.
    static FILL = unsafe("fill_columns", MATRIX, "raw K ends, raw K new_indices, raw T new_values",
        "for (long long row = 0, j = 0; row + 1 < indptr.size(); ++row)
           for (const long long end = indptr[row + 1]; j < end; ++j) {
             const long long at = ends[indices[j]]++;
             new_indices[at] = row;
             new_values[at] = values[j];
           }")
}

kernel! {
    // SAFETY: there is a thread for each entry, and `ends` starts at each column's part of the outputs.
    static SCATTER = unsafe("scatter_to_columns", &format!("{MATRIX}, raw int64 hints"),
        "raw K ends, raw K new_indices, raw T new_values",
        "const long long at = atomicAdd(&ends[indices[i]], K(1));
         new_indices[at] = run_of(indptr, hints, i);
         new_values[at] = values[i];")
}

kernel! {
    // SAFETY: there is a thread for each row, which stays within it.
    static SORT = unsafe("sort_rows", "raw K indptr", "raw K indices, raw T values",
        "for (long long start = indptr[i], end = indptr[i + 1], j = start + 1; j < end; ++j) {
           const K index = indices[j];
           if (indices[j - 1] < index) continue;
           const T value = values[j];
           long long at = j;
           for (; at > start && indices[at - 1] > index; --at) {
             indices[at] = indices[at - 1];
             values[at] = values[at - 1];
           }
           indices[at] = index;
           values[at] = value;
         }")
}
