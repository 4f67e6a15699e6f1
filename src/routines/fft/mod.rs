//! Discrete Fourier transforms, as in `numpy.fft`. They need the cargo feature `fft`.
//!
//! Each function takes an array or an expression, of any length and layout, and gives an
//! expression. cuFFT does the work on a GPU, and RustFFT on the CPU device.
//!
//! ```
//! use cupric::{self as cp, fft};
//!
//! // A circular convolution that delays by one sample.
//! let signal = cp::asarray(&[1.0f32, 2.0, 3.0, 4.0])?;
//! let delay = cp::asarray(&[0.0f32, 1.0, 0.0, 0.0])?;
//! let delayed = fft::irfft(fft::rfft(&signal, 0) * fft::rfft(&delay, 0), 0);
//! assert_eq!(delayed.round().to_vec()?, [4.0, 1.0, 2.0, 3.0]);
//! # Ok::<(), cp::Error>(())
//! ```
//!
//! | Over | Complex | Real to half spectrum, and back |
//! |---|---|---|
//! | one axis | [`fft`], [`ifft`] | [`rfft`], [`irfft`] |
//! | the last two | [`fft2`], [`ifft2`] | [`rfft2`], [`irfft2`] |
//! | any axes | [`fftn`], [`ifftn`] | [`rfftn`], [`irfftn`] |
//! | any axes, with [`Options`] | [`fft_with`], [`ifft_with`] | [`rfft_with`], [`irfft_with`] |
//!
//! [`hfft`] and [`ihfft`] are for signals with real spectra, and [`dct`] and [`dst`] are SciPy's cosine and
//! sine transforms.
//!
//! A half spectrum is the first `n / 2 + 1` terms of the transform of `n` real numbers, which
//! determine the rest. `f16`, `bf16`, `f32` and `Complex<f32>` are transformed in single precision,
//! and give `Complex<f32>`. All other types are transformed in double, and give `Complex<f64>`.

mod batch;
mod cosine;
mod cpu;
mod cufft;
mod factored;
mod frequencies;
mod hermitian;
mod options;
mod pass;
#[cfg(feature = "distributed")]
mod split;
mod symmetric;
mod transform;

use crate::array::{Expr, IntoExpr};
use crate::dtype::{Element, Number, RealNumber};
use crate::graph;
use crate::layout::{Axis, AxisList};
use batch::Kind;

pub use cosine::*;
pub use frequencies::{fftfreq, fftshift, ifftshift, next_fast_len, rfftfreq};
pub use options::{Norm, Options};
pub use symmetric::*;

const LAST_TWO: [isize; 2] = [-2, -1];

/// Builds the expression for the public function `name`.
#[track_caller]
fn build<T: Number, U: Number>(
    name: &str,
    kind: Kind,
    x: Expr<T>,
    axes: impl AxisList,
    options: Options,
) -> Expr<U> {
    Expr::build(name, || {
        let node = x.node?;
        let axes = axes.distinct_among(node.shape().len(), node.shape())?;
        let result = transform::transformed(node, kind, T::WithComplex::DTYPE, &axes, &options)?;
        Ok(graph::cast(result, U::DTYPE))
    })
}

/// The discrete Fourier transform along one axis of length `n`. Term `k` is the sum over `j` of
/// `x[j] * exp(-2πi j k / n)`.
///
/// The result has the shape of `x`. It is `Complex<f32>` for `f16`, `bf16`, `f32` and
/// `Complex<f32>`, and `Complex<f64>` for all other types. It does not wait for the device.
///
/// ```
/// use cupric::{self as cp, Complex, fft};
///
/// let spectrum = fft::fft(cp::asarray(&[3, 1])?, -1);
/// assert_eq!(spectrum.to_vec()?, [Complex::new(4.0, 0.0), Complex::new(2.0, 0.0)]);
/// assert_eq!(fft::ifft(spectrum, -1).real().to_vec()?, [3.0, 1.0]);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// The expression fails if the axis is out of range, or has length 0.
#[track_caller]
pub fn fft<T: Number>(x: impl IntoExpr<Element = T>, axis: impl Axis) -> Expr<T::WithComplex> {
    build("fft", Kind::Forward, x.into_expr(), axis, Options::new())
}

/// The inverse discrete Fourier transform along one axis of length `n`. Element `j` is the sum over
/// `k` of `x[k] * exp(2πi j k / n) / n`.
///
/// The result is complex, and has the shape of `x`. It does not wait for the device. See [`fft`]
/// for an example.
///
/// # Errors
/// The expression fails if the axis is out of range, or has length 0.
#[track_caller]
pub fn ifft<T: Number>(x: impl IntoExpr<Element = T>, axis: impl Axis) -> Expr<T::WithComplex> {
    build("ifft", Kind::Inverse, x.into_expr(), axis, Options::new())
}

