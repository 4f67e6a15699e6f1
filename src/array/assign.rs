//! Writing into arrays.

use std::fmt;

use super::views::along;
use super::{Array, Erased, Expr, IntoExpr, Operand, page};
use crate::dtype::{Element, Fits, Mask, Record};
use crate::error::{CallSite, Result};
use crate::exec;
use crate::graph::{self, Term};
use crate::layout::{Axis, Layout, SliceItem};
use crate::plan::Explanation;

/// A part of an array, borrowed for writing, which [`Array::slice_mut`] gives. Kernels take it
/// wherever they take `&mut Array`.
///
/// ```
/// use cupric::{self as cp, prelude::*};
///
/// let mut a = cp::zeros::<i32>([2, 3]).eval()?;
/// let mut last_column = a.slice_mut(s![.., -1]);
/// assert_eq!(last_column.shape()?, [2]);
/// last_column.assign(cp::arange(1, 3, 1))?;
/// last_column *= 10;
/// assert_eq!(a.to_vec()?, [0, 0, 10, 0, 0, 20]);
/// # Ok::<(), cp::Error>(())
/// ```
#[must_use = "a view does nothing until it is written to"]
pub struct ViewMut<'a, T: Element> {
    pub(crate) array: &'a mut Array<T>,
    /// The part, as positions in the array's row-major order. An error from slicing is kept here,
    /// and is returned when the view is used.
    pub(crate) slice: Result<Layout>,
}

/// # Writing
impl<T: Element> Array<T> {
    /// Writes a value to the part of the array that [`s!`](crate::s) selects: NumPy's
    /// `a[items] = value`.
    ///
    /// The value broadcasts to the part's shape, and may not be of a wider type than the array. It
    /// may read this array: the result is as if it were computed first.
    #[doc = page!(queues)]
    /// ```
    /// use cupric::{self as cp, prelude::*};
    ///
    /// let mut u = cp::asarray(&[0.0, 4.0, 0.0, 8.0])?;
    /// u.assign(s![1..-1], (u.slice(s![..-2]) + u.slice(s![2..])) * 0.5)?;
    /// assert_eq!(u.to_vec()?, [0.0, 0.0, 6.0, 8.0]);
    /// u.assign_add(s![..2], u.slice(s![2..]))?; // u[:2] += u[2:]
    /// assert_eq!(u.to_vec()?, [6.0, 8.0, 6.0, 8.0]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// It returns an `Index` error if the items do not fit the array, a `Shape` error if the value
    /// does not broadcast, and a `Value` error if an integer given through
    /// [`scalar`](crate::scalar) does not fit the element type. After any error the array is as it
    /// was.
    #[doc = page!(evaluates)]
    #[track_caller]
    pub fn assign(
        &mut self,
        items: impl AsRef<[SliceItem]>,
        value: impl Operand<T, Out: Fits<T>>,
    ) -> Result<()> {
        let slice = Layout::contiguous(self.shape()).sliced(items.as_ref());
        ViewMut { array: self, slice }.write("assign", value.erase())
    }

    /// Explains what [`assign`](Self::assign) would do now with these arguments: its kernels and
    /// temporaries, whether the array stays in its buffer, and what is copied if not.
    ///
    /// It writes nothing, and does not wait for the device. Pass the value as you would to `assign`,
    /// since an expression that you still hold may itself be the reason for a copy.
    ///
    /// ```
    /// use cupric::{self as cp, prelude::*};
    ///
    /// let mut a = cp::zeros::<f64>([100, 100]).eval()?;
    /// assert_eq!(a.explain_assign(s![0], 1.0)?.copied_bytes(), 0);
    /// let row = a.slice(s![0]);
    /// assert_eq!(a.explain_assign(s![0], 1.0)?.copied_bytes(), 800); // to keep `row` as it is
    /// let clone = a.clone();
    /// assert!(a.explain_assign(s![0], 1.0)?.to_string().contains("moves to a new buffer"));
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// It returns the errors that `assign` finds before it runs anything.
    #[track_caller]
    pub fn explain_assign(
        &mut self,
        items: impl AsRef<[SliceItem]>,
        value: impl Operand<T, Out: Fits<T>>,
    ) -> Result<Explanation> {
        CallSite::here("explain_assign").run(|| {
            let slice = Layout::contiguous(self.shape()).sliced(items.as_ref())?;
            let value = value.erase().0?.into_node(T::DTYPE)?;
            let value = graph::broadcast_for_assignment(value, &slice.shape)?;
            exec::explain_assign(&mut self.node, &slice, value)
        })
    }

