//! Factors: what is kept of a matrix to solve with it, exactly or roughly, many times.

mod incomplete;
mod lu;
mod triangular;

use std::fmt;
use std::sync::Arc;

use cupric::ext::CallSite;
use cupric::{self as cp, Array, Device, Expr, FloatOrComplex, IntoExpr, Result, s};

use super::compressed::Compressed;
use super::host::in_double;
use super::products::check_shapes;
use super::{Format, Matrix};
use crate::scipy_style::{fail, tuple};

/// Solves for one vector, on the current device.
type Solve<T> = Box<dyn Fn(&Array<T>) -> Result<Expr<T>> + Send + Sync>;

/// A square matrix in a form that is quick to solve with: the result of [`splu`], [`ilu0`], [`triangular`] or
/// [`jacobi`]. As an [`Operator`](super::Operator) it is that matrix's inverse, so it can precondition a solver.
///
/// ```
/// use cupric::{self as cp, sparse};
///
/// let a = sparse::diags([2.0, 1.0], [0, 1], [2, 2])?;
/// let b = cp::asarray(&[4.0, 4.0])?;
/// for factor in [sparse::splu(&a)?, sparse::ilu0(&a)?, sparse::triangular(&a)?] {
///     assert_eq!(factor.solve(&b)?.to_vec()?, [1.0, 2.0]);
/// }
/// assert_eq!(sparse::jacobi(&a)?.solve(&b)?.to_vec()?, [2.0, 2.0]);
/// assert_eq!(sparse::spsolve(&a, &b)?.to_vec()?, sparse::spsolve_triangular(&a, &b)?.to_vec()?);
/// # Ok::<(), cp::Error>(())
/// ```
#[derive(Clone)]
pub struct Factor<T: FloatOrComplex> {
    pub(super) side: usize,
    pub(super) device: Device,
    /// They are applied one after another.
    stages: Arc<[Solve<T>]>,
}

impl<T: FloatOrComplex> Factor<T> {
    /// The solution for a vector, or for each column of a matrix. The factor of [`splu`] waits for the device,
    /// and the others do not. See [`Factor`] for an example.
    ///
    /// # Errors
    /// If `b` does not have a row for each of the matrix's, or is on another device.
    #[track_caller]
    pub fn solve(&self, b: impl IntoExpr<Element = T>) -> Result<Array<T>> {
        CallSite::here("solve").run(|| self.solve_all(b.into_expr()))
    }

    fn solve_all(&self, b: Expr<T>) -> Result<Array<T>> {
        check_shapes(&[self.side; 2], b.shape()?)?;
        self.device.scope(|| {
            let b = b.eval()?;
            if b.device() != self.device {
                fail!(
                    Value,
                    "the matrix is on {}, and `b` on {}; use `to_device`",
                    self.device,
                    b.device()
                );
            }
            match *b.shape() {
                _ if b.is_empty() => Ok(b),
                [_, width] => {
                    let columns =
                        (0..width).map(|k| self.apply(&b.slice(s![.., k]).eval()?)?.eval());
                    cp::stack(columns.collect::<Result<Vec<_>>>()?, 1).eval()
                }
                _ => self.apply(&b)?.eval(),
            }
        })
    }

    /// `b` is a vector of the right length on the factor's device, which is the current one.
    pub(super) fn apply(&self, b: &Array<T>) -> Result<Expr<T>> {
        self.stages.iter().try_fold(b.into_expr(), |b, stage| stage(&b.eval()?))
    }

    /// Runs a user's call that factors a matrix, which `stages` gets if it is square and not empty.
    #[track_caller]
    fn of(
        name: &'static str,
        a: &Matrix<T, impl Format>,
        stages: impl FnOnce(Compressed<T>) -> Result<Vec<Solve<T>>>,
    ) -> Result<Self> {
        a.run(name, || {
            let side = square_side(a.shape())?;
            let stages = if side == 0 { Vec::new() } else { stages(a.along(0)?)? };
            Ok(Self { side, device: a.device(), stages: stages.into() })
        })
    }
}

impl<T: FloatOrComplex> fmt::Debug for Factor<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Factor(shape={}, dtype={}, device={})",
            tuple(&[self.side; 2]),
            T::DTYPE,
            self.device
        )
    }
}

fn square_side(shape: [usize; 2]) -> Result<usize> {
    if shape[0] != shape[1] {
        fail!(Shape, "the matrix must be square, and has shape {}", tuple(&shape));
    }
    Ok(shape[0])
}

