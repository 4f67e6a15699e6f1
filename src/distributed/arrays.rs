//! Making split arrays, and getting ordinary ones from them.

use std::ops::Range;
use std::path::Path;

use super::Comm;
use super::messages::{decode_shape, encode_shape};
use crate::array::{Array, Expr, IntoExpr, methods};
use crate::dtype::Element;
use crate::error::{CallSite, Result, bail};
use crate::exec;
use crate::graph::{self, NodeRef};
use crate::layout::{Axis, Parts, Tuple, check_computed_shape};
use crate::ranks::Call;
use crate::routines::files::load_in_parts;
use crate::split::{self, history_of, parts_of, placement_of};

/// # Making split arrays
impl Comm {
    /// Divides an array along an axis, as evenly as NumPy's `array_split` does. It has the whole shape, and each rank
    /// computes and holds only its own part, which may be empty.
    ///
    /// `x` is the same on every rank. If it is split already, its elements move by an all-to-all, which is how to change the
    /// split axis. It waits for all the ranks.
    ///
    /// ```
    /// use cupric::{self as cp, Device, distributed::Comm};
    ///
    /// let shapes = Comm::threads(&[Device::current()?; 2], |comm| {
    ///     let rows = comm.split(cp::zeros::<f32>([5, 4]), 0)?;
    ///     let columns = comm.split(&rows, 1)?;
    ///     let uneven = comm.split_with(&rows, 0, &[1, 4])?;
    ///     assert_eq!((columns.shape(), columns.split_axis()), (&[5, 4][..], Some(1)));
    ///     Ok([rows.local_range(), columns.local_range(), uneven.local_range()].map(Option::unwrap))
    /// })?;
    /// assert_eq!(shapes, [[0..3, 0..2, 0..1], [3..5, 2..4, 1..5]]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `Index` if the axis is out of range, the errors of evaluating `x`, and those of any call that
    /// [communicates](Comm#errors), as when the ranks give different types, shapes or axes.
    #[track_caller]
    pub fn split<T: Element>(
        &self,
        x: impl IntoExpr<Element = T>,
        axis: impl Axis,
    ) -> Result<Array<T>> {
        self.call("split", || {
            let node = x.into_expr().node?;
            let axis = axis.of(node.shape())?;
            let parts = Parts::even(axis, node.shape()[axis], self.size());
            self.divide(node, parts)
        })
    }

    /// As [`split`](Self::split), with the length of each rank's part along the axis. It waits for all the ranks.
    ///
    /// See [`split`](Self::split) for an example.
    ///
    /// # Errors
    ///
    /// `Shape` unless there is a length for each rank, and they add up to that of the axis. Also those of `split`.
    #[track_caller]
    pub fn split_with<T: Element>(
        &self,
        x: impl IntoExpr<Element = T>,
        axis: impl Axis,
        lengths: &[usize],
    ) -> Result<Array<T>> {
        self.call("split_with", || {
            let node = x.into_expr().node?;
            let parts = Parts::of_lengths(axis.of(node.shape())?, lengths.iter().copied());
            if (parts.ranks(), parts.extent()) != (self.size(), node.shape()[parts.axis]) {
                let (axis, shape, ranks) = (parts.axis, Tuple(node.shape()), self.size());
                bail!(
                    Shape,
                    "the lengths {} do not divide axis {axis} of shape {shape} among {ranks} ranks",
                    Tuple(lengths)
                );
            }
            self.divide(node, parts)
        })
    }

    fn divide<T: Element>(&self, node: NodeRef, parts: Parts) -> Result<Array<T>> {
        // A view of an ordinary array would keep all of it alive.
        let node = if self.size() > 1 && !node.reads_split() { graph::copy(node) } else { node };
        let moved = split::moved(&self.group, node, Some(parts.clone()))?;
        let text = format!(
            "`split` of {} of shape {} along axis {}",
            T::DTYPE,
            Tuple(moved.shape()),
            parts.axis
        );
        self.group.share(&Call::new(text, &parts), &[])?;
        let divided = exec::split::evaluate(&[moved])?.swap_remove(0);
        let (split, part) = divided.as_split_array().expect("it has parts");
        let history = history_of(T::DTYPE, divided.shape(), (split.history, self.group.calls()));
        Ok(Array::new(split::array(&self.group, parts, divided.shape(), history, part.clone())))
    }