    /// Writes a value wherever a mask is true: NumPy's `copyto(a, value, where=mask)`.
    ///
    /// Both broadcast to the array's shape, so a mask of one axis picks columns of a matrix. For
    /// NumPy's `a[mask] = values`, where there is one value for each true element, or the mask
    /// picks rows, use [`place`](Self::place).
    #[doc = page!(queues)]
    /// ```
    /// let mut u = cupric::asarray(&[-1.0, 2.0, -3.0])?;
    /// u.assign_where(u.lt(0.0), 0.0)?;
    /// assert_eq!(u.to_vec()?, [0.0, 2.0, 0.0]);
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Errors
    /// It returns a `Shape` error if the mask or the value does not broadcast, and otherwise fails
    /// as [`assign`](Self::assign) does.
    #[track_caller]
    pub fn assign_where(
        &mut self,
        mask: impl IntoExpr<Element: Mask>,
        value: impl Operand<T, Out: Fits<T>>,
    ) -> Result<()> {
        self.view_all().assign_where(mask, value)
    }

    /// Borrows the part of the array that [`s!`](crate::s) selects, for writing.
    ///
    /// It does not wait for the device. If the items do not fit the array, each use of the view
    /// gives an `Index` error.
    ///
    /// See [`ViewMut`] for an example.
    #[track_caller]
    pub fn slice_mut(&mut self, items: impl AsRef<[SliceItem]>) -> ViewMut<'_, T> {
        let slice = CallSite::here("slice_mut")
            .run(|| Layout::contiguous(self.shape()).sliced(items.as_ref()));
        ViewMut { array: self, slice }
    }

    /// Borrows the part that [`slice_axis`](Self::slice_axis) would give, for writing.
    ///
    /// It does not wait for the device. If the item or the axis does not fit the array, each use of
    /// the view gives an `Index` error.
    ///
    /// ```
    /// use cupric::{self as cp, prelude::*};
    ///
    /// let mut a = cp::zeros::<i32>([2, 2]).eval()?;
    /// for axis in 0..a.ndim() {
    ///     a.slice_axis_mut(s![0], axis).assign(1)?;
    /// }
    /// assert_eq!(a.to_vec()?, [1, 1, 1, 0]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    #[track_caller]
    pub fn slice_axis_mut(&mut self, item: [SliceItem; 1], axis: impl Axis) -> ViewMut<'_, T> {
        let slice = CallSite::here("slice_axis_mut")
            .run(|| Layout::contiguous(self.shape()).sliced(&along(item, axis, self.shape())?));
        ViewMut { array: self, slice }
    }

    /// Writes one field of every record, and leaves the others: NumPy's `x["name"] = value`.
    ///
    /// The path is as for [`field`](fn@crate::field), and the value, which broadcasts, has the
    /// field's type.
    #[doc = page!(queues)]
    /// ```
    /// use cupric as cp;
    ///
    /// #[derive(Clone, Copy, cp::Record)]
    /// #[repr(C)]
    /// struct Body {
    ///     position: [f64; 2],
    ///     mass: f64,
    /// }
    ///
    /// let mut bodies = cp::asarray(&[Body { position: [1.0, 2.0], mass: 5.0 }])?;
    /// bodies.assign_field("position.1", bodies.field::<f64>("mass") * 2)?;
    /// assert_eq!(bodies.to_string(), "[([1.0, 10.0], 5.0)]");
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// It returns the errors of `field` for the path, and otherwise fails as [`assign`](Self::assign)
    /// does.
    #[track_caller]
    pub fn assign_field(&mut self, path: &str, value: impl IntoExpr) -> Result<()>
    where
        T: Record,
    {
        let records = value.into_expr().node.and_then(|value| {
            let value = graph::broadcast_for_assignment(value, self.shape())?;
            graph::with_field(self.node.clone(), path, value)
        });
        self.write("assign_field", Erased(records.map(Term::Node)))
    }

    pub(crate) fn view_all(&mut self) -> ViewMut<'_, T> {
        ViewMut { slice: Ok(Layout::contiguous(self.shape())), array: self }
    }

    /// Writes a value to the whole array. An error gets the operation's `name`.
    #[track_caller]
    pub(crate) fn write(&mut self, name: &str, value: Erased) -> Result<()> {
        self.view_all().write(name, value)
    }
}