/// The discrete Fourier transform of real numbers along one axis, as a half spectrum.
///
/// For an axis of length `n`, the result has the first `n / 2 + 1` terms of the [`fft`]. The other
/// terms are their conjugates. It does not wait for the device. See [the module](crate::fft) for an
/// example.
///
/// # Errors
/// The expression fails if the axis is out of range, or has length 0.
#[track_caller]
pub fn rfft<T: RealNumber>(x: impl IntoExpr<Element = T>, axis: impl Axis) -> Expr<T::WithComplex> {
    build("rfft", Kind::FromReal, x.into_expr(), axis, Options::new())
}

/// The inverse of [`rfft`]: the real signal that has a given half spectrum along one axis.
///
/// From `m` terms it gives `2 * (m - 1)` real numbers. For an odd length, use [`irfft_with`]. The
/// imaginary parts of the first and last terms are ignored.
///
/// It does not wait for the device. See [the module](crate::fft) for an example.
///
/// # Errors
/// The expression fails if the axis is out of range, or has fewer than two terms.
#[track_caller]
pub fn irfft<T: Number>(
    x: impl IntoExpr<Element = T>,
    axis: impl Axis,
) -> Expr<<T::Quotient as Number>::Real> {
    build("irfft", Kind::ToReal, x.into_expr(), axis, Options::new())
}

/// The two-dimensional discrete Fourier transform, over the last two axes.
///
/// The result is complex, and has the shape of `x`. It does not wait for the device. See [`fftn`]
/// for an example.
///
/// # Errors
/// The expression fails if `x` has fewer than two axes, or if one of the last two has length 0.
#[track_caller]
pub fn fft2<T: Number>(x: impl IntoExpr<Element = T>) -> Expr<T::WithComplex> {
    build("fft2", Kind::Forward, x.into_expr(), LAST_TWO, Options::new())
}

/// The inverse of [`fft2`], over the last two axes.
///
/// The result is complex, and has the shape of `x`. It does not wait for the device. See [`fftn`]
/// for an example.
///
/// # Errors
/// The expression fails if `x` has fewer than two axes, or if one of the last two has length 0.
#[track_caller]
pub fn ifft2<T: Number>(x: impl IntoExpr<Element = T>) -> Expr<T::WithComplex> {
    build("ifft2", Kind::Inverse, x.into_expr(), LAST_TWO, Options::new())
}

/// The two-dimensional discrete Fourier transform of real numbers, over the last two axes.
///
/// The result is complex, and its last axis has `n / 2 + 1` terms where that of `x` has `n`
/// elements. It does not wait for the device. See [`rfftn`] for an example.
///
/// # Errors
/// The expression fails if `x` has fewer than two axes, or if one of the last two has length 0.
#[track_caller]
pub fn rfft2<T: RealNumber>(x: impl IntoExpr<Element = T>) -> Expr<T::WithComplex> {
    build("rfft2", Kind::FromReal, x.into_expr(), LAST_TWO, Options::new())
}

/// The inverse of [`rfft2`], for a signal with an even number of columns.
///
/// The result is real, and its last axis has `2 * (m - 1)` elements where that of `x` has `m`
/// terms. It does not wait for the device. See [`rfftn`] for an example.
///
/// # Errors
/// The expression fails wherever that of `rfft2` does, and if `m` is 1.
#[track_caller]
pub fn irfft2<T: Number>(x: impl IntoExpr<Element = T>) -> Expr<<T::WithComplex as Number>::Real> {
    build("irfft2", Kind::ToReal, x.into_expr(), LAST_TWO, Options::new())
}

/// The n-dimensional discrete Fourier transform, which is an [`fft`] along each of `axes`.
///
/// The result is complex, and has the shape of `x`. It does not wait for the device.
///
/// ```
/// use cupric::{self as cp, fft};
///
/// let image = cp::asarray(&[[1.0f64, 2.0], [3.0, 4.0]])?;
/// let spectrum = fft::fftn(&image, ..).eval()?; // here the same as `fft2(&image)`
/// assert_eq!(spectrum.real().to_vec()?, [10.0, -2.0, -4.0, 0.0]);
/// assert_eq!(fft::ifft2(&spectrum).real().to_vec()?, [1.0, 2.0, 3.0, 4.0]);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// The expression fails if an axis is out of range, is repeated, or has length 0.
#[track_caller]
pub fn fftn<T: Number>(x: impl IntoExpr<Element = T>, axes: impl AxisList) -> Expr<T::WithComplex> {
    build("fftn", Kind::Forward, x.into_expr(), axes, Options::new())
}

/// The inverse of [`fftn`], which is an [`ifft`] along each of `axes`.
///
/// The result is complex, and has the shape of `x`. It does not wait for the device. See [`fftn`]
/// for an example.
///
/// # Errors
/// The expression fails if an axis is out of range, is repeated, or has length 0.
#[track_caller]
pub fn ifftn<T: Number>(
    x: impl IntoExpr<Element = T>,
    axes: impl AxisList,
) -> Expr<T::WithComplex> {
    build("ifftn", Kind::Inverse, x.into_expr(), axes, Options::new())
}

