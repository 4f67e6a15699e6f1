//! LU factors that serve many solutions.

use std::fmt;

use crate::array::{Array, Expr, IntoExpr};
use crate::dtype::DType;
use crate::error::Result;
use crate::exec;
use crate::graph::{self, NodeRef};
use crate::ir::Op;
use crate::routines::linalg::elimination::Factored;
use crate::routines::linalg::lu::solve_or_fail;
use crate::routines::linalg::matrices::{corner, split_square};
use crate::routines::linalg::systems::solution;
use crate::routines::linalg::{Solvable, array, eagerly};

/// The LU factorisation of each matrix of a stack, which [`lu_factor`] makes and [`lu_solve`] uses.
#[derive(Clone)]
pub struct LuFactors<T: Solvable> {
    factored: Factored,
    /// The matrices themselves, if their pivots are beyond the range in which the factors can be used.
    matrices: Option<Array<T>>,
}

impl<T: Solvable> LuFactors<T> {
    /// Both factors in the shape of the matrices, as SciPy has them: U on and above the diagonal, and L
    /// below it. L has ones on its own diagonal.
    ///
    /// It does not wait for the device. See [`lu_factor`] for an example.
    pub fn lu(&self) -> Expr<T> {
        Expr::new(Ok(graph::cast(self.factored.factors.clone(), T::DTYPE)))
    }

    /// A vector for each matrix: step `k` of the elimination swapped row `k` with row `pivots[k]`.
    ///
    /// It does not wait for the device. See [`lu_factor`] for an example.
    pub fn pivots(&self) -> Expr<i32> {
        Expr::<i32>::new(graph::binary(Op::Subtract, &self.factored.pivots, 1)).squeeze_axes(-1)
    }
}

impl<T: Solvable> fmt::Debug for LuFactors<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LuFactors")
            .field("dtype", &T::DTYPE)
            .field("shape", &self.factored.factors.shape())
            .finish()
    }
}

fn factor<T: Solvable>(a: &NodeRef) -> Result<LuFactors<T>> {
    let a = exec::evaluate_one(a)?;
    let (_, side) = split_square(a.shape())?;
    if a.layout.len() == 0 {
        let pivots =
            graph::zeros(DType::Int32, &[&a.shape()[..a.shape().len() - 1], &[1]].concat())?;
        return Ok(LuFactors {
            factored: Factored { factors: a, pivots, is_trusted: true },
            matrices: None,
        });
    }
    let factored = Factored::of(&a)?;
    if !factored.is_trusted {
        solve_or_fail(&a, &corner(&a, side, 1)?)?;
    }
    Ok(LuFactors { matrices: (!factored.is_trusted).then(|| Array::new(a)), factored })
}

/// Factors each matrix by LU with partial pivoting, so that [`lu_solve`] can solve with it again and again.
///
/// It waits for the device.
///
/// ```
/// use cupric::{self as cp, linalg};
///
/// let factors = linalg::lu_factor(cp::asarray(&[[1.0, 3.0], [2.0, 2.0]])?)?;
/// assert_eq!(factors.lu().to_vec()?, [2.0, 2.0, 0.5, 2.0]);
/// assert_eq!(factors.pivots().to_vec()?, [1, 1]);
/// let mut x = cp::asarray(&[40.0, 32.0])?;
/// for _ in 0..2 {
///     x = linalg::lu_solve(&factors, &x)?;
/// }
/// assert_eq!(x.to_vec()?, [7.0, -1.0]);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// It fails if the matrices are not square, or if one is singular or holds NaN or an infinity.
#[doc(alias = "lu")]
#[track_caller]
pub fn lu_factor<T: Solvable>(a: impl IntoExpr<Element = T>) -> Result<LuFactors<T>> {
    eagerly("lu_factor", [a.into_expr().node], |[a]| factor(&a))
}

/// Solves `matmul(a, x) == b` for `x`, given the [`lu_factor`] of `a`.
///
/// The shapes are those of [`solve`](crate::linalg::solve). It queues the work, and does not wait for the
/// device, unless `a` has pivots beyond 2^±500. See [`lu_factor`] for an example.
///
/// # Errors
/// It fails if the shape of `b` does not fit the matrices.
#[track_caller]
pub fn lu_solve<T: Solvable>(
    factors: &LuFactors<T>,
    b: impl IntoExpr<Element = T>,
) -> Result<Array<T>> {
    let LuFactors { factored, matrices } = factors;
    eagerly(
        "lu_solve",
        [Ok(factored.factors.clone()), b.into_expr().node],
        |[lu, b]| match matrices {
            Some(matrices) => array(solution(&matrices.node, &b, &solve_or_fail)?),
            None => array(solution(&lu, &b, &|_, b| factored.solve(b))?),
        },
    )
}