impl<T: Element> ViewMut<'_, T> {
    /// The length of each axis of the view. It does not wait for the device.
    ///
    /// See [`ViewMut`] for an example.
    ///
    /// # Errors
    /// It returns an `Index` error if the items given to [`Array::slice_mut`] did not fit the
    /// array.
    pub fn shape(&self) -> Result<&[usize]> {
        Ok(&self.slice.as_ref().map_err(Clone::clone)?.shape)
    }

    /// Writes a value, which broadcasts, to the whole view.
    #[doc = page!(queues)]
    /// See [`ViewMut`] for an example.
    ///
    /// # Errors
    /// It fails as [`Array::assign`] does, and then leaves the array as it was.
    #[track_caller]
    pub fn assign(&mut self, value: impl Operand<T, Out: Fits<T>>) -> Result<()> {
        self.write("assign", value.erase())
    }

    /// Writes a value wherever a mask is true. Both broadcast to the view's shape.
    #[doc = page!(queues)]
    /// See [`Array::assign_where`] for an example.
    ///
    /// # Errors
    /// It returns a `Shape` error if the mask or the value does not broadcast, and otherwise fails
    /// as [`Array::assign`] does.
    #[track_caller]
    pub fn assign_where(
        &mut self,
        mask: impl IntoExpr<Element: Mask>,
        value: impl Operand<T, Out: Fits<T>>,
    ) -> Result<()> {
        let merged = || {
            let fit = |node| graph::broadcast_for_assignment(node, self.shape()?);
            let mask = fit(mask.into_expr().node?)?;
            let value = fit(value.erase().0?.into_node(T::DTYPE)?)?;
            graph::select(mask, value, Expr::from(&*self).node?, T::DTYPE)
        };
        self.write("assign_where", Erased(merged().map(Term::Node)))
    }

    /// Writes a value to the whole view. An error gets the operation's `name`.
    #[track_caller]
    pub(crate) fn write(&mut self, name: &str, value: Erased) -> Result<()> {
        CallSite::here(name).run(|| {
            let slice = self.slice.as_ref().map_err(Clone::clone)?;
            let value =
                graph::broadcast_for_assignment(value.0?.into_node(T::DTYPE)?, &slice.shape)?;
            exec::assign(&mut self.array.node, slice, value)
        })
    }
}

/// An expression for the view's values as they are now.
impl<T: Element> From<&ViewMut<'_, T>> for Expr<T> {
    fn from(view: &ViewMut<'_, T>) -> Self {
        Self::new(view.slice.clone().map(|slice| graph::part(&view.array.node, &slice)))
    }
}

impl<T: Element> fmt::Debug for ViewMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ViewMut").field("dtype", &T::DTYPE).field("shape", &self.shape()).finish()
    }
}
