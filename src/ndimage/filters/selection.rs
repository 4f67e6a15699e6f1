//! Filters that pick one element of each window, or hand the window to a user's function.

use cupric::ext::{CallSite, Window, WindowFunction};
use cupric::traits::Axis;
use cupric::{Expr, IntoExpr, Number, RealNumber, Result};

use super::correlation::along;
use super::window_function;
use crate::ndimage::arguments::{Neighbourhood, Values};
use crate::ndimage::placement::Placement;
use crate::ndimage::{Footprint, Options};
use crate::scipy_style::{fail, two_forms};

/// A box of up to this many elements takes one pass. A larger one takes a pass for each axis.
pub(super) const MAX_BOX_IN_ONE_PASS: usize = 49;
/// A window of up to this many 32-bit words is sorted in registers. In a larger one, the wanted element is
/// found bit by bit.
const MAX_SORTED_WORDS: usize = 128;
/// From this many elements on, a GPU is busy even if a thread bisects several windows.
const MIN_ELEMENTS_FOR_RUNS: usize = 1 << 17;

two_forms! {
    /// The least element of each window, or NaN if the window has one. Nothing waits.
    ///
    /// ```
    /// use cupric::{self as cp, ndimage};
    ///
    /// let x = cp::asarray(&[5, 1, 7, 3, 9])?;
    /// assert_eq!(ndimage::minimum_filter(&x, 3).to_vec()?, [1, 1, 1, 3, 3]);
    /// assert_eq!(ndimage::maximum_filter(&x, [true, false, true]).to_vec()?, [5, 7, 3, 9, 9]);
    /// assert_eq!(ndimage::maximum_filter1d(&x, 2, 0).to_vec()?, [5, 5, 7, 7, 9]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression holds a `Value` or a `Shape` error if a size is below 1, a footprint has no true
    /// element, or either does not match the number of axes.
    fn minimum_filter, minimum_filter_with[T: RealNumber](
        x: impl IntoExpr<Element = T>, size: impl Footprint
    ) -> Expr<T>;
    options(mode, cval, origin, axes) build |call, options| {
        Extreme::Least.filter(call, x.into_expr(), &size.neighbourhood()?, options)
    };

    /// The greatest element of each window, or NaN if the window has one. Nothing waits.
    ///
    /// See [`minimum_filter`] for an example.
    fn maximum_filter, maximum_filter_with[T: RealNumber](
        x: impl IntoExpr<Element = T>, size: impl Footprint
    ) -> Expr<T>;
    options(mode, cval, origin, axes) build |call, options| {
        Extreme::Greatest.filter(call, x.into_expr(), &size.neighbourhood()?, options)
    };

    /// As [`minimum_filter`], along one axis. Nothing waits.
    ///
    /// See [`minimum_filter`] for an example.
    fn minimum_filter1d, minimum_filter1d_with[T: RealNumber](
        x: impl IntoExpr<Element = T>, size: usize, axis: impl Axis
    ) -> Expr<T>;
    options(mode, cval, origin) build |call, options| {
        along(x, axis, options, |x, options| Extreme::Least.filter(call, x, &line(size), options))
    };

    /// As [`maximum_filter`], along one axis. Nothing waits.
    ///
    /// See [`minimum_filter`] for an example.
    fn maximum_filter1d, maximum_filter1d_with[T: RealNumber](
        x: impl IntoExpr<Element = T>, size: usize, axis: impl Axis
    ) -> Expr<T>;
    options(mode, cval, origin) build |call, options| {
        along(x, axis, options, |x, options| Extreme::Greatest.filter(call, x, &line(size), options))
    };

    /// The median of each window. Of an even number of elements it is the upper of the middle two, and NaN
    /// counts as the greatest value. Nothing waits.
    ///
    /// ```
    /// use cupric::{self as cp, ndimage};
    ///
    /// let x = cp::asarray(&[5, 1, 7, 3, 9])?;
    /// assert_eq!(ndimage::median_filter(&x, 3).to_vec()?, [5, 5, 3, 7, 9]);
    /// assert_eq!(ndimage::rank_filter(&x, -2, 5).to_vec()?, [5, 5, 7, 9, 9]);
    /// assert_eq!(ndimage::percentile_filter(&x, 20.0, 5).to_vec()?, [1, 3, 3, 3, 3]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`minimum_filter`].
    fn median_filter, median_filter_with[T: RealNumber](
        x: impl IntoExpr<Element = T>, size: impl Footprint
    ) -> Expr<T>;
    options(mode, cval, origin, axes) build |call, options| {
        ranked(call, x.into_expr(), size, options, |count| Ok(count / 2))
    };

    /// The element of each window that would have index `rank` if the window were sorted. A negative rank
    /// counts from the end. Nothing waits.
    ///
    /// See [`median_filter`] for an example.
    ///
    /// # Errors
    /// As for [`minimum_filter`], and a `Value` error if the window has no such rank.
    fn rank_filter, rank_filter_with[T: RealNumber](
        x: impl IntoExpr<Element = T>, rank: isize, size: impl Footprint
    ) -> Expr<T>;
    options(mode, cval, origin, axes) build |call, options| {
        ranked(call, x.into_expr(), size, options, |count| rank_within(rank, count))
    };

    /// As [`rank_filter`], with a rank that is a percentage of the window's elements. Nothing waits.
    ///
    /// See [`median_filter`] for an example.
    fn percentile_filter, percentile_filter_with[T: RealNumber](
        x: impl IntoExpr<Element = T>, percentile: f64, size: impl Footprint
    ) -> Expr<T>;
    options(mode, cval, origin, axes) build |call, options| {
        ranked(call, x.into_expr(), size, options, |count| rank_of_percentile(percentile, count))
    };

    /// Applies a [`#[device]`](macro@cupric::device) function to each window, whose elements it gets in
    /// row-major order. That is also the way to write a stencil of your own. Nothing waits.
    ///
    /// ```
    /// use cupric::{self as cp, ndimage};
    ///
    /// #[cp::device]
    /// fn is_peak(window: &[f32]) -> bool {
    ///     window.iter().all(|&other| other <= window[window.len() / 2])
    /// }
    ///
    /// let x = cp::asarray(&[[0.0f32, 3.0, 1.0], [2.0, 1.0, 0.0]])?;
    /// assert_eq!(ndimage::generic_filter(&x, is_peak, 3).flatnonzero()?.to_vec()?, [1]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`minimum_filter`]. It also fails if the function is not a device function, or a window has
    /// over 16 KiB.
    fn generic_filter, generic_filter_with[T: Number, U: Number](
        x: impl IntoExpr<Element = T>, function: impl Fn(&[T]) -> U, size: impl Footprint
    ) -> Expr<U>;
    options(mode, cval, origin, axes) build |call, options| {
        let x = x.into_expr();
        let (window, _) = Placement::new(x.shape()?, options)?.window_of(&size.neighbourhood()?)?;
        call.filter(WindowFunction::from_rust(function)?, &window, x)
    };
}

