//! The rules for gathers and filters, which read a halo along the split axis, and perhaps the other end of it.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::rules::broadcast_needs;
use super::whole;
use crate::error::Result;
use crate::graph::split::{Cost, Need, Needs, Rule};
use crate::graph::{
    self, IndexRange, Inputs, Node, NodeKind, NodeRef, Pick, WindowNode, no_split_rule,
};
use crate::ir::{Boundary, Halo, HaloAxis, Helper, Op};
use crate::layout::{Layout, Parts, Region, Span};

type Spans = SmallVec<[Span; 2]>;

/// How a gather from a split source is divided. Along the split axis, the host must be able to tell what it reads.
pub(super) fn parts_of_gather(node: &Node, source: &Parts) -> Result<Option<Parts>> {
    let axis = match &graph::picks_of(node).expect("it is a gather")[source.axis] {
        Pick::Axis(axis) => Some(*axis).filter(|_| source.extent() > 1),
        Pick::At(indices)
            if graph::index_spans(indices, &whole(node), source.extent()).is_some() =>
        {
            graph::leading_axis(indices).map(|from_last| node.shape().len() - 1 - from_last)
        }
        Pick::At(_) => {
            return Err(no_split_rule(
                "indexing the split axis by an array",
                node.inputs[0].shape(),
            ));
        }
    };
    Ok(axis.map(|axis| source.resized(axis, node.shape()[axis])))
}

pub(super) struct GatherRule {
    picks: Vec<Pick>,
    /// The source's split axis, if the gather computes its indices along that.
    mapped_axis: Option<usize>,
}

impl GatherRule {
    pub fn new(node: &Node, split_axis: Option<usize>) -> Self {
        let picks = graph::picks_of(node).expect("it is a gather");
        Self { mapped_axis: split_axis.filter(|&axis| matches!(picks[axis], Pick::At(_))), picks }
    }
}

impl Rule for GatherRule {
    fn needs(&self, node: &Node, region: &Region) -> Needs {
        let source = &node.inputs[0];
        let side = |(pick, &extent): (&Pick, &usize)| match pick {
            Pick::Axis(axis) if extent != 1 => region.0[*axis],
            _ => Span::from(0..extent),
        };
        let read = Region(self.picks.iter().zip(source.shape()).map(side).collect());
        let mut needs: Needs = match self.mapped_axis.map(|axis| (axis, &self.picks[axis])) {
            Some((axis, Pick::At(indices))) => {
                let spans = graph::index_spans(indices, region, source.shape()[axis])
                    .expect("it has been placed");
                needs_along(&read, axis, spans)
            }
            _ => smallvec![Need { input: 0, region: read }],
        };
        needs.extend(broadcast_needs(node, region, 1));
        needs
    }

    fn build(&self, _: &Node, region: &Region, needs: &[Need], inputs: Inputs) -> Result<NodeRef> {
        let (pieces, indices) =
            inputs.split_at(needs.iter().filter(|need| need.input == 0).count());
        let mut indices = indices.iter().cloned();
        let local = |pick: &Pick| match pick {
            Pick::Axis(axis) => Pick::Axis(*axis),
            Pick::At(_) => Pick::At(indices.next().expect("each has been built")),
        };
        let picks = Vec::from_iter(self.picks.iter().map(local));
        match self.mapped_axis {
            Some(axis) => gather_among(needs, pieces, picks, axis, &region.shape()),
            None => graph::gather(&pieces[0], &picks, &region.shape()),
        }
    }

    fn cost(&self) -> Cost {
        Cost::Free
    }
}

fn needs_along(region: &Region, axis: usize, spans: Spans) -> Needs {
    spans
        .into_iter()
        .filter_map(|span| Some(Need { input: 0, region: region.with(axis, span)? }))
        .collect()
}

/// A gather from a source of which only some pieces along an axis are at hand. Its indices along that axis count in the
/// whole source, and each falls in one of the pieces.
fn gather_among(
    needs: &[Need],
    pieces: &[NodeRef],
    mut picks: Vec<Pick>,
    axis: usize,
    shape: &[usize],
) -> Result<NodeRef> {
    let Pick::At(indices) = picks[axis].clone() else { unreachable!("the axis has indices") };
    let mut gathered = None;
    for (need, piece) in needs.iter().zip(pieces) {
        let span = need.region.0[axis];
        let mut own = match span.start {
            0 => indices.clone(),
            start => {
                let operands = smallvec![indices.clone(), graph::count(start), graph::integer(-1)];
                graph::helper(Helper::ADVANCE, indices.dtype, operands)?
            }
        };
        if pieces.len() == 1 {
            picks[axis] = Pick::At(own);
            return graph::gather(piece, &picks, shape);
        }
        let is_below_end = graph::binary(Op::Lt, &own, span.len() as i64)?;
        let is_inside =
            graph::binary(Op::LogicalAnd, graph::binary(Op::Ge, &own, 0)?, is_below_end)?;
        own = graph::select(is_inside.clone(), &own, 0, own.dtype)?;
        picks[axis] = Pick::At(own);
        let read = graph::gather(piece, &picks, shape)?;
        gathered = Some(match gathered {
            Some(others) => graph::select(is_inside, read, others, piece.dtype)?,
            None => read,
        });
    }
    Ok(gathered.expect("a gather reads something"))
}

