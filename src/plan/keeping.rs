//! Chooses the values that an evaluation keeps: small results of costly work that the program holds.
//!
//! After `let top = r.max(..)`, the node of `top` has a reference from outside any expression that
//! uses it. So `(&x / &top).eval()` is planned with `top` as one more result, which stays on its node,
//! and stands in for the reduction from then on.

use smallvec::SmallVec;

use super::heuristics::keeping as heuristics;
use super::leaves::kept_part;
use super::small_map::SmallMap;
use crate::device::{self, Device};
use crate::graph::{Contents, Mark, Node, NodeKind, NodeRef};

/// The nodes beneath some roots whose values should be kept.
#[derive(Default)]
pub(crate) struct Keeping {
    /// Those to keep now, oldest first.
    pub now: SmallVec<[NodeRef; 2]>,
    /// Those to keep if another evaluation meets them.
    next_time: SmallVec<[NodeRef; 2]>,
}

/// A node with costly work at or beneath it.
struct Costly<'a> {
    node: &'a NodeRef,
    /// The references to it that belong to this evaluation.
    references: usize,
    /// Whether computing it would take costly work whose value is not kept.
    has_work: bool,
    /// Whether that work is all reductions whose rows stay in registers.
    is_resident: bool,
}

/// Whether the value of a root should be kept, once it has been evaluated.
#[inline]
pub(crate) fn should_keep(node: &Node) -> bool {
    may_keep(node) && !device::is_recording()
}

#[inline]
fn may_keep(node: &Node) -> bool {
    node.contents.has(Contents::COSTLY)
        && !node.contents.has(Contents::FOREIGN)
        && !matches!(node.kind, NodeKind::Primitive(_) | NodeKind::Address)
        && heuristics::is_small_result(node)
}

impl Keeping {
    /// If `are_stored`, the roots get buffers of their own anyway, and are left out. If not, the
    /// evaluation must own one reference to each.
    #[inline]
    pub fn beneath(roots: &[NodeRef], are_stored: bool, device: Device) -> Self {
        match Contents::of(roots).has(Contents::COSTLY) && !device::is_recording() {
            true => Self::search(roots, are_stored, device),
            false => Self::default(),
        }
    }

    fn search(roots: &[NodeRef], are_stored: bool, device: Device) -> Self {
        let mut all = costly_nodes(roots, device);
        let is_held = |costly: &Costly| {
            costly.node.reference_count() > costly.references
                && !(are_stored && roots.iter().any(|root| root.id == costly.node.id))
                && may_keep(costly.node)
        };
        let mut keeping = Self::default();
        if !all.iter().any(is_held) {
            return keeping;
        }
        all.sort_unstable_by_key(|costly| costly.node.id);
        let shapes = heuristics::Shapes::of(all.iter().map(|costly| &**costly.node));
        for index in 0..all.len() {
            let node = all[index].node;
            let (mut has_work, mut is_resident) = match node.kind {
                NodeKind::Reduce(..) => (true, heuristics::has_resident_rows(node)),
                NodeKind::Scan(..) | NodeKind::Window(_) | NodeKind::Primitive(_) => (true, false),
                _ => (false, true),
            };
            for input in &node.inputs {
                let found = all.binary_search_by_key(&input.id, |costly| costly.node.id);
                if let Some(input) = found.ok().map(|at| &all[at]).filter(|input| input.has_work) {
                    has_work = true;
                    is_resident &= input.is_resident;
                }
            }
            if has_work && is_held(&all[index]) {
                if shapes.make_free(node, is_resident) && !node.has_mark(Mark::PassedOver) {
                    keeping.next_time.push(node.clone());
                } else {
                    keeping.now.push(node.clone());
                    has_work = false;
                }
            }
            (all[index].has_work, all[index].is_resident) = (has_work, is_resident);
        }
        keeping
    }

    /// Notes that the evaluation is going ahead.
    #[inline]
    pub fn mark_passed_over(&self) {
        self.next_time.iter().for_each(|node| node.set_mark(Mark::PassedOver));
    }
}

/// The nodes that contain costly work, but for those that have their values already.
fn costly_nodes(roots: &[NodeRef], device: Device) -> SmallVec<[Costly<'_>; 8]> {
    let is_costly = |node: &&NodeRef| node.contents.has(Contents::COSTLY);
    let mut all = SmallVec::<[Costly; 8]>::new();
    let mut places = SmallMap::default();
    let mut pending: SmallVec<[&NodeRef; 8]> = roots.iter().filter(is_costly).collect();
    while let Some(node) = pending.pop() {
        let is_shared = node.reference_count() > 1;
        if is_shared && let Some(place) = places.get(node.id) {
            all[place].references += 1;
        } else if kept_part(node, device).is_none() {
            if is_shared {
                places.insert(node.id, all.len());
            }
            all.push(Costly { node, references: 1, has_work: false, is_resident: false });
            pending.extend(node.inputs.iter().filter(is_costly));
        }
    }
    all
}
