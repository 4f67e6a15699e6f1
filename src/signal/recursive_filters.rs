//! Digital filters that are given by their coefficients.

use cupric::ext::CallSite;
use cupric::traits::Promote;
use cupric::{self as cp, Complex, Expr, FloatOrComplex, IntoExpr, Number, Pad, Result, s};

use super::Options;
use super::convolution::{Part, directly};
use super::recursion::Cascade;
use crate::scipy_style::{fail, in_working_type, is_complex, shape_along, tuple, two_forms};

/// The most values in the state of a recursive filter, which each thread holds.
const MAX_DELAYS: usize = 256;

/// A filter's output, and its state after the last sample, in `f64` or `Complex<f64>`.
pub type Filtered<T> = (Expr<<T as Number>::Quotient>, Expr<<T as Promote<f64>>::Out>);

/// Filters the signals along the last axis, so that `a[0] y[n] = Σ b[k] x[n - k] - Σ a[k] y[n - k]`.
///
/// The recursion is in `f64`, and the result is rounded to the signal's type, or is `f64` for integers. It
/// waits to upload the coefficients.
///
/// ```
/// use cupric::signal::{self, Options};
/// use cupric::{self as cp};
///
/// let x = cp::asarray(&[8.0f32, 0.0, 0.0])?;
/// assert_eq!(signal::lfilter(&[1.0], &[1.0, -0.5], &x).to_vec()?, [8.0, 4.0, 2.0]);
/// assert_eq!(signal::sosfilt(&[[1.0, 0.0, 0.0, 1.0, -0.5, 0.0]], &x).to_vec()?, [8.0, 4.0, 2.0]);
///
/// let (_, state) = signal::lfilter_with(&[1.0], &[1.0, -0.5], &x, Options::new());
/// let (next, _) = signal::lfilter_with(&[1.0], &[1.0, -0.5], &x, Options::new().zi(state));
/// assert_eq!(next.to_vec()?, [9.0, 4.5, 2.25]);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// The expression holds a `Value` error if a list is empty or not finite, `a[0]` is 0, or a recursive filter's
/// order is above 256.
#[track_caller]
pub fn lfilter<T: Number>(
    b: &[f64],
    a: &[f64],
    x: impl IntoExpr<Element = T>,
) -> Expr<T::Quotient> {
    CallSite::here("lfilter").build(|call| {
        Ok(by_transfer_function::<T, f64>(call, b, a, x.into_expr(), &Options::new())?.0)
    })
}

/// [`lfilter`] with [`Options`]: `axis`, `zi`. It also gives the last state, which has the shape of `zi`: that
/// of the signals, with the filter's order in place of their length.
///
/// See [`lfilter`] for an example, and for whether it waits.
///
/// # Errors
/// Those of that function, a `Shape` error if `zi` does not broadcast, and a `Value` error for any other
/// option.
#[track_caller]
pub fn lfilter_with<T: Number + Promote<f64, Out: Number>>(
    b: &[f64],
    a: &[f64],
    x: impl IntoExpr<Element = T>,
    options: Options,
) -> Filtered<T> {
    CallSite::here("lfilter")
        .build(|call| by_transfer_function(call, b, a, x.into_expr(), &options))
}

/// As [`lfilter`], with a cascade of sections of the second order, each `[b0, b1, b2, 1, a1, a2]`. Rounding
/// errors then stay small, however high the order is. It waits to upload the coefficients.
///
/// See [`lfilter`] for an example.
///
/// # Errors
/// The expression holds a `Value` error if there are no sections or over 128, or one is not of that form.
#[track_caller]
pub fn sosfilt<T: Number>(sos: &[[f64; 6]], x: impl IntoExpr<Element = T>) -> Expr<T::Quotient> {
    CallSite::here("sosfilt")
        .build(|call| Ok(by_sections::<T, f64>(call, sos, x.into_expr(), &Options::new())?.0))
}

/// [`sosfilt`] with [`Options`]: `axis`, `zi`. It also gives the last state, which has the shape of `zi`:
/// an axis for the sections, and then the signals' shape with 2 in place of their length.
///
/// See [`lfilter`] for an example, and for whether it waits.
///
/// # Errors
/// Those of [`sosfilt`], a `Shape` error if `zi` does not broadcast, and a `Value` error for any other option.
#[track_caller]
pub fn sosfilt_with<T: Number + Promote<f64, Out: Number>>(
    sos: &[[f64; 6]],
    x: impl IntoExpr<Element = T>,
    options: Options,
) -> Filtered<T> {
    CallSite::here("sosfilt").build(|call| by_sections(call, sos, x.into_expr(), &options))
}