/// A function of the windows of an array that is split along this axis.
pub(super) struct WindowRule {
    pub axis: usize,
}

impl WindowRule {
    fn halo<'a>(&self, node: &'a Node) -> (&'a WindowNode, HaloAxis) {
        let NodeKind::Window(window) = &node.kind else {
            unreachable!("the rule is for such a node")
        };
        (window, window.halo.axes[self.axis])
    }

    /// The indices that some results' windows cover, from the first to after the last. They may lie beyond the array.
    fn covered(halo: HaloAxis, results: Span) -> (isize, isize) {
        (results.start as isize + halo.start, (results.end + halo.len - 1) as isize + halo.start)
    }

    /// What must be at hand of the array, in the order in which the windows meet it. Where they pass an end that is not
    /// periodic, the span has that end, and all that its boundary repeats.
    fn spans(halo: HaloAxis, results: Span) -> Spans {
        let ((low, high), extent) = (Self::covered(halo, results), halo.extent as isize);
        let span = |start: isize, end: isize| {
            Span::from(start.clamp(0, extent - 1) as usize..end.clamp(1, extent) as usize)
        };
        let (before, after) = ((-low).max(0), (high - extent).max(0));
        match halo.boundary {
            _ if before == 0 && after == 0 => smallvec![span(low, high)],
            _ if high - low >= extent => smallvec![span(0, extent)],
            Boundary::Constant | Boundary::Nearest => smallvec![span(low, high)],
            Boundary::Wrap => match (low.rem_euclid(extent), (high - 1).rem_euclid(extent) + 1) {
                (start, end) if start < end => smallvec![span(start, end)],
                (start, end) => smallvec![span(start, extent), span(0, end)],
            },
            _ if before != 0 => smallvec![span(0, high.max(before + 1))],
            _ => smallvec![span(low.min(extent - after - 1), extent)],
        }
    }
}

impl Rule for WindowRule {
    fn widened(&self, node: &Node, region: Region) -> Region {
        whole(node).with(self.axis, region.0[self.axis]).expect("the region has elements")
    }

    fn needs(&self, node: &Node, region: &Region) -> Needs {
        let mut spans = Self::spans(self.halo(node).1, region.0[self.axis]);
        spans.sort_by_key(|span| std::cmp::Reverse(span.len()));
        let mut needs = needs_along(&whole(&node.inputs[0]), self.axis, spans);
        needs.extend(broadcast_needs(node, region, 1));
        needs
    }

    fn build(
        &self,
        node: &Node,
        region: &Region,
        needs: &[Need],
        inputs: Inputs,
    ) -> Result<NodeRef> {
        let (axis, (window, mut along)) = (self.axis, self.halo(node));
        let (pieces, addresses) =
            inputs.split_at(needs.iter().filter(|need| need.input == 0).count());
        let (low, high) = Self::covered(along, region.0[axis]);
        let first = if along.boundary == Boundary::Wrap {
            low.rem_euclid(along.extent as isize)
        } else {
            low
        };
        let array = if let [piece] = pieces {
            along.start = first - needs[0].region.0[axis].start as isize;
            piece.clone()
        } else {
            let mut shape = pieces[0].layout.shape.clone();
            (shape[axis], along.start) = ((high - low) as usize, 0);
            let indices =
                graph::positions(Layout { offset: first, ..Layout::coordinate(&shape, axis) });
            let mut picks = Vec::from_iter((0..shape.len()).map(Pick::Axis));
            picks[axis] = Pick::At(
                IndexRange { start: 0, len: along.extent }
                    .wrap(indices, first as usize + shape[axis])?,
            );
            gather_among(needs, pieces, picks, axis, &shape)?
        };
        let mut halo = Halo::clone(&window.halo);
        halo.axes[axis] = HaloAxis { extent: array.shape()[axis], ..along };
        let window = WindowNode { function: window.function.clone(), halo: Arc::new(halo) };
        let arrays: Inputs = [array]
            .into_iter()
            .chain(addresses.iter().map(|address| address.inputs[0].clone()))
            .collect();
        graph::window(window, node.dtype, &region.shape(), &arrays)
    }

    fn cost(&self) -> Cost {
        Cost::High
    }
}
