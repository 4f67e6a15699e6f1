//! The prefilter, which finds the coefficients of the spline that passes through an image's samples.
//!
//! SciPy runs a recursion along each line. Its impulse response dies away within a few dozen samples, so
//! here it is an ordinary filter, cut off where the weights fall below the type's precision.

use cupric::ext::{self, Boundary, CallSite};
use cupric::traits::Axis;
use cupric::{self as cp, DType, Expr, IntoExpr, Number, Result};

use crate::ndimage::arguments::Values;
use crate::ndimage::filters::linear::{self, Combine, Pass};
use crate::ndimage::placement::Placement;
use crate::ndimage::{Mode, Options};
use crate::scipy_style::{fail, two_forms};

const MAX_ORDER: i64 = 5;

two_forms! {
    /// The coefficients of the spline through an image. Interpolating them with `prefilter` off gives what
    /// interpolating the image does, so an image that is resampled often need be filtered only once. The
    /// default mode is `Mirror`. Nothing waits.
    ///
    /// ```
    /// use cupric::ndimage::{self, Options};
    /// use cupric::{self as cp};
    ///
    /// let coefficients = ndimage::spline_filter(cp::asarray(&[0.0, 6.0, 0.0])?).eval()?;
    /// assert_eq!(coefficients.round().to_vec()?, [-6.0, 12.0, -6.0]);
    /// let moved = ndimage::shift_with(&coefficients, -1.0, Options::new().prefilter(false));
    /// assert_eq!(moved.round().to_vec()?, [6.0, 0.0, 0.0]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression holds a `Value` error if the order is not from 0 to 5.
    fn spline_filter, spline_filter_with[T: Number](
        x: impl IntoExpr<Element = T>
    ) -> Expr<T::Quotient>;
    options(order, mode, axes) build |call, options| filtered(call, x.into_expr().cast(), options);

    /// As [`spline_filter`], along one axis. Nothing waits.
    ///
    /// See [`spline_filter`] for an example.
    fn spline_filter1d, spline_filter1d_with[T: Number](
        x: impl IntoExpr<Element = T>, axis: impl Axis
    ) -> Expr<T::Quotient>;
    options(order, mode) build |call, options| {
        let x = x.into_expr().cast::<T::Quotient>();
        let options = options.along(ext::axis(axis, x.shape()?)?);
        filtered(call, x, &options)
    };
}

fn filtered<T: Number>(call: CallSite<'static>, x: Expr<T>, options: &Options) -> Result<Expr<T>> {
    let axes = options.axes_of(x.shape()?)?;
    coefficients(call, x, &axes, order_of(options)?, mode_of(options, Mode::Mirror)?)
}

pub(super) fn order_of(options: &Options) -> Result<usize> {
    match options.order.as_ref().unwrap_or(&Values::One(3)) {
        Values::One(order @ 0..=MAX_ORDER) => Ok(*order as usize),
        Values::One(order) => {
            fail!(Value, "a spline's `order` must be from 0 to {MAX_ORDER}, and is {order}")
        }
        Values::Each(orders) => {
            fail!(Value, "a spline has one `order` for all axes, not {orders:?}")
        }
    }
}

pub(super) fn mode_of(options: &Options, default: Mode) -> Result<Mode> {
    match options.mode.as_ref().unwrap_or(&Values::One(default)) {
        Values::One(mode) => Ok(*mode),
        Values::Each(modes) => fail!(Value, "a spline has one `mode` for all axes, not {modes:?}"),
    }
}

/// `T` is a float or a complex type.
pub(super) fn coefficients<T: Number>(
    call: CallSite<'static>,
    x: Expr<T>,
    axes: &[usize],
    order: usize,
    mode: Mode,
) -> Result<Expr<T>> {
    let shape = x.shape()?;
    let long: Vec<_> = axes.iter().copied().filter(|&axis| shape[axis] > 1 && order > 1).collect();
    let mut placement = Placement::new(shape, &Options::new().axes(&long))?;
    placement.boundaries.fill(match mode {
        Mode::Reflect | Mode::GridMirror | Mode::Nearest => Boundary::Reflect,
        Mode::GridWrap => Boundary::Wrap,
        Mode::Mirror | Mode::Wrap | Mode::Constant | Mode::GridConstant => Boundary::Mirror,
    });
    let is_double = matches!(T::DTYPE, DType::Float64 | DType::Complex128);
    let weights =
        impulse_response(order, if is_double { f64::EPSILON } else { f32::EPSILON.into() });
    let pass = |k| {
        let window = placement.line(k, weights.shape()?[0])?;
        Ok(Pass::Weighted {
            window,
            weights: weights.clone(),
            is_reversed: false,
            skips_zeros: false,
        })
    };
    let passes: Result<Vec<_>> = (0..long.len()).map(pass).collect();
    linear::run(call, x, &[passes?], Combine::Sum)
}

/// The weights of the inverse of a sampled B-spline, as far as they reach a tenth of `precision`.
fn impulse_response(order: usize, precision: f64) -> Expr<f64> {
    // Times a whole number, the spline's samples are those below. With u = z + 1/z, their z-transform is a
    // polynomial in u, and each of its roots gives one pair of poles.
    let roots = |[outer, inner, middle]: [f64; 3]| {
        let root = (inner * inner - 4.0 * outer * (middle - 2.0 * outer)).sqrt();
        vec![(-inner + root) / (2.0 * outer), (-inner - root) / (2.0 * outer)]
    };
    let (roots, total) = match order {
        ..=2 => (vec![-6.0], 8.0),
        3 => (vec![-4.0], 6.0),
        4 => (roots([1.0, 76.0, 230.0]), 384.0),
        _ => (roots([1.0, 26.0, 66.0]), 120.0),
    };
    let pole = |u: f64| 2.0 / (u - (u * u - 4.0).sqrt());
    let radius = ((precision / 10.0).ln() / pole(roots[0]).abs().ln()).ceil() as i64;
    let distance = (cp::iota(2 * radius as usize + 1) - radius).abs().cast::<f64>();
    // By partial fractions, each pole adds a two-sided geometric sequence.
    let term = |&u: &f64| {
        let others: f64 =
            roots.iter().filter(|&&other| other != u).map(|other| u - other).product();
        cp::pow(pole(u), &distance) * (total / others / (u * u - 4.0).sqrt())
    };
    roots[1..].iter().map(term).fold(term(&roots[0]), |sum, term| sum + term)
}
