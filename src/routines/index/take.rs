//! Gathers: reading the elements at arrays of indices, and choosing among arrays.

use smallvec::smallvec;

use super::selection::{IndexArray, Indices, Selection, index_node};
use crate::array::{Array, Expr, IntoExpr, Operand, operations, page};
use crate::dtype::{Bits, Element, Fits, Mask};
use crate::error::{CallSite, Result, bail, counted};
use crate::graph::{self, Pick};
use crate::ir::Helper;
use crate::layout::{AxisOrAll, broadcast_shapes};
use crate::routines::shape::array_list::ArrayList;
use crate::routines::shape::axes::with_axis;
use crate::routines::shape::join::join_along;

operations! {
    //! Reading at indices

    /// Gathers the elements at `indices` along an axis, or for `..` from the flattened array. A
    /// negative index counts from the end.
    ///
    /// The result has the array's shape, with the axes of `indices` in place of `axis`.
    #[doc = page!(lazy)]
    /// ```
    /// use cupric as cp;
    ///
    /// let x = cp::asarray(&[4, 5, 6])?;
    /// assert_eq!(x.take([-1, 0], 0).to_vec()?, [6, 4]);
    /// assert_eq!(x.take((-&x).argsort(0), 0).to_vec()?, [6, 5, 4]);
    /// assert!(x.take([0, 7], 0).to_vec().is_err());
    /// # Ok::<(), cp::Error>(())
    /// ```
    #[doc = page!(errors, bad_axis, index_faults)]
    fn take(x, indices: impl IndexArray, axis: impl AxisOrAll) -> Expr<T> {
        let call = CallSite::here("take");
        Expr::new(call.run(|| {
            let (x, axis) = with_axis(x.node?, axis)?;
            Selection::on_axis(call, x.shape(), axis, index_node(indices)?)?.read(&x)
        }))
    }

    /// Gathers from each row along an axis the elements at that row's own `indices`, such as
    /// [`argsort`](fn@crate::argsort) gives. For `..`, the array is flattened first.
    ///
    /// The indices have as many axes as the array. The result has their length along `axis`, and on
    /// the other axes the two broadcast.
    #[doc = page!(lazy)]
    /// ```
    /// use cupric as cp;
    ///
    /// let x = cp::asarray(&[[10, 30, 20], [60, 40, 50]])?;
    /// let indices = cp::asarray(&[[1], [0]])?;
    /// assert_eq!(x.take_along_axis(&indices, 1).to_vec()?, [30, 60]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    #[doc = page!(errors, bad_axis)]
    /// It holds a `Shape` error if the indices have another number of axes, or do not broadcast.
    #[doc = page!(index_faults)]
    fn take_along_axis(x, indices: impl IndexArray, axis: impl AxisOrAll) -> Expr<T> {
        let call = CallSite::here("take_along_axis");
        Expr::new(call.run(|| {
            let (x, axis) = with_axis(x.node?, axis)?;
            Selection::along_axis(call, x.shape(), axis, index_node(indices)?)?.read(&x)
        }))
    }

    /// NumPy's advanced indexing, with arrays of integers: `x.at((&i, &j))` is `x[i, j]`, and
    /// `x.at((.., &j))` is `x[:, j]`. A negative index counts from the end.
    ///
    /// The index arrays broadcast to one shape. In the result, that shape replaces the indexed axes
    /// if those are neighbours, and otherwise comes before all the other axes.
    #[doc = page!(lazy)]
    /// ```
    /// use cupric as cp;
    ///
    /// let x = cp::arange(0, 6, 1).reshape([2, 3]).eval()?;
    /// let (i, j) = (cp::asarray(&[1, 0])?, cp::asarray(&[2, 1])?);
    /// assert_eq!(x.at((&i, &j)).to_vec()?, [5, 1]);
    /// assert_eq!(x.at((.., &j)).to_vec()?, [2, 1, 5, 4]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression holds an `Index` error if there are more indices than axes, and a `Shape`
    /// error if they do not broadcast together.
    #[doc = page!(index_faults)]
    fn at(x, indices: impl Indices) -> Expr<T> {
        let call = CallSite::here("at");
        Expr::new(call.run(|| {
            let x = x.node?;
            Selection::at(call, x.shape(), indices)?.read(&x)
        }))
    }
}

