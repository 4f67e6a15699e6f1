//! The multivariate normal distribution, which needs a factorisation.

use super::draw::Draw;
use super::multivariate::with_last_axis;
use super::{Generator, NORMAL};
use crate::array::{Array, Expr, IntoExpr};
use crate::dtype::{DType, Float};
use crate::error::{Result, bail};
use crate::graph::{self, NodeRef, binary};
use crate::ir::Op;
use crate::layout::{Shape, Tuple};
use crate::routines::linalg::{Solvable, cholesky_if_definite, eigh};

/// Whether a singular matrix has a Cholesky factor depends on rounding. A diagonal element of that
/// factor is then near 10⁻⁸, so from this size on every device finds the same root.
const MIN_CHOLESKY_DIAGONAL: f64 = 1e-5;

/// # The multivariate normal distribution
impl Generator {
    /// Vectors from the normal distribution with this mean and covariance matrix. It needs the cargo
    /// feature `linalg`.
    ///
    /// For a `mean` of shape `(.., k)` and a `cov` of shape `(.., k, k)`, whose leading axes
    /// broadcast to `size`, the result has the shape `size` and then an axis of length `k`. The matrix
    /// may be singular. It is factored at once, which waits for the device.
    ///
    /// ```
    /// use cupric as cp;
    ///
    /// let (mean, cov) = (cp::asarray(&[5.0f64, 0.0])?, cp::asarray(&[[2.0, 1.0], [1.0, 3.0]])?);
    /// let points = cp::random::Generator::new(1).multivariate_normal(&mean, &cov, 10_000);
    /// assert_eq!(points.t().cov().round().to_vec()?, [2.0, 1.0, 1.0, 3.0]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression holds a `Shape` error if the shapes do not fit, and a `Value` error if the
    /// matrix is not finite. If it is not symmetric and positive semidefinite, the next download
    /// returns a `Value` error. As in NumPy, each element may be off by 10⁻⁸, or by 10⁻⁸ of its scale. For
    /// `f32`, those are 10⁻⁶ and 10⁻⁴.
    #[track_caller]
    pub fn multivariate_normal<T: Float + Solvable>(
        &mut self,
        mean: impl IntoExpr<Element = T>,
        cov: impl IntoExpr<Element = T>,
        size: impl Shape,
    ) -> Expr<T> {
        self.draw("multivariate_normal", size, |draw| {
            let (mean, cov) = (mean.into_expr().node?, cov.into_expr());
            let shape = with_last_axis(draw, &mean, "mean")?;
            let len = shape[shape.len() - 1];
            if !cov.shape()?.ends_with(&[len, len]) {
                let (mean, cov) = (Tuple(mean.shape()), Tuple(cov.shape()?));
                bail!(
                    Shape,
                    "`mean` has shape {mean}, so `cov` needs (.., {len}, {len}), not {cov}"
                );
            }
            if graph::broadcast_to(cov.root()?, &[&shape[..], &[len]].concat()).is_err() {
                let (cov, size) = (Tuple(cov.shape()?), Tuple(&shape[..shape.len() - 1]));
                bail!(
                    Shape,
                    "`cov` has shape {cov}, whose leading axes do not broadcast to `size` {size}"
                );
            }
            let factor = Expr::<T>::new(Ok(square_root_of(draw, cov.cast())?));
            let standard = Expr::<T>::new(draw.subsequence.clone().draw(NORMAL, T::DTYPE, &shape));
            let offsets = match factor.shape()?.len() {
                2 => standard.matmul(factor),
                _ => standard.expand_dims(-2).matmul(factor).squeeze_axes(-2),
            };
            binary(Op::Add, offsets.node?, graph::broadcast_to(&mean, &shape)?)
        })
    }
}

/// A matrix `m` of the working type, for which `mᵀ m` is the covariance. It comes from a root of the correlations,
/// so that a small variance keeps its digits beside a large one.
fn square_root_of(draw: &Draw, cov: Expr<f64>) -> Result<NodeRef> {
    let (relative, absolute) =
        if draw.working == DType::Float64 { (1e-8, 1e-8) } else { (1e-4, 1e-6) };
    let cov = cov.eval()?;
    let spreads = cov.diagonal_at(0, [-2, -1]).abs().sqrt().expand_dims(-2);
    let divisors = crate::where_(crate::gt(&spreads, 0.0), &spreads, 1.0);
    let correlations = (&cov / &divisors / divisors.matrix_transpose()).eval()?;
    // Cholesky's factor costs far less than eigenvectors.
    let root = match cholesky_if_definite(&correlations.node, MIN_CHOLESKY_DIAGONAL)? {
        Some(lower) => Expr::<f64>::new(Ok(lower)).matrix_transpose() * &spreads,
        None => {
            // A variance that is only a rounding error has meaningless correlations, which spoil the others.
            let root = symmetric_root(&correlations)?;
            let is_sound = errors_of(&root, &correlations).le(relative).all([-2, -1]);
            let is_sound = is_sound.expand_dims(-1).expand_dims(-1).eval()?;
            match is_sound.all(..).item()? {
                true => root * &spreads,
                false => crate::where_(is_sound, root * &spreads, symmetric_root(&cov)?),
            }
        }
    };
    let allowed = &spreads * spreads.clone().matrix_transpose() * relative + absolute;
    let is_root = errors_of(&root, &cov).le(allowed);
    let rule =
        "`cov` must be finite, symmetric and positive semidefinite, apart from rounding errors";
    Ok(graph::cast(graph::require(draw.call, is_root.node?, root.node?, rule)?, draw.working))
}

fn errors_of(root: &Expr<f64>, square: &Array<f64>) -> Expr<f64> {
    (root.clone().matrix_transpose().matmul(root) - square).abs()
}

/// The symmetric root, which does not depend on the signs of the eigenvectors. Negative eigenvalues count as 0.
fn symmetric_root(square: &Array<f64>) -> Result<Expr<f64>> {
    let (values, vectors) = eigh(square)?;
    let scaled = &vectors * values.maximum(0.0).sqrt().expand_dims(-2);
    Ok(scaled.matmul(vectors.matrix_transpose()))
}
