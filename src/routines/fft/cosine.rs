//! Cosine and sine transforms, as in `scipy.fft`.
//!
//! Along each axis, Makhoul's method (1980) takes one real Fourier transform of the same length. Its input
//! is the even elements and then the odd ones backwards, and its terms are each turned by a fraction of a
//! quarter circle. A sine transform is a cosine one with alternating signs on one side, and the other
//! reversed.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

use smallvec::smallvec;

use super::batch::Kind;
use super::options::{Norm, Options};
use super::transform::{TURN, resized, signal_shape, transformed};
use crate::array::{Expr, IntoExpr, page};
use crate::dtype::{DType, Element, Number, Scalar};
use crate::error::Result;
use crate::graph::{self, IndexRange, NodeRef, binary};
use crate::ir::Op;
use crate::layout::{Axis, AxisList, Layout};
use crate::routines::math::complex_parts::{from_parts, map_parts};
use crate::routines::shape::axes::along_axis;

/// The type of a cosine or sine transform. With SciPy's default scaling, term `k` of `n` is:
///
/// | Type | Cosine | Sine |
/// |---|---|---|
/// | II | `2 Σ x[j] cos(πk (2j + 1) / 2n)` | `2 Σ x[j] sin(π (k + 1) (2j + 1) / 2n)` |
/// | III | `x[0] + 2 Σ x[j] cos(πj (2k + 1) / 2n)`, from `j = 1` | `(-1)^k x[n - 1] + 2 Σ x[j] sin(π (j + 1) (2k + 1) / 2n)`, up to `j = n - 2` |
///
/// Each is the other's inverse, times `2n`. [`Norm::Ortho`] makes them orthogonal.
///
/// ```
/// use cupric::{self as cp, fft::{self, Norm, Type}};
///
/// let x = cp::asarray(&[3.0f64; 4])?;
/// assert_eq!(fft::dct(&x, -1).round_to(9).to_vec()?, [24.0, 0.0, 0.0, 0.0]);
/// assert_eq!(fft::idstn(fft::dstn(&x, ..), ..).round_to(9).to_vec()?, [3.0; 4]);
/// assert_eq!(fft::dct_with(&x, 0, Type::II, Norm::Ortho).max(..).round_to(9).item()?, 6.0);
/// # Ok::<(), cp::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    /// What "the DCT" usually means.
    #[default]
    II,
    /// The transpose of type II.
    III,
}

#[derive(Clone, Copy, PartialEq)]
enum Wave {
    Cosine,
    Sine,
}

/// The discrete cosine transform of [type II](Type) along one axis.
///
/// The result has the shape of `x`.
#[doc = page!(Quotient, lazy)]
/// See [`Type`] for an example.
///
/// # Errors
/// The expression fails if the axis is out of range, or has length 0.
#[track_caller]
pub fn dct<T: Number>(x: impl IntoExpr<Element = T>, axis: impl Axis) -> Expr<T::Quotient> {
    build("dct", Wave::Cosine, Kind::Forward, x.into_expr(), axis, Type::II, Options::new())
}

/// The inverse of [`dct`].
///
/// The result has the shape of `x`.
#[doc = page!(Quotient, lazy)]
/// See [`Type`] for an example.
///
/// # Errors
/// The expression fails if the axis is out of range, or has length 0.
#[track_caller]
pub fn idct<T: Number>(x: impl IntoExpr<Element = T>, axis: impl Axis) -> Expr<T::Quotient> {
    build("idct", Wave::Cosine, Kind::Inverse, x.into_expr(), axis, Type::II, Options::new())
}

/// A [`dct`] along each of `axes`.
///
/// The result has the shape of `x`.
#[doc = page!(Quotient, lazy)]
/// See [`Type`] for an example.
///
/// # Errors
/// The expression fails if an axis is out of range, is repeated, or has length 0.
#[track_caller]
pub fn dctn<T: Number>(x: impl IntoExpr<Element = T>, axes: impl AxisList) -> Expr<T::Quotient> {
    build("dctn", Wave::Cosine, Kind::Forward, x.into_expr(), axes, Type::II, Options::new())
}

