//! Filters whose weights the user gives, or that are a few small integers.

use cupric::ext::{self, Boundary, CallSite};
use cupric::traits::Axis;
use cupric::{Complex, DType, Expr, IntoExpr, Number, Result};

use super::linear::{self, Combine, Pass};
use super::selection::MAX_BOX_IN_ONE_PASS;
use crate::ndimage::placement::Placement;
use crate::ndimage::{Options, PerAxis};
use crate::scipy_style::{fail, is_complex, is_whole, two_forms};

/// The window of an edge filter has 3 to this power elements, so one with more axes takes a pass for each.
const MAX_AXES_IN_ONE_PASS: usize = 3;

two_forms! {
    /// The sum over each window of its elements times `weights`, which has an axis for each of the image's.
    /// Complex weights are conjugated. An element under a weight of 0 is left out, even if it is NaN.
    ///
    /// Like every filter, it gives the image's shape and type, and nothing runs or waits yet.
    ///
    /// ```
    /// use cupric::{self as cp, ndimage};
    ///
    /// let (x, weights) = (cp::asarray(&[1.0, 2.0, 4.0])?, cp::asarray(&[1.0, 0.0, 10.0])?);
    /// assert_eq!(ndimage::correlate(&x, &weights).to_vec()?, [21.0, 41.0, 42.0]);
    /// assert_eq!(ndimage::convolve(&x, &weights).to_vec()?, [12.0, 14.0, 24.0]);
    /// assert_eq!(ndimage::convolve1d(&x, &weights, -1).to_vec()?, [12.0, 14.0, 24.0]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression holds a `Shape` error if the weights are empty or have another number of axes, and a
    /// `Type` error if only they are complex.
    fn correlate, correlate_with[T: Number, V: Number](
        x: impl IntoExpr<Element = T>, weights: impl IntoExpr<Element = V>
    ) -> Expr<T>;
    options(mode, cval, origin, axes) build |call, options| {
        weighted(call, x.into_expr(), weights.into_expr(), options, false, true)
    };

    /// As [`correlate`], but with the weights reversed along each axis, and not conjugated. Nothing waits.
    ///
    /// See [`correlate`] for an example.
    fn convolve, convolve_with[T: Number, V: Number](
        x: impl IntoExpr<Element = T>, weights: impl IntoExpr<Element = V>
    ) -> Expr<T>;
    options(mode, cval, origin, axes) build |call, options| {
        weighted(call, x.into_expr(), weights.into_expr(), options, true, true)
    };

    /// As [`correlate`], with a vector of weights along one axis. Every weight counts, even 0. Nothing waits.
    ///
    /// See [`correlate`] for an example.
    fn correlate1d, correlate1d_with[T: Number, V: Number](
        x: impl IntoExpr<Element = T>, weights: impl IntoExpr<Element = V>, axis: impl Axis
    ) -> Expr<T>;
    options(mode, cval, origin) build |call, options| {
        along(x, axis, options, |x, options| weighted(call, x, weights.into_expr(), options, false, false))
    };

    /// As [`convolve`], with a vector of weights along one axis. Every weight counts, even 0. Nothing waits.
    ///
    /// See [`correlate`] for an example.
    fn convolve1d, convolve1d_with[T: Number, V: Number](
        x: impl IntoExpr<Element = T>, weights: impl IntoExpr<Element = V>, axis: impl Axis
    ) -> Expr<T>;
    options(mode, cval, origin) build |call, options| {
        along(x, axis, options, |x, options| weighted(call, x, weights.into_expr(), options, true, false))
    };

    /// The mean of each window, whose length along each axis is `size`. Nothing waits.
    ///
    /// ```
    /// use cupric::{self as cp, ndimage};
    ///
    /// let x = cp::asarray(&[3.0, 0.0, 6.0])?;
    /// assert_eq!(ndimage::uniform_filter(&x, 3).to_vec()?, [2.0, 3.0, 4.0]);
    /// assert_eq!(ndimage::uniform_filter1d(&x, 2, 0).to_vec()?, [3.0, 1.5, 3.0]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression holds a `Value` error if a size is below 1, or there is not one for each axis.
    fn uniform_filter, uniform_filter_with[T: Number](
        x: impl IntoExpr<Element = T>, size: impl PerAxis<i64>
    ) -> Expr<T>;
    options(mode, cval, origin, axes) build |call, options| {
        uniform(call, x.into_expr(), size, options)
    };

    /// As [`uniform_filter`], along one axis. Nothing waits.
    ///
    /// See [`uniform_filter`] for an example.
    fn uniform_filter1d, uniform_filter1d_with[T: Number](
        x: impl IntoExpr<Element = T>, size: usize, axis: impl Axis
    ) -> Expr<T>;
    options(mode, cval, origin) build |call, options| {
        along(x, axis, options, |x, options| uniform(call, x, size, options))
    };

    /// The difference between each element's two neighbours along an axis, smoothed with the weights
    /// 1, 2, 1 along each other axis. Nothing waits.
    ///
    /// ```
    /// use cupric::{self as cp, ndimage};
    ///
    /// let x = cp::asarray(&[[0.0f32, 1.0, 3.0], [0.0, 1.0, 3.0]])?;
    /// let edges = ndimage::sobel(&x, 0).hypot(ndimage::sobel(&x, 1));
    /// assert_eq!(edges.explain()?.launches(), 1);
    /// assert_eq!(edges.to_vec()?, [4.0, 12.0, 8.0, 4.0, 12.0, 8.0]);
    /// assert_eq!(ndimage::prewitt(&x, 1).slice(cp::s![0]).to_vec()?, [3.0, 9.0, 6.0]);
    /// assert_eq!(ndimage::laplace(&x).slice(cp::s![0]).to_vec()?, [1.0, 1.0, -2.0]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression holds an `Index` error if the axis is out of range, or is not among `axes`.
    fn sobel, sobel_with[T: Number](x: impl IntoExpr<Element = T>, axis: impl Axis) -> Expr<T>;
    options(mode, cval, axes) build |call, options| edges(call, x.into_expr(), axis, 2, options);

    /// As [`sobel`], but smoothed with the weights 1, 1, 1. Nothing waits.
    ///
    /// See [`sobel`] for an example.
    fn prewitt, prewitt_with[T: Number](x: impl IntoExpr<Element = T>, axis: impl Axis) -> Expr<T>;
    options(mode, cval, axes) build |call, options| edges(call, x.into_expr(), axis, 1, options);

    /// The sum over the axes of the second differences, whose weights are 1, -2, 1. Nothing waits.
    ///
    /// See [`sobel`] for an example.
    fn laplace, laplace_with[T: Number](x: impl IntoExpr<Element = T>) -> Expr<T>;
    options(mode, cval, axes) build |call, options| {
        second_differences(call, x.into_expr(), options)
    };
}

