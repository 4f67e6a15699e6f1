//! The frequency of each term, the order that puts zero in the middle, and fast lengths.

use crate::array::{Expr, IntoExpr};
use crate::dtype::{DType, Element, Float, Scalar};
use crate::error::{Result, bail};
use crate::graph::{self, NodeRef};
use crate::ir::Op;
use crate::layout::AxisList;
use crate::routines::shape::repeat::rolled;

/// The frequencies of the first `terms` terms, which are negative from `first_negative` on.
fn frequencies(n: usize, spacing: Scalar, terms: usize, first_negative: usize) -> Result<NodeRef> {
    let dtype = spacing.dtype();
    let spacing = spacing.value().to_f64();
    if n == 0 || spacing == 0.0 {
        bail!(Value, "{n} samples at a spacing of {spacing} have no frequencies");
    }
    let mut cycles = graph::iota(&[terms])?;
    if first_negative < terms {
        let is_negative =
            graph::binary(Op::Ge, cycles.clone(), graph::integer(first_negative as i64))?;
        let wrap = graph::cast(is_negative, DType::Int64);
        cycles = graph::binary(
            Op::Subtract,
            cycles,
            graph::binary(Op::Multiply, wrap, graph::integer(n as i64))?,
        )?;
    }
    let step = graph::constant(Scalar::new(1.0 / (n as f64 * spacing)), &[])?;
    Ok(graph::cast(graph::binary(Op::Multiply, graph::cast(cycles, DType::Float64), step)?, dtype))
}

/// The frequency of each term of the [`fft`](super::fft) of `n` samples that are `spacing` apart,
/// in cycles per unit of the spacing.
///
/// The result has `n` elements of the spacing's type. It starts at 0, and has the positive
/// frequencies before the negative ones. It does not wait for the device.
///
/// ```
/// use cupric::fft;
///
/// let frequencies = fft::fftfreq(4, 0.25f32);
/// assert_eq!(frequencies.to_vec()?, [0.0, 1.0, -2.0, -1.0]);
/// assert_eq!(fft::fftshift(frequencies, ..).to_vec()?, [-2.0, -1.0, 0.0, 1.0]);
/// assert_eq!(fft::rfftfreq(4, 0.25f32).to_vec()?, [0.0, 1.0, 2.0]);
/// # Ok::<(), cupric::Error>(())
/// ```
///
/// # Errors
/// The expression fails if `n` or `spacing` is 0.
#[track_caller]
pub fn fftfreq<T: Float>(n: usize, spacing: T) -> Expr<T> {
    Expr::build("fftfreq", || frequencies(n, Scalar::new(spacing), n, n.div_ceil(2)))
}

/// The frequency of each term of the [`rfft`](super::rfft) of `n` samples that are `spacing` apart.
///
/// The result has `n / 2 + 1` elements, of which element `k` is `k / (n * spacing)`. It does not
/// wait for the device. See [`fftfreq`] for an example.
///
/// # Errors
/// The expression fails if `n` or `spacing` is 0.
#[track_caller]
pub fn rfftfreq<T: Float>(n: usize, spacing: T) -> Expr<T> {
    Expr::build("rfftfreq", || frequencies(n, Scalar::new(spacing), n / 2 + 1, usize::MAX))
}

/// Rolls each axis by half its length. `sign` is 1 for `fftshift`, and -1 for `ifftshift`.
fn rolled_by_half(node: NodeRef, axes: impl AxisList, sign: isize) -> Result<NodeRef> {
    let axes = axes.list_among(node.shape().len(), node.shape())?;
    let shifts: Vec<_> =
        axes.iter().map(|&axis| sign * (node.shape()[axis] / 2) as isize).collect();
    rolled(node, &shifts, &axes)
}

/// Moves the term of frequency zero to the middle, by rolling each of `axes` by half its length.
///
/// The result has the shape of `x`, and fuses with other operations. It does not wait for the
/// device. See [`fftfreq`] for an example.
///
/// # Errors
/// The expression fails if an axis is out of range.
#[track_caller]
pub fn fftshift<T: Element>(x: impl IntoExpr<Element = T>, axes: impl AxisList) -> Expr<T> {
    Expr::build("fftshift", || rolled_by_half(x.into_expr().node?, axes, 1))
}

/// The inverse of [`fftshift`], which moves the term of frequency zero back to the start. The two
/// differ only for odd lengths.
///
/// It does not wait for the device. See [`fftfreq`] for an example of `fftshift`.
///
/// # Errors
/// The expression fails if an axis is out of range.
#[track_caller]
pub fn ifftshift<T: Element>(x: impl IntoExpr<Element = T>, axes: impl AxisList) -> Expr<T> {
    Expr::build("ifftshift", || rolled_by_half(x.into_expr().node?, axes, -1))
}

/// The least length from `target` on that transforms quickly: one whose only prime factors are 2, 3, 5
/// and 7. SciPy's also allows 11, which cuFFT is slower for. If none fits a `usize`, it is `target`.
///
/// ```
/// assert_eq!([1000, 1001, 1021].map(cupric::fft::next_fast_len), [1000, 1008, 1024]);
/// ```
pub fn next_fast_len(target: usize) -> usize {
    fn least_multiple(product: usize, primes: &[usize], target: usize) -> Option<usize> {
        let Some((&prime, others)) = primes.split_first() else {
            return product.checked_mul(target.div_ceil(product).checked_next_power_of_two()?);
        };
        let next = |&power: &usize| power.checked_mul(prime).filter(|_| power < target);
        let powers = std::iter::successors(Some(product), next);
        powers.filter_map(|power| least_multiple(power, others, target)).min()
    }
    least_multiple(1, &[7, 5, 3], target).filter(|_| target != 0).unwrap_or(target)
}
