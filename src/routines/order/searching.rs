//! Binary searches of sorted arrays, and the functions built on them. Each search fuses with what
//! feeds it and what follows it.

use smallvec::smallvec;

use super::hash_set;
use super::sorting::sorted;
use crate::array::{Array, Expr, IntoExpr, Operand, operations, page};
use crate::dtype::{DType, Element, Number, Promote, RealNumber};
use crate::error::{Result, bail};
use crate::graph::{self, NodeRef, Term};
use crate::ir::Helper;
use crate::layout::Tuple;

const HEADER: &str = "cupric/routines/search.cuh";
/// The planner's cost for a search. It stands for about twenty dependent loads, which is too much
/// to repeat for each use of the result.
const COST: u32 = 200;
pub(crate) const SEARCH_LEFT: &Helper = &Helper::new("search_left", HEADER, COST);
pub(crate) const SEARCH_RIGHT: &Helper = &Helper::new("search_right", HEADER, COST);
const IS_AMONG: &Helper = &Helper::new("is_among", HEADER, COST);
const INTERP: &Helper = &Helper::new("interp", HEADER, COST);

operations! {
    //! Searching and interpolating

    /// Searches a sorted vector: for each value, the first index at which it could be inserted with
    /// the order kept.
    ///
    /// The vector must be in the order of [`sort`](fn@crate::sort), in which NaN goes last; that is
    /// not checked. The result has the shape of `values`.
    #[doc = page!(lazy)]
    /// ```
    /// use cupric as cp;
    ///
    /// let (a, values) = (cp::asarray(&[1, 2, 2, 5])?, cp::asarray(&[2, 4, 9])?);
    /// assert_eq!(a.searchsorted(&values).to_vec()?, [1, 3, 4]);
    /// assert_eq!(a.searchsorted_right(2).item()?, 3);
    /// assert_eq!(values.isin(&a).to_vec()?, [true, false, false]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression holds a `Shape` error unless the sorted array has one axis.
    fn searchsorted<V>(sorted, values: V) -> Expr<i64>
    where [T: Number, V: Operand<T, Out: Number>] {
        Expr::build("searchsorted", || {
            search(SEARCH_LEFT, sorted.node?, search_keys::<T, V>(values)?)
        })
    }

    /// Searches a sorted vector as [`searchsorted`](fn@searchsorted) does, but gives the last index
    /// at which each value could be inserted: NumPy's `side="right"`.
    ///
    /// The result has the shape of `values`.
    #[doc = page!(lazy, see(searchsorted))]
    /// # Errors
    /// The expression holds a `Shape` error unless the sorted array has one axis.
    fn searchsorted_right<V>(sorted, values: V) -> Expr<i64>
    where [T: Number, V: Operand<T, Out: Number>] {
        Expr::build("searchsorted_right", || {
            search(SEARCH_RIGHT, sorted.node?, search_keys::<T, V>(values)?)
        })
    }

    /// Whether each element is in a set: whether it equals any element of `among`, which may have
    /// any shape and order. NaN equals nothing.
    ///
    /// The result has the array's shape.
    #[doc = page!(lazy, see(searchsorted))]
    fn isin(x, among: impl IntoExpr<Element: Number>) -> Expr<bool> where [T: Number] {
        Expr::build("isin", || is_among(x.node?, among.into_expr().node?))
    }

    /// Linear interpolation: the value at each `x` of the piecewise linear function through the
    /// points `(xp[k], fp[k])`.
    ///
    /// Outside the points, it is the value of the nearest one. `xp` must increase, which is not
    /// checked. The result has the shape of `x`. As in NumPy, its element type is `f64`, or
    /// `Complex<f64>` if `fp` is complex.
    #[doc = page!(lazy)]
    /// ```
    /// use cupric as cp;
    ///
    /// let (xp, fp) = (cp::asarray(&[0, 2, 4])?, cp::asarray(&[10.0, 20.0, 0.0])?);
    /// let x = cp::asarray(&[-1.0, 1.0, 3.5])?;
    /// assert_eq!(x.interp(&xp, &fp).to_vec()?, [10.0, 15.0, 5.0]);
    /// assert_eq!(x.interp_or(&xp, &fp, -1.0, 99.0).to_vec()?, [-1.0, 15.0, 5.0]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression holds a `Shape` error unless `xp` and `fp` are vectors of one length, with at
    /// least one element.
    fn interp<F>(x, xp: impl IntoExpr<Element: RealNumber>, fp: impl IntoExpr<Element = F>)
        -> Expr<F::Out>
    where [T: RealNumber, F: Number + Promote<f64>] {
        Expr::build("interp", || {
            let fp = graph::cast(fp.into_expr().node?, F::Out::DTYPE);
            interpolate(x.node?, xp.into_expr().node?, fp, None)
        })
    }

    /// Linear interpolation as from [`interp`](fn@interp), but with the value `left` before the
    /// first point and `right` after the last: NumPy's `interp(x, xp, fp, left, right)`.
    ///
    /// The result has the shape of `x`. Its element type is `f64`, or `Complex<f64>` if `fp` is
    /// complex.
    #[doc = page!(lazy, see(interp))]
    /// # Errors
    /// The expression holds a `Shape` error unless `xp` and `fp` are vectors of one length, with at
    /// least one element.
    fn interp_or<F>(
        x,
        xp: impl IntoExpr<Element: RealNumber>,
        fp: impl IntoExpr<Element = F>,
        left: F::Out,
        right: F::Out
    ) -> Expr<F::Out>
    where [T: RealNumber, F: Number + Promote<f64>] {
        Expr::build("interp_or", || {
            let fp = graph::cast(fp.into_expr().node?, F::Out::DTYPE);
            let beyond = [left.into_expr().node?, right.into_expr().node?];
            interpolate(x.node?, xp.into_expr().node?, fp, Some(beyond))
        })
    }
}