fn line(size: usize) -> Neighbourhood {
    Neighbourhood::Size(Values::One(size.try_into().unwrap_or(i64::MAX)))
}

fn rank_within(rank: isize, count: usize) -> Result<usize> {
    match if rank < 0 { count.checked_add_signed(rank) } else { Some(rank as usize) } {
        Some(rank) if rank < count => Ok(rank),
        _ => fail!(Value, "`rank` is {rank}, and the window has {count} elements"),
    }
}

fn rank_of_percentile(percentile: f64, count: usize) -> Result<usize> {
    if !(-100.0..=100.0).contains(&percentile) {
        fail!(Value, "`percentile` must be from -100 to 100, and is {percentile}");
    }
    let percentile = if percentile < 0.0 { percentile + 100.0 } else { percentile };
    Ok(((count as f64 * percentile / 100.0) as usize).min(count - 1))
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::ndimage) enum Extreme {
    Least,
    Greatest,
}

impl Extreme {
    fn filter<T: Number>(
        self,
        call: CallSite<'static>,
        x: Expr<T>,
        neighbourhood: &Neighbourhood,
        options: &Options,
    ) -> Result<Expr<T>> {
        let placement = Placement::new(x.shape()?, options)?;
        self.over(call, x, neighbourhood, &placement)
    }

    pub fn over<T: Number>(
        self,
        call: CallSite<'static>,
        x: Expr<T>,
        neighbourhood: &Neighbourhood,
        placement: &Placement,
    ) -> Result<Expr<T>> {
        let (window, count) = placement.window_of(neighbourhood)?;
        let lens = placement.lens_of(neighbourhood)?;
        let name = if self == Self::Least { "minimum" } else { "maximum" };
        let pass = |x, window: &Window| call.filter(window_function(name)?, window, x);
        if count <= MAX_BOX_IN_ONE_PASS
            || count < lens.iter().copied().fold(1, usize::saturating_mul)
        {
            return pass(x, &window);
        }
        let mut long = lens.into_iter().enumerate().filter(|&(_, len)| len > 1);
        long.try_fold(x, |x, (k, len)| pass(x, &placement.line(k, len)?))
    }

    /// The extreme of each window's elements plus the heights, which have one for each place.
    pub fn with_heights<T: Number>(
        self,
        call: CallSite<'static>,
        x: Expr<T>,
        heights: Expr<T>,
        window: &Window,
    ) -> Result<Expr<T>> {
        let name = format!("extreme_of_sums<{}>", self == Self::Greatest);
        call.filter(window_function(&name)?, window, (x, heights))
    }
}

fn ranked<T: Number>(
    call: CallSite<'static>,
    x: Expr<T>,
    size: impl Footprint,
    options: &Options,
    rank_among: impl FnOnce(usize) -> Result<usize>,
) -> Result<Expr<T>> {
    let (neighbourhood, placement) = (size.neighbourhood()?, Placement::new(x.shape()?, options)?);
    let (window, count) = placement.window_of(&neighbourhood)?;
    let rank = rank_among(count)?;
    let size = T::DTYPE.size();
    let function = if rank == count - 1 {
        return Extreme::Greatest.over(call, x, &neighbourhood, &placement);
    } else if count.saturating_mul(size.div_ceil(4)) <= MAX_SORTED_WORDS {
        let levels = count.next_power_of_two().ilog2() as usize;
        window_function(&format!("rank_by_merging<{rank}>"))?
            .cost(count * levels * levels / 4 * size.div_ceil(4))
    } else {
        // A low cost lets a thread take a run of windows, for which a small image has too few.
        let is_small = x.shape()?.iter().product::<usize>() < MIN_ELEMENTS_FOR_RUNS;
        let cost = if is_small { usize::MAX } else { count.clamp(256, 512) };
        window_function(&format!("rank_by_bisection<{rank}>"))?.cost(cost)
    };
    call.filter(function, &window, x)
}
