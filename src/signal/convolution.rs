//! Convolution and correlation along any number of axes.

use cupric::ext::{self, Boundary, CallSite, WindowFunction};
use cupric::traits::Promote;
use cupric::{Complex, ConvolveMode, Expr, FloatOrComplex, IntoExpr, Number, Result, fft, s};

use super::{Method, Options};
use crate::scipy_style::{fail, in_working_type, is_complex, is_whole, tuple, two_forms};

/// [`Method::Auto`] sums directly if the smaller array has up to this many elements.
const MAX_DIRECT_TERMS: usize = 400;

two_forms! {
    /// The convolution of two arrays with the same number of axes, which count as 0 past their ends. It has
    /// the type that they promote to. Nothing waits.
    ///
    /// ```
    /// use cupric::{self as cp, ConvolveMode, signal};
    ///
    /// let (x, y) = (cp::asarray(&[[1, 2, 3], [0, 1, 0]])?, cp::asarray(&[[1, 10]])?);
    /// assert_eq!(signal::convolve(&x, &y).to_vec()?, [1, 12, 23, 30, 0, 1, 10, 0]);
    /// assert_eq!(signal::correlate_with(&x, &y, ConvolveMode::Valid).to_vec()?, [21, 32, 10, 1]);
    /// assert_eq!(signal::fftconvolve_with(&x, &y, ConvolveMode::Valid).round().to_vec()?, [12.0, 23.0, 1.0, 10.0]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression holds a `Shape` error if an array is empty, they have different numbers of axes, or in
    /// the mode `Valid` neither lies within the other.
    fn convolve, convolve_with[T: Promote<U, Out: Number> + Number, U: Number](
        x: impl IntoExpr<Element = T>, y: impl IntoExpr<Element = U>
    ) -> Expr<<T as Promote<U>>::Out>;
    options(mode, method) build |call, options| {
        convolution(call, x.into_expr().cast(), y.into_expr().cast(), options)
    };

    /// The convolution of `x` with `y` reversed and conjugated. Nothing waits.
    ///
    /// See [`convolve`] for an example.
    fn correlate, correlate_with[T: Promote<U, Out: Number> + Number, U: Number](
        x: impl IntoExpr<Element = T>, y: impl IntoExpr<Element = U>
    ) -> Expr<<T as Promote<U>>::Out>;
    options(mode, method) build |call, options| {
        let y = y.into_expr().flip(..);
        let y = if is_complex(U::DTYPE) { y.cast::<Complex<f64>>().conj().cast() } else { y.cast() };
        convolution(call, x.into_expr().cast(), y, options)
    };

    /// As [`convolve`], by Fourier transforms, so that integers give `f64`. Nothing waits.
    ///
    /// See [`convolve`] for an example.
    fn fftconvolve, fftconvolve_with[T: Promote<U, Out: Number> + Number, U: Number](
        x: impl IntoExpr<Element = T>, y: impl IntoExpr<Element = U>
    ) -> Expr<<<T as Promote<U>>::Out as Number>::Quotient>;
    options(mode, axes) build |_, options| {
        by_transforms(x.into_expr().cast(), y.into_expr().cast(), options)
    };
}

/// The part of a full convolution that is wanted.
pub(super) struct Part {
    pub starts: Vec<usize>,
    pub shape: Vec<usize>,
}

impl Part {
    fn new(x: &[usize], y: &[usize], axes: &[usize], options: &Options) -> Result<Self> {
        let shapes = || format!("the arrays have shapes {} and {}", tuple(x), tuple(y));
        if x.len() != y.len() {
            fail!(Shape, "{}, and need the same number of axes", shapes());
        }
        if x.contains(&0) || y.contains(&0) {
            fail!(Shape, "{}, and neither may be empty", shapes());
        }
        let mode = options.mode.unwrap_or(ConvolveMode::Full);
        let long = || axes.iter().filter(|&&axis| x[axis] > 1 && y[axis] > 1);
        if mode == ConvolveMode::Valid
            && long().any(|&k| x[k] < y[k])
            && long().any(|&k| x[k] > y[k])
        {
            fail!(Shape, "{}, and in the mode Valid one must lie within the other", shapes());
        }
        let mut part = Self { starts: Vec::new(), shape: Vec::new() };
        for (axis, (&n, &m)) in x.iter().zip(y).enumerate() {
            let (start, len) = match mode {
                _ if !axes.contains(&axis) && n != m && n.min(m) != 1 => {
                    fail!(Shape, "{}, which do not broadcast along axis {axis}", shapes())
                }
                _ if !axes.contains(&axis) => (0, n.max(m)),
                ConvolveMode::Same => ((m - 1) / 2, n),
                ConvolveMode::Valid => (n.min(m) - 1, n.abs_diff(m) + 1),
                _ => (0, n + m - 1),
            };
            part.starts.push(start);
            part.shape.push(len);
        }
        Ok(part)
    }
}

