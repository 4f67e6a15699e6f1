//! Reads the axes and shapes that users pass, with the errors that cupric's own functions give.

use crate::error::Result;
use crate::layout::{Axis, AxisList, AxisOrAll, Shape, check_shape};

/// The number of one axis of `shape`, counted from the start. Nothing waits.
///
/// ```
/// use cupric::ext;
///
/// assert_eq!(ext::axis(-1, &[4, 5, 6])?, 2);
/// assert_eq!(ext::axes([2, 0], &[4, 5, 6])?, [2, 0]);
/// assert_eq!(ext::axis_or_all(.., &[4, 5, 6])?, None);
/// assert_eq!(ext::shape(7)?, [7]);
/// assert!(ext::axis(3, &[4, 5, 6]).is_err());
/// # Ok::<(), cupric::Error>(())
/// ```
///
/// # Errors
/// An `Index` error if the axis is out of range.
pub fn axis(axis: impl Axis, shape: &[usize]) -> Result<usize> {
    axis.of(shape)
}

/// As [`axis`], or `None` for `..`. Nothing waits.
///
/// See [`axis`] for an example.
///
/// # Errors
/// An `Index` error if the axis is out of range.
pub fn axis_or_all(axis: impl AxisOrAll, shape: &[usize]) -> Result<Option<usize>> {
    axis.one_of(shape)
}

/// The numbers of some axes of `shape`, counted from the start, in the order given. Nothing waits.
///
/// See [`axis`] for an example.
///
/// # Errors
/// An `Index` error if an axis is out of range, or is named twice.
pub fn axes(axes: impl AxisList, shape: &[usize]) -> Result<Vec<usize>> {
    Ok(axes.distinct_among(shape.len(), shape)?.into_vec())
}

/// The length of each axis of a shape. Nothing waits.
///
/// See [`axis`] for an example.
///
/// # Errors
/// A `Shape` error if no array can have so many axes or elements.
pub fn shape(shape: impl Shape) -> Result<Vec<usize>> {
    check_shape(shape.extents()).map(|_| shape.extents().to_vec())
}
