//! Selecting by a mask. The result's shape depends on the data, so these wait for the device.

use super::compact::{CountedFlags, Grouped};
use super::selection::unravel;
use crate::array::{Array, Expr, IntoExpr, Operand, operations, page};
use crate::device::has_unchecked_launches;
use crate::dtype::{DType, Element, Fits, Mask, Number};
use crate::error::{CallSite, Result, bail};
use crate::exec;
use crate::graph::{self, NodeRef, Pick};
use crate::ir::{Op, Reducer};
use crate::layout::{AxisOrAll, Dims, Tuple};
use crate::routines::shape::axes::with_axis;

/// Counts the true or nonzero elements of a node, and waits for the count.
fn counted(mask: NodeRef) -> Result<CountedFlags> {
    CountedFlags::new(graph::ravel(&graph::cast(mask, DType::Bool)))
}

/// Counts a mask that covers the first axes of an array of this shape. It also returns the shape of
/// what the mask selects.
fn counted_over(mask: NodeRef, shape: &[usize]) -> Result<(CountedFlags, Dims)> {
    let rest = unmasked_axes(&mask, shape)?;
    let mask = counted(mask)?;
    let selected = std::iter::once(mask.total).chain(rest.iter().copied()).collect();
    Ok((mask, selected))
}

/// The axes of a shape that follow those of a mask.
fn unmasked_axes<'a>(mask: &NodeRef, shape: &'a [usize]) -> Result<&'a [usize]> {
    let Some(rest) = shape.strip_prefix(mask.shape()) else {
        bail!(
            Shape,
            "a mask of shape {} does not match the first axes of {}",
            Tuple(mask.shape()),
            Tuple(shape)
        );
    };
    Ok(rest)
}

/// The array after `place` of a single value, which needs no count.
fn with_one_value(array: &NodeRef, mask: NodeRef, values: NodeRef) -> Result<NodeRef> {
    unmasked_axes(&mask, array.shape())?;
    // A fault in the mask is reported now, while the array is as it was.
    let mut mask = graph::cast(mask, DType::Bool);
    // A split mask has no one buffer, and its fault follows the array instead.
    if !mask.reads_split() {
        mask = exec::evaluate_one(&mask)?;
        let (buffer, _) = exec::place_of(&mask);
        if has_unchecked_launches() || buffer.taint.may_have_fault() {
            buffer.download(0, &mut [])?;
        }
    }
    let mut column = Dims::from_slice(mask.shape());
    column.resize(array.shape().len(), 1);
    graph::select(graph::reshape(&mask, &column)?, values, array, array.dtype)
}

/// For each flag, the number of true flags before it: an exclusive scan. For a true flag, that is the
/// index of its element in the selection.
fn output_indices(mask: &CountedFlags) -> Result<NodeRef> {
    let ones = graph::cast(mask.flags.clone(), DType::index_up_to(mask.total));
    graph::binary(Op::Subtract, graph::scan(Reducer::Sum, ones.clone(), 0), ones)
}

/// The stored result of `extract`. Single elements go straight to the result. Whole
/// rows are gathered instead, at the positions of the true flags.
fn extract_from(x: NodeRef, mask: NodeRef) -> Result<NodeRef> {
    let mask_axes = mask.shape().len();
    let (mask, shape) = counted_over(mask, x.shape())?;
    if shape.len() == 1 {
        return mask.select(graph::ravel(&x));
    }
    let mut column = Dims::from_elem(1, shape.len());
    column[0] = mask.total;
    let rows = unravel(graph::reshape(&mask.positions()?, &column)?, &x.shape()[..mask_axes])?;
    let picks: Vec<_> =
        rows.into_iter().map(Pick::At).chain((1..shape.len()).map(Pick::Axis)).collect();
    exec::evaluate_one(&graph::gather(&x, &picks, &shape)?)
}

/// The stored result of `compress`: a gather along the axis, at the positions of the true flags.
fn compress_along(x: &NodeRef, mask: NodeRef, axis: usize) -> Result<NodeRef> {
    let mask = counted(mask)?;
    let mut shape = Dims::from_slice(x.shape());
    let mut column = Dims::from_elem(1, shape.len());
    (shape[axis], column[axis]) = (mask.total, mask.total);
    let positions = graph::reshape(&mask.positions()?, &column)?;
    exec::evaluate_one(&graph::gather_along(x, axis, positions, &shape)?)
}

/// A stored vector of the row-major positions of the true or nonzero elements.
fn true_positions(x: &NodeRef) -> Result<NodeRef> {
    exec::on_device_of([x], || counted(x.clone())?.positions())
}

/// Their indices along each axis, of which there must be some.
pub(super) fn true_indices(x: &NodeRef, grouped: Grouped) -> Result<Vec<NodeRef>> {
    exec::on_device_of([x], || counted(x.clone())?.indices(x.shape(), grouped))
}

