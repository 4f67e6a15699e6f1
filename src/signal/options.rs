//! SciPy's optional arguments.

use cupric::{Complex, ConvolveMode, DType, Expr, IntoExpr, Number, Result, ext};

use super::Window;
use crate::scipy_style::{Given, setters};

/// How [`convolve`](super::convolve) and [`correlate`](super::correlate) compute their sums.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Method {
    /// `Fft` if both arrays have over 400 floats or complex numbers, and otherwise `Direct`.
    Auto,
    /// Each sum by itself, so that integers are exact and a NaN stays local.
    Direct,
    /// By Fourier transforms, whose error is relative to the largest result.
    Fft,
}

/// What is taken out of each segment before its transform.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Detrend {
    /// Nothing.
    None,
    /// Its mean.
    Constant,
    /// The straight line that fits it best.
    Linear,
}

/// The units of a spectrum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scaling {
    /// Power for each unit of frequency, or its root: SciPy's `density` or `psd`.
    Density,
    /// The power, or the amplitude, of a pure tone.
    Spectrum,
}

/// How [`interpn`](super::interpn) finds a value between the points of a grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Interpolation {
    /// Linearly along each axis.
    Linear,
    /// From the nearest point, or the lower of two that are as near.
    Nearest,
}

/// What [`interpn`](super::interpn) does outside its grid: SciPy's `bounds_error` and `fill_value`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Outside {
    /// It fails.
    Error,
    /// It gives this value.
    Fill(f64),
    /// It goes on as in the nearest cell.
    Extrapolate,
}

/// SciPy's optional arguments, for the `_with` functions. Each function's page lists those that it takes,
/// and any other is an error. A [`ConvolveMode`] alone also serves.
///
/// ```
/// use cupric::signal::{self, Options, Window};
///
/// let x = cupric::ones::<f32>([3, 100]);
/// let (frequencies, power) = signal::welch_with(x, Options::new().fs(8.0).nperseg(4).window(Window::Boxcar));
/// assert_eq!((frequencies.to_vec()?, power.shape()?), (vec![0.0, 2.0, 4.0], &[3, 3][..]));
/// # Ok::<(), cupric::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    pub(super) given: Given,
    pub(super) axis: Option<isize>,
    pub(super) axes: Option<Vec<isize>>,
    pub(super) mode: Option<ConvolveMode>,
    pub(super) method: Option<Method>,
    pub(super) zi: Option<(Expr<Complex<f64>>, DType)>,
    pub(super) padlen: Option<usize>,
    pub(super) window: Option<Window>,
    pub(super) fs: Option<f64>,
    pub(super) nperseg: Option<usize>,
    pub(super) noverlap: Option<usize>,
    pub(super) nfft: Option<usize>,
    pub(super) detrend: Option<Detrend>,
    pub(super) return_onesided: Option<bool>,
    pub(super) scaling: Option<Scaling>,
    pub(super) boundary: Option<bool>,
    pub(super) padded: Option<bool>,
    pub(super) interpolation: Option<Interpolation>,
    pub(super) outside: Option<Outside>,
}

impl Options {
    /// SciPy's defaults. See [`Options`] for an example.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// The axis along which the signals lie. It is the last by default, but the first for `resample_poly`.
        axis[](axis: isize) => axis;
        /// The axes to convolve along, which are all by default. The arrays broadcast along the others.
        axes[](axes: impl AsRef<[isize]>) => axes.as_ref().into();
        /// Which part of a convolution to give, which is all of it by default. `Same` has the first array's
        /// shape.
        mode[](mode: ConvolveMode) => mode;
        /// How to compute a convolution.
        method[](method: Method) => method;
        /// A filter's state before the first sample, which is 0 by default. It may be complex only if the
        /// signal is.
        zi[T: Number](state: impl IntoExpr<Element = T>) => (state.into_expr().cast(), T::DTYPE);
        /// How many samples `sosfiltfilt` adds at each end, by turning the signal about its end.
        padlen[](samples: usize) => samples;
        /// The window of each segment, which is Hann's by default, or of a resampling filter, which is Kaiser's
        /// with a beta of 5.
        window[](window: Window) => window;
        /// The sampling frequency, which is 1 by default.
        fs[](frequency: f64) => frequency;
        /// The length of a segment, which is 256 by default, and never more than the signal's.
        nperseg[](samples: usize) => samples;
        /// How many samples neighbouring segments share, which is half by default.
        noverlap[](samples: usize) => samples;
        /// The length of a transform, to which zeros are added. For `hilbert` it is SciPy's `N`.
        nfft[](samples: usize) => samples;
        /// What to take out of each segment, which by default is its mean for `welch`, and nothing for `stft`.
        detrend[](detrend: Detrend) => detrend;
        /// Whether a real signal's negative frequencies are left out, as they are by default.
        return_onesided[](onesided: bool) => onesided;
        /// The units of a spectrum, which by default are `Density` for `welch`, and `Spectrum` for `stft`.
        scaling[](scaling: Scaling) => scaling;
        /// Whether `stft` adds half a segment of zeros at each end, as it does by default.
        boundary[](adds_zeros: bool) => adds_zeros;
        /// Whether `stft` adds zeros to fill its last segment, as it does by default.
        padded[](adds_zeros: bool) => adds_zeros;
        /// How `interpn` finds a value, which is linearly by default: SciPy's `method`.
        interpolation[](interpolation: Interpolation) => interpolation;
        /// What `interpn` does outside its grid, which by default is to fail.
        outside[](outside: Outside) => outside;
    }

    /// The axis of an array that the signals lie along.
    pub(super) fn axis_of(&self, shape: &[usize]) -> Result<usize> {
        ext::axis(self.axis.unwrap_or(-1), shape)
    }
}

impl From<ConvolveMode> for Options {
    fn from(mode: ConvolveMode) -> Self {
        Self::new().mode(mode)
    }
}
