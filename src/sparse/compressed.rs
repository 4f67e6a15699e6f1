//! A matrix that is compressed by rows, on which nearly every operation works. A CSC matrix holds that of
//! its transpose.

use std::sync::Arc;

use cupric::ext::InputList;
use cupric::{
    self as cp, Array, Device, Expr, FloatOrComplex, IntoExpr, NoWait, Number, Result, s,
};

use super::indices::{Indices, Runs, runs_of, typed};
use super::kernels::kernel;
use super::products::tiles;
use super::rowwise;
use super::triplets::Triplets;

/// Where a compressed matrix has its entries. Kernels rely on all of this: the pointers rise from 0 to the
/// number of entries, and each row's indices are within the shape and strictly ascend.
pub(super) struct Pattern {
    pub shape: [usize; 2],
    /// `indptr` and `indices`.
    pub arrays: Indices,
    pub longest_row: usize,
    /// For each tile of the merge path, how many rows end before it, if products may use tiles.
    pub first_rows: Option<Array<i64>>,
}

#[derive(Clone)]
pub(super) struct Compressed<T: Number> {
    pub pattern: Arc<Pattern>,
    pub values: Array<T>,
}

impl Pattern {
    /// It waits for the length of the longest row. The arrays must be as [`Pattern`] says.
    pub fn new(shape: [usize; 2], arrays: Indices) -> Result<Arc<Self>> {
        let longest_row = match shape[0] {
            0 => 0,
            _ => arrays.get(0).diff(0).max(..).item()? as usize,
        };
        let first_rows = tiles::first_rows(&arrays, longest_row)?;
        Ok(Arc::new(Self { shape, arrays, longest_row, first_rows }))
    }

    pub fn indptr(&self) -> Expr<i64> {
        self.arrays.get(0)
    }

    /// Each entry's row.
    pub fn rows(&self) -> Expr<i64> {
        typed!(&self.arrays, [indptr, indices] => runs_of(indptr, indices.len()))
    }

    /// Each entry's column.
    pub fn columns(&self) -> Expr<i64> {
        self.arrays.get(1)
    }

    pub fn row_lens(&self) -> Expr<i64> {
        self.indptr().diff(0)
    }
}

impl<T: FloatOrComplex> Compressed<T> {
    /// The indices must be as [`Pattern`] says.
    pub fn new(shape: [usize; 2], arrays: [Expr<i64>; 2], values: Expr<T>) -> Result<Self> {
        let values = values.ascontiguousarray().eval()?;
        Ok(Self { pattern: Pattern::new(shape, Indices::new(shape, arrays)?)?, values })
    }

    pub fn shape(&self) -> [usize; 2] {
        self.pattern.shape
    }

    pub fn device(&self) -> Device {
        self.values.device()
    }

    /// Appends `indptr`, `indices` and the values to a kernel's inputs.
    pub fn after(&self, inputs: InputList) -> InputList {
        self.pattern.arrays.after(inputs).with(&self.values)
    }

    /// The same pattern with other values, which are broadcast to its entries.
    pub fn with_values<U: Number>(&self, values: Expr<U>) -> Result<Compressed<U>> {
        let values = values.broadcast_to([self.values.len()]).ascontiguousarray().eval()?;
        Ok(Compressed { pattern: self.pattern.clone(), values: values.to_device(self.device())? })
    }

    pub fn cast<U: Number>(&self) -> Result<Compressed<U>> {
        self.with_values(self.values.cast())
    }

    pub fn to_device(&self, device: Device) -> Result<Self> {
        let pattern = Pattern::new(self.shape(), self.pattern.arrays.to_device(device)?)?;
        Ok(Self { pattern, values: self.values.to_device(device)? })
    }

    pub fn to_triplets(&self) -> Result<Triplets<T>> {
        if rowwise::suits(self.device()) {
            return rowwise::triplets(self);
        }
        let arrays = self.pattern.arrays.with_first(self.pattern.rows())?;
        Ok(Triplets { shape: self.shape(), arrays, values: self.values.clone() })
    }

    pub fn transposed(&self) -> Result<Self> {
        if rowwise::suits(self.device()) {
            return rowwise::transposed(self);
        }
        let [height, width] = self.shape();
        // The sort is stable, so each column's rows still ascend.
        let order = typed!(&self.pattern.arrays, [_, indices] => indices.argsort(0)).eval()?;
        let mut lens = cp::zeros::<i64>([width]).eval()?;
        typed!(&self.pattern.arrays, [_, indices] => lens.add_at(NoWait(indices), 1))?;
        let indptr = lens.pad([(1, 0)], cp::Pad::Constant(0)).cumsum(0);
        let rows = typed!(self.to_triplets()?.arrays, [rows, _] => rows.take(&order, 0).cast());
        Self::new([width, height], [indptr, rows], self.values.take(&order, 0))
    }

