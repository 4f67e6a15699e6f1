//! Distances between points, as in `scipy.spatial.distance`.

use crate::array::{Expr, IntoExpr, page};
use crate::dtype::{DType, Element, RealNumber, Value};
use crate::error::{Result, bail};
use crate::graph::{self, NodeRef, binary, unary};
use crate::ir::{Op, Reducer};
use crate::layout::{AxisSet, Tuple};
use crate::routines::products::{Precision, matrix_product};
use crate::routines::reduce::moments::mean_of;
use crate::routines::reduce::reductions::{
    extreme_or, nonzero_count, square_root, to_working_type,
};
use crate::routines::shape::reinterpret::reinterpreted;

/// The layout of an `f32`.
const FRACTION_BITS: i64 = 23;
const EXPONENT_BIAS: i64 = 127;

/// How [`cdist`] measures the distance between two points `u` and `v`. Sums run over their coordinates.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Metric {
    /// `sqrt(sum((u - v)²))`.
    #[default]
    Euclidean,
    /// `sum((u - v)²)`.
    SqEuclidean,
    /// `sum(|u - v|)`, which is also called the Manhattan distance.
    Cityblock,
    /// `max(|u - v|)`.
    Chebyshev,
    /// `sum(|u - v|^p)^(1 / p)`, for a positive `p`.
    Minkowski(f64),
    /// One minus the cosine of the angle between `u` and `v`. It is NaN if either is zero.
    Cosine,
    /// The cosine distance, after each point's mean is subtracted from it.
    Correlation,
    /// The share of the coordinates that differ.
    Hamming,
    /// Among the coordinates at which either point is nonzero, the share at which only one is.
    Jaccard,
    /// `sum(|u - v| / (|u| + |v|))`, where `0 / 0` counts as 0.
    Canberra,
    /// `sum(|u - v|) / sum(|u + v|)`.
    BrayCurtis,
}

/// The distance between each row of `a` and each row of `b`.
///
/// For shapes `(.., m, d)` and `(.., n, d)`, whose leading axes broadcast, the result has shape
/// `(.., m, n)`. Differences are taken coordinate by coordinate, so close points lose no accuracy, and
/// they are never stored.
#[doc = page!(Quotient, lazy)]
/// ```
/// use cupric::{self as cp, spatial::{Metric, cdist}};
///
/// let (a, b) = (cp::asarray(&[[0.0, 0.0], [3.0, 0.0]])?, cp::asarray(&[[3.0, 4.0]])?);
/// assert_eq!(cdist(&a, &b, Metric::Euclidean).to_vec()?, [5.0, 4.0]);
/// assert_eq!(cdist(&a, &b, Metric::Cityblock).to_vec()?, [7.0, 4.0]);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// The expression holds a `Shape` error if the shapes are not of that form, and a `Value` error if
/// Minkowski's `p` is not positive.
#[track_caller]
pub fn cdist<T: RealNumber>(
    a: impl IntoExpr<Element = T>,
    b: impl IntoExpr<Element = T>,
    metric: Metric,
) -> Expr<T::Quotient> {
    Expr::build("cdist", || {
        let (a, b) = (a.into_expr().node?, b.into_expr().node?);
        match (a.shape(), b.shape()) {
            ([.., _, of_a], [.., _, of_b]) if of_a == of_b => {}
            (a, b) => bail!(
                Shape,
                "shapes {} and {} are not (.., m, d) and (.., n, d)",
                Tuple(a),
                Tuple(b)
            ),
        }
        let [a, b] = [a, b].map(to_working_type::<T>);
        Ok(graph::cast(distances(&a, &b, metric)?, T::Quotient::DTYPE))
    })
}

fn last_axis(x: &NodeRef) -> AxisSet {
    AxisSet::from_iter([x.shape().len() - 1])
}

fn sum(terms: NodeRef) -> Result<NodeRef> {
    let axis = last_axis(&terms);
    graph::reduce(Reducer::Sum, terms, axis)
}

/// The points, with shapes `(.., m, 1, d)` and `(.., 1, n, d)`.
fn paired(a: &NodeRef, b: &NodeRef) -> Result<(NodeRef, NodeRef)> {
    let with_axis =
        |x, from_end| graph::view(x, |all| all.clone().expanded(all.shape.len() - from_end));
    Ok((with_axis(a, 1)?, with_axis(b, 2)?))
}

