//! Index arrays, and the elements that they select.

use std::ops::RangeFull;

use super::nodes::apply;
use crate::array::IntoExpr;
use crate::dtype::Integer;
use crate::error::{Call, Result, bail};
use crate::graph::{self, NodeRef, Pick};
use crate::ir::{Helper, Op};
use crate::layout::{Dims, Tuple, broadcast_shapes, check_shape};

/// What selects along one axis: `..` for all of it, or an integer array, expression or scalar.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot select along an axis",
    note = "use `..` or an array of integers; take ranges first with `slice`, and masks with `extract`"
)]
pub trait AxisIndex: sealed::One {}

/// An integer array for the first axis, or a tuple of up to six [`AxisIndex`] for the first axes.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an integer array, or a tuple of them and `..`",
    note = "take ranges first with `slice`, and masks with `extract`"
)]
pub trait Indices: sealed::Many {}

mod sealed {
    /// The indices along each axis, or `None` for all of it.
    pub struct List(pub(in super::super) Vec<Option<super::Result<super::NodeRef>>>);

    pub trait One {
        fn add_to(self, list: &mut List);
    }

    pub trait Many {
        fn list(self) -> List;
    }
}

impl AxisIndex for RangeFull {}
impl sealed::One for RangeFull {
    fn add_to(self, list: &mut sealed::List) {
        list.0.push(None);
    }
}

impl<I: IntoExpr<Element: Integer>> AxisIndex for I {}
impl<I: IntoExpr<Element: Integer>> sealed::One for I {
    fn add_to(self, list: &mut sealed::List) {
        list.0.push(Some(self.into_expr().node));
    }
}

impl<I: IntoExpr<Element: Integer>> Indices for I {}
impl<I: IntoExpr<Element: Integer>> sealed::Many for I {
    fn list(self) -> sealed::List {
        (self,).list()
    }
}

macro_rules! tuples {
    ($(($($type:ident $field:tt),*))*) => {$(
        impl<$($type: AxisIndex),*> Indices for ($($type,)*) {}
        impl<$($type: AxisIndex),*> sealed::Many for ($($type,)*) {
            fn list(self) -> sealed::List {
                let mut list = sealed::List(Vec::new());
                $(self.$field.add_to(&mut list);)*
                list
            }
        }
    )*};
}
tuples!((A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5));

/// One pick for each axis of an array, with every index checked, and the shape that they give.
pub(super) struct Selection {
    pub picks: Vec<Pick>,
    pub shape: Dims,
}

impl Selection {
    pub fn at(call: Call, shape: &[usize], indices: impl Indices) -> Result<Self> {
        let list = indices.list().0.into_iter().map(Option::transpose);
        Self::from_list(call, shape, list.collect::<Result<_>>()?)
    }

    pub fn on_axis(call: Call, shape: &[usize], axis: usize, indices: NodeRef) -> Result<Self> {
        let mut list = vec![None; axis];
        list.push(Some(indices));
        Self::from_list(call, shape, list)
    }

    /// As in NumPy, the indices broadcast together. Their axes replace the axes that they index if
    /// those are neighbours, and otherwise come first.
    fn from_list(call: Call, source: &[usize], mut list: Vec<Option<NodeRef>>) -> Result<Self> {
        if list.len() > source.len() {
            bail!(Index, "{} indices are too many for shape {}", list.len(), Tuple(source));
        }
        list.resize(source.len(), None);
        let together = broadcast_shapes(list.iter().flatten().map(|indices| indices.shape()))?;
        let (indexed, whole): (Dims, Dims) =
            (0..source.len()).partition(|&axis| list[axis].is_some());
        let are_neighbours = indexed.windows(2).all(|pair| pair[0] + 1 == pair[1]);
        let before = indexed.first().filter(|_| are_neighbours).map_or(0, |&first| first);

        let mut shape: Dims = whole.iter().map(|&axis| source[axis]).collect();
        shape.insert_from_slice(before, &together);
        check_shape(&shape)?;
        let mut kept = (0..before).chain(before + together.len()..);
        let picks = list.into_iter().enumerate().map(|(axis, indices)| {
            let Some(indices) = indices else { return Ok(Pick::Axis(kept.next().unwrap_or(0))) };
            let mut aligned = Dims::from_slice(indices.shape());
            aligned.resize(aligned.len() + whole.len() - before, 1);
            graph::checked_index(call, graph::reshape(&indices, &aligned)?, axis, source[axis])
                .map(Pick::At)
        });
        Ok(Self { picks: picks.collect::<Result<_>>()?, shape })
    }

    /// The indices have the array's axes, and broadcast against all but `axis`.
    pub fn along_axis(call: Call, source: &[usize], axis: usize, indices: NodeRef) -> Result<Self> {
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
        picks[axis] = Pick::At(graph::checked_index(call, indices, axis, source[axis])?);
        Ok(Self { picks, shape })
    }

    /// Positions in the array's row-major order.
    pub fn flat(call: Call, source: &[usize], indices: NodeRef) -> Result<Self> {
        let shape = Dims::from_slice(indices.shape());
        let flat = graph::checked_index(call, indices, 0, source.iter().product())?;
        let picks = unravel(flat, source)?.into_iter().map(Pick::At).collect();
        Ok(Self { picks, shape })
    }

    pub fn indices(&self) -> impl Iterator<Item = &NodeRef> + Clone {
        self.picks.iter().filter_map(|pick| match pick {
            Pick::At(indices) => Some(indices),
            Pick::Axis(_) => None,
        })
    }

    /// Checks the indices even where the elements do not depend on them.
    pub fn read(&self, x: &NodeRef) -> Result<NodeRef> {
        self.indices().try_fold(graph::gather(x, &self.picks, &self.shape)?, |value, index| {
            graph::helper(Helper::AFTER, x.dtype, [index.clone(), value].into_iter().collect())
        })
    }
}

/// The index along each axis of row-major positions in a shape.
pub(super) fn unravel(mut position: NodeRef, shape: &[usize]) -> Result<Vec<NodeRef>> {
    let mut indices = Vec::new();
    for &extent in shape.iter().skip(1).rev() {
        let extent = graph::integer(extent as i64);
        indices.push(apply(Op::Remainder, position.clone(), extent.clone())?);
        position = apply(Op::FloorDivide, position, extent)?;
    }
    indices.extend((!shape.is_empty()).then_some(position));
    indices.reverse();
    Ok(indices)
}
