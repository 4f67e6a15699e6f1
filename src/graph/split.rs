//! Nodes that say how their values are divided among ranks. `split` has the rules for all other nodes above them.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Inputs, Node, NodeKind, NodeRef};
use crate::dtype::DType;
use crate::error::Result;
use crate::layout::{Layout, Parts, Region};
use crate::ranks::Group;

pub(crate) struct SplitNode {
    pub group: Group,
    /// `None` for a value that is computed from split arrays, but is the same on every rank.
    pub parts: Option<Parts>,
    /// A hash of the operations that made it, which ranks compare before they exchange its elements.
    pub history: u64,
    pub contents: SplitContents,
}

pub(crate) enum SplitContents {
    /// This rank's part of a split array, which is an ordinary array.
    Part(NodeRef),
    /// An operation on the node's inputs.
    Rule(Box<dyn Rule + Send + Sync>),
}

/// A region of one of a node's inputs.
pub(crate) struct Need {
    pub input: usize,
    pub region: Region,
}

pub(crate) type Needs = SmallVec<[Need; 3]>;

/// How a rank computes a region of a node from regions of its inputs.
pub(crate) trait Rule {
    /// The least region that can be computed, of those that contain this one.
    fn widened(&self, _node: &Node, region: Region) -> Region {
        region
    }

    fn needs(&self, node: &Node, region: &Region) -> Needs;

    /// An ordinary expression for the region, given one for each of its needs.
    fn build(
        &self,
        node: &Node,
        region: &Region,
        needs: &[Need],
        inputs: Inputs,
    ) -> Result<NodeRef>;

    fn cost(&self) -> Cost;
}

/// What decides whether a rank computes the elements that it wants from another's part, or is sent them.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cost {
    /// The node only rearranges its inputs.
    Free,
    Elementwise,
    /// It is computed only by its owner.
    High,
    /// Each rank computes just its own part, and stores that.
    Stored,
}

impl Node {
    pub fn split(dtype: DType, shape: &[usize], split: SplitNode, inputs: Inputs) -> NodeRef {
        Self::create(dtype, Layout::contiguous(shape), NodeKind::Split(Arc::new(split)), inputs)
    }

    /// For a split array, its description and this rank's part.
    pub fn as_split_array(&self) -> Option<(&SplitNode, &NodeRef)> {
        let NodeKind::Split(split) = &self.kind else { return None };
        let SplitContents::Part(part) = &split.contents else { return None };
        Some((split, part))
    }
}
