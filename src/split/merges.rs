//! Reductions and scans along the split axis. Each rank reduces its own part, and the partial results, one row for each
//! rank, are a split array themselves. They are merged in the ranks' order, so every rank gets the same bits.

use std::hash::Hash;

use smallvec::smallvec;

use super::heuristics::should_share_merge;
use super::operations::{moved, operation, stored};
use super::placement::placement_of;
use crate::dtype::{DType, Kind};
use crate::error::Result;
use crate::graph::split::{Cost, Need, Needs, Rule};
use crate::graph::{self, Inputs, Node, NodeRef};
use crate::ir::{Op, Opcode, Reducer};
use crate::layout::{AxisSet, Layout, Parts, Region, Span};
use crate::primitive::ArrayType;
use crate::ranks::Group;

type Build = Box<dyn Fn(Span, Inputs) -> Result<NodeRef> + Send + Sync>;

/// A matrix with a row for each rank whose part has elements.
struct Partials {
    /// The part of each row.
    spans: Vec<Span>,
    /// For each input, its axis that is divided so, or `None` if all of it is read.
    axes: Vec<Option<usize>>,
    build: Build,
    cost: Cost,
}

impl Rule for Partials {
    fn widened(&self, node: &Node, region: Region) -> Region {
        region.with(1, 0..node.shape()[1]).expect("a row has elements")
    }

    fn needs(&self, node: &Node, region: &Region) -> Needs {
        let span = self.spans[region.0[0].start];
        let need = |(input, (own, axis)): (usize, (&NodeRef, &Option<usize>))| {
            let all = super::whole(own);
            Need { input, region: axis.and_then(|axis| all.with(axis, span)).unwrap_or(all) }
        };
        node.inputs.iter().zip(&self.axes).enumerate().map(need).collect()
    }

    fn build(&self, _: &Node, region: &Region, _: &[Need], inputs: Inputs) -> Result<NodeRef> {
        graph::reshape(&(self.build)(self.spans[region.0[0].start], inputs)?, &region.shape())
    }

    fn cost(&self) -> Cost {
        self.cost
    }
}

/// The ranks that have parts, and what they reduce.
struct Shares<'a> {
    group: &'a Group,
    parts: &'a Parts,
    inputs: Inputs,
    axes: Vec<Option<usize>>,
    /// The number of elements in a partial result.
    len: usize,
}

fn along_rows() -> AxisSet {
    AxisSet::from_iter([0])
}

