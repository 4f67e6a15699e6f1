//! The methods that write at arrays of indices. They check the indices, and then run a scatter.
//!
//! The check turns a bad index into 0, so a scatter stays in range whether or not the host has
//! waited to hear of the fault. An array of indices that has passed once needs no wait again, as in a
//! loop that assembles a mesh. Its kernels stay the same, so that none is compiled for the second turn.

use super::heuristics::prefers_checking_twice;
use super::scatter;
use super::selection::{GivenIndices, IndexArray, Indices, Selection, index_node, waits};
use crate::array::{Array, Erased, Operand, page};
use crate::device::{has_unchecked_launches, is_recording, note_launches_as_sure, wait_for_faults};
use crate::dtype::{Element, Fits, Number, RealNumber};
use crate::error::{CallSite, Result};
use crate::exec;
use crate::graph::{self, Node, NodeRef, Pick};
use crate::ir::Reducer;
use crate::layout::Axis;

/// # Writing at indices
impl<T: Element> Array<T> {
    /// Writes values to the elements that [`at`](Self::at) would read: NumPy's `x[i, j] = values`.
    ///
    /// The values broadcast to the shape that `at` would give. Where an element is named twice, the
    /// last value wins.
    #[doc = page!(checks_indices)]
    /// ```
    /// use cupric as cp;
    ///
    /// let mut x = cp::zeros::<i32>([3]).eval()?;
    /// let (i, values) = (cp::asarray(&[2, 0, 2, 2])?, cp::asarray(&[1, 2, 3, 4])?);
    /// x.add_at(&i, &values)?;
    /// assert_eq!(x.to_vec()?, [2, 0, 8]);
    /// x.put_at(&i, &values)?;
    /// assert_eq!(x.to_vec()?, [2, 0, 4]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// It returns an `Index` error if an index is out of range or there are more indices than axes,
    /// and a `Shape` error if the indices or the values do not broadcast. After such an error the
    /// array is as it was. With [`NoWait`](crate::NoWait), an index that is out of range is instead
    /// a fault, which is reported later.
    #[doc = page!(evaluates, reports_faults)]
    #[track_caller]
    pub fn put_at(
        &mut self,
        indices: impl Indices,
        values: impl Operand<T, Out: Fits<T>>,
    ) -> Result<()> {
        let call = CallSite::here("put_at");
        let waits = waits(&indices);
        self.device().scope(|| {
            call.run(|| {
                let selection = Selection::at(call, self.shape(), indices)?;
                put(&mut self.node, selection, values.erase(), waits)
            })
        })
    }

    /// Writes values at positions in the flattened array, which count in row-major order.
    ///
    /// The values broadcast to the shape of the indices. Where a position is named twice, the last
    /// value wins.
    #[doc = page!(checks_indices)]
    /// ```
    /// use cupric as cp;
    ///
    /// let mut x = cp::zeros::<i32>([2, 2]).eval()?;
    /// x.put([0, -1], 5)?;
    /// assert_eq!(x.to_vec()?, [5, 0, 0, 5]);
    /// x.put_along_axis(cp::asarray(&[[1], [1]])?, 8, 1)?;
    /// assert_eq!(x.to_vec()?, [5, 8, 0, 8]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// It fails as [`put_at`](Self::put_at) does.
    #[track_caller]
    pub fn put(
        &mut self,
        indices: impl IndexArray,
        values: impl Operand<T, Out: Fits<T>>,
    ) -> Result<()> {
        let call = CallSite::here("put");
        let waits = waits(&indices);
        self.device().scope(|| {
            call.run(|| {
                // An array with no axes is written through a view with one, since an index is
                // checked along an axis.
                let mut as_vector =
                    if self.ndim() == 0 { Some(graph::reshape(&self.node, &[1])?) } else { None };
                let target = as_vector.as_mut().unwrap_or(&mut self.node);
                let selection = Selection::flat(call, target.shape(), index_node(indices)?)?;
                put(target, selection, values.erase(), waits)?;
                as_vector.map_or(Ok(()), |as_vector| {
                    graph::reshape(&as_vector, &[]).map(|node| self.node = node)
                })
            })
        })
    }

