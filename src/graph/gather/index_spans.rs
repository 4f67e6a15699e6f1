//! Which indices one of `index_maps` gives over a region, worked out on the host. It tells a rank what a roll or a
//! padding reads of other ranks' parts.

use smallvec::{SmallVec, smallvec};

use super::index_maps::{CLAMP, DIVIDE, MIRROR, WRAP};
use crate::dtype::Value;
use crate::graph::{Node, NodeKind};
use crate::ir::{Helper, Opcode};
use crate::layout::{Region, Span};

/// The least and greatest value of each run of indices.
type Runs = SmallVec<[(i128, i128); 2]>;

/// Spans that hold all of a node's values in a region, longest first. It is `None` unless the node is an index map.
/// Its values are indices along an axis of length `extent`.
pub(crate) fn index_spans(
    indices: &Node,
    region: &Region,
    extent: usize,
) -> Option<SmallVec<[Span; 2]>> {
    let mut runs = runs(indices, region)?;
    runs.sort_unstable();
    let mut spans = SmallVec::<[Span; 2]>::new();
    for (low, high) in runs {
        let [start, end] = [low, high + 1].map(|bound| bound.clamp(0, extent as i128) as usize);
        match spans.last_mut() {
            _ if start >= end => {}
            Some(last) if start <= last.end => last.end = last.end.max(end),
            _ => spans.push(Span { start, end }),
        }
    }
    spans.sort_by_key(|span| std::cmp::Reverse(span.len()));
    Some(spans)
}

/// The axis along which an index map's values move furthest at each step, counted from the last, if they move at all.
pub(crate) fn leading_axis(mut indices: &Node) -> Option<usize> {
    while let NodeKind::Compute(_) = indices.kind {
        indices = &indices.inputs[0];
    }
    let axes = indices.shape().iter().zip(&indices.layout.strides).rev().enumerate();
    let moving = axes.filter(|(_, (extent, stride))| **extent > 1 && **stride != 0);
    let axis = moving.max_by_key(|(_, (_, stride))| stride.abs()).map(|(axis, _)| axis);
    axis.filter(|_| matches!(indices.kind, NodeKind::Iota))
}

fn constant(node: &Node) -> Option<i128> {
    let NodeKind::Constant(constant) = &node.kind else { return None };
    if let Value::Integer(value) = constant.value.value() { Some(value) } else { None }
}

fn runs(node: &Node, region: &Region) -> Option<Runs> {
    let helper = match &node.kind {
        NodeKind::Iota => {
            let (low, high) = region.of_operand(node.shape()).cut_from(&node.layout).bounds();
            return Some(smallvec![(low as i128, high as i128)]);
        }
        NodeKind::Compute(Opcode::Helper(helper)) => *helper,
        _ => return constant(node).map(|value| smallvec![(value, value)]),
    };
    let given = runs(&node.inputs[0], region)?;
    let argument = |number: usize| constant(node.inputs.get(number)?);
    let rising = |map: &dyn Fn(i128) -> i128| {
        given.iter().map(|&(low, high)| (map(low), map(high))).collect()
    };
    Some(if helper == CLAMP {
        let (start, len) = (argument(1)?, argument(2)?);
        rising(&|index| (index - start).clamp(0, len - 1))
    } else if helper == WRAP {
        wrapped(&given, argument(1)?, argument(2)?)
    } else if helper == MIRROR {
        let turn = argument(1)?;
        given
            .iter()
            .map(|&(low, high)| (low.min(turn - high), high.min(turn - low).min(turn / 2)))
            .collect()
    } else if helper == DIVIDE {
        let (multiplier, shift, bits) = (argument(1)?, argument(2)?, 8 * node.dtype.size());
        rising(&|index| (((index * multiplier) >> bits) + index) >> shift)
    } else if helper == Helper::ADVANCE && is_quotient_of(&node.inputs[1], &node.inputs[0]) {
        wrapped(&given, 0, -argument(2)?)
    } else if helper == Helper::ADVANCE {
        let distance = argument(1)? * argument(2)?;
        rising(&|index| index + distance)
    } else {
        return None;
    })
}

/// `IndexRange::wrap` takes a remainder as `index - index / len * len`.
fn is_quotient_of(quotient: &Node, index: &Node) -> bool {
    matches!(quotient.kind, NodeKind::Compute(Opcode::Helper(helper)) if helper == DIVIDE)
        && quotient.inputs[0].id == index.id
}

fn wrapped(runs: &Runs, start: i128, len: i128) -> Runs {
    let pieces = |&(low, high): &(i128, i128)| -> Runs {
        match [low, high].map(|index| (index - start).rem_euclid(len)) {
            _ if high - low + 1 >= len => smallvec![(0, len - 1)],
            [first, last] if first <= last => smallvec![(first, last)],
            [first, last] => smallvec![(first, len - 1), (0, last)],
        }
    };
    runs.iter().flat_map(pieces).collect()
}
