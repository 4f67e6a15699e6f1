//! Systems whose matrices are triangular, or are products of two such.

use crate::array::{Array, IntoExpr};
use crate::dtype::DType;
use crate::error::Result;
use crate::exec;
use crate::graph::{self, NodeRef};
use crate::ir::{Op, Reducer};
use crate::routines::linalg::lapack::{Routine, Triangle, When, check, in_working_precision};
use crate::routines::linalg::matrices::{any, as_rows, diagonal, for_each_of, split, transposed};
use crate::routines::linalg::systems::solution;
use crate::routines::linalg::{Solvable, array, eagerly};
use crate::routines::products::conjugated;

/// SciPy's optional arguments `lower` and `unit_diagonal`, for [`solve_triangular_with`].
///
/// See [`solve_triangular`] for an example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[must_use]
pub struct TriangularOptions {
    is_lower: bool,
    has_unit_diagonal: bool,
}

impl TriangularOptions {
    /// The default options: the upper triangle, with its own diagonal.
    ///
    /// See [`solve_triangular`] for an example.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets whether the lower triangle is read, and not the upper one.
    ///
    /// See [`solve_triangular`] for an example.
    pub fn lower(self, is_lower: bool) -> Self {
        Self { is_lower, ..self }
    }

    /// Sets whether the diagonal is taken to be ones, and is not read.
    ///
    /// See [`solve_triangular`] for an example.
    pub fn unit_diagonal(self, has_unit_diagonal: bool) -> Self {
        Self { has_unit_diagonal, ..self }
    }
}

/// Solves with a triangle of `a`, whose stack broadcasts to that of `b`. Neither is empty. The library reads
/// a stored matrix in place, whether it is row-major or column-major.
fn substitute(a: &NodeRef, b: &NodeRef, options: TriangularOptions) -> Result<NodeRef> {
    let a = for_each_of(b, &in_working_precision(a.clone())?)?;
    let is_transposed = a.layout.is_contiguous();
    let triangle = Triangle {
        is_lower: options.is_lower != is_transposed,
        is_transposed,
        has_unit_diagonal: options.has_unit_diagonal,
    };
    let (b, a) = (graph::cast(b.clone(), a.dtype), if is_transposed { transposed(&a)? } else { a });
    Routine::TriangularSolve(triangle).apply(When::Now, &[&b, &a]).map(|[x]| x)
}

/// Solves `l x = b` for a lower triangular `l`, as [`substitute`] does.
pub(in crate::routines::linalg) fn forward(l: &NodeRef, b: &NodeRef) -> Result<NodeRef> {
    substitute(l, b, TriangularOptions::new().lower(true))
}

/// Solves with the conjugate transpose of a lower triangular `l`.
pub(in crate::routines::linalg) fn backward(l: &NodeRef, b: &NodeRef) -> Result<NodeRef> {
    substitute(&transposed(l)?, &conjugated(b.clone()), TriangularOptions::new()).map(conjugated)
}

/// One flag is downloaded for the whole stack, and a flag for each matrix only to name the singular one.
fn check_diagonals(a: &NodeRef) -> Result<()> {
    let is_zero = graph::binary(Op::Equal, as_rows(&diagonal(a)?)?, 0)?;
    let all_axes = (0..is_zero.shape().len()).collect();
    if !exec::download::<bool>(&graph::reduce(Reducer::Max, is_zero.clone(), all_axes)?)?[0] {
        return Ok(());
    }
    let info = exec::download::<i32>(&graph::cast(any(is_zero)?, DType::Int32))?;
    check(&info, split(a.shape())?.0, "is singular: it has a zero on its diagonal")
}

fn checked_solution(a: &NodeRef, b: &NodeRef, options: TriangularOptions) -> Result<NodeRef> {
    solution(a, b, &|a, b| {
        let x = substitute(a, b, options)?;
        if !options.has_unit_diagonal {
            check_diagonals(a)?;
        }
        Ok(x)
    })
}

/// Solves `matmul(a, x) == b` for `x`, where `a` is upper triangular. The rest of `a` is not read.
///
/// The shapes are those of [`solve`](crate::linalg::solve). It waits for the device, to check the diagonal.
///
/// ```
/// use cupric::{self as cp, linalg::{self, TriangularOptions}};
///
/// let (a, b) = (cp::asarray(&[[2.0, 1.0], [0.0, 4.0]])?, cp::asarray(&[4.0, 8.0])?);
/// assert_eq!(linalg::solve_triangular(&a, &b)?.to_vec()?, [1.0, 2.0]);
/// let lower = TriangularOptions::new().lower(true);
/// assert_eq!(linalg::solve_triangular_with(a.t(), &b, lower)?.to_vec()?, [2.0, 1.5]);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// It fails if the matrices of `a` are not square, if the shape of `b` does not fit them, or if one has a
/// zero on its diagonal.
#[track_caller]
pub fn solve_triangular<T: Solvable>(
    a: impl IntoExpr<Element = T>,
    b: impl IntoExpr<Element = T>,
) -> Result<Array<T>> {
    eagerly("solve_triangular", [a.into_expr().node, b.into_expr().node], |[a, b]| {
        array(checked_solution(&a, &b, TriangularOptions::new())?)
    })
}

/// Solves as [`solve_triangular`] does, with either triangle. For SciPy's `trans`, pass the transpose and
/// name its triangle, which copies nothing.
///
/// It waits for the device, unless the diagonal is ones. See [`solve_triangular`] for an example.
///
/// # Errors
/// The errors are those of [`solve_triangular`].
#[track_caller]
pub fn solve_triangular_with<T: Solvable>(
    a: impl IntoExpr<Element = T>,
    b: impl IntoExpr<Element = T>,
    options: TriangularOptions,
) -> Result<Array<T>> {
    eagerly("solve_triangular_with", [a.into_expr().node, b.into_expr().node], |[a, b]| {
        array(checked_solution(&a, &b, options)?)
    })
}

/// Solves `matmul(a, x) == b` for `x`, given the factor `l` that [`cholesky`](crate::linalg::cholesky) has
/// made of `a`. One factor serves any number of calls.
///
/// The shapes are those of [`solve`](crate::linalg::solve). It queues the work, and does not wait for the
/// device.
///
/// ```
/// use cupric::{self as cp, linalg};
///
/// let l = linalg::cholesky(cp::asarray(&[[4.0, 2.0], [2.0, 5.0]])?)?;
/// assert_eq!(linalg::cho_solve(&l, cp::asarray(&[8.0, 12.0])?)?.round_to(9).to_vec()?, [1.0, 2.0]);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// It fails if the factors are not square, or if the shape of `b` does not fit them.
#[doc(alias = "cho_factor")]
#[track_caller]
pub fn cho_solve<T: Solvable>(
    l: impl IntoExpr<Element = T>,
    b: impl IntoExpr<Element = T>,
) -> Result<Array<T>> {
    eagerly("cho_solve", [l.into_expr().node, b.into_expr().node], |[l, b]| {
        array(solution(&l, &b, &|l, b| backward(l, &forward(l, b)?))?)
    })
}
