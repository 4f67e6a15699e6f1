//! The edges of equally wide bins. The host finds their spacing, and the device computes each edge.

use std::ops::RangeInclusive;

use half::{bf16, f16};
use smallvec::smallvec;

use super::count_bins::Edges;
use super::histograms::value_of;
use crate::array::Expr;
use crate::dtype::{DType, Element, RealNumber, Scalar, Value};
use crate::error::{CallSite, Result, bail};
use crate::graph::{self, NodeRef};
use crate::ir::Op;
use crate::layout::check_computed_shape;
use crate::primitive::ArrayType;
use crate::routines::host_lists::list_node;
use crate::routines::host_step::HostStep;

/// From this many bins on, counting computes the edges that it needs. Fewer edges stay in the L1
/// cache, and reading them there takes no `f64` arithmetic.
const MIN_BINS_TO_COMPUTE_EDGES: usize = 1 << 11;
/// Edges that are only a few roundings apart are compared one by one. More than this many are
/// refused unseen.
const MAX_COMPARED_EDGES: usize = 1 << 32;

/// Equally wide bins. Edge `k` is `k * step + low`, and the last is `high`. Each operation rounds to
/// `working`, as in NumPy, since the last bit of an edge decides some counts.
#[derive(Clone)]
pub(super) struct EqualBins {
    bins: usize,
    /// `[low, step, high]` as a vector of `f64`.
    spacing: NodeRef,
    working: DType,
    /// The vector of `bins + 1` edges.
    pub edges: NodeRef,
}

impl EqualBins {
    /// Bins over a range, whose edges have the type `dtype`.
    pub fn over(range: RangeInclusive<f64>, bins: usize, dtype: DType) -> Result<Self> {
        check_count(bins)?;
        let working = DType::Float64;
        let spacing = spacing(range, bins, working, dtype)?;
        let scalars = spacing.map(|number| graph::scalar(Scalar::new(number)));
        let edges = graph::cast(edges(scalars, bins, working)?, dtype);
        Ok(Self { bins, spacing: list_node(spacing.to_vec(), &[3])?, working, edges })
    }

    /// Bins from the smallest element to the largest. Evaluating them waits for those two, so that
    /// an error can give their values.
    pub fn spanning<T: RealNumber>(
        call: CallSite<'static>,
        x: &Expr<T>,
        bins: usize,
    ) -> Result<Self> {
        let working = T::Quotient::DTYPE;
        if x.root()?.layout.len() == 0 {
            return Self::over(0.0..=1.0, bins, working);
        }
        check_count(bins)?;
        let step = HostStep {
            name: "histogram",
            description: "downloads the smallest and largest elements, and spaces the edges",
            result: ArrayType::new(DType::Float64, &[3]),
            work: |inputs, _| {
                let [low, high] = [&inputs[0], &inputs[1]].map(value_of::<T>);
                let range = low?.to_f64()..=high?.to_f64();
                let (bins, dtype) = (inputs[2].shape()[0], T::Quotient::DTYPE);
                list_node(spacing(range, bins, dtype, dtype)?.to_vec(), &[3])
            },
        };
        // This input has no elements. Its shape tells the step the number of bins.
        let counted = graph::zeros(working, &[bins, 0])?;
        let [low, high] = [crate::min(x, ..).node?, crate::max(x, ..).node?];
        let spacing = step.apply(call, smallvec![low, high, counted])?;
        let part = |k| graph::view(&spacing, |layout| Ok(layout.narrowed(0, k, 1)));
        let edges = edges([part(0)?, part(1)?, part(2)?], bins, working)?;
        Ok(Self { bins, spacing, working, edges })
    }

    /// The edges in the form that counting is fastest with.
    pub fn for_counting(self) -> Edges {
        let Self { bins, spacing, working, edges } = self;
        match bins >= MIN_BINS_TO_COMPUTE_EDGES {
            true => Edges::Spaced { bins, spacing, working, dtype: edges.dtype },
            false => Edges::Listed(edges),
        }
    }
}

fn check_count(bins: usize) -> Result<()> {
    if bins == 0 {
        bail!(Value, "there must be at least 1 bin, not 0");
    }
    check_computed_shape(&[bins]).map(drop)
}

/// The vector of edges, as `working`. `SpacedEdges` in `count_bins.cuh` computes the same.
fn edges([low, step, high]: [NodeRef; 3], bins: usize, working: DType) -> Result<NodeRef> {
    let index = graph::iota(&[bins + 1])?;
    let offset = graph::binary_in(working, Op::Multiply, &index, step)?;
    let edge = graph::binary_in(working, Op::Add, offset, low)?;
    graph::select(graph::binary(Op::Equal, index, graph::count(bins))?, high, edge, working)
}

/// `[low, step, high]` for bins over a range, if their edges are distinct as `dtype`.
fn spacing(
    range: RangeInclusive<f64>,
    bins: usize,
    working: DType,
    dtype: DType,
) -> Result<[f64; 3]> {
    let (mut low, mut high) = range.into_inner();
    if !(low.is_finite() && high.is_finite()) {
        bail!(Value, "the range from {low} to {high} is not finite");
    }
    if low > high {
        bail!(Value, "the range from {low} to {high} falls");
    }
    let round = |x| rounded(x, working);
    if low == high {
        (low, high) = (round(low - 0.5), round(high + 0.5));
    }
    let span = round(high - low);
    let step = round(span / round(bins as f64));

    // Rounding cannot bring two edges together if the step is longer than this.
    let largest = rounded(low.abs().max(high.abs()), dtype);
    let [(working_epsilon, _), (epsilon, smallest_normal)] = [working, dtype].map(precision);
    let blur = working_epsilon * (2.0 * span + largest) + epsilon * largest + smallest_normal;
    let edge = |k: usize| match k == bins {
        true => rounded(high, dtype),
        false => rounded(round(round(round(k as f64) * step) + low), dtype),
    };
    let rises = |k| edge(k) < edge(k + 1);
    // Edges are coarsest at one of the ends, so both ends are compared first.
    let all_rise = || (0..bins.div_ceil(2)).all(|k| rises(k) && rises(bins - 1 - k));
    if !(step > blur || bins <= MAX_COMPARED_EDGES && all_rise()) {
        bail!(Value, "{bins} bins from {low} to {high} cannot have distinct edges in {dtype}");
    }
    Ok([low, step, high])
}

/// The nearest value of a float type.
fn rounded(x: f64, dtype: DType) -> f64 {
    match dtype {
        DType::Float64 => x,
        DType::Float32 => f64::from(x as f32),
        _ => Value::Float(x).to_scalar(dtype).expect("edges are floats").value().to_f64(),
    }
}

/// A float type's epsilon, and its smallest normal number.
fn precision(dtype: DType) -> (f64, f64) {
    match dtype {
        DType::Float16 => (f16::EPSILON.into(), f16::MIN_POSITIVE.into()),
        DType::BFloat16 => (bf16::EPSILON.into(), bf16::MIN_POSITIVE.into()),
        DType::Float32 => (f32::EPSILON.into(), f32::MIN_POSITIVE.into()),
        _ => (f64::EPSILON, f64::MIN_POSITIVE),
    }
}
