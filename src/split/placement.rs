//! How each node of a graph is divided among the ranks, which follows from how its inputs are.

use std::hash::{Hash, Hasher};
use std::mem::discriminant;

use rustc_hash::{FxHashMap, FxHasher};
use smallvec::SmallVec;

use super::views::ViewMap;
use super::{gathers, reach};
use crate::dtype::DType;
use crate::error::{Result, bail};
use crate::graph::{Node, NodeKind, NodeRef, no_split_rule};
use crate::ir::Opcode;
use crate::layout::Parts;
use crate::ranks::Group;

#[derive(Clone, Default)]
pub(crate) struct Placement {
    /// `None` for a value that is the same on every rank.
    pub parts: Option<Parts>,
    /// Whether a slice has moved the bounds from those of an array. Another operand's are then preferred.
    pub is_shifted: bool,
    /// A hash of the operations that give the node. Ordinary operands count only by their types and shapes, and
    /// scalars by their values too.
    pub history: u64,
}

/// The placements that have been found so far, for graphs of one group.
pub(super) struct Placements {
    pub group: Group,
    known: FxHashMap<u64, Placement>,
}

/// The group of a node that reads a split array, and its placement.
pub(crate) fn placement_of(node: &NodeRef) -> Result<(Group, Placement)> {
    let mut placements = Placements::around(node);
    let placement = placements.find(node)?;
    Ok((placements.group, placement))
}

/// The group of a node that reads a split array.
pub(crate) fn group_of(mut node: &Node) -> &Group {
    loop {
        if let NodeKind::Split(split) = &node.kind {
            return &split.group;
        }
        node =
            node.inputs.iter().find(|input| input.reads_split()).expect("it reads a split array");
    }
}

/// How any node is divided, if it is.
pub(crate) fn parts_of(node: &NodeRef) -> Result<Option<Parts>> {
    if node.reads_split() { Ok(placement_of(node)?.1.parts) } else { Ok(None) }
}

/// The history of a value, given all else that tells it from others.
pub(crate) fn history_of(dtype: DType, shape: &[usize], details: impl Hash) -> u64 {
    let mut hasher = FxHasher::default();
    (dtype.position(), dtype.size(), shape, details).hash(&mut hasher);
    hasher.finish()
}

impl Placements {
    pub fn of(group: &Group) -> Self {
        Self { group: group.clone(), known: FxHashMap::default() }
    }

    /// None yet, for the group of a node that reads a split array.
    pub fn around(node: &Node) -> Self {
        Self::of(group_of(node))
    }

    /// The parts of a node whose placement has been found, or of an ordinary one.
    pub fn parts(&self, node: &Node) -> Option<&Parts> {
        self.known.get(&node.id)?.parts.as_ref()
    }

    fn get(&self, node: &Node) -> Placement {
        let ordinary = || {
            let value = if let NodeKind::Constant(constant) = &node.kind {
                Some(constant.value.bytes())
            } else {
                None
            };
            Placement {
                history: history_of(node.dtype, node.shape(), value),
                ..Placement::default()
            }
        };
        self.known.get(&node.id).cloned().unwrap_or_else(ordinary)
    }

    /// Places a node and all beneath it, down to those that state their own placements. It does not recurse, since a
    /// graph may be a million deep.
    pub fn find(&mut self, root: &Node) -> Result<Placement> {
        let mut pending = SmallVec::<[&Node; 16]>::from_slice(&[root]);
        while let Some(&node) = pending.last() {
            let is_new = |node: &&Node| node.reads_split() && !self.known.contains_key(&node.id);
            if !is_new(&node) {
                pending.pop();
                continue;
            }
            let before = pending.len();
            if !matches!(node.kind, NodeKind::Split(_)) {
                pending.extend(node.inputs.iter().map(|input| &**input).filter(is_new));
            }
            if pending.len() == before {
                self.known.insert(node.id, self.place(node)?);
            }
        }
        Ok(self.get(root))
    }

