//! Changes a signal's rate by a ratio of integers.

use std::sync::LazyLock;

use cupric::{self as cp, ElementwiseKernel, Expr, FloatOrComplex, IntoExpr, Number, Result, ext};

use super::{Options, Window};
use crate::scipy_style::{fail, in_working_type, index_along, two_forms};

/// The low-pass filter reaches this many samples of the slower rate to each side.
const REACH: usize = 10;
const MAX_FACTOR: usize = 1 << 24;

two_forms! {
    /// Resamples the signals along the first axis at `up / down` times their rate, through a low-pass filter.
    /// They count as 0 past their ends. Nothing waits.
    ///
    /// ```
    /// let slower = cupric::signal::resample_poly(cupric::ones::<f32>([90]), 2, 3);
    /// assert_eq!(slower.shape()?, [60]);
    /// assert_eq!(slower.slice(cupric::s![30]).round_to(2).item()?, 1.0);
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression holds a `Value` error if a factor is 0, or is above 2²⁴ in their reduced ratio.
    fn resample_poly, resample_poly_with[T: Number](
        x: impl IntoExpr<Element = T>, up: usize, down: usize
    ) -> Expr<T::Quotient>;
    options(axis, window) build |_, options| {
        in_working_type!(T::DTYPE, W => Ok(resampled::<W>(x.into_expr().cast(), up, down, options)?.cast()))
    };
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}

fn resampled<W: FloatOrComplex>(
    x: Expr<W>,
    up: usize,
    down: usize,
    options: &Options,
) -> Result<Expr<W>> {
    static KERNEL: LazyLock<Result<ElementwiseKernel>> = LazyLock::new(|| {
        let inputs =
            "raw T x, raw R weights, int64 outer, int64 n, int64 inner, int64 up, int64 down";
        // `last` is where the filter's first weight lies, among the samples at the raised rate.
        let body = "const long long taps = weights.size(), last = n * down + taps / 2, len = x.shape()[1], pitch = x.shape()[2];
            long long k = min(last / up, len - 1);
            for (long long tap = last - k * up; tap < taps && k >= 0; tap += up, --k)
              y += x[(outer * len + k) * pitch + inner] * weights[tap]";
        // SAFETY: `k` and `tap` stay within their arrays, and so do `outer` and `inner`, which index x's
        // own axes.
        unsafe { ElementwiseKernel::new(inputs, "T y", body, "resample_poly") }
    });
    let mut shape = x.shape()?.to_vec();
    let axis = ext::axis(options.axis.unwrap_or(0), &shape)?;
    let common = gcd(up, down).max(1);
    if up.min(down) == 0 || up.max(down) / common > MAX_FACTOR {
        fail!(
            Value,
            "`up` and `down` must be from 1 to {MAX_FACTOR} in their reduced ratio, and are {up} and {down}"
        );
    }
    let (up, down) = (up / common, down / common);
    if up == down {
        return Ok(x.copy());
    }
    let (slower, half) = (up.max(down), REACH * up.max(down));
    let ideal = ((cp::iota(2 * half + 1) - half as i64).cast::<f64>() / slower as f64).sinc();
    let weights = ideal * options.window.unwrap_or(Window::Kaiser(5.0)).symmetric(2 * half + 1)?;
    let weights = (&weights / weights.clone().sum(..) * up as f64).cast::<W::Real>();

    let (outer, len, inner) =
        (shape[..axis].iter().product(), shape[axis], shape[axis + 1..].iter().product());
    shape[axis] = len.saturating_mul(up).div_ceil(down);
    let points = ext::shape([outer, shape[axis], inner])?;
    let [outer_index, n, inner_index] = [0, 1, 2].map(|axis| index_along(&points, axis));
    let inputs = (
        x.reshape([outer, len, inner]),
        weights,
        outer_index,
        n,
        inner_index,
        up as i64,
        down as i64,
    );
    Ok(KERNEL.as_ref().map_err(Clone::clone)?.call::<W>(inputs).reshape(shape))
}
