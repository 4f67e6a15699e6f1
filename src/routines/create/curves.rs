//! Constructors that sample a curve: the windows of signal processing, and powers of ten. Each is
//! computed in `f64`, and rounded once.

use std::f64::consts::PI;

use crate::array::{Expr, page};
use crate::dtype::{DType, Float, Scalar};
use crate::error::Result;
use crate::graph::{self, NodeRef, Term};
use crate::ir::Op;

/// A symmetric window of `len` points. `curve` gets each point's signed distance from the middle,
/// `2 * index - (len - 1)`, and the distance of the last point, `len - 1`.
#[track_caller]
fn window<T: Float>(
    name: &str,
    len: usize,
    curve: impl FnOnce(&NodeRef, f64) -> Result<NodeRef>,
) -> Expr<T> {
    Expr::build(name, || {
        if len <= 1 {
            return graph::constant(Scalar::new(T::one()), &[len]);
        }
        let index = graph::cast(graph::iota(&[len])?, DType::Float64);
        let end = (len - 1) as f64;
        let doubled = graph::binary(Op::Multiply, &index, 2.0)?;
        let distance = graph::binary(Op::Subtract, &doubled, end)?;
        Ok(graph::cast(curve(&distance, end)?, T::DTYPE))
    })
}

/// A window that is a constant plus one or two weighted cosines. The first cosine has one period over
/// the window, and the second has two.
#[track_caller]
fn cosine_window<T: Float>(name: &str, len: usize, constant: f64, weights: &[f64]) -> Expr<T> {
    window(name, len, |distance, end| {
        let angle = graph::binary(Op::Divide, graph::binary(Op::Multiply, distance, PI)?, end)?;
        let cosine = graph::unary(Op::Cos, angle);
        // The cosine of twice the angle costs far less this way.
        let squared = graph::binary(Op::Multiply, graph::unary(Op::Square, &cosine), 2.0)?;
        let cosines = [cosine, graph::binary(Op::Subtract, squared, 1.0)?];
        let first = Term::from(constant).into_node(DType::Float64)?;
        weights.iter().zip(cosines).try_fold(first, |sum, (&weight, cosine)| {
            graph::binary(Op::Add, &sum, graph::binary(Op::Multiply, &cosine, weight)?)
        })
    })
}

/// The Hann window, a raised cosine that is 0 at both ends: point `k` is
/// `0.5 - 0.5 * cos(2π * k / (len - 1))`.
///
/// The result is a vector of `len` points. Like every window it is symmetric, and is 1 if it has a
/// single point.
#[doc = page!(lazy)]
/// ```
/// use cupric as cp;
///
/// let signal = cp::full([5], 8.0f32);
/// assert_eq!((signal * cp::hanning::<f32>(5)).to_vec()?, [0.0, 4.0, 8.0, 4.0, 0.0]);
/// assert_eq!(cp::hamming::<f32>(3).to_vec()?, [0.08, 1.0, 0.08]);
/// assert_eq!(cp::bartlett::<f64>(5).to_vec()?, [0.0, 0.5, 1.0, 0.5, 0.0]);
/// # Ok::<(), cp::Error>(())
/// ```
#[doc = page!(errors, too_large)]
#[doc(alias = "hann")]
#[track_caller]
pub fn hanning<T: Float>(len: usize) -> Expr<T> {
    cosine_window("hanning", len, 0.5, &[0.5])
}

/// The Hamming window, a raised cosine that is 0.08 at both ends: point `k` of `len` is
/// `0.54 - 0.46 * cos(2π * k / (len - 1))`.
#[doc = page!(lazy, see(hanning), errors, too_large)]
#[track_caller]
pub fn hamming<T: Float>(len: usize) -> Expr<T> {
    cosine_window("hamming", len, 0.54, &[0.46])
}

/// The Blackman window, which leaks less than [`hanning`](fn@hanning): point `k` of `len` is
/// `0.42 - 0.5 * cos(θ) + 0.08 * cos(2θ)`, where `θ = 2π * k / (len - 1)`.
#[doc = page!(lazy, see(hanning), errors, too_large)]
#[track_caller]
pub fn blackman<T: Float>(len: usize) -> Expr<T> {
    cosine_window("blackman", len, 0.42, &[0.5, 0.08])
}

/// The Bartlett window, a triangle that is 0 at both ends: point `k` of `len` is
/// `1 - |2 * k / (len - 1) - 1|`.
#[doc = page!(lazy, see(hanning), errors, too_large)]
#[track_caller]
pub fn bartlett<T: Float>(len: usize) -> Expr<T> {
    window("bartlett", len, |distance, end| {
        let fall = graph::binary(Op::Divide, graph::unary(Op::Abs, distance), -end)?;
        graph::binary(Op::Add, &fall, 1.0)
    })
}

/// The Kaiser window, which narrows as `beta` grows: point `k` of `len` is
/// `i0(beta * sqrt(1 - r * r)) / i0(beta)`, where `r = 2 * k / (len - 1) - 1`.
#[doc = page!(lazy, see(hanning), errors, too_large)]
#[track_caller]
pub fn kaiser<T: Float>(len: usize, beta: f64) -> Expr<T> {
    window("kaiser", len, |distance, end| {
        let ratio = Expr::<f64>::new(Ok(distance.clone())) / end;
        let height = ((1.0 - ratio.square()).sqrt() * beta).i0();
        (height / crate::gpu::special::i0(beta)).node
    })
}

/// A vector of `len` values that are evenly spaced on a logarithmic scale: ten to the power of each
/// value of [`linspace`](fn@crate::linspace). For another base, write
/// `cp::pow(base, cp::linspace(start, stop, len))`.
#[doc = page!(lazy)]
/// ```
/// assert_eq!(cupric::logspace(-1.0f32, 2.0, 4).to_vec()?, [0.1, 1.0, 10.0, 100.0]);
/// # Ok::<(), cupric::Error>(())
/// ```
#[doc = page!(errors, too_large)]
#[track_caller]
pub fn logspace<T: Float>(start: T, stop: T, len: usize) -> Expr<T> {
    let [start, stop] = [start, stop].map(|end| Scalar::new(end).value().to_f64());
    Expr::build("logspace", || {
        let exponents = graph::linspace(start, stop, len, DType::Float64)?;
        let powers = graph::binary_in(DType::Float64, Op::Pow, 10.0, exponents);
        Ok(graph::cast(powers?, T::DTYPE))
    })
}