    fn place(&self, node: &Node) -> Result<Placement> {
        if let NodeKind::Split(split) = &node.kind {
            if split.group != self.group {
                bail!(
                    Value,
                    "the arrays are split over different communicators; `gather` one, or take its `local` part"
                );
            }
            return Ok(Placement {
                parts: split.parts.clone(),
                is_shifted: false,
                history: split.history,
            });
        }
        let inputs: SmallVec<[_; 3]> = node.inputs.iter().map(|input| self.get(input)).collect();
        let history = history_of(
            node.dtype,
            node.shape(),
            (
                words_of(node),
                inputs.iter().map(|input| input.history).collect::<SmallVec<[_; 3]>>(),
            ),
        );
        let first = &inputs[0];
        let (parts, is_shifted) = match (&node.kind, &first.parts) {
            _ if inputs.iter().all(|input| input.parts.is_none()) => (None, false),
            (NodeKind::Compute(_), _) => among_operands(node, &node.inputs, &inputs),
            (NodeKind::View, Some(parts)) => {
                let own = ViewMap::new(&node.layout, node.inputs[0].shape()).parts_of_view(parts);
                let is_shifted =
                    first.is_shifted || own.as_ref().is_some_and(|own| own.bounds != parts.bounds);
                (own, is_shifted)
            }
            (NodeKind::Gather(_), Some(parts)) => {
                (gathers::parts_of_gather(node, parts)?, first.is_shifted)
            }
            (NodeKind::Gather(_), None) => among_operands(node, &node.inputs[1..], &inputs[1..]),
            (NodeKind::Window(_), Some(parts)) => {
                (Some(parts.resized(parts.axis, node.shape()[parts.axis])), first.is_shifted)
            }
            (NodeKind::Reduce(reducer, axes) | NodeKind::Scan(reducer, axes), Some(parts)) => {
                if axes.contains(parts.axis) && reducer.is_ordered() {
                    let what = format!("`{}`, which goes from left to right,", reducer.name());
                    return Err(no_split_rule(&what, node.inputs[0].shape()));
                }
                let is_merged =
                    axes.contains(parts.axis) && matches!(node.kind, NodeKind::Reduce(..));
                ((!is_merged).then(|| parts.clone()), first.is_shifted)
            }
            (NodeKind::Primitive(application), _) => {
                (Some(reach::parts_by_reach(application, &node.inputs, &inputs)?), false)
            }
            (NodeKind::Result(_), parts) => (parts.clone(), false),
            _ => {
                return Err(no_split_rule(
                    "work that may read any element, such as a lookup or a kernel's `raw` argument,",
                    node.inputs[0].shape(),
                ));
            }
        };
        Ok(Placement { parts, is_shifted, history })
    }
}

/// The parts of an elementwise node: those of its largest split operand, so that the least data moves.
fn among_operands(
    node: &Node,
    operands: &[NodeRef],
    placements: &[Placement],
) -> (Option<Parts>, bool) {
    let candidates = operands.iter().zip(placements).filter_map(|(operand, placement)| {
        let parts = placement.parts.as_ref()?;
        let axis = parts.axis + node.shape().len() - operand.shape().len();
        let is_broadcast = parts.extent() != node.shape()[axis];
        (!is_broadcast).then(|| (operand.layout.len(), parts.along(axis), placement.is_shifted))
    });
    // Of equals, the first wins.
    let best = candidates.rev().max_by_key(|(len, _, is_shifted)| (*len, !is_shifted));
    best.map_or((None, false), |(_, parts, is_shifted)| (Some(parts), is_shifted))
}

/// A hash of what a node does, which is the same in every process. So it names functions, and takes no addresses.
fn words_of(node: &Node) -> u64 {
    let hasher = &mut FxHasher::default();
    discriminant(&node.kind).hash(hasher);
    match &node.kind {
        NodeKind::View => (node.layout.offset, &node.layout.strides).hash(hasher),
        NodeKind::Compute(Opcode::Op(op)) => op.hash(hasher),
        NodeKind::Compute(Opcode::Helper(helper)) => helper.name.hash(hasher),
        NodeKind::Compute(Opcode::Call(function, output)) => (function.name(), output).hash(hasher),
        NodeKind::Compute(opcode) => discriminant(opcode).hash(hasher),
        NodeKind::Reduce(reducer, axes) | NodeKind::Scan(reducer, axes) => {
            (reducer.name(), axes).hash(hasher)
        }
        NodeKind::Window(window) => window.function.name().hash(hasher),
        NodeKind::Primitive(application) => application.primitive.name().hash(hasher),
        _ => {}
    }
    hasher.finish()
}