impl Shares<'_> {
    fn spans(&self) -> impl Iterator<Item = Span> {
        (0..self.parts.ranks()).map(|rank| self.parts.span(rank))
    }

    /// The rows that `build` gives, each on its own rank.
    fn partials(
        &self,
        details: impl Hash,
        dtype: DType,
        build: impl Fn(Span, Inputs) -> Result<NodeRef> + Send + Sync + 'static,
    ) -> Result<NodeRef> {
        let rows = Parts::of_lengths(0, self.spans().map(|span| span.len().min(1)));
        let spans = self.spans().filter(|span| span.len() != 0).collect();
        let cost = if self.group.size() == 1 { Cost::High } else { Cost::Stored };
        let rule = Partials { spans, axes: self.axes.clone(), build: Box::new(build), cost };
        let result = ArrayType::new(dtype, &[rows.extent(), self.len]);
        operation(self.group, &result, Some(rows), (details, self.parts), rule, self.inputs.clone())
    }

    /// The one row that `merge` makes of some matrices of partial results, on every rank.
    fn merged<const N: usize>(
        &self,
        partials: [NodeRef; N],
        merge: impl FnOnce([NodeRef; N]) -> Result<NodeRef>,
    ) -> Result<NodeRef> {
        let bytes =
            partials.iter().map(|rows| rows.dtype.size()).sum::<usize>().saturating_mul(self.len);
        let columns = should_share_merge(bytes, self.group.size())
            .then(|| Parts::even(1, self.len, self.group.size()));
        let mut spread = partials;
        for rows in &mut spread {
            *rows = moved(self.group, rows.clone(), columns.clone())?;
        }
        let row = merge(spread)?;
        if columns.is_some() { moved(self.group, stored(row)?, None) } else { Ok(row) }
    }

    /// The type in which a reducer's partial results are kept. Those of a sum get twice the precision, so that the
    /// result is rounded once, as on one device.
    fn partial_type(&self, reducer: &Reducer, dtype: DType) -> DType {
        let is_sum = matches!(reducer, Reducer::Sum | Reducer::Deviation);
        if is_sum && dtype.real() == DType::Float32 { dtype.promote(DType::Float64) } else { dtype }
    }

    /// The type in which this rank adds its own terms. Where `f64` is slow, their sum is rounded before the merge.
    fn working_type(&self, reducer: &Reducer, dtype: DType) -> DType {
        if self.group.device().profile().has_slow_f64() {
            dtype
        } else {
            self.partial_type(reducer, dtype)
        }
    }

    /// Each rank's reduction of its terms.
    fn totals(&self, reducer: &Reducer, axes: AxisSet) -> Result<NodeRef> {
        let dtype = self.inputs[0].dtype;
        let (own, working, wide) =
            (reducer.clone(), self.working_type(reducer, dtype), self.partial_type(reducer, dtype));
        self.partials((reducer.name(), axes), wide, move |_, inputs| {
            Ok(graph::cast(
                graph::reduction_node(own.clone(), graph::cast(inputs[0].clone(), working), axes),
                wide,
            ))
        })
    }

    /// The lowest index among those of the ranks whose extreme is the overall one, or is NaN.
    fn extreme_index(&self, reducer: &Reducer, axes: AxisSet) -> Result<NodeRef> {
        let extreme = if *reducer == Reducer::ArgMin { Reducer::Min } else { Reducer::Max };
        let (own, extent, shape) = (reducer.clone(), self.parts.extent(), self.inputs[0].shape());
        let inner: usize =
            axes.iter().filter(|&axis| axis > self.parts.axis).map(|axis| shape[axis]).product();
        let indices =
            self.partials((reducer.name(), axes), DType::Int64, move |span, inputs| {
                let local = graph::cast(
                    graph::reduction_node(own.clone(), inputs[0].clone(), axes),
                    DType::Int64,
                );
                // Each step along an earlier reduced axis also passes the other ranks' parts.
                let steps =
                    graph::binary(Op::FloorDivide, &local, graph::count(span.len() * inner))?;
                let passed = graph::binary(
                    Op::Multiply,
                    steps,
                    graph::count((extent - span.len()) * inner),
                )?;
                graph::binary(
                    Op::Add,
                    graph::binary(Op::Add, local, passed)?,
                    graph::count(span.start * inner),
                )
            })?;
        self.merged([self.totals(&extreme, axes)?, indices], |[values, indices]| {
            let best = graph::reduction_node(extreme, values.clone(), along_rows());
            let is_nan = graph::binary(Op::NotEqual, &values, &values)?;
            let counts =
                graph::binary(Op::LogicalOr, graph::binary(Op::Equal, &values, best)?, is_nan)?;
            Ok(graph::reduction_node(
                Reducer::Min,
                graph::select(counts, indices, i64::MAX, DType::Int64)?,
                along_rows(),
            ))
        })
    }

    /// The sum of squared distances from the mean: those within each part, and those of the parts' means. A mean is kept
    /// as its part's first element and the mean distance from that, so that a large one costs no accuracy.
    fn deviation(&self, axes: AxisSet) -> Result<NodeRef> {
        let terms = &self.inputs[0];
        let working = self.working_type(&Reducer::Deviation, terms.dtype);
        let wide = self.partial_type(&Reducer::Deviation, terms.dtype);
        let first = move |terms: &NodeRef| {
            graph::view(terms, |all| Ok(Layout { shape: axes.collapse(&all.shape), ..all.clone() }))
        };
        let pivots = self.partials(("pivot", axes), wide, move |_, inputs| {
            Ok(graph::cast(first(&inputs[0])?, wide))
        })?;
        let offsets = self.partials(("offset", axes), wide, move |_, inputs| {
            let distances =
                graph::binary_in(working, Op::Subtract, &inputs[0], first(&inputs[0])?)?;
            let count = graph::count(axes.len_in(distances.shape()));
            graph::binary_in(
                wide,
                Op::Divide,
                graph::reduction_node(Reducer::Sum, distances, axes),
                count,
            )
        })?;
        let (count, extent) = (axes.len_in(terms.shape()), self.parts.extent());
        let counts = Vec::from_iter(
            self.spans()
                .map(|span| (count / extent * span.len()) as f64)
                .filter(|&count| count != 0.0),
        );
        let rows = counts.len();
        let counts = graph::cast(graph::host_values(counts, &[rows, 1])?, wide);
        self.merged(
            [self.totals(&Reducer::Deviation, axes)?, pivots, offsets],
            |[within, pivots, offsets]| {
                let sum = |rows| graph::reduction_node(Reducer::Sum, rows, along_rows());
                let weighted_sum = |rows| graph::binary(Op::Multiply, rows, &counts).map(sum);
                let origin = graph::view(&pivots, |all| Ok(all.narrowed(0, 0, 1)))?;
                let means =
                    graph::binary(Op::Add, graph::binary(Op::Subtract, pivots, origin)?, offsets)?;
                let mean =
                    graph::binary(Op::Divide, weighted_sum(means.clone())?, graph::count(count))?;
                let between = weighted_sum(graph::unary(
                    Op::Square,
                    graph::binary(Op::Subtract, means, mean)?,
                ))?;
                // Distances that overflow give NaN here. Only an element that is not finite should, and that shows within.
                let between = graph::select(
                    graph::unary(Op::Isnan, &between),
                    f64::INFINITY,
                    &between,
                    wide,
                )?;
                graph::binary(Op::Add, sum(within), between)
            },
        )
    }
}