/// The length of an array that must have one axis. `what` names the array in the error.
pub(crate) fn vector_len(node: &NodeRef, what: &str) -> Result<usize> {
    match node.shape() {
        &[len] => Ok(len),
        shape => bail!(Shape, "{what} must have one axis, not shape {}", Tuple(shape)),
    }
}

/// The values to search for, in the type that they are compared in. As in NumPy, a scalar is not
/// narrowed to the sorted array's type.
fn search_keys<T: Number, V: Operand<T>>(values: V) -> Result<NodeRef> {
    let term = values.erase().0?;
    let promoted = V::Out::DTYPE;
    let is_exact = match &term {
        Term::Weak(value) => promoted.is_integer() && value.to_scalar(promoted).is_ok(),
        Term::Node(_) => true,
    };
    term.into_node(if is_exact { promoted } else { promoted.promote(V::Element::DTYPE) })
}

/// The insertion index of each value, by `SEARCH_LEFT` or `SEARCH_RIGHT`. The sorted elements are
/// compared in the type of the values.
pub(crate) fn search(side: &'static Helper, sorted: NodeRef, values: NodeRef) -> Result<NodeRef> {
    let len = graph::count(vector_len(&sorted, "the sorted array")?);
    graph::helper(side, DType::Int64, smallvec![graph::address(sorted), len, values])
}

/// The result of `isin`: sorts the set, and makes a binary search of it for each value.
pub(super) fn is_among(mut values: NodeRef, mut among: NodeRef) -> Result<NodeRef> {
    if hash_set::is_preferred(&values, &among) {
        return hash_set::is_in_set(values, &among);
    }
    // Integers compare exactly, even where no integer type holds both.
    if !(values.dtype.is_integer() && among.dtype.is_integer()) {
        let common = values.dtype.promote(among.dtype);
        (values, among) = (graph::cast(values, common), graph::cast(among, common));
    }
    let len = graph::count(among.layout.len());
    let among = graph::address(sorted(graph::ravel(&among))?);
    graph::helper(IS_AMONG, DType::Bool, smallvec![among, len, values])
}

/// Interpolates in the type of `fp`. `beyond` has the values before the first point and after the
/// last, which by default are those of the two points.
fn interpolate(
    x: NodeRef,
    xp: NodeRef,
    fp: NodeRef,
    beyond: Option<[NodeRef; 2]>,
) -> Result<NodeRef> {
    let len = vector_len(&xp, "xp")?;
    let values = vector_len(&fp, "fp")?;
    if len != values {
        bail!(Shape, "xp has {len} points, and fp has {values} values");
    }
    if len == 0 {
        bail!(Shape, "xp and fp are empty, and at least one point is needed");
    }
    let [x, xp] = [x, xp].map(|node| graph::cast(node, DType::Float64));
    let dtype = fp.dtype;
    let [xp, fp] = [xp, fp].map(graph::address);
    let value_at = |point: usize| {
        graph::helper(Helper::GATHER, dtype, smallvec![fp.clone(), graph::count(point)])
    };
    let [left, right] = match beyond {
        Some(given) => given,
        None => [value_at(0)?, value_at(len - 1)?],
    };
    graph::helper(INTERP, dtype, smallvec![x, xp, fp, graph::count(len), left, right])
}
