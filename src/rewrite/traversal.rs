//! A graph in topological order, and the loop by which every pass edits it.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::error::Result;
use crate::graph::{Inputs, Node, NodeKind, NodeRef};
use crate::ir::{Op, Opcode};

/// Some roots, and all the nodes beneath them.
pub(crate) struct ExprGraph {
    pub roots: SmallVec<[NodeRef; 2]>,
    /// Whether some array is only a part of its buffer, as in a loop over slices.
    pub(super) is_sliced: bool,
    /// Sorted by id, so each node comes after its inputs.
    nodes: Vec<NodeRef>,
    /// A bit for each [`Feature`] that some node has.
    features: u8,
    edits: usize,
}

/// A kind of node that some pass starts from.
#[derive(Clone, Copy)]
pub(super) enum Feature {
    /// Any node that has inputs.
    Computed,
    Power,
    Division,
    /// A floor division, or its remainder.
    FloorDivision,
    Gather,
    Reduction,
    Primitive,
}

impl Feature {
    fn bits_of(node: &Node) -> u8 {
        let feature = match node.kind {
            _ if node.inputs.is_empty() => return 0,
            NodeKind::Compute(Opcode::Op(Op::Pow)) => Self::Power,
            NodeKind::Compute(Opcode::Op(Op::Divide)) => Self::Division,
            NodeKind::Compute(Opcode::Op(Op::FloorDivide | Op::Remainder)) => Self::FloorDivision,
            NodeKind::Gather(_) => Self::Gather,
            NodeKind::Reduce(..) => Self::Reduction,
            NodeKind::Primitive(_) => Self::Primitive,
            _ => Self::Computed,
        };
        1 << feature as u8 | 1 << Self::Computed as u8
    }
}

impl ExprGraph {
    /// Lists the nodes without recursion, since a graph may be a million deep.
    pub(super) fn new(roots: &[NodeRef]) -> Self {
        let mut nodes = Vec::with_capacity(16);
        let mut seen = FxHashSet::default();
        let mut features = 0;
        let mut pending = SmallVec::<[&NodeRef; 16]>::new();
        roots.iter().for_each(|root| pending.push(root));
        while let Some(node) = pending.pop() {
            // Leaves lead nowhere, so their repeats are left for `dedup` to remove.
            let may_repeat = !node.inputs.is_empty() && node.reference_count() > 1;
            if !may_repeat || seen.insert(node.id) {
                nodes.push(node.clone());
                features |= Feature::bits_of(node);
                node.inputs.iter().for_each(|input| pending.push(input));
            }
        }
        nodes.sort_unstable_by_key(|node| node.id);
        nodes.dedup_by_key(|node| node.id);
        Self { roots: roots.into(), is_sliced: false, nodes, features, edits: 0 }
    }

    pub(super) fn has(&self, feature: Feature) -> bool {
        self.features >> feature as u8 & 1 != 0
    }

    pub(super) fn nodes(&self) -> &[NodeRef] {
        &self.nodes
    }

    /// The node's place in [`nodes`](Self::nodes).
    pub(super) fn index_of(&self, node: &Node) -> usize {
        self.nodes.binary_search_by_key(&node.id, |node| node.id).expect("the node is in the graph")
    }

    /// How many nodes the passes have replaced so far.
    pub(super) fn edits(&self) -> usize {
        self.edits
    }

    /// Offers each node to a rule, inputs first. The node that the rule sees already has its
    /// inputs' replacements. The rule may give another node of the same type and shape.
    pub(super) fn replace_each(
        &mut self,
        mut rule: impl FnMut(&NodeRef) -> Result<Option<NodeRef>>,
    ) -> Result<()> {
        self.replace_each_after(|node, _| rule(node))
    }

    /// [`replace_each`](Self::replace_each) for a rule that also sees what became of the earlier
    /// nodes. The length of that list is the index of the node that is offered.
    pub(super) fn replace_each_after(
        &mut self,
        mut rule: impl FnMut(&NodeRef, &[NodeRef]) -> Result<Option<NodeRef>>,
    ) -> Result<()> {
        // Most passes find nothing, and then no node is copied.
        let mut first = None;
        for (index, node) in self.nodes.iter().enumerate() {
            if let Some(replacement) = rule(node, &self.nodes[..index])? {
                first = Some((index, replacement));
                break;
            }
        }
        let Some((first, replacement)) = first else { return Ok(()) };

        let mut done = self.nodes[..first].to_vec();
        done.push(replacement);
        let mut edits = self.edits + 1;
        for node in &self.nodes[first + 1..] {
            // Even a node whose inputs are unchanged is made anew. That keeps the order of the ids,
            // which is the order in which the program built its expressions, and the planner's.
            let inputs = node.inputs.iter().map(|input| done[self.index_of(input)].clone());
            let inputs: Inputs = inputs.collect();
            let node = if inputs.is_empty() { node.clone() } else { node.with_inputs(inputs) };
            let replacement = rule(&node, &done)?;
            edits += usize::from(replacement.is_some());
            done.push(replacement.unwrap_or(node));
        }
        let roots: Vec<_> =
            self.roots.iter().map(|root| done[self.index_of(root)].clone()).collect();
        self.edits = edits;
        self.set_roots(&roots);
        Ok(())
    }

    pub(super) fn set_roots(&mut self, roots: &[NodeRef]) {
        *self = Self { edits: self.edits, is_sliced: self.is_sliced, ..Self::new(roots) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph;
    use crate::rewrite::testing::{array, is_op, show};

    #[test]
    fn a_shared_node_is_replaced_once_for_all_its_uses() -> Result<()> {
        let sine = graph::unary(Op::Sin, array(&[4]));
        let sum = graph::binary(Op::Add, &sine, graph::unary(Op::Exp, &sine))?;
        let mut graph = ExprGraph::new(&[sum, sine]);
        graph.replace_each(|node| {
            Ok(is_op(node, Op::Sin).then(|| graph::unary(Op::Cos, &node.inputs[0])))
        })?;
        assert_eq!(show(&graph.roots[0]), "add(cos(x), exp(cos(x)))");
        assert_eq!(graph.roots[0].inputs[0].id, graph.roots[1].id);
        assert_eq!((graph.nodes().len(), graph.edits()), (4, 1));
        Ok(())
    }

    #[test]
    fn a_deep_graph_needs_no_deep_stack() -> Result<()> {
        let deep = (0..100_000).fold(array(&[4]), |node, _| graph::unary(Op::Sin, node));
        let mut graph = ExprGraph::new(&[deep]);
        graph.replace_each(|node| Ok(node.inputs.is_empty().then(|| array(&[4]))))?;
        assert_eq!(graph.nodes().len(), 100_001);
        Ok(())
    }
}
