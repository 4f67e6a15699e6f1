//! Joining arrays along an axis. The arrays that are joined are called pieces.

use super::array_list::ArrayList;
use super::axes::{with_depth, with_rank};
use super::copy_pieces::Concatenate;
use super::heuristics::{should_fuse, stays_in_cache};
use crate::array::{Array, Expr, IntoExpr, operations, page};
use crate::dtype::{DType, Element};
use crate::error::{Result, bail};
use crate::graph::{self, IndexRange, NodeRef, Pick};
use crate::layout::{Axis, AxisOrAll, Dims, Tuple, check_computed_shape};

/// The shape of the first piece, or an error if there is none.
fn first_shape(pieces: &[NodeRef]) -> Result<Dims> {
    match pieces.first() {
        Some(first) => Ok(first.shape().into()),
        None => bail!(Value, "there are no arrays to join"),
    }
}

/// Checks the axis and the pieces' shapes, and concatenates the pieces.
fn join(pieces: Vec<NodeRef>, axis: impl AxisOrAll) -> Result<NodeRef> {
    let Some(axis) = axis.one_of(&first_shape(&pieces)?)? else {
        return join_along(pieces.iter().map(graph::ravel).collect(), 0);
    };
    let first = pieces[0].shape();
    for (number, piece) in pieces.iter().enumerate() {
        let agrees = |k: usize| k == axis || piece.shape()[k] == first[k];
        if piece.shape().len() != first.len() || !(0..first.len()).all(agrees) {
            let (first, other) = (Tuple(first), Tuple(piece.shape()));
            bail!(
                Shape,
                "arrays 0 and {number} have shapes {first} and {other}, which may differ only \
                 along axis {axis}"
            );
        }
    }
    join_along(pieces, axis)
}

/// Concatenates one or more pieces whose shapes are known to differ only along the axis.
pub(crate) fn join_along(mut pieces: Vec<NodeRef>, axis: usize) -> Result<NodeRef> {
    let dtype = pieces[0].dtype;
    let mut shape = first_shape(&pieces)?;
    shape[axis] = pieces.iter().map(|piece| piece.shape()[axis]).fold(0, usize::saturating_add);
    if check_computed_shape(&shape)? == 0 {
        return graph::zeros(dtype, &shape);
    }
    pieces.retain(|piece| piece.layout.len() != 0);
    match pieces.len() {
        1 => Ok(pieces.swap_remove(0)),
        #[cfg(feature = "distributed")]
        _ if pieces.iter().any(|piece| piece.reads_split()) => {
            crate::split::join(pieces, axis, &shape, join_along)
        }
        _ if should_fuse(&pieces) => select_among(&pieces, axis, &shape),
        _ => graph::apply_one(Concatenate { axis }, pieces.into()),
    }
}

/// A concatenation that fuses. Each element of the result is gathered from every piece, and a chain
/// of selects keeps the value from the piece whose range along the axis holds the element.
fn select_among(pieces: &[NodeRef], axis: usize, shape: &[usize]) -> Result<NodeRef> {
    let index = graph::coordinate(shape, axis);
    let later_axes_are_cached = stays_in_cache(&shape[axis + 1..]);
    let mut start = 0;
    let mut joined = None;
    for piece in pieces {
        let range = IndexRange { start, len: piece.shape()[axis] };
        let inside = range.holds(index.clone())?;
        // Outside its range, a piece's value is thrown away, so the read should hit the cache. The
        // index along the axis is clamped, and if the later axes are large, theirs become 0.
        let pick = |k: usize| match k {
            _ if k == axis => range.clamp(index.clone()).map(Pick::At),
            _ if k < axis || later_axes_are_cached => Ok(Pick::Axis(k)),
            _ => {
                let [own, first] = [graph::coordinate(shape, k), graph::integer(0)];
                graph::select(inside.clone(), own, first, DType::Int64).map(Pick::At)
            }
        };
        let picks = (0..shape.len()).map(pick).collect::<Result<Vec<_>>>()?;
        let read = graph::gather(piece, &picks, shape)?;
        joined = Some(match joined {
            Some(rest) => graph::select(inside, read, rest, piece.dtype)?,
            None => read,
        });
        start += range.len;
    }
    Ok(joined.expect("there are several pieces"))
}

/// The node of each item of a list, after a function that adds the axes that it lacks.
fn map_pieces(
    list: impl ArrayList,
    add_axes: impl Fn(NodeRef) -> Result<NodeRef>,
) -> Result<Vec<NodeRef>> {
    list.into_pieces().nodes()?.into_iter().map(add_axes).collect()
}

