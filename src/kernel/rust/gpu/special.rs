//! The scalar forms of [`cupric::special`](crate::special), for ufuncs and kernels.
//!
//! The host can call them too. It computes in `f64`, by other methods, so the last digits may differ.
//!
//! ```
//! use cupric::{self as cp, gpu::special};
//!
//! /// The probability of at most `k` events.
//! #[cp::vectorize]
//! fn poisson_cdf(k: u32, mean: f64) -> f64 {
//!     special::gammaincc(k as f64 + 1.0, mean)
//! }
//!
//! let on_device = poisson_cdf::map(2u32, &[1.5]).item()?;
//! assert!((on_device - poisson_cdf(2, 1.5)).abs() < 1e-14);
//! # Ok::<(), cp::Error>(())
//! ```

use std::f64::consts::{FRAC_2_SQRT_PI, PI, SQRT_2};

use cupric_macros::intrinsic;
use spec_math::cephes64 as cephes;

pub use super::{erf, erfc};
use crate::dtype::Float;

/// Each row has a function's whole order, if it takes one, its other parameters, and its value on the
/// host, where those are `f64`.
macro_rules! functions {
    ($($(#[$doc:meta])* fn $name:ident $([$order:ident])? ($($parameter:ident),+) => $host:expr;)*) => {$(
        $(#[$doc])*
        ///
        /// See [the module](crate::gpu::special) for an example.
        #[intrinsic]
        pub fn $name<T: Float>($($order: i32,)? $($parameter: T),+) -> T {
            $(let $parameter = widened($parameter);)+
            narrowed($host)
        }
    )*};
}

functions! {
    /// The scaled complementary error function, `exp(x * x) * erfc(x)`.
    fn erfcx(x) => scaled_erfc(x);
    /// The inverse of [`erf`](fn@erf).
    fn erfinv(x) => inverse_erf(x);
    /// The inverse of [`erfc`](fn@erfc).
    fn erfcinv(x) => 0.0 - cephes::ndtri(x / 2.0) / SQRT_2;
    /// The cumulative distribution function of the standard normal distribution.
    fn ndtr(x) => libm::erfc(-x / SQRT_2) / 2.0;
    /// The inverse of [`ndtr`](fn@ndtr).
    fn ndtri(x) => cephes::ndtri(x);
    /// The gamma function.
    fn gamma(x) => libm::tgamma(x);
    /// The natural logarithm of the absolute value of the gamma function.
    fn gammaln(x) => libm::lgamma(x);
    /// The derivative of the logarithm of the gamma function.
    fn digamma(x) => cephes::psi(x);
    /// The regularised lower incomplete gamma function.
    fn gammainc(a, x) => cephes::igam(a, x);
    /// The regularised upper incomplete gamma function.
    fn gammaincc(a, x) => cephes::igamc(a, x);
    /// The beta function.
    fn beta(a, b) => cephes::beta(a, b);
    /// The natural logarithm of the absolute value of the beta function.
    fn betaln(a, b) => cephes::lbeta(a, b);
    /// The regularised incomplete beta function.
    fn betainc(a, b, x) => incomplete_beta(a, b, x);
    /// The logistic function, `1 / (1 + exp(-x))`.
    fn expit(x) => 1.0 / (1.0 + (-x).exp());
    /// The inverse of [`expit`](fn@expit).
    fn logit(x) => if x < 0.25 { (x / (1.0 - x)).ln() } else { ((2.0 * x - 1.0) / (1.0 - x)).ln_1p() };
    /// `x * log(y)`, but 0 where `x` is 0 and `y` is not NaN.
    fn xlogy(x, y) => if x == 0.0 && !y.is_nan() { 0.0 } else { x * y.ln() };
    /// The normalised sinc function: `sin(pi * x) / (pi * x)`, and 1 at 0.
    fn sinc(x) => if x.abs() < 1e-9 { 1.0 } else { cephes::sinpi(x) / (PI * x) };
    /// The Bessel function of the first kind, of order 0.
    fn j0(x) => libm::j0(x);
    /// The Bessel function of the first kind, of order 1.
    fn j1(x) => libm::j1(x);
    /// The Bessel function of the first kind, of a whole order.
    fn jn[order](x) => libm::jn(order, x);
    /// The Bessel function of the second kind, of order 0.
    fn y0(x) => libm::y0(x);
    /// The Bessel function of the second kind, of order 1.
    fn y1(x) => libm::y1(x);
    /// The Bessel function of the second kind, of a whole order.
    fn yn[order](x) => libm::yn(order, x);
    /// The modified Bessel function of the first kind, of order 0.
    fn i0(x) => if x.is_infinite() { x.abs() } else { cephes::i0(x) };
    /// The modified Bessel function of the first kind, of order 1.
    fn i1(x) => if x.is_infinite() { x } else { cephes::i1(x) };
    /// The modified Bessel function of the second kind, of order 0.
    fn k0(x) => cephes::k0(x);
    /// The modified Bessel function of the second kind, of order 1.
    fn k1(x) => cephes::k1(x);
}

pub(super) fn widened<T: Float>(x: T) -> f64 {
    x.to_f64().expect("floats convert to each other")
}

pub(super) fn narrowed<T: Float>(x: f64) -> T {
    T::from(x).expect("floats convert to each other")
}

/// With the limits at parameters of 0 and infinity, where all the weight is at one end.
fn incomplete_beta(a: f64, b: f64, x: f64) -> f64 {
    let is_valid = a >= 0.0 && b >= 0.0 && (0.0..=1.0).contains(&x);
    match (a == 0.0 || b.is_infinite(), b == 0.0 || a.is_infinite()) {
        _ if !is_valid => f64::NAN,
        _ if a == b && (a == 0.0 || a.is_infinite()) => f64::NAN,
        _ if x == 0.0 || x == 1.0 => x,
        (true, _) => 1.0,
        (_, true) => 0.0,
        _ => cephes::incbet(a, b, x),
    }
}

fn scaled_erfc(x: f64) -> f64 {
    if x < 25.0 {
        return (x * x).exp() * libm::erfc(x);
    }
    // There erfc underflows, and Laplace's continued fraction converges at once.
    FRAC_2_SQRT_PI / 2.0 / (1..12).rev().fold(x, |rest, k| x + f64::from(k) / 2.0 / rest)
}

fn inverse_erf(y: f64) -> f64 {
    let x = (cephes::ndtri((1.0 - y.abs()) / 2.0) / SQRT_2).copysign(y);
    // Near 0 that has lost the low digits of `y`, which a step of Newton's method restores.
    if y.abs() < 0.5 { x - (libm::erf(x) - y) * (x * x).exp() / FRAC_2_SQRT_PI } else { x }
}
