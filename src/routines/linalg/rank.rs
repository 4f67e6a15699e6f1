//! Ranks, pseudo-inverses and least squares.
//!
//! These work in double precision for every type, as NumPy's do. Its default cut-offs lie below the
//! rounding errors of a decomposition in single precision.

use super::lapack::Vectors;
use super::matrices::{
    adjoint, apply_number, as_rows, in_double_precision, last_axes, product, replaced, split,
    transposed,
};
use super::norms::{largest, sum_of_squares};
use super::spectra::{singular_triple, singular_values};
use super::{Solvable, array, eagerly};
use crate::array::{Array, IntoExpr};
use crate::dtype::{DType, Number};
use crate::error::{Result, bail};
use crate::exec;
use crate::graph::{self, NodeRef};
use crate::ir::Op;
use crate::layout::{AxisSet, Tuple};
use crate::routines::nodes::{apply, apply_to};
use crate::routines::reductions::count;

fn check_cutoff(name: &str, value: f64) -> Result<()> {
    if value.is_nan() || value < 0.0 {
        bail!(Value, "{name} is {value}, but must be zero or more");
    }
    Ok(())
}

/// `rcond` times the largest of each matrix's values.
fn relative_cutoff(values: &NodeRef, rcond: f64) -> Result<NodeRef> {
    apply_number(Op::Multiply, largest(values.clone(), last_axes(values, 1))?, rcond)
}

fn count_true(is_kept: NodeRef) -> Result<NodeRef> {
    let axis = last_axes(&is_kept, 1);
    let shape = axis.remove(is_kept.shape());
    graph::reshape(&graph::cast(count(is_kept, axis)?, DType::Int64), &shape)
}

/// A pseudo-inverse, as the product of `left` and `right`.
struct PseudoInverse {
    left: NodeRef,
    right: NodeRef,
    values: NodeRef,
    rank: NodeRef,
}

impl PseudoInverse {
    fn of(a: NodeRef, rcond: f64) -> Result<Self> {
        check_cutoff("rcond", rcond)?;
        let [u, values, vh] = singular_triple(&in_double_precision(a), Vectors::Reduced)?;
        let values = exec::evaluate_one(&values)?;
        let cutoff = relative_cutoff(&values, rcond)?;
        let compared = |op| apply(op, values.clone(), cutoff.clone());
        let weights = replaced(apply_to(Op::Reciprocal, values.clone()), compared(Op::Le)?, 0.0)?;
        let left = apply(Op::Multiply, adjoint(&vh)?, as_rows(&weights)?)?;
        let rank = count_true(compared(Op::Gt)?)?;
        Ok(Self { left, right: adjoint(&u)?, values, rank })
    }
}

fn pseudo_inverse(a: NodeRef, rcond: f64) -> Result<NodeRef> {
    let inverse = PseudoInverse::of(a, rcond)?;
    product(inverse.left, inverse.right)
}

/// The solution, the residuals and the singular values, and the rank.
pub(super) fn least_squares(
    a: NodeRef,
    b: NodeRef,
    rcond: Option<f64>,
) -> Result<([NodeRef; 3], usize)> {
    let (rows, columns, is_vector) = match (a.shape(), b.shape()) {
        (&[rows, columns], &[len] | &[len, _]) if len == rows => {
            (rows, columns, b.shape().len() == 1)
        }
        (a, b) => bail!(
            Shape,
            "a and b must have shapes (m, n) and (m,) or (m, k), not {} and {}",
            Tuple(a),
            Tuple(b)
        ),
    };
    let b = in_double_precision(if is_vector { transposed(&as_rows(&b)?)? } else { b });
    let (a, b) = (exec::evaluate_one(&in_double_precision(a))?, exec::evaluate_one(&b)?);
    let rcond = rcond.unwrap_or(f64::EPSILON * rows.max(columns) as f64);
    let inverse = PseudoInverse::of(a.clone(), rcond)?;
    let rank = exec::download::<i64>(&inverse.rank)?[0] as usize;
    let x = exec::evaluate_one(&product(inverse.left, product(inverse.right, b.clone())?)?)?;
    let residuals = if rank == columns && rows > columns {
        let errors = apply(Op::Subtract, b, product(a, x.clone())?)?;
        graph::ravel(&sum_of_squares(errors, AxisSet::from_iter([0]))?)
    } else {
        graph::zeros(DType::Float64, &[0])?
    };
    Ok(([if is_vector { graph::ravel(&x) } else { x }, residuals, inverse.values], rank))
}

