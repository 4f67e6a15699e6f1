//! A kernel while fusion fills it, from its outputs back towards its inputs.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::dtype::DType;
use crate::graph::Node;
use crate::ir::{Halo, Opcode, Register, Tape};
use crate::layout::{AxisSet, Dims};
use crate::plan::heuristics::fusion::KernelSize;
use crate::plan::{KernelStage, Operand, StoreReason};

/// An item's place in its kernel.
pub(super) type ItemId = usize;

/// A value that the kernel needs. It becomes an instruction of the tape.
pub(super) enum Item {
    /// Asked for, and not yet decided.
    Pending,
    /// A load, an address or an iota.
    Read(Opcode, DType, Operand),
    /// With its place among the plan's scalars.
    Scalar(usize, DType),
    Compute(Opcode, DType, SmallVec<[ItemId; 3]>),
    /// The same value as another item, as for a view.
    Alias(ItemId),
}

/// The rows along which all the reductions and scans of a kernel run.
#[derive(PartialEq)]
pub(super) struct KernelRows {
    /// The shape of their inputs, and the axes of it that they run along.
    pub shape: Dims,
    pub axes: AxisSet,
    /// Whether the kernel loops over those axes after its own, as for a plain sum. Otherwise the
    /// kernel has this shape itself, as for softmax.
    pub are_added: bool,
}

pub(super) struct KernelBuilder {
    /// The shape of the outputs. Each of its indices is one point of the kernel.
    pub shape: Dims,
    pub rows: Option<KernelRows>,
    pub size: KernelSize,
    items: Vec<Item>,
    /// The items that a reduction or scan along the rows reads, directly or not.
    feeding_rows: FxHashSet<ItemId>,
    outputs: SmallVec<[(ItemId, Operand); 1]>,
    /// The scatter that the kernel runs for, if it has no outputs.
    pub effect: Option<ItemId>,
    reason: StoreReason,
}

impl KernelBuilder {
    pub fn new(shape: &[usize], reason: StoreReason) -> Self {
        Self {
            shape: Dims::from_slice(shape),
            rows: None,
            size: KernelSize::new(shape),
            items: Vec::with_capacity(8),
            feeding_rows: FxHashSet::default(),
            outputs: SmallVec::new(),
            effect: None,
            reason,
        }
    }

    pub fn find(&self, test: impl Fn(&Item) -> bool) -> Option<ItemId> {
        self.items.iter().position(test)
    }

    /// The halos of the arrays that the kernel reads by windows.
    pub fn halos(&self) -> impl Iterator<Item = &Halo> + Clone {
        self.items.iter().filter_map(|item| match item {
            Item::Read(_, _, operand) => operand.halo.as_deref(),
            _ => None,
        })
    }

    pub fn add(&mut self, item: Item) -> ItemId {
        self.size.items += 1;
        match item {
            Item::Scalar(..) => self.size.scalars += 1,
            _ => self.size.operands += 1,
        }
        self.items.push(item);
        self.items.len() - 1
    }

    /// Decides a pending item, which so far counted as an operand.
    pub fn resolve(&mut self, id: ItemId, item: Item) {
        self.size.operands -= usize::from(!matches!(item, Item::Read(..)));
        match &item {
            Item::Compute(Opcode::Reduce(_) | Opcode::Scan(_), _, inputs) => {
                self.feeding_rows.extend(inputs)
            }
            Item::Compute(_, _, inputs) if self.feeds_rows(id) => self.feeding_rows.extend(inputs),
            Item::Alias(input) if self.feeds_rows(id) => self.feeding_rows.extend([input]),
            _ => {}
        }
        self.items[id] = item;
    }

    /// Whether a reduction or scan along the rows reads the item, directly or not.
    pub fn feeds_rows(&self, id: ItemId) -> bool {
        self.feeding_rows.contains(&id)
    }

    /// Whether a node fits `times` over. `feeds_rows` says whether it is part of the terms that are
    /// reduced, for which half of the kernel is kept.
    pub fn has_room_for(&self, node: &Node, times: usize, feeds_rows: bool) -> bool {
        let is_beside_terms = !feeds_rows && self.rows.as_ref().is_some_and(|rows| rows.are_added);
        self.size.has_room_for(node, times)
            && (!is_beside_terms || self.size.leaves_room_for_terms(0))
    }

    /// Counts one more accumulator along the rows.
    pub fn add_to_rows(&mut self, rows: KernelRows, bytes: usize) {
        if self.rows.is_none() {
            self.size.loops += 1 + rows.axes.iter().count();
        }
        self.size.state_bytes += bytes;
        self.rows = Some(rows);
    }

    pub fn add_output(&mut self, id: ItemId, operand: Operand) {
        self.size.operands += 1;
        self.outputs.push((id, operand));
    }

    /// Writes the tape. It is ordered by a walk from the outputs, so that it does not depend on the
    /// order in which the expression was built.
    pub fn finish(mut self, is_sliced: bool) -> KernelStage {
        let tape = Tape { instructions: Vec::with_capacity(self.items.len()), ..Tape::default() };
        let operands = Vec::with_capacity(self.size.operands);
        let mut stage = KernelStage {
            tape,
            operands,
            is_sliced,
            reason: self.reason,
            ..KernelStage::default()
        };
        let mut registers: SmallVec<[_; 32]> = SmallVec::from_elem(None, self.items.len());
        self.outputs.reverse();
        for &(id, _) in &self.outputs {
            let register = write(&mut self.items, id, &mut registers, &mut stage);
            stage.tape.results.push(register);
        }
        stage.tape.effect =
            self.effect.map(|id| write(&mut self.items, id, &mut registers, &mut stage));
        stage.operands.extend(self.outputs.into_iter().map(|(_, operand)| operand));
        match self.rows {
            Some(KernelRows { shape, axes, are_added: true }) => {
                stage.rows =
                    (self.shape.len()..).zip(axes.iter()).map(|(added, _)| added).collect();
                stage.per_row = true;
                self.shape.extend(axes.iter().map(|axis| shape[axis]));
                stage.operands.iter_mut().for_each(|operand| operand.layout.extend_to(&self.shape));
            }
            Some(rows) => stage.rows = rows.axes,
            None => {}
        }
        stage
    }
}

/// Adds an item to the tape after its inputs, and gives its register. The recursion is no deeper
/// than a kernel has items.
fn write(
    items: &mut [Item],
    id: ItemId,
    registers: &mut [Option<Register>],
    stage: &mut KernelStage,
) -> Register {
    if let Some(register) = registers[id] {
        return register;
    }
    let register = match std::mem::replace(&mut items[id], Item::Pending) {
        Item::Pending => unreachable!("fusion decides every item"),
        Item::Alias(other) => write(items, other, registers, stage),
        Item::Read(opcode, dtype, operand) => {
            stage.operands.push(operand);
            stage.tape.push(opcode, dtype, SmallVec::new())
        }
        Item::Scalar(place, dtype) => {
            stage.scalars.push(place);
            stage.tape.push(Opcode::Scalar, dtype, SmallVec::new())
        }
        Item::Compute(opcode, dtype, inputs) => {
            let mut arguments = SmallVec::new();
            for &input in &inputs {
                arguments.push(write(items, input, registers, stage));
            }
            stage.tape.push(opcode, dtype, arguments)
        }
    };
    registers[id] = Some(register);
    register
}
