//! Eigenvalues of Hermitian matrices, and singular values.

use smallvec::smallvec;

use super::iteration::{Attempt, SVD_FAILURE, Spectrum, iterate, lazy_singular_values};
use super::lapack::{AFTER_THE_DEVICE_IS_KNOWN, Vectors, When};
use super::matrices::{hermitian, identities, joined, split, split_square, transposed};
use super::small::{IN_OWN_KERNELS, Kernel, is_raised, tall};
use super::{Solvable, array, eagerly};
use crate::array::{Array, IntoExpr};
use crate::dtype::Number;
use crate::error::{CallSite, Result};
use crate::exec;
use crate::graph::{self, NodeRef};
use crate::primitive::ArrayType;
use crate::routines::host_step::HostStep;

/// The eigenvalues of Hermitian matrices, and their eigenvectors if `vectors` is true.
pub(super) fn eigenpairs(a: NodeRef, vectors: bool) -> Result<(NodeRef, Option<NodeRef>)> {
    let (leading, side) = split_square(a.shape())?;
    if a.layout.len() == 0 {
        let values = graph::zeros(a.dtype.real(), &joined(leading, &[side]))?;
        return Ok((values, vectors.then_some(a)));
    }
    let a = exec::evaluate_one(&a)?;
    let kernel = Kernel::Eigh { wants_vectors: vectors };
    if kernel.takes(&a)? {
        let [values, found, flag] = kernel.apply(When::Now, &[&a])?;
        // If the flag is raised, the library's path mends or names the matrix.
        if !is_raised(&flag)? {
            return Ok((values, vectors.then_some(found)));
        }
    }
    let a = hermitian(&a)?;
    let failure = "has eigenvalues that did not converge";
    let (values, mut found) = iterate(a, failure, |a, method| Attempt::eigh(a, vectors, method))?;
    Ok((values.actual()?, found.pop()))
}

/// The singular values, with U and the adjoint of V if those are wanted. A wide matrix is
/// decomposed as its transpose.
fn decomposed(a: &NodeRef, vectors: Vectors) -> Result<(Spectrum, Option<[NodeRef; 2]>)> {
    let (leading, rows, columns) = split(a.shape())?;
    if rows < columns {
        let (values, sides) = decomposed(&transposed(a)?, vectors)?;
        let Some([u, vh]) = sides else { return Ok((values, None)) };
        return Ok((values, Some([transposed(&vh)?, transposed(&u)?])));
    }
    let inner = if vectors == Vectors::Full { rows } else { columns };
    if a.layout.len() == 0 {
        let identity = |shape: [usize; 2]| identities(a.dtype, &joined(leading, &shape));
        let sides = [identity([rows, inner])?, identity([columns, columns])?];
        let values = Spectrum::empty(a.dtype, leading, columns)?;
        return Ok((values, (vectors != Vectors::None).then_some(sides)));
    }
    let a = exec::evaluate_one(a)?;
    if tall::takes_svd(&a, vectors)?
        && let Some((values, sides)) = tall::svd(&a, vectors)?
    {
        return Ok((values, (vectors != Vectors::None).then_some(sides)));
    }
    let (values, found) =
        iterate(a, SVD_FAILURE, |a, method| Attempt::svd(When::Now, a, vectors, method))?;
    Ok((values, found.try_into().ok()))
}

pub(super) fn singular_values(a: &NodeRef) -> Result<Spectrum> {
    Ok(decomposed(a, Vectors::None)?.0)
}

/// The singular values of each matrix as one row, in an expression whose evaluation waits for the
/// device.
pub(super) fn singular_value_rows(call: CallSite<'static>, a: NodeRef) -> Result<NodeRef> {
    let (leading, rows, columns) = split(a.shape())?;
    let result = ArrayType::new(a.dtype.real(), &joined(leading, &[1, rows.min(columns)]));
    let a = if rows < columns { transposed(&a)? } else { a };
    let description = if a.layout.len() == 0 || a.devices.check()?.is_none() {
        AFTER_THE_DEVICE_IS_KNOWN
    } else if tall::takes_svd(&a, Vectors::None)? {
        IN_OWN_KERNELS
    } else {
        return Ok(graph::cast(transposed(&lazy_singular_values(call, a)?)?, result.dtype));
    };
    let work = |inputs: &[NodeRef], result: &ArrayType| {
        let values = graph::cast(singular_values(&inputs[0])?.actual()?, result.dtype);
        graph::reshape(&values, result.shape())
    };
    let step = HostStep { name: "svdvals", description, result, work };
    step.apply(call, smallvec![a])
}

/// The singular value decomposition, as U, the values, and the adjoint of V.
pub(super) fn singular_triple(
    a: &NodeRef,
    vectors: Vectors,
) -> Result<(NodeRef, Spectrum, NodeRef)> {
    let (values, sides) = decomposed(a, vectors)?;
    let [u, vh] = sides.expect("vectors were asked for");
    Ok((u, values, vh))
}

