//! SciPy's optional arguments.

use cupric::ext::{self, Boundary};
use cupric::ndarray::ArrayD;
use cupric::traits::Shape;
use cupric::{Bits, Complex, Expr, IntoExpr, RealNumber, Result};

use super::arguments::{Index, Labels, PerAxis, Structure, Values};
use crate::scipy_style::{Given, setters};

/// How an image goes on past its edges: SciPy's `mode`. Each variant is shown around `a b c`.
///
/// The default is `Reflect` for filters, and `Constant` for interpolation. A filter takes each `Grid` mode
/// for its plain twin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mode {
    /// `c b a | a b c | c b a`
    Reflect,
    /// `k k k | a b c | k k k`, where `k` is [`cval`](Options::cval). Interpolation gives `k` at any
    /// point past the first or the last sample.
    Constant,
    /// `a a a | a b c | c c c`
    Nearest,
    /// `b c b | a b c | b a b`
    Mirror,
    /// `a b c | a b c | a b c`. Interpolation lays the last sample over the next period's first.
    Wrap,
    /// The same as `Reflect`.
    GridMirror,
    /// As `Constant`, but interpolation blends the edge with `k`.
    GridConstant,
    /// As `Wrap`, but interpolation has the whole axis as its period.
    GridWrap,
}

impl Mode {
    /// What the mode means for a filter.
    pub(super) fn boundary(self) -> Boundary {
        match self {
            Self::Reflect | Self::GridMirror => Boundary::Reflect,
            Self::Constant | Self::GridConstant => Boundary::Constant,
            Self::Nearest => Boundary::Nearest,
            Self::Mirror => Boundary::Mirror,
            Self::Wrap | Self::GridWrap => Boundary::Wrap,
        }
    }
}

/// SciPy's optional arguments, for the `_with` functions. Each function's page lists those that it
/// takes, and any other is an error. A [`Mode`] alone also serves.
///
/// ```
/// use cupric::ndimage::{self, Mode, Options};
/// use cupric::{self as cp};
///
/// let x = cp::asarray(&[[1.0, 2.0, 6.0], [3.0, 3.0, 3.0]])?;
/// let along_rows = Options::new().axes(1).mode(Mode::Constant).cval(3.0);
/// assert_eq!(ndimage::uniform_filter_with(&x, 3, along_rows).slice(cp::s![.., 0]).to_vec()?, [2.0, 3.0]);
/// # Ok::<(), cp::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    pub(super) given: Given,
    pub(super) axes: Option<Values<i64>>,
    pub(super) mode: Option<Values<Mode>>,
    pub(super) cval: Option<Complex<f64>>,
    pub(super) origin: Option<Values<i64>>,
    pub(super) order: Option<Values<i64>>,
    pub(super) truncate: Option<f64>,
    pub(super) radius: Option<Values<i64>>,
    pub(super) real_fft: Option<(usize, isize)>,
    pub(super) prefilter: Option<bool>,
    pub(super) offset: Option<Values<f64>>,
    pub(super) output_shape: Option<Result<Vec<usize>>>,
    pub(super) reshape: Option<bool>,
    pub(super) grid_mode: Option<bool>,
    pub(super) structure: Option<Result<ArrayD<f64>>>,
    pub(super) iterations: Option<usize>,
    pub(super) mask: Option<Expr<bool>>,
    pub(super) border_value: Option<bool>,
    pub(super) sampling: Option<Values<f64>>,
    pub(super) labels: Option<Expr<i64>>,
    pub(super) index: Option<Result<Index>>,
    pub(super) max_label: Option<usize>,
}

impl Options {
    /// SciPy's defaults. See [`Options`] for an example.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// The axes to work along, so that the others are a stack. Whatever has a value or an axis for each
        /// axis then has one for each of these, in this order. The default is all of them, but for `rotate`.
        axes[](axes: impl PerAxis<i64>) => axes.values();
        /// How the image goes on past its edges. A filter may have a mode for each axis.
        mode[](mode: impl PerAxis<Mode>) => mode.values();
        /// The value past the edges in the constant modes, which is 0 by default.
        cval[](value: impl Into<Complex<f64>>) => value.into();
        /// Moves a filter's window towards lower indices, or if it is negative towards higher ones.
        origin[](origin: impl PerAxis<i64>) => origin.values();
        /// For a Gaussian, the order of the derivative, which is 0 by default. For interpolation, the
        /// order of the spline, from 0 to 5, which is 3 by default.
        order[](order: impl PerAxis<i64>) => order.values();
        /// Cuts a Gaussian off at this many standard deviations, which is 4 by default.
        truncate[](deviations: f64) => deviations;
        /// Cuts a Gaussian off at this distance, whatever `truncate` is.
        radius[](radius: impl PerAxis<i64>) => radius.values();
        /// Says that a spectrum is a real transform along `axis` of `n` samples: SciPy's `n` and `axis`.
        real_fft[](n: usize, axis: isize) => (n, axis);
        /// Whether interpolation starts with [`spline_filter`](super::spline_filter), as it does by default.
        prefilter[](prefilter: bool) => prefilter;
        /// What an affine transform adds to the image's coordinates.
        offset[](offset: impl PerAxis<f64>) => offset.values();
        /// The shape of an affine transform's result, which is the image's by default.
        output_shape[](shape: impl Shape) => ext::shape(shape);
        /// Whether a rotation's result grows to hold the whole image, as it does by default.
        reshape[](reshape: bool) => reshape;
        /// Whether a zoom lines up the outer edges of the outer pixels, and not their centres.
        grid_mode[](grid_mode: bool) => grid_mode;
        /// For binary morphology and labels, the neighbours, which are its elements that are not 0. The
        /// default is a cross. For grey morphology, the height at each place of the footprint.
        structure[](structure: impl Structure) => structure.elements();
        /// How often to repeat an erosion or a dilation. With 0 it repeats until nothing changes, and waits.
        iterations[](iterations: usize) => iterations;
        /// The elements that binary morphology may change: those where this is not 0.
        mask[T: RealNumber](mask: impl IntoExpr<Element = T>) => mask.into_expr().cast();
        /// The value past the edges in binary morphology, which is `false` by default.
        border_value[](value: bool) => value;
        /// The distance between neighbours, which is 1 by default.
        sampling[](sampling: impl PerAxis<f64>) => sampling.values();
        /// The label of each element. Without an `index`, those with a positive label are measured together.
        labels[T: Bits](labels: impl IntoExpr<Element = T>) => labels.into_expr().cast();
        /// The labels to measure, each apart.
        index[](index: impl Labels) => index.index();
        /// The last label that [`find_objects`](super::find_objects) looks for.
        max_label[](label: usize) => label;
    }

    /// The axes of an image to work along.
    pub(super) fn axes_of(&self, shape: &[usize]) -> Result<Vec<usize>> {
        match &self.axes {
            None => Ok((0..shape.len()).collect()),
            Some(Values::One(axis)) => ext::axes(*axis, shape),
            Some(Values::Each(axes)) => ext::axes(&axes[..], shape),
        }
    }

    /// These options, for a function that works along one axis.
    pub(super) fn along(&self, axis: usize) -> Self {
        self.clone().axes(axis)
    }
}

impl From<Mode> for Options {
    fn from(mode: Mode) -> Self {
        Self::new().mode(mode)
    }
}