    /// Writes values to the elements that [`take_along_axis`](Self::take_along_axis) would read: in
    /// each row along an axis, those at that row's own `indices`.
    ///
    /// The values broadcast to the shape that `take_along_axis` would give. Where an element is
    /// named twice, the last value wins.
    #[doc = page!(checks_indices)]
    /// See [`put`](Self::put) for an example.
    ///
    /// # Errors
    /// It returns an `Index` error if the axis is out of range, and a `Shape` error if the indices
    /// have another number of axes than the array. Otherwise it fails as [`put_at`](Self::put_at)
    /// does.
    #[track_caller]
    pub fn put_along_axis(
        &mut self,
        indices: impl IndexArray,
        values: impl Operand<T, Out: Fits<T>>,
        axis: impl Axis,
    ) -> Result<()> {
        let call = CallSite::here("put_along_axis");
        let waits = waits(&indices);
        self.device().scope(|| {
            call.run(|| {
                let source = self.shape();
                let indices = index_node(indices)?;
                let mut selection = Selection::along_axis(call, source, axis.of(source)?, indices)?;
                // The indices differ from row to row, and rows that broadcast name their elements
                // again. So every axis gets explicit indices, for the search for the last write to
                // each element to compare.
                for (axis, pick) in selection.picks.iter_mut().enumerate() {
                    if matches!(pick, Pick::Axis(_)) && !selection.names_each_once {
                        let mut shape = vec![1; source.len()];
                        shape[axis] = source[axis];
                        *pick = Pick::At(graph::iota(&shape)?);
                    }
                }
                put(&mut self.node, selection, values.erase(), waits)
            })
        })
    }

    /// Adds values to the elements that [`at`](Self::at) would read, once for each time that an
    /// element is named: NumPy's `add.at`.
    ///
    /// The values broadcast to the shape that `at` would give. Floats are added in no fixed order,
    /// so the last bits may vary between runs.
    #[doc = page!(checks_indices)]
    /// See [`put_at`](Self::put_at) for an example.
    ///
    /// # Errors
    /// It fails as [`put_at`](Self::put_at) does.
    #[doc(alias = "scatter_add")]
    #[track_caller]
    pub fn add_at(
        &mut self,
        indices: impl Indices,
        values: impl Operand<T, Out: Fits<T>>,
    ) -> Result<()>
    where
        T: Number,
    {
        self.update_at(CallSite::here("add_at"), indices, values.erase(), scatter::add)
    }

    /// Raises each element that [`at`](Self::at) would read to the greatest of the values that name
    /// it: NumPy's `maximum.at`. If the element or one of those values is NaN, so is the result.
    ///
    /// The values broadcast to the shape that `at` would give.
    #[doc = page!(checks_indices)]
    /// ```
    /// use cupric as cp;
    ///
    /// let mut x = cp::full([3], 2).eval()?;
    /// let (i, values) = (cp::asarray(&[2, 0, 2])?, cp::asarray(&[7, 1, 4])?);
    /// x.maximum_at(&i, &values)?;
    /// assert_eq!(x.to_vec()?, [2, 2, 7]);
    /// x.minimum_at(&i, &values)?;
    /// assert_eq!(x.to_vec()?, [1, 2, 4]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// It fails as [`put_at`](Self::put_at) does.
    #[doc(alias = "scatter_max")]
    #[track_caller]
    pub fn maximum_at(
        &mut self,
        indices: impl Indices,
        values: impl Operand<T, Out: Fits<T>>,
    ) -> Result<()>
    where
        T: RealNumber,
    {
        self.update_at(
            CallSite::here("maximum_at"),
            indices,
            values.erase(),
            scatter::keep_extremes::<true>,
        )
    }

    /// Lowers each element that [`at`](Self::at) would read to the least of the values that name it:
    /// NumPy's `minimum.at`. It is otherwise as [`maximum_at`](Self::maximum_at).
    #[doc = page!(checks_indices)]
    /// See [`maximum_at`](Self::maximum_at) for an example.
    ///
    /// # Errors
    /// It fails as [`put_at`](Self::put_at) does.
    #[doc(alias = "scatter_min")]
    #[track_caller]
    pub fn minimum_at(
        &mut self,
        indices: impl Indices,
        values: impl Operand<T, Out: Fits<T>>,
    ) -> Result<()>
    where
        T: RealNumber,
    {
        self.update_at(
            CallSite::here("minimum_at"),
            indices,
            values.erase(),
            scatter::keep_extremes::<false>,
        )
    }

    /// Checks the indices, and runs one of the scatters that update elements atomically.
    fn update_at(
        &mut self,
        call: CallSite,
        indices: impl Indices,
        values: Erased,
        update: unsafe fn(&mut NodeRef, &Selection, NodeRef) -> Result<()>,
    ) -> Result<()> {
        let waits = waits(&indices);
        self.device().scope(|| {
            call.run(|| {
                let mut selection = Selection::at(call, self.shape(), indices)?;
                let values = values.0?.into_node(T::DTYPE)?;
                let check = Check::for_one_reading(&self.node, &selection, waits);
                let values = prepare(&mut self.node, &mut selection, values, check)?;
                // SAFETY: a selection's indices are in range, and `prepare` has made the array writable.
                unsafe { update(&mut self.node, &selection, values) }
            })
        })
    }
}

