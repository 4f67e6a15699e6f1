//! The traits for arrays of indices, and the elements that such indices select.

use std::ops::RangeFull;

use smallvec::{SmallVec, smallvec};

use crate::array::IntoExpr;
use crate::dtype::Integer;
use crate::error::{CallSite, Result, bail};
use crate::graph::{self, NodeRef, Pick};
use crate::ir::{Helper, Op};
use crate::layout::{Dims, Layout, Position, Tuple, broadcast_shapes, check_shape};
use crate::routines::host_lists::list_node;

/// Indices along one axis: an array or expression of integers, a single integer, or a list of
/// integers on the host. A list of more than 8 is uploaded when the result is evaluated, which waits.
///
/// ```
/// let x = cupric::asarray(&[4, 5, 6])?;
/// let rows: Vec<usize> = vec![2, 0];
/// assert_eq!(x.take(&rows, 0).to_vec()?, [6, 4]);
/// assert_eq!(x.take(x.argmax(..), 0).item()?, 6);
/// # Ok::<(), cupric::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an integer, or an array or list of integers",
    note = "select by a mask with `extract`, take a range with `slice` or list it with `cp::arange`, and convert floats with `.cast::<i64>()`"
)]
pub trait IndexArray: sealed::Integers {}

/// What selects along one axis: `..` for all of it, or an [`IndexArray`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot select along an axis",
    note = "use `..` or an array of integers; take ranges first with `slice`, and masks with `extract`"
)]
pub trait AxisIndex: sealed::One {}

/// The indices of [`at`](fn@crate::at), `put_at` and `add_at`: an [`IndexArray`] for the first
/// axis, or a tuple of up to six [`AxisIndex`], one for each of the first axes.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an integer array, or a tuple of them and `..`",
    note = "take ranges first with `slice`, and masks with `extract`"
)]
pub trait Indices: sealed::Many {}

/// Indices whose check a write does not wait for, as in `x.put(NoWait(&i), values)`.
///
/// [`put`](crate::Array::put), [`put_at`](crate::Array::put_at),
/// [`put_along_axis`](crate::Array::put_along_axis), [`add_at`](crate::Array::add_at) and its kin then
/// only queue their work. An index that is out of range is a fault, as it is for
/// [`take`](fn@crate::take): the next download or [`synchronize`](crate::synchronize) returns an
/// `Index` error that gives its value. The array's values are then unspecified, but nothing outside
/// the array has been written.
///
/// A list of more than 8 indices on the host is uploaded first, which does wait.
///
/// ```
/// use cupric::{self as cp, NoWait};
///
/// let mut counts = cp::zeros::<i32>([2, 2]).eval()?;
/// let (i, j) = (cp::asarray(&[0, 1, 1])?, cp::asarray(&[1, 0, 0])?);
/// counts.add_at(NoWait((&i, &j)), 1)?;
/// assert_eq!(counts.to_vec()?, [0, 1, 2, 0]);
///
/// counts.put(NoWait(&i + 3), 0)?;
/// assert!(counts.to_vec().unwrap_err().to_string().contains("index 4 is out of range"));
/// # Ok::<(), cp::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NoWait<I>(pub I);

mod sealed {
    use super::{NodeRef, Result};

    /// The indices along each axis, or `None` for all of it.
    pub struct List(pub(in super::super) Vec<Option<Result<NodeRef>>>);

    /// One array of indices, wrapped so that a public trait's method can return it.
    pub struct Node(pub(in super::super) Result<NodeRef>);

    /// The private half of `IndexArray`.
    pub trait Integers {
        /// Whether a write waits for the check of these indices.
        const WAITS: bool = true;

        fn node(self) -> Node;
    }

    /// The private half of `AxisIndex`.
    pub trait One {
        /// Whether a write waits for the check of these indices.
        const WAITS: bool = true;

        fn add_to(self, list: &mut List);
    }