fn convolution<T: Number>(
    call: CallSite<'static>,
    x: Expr<T>,
    y: Expr<T>,
    options: &Options,
) -> Result<Expr<T>> {
    let (x_shape, y_shape) = (x.shape()?, y.shape()?);
    let part = Part::new(x_shape, y_shape, &Vec::from_iter(0..x_shape.len()), options)?;
    let [x_len, y_len]: [usize; 2] = [x_shape.iter().product(), y_shape.iter().product()];
    let is_direct = match options.method.unwrap_or(Method::Auto) {
        Method::Auto => is_whole(T::DTYPE) || x_len.min(y_len) <= MAX_DIRECT_TERMS,
        method => method == Method::Direct,
    };
    let (large, small) = if x_len < y_len { (&y, &x) } else { (&x, &y) };
    match (is_direct, is_whole(T::DTYPE)) {
        (true, true) => directly(call, large.clone(), small.clone(), &part),
        (true, false) => {
            in_working_type!(T::DTYPE, W => Ok(directly::<W>(call, large.clone().cast(), small.clone().cast(), &part)?.cast()))
        }
        (false, true) => {
            Ok(by_transforms::<f64>(x.cast(), y.cast(), options)?.round().cast::<i64>().cast())
        }
        (false, false) => by_transforms(x, y, options),
    }
}

pub(super) fn directly<T: Number>(
    call: CallSite<'static>,
    x: Expr<T>,
    weights: Expr<T>,
    part: &Part,
) -> Result<Expr<T>> {
    static SOURCE: &str = include_str!("../../kernels/signal/convolve.cuh");
    // SAFETY: the function reads its windows and a weight for each place, and writes its results.
    let function = unsafe { WindowFunction::new(SOURCE, "convolve")? };
    let lens = weights.shape()?;
    let starts =
        part.starts.iter().zip(lens).map(|(&start, &len)| start as isize + 1 - len as isize);
    let window = ext::Window::new(lens)
        .starts(&Vec::from_iter(starts))
        .boundaries(&vec![Boundary::Constant; lens.len()])
        .result_shape(&part.shape);
    call.filter(function, &window, (x, weights))
}

/// `T` is a float or a complex type.
fn by_transforms<T: Number>(x: Expr<T>, y: Expr<T>, options: &Options) -> Result<Expr<T>> {
    let (x_shape, y_shape) = (x.shape()?.to_vec(), y.shape()?.to_vec());
    let mut axes = match &options.axes {
        Some(axes) => ext::axes(&axes[..], &x_shape)?,
        None => (0..x_shape.len()).collect(),
    };
    let part = Part::new(&x_shape, &y_shape, &axes, options)?;
    // Along an axis of length 1, a convolution is a product.
    axes.retain(|&axis| x_shape[axis] > 1 && y_shape[axis] > 1);
    axes.sort_unstable();
    // A transform wraps the sums around. It need only be so long that none lands on the part that is wanted.
    let length = |&axis: &usize| {
        let unwrapped = x_shape[axis] + y_shape[axis] - 1 - part.starts[axis];
        fft::next_fast_len(unwrapped.max(part.starts[axis] + part.shape[axis]))
    };
    let lengths: Vec<_> = axes.iter().map(length).collect();
    let mut full: Expr<T> =
        in_working_type!(T::DTYPE, W => circular::<W>(x.cast(), y.cast(), &axes, &lengths).cast());
    for (axis, (&start, &len)) in part.starts.iter().zip(&part.shape).enumerate() {
        full = full.slice_axis(s![start..start + len], axis);
    }
    Ok(full)
}

fn circular<W: FloatOrComplex>(
    x: Expr<W>,
    y: Expr<W>,
    axes: &[usize],
    lengths: &[usize],
) -> Expr<W> {
    let padded = || fft::Options::new().lengths(lengths);
    if axes.is_empty() {
        x * y
    } else if is_complex(W::DTYPE) {
        fft::ifft_with(
            fft::fft_with(x, axes, padded()) * fft::fft_with(y, axes, padded()),
            axes,
            padded(),
        )
        .cast()
    } else {
        let [x, y] = [x, y].map(|each| fft::rfft_with(each.cast::<W::Real>(), axes, padded()));
        fft::irfft_with(x * y, axes, padded()).cast()
    }
}
