//! Deleting and inserting slices along an axis. Both are gathers.

use smallvec::smallvec;

use super::compact::CountedFlags;
use super::selection::{IndexArray, index_node};
use crate::array::{Array, Expr, IntoExpr, Operand, operations, page};
use crate::dtype::{DType, Element, Fits, Scalar};
use crate::error::{CallSite, Result, bail};
use crate::exec;
use crate::graph::{self, IndexRange, NodeRef, Pick};
use crate::ir::{Helper, Op, Reducer};
use crate::layout::{AxisOrAll, AxisSet, Dims, Tuple, check_computed_shape};
use crate::routines::order::searching::{SEARCH_LEFT, search};
use crate::routines::order::sorting::{reordered, sorting_indices};
use crate::routines::shape::axes::{along_axis, with_axis, with_rank};

operations! {
    //! Deleting and inserting

    /// The array without the slices at some indices along an axis. For `..`, it is first flattened.
    ///
    /// A negative index counts from the end, and an index may repeat. To delete by a mask, use
    /// [`compress`](fn@crate::compress).
    ///
    /// For one index it only builds an expression. For more it waits for the device, to count the
    /// distinct ones.
    ///
    /// ```
    /// use cupric as cp;
    ///
    /// let a = cp::asarray(&[[1, 2, 3], [4, 5, 6]])?;
    /// assert_eq!(a.delete(1, 1).to_string(), "[[1 3]\n [4 6]]");
    /// assert_eq!(a.delete([0, -1], ..).to_vec()?, [2, 3, 4, 5]);
    /// assert_eq!(a.insert(1, 0, 1).to_string(), "[[1 0 2 3]\n [4 0 5 6]]");
    /// # Ok::<(), cp::Error>(())
    /// ```
    #[doc = page!(errors, bad_axis)]
    /// An index that is out of range is an `Index` error, which for one index comes at the next
    /// download.
    fn delete(x, indices: impl IndexArray, axis: impl AxisOrAll) -> Expr<T> {
        let call = CallSite::here("delete");
        Expr::new(call.run(|| {
            let (x, axis) = with_axis(x.node?, axis)?;
            let indices = graph::ravel(&index_node(indices)?);
            let len = x.shape()[axis];
            let deleted = graph::checked_index(call, indices, axis, len)?;
            let kept = match deleted.layout.len() {
                0 => return Ok(x),
                1 => all_but_one(len, deleted)?,
                _ => exec::on_device_of([&x, &deleted], || all_but(len, &deleted))?,
            };
            taken_along(&x, axis, &kept)
        }))
    }

    /// The array with values inserted before some indices along an axis. For `..`, it is first
    /// flattened.
    ///
    /// The indices are those of the array as it is given, and one may equal the axis's length. For
    /// several, the values broadcast to the array's shape with a slice for each. For a vector of one,
    /// all the values' slices go there. For a single index with no axes, as in NumPy, the values' first
    /// axis runs along `axis`.
    #[doc = page!(lazy, see(delete), errors, bad_axis)]
    /// It holds a `Shape` error if the indices have several axes, or if the values do not broadcast.
    #[doc = page!(index_faults)]
    fn insert(x, indices: impl IndexArray, values: impl Operand<T, Out: Fits<T>>, axis: impl AxisOrAll)
        -> Expr<T> {
        let call = CallSite::here("insert");
        Expr::new(call.run(|| {
            let (x, axis) = with_axis(x.node?, axis)?;
            inserted(call, &x, axis, index_node(indices)?, values.erase().0?.into_node(T::DTYPE)?)
        }))
    }
}

/// The slices at a vector of indices that are in range.
fn taken_along(x: &NodeRef, axis: usize, indices: &NodeRef) -> Result<NodeRef> {
    let mut shape = Dims::from_slice(x.shape());
    shape[axis] = indices.layout.len();
    let indices = along_axis(indices, axis, shape.len())?;
    let taken = graph::gather_along(x, axis, indices.clone(), &shape)?;
    // The indices' faults follow the result, even if it does not need them.
    graph::helper(Helper::AFTER, x.dtype, smallvec![indices, taken])
}

fn all_but_one(len: usize, deleted: NodeRef) -> Result<NodeRef> {
    let index = graph::iota(&[len - 1])?;
    graph::binary(Op::Add, &index, graph::binary(Op::Ge, &index, deleted)?)
}

fn all_but(len: usize, deleted: &NodeRef) -> Result<NodeRef> {
    let mut is_kept = crate::full([len], true).copy().eval()?;
    is_kept.put(Expr::<i64>::new(Ok(deleted.clone())), false)?;
    CountedFlags::new(is_kept.node)?.positions()
}

/// Indices from 0 to `len`, which is allowed here.
fn checked_gaps(call: CallSite, given: NodeRef, axis: usize, len: usize) -> Result<NodeRef> {
    if len == 0 {
        return graph::checked_non_negative_index(call, given, axis, 1);
    }
    let is_at_end = graph::binary(Op::Equal, &given, len as i64)?;
    let within = graph::select(is_at_end.clone(), 0, &given, given.dtype)?;
    graph::select(
        is_at_end,
        len as i64,
        graph::checked_index(call, within, axis, len)?,
        DType::Int64,
    )
}