/// Concatenates arrays: joins them end to end along an axis that they have. For `..`, it flattens
/// them and joins those.
///
/// The result's length along the axis is the sum of theirs. Up to 8 arrays fuse with what feeds and
/// follows them, unless there are over 3 and all are large and evaluated. Otherwise they are copied,
/// small ones together in one kernel.
#[doc = page!(lazy)]
/// ```
/// use cupric as cp;
///
/// let a = cp::asarray(&ndarray::array![[1, 2], [3, 4]])?;
/// assert_eq!(cp::concatenate((&a, -&a), 1).to_vec()?, [1, 2, -1, -2, 3, 4, -3, -4]);
/// assert_eq!(cp::stack([&a, &a, &a], -1).shape()?, [2, 2, 3]);
/// # Ok::<(), cp::Error>(())
/// ```
#[doc = page!(errors, bad_axis, bad_join)]
#[doc(alias = "concat")]
#[track_caller]
pub fn concatenate<L: ArrayList>(arrays: L, axis: impl AxisOrAll) -> Expr<L::Element> {
    Expr::build("concatenate", || join(arrays.into_pieces().nodes()?, axis))
}

/// Stacks arrays of one shape along a new axis, which becomes axis `axis` of the result and has one
/// position for each array.
#[doc = page!(lazy, see(concatenate))]
/// # Errors
/// The expression holds a `Value` error if there are no arrays, a `Shape` error if their shapes
/// differ, and an `Index` error if the axis is out of range for the result.
#[track_caller]
pub fn stack<L: ArrayList>(arrays: L, axis: impl Axis) -> Expr<L::Element> {
    Expr::build("stack", || {
        let pieces = arrays.into_pieces().nodes()?;
        let shape = first_shape(&pieces)?;
        if let Some(number) = pieces.iter().position(|piece| *piece.shape() != *shape) {
            let (first, other) = (Tuple(&shape), Tuple(pieces[number].shape()));
            bail!(Shape, "arrays 0 and {number} have different shapes, {first} and {other}");
        }
        let axis = axis.among(shape.len() + 1, &shape)?;
        let expand = |piece| graph::view(piece, |layout| layout.clone().expanded(axis));
        join_along(pieces.iter().map(expand).collect::<Result<_>>()?, axis)
    })
}

/// Stacks arrays vertically: concatenates them along axis 0, with each vector as a row.
#[doc = page!(lazy)]
/// ```
/// use cupric as cp;
///
/// let (a, b) = (cp::asarray(&[1, 2])?, cp::asarray(&[3, 4])?);
/// assert_eq!(cp::vstack([&a, &b]).to_string(), "[[1 2]\n [3 4]]");
/// assert_eq!(cp::column_stack([&a, &b]).to_string(), "[[1 3]\n [2 4]]");
/// assert_eq!(cp::hstack([&a, &b]).shape()?, [4]);
/// assert_eq!(cp::dstack([&a, &b]).shape()?, [1, 2, 2]);
/// # Ok::<(), cp::Error>(())
/// ```
#[doc = page!(errors, bad_join)]
#[track_caller]
pub fn vstack<L: ArrayList>(arrays: L) -> Expr<L::Element> {
    Expr::build("vstack", || join(map_pieces(arrays, |piece| with_rank(piece, 2))?, 0))
}

/// Stacks arrays horizontally: concatenates vectors and scalars end to end, and other arrays along
/// axis 1.
#[doc = page!(lazy, see(vstack), errors, bad_join)]
#[track_caller]
pub fn hstack<L: ArrayList>(arrays: L) -> Expr<L::Element> {
    Expr::build("hstack", || {
        let pieces = map_pieces(arrays, |piece| with_rank(piece, 1))?;
        let axis = usize::from(first_shape(&pieces)?.len() > 1);
        join(pieces, axis)
    })
}

/// Stacks arrays in depth: concatenates them along axis 2, after
/// [`atleast_3d`](fn@crate::atleast_3d).
#[doc = page!(lazy, see(vstack), errors, bad_join)]
#[track_caller]
pub fn dstack<L: ArrayList>(arrays: L) -> Expr<L::Element> {
    Expr::build("dstack", || join(map_pieces(arrays, with_depth)?, 2))
}

/// Stacks vectors as the columns of a matrix. Arrays of two or more axes are concatenated along
/// axis 1 as they are.
#[doc = page!(lazy, see(vstack), errors, bad_join)]
#[track_caller]
pub fn column_stack<L: ArrayList>(arrays: L) -> Expr<L::Element> {
    let as_column = |piece: NodeRef| match piece.shape().len() {
        2.. => Ok(piece),
        _ => graph::reshape(&piece, &[piece.layout.len(), 1]),
    };
    Expr::build("column_stack", || join(map_pieces(arrays, as_column)?, 1))
}

operations! {
    //! Joining

    /// Appends `values` to the array along an axis, which is [`concatenate`](fn@concatenate) of the
    /// two. For `..`, both are flattened first.
    #[doc = page!(lazy)]
    /// ```
    /// use cupric as cp;
    ///
    /// let a = cp::asarray(&[1, 2])?;
    /// assert_eq!(a.append(9, ..).to_vec()?, [1, 2, 9]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    #[doc = page!(errors, bad_axis)]
    /// It holds a `Shape` error if the two shapes differ other than along the axis.
    fn append(x, values: impl IntoExpr<Element = T>, axis: impl AxisOrAll) -> Expr<T> {
        Expr::build("append", || join(vec![x.node?, values.into_expr().node?], axis))
    }
}
