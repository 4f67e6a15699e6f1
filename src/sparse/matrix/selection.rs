//! Parts of a matrix: elements, diagonals, triangles, rows and columns.

use cupric::traits::{Axis, IndexArray, Mask};
use cupric::{self as cp, Expr, FloatOrComplex, IntoExpr, Result, SliceItem, ext};

use super::create::diagonal_of;
use super::{Format, Matrix, oriented};
use crate::scipy_style::{fail, tuple};
use crate::sparse::compressed::Compressed;

impl<T: FloatOrComplex, F: Format> Matrix<T, F> {
    /// The elements at rows and columns that broadcast together, which is SciPy's `a[rows, columns]`. A negative
    /// index counts from the end. Only a [`Coo`](super::Coo) waits, to be compressed.
    ///
    /// ```
    /// let a = cupric::sparse::diags([1.0, 2.0], [0, 1], [2, 3])?;
    /// assert_eq!(a.at(1, -1).item()?, 2.0);
    /// assert_eq!(a.at([0, 1], [1, 0]).to_vec()?, [2.0, 0.0]);
    /// assert_eq!(a.diagonal().to_vec()?, [1.0, 1.0]);
    /// assert_eq!(a.diagonal_at(1).to_vec()?, [2.0, 2.0]);
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`take`](cupric::Array::take), an index that is out of range fails the next download.
    #[track_caller]
    pub fn at(&self, rows: impl IndexArray, columns: impl IndexArray) -> Expr<T> {
        let coordinates = [self.checked(rows, 0), self.checked(columns, 1)];
        self.build("at", |_| self.elements(coordinates))
    }

    /// The main diagonal, as a dense vector. See [`at`](Self::at) for an example, and for whether it waits.
    ///
    /// # Errors
    /// The expression fails if the device has no room.
    #[track_caller]
    pub fn diagonal(&self) -> Expr<T> {
        self.diagonal_at(0)
    }

    /// The diagonal that is `offset` above the main one, which is empty outside the matrix. See [`at`](Self::at)
    /// for an example, and for whether it waits.
    ///
    /// # Errors
    /// The expression fails if the device has no room.
    #[track_caller]
    pub fn diagonal_at(&self, offset: isize) -> Expr<T> {
        let (corner, len) = diagonal_of(self.shape(), offset).unwrap_or_default();
        self.build("diagonal", |_| self.elements(corner.map(|start| cp::iota(len) + start as i64)))
    }

    /// The entries on and below the main diagonal. It waits for the device.
    ///
    /// ```
    /// let a = cupric::sparse::diags([1.0, 2.0, 3.0], [-1, 0, 1], [2, 2])?;
    /// assert_eq!(a.tril()?.data().to_vec()?, [2.0, 1.0, 2.0]);
    /// assert_eq!(a.triu_at(1)?.data().to_vec()?, [3.0]);
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the device has no room.
    #[track_caller]
    pub fn tril(&self) -> Result<Self> {
        self.tril_at(0)
    }

    /// The entries on and below the diagonal that is `offset` above the main one. It waits for the device.
    /// See [`tril`](Self::tril) for an example.
    ///
    /// # Errors
    /// If the device has no room.
    #[track_caller]
    pub fn tril_at(&self, offset: isize) -> Result<Self> {
        self.derive("tril", |own| own.filtered(Self::offsets(&own).le(offset as i64)))
    }

    /// The entries on and above the main diagonal. It waits for the device. See [`tril`](Self::tril) for an example.
    ///
    /// # Errors
    /// If the device has no room.
    #[track_caller]
    pub fn triu(&self) -> Result<Self> {
        self.triu_at(0)
    }

    /// The entries on and above the diagonal that is `offset` above the main one. It waits for the device.
    /// See [`tril`](Self::tril) for an example.
    ///
    /// # Errors
    /// If the device has no room.
    #[track_caller]
    pub fn triu_at(&self, offset: isize) -> Result<Self> {
        self.derive("triu", |own| own.filtered(Self::offsets(&own).ge(offset as i64)))
    }

    /// The diagonal that each entry is on.
    fn offsets(own: &Compressed<T>) -> Expr<i64> {
        let [rows, columns] = oriented(F::MAJOR, [own.pattern.rows(), own.pattern.columns()]);
        columns - rows
    }

    /// The rows, or the rows and columns, in the ranges of an [`s!`](cupric::s). A single index keeps its axis, with
    /// length 1. It waits for the device.
    ///
    /// ```
    /// use cupric::{self as cp, s, sparse::Csr};
    ///
    /// let a = Csr::from_dense(cp::arange(0.0, 6.0, 1.0).reshape([2, 3]))?;
    /// assert_eq!(a.slice(s![1, ..;-1])?.to_dense().to_vec()?, [5.0, 4.0, 3.0]);
    /// assert_eq!(a.take([2, 0], 1)?.to_dense().to_vec()?, [2.0, 0.0, 5.0, 3.0]);
    /// assert_eq!(a.compress(a.sum(1).lt(5.0), 0)?.shape(), [1, 3]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// An `Index` error if an index is out of range, or there is a new axis or a third item.
    #[track_caller]
    pub fn slice(&self, items: impl AsRef<[SliceItem]>) -> Result<Self> {
        let items = items.as_ref();
        self.derive("slice", |mut own| {
            if items.len() > 2 || items.contains(&cp::NewAxis.into()) {
                fail!(Index, "a sparse matrix has two axes and keeps them, so it takes at most two ranges or indices");
            }
            // An array of the same shape, if there can be one, gives an error that names the right axis.
            let dense = cp::zeros::<bool>(self.shape());
            if dense.shape().is_ok() {
                dense.slice(items).shape()?;
            }
            for axis in oriented(F::MAJOR, [0, 1]) {
                if let Some(&item) = items.get(axis).filter(|&&item| item != (..).into()) {
                    own = Self::lines(&own, cp::iota(self.shape()[axis]).slice([item]), axis)?;
                }
            }
            Ok(own)
        })
    }

    /// The listed rows, for axis 0, or columns, for axis 1. They may repeat, and a negative index counts from the
    /// end. It waits for the device. See [`slice`](Self::slice) for an example.
    ///
    /// # Errors
    /// If an index or the axis is out of range, or the indices have more than one axis.
    #[track_caller]
    pub fn take(&self, indices: impl IndexArray, axis: impl Axis) -> Result<Self> {
        self.derive("take", |own| {
            let axis = ext::axis(axis, &self.shape())?;
            Self::lines(&own, self.checked(indices, axis), axis)
        })
    }

    /// The rows, for axis 0, or columns, for axis 1, at which `mask` is true. It waits for the device.
    /// See [`slice`](Self::slice) for an example.
    ///
    /// # Errors
    /// If the axis is out of range, or the mask is not a vector of its length.
    #[track_caller]
    pub fn compress(&self, mask: impl IntoExpr<Element: Mask>, axis: impl Axis) -> Result<Self> {
        self.derive("compress", |own| {
            let (mask, axis) = (mask.into_expr(), ext::axis(axis, &self.shape())?);
            let len = self.shape()[axis];
            if mask.shape()? != [len] {
                fail!(
                    Shape,
                    "axis {axis} has length {len}, and the mask has shape {}",
                    tuple(mask.shape()?)
                );
            }
            Self::lines(&own, cp::iota(len).extract(mask)?.into_expr(), axis)
        })
    }

    /// Indices along an axis, counted from 0. One that is out of range is a fault that names that axis.
    #[track_caller]
    fn checked(&self, indices: impl IndexArray, axis: usize) -> Expr<i64> {
        match axis {
            0 => cp::iota(self.shape()[0]).take(indices, 0),
            _ => cp::iota([1, self.shape()[1]]).take(indices, 1).slice(cp::s![0]),
        }
    }

    fn lines(own: &Compressed<T>, indices: Expr<i64>, axis: usize) -> Result<Compressed<T>> {
        let indices = indices.atleast_1d().eval()?;
        if indices.shape().len() > 1 {
            fail!(Shape, "the indices must be a vector, and have shape {}", tuple(indices.shape()));
        }
        // The download also reports an index that was out of range, before anything is built on it.
        let starts = &indices - cp::iota(indices.len());
        let range = match indices.len() {
            0 => Some(0..0),
            len => match cp::stack([starts.clone().min(..), starts.max(..)], 0).to_vec()?[..] {
                [least, greatest] if least == greatest => {
                    Some(least as usize..least as usize + len)
                }
                _ => None,
            },
        };
        match (range, axis == F::MAJOR) {
            (Some(range), true) => own.row_range(range.start, range.end),
            (Some(range), false) => own.column_range(range.start, range.end),
            (None, true) => own.take_rows(&indices),
            (None, false) => own.take_columns(&indices),
        }
    }
}
