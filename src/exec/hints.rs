//! Finds the values that a program computes more than once, if it has asked for hints.

use rustc_hash::FxHashSet;

use crate::device::Device;
use crate::graph::{Contents, Mark, Node, NodeKind, NodeRef};
use crate::hints;
use crate::plan::{Keeping, kept_part};

/// Marks the nodes that are about to be computed, and reports those that have been before.
#[inline]
pub(super) fn note_work(roots: &[NodeRef], device: Device) {
    if hints::are_on() {
        report_repeats(roots, device);
    }
}

#[cold]
fn report_repeats(roots: &[NodeRef], device: Device) {
    let to_keep = Keeping::beneath(roots, true, device).now;
    let mut seen = FxHashSet::default();
    let mut pending = Vec::from_iter(roots.iter().map(|root| &**root));
    while let Some(node) = pending.pop() {
        if node.inputs.is_empty() || kept_part(node, device).is_some() || !seen.insert(node.id) {
            continue;
        }
        // Each view of an expression may well be of another part, which only that view computes.
        let is_part = matches!(node.kind, NodeKind::View | NodeKind::Gather(_))
            && !node.inputs[0].contents.has(Contents::PRIMITIVE)
            && node.layout.len() < node.inputs[0].layout.len();
        if !node.has_mark(Mark::Computed) {
            node.set_mark(Mark::Computed);
            pending.extend(node.inputs.iter().filter(|_| !is_part).map(|input| &**input));
        } else if to_keep.iter().all(|kept| kept.id != node.id) {
            let (what, work) = work_of(node, device);
            hints::note_recomputed(
                &what,
                work,
                node.layout.len().saturating_mul(node.dtype.size()),
            );
        }
    }
}

/// A name for the costliest part of an expression, and roughly the operations that it takes in all.
fn work_of(root: &Node, device: Device) -> (String, usize) {
    let of_elements = |node: &Node| node.layout.len().saturating_mul(node.cost as usize);
    let mut costliest = ("an elementwise expression".into(), of_elements(root));
    let mut total = costliest.1;
    let mut seen = FxHashSet::default();
    let mut pending = vec![root];
    while let Some(node) = pending.pop() {
        let is_computed = node.contents.has(Contents::COSTLY) && kept_part(node, device).is_none();
        if !is_computed || !seen.insert(node.id) {
            continue;
        }
        pending.extend(node.inputs.iter().map(|input| &**input));
        let name = match &node.kind {
            NodeKind::Reduce(..) => "a reduction".into(),
            NodeKind::Scan(..) => "a scan".into(),
            NodeKind::Window(_) => "a filter".into(),
            NodeKind::Primitive(application) => format!("a `{}`", application.primitive.name()),
            _ => continue,
        };
        let work =
            node.inputs.iter().map(|input| of_elements(input)).fold(0, usize::saturating_add);
        total = total.saturating_add(work);
        if work >= costliest.1 {
            costliest = (name, work);
        }
    }
    (costliest.0, total)
}
