//! Entries in any order, and how they are sorted and summed into a compressed matrix.

use cupric::{self as cp, Array, Expr, FloatOrComplex, Number, Result, s};

use super::compressed::{Compressed, Pattern};
use super::indices::{Indices, count_below, typed};

/// Every index is within the shape. An element with several entries is their sum.
#[derive(Clone)]
pub(super) struct Triplets<T: Number> {
    pub shape: [usize; 2],
    /// The rows and the columns.
    pub arrays: Indices,
    pub values: Array<T>,
}

impl<T: FloatOrComplex> Triplets<T> {
    /// The three vectors have one length, and the indices are within the shape.
    pub fn new(shape: [usize; 2], arrays: [Expr<i64>; 2], values: Expr<T>) -> Result<Self> {
        let values = values.ascontiguousarray().eval()?;
        Ok(Self { shape, arrays: Indices::new(shape, arrays)?, values })
    }

    /// Places each part with its first element at a row and a column, so that it lies within the shape.
    pub fn assemble(shape: [usize; 2], parts: &[([usize; 2], Self)]) -> Result<Self> {
        if parts.is_empty() {
            return Self::new(shape, [cp::iota(0), cp::iota(0)], cp::zeros([0]));
        }
        let arrays = [0, 1].map(|axis| {
            let shifted =
                parts.iter().map(|(corner, part)| part.arrays.get(axis) + corner[axis] as i64);
            cp::concatenate(Vec::from_iter(shifted), 0)
        });
        let values = Vec::from_iter(parts.iter().map(|(_, part)| &part.values));
        Self::new(shape, arrays, cp::concatenate(values, 0))
    }

    pub fn transposed(&self) -> Self {
        let [height, width] = self.shape;
        Self { shape: [width, height], arrays: self.arrays.swapped(), values: self.values.clone() }
    }

    /// Sorts the entries, and sums those of one element.
    pub fn compress(&self) -> Result<Compressed<T>> {
        if self.values.len() < 2 || self.follows_previous().all(..).item()? {
            return self.compress_sorted();
        }
        let sorted = self.sorted()?;
        let is_first = sorted.follows_previous().pad([(1, 0)], cp::Pad::Constant(true));
        let firsts = is_first.flatnonzero()?;
        if firsts.len() == self.values.len() {
            return sorted.compress_sorted();
        }
        let arrays = [0, 1].map(|axis| sorted.arrays.get(axis).take(&firsts, 0));
        Self::new(self.shape, arrays, sorted.values.add_reduceat(&firsts, 0))?.compress_sorted()
    }

    /// For entries that are in row-major order, with no element twice.
    pub fn compress_sorted(&self) -> Result<Compressed<T>> {
        let indptr =
            typed!(&self.arrays, [rows, _] => count_below(rows, cp::iota(self.shape[0] + 1)));
        let pattern = Pattern::new(self.shape, self.arrays.with_first(indptr)?)?;
        Ok(Compressed { pattern, values: self.values.clone() })
    }

    /// For each entry but the first, whether its element comes after the previous entry's.
    fn follows_previous(&self) -> Expr<bool> {
        let [down, across] = [0, 1].map(|axis| {
            self.arrays.get(axis).slice(s![1..]) - self.arrays.get(axis).slice(s![..-1])
        });
        down.clone().gt(0) | (down.equal(0) & across.gt(0))
    }

    /// The sort is stable, so duplicates are summed in the same order in every run.
    fn sorted(&self) -> Result<Self> {
        let [rows, columns] = [0, 1].map(|axis| self.arrays.get(axis));
        let [row_bits, column_bits] = self.shape.map(|side| side.next_power_of_two().ilog2());
        if row_bits + column_bits >= i64::BITS {
            let order = cp::lexsort([columns.clone(), rows.clone()]).eval()?;
            let arrays = [rows, columns].map(|array| array.take(&order, 0));
            return Self::new(self.shape, arrays, self.values.take(&order, 0));
        }
        let shift = i64::from(column_bits);
        let keys = ((rows << shift) | columns).eval()?;
        let order = keys.argsort(0).eval()?;
        let keys = keys.take(&order, 0);
        let arrays = [keys.clone() >> shift, keys & ((1i64 << shift) - 1)];
        Self::new(self.shape, arrays, self.values.take(&order, 0))
    }
}
