//! Cuts a graph into stages, and pushes its views down to the arrays that they read.
//!
//! Nodes are visited newest first, so all of a node's uses are known when its turn comes. It is
//! then either computed within each kernel that uses it, or stored by a stage that runs earlier.
//!
//! Take `x.sin()[:, None] * x`, where `x` has 4,096 elements.
//!
//! 1. The product is the root, so it is stored. It starts kernel 0, over (4096, 4096), and asks for
//!    its inputs there. `x` is a leaf, and becomes a load with strides (0, 1) at once.
//! 2. The view `[:, None]` costs nothing, so it is fused. It asks for the sine, with strides (1, 0).
//! 3. Fusing the sine would compute each element 4,096 times. So it is stored: it starts kernel 1,
//!    and its use in kernel 0 becomes a load.
//!
//! The stages run in reverse order of their creation: kernel 1, and then kernel 0.

mod agenda;
mod builder;
mod reductions;
mod requests;
mod storing;
pub(super) mod views;
mod windows;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::heuristics::{fusion as heuristics, stencils};
use super::{Goal, Leaves, Plan, Scalars, Stage, StoreReason};
use crate::graph::{self, Node, NodeKind, NodeRef};
use crate::ir::Opcode;
use crate::layout::Layout;
use crate::rewrite::Constants;
use agenda::Agenda;
use builder::{Item, ItemId, KernelBuilder};
use reductions::{Placement, along_rows, within_threads};
use storing::node_to_store;
use views::{View, Views, input_views};

/// How a kernel computes one use of a node.
enum Fused {
    /// From these views of its inputs.
    Elementwise(Views),
    /// As a reduction or a scan.
    Reduced(Placement),
    /// From the windows of its first input.
    Windowed,
}

/// A kernel's need for a node's value.
struct Use {
    kernel: usize,
    /// The item that will hold the value.
    item: ItemId,
    view: View,
    /// Whether the kernel takes the node's address instead of its elements.
    takes_address: bool,
}

impl Use {
    /// Whether each point of the kernel reads the node's element at that same point.
    fn is_plain(&self) -> bool {
        self.view.is_none() && !self.takes_address
    }
}

/// A node that has been asked for, and whose turn has not yet come.
struct Pending<'a> {
    node: &'a Node,
    uses: SmallVec<[Use; 1]>,
    /// Set ahead for a node that must be stored: a root, or a primitive's input.
    slot: Option<usize>,
    /// The first kernel that may store it. Those before this one run after a primitive that reads it.
    first_kernel: usize,
}

struct Fuser<'a> {
    leaves: &'a Leaves,
    constants: &'a Constants,
    plan: Plan,
    /// In reverse order of running.
    kernels: SmallVec<[KernelBuilder; 1]>,
    /// The other stages, in the same order. Each runs just before the kernels that existed when it
    /// was added, and comes with their number.
    other_stages: Vec<(usize, Stage)>,
    pending: Agenda<'a>,
    /// By a primitive's id and the number of a result, the slot of each result that is used.
    result_slots: FxHashMap<(u64, usize), usize>,
    /// By their ids, the places of the constants that the rewrite passes made.
    own_scalars: FxHashMap<u64, usize>,
}

pub(super) fn fuse(goal: Goal, roots: &[NodeRef], leaves: &Leaves, constants: &Constants) -> Plan {
    // Only a kernel's output can be redirected, and that kernel must be the first to be started.
    // `tasks` removes the copy of a primitive's result again where it can.
    let needs_copy = goal == Goal::Write
        && (roots.len() > 1 || matches!(roots[0].kind, NodeKind::Result(_) | NodeKind::Host(_)));
    let copy = needs_copy.then(|| graph::copy(roots[0].clone()));
    let mut fuser = Fuser::new(leaves, constants);
    match goal {
        Goal::Evaluate { kept } => {
            let (requested, kept) = roots.split_at(roots.len() - kept);
            // A kept value is stored in the shape that its users have, so that they can share a kernel.
            requested.iter().for_each(|root| fuser.evaluate(root, root.reshaped_input()));
            kept.iter().for_each(|root| fuser.evaluate(root, Some(node_to_store(root))));
        }
        Goal::Write => {
            let value = copy.as_ref().unwrap_or(&roots[0]);
            let slot = fuser.request_stored(value);
            fuser.plan.results.push((slot, Layout::contiguous(value.shape())));
            roots[1..].iter().for_each(|root| fuser.evaluate(root, Some(node_to_store(root))));
        }
        Goal::Scatter => fuser.scatter(&roots[0]),
    }
    fuser.finish()
}