/// For each pair of sets of `f32` points, a power of two that brings the largest finite coordinate to
/// about 2⁴⁰. No square then overflows, and distances down to 10⁻³⁰ of that coordinate keep their digits.
fn scale_for_squares(u: &NodeRef, v: &NodeRef) -> Result<NodeRef> {
    let [of_u, of_v] = [u, v].map(|x| {
        let sizes = graph::select(unary(Op::Isfinite, x), unary(Op::Abs, x), 0, x.dtype)?;
        let axes = (x.shape().len() - 3..x.shape().len()).collect();
        extreme_or(Reducer::Max, sizes, axes, Value::Integer(0))
    });
    let bits = reinterpreted(binary(Op::Maximum, of_u?, of_v?)?, DType::Int32)?;
    let exponent = binary(Op::RightShift, bits, FRACTION_BITS)?;
    let wanted = graph::binary_in(DType::Int32, Op::Subtract, 2 * EXPONENT_BIAS + 40, exponent)?;
    let possible = binary(Op::Minimum, wanted, 2 * EXPONENT_BIAS - 1)?;
    reinterpreted(binary(Op::LeftShift, possible, FRACTION_BITS)?, DType::Float32)
}

fn distances(a: &NodeRef, b: &NodeRef, metric: Metric) -> Result<NodeRef> {
    let (u, v) = paired(a, b)?;
    let difference = binary(Op::Subtract, &u, &v)?;
    let (gap, axis, dtype) = (unary(Op::Abs, &difference), last_axis(&difference), a.dtype);
    let found = match metric {
        Metric::Cosine => return cosine_distances([a, b].map(widened), dtype),
        Metric::Correlation => {
            let [a, b] = [a, b].map(widened);
            let centred = |x: &NodeRef| binary(Op::Subtract, x, mean_of(x.clone(), last_axis(x))?);
            return cosine_distances([centred(&a)?, centred(&b)?], dtype);
        }
        Metric::Euclidean | Metric::Minkowski(2.0) if dtype == DType::Float32 => {
            let scale = scale_for_squares(&u, &v)?;
            let (u, v) = (binary(Op::Multiply, u, &scale)?, binary(Op::Multiply, v, &scale)?);
            let length = square_root(sum(unary(Op::Square, binary(Op::Subtract, u, v)?))?);
            binary(Op::Multiply, length, unary(Op::Reciprocal, scale))?
        }
        Metric::Euclidean | Metric::Minkowski(2.0) => {
            square_root(sum(unary(Op::Square, difference))?)
        }
        Metric::SqEuclidean => sum(unary(Op::Square, difference))?,
        Metric::Cityblock => sum(gap)?,
        Metric::Chebyshev | Metric::Minkowski(f64::INFINITY) => {
            extreme_or(Reducer::Max, gap, axis, Value::Integer(0))?
        }
        Metric::Minkowski(p) if p > 0.0 => {
            binary(Op::Pow, sum(binary(Op::Pow, widened(&gap), p)?)?, p.recip())?
        }
        Metric::Minkowski(p) => bail!(Value, "Minkowski's p must be positive, and is {p}"),
        Metric::Hamming => mean_of(graph::cast(binary(Op::NotEqual, u, v)?, dtype), axis)?,
        Metric::Jaccard => {
            let count = |op| nonzero_count(graph::binary_in(DType::Bool, op, &u, &v)?, axis);
            let either = binary(Op::Maximum, count(Op::LogicalOr)?, 1)?;
            graph::binary_in(dtype, Op::Divide, count(Op::LogicalXor)?, either)?
        }
        Metric::Canberra => {
            let size = binary(Op::Add, unary(Op::Abs, u), unary(Op::Abs, v))?;
            sum(graph::select(
                binary(Op::Equal, &size, 0)?,
                0,
                binary(Op::Divide, gap, size)?,
                dtype,
            )?)?
        }
        Metric::BrayCurtis => {
            binary(Op::Divide, sum(gap)?, sum(unary(Op::Abs, binary(Op::Add, u, v)?))?)?
        }
    };
    graph::reshape(&found, &axis.remove(found.shape()))
}

/// In `f64`, since the powers of an `f32` can overflow where the distance does not.
fn widened(x: &NodeRef) -> NodeRef {
    graph::cast(x.clone(), DType::Float64)
}

/// These come from one matrix product, in `dtype`, of the points at length 1.
fn cosine_distances(points: [NodeRef; 2], dtype: DType) -> Result<NodeRef> {
    let [a, b] = points.map(|x| -> Result<NodeRef> {
        let lengths = square_root(sum(unary(Op::Square, &x))?);
        Ok(graph::cast(binary(Op::Divide, x, lengths)?, dtype))
    });
    let columns =
        graph::view(&b?, |all| Ok(all.clone().swapped(all.shape.len() - 2, all.shape.len() - 1)))?;
    let cosines = matrix_product(&a?, &columns, Precision::Full)?;
    let distances = graph::binary_in(cosines.dtype, Op::Subtract, 1, cosines)?;
    binary(Op::Minimum, binary(Op::Maximum, distances, 0)?, 2)
}
