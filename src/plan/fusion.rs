//! Cuts a graph into kernels, and pushes its views down to the arrays that they read.
//!
//! Nodes are visited newest first, so all of a node's uses are known when its turn comes. It is
//! then either computed within each kernel that uses it, or stored by a kernel that runs earlier.

use std::collections::BTreeMap;
use std::sync::Arc;

use smallvec::SmallVec;

use super::draft::{Draft, Item, ItemId};
use super::{Operand, Plan, Reason, Slot, Stage, heuristics};
use crate::device::Buffer;
use crate::graph::{Node, NodeKind, Routine};
use crate::ir::{Step, Tape};
use crate::layout::Layout;

/// For each point of a kernel, a position in a node's row-major order. `None` means the same point.
type View = Option<Layout>;
type Views = SmallVec<[View; 3]>;

struct Use {
    kernel: usize,
    item: ItemId,
    view: View,
    /// Whether the kernel takes the node's address instead.
    whole: bool,
}

impl Use {
    fn is_plain(&self) -> bool {
        self.view.is_none() && !self.whole
    }
}

struct Demand<'a> {
    node: &'a Node,
    uses: SmallVec<[Use; 1]>,
    /// Set ahead for a requested value.
    slot: Option<usize>,
    /// The first kernel that may store it, since a routine reads it just after.
    first_host: usize,
}

#[derive(Default)]
struct Fuser<'a> {
    plan: Plan,
    /// In reverse order of running.
    drafts: SmallVec<[Draft; 1]>,
    demands: BTreeMap<u64, Box<Demand<'a>>>,
}

impl Plan {
    /// Gives each root a place in memory. One that has a place already keeps it.
    pub fn evaluate<'a>(roots: impl IntoIterator<Item = &'a Node>) -> Self {
        let mut fuser = Fuser::default();
        for root in roots {
            let result = match (&root.kind, root.inputs.first()) {
                (NodeKind::Stored(buffer), _) => (fuser.slot_of(buffer), root.layout.clone()),
                (NodeKind::View, Some(input)) if is_only_reshaped(root, input) => {
                    (fuser.request_stored(input), Layout::contiguous(root.shape()))
                }
                _ => (fuser.request_stored(root), Layout::contiguous(root.shape())),
            };
            fuser.plan.results.push(result);
        }
        fuser.finish()
    }

    /// Writes a value out in the last stage, wherever it is now. It must not be empty.
    pub fn write(value: &Node) -> Self {
        let mut fuser = Fuser::default();
        let slot = fuser.request_stored(value);
        fuser.plan.results.push((slot, Layout::contiguous(value.shape())));
        fuser.finish()
    }

    /// Computes each element of a node for what that writes, and keeps none. It must not be empty.
    pub fn perform(effect: &Node) -> Self {
        let mut fuser = Fuser::default();
        fuser.drafts.push(Draft::new(effect.shape(), Reason::Requested));
        let item = fuser.drafts[0].add(Item::Pending);
        let views = input_views(effect, &None).expect("a node can always be seen as it is");
        fuser.compute(effect, 0, item, views);
        fuser.drafts[0].effect = Some(item);
        fuser.finish()
    }
}

fn is_only_reshaped(view: &Node, input: &Node) -> bool {
    view.layout.is_contiguous() && view.layout.len() == input.layout.len()
}

impl<'a> Fuser<'a> {
    fn finish(mut self) -> Plan {
        while let Some((_, mut demand)) = self.demands.pop_last() {
            demand.uses.sort_by_key(|used| used.kernel);
            match self.views_if_fused(&demand) {
                Ok(views) => {
                    for (used, views) in demand.uses.iter().zip(views) {
                        self.compute(demand.node, used.kernel, used.item, views);
                    }
                }
                Err(reason) => self.store(*demand, reason),
            }
        }
        self.plan.stages = self.drafts.into_iter().rev().map(Draft::finish).collect();
        self.plan
    }

    /// For each use, the views of the node's inputs; or the reason to store the node instead.
    fn views_if_fused(&self, demand: &Demand) -> Result<SmallVec<[Views; 1]>, Reason> {
        let Demand { node, uses, slot, .. } = demand;
        if slot.is_some() || matches!(node.kind, NodeKind::Routine(_)) {
            return Err(Reason::Requested);
        }
        if uses.iter().any(|used| used.whole) {
            return Err(Reason::ReadWhole);
        }
        // A leaf waits its turn only when strides cannot express a view of it.
        if node.inputs.is_empty() {
            return Err(Reason::Reshaped);
        }
        let points = |used: &Use| self.drafts[used.kernel].shape.iter().product();
        let evaluations = uses.iter().map(points).fold(0, usize::saturating_add);
        if heuristics::is_worth_storing(node, uses.len(), evaluations) {
            return Err(Reason::Repeated(evaluations.div_ceil(node.layout.len())));
        }
        for same in uses.chunk_by(|a, b| a.kernel == b.kernel) {
            if !self.drafts[same[0].kernel].load.has_room_for(node, same.len()) {
                return Err(Reason::KernelFull);
            }
        }
        uses.iter().map(|used| input_views(node, &used.view).ok_or(Reason::Reshaped)).collect()
    }

