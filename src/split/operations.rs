//! Operations on split arrays that come with their own rules. Routines build these where the nodes that they would
//! otherwise make say too little about which elements depend on which.

use std::hash::Hash;

use smallvec::smallvec;

use super::placement::{Placement, Placements, history_of, placement_of};
use super::rules::{whole_along, with_empty_inputs};
use crate::dtype::DType;
use crate::error::Result;
use crate::graph::split::{Cost, Need, Needs, Rule, SplitContents, SplitNode};
use crate::graph::{self, Inputs, Node, NodeRef, no_split_rule};
use crate::layout::{AxisSet, Dims, Parts, Region, Span};
use crate::primitive::ArrayType;
use crate::ranks::Group;

/// A node for an operation. `details` tell it from others with the same inputs.
pub(super) fn operation(
    group: &Group,
    result: &ArrayType,
    parts: Option<Parts>,
    details: impl Hash,
    rule: impl Rule + Send + Sync + 'static,
    inputs: Inputs,
) -> Result<NodeRef> {
    let mut placements = Placements::of(group);
    let histories = inputs
        .iter()
        .map(|input| Ok(placements.find(input)?.history))
        .collect::<Result<Vec<_>>>()?;
    let history = history_of(result.dtype, &result.shape, (details, &parts, histories));
    let split = SplitNode {
        group: group.clone(),
        parts,
        history,
        contents: SplitContents::Rule(Box::new(rule)),
    };
    let node = Node::split(result.dtype, &result.shape, split, inputs);
    node.check_depth(0)?;
    node.devices.check().map(|_| node)
}

struct Identity(Cost);

impl Rule for Identity {
    fn needs(&self, _: &Node, region: &Region) -> Needs {
        smallvec![Need { input: 0, region: region.clone() }]
    }

    fn build(&self, _: &Node, _: &Region, _: &[Need], mut inputs: Inputs) -> Result<NodeRef> {
        Ok(inputs.swap_remove(0))
    }

    fn cost(&self) -> Cost {
        self.0
    }
}

fn identity(group: &Group, node: NodeRef, parts: Option<Parts>, cost: Cost) -> Result<NodeRef> {
    operation(
        group,
        &ArrayType::new(node.dtype, node.shape()),
        parts,
        (),
        Identity(cost),
        smallvec![node],
    )
}

/// The same values, divided in another way, or with `None` whole on every rank.
pub(crate) fn moved(group: &Group, node: NodeRef, parts: Option<Parts>) -> Result<NodeRef> {
    identity(group, node, parts, Cost::Free)
}

/// The same values, which are stored before anything that reads them is computed.
pub(crate) fn stored(node: NodeRef) -> Result<NodeRef> {
    let (group, placement) = placement_of(&node)?;
    identity(&group, node, placement.parts, Cost::Stored)
}

/// An ordinary node, divided as a node of the same shape is.
pub(crate) fn like(node: NodeRef, model: &NodeRef) -> Result<NodeRef> {
    match placement_of(model)? {
        (group, Placement { parts: parts @ Some(_), .. }) => moved(&group, node, parts),
        _ => Ok(node),
    }
}

/// The axis to divide a shape along, of those that may be: the first that gives every rank a part, or else the longest.
pub(crate) fn axis_to_cut(
    shape: &[usize],
    ranks: usize,
    may_be_cut: impl Fn(usize) -> bool,
) -> Option<usize> {
    let axes = (0..shape.len()).filter(|&axis| shape[axis] > 1 && may_be_cut(axis));
    axes.rev().max_by_key(|&axis| shape[axis].min(ranks))
}

type Build = Box<dyn Fn(Inputs) -> Result<NodeRef> + Send + Sync>;

struct Blockwise {
    /// For each axis of each input, the result's axis that it runs along, or `None` if all of it is read.
    axes: Vec<Vec<Option<usize>>>,
    /// The result's axes that are computed whole.
    whole_axes: AxisSet,
    build: Build,
}

impl Rule for Blockwise {
    fn widened(&self, node: &Node, region: Region) -> Region {
        whole_along(self.whole_axes, region, node.shape())
    }

    fn needs(&self, node: &Node, region: &Region) -> Needs {
        let need = |(input, (node, axes)): (usize, (&NodeRef, &Vec<Option<usize>>))| {
            let side = |(&extent, axis): (&usize, &Option<usize>)| match *axis {
                Some(axis) if extent != 1 => region.0[axis],
                _ => Span::from(0..extent),
            };
            Some(Need { input, region: Region::of(node.shape().iter().zip(axes).map(side))? })
        };
        node.inputs.iter().zip(&self.axes).enumerate().filter_map(need).collect()
    }

    fn build(
        &self,
        node: &Node,
        region: &Region,
        needs: &[Need],
        inputs: Inputs,
    ) -> Result<NodeRef> {
        let mut inputs = with_empty_inputs(node, needs, inputs)?;
        for (input, axes) in
            inputs.iter_mut().zip(&self.axes).filter(|(input, _)| input.layout.len() == 0)
        {
            let len = |(&extent, axis): (&usize, &Option<usize>)| {
                axis.map_or(extent, |axis| extent.min(region.0[axis].len()))
            };
            *input = graph::zeros(
                input.dtype,
                &input.shape().iter().zip(axes).map(len).collect::<Dims>(),
            )?;
        }
        (self.build)(inputs)
    }

