//! The distinct slices along an axis, with all that `unique` can say about them.

use super::sorting::{reordered, sorting_indices, sorting_indices_by};
use super::unique::{run_lengths, starts_of_runs};
use crate::array::{Array, Expr, IntoExpr, operations, page};
use crate::dtype::{DType, Element, Number, Value};
use crate::error::{CallSite, Result, bail};
use crate::exec::{self, evaluate_one};
use crate::graph::{self, IndexRange, NodeRef};
use crate::ir::{Op, Reducer};
use crate::layout::{AxisOrAll, AxisSet, Dims};
use crate::routines::index::compact::CountedFlags;
use crate::routines::index::scatter::unpermuted;
use crate::routines::reduce::reductions::extreme_or;

/// Each key takes a sort of its own. More keys than this are first merged in pairs, which takes one
/// sort of them all for each halving.
const MAX_SEPARATE_KEYS: usize = 8;

/// The results of [`unique_all`](fn@unique_all).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Unique<T: Element> {
    /// The distinct elements or slices, in increasing order.
    pub values: Array<T>,
    /// The index at which each first occurs.
    pub indices: Array<i64>,
    /// For each element or slice of the array, its index among the distinct ones.
    pub inverse_indices: Array<i64>,
    /// The number of times that each occurs.
    pub counts: Array<i64>,
}

operations! {
    //! Distinct slices

    /// The distinct slices along an axis, such as the distinct rows of a matrix for axis 0, with their
    /// indices and counts: NumPy's `unique(x, True, True, True, axis)`.
    ///
    /// Slices are ordered by their first elements, then by their second, and so on. One that has a NaN
    /// equals no other. For `..`, it finds the distinct elements, as [`unique`](fn@crate::unique)
    /// does, and the inverse indices have the array's shape.
    #[doc = page!(sized_by_data)]
    /// ```
    /// use cupric as cp;
    ///
    /// let edges = cp::asarray(&[[2, 3], [0, 1], [2, 3]])?;
    /// let found = edges.unique_all(0)?;
    /// assert_eq!(found.values.to_string(), "[[0 1]\n [2 3]]");
    /// assert_eq!(found.inverse_indices.to_vec()?, [1, 0, 1]);
    /// assert_eq!(found.counts.to_vec()?, [1, 2]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// It returns an `Index` error if the axis is out of range.
    #[doc = page!(evaluates, reports_faults)]
    fn unique_all(x, axis: impl AxisOrAll) -> Result<Unique<T>> where [T: Number] {
        CallSite::here("unique_all").run(|| {
            let axis = axis.one_of(x.shape()?)?;
            let x = evaluate_one(x.root()?)?;
            let [values, indices, inverse, counts] = exec::on_device_of([&x], || find(&x, axis))?;
            let [indices, inverse_indices, counts] = [indices, inverse, counts].map(Array::new);
            Ok(Unique { values: Array::new(values), indices, inverse_indices, counts })
        })
    }
}

/// The fields of [`Unique`], stored.
fn find(array: &NodeRef, given_axis: Option<usize>) -> Result<[NodeRef; 4]> {
    let (x, axis) = given_axis.map_or((graph::ravel(array), 0), |axis| (array.clone(), axis));
    let (order, is_first) = if given_axis.is_some() {
        order_of_columns(&as_columns(&x, axis)?)?
    } else {
        let order = evaluate_one(&sorting_indices(x.clone())?)?;
        (order.clone(), starts_of_runs(&evaluate_one(&reordered(&x, order)?)?)?)
    };
    let is_first = CountedFlags::new(is_first)?;
    let indices = is_first.select(order.clone())?;

    let (mut shape, mut column) =
        (Dims::from_slice(x.shape()), Dims::from_elem(1, x.shape().len()));
    (shape[axis], column[axis]) = (is_first.total, is_first.total);
    let values = graph::gather_along(&x, axis, graph::reshape(&indices, &column)?, &shape)?;
    // SAFETY: the indices that sort are a permutation.
    let mut inverse = unsafe { unpermuted(run_numbers(is_first.flags.clone())?, order)? };
    if given_axis.is_none() {
        inverse = graph::reshape(&inverse, array.shape())?;
    }
    let mut results = [values, indices, inverse, run_lengths(&is_first)?];
    exec::evaluate_together(&mut results).map(|()| results)
}

