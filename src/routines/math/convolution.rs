//! The convolution and correlation of vectors. The products of each sliding window are summed as
//! they are computed, so none is stored. A generated kernel does that for short vectors, and
//! `window_sums.rs` for long ones.

use super::window_sums;
use crate::array::{Array, Expr, IntoExpr, operations, page};
use crate::dtype::{DType, Element, Number, Promote};
use crate::error::{Result, bail};
use crate::graph::{self, IndexRange, NodeRef};
use crate::ir::{Op, Reducer};
use crate::layout::AxisSet;
use crate::routines::order::searching::vector_len;
use crate::routines::products::conjugated;
use crate::routines::shape::axes::with_rank;
use crate::routines::shape::pad::{Pad, padded};

/// Which part of the result [`convolve`](fn@convolve) and [`correlate`](fn@correlate) give, for a
/// longer vector of `n` elements and a shorter one of `m`. It is NumPy's `mode`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ConvolveMode {
    /// All `n + m - 1` positions at which the vectors overlap. It is NumPy's default for
    /// `convolve`.
    Full,
    /// The middle `n` positions.
    Same,
    /// The `n - m + 1` positions at which the shorter vector lies wholly within the longer. It is
    /// NumPy's default for `correlate`.
    Valid,
}

impl ConvolveMode {
    /// How far a vector of `len` elements slides past the start and the end of a longer one.
    fn overhang(self, len: usize) -> [usize; 2] {
        match self {
            Self::Full => [len - 1; 2],
            Self::Same => [len / 2, (len - 1) / 2],
            Self::Valid => [0; 2],
        }
    }
}

/// Checks that an operand is a scalar or a vector that is not empty, and gives it as a vector in
/// the type that its products are summed in.
fn vector(node: NodeRef, what: &str, dtype: DType) -> Result<NodeRef> {
    let node = with_rank(node, 1)?;
    if vector_len(&node, what)? == 0 {
        bail!(Shape, "{what} is empty, and needs at least one element");
    }
    Ok(graph::cast(node, dtype.at_least_single()))
}

fn vectors(x: NodeRef, y: NodeRef, dtype: DType) -> Result<(NodeRef, NodeRef)> {
    Ok((vector(x, "the first array", dtype)?, vector(y, "the second array", dtype)?))
}

fn reversed(node: &NodeRef) -> Result<NodeRef> {
    graph::view(node, |layout| Ok(layout.clone().flipped(0)))
}

/// The sum of products at each position of the shorter vector along the longer, from `before`
/// elements ahead of the longer one's start to `after` elements past its end.
fn sliding_sums(long: NodeRef, short: NodeRef, [before, after]: [usize; 2]) -> Result<NodeRef> {
    #[cfg(feature = "distributed")]
    if long.reads_split() || short.reads_split() {
        return crate::split::sliding(long, short, [before, after], sliding_sums);
    }
    let dtype = long.dtype;
    let outputs = before + long.layout.len() + after + 1 - short.layout.len();
    if window_sums::pays(dtype, outputs, short.layout.len()) {
        return window_sums::window_sums(long, short, before, outputs);
    }
    let unpadded = IndexRange { start: before, len: long.layout.len() };
    let windows = |node| graph::view(&node, |all| all.clone().windows(0, short.layout.len()));
    let long = padded(long, &[(before, after)], Pad::Edge)?;
    let mut products = graph::binary(Op::Multiply, windows(long.clone())?, &short)?;
    if before + after != 0 {
        // The products in the padding are masked out. Padding with zeros would not do, because
        // zero times an infinity in the shorter vector is NaN.
        let overlaps = windows(unpadded.holds(graph::coordinate(long.shape(), 0))?)?;
        let zero = graph::zeros(dtype, &[])?;
        products = graph::select(overlaps, products, zero, dtype)?;
    }
    let reducer = if dtype == DType::Bool { Reducer::Max } else { Reducer::Sum };
    Ok(graph::ravel(&graph::reduce(reducer, products, AxisSet::from_iter([1]))?))
}

fn convolution((x, y): (NodeRef, NodeRef), mode: ConvolveMode) -> Result<NodeRef> {
    let (long, short) = if x.layout.len() < y.layout.len() { (y, x) } else { (x, y) };
    sliding_sums(long, reversed(&short)?, mode.overhang(short.layout.len()))
}

/// [`sliding_sums`] needs the longer vector first. If that is `y`, both vectors are reversed, which
/// keeps the lags in increasing order, and exchanges the two overhangs.
fn correlation((x, y): (NodeRef, NodeRef), mode: ConvolveMode) -> Result<NodeRef> {
    let y = conjugated(y);
    let [before, after] = mode.overhang(x.layout.len().min(y.layout.len()));
    match x.layout.len() < y.layout.len() {
        true => sliding_sums(reversed(&y)?, reversed(&x)?, [after, before]),
        false => sliding_sums(x, y, [before, after]),
    }
}

operations! {
    //! Convolution

    /// The discrete convolution of two vectors: element `k` of the full result is the sum over `j`
    /// of `x[j] * y[k - j]`.
    ///
    /// The result is a vector whose length `mode` decides, of the type to which the two promote.
    /// Integers wrap, and `f16` and `bf16` are summed in `f32`.
    ///
    /// The work grows with the product of the lengths, though the memory does not. For two long
    /// vectors, Fourier transforms are faster.
    #[doc = page!(lazy)]
    /// ```
    /// use cupric::{self as cp, ConvolveMode};
    ///
    /// let (x, y) = (cp::asarray(&[1, 2, 3])?, cp::asarray(&[1, 10])?);
    /// assert_eq!(x.convolve(&y, ConvolveMode::Full).to_vec()?, [1, 12, 23, 30]);
    /// assert_eq!(x.convolve(&y, ConvolveMode::Same).to_vec()?, [1, 12, 23]);
    /// assert_eq!(x.correlate(&y, ConvolveMode::Valid).to_vec()?, [21, 32]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression holds a `Shape` error if either array is empty or has more than one axis.
    fn convolve<U>(x, y: impl IntoExpr<Element = U>, mode: ConvolveMode)
        -> Expr<<T as Promote<U>>::Out>
    where [T: Promote<U, Out: Number>, U: Number] {
        Expr::build("convolve", || {
            let dtype = <T as Promote<U>>::Out::DTYPE;
            let both = vectors(x.node?, y.into_expr().node?, dtype)?;
            Ok(graph::cast(convolution(both, mode)?, dtype))
        })
    }

    /// The cross-correlation of two vectors: for each lag `k` in increasing order, the sum over `j`
    /// of `x[j + k] * conj(y[j])`.
    ///
    /// Its length, element type and cost are those of [`convolve`](fn@convolve).
    #[doc = page!(lazy, see(convolve))]
    /// # Errors
    /// The expression holds a `Shape` error if either array is empty or has more than one axis.
    fn correlate<U>(x, y: impl IntoExpr<Element = U>, mode: ConvolveMode)
        -> Expr<<T as Promote<U>>::Out>
    where [T: Promote<U, Out: Number>, U: Number] {
        Expr::build("correlate", || {
            let dtype = <T as Promote<U>>::Out::DTYPE;
            let both = vectors(x.node?, y.into_expr().node?, dtype)?;
            Ok(graph::cast(correlation(both, mode)?, dtype))
        })
    }
}
