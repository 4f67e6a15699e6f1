//! Runs linear filters. Each is a chain of passes, or a sum of such chains, in the image's working type.

use cupric::ext::{CallSite, Window};
use cupric::{self as cp, DType, Expr, Float, FloatOrComplex, Number, Result};

use super::window_function;
use crate::scipy_style::{fail, in_working_type, is_complex, is_whole};

/// One pass over an image, with weights of type `V`.
#[derive(Clone)]
pub(in crate::ndimage) enum Pass<V: Number> {
    /// The weights are in the order of the window's places, or if `is_reversed` in the opposite order.
    /// With `skips_zeros`, a NaN under a weight of 0 does not reach the result.
    Weighted { window: Window, weights: Expr<V>, is_reversed: bool, skips_zeros: bool },
    /// A function of `filters.cuh` that has its own weights.
    Fixed(Window, String),
    /// The mean of a box of this many elements.
    Mean(Window, usize),
}

/// How the results of several chains make one.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::ndimage) enum Combine {
    /// There is one chain, and each result is a weighted mean of the image.
    Average,
    Sum,
    /// The root of the sum of their squares.
    Magnitude,
}

pub(in crate::ndimage) fn run<T: Number, V: Number>(
    call: CallSite<'static>,
    x: Expr<T>,
    chains: &[Vec<Pass<V>>],
    combine: Combine,
) -> Result<Expr<T>> {
    if is_complex(V::DTYPE) && !is_complex(T::DTYPE) {
        fail!(Type, "the weights are {}, so the image must be complex, not {}", V::DTYPE, T::DTYPE);
    }
    if chains.iter().all(Vec::is_empty) && chains.len() <= 1 && combine != Combine::Magnitude {
        return Ok(x.copy());
    }
    match T::DTYPE {
        // Many cards are slow in `f64`, and a mean of bytes has no use for it.
        DType::UInt8 | DType::Int8 if combine == Combine::Average => {
            Ok(run_in(call, x.cast(), chains, combine, truncated::<T, f32>)?.cast())
        }
        dtype if is_whole(dtype) => {
            Ok(run_in(call, x.cast(), chains, combine, truncated::<T, f64>)?.cast())
        }
        dtype => {
            in_working_type!(dtype, W => Ok(run_in(call, x.cast::<W>(), chains, combine, |x| x)?.cast()))
        }
    }
}

/// Makes each value one that the integer type `T` holds, as SciPy does after each pass: it drops the
/// fraction, and wraps. A value that only rounding errors keep from the next integer gets that one, so
/// that a flat region stays as it is.
pub(in crate::ndimage) fn truncated<T: Number, F: Float>(x: Expr<F>) -> Expr<F> {
    let room = if F::DTYPE == DType::Float32 { 1e-3 } else { 1e-6 };
    let nudged = &x + cp::full([], room).cast::<F>().copysign(&x).cast::<F>();
    let wrapped = match F::DTYPE {
        DType::Float32 => nudged.clone().cast::<i32>().cast::<T>().cast::<F>(),
        _ => nudged.clone().cast::<i64>().cast::<T>().cast::<F>(),
    };
    match T::DTYPE {
        DType::UInt64 => {
            cp::where_(nudged.clone().gt(0), nudged.trunc().cast::<F>(), wrapped).cast::<T>().cast()
        }
        _ => wrapped,
    }
}

/// `rounded` follows each step whose result SciPy stores in the image's own type.
fn run_in<W: FloatOrComplex, V: Number>(
    call: CallSite<'static>,
    x: Expr<W>,
    chains: &[Vec<Pass<V>>],
    combine: Combine,
    rounded: fn(Expr<W>) -> Expr<W>,
) -> Result<Expr<W>> {
    let mut total = None;
    for chain in chains {
        let mut term =
            chain.iter().try_fold(x.clone(), |x, pass| pass.apply(call, x).map(rounded))?;
        if combine == Combine::Magnitude {
            term = rounded(&term * &term);
        }
        total = Some(match total {
            Some(earlier) => rounded(earlier + term),
            None => term,
        });
    }
    Ok(match total {
        Some(squares) if combine == Combine::Magnitude => rounded(squares.sqrt()),
        total => total.unwrap_or(x),
    })
}

impl<V: Number> Pass<V> {
    fn apply<W: FloatOrComplex>(&self, call: CallSite<'static>, x: Expr<W>) -> Result<Expr<W>> {
        match self {
            Self::Weighted { window, weights, is_reversed, skips_zeros } => {
                let function =
                    window_function(&format!("correlate<{is_reversed}, {skips_zeros}>"))?;
                match is_complex(V::DTYPE) {
                    true => call.filter(function, window, (x, weights.clone().cast::<W>())),
                    false => call.filter(function, window, (x, weights.clone().cast::<W::Real>())),
                }
            }
            Self::Fixed(window, name) => call.filter(window_function(name)?, window, x),
            Self::Mean(window, count) => {
                let sum: Expr<W> = call.filter(window_function("uniform")?, window, x)?;
                Ok(sum / cp::full([], *count as f64).cast::<W::Real>())
            }
        }
    }
}
