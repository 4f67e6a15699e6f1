//! Filters that multiply a spectrum by the transform of a kernel.

use std::f64::consts::{PI, TAU};

use cupric::{self as cp, Complex, Expr, IntoExpr, Number, Result, ext};

use crate::ndimage::arguments::Values;
use crate::ndimage::{Options, PerAxis};
use crate::scipy_style::{fail, in_working_type, shape_along, two_forms};

two_forms! {
    /// Multiplies a spectrum by that of a Gaussian, whose standard deviation is `sigma` samples. Nothing waits.
    ///
    /// ```
    /// use cupric::{self as cp, ndimage};
    ///
    /// let impulse = cp::ones::<f64>([4]); // its spectrum
    /// assert_eq!(ndimage::fourier_gaussian(&impulse, 0.5).round_to(2).to_vec()?, [1.0, 0.73, 0.29, 0.73]);
    /// assert_eq!(ndimage::fourier_uniform(&impulse, 2.0).round_to(2).to_vec()?, [1.0, 0.64, 0.0, 0.64]);
    /// assert_eq!(ndimage::fourier_shift(&impulse, 1.0).imag().round().to_vec()?, [0.0, -1.0, 0.0, 1.0]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression holds a `Value` error unless there is one finite value for each axis.
    fn fourier_gaussian, fourier_gaussian_with[T: Number](
        spectrum: impl IntoExpr<Element = T>, sigma: impl PerAxis<f64>
    ) -> Expr<T::Quotient>;
    options(real_fft, axes) build |_, options| {
        let spectrum = spectrum.into_expr();
        let cycles = cycles(spectrum.shape()?, "sigma", sigma.values(), options)?;
        Ok(scaled(spectrum, cycles.into_iter().map(|along| (along.square() * (-2.0 * PI * PI)).exp())))
    };

    /// Multiplies a spectrum by that of a box, whose sides are `size` samples. Nothing waits.
    ///
    /// See [`fourier_gaussian`] for an example.
    fn fourier_uniform, fourier_uniform_with[T: Number](
        spectrum: impl IntoExpr<Element = T>, size: impl PerAxis<f64>
    ) -> Expr<T::Quotient>;
    options(real_fft, axes) build |_, options| {
        let spectrum = spectrum.into_expr();
        let cycles = cycles(spectrum.shape()?, "size", size.values(), options)?;
        Ok(scaled(spectrum, cycles.into_iter().map(Expr::sinc)))
    };

    /// Multiplies a spectrum of up to three axes by that of an ellipsoid, whose diameters are `size`
    /// samples. Nothing waits.
    ///
    /// See [`fourier_gaussian`] for an example.
    fn fourier_ellipsoid, fourier_ellipsoid_with[T: Number](
        spectrum: impl IntoExpr<Element = T>, size: impl PerAxis<f64>
    ) -> Expr<T::Quotient>;
    options(real_fft, axes) build |_, options| {
        let spectrum = spectrum.into_expr();
        let factor = ellipsoid(cycles(spectrum.shape()?, "size", size.values(), options)?)?;
        Ok(scaled(spectrum, [factor].into_iter()))
    };

    /// Turns the phases of a spectrum so that its image moves by `shift` samples. Nothing waits.
    ///
    /// See [`fourier_gaussian`] for an example.
    fn fourier_shift, fourier_shift_with[T: Number](
        spectrum: impl IntoExpr<Element = T>, shift: impl PerAxis<f64>
    ) -> Expr<T::WithComplex>;
    options(real_fft, axes) build |_, options| {
        let spectrum = spectrum.into_expr();
        let cycles = cycles(spectrum.shape()?, "shift", shift.values(), options)?;
        let turns = cycles.into_iter().map(|along| (along.cast::<Complex<f64>>() * Complex::new(0.0, -TAU)).exp());
        Ok(scaled(spectrum.cast::<T::WithComplex>(), turns).cast())
    };
}

/// For each filtered axis, how many cycles each frequency makes within that axis's length.
fn cycles(
    shape: &[usize],
    name: &str,
    lengths: Values<f64>,
    options: &Options,
) -> Result<Vec<Expr<f64>>> {
    let axes = options.axes_of(shape)?;
    let real = match options.real_fft {
        Some((0, _)) => fail!(Value, "`real_fft` needs at least 1 sample, and has 0"),
        Some((n, axis)) => Some((n, ext::axis(axis, shape)?)),
        None => None,
    };
    let along = |(&axis, length): (&usize, f64)| {
        let (len, index) = (shape[axis], cp::iota(shape[axis]));
        let (samples, frequency) = match real {
            Some((n, own)) if own == axis => (n, index),
            _ => (
                len,
                cp::where_(index.clone().lt(len.div_ceil(2) as i64), &index, &index - len as i64),
            ),
        };
        (frequency.cast::<f64>() * (length / samples as f64)).reshape(shape_along(
            shape.len(),
            axis,
            len,
        ))
    };
    Ok(axes.iter().zip(lengths.finite(name, axes.len())?).map(along).collect())
}

fn ellipsoid(cycles: Vec<Expr<f64>>) -> Result<Expr<f64>> {
    let rank = cycles.len();
    let squares = cycles.into_iter().map(Expr::square).reduce(|sum, square| sum + square);
    let angle = squares.unwrap_or_else(|| cp::zeros([])).sqrt() * PI;
    let factor = match rank {
        0 | 1 => angle.clone().sin() / &angle,
        2 => angle.clone().j1() * 2.0 / &angle,
        3 => (angle.clone().sin() - &angle * angle.clone().cos()) * 3.0 / angle.clone().pow(3),
        _ => fail!(Shape, "an ellipsoid can have up to 3 axes, and the spectrum has {rank}"),
    };
    Ok(cp::where_(angle.gt(0.0), factor, 1.0))
}

fn scaled<T: Number, F: Number>(
    spectrum: Expr<T>,
    factors: impl Iterator<Item = Expr<F>>,
) -> Expr<T::Quotient> {
    in_working_type!(T::DTYPE, W => {
        let product = factors.map(Expr::cast::<W>).fold(cp::ones::<W>([]), |product, factor| product * factor);
        (spectrum.cast::<W>() * product).cast()
    })
}
