//! A short cut for a world of one, in which each part is its whole array. The commonest statements need no schedule there,
//! and making one would take several times as long as a small launch.

use smallvec::SmallVec;

use super::{cut, whole};
use crate::graph::split::{Rule, SplitContents};
use crate::graph::{Node, NodeKind, NodeRef};
use crate::layout::Region;
use crate::ranks::Group;

/// Bounds the recursion, and the search among the nodes that are done.
const MAX_NODES: usize = 64;

/// The same expression over the parts, if the group has one rank and every node is of a kind that any placement allows.
/// Anything else is left to the schedule, so that a program is refused alone if it would be on many ranks.
pub(crate) fn over_parts(group: &Group, root: &NodeRef) -> Option<NodeRef> {
    let mut rebuilder = Rebuilder { group, done: SmallVec::new(), seen: 0 };
    (group.size() == 1).then(|| rebuilder.rebuild(root))?
}

struct Rebuilder<'a> {
    group: &'a Group,
    /// By the old nodes' ids, so that a node with several users stays one node.
    done: SmallVec<[(u64, NodeRef); 16]>,
    seen: usize,
}

impl Rebuilder<'_> {
    fn rebuild(&mut self, node: &NodeRef) -> Option<NodeRef> {
        if !node.reads_split() {
            return Some(node.clone());
        }
        if let Some((split, part)) = node.as_split_array() {
            return (split.group == *self.group).then(|| part.clone());
        }
        if let Some((_, new)) = self.done.iter().find(|(id, _)| *id == node.id) {
            return Some(new.clone());
        }
        self.seen += 1;
        let new = match &node.kind {
            _ if self.seen > MAX_NODES => return None,
            NodeKind::Reduce(reducer, _) | NodeKind::Scan(reducer, _) if reducer.is_ordered() => {
                return None;
            }
            NodeKind::Compute(_) | NodeKind::View | NodeKind::Reduce(..) | NodeKind::Scan(..) => {
                node.with_inputs(
                    node.inputs.iter().map(|input| self.rebuild(input)).collect::<Option<_>>()?,
                )
            }
            NodeKind::Split(split) if split.group == *self.group => match &split.contents {
                SplitContents::Rule(rule) => self.by_rule(node, &**rule)?,
                SplitContents::Part(part) => part.clone(),
            },
            _ => return None,
        };
        self.done.push((node.id, new.clone()));
        Some(new)
    }

    /// If the rule fails, so will the schedule, which reports it.
    fn by_rule(&mut self, node: &Node, rule: &dyn Rule) -> Option<NodeRef> {
        let all = Region::whole(node.shape())?;
        let needs = rule.needs(node, &all);
        let inputs = needs.iter().map(|need| {
            let input = &node.inputs[need.input];
            cut(&self.rebuild(input)?, &whole(input), &need.region).ok()
        });
        rule.build(node, &all, &needs, inputs.collect::<Option<_>>()?).ok()
    }
}