/// The inverse of [`dctn`].
///
/// The result has the shape of `x`.
#[doc = page!(Quotient, lazy)]
/// See [`Type`] for an example.
///
/// # Errors
/// The expression fails if an axis is out of range, is repeated, or has length 0.
#[track_caller]
pub fn idctn<T: Number>(x: impl IntoExpr<Element = T>, axes: impl AxisList) -> Expr<T::Quotient> {
    build("idctn", Wave::Cosine, Kind::Inverse, x.into_expr(), axes, Type::II, Options::new())
}

/// The discrete cosine transform of either [`Type`], along any axes.
///
/// The lengths and the scaling are those of some [`Options`], for which a [`Norm`] alone will do.
#[doc = page!(Quotient, lazy)]
/// See [`Type`] for an example.
///
/// # Errors
/// The errors are those of [`fft_with`](super::fft_with).
#[track_caller]
pub fn dct_with<T: Number>(
    x: impl IntoExpr<Element = T>,
    axes: impl AxisList,
    kind: Type,
    options: impl Into<Options>,
) -> Expr<T::Quotient> {
    build("dct_with", Wave::Cosine, Kind::Forward, x.into_expr(), axes, kind, options.into())
}

/// The inverse of [`dct_with`], given the same type and scaling.
///
/// The lengths and the scaling are those of some [`Options`], for which a [`Norm`] alone will do.
#[doc = page!(Quotient, lazy)]
/// See [`Type`] for an example.
///
/// # Errors
/// The errors are those of [`fft_with`](super::fft_with).
#[track_caller]
pub fn idct_with<T: Number>(
    x: impl IntoExpr<Element = T>,
    axes: impl AxisList,
    kind: Type,
    options: impl Into<Options>,
) -> Expr<T::Quotient> {
    build("idct_with", Wave::Cosine, Kind::Inverse, x.into_expr(), axes, kind, options.into())
}

/// The discrete sine transform of [type II](Type) along one axis.
///
/// The result has the shape of `x`.
#[doc = page!(Quotient, lazy)]
/// See [`Type`] for an example.
///
/// # Errors
/// The expression fails if the axis is out of range, or has length 0.
#[track_caller]
pub fn dst<T: Number>(x: impl IntoExpr<Element = T>, axis: impl Axis) -> Expr<T::Quotient> {
    build("dst", Wave::Sine, Kind::Forward, x.into_expr(), axis, Type::II, Options::new())
}

/// The inverse of [`dst`].
///
/// The result has the shape of `x`.
#[doc = page!(Quotient, lazy)]
/// See [`Type`] for an example.
///
/// # Errors
/// The expression fails if the axis is out of range, or has length 0.
#[track_caller]
pub fn idst<T: Number>(x: impl IntoExpr<Element = T>, axis: impl Axis) -> Expr<T::Quotient> {
    build("idst", Wave::Sine, Kind::Inverse, x.into_expr(), axis, Type::II, Options::new())
}

/// A [`dst`] along each of `axes`.
///
/// The result has the shape of `x`.
#[doc = page!(Quotient, lazy)]
/// See [`Type`] for an example.
///
/// # Errors
/// The expression fails if an axis is out of range, is repeated, or has length 0.
#[track_caller]
pub fn dstn<T: Number>(x: impl IntoExpr<Element = T>, axes: impl AxisList) -> Expr<T::Quotient> {
    build("dstn", Wave::Sine, Kind::Forward, x.into_expr(), axes, Type::II, Options::new())
}

/// The inverse of [`dstn`].
///
/// The result has the shape of `x`.
#[doc = page!(Quotient, lazy)]
/// See [`Type`] for an example.
///
/// # Errors
/// The expression fails if an axis is out of range, is repeated, or has length 0.
#[track_caller]
pub fn idstn<T: Number>(x: impl IntoExpr<Element = T>, axes: impl AxisList) -> Expr<T::Quotient> {
    build("idstn", Wave::Sine, Kind::Inverse, x.into_expr(), axes, Type::II, Options::new())
}

