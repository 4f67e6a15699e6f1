//! Gaussian filters and their derivatives. The weights are computed on the device, so nothing is uploaded.

use cupric::ext::CallSite;
use cupric::traits::Axis;
use cupric::{self as cp, Expr, IntoExpr, Number, Result};

use super::correlation::along;
use super::linear::{self, Combine, Pass};
use crate::ndimage::arguments::Values;
use crate::ndimage::placement::Placement;
use crate::ndimage::{Options, PerAxis};
use crate::scipy_style::{fail, two_forms};

/// An axis whose sigma is no more than this is left as it is.
const NEGLIGIBLE_SIGMA: f64 = 1e-15;
const MAX_RADIUS: usize = 1 << 22;
const MAX_ORDER: usize = 32;

two_forms! {
    /// Blurs with a Gaussian whose standard deviation along each axis is `sigma`, or with one of its
    /// derivatives. An axis whose sigma is 0 is left as it is. Nothing waits.
    ///
    /// ```
    /// use cupric::ndimage::{self, Options};
    /// use cupric::{self as cp};
    ///
    /// let parabola = cp::arange(0.0, 21.0, 1.0).square();
    /// let at_10 = |y: cp::Expr<f64>| y.slice(cp::s![10]).round().item();
    /// assert_eq!(at_10(ndimage::gaussian_filter(&parabola, 2.0))?, 104.0);
    /// assert_eq!(at_10(ndimage::gaussian_filter1d_with(&parabola, 1.0, 0, Options::new().order(1)))?, 20.0);
    /// assert_eq!(at_10(ndimage::gaussian_gradient_magnitude(&parabola, 1.0))?, 20.0);
    /// assert_eq!(at_10(ndimage::gaussian_laplace(&parabola, 1.0))?, 2.0);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression holds a `Value` error if a sigma is negative or not finite, or there is not one for
    /// each axis.
    fn gaussian_filter, gaussian_filter_with[T: Number](
        x: impl IntoExpr<Element = T>, sigma: impl PerAxis<f64>
    ) -> Expr<T>;
    options(order, mode, cval, truncate, radius, axes) build |call, options| {
        blurred(call, x.into_expr(), sigma.values(), options)
    };

    /// As [`gaussian_filter`], along one axis. Nothing waits.
    ///
    /// See [`gaussian_filter`] for an example.
    fn gaussian_filter1d, gaussian_filter1d_with[T: Number](
        x: impl IntoExpr<Element = T>, sigma: f64, axis: impl Axis
    ) -> Expr<T>;
    options(order, mode, cval, truncate, radius) build |call, options| {
        along(x, axis, options, |x, options| blurred(call, x, Values::One(sigma), options))
    };

    /// The sum over the axes of the second derivatives of [`gaussian_filter`]. Nothing waits.
    ///
    /// See [`gaussian_filter`] for an example.
    fn gaussian_laplace, gaussian_laplace_with[T: Number](
        x: impl IntoExpr<Element = T>, sigma: impl PerAxis<f64>
    ) -> Expr<T>;
    options(mode, cval, truncate, radius, axes) build |call, options| {
        derivatives(call, x.into_expr(), sigma.values(), 2, options)
    };

    /// The length of the gradient of [`gaussian_filter`]. Nothing waits. As in SciPy, the squares of an
    /// integer image wrap, so cast such an image first.
    ///
    /// See [`gaussian_filter`] for an example.
    fn gaussian_gradient_magnitude, gaussian_gradient_magnitude_with[T: Number](
        x: impl IntoExpr<Element = T>, sigma: impl PerAxis<f64>
    ) -> Expr<T>;
    options(mode, cval, truncate, radius, axes) build |call, options| {
        derivatives(call, x.into_expr(), sigma.values(), 1, options)
    };
}

#[derive(Clone, Copy, PartialEq)]
struct Bell {
    sigma: f64,
    radius: usize,
    order: usize,
}