/// The n-dimensional discrete Fourier transform of real numbers: an [`rfft`] along the axis that is
/// listed last, and an [`fft`] along the others.
///
/// The result is complex. Along the axis that is listed last, it has `n / 2 + 1` terms for `n`
/// elements. It does not wait for the device.
///
/// ```
/// use cupric::{self as cp, fft};
///
/// let volume = cp::ones::<f32>([4, 6, 8]);
/// assert_eq!(fft::rfftn(&volume, ..).shape()?, [4, 6, 5]);
/// assert_eq!(fft::rfftn(&volume, [2, 0]).shape()?, [3, 6, 8]);
/// assert_eq!(fft::irfft2(fft::rfft2(&volume)).shape()?, [4, 6, 8]);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// The expression fails if no axis is listed, or if one is out of range, is repeated, or has length
/// 0.
#[track_caller]
pub fn rfftn<T: RealNumber>(
    x: impl IntoExpr<Element = T>,
    axes: impl AxisList,
) -> Expr<T::WithComplex> {
    build("rfftn", Kind::FromReal, x.into_expr(), axes, Options::new())
}

/// The inverse of [`rfftn`]: an [`ifft`] along all but the axis that is listed last, and then an
/// [`irfft`] along that one.
///
/// The result is real. Along the axis that is listed last, it has `2 * (m - 1)` elements for `m`
/// terms. It does not wait for the device. See [`rfftn`] for an example.
///
/// # Errors
/// The expression fails wherever that of `rfftn` does, and if `m` is 1.
#[track_caller]
pub fn irfftn<T: Number>(
    x: impl IntoExpr<Element = T>,
    axes: impl AxisList,
) -> Expr<<T::WithComplex as Number>::Real> {
    build("irfftn", Kind::ToReal, x.into_expr(), axes, Options::new())
}

/// The discrete Fourier transform, as [`fft`] or [`fftn`] gives it, with the lengths and the
/// scaling of some [`Options`]. A [`Norm`] alone will do as options.
///
/// It does not wait for the device. See [`Options`] for an example.
///
/// # Errors
/// The errors are those of `fftn`, for the lengths that the options give. The expression also fails
/// if they give lengths, but not one for each axis.
#[track_caller]
pub fn fft_with<T: Number>(
    x: impl IntoExpr<Element = T>,
    axes: impl AxisList,
    options: impl Into<Options>,
) -> Expr<T::WithComplex> {
    build("fft_with", Kind::Forward, x.into_expr(), axes, options.into())
}

/// The inverse discrete Fourier transform, as [`ifft`] or [`ifftn`] gives it, with the lengths and
/// the scaling of some [`Options`]. A [`Norm`] alone will do as options.
///
/// It does not wait for the device. See [`Options`] for an example.
///
/// # Errors
/// The errors are those of `ifftn`, for the lengths that the options give. The expression also
/// fails if they give lengths, but not one for each axis.
#[track_caller]
pub fn ifft_with<T: Number>(
    x: impl IntoExpr<Element = T>,
    axes: impl AxisList,
    options: impl Into<Options>,
) -> Expr<T::WithComplex> {
    build("ifft_with", Kind::Inverse, x.into_expr(), axes, options.into())
}

/// The discrete Fourier transform of real numbers, as [`rfft`] or [`rfftn`] gives it, with the
/// lengths and the scaling of some [`Options`]. A [`Norm`] alone will do as options.
///
/// It does not wait for the device. See [`Options`] for an example.
///
/// # Errors
/// The errors are those of `rfftn`, for the lengths that the options give. The expression also
/// fails if they give lengths, but not one for each axis.
#[track_caller]
pub fn rfft_with<T: RealNumber>(
    x: impl IntoExpr<Element = T>,
    axes: impl AxisList,
    options: impl Into<Options>,
) -> Expr<T::WithComplex> {
    build("rfft_with", Kind::FromReal, x.into_expr(), axes, options.into())
}

/// The real signal that has a given half spectrum, as [`irfft`] or [`irfftn`] gives it, with the
/// lengths and the scaling of some [`Options`]. A [`Norm`] alone will do as options.
///
/// The lengths are those of the result, and may be odd. It does not wait for the device.
///
/// ```
/// use cupric::{self as cp, fft};
///
/// let spectrum = fft::rfft(cp::asarray(&[1.0, 2.0, 3.0])?, 0);
/// let signal = fft::irfft_with(spectrum, 0, fft::Options::new().lengths(3));
/// assert_eq!(signal.round().to_vec()?, [1.0, 2.0, 3.0]);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// The errors are those of `irfftn`, for the lengths that the options give. The expression also
/// fails if they give lengths, but not one for each axis.
#[track_caller]
pub fn irfft_with<T: Number>(
    x: impl IntoExpr<Element = T>,
    axes: impl AxisList,
    options: impl Into<Options>,
) -> Expr<<T::WithComplex as Number>::Real> {
    build("irfft_with", Kind::ToReal, x.into_expr(), axes, options.into())
}