two_forms! {
    /// Runs [`sosfilt`] forwards and then backwards, so that nothing is delayed. It waits to upload the
    /// coefficients.
    ///
    /// ```
    /// let ramp = cupric::arange(0.0, 20.0, 1.0);
    /// let smoothed = cupric::signal::sosfiltfilt(&[[0.25, 0.5, 0.25, 1.0, 0.0, 0.0]], &ramp);
    /// assert_eq!(smoothed.to_vec()?, ramp.to_vec()?);
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`sosfilt`], and a `Shape` error unless the signals are longer than `padlen`.
    fn sosfiltfilt, sosfiltfilt_with[T: Number](
        sos: &[[f64; 6]], x: impl IntoExpr<Element = T>
    ) -> Expr<T::Quotient>;
    options(axis, padlen) build |call, options| {
        in_working_type!(T::DTYPE, W => Ok(both_ways::<W>(call, sos, x.into_expr().cast(), options)?.cast()))
    };
}

fn check_finite(name: &str, coefficients: &[f64]) -> Result<()> {
    match coefficients.iter().find(|value| !value.is_finite()) {
        Some(value) => fail!(Value, "`{name}` must be finite, and has {value}"),
        None if coefficients.is_empty() => fail!(Value, "`{name}` is empty"),
        None => Ok(()),
    }
}

/// The state to start from, for signals along an axis. A cascade's has a first axis for its `sections`.
fn first_state<T: Number>(
    x: &Expr<T>,
    axis: usize,
    sections: Option<usize>,
    order: usize,
    options: &Options,
) -> Result<Expr<Complex<f64>>> {
    options.given.check(&["axis", "zi"])?;
    let shape = x.shape()?;
    let wanted = [sections.as_slice(), &shape[..axis], &[order], &shape[axis + 1..]].concat();
    let Some((given, dtype)) = &options.zi else { return Ok(cp::zeros(wanted)) };
    if is_complex(*dtype) && !is_complex(T::DTYPE) {
        fail!(Type, "`zi` is {dtype}, so the signals must be complex too, and are {}", T::DTYPE);
    }
    let state = given.clone().broadcast_to(&wanted[..]);
    if given.shape()?.len() != wanted.len() || state.shape().is_err() {
        fail!(Shape, "`zi` has shape {}, and needs {}", tuple(given.shape()?), tuple(&wanted));
    }
    Ok(state)
}

fn by_transfer_function<T: Number, S: Number>(
    call: CallSite<'static>,
    b: &[f64],
    a: &[f64],
    x: Expr<T>,
    options: &Options,
) -> Result<(Expr<T::Quotient>, Expr<S>)> {
    check_finite("b", b).and(check_finite("a", a))?;
    if a[0] == 0.0 {
        fail!(Value, "`a[0]` must not be 0");
    }
    let (axis, order) = (options.axis_of(x.shape()?)?, b.len().max(a.len()) - 1);
    let state = first_state(&x, axis, None, order, options)?;
    let normalised =
        |list: &[f64]| Vec::from_iter((0..=order).map(|k| list.get(k).unwrap_or(&0.0) / a[0]));
    if a.len() > 1 {
        return recursively(
            call,
            &Cascade { order, coefficients: [normalised(b), normalised(a)].concat() },
            x,
            axis,
            state,
        );
    }
    let (len, rank) = (x.shape()?[axis], x.shape()?.len());
    let weights = cp::asarray(&normalised(b))?.reshape(shape_along(rank, axis, b.len()));
    let fir = Fir { call, weights, axis, state: options.zi.is_some().then_some(state) };
    let last = match is_complex(T::DTYPE) {
        true => fir.outputs::<Complex<f64>>(x.clone().cast(), len, order)?.cast(),
        false => fir.outputs::<f64>(x.clone().cast(), len, order)?.cast(),
    };
    Ok((in_working_type!(T::DTYPE, W => fir.outputs::<W>(x.cast(), 0, len)?.cast()), last))
}

/// A filter with no recursion. Its last state is what it would go on to give for samples of 0.
struct Fir {
    call: CallSite<'static>,
    weights: Expr<f64>,
    axis: usize,
    state: Option<Expr<Complex<f64>>>,
}

impl Fir {
    fn outputs<W: FloatOrComplex>(
        &self,
        x: Expr<W>,
        start: usize,
        count: usize,
    ) -> Result<Expr<W>> {
        let (mut shape, axis) = (x.shape()?.to_vec(), self.axis);
        let len = std::mem::replace(&mut shape[axis], count);
        let along =
            |value| (0..shape.len()).map(move |other| if other == axis { value } else { 0 });
        let sums = match len {
            0 => cp::zeros(&shape[..]),
            _ => directly(
                self.call,
                x,
                self.weights.clone().cast(),
                &Part { starts: along(start).collect(), shape: shape.clone() },
            )?,
        };
        let Some(state) = &self.state else { return Ok(sums) };
        let padded = state
            .clone()
            .cast::<W>()
            .pad(Vec::from_iter(along(len).map(|after| (0, after))), Pad::Constant(W::zero()));
        Ok(sums + padded.slice_axis(s![start..start + count], axis))
    }
}

