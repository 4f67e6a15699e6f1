//! The generalised Hermitian problem `a v = w b v`. With `b = l lᴴ`, it is the ordinary one of `l⁻¹ a l⁻ᴴ`.

use crate::array::{Array, IntoExpr};
use crate::error::{Result, bail};
use crate::graph::{self, NodeRef};
use crate::layout::{Tuple, broadcast_shapes};
use crate::routines::linalg::factors::cholesky_factor;
use crate::routines::linalg::matrices::{adjoint, hermitian, split_square};
use crate::routines::linalg::solvers::triangular::{backward, forward};
use crate::routines::linalg::spectra::eigenpairs;
use crate::routines::linalg::{Solvable, array, eagerly};

fn pencil_eigenpairs(
    a: &NodeRef,
    b: NodeRef,
    wants_vectors: bool,
) -> Result<(NodeRef, Option<NodeRef>)> {
    if split_square(a.shape())?.1 != split_square(b.shape())?.1 {
        bail!(
            Shape,
            "a has shape {}, and b has {}, whose matrices differ in size",
            Tuple(a.shape()),
            Tuple(b.shape())
        );
    }
    let a = graph::broadcast_to(a, &broadcast_shapes([a.shape(), b.shape()].into_iter())?)?;
    if a.layout.len() == 0 {
        return eigenpairs(a, wants_vectors);
    }
    let l = cholesky_factor(b).map_err(|error| error.about("b"))?;
    let reduced = forward(&l, &adjoint(&forward(&l, &hermitian(&a)?)?)?)?;
    let (values, vectors) = eigenpairs(reduced, wants_vectors)?;
    Ok((values, vectors.map(|vectors| backward(&l, &vectors)).transpose()?))
}

/// The eigenvalues and eigenvectors `(w, v)` of the generalised problem `a v = w b v`, where `a` is
/// Hermitian and `b` is positive definite: SciPy's `eigh(a, b)`.
///
/// Only the lower triangles are read, and the two stacks broadcast. The results are as those of
/// [`eigh`](crate::linalg::eigh), but the vectors are scaled so that `vᴴ b v` is the identity. It waits for
/// the device.
///
/// ```
/// use cupric::{self as cp, linalg};
///
/// let stiffness = cp::asarray(&[[2.0, -1.0], [-1.0, 2.0]])?;
/// let (w, _modes) = linalg::eigh_with(&stiffness, cp::eye::<f64>(2) * 4)?;
/// assert_eq!(w.round_to(9).to_vec()?, [0.25, 0.75]);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// It fails if the shapes do not fit, as [`cholesky`](crate::linalg::cholesky) does for `b`, and as `eigh`
/// does for `a`.
#[track_caller]
pub fn eigh_with<T: Solvable>(
    a: impl IntoExpr<Element = T>,
    b: impl IntoExpr<Element = T>,
) -> Result<(Array<T::Real>, Array<T>)> {
    eagerly("eigh_with", [a.into_expr().node, b.into_expr().node], |[a, b]| {
        let (values, vectors) = pencil_eigenpairs(&a, b, true)?;
        Ok((array(values)?, array(vectors.expect("vectors were asked for"))?))
    })
}

/// The `w` of [`eigh_with`], without the work of finding the eigenvectors.
///
/// It waits for the device. See [`eigh_with`] for an example.
///
/// # Errors
/// The errors are those of [`eigh_with`].
#[track_caller]
pub fn eigvalsh_with<T: Solvable>(
    a: impl IntoExpr<Element = T>,
    b: impl IntoExpr<Element = T>,
) -> Result<Array<T::Real>> {
    eagerly("eigvalsh_with", [a.into_expr().node, b.into_expr().node], |[a, b]| {
        array(pencil_eigenpairs(&a, b, false)?.0)
    })
}
