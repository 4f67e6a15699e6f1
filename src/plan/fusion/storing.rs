//! Gives a node memory, and a stage that fills it before its uses run.

use std::sync::Arc;

use super::builder::{Item, KernelBuilder};
use super::{Fuser, Pending, Use};
use crate::graph::{Node, NodeKind};
use crate::ir::Opcode;
use crate::layout::Layout;
use crate::plan::heuristics::fusion as heuristics;
use crate::plan::{Operand, PrimitiveStage, Stage, StoreReason, Upload};
use crate::primitive::Application;

/// The node to store, for a value that is wanted in row-major order. A kernel can store any shape, but
/// to reshape a primitive's result would take a copy.
pub(super) fn node_to_store(value: &Node) -> &Node {
    value
        .reshaped_input()
        .filter(|inner| matches!(inner.kind, NodeKind::Result(_)))
        .unwrap_or(value)
}

impl<'a> Fuser<'a> {
    pub(super) fn store(&mut self, pending: Pending<'a>, reason: StoreReason) {
        let Pending { node, uses, slot, first_kernel } = pending;
        let slot = slot.unwrap_or_else(|| self.new_slot(node.layout.len(), node.dtype));
        let layout = Layout::contiguous(node.shape());
        // The generated kernel that writes the node, if one does.
        let writer = match &node.kind {
            NodeKind::Result(number) => {
                let primitive = &node.inputs[0];
                let earlier = self.result_slots.insert((primitive.id, *number), slot);
                assert!(earlier.is_none(), "a primitive has one node for each result");
                self.pending.entry(primitive);
                None
            }
            NodeKind::Host(values) => {
                let upload = Upload { place: self.leaves.place_of_host_values(values), slot };
                self.other_stages.push((self.kernels.len(), Stage::Upload(upload)));
                None
            }
            _ if layout.len() == 0 => None,
            _ => Some(self.kernel_to_store_in(node, &uses, first_kernel, reason)),
        };

        // Each use becomes a load, except one in the writer itself, which has the value at hand.
        let slot = Some(slot);
        let mut own_item = None;
        for Use { kernel, item, view, takes_address } in uses {
            let builder = &mut self.kernels[kernel];
            let (opcode, layout) = match view {
                _ if Some(kernel) == writer => {
                    own_item = Some(item);
                    continue;
                }
                _ if takes_address => (Opcode::Address, Layout::single(0, &builder.shape)),
                view => (Opcode::Load, view.unwrap_or_else(|| layout.clone())),
            };
            builder.resolve(item, Item::Read(opcode, node.dtype, Operand::new(slot, layout)));
        }

        let Some(kernel) = writer else { return };
        let item = if node.inputs.is_empty() {
            self.request(node, kernel, None)
        } else {
            let fused = self.as_output(node, kernel, false).expect("the kernel was chosen to suit");
            let item = own_item.unwrap_or_else(|| self.kernels[kernel].add(Item::Pending));
            self.compute(node, kernel, item, fused);
            item
        };
        self.kernels[kernel].size.copied_bytes += heuristics::bulky_bytes(node);
        self.kernels[kernel].add_output(item, Operand::new(slot, layout));
    }

    /// Adds a primitive's stage, and asks for its inputs to be stored before it. Its results are
    /// newer nodes, so those that are used have their slots already.
    pub(super) fn add_primitive(&mut self, node: &'a Node, application: &Arc<Application>) {
        let mut inputs = Vec::with_capacity(node.inputs.len());
        for input in &node.inputs {
            if input.buffer().is_some() {
                let (slot, layout) = self.leaves.locate(input);
                inputs.push((input.dtype, slot, layout));
                continue;
            }
            let stored = node_to_store(input);
            let slot = self.request_stored(stored);
            self.pending.entry(stored).first_kernel = self.kernels.len();
            inputs.push((input.dtype, slot, Layout::contiguous(input.shape())));
        }
        let results = application.results.iter().enumerate();
        let result_slots = results
            .map(|(number, result)| {
                let slot = self.result_slots.remove(&(node.id, number));
                slot.unwrap_or_else(|| self.new_slot(result.shape.iter().product(), result.dtype))
            })
            .collect();
        let stage = PrimitiveStage { application: application.clone(), inputs, result_slots };
        self.other_stages.push((self.kernels.len(), Stage::Primitive(stage)));
    }

    /// Finds a kernel of the node's shape that runs before every use of the stored value, or else
    /// starts a new one.
    fn kernel_to_store_in(
        &mut self,
        node: &Node,
        uses: &[Use],
        first_kernel: usize,
        reason: StoreReason,
    ) -> usize {
        // Kernels are numbered in reverse order of running.
        let earliest_user = uses.last().map_or(0, |used| used.kernel).max(first_kernel);
        let candidates = (earliest_user..self.kernels.len()).rev().take(heuristics::KERNELS_TO_TRY);
        for kernel in candidates {
            let builder = &self.kernels[kernel];
            let mut own_uses = uses.iter().filter(|used| used.kernel == kernel);
            let feeds_rows = own_uses.clone().any(|used| builder.feeds_rows(used.item));
            if *builder.shape == *node.shape()
                && builder.has_room_for(node, 1, feeds_rows)
                && builder.size.can_copy(heuristics::bulky_bytes(node))
                && own_uses.all(Use::is_plain)
                && self.as_output(node, kernel, feeds_rows).is_some()
            {
                return kernel;
            }
        }
        self.kernels.push(KernelBuilder::new(node.shape(), reason));
        self.kernels.len() - 1
    }
}
