//! Which nodes share a kernel, and which are stored.

use super::general::{has_few_rows, has_room_for_longer_rows, may_have_growing_rows};
use crate::codegen::MAX_PARAMETER_BYTES;
use crate::device::Profile;
use crate::graph::{Node, NodeKind};
use crate::ir::{MAX_STATE_BYTES, MAX_VECTOR_BYTES, Opcode};
use crate::layout::AxisSet;
use crate::rewrite::{HIDDEN_COST, is_too_large_to_store};

/// Kernels past these sizes compile slowly and run out of registers.
pub(in crate::plan) const MAX_ITEMS: usize = 512;
const MAX_COST: u32 = 4096;
pub(in crate::plan) const MAX_OPERANDS: usize = 64;
/// The bytes of a kernel's parameter that are kept free for a border.
const BORDER_BYTES: usize = 128;
/// The most terms that one thread reduces by itself, in unrolled code.
const MAX_FOLDED_TERMS: usize = 24;
/// The most bytes of bulky strings and records that a thread copies. A GPU sets that much memory aside
/// for each thread that it can hold.
const MAX_COPIED_BYTES: usize = 64 << 10;
/// How many kernels a value that is to be stored tries to join, before it starts one of its own.
pub(in crate::plan) const KERNELS_TO_TRY: usize = 8;

/// Writing a byte to memory and reading it back takes as long as this many instructions.
pub(super) const COST_PER_STORED_BYTE: u128 = 16;
/// One more launch takes as long as this many instructions, spread over the whole GPU.
const COST_PER_LAUNCH: u128 = 1 << 24;
/// The same for the CPU device, whose few cores do far less in that time.
const COST_PER_LAUNCH_ON_HOST: u128 = 1 << 20;
/// A value that is too large to store is computed again instead, up to this many times.
const MAX_REPEATS_OF_HUGE: usize = 8;

/// How much a kernel holds so far, by each measure that has a limit.
pub(in crate::plan) struct KernelSize {
    pub items: usize,
    pub operands: usize,
    pub scalars: usize,
    pub cost: u32,
    pub state_bytes: usize,
    pub copied_bytes: usize,
    pub loops: usize,
}

impl KernelSize {
    pub fn new(shape: &[usize]) -> Self {
        // A small kernel keeps two loops for a matrix, whatever its extents are.
        let least = shape.len().clamp(1, 2);
        let loops = shape.iter().filter(|&&extent| extent > 1).count().max(least);
        Self { items: 0, operands: 0, scalars: 0, cost: 0, state_bytes: 0, copied_bytes: 0, loops }
    }

    /// Whether the node fits `times` over, each of its inputs as a new operand.
    pub fn has_room_for(&self, node: &Node, times: usize) -> bool {
        self.has_room(times * node.inputs.len() + 1) && self.can_copy(times * copied_bytes(node))
    }

    pub fn can_copy(&self, bytes: usize) -> bool {
        bytes == 0 || self.copied_bytes + bytes <= MAX_COPIED_BYTES
    }

    pub fn has_room_for_state(&self, bytes: usize, axes: AxisSet) -> bool {
        let grown = Self { loops: self.loops + 1 + axes.iter().count(), ..*self };
        self.state_bytes == 0 && self.operands <= 1
            || self.state_bytes + bytes <= MAX_STATE_BYTES && grown.has_room(3)
    }

    /// Whether the kernel is at most half full. The terms of a reduction may be far too many to
    /// store, so the other half is kept for computing them.
    pub fn leaves_room_for_terms(&self, added_loops: usize) -> bool {
        let [items, operands, scalars] = [self.items, self.operands, self.scalars].map(|n| 2 * n);
        let (cost, loops) = (self.cost.saturating_mul(2), self.loops + added_loops);
        Self { items, operands, scalars, cost, loops, ..*self }.has_room(0)
    }

    fn has_room(&self, added: usize) -> bool {
        let operands = self.operands + added;
        let bytes = 8 * (operands + 3) * (self.loops + 1) + 16 * self.scalars;
        self.items + added <= MAX_ITEMS
            && operands <= MAX_OPERANDS
            && bytes + BORDER_BYTES <= MAX_PARAMETER_BYTES
            && self.cost <= MAX_COST
    }
}

/// The bytes that a thread's copy of the node's value takes. Only bulky strings and records count.
pub(in crate::plan) fn bulky_bytes(node: &Node) -> usize {
    if node.dtype.is_bulky() { node.dtype.size() } else { 0 }
}

/// The bulky bytes that computing a node copies. Other opcodes pass such values on by reference.
pub(in crate::plan) fn copied_bytes(node: &Node) -> usize {
    let of_inputs = || node.inputs.iter().map(|input| bulky_bytes(input)).sum::<usize>();
    match node.kind {
        NodeKind::Compute(Opcode::Call(..)) => bulky_bytes(node) + of_inputs(),
        NodeKind::Compute(Opcode::Field(_)) => bulky_bytes(node),
        NodeKind::Compute(Opcode::Cast) if of_inputs() == 0 => bulky_bytes(node),
        _ => 0,
    }
}

/// Whether a kernel should hold this many folds of a reduction, and all that they read. Each number
/// of terms is a kernel to compile, so a reduction whose rows may grow is stored instead.
pub(in crate::plan) fn should_fold(size: &KernelSize, reduction: &Node, times: usize) -> bool {
    let (term, terms) = (&reduction.inputs[0], reduction.terms);
    let copies = terms.saturating_mul(times);
    // While a term is being fused, its unfinished parts count as operands too.
    terms == 1
        || terms <= MAX_FOLDED_TERMS
            && copies * term.cost as usize <= 2 * MAX_ITEMS
            && size.has_room(copies * (term.reads as usize + 1))
            && !(has_few_rows(reduction) && may_have_growing_rows(reduction))
            && !has_room_for_longer_rows(reduction)
}

/// Whether a thread should reduce several whole rows, since one would fill at most one access.
pub(in crate::plan) fn has_tiny_rows(reduction: &Node) -> bool {
    reduction.terms * reduction.inputs[0].dtype.size().max(4) <= MAX_VECTOR_BYTES
        && !has_few_rows(reduction)
}

/// Whether to store a node that has this many uses. Fused, they would compute `evaluations` elements.
pub(in crate::plan) fn is_worth_storing(
    node: &Node,
    uses: usize,
    evaluations: usize,
    profile: Profile,
) -> bool {
    // A view's input gets the same choice, and is no larger than it needs to be.
    let cost = match node.kind {
        NodeKind::View => return false,
        NodeKind::Reduce(..) => {
            node.inputs[0].cost.saturating_add(1).saturating_mul(node.terms.min(1 << 20) as u32)
        }
        _ => node.cost,
    };
    if cost <= HIDDEN_COST {
        return false;
    }
    let len = node.layout.len();
    if is_too_large_to_store(node)
        && uses == 1
        && evaluations <= len.saturating_mul(MAX_REPEATS_OF_HUGE)
    {
        return false;
    }
    // A scalar's choice must not change within the range of a free length.
    let evaluations =
        if len == 1 { evaluations.min(1 << 40).next_power_of_two() } else { evaluations };
    let wasted = evaluations.saturating_sub(len) as u128 * u128::from(cost);
    // Several uses also multiply the code to compile, which costs more than a launch.
    let launch = match uses {
        1 if !profile.has_cheap_barriers => COST_PER_LAUNCH_ON_HOST,
        1 => COST_PER_LAUNCH,
        _ => 0,
    };
    wasted > len as u128 * node.dtype.size().max(4) as u128 * COST_PER_STORED_BYTE + launch
}
