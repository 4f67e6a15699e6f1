//! The iterations for eigenvalues and singular values, with a check of what they give.
//!
//! The libraries' fast methods can go wrong where some part of a matrix underflows, and may report
//! nothing. For cuSOLVER's `syevd`, a constant matrix is enough. So each result is checked, in time
//! proportional to its size, and a matrix that fails is done again by QR iteration.

use smallvec::smallvec;

use super::lapack::{
    Gpu, Method, NOT_FINITE, Routine, Vectors, When, check, in_working_precision, is_on_gpu,
};
use super::matrices::{
    adjoint, any, both, corner, either, identities, in_double_precision, is_single, joined,
    last_axes, magnitude, not, replaced, split,
};
use super::norms::sum_of_squares;
use super::scaling::{Scaled, unshifted};
use super::subset::{Subset, positions_of};
use crate::dtype::DType;
use crate::error::{CallSite, Result};
use crate::exec;
use crate::graph::{self, NodeRef};
use crate::ir::Op;
use crate::layout::AxisSet;
use crate::primitive::ArrayType;
use crate::routines::host_step::HostStep;
use crate::routines::reduce::reductions::square_root;

// A slack is the relative error that the check allows, in epsilons for each row.
/// This is tight, since `syevd` loses accuracy gradually, and a false alarm only costs time.
const EIGH_SLACK: f64 = 4.0;
/// Jacobi's method has larger rounding errors. This is as loose as the documented accuracy allows.
const JACOBI_EIGH_SLACK: f64 = 8.0;
/// This is looser, since the fast methods fail by a wide margin, and Jacobi's method has larger
/// rounding errors.
const SVD_SLACK: f64 = 16.0;
/// This is the loosest, since QR iteration is the last resort, and a false alarm would be an error.
const QR_ITERATION_SLACK: f64 = 100.0;

pub(super) const SVD_FAILURE: &str = "has singular values that did not converge";

/// The eigenvalues or singular values of [`Scaled`] matrices. Ranks, ratios and reciprocals are
/// taken from these, since the actual values may overflow or be subnormal.
pub(super) struct Spectrum {
    /// A vector of values for each matrix.
    pub scaled: NodeRef,
    /// The power of two that each matrix was multiplied by, as a vector of one element.
    pub shifts: NodeRef,
}

impl Spectrum {
    /// The spectrum of a stack that has no elements.
    pub fn empty(dtype: DType, leading: &[usize], len: usize) -> Result<Self> {
        let scaled = graph::zeros(dtype.real(), &joined(leading, &[len]))?;
        Ok(Self { scaled, shifts: graph::zeros(DType::Int32, &joined(leading, &[1]))? })
    }

    /// The values of the original matrices, with the scaling undone.
    pub fn actual(&self) -> Result<NodeRef> {
        unshifted(self.scaled.clone(), &self.shifts)
    }
}

/// The results of one method on a stack, which may have failed for some matrices.
pub(super) struct Attempt {
    /// The eigenvalues or singular values, as matrices of one column.
    values: NodeRef,
    /// Stacks of matrices whose columns should be orthonormal.
    vectors: Vec<NodeRef>,
    /// LAPACK's `info`, as matrices of 1 by 1.
    info: NodeRef,
    /// The error that [`Self::checked_info`] allows for this method.
    slack: f64,
}

impl Attempt {
    /// Decomposes matrices that have no more columns than rows. The vectors, if they are wanted,
    /// are U and the adjoint of V.
    pub fn svd(when: When, a: &NodeRef, wanted: Vectors, method: Method) -> Result<Self> {
        let (leading, rows, columns) = split(a.shape())?;
        let wants_vectors = wanted != Vectors::None;
        let has_choice = method == Method::Fastest && is_on_gpu(a)?;
        let is_jacobi =
            has_choice && Gpu::prefers_jacobi_svd(leading.iter().product(), rows, wants_vectors);
        let [values, info, u, vh] = match is_jacobi {
            true => {
                let [values, info, u, v] =
                    Routine::JacobiSvd { wants_vectors }.apply(when, &[a])?;
                let inner = if wanted == Vectors::Full { rows } else { columns };
                [values, info, corner(&u, rows, inner)?, adjoint(&v)?]
            }
            false
                if has_choice
                    && Gpu::prefers_polar_svd(columns, exec::device_of([a])?.profile()) =>
            {
                // In single precision, most large matrices would count as nearly singular.
                let [values, info, u, v] = Routine::PolarSvd { vectors: wanted }
                    .apply(when, &[&in_double_precision(a.clone())])?;
                let [u, vh] = [u, adjoint(&v)?].map(|vectors| graph::cast(vectors, a.dtype));
                [graph::cast(values, a.dtype.real()), info, u, vh]
            }
            false => Routine::Svd { vectors: wanted, method }.apply(when, &[a])?,
        };
        let vectors = if wants_vectors { vec![u, vh] } else { Vec::new() };
        let slack = if method == Method::Fastest { SVD_SLACK } else { QR_ITERATION_SLACK };
        Ok(Self { values, vectors, info, slack })
    }