/// A matrix with a column for each slice along the axis.
fn as_columns(x: &NodeRef, axis: usize) -> Result<NodeRef> {
    let others = AxisSet::from_iter([axis]).remove(x.shape());
    let order: Dims = (0..x.shape().len()).filter(|&other| other != axis).chain([axis]).collect();
    let moved = graph::view(x, |layout| layout.permuted(&order))?;
    graph::reshape(&moved, &[others.iter().product(), x.shape()[axis]])
}

/// The stored indices that sort a matrix's columns, and whether each sorted column differs from the one
/// before it.
fn order_of_columns(matrix: &NodeRef) -> Result<(NodeRef, NodeRef)> {
    let (rows, len) = (matrix.shape()[0], matrix.shape()[1]);
    let mut keys = matrix.clone();
    while len != 0 && keys.shape()[0] > MAX_SEPARATE_KEYS {
        keys = merged_in_pairs(&keys)?;
    }
    let order = if rows == 0 || len == 0 {
        graph::iota(&[len])?
    } else {
        let key = |row| graph::view(&keys, |all| Ok(all.narrowed(0, row, 1)));
        let keys = (0..keys.shape()[0]).rev().map(key).collect::<Result<Vec<_>>>()?;
        graph::ravel(&sorting_indices_by(&keys)?)
    };
    let order = evaluate_one(&order)?;
    let columns_at = |order| graph::gather_along(matrix, 1, order, matrix.shape());
    let differs =
        graph::binary(Op::NotEqual, columns_at(order.clone())?, columns_at(previous(&order)?)?)?;
    let any = extreme_or(Reducer::Max, differs, AxisSet::from_iter([0]), Value::Bool(false))?;
    let is_start = graph::binary(Op::Equal, graph::iota(&[len])?, 0)?;
    Ok((order, graph::binary(Op::BitwiseOr, is_start, graph::ravel(&any))?))
}

/// A matrix of half as many rows, whose columns sort as those of `keys` do. Each key is replaced by its
/// rank in its row, and two ranks fit in one integer.
fn merged_in_pairs(keys: &NodeRef) -> Result<NodeRef> {
    let (rows, len) = (keys.shape()[0], keys.shape()[1]);
    if u32::try_from(len).is_err() {
        bail!(Shape, "{len} slices of {rows} elements are more than the limit of {}", u32::MAX);
    }
    let order = evaluate_one(&sorting_indices(keys.clone())?)?;
    let sorted = evaluate_one(&reordered(keys, order.clone())?)?;
    let before = previous(&sorted)?;
    // NaNs tie, and leave the order to later keys.
    let [is_nan, follows_nan] = [&sorted, &before].map(|each| graph::unary(Op::Isnan, each));
    let differs = graph::binary(Op::NotEqual, before, sorted)?;
    let differs =
        graph::binary(Op::Gt, differs, graph::binary(Op::BitwiseAnd, is_nan, follows_nan)?)?;
    let ranks = graph::scan(Reducer::Sum, graph::cast(differs, DType::UInt32), 1);
    let row_starts = graph::binary(Op::Multiply, graph::iota(&[rows, 1])?, len as i64)?;
    // SAFETY: each row's indices are a permutation of that row.
    let ranks = unsafe { unpermuted(ranks, graph::binary(Op::Add, order, row_starts)?)? };

    let shape = [rows.div_ceil(2), len];
    let even = graph::binary(Op::Multiply, graph::iota(&[shape[0], 1])?, 2)?;
    let odd = graph::binary(Op::Minimum, graph::binary(Op::Add, &even, 1)?, rows as i64 - 1)?;
    let [major, minor] = [even, odd].map(|row| graph::gather_along(&ranks, 0, row, &shape));
    let major = graph::binary_in(DType::UInt64, Op::Multiply, major?, len as i64)?;
    graph::binary(Op::Add, major, minor?)
}

/// The element before each along the last axis, or the first one again.
fn previous(rows: &NodeRef) -> Result<NodeRef> {
    let axis = rows.shape().len() - 1;
    let range = IndexRange { start: 1, len: rows.shape()[axis].max(1) };
    reordered(rows, range.clamp(graph::coordinate(rows.shape(), axis))?)
}

/// The number of each element's run.
fn run_numbers(is_first: NodeRef) -> Result<NodeRef> {
    let counts = graph::scan(Reducer::Sum, graph::cast(is_first, DType::Int64), 0);
    graph::binary(Op::Subtract, counts, 1)
}