/// When the indices are checked.
#[derive(Clone, Copy, PartialEq)]
enum Check {
    /// By a kernel that stores them, which the host waits for.
    Awaited,
    /// By a kernel that stores them, which is only queued.
    Queued,
    InScatter,
    /// By a reduction, which the host waits for, and again in the scatter.
    Twice,
}

impl Check {
    fn before(waits: bool) -> Self {
        if waits { Self::Awaited } else { Self::Queued }
    }

    /// For a scatter that reads each index once, so that its check can be part of it. But indices that
    /// read the array must let go of it, and an empty scatter would check nothing. A wait is
    /// needless if neither the indices nor any earlier launch can fault.
    fn for_one_reading(target: &NodeRef, selection: &Selection, waits: bool) -> Self {
        let may_fuse = !selection.shape.contains(&0) && exec::is_writable(target);
        match waits {
            false if may_fuse => Self::InScatter,
            true if may_fuse && !selection.can_fault && !has_unchecked_launches() => {
                Self::InScatter
            }
            true if may_fuse && selection.indices().all(prefers_checking_twice) => Self::Twice,
            _ => Self::before(waits),
        }
    }
}

fn has_passed(given: &GivenIndices) -> bool {
    !is_recording()
        && given.iter().all(|(indices, extent)| {
            // A tracked view may have been evicted, and so keep values that its buffer has lost.
            let buffer = indices.buffer().filter(|_| indices.is_anchored());
            buffer.is_some_and(|buffer| buffer.has_passed_check(indices.dtype, *extent))
        })
}

/// Notes each array of indices that is the whole of its buffer.
fn note_as_passed(given: &GivenIndices) {
    for (indices, extent) in given.iter().filter(|_| !is_recording()) {
        let Node { dtype, layout, .. } = &**indices;
        if let Some(buffer) = indices.buffer()
            && indices.is_anchored()
            && layout.is_contiguous()
            && layout.len() * dtype.size() == buffer.len()
        {
            buffer.note_passed_check(*dtype, *extent);
        }
    }
}

/// Starts the check of the indices, makes the target writable, and returns the values broadcast to
/// the selection's shape.
fn prepare(
    target: &mut NodeRef,
    selection: &mut Selection,
    mut values: NodeRef,
    check: Check,
) -> Result<NodeRef> {
    // A shape that does not fit is refused before any work is done.
    graph::broadcast_for_assignment(values.clone(), &selection.shape)?;
    let given = std::mem::take(&mut selection.given);
    let may_wait = matches!(check, Check::Awaited | Check::Twice);
    let will_pass = may_wait && has_passed(&given);
    let is_sure = will_pass && !has_unchecked_launches();
    if check == Check::Twice && !will_pass {
        let highest = |indices: &NodeRef| {
            graph::reduce(Reducer::Max, indices.clone(), (0..indices.shape().len()).collect())
        };
        let mut checks = selection.indices().map(highest).collect::<Result<Vec<_>>>()?;
        exec::evaluate_together(checks.iter_mut())?;
    } else if matches!(check, Check::Awaited | Check::Queued) {
        // Checked indices are stored in the narrowest type that serves, since they may be read thrice.
        let narrow = graph::index_type(target.shape().iter().copied().max().unwrap_or(0));
        exec::evaluate_together(selection.picks.iter_mut().filter_map(|pick| match pick {
            Pick::At(indices) if !indices.inputs.is_empty() => {
                *indices = graph::cast(indices.clone(), narrow);
                Some(indices)
            }
            _ => None,
        }))?;
    }
    if is_sure {
        note_launches_as_sure();
    } else if may_wait {
        wait_for_faults()?;
        note_as_passed(&given);
    }
    drop(given);
    // The values' expression may be the only other holder of the target's buffer. Storing the
    // values releases it, which costs less than copying the larger target.
    if !exec::is_writable(target) && values.layout.len() < target.layout.len() {
        values = exec::evaluate_one(&graph::copy(values))?;
    }
    exec::make_writable(target, selection.shape.iter().product(), |_| true)?;
    graph::broadcast_for_assignment(values, &selection.shape)
}

/// Checks the selection's indices, and then writes the values to the selected elements.
fn put(target: &mut NodeRef, mut selection: Selection, values: Erased, waits: bool) -> Result<()> {
    let values = values.0?.into_node(target.dtype)?;
    let order_matters = scatter::order_matters(&selection, &values);
    let check = match order_matters {
        true => Check::before(waits),
        false => Check::for_one_reading(target, &selection, waits),
    };
    let values = prepare(target, &mut selection, values, check)?;
    // SAFETY: a selection's indices are in range, and `prepare` has made the array writable.
    unsafe { scatter::put(target, &selection, values, order_matters) }
}
