//! Reductions of a whole matrix, or along an axis. Elements that are not stored count as 0.

use cupric::ext::{self, CallSite};
use cupric::traits::AxisOrAll;
use cupric::{self as cp, Expr, FloatOrComplex, IntoExpr, NoWait, Pad, Result, s};

use super::{Format, Matrix};
use crate::scipy_style::{fail, tuple};
use crate::sparse::compressed::Compressed;
use crate::sparse::indices::typed;
use crate::sparse::products;

impl<T: FloatOrComplex, F: Format> Matrix<T, F> {
    /// The sum along an axis, as a dense vector, or with `..` that of all elements.
    ///
    /// It does not wait. The sums of a [`Csr`](super::Csr)'s columns, of a [`Csc`](super::Csc)'s rows, and of either
    /// of a [`Coo`](super::Coo) are made by [`add_at`](cupric::Array::add_at), so their last bits may vary between
    /// runs. The other reductions convert the matrix in those cases, and so wait.
    ///
    /// ```
    /// let a = cupric::sparse::diags([-1.0, -3.0], [0, 1], [2, 2])?;
    /// assert_eq!(a.sum(1).to_vec()?, [-4.0, -1.0]);
    /// assert_eq!(a.mean(..).item()?, -1.25);
    /// assert_eq!(a.max(0).to_vec()?, [0.0, -1.0]);
    /// assert_eq!(a.min(..).item()?, -3.0);
    /// assert_eq!(a.count_nonzero(0).to_vec()?, [1, 2]);
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression fails if the axis is out of range.
    #[track_caller]
    pub fn sum(&self, axis: impl AxisOrAll) -> Expr<T> {
        self.build("sum", |call| self.total(call, ext::axis_or_all(axis, &self.shape())?))
    }

    /// The mean of the elements, stored or not. See [`sum`](Self::sum) for an example, and for whether it waits.
    ///
    /// # Errors
    /// The expression fails if the axis is out of range.
    #[track_caller]
    pub fn mean(&self, axis: impl AxisOrAll) -> Expr<T> {
        self.build("mean", |call| {
            let (axis, sides) =
                (ext::axis_or_all(axis, &self.shape())?, self.shape().map(|side| side as f64));
            let count = axis.map_or(sides[0] * sides[1], |axis| sides[axis]);
            Ok(self.total(call, axis)? / cp::full([], count).cast::<T::Real>())
        })
    }

    /// The greatest element, stored or not. See [`sum`](Self::sum) for an example, and for whether it waits.
    ///
    /// # Errors
    /// The expression fails if the axis is out of range, or has no elements.
    #[track_caller]
    pub fn max(&self, axis: impl AxisOrAll) -> Expr<T> {
        self.build("max", |_| self.extreme(ext::axis_or_all(axis, &self.shape())?, true))
    }

    /// The least element, stored or not. See [`sum`](Self::sum) for an example, and for whether it waits.
    ///
    /// # Errors
    /// The expression fails if the axis is out of range, or has no elements.
    #[track_caller]
    pub fn min(&self, axis: impl AxisOrAll) -> Expr<T> {
        self.build("min", |_| self.extreme(ext::axis_or_all(axis, &self.shape())?, false))
    }

    /// The number of elements that are not 0. See [`sum`](Self::sum) for an example, and for whether it waits.
    ///
    /// # Errors
    /// The expression fails if the axis is out of range.
    #[track_caller]
    pub fn count_nonzero(&self, axis: impl AxisOrAll) -> Expr<i64> {
        self.build("count_nonzero", |_| match ext::axis_or_all(axis, &self.shape())? {
            None => Ok(self.along(F::MAJOR)?.values.count_nonzero(..)),
            Some(axis) => {
                let lines = self.along(1 - axis)?;
                let counts =
                    lines.values.cast::<bool>().pad([(1, 0)], Pad::Constant(false)).cumsum(0);
                Ok(counts.take(lines.pattern.indptr(), 0).diff(0))
            }
        })
    }

    fn total(&self, call: CallSite<'static>, axis: Option<usize>) -> Result<Expr<T>> {
        let Some(axis) = axis else { return Ok(self.data().sum(..)) };
        if F::IS_COMPRESSED && axis != F::MAJOR {
            return products::row_sums(call, self.own());
        }
        let (arrays, which) = match &self.triplets {
            Some(triplets) => (&triplets.arrays, 1 - axis),
            None => (&self.own().pattern.arrays, 1),
        };
        let mut sums = cp::zeros::<T>([self.shape()[1 - axis]]).eval()?;
        typed!(arrays, pair => sums.add_at(NoWait(&pair[which]), self.data()))?;
        Ok(sums.into_expr())
    }

    fn extreme(&self, axis: Option<usize>, is_max: bool) -> Result<Expr<T>> {
        let shape = self.shape();
        let len = axis.map_or(shape[0].saturating_mul(shape[1]), |axis| shape[axis]);
        if len == 0 {
            fail!(Shape, "there are no elements to choose from in shape {}", tuple(&shape));
        }
        let Compressed { pattern, values } = self.along(axis.map_or(F::MAJOR, |axis| 1 - axis))?;
        let Some(_) = axis else {
            let all = values.pad([(0, usize::from(values.len() < len))], Pad::Constant(T::zero()));
            return Ok(if is_max { all.max(..) } else { all.min(..) });
        };
        // The last pointer starts a segment of its own, so it needs an element.
        let padded = values.pad([(0, 1)], Pad::Constant(T::zero()));
        let stored = match is_max {
            true => padded.maximum_reduceat(pattern.indptr(), 0),
            false => padded.minimum_reduceat(pattern.indptr(), 0),
        };
        let zero = cp::zeros::<T>([]);
        let stored = cp::where_(pattern.row_lens().gt(0), stored.slice(s![..-1]), &zero);
        let with_zero =
            if is_max { stored.clone().maximum(zero) } else { stored.clone().minimum(zero) };
        Ok(cp::where_(pattern.row_lens().lt(len as i64), with_zero, stored))
    }
}