/// For each of the indices from 0 on: whether it is one of some distinct, rising places, and how many of those
/// are below it. Only the first index of each 32 is searched for, and a word has a bit for each of them.
fn found_among(places: &NodeRef, index: &NodeRef) -> Result<(NodeRef, NodeRef)> {
    const WORD_BITS: i64 = 32;
    let words = index.layout.len().div_ceil(WORD_BITS as usize);
    let all = IndexRange { start: 0, len: places.layout.len() };
    let bit = |number| graph::binary(Op::LeftShift, graph::scalar(Scalar::new(1i64)), number);

    let first_of = |word: &NodeRef| graph::binary(Op::Multiply, word, WORD_BITS);
    let before = search(SEARCH_LEFT, places.clone(), first_of(&graph::iota(&[words])?)?)?;
    let rows = graph::iota(&[words, 1])?;
    let (firsts, starts) =
        (first_of(&rows)?, graph::gather(&before, &[Pick::At(rows)], &[words, 1])?);
    let candidates = graph::binary(Op::Add, starts, graph::iota(&[WORD_BITS as usize])?)?;
    let shape = [words, WORD_BITS as usize];
    let taken = graph::gather(places, &[Pick::At(all.clamp(candidates.clone())?)], &shape)?;
    let offsets = graph::binary(Op::Subtract, taken, firsts)?;
    let is_near = graph::binary(Op::Lt, &offsets, WORD_BITS)?;
    let is_in_word = graph::binary(Op::BitwiseAnd, all.holds(candidates)?, is_near)?;
    let bits = graph::select(is_in_word, bit(offsets)?, 0, DType::Int64)?;
    let masks = graph::reduce(Reducer::Sum, bits, AxisSet::from_iter([1]))?;

    let word = graph::binary(Op::RightShift, index, WORD_BITS.ilog2() as i64)?;
    let of_word = |table: &NodeRef| taken_along(&graph::ravel(table), 0, &word);
    let (mask, own) =
        (of_word(&masks)?, bit(graph::binary(Op::BitwiseAnd, index, WORD_BITS - 1)?)?);
    let lower = graph::binary(Op::BitwiseAnd, &mask, graph::binary(Op::Subtract, &own, 1)?)?;
    let earlier = graph::binary(Op::Add, of_word(&before)?, graph::unary(Op::BitwiseCount, lower))?;
    Ok((graph::cast(graph::binary(Op::BitwiseAnd, mask, own)?, DType::Bool), earlier))
}

fn inserted(
    call: CallSite,
    x: &NodeRef,
    axis: usize,
    indices: NodeRef,
    mut values: NodeRef,
) -> Result<NodeRef> {
    let (rank, len) = (x.shape().len(), x.shape()[axis]);
    if indices.shape().len() > 1 {
        bail!(
            Shape,
            "the indices must have at most one axis, not shape {}",
            Tuple(indices.shape())
        );
    }
    let mut count = indices.layout.len();
    if count == 1 {
        values = with_rank(values, rank)?;
        if indices.shape().is_empty() {
            let order: Dims = (1..=axis).chain([0]).chain(axis + 1..values.shape().len()).collect();
            values = graph::view(&values, |layout| layout.permuted(&order))?;
        }
        count = values.shape()[axis];
    }
    let mut shape = Dims::from_slice(x.shape());
    shape[axis] = count;
    let values = graph::broadcast_for_assignment(values, &shape)?;
    shape[axis] = len.saturating_add(count);
    check_computed_shape(&shape)?;
    if count == 0 {
        return Ok(x.clone());
    }

    // For each index of the result: whether it is new, and how many new ones come before it.
    let gaps = checked_gaps(call, graph::ravel(&indices), axis, len)?;
    let index = graph::iota(&[shape[axis]])?;
    let among_new = IndexRange { start: 0, len: count };
    let (is_new, earlier, value_index) = if indices.layout.len() == 1 {
        let past = graph::binary(Op::Subtract, &index, gaps)?;
        let earlier = IndexRange { start: 0, len: count + 1 }.clamp(past.clone())?;
        (among_new.holds(past.clone())?, earlier, among_new.clamp(past)?)
    } else {
        let order = sorting_indices(gaps.clone())?;
        let places =
            graph::binary(Op::Add, reordered(&gaps, order.clone())?, graph::iota(&[count])?)?;
        let (is_new, earlier) = found_among(&places, &index)?;
        let next = among_new.clamp(earlier.clone())?;
        (is_new, earlier, taken_along(&order, 0, &next)?)
    };
    if len == 0 {
        return taken_along(&values, axis, &value_index);
    }
    let new = if count == 1 { values } else { taken_along(&values, axis, &value_index)? };
    let old_index =
        IndexRange { start: 0, len }.clamp(graph::binary(Op::Subtract, index, earlier)?)?;
    graph::select(along_axis(&is_new, axis, rank)?, new, taken_along(x, axis, &old_index)?, x.dtype)
}