/// Runs a filter with options that name only one axis.
pub(super) fn along<T: Number>(
    x: impl IntoExpr<Element = T>,
    axis: impl Axis,
    options: &Options,
    filter: impl FnOnce(Expr<T>, &Options) -> Result<Expr<T>>,
) -> Result<Expr<T>> {
    let x = x.into_expr();
    let options = options.along(ext::axis(axis, x.shape()?)?);
    filter(x, &options)
}

fn weighted<T: Number, V: Number>(
    call: CallSite<'static>,
    x: Expr<T>,
    weights: Expr<V>,
    options: &Options,
    is_reversed: bool,
    skips_zeros: bool,
) -> Result<Expr<T>> {
    let placement = Placement::new(x.shape()?, options)?.flipped_if(is_reversed);
    placement.check_overlay("weights", weights.shape()?)?;
    let window = placement.window(weights.shape()?)?;
    let mut weights = weights.permute(placement.image_order());
    if is_complex(V::DTYPE) && !is_reversed {
        weights = weights.cast::<Complex<f64>>().conj().cast();
    }
    linear::run(
        call,
        x,
        &[vec![Pass::Weighted { window, weights, is_reversed, skips_zeros }]],
        Combine::Sum,
    )
}

fn uniform<T: Number>(
    call: CallSite<'static>,
    x: Expr<T>,
    size: impl PerAxis<i64>,
    options: &Options,
) -> Result<Expr<T>> {
    let placement = Placement::new(x.shape()?, options)?;
    let lens = size.values().counts("size", placement.axes.len(), 1)?;
    let (whole, count) =
        (placement.window(&lens)?, lens.iter().copied().fold(1, usize::saturating_mul));
    let passes: Result<Vec<Pass<f64>>> = match count {
        2..=MAX_BOX_IN_ONE_PASS if !is_whole(T::DTYPE) => Ok(vec![Pass::Mean(whole, count)]),
        _ => (lens.into_iter().enumerate().filter(|&(_, len)| len > 1))
            .map(|(k, len)| Ok(Pass::Mean(placement.line(k, len)?, len)))
            .collect(),
    };
    linear::run(call, x, &[passes?], Combine::Average)
}

/// `middle` is the middle one of the three weights that smooth.
fn edges<T: Number>(
    call: CallSite<'static>,
    x: Expr<T>,
    axis: impl Axis,
    middle: i32,
    options: &Options,
) -> Result<Expr<T>> {
    let placement = Placement::new(x.shape()?, options)?;
    let (axis, axes) = (ext::axis(axis, x.shape()?)?, &placement.axes);
    let Some(own) = axes.iter().position(|&other| other == axis) else {
        fail!(Index, "axis {axis} is not among the axes {axes:?}");
    };
    // Each pass meets `cval` anew, so one pass would give other values at a constant boundary.
    let meets_cval =
        placement.boundaries.contains(&Boundary::Constant) && placement.cval != Complex::ZERO;
    let passes: Result<Vec<Pass<f64>>> =
        if axes.len() <= MAX_AXES_IN_ONE_PASS && !meets_cval && T::DTYPE != DType::Bool {
            let pitch = 3usize.pow(axes.iter().filter(|&&other| other > axis).count() as u32);
            let window = placement.window(&vec![3; axes.len()])?;
            Ok(vec![Pass::Fixed(window, format!("edge<{pitch}, {middle}>"))])
        } else {
            let smoothing =
                (0..axes.len()).filter(|&k| k != own).map(|k| (k, format!("symmetric<{middle}>")));
            let all = [(own, "edge<1, 1>".into())].into_iter().chain(smoothing);
            all.map(|(k, name)| Ok(Pass::Fixed(placement.line(k, 3)?, name))).collect()
        };
    linear::run(call, x, &[passes?], Combine::Sum)
}

fn second_differences<T: Number>(
    call: CallSite<'static>,
    x: Expr<T>,
    options: &Options,
) -> Result<Expr<T>> {
    let placement = Placement::new(x.shape()?, options)?;
    let chain = |k| Ok(vec![Pass::<f64>::Fixed(placement.line(k, 3)?, "symmetric<-2>".into())]);
    let chains: Result<Vec<_>> = (0..placement.axes.len()).map(chain).collect();
    linear::run(call, x, &chains?, Combine::Sum)
}