    /// The split array whose parts are the ranks' own arrays, joined along an axis in their order. A number counts as a
    /// vector of one. No element moves. It waits for all the ranks, to learn their lengths.
    ///
    /// ```
    /// use cupric::{self as cp, Device, distributed::Comm};
    ///
    /// Comm::threads(&[Device::current()?; 2], |comm| {
    ///     let own = cp::full([comm.rank() + 1], comm.rank() as i32);
    ///     assert_eq!(comm.join(own, 0)?.gather()?.to_vec()?, [0, 1, 1]);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `Index` if the axis is out of range, `Shape` if the parts differ along any other, the errors of evaluating `part`,
    /// and those of any call that [communicates](Comm#errors).
    #[doc(alias = "from_local")]
    #[track_caller]
    pub fn join<T: Element>(
        &self,
        part: impl IntoExpr<Element = T>,
        axis: impl Axis,
    ) -> Result<Array<T>> {
        self.call("join", || self.joined("join", self.own_array(part)?, axis).map(Array::new))
    }

    /// Evaluates what this rank gives to a call.
    pub(super) fn own_array(&self, x: impl IntoExpr) -> Result<NodeRef> {
        self.or_break(x.into_expr().node.and_then(|node| {
            let array = exec::evaluate_one(&node)?;
            let device = array.devices.device()?;
            if device != self.device() {
                bail!(
                    Device,
                    "the array is on {device}, and this rank has {}; move it with `to_device`",
                    self.device()
                );
            }
            Ok(array)
        }))
    }

    /// `name` is that of the user's call.
    pub(super) fn joined(&self, name: &str, part: NodeRef, axis: impl Axis) -> Result<NodeRef> {
        let part = if part.shape().is_empty() { graph::ravel(&part) } else { part };
        let axis = self.or_break(axis.of(part.shape()))?;
        let call = Call::new(format!("`{name}` of {} along axis {axis}", part.dtype), ());
        let shapes = Vec::from_iter(
            self.group
                .share(&call, &encode_shape(part.shape()))?
                .iter()
                .map(|bytes| decode_shape(bytes)),
        );
        let first = &shapes[0];
        let fits = |shape: &[usize]| {
            shape.len() == first.len()
                && (0..first.len()).all(|k| k == axis || shape[k] == first[k])
        };
        if let Some(rank) = shapes.iter().position(|shape| !fits(shape)) {
            let (first, other) = (Tuple(first), Tuple(&shapes[rank]));
            bail!(
                Shape,
                "ranks 0 and {rank} have shapes {first} and {other}, which may differ only along axis {axis}"
            );
        }
        let (parts, mut shape) =
            (Parts::of_lengths(axis, shapes.iter().map(|shape| shape[axis])), first.clone());
        shape[axis] = parts.extent();
        check_computed_shape(&shape)?;
        let history = history_of(part.dtype, &shape, ("join", self.group.calls()));
        Ok(split::array(&self.group, parts, &shape, history, part))
    }

    /// Reads a .npy file as an array that is divided along an axis, as by [`split`](Self::split). Each rank reads only its
    /// own part. [`save`](crate::save) writes a split array in the same way. It waits for all the ranks.
    ///
    /// ```
    /// use cupric::{self as cp, Device, distributed::Comm};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("u.npy");
    /// Comm::threads(&[Device::current()?; 2], |comm| {
    ///     cp::save(&path, comm.split(cp::iota(12).reshape([3, 4]), 0)?)?;
    ///     assert_eq!(comm.load::<i64>(&path, 1)?.local()?.shape(), [3, 2]);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`load`](crate::load), and `Index` if the axis is out of range. If only some ranks fail, the others get a
    /// `Communication` error, and the communicator can still be used.
    #[track_caller]
    pub fn load<T: Element>(&self, path: impl AsRef<Path>, axis: impl Axis) -> Result<Array<T>> {
        self.call("load", || {
            load_in_parts(&self.group, path.as_ref(), T::DTYPE, axis).map(Array::new)
        })
    }
}

