//! How a kernel computes a window node. Each point computes its own element, so only what follows the
//! node fuses with it. The array that it reads is stored first, unless a conversion is all that it needs.

use std::sync::Arc;

use smallvec::smallvec;

use super::builder::{Item, ItemId};
use super::{Fuser, Use};
use crate::graph::{Node, NodeKind, WindowNode};
use crate::ir::{Halo, Opcode};
use crate::layout::Layout;
use crate::plan::Operand;
use crate::plan::heuristics::windows as heuristics;

/// A halo's edges take as much of a kernel's parameter as this many more operands.
const OPERANDS_FOR_EDGES: usize = 3;

impl<'a> Fuser<'a> {
    /// Whether a kernel of the node's shape can compute it.
    pub(super) fn takes_window(&self, kernel: usize, node: &Node, window: &WindowNode) -> bool {
        let builder = &self.kernels[kernel];
        builder.size.items == 0
            || builder.rows.is_none()
                && builder.effect.is_none()
                && builder.size.has_room_for(node, 1 + OPERANDS_FOR_EDGES)
                && heuristics::may_share_kernel(builder.halos(), &window.halo)
    }

    /// Whether a window node's uses let it be computed where it is used.
    pub(super) fn fuses_window(&self, node: &Node, window: &WindowNode, uses: &[Use]) -> bool {
        matches!(uses, [only] if only.is_plain() && self.takes_window(only.kernel, node, window))
    }

    /// Makes `item` the node's value, and asks for its inputs.
    pub(super) fn compute_window(
        &mut self,
        node: &'a Node,
        window: &WindowNode,
        kernel: usize,
        item: ItemId,
    ) {
        let mut inputs = smallvec![self.request_halo(&node.inputs[0], &window.halo, kernel)];
        for address in &node.inputs[1..] {
            inputs.push(self.request(address, kernel, None));
        }
        let opcode = Opcode::Window(window.function.clone());
        let builder = &mut self.kernels[kernel];
        builder.size.cost += opcode.cost(node.dtype);
        builder.resolve(item, Item::Compute(opcode, node.dtype, inputs));
    }

    fn request_halo(&mut self, mut source: &'a Node, halo: &Arc<Halo>, kernel: usize) -> ItemId {
        // Staging converts elements for free.
        if let (NodeKind::Compute(Opcode::Cast), [input]) = (&source.kind, &source.inputs[..])
            && (input.buffer().is_some() || input.dtype.size() <= source.dtype.size())
        {
            source = input;
        }
        let (slot, mut layout) = match source.buffer() {
            Some(_) => self.leaves.locate(source),
            None => {
                let stored = super::node_to_store(source);
                let slot = self.request_stored(stored);
                let first_kernel = &mut self.pending.entry(stored).first_kernel;
                *first_kernel = (kernel + 1).max(*first_kernel);
                (slot, Layout::contiguous(source.shape()))
            }
        };
        let builder = &mut self.kernels[kernel];
        layout.shape = builder.shape.clone();
        let operand = Operand { slot: Some(slot), layout, halo: Some(halo.clone()) };
        let known = builder.find(|item| {
            matches!(item, Item::Read(Opcode::Halo, dtype, other)
                if *dtype == source.dtype && *other == operand)
        });
        known.unwrap_or_else(|| {
            builder.size.operands += OPERANDS_FOR_EDGES;
            builder.add(Item::Read(Opcode::Halo, source.dtype, operand))
        })
    }
}