    /// Finds the eigenvalues of Hermitian matrices, and their eigenvectors if those are wanted.
    pub fn eigh(a: &NodeRef, wants_vectors: bool, method: Method) -> Result<Self> {
        if method == Method::QrIteration {
            return Self::eigh_by_svd(a, wants_vectors);
        }
        let [vectors, values, info] = Routine::Eigh { wants_vectors }.apply(When::Now, &[a])?;
        let vectors = Vec::from_iter(wants_vectors.then_some(vectors));
        let (leading, side, _) = split(a.shape())?;
        let is_jacobi = is_on_gpu(a)? && Gpu::prefers_jacobi_eigh(leading.iter().product(), side);
        let slack = if is_jacobi { JACOBI_EIGH_SLACK } else { EIGH_SLACK };
        Ok(Self { values, vectors, info, slack })
    }

    /// cuSOLVER has no QR iteration for eigenvalues. But adding a matrix's norm to its diagonal
    /// makes it positive semidefinite, and then its singular values are its eigenvalues.
    fn eigh_by_svd(a: &NodeRef, wants_vectors: bool) -> Result<Self> {
        let norms = exec::evaluate_one(&square_root(sum_of_squares(a.clone(), last_axes(a, 2))?))?;
        let diagonals =
            graph::binary(Op::Multiply, identities(norms.dtype, a.shape())?, norms.clone())?;
        let wanted = if wants_vectors { Vectors::Reduced } else { Vectors::None };
        let raised = graph::binary(Op::Add, a.clone(), diagonals)?;
        let raised = Self::svd(When::Now, &raised, wanted, Method::QrIteration)?;

        // Singular values come in descending order, and eigenvalues in ascending order.
        let rank = a.shape().len();
        let flipped = |x, axis| graph::view(x, |layout| Ok(layout.clone().flipped(axis)));
        let values = graph::binary(Op::Subtract, flipped(&raised.values, rank - 2)?, norms)?;
        let vectors = raised.vectors.first().map(|u| flipped(u, rank - 1)).transpose()?;
        Ok(Self { values, vectors: Vec::from_iter(vectors), ..raised })
    }

    /// Returns `info`, with 1 for each matrix that has failed silently. The squares of the values
    /// must add up to those of the matrix's elements, and each vector must have length 1.
    fn checked_info(&self, a: &NodeRef) -> Result<NodeRef> {
        let (leading, rows, _) = split(a.shape())?;
        let epsilon = if is_single(a) { f32::EPSILON.into() } else { f64::EPSILON };
        let tolerance = self.slack * epsilon * (rows + 8) as f64;

        let squares = |x: &NodeRef| sum_of_squares(x.clone(), last_axes(x, 2));
        let expected = squares(a)?;
        let error =
            magnitude(graph::binary(Op::Subtract, squares(&self.values)?, expected.clone())?);
        let mut is_wrong =
            not(graph::binary(Op::Le, error, graph::binary(Op::Multiply, expected, tolerance)?)?);
        for vectors in &self.vectors {
            let lengths = sum_of_squares(vectors.clone(), AxisSet::from_iter([leading.len()]))?;
            let errors = magnitude(graph::binary(Op::Subtract, lengths, 1.0)?);
            is_wrong = either(is_wrong, any(not(graph::binary(Op::Le, errors, tolerance)?))?)?;
        }
        // A negative `info` reports an invalid argument, and must not be overwritten.
        let is_silent = graph::binary(Op::Equal, &self.info, 0)?;
        replaced(self.info.clone(), both(is_wrong, is_silent)?, 1.0)
    }
}

/// Finds the values and the vectors of a stack that is not empty, by calling `attempt` with the
/// fastest method and then, where that fails, with QR iteration. `failure` ends the error message
/// for a matrix that fails both.
pub(super) fn iterate(
    a: NodeRef,
    failure: &str,
    attempt: impl Fn(&NodeRef, Method) -> Result<Attempt>,
) -> Result<(Spectrum, Vec<NodeRef>)> {
    let (Scaled { matrices, shifts, .. }, first) = first_attempt(When::Now, a, &attempt)?;
    let Attempt { values, vectors, .. } = retry_failed(&matrices, first, failure, attempt)?;
    let (leading, _, columns) = split(matrices.shape())?;
    let scaled = graph::reshape(&values, &joined(leading, &[columns]))?;
    let shifts = graph::reshape(&shifts, &joined(leading, &[1]))?;
    Ok((Spectrum { scaled, shifts }, vectors))
}

