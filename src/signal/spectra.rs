//! Spectra of a signal's segments, and the analytic signal.

use cupric::{
    self as cp, Complex, Expr, FloatOrComplex, IntoExpr, Keep, Number, Pad, RealNumber, Result,
    fft, s,
};

use super::{Detrend, Options, Scaling, Window};
use crate::scipy_style::{fail, in_working_type, is_complex, shape_along, tuple, two_forms};

two_forms! {
    /// The short-time Fourier transform of the signals along the last axis. It gives the frequencies, the
    /// times, and the transforms, which have the frequencies in place of the signals' axis, and the times
    /// as a new last axis. Nothing waits.
    ///
    /// ```
    /// use cupric::signal::{self, Options};
    ///
    /// let (frequencies, times, z) = signal::stft_with(cupric::ones::<f32>([8]), Options::new().nperseg(4));
    /// assert_eq!((frequencies.to_vec()?, times.to_vec()?), (vec![0.0, 0.25, 0.5], vec![0.0, 2.0, 4.0, 6.0, 8.0]));
    /// assert_eq!(z.slice(cupric::s![0]).abs().to_vec()?, [0.75, 1.0, 1.0, 1.0, 0.25]);
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expressions hold a `Shape` error if the signals have no samples, and a `Value` error unless
    /// `noverlap < nperseg <= nfft` and `fs` is positive.
    fn stft, stft_with[T: Number](
        x: impl IntoExpr<Element = T>
    ) -> (Expr<f64>, Expr<f64>, Expr<T::WithComplex>);
    options(fs, window, nperseg, noverlap, nfft, detrend, return_onesided, boundary, padded, scaling, axis) build |_, options| {
        in_working_type!(T::DTYPE, W => short_time::<W>(x.into_expr().cast(), options).map(|(f, t, z)| (f, t, z.cast())))
    };

    /// The power spectrum by Welch's method, which is the mean over overlapping segments. It gives the
    /// frequencies, and the powers, which have those in place of the signals' axis. Nothing waits.
    ///
    /// See [`Options`] for an example.
    ///
    /// # Errors
    /// As for [`stft`].
    fn welch, welch_with[T: Number](
        x: impl IntoExpr<Element = T>
    ) -> (Expr<f64>, Expr<<T::WithComplex as Number>::Real>);
    options(fs, window, nperseg, noverlap, nfft, detrend, return_onesided, scaling, axis) build |_, options| {
        in_working_type!(T::DTYPE, W => mean_power::<W>(x.into_expr().cast(), options).map(|(f, power)| (f, power.cast())))
    };

    /// The analytic signal of each signal along the last axis. Its real part is the signal, and its imaginary
    /// part the Hilbert transform, so its magnitude is the envelope. Nothing waits.
    ///
    /// ```
    /// let cosine = cupric::asarray(&[1.0, 0.0, -1.0, 0.0])?;
    /// assert_eq!(cupric::signal::hilbert(&cosine).imag().round().to_vec()?, [0.0, 1.0, 0.0, -1.0]);
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression holds an error if the signals have no samples.
    fn hilbert, hilbert_with[T: RealNumber](x: impl IntoExpr<Element = T>) -> Expr<T::WithComplex>;
    options(nfft, axis) build |_, options| {
        in_working_type!(T::DTYPE, W => Ok(analytic::<W>(x.into_expr().cast(), options)?.cast()))
    };
}

/// How signals are cut into segments, and those transformed.
struct Segments {
    axis: usize,
    fs: f64,
    len: usize,
    step: usize,
    nfft: usize,
    is_onesided: bool,
}

impl Segments {
    fn new(shape: &[usize], is_complex: bool, options: &Options) -> Result<Self> {
        let axis = options.axis_of(shape)?;
        if shape[axis] == 0 {
            fail!(Shape, "the signals of shape {} have no samples along axis {axis}", tuple(shape));
        }
        let len = options.nperseg.unwrap_or(256).min(shape[axis]);
        let (overlap, nfft, fs) = (
            options.noverlap.unwrap_or(len / 2),
            options.nfft.unwrap_or(len),
            options.fs.unwrap_or(1.0),
        );
        if len == 0 {
            fail!(Value, "`nperseg` must be at least 1");
        }
        let limit = if len == shape[axis] { "the signals' length" } else { "`nperseg`" };
        if overlap >= len {
            fail!(Value, "`noverlap` is {overlap}, and must be less than {limit}, which is {len}");
        }
        if nfft < len {
            fail!(Value, "`nfft` is {nfft}, and must be at least {limit}, which is {len}");
        }
        if !(fs > 0.0 && fs.is_finite()) {
            fail!(Value, "`fs` must be positive and finite, and is {fs}");
        }
        let is_onesided = options.return_onesided.unwrap_or(true) && !is_complex;
        Ok(Self { axis, fs, len, step: len - overlap, nfft, is_onesided })
    }