impl Bell {
    fn weights(self) -> Expr<f64> {
        let Self { sigma, radius, order } = self;
        let x = (cp::iota(2 * radius + 1) - radius as i64).cast::<f64>();
        let bell = (x.clone().square() * (-0.5 / (sigma * sigma))).exp();
        let bell = &bell / bell.clone().sum(..);
        // Hermite's recurrence gives each derivative from the two before it.
        let (mut earlier, mut latest) = (bell.clone(), bell);
        for n in 0..order {
            let next = (&x * &latest + earlier * n as f64) * (-1.0 / (sigma * sigma));
            (earlier, latest) = (latest, next);
        }
        latest
    }
}

/// Makes the chains of passes of one call, which share equal weights.
struct Blur {
    placement: Placement,
    /// For each filtered axis, of order 0.
    bells: Vec<Bell>,
    made: Vec<(Bell, Expr<f64>)>,
}

impl Blur {
    fn new(shape: &[usize], sigma: &Values<f64>, options: &Options) -> Result<Self> {
        let placement = Placement::new(shape, options)?;
        let count = placement.axes.len();
        let truncate = options.truncate.unwrap_or(4.0);
        if !(0.0..f64::INFINITY).contains(&truncate) {
            fail!(Value, "`truncate` must be finite and not negative, and is {truncate}");
        }
        let radii =
            options.radius.as_ref().map(|radius| radius.counts("radius", count, 0)).transpose()?;
        let mut bells = Vec::new();
        for (k, sigma) in sigma.finite("sigma", count)?.into_iter().enumerate() {
            if sigma < 0.0 {
                fail!(Value, "`sigma` must not be negative, and is {sigma}");
            }
            let radius = radii.as_ref().map_or((truncate * sigma + 0.5) as usize, |radii| radii[k]);
            if radius > MAX_RADIUS {
                fail!(
                    Value,
                    "`sigma` {sigma:?} has a radius of {radius}, and the limit is {MAX_RADIUS}"
                );
            }
            bells.push(Bell { sigma, radius, order: 0 });
        }
        Ok(Self { placement, bells, made: Vec::new() })
    }

    fn chain(&mut self, orders: &[usize]) -> Result<Vec<Pass<f64>>> {
        let mut passes = Vec::new();
        for (k, (&bell, &order)) in self.bells.iter().zip(orders).enumerate() {
            let bell = Bell { order, ..bell };
            if bell.sigma <= NEGLIGIBLE_SIGMA {
                continue;
            }
            let known = self.made.iter().find(|(other, _)| *other == bell);
            let weights = known.map_or_else(|| bell.weights(), |(_, weights)| weights.clone());
            self.made.push((bell, weights.clone()));
            let window = self.placement.line(k, 2 * bell.radius + 1)?;
            passes.push(Pass::Weighted { window, weights, is_reversed: true, skips_zeros: false });
        }
        Ok(passes)
    }
}

fn blurred<T: Number>(
    call: CallSite<'static>,
    x: Expr<T>,
    sigma: Values<f64>,
    options: &Options,
) -> Result<Expr<T>> {
    let mut blur = Blur::new(x.shape()?, &sigma, options)?;
    let orders =
        options.order.as_ref().unwrap_or(&Values::One(0)).counts("order", blur.bells.len(), 0)?;
    let combine = match orders.iter().max() {
        None | Some(0) => Combine::Average,
        Some(1..=MAX_ORDER) => Combine::Sum,
        Some(order) => fail!(Value, "`order` is {order}, and the limit is {MAX_ORDER}"),
    };
    linear::run(call, x, &[blur.chain(&orders)?], combine)
}

/// Combines the first or the second derivatives along each axis.
fn derivatives<T: Number>(
    call: CallSite<'static>,
    x: Expr<T>,
    sigma: Values<f64>,
    order: usize,
    options: &Options,
) -> Result<Expr<T>> {
    let mut blur = Blur::new(x.shape()?, &sigma, options)?;
    let (count, boundaries) = (blur.bells.len(), blur.placement.boundaries.clone());
    let mut chains = Vec::new();
    for (k, boundary) in boundaries.into_iter().enumerate() {
        // SciPy gives the mode of a derivative's own axis to all its passes.
        blur.placement.boundaries.fill(boundary);
        chains.push(
            blur.chain(&Vec::from_iter(
                (0..count).map(|other| if other == k { order } else { 0 }),
            ))?,
        );
    }
    linear::run(call, x, &chains, if order == 1 { Combine::Magnitude } else { Combine::Sum })
}