fn shares_of<'a>(group: &'a Group, terms: &NodeRef, parts: &'a Parts, axes: AxisSet) -> Shares<'a> {
    let len = axes.collapse(terms.shape()).iter().product();
    Shares { group, parts, inputs: smallvec![terms.clone()], axes: vec![Some(parts.axis)], len }
}

/// An expression for a reduction whose axes include the one that its terms are split along.
pub(super) fn reduction(
    group: &Group,
    node: &Node,
    reducer: &Reducer,
    axes: AxisSet,
    parts: &Parts,
) -> Result<NodeRef> {
    let shares = shares_of(group, &node.inputs[0], parts, axes);
    let row = match reducer {
        Reducer::ArgMin | Reducer::ArgMax => shares.extreme_index(reducer, axes)?,
        Reducer::Deviation => shares.deviation(axes)?,
        _ => shares.merged([shares.totals(reducer, axes)?], |[rows]| {
            Ok(graph::reduction_node(reducer.clone(), rows, along_rows()))
        })?,
    };
    graph::reshape(&graph::cast(row, node.dtype), node.shape())
}

/// The sum of what `build` gives for each rank's block of the inputs, on every rank. `axes` has each input's axis that
/// is divided as `parts` says, or `None` if all of it is read.
pub(crate) fn sum_of_parts(
    name: &str,
    result: &ArrayType,
    parts: &Parts,
    inputs: Inputs,
    axes: Vec<Option<usize>>,
    build: impl Fn(Inputs) -> Result<NodeRef> + Send + Sync + 'static,
) -> Result<NodeRef> {
    let (group, _) =
        placement_of(inputs.iter().find(|input| input.reads_split()).expect("one is split"))?;
    let shares = Shares { group: &group, parts, inputs, axes, len: result.shape.iter().product() };
    let partials = shares.partials(name, result.dtype, move |_, inputs| build(inputs))?;
    let reducer = if result.dtype.kind() == Kind::Bool { Reducer::Max } else { Reducer::Sum };
    let row = shares.merged([partials], |[rows]| {
        if rows.shape()[0] == 1 { Ok(rows) } else { graph::reduce(reducer, rows, along_rows()) }
    })?;
    stored(graph::reshape(&row, &result.shape)?)
}

/// A scan of a rank's own terms, combined with the totals of the parts before it.
struct CarriedScan {
    reducer: Reducer,
    axis: usize,
    /// Where each row of the totals starts.
    starts: Vec<usize>,
    working: DType,
}

impl Rule for CarriedScan {
    fn needs(&self, node: &Node, region: &Region) -> Needs {
        let earlier = self.starts.partition_point(|&start| start < region.0[self.axis].start);
        let totals = super::whole(&node.inputs[1])
            .with(0, 0..earlier)
            .map(|region| Need { input: 1, region });
        [Need { input: 0, region: region.clone() }].into_iter().chain(totals).collect()
    }

    fn build(&self, node: &Node, region: &Region, _: &[Need], inputs: Inputs) -> Result<NodeRef> {
        let Some(totals) = inputs.get(1) else {
            return Ok(graph::scan(self.reducer.clone(), inputs[0].clone(), self.axis));
        };
        let own = graph::scan(
            self.reducer.clone(),
            graph::cast(inputs[0].clone(), self.working),
            self.axis,
        );
        let carry = graph::cast(
            graph::reduction_node(self.reducer.clone(), totals.clone(), along_rows()),
            self.working,
        );
        let carry =
            graph::reshape(&carry, &AxisSet::from_iter([self.axis]).collapse(&region.shape()))?;
        let combine = match &self.reducer {
            Reducer::User { function, .. } => Opcode::Call(function.clone(), 0),
            Reducer::Sum => Opcode::Op(Op::Add),
            Reducer::Product => Opcode::Op(Op::Multiply),
            Reducer::Min => Opcode::Op(Op::Minimum),
            Reducer::Max => Opcode::Op(Op::Maximum),
            other => unreachable!("no scan takes {other:?}"),
        };
        Ok(graph::cast(graph::compute(combine, self.working, smallvec![carry, own])?, node.dtype))
    }

    fn cost(&self) -> Cost {
        Cost::Stored
    }
}

/// An expression for a scan along the axis that its terms are split along.
pub(super) fn scan(
    group: &Group,
    node: &Node,
    reducer: &Reducer,
    axes: AxisSet,
    parts: &Parts,
) -> Result<NodeRef> {
    let terms = &node.inputs[0];
    let shares = shares_of(group, terms, parts, axes);
    let starts = shares.spans().filter(|span| span.len() != 0).map(|span| span.start).collect();
    let rule = CarriedScan {
        reducer: reducer.clone(),
        axis: parts.axis,
        starts,
        working: shares.working_type(reducer, terms.dtype),
    };
    let inputs = smallvec![terms.clone(), shares.totals(reducer, axes)?];
    operation(
        group,
        &ArrayType::new(node.dtype, node.shape()),
        Some(parts.clone()),
        "scan",
        rule,
        inputs,
    )
}