/// An ordinary array with all of a node's elements.
pub(super) fn gathered(node: &NodeRef) -> Result<NodeRef> {
    match parts_of(node)? {
        Some(_) => exec::evaluate_one(&split::moved(&placement_of(node)?.0, node.clone(), None)?),
        None => exec::evaluate_one(node),
    }
}

methods! {
    //! Split arrays

    /// This rank's part of a split array, as an ordinary array. An array that is not split is given as it is. An expression
    /// is evaluated first, which every rank must do, and which waits if it exchanges elements.
    ///
    /// As with any view, it copies nothing, and a write to it leaves the split array as it was. [`Comm::join`] makes a
    /// split array of the changed parts.
    ///
    /// See [the module](crate::distributed) for an example.
    ///
    /// # Errors
    ///
    /// Those of [`eval`](fn@crate::eval).
    fn local(x) -> Result<Array<T>> {
        CallSite::here("local").run(|| {
            let array = x.eval()?;
            Ok(array.node.as_split_array().map_or_else(|| array.clone(), |(_, part)| Array::new(part.clone())))
        })
    }

    /// All of a split array, as an ordinary array on every rank. Every rank must call it, and it waits for the others' parts.
    /// An array that is not split is given as it is.
    ///
    /// See [`Comm::join`] for an example.
    ///
    /// # Errors
    ///
    /// Those of [`eval`](fn@crate::eval), and of any call that [communicates](Comm#errors).
    fn gather(x) -> Result<Array<T>> {
        CallSite::here("gather").run(|| gathered(x.root()?).map(Array::new))
    }
}

/// # Split arrays
impl<T: Element> Array<T> {
    /// The axis that the array is split along, or `None` for an ordinary array.
    ///
    /// See [`Comm::split`] for an example.
    pub fn split_axis(&self) -> Option<usize> {
        Some(self.node.as_split_array()?.0.parts.as_ref()?.axis)
    }

    /// The length of each rank's part along the split axis, or `None` for an ordinary array.
    ///
    /// See [`comm`](Self::comm) for an example.
    pub fn split_lengths(&self) -> Option<Vec<usize>> {
        let parts = self.node.as_split_array()?.0.parts.as_ref()?;
        Some((0..parts.ranks()).map(|rank| parts.span(rank).len()).collect())
    }

    /// The communicator whose ranks share the array, or `None` for an ordinary array.
    ///
    /// ```
    /// use cupric::{self as cp, Device, distributed::Comm};
    ///
    /// Comm::threads(&[Device::current()?; 2], |comm| {
    ///     let u = comm.split_with(cp::iota(5), 0, &[1, 4])?;
    ///     let lengths = u.split_lengths().unwrap();
    ///     let pairs = u.comm().unwrap().split_with(cp::zeros::<f32>([5, 2]), 0, &lengths)?;
    ///     assert_eq!(pairs.local_range(), u.local_range());
    ///     Ok(())
    /// })?;
    /// # Ok::<(), cp::Error>(())
    /// ```
    pub fn comm(&self) -> Option<Comm> {
        Some(Comm { group: self.node.as_split_array()?.0.group.clone() })
    }

    /// The indices along the split axis that this rank holds, or `None` for an ordinary array.
    ///
    /// See [`Comm::split`] for an example.
    pub fn local_range(&self) -> Option<Range<usize>> {
        let (split, _) = self.node.as_split_array()?;
        let span = split.parts.as_ref()?.span(split.group.rank());
        Some(span.start..span.end)
    }
}