/// Builds an array from several: each element comes from the choice whose number `index` gives there.
///
/// The index and the choices broadcast to the result's shape. For NumPy's modes `wrap` and `clip`,
/// apply `%` or [`clip`](fn@crate::clip) to the index first.
#[doc = page!(lazy)]
/// ```
/// use cupric as cp;
///
/// let (index, x) = (cp::asarray(&[1, 0, 2])?, cp::asarray(&[1.0, 2.0, 3.0])?);
/// assert_eq!(cp::choose(&index, (&x, -&x, 0.5)).to_vec()?, [-1.0, 2.0, 0.5]);
/// let sizes = [x.lt(1.5), x.lt(2.5)];
/// assert_eq!(cp::select(sizes, (&x * 10, &x * 100), 0.0).to_vec()?, [10.0, 200.0, 0.0]);
/// # Ok::<(), cp::Error>(())
/// ```
#[doc = page!(errors, bad_operands)]
/// It holds a `Value` error if there are no choices. If an index is negative or names no choice, the
/// next download returns an error.
#[track_caller]
pub fn choose<L: ArrayList>(index: impl IntoExpr<Element: Bits>, choices: L) -> Expr<L::Element> {
    let call = CallSite::here("choose");
    Expr::new(call.run(|| {
        let (index, choices) = (index.into_expr().node?, choices.into_pieces().nodes()?);
        if choices.is_empty() {
            bail!(Value, "there are no choices");
        }
        let of_choices = broadcast_shapes(choices.iter().map(|choice| choice.shape()))?;
        let shape = broadcast_shapes([&of_choices[..], index.shape()].into_iter())?;
        let index = graph::checked_non_negative_index(call, index, 0, choices.len())?;
        // The choices are stacked at their own size, which may be far below the index's.
        let in_stack = [&[1], &of_choices[..]].concat();
        let pieces = choices.iter().map(|choice| graph::broadcast_to(choice, &in_stack));
        let stack = join_along(pieces.collect::<Result<_>>()?, 0)?;
        let missing = shape.len() - of_choices.len();
        let stack = graph::view(&stack, |stack| {
            let grown = (0..missing).try_fold(stack.clone(), |grown, _| grown.expanded(1))?;
            grown.broadcast(&[&[choices.len()], &shape[..]].concat())
        })?;
        let picks = [Pick::At(index.clone())].into_iter().chain((0..shape.len()).map(Pick::Axis));
        let chosen = graph::gather(&stack, &Vec::from_iter(picks), &shape)?;
        graph::helper(Helper::AFTER, chosen.dtype, smallvec![index, chosen])
    }))
}

/// Builds an array from several: each element comes from the choice of the first condition that is
/// true there, or from `default` if none is.
///
/// There is a choice for each condition, and all broadcast to the result's shape.
#[doc = page!(lazy, see(choose), errors, bad_operands)]
/// It holds a `Value` error if there are no conditions, or not as many choices.
#[track_caller]
pub fn select<L: ArrayList>(
    conditions: impl ArrayList<Element: Mask>,
    choices: L,
    default: impl Operand<L::Element, Out: Fits<L::Element>>,
) -> Expr<L::Element> {
    Expr::build("select", || {
        let (conditions, choices) =
            (conditions.into_pieces().nodes()?, choices.into_pieces().nodes()?);
        if conditions.is_empty() || conditions.len() != choices.len() {
            let (given, chosen) =
                (counted(conditions.len(), "condition"), counted(choices.len(), "choice"));
            bail!(
                Value,
                "there are {given} and {chosen}; it needs as many of each, and at least one"
            );
        }
        let dtype = L::Element::DTYPE;
        let default = default.erase().0?.into_node(dtype)?;
        let mut pairs = conditions.into_iter().zip(choices).rev();
        pairs.try_fold(default, |rest, (holds, choice)| graph::select(holds, choice, rest, dtype))
    })
}
