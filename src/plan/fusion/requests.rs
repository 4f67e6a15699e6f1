//! How a kernel asks for a node's value. Each view of a node gets one item in a kernel, however often
//! it is wanted there.

use super::builder::{Item, ItemId};
use super::views::{View, compose};
use super::{Fuser, Use};
use crate::dtype::DType;
use crate::graph::{Node, NodeKind};
use crate::ir::Opcode;
use crate::layout::Layout;
use crate::plan::heuristics::fusion as heuristics;
use crate::plan::{Operand, Slot};

impl<'a> Fuser<'a> {
    /// The item that will hold a view of the node in a kernel. Leaves are decided at once.
    pub(super) fn request(&mut self, node: &'a Node, kernel: usize, view: View) -> ItemId {
        match &node.kind {
            NodeKind::Constant(constant) => {
                let place = self.leaves.place_of_constant(constant.id).unwrap_or_else(|| {
                    let add =
                        || self.plan.scalars.add_constant(constant, self.leaves, self.constants);
                    *self.own_scalars.entry(constant.id).or_insert_with(add)
                });
                let builder = &mut self.kernels[kernel];
                let known =
                    builder.find(|item| matches!(item, Item::Scalar(at, _) if *at == place));
                known.unwrap_or_else(|| builder.add(Item::Scalar(place, node.dtype)))
            }
            NodeKind::Address => match &*node.inputs[0] {
                array if array.buffer().is_some() && array.layout.is_contiguous() => {
                    let (slot, layout) = self.leaves.locate(array);
                    let layout = Layout::single(layout.offset, &self.kernels[kernel].shape);
                    self.read(array.dtype, kernel, Opcode::Address, Some(slot), layout)
                }
                input => self.defer(input.reshaped_input().unwrap_or(input), kernel, None, true),
            },
            NodeKind::Stored(_) => {
                let (slot, layout) = self.leaves.locate(node);
                match compose(&layout, &view) {
                    Some(layout) => self.read(node.dtype, kernel, Opcode::Load, Some(slot), layout),
                    None => self.defer(node, kernel, view, false),
                }
            }
            NodeKind::Iota => match compose(&node.layout, &view) {
                Some(layout) => self.read(node.dtype, kernel, Opcode::Iota, None, layout),
                None => self.defer(node, kernel, view, false),
            },
            _ => self.defer(node, kernel, view, false),
        }
    }

    /// The item that reads a leaf at a layout.
    fn read(
        &mut self,
        dtype: DType,
        kernel: usize,
        opcode: Opcode,
        slot: Option<usize>,
        mut layout: Layout,
    ) -> ItemId {
        layout.trim_to(self.kernels[kernel].shape.len());
        let builder = &mut self.kernels[kernel];
        let known = builder.find(|item| {
            matches!(item, Item::Read(other_opcode, other_dtype, other)
                if (other.slot, other_opcode, *other_dtype) == (slot, &opcode, dtype)
                    && other.layout.same_positions(&layout))
        });
        known.unwrap_or_else(|| builder.add(Item::Read(opcode, dtype, Operand::new(slot, layout))))
    }

    /// Adds a use of a node that is decided later, and gives the item that will hold its value.
    fn defer(
        &mut self,
        node: &'a Node,
        kernel: usize,
        mut view: View,
        takes_address: bool,
    ) -> ItemId {
        let rank = self.kernels[kernel].shape.len();
        view.iter_mut().for_each(|view| view.trim_to(rank));
        let view =
            view.filter(|view| view.shape.len() > rank || !view.is_identity_of(node.shape()));
        let uses = &mut self.pending.entry(node).uses;
        let same = |used: &&Use| {
            (used.kernel, used.takes_address) == (kernel, takes_address)
                && match (&used.view, &view) {
                    (Some(a), Some(b)) => a.same_positions(b),
                    (a, b) => a.is_none() && b.is_none(),
                }
        };
        // The search looks back only a little, to keep planning linear. A use that is missed is merely computed twice.
        if let Some(used) = uses.iter().rev().take(heuristics::MAX_ITEMS).find(same) {
            return used.item;
        }
        let item = self.kernels[kernel].add(Item::Pending);
        uses.push(Use { kernel, item, view, takes_address });
        item
    }

    /// The slot in which a node will be stored, in row-major order.
    pub(super) fn request_stored(&mut self, node: &'a Node) -> usize {
        let slot = self.pending.entry(node).slot;
        let slot = slot.unwrap_or_else(|| self.new_slot(node.layout.len(), node.dtype));
        self.pending.entry(node).slot = Some(slot);
        slot
    }

    pub(super) fn new_slot(&mut self, len: usize, dtype: DType) -> usize {
        self.plan.slots.push(Slot::New(len.saturating_mul(dtype.size())));
        self.plan.slots.len() - 1
    }
}