fn cascade(sos: &[[f64; 6]]) -> Result<Cascade> {
    check_finite("sos", sos.as_flattened())?;
    if let Some((k, section)) = sos.iter().enumerate().find(|(_, section)| section[3] != 1.0) {
        fail!(Value, "`sos[{k}][3]` must be 1, and is {}", section[3]);
    }
    Ok(Cascade { order: 2, coefficients: sos.concat() })
}

fn by_sections<T: Number, S: Number>(
    call: CallSite<'static>,
    sos: &[[f64; 6]],
    x: Expr<T>,
    options: &Options,
) -> Result<(Expr<T::Quotient>, Expr<S>)> {
    let axis = options.axis_of(x.shape()?)?;
    let state = first_state(&x, axis, Some(sos.len()), 2, options)?;
    recursively(call, &cascade(sos)?, x, axis, state)
}

fn recursively<T: Number, S: Number>(
    call: CallSite<'static>,
    cascade: &Cascade,
    x: Expr<T>,
    axis: usize,
    state: Expr<Complex<f64>>,
) -> Result<(Expr<T::Quotient>, Expr<S>)> {
    let (sections, order) = (cascade.sections().len(), cascade.order);
    if sections * order > MAX_DELAYS {
        fail!(Value, "the filter's order is {}, and the limit is {MAX_DELAYS}", sections * order);
    }
    let (shape, state_shape) = (x.shape()?.to_vec(), state.shape()?.to_vec());
    let (outer, len, inner): (usize, _, usize) =
        (shape[..axis].iter().product(), shape[axis], shape[axis + 1..].iter().product());
    let recursion = cascade.recursion(outer * inner, len, <T::Quotient as cp::Element>::DTYPE);
    let (x, coefficients) = (x.reshape([outer, len, inner]), cp::asarray(&cascade.coefficients)?);
    let state = state.reshape([sections, outer, order, inner]);
    let (y, last): (Expr<T::Quotient>, Expr<S>) = match is_complex(T::DTYPE) {
        true => call
            .apply(recursion, (x, coefficients, state))
            .map(|(y, last): (_, Expr<Complex<f64>>)| (y, last.cast()))?,
        false => call
            .apply(recursion, (x, coefficients, state.real()))
            .map(|(y, last): (_, Expr<f64>)| (y, last.cast()))?,
    };
    Ok((y.reshape(shape), last.reshape(state_shape)))
}

fn both_ways<W: FloatOrComplex>(
    call: CallSite<'static>,
    sos: &[[f64; 6]],
    x: Expr<W>,
    options: &Options,
) -> Result<Expr<W>> {
    let (cascade, axis) = (cascade(sos)?, options.axis_of(x.shape()?)?);
    let (len, rank) = (x.shape()?[axis], x.shape()?.len());
    let zeros_at = |k: usize| sos.iter().filter(|section| section[k] == 0.0).count();
    let padding = options.padlen.unwrap_or(3 * (2 * sos.len() + 1 - zeros_at(2).min(zeros_at(5))));
    if len <= padding {
        fail!(
            Shape,
            "the signals have {len} samples, and need more than `padlen`, which is {padding}"
        );
    }
    // The state in which each section would rest if the signal had always been 1.
    let (mut level, mut at_rest) = (1.0, Vec::new());
    for (b, a) in cascade.sections() {
        let gain = b.iter().sum::<f64>() / a.iter().sum::<f64>();
        at_rest.extend([level * (gain - b[0]), level * (b[2] - a[2] * gain)]);
        level *= gain;
    }
    if !level.is_finite() {
        fail!(Value, "`sos` has a pole at frequency 0, so it has no steady state to start from");
    }
    let at_rest =
        cp::asarray(&at_rest)?.reshape([&[sos.len()], &shape_along(rank, axis, 2)[..]].concat());
    let pass = |x: Expr<W>| {
        let state = &at_rest * x.clone().slice_axis(s![..1], axis).cast::<Complex<f64>>();
        Ok(recursively::<W, f64>(call, &cascade, x, axis, state)?.0.flip(axis))
    };
    let turned =
        |x: Expr<W>| x.clone().slice_axis(s![..1], axis) * 2 - x.slice_axis(s![1..=padding], axis);
    let (before, after) = (turned(x.clone()).flip(axis), turned(x.clone().flip(axis)));
    let filtered: Result<Expr<W>> = pass(cp::concatenate([before, x, after], axis)).and_then(pass);
    Ok(filtered?.slice_axis(s![padding..padding + len], axis))
}