operations! {
    //! Selecting by a mask

    /// The elements where a mask is true, in row-major order: NumPy's boolean indexing, `x[mask]`.
    ///
    /// The mask has the shape of the array's first axes, or of all of them. The result has one
    /// axis, as long as the number of true elements, in place of those axes. So a mask of one axis
    /// selects rows of a matrix.
    #[doc = page!(sized_by_data)]
    /// ```
    /// let mut x = cupric::asarray(&[3, -1, 4, -5])?;
    /// let negative = x.extract(x.lt(0))?;
    /// assert_eq!(negative.to_vec()?, [-1, -5]);
    /// x.place(x.lt(0), negative.cumsum(0).cast::<i32>())?;
    /// assert_eq!(x.to_vec()?, [3, -1, 4, -6]);
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Errors
    /// It returns a `Shape` error if the mask's shape is not that of the array's first axes.
    #[doc = page!(evaluates, reports_faults)]
    fn extract(x, mask: impl IntoExpr<Element: Mask>) -> Result<Array<T>> {
        CallSite::here("extract").run(|| {
            let (x, mask) = (x.node?, mask.into_expr().node?);
            exec::device_of([&x, &mask])?.scope(|| extract_from(x, mask)).map(Array::new)
        })
    }

    /// The slices along an axis where a mask is true. For `..`, the array is flattened first.
    ///
    /// The mask is a vector as long as the axis. The result has the array's shape, except that the
    /// axis is as long as the number of true elements.
    #[doc = page!(sized_by_data)]
    /// ```
    /// use cupric as cp;
    ///
    /// let x = cp::asarray(&[[1, 2, 3], [4, 5, 6]])?;
    /// let mask = cp::asarray(&[true, false, true])?;
    /// assert_eq!(x.compress(&mask, 1)?.to_vec()?, [1, 3, 4, 6]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// It returns an `Index` error if the axis is out of range, and a `Shape` error if the mask is
    /// not a vector of that axis's length.
    #[doc = page!(evaluates, reports_faults)]
    fn compress(x, mask: impl IntoExpr<Element: Mask>, axis: impl AxisOrAll) -> Result<Array<T>> {
        CallSite::here("compress").run(|| {
            let (x, axis) = with_axis(x.node?, axis)?;
            let mask = mask.into_expr().node?;
            if *mask.shape() != [x.shape()[axis]] {
                let (given, shape) = (Tuple(mask.shape()), Tuple(x.shape()));
                bail!(Shape, "a mask of shape {given} does not match axis {axis} of {shape}");
            }
            exec::device_of([&x, &mask])?.scope(|| compress_along(&x, mask, axis)).map(Array::new)
        })
    }

    /// The positions in the flattened array of the elements that are true or nonzero, as a vector
    /// in increasing order.
    #[doc = page!(sized_by_data, see(nonzero), errors, evaluates, reports_faults)]
    fn flatnonzero(x) -> Result<Array<i64>> where [T: Number] {
        CallSite::here("flatnonzero").run(|| true_positions(x.root()?)).map(Array::new)
    }

    /// The indices of the elements that are true or nonzero.
    ///
    /// The result has one vector for each axis, with those elements' indices along it. The elements
    /// are in row-major order.
    #[doc = page!(sized_by_data)]
    /// ```
    /// use cupric as cp;
    ///
    /// let x = cp::asarray(&[[0, 5, 0], [7, 0, 0]])?;
    /// let indices = x.nonzero()?;
    /// assert_eq!((indices[0].to_vec()?, indices[1].to_vec()?), (vec![0, 1], vec![1, 0]));
    /// assert_eq!(x.flatnonzero()?.to_vec()?, [1, 3]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// It returns a `Shape` error if the array has no axes.
    #[doc = page!(evaluates, reports_faults)]
    fn nonzero(x) -> Result<Vec<Array<i64>>> where [T: Number] {
        CallSite::here("nonzero").run(|| {
            let x = x.node?;
            if x.shape().is_empty() {
                bail!(Shape, "shape () has no axis to give indices along");
            }
            let indices = true_indices(&x, Grouped::ByAxis)?;
            Ok(indices.into_iter().map(Array::new).collect())
        })
    }
}

impl<T: Element> Array<T> {
    /// Writes values to the elements that [`extract`](Self::extract) would read: NumPy's
    /// `x[mask] = values`.
    ///
    /// The values broadcast to the shape that `extract` would give.
    ///
    /// Unless the value is a single one with no axes, it waits for the device to count the mask's true
    /// elements. For values of the array's own shape, [`assign_where`](Self::assign_where) does not wait.
    ///
    /// See [`extract`](Self::extract) for an example.
    ///
    /// # Errors
    /// It returns a `Shape` error if the mask's shape is not that of the array's first axes, or if
    /// the values do not broadcast. Otherwise it fails as [`assign`](Self::assign) does.
    #[doc = page!(reports_faults)]
    #[track_caller]
    pub fn place(
        &mut self,
        mask: impl IntoExpr<Element: Mask>,
        values: impl Operand<T, Out: Fits<T>>,
    ) -> Result<()> {
        let merged = CallSite::here("place").run(|| {
            let (mask, values) = (mask.into_expr().node?, values.erase().0?.into_node(T::DTYPE)?);
            if values.shape().is_empty() {
                return self.device().scope(|| with_one_value(&self.node, mask, values).map(Some));
            }
            let (mask, shape) = self.device().scope(|| counted_over(mask, self.shape()))?;
            let values = graph::broadcast_for_assignment(values, &shape)?;
            if values.layout.len() == 0 {
                return Ok(None);
            }
            // With the masked axes flattened into one, each row gathers the value that it would get
            // if its flag were true, and the flag then chooses between that and the old row.
            let mut rows = shape.clone();
            let mut column = Dims::from_elem(1, shape.len());
            (rows[0], column[0]) = (mask.flags.layout.len(), mask.flags.layout.len());
            let index =
                graph::binary(Op::Minimum, output_indices(&mask)?, graph::count(mask.total - 1))?;
            let index = graph::reshape(&graph::cast(index, DType::Int64), &column)?;
            let new = graph::gather_along(&values, 0, index, &rows)?;
            let old = graph::reshape(&self.node, &rows)?;
            let merged = graph::select(graph::reshape(&mask.flags, &column)?, new, old, T::DTYPE)?;
            graph::reshape(&merged, self.shape()).map(Some)
        })?;
        merged.map_or(Ok(()), |merged| self.write("place", Expr::<T>::new(Ok(merged)).erase()))
    }
}