    /// The private half of `Indices`.
    pub trait Many {
        /// Whether a write waits for the check of these indices.
        const WAITS: bool;

        fn list(self) -> List;
    }
}

/// Whether a write at indices of this type waits for their check.
pub(super) fn waits<I: Indices>(_: &I) -> bool {
    <I as sealed::Many>::WAITS
}

pub(in crate::routines) fn index_node(indices: impl IndexArray) -> Result<NodeRef> {
    indices.node().0
}

/// A node for a list of indices on the host. They are `i64`, unless one is too large for that: then
/// they are `u64`, so that the error for that index quotes its true value.
fn listed_indices(indices: &[impl Position]) -> Result<NodeRef> {
    let wide = indices.iter().map(|index| index.widen());
    let shape = [indices.len()];
    match wide.clone().map(i64::try_from).collect() {
        Ok(signed) => list_node::<i64>(signed, &shape),
        Err(_) => list_node(wide.map(|index| index as u64).collect(), &shape),
    }
}

/// Implements [`IndexArray`] for each type, given how to make its node.
macro_rules! index_arrays {
    ($([$($generics:tt)*] $type:ty => |$this:ident| $node:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> IndexArray for $type {}
        impl<$($generics)*> sealed::Integers for $type {
            fn node(self) -> sealed::Node {
                let $this = self;
                sealed::Node($node)
            }
        }
    )*};
}

index_arrays! {
    [I: IntoExpr<Element: Integer>] I => |indices| indices.into_expr().node;
    [] usize => |index| (index as u64).into_expr().node;
    [] isize => |index| (index as i64).into_expr().node;
    [P: Position, const N: usize] [P; N] => |list| listed_indices(&list);
    [P: Position, const N: usize] &[P; N] => |list| listed_indices(list);
    [P: Position] &[P] => |list| listed_indices(list);
    [P: Position] Vec<P> => |list| listed_indices(&list);
    [P: Position] &Vec<P> => |list| listed_indices(list);
}

#[diagnostic::do_not_recommend]
impl<I: IndexArray> IndexArray for NoWait<I> {}
impl<I: IndexArray> sealed::Integers for NoWait<I> {
    const WAITS: bool = false;

    fn node(self) -> sealed::Node {
        self.0.node()
    }
}

impl AxisIndex for RangeFull {}
impl sealed::One for RangeFull {
    fn add_to(self, list: &mut sealed::List) {
        list.0.push(None);
    }
}

#[diagnostic::do_not_recommend]
impl<I: IndexArray> AxisIndex for I {}
impl<I: IndexArray> sealed::One for I {
    const WAITS: bool = <I as sealed::Integers>::WAITS;

    fn add_to(self, list: &mut sealed::List) {
        list.0.push(Some(index_node(self)));
    }
}

#[diagnostic::do_not_recommend]
impl<I: IndexArray> Indices for I {}
impl<I: IndexArray> sealed::Many for I {
    const WAITS: bool = <I as sealed::Integers>::WAITS;

    fn list(self) -> sealed::List {
        (self,).list()
    }
}

/// The indices along each axis, or `None` for all of it, where their number is known only at run time.
#[derive(Clone)]
pub(in crate::routines) struct IndexList(pub Vec<Option<NodeRef>>);

impl Indices for IndexList {}
impl sealed::Many for IndexList {
    const WAITS: bool = true;

    fn list(self) -> sealed::List {
        sealed::List(self.0.into_iter().map(|indices| indices.map(Ok)).collect())
    }
}