/// The diagonal of a square matrix that is not empty. It waits, to check that no element is 0.
fn invertible_diagonal<T: FloatOrComplex>(a: &Compressed<T>) -> Result<Array<T>> {
    let indices = cp::iota(a.shape()[0]);
    let diagonal = a.at(indices.clone(), indices).eval()?;
    if !diagonal.all(..).item()? {
        fail!(
            Value,
            "the diagonal is 0 in row {}, so it is singular",
            diagonal.cast::<bool>().argmin(..).item()?
        );
    }
    Ok(diagonal)
}

/// A stage that copies its vector to the host as `D`, and has `solve` replace it there with the solution.
fn on_host<T: FloatOrComplex, D: FloatOrComplex>(
    solve: impl Fn(&mut Vec<D>) + Send + Sync + 'static,
) -> Solve<T> {
    Box::new(move |b| {
        let mut values = b.cast::<D>().to_vec()?;
        solve(&mut values);
        Ok(Array::from_vec(values, [b.len()])?.cast())
    })
}

/// The Jacobi preconditioner, which divides by the diagonal. It waits for the device. See [`Factor`] for an example.
///
/// # Errors
/// If the matrix is not square, or has a 0 on its diagonal.
#[track_caller]
pub fn jacobi<T: FloatOrComplex>(a: &Matrix<T, impl Format>) -> Result<Factor<T>> {
    Factor::of("jacobi", a, |a| {
        let diagonal = invertible_diagonal(&a)?;
        Ok(vec![Box::new(move |b| Ok(b / &diagonal))])
    })
}

/// A lower or an upper triangular matrix, analysed for [`Factor::solve`]. Its entries show which it is. It waits
/// for the device. See [`Factor`] for an example.
///
/// # Errors
/// If the matrix is not square, has a 0 on its diagonal, or has elements other than 0 on both sides of it.
#[track_caller]
pub fn triangular<T: FloatOrComplex>(a: &Matrix<T, impl Format>) -> Result<Factor<T>> {
    Factor::of("triangular", a, triangular::stages)
}

/// The solution of `a @ x = b` for a lower or an upper triangular matrix. It waits for the device. To solve again,
/// keep the result of [`triangular`]. See [`Factor`] for an example.
///
/// # Errors
/// Those of that function and of [`Factor::solve`].
#[track_caller]
pub fn spsolve_triangular<T: FloatOrComplex>(
    a: &Matrix<T, impl Format>,
    b: impl IntoExpr<Element = T>,
) -> Result<Array<T>> {
    a.run("spsolve_triangular", || triangular(a)?.solve_all(b.into_expr()))
}

/// The incomplete LU factors that have no entries but the matrix's own, ILU(0), with no pivoting. Those of a
/// Hermitian matrix have the same product as its incomplete Cholesky factors, so they suit [`cg`](super::cg) too.
///
/// It waits for the device, and factors on the host in double precision. Solves run on the device. See
/// [`Factor`] for an example.
///
/// # Errors
/// If the matrix is not square, or a pivot is 0 or not finite.
#[doc(alias = "spilu", alias = "ichol")]
#[track_caller]
pub fn ilu0<T: FloatOrComplex>(a: &Matrix<T, impl Format>) -> Result<Factor<T>> {
    Factor::of("ilu0", a, |a| {
        let [lower, upper] = in_double!(T, D => {
            incomplete::factor(a.download::<D>()?)?.each_ref().map(Compressed::upload)
        });
        Ok(vec![triangular::stage(lower?, true)?, triangular::stage(upper?, false)?])
    })
}

/// The LU factors, with partial pivoting and an order of columns that keeps them sparse.
///
/// The crate `faer` factors and solves **on the host**, in double precision. So this waits for the device, and so
/// does each solve. See [`Factor`] for an example.
///
/// # Errors
/// If the matrix is not square, has a value that is not finite, or gives a pivot of exactly 0, or if the host has no
/// room. As in SciPy, rounding can hide that a matrix is singular.
#[doc(alias = "factorized")]
#[track_caller]
pub fn splu<T: FloatOrComplex>(a: &Matrix<T, impl Format>) -> Result<Factor<T>> {
    Factor::of("splu", a, |a| Ok(vec![lu::stage(&a)?]))
}

/// The solution of `a @ x = b`, by [`splu`], so it works on the host and waits. See [`Factor`] for an example.
///
/// # Errors
/// Those of that function and of [`Factor::solve`].
#[track_caller]
pub fn spsolve<T: FloatOrComplex>(
    a: &Matrix<T, impl Format>,
    b: impl IntoExpr<Element = T>,
) -> Result<Array<T>> {
    let b = b.into_expr();
    a.run("spsolve", || {
        check_shapes(&[square_side(a.shape())?; 2], b.shape()?)?;
        splu(a)?.solve_all(b)
    })
}