/// Scales the matrices, and tries the fastest method. The `info` that it gives has been checked.
fn first_attempt(
    when: When,
    a: NodeRef,
    attempt: impl Fn(&NodeRef, Method) -> Result<Attempt>,
) -> Result<(Scaled, Attempt)> {
    let scaled = Scaled::by_matrices(when, &in_working_precision(a)?)?;
    let found = attempt(&scaled.matrices, Method::Fastest)?;
    let info = found.checked_info(&scaled.matrices)?;
    let info = replaced(info, scaled.is_not_finite.clone(), NOT_FINITE.into())?;
    Ok((scaled, Attempt { info, ..found }))
}

/// Downloads the `info` of a [`first_attempt`], and recomputes each failed matrix by QR iteration.
fn retry_failed(
    matrices: &NodeRef,
    mut found: Attempt,
    failure: &str,
    attempt: impl Fn(&NodeRef, Method) -> Result<Attempt>,
) -> Result<Attempt> {
    let leading = split(matrices.shape())?.0;
    let mut info = exec::download::<i32>(&found.info)?;
    if let Some(subset) = Subset::new(leading, positions_of(&info, |code| code > 0)) {
        let failed = exec::evaluate_one(&subset.take(matrices)?)?;
        let again = attempt(&failed, Method::QrIteration)?;
        let codes = exec::download::<i32>(&again.checked_info(&failed)?)?;
        subset.positions.iter().zip(codes).for_each(|(&position, code)| info[position] = code);
        found.values = subset.put(found.values, &again.values)?;
        for (vectors, better) in found.vectors.iter_mut().zip(&again.vectors) {
            *vectors = subset.put(vectors.clone(), better)?;
        }
    }
    check(&info, leading, failure).map(|()| found)
}

/// The singular values of a stack that is not empty, nor wider than tall, as matrices of one column
/// in the working precision. Evaluating them waits for the device.
pub(super) fn lazy_singular_values(call: CallSite<'static>, a: NodeRef) -> Result<NodeRef> {
    let attempt = |a: &NodeRef, method| Attempt::svd(When::Lazily, a, Vectors::None, method);
    let (scaled, first) = first_attempt(When::Lazily, a.clone(), attempt)?;
    let step = HostStep {
        name: "svdvals",
        description: "downloads the outcomes, and decomposes any doubtful matrix again",
        result: ArrayType::new(first.values.dtype, first.values.shape()),
        work: |inputs, _| {
            let [a, values, info] = inputs else { unreachable!("the step has three inputs") };
            let (values, info) = (values.clone(), info.clone());
            let first = Attempt { values, vectors: Vec::new(), info, slack: SVD_SLACK };
            // The scaling is only needed here if a matrix has failed, so it stays an expression.
            let scaled = Scaled::by_matrices(When::Lazily, &in_working_precision(a.clone())?)?;
            let attempt = |a: &NodeRef, method| Attempt::svd(When::Now, a, Vectors::None, method);
            Ok(retry_failed(&scaled.matrices, first, SVD_FAILURE, attempt)?.values)
        },
    };
    unshifted(step.apply(call, smallvec![a, first.values, first.info])?, &scaled.shifts)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layout::Layout;

    /// The eigenpairs of two matrices, where `spoil` changes what some methods find.
    fn eigenpairs(spoil: fn(&mut Attempt, Method) -> Result<()>) -> Result<[Vec<f64>; 2]> {
        let elements = [1.0, 0.0, 0.0, 5.0, 2.0, 6.0, 6.0, -7.0];
        let a = exec::upload(&elements, Layout::contiguous(&[2, 2, 2]))?;
        let (values, vectors) = iterate(a, "failed", |a, method| {
            let mut found = Attempt::eigh(a, true, method)?;
            spoil(&mut found, method).map(|()| found)
        })?;
        let squares = graph::binary(Op::Pow, vectors[0].clone(), 2.0)?;
        Ok([exec::download(&values.actual()?)?, exec::download(&squares)?])
    }

    #[test]
    fn a_silent_failure_is_mended_or_reported() -> Result<()> {
        fn spoil_negative(x: &mut NodeRef) -> Result<()> {
            *x = replaced(x.clone(), graph::binary(Op::Lt, x.clone(), 0.0)?, -3.0)?;
            Ok(())
        }
        let wrong_values = eigenpairs(|found, method| match method {
            Method::Fastest => spoil_negative(&mut found.values),
            Method::QrIteration => Ok(()),
        })?;
        let wrong_vectors = eigenpairs(|found, method| match method {
            Method::Fastest => spoil_negative(&mut found.vectors[0]),
            Method::QrIteration => Ok(()),
        })?;
        let expected = [1.0, 5.0, -10.0, 5.0, 1.0, 0.0, 0.0, 1.0, 0.2, 0.8, 0.8, 0.2];
        for found in [wrong_values.concat(), wrong_vectors.concat()] {
            assert!(found.iter().zip(expected).all(|(x, y)| (x - y).abs() < 1e-13), "{found:?}");
        }

        let error = eigenpairs(|found, _| spoil_negative(&mut found.values)).unwrap_err();
        assert!(error.to_string().contains("matrix [1] in the stack of shape (2,) failed"));
        Ok(())
    }
}