    /// Makes `item` the node's value, and asks for its inputs.
    fn compute(&mut self, node: &'a Node, kernel: usize, item: ItemId, views: Views) {
        let inputs = node.inputs.iter().zip(views);
        let inputs: SmallVec<_> =
            inputs.map(|(input, view)| self.request(input, kernel, view)).collect();
        let draft = &mut self.drafts[kernel];
        let resolved = match &node.kind {
            NodeKind::Compute(step) => {
                draft.load.cost += step.cost(node.inputs[0].dtype);
                Item::Compute(step.clone(), node.dtype, inputs)
            }
            _ => Item::Same(inputs[0]),
        };
        draft.resolve(item, resolved);
    }

    fn store(&mut self, demand: Demand<'a>, reason: Reason) {
        let Demand { node, uses, slot, first_host } = demand;
        let slot = Some(slot.unwrap_or_else(|| self.new_slot(node)));
        let layout = Layout::contiguous(node.shape());
        let host = match &node.kind {
            NodeKind::Routine(routine) => {
                self.add_routine(node, routine, Operand { slot, layout: layout.clone() });
                None
            }
            _ if layout.len() == 0 => None,
            _ => Some(self.kernel_to_store_in(node, &uses, first_host, reason)),
        };

        let mut own_item = None;
        for Use { kernel, item, view, whole } in uses {
            let draft = &mut self.drafts[kernel];
            let (step, layout) = match view {
                _ if Some(kernel) == host => {
                    own_item = Some(item);
                    continue;
                }
                _ if whole => (Step::Address, Layout::single(0, &draft.shape)),
                view => (Step::Load, view.unwrap_or_else(|| layout.clone())),
            };
            draft.resolve(item, Item::Read(step, node.dtype, Operand { slot, layout }));
        }

        let Some(kernel) = host else { return };
        let item = if node.inputs.is_empty() {
            self.request(node, kernel, None)
        } else {
            let item = own_item.unwrap_or_else(|| self.drafts[kernel].add(Item::Pending));
            let views = input_views(node, &None).expect("a node can always be seen as it is");
            self.compute(node, kernel, item, views);
            item
        };
        self.drafts[kernel].add_output(item, Operand { slot, layout });
    }

    fn add_routine(&mut self, node: &'a Node, routine: &Arc<Routine>, output: Operand) {
        let (mut tape, mut operands) = (Tape::default(), Vec::new());
        for input in &node.inputs {
            tape.push(Step::Load, input.dtype, SmallVec::new());
            operands.push(match input.buffer() {
                Some(buffer) => {
                    Operand { slot: Some(self.slot_of(buffer)), layout: input.layout.clone() }
                }
                None => {
                    let slot = Some(self.request_stored(input));
                    demand_for(&mut self.demands, input).first_host = self.drafts.len() + 1;
                    Operand { slot, layout: Layout::contiguous(input.shape()) }
                }
            });
        }
        operands.push(output);
        let (reason, routine) = (Reason::Requested, Some(routine.clone()));
        let mut draft = Draft::new(node.shape(), reason);
        draft.routine =
            Some(Box::new(Stage { tape, operands, scalars: SmallVec::new(), reason, routine }));
        self.drafts.push(draft);
    }

    /// Shares a kernel of the node's shape, if one runs before every use that needs the stored value.
    fn kernel_to_store_in(
        &mut self,
        node: &Node,
        uses: &[Use],
        first_host: usize,
        reason: Reason,
    ) -> usize {
        let earliest_user = uses.last().map_or(0, |used| used.kernel).max(first_host);
        let candidates = (earliest_user..self.drafts.len()).rev().take(heuristics::KERNELS_TO_TRY);
        for kernel in candidates {
            let draft = &self.drafts[kernel];
            let fits = draft.routine.is_none()
                && *draft.shape == *node.shape()
                && draft.load.has_room_for(node, 1);
            if fits && uses.iter().all(|used| used.kernel != kernel || used.is_plain()) {
                return kernel;
            }
        }
        self.drafts.push(Draft::new(node.shape(), reason));
        self.drafts.len() - 1
    }