impl<'a> Fuser<'a> {
    fn new(leaves: &'a Leaves, constants: &'a Constants) -> Self {
        let (slots, scalars) = (leaves.slots().collect(), Scalars::new(leaves));
        Self {
            leaves,
            constants,
            plan: Plan { slots, scalars, free_length: leaves.free_length, ..Plan::default() },
            kernels: SmallVec::new(),
            other_stages: Vec::new(),
            pending: Agenda::default(),
            result_slots: FxHashMap::default(),
            own_scalars: FxHashMap::default(),
        }
    }

    /// Adds a result. If `stored` is given, it is a node whose row-major buffer serves for the root.
    fn evaluate(&mut self, root: &'a Node, stored: Option<&'a Node>) {
        let result = match root.buffer() {
            Some(_) => self.leaves.locate(root),
            None => {
                let slot = self.request_stored(stored.unwrap_or(root));
                (slot, Layout::contiguous(root.shape()))
            }
        };
        self.plan.results.push(result);
    }

    fn scatter(&mut self, effect: &'a Node) {
        self.kernels.push(KernelBuilder::new(effect.shape(), StoreReason::Requested));
        let item = self.kernels[0].add(Item::Pending);
        let fused = self.as_output(effect, 0, false).expect("a scatter is elementwise");
        self.compute(effect, 0, item, fused);
        self.kernels[0].effect = Some(item);
    }

    /// Decides each pending node in turn, which makes its inputs pending.
    fn finish(mut self) -> Plan {
        while let Some(mut pending) = self.pending.pop() {
            pending.uses.sort_by_key(|used| used.kernel);
            match &pending.node.kind {
                NodeKind::Primitive(application) => self.add_primitive(pending.node, application),
                _ => match self.try_to_fuse(&pending) {
                    Ok(all) => {
                        for (used, fused) in pending.uses.iter().zip(all) {
                            self.compute(pending.node, used.kernel, used.item, fused);
                        }
                    }
                    Err(reason) => self.store(*pending, reason),
                },
            }
        }
        let stages = &mut self.plan.stages;
        stages.reserve_exact(self.kernels.len() + self.other_stages.len());
        loop {
            match self.other_stages.pop_if(|(kernels, _)| *kernels == self.kernels.len()) {
                Some((_, stage)) => stages.push(stage),
                None => match self.kernels.pop() {
                    Some(kernel) => {
                        stages.push(Stage::Kernel(kernel.finish(self.leaves.has_parts)))
                    }
                    None => return self.plan,
                },
            }
        }
    }

    /// For each use, how to compute the node there; or the reason to store it instead.
    fn try_to_fuse(&self, pending: &Pending) -> Result<SmallVec<[Fused; 1]>, StoreReason> {
        let Pending { node, uses, slot, .. } = pending;
        if slot.is_some() || matches!(node.kind, NodeKind::Result(_) | NodeKind::Host(_)) {
            return Err(StoreReason::Requested);
        }
        if uses.iter().any(|used| used.takes_address) {
            return Err(StoreReason::ReadWhole);
        }
        // A leaf waits its turn only when strides cannot express a view of it.
        if node.inputs.is_empty() {
            return Err(StoreReason::Reshaped);
        }
        if let NodeKind::Window(window) = &node.kind {
            let fuses = self.fuses_window(node, window, uses);
            return fuses.then(|| smallvec![Fused::Windowed]).ok_or(StoreReason::OtherTiles);
        }
        let is_reduction = matches!(node.kind, NodeKind::Reduce(..) | NodeKind::Scan(..));
        if let ([used], true) = (&uses[..], is_reduction) {
            let kernel = &self.kernels[used.kernel];
            if let Some(rows) = along_rows(node, kernel, &used.view, kernel.feeds_rows(used.item)) {
                return Ok(smallvec![Fused::Reduced(rows)]);
            }
        }
        let evaluations_for = |used: &Use| {
            let shape =
                used.view.as_ref().map_or(&self.kernels[used.kernel].shape, |view| &view.shape);
            let points: usize = shape.iter().product();
            // What follows a reduction and is broadcast over its row is computed once for the row.
            let is_per_row =
                !is_reduction && points == node.layout.len().saturating_mul(node.terms);
            if is_per_row { node.layout.len() } else { points }
        };
        let evaluations = uses.iter().map(evaluations_for).fold(0, usize::saturating_add);
        let is_cheap_stencil = || {
            uses.iter().all(|used| used.kernel == uses[0].kernel)
                && stencils::is_cheaper_fused(node, self.leaves, uses.iter().map(|used| &used.view))
        };
        if heuristics::is_worth_storing(node, uses.len(), evaluations, self.leaves.profile())
            && !is_cheap_stencil()
        {
            return Err(StoreReason::Repeated(evaluations.div_ceil(node.layout.len())));
        }
        for in_one_kernel in uses.chunk_by(|a, b| a.kernel == b.kernel) {
            let kernel = &self.kernels[in_one_kernel[0].kernel];
            let feeds_rows = in_one_kernel.iter().any(|used| kernel.feeds_rows(used.item));
            if !kernel.has_room_for(node, in_one_kernel.len(), feeds_rows) {
                return Err(StoreReason::KernelFull);
            }
        }
        let fuse = |used: &Use| match is_reduction {
            true => within_threads(node, &self.kernels[used.kernel], &used.view, uses.len())
                .map(Fused::Reduced)
                .ok_or(StoreReason::OtherRows),
            false => {
                input_views(node, &used.view).map(Fused::Elementwise).ok_or(StoreReason::Reshaped)
            }
        };
        uses.iter().map(fuse).collect()
    }