    /// The entries for which `keeps` is true.
    pub fn filtered(&self, keeps: Expr<bool>) -> Result<Self> {
        let keeps = keeps.eval()?;
        if keeps.all(..).item()? {
            return Ok(self.clone());
        }
        let kept = keeps.flatnonzero()?;
        let arrays =
            [kept.searchsorted(self.pattern.indptr()), self.pattern.columns().take(&kept, 0)];
        Self::new(self.shape(), arrays, self.values.take(&kept, 0))
    }

    pub fn without_zeros(&self) -> Result<Self> {
        self.filtered(self.values.cast())
    }

    /// The elements at rows and columns that broadcast together. One outside the matrix is 0.
    pub fn at(&self, rows: Expr<i64>, columns: Expr<i64>) -> Expr<T> {
        kernel! {
            // SAFETY: the body checks the row, and searches only that row's entries.
            static AT = unsafe("sparse_at",
                "raw I indptr, raw I indices, raw T values, int64 row, int64 column", "T y",
                "if (row >= 0 && row + 1 < indptr.size()) {
                   const long long end = indptr[row + 1], at = lower_bound(indices, indptr[row], end, column);
                   if (at < end && indices[at] == column) y = values[at];
                 }")
        }
        AT.call::<T>(self.after(InputList::new()).with(rows).with(columns))
    }

    /// The listed rows, which are within the shape.
    pub fn take_rows(&self, rows: &Array<i64>) -> Result<Self> {
        let runs = Runs::new(self.pattern.row_lens().take(rows, 0))?;
        let [_, entries] = runs.expand(self.pattern.indptr().take(rows, 0))?;
        let arrays = [runs.starts.into_expr(), self.pattern.columns().take(entries.clone(), 0)];
        Self::new([rows.len(), self.shape()[1]], arrays, self.values.take(entries, 0))
    }

    /// The listed columns. Each entry is copied once for each time that its column is listed.
    pub fn take_columns(&self, columns: &Array<i64>) -> Result<Self> {
        let is_table_small =
            self.shape()[1] <= (self.values.len() + columns.len()).min(i32::MAX as usize);
        if rowwise::suits(self.device())
            && is_table_small
            && columns.diff(0).gt(0).all(..).item()?
        {
            return rowwise::ascending_columns(self, columns);
        }
        let order = columns.argsort(0).eval()?;
        let sorted = columns.take(&order, 0).eval()?;
        let firsts = sorted.searchsorted(self.pattern.columns()).eval()?;
        let runs = Runs::new(sorted.searchsorted_right(self.pattern.columns()) - &firsts)?;
        let [entries, places] = runs.expand(firsts.into_expr())?;
        let arrays = [self.pattern.rows().take(entries.clone(), 0), order.take(places, 0)];
        Triplets::new([self.shape()[0], columns.len()], arrays, self.values.take(entries, 0))?
            .compress()
    }

    /// The columns from `start` to before `end`.
    pub fn column_range(&self, start: usize, end: usize) -> Result<Self> {
        if rowwise::suits(self.device()) {
            return rowwise::column_range(self, start, end);
        }
        let shifted = self.pattern.columns() - start as i64;
        let kept =
            (shifted.clone().ge(0) & shifted.clone().lt((end - start) as i64)).flatnonzero()?;
        let arrays = [kept.searchsorted(self.pattern.indptr()), shifted.take(&kept, 0)];
        Self::new([self.shape()[0], end - start], arrays, self.values.take(&kept, 0))
    }

    /// One or more parts, each below the one before and starting at its own column, which fill the rows of `shape`.
    pub fn stack(shape: [usize; 2], parts: &[(usize, Self)]) -> Result<Self> {
        let (mut indptr, mut nnz) = (vec![cp::zeros([1])], 0);
        for (_, part) in parts {
            indptr.push(part.pattern.indptr().slice(s![1..]) + nnz);
            nnz += part.values.len() as i64;
        }
        let indices =
            Vec::from_iter(parts.iter().map(|(left, part)| part.pattern.columns() + *left as i64));
        let values = Vec::from_iter(parts.iter().map(|(_, part)| &part.values));
        Self::new(
            shape,
            [indptr, indices].map(|pieces| cp::concatenate(pieces, 0)),
            cp::concatenate(values, 0),
        )
    }

    /// The rows from `start` to before `end`, which share the values' memory.
    pub fn row_range(&self, start: usize, end: usize) -> Result<Self> {
        let indptr = self.pattern.indptr().slice(s![start..=end]);
        let first = indptr.clone().slice(s![0]).item()?;
        let entries = s![first..indptr.clone().slice(s![-1]).item()?];
        let arrays = [indptr - first, self.pattern.columns().slice(entries)];
        Self::new([end - start, self.shape()[1]], arrays, self.values.slice(entries))
    }
}