    /// The item that will hold a view of the node in a kernel. Leaves are decided at once.
    fn request(&mut self, node: &'a Node, kernel: usize, view: View) -> ItemId {
        match &node.kind {
            NodeKind::Constant(value) => {
                let draft = &mut self.drafts[kernel];
                let known =
                    draft.find(|item| matches!(item, Item::Scalar(id, _) if *id == node.id));
                known.unwrap_or_else(|| draft.add(Item::Scalar(node.id, *value)))
            }
            NodeKind::Whole => match &*node.inputs[0] {
                array if array.buffer().is_some() && array.layout.is_contiguous() => {
                    let layout = Layout::single(array.layout.offset, &self.drafts[kernel].shape);
                    self.read(array, kernel, Step::Address, layout)
                }
                input => self.defer(input, kernel, None, true),
            },
            NodeKind::Stored(_) | NodeKind::Counter => match compose(&node.layout, &view) {
                Some(layout) if node.buffer().is_some() => {
                    self.read(node, kernel, Step::Load, layout)
                }
                Some(layout) => self.read(node, kernel, Step::Count, layout),
                None => self.defer(node, kernel, view, false),
            },
            _ => self.defer(node, kernel, view, false),
        }
    }

    fn read(&mut self, node: &Node, kernel: usize, step: Step, layout: Layout) -> ItemId {
        let slot = node.buffer().map(|buffer| self.slot_of(buffer));
        let draft = &mut self.drafts[kernel];
        let known = draft.find(|item| {
            matches!(item, Item::Read(other_step, dtype, other)
                if (other.slot, other_step, *dtype) == (slot, &step, node.dtype)
                    && other.layout.same_positions(&layout))
        });
        known.unwrap_or_else(|| draft.add(Item::Read(step, node.dtype, Operand { slot, layout })))
    }

    fn defer(&mut self, node: &'a Node, kernel: usize, view: View, whole: bool) -> ItemId {
        let view = view.filter(|view| !view.is_identity_of(node.shape()));
        let uses = &mut demand_for(&mut self.demands, node).uses;
        let same = |used: &&Use| {
            (used.kernel, used.whole) == (kernel, whole)
                && match (&used.view, &view) {
                    (Some(a), Some(b)) => a.same_positions(b),
                    (a, b) => a.is_none() && b.is_none(),
                }
        };
        // Looks back only a little, to stay linear. A use that is missed is merely computed twice.
        if let Some(used) = uses.iter().rev().take(heuristics::MAX_ITEMS).find(same) {
            return used.item;
        }
        let item = self.drafts[kernel].add(Item::Pending);
        uses.push(Use { kernel, item, view, whole });
        item
    }

    fn request_stored(&mut self, node: &'a Node) -> usize {
        let slot = self.demands.get(&node.id).and_then(|demand| demand.slot);
        let slot = slot.unwrap_or_else(|| self.new_slot(node));
        demand_for(&mut self.demands, node).slot = Some(slot);
        slot
    }

    fn new_slot(&mut self, node: &Node) -> usize {
        self.plan.slots.push(Slot::Empty(node.layout.len().saturating_mul(node.dtype.size())));
        self.plan.slots.len() - 1
    }

    /// Looks back only a little, to stay linear. A buffer in two slots is merely read twice.
    fn slot_of(&mut self, buffer: &Arc<Buffer>) -> usize {
        let slots = &mut self.plan.slots;
        let mut recent = (0..slots.len()).rev().take(heuristics::MAX_OPERANDS);
        recent.find(|&slot| slots[slot].holds(buffer)).unwrap_or_else(|| {
            slots.push(Slot::Filled(buffer.clone()));
            slots.len() - 1
        })
    }
}

fn demand_for<'a, 'm>(
    demands: &'m mut BTreeMap<u64, Box<Demand<'a>>>,
    node: &'a Node,
) -> &'m mut Demand<'a> {
    demands.entry(node.id).or_insert_with(|| {
        Box::new(Demand { node, uses: SmallVec::new(), slot: None, first_host: 0 })
    })
}

fn compose(layout: &Layout, view: &View) -> Option<Layout> {
    view.as_ref().map_or_else(|| Some(layout.clone()), |view| layout.through(view))
}

/// What a view of a node sees of each input, if strides can express it.
fn input_views(node: &Node, view: &View) -> Option<Views> {
    let seen = node.inputs.iter().map(|input| match (&node.kind, &input.kind) {
        (_, NodeKind::Constant(_) | NodeKind::Whole) => Some(None),
        (NodeKind::View, _) => compose(&node.layout, view).map(Some),
        _ => {
            let seen = if input.shape() == node.shape() {
                view.clone()
            } else {
                Some(compose(
                    &Layout::contiguous(input.shape()).broadcast(node.shape()).ok()?,
                    view,
                )?)
            };
            // Storing this node once beats copying each of its arrays.
            let is_readable = seen.is_none()
                || !input.inputs.is_empty()
                || compose(&input.layout, &seen).is_some();
            is_readable.then_some(seen)
        }
    });
    seen.collect()
}
