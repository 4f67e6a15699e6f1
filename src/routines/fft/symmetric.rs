//! Transforms of signals with Hermitian symmetry, whose spectra are real. Each is the opposite real
//! transform, conjugated.

use super::batch::Kind;
use super::build;
use super::options::{Norm, Options};
use crate::array::{Expr, IntoExpr};
use crate::dtype::{Number, RealNumber};
use crate::layout::{Axis, AxisList};
use crate::routines::products::conjugated;

/// The options for a transform in the other direction, which scale it as these would.
fn opposite(options: Options) -> Options {
    let norm = match options.norm {
        Norm::Backward => Norm::Forward,
        Norm::Ortho => Norm::Ortho,
        Norm::Forward => Norm::Backward,
    };
    options.norm(norm)
}

fn conjugate<T: Number>(x: Expr<T>) -> Expr<T> {
    Expr::new(x.node.map(conjugated))
}

/// The discrete Fourier transform along one axis of a signal with Hermitian symmetry, given its first half.
///
/// From `m` elements it gives `2 * (m - 1)` real terms. It does not wait for the device.
///
/// ```
/// use cupric::{self as cp, fft};
///
/// let spectrum = fft::hfft(cp::asarray(&[1.0, 2.0, 3.0])?, -1); // of [1, 2, 3, 2]
/// assert_eq!(spectrum.to_vec()?, [8.0, -2.0, 0.0, -2.0]);
/// assert_eq!(fft::ihfft(spectrum, -1).real().to_vec()?, [1.0, 2.0, 3.0]);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// The expression fails if the axis is out of range, or has fewer than two elements.
#[track_caller]
pub fn hfft<T: Number>(
    x: impl IntoExpr<Element = T>,
    axis: impl Axis,
) -> Expr<<T::Quotient as Number>::Real> {
    build("hfft", Kind::ToReal, conjugate(x.into_expr()), axis, opposite(Options::new()))
}

/// The inverse of [`hfft`]: the first `n / 2 + 1` elements of the signal that has a real spectrum of `n`
/// terms.
///
/// It does not wait for the device. See [`hfft`] for an example.
///
/// # Errors
/// The expression fails if the axis is out of range, or has length 0.
#[track_caller]
pub fn ihfft<T: RealNumber>(
    x: impl IntoExpr<Element = T>,
    axis: impl Axis,
) -> Expr<T::WithComplex> {
    conjugate(build("ihfft", Kind::FromReal, x.into_expr(), axis, opposite(Options::new())))
}

/// An [`hfft`] over any axes, with the lengths and the scaling of some [`Options`]. The axis that is
/// listed last is the halved one.
///
/// It does not wait for the device. See [`Options`] for an example.
///
/// # Errors
/// The errors are those of [`irfft_with`](super::irfft_with).
#[doc(alias("hfft2", "hfftn"))]
#[track_caller]
pub fn hfft_with<T: Number>(
    x: impl IntoExpr<Element = T>,
    axes: impl AxisList,
    options: impl Into<Options>,
) -> Expr<<T::WithComplex as Number>::Real> {
    build("hfft_with", Kind::ToReal, conjugate(x.into_expr()), axes, opposite(options.into()))
}

/// The inverse of [`hfft_with`].
///
/// It does not wait for the device. See [`Options`] for an example.
///
/// # Errors
/// The errors are those of [`rfft_with`](super::rfft_with).
#[doc(alias("ihfft2", "ihfftn"))]
#[track_caller]
pub fn ihfft_with<T: RealNumber>(
    x: impl IntoExpr<Element = T>,
    axes: impl AxisList,
    options: impl Into<Options>,
) -> Expr<T::WithComplex> {
    conjugate(build("ihfft_with", Kind::FromReal, x.into_expr(), axes, opposite(options.into())))
}