fn rank_of(a: NodeRef, tolerance: Option<f64>) -> Result<NodeRef> {
    tolerance.map_or(Ok(()), |tolerance| check_cutoff("the tolerance", tolerance))?;
    let is_single = a.dtype.real() == DType::Float32;
    let epsilon = if is_single { f32::EPSILON.into() } else { f64::EPSILON };
    let a = if a.shape().len() < 2 { as_rows(&graph::ravel(&a))? } else { a };
    let (_, rows, columns) = split(a.shape())?;
    let values = singular_values(&in_double_precision(a))?;
    count_true(match tolerance {
        Some(tolerance) => apply_number(Op::Gt, values, tolerance)?,
        None => {
            let cutoff = relative_cutoff(&values, epsilon * rows.max(columns) as f64)?;
            apply(Op::Gt, values, cutoff)?
        }
    })
}

/// `(x, residuals, rank, s)`, as [`lstsq`] gives them.
pub type LeastSquares<T> =
    (Array<T>, Array<<T as Number>::Real>, usize, Array<<T as Number>::Real>);

fn typed<T: Solvable>(
    ([x, residuals, values], rank): ([NodeRef; 3], usize),
) -> Result<LeastSquares<T>> {
    Ok((array(x)?, array(residuals)?, rank, array(values)?))
}

/// `(x, residuals, rank, s)`, where `x` is the shortest of the vectors that bring `matmul(a, x)`
/// nearest to `b`. `a` is one finite matrix, and `b` is a vector, or a matrix with one in each
/// column.
///
/// `residuals` has the squared distance for each of them, but is empty unless `a` has more rows
/// than columns and full rank. `s` holds the singular values of `a`. Those up to `f64::EPSILON *
/// max(m, n)` times the largest count as zero.
///
/// ```
/// use cupric as cp;
///
/// let a = cp::asarray(&ndarray::array![[0.0, 1.0], [1.0, 1.0], [2.0, 1.0]])?;
/// let (line, _, rank, _) = cp::linalg::lstsq(&a, cp::asarray(&[1.0, 3.0, 5.0])?)?;
/// assert_eq!((line.round_to(9).to_vec()?, rank), (vec![2.0, 1.0], 2));
/// # Ok::<(), cp::Error>(())
/// ```
#[track_caller]
pub fn lstsq<T: Solvable>(
    a: impl IntoExpr<Element = T>,
    b: impl IntoExpr<Element = T>,
) -> Result<LeastSquares<T>> {
    let inputs = [a.into_expr().node, b.into_expr().node];
    eagerly("lstsq", inputs, |[a, b]| typed(least_squares(a, b, None)?))
}

/// [`lstsq`], where singular values up to `rcond` times the largest count as zero.
#[track_caller]
pub fn lstsq_rcond<T: Solvable>(
    a: impl IntoExpr<Element = T>,
    b: impl IntoExpr<Element = T>,
    rcond: f64,
) -> Result<LeastSquares<T>> {
    let inputs = [a.into_expr().node, b.into_expr().node];
    eagerly("lstsq_rcond", inputs, |[a, b]| typed(least_squares(a, b, Some(rcond))?))
}

/// The Moore-Penrose pseudo-inverse of each matrix, which must be finite. Singular values up to
/// `1e-15` times the largest count as zero.
#[track_caller]
pub fn pinv<T: Solvable>(a: impl IntoExpr<Element = T>) -> Result<Array<T>> {
    eagerly("pinv", [a.into_expr().node], |[a]| array(pseudo_inverse(a, 1e-15)?))
}

/// [`pinv`], where singular values up to `rcond` times the largest count as zero.
#[track_caller]
pub fn pinv_rcond<T: Solvable>(a: impl IntoExpr<Element = T>, rcond: f64) -> Result<Array<T>> {
    eagerly("pinv_rcond", [a.into_expr().node], |[a]| array(pseudo_inverse(a, rcond)?))
}

/// How many singular values of each matrix exceed the largest times `max(m, n)` times the type's
/// epsilon. The matrix must be finite. A vector counts as one row.
#[track_caller]
pub fn matrix_rank<T: Solvable>(a: impl IntoExpr<Element = T>) -> Result<Array<i64>> {
    eagerly("matrix_rank", [a.into_expr().node], |[a]| array(rank_of(a, None)?))
}

/// How many singular values of each matrix exceed `tolerance`.
#[track_caller]
pub fn matrix_rank_tol<T: Solvable>(
    a: impl IntoExpr<Element = T>,
    tolerance: f64,
) -> Result<Array<i64>> {
    eagerly("matrix_rank_tol", [a.into_expr().node], |[a]| array(rank_of(a, Some(tolerance))?))
}