    fn cost(&self) -> Cost {
        Cost::High
    }
}

/// An operation that `build` can apply to blocks of its inputs, to give the matching block of the result. `axes` has, for
/// each axis of each input, the result's axis that it runs along, or `None` if all of it is read.
///
/// The result is divided as its largest split input is. If that is along an axis that is read whole, it is divided along
/// another, which takes an all-to-all. If it has no other, `what` names the operation in the error.
pub(crate) fn blockwise(
    what: &str,
    result: &ArrayType,
    inputs: Inputs,
    axes: Vec<Vec<Option<usize>>>,
    build: impl Fn(Inputs) -> Result<NodeRef> + Send + Sync + 'static,
) -> Result<NodeRef> {
    if result.shape.contains(&0) {
        return graph::zeros(result.dtype, &result.shape);
    }
    let (group, largest) = largest_split(&inputs)?;
    let parts = largest.map(|(input, parts)| {
        let (shape, axes) = (inputs[input].shape(), &axes[input]);
        if let Some(axis) = axes[parts.axis].filter(|&axis| result.shape[axis] == parts.extent()) {
            return Ok(parts.along(axis));
        }
        let axis = axis_to_cut(shape, group.size(), |axis| axes[axis].is_some())
            .and_then(|axis| axes[axis]);
        let axis = axis.ok_or_else(|| no_split_rule(what, shape))?;
        Ok(Parts::even(axis, result.shape[axis], group.size()))
    });
    let whole_axes = (0..result.shape.len())
        .filter(|&axis| !axes.iter().flatten().any(|&own| own == Some(axis)))
        .collect();
    operation(
        &group,
        result,
        parts.transpose()?,
        what,
        Blockwise { axes, whole_axes, build: Box::new(build) },
        inputs,
    )
}

/// [`blockwise`], for an operation that makes each row along the inputs' last axis into one of `len` elements.
pub(crate) fn rowwise(
    what: &str,
    (dtype, len): (DType, usize),
    inputs: Inputs,
    build: impl Fn(Inputs) -> Result<NodeRef> + Send + Sync + 'static,
) -> Result<NodeRef> {
    let (_, leading) = inputs[0].shape().split_last().expect("rows have an axis");
    let axes = vec![(0..leading.len()).map(Some).chain([None]).collect(); inputs.len()];
    blockwise(what, &ArrayType::new(dtype, &[leading, &[len]].concat()), inputs, axes, build)
}

/// The group of some nodes, of which one reads a split array, and the number and parts of the largest that is split.
fn largest_split(nodes: &[NodeRef]) -> Result<(Group, Option<(usize, Parts)>)> {
    let mut placements =
        Placements::around(nodes.iter().find(|node| node.reads_split()).expect("one is split"));
    let mut largest: Option<(usize, Parts)> = None;
    for (number, node) in nodes.iter().enumerate() {
        let is_larger = largest
            .as_ref()
            .is_none_or(|(other, _)| nodes[*other].layout.len() < node.layout.len());
        if let Some(parts) = placements.find(node)?.parts.filter(|_| is_larger) {
            largest = Some((number, parts));
        }
    }
    Ok((placements.group, largest))
}

type JoinAlong = fn(Vec<NodeRef>, usize) -> Result<NodeRef>;

struct Join {
    /// Where each input lies in the result.
    places: Parts,
    join: JoinAlong,
}

impl Rule for Join {
    fn needs(&self, _: &Node, region: &Region) -> Needs {
        let axis = self.places.axis;
        let need = |input| {
            let place = self.places.span(input);
            let both = Some(region.0[axis].overlap(place)).filter(|both| both.len() != 0)?;
            Some(Need {
                input,
                region: region.with(axis, both.start - place.start..both.end - place.start)?,
            })
        };
        (0..self.places.ranks()).filter_map(need).collect()
    }

    fn build(&self, _: &Node, _: &Region, _: &[Need], inputs: Inputs) -> Result<NodeRef> {
        (self.join)(inputs.into_vec(), self.places.axis)
    }

    fn cost(&self) -> Cost {
        Cost::Free
    }
}

/// Concatenates pieces to this shape. `join` does so for ordinary ones.
pub(crate) fn join(
    pieces: Vec<NodeRef>,
    axis: usize,
    shape: &[usize],
    join: JoinAlong,
) -> Result<NodeRef> {
    let (group, largest) = largest_split(&pieces)?;
    let parts = largest.map(|(_, parts)| parts.resized(parts.axis, shape[parts.axis]));
    let places = Parts::of_lengths(axis, pieces.iter().map(|piece| piece.shape()[axis]));
    operation(
        &group,
        &ArrayType::new(pieces[0].dtype, shape),
        parts,
        ("join", axis),
        Join { places, join },
        pieces.into(),
    )
}
