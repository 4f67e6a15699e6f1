//! The rule for each kind of node, and the simple ones among them.

use smallvec::smallvec;

use super::gathers::{GatherRule, WindowRule};
use super::placement::Placements;
use super::views::ViewMap;
use super::whole;
use crate::error::Result;
use crate::graph::split::{Cost, Need, Needs, Rule, SplitContents};
use crate::graph::{self, Inputs, Node, NodeKind, NodeRef};
use crate::layout::{AxisSet, Region, Span};

#[allow(clippy::large_enum_variant, reason = "a box for each view would take time")]
pub(super) enum NodeRule {
    Elementwise,
    View(ViewMap),
    Gather(GatherRule),
    Window(WindowRule),
    Rows(Rows),
    Whole,
    /// The node has its own.
    Given,
}

impl NodeRule {
    /// The rule for a node that has inputs, whose placements have been found.
    pub fn of(node: &Node, placements: &Placements) -> Self {
        let split_axis = || placements.parts(&node.inputs[0]).map(|parts| parts.axis);
        match &node.kind {
            NodeKind::Compute(_) => Self::Elementwise,
            NodeKind::View => Self::View(ViewMap::new(&node.layout, node.inputs[0].shape())),
            NodeKind::Gather(_) => Self::Gather(GatherRule::new(node, split_axis())),
            NodeKind::Window(_) => {
                split_axis().map_or(Self::Whole, |axis| Self::Window(WindowRule { axis }))
            }
            NodeKind::Reduce(_, axes) | NodeKind::Scan(_, axes) => Self::Rows(Rows(*axes)),
            NodeKind::Split(_) => Self::Given,
            _ => Self::Whole,
        }
    }

    pub fn get<'a>(&'a self, node: &'a Node) -> &'a dyn Rule {
        match (self, &node.kind) {
            (Self::Elementwise, _) => &Elementwise,
            (Self::View(rule), _) => rule,
            (Self::Gather(rule), _) => rule,
            (Self::Window(rule), _) => rule,
            (Self::Rows(rule), _) => rule,
            (Self::Given, NodeKind::Split(split)) => match &split.contents {
                SplitContents::Rule(rule) => &**rule,
                SplitContents::Part(_) => unreachable!("an array needs no rule"),
            },
            _ => &Whole,
        }
    }
}

/// What a region needs of the inputs from number `first` on, which broadcast to the node.
pub(super) fn broadcast_needs(
    node: &Node,
    region: &Region,
    first: usize,
) -> impl Iterator<Item = Need> {
    (first..node.inputs.len())
        .map(|input| Need { input, region: region.of_operand(node.inputs[input].shape()) })
}

struct Elementwise;

impl Rule for Elementwise {
    fn needs(&self, node: &Node, region: &Region) -> Needs {
        broadcast_needs(node, region, 0).collect()
    }

    fn build(&self, node: &Node, _: &Region, _: &[Need], inputs: Inputs) -> Result<NodeRef> {
        let NodeKind::Compute(opcode) = &node.kind else {
            unreachable!("the rule is for such a node")
        };
        graph::compute(opcode.clone(), node.dtype, inputs)
    }

    fn cost(&self) -> Cost {
        Cost::Elementwise
    }
}

/// A reduction or a scan along axes that are not divided among several ranks.
pub(super) struct Rows(AxisSet);

/// The region, made whole along some axes of a shape.
pub(super) fn whole_along(axes: AxisSet, mut region: Region, shape: &[usize]) -> Region {
    axes.iter().for_each(|axis| region.0[axis] = Span::from(0..shape[axis]));
    region
}

impl Rule for Rows {
    fn widened(&self, node: &Node, region: Region) -> Region {
        whole_along(self.0, region, node.shape())
    }

    fn needs(&self, node: &Node, region: &Region) -> Needs {
        smallvec![Need {
            input: 0,
            region: whole_along(self.0, region.clone(), node.inputs[0].shape())
        }]
    }

    fn build(&self, node: &Node, _: &Region, _: &[Need], mut inputs: Inputs) -> Result<NodeRef> {
        let terms = inputs.swap_remove(0);
        Ok(match &node.kind {
            NodeKind::Reduce(reducer, axes) => graph::reduction_node(reducer.clone(), terms, *axes),
            NodeKind::Scan(reducer, axes) => {
                graph::scan(reducer.clone(), terms, axes.iter().next().expect("it has an axis"))
            }
            _ => unreachable!("the rule is for such nodes"),
        })
    }

    fn cost(&self) -> Cost {
        Cost::High
    }
}

/// Any node whose inputs are the same on every rank.
struct Whole;

impl Rule for Whole {
    fn widened(&self, node: &Node, _: Region) -> Region {
        whole(node)
    }

    fn needs(&self, node: &Node, _: &Region) -> Needs {
        let need = |(input, node): (usize, &NodeRef)| {
            Some(Need { input, region: Region::whole(node.shape())? })
        };
        node.inputs.iter().enumerate().filter_map(need).collect()
    }

    fn build(&self, node: &Node, _: &Region, needs: &[Need], inputs: Inputs) -> Result<NodeRef> {
        Ok(node.with_inputs(with_empty_inputs(node, needs, inputs)?))
    }

    fn cost(&self) -> Cost {
        Cost::High
    }
}

/// One node for each of a node's inputs, given those for the inputs that have elements.
pub(super) fn with_empty_inputs(node: &Node, needs: &[Need], mut inputs: Inputs) -> Result<Inputs> {
    for (number, input) in node.inputs.iter().enumerate() {
        if needs.iter().all(|need| need.input != number) {
            inputs.insert(number, graph::zeros(input.dtype, input.shape())?);
        }
    }
    Ok(inputs)
}
