//! Collectives on each rank's own ordinary array. Each joins those into a split array, and has that reduced or divided anew.

use super::Comm;
use super::arrays::gathered;
use crate::array::{Array, Expr, IntoExpr};
use crate::dtype::{DType, Element, Number};
use crate::error::Result;
use crate::graph::{self, NodeRef};
use crate::ir::Reducer;
use crate::layout::{Axis, AxisSet, Parts, Tuple};
use crate::ranks::Call;
use crate::split;

/// How a collective combines the ranks' elements. The result keeps their type, so integers wrap. NaN is passed on, and for
/// `bool` a sum is an *or*, and a product an *and*.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reduction {
    /// The sum.
    Sum,
    /// The product.
    Product,
    /// The least element.
    Min,
    /// The greatest element.
    Max,
}

impl Reduction {
    fn reducer(self, dtype: DType) -> Reducer {
        match (self, dtype) {
            (Self::Max, _) | (Self::Sum, DType::Bool) => Reducer::Max,
            (Self::Min, _) | (Self::Product, DType::Bool) => Reducer::Min,
            (Self::Sum, _) => Reducer::Sum,
            (Self::Product, _) => Reducer::Product,
        }
    }
}

/// # Collectives
///
/// These take and give ordinary arrays, which may differ from rank to rank.
impl Comm {
    /// Combines the ranks' arrays, which have one shape, element by element. Every rank gets the same bits. It waits for
    /// all the ranks.
    ///
    /// ```
    /// use cupric::distributed::{Comm, Reduction};
    /// use cupric::{self as cp, Device};
    ///
    /// Comm::threads(&[Device::current()?; 2], |comm| {
    ///     let own = cp::asarray(&[[1, 2], [30, 40]][comm.rank()])?;
    ///     assert_eq!(comm.all_reduce(&own, Reduction::Sum)?.to_vec()?, [31, 42]);
    ///     assert_eq!(comm.all_gather(&own, 0)?.to_vec()?, [1, 2, 30, 40]);
    ///     assert_eq!(comm.broadcast(&own, 1)?.to_vec()?, [30, 40]);
    ///     assert_eq!(comm.reduce_scatter(&own, Reduction::Sum, 0)?.item()?, [31, 42][comm.rank()]);
    ///     assert_eq!(comm.all_to_all(&own, 0, 0)?.to_vec()?, [[1, 30], [2, 40]][comm.rank()]);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of evaluating `x`, and of any call that [communicates](Comm#errors), as when the ranks' types or shapes differ.
    #[track_caller]
    pub fn all_reduce<T: Number>(
        &self,
        x: impl IntoExpr<Element = T>,
        reduction: Reduction,
    ) -> Result<Array<T>> {
        self.call("all_reduce", || {
            let own = self.own_array(x)?;
            let stack = self.stacked(&format!("`all_reduce` by {reduction:?}"), &own)?;
            let row = graph::reduce(reduction.reducer(T::DTYPE), stack, AxisSet::from_iter([0]))?;
            gathered(&graph::reshape(&row, own.shape())?).map(Array::new)
        })
    }

    /// This rank's part of what [`all_reduce`](Self::all_reduce) would give, divided along an axis as by
    /// [`split`](Self::split). It waits for all the ranks.
    ///
    /// See [`all_reduce`](Self::all_reduce) for an example.
    ///
    /// # Errors
    ///
    /// `Index` if the axis is out of range, and those of `all_reduce`.
    #[track_caller]
    pub fn reduce_scatter<T: Number>(
        &self,
        x: impl IntoExpr<Element = T>,
        reduction: Reduction,
        axis: impl Axis,
    ) -> Result<Array<T>> {
        self.call("reduce_scatter", || {
            let own = self.own_array(x)?;
            let axis = self.or_break(axis.of(own.shape()))?;
            let stack = self
                .stacked(&format!("`reduce_scatter` by {reduction:?} along axis {axis}"), &own)?;
            let shares = self.own_share(stack, axis + 1)?;
            let row = graph::reduce(
                reduction.reducer(T::DTYPE),
                shares.clone(),
                AxisSet::from_iter([0]),
            )?;
            Expr::new(graph::reshape(&row, &shares.shape()[1..])).eval()
        })
    }

    /// The ranks' arrays, joined along an axis in their order. Their lengths along it may differ, and a number counts as a
    /// vector of one. It waits for all the ranks.
    ///
    /// See [`all_reduce`](Self::all_reduce) for an example.
    ///
    /// # Errors
    ///
    /// Those of [`join`](Self::join).
    #[track_caller]
    pub fn all_gather<T: Element>(
        &self,
        x: impl IntoExpr<Element = T>,
        axis: impl Axis,
    ) -> Result<Array<T>> {
        self.call("all_gather", || {
            gathered(&self.joined("all_gather", self.own_array(x)?, axis)?).map(Array::new)
        })
    }

    /// Divides each rank's array along `split_axis`, as [`split`](Self::split) does, and sends piece `r` to rank `r`. The
    /// pieces that a rank gets are joined along `join_axis`, in the senders' order. The arrays have one shape. It waits for
    /// all the ranks.
    ///
    /// See [`all_reduce`](Self::all_reduce) for an example.
    ///
    /// # Errors
    ///
    /// `Index` if an axis is out of range, and those of `all_reduce`.
    #[track_caller]
    pub fn all_to_all<T: Element>(
        &self,
        x: impl IntoExpr<Element = T>,
        split_axis: impl Axis,
        join_axis: impl Axis,
    ) -> Result<Array<T>> {
        self.call("all_to_all", || {
            let own = self.own_array(x)?;
            let (from, to) = (
                self.or_break(split_axis.of(own.shape()))?,
                self.or_break(join_axis.of(own.shape()))?,
            );
            let shares = self.own_share(
                self.stacked(&format!("`all_to_all` from axis {from} to {to}"), &own)?,
                from + 1,
            )?;
            let mut order = Vec::from_iter(0..shares.shape().len());
            order[..=to].rotate_left(1);
            let mut shape = shares.shape()[1..].to_vec();
            shape[to] *= self.size();
            Expr::new(graph::reshape(
                &graph::view(&shares, |layout| layout.permuted(&order))?,
                &shape,
            ))
            .eval()
        })
    }

    /// The split array that has each rank's array at its own index along a new first axis. `what` names the call.
    fn stacked(&self, what: &str, own: &NodeRef) -> Result<NodeRef> {
        self.group.share(
            &Call::new(format!("{what} of {} of shape {}", own.dtype, Tuple(own.shape())), ()),
            &[],
        )?;
        let (parts, shape) =
            (Parts::even(0, self.size(), self.size()), [&[self.size()], own.shape()].concat());
        let part = graph::view(own, |layout| layout.clone().expanded(0))?;
        Ok(split::array(
            &self.group,
            parts,
            &shape,
            split::history_of(own.dtype, &shape, what),
            part,
        ))
    }

    /// This rank's part of a split array, once it is divided along another axis.
    fn own_share(&self, stack: NodeRef, axis: usize) -> Result<NodeRef> {
        let parts = Parts::even(axis, stack.shape()[axis], self.size());
        let moved =
            crate::exec::split::evaluate(&[split::moved(&self.group, stack, Some(parts))?])?;
        Ok(moved[0].as_split_array().expect("it has parts").1.clone())
    }
}