/// The eigenvalues and eigenvectors of each symmetric or Hermitian matrix, as `(w, v)`.
///
/// Only the lower triangle of `a` is read. For `a` of shape `(.., n, n)`, `w` has shape `(.., n)`,
/// and holds the real eigenvalues in ascending order. `v` has the shape of `a`, and its columns are
/// the orthonormal eigenvectors. It waits for the device.
///
/// ```
/// use cupric as cp;
///
/// let a = cp::asarray(&ndarray::array![[2.0, 1.0], [1.0, 2.0]])?;
/// let (w, v) = cp::linalg::eigh(&a)?;
/// assert_eq!(w.round_to(9).to_vec()?, [1.0, 3.0]);
/// assert_eq!(v.square().round_to(9).to_vec()?, [0.5; 4]);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// It fails if the matrices are not square, if a lower triangle is not finite, or if the iteration
/// does not converge.
#[track_caller]
pub fn eigh<T: Solvable>(a: impl IntoExpr<Element = T>) -> Result<(Array<T::Real>, Array<T>)> {
    eagerly("eigh", [a.into_expr().node], |[a]| {
        let (values, vectors) = eigenpairs(a, true)?;
        Ok((array(values)?, array(vectors.expect("vectors were asked for"))?))
    })
}

/// The eigenvalues of each symmetric or Hermitian matrix, in ascending order.
///
/// They are the `w` of [`eigh`], without the work of finding the eigenvectors. It waits for the
/// device. See [`eigh`] for an example.
///
/// # Errors
/// The errors are those of [`eigh`].
#[track_caller]
pub fn eigvalsh<T: Solvable>(a: impl IntoExpr<Element = T>) -> Result<Array<T::Real>> {
    eagerly("eigvalsh", [a.into_expr().node], |[a]| array(eigenpairs(a, false)?.0))
}

/// A singular value decomposition `(u, s, vh)`, as [`svd`] gives it.
pub type Svd<T> = (Array<T>, Array<<T as Number>::Real>, Array<T>);

fn typed_svd<T: Solvable>(a: &NodeRef, vectors: Vectors) -> Result<Svd<T>> {
    let (u, values, vh) = singular_triple(a, vectors)?;
    Ok((array(u)?, array(values.actual()?)?, array(vh)?))
}

/// The singular value decomposition of each matrix, as `(u, s, vh)`.
///
/// For `a` of shape `(.., m, n)`, `s` has shape `(.., min(m, n))`, and holds the real singular
/// values in descending order. `u` and `vh` are unitary, with shapes `(.., m, m)` and `(.., n, n)`.
/// The columns of `u` and the rows of `vh` are the singular vectors. It waits for the device.
///
/// ```
/// use cupric as cp;
///
/// let a = cp::asarray(&ndarray::array![[0.0, 2.0], [-3.0, 0.0], [0.0, 0.0]])?;
/// let (u, s, vh) = cp::linalg::svd(&a)?;
/// assert_eq!([u.shape(), vh.shape()], [[3, 3], [2, 2]]);
/// assert_eq!(s.round_to(9).to_vec()?, [3.0, 2.0]);
/// assert_eq!(cp::linalg::svd_reduced(&a)?.0.shape(), [3, 2]);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// It fails if `a` has fewer than two axes, if a matrix holds NaN or an infinity, or if the
/// iteration does not converge.
#[track_caller]
pub fn svd<T: Solvable>(a: impl IntoExpr<Element = T>) -> Result<Svd<T>> {
    eagerly("svd", [a.into_expr().node], |[a]| typed_svd(&a, Vectors::Full))
}

/// The reduced singular value decomposition of each matrix, which is NumPy's
/// `svd(a, full_matrices=False)`.
///
/// For `a` of shape `(.., m, n)` and `k = min(m, n)`, `u` has shape `(.., m, k)`, `s` has
/// `(.., k)`, and `vh` has `(.., k, n)`. It waits for the device. See [`svd`] for an example.
///
/// # Errors
/// The errors are those of [`svd`].
#[doc(alias = "full_matrices")]
#[track_caller]
pub fn svd_reduced<T: Solvable>(a: impl IntoExpr<Element = T>) -> Result<Svd<T>> {
    eagerly("svd_reduced", [a.into_expr().node], |[a]| typed_svd(&a, Vectors::Reduced))
}

/// The singular values of each matrix, in descending order.
///
/// They are the `s` of [`svd`], without the work of finding the singular vectors. It waits for the
/// device. See [`svd`] for an example.
///
/// # Errors
/// The errors are those of [`svd`].
#[track_caller]
pub fn svdvals<T: Solvable>(a: impl IntoExpr<Element = T>) -> Result<Array<T::Real>> {
    eagerly("svdvals", [a.into_expr().node], |[a]| array(singular_values(&a)?.actual()?))
}