/// The discrete sine transform of either [`Type`], along any axes.
///
/// The lengths and the scaling are those of some [`Options`], for which a [`Norm`] alone will do.
#[doc = page!(Quotient, lazy)]
/// See [`Type`] for an example.
///
/// # Errors
/// The errors are those of [`fft_with`](super::fft_with).
#[track_caller]
pub fn dst_with<T: Number>(
    x: impl IntoExpr<Element = T>,
    axes: impl AxisList,
    kind: Type,
    options: impl Into<Options>,
) -> Expr<T::Quotient> {
    build("dst_with", Wave::Sine, Kind::Forward, x.into_expr(), axes, kind, options.into())
}

/// The inverse of [`dst_with`], given the same type and scaling.
///
/// The lengths and the scaling are those of some [`Options`], for which a [`Norm`] alone will do.
#[doc = page!(Quotient, lazy)]
/// See [`Type`] for an example.
///
/// # Errors
/// The errors are those of [`fft_with`](super::fft_with).
#[track_caller]
pub fn idst_with<T: Number>(
    x: impl IntoExpr<Element = T>,
    axes: impl AxisList,
    kind: Type,
    options: impl Into<Options>,
) -> Expr<T::Quotient> {
    build("idst_with", Wave::Sine, Kind::Inverse, x.into_expr(), axes, kind, options.into())
}

#[track_caller]
fn build<T: Number>(
    name: &str,
    wave: Wave,
    direction: Kind,
    x: Expr<T>,
    axes: impl AxisList,
    kind: Type,
    options: Options,
) -> Expr<T::Quotient> {
    Expr::build(name, || {
        let x = graph::cast(x.node?, T::Quotient::DTYPE.at_least_single());
        let axes = axes.distinct_among(x.shape().len(), x.shape())?;
        let shape = signal_shape(x.shape(), direction, &axes, options.lengths.as_deref())?;
        let is_second = (kind == Type::II) == (direction == Kind::Forward);
        let along = |x: NodeRef, &axis: &usize| {
            let doubled = 2.0 * shape[axis] as f64;
            let scale = match (options.norm, direction) {
                (Norm::Ortho, _) => doubled.sqrt().recip(),
                (Norm::Backward, Kind::Inverse) | (Norm::Forward, Kind::Forward) => doubled.recip(),
                _ => 1.0,
            };
            let is_orthogonal = options.norm == Norm::Ortho;
            let line = Line {
                axis,
                len: shape[axis],
                complex: T::WithComplex::DTYPE,
                scale,
                is_orthogonal,
            };
            match (wave, is_second) {
                (Wave::Cosine, true) => line.second(&x),
                (Wave::Cosine, false) => line.third(&x),
                (Wave::Sine, true) => line.reversed(&line.second(&line.alternated(&x)?)?),
                (Wave::Sine, false) => line.alternated(&line.third(&line.reversed(&x)?)?),
            }
        };
        let result = map_parts(resized(x, &shape)?, |part| axes.iter().try_fold(part, along))?;
        Ok(graph::cast(result, T::Quotient::DTYPE))
    })
}

/// The transforms of real numbers along one axis. Its factors are vectors along it.
struct Line {
    axis: usize,
    len: usize,
    complex: DType,
    scale: f64,
    is_orthogonal: bool,
}

impl Line {
    /// The cosine transform of type II.
    fn second(&self, x: &NodeRef) -> Result<NodeRef> {
        let (k, n) = (crate::iota(self.len), self.len as i64);
        let evens_then_odds = graph::folded_index(self.ramp(x.shape(), 0, 2), 2 * self.len - 1)?;
        let spectrum =
            self.fourier(self.taken(x, evens_then_odds)?, Kind::FromReal, Norm::Backward)?;
        // Terms `k` and `n - k` are the real part of one product, and minus its imaginary part.
        let lower = graph::folded_index(self.ramp(x.shape(), 0, 1), self.len)?;
        let turns = self.turns(x, -crate::minimum(&k, n - &k))?;
        let turned = binary(Op::Multiply, self.taken(&spectrum, lower)?, turns)?;
        let [real, imaginary] = [Op::Real, Op::Imag].map(|op| graph::unary(op, &turned));
        let is_lower = binary(Op::Le, self.ramp(x.shape(), 0, 1), n / 2)?;
        let terms = graph::select(is_lower, real, graph::unary(Op::Negative, imaginary), x.dtype)?;
        binary(Op::Multiply, terms, self.factors(x, k, 2.0 * self.scale, FRAC_1_SQRT_2)?)
    }