    fn frequencies(&self) -> Expr<f64> {
        if self.is_onesided {
            fft::rfftfreq(self.nfft, 1.0 / self.fs)
        } else {
            fft::fftfreq(self.nfft, 1.0 / self.fs)
        }
    }

    /// The transforms of signals that lie along the last axis, with shape (.., segments, frequencies).
    fn transforms<W: FloatOrComplex>(
        &self,
        x: Expr<W>,
        detrend: Detrend,
        scaling: Scaling,
        options: &Options,
    ) -> Result<Expr<Complex<W::Real>>> {
        let window = options.window.unwrap_or(Window::Hann).periodic(self.len)?;
        let window = match options.scaling.unwrap_or(scaling) {
            Scaling::Spectrum => &window / window.clone().sum(..).abs(),
            Scaling::Density => &window / (window.clone().square().sum(..) * self.fs).sqrt(),
        };
        let mut segments = x.sliding_window_view(self.len, -1).slice_axis(s![..;self.step], -2);
        let detrend = options.detrend.unwrap_or(detrend);
        if detrend != Detrend::None {
            segments = &segments - segments.clone().mean(Keep(-1));
        }
        if detrend == Detrend::Linear && self.len > 1 {
            let ramp = cp::iota(self.len).cast::<f64>() - (self.len - 1) as f64 / 2.0;
            let unit = (&ramp / ramp.clone().square().sum(..).sqrt()).cast::<W::Real>();
            segments = &segments - (&segments * &unit).sum(Keep(-1)) * unit;
        }
        let (tapered, padded) =
            (segments * window.cast::<W::Real>(), fft::Options::new().lengths(self.nfft));
        Ok(match self.is_onesided {
            true => fft::rfft_with(tapered.cast::<W::Real>(), -1, padded),
            false => fft::fft_with(tapered, -1, padded),
        })
    }
}

type ShortTime<R> = (Expr<f64>, Expr<f64>, Expr<Complex<R>>);

fn short_time<W: FloatOrComplex>(x: Expr<W>, options: &Options) -> Result<ShortTime<W::Real>> {
    let segments = Segments::new(x.shape()?, is_complex(W::DTYPE), options)?;
    let Segments { axis, fs, len, step, .. } = segments;
    let (samples, rank) = (x.shape()?[axis], x.shape()?.len());
    let has_boundary = options.boundary.unwrap_or(true);
    let before = if has_boundary { len / 2 } else { 0 };
    let mut span = samples + 2 * before - len;
    if options.padded.unwrap_or(true) {
        span = span.next_multiple_of(step);
    }
    let mut widths = vec![(0, 0); rank];
    widths[rank - 1] = (before, span + len - samples - before);
    let x = x.moveaxis(axis, -1).pad(widths, Pad::Constant(W::zero()));
    let transforms = segments.transforms(x, Detrend::None, Scaling::Spectrum, options)?;
    let first = if has_boundary { 0.0 } else { len as f64 / 2.0 };
    let times = (cp::iota(span / step + 1).cast::<f64>() * step as f64 + first) / fs;
    Ok((segments.frequencies(), times, transforms.moveaxis(-1, axis)))
}

fn mean_power<W: FloatOrComplex>(
    x: Expr<W>,
    options: &Options,
) -> Result<(Expr<f64>, Expr<W::Real>)> {
    let segments = Segments::new(x.shape()?, is_complex(W::DTYPE), options)?;
    let z = segments.transforms(
        x.moveaxis(segments.axis, -1),
        Detrend::Constant,
        Scaling::Density,
        options,
    )?;
    let mut power = (z.clone().real().square() + z.imag().square()).mean(-2);
    if segments.is_onesided {
        power = power * one_sided_gains(segments.nfft, segments.nfft / 2 + 1).cast::<W::Real>();
    }
    Ok((segments.frequencies(), power.moveaxis(-1, segments.axis)))
}

/// What the first `count` frequencies of `len` are multiplied by, if the negative ones are folded onto the
/// others.
fn one_sided_gains(len: usize, count: usize) -> Expr<i64> {
    let k = cp::iota(count);
    (len as i64 - &k * 2).sign() + k.sign()
}

fn analytic<W: FloatOrComplex>(x: Expr<W>, options: &Options) -> Result<Expr<Complex<W::Real>>> {
    let (axis, rank) = (options.axis_of(x.shape()?)?, x.shape()?.len());
    let len = options.nfft.unwrap_or(x.shape()?[axis]);
    if len == 0 {
        fail!(
            Shape,
            "the transform along axis {axis} of shape {} has no points",
            tuple(x.shape()?)
        );
    }
    let padded = || fft::Options::new().lengths(len);
    let gains = one_sided_gains(len, len / 2 + 1).reshape(shape_along(rank, axis, len / 2 + 1));
    let positive = fft::rfft_with(x.cast::<W::Real>(), axis, padded()) * gains.cast::<W::Real>();
    Ok(fft::ifft_with(positive, axis, padded()))
}
