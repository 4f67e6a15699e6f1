//! The bins and the options of histograms that have weights, densities or several axes.

use std::ops::RangeInclusive;

use crate::array::{Array, Expr, IntoExpr};
use crate::dtype::{RealNumber, for_tuples};
use crate::error::Result;
use crate::graph::NodeRef;

/// The bins of a histogram: a number of equally wide ones, or an [`Array`] or [`Expr`] of their edges.
///
/// With several axes, that serves each of them. A Rust array, `Vec` or tuple of those has one for each, so
/// `[10, 20]` is never a list of edges.
///
/// See [`histogram2d`](fn@crate::histogram2d) for an example.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not give a histogram's bins",
    note = "write a `usize` for their number, edges that `cp::asarray` has uploaded, or one of those for each axis, as in `[10, 20]`"
)]
pub trait Bins: sealed::Listed {}

/// The bins along one axis.
#[derive(Clone)]
pub(super) enum AxisBins {
    Count(usize),
    Edges(Result<NodeRef>),
}

mod sealed {
    /// The bins of each axis, or the one kind that serves them all.
    pub struct List(pub(in super::super) Vec<super::AxisBins>);

    pub trait Listed {
        fn list(self) -> List;
    }
}
use sealed::{List, Listed};

/// Each row reads `[generics] type => |value| the bins that it stands for`.
macro_rules! bins {
    ($([$($generics:tt)*] $type:ty => |$this:pat_param| $list:expr;)*) => {$(
        impl<$($generics)*> Bins for $type {}
        impl<$($generics)*> Listed for $type {
            fn list(self) -> List {
                let $this = self;
                List($list.into_iter().collect())
            }
        }
    )*};
}

bins! {
    [] usize => |count| [AxisBins::Count(count)];
    [T: RealNumber] Array<T> => |edges| [AxisBins::Edges(Ok(edges.node))];
    [T: RealNumber] &Array<T> => |edges| edges.clone().list().0;
    [T: RealNumber] Expr<T> => |edges| [AxisBins::Edges(edges.node)];
    [T: RealNumber] &Expr<T> => |edges| edges.clone().list().0;
    [B: Bins, const N: usize] [B; N] => |each| each.into_iter().flat_map(|bins| bins.list().0);
    [B: Bins] Vec<B> => |each| each.into_iter().flat_map(|bins| bins.list().0);
}

macro_rules! tuple {
    ($($item:ident)+) => {
        bins! { [$($item: Bins),*] ($($item,)*) => |($($item,)*)| [$($item.list().0),*].concat(); }
    };
}
for_tuples!(tuple: A B C D E F G H I J K L);

/// NumPy's optional arguments `range`, `weights` and `density`, for
/// [`histogram_with`](fn@crate::histogram_with) and its kin.
///
/// ```
/// use cupric::{self as cp, HistogramOptions};
///
/// let (x, weights) = (cp::asarray(&[0.5, 1.0, 3.0])?, cp::asarray(&[1, 2, 5])?);
/// let options = HistogramOptions::new().range(0.0..=4.0).weights(&weights);
/// assert_eq!(x.histogram_with(2, options.clone()).0.to_vec()?, [3.0, 5.0]);
/// assert_eq!(x.histogram_with(2, options.density(true)).0.to_vec()?, [0.1875, 0.3125]);
/// # Ok::<(), cp::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct HistogramOptions {
    /// None, one for all the axes, or one for each.
    pub(super) ranges: Vec<RangeInclusive<f64>>,
    pub(super) weights: Option<Expr<f64>>,
    pub(super) is_density: bool,
}

impl HistogramOptions {
    /// The default options: bins from the least value to the greatest, in which each value counts 1.
    ///
    /// See [`HistogramOptions`] for an example.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the range that equally wide bins span, along every axis. Values outside it, and NaN, are
    /// not counted.
    ///
    /// See [`HistogramOptions`] for an example.
    pub fn range(self, range: RangeInclusive<f64>) -> Self {
        self.ranges([range])
    }

    /// Sets a [`range`](Self::range) for each axis.
    ///
    /// See [`histogram2d`](fn@crate::histogram2d) for an example.
    pub fn ranges(self, ranges: impl IntoIterator<Item = RangeInclusive<f64>>) -> Self {
        Self { ranges: ranges.into_iter().collect(), ..self }
    }

    /// Gives each value or point a weight, which it adds to its bin. The weights are added as `f64` in
    /// no fixed order, so the last bits may vary between runs.
    ///
    /// See [`HistogramOptions`] for an example.
    pub fn weights(self, weights: impl IntoExpr<Element: RealNumber>) -> Self {
        Self { weights: Some(weights.into_expr().cast()), ..self }
    }

    /// Sets whether the result is a probability density: each bin's share of the total, divided by its
    /// width, area or volume.
    ///
    /// See [`HistogramOptions`] for an example.
    pub fn density(self, is_density: bool) -> Self {
        Self { is_density, ..self }
    }
}