/// Implements [`Indices`] for each tuple and its [`NoWait`], given the type and the number of each field.
macro_rules! tuples {
    ($(($($type:ident $field:tt),*))*) => {$(
        impl<$($type: AxisIndex),*> Indices for ($($type,)*) {}
        impl<$($type: AxisIndex),*> sealed::Many for ($($type,)*) {
            const WAITS: bool = $(<$type as sealed::One>::WAITS)&&*;

            fn list(self) -> sealed::List {
                let mut list = sealed::List(Vec::new());
                $(self.$field.add_to(&mut list);)*
                list
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$($type: AxisIndex),*> Indices for NoWait<($($type,)*)> {}
        impl<$($type: AxisIndex),*> sealed::Many for NoWait<($($type,)*)> {
            const WAITS: bool = false;

            fn list(self) -> sealed::List {
                self.0.list()
            }
        }
    )*};
}
tuples! {
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}

pub(super) type GivenIndices = SmallVec<[(NodeRef, usize); 2]>;

/// The elements that some index arrays select from an array. Computing an index checks it, and one
/// that is out of range faults.
pub(super) struct Selection {
    /// Where to read or write along each axis of the array.
    pub picks: Vec<Pick>,
    /// The shape of the selected elements.
    pub shape: Dims,
    /// Whether it is known from the shapes alone that no element is selected twice.
    pub names_each_once: bool,
    /// False if the indices are known to be in range, as those from `argmin` may be.
    pub can_fault: bool,
    /// The indices as they were given, each with the length of its axis.
    pub given: GivenIndices,
}

impl Selection {
    /// The selection of `x[i, j, ...]`, for an array of this shape.
    pub fn at(call: CallSite, shape: &[usize], indices: impl Indices) -> Result<Self> {
        let list = indices.list().0.into_iter().map(Option::transpose);
        Self::from_list(call, shape, list.collect::<Result<_>>()?)
    }

    /// The selection of `take`: indices for one axis, and all of every other axis.
    pub fn on_axis(call: CallSite, shape: &[usize], axis: usize, indices: NodeRef) -> Result<Self> {
        let mut list = vec![None; axis];
        list.push(Some(indices));
        Self::from_list(call, shape, list)
    }

    /// The selection for a list with the indices of each leading axis, or `None` for all of an
    /// axis.
    ///
    /// As in NumPy, the indices broadcast together. Their axes replace the axes that they index if
    /// those are neighbours, and otherwise come first.
    fn from_list(call: CallSite, source: &[usize], mut list: Vec<Option<NodeRef>>) -> Result<Self> {
        if list.len() > source.len() {
            bail!(Index, "{} indices are too many for shape {}", list.len(), Tuple(source));
        }
        list.resize(source.len(), None);
        let index_shape = broadcast_shapes(list.iter().flatten().map(|indices| indices.shape()))?;
        let (indexed, unindexed): (Dims, Dims) =
            (0..source.len()).partition(|&axis| list[axis].is_some());
        let are_neighbours = indexed.windows(2).all(|pair| pair[0] + 1 == pair[1]);
        let first_index_axis = indexed.first().filter(|_| are_neighbours).map_or(0, |&first| first);

        let mut shape: Dims = unindexed.iter().map(|&axis| source[axis]).collect();
        shape.insert_from_slice(first_index_axis, &index_shape);
        check_shape(&shape)?;
        let mut kept_axes = (0..first_index_axis).chain(first_index_axis + index_shape.len()..);
        let can_fault = list.iter().zip(source).any(|(indices, &extent)| {
            indices.as_ref().is_some_and(|indices| !graph::are_known_within(indices, extent))
        });
        let given = list.iter().zip(source);
        let given =
            given.filter_map(|(indices, &extent)| Some((indices.clone()?, extent))).collect();
        let picks = list.into_iter().enumerate().map(|(axis, indices)| {
            let Some(indices) = indices else {
                return Ok(Pick::Axis(kept_axes.next().unwrap_or(0)));
            };
            // Broadcasting lines up the last axes, so the indices get an axis of length 1 for each
            // axis of the result that comes after their own.
            let mut aligned = Dims::from_slice(indices.shape());
            aligned.resize(aligned.len() + unindexed.len() - first_index_axis, 1);
            graph::checked_index(call, graph::reshape(&indices, &aligned)?, axis, source[axis])
                .map(Pick::At)
        });
        let picks = picks.collect::<Result<_>>()?;
        Ok(Self { picks, shape, names_each_once: false, can_fault, given })
    }

    /// The selection of `take_along_axis`. The indices have as many axes as the array, and
    /// broadcast against all but `axis`.
    pub fn along_axis(
        call: CallSite,
        source: &[usize],
        axis: usize,
        indices: NodeRef,
    ) -> Result<Self> {
        let mut others = Dims::from_slice(source);
        others[axis] = 1;
        let shape = broadcast_shapes([&others[..], indices.shape()].into_iter());
        let Some(shape) = shape.ok().filter(|_| indices.shape().len() == source.len()) else {
            let (given, source) = (Tuple(indices.shape()), Tuple(source));
            bail!(
                Shape,
                "indices of shape {given} do not match shape {source} on the axes other than {axis}"
            );
        };
        let mut picks: Vec<_> = (0..source.len()).map(Pick::Axis).collect();
        let can_fault = !graph::are_known_within(&indices, source[axis]);
        let given = smallvec![(indices.clone(), source[axis])];
        picks[axis] = Pick::At(graph::checked_index(call, indices, axis, source[axis])?);
        Ok(Self { picks, names_each_once: shape == others, shape, can_fault, given })
    }

    /// The selection of `put`, whose indices are positions in the array's row-major order.
    pub fn flat(call: CallSite, source: &[usize], indices: NodeRef) -> Result<Self> {
        let shape = Dims::from_slice(indices.shape());
        let len = source.iter().product();
        let can_fault = !graph::are_known_within(&indices, len);
        let given = smallvec![(indices.clone(), len)];
        let flat = graph::checked_index(call, indices, 0, len)?;
        let picks = unravel(flat, source)?.into_iter().map(Pick::At).collect();
        Ok(Self { picks, shape, names_each_once: false, can_fault, given })
    }

    /// The index array of each axis that has one.
    pub fn indices(&self) -> impl Iterator<Item = &NodeRef> + Clone {
        self.picks.iter().filter_map(|pick| match pick {
            Pick::At(indices) => Some(indices),
            Pick::Axis(_) => None,
        })
    }

    /// Whether the last axis is selected whole.
    pub fn has_rows(&self) -> bool {
        matches!(self.picks.last(), Some(Pick::Axis(_)))
    }

    /// Gathers the selected elements of `x`.
    pub fn read(&self, x: &NodeRef) -> Result<NodeRef> {
        self.after_checks(graph::gather(x, &self.picks, &self.shape)?)
    }

    /// The positions in `layout` of the selected elements, as `i64`.
    pub fn positions_in(&self, layout: &Layout) -> Result<NodeRef> {
        self.after_checks(graph::picked_positions(layout, &self.picks, &self.shape)?)
    }

    /// Makes a value depend on every index. The indices are then checked, and their faults follow
    /// the value, even if it does not need them, as along an axis of length 1.
    fn after_checks(&self, value: NodeRef) -> Result<NodeRef> {
        let dtype = value.dtype;
        self.indices().try_fold(value, |value, index| {
            graph::helper(Helper::AFTER, dtype, [index.clone(), value].into_iter().collect())
        })
    }
}

/// Converts row-major positions in a shape to the indices along each of its axes.
pub(super) fn unravel(mut position: NodeRef, shape: &[usize]) -> Result<Vec<NodeRef>> {
    let mut indices = Vec::new();
    for &extent in shape.iter().skip(1).rev() {
        let extent = graph::count(extent);
        indices.push(graph::binary(Op::Remainder, &position, &extent)?);
        position = graph::binary(Op::FloorDivide, position, extent)?;
    }
    indices.extend((!shape.is_empty()).then_some(position));
    indices.reverse();
    Ok(indices)
}