    /// How a kernel of the node's shape would compute it as an output, if it can. `feeds_rows` says
    /// whether a reduction or scan of that kernel also reads it.
    fn as_output(&self, node: &Node, kernel: usize, feeds_rows: bool) -> Option<Fused> {
        let builder = &self.kernels[kernel];
        match node.kind {
            NodeKind::Reduce(..) if node.terms == 1 => {
                within_threads(node, builder, &None, 1).map(Fused::Reduced)
            }
            NodeKind::Reduce(..) | NodeKind::Scan(..) => {
                let rows = along_rows(node, builder, &None, feeds_rows)?;
                let may_fold = builder.rows.is_none() && heuristics::has_tiny_rows(node);
                let fold = may_fold.then(|| within_threads(node, builder, &None, 1)).flatten();
                Some(Fused::Reduced(fold.unwrap_or(rows)))
            }
            NodeKind::Window(ref window) => {
                self.takes_window(kernel, node, window).then_some(Fused::Windowed)
            }
            _ => input_views(node, &None).map(Fused::Elementwise),
        }
    }

    /// Makes `item` the node's value, and asks for its inputs.
    fn compute(&mut self, node: &'a Node, kernel: usize, item: ItemId, fused: Fused) {
        let mut inputs = SmallVec::new();
        let all = node.inputs.iter();
        let opcode = match (fused, &node.kind) {
            (Fused::Windowed, NodeKind::Window(window)) => {
                return self.compute_window(node, window, kernel, item);
            }
            (Fused::Elementwise(views), kind) => {
                for (input, view) in all.zip(views) {
                    inputs.push(self.request(input, kernel, view));
                }
                let NodeKind::Compute(opcode) = kind else {
                    return self.kernels[kernel].resolve(item, Item::Alias(inputs[0]));
                };
                opcode.clone()
            }
            (Fused::Reduced(Placement::Fold(views)), NodeKind::Reduce(reducer, _)) => {
                inputs.extend(
                    views.into_iter().map(|view| self.request(&node.inputs[0], kernel, Some(view))),
                );
                Opcode::Fold(reducer.clone())
            }
            (
                Fused::Reduced(Placement::Rows(rows, view)),
                NodeKind::Reduce(reducer, _) | NodeKind::Scan(reducer, _),
            ) => {
                self.kernels[kernel].add_to_rows(rows, reducer.bytes(node.inputs[0].dtype));
                inputs.extend(all.map(|input| self.request(input, kernel, view.clone())));
                let opcode = if matches!(node.kind, NodeKind::Scan(..)) {
                    Opcode::Scan
                } else {
                    Opcode::Reduce
                };
                opcode(reducer.clone())
            }
            _ => unreachable!("only reductions and scans are placed"),
        };
        let builder = &mut self.kernels[kernel];
        builder.size.cost += opcode.cost(node.inputs[0].dtype);
        builder.size.copied_bytes += heuristics::copied_bytes(node);
        builder.resolve(item, Item::Compute(opcode, node.dtype, inputs));
    }
}