    /// The cosine transform of type III, which undoes those steps.
    fn third(&self, x: &NodeRef) -> Result<NodeRef> {
        let (k, n) = (crate::iota(self.len / 2 + 1), self.len as i64);
        let lower = graph::view(x, |all| Ok(all.narrowed(self.axis, 0, self.len / 2 + 1)))?;
        let from_end = self.ramp(lower.shape(), self.len, -1);
        let upper =
            self.taken(x, IndexRange { start: 0, len: self.len }.clamp(from_end.clone())?)?;
        let is_first = binary(Op::Equal, from_end, n)?;
        let imaginary = graph::select(is_first, 0, graph::unary(Op::Negative, upper), x.dtype)?;
        let real = binary(Op::Multiply, lower, self.factors(x, k.clone(), 1.0, SQRT_2)?)?;
        let spectrum =
            binary(Op::Multiply, from_parts(real, imaginary, self.complex)?, self.turns(x, k)?)?;
        let signal = self.fourier(spectrum, Kind::ToReal, Norm::Forward)?;
        let j = crate::iota(self.len);
        let places = crate::where_((&j & 1).equal(0), &j >> 1, n - 1 - (&j >> 1));
        let places = self.spread(x, graph::cast(places.node?, graph::index_type(self.len)))?;
        let ordered = graph::gather_along(&signal, self.axis, places, x.shape())?;
        binary(Op::Multiply, ordered, self.scale)
    }

    /// A real Fourier transform. The norm leaves it unscaled.
    fn fourier(&self, x: NodeRef, kind: Kind, norm: Norm) -> Result<NodeRef> {
        transformed(
            x,
            kind,
            self.complex,
            &[self.axis],
            &Options::new().lengths(self.len).norm(norm),
        )
    }

    /// A vector, along the axis of an array like `x`.
    fn spread(&self, x: &NodeRef, vector: NodeRef) -> Result<NodeRef> {
        along_axis(&vector, self.axis, x.shape().len())
    }

    /// `first + step * k` at index `k` along the axis.
    fn ramp(&self, shape: &[usize], first: usize, step: isize) -> NodeRef {
        let mut layout = Layout::coordinate(shape, self.axis);
        (layout.offset, layout.strides[self.axis]) = (first as isize, step);
        graph::positions(layout)
    }

    /// The elements at indices along the axis, which are in range and have the result's shape.
    fn taken(&self, x: &NodeRef, indices: NodeRef) -> Result<NodeRef> {
        graph::gather_along(x, self.axis, indices.clone(), indices.shape())
    }

    /// `exp(iπk / 2n)`.
    fn turns(&self, x: &NodeRef, k: Expr<i64>) -> Result<NodeRef> {
        let step = graph::scalar(Scalar::new(std::f64::consts::FRAC_PI_2 / self.len as f64));
        let angles = smallvec![graph::cast(k.node?, x.dtype), graph::cast(step, x.dtype)];
        self.spread(x, graph::helper(TURN, self.complex, angles)?)
    }

    /// `factor` for each term. In an orthogonal transform, term 0 also gets `for_first`.
    fn factors(&self, x: &NodeRef, k: Expr<i64>, factor: f64, for_first: f64) -> Result<NodeRef> {
        let first = if self.is_orthogonal { factor * for_first } else { factor };
        self.spread(x, graph::select(k.equal(0).node?, first, factor, x.dtype)?)
    }

    fn reversed(&self, x: &NodeRef) -> Result<NodeRef> {
        graph::view(x, |all| Ok(all.clone().flipped(self.axis)))
    }

    /// With the signs of the odd elements changed.
    fn alternated(&self, x: &NodeRef) -> Result<NodeRef> {
        let is_odd = self.spread(x, (crate::iota(self.len) & 1).equal(1).node?)?;
        graph::select(is_odd, graph::unary(Op::Negative, x), x, x.dtype)
    }
}
