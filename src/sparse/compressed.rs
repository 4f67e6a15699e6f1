//! A matrix that is compressed by rows, on which nearly every operation works. A CSC matrix holds that of
//! its transpose.

use std::sync::Arc;

use cupric::ext::InputList;
use cupric::{
    self as cp, Array, Device, Expr, FloatOrComplex, IntoExpr, NoWait, Number, Result, s,
};

use super::indices::{Indices, Runs, longest, runs_of, typed};
use super::kernels::kernel;
use super::products::tiles;
use super::rowwise;
use super::subset::NewColumns;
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
        let longest_row = longest(arrays.get(0).diff(0)).item()?;
        Self::with_longest_row(shape, arrays, longest_row as usize)
    }

    /// It does not wait. Kernels rely on no row's being longer.
    pub fn with_longest_row(
        shape: [usize; 2],
        arrays: Indices,
        longest_row: usize,
    ) -> Result<Arc<Self>> {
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

    /// Every element of the matrix whose axis `major` these rows lie along. It does not wait.
    pub fn to_dense(&self, major: usize) -> Result<Array<T>> {
        kernel! {
            // SAFETY: there is a thread for each entry, and each has its own element of the output.
            static SPREAD = unsafe("spread_entries", "int64 position, T value", "raw T dense", "dense[position] = value")
        }
        let [height, width] = self.shape();
        let (shape, steps) =
            if major == 0 { ([height, width], [width, 1]) } else { ([width, height], [1, height]) };
        let mut dense = cp::zeros::<T>(shape).ascontiguousarray().eval()?;
        if self.suits_rowwise() {
            return rowwise::spread(self, steps, &mut dense).map(|()| dense);
        }
        let positions =
            self.pattern.rows() * steps[0] as i64 + self.pattern.columns() * steps[1] as i64;
        SPREAD.call_into((positions, &self.values), &mut dense).map(|()| dense)
    }

    /// Whether each row is best given to one thread.
    pub fn suits_rowwise(&self) -> bool {
        rowwise::suits(self.device(), self.pattern.longest_row)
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
        let arrays = self.pattern.arrays.to_device(device)?;
        let pattern = Pattern::with_longest_row(self.shape(), arrays, self.pattern.longest_row)?;
        Ok(Self { pattern, values: self.values.to_device(device)? })
    }

    pub fn to_triplets(&self) -> Result<Triplets<T>> {
        if self.suits_rowwise() {
            return rowwise::triplets(self);
        }
        let arrays = self.pattern.arrays.with_first(self.pattern.rows())?;
        Ok(Triplets { shape: self.shape(), arrays, values: self.values.clone() })
    }

    /// The entries for which `keeps` is true.
    pub fn filtered(&self, keeps: Expr<bool>) -> Result<Self> {
        if self.suits_rowwise() {
            return rowwise::filtered(self, &keeps.eval()?);
        }
        self.subset(keeps, NewColumns::Shifted(0), self.shape()[1])
    }

    pub fn without_zeros(&self) -> Result<Self> {
        if self.values.all(..).item()? {
            Ok(self.clone())
        } else {
            self.filtered(self.values.cast())
        }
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
        if self.suits_rowwise() {
            return rowwise::listed_rows(self, rows);
        }
        let runs = Runs::new(self.pattern.row_lens().take(rows, 0))?;
        let [_, entries] = runs.expand(self.pattern.indptr().take(rows, 0))?;
        let arrays = [runs.starts.into_expr(), self.pattern.columns().take(entries.clone(), 0)];
        Self::new([rows.len(), self.shape()[1]], arrays, self.values.take(entries, 0))
    }

    /// The listed columns. Each entry is copied once for each time that its column is listed.
    pub fn take_columns(&self, columns: &Array<i64>) -> Result<Self> {
        let is_table_small =
            self.shape()[1] <= (self.values.len() + columns.len()).min(i32::MAX as usize);
        if is_table_small && columns.diff(0).gt(0).all(..).item()? {
            let mut table = cp::full([self.shape()[1]], -1i32).eval()?;
            table.put(NoWait(columns), cp::iota(columns.len()).cast::<i32>())?;
            if self.suits_rowwise() {
                return rowwise::listed_columns(self, &table, columns.len());
            }
            let keeps = table.take(self.pattern.columns(), 0).ge(0);
            return self.subset(keeps, NewColumns::Listed(&table), columns.len());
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
        if self.suits_rowwise() {
            return rowwise::column_range(self, start, end);
        }
        let (shifted, width) = (self.pattern.columns() - start as i64, end - start);
        self.subset(
            shifted.clone().ge(0) & shifted.lt(width as i64),
            NewColumns::Shifted(start),
            width,
        )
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
